"""Code without regions: stack samples, compiler hooks, threads, MPI, OpenMP and Kokkos."""

import os
import re
import shutil
from collections import Counter

import pytest
from lammps_runs import melt
from launchers import MPIRUN, mpirun
from tools import ROOT, STRICT, call, need, need_libomp, skip


@pytest.fixture
def unmarked(build):
    return build("tests/c/unmarked.c", "-fomit-frame-pointer", link=())


@pytest.fixture
def run(omnitrace, record):
    return lambda *words, **settings: record(omnitrace, "run", *words, **settings)


def shares(recording, *endings):
    """The percent of the samples in the paths that end so."""
    paths = recording.profile("sampling_percent").total("sum (inc)")
    return [sum(share for path, share in paths.items() if re.search(f"{it}$", path)) for it in endings]


def test_sampling_finds_the_split_in_c_under_its_region(unmarked, prefix, record):
    run = record(prefix / "bin/omnitrace-sample", "--", unmarked, "split")
    found = shares(run, "^_start > .* main > split > phase > first_caller > heavy", "second_caller > light")
    assert found == pytest.approx([70, 30], abs=5)
    assert sum(run.profile("sampling_cpu_clock").total("sum").values()) == pytest.approx(1, abs=0.15)
    heavy = run.trace().named("heavy")
    assert sum(it.dur for it in heavy) > 0.6e9 and heavy[0].category == "timer_sampling"
    assert heavy[0].track.startswith("Thread 0 (S) ") and "sampled function" in run.stderr


def test_sampling_finds_the_split_in_rust(rust, run):
    recording = run("-S", "--", rust / "unmarked")
    assert " 0 threads" not in recording.stderr and " thread" in recording.stderr
    found = shares(
        recording,
        "first_caller > unmarked::heavy",
        "second_caller > unmarked::light",
    )
    assert found == pytest.approx([70, 30], abs=5)


def test_a_killed_run_has_symbols_and_keeps_them_through_a_rebuild(
    unmarked, prefix, omnitrace, record, tmp_path
):
    program = shutil.copy(unmarked, tmp_path)
    preload = f"{prefix}/lib/libomnitrace-preload.so:{prefix}/lib/libomnitrace.so.1"
    record(program, "split", enabled=1, use_sampling=1, LD_PRELOAD=preload, DIE=1, status=-9)
    for _ in range(2):
        run = record(omnitrace, "report", "out")
        assert shares(run, "first_caller > heavy") == pytest.approx([70], abs=5)
        shutil.copy("/bin/true", program)
        [file.unlink() for file in run.files("*.*")]


def test_only_real_time_sampling_sees_waits(unmarked, run):
    assert shares(run("-S", "realtime", "--", unmarked, "naps"), "main > naps")[0] > 90
    assert run("-S", "-o", "cpu", "--", unmarked, "naps").folder.with_name("cpu").exists()
    delayed = run("-S", "realtime", "--sampling-delay=5", "--output-prefix=late-", "--", unmarked, "naps")
    assert delayed.files("late-sampling_*") == []


def test_a_program_that_hammers_the_c_library_computes_the_same(unmarked, run, record):
    sampled = run("-S", "-f", 1000, "--", unmarked, "hammers")
    assert sampled.stdout == record(unmarked, "hammers").stdout != ""
    assert "hammer" in sampled.file("sampling_percent-*.txt").read_text()


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({}, {"main", "recurses", "fibonacci", "leaf"}),
        ({"function_exclude": "^(leaf|rec)"}, {"main", "fibonacci"}),
        ({"function_include": "leaf|main", "function_exclude": "main", "clock": "monotonic"}, {"leaf"}),
    ],
)
def test_compiler_hooks_record_the_chosen_functions(build, record, settings, names):
    run = record(build("tests/c/unmarked.c", "-finstrument-functions"), "recurses", 16, enabled=1, **settings)
    counts = {"main": 1, "recurses": 1, "fibonacci": 3193, "leaf": 1597}
    assert run.calls() == run.slices() == {name: counts[name] for name in names}
    assert run.metadata()["notes"] == []


def test_a_short_frequent_function_is_throttled_and_named(build, record):
    program = build("tests/c/unmarked.c", "-finstrument-functions")
    run = record(program, "recurses", 27, profile=1, throttle_count=10_000, throttle_value=10**6)
    assert (
        run.metadata()["notes"][0].endswith("(OMNITRACE_THROTTLE_COUNT): fibonacci, leaf")
        and len(run.metadata()["notes"]) == 1
    )
    assert 10_000 <= run.calls()["leaf"] < 12_000 and (run.stdout, run.calls()["recurses"]) == ("196418\n", 1)
    run = record(program, "recurses", 27, profile=1, throttle_count=0, output_prefix="all-")
    assert run.calls("all-wall*.json")["leaf"] == 317_811


def test_compiler_hooks_name_cpp_and_fortran(build, record):
    assert record(
        build("examples/cpp/sort.cpp", "-finstrument-functions", "-DOMNITRACE_DISABLED"),
        profile=1,
        function_include="^app::",
    ).calls() == {"app::generate": 1, "app::sort_half": 2}
    run = record(build("examples/fortran/rod.f90", "-finstrument-functions"), profile=1, output_prefix="f-")
    assert run.calls("f-wall*.json")["MAIN__"] == 1


