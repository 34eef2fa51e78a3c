"""The main job, end to end: programs outside the checkout, read by the real readers."""

import json
import re
import signal
import statistics
import struct
import time

import pytest
from readers import QUERIES, sql
from recording import Recording
from tools import ROOT, TARGET, call, cargo

DESCENT = [" > ".join(["descend"] * depth) for depth in (1, 2, 3, 4)]


def check_recursive(run):
    trace = run.expect(dict(zip(DESCENT, [3, 6, 8, 8], strict=True)) | {"outer": 1, "outer > sleep": 1})
    calls = {f"worker {levels}": 2**levels - 1 for levels in (2, 3, 4)}
    assert {name: sum(it.thread == name for it in trace.slices) for name in calls} == calls
    assert len({it.tid for it in trace.slices}) == 4
    assert {it.process for it in trace.slices} == {"recursive"}
    assert trace.one("sleep").tid == trace.one("sleep").pid

    profile = run.profile()
    per_thread = [sum(row["count"] for (t, _), row in profile.rows.items() if t == n) for n in range(4)]
    assert (per_thread[0], sorted(per_thread[1:])) == (2, [3, 7, 15])
    assert all(row["sum"] >= 0 for row in profile.rows.values())
    assert "descend" in profile.frame.tree(thread=1)
    assert trace.one("sleep").dur == pytest.approx(int(run.stdout), rel=0.01)
    assert profile.rows[0, "outer > sleep"]["sum (inc)"] * 1e9 == pytest.approx(trace.one("sleep").dur)


def test_a_crate_that_depends_on_a_git_url(outside, record):
    cargo(outside, "clippy", "--", "-D", "warnings")
    cargo(outside, "build", "--bin", "recursive")
    check_recursive(record(TARGET / "outside/debug/recursive"))


def test_the_feature_disabled_compiles_everything_away(outside, record):
    cargo(outside, "build", "--bin", "recursive", "--features", "omnitrace/disabled")
    program = TARGET / "outside/debug/recursive"
    run = record(program, enabled="on")
    assert (run.stderr, run.folder.exists()) == ("", False)
    assert b"omnitrace-keep" not in program.read_bytes()


@pytest.mark.parametrize(("flags", "most"), [([], 40), (["--no-default-features"], 24)])
def test_few_crates_are_pulled_in(flags, most):
    tree = ["cargo", "tree", "--locked", "-p", "omnitrace", "-e", "normal,build", "--prefix", "none"]
    assert len({tuple(line.split()[:2]) for line in call(tree + flags, cwd=ROOT).splitlines()}) <= most


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_a_c_program_linked_to_the_installed_library(build, record, clock):
    check_recursive(record(build("tests/c/recursive.c"), clock=clock))


def test_rust_and_a_c_library_share_one_tree(build, rust, record):
    run = record(rust / "scenario", "plugin", build("tests/c/plugin.c", "-shared", "-fPIC"))
    run.expect({"host": 1, "host > plugin": 3, "host > plugin > back": 3})
    assert len(run.files("journal-*")) == 1


@pytest.mark.parametrize("seconds", [0, 0.7])
def test_a_killed_run_keeps_every_region_that_had_ended(build, start, record, omnitrace, tmp_path, seconds):
    process = start(build("tests/c/endless.c"), "ended")
    time.sleep(seconds)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    ended = sum(struct.unpack("2q", (tmp_path / "ended").read_bytes()))

    run = record(omnitrace, "report", "out")
    assert "the process ended without finishing its recording" in run.stdout
    trace = run.trace()
    steps = trace.counts()["work > step"]
    # Each thread may have been in a region, or between its end and its count.
    assert ended <= sum("incomplete" not in it.args for it in trace.named("step")) <= steps <= ended + 2
    assert run.profile().counts() == trace.counts() == {"main": 1, "work": 2, "work > step": steps}
    assert trace.one("main").args["incomplete"] == 1


