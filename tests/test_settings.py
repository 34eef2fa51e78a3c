"""What each setting does to a real recording."""

import json
import re

import pytest


@pytest.fixture
def scenario(build, record):
    return lambda name, **settings: record(build("tests/c/contract.c"), name, enabled="on", **settings)


def labels(run):
    return re.findall(
        r"^\| (\S*>>> .*?) +\| +(\d+) \|", run.file("wall_clock-*.txt").read_text(), re.MULTILINE
    )


def test_placeholders_and_prefix(scenario, tmp_path):
    scenario(
        "outer_pop", output_path="%tag%/%arg1%", output_prefix="%env{JOB}%/r%rank%-", JOB="a/b", PMI_RANK=3
    )
    assert (tmp_path / "contract/outer_pop/a_b/r3-perfetto-trace-3.proto").exists()


@pytest.mark.parametrize(
    ("settings", "paths"),
    [
        ({"disable_categories": "MPI, user"}, {"traced", "traced > fixed"}),
        ({"enable_categories": "mpi solver"}, {"send", "send > fixed"}),
    ],
)
def test_categories(build, record, settings, paths):
    run = record(build("tests/c/contract.c"), "direct_calls", output_prefix="/", **settings)
    run.expect(dict.fromkeys(paths, 1))


def test_delay_and_duration(scenario):
    run = scenario("ticks", trace_delay=0.2, trace_duration=0.2)
    ticks, start = run.trace().named("tick"), run.metadata()["info"]["START_MONOTONIC_NS"]
    assert 0 < len(ticks) < 60 and ticks[0].ts - start >= 0.2e9
    assert run.profile().counts() == {"tick": len(ticks)}


def test_flat_profile(scenario):
    counts = scenario("reused_buffer", flat_profile="on").profile().counts()
    assert counts == {"inner": 6, "name 0": 2, "name 1": 2, "name 2": 2}


def test_timeline_profile(scenario):
    calls = [label for n in range(6) for label in (f"|0>>> name {n % 3}", "|0>>> |_inner")]
    assert labels(scenario("reused_buffer", timeline_profile="on")) == [(label, "1") for label in calls]


def test_collapsed_threads(build, record):
    run = record(build("tests/c/recursive.c"), collapse_threads="on")
    assert labels(run)[:2] == [(">>> descend", "3"), (">>> |_descend", "6")]


def test_deeper_time_goes_to_the_ancestor(scenario):
    run = scenario("outer_pop", max_depth=2)
    middle = run.profile().rows[0, "outer > middle"]
    assert len(run.profile().rows) == 3 and middle["sum"] == middle["sum (inc)"]
    assert "past OMNITRACE_MAX_DEPTH=2: 1" in run.stderr and len(run.trace().slices) == 4


def test_units_and_precision(scenario):
    run = scenario("open_at_exit", timing_units="ms", precision=2)
    (total,) = re.findall(r">>> open .* msec \| +(\d+\.\d\d) \|", run.file("wall_clock-*.txt").read_text())
    assert float(total) == pytest.approx(run.trace().one("open").dur / 1e6, abs=0.006)


def test_output_switches(scenario):
    run = scenario("outer_pop", text_output="off", tree_output="off", cout_output="on")
    table = json.loads(run.file("wall_clock-*").read_text())["timemory"]["wall_clock"]
    assert ("ranks" in table, "mpi" in table, "% SELF" in run.stderr, run.stdout) == (True, False, True, "")


def test_a_run_s_metadata_works_as_a_config(scenario):
    first = scenario("outer_pop", flat_profile="on")
    second = scenario("outer_pop", config_file=first.file("metadata-*"), output_prefix="second-")
    assert len(second.files("second-wall_clock-*.txt")) == 1
    assert "|_" not in second.file("second-wall_clock-*.txt").read_text()
