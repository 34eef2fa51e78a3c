"""Each example, built outside the checkout against an installation that was moved."""

import os
import shutil

import pytest
from tools import ROOT, STRICT, TARGET, call, cargo, need


@pytest.fixture
def cmake(prefix, tmp_path):
    def cmake(source, *options):
        need("cmake", "cmake")
        flags = [f"-DCMAKE_{language}_FLAGS={' '.join(STRICT)}" for language in ("C", "CXX", "Fortran")]
        call(
            [
                "cmake",
                "-S",
                source,
                "-B",
                tmp_path / "build",
                f"-DCMAKE_PREFIX_PATH={prefix}",
                *flags,
                *options,
            ]
        )
        call(["cmake", "--build", tmp_path / "build"])
        return tmp_path / "build"

    return cmake


def copy(name, tmp_path):
    return shutil.copytree(ROOT / "examples" / name, tmp_path / name, ignore=shutil.ignore_patterns("target"))


def check_c_example(prefix, record, tmp_path):
    need("pkg-config", "pkg-config")
    variables = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    flags = call(["pkg-config", "--cflags", "--libs", "omnitrace"], env=variables).split()
    call(["cc", "-std=c99", *STRICT, copy("c", tmp_path) / "primes.c", *flags, "-o", tmp_path / "primes"])
    run = record(prefix / "bin/omnitrace", "run", "--", "./primes")
    blocks = run.expect({"count": 1, "count > block": 8}, marks={"counted": 1}).named("block")
    assert [it.args["first"] for it in blocks] == list(range(0, 200_000, 25_000))
    assert (sum(it.args["found"] for it in blocks), run.stdout) == (17984, "17984 primes\n")


def test_c_with_pkg_config(prefix, record, tmp_path):
    check_c_example(prefix, record, tmp_path)


@pytest.mark.stress
def test_the_tarball_works_anywhere_and_needs_only_glibc_2_28(record, tmp_path):
    call(["make", "-C", ROOT, "dist", "DIST=tested"])
    call(["tar", "-xf", TARGET / "tested.tar.gz"], cwd=tmp_path)
    prefix = tmp_path / "tested"
    for file in ("bin/omnitrace", "lib/libomnitrace.so"):
        words = call(["readelf", "--version-info", prefix / file]).split()
        assert max(int(word.split(".")[1]) for word in words if word.startswith("GLIBC_2.")) <= 28
    check_c_example(prefix, record, tmp_path)


@pytest.mark.parametrize("static", ["OFF", "ON"])
def test_cpp_with_cmake(cmake, omnitrace, record, tmp_path, static):
    need("c++", "g++")
    program = cmake(copy("cpp", tmp_path), f"-Domnitrace_USE_STATIC_LIBS={static}") / "sort"
    assert ("libomnitrace.so.1" in call(["readelf", "-d", program])) == (static == "OFF")
    below_main = ["app::generate", "half 1", "half 1 > sort", "merge"]
    counts = dict.fromkeys(["main", "half 2", "half 2 > sort", *(f"main > {it}" for it in below_main)], 1)
    trace = record(omnitrace, "run", "--trace-thread-join=off", "--", program).expect(
        counts, marks={"main > sorted": 1}
    )
    assert [it.category for it in trace.named("sort")] == ["algorithm"] * 2
    assert trace.one("merge").args["source.file_name"].endswith("sort.cpp")
    assert trace.counters["numbers"] == [400_000]


def test_a_define_compiles_the_cpp_macros_away(build, record):
    run = record(build("examples/cpp/sort.cpp", "-DOMNITRACE_DISABLED", link=()), enabled="on")
    assert (run.stdout, run.folder.exists()) == ("sorted\n", False)


def test_fortran_with_cmake(cmake, omnitrace, record, tmp_path):
    need("gfortran", "gfortran")
    counts = {"solve": 1}
    for phase in ("solve > phase 1", "solve > phase 2"):
        counts |= {phase: 1, f"{phase} > sweep": 10}
    run = record(omnitrace, "run", "--", cmake(copy("fortran", tmp_path)) / "rod")
    assert run.expect(counts, marks={"solved": 1}).counters["edge"] == [100, 200]


@pytest.mark.parametrize("flags", [[], ["--no-default-features"]], ids=["static", "shared"])
def test_rust_that_calls_cpp_that_calls_rust(prefix, git_url, record, tmp_path, monkeypatch, flags):
    need("c++", "g++")
    manifest = copy("mixed", tmp_path) / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace('path = "../.."', f'git = "{git_url}"'))
    shutil.copy(ROOT / "Cargo.lock", manifest.parent)
    monkeypatch.setenv("OMNITRACE_ROOT", str(prefix))
    cargo(manifest.parent, "clippy", *flags, "--", "-D", "warnings")
    cargo(manifest.parent, "build", *flags)
    program = TARGET / "outside/debug/mixed"
    assert ("libomnitrace.so.1" in call(["ldd", program])) == bool(flags)
    step = "main > integrate > step"
    trace = record(program).expect({"main": 1, "main > integrate": 1, step: 8, f"{step} > curve": 8})
    assert [it.args["x"] for it in trace.named("curve")] == [(n + 0.5) / 8 for n in range(8)]


def test_the_names_of_rocprofiler_systems(cmake, prefix, record, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(renamed C)
        find_package(rocprofiler-systems REQUIRED COMPONENTS user)
        add_executable(renamed "{ROOT}/tests/c/rocprofsys.c")
        target_link_libraries(renamed rocprofiler-systems::rocprofiler-systems-user-library)""")
    run = record(prefix / "bin/rocprof-sys-run", "--", cmake(tmp_path) / "renamed", ROCPROFSYS_USE_PID="off")
    trace = run.trace("perfetto-trace.proto")
    assert (trace.counts(), trace.one("renamed").args) == ({"renamed": 1, "renamed > point": 1}, {"size": 3})


def test_each_header_compiles_alone(prefix):
    need("c++", "g++")
    for header in (prefix / "include").rglob("*.h*"):
        languages = [("c++", "c++11")] + [("c", "c99")] * (header.suffix == ".h")
        for language, standard in languages:
            flags = ["-x", language, f"-std={standard}", "-pedantic", *STRICT, "-fsyntax-only"]
            call(["cc", *flags, "-"], input=f'#include "{header}"\n#include "{header}"\nint main(void);\n')


def test_the_libraries_export_their_abi_list_and_nothing_else(prefix):
    listed = sorted((ROOT / "packaging/abi.txt").read_text().split())
    for flag, library in (("--dynamic", "libomnitrace.so"), ("--extern-only", "libomnitrace.a")):
        lines = call(["nm", flag, "--defined-only", prefix / "lib" / library]).splitlines()
        assert sorted(line.split()[2] for line in lines if len(line.split()) == 3) == listed
    assert "soname: [libomnitrace.so.1]" in call(["readelf", "-d", prefix / "lib/libomnitrace-user.so"])
