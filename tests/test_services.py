"""Percentiles, slow requests, blocked polls and the flight recorder."""

import csv
import json
import re
import shutil

import pytest
from readers import Trace, sql
from recording import Recording
from tools import ROOT, call

UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


@pytest.fixture
def table(tool):
    def table(*flags, folder="out"):
        text = tool("report", folder, "--format=csv", *flags).stdout
        return {row["path"]: row for row in csv.DictReader(text.splitlines())}

    return table


@pytest.fixture
def findings(tool):
    return lambda: json.loads(tool("explain", "out", "--format=json").stdout)["findings"]


def times(line):
    return [float(number) * UNITS[unit] for number, unit in re.findall(r"([\d.]+) (ns|us|ms|s)\b", line)]


def line_with(text, pattern):
    return next(line for line in text.splitlines() if re.search(pattern, line))


def finish(process):
    process.stdin.close()
    process.stdin = None
    assert process.wait(timeout=90) == 0


def test_percentiles_are_those_of_the_trace_over_threads_and_ranks(rust, record, table):
    for rank in (0, 1):
        run = record(rust / "scenario", "known_lengths", 0, run_id="job", PMI_RANK=rank)
    query = "select dur from slice where name = 'plain'"
    exact = sorted(row["dur"] for file in run.files("*.proto") for row in sql(file, query)[0])
    row = table()["plain"]
    assert list(row)[-4:] == ["p50_ns", "p90_ns", "p99_ns", "p999_ns"] and len(exact) == 80_000
    for column, rank in {"p50_ns": 40_000, "p90_ns": 72_000, "p99_ns": 79_200, "p999_ns": 79_920}.items():
        assert int(row[column]) == pytest.approx(exact[rank - 1], rel=0.01)


@pytest.mark.parametrize(
    "settings",
    [{}, {"profile": "on"}, {"perfetto_buffer_size_kb": 600, "perfetto_fill_policy": "ring_buffer"}],
)
def test_distributions_and_the_slowest_calls_survive_folding(rust, record, tool, table, settings):
    run = record(rust / "scenario", "known_lengths", 1_000_000, **settings)
    assert bool(run.files("journal-*/snapshot")) == bool(settings)
    rows = table()
    # The calls spin for 2 to 21.8 us in even steps, and a loop takes a little more.
    assert 11_500 < int(rows["plain"]["p50_ns"]) < 14_000 and 19_500 < int(rows["plain"]["p90_ns"]) < 23_000
    assert rows["filler"]["p999_ns"] and int(rows["tagged"]["p99_ns"]) >= 238e6
    text = tool("report", "out", "--latency").stdout
    slowest = re.findall(r"([\d.]+) s  tagged on thread 0: number=(\d)", text)
    assert [it[1] for it in slowest] == ["9", "8", "7"]
    assert float(slowest[0][0]) - float(slowest[1][0]) >= 0.16 and text.count("s  plain on thread") == 3


def test_a_path_whose_calls_were_folded_by_the_last_release_has_empty_cells(table, tmp_path):
    shutil.copytree(ROOT / "tests/journals/1/killed", tmp_path / "out")
    busiest = max(table().values(), key=lambda row: int(row["calls"]))
    assert int(busiest["calls"]) > 100 and busiest["p50_ns"] == busiest["p99_ns"] == ""


def test_a_guard_across_await_is_reported_with_its_place_and_the_fix(rust, record, tool):
    run = record(rust / "scenario", "guard_over_await")
    for text in (run.stderr, tool("report", "out").stdout, tool("explain", "out").stdout):
        note = line_with(text, "are wrong")
        assert "`long`" in note and re.search(r"`held` at \S+services.rs:\d+", note) and "in_region" in note


def test_that_fix_gives_the_right_times(rust, record, table):
    assert "wrong" not in record(rust / "scenario", "regions_over_await").stderr
    rows = table()
    assert set(rows) == {"short", "long"}
    assert 49e6 < int(rows["short"]["p50_ns"]) < 198e6 < int(rows["long"]["p50_ns"])


