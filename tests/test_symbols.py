"""The names and lines of sampled functions, wherever their debug information is."""

import re
import shutil

import pytest
from sampled_rows import notes, percents
from tools import ROOT, STRICT, call, need

SOURCES = ROOT / "tests/sampled"


@pytest.fixture
def shell(tmp_path):
    """Runs commands in the test's folder. `$CC` compiles the program there."""
    compiler = f"gcc -O2 -g {' '.join(STRICT)} -pthread {SOURCES}/workers.c -o program"
    return lambda script: call(["sh", "-ec", script.replace("$CC", compiler)], cwd=tmp_path)


SPLIT = "objcopy --only-keep-debug program program.debug; strip program"
LINKED = f"{SPLIT}; objcopy --add-gnu-debuglink=program.debug program"


def has_lines(tool, *flags):
    found = percents(tool, "--lines", *flags, column="self_ns")
    return sum(share for name, share in found.items() if re.fullmatch(r"burn\.h:\d+", name)) > 90


@pytest.mark.parametrize(
    "script",
    [
        f"$CC; {LINKED}",
        f"$CC -Wl,--build-id=none; {LINKED}; mkdir .debug; mv program.debug .debug",
        "$CC -gz=zlib",
        "$CC; objcopy --compress-debug-sections=zstd program",
        "$CC -gsplit-dwarf",
        "$CC -gsplit-dwarf -gdwarf-4; dwp -e program; rm *.dwo",
    ],
    ids=["link", "link without a build id", "zlib", "zstd", "split", "package"],
)
def test_debug_information_is_found(shell, tool, script):
    shell(script)
    tool("run", "--sample", "--", "./program")
    found = percents(tool)
    assert found["steady"] > 90 and found["burn"] > 90 and has_lines(tool) and notes(tool) == []


def test_symbols_that_are_packed_inside_a_stripped_binary(shell, tool):
    need("xz", "xz-utils")
    shell(f"$CC; {SPLIT}; strip -g program.debug; xz program.debug")
    shell("objcopy --add-section .gnu_debugdata=program.debug.xz program")
    tool("run", "--sample", "--", "./program")
    assert percents(tool)["steady"] > 90


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (f"$CC; {SPLIT}", "it is stripped"),
        (f"$CC; {LINKED}", "its debug file program.debug is not there"),
        (f"$CC; {LINKED}; head -c 900 program.debug > cut", "program.debug cannot be used"),
        (f"$CC; {LINKED}; mv program own; $CC -O1; mv program cut; mv own program", "of another build"),
    ],
    ids=["stripped", "missing", "damaged", "mismatched"],
)
def test_without_them_functions_have_offsets_and_one_message(shell, tool, script, cause):
    shell(
        f"{script}; mkdir -p kept/deep; mv program.debug kept/deep/any; [ ! -e cut ] || mv cut program.debug"
    )
    start = int(shell("nm kept/deep/any | grep ' forked$'").split()[0], 16)
    tool("run", "--sample", "--", "./program", "forked")
    assert percents(tool)[f"program+{start:#x}"] == pytest.approx(80, abs=5)
    [note] = notes(tool)
    assert cause in note and "--symbols" in note
    assert percents(tool, "--symbols", "kept")["forked"] == pytest.approx(80, abs=5)
    assert has_lines(tool, "--symbols", "kept") and notes(tool, "--symbols", "kept") == []


def test_a_moved_binary_is_found_by_its_build_id_and_another_build_is_never_used(shell, tool, tmp_path):
    shell("$CC")
    tool("run", "--sample", "--", "./program")
    [names] = tmp_path.glob("out/**/symbols")
    names.unlink()
    shell("mkdir moved other; mv program moved/renamed; $CC -O1; cp program other")
    assert "steady" not in percents(tool, "--symbols", "other")
    [note] = notes(tool, "--symbols", "other")
    assert "it is another build by now" in note
    assert percents(tool, "--symbols", "other", "--symbols", "moved")["steady"] > 90
    assert "cannot read the folder absent" in tool("report", "out", "--symbols", "absent", status=2).stderr
    tool("report", "out", "--symbols", "moved")
    shutil.rmtree(tmp_path / "moved")
    assert has_lines(tool)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_lambdas_overloads_and_templates_are_told_apart(shell, tool, compiler):
    need(compiler, compiler.removesuffix("++") if "clang" in compiler else compiler)
    shell(f"{compiler} -O2 -g {' '.join(STRICT)} {SOURCES}/names.cpp -o program")
    tool("run", "--sample", "--", "./program")
    expected = {
        "main::{lambda at names.cpp:13}": 10,
        "main::{lambda at names.cpp:14}": 20,
        "resize(int)": 15,
        "resize(double)": 25,
        "sweep<float>": 10,
        "sweep<double>": 20,
    }
    found = percents(tool)
    assert {name: found.get(name) for name in expected} == pytest.approx(expected, abs=5), found


def test_closures_and_generic_functions_are_told_apart(shell, tool):
    shell(f"rustc -O -g {SOURCES}/names.rs -o program")
    tool("run", "--sample", "--", "./program")
    found = percents(tool)
    names = ["main::{closure#0}", "main::{closure#1}", "sweep<u16>", "sweep<u64>"]
    assert [found.get(f"names::{name}") for name in names] == pytest.approx([20, 30, 10, 40], abs=5), found


def test_fortran_modules_and_openmp_bodies_are_told_apart(shell, tool):
    need("gfortran", "gfortran")
    shell(f"gfortran -O2 -g -fopenmp {SOURCES}/names.f90 -o program")
    tool("run", "--sample", "--", "./program", OMP_NUM_THREADS=1)
    found = percents(tool)
    names = ["air::step", "sea::step::{omp#0}", "sea::step::{omp#1}"]
    assert [found.get(name) for name in names] == pytest.approx([50, 20, 30], abs=5), found
