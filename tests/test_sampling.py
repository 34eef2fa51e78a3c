"""Stack samples stand for all the time of a program, or the report says what they lack."""

import ctypes
import json
import os
import platform
import re
import struct
from pathlib import Path

import pytest
from sampled_rows import notes, percents, sampled_rows
from tools import ROOT, STRICT, call, need


def has_perf_events(in_kernel=False):
    """Whether this user may count a thread's own software events."""
    attributes = struct.pack("IIQ24xQ80x", 1, 128, 0, 0b1000001 if in_kernel else 0b1100001)
    number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    descriptor = ctypes.CDLL(None).syscall(number, attributes, 0, -1, -1, 0)
    return descriptor >= 0 and os.close(descriptor) is None


@pytest.fixture
def workers(build):
    return build("tests/sampled/workers.c", link=("-ldl",))


@pytest.fixture
def lines(build):
    return build("tests/sampled/lines.c")


def line_of(text):
    source = (ROOT / "tests/sampled/lines.c").read_text().splitlines()
    return next(number for number, line in enumerate(source, 1) if line.endswith(text))


@pytest.mark.parametrize("work", ["brief", "forked", "masked"])
def test_work_outside_the_main_thread_has_its_share(workers, tool, work):
    tool("run", "--sample", "--", workers, work)
    found = percents(tool)
    assert [found[work], found["steady"]] == pytest.approx([80, 20], abs=5)


def test_a_thread_that_no_signal_reaches_is_accounted_for(workers, tool):
    tool("run", "--sample", "--", workers, "masked", "raw")
    found = percents(tool)
    assert [found["(not sampled)"], found["steady"]] == pytest.approx([80, 20], abs=5)
    [note] = notes(tool)
    assert re.search(r"[78]\d% of the .* is not sampled: .* in threads that block the sampler's signal", note)
    assert "(not sampled)" not in percents(tool, "--to", 100)


def test_a_delay_is_accounted_for(workers, tool):
    tool("run", "--sample", "--sampling-delay=100", "--", workers)
    [note] = notes(tool)
    assert "100% of" in note and "outside the time of sampling" in note


@pytest.mark.parametrize(
    ("flags", "settings", "hertz"),
    [
        (["--cputime", 20], {}, 20),
        (["--realtime", 50], {}, 50),
        ([], {"sampling_cputime_freq": 40}, 40),
        (["--realtime", 1], {"sampling_realtime_freq": 60}, 60),
    ],
)
def test_each_clock_has_its_own_rate(workers, tool, flags, settings, hertz):
    tool("run", "--sample", *flags, "--", workers, "masked", **settings)
    [row] = [row for row in sampled_rows(tool, "--flat") if row["name"] == "masked"]
    assert float(row["total_ns"]) / 1e9 * hertz == pytest.approx(int(row["calls"]), rel=0.2)


def test_a_rate_above_the_tick_is_reached_or_refused(workers, tool):
    run = tool("run", "--sample", "--cputime", 4000, "--", workers)
    [row] = [row for row in sampled_rows(tool, "--flat") if row["name"] == "steady"]
    assert float(row["total_ns"]) == pytest.approx(200e6, rel=0.1)
    assert ("at the kernel's tick" not in run.stderr) == (int(row["calls"]) > 600) == has_perf_events()


def test_stacks_that_take_long_to_unwind_keep_their_share(workers, tool):
    tool("run", "--sample", "--cputime", 10_000, "--", workers, "deep")
    found = percents(tool)
    assert [found["at_the_bottom"], found["steady"]] == pytest.approx([80, 20], abs=5)


def test_a_sampler_that_is_slower_than_its_period_lets_the_program_end(rust, tool):
    """This program has a copy of the SDK that is not optimized."""
    run = tool("run", "--sample", "--realtime", 10_000, "--", rust / "server")
    assert len(run.stdout.split()) == 50
    assert any("take too long to unwind at this rate" in note for note in notes(tool))


def test_a_wait_has_its_share_and_is_not_interrupted_where_perf_is_allowed(workers, tool):
    run = tool("run", "--sample", "--realtime", "--", workers, "naps")
    assert ("interrupted" not in run.stdout) == has_perf_events(in_kernel=True)
    if has_perf_events(in_kernel=True):
        assert percents(tool)["naps"] > 60


