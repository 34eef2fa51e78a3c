"""The waits of threads for one another, and who ended them. The programs are in tests/waits."""

import pytest
from tools import ROOT, call

LOCK, CONDITION = "Lock", "Condition"
PRIMITIVES = [
    ("mutex", LOCK, "pthread_mutex_lock"),
    ("timed", LOCK, "pthread_mutex_timedlock"),
    ("robust", LOCK, "pthread_mutex_lock"),
    ("writer", LOCK, "pthread_rwlock_rdlock"),
    ("reader", LOCK, "pthread_rwlock_wrlock"),
    ("other writer", LOCK, "pthread_rwlock_wrlock"),
    ("condition", CONDITION, "pthread_cond_wait"),
    ("still locked", CONDITION, "pthread_cond_wait"),
    ("still locked", LOCK, "pthread_cond_wait"),
    ("semaphore", "Semaphore", "sem_wait"),
    ("barrier", "Barrier", "pthread_barrier_wait"),
    ("odd round", "Barrier", "pthread_barrier_wait"),
    ("futex", CONDITION, "futex_wait"),
]


@pytest.fixture
def primitives(build):
    return build("tests/waits/primitives.c", link=())


@pytest.fixture
def scenario(primitives, tool):
    return lambda name, *flags, **options: tool("run", *flags, "--", primitives, name, **options)


@pytest.mark.parametrize("flags", [[], ["--sample"], ["--trace-thread-locks", "--trace-thread-rw-locks"]])
def test_each_primitive_names_the_thread_that_let_go_and_when(scenario, waits, flags):
    recording = scenario("each", *flags)
    found = waits(recording).of_main_thread()
    assert [(it.by, it.awaited, it.call) for it in found] == PRIMITIVES
    announced = dict(line.rsplit(" ", 1) for line in recording.stdout.splitlines())
    assert all(it.begin_ns < int(announced[it.by]) < it.cause_ns <= it.end_ns for it in found[:8] + found[9:])


@pytest.mark.parametrize(
    "name", ["pthread_mutex_lock", "pthread_rwlock_rdlock", "pthread_rwlock_wrlock", "sem_wait"]
)
def test_a_thread_that_is_overtaken_at_a_free_lock_has_its_wait(build, tool, name):
    run = tool(
        "run",
        "--",
        build("tests/waits/overtaken.c", link=()),
        name.removeprefix("pthread_").removeprefix("rwlock_"),
    )
    assert run.trace().one(name).dur > 100e6


def test_a_forked_child_has_its_own_waits(scenario, waits):
    found = waits(scenario("forked"))
    assert len(found.pids) == 2
    for pid in found.pids:
        assert [(it.by, it.awaited, it.call) for it in found.of_main_thread(pid)] == PRIMITIVES


def test_the_standard_library_of_cpp(build, tool, waits):
    program = build("tests/waits/standard.cpp", "-std=c++20", link=())
    found = waits(tool("run", "--", program)).of_main_thread()
    wanted = {"mutex": LOCK, "shared_mutex": LOCK} | dict.fromkeys(
        ["condition", "future", "atomic"], CONDITION
    )
    assert {it.by: it.awaited for it in found} == wanted


def test_the_standard_library_of_rust(tool, waits, tmp_path):
    call(["rustc", "--edition=2024", "-Dwarnings", ROOT / "tests/waits/standard.rs"], cwd=tmp_path)
    found = waits(tool("run", "--", "./standard")).of_main_thread()
    conditions = ["condvar 0", "condvar 1", "condvar 2", "channel", "park", "scope"]
    wanted = dict.fromkeys(["mutex", "writer", "reader"], LOCK) | dict.fromkeys(conditions, CONDITION)
    assert {it.by: it.awaited for it in found} == wanted


def test_what_does_not_block_is_not_recorded(scenario):
    assert set(scenario("uncontended").calls()) == {"pthread_create", "pthread_join"}


def test_the_setting_turns_them_off_and_the_older_one_still_records_every_call(scenario, tmp_path):
    calls = scenario("each", "--trace-thread-waits=off").calls()
    assert set(calls) == {"pthread_create", "pthread_join", "pthread_barrier_wait"}
    every = scenario("uncontended", "--trace-thread-locks", output_path=tmp_path / "every")
    assert every.calls()["pthread_mutex_lock"] == 3000


def test_a_program_with_one_thread_leaves_no_file(scenario):
    assert scenario("alone").files() == []


def test_a_wait_that_fails_keeps_its_result_and_has_no_cause(scenario, waits):
    found = [it for it in waits(scenario("times_out")).all if it.awaited not in ("Start", "Join")]
    assert {it.call for it in found} == {"pthread_cond_timedwait", "sem_timedwait", "futex_wait"}
    assert {it.by for it in found} == {None}


def test_a_cancelled_wait_ends_before_the_cleanup_handlers(scenario):
    recording = scenario("cancelled")
    trace, cleanups = recording.trace(), [int(line.split()[1]) for line in recording.stdout.splitlines()]
    ends = [trace.one(name).end for name in ("pthread_cond_wait", "sem_wait")]
    assert all(end < cleanup for end, cleanup in zip(ends, cleanups, strict=True))


def test_a_jump_out_of_a_wait_ends_it(scenario):
    assert scenario("jumps_out").trace().one("pthread_join").path == "pthread_join"


def test_a_deadlock_shows_what_each_thread_is_stuck_in(scenario, tool):
    scenario("deadlock", status=None)
    report = tool("report", "out").stdout
    assert "pthread_mutex_lock (incomplete)" in report and "sem_wait (incomplete)" in report


def test_threads_have_their_binding_and_their_time_without_a_cpu(scenario):
    recording = scenario("crowded")
    threads = {it["name"]: it for it in recording.metadata()["threads"]}
    for name in ("first", "second"):
        assert threads[name]["cpus"] == recording.stdout.strip()
        assert threads[name]["cpu_ns"] >= 200e6 and threads[name]["runnable_ns"] >= 100e6


def test_waits_stay_in_the_profile_when_the_timeline_is_cut(scenario):
    assert scenario("busy", "--perfetto-buffer-size-kb=1024").calls()["futex_wait"] == 250_000
