"""What keeps a long, many-threaded run fast must change none of its results."""

import os
import time

import pytest
from recording import Recording
from tools import in_namespace


@pytest.fixture
def crowd(build):
    return build("tests/c/crowd.c")


def counts(threads, regions):
    each = {"outer": 2, "outer > first": 2, "outer > odd": 1, "outer > even": 1, "first": 2}
    return {"work": threads} | {f"work > {path}": n * threads * regions // 8 for path, n in each.items()}


@pytest.mark.parametrize(
    "settings",
    [
        {"profile": "on"},
        {"perfetto_buffer_size_kb": 1000},
        {"perfetto_buffer_size_kb": 1000, "perfetto_fill_policy": "ring_buffer"},
    ],
)
def test_threads_that_encode_their_own_chunks_are_counted_and_timed_exactly(crowd, record, settings):
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    run = record(*one_core, crowd, 8, 1_000_000, enabled="on", **settings)
    profile = run.profile()
    assert profile.counts() == counts(8, 1_000_000)
    assert sum(profile.total("sum").values()) == pytest.approx(profile.total("sum (inc)")["work"], rel=1e-4)
    assert "profile" in settings or 40_000 < sum(run.slices().values()) < 65_000


def test_a_depth_limit_holds_for_condensed_events(crowd, record):
    run = record(crowd, 1, 2_000_000, profile="on", max_depth=2)
    outer = run.profile().rows[1, "work > outer"]
    assert (
        run.calls() == {"work": 1, "outer": 500_000, "first": 500_000} and outer["sum"] == outer["sum (inc)"]
    )
    assert "MAX_DEPTH=2: 1000000" in run.stderr


@pytest.fixture
def begun(crowd, start, tmp_path):
    """A waiting process that has written much of its trace. To it the machine seems idle."""

    def begun(**settings):
        if len(os.sched_getaffinity(0)) < 2:
            pytest.skip("needs two cores")
        (tmp_path / "load").write_text("0.00 0.00 0.00 1/100 100\n")
        idle = in_namespace("mount --bind load /proc/loadavg")
        process, run = (
            start(*idle, crowd, 2, 200_000, "wait", enabled="on", **settings),
            Recording(tmp_path / "out"),
        )
        deadline = time.monotonic() + 80
        while sum(file.stat().st_size for file in run.files("journal-*/trace.draft")) < 8_000_000:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return process, run

    return begun


def is_reproduced(run, omnitrace, record):
    """Whether the journal alone gives the same trace."""
    trace = run.file("*.proto")
    first = trace.read_bytes()
    trace.unlink()
    record(omnitrace, "report", "out")
    return trace.read_bytes() == first


@pytest.mark.parametrize("settings", [{}, {"perfetto_buffer_size_kb": 8000}])
def test_a_trace_that_was_begun_early_is_the_same_as_one_written_afterwards(
    begun, omnitrace, record, settings
):
    process, run = begun(**settings)
    draft = run.file("journal-*/trace.draft").stat().st_ino
    _, stderr = process.communicate("\n")
    assert run.file("*.proto").stat().st_ino == draft and run.files("journal-*/*.draft") == []
    assert run.profile().counts() == counts(3, 200_000) and ("size limit" in stderr) == bool(settings)
    assert is_reproduced(run, omnitrace, record)


@pytest.mark.parametrize("fate", ["killed", "removed"])
def test_nothing_depends_on_the_early_trace(begun, omnitrace, record, fate):
    process, run = begun()
    if fate == "killed":
        process.kill()
    else:
        run.file("journal-*/trace.draft").unlink()
    process.communicate("\n")
    if fate == "killed":
        record(omnitrace, "report", "out")
    assert is_reproduced(run, omnitrace, record) and run.files("journal-*/*.draft") == []
    assert run.profile().counts() == counts(2 if fate == "killed" else 3, 200_000)