@pytest.mark.parametrize("locks", [0, 2])
def test_threads_have_flows_from_their_creator_and_to_their_joiner(unmarked, run, locks):
    counts = {"pthread_create": 2, "pthread_join": 2, "pthread_barrier_wait": 2}
    recording = run(*["-I", "mutex-locks"] * bool(locks), "--", unmarked, "threads")
    trace = recording.expect(
        counts | ({"pthread_mutex_lock": 2, "pthread_mutex_unlock": 2} if locks else {}),
        marks={"thread start": 2, "thread end": 2, "pthread_join > thread joined": 2},
    )
    flows = Counter((source.name, target.name) for source, target in trace.flows if source.tid != target.tid)
    assert flows == {("pthread_create", "thread start"): 2, ("thread end", "thread joined"): 2}


def mpi_calls(recording, rank):
    slices = recording.trace(f"perfetto-trace-{rank}.proto").slices
    assert {it.process.split(" ", 1)[1] for it in slices} == {f"(rank {rank})"}
    return Counter((it.name[4:], it.args.get("bytes")) for it in slices if it.category == "mpi")


@pytest.mark.parametrize("kind", MPIRUN)
def test_mpi_from_c_and_fortran(kind, omnitrace, record, tmp_path):
    for compiler, source, program in (("mpicc", "ranks.c", "c"), ("mpif90", "ranks.f90", "fortran")):
        need(f"{compiler}.{kind}", f"lib{kind}-dev")
        call([f"{compiler}.{kind}", *STRICT, ROOT / "tests/c" / source, "-o", program], cwd=tmp_path)
    ends = {("Init", None): 1, ("Finalize", None): 1}

    run = record(*mpirun(kind, 4), omnitrace, "run", "--", "./c")
    calls = {
        ("Comm_rank", None): 1,
        ("Comm_size", None): 1,
        ("Irecv", 800): 3,
        ("Isend", 800): 3,
        ("Waitall", None): 3,
        ("Sendrecv", 20): 1,
        ("Gather", 16): 1,
    }
    for rank in (0, 3):
        assert mpi_calls(run, rank) == ends | calls | {("Alltoallv", 16): 1, ("Allreduce", 8): 1}
    assert run.stdout == "4\n" and len(run.files("journal-*")) == 4
    assert "older run" not in record(omnitrace, "report", "out").stdout

    run = record(omnitrace, "run", "--", *mpirun(kind, 2), "./fortran", output_path=tmp_path / "f")
    assert mpi_calls(run, 1) == ends | {("Bcast", 40): 1, ("Allreduce", 4): 1, ("Barrier", None): 1}
    assert len(run.files("journal-*")) == 2


def test_the_rank_comes_from_mpi_init_without_a_launcher(run, tmp_path):
    need("mpicc.mpich", "libmpich-dev")
    call(["mpicc.mpich", ROOT / "tests/c/ranks.c", "-o", tmp_path / "c"])
    assert mpi_calls(run("--", "./c", UCX_TLS="self,sm"), 0)["Init", None] == 1


def test_lammps_computes_the_same_on_four_named_ranks(omnitrace, record):
    lammps = melt(100)
    alone, run = (
        record(*mpirun("openmpi", 4), *before, *lammps) for before in ([], [omnitrace, "run", "--"])
    )
    physics = [re.search(r"Step .*?\nLoop time", it.stdout, re.DOTALL)[0] for it in (alone, run)]
    assert physics[0] == physics[1] and physics[0].count("\n") == 4
    for rank in range(4):
        assert (
            sum(count for (name, size), count in mpi_calls(run, rank).items() if name == "Send" and size)
            > 400
        )


def test_openmp(run, tmp_path):
    need("clang", "clang")
    need_libomp()
    call(["clang", "-fopenmp", *STRICT, ROOT / "tests/c/openmp.c", "-o", tmp_path / "openmp"])
    recording = run("--", "./openmp")
    counts = Counter(it.name for it in recording.trace().slices if it.category == "ompt")
    (parallel,) = [it for it in counts if re.fullmatch(r"omp parallel in main \(openmp\+0x\w+\)", it)]
    inside = ["ompt_work_loop", "ompt_sync_region_barrier_explicit", "ompt_sync_region_barrier_implicit"]
    assert counts == dict.fromkeys([parallel, *inside], 6) | {"ompt_work_single_executor": 2}
    assert recording.stdout == "299\n" * 2
    assert recording.profile().counts()[f"{parallel} > ompt_work_loop"] == 6


@pytest.fixture
def kokkos(build):
    if not os.path.exists("/usr/include/trilinos/Kokkos_Core.hpp"):
        skip("needs the system package libtrilinos-kokkos-dev")
    return build("tests/c/kokkos.cpp", "-isystem/usr/include/trilinos", link=("-ltrilinos_kokkoscore",))


def test_kokkos(kokkos, run, record):
    recording = run("--", kokkos)
    trace = recording.trace()
    assert {
        "solve": 1,
        "solve > fill": 3,
        "solve > sum": 1,
        "solve > Kokkos::deep_copy": 1,
    }.items() <= trace.counts().items()
    assert {"from": "cells", "to": "copy", "bytes": 800}.items() <= trace.one(
        "Kokkos::deep_copy"
    ).args.items()
    for name in ("Kokkos::allocate", "Kokkos::deallocate"):
        assert [it.args["bytes"] for it in trace.named(name) if it.args["label"] == "cells"] == [800]
    assert trace.one("wait").args == {"kind": "fence"} and recording.stdout == record(kokkos).stdout


def test_kokkos_takes_another_tool_that_its_command_line_names(kokkos, run, record):
    command = [kokkos, "--kokkos-tools-library=libm.so.6"]
    recording = run("--", *command)
    assert recording.stdout == record(*command).stdout and "recorded nothing" in recording.stderr