def test_a_life_is_split_into_running_runnable_and_waiting(rust, record, tool):
    run = record(rust / "scenario", "three_parts")
    text = tool("report", "out").stdout
    assert "elapsed" not in text
    running, runnable, waiting = times(
        text.splitlines()[text.splitlines().index(line_with(text, " p50 ")) + 1]
    )[-3:]
    assert 99e6 < running < 190e6 < waiting < 390e6 < runnable < 600e6
    (life,) = [it for it in run.trace().named("victim") if it.tid is None]
    assert life.args["runnable_ns"] == pytest.approx(runnable, rel=0.01)


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_report_lists_the_futures_that_hang(rust, start, tool, is_killed):
    process = start(rust / "scenario", "hangs")
    if is_killed:
        process.kill()
        process.wait()
    text = tool("report", "out").stdout
    outer, inner = (line_with(text, rf"pending for .*: {it}") for it in (r"request \(", "request > backend"))
    assert outer.endswith("request (id=7), the oldest of 2") and times(inner)[0] > 400e6


def test_a_share_of_the_time_is_never_above_the_whole(rust, record, tool):
    record(rust / "scenario", "known_lengths", 100_000)
    for flags in ([], ["--name=filler"], ["--name=tagged"], ["--from=0", "--to=0.1"]):
        note = line_with(tool("report", "out", *flags).stdout, "recording cost")
        assert all(float(it) < 100 for it in re.findall(r"([\d.]+)%", note)), note


@pytest.fixture
def shop(rust, start):
    def shop(*flags):
        server = start(rust / "shop", *flags)
        seen = call([rust / "shoppers", server.first_line.strip().rsplit(":")[-1], 2000], timeout=90)
        finish(server)
        return seen

    return shop


def test_the_example_service_has_both_faults_named(shop, findings, table):
    seen = shop()
    found = {(it["kind"], it["region"]): it for it in findings()}
    assert set(found) == {("blocked_poll", "check_password"), ("tail_latency", "reload_prices")}
    assert "inside `login`" in found["blocked_poll", "check_password"]["text"]
    assert re.match(
        r"(0\.[5-9]|1\.\d)% of the calls of `request` spend", found["tail_latency", "reload_prices"]["text"]
    )
    request = table()["request"]
    assert int(request["calls"]) == 2000 and 59e6 < int(request["p99_ns"]) < 1.02 * times(seen)[1]


def test_its_fixed_twin_has_neither(shop, findings):
    shop("--fixed")
    assert [(it["kind"], it["region"]) for it in findings()] in ([], [("tail_latency", "check_password")])


def test_a_tail_is_found_in_synchronous_code(rust, record, findings, tmp_path):
    record(rust / "scenario", "cache_misses")
    (tail,) = [it for it in findings() if it["kind"] == "tail_latency"]
    assert tail["region"] == "read block" and re.search(r"`lookup` call `read block` \d+ times", tail["text"])
    record(rust / "scenario", "cache_misses", "alike")
    assert "tail_latency" not in [it["kind"] for it in findings()]


@pytest.mark.parametrize("way", ["layer", "subscriber"])
def test_tracing_spans_have_lives_parents_and_late_fields(rust, record, tool, table, findings, way):
    record(rust / "scenario", "traced_service", way)
    rows = table()
    assert {path: row["calls"] for path, row in rows.items()} == {"request": "100", "request > query": "100"}
    assert int(rows["request"]["p50_ns"]) < 40e6 < 79e6 < int(rows["request"]["p99_ns"])
    slowest = re.findall(
        r"request on thread 0: id=(\d+) status=200", tool("report", "out", "--latency").stdout
    )
    assert [int(it) % 20 for it in slowest] == [7, 7, 7]
    assert [(it["kind"], it["region"]) for it in findings()] == [("tail_latency", "query")]


