"""What the host has stays its own: its stacks, runtime, signals, symbols, descriptors, memory and exit."""

import fcntl
import os
import subprocess

import pytest
from recording import TIMEOUT, Recording, environment
from tools import ROOT, STRICT, call, need

LIBRARY = ("-shared", "-fPIC")


@pytest.fixture
def run(omnitrace, record):
    return lambda *words, **settings: record(omnitrace, "run", *words, **settings)


def sampled_seconds(recording, function):
    """In all processes, and with the function's callees."""
    return sum(
        seconds
        for file in recording.files("sampling_cpu_clock-*.json")
        for path, seconds in recording.profile("sampling_cpu_clock", suffix=file.stem[18:])
        .total("sum (inc)")
        .items()
        if path.split(" > ")[-1] == function
    )


@pytest.mark.parametrize(
    "stack", ["small_thread", "thread_on_own_memory", "coroutine", "alternate_stack", "tiny_alternate_stack"]
)
def test_a_stack_that_is_nearly_full_is_sampled(build, record, run, stack):
    program = build("tests/c/stacks.c", "-Wl,-z,now", link=())
    sampled = run("--sample", "--", program, stack)
    assert sampled.stdout == record(program, stack).stdout == "ok\n"
    assert sampled_seconds(sampled, "crowded") > 0.1


def test_a_recording_starts_and_finishes_on_a_small_stack(build, record):
    program = build("tests/c/stacks.c", "-Wl,-z,now,--no-as-needed")
    record(program, "recording_on_coroutine", enabled="on").expect({"on a coroutine": 1})


def test_a_hook_sees_a_thread_before_the_rust_runtime_does(rust, run):
    recording = run("--", rust / "a_long_program_name")
    assert (recording.stdout, recording.calls()["work"]) == ("ok\n", 2)


@pytest.mark.parametrize("words", [["waits"], ["handles_all"], ["changes_user"], ["clones"], ["execs", 10]])
def test_the_program_never_meets_the_sampler_s_signal(build, record, run, words):
    program = build("tests/c/signals.c", "-fno-stack-protector", link=())
    record(program, *words)
    assert sampled_seconds(run("--sample", "-f", 1000, "--", program, *words), "works") > 0.1


def test_mpi_is_found_only_where_it_is(build, record, run, tmp_path):
    source = "tests/c/optional_mpi.c"
    plugin = build(source, *LIBRARY, link=())
    for program in (build(source, link=()), build(source, "-Wl,-z,now", "-fPIC", "-no-pie", link=())):
        serial = ("serial error\n" * 3 + "serial\n") * 2
        assert run("--", program, plugin).stdout == record(program, plugin).stdout == serial
    need("mpicc.mpich", "libmpich-dev")
    call(["mpicc.mpich", "-Wl,--no-as-needed", ROOT / source, "-o", tmp_path / "parallel"])
    assert run("--", "./parallel").stdout == record("./parallel").stdout == "MPI fine\n" * 3 + "MPI\n"


def test_the_program_s_own_tools_keep_their_hooks(build, record, run, tmp_path):
    tools = build("tests/c/own_tools.c", *LIBRARY, link=())
    hooked = build("tests/c/unmarked.c", "-finstrument-functions", link=(tools,))
    assert run("--", hooked, "recurses", 5).stdout == record(hooked, "recurses", 5).stdout == "5\n50 hooks\n"
    need("clang", "clang")
    for linked, variables in (([tools], {}), ([], {"OMP_TOOL_LIBRARIES": tools})):
        call(["clang", "-fopenmp", ROOT / "tests/c/openmp.c", *linked, "-o", tmp_path / "openmp"])
        recording = run("--", "./openmp", **variables)
        assert recording.stdout == record("./openmp", **variables).stdout
        assert "own tool starts" in recording.stdout and "another OMPT tool" in recording.stderr


