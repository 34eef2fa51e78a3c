"""Async code, spans, `tracing` and criterion."""

import json
import re

import pytest
from readers import sql
from recording import Recording


def test_futures_on_tokio(rust, record):
    run = record(rust / "scenario", "on_tokio", collapse_threads="on", timing_units="ns")
    trace = run.trace()
    lives = [it for it in trace.named("fetch") if it.tid is None]
    polls = [it for it in trace.named("fetch") if it.tid is not None]
    assert sorted(it.args["number"] for it in lives) == list(range(20))
    assert all(it.dur >= 30e6 and it.path == "fetch" and "cancelled" not in it.args for it in lives)
    assert len(polls) >= 40 and trace.counts()["fetch > wait"] == len(polls)

    busy, elapsed = run.profile(), run.profile("elapsed")
    assert busy.counts() == {"fetch": 20, "fetch > wait": 20, "stuck": 1}
    assert busy.total("sum (inc)")["fetch"] == sum(it.dur for it in polls)
    assert elapsed.total("sum (inc)")["fetch"] == sum(it.dur for it in lives)
    assert re.search(r"20  fetch \(in polls; lives ", run.stderr)

    (life,) = [it for it in trace.named("stuck") if it.tid is None]
    assert life.args["cancelled"] == 1
    assert len({it.tid for it in trace.named("stuck") if it.args.get("trip_count") == 1}) == 2


@pytest.mark.parametrize("language", ["rust", "c"])
def test_spans_and_flows_cross_threads(rust, build, record, language):
    program = rust / "scenario" if language == "rust" else build("tests/c/contract.c")
    run = record(program, "spans", enabled="on")
    trace = run.expect({"request": 2, "unended": 1}, marks={"sent": 1, "received": 1})
    first, second = trace.named("request")
    assert first.ts <= second.ts < first.end <= second.end and first.dur >= 30e6
    assert trace.one("unended").args == {"incomplete": 1}
    ((sent, received),) = trace.flows
    assert (sent.name, received.name) == ("sent", "received") and sent.tid != received.tid


@pytest.mark.parametrize("way", ["layer", "subscriber"])
def test_spans_of_tracing_keep_their_parents_on_other_threads(rust, record, way):
    run = record(rust / "scenario", "span_lives", way, collapse_threads="on")
    assert run.profile().counts() == {"parent": 5000, "parent > child": 5000, "first": 1, "first > second": 1}


@pytest.mark.parametrize("way", ["layer", "subscriber"])
def test_spans_and_events_of_tracing(rust, record, way):
    run = record(rust / "scenario", "with_tracing", way)
    counts = {"outer": 1, "outer > inner": 3, "outer > inner > ours": 3, "task": 1}
    trace = run.trace()
    assert run.profile().counts() == counts and len(trace.named("task")) >= 2
    assert {"n": 3, "text": "a", "late": 1}.items() <= trace.one("outer").args.items()
    assert {"size": 0.5, "message": "hello 7"}.items() <= trace.one("note").args.items()
    assert (trace.one("outer").category, trace.one("note").path) == ("scenario::futures", "outer > note")


def test_criterion_profiles_each_benchmark_within_bounds(rust, record, tmp_path):
    for name in ("first", "more", "first"):
        run = record(rust / "bench", "--bench", "--profile-time", 1, name, CRITERION_HOME=tmp_path / "home")
    folders = sorted(tmp_path.glob("home/*/profile"))
    assert [it.parent.name for it in folders] == ["100%pid% more", "first"]
    first = Recording(folders[1])
    calls = int(re.search(r"calls (\d+)", run.stdout)[1])
    assert first.profile("omnitrace-wall_clock", "wall_clock", "").counts() == {"allocate": calls}
    (trace,) = first.files("*.proto")
    ((kept,),) = sql(trace, "select count(*) count from slice where name = 'allocate'")
    assert 0 < kept["count"] <= min(calls, 600_000) and trace.stat().st_size < 25e6


def test_a_component_is_a_criterion_measurement(rust, record, tmp_path):
    quick = ["--warm-up-time", 0.05, "--measurement-time", 0.1, "--sample-size", 10, "--nresamples", 1001]
    run = record(rust / "bench", "--bench", *quick, "first", CRITERION_HOME=tmp_path)
    assert json.loads((tmp_path / "first/new/estimates.json").read_text())["mean"]["point_estimate"] == 300
    assert "300.00 B" in run.stdout