@pytest.mark.parametrize("is_killed", [False, True])
def test_only_the_slow_calls_are_kept_from_the_past(rust, start, tool, table, findings, tmp_path, is_killed):
    process = start(
        rust / "scenario", "mostly_quick", 100_000, keep_slower_than="50 MS", perfetto_buffer_size_kb=1500
    )
    calls, slowest_ms = map(int, process.first_line.split())
    assert calls == 100_000 and slowest_ms >= 59
    if is_killed:
        process.kill()
        process.wait()
    else:
        finish(process)
    assert "the timeline has only calls of 50.00 ms or more" in tool("report", "out").stdout
    run = Recording(tmp_path / "out")
    assert sum(file.stat().st_size for file in run.files("journal-*/s[el]*")) < 2e6
    slow, refills, requests = sql(
        run.file("*.proto"),
        "select extract_arg(arg_set_id, 'debug.id') id from slice where name = 'request' and dur > 59e6",
        "select count(*) n from slice where name = 'refill' and dur > 59e6",
        "select count(*) n from slice where name = 'parse'",
    )
    assert {row["id"] for row in slow} >= set(range(2500, 100_000, 5000))
    assert refills[0]["n"] == 20 and 20 < requests[0]["n"] < 60_000
    assert table()["serve > request"]["calls"] == "100000"
    assert ("tail_latency", "refill") in [(it["kind"], it["region"]) for it in findings()]


def test_the_last_moments_are_saved_from_inside_and_outside(rust, start, tool, table, tmp_path):
    process = start(rust / "scenario", "saves_its_last_moments")
    assert Trace(tmp_path / "own.proto").counts() == {"late": 1}
    tool("snapshot", "out", "--last", "1h")
    (saved,) = tmp_path.glob("snapshot-*.proto")
    assert Trace(saved).counts() == {"early": 1, "late": 1}
    finish(process)
    (seconds,) = times(tool("report", "out").stdout.splitlines()[0])
    last = f"{seconds / 1e6 - 750:.0f}ms"
    assert set(table("--last", last)) == {"late"}
    tool("snapshot", "out", "--last", last, "-o", "end.proto")
    assert Trace(tmp_path / "end.proto").counts() == {"late": 1}
    assert "with its unit" in tool("report", "out", "--last", "30", status=2).stderr


@pytest.mark.parametrize(
    ("level", "names"),
    [(None, {"fine future", "fine", "finest"}), ("DEBUG", {"fine future", "fine"}), ("info", set())],
)
def test_levels_are_filtered_at_run_time(rust, record, level, names):
    run = record(rust / "scenario", "levels", level=level)
    assert set(run.calls()) == {"usual"} | names and ("evaluated" in run.stdout) == (level is None)


@pytest.mark.parametrize(
    "settings", [{}, {"perfetto_buffer_size_kb": 1}, {"timemory_components": "trip_count"}]
)
def test_stolen_work_is_below_its_caller_in_every_output(rust, tool, table, settings):
    run = tool(
        "run", "--sample", "--trace-thread-waits", "--", rust / "scenario", "stolen_work", 60, **settings
    )
    counts = {"row": 60, "row > tile": 960, "frame": 1, "frame > row": 60, "frame > row > tile": 960}
    rows = table("--category=user")
    assert {path: int(row["calls"]) for path, row in rows.items()} == counts
    assert counts.items() <= run.profile().counts().items()
    for path, row in rows.items():
        inner = [it for other, it in rows.items() if other.rpartition(" > ")[0] == path]
        below = sum(int(it["total_ns"]) for it in inner)
        assert int(row["total_ns"]) == pytest.approx(int(row["self_ns"]) + below, rel=1e-3) and row["p99_ns"]
    assert run.slices()["tile"] == 1920
    assert "tile" in tool("critical-path", "out").stdout


def test_the_stored_journal_of_a_service_opens_whole(tool, table, findings, tmp_path):
    shutil.copytree(ROOT / "tests/journals/1/service", tmp_path / "out")
    request = table()["serve > request"]
    assert request["calls"] == "100000" and int(request["p999_ns"]) < 50e6
    assert ("tail_latency", "refill") in [(it["kind"], it["region"]) for it in findings()]
    tool("report", "out", "-o", "all.proto")
    ((slow,),) = sql(
        tmp_path / "all.proto", "select count(*) n from slice where name = 'refill' and dur > 59e6"
    )
    assert slow["n"] == 20
