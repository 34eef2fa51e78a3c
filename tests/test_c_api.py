"""The C API, through tests/c/contract.c, which checks each call's result itself."""

import signal
import sys

import pytest


@pytest.fixture
def scenario(build, record):
    return lambda name, **settings: record(build("tests/c/contract.c"), name, **{"enabled": "on"} | settings)


def test_names_are_copied_and_matched_by_content(scenario):
    scenario("reused_buffer").expect({f"name {n}{below}": 2 for n in range(3) for below in ("", " > inner")})


def test_bad_values_are_refused_and_the_rest_is_kept(scenario):
    run = scenario("bad_values")
    assert run.expect({"kept": 1}).one("kept").args == {"good": 7}
    assert "skipped as invalid or too large: 2" in run.stderr


def test_an_unmatched_pop_is_ignored_counted_and_named_once(scenario):
    run = scenario("unmatched_pop")
    run.expect({"outer": 1, "outer > inner": 1})
    (warning,) = [line for line in run.stderr.splitlines() if "never pushed" in line]
    assert warning.endswith('("never pushed", "outer"): 3')


def test_the_pop_of_an_outer_name_ends_the_regions_inside(scenario):
    scenario("outer_pop").expect({"outer": 1, "outer > middle": 1, "outer > middle > inner": 1, "after": 1})


def test_pauses(scenario):
    run = scenario("pauses")
    trace = run.expect({"ends in a pause": 1, "resumed": 2, "elsewhere": 1})
    assert trace.one("ends in a pause").args == {} and run.metadata()["notes"] == []


def test_a_region_that_is_open_at_exit_is_incomplete(scenario):
    region = scenario("open_at_exit").expect({"open": 1, "open > closed": 1}).one("open")
    assert region.args == {"incomplete": 1} and region.dur >= 20e6


def test_a_region_that_is_open_at_a_crash_is_incomplete(scenario, record, omnitrace):
    scenario("open_at_crash", status=-signal.SIGABRT)
    region = record(omnitrace, "report", "out").expect({"open": 1, "open > closed": 2}).one("open")
    assert region.args == {"incomplete": 1} and region.dur >= 19e6


def test_calls_after_finalize_are_harmless(scenario):
    scenario("after_finalize").expect({"early": 1})


def test_a_dormant_program_gets_code_1(scenario):
    run = scenario("dormant", enabled=None)
    assert (run.stderr, run.folder.exists()) == ("", False)


def test_annotations_of_every_type(scenario):
    trace = scenario("annotations").expect({"all": 1}, marks={"all > point": 1})
    numbers = {"size": 1, "i64": -2, "u64": 3, "f64": 4.5, "i32": -5, "u32": 4 * 10**9, "f32": 7.25}
    assert trace.one("all").args == numbers | {"i16": -8, "u16": 65535, "string": "text", "pointer": 0x1000}
    assert trace.one("point").args == {"string": "next"}


def test_callbacks_chain_to_ours(scenario):
    scenario("callbacks").expect({"chained": 1, "restored": 1})


def test_the_direct_calls(scenario):
    trace = scenario("direct_calls", enabled=None).trace("set-perfetto-trace-*.proto")
    assert [(it.path.count(">"), it.name, it.category) for it in trace.slices] == [
        (0, "traced", "host"),
        (1, "send", "mpi"),
        (2, "fixed", "solver"),
        (3, "made", "user"),
        (4, "progress", "user"),
    ]
    assert trace.counters["level"] == [2.5]


@pytest.mark.parametrize("static_room", [0, 65536])
def test_a_library_that_is_loaded_late_keeps_its_threads_apart(prefix, record, static_room):
    """The loader puts its thread-locals into static storage if there is room, and else on the heap."""
    program = f"""if True:
        import ctypes, threading
        library = ctypes.CDLL("{prefix}/lib/libomnitrace.so")
        def work(name):
            for _ in range(2000):
                assert library.omnitrace_push_region(name) == library.omnitrace_pop_region(name) == 0
        work(b"main")
        threads = [threading.Thread(target=work, args=[b"thread %d" % number]) for number in range(3)]
        [[step(thread) for thread in threads] for step in (threading.Thread.start, threading.Thread.join)]"""
    room = f"glibc.rtld.optional_static_tls={static_room}"
    run = record(sys.executable, "-c", program, enabled=1, GLIBC_TUNABLES=room)
    trace = run.expect(dict.fromkeys(["main", "thread 0", "thread 1", "thread 2"], 2000))
    assert (
        len({(it.name, it.track_id) for it in trace.slices}) == len({it.track_id for it in trace.slices}) == 4
    )
