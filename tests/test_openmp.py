"""OpenMP's constructs and their waits, on LLVM's runtime and on GCC's. The program is tests/waits/teams.c."""

import pytest
from tools import ROOT, STRICT, call, need, need_libomp

SOURCE = ROOT / "tests/waits/teams.c"
NAP_NS = 100e6


def named(directive, function, comment=None):
    """The name of the construct whose line has this comment."""
    lines = SOURCE.read_text().splitlines()
    (line,) = [at for at, text in enumerate(lines, 1) if text.endswith(f"/* {comment or function} */")]
    return f"omp {directive} in {function} (teams.c:{line})"


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    need("clang", "clang")
    need_libomp()
    program = tmp_path_factory.mktemp("teams") / "teams"
    call(["clang", "-O1", "-g", "-fopenmp", *STRICT, SOURCE, "-o", program])
    return program


@pytest.fixture
def scenario(teams, tool):
    return lambda name, *flags, **options: tool("run", *flags, "--", teams, name, **options)


def assert_phases_end_with_their_work(recording, trace):
    over = {name: int(ns) for name, ns in map(str.split, recording.stdout.splitlines())}
    for function, ns in over.items():
        regions = trace.named(named("parallel", function))
        assert len({it.tid for it in regions}) == len(regions) == 2
        assert all(it.end < ns + 1e6 and "incomplete" not in it.args for it in regions)
    assert len(over) == 2


@pytest.mark.parametrize("flags", [[], ["--sample"]])
def test_regions_have_their_places_and_barriers_their_causes(scenario, waits, flags):
    recording = scenario("phases", *flags)
    assert_phases_end_with_their_work(recording, recording.trace())
    found = [(it.thread, it.awaited, it.by_number) for it in waits(recording).long(NAP_NS * 0.8)]
    assert found == [(0, "Barrier", 1), (1, "Barrier", 0), (1, "Fork", 0), (1, "Barrier", 0)]


def test_a_kill_does_not_leave_an_idle_worker_in_its_last_barrier(scenario, tool):
    recording = scenario("killed", status=None)
    tool("report", "out")
    assert_phases_end_with_their_work(recording, recording.trace())


def test_a_forked_child_has_a_team_of_its_own(scenario, waits):
    found = waits(scenario("forked")).long(NAP_NS * 0.8)
    assert [(it.thread, it.awaited, it.by_number) for it in found] == [(1, "Barrier", 0)] * 2
    assert len({it.pid for it in found}) == 2


def test_tasks_are_work_and_no_part_of_a_barrier(scenario):
    tasks = scenario("tasks").trace().named(named("task", "tasks"))
    assert len(tasks) == 20 and all(it.dur >= 20e6 and "barrier" not in it.path for it in tasks)


def test_a_taskwait_waits_for_the_thread_that_has_the_task(scenario, waits):
    found = waits(scenario("awaits_task")).long(NAP_NS * 0.8)
    assert [(it.awaited, it.by_number) for it in found if it.thread == 0] == [("Tasks", 1)]


def test_each_of_many_nested_tasks_counts_once(scenario):
    recording = scenario("many_tasks")
    calls = recording.calls()
    assert recording.stdout == "55\n"
    assert [count for name, count in calls.items() if name.startswith("omp task in fibonacci")] == [88, 88]
    assert sum(count for name, count in calls.items() if name.startswith("omp task in many_tasks")) == 7


def test_a_wait_for_a_lock_names_its_holder(scenario, waits):
    recording = scenario("locks")
    found = [it for it in waits(recording).all if it.awaited == "Lock"]
    places = [named(it, "locks", it).split(" in ")[1] for it in ("critical", "lock")]
    wanted = [
        (0, call, 1, place)
        for call, place in zip(["ompt_wait_critical", "ompt_wait_lock"], places, strict=True)
    ]
    assert [(it.thread, it.call, it.by_number, it.holder) for it in found] == wanted
    assert found[1].begin_ns >= int(recording.stdout.split()[1]) - 1e6


def test_what_follows_a_cancelled_loop_is_not_inside_it(scenario):
    trace = scenario("cancels", OMP_CANCELLATION="true").trace()
    assert {"construct": "loop", "event": "activated"} in [it.args for it in trace.named("ompt_cancel")]
    assert "ompt_work_loop" not in trace.one("ompt_masked").path


def test_a_program_on_the_runtime_of_gcc_is_told_what_to_do(build, tool):
    program = build("tests/waits/teams.c", "-fopenmp", link=())
    tool("run", "--", program, "tasks")
    assert "LD_PRELOAD=libomp.so" in tool("explain", "out").stdout
    need_libomp()
    calls = tool(
        "run", "--", program, "tasks", LD_PRELOAD="libomp.so.5", output_path=program.parent / "out"
    ).calls()
    assert [count for name, count in calls.items() if name.startswith("omp task in tasks (teams.c:")] == [20]