def test_the_quickstart(rust, record, tmp_path):
    run = record(rust / "examples/quickstart", output_path=None, time_output=None, SECRET="hunter2")
    (folder,) = tmp_path.glob("omnitrace-quickstart-output/????-??-??_??.??")
    assert re.search(r"48 +Plate::relax\n", run.stderr) and f"files are in {folder}\n" in run.stderr

    run = Recording(folder)
    pid = run.metadata()["info"]["PID"]
    names = ["journal-{}", "metadata-{}.json", "perfetto-trace-{}.proto", "wall_clock-{}.txt"]
    assert {name.format(pid) for name in names} <= {file.name for file in run.files()}
    assert run.trace().counts()["work > step > Plate::relax"] == 48
    assert {"OMNITRACE_VERSION", "HOST", "COMMAND", "CLOCK"} <= run.metadata()["info"].keys()
    assert not any(b"hunter2" in file.read_bytes() for file in folder.rglob("*") if file.is_file())


def test_a_rust_program_under_the_command_keeps_its_name_and_arguments(rust, omnitrace, record):
    command = [str(rust / "scenario"), "spans", "", "two words"]
    assert record(omnitrace, "run", "--", *command).metadata()["info"]["COMMAND"] == command


def test_the_text_and_both_json_layouts_have_the_statistics_of_the_trace(build, record):
    run = record(build("tests/c/contract.c"), "reused_buffer", enabled="on", timing_units="ns")
    times = [it.dur for it in run.trace().slices if it.path == "name 1"]
    wanted = [sum(times), statistics.mean(times), min(times), max(times), statistics.stdev(times)]
    keys = ["sum", "mean", "min", "max", "stddev"]

    tree = run.profile().rows[0, "name 1"]
    flat = json.loads(run.file("wall_clock-*.json").read_text())["timemory"]["wall_clock"]["ranks"][0]
    (flat,) = [row for row in flat["graph"] if row["prefix"] == "|0>>> name 1"]
    (line,) = [line for line in run.file("wall_clock-*.txt").read_text().splitlines() if "name 1" in line]
    cells = [cell.strip() for cell in line.split("|")[3:]]
    assert cells[:4] == ["2", "0", "wall_clock", "nsec"]
    for figures in (
        [tree[f"{key} (inc)"] for key in keys],
        [flat["stats"][key] for key in keys],
        [float(cells[at]) for at in (4, 5, 6, 7, 9)],
    ):
        assert figures == pytest.approx(wanted, abs=1)
    assert tree["sum"] == tree["sum (inc)"] - run.profile().rows[0, "name 1 > inner"]["sum (inc)"]


def test_a_long_trace_with_delta_stamps_agrees_with_the_profile(build, record):
    run = record(build("tests/c/contract.c"), "many", 300_000, enabled="on", timing_units="ns")
    totals = "select name, count(*) calls, sum(dur) ns from slice group by depth, name"
    stats, totals = sql(run.file("*.proto"), QUERIES["stats"], totals)
    # The reader's first look-up of the sequence's clock.
    assert stats == [{"name": "clock_sync_cache_miss", "value": 1}]
    rows = run.profile().rows.values()
    assert totals == [{"name": it["name"], "calls": it["count"], "ns": it["sum (inc)"]} for it in rows]
    assert totals[1]["calls"] == 300_000


def test_profile_only_mode_keeps_the_journal_small_and_the_counts_exact(build, record):
    run = record(build("tests/c/contract.c"), "many", 5_000_000, profile="on")
    assert run.profile().counts() == {"outer": 1, "outer > inner": 5_000_000}
    assert run.files("*.proto") == []
    assert sum(file.stat().st_size for file in run.files("journal-*/*")) < 10 << 20


def test_report_never_mixes_runs_and_rewrites_what_is_missing(build, omnitrace, record):
    program = build("tests/c/contract.c")
    older = record(program, "outer_pop", enabled="on").file("perfetto-*")
    run = record(program, "reused_buffer", enabled="on")
    (newer,) = set(run.files("perfetto-*")) - {older}
    content = newer.read_bytes()
    newer.unlink()
    report = record(omnitrace, "report", "out").stdout
    assert "name 1" in report and "middle" not in report and "an older run of contract" in report
    assert newer.read_bytes() == content
