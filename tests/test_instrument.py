"""`omnitrace instrument`, and the CMake functions that go with it."""

import json
import shutil
import sys

import pytest
from launchers import mpirun
from patching import ONLY_X86, SOURCES, coverage, names
from recording import Recording
from tools import ROOT, call, need

pytestmark = ONLY_X86


@pytest.mark.parametrize("flags", [[], ["-no-pie", "-fno-pie"]], ids=["pie", "fixed"])
def test_the_copy_records_itself_and_the_input_stays(compiled, tool, record, flags):
    program = compiled("counted.c", *flags)
    before = program.read_bytes()
    tool("instrument", "-E", "^jumps", "^compare", "-o", "new/copy", "--", program)
    run = record("new/copy")
    assert run.stdout == "610 99\n" and program.read_bytes() == before
    wanted = {"main": 1, "constructor": 1, "fibonacci": 1973, "worker": 2, "leaf": 6001}
    assert run.calls() == wanted | {"pthread_create": 2, "pthread_join": 2}
    assert names(run.folder, "instrumented") - {"_dl_relocate_static_pie"} == {*wanted, "never_called"}
    listed = json.loads(run.file("instrumentation/excluded.json").read_text())["omnitrace"]["excluded"]
    assert {it["function"]: it["reason"] for it in listed}["compare"] == "a filter leaves it out"

    assert tool("run", "--functions", "--", "new/copy", output_path=run.folder / "run").calls() == run.calls()
    off = record("new/copy", output_path=run.folder / "off", enabled="off")
    assert off.stdout == run.stdout and not off.files()


def test_built_in_variables_are_defaults(tool, record, tmp_path):
    (tmp_path / "built.cfg").write_text("OMNITRACE_PROFILE = on\n")
    tool("instrument", "--env", "A=1 2", "B=2", "-C", "built.cfg", "-o", "--", "printenv")
    run = record("./printenv", "A", "B", B="3")
    assert run.stdout == "1 2\n3\n" and run.calls() and not run.files("*.proto")
    tool("instrument", "-o", "--", "printenv")
    assert "OMNITRACE_F" not in record("./printenv.inst").stdout


def test_a_library_records_itself_wherever_it_is_loaded(compiled, tool, record, tmp_path):
    library = shutil.copy(compiled("plugin.c", "-shared", "-fPIC", "-DSTEP=1", name="lib1.so"), tmp_path)
    tool("instrument", "-o", "--", library)
    copy = tmp_path / "instrumented/lib1.so"
    loads = f"import ctypes; print(ctypes.CDLL('{copy}').plugin_work(10))"
    linked = compiled("host.c", "-Wl,--no-as-needed", copy)
    commands = {(compiled("host.c"), copy, copy): 2, (sys.executable, "-c", loads): 1, (linked, copy): 1}
    for number, (command, loads) in enumerate(commands.items()):
        run = record(*command, output_path=tmp_path / str(number))
        assert run.stdout == "21\n" * loads and "main" not in run.calls()
        assert (run.calls()["plugin_work"], run.calls()["plugin_step"]) == (loads, 11 * loads)


def test_the_copy_finds_the_libraries_beside_the_original_and_patches_them(compiled, tool, record, tmp_path):
    shutil.copy(compiled("plugin.c", "-shared", "-fPIC", "-DSTEP=1", name="lib1.so"), tmp_path)
    shutil.copy(compiled("host.c", "-Wl,-rpath,$ORIGIN"), tmp_path)
    tool("instrument", "-o", "elsewhere/host", "--", "./host")
    assert record("elsewhere/host", "lib1.so").calls()["plugin_step"] == 11


def test_the_copy_under_mpirun_is_one_run_with_its_mpi_calls(tool, record, tmp_path):
    launcher = mpirun("openmpi", 2)
    call(["mpicc.openmpi", "-O2", SOURCES / "ranks.c", "-o", tmp_path / "ranks"])
    tool("instrument", "-o", "copy", "--", "./ranks")
    run = record(*launcher, "./copy")
    assert run.stdout == "3\n3\n"
    for rank in (0, 1):
        assert run.profile(suffix=f"-{rank}").counts()["main > adds_up > MPI_Allreduce"] == 1
    tool("instrument", "-M", "coverage", "-o", "copy", "--", "./ranks")
    record(*launcher, "./copy")
    assert [coverage(run.folder)[it] for it in ("on_first", "on_second", "on_third")] == [True, True, False]