def test_descriptors_that_share_an_inode_with_ours_are_left_alone(build, run):
    program = build("tests/c/descriptors.c")
    recording = run("--", program, "reuses", papi_events="page-faults", process_sampling_freq=1000)
    assert recording.calls() == {"work": 40} and recording.files("page_faults-*")


def test_gauges_and_the_sampler_take_no_descriptor_of_the_program_s(build, run):
    run("--sample", "--", build("tests/c/descriptors.c"), "takes_the_lowest", process_sampling_freq=1000)


@pytest.mark.parametrize(
    ("runtime", "generations"), [([], 3), (["-static-libasan", "-rdynamic"], 3), (["-static-libasan"], 1)]
)
def test_a_leak_check_finds_the_program_s_leaks_and_none_of_ours(build, run, runtime, generations):
    command = ["--sample", "--", build("tests/c/leaks.c", "-fsanitize=address", *runtime, link=())]
    assert "works" in run(*command, generations).files("sampling_percent-*.txt")[0].read_text()
    assert "1234 byte(s) leaked in 1 allocation" in run(*command, 1, "leak", status=1).stderr


@pytest.mark.parametrize("flags", [[], ["--sample"]])
def test_a_fork_hook_may_join_threads(build, run, flags):
    assert run(*flags, "--", build("tests/c/fork_joins.c", link=())).stdout == "ok\n"


def test_no_recording_starts_inside_another_wrapper_of_pthread_create(build, run):
    program = build("tests/c/locked_creation.c", "-rdynamic", link=())
    assert run("--", program).calls()["pthread_create"] == 1


def test_our_threads_neither_read_the_environment_nor_load_libraries(build, run):
    check = build("tests/c/host_thread_only.c", *LIBRARY, link=())
    flags = ["--sample", "--device", "--host", "--perfetto-buffer-size-kb=1000"]
    recording = run(*flags, "--", build("tests/c/hostile.c"), "floods", "sleep 0.6", LD_PRELOAD=check)
    assert recording.calls()["flood"] == 1_000_000


def test_mpi_is_recorded_after_an_error_handler_has_left_a_call(run, tmp_path):
    need("mpicxx.mpich", "libmpich-dev")
    call(["mpicxx.mpich", *STRICT, ROOT / "tests/c/mpi_throws.cpp", "-o", tmp_path / "throws"])
    counts = run("--", "./throws", UCX_TLS="self,sm").profile().counts()
    assert (counts["MPI_Send"], counts["MPI_Barrier"]) == (2, 2)


def test_a_hung_gauge_neither_holds_up_the_exit_nor_is_billed_to_an_open_region(rust, record):
    recording = record(rust / "hung_gauge", enabled="on", process_sampling_freq=100)
    trace = recording.expect({"work": 1})
    assert trace.counters["First reading"] == [1]
    # The gauge is given 4 s.
    assert 100e6 <= trace.one("work").dur < recording.metadata()["info"]["ELAPSED_NS"] - 3.9e9
    assert "a gauge or a GPU driver does not answer" in recording.stderr


def test_a_dead_disk_does_not_hold_up_the_exit(build, omnitrace, record):
    disk = build("tests/c/dead_disk.c", *LIBRARY, link=())
    command = [build("tests/c/hostile.c"), "finalizes_at_once"]
    assert "has stood still" in record(*command, enabled="on", LD_PRELOAD=disk, HANG_AT="proto").stderr
    record(omnitrace, "report", "out").expect({"once": 1})


def test_a_full_stderr_does_not_hold_up_the_exit(build, tmp_path):
    unread, full = os.pipe()
    os.write(full, b"x" * fcntl.fcntl(full, fcntl.F_GETPIPE_SZ))
    command, variables = (
        [build("tests/c/hostile.c"), "many_names", "1"],
        environment(tmp_path, {"enabled": "on"}),
    )
    subprocess.run(command, env=variables, stderr=full, timeout=TIMEOUT, check=True)
    os.close(unread)
    os.close(full)
    assert Recording(tmp_path / "out").calls() == {"name 0": 1}
