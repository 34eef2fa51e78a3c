"""Causal profiling. How near its predictions are is a matter for tests/causal/bench.py."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from pythons import Python, environment_of, interpreters
from recording import environment
from tools import ROOT, call, need

SOURCE = "tests/causal/programs.c"
VIEWER = Path("/usr/share/coz-profiler/viewer/js/profile.js")


@pytest.fixture
def sleeper(build):
    return build(SOURCE, "-DSLEEPS")


def report(tool, *flags, folder="out"):
    return json.loads(tool("report", folder, "--causal", "-f", "json", *flags).stdout)


def gains(answer, percent=50):
    """The most promising first."""
    pairs = ((it["name"], speedup) for it in answer["candidates"] for speedup in it["speedups"])
    return {name: it["program_percent"] for name, it in pairs if it["by_percent"] == percent}


@pytest.mark.parametrize(
    ("scenario", "passes", "wanted"),
    [
        ("unequal", 160, {"longer": 20, "shorter": 0}),
        ("convoy", 600, {"update": 41, "think": 0}),
        ("barriers", 360, {"assemble": 25, "relax": 12, "exchange": 0}),
        ("server", 240, {"look_up": 33, "render": 15}),
    ],
)
def test_each_kind_of_wait_is_credited(sleeper, tool, record, scenario, passes, wanted):
    flags = ["--latency", "request", "-FE", "request|audit"] if scenario == "server" else []
    run = tool("causal", "-m", "region", "-s", 50, *flags, "--", sleeper, scenario, passes)
    assert int(run.stdout) * 2 == int(record(sleeper, scenario, 2).stdout) * passes
    found = gains(report(tool))
    assert next(iter(found)) == next(iter(wanted)) and found == pytest.approx(wanted, abs=9), run.stderr


@pytest.mark.parametrize("backend", ["auto", "timer"])
def test_functions_and_lines_of_a_program_that_computes(build, tool, backend):
    mode, program = "line" if backend == "timer" else "function", build(SOURCE)
    run = tool(
        "causal", "-m", mode, "-b", backend, "-s", 50, "--latency", "request", "--", program, "server", 500
    )
    lines = (ROOT / SOURCE).read_text().splitlines()
    place = 1 + lines.index("WORK(look_up, DIALLED(900))")
    names = list(gains(report(tool)))
    if backend == "auto":
        assert names[0] == "look_up" and set(names) == {"look_up", "render", "audit"}, run.stderr
    else:
        assert any(it.endswith(f"programs.c:{place}") for it in names), run.stderr


def test_rusts_channel_with_a_span_as_the_progress_point(rust, tool):
    run = tool("causal", "-s", 50, "-p", "message", "--", rust / "causal", "channel", 2000)
    (first, gain), *_ = gains(report(tool)).items()
    assert first == "causal::encode" and gain > 15, run.stderr
    assert report(tool, "--latency")["usual_ns"] > 3 * report(tool)["usual_ns"]


def test_python(tmp_path, tmp_path_factory):
    python = Python(environment_of(max(interpreters()), tmp_path_factory.getbasetemp()), tmp_path)
    script = [python.programs / "python", ROOT / "tests/causal/pipeline.py", 700]
    run = python.command("omnitrace", "causal", "-s", 50, "--", *script)
    answer = json.loads(call([python.programs / "omnitrace", "report", run.folder, "--causal", "-f", "json"]))
    (first, gain), *_ = gains(answer).items()
    assert answer["progress_point"] == "stored" and "fetch" in first and gain > 15, run.stderr


def test_end_to_end_runs_add_up_until_a_reset(build, tool):
    program = [build(SOURCE, "-DUNMARKED"), "unequal", 12]
    assert "use --end-to-end" in tool("causal", "--", *program).stderr
    run = tool("causal", "-e", "-n", 5, "-F", "^longer$", "--", *program)
    assert len(set(run.stdout.split())) == 1 and len(run.stdout.split()) == 6
    assert report(tool)["experiments"] == 5
    tool("causal", "-e", "-n", 2, "-F", "^longer$", "--", *program)
    answer = report(tool)
    assert answer["experiments"] == 7 and list(gains(answer)) == ["longer"]
    assert "too few data" in tool("causal", "-e", "-n", 2, "--reset", "--", *program).stderr
    assert "7 experiments from before a rebuild or a reset are left out" in report(tool)["notes"][-1]


def test_a_run_is_one_experiment_whatever_its_processes_and_its_exit_code(build, tool):
    twice = ["sh", "-c", '"$0" unequal 8 & "$0" unequal 8; wait; exit 3', build(SOURCE, "-DUNMARKED")]
    tool("causal", "-e", "-n", 3, "--", *twice, status=3)
    assert report(tool)["experiments"] == 3


def test_experiments_survive_a_kill_and_the_folding_of_their_journal(sleeper, omnitrace, tool, tmp_path):
    words = [omnitrace, "causal", "-m", "region", "--", sleeper, "pipeline", "1000000"]
    variables = environment(tmp_path, {"perfetto_buffer_size_kb": 1, "trace_thread_locks": "on"})
    with subprocess.Popen(
        words, env=variables, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as job:
        counted = int(re.search(r"after (\d+) experiments", job.stderr.readline())[1])
        time.sleep(0.6)
        os.killpg(job.pid, signal.SIGKILL)
    assert report(tool)["experiments"] >= counted and next(iter(gains(report(tool)))) == "parse"
    assert (
        "parse" in tool("report", "out", "--causal").stdout
        and (tmp_path / "out/causal/experiments.coz").exists()
    )


def test_omnitraces_command_line_and_the_viewer_of_coz(sleeper, prefix, record, tool, tmp_path):
    need("coz", "coz-profiler"), need("node", "nodejs")
    flags = [
        "-m",
        "region",
        "-s",
        "0,50",
        "-F",
        "longer",
        "shorter",
        "-FE",
        "nothing",
        "-o",
        "mine",
        "-g",
        "configs",
    ]
    run = record(prefix / "bin/omnitrace-causal", *flags, "--", sleeper, "unequal", 70)
    assert len(run.stdout.split()) == 2
    assert "OMNITRACE_CAUSAL_FUNCTION_SCOPE = shorter" in (tmp_path / "configs/causal-1.cfg").read_text()
    read = """
        const text = require("fs").readFileSync(process.argv[1], "utf8");
        const profile = new Profile(text, null, null, () => 1, (...words) => { throw words });
        console.log(JSON.stringify(profile.getSpeedupData(1)));"""
    plots = json.loads(call(["node", "-e", VIEWER.read_text() + "\n" + read, run.file("causal/mine.coz")]))
    theirs = {
        it["name"]: 100 * it["progress_points"][0]["measurements"][1]["progress_speedup"] for it in plots
    }
    assert theirs == pytest.approx(gains(report(tool)), abs=4) and len(theirs) == 2
    experiments = json.loads(run.file("causal/mine.json").read_text())["omnitrace"]["causal"]["records"][0]
    assert {it["virtual_speedup"] for it in experiments["experiments"]} == {0, 50}

    before = report(tool)["experiments"]
    tool("run", "-c", "configs/causal-0.cfg", "--", sleeper, "unequal", 50)
    assert report(tool)["experiments"] > before


def test_what_cannot_be_done_is_said(sleeper, tool):
    program = ["--", sleeper, "unequal", 4]
    assert "called nothing recurs; these do: pass" in tool("causal", "-p", "nothing", *program).stderr
    assert "no region in the scope" in tool("causal", "-m", "region", "-F", "nothing", *program).stderr
    assert "percentages from 0 to 100" in tool("causal", "-s", "101", *program, status=2).stderr
    assert "regular expression" in tool("causal", "-F", "(", *program, status=2).stderr
    assert "has no experiments" in tool("report", "out", "--causal", status=2).stderr
    assert "experiments" not in tool("causal", "--", "./missing", status=127).stderr
    tool("causal", "--", "sh", "-c", "exit 3", status=3)


@pytest.mark.stress
def test_contention_is_flagged(build, tool):
    run = tool("causal", "-F", "poll_slowly", "--", build(SOURCE), "contention", 12000)
    assert report(tool)["candidates"][0]["contention"] and "(contention)" in run.stderr


def test_the_page_opens_with_a_plot_for_each_target(sleeper, tool, view, tmp_path):
    tool("causal", "-m", "region", "--", sleeper, "barriers", 160)
    tool("report", "out", "-o", "report.html")
    page, answer = view(tmp_path / "report.html").page, report(tool)
    assert page.locator("figcaption code").all_inner_texts() == [it["name"] for it in answer["candidates"]]
    assert f"{gains(answer)['assemble']:.1f}%" in page.locator("figure", has_text="assemble").inner_text()
    assert page.locator("figure circle").count() == sum(len(it["speedups"]) for it in answer["candidates"])