@pytest.mark.parametrize("name", ["omnitrace-instrument", "rocprof-sys-instrument"])
def test_omnitrace_s_command_lines(compiled, prefix, record, name):
    command, program = prefix / "bin" / name, compiled("counted.cpp", "-g")
    flags = ["-i", "4096", "-I", "twice<long>", "area", "-MI", "nothing", "-ME", "libc", "-l", "--traps"]
    run = record(command, *flags, "--label", "args", "--env", "OMNITRACE_PROFILE=ON", "--", program)
    assert run.calls() == {"shapes::twice<long>(long)": 200, "shapes::Square::area(long) const": 200}
    assert "no effect here: --instrument-loops, --traps" in run.stderr and not run.files("*.proto")

    flags = ["-R", "checked", "-MR", "counted", "--print-instrumented", "pair+", "--print-dir", "lists"]
    run = record(command, "--simulate", *flags, "--print-format", "json", "-o", "unwritten", "--", program)
    assert run.stdout.startswith("[counted] --> [shapes::checked(shapes::Shape const&, long)][")
    home = Recording(run.folder.parent)
    assert len(home.files("lists/instrumentation/*.json")) == 4 and not home.files("unwritten")


def unfit(kind, compiled, folder):
    whole = compiled("counted.c").read_bytes()
    content = {
        "script": lambda: b"#!/bin/sh\r\necho ran\n",
        "static": lambda: compiled("counted.c", "-static").read_bytes(),
        "static-pie": lambda: compiled("counted.c", "-static-pie").read_bytes(),
        "cut": lambda: whole[:3000],
        "arm": lambda: whole[:18] + (183).to_bytes(2, "little") + whole[20:],
        "object": lambda: compiled("counted.c", "-c").read_bytes(),
        "text": lambda: b"no program",
        "empty": lambda: b"",
    }[kind]()
    (folder / "given").write_bytes(content)
    (folder / "given").chmod(0o755)
    return "./given"


CAUSES = {
    "script": "is a script for /bin/sh,",
    "static": "is statically linked",
    "static-pie": "is statically linked",
    "cut": "is damaged",
    "arm": "is for another CPU (aarch64)",
    "object": "is neither a program nor a shared library",
    "text": "is no ELF file",
    "empty": "is empty",
}


@pytest.mark.parametrize("kind", CAUSES)
def test_an_unfit_file_gets_its_cause(compiled, tool, tmp_path, kind):
    given = unfit(kind, compiled, tmp_path)
    assert f"./given {CAUSES[kind]}" in tool("instrument", "-o", "copy", "--", given, status=2).stderr
    assert not (tmp_path / "copy").exists()
    if kind == "static":
        run = tool("run", "--functions", "--", given)
        assert run.stdout == "610 99\n" and CAUSES[kind] in run.stderr


def test_no_damage_crashes_the_command(compiled, tool, tmp_path):
    whole = compiled("counted.cpp").read_bytes()
    for seed in range(60):
        damaged = bytearray(whole)
        for at in range(24 + seed * 7, len(whole), 1500 + seed):
            damaged[at] ^= 1 << seed % 8 | 0x80
        (tmp_path / "given").write_bytes(damaged)
        run = tool("instrument", "-o", "copy", "--", "./given", status=None)
        assert run.status in (0, 2) and "panicked" not in run.stderr, run.stderr


def test_refusals(compiled, tool, tmp_path):
    program = shutil.copy(compiled("counted.c"), tmp_path)
    (tmp_path / "link").symlink_to(program)
    tool("instrument", "-o", "copy", "--", program)
    for words, cause in [
        (["-p", "1"], "cannot be attached to"),
        (["-o", "link", "--", program], "is the input"),
        (["-o", "twice", "--", "./copy"], "instrumented already"),
        (["-o", "copy", "--", "./absent"], "is not there"),
        (["-R", "(", "-o", "copy", "--", program], "regular expression"),
        (["--env", "A", "-o", "copy", "--", program], "VAR=VALUE"),
    ]:
        assert cause in tool("instrument", *words, status=2).stderr


def test_cmake_prepares_a_target_and_routes_compilers(prefix, record, tmp_path):
    need("cmake", "cmake")
    need("clang++", "clang")
    folder = tmp_path / "build"
    call(
        [
            "cmake",
            "-S",
            ROOT / "tests/patched/cmake",
            "-B",
            folder,
            f"-DCMAKE_PREFIX_PATH={prefix}",
            "-DCMAKE_CXX_COMPILER=g++",
        ]
    )
    call(["cmake", "--build", folder, "--parallel", "2"])
    built = {name: record(folder / name).stdout for name in ("usual", "routed", "mixed", "below/below")}
    assert built == {
        "usual": "gcc gcc\n",
        "routed": "clang clang\n",
        "mixed": "gcc clang\n",
        "below/below": "clang clang\n",
    }
    assert "__patchable_function_entries" in call(["readelf", "-SW", folder / "usual"])
    assert record(folder / "usual.inst").calls() == {"main": 1, "other": 1}
