"""Short regions that are counted exactly and timed now and then. How near the totals are is a benchmark."""

import csv
import io
import json
import re

import pytest
from recording import Recording

CALLS = 400_000
STEADY = {"loop": 1, "loop > heavy": CALLS, "loop > light": CALLS}
# A small budget makes these regions short on a slow machine too.
BUDGET = {"enabled": "on", "overhead_budget": 0.5}


@pytest.fixture
def program(build):
    return build("tests/c/budget.c")


@pytest.fixture
def rows(tool):
    def rows(folder="out"):
        table = tool("report", folder, "--format=csv", "--top", 1000).stdout
        return {it["path"]: it for it in csv.DictReader(io.StringIO(table))}

    return rows


def calls(rows):
    return {path: int(row["calls"]) for path, row in rows.items()}


def test_counts_are_exact_and_every_output_marks_the_estimates(program, record, tool, rows):
    run = record(program, "steady", CALLS, **BUDGET)
    assert run.profile().counts() == STEADY and run.slices()["heavy"] < CALLS / 4
    loop, heavy, light = (rows()[it] for it in STEADY)
    assert (
        loop["total_error_ns"] == "" and 0 < int(heavy["total_error_ns"]) and 0 < int(heavy["p99_error_ns"])
    )
    # Percentiles stand a busy machine, where totals have large errors.
    assert int(heavy["p90_ns"]) > 3 * int(heavy["p50_ns"]) and int(light["p90_ns"]) < 3 * int(light["p50_ns"])
    parts = int(loop["self_ns"]) + int(heavy["total_ns"]) + int(light["total_ns"])
    assert parts == pytest.approx(int(loop["total_ns"]), rel=1e-3)

    for text in (run.stderr, run.file("wall_clock-*.txt").read_text(), tool("report", "out").stdout):
        assert "heavy (estimated, ±" in text and "loop (estimated" not in text
        assert "most calls of `heavy`, `light` were counted and not timed" in text
    assert len(re.findall(r"^ +±.*\(estimated\)$", tool("report", "out", "--latency").stdout, re.M)) == 2
    assert "counted and not timed" in tool("explain", "out").stdout
    path = json.loads(tool("critical-path", "out", "--format=json").stdout)["regions"]
    on_path = {it["name"]: it["path_ns"] for it in path}
    for name, row in {"loop": loop, "heavy": heavy, "light": light}.items():
        assert on_path.get(name, 0) == pytest.approx(int(row["self_ns"]), abs=int(loop["total_ns"]) / 100)
    assert "were only counted" in tool("explain", "out", "--what-if", "heavy=50", status=2).stderr
    graph = json.loads(run.file("wall_clock-*.json").read_text())["timemory"]["wall_clock"]["ranks"][0][
        "graph"
    ]
    assert ["sum_error" in it["stats"] for it in graph] == [False, True, True]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"clock": "monotonic"},
        {"disable_categories": "python"},
        {"profile": "on", "perfetto_buffer_size_kb": 1},
        {"use_sampling": "on"},
    ],
    ids=lambda it: "-".join(it) or "alone",
)
def test_any_mix_of_calls_has_the_counts_that_it_has_without_a_budget(
    program, record, rows, tmp_path, settings
):
    record(program, "mixed", CALLS, enabled="on", output_path=tmp_path / "exact")
    record(program, "mixed", CALLS, **BUDGET, **settings)
    assert calls(rows()) == calls(rows("exact")) and rows()["a > c"]["total_error_ns"]


def test_a_rare_long_region_inside_a_short_one_is_recorded_in_its_place(program, record, rows):
    run = record(program, "rare", CALLS, **BUDGET)
    assert calls(rows()) == {"insert": CALLS, "insert > hash": CALLS, "insert > grow": 4}
    assert int(rows()["insert"]["total_ns"]) > int(rows()["insert > grow"]["total_ns"]) > 4e8
    assert run.slices()["grow"] == 4 and run.slices()["insert"] < CALLS / 4


def test_a_region_that_becomes_slow_is_recorded_again(program, record, rows):
    record(program, "slows_down", 4 * CALLS, **BUDGET)
    assert calls(rows()) == {"step": 4 * CALLS + 100} and int(rows()["step"]["total_ns"]) > 0.6e9


def test_threads_that_have_ended_or_still_sleep_lose_no_call(program, record, rows):
    record(program, "threads", CALLS, **BUDGET)
    assert calls(rows()) == {path: 2 * count for path, count in STEADY.items()}


def test_a_child_counts_its_own_calls(program, record, rows):
    record(program, "forks", CALLS, **BUDGET)
    assert calls(rows()) == STEADY | {"tick": CALLS}


def test_a_killed_program_keeps_its_counts(program, start, rows):
    process = start(program, "waits", CALLS, **BUDGET)
    process.kill()
    process.wait()
    assert calls(rows()) == STEADY and rows()["loop > heavy"]["total_error_ns"]


def test_paths_past_the_limits_are_recorded(program, record):
    run = record(program, "many_paths", 100_000, **BUDGET)
    assert run.calls() == run.slices() == {f"n{it}": 1000 for it in range(100)} | {"deep": 600}


def test_samples_are_in_the_counted_regions(program, tool):
    tool("run", "--sample", "-f", 1000, "--overhead-budget", 0.5, "--", program, "steady", 2 * CALLS)
    folded = tool("report", "out", "--sampled", "--format=folded").stdout.splitlines()
    samples = [(line, int(line.rsplit(" ", 1)[1])) for line in folded if "work" in line]
    assert sum(n for line, n in samples if "heavy" in line) > 0.4 * sum(n for _, n in samples) > 0


def test_components_need_every_call_and_one_line_says_so(program, record):
    run = record(program, "steady", 50_000, timemory_components="trip_count", **BUDGET)
    assert run.stderr.count("OMNITRACE_OVERHEAD_BUDGET has no effect") == 1 and "estimated" not in run.stderr
    assert run.slices()["heavy"] == 50_000


@pytest.mark.parametrize("value", ["-1", "101", "two", "0.001"])
def test_a_bad_budget_is_refused(program, tool, tmp_path, value):
    run = tool("run", f"--overhead-budget={value}", "--", program, "steady", 1, status=2)
    assert "a percentage from 0.01 to 100" in run.stderr and not Recording(tmp_path / "out").files()