def test_overflows_say_where_the_events_were(workers, tool):
    settings = {"sampling_overflow_event": "page-faults", "sampling_overflow_freq": 50}
    run = tool("run", "--sample", "--", workers, "touches", sampling_overflow=1, **settings)
    assert ("page-faults is not sampled" not in run.stderr) == has_perf_events()
    if has_perf_events():
        faults = run.profile("sampling_page_faults", metric="page_faults").total("sum (inc)")
        assert next(it for path, it in faults.items() if path.endswith("> touches")) == pytest.approx(
            2e4, rel=0.05
        )
        assert "page_faults" in tool("report", "out", "--sampled").stdout


def test_a_closed_and_deleted_library_keeps_its_own_names(workers, tool, tmp_path):
    for name in ["first", "second"]:
        source = ROOT / "tests/sampled/plugin.c"
        call(
            [
                "gcc",
                "-O2",
                *STRICT,
                "-shared",
                "-fPIC",
                f"-DWORK={name}",
                source,
                "-o",
                tmp_path / f"{name}.so",
            ]
        )
    tool("run", "--sample", "--", workers, "visit", "./first.so", "./second.so")
    found = percents(tool)
    assert [found["first"], found["second"], found["steady"]] == pytest.approx([40, 40, 20], abs=5)
    assert not (tmp_path / "first.so").exists() and notes(tool) == []


def test_generated_code_is_named_by_its_map(workers, tool):
    run = tool("run", "--sample", "--", workers, "generate")
    Path(run.stdout.strip()).unlink()
    found = percents(tool)
    assert found["script loop"] + found["steady"] == pytest.approx(100, abs=5) and found["script loop"] > 30


def test_stacks_in_the_kernels_own_library_reach_main(workers, tool):
    tool("run", "--sample", "--", workers, "clock")
    found = percents(tool)
    assert found["main"] > 95 and found["reads_the_clock"] + found["steady"] > 95
    assert "(unknown)" not in found


def test_regions_stand_below_the_functions_that_opened_them(lines, tool):
    paths = tool("run", "--sample", "--", lines).profile("sampling_percent").total("sum")
    below_main = {path.partition(" > main > ")[2]: share for path, share in paths.items() if share > 5}
    expected = {"cycle > coarse > relax": 20, "cycle > fine > smoothing > relax": 80}
    assert below_main == pytest.approx(expected, abs=5)
    assert not [path for path in paths if re.search(r"omnitrace(?!\))", path)]
    assert re.search(r"samples +longest +function", tool("report", "out", "--sampled").stdout)


def test_lines_callers_and_source(lines, tool, tmp_path):
    run = tool("run", "--sample", "--", lines)
    cold, hot = line_of("a quarter"), line_of("three quarters")
    found = percents(tool, "--lines", column="self_ns")
    assert [found[f"lines.c:{cold}"], found[f"lines.c:{hot}"]] == pytest.approx([25, 75], abs=5)

    callers = {row["path"]: float(row["total_ns"]) for row in sampled_rows(tool, "--callers", "relax")}
    shares = [
        100 * callers[f"relax > {it} > cycle > main"] / callers["relax"]
        for it in ["coarse", "smoothing > fine"]
    ]
    assert shares == pytest.approx([20, 80], abs=5)

    source = tool("report", "out", "--source", "relax").stdout
    assert re.search(rf"s +{hot} +for .* three quarters\n", source) and "static void relax" in source
    assert "no sample has a function called lax" in tool("report", "out", "--source", "lax", status=2).stderr

    explained = tool("explain", "out").stdout
    assert f"the hottest line is lines.c:{hot} in `relax`" in explained
    assert json.loads(tool("explain", "out", "-f", "json").stdout)["hot_line"] in explained

    places = {
        (it.args["source_location.file_name"], it.args["source_location.line_number"])
        for it in run.trace().named("relax")
    }
    assert {Path(file).name for file, _ in places} == {"lines.c"} and cold in {line for _, line in places}

    need("go", "golang-go")
    tool("report", "out", "--sampled", "-o", "all.pprof")
    top = call(["go", "tool", "pprof", "-top", "-lines", "-sample_index=samples", tmp_path / "all.pprof"])
    assert float(re.search(rf"([\d.]+)% .* relax \S*lines.c:{hot}\n", top)[1]) == pytest.approx(75, abs=5)


def test_a_killed_job_keeps_the_samples_of_its_child(workers, tool):
    tool("run", "--sample", "--", workers, "forked", DIE=1, status=-9)
    assert percents(tool)["forked"] == pytest.approx(80, abs=5)


def test_a_child_that_exits_as_its_recording_starts_does_not_wait(build, tool):
    """On one CPU, the child ends before the threads that it has started for us have run."""
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    for _ in range(10):
        run = tool("run", "--sample", "-v", "-1", "--", *one_cpu, build("tests/c/forwarded.c"), "forks")
        assert run.stderr == ""
