"""Stack samples have Python's functions and lines among the native frames, with each CPython at hand."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from sampled_rows import percents, sampled_rows
from tools import ROOT, call, need

JOB = ROOT / "tests/sampled/job.py"
SOURCE = JOB.read_text().splitlines()
UNKNOWN = "(unknown Python code)"


def installed_pythons():
    """Ours, the system's, which is usually static and stripped, and one of each version of pyenv's."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    newest = [sorted(pyenv.glob(f"versions/3.{minor}.*[0-9]/bin/python3"))[-1:] for minor in range(10, 15)]
    paths = {Path(it).resolve() for it in [sys.executable, "/usr/bin/python3", *sum(newest, [])]}
    is_known = "import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 15))"
    return sorted(it for it in paths if it.exists() and subprocess.run([it, "-Sc", is_known]).returncode == 0)


each_python = pytest.mark.parametrize(
    "python", installed_pythons(), ids=lambda it: f"{it.parents[1].name}-{it.name}"
)


@pytest.fixture
def run_job(build, tool):
    relay = build("tests/sampled/relay.c", "-shared", "-fPIC", link=())

    def run_job(python, work, *arguments, flags=(), **options):
        return tool("run", "--sample", *flags, "--", python, JOB, work, relay, *arguments, **options)

    return run_job


def line_of(text):
    return next(number for number, line in enumerate(SOURCE, 1) if text in line)


def named(function):
    return f"{function} (job.py:{line_of(f'def {function}(')})"


def milliseconds(tool, *flags):
    """By call path, with only the last part of each function's name."""
    times = {}
    for row in sampled_rows(tool, *flags):
        path = re.sub(r" \(\S+( \S+)?:\d+\)|Model\.", "", row["path"])
        times[path] = times.get(path, 0) + float(row["total_ns"]) / 1e6
    return times


def time_in(times, pattern):
    return sum(ms for path, ms in times.items() if re.search(f"(^| > ){pattern}$", path))


def check_mixed_stacks(run_job, tool, python):
    assert "only native frames" not in run_job(python, "mixed").stderr
    times = milliseconds(tool)
    expected = {
        "<module> > mixed > forward > spin": 400,
        "mixed > .*call_back > .*called_back > größe > .*burn_in_c": 100,
        "(Thread.)?run > größe > .*burn_in_c": 100,
        "mixed > batches > spin": 50,
        "mixed > serve > spin": 50,
    }
    assert {it: time_in(times, it) for it in expected} == pytest.approx(expected, abs=30)
    assert not [it for it in times if re.search("<module>.*(_PyEval_|Vectorcall)|_PyEval_.*<module>", it)]
    lines = milliseconds(tool, "--lines")
    calls = [time_in(lines, f"job.py:{line_of(it)}") for it in ["the short call", "the long call"]]
    assert calls == pytest.approx([100, 300], abs=30)
    assert time_in(lines, f"job.py:{line_of('the hot line')}") > 400


def check_waits(run_job, tool, python):
    run_job(python, "waits", flags=["--realtime"])
    assert time_in(milliseconds(tool, "--lines"), f"job.py:{line_of('the wait')}") > 200


def check_freed_code(run_job, tool, python, seconds):
    run_job(python, "churn", seconds, flags=["--cputime", 5000])
    rows = sampled_rows(tool)
    made = [re.findall(r"(\S+) \(made(\d+)\.py:(\d+)\)", row["path"]) for row in rows]
    assert len({number for path in made for _, number, _ in path}) > 20
    for path in made:
        assert len({number for _, number, _ in path}) <= 1, path
        for name, number, line in path:
            assert re.fullmatch(rf"<module>|(inner|outer){number}|(outer{number}\.<locals>\.)?<lambda>", name)
            assert int(line) == (1 if name == "<module>" else int(number) + 2 - name.startswith("inner"))
    unknown_ns = sum(float(row["total_ns"]) for row in rows if row["name"] == UNKNOWN)
    assert unknown_ns < 0.05 * sum(float(row["self_ns"]) for row in rows)


@each_python
def test_python_and_native_frames_make_one_stack(run_job, tool, python):
    check_mixed_stacks(run_job, tool, python)


@each_python
def test_a_waiting_thread_has_its_line(run_job, tool, python):
    check_waits(run_job, tool, python)


@each_python
def test_code_that_is_freed_gives_no_wrong_name(run_job, tool, python):
    check_freed_code(run_job, tool, python, 0.5)


def test_a_killed_job_keeps_its_lines_and_those_of_its_child(run_job, tool):
    run_job(sys.executable, "killed", status=-9)
    times = milliseconds(tool)
    found = [time_in(times, "killed > in_child > spin"), time_in(times, "killed > spin")]
    assert found == pytest.approx([200, 200], abs=30)


def test_a_deep_stack_keeps_its_innermost_frames(run_job, tool):
    run_job(sys.executable, "deep")
    times = milliseconds(tool)
    assert time_in(times, "(descend > ){240,255}spin") == pytest.approx(200, abs=30)


def test_a_region_stands_below_the_python_function_that_opened_it(run_job, tool, prefix):
    run_job(sys.executable, "marked", prefix / "lib/libomnitrace.so")
    assert time_in(milliseconds(tool), "marked > epoch > .*burn_in_c") == pytest.approx(100, abs=30)


def test_each_output_has_the_functions_and_their_lines(run_job, tool, tmp_path):
    run, hot = run_job(sys.executable, "train", flags=["--realtime"]), line_of("the hot line")
    assert time_in(milliseconds(tool, "--callers", "spin"), "spin > forward > train") > 350
    assert re.search(rf"s +{hot} +sum.* the hot line\n", tool("report", "out", "--source", "spin").stdout)
    assert named("spin") in tool("critical-path", "out").stdout
    explained = json.loads(tool("explain", "out", "-f", "json").stdout)
    assert f"the hottest line is job.py:{hot} in `{named('spin')}`" in explained["hot_line"]
    assert {it.args["source_location.file_name"] for it in run.trace().named(named("spin"))} == {str(JOB)}

    need("go", "golang-go")
    tool("report", "out", "--sampled", "-o", "all.pprof")
    top = call(["go", "tool", "pprof", "-top", "-lines", tmp_path / "all.pprof"])
    assert re.search(rf"spin.* \S*job.py:{hot}\n", top)


@pytest.mark.parametrize(
    ("symbols", "described"),
    [
        (["Py_Version=0x036300f0"], "Python 3.99"),
        (["Py_Version=0x030d00f0", "_Py_DecRefShared=0"], "a free-threaded Python 3.13"),
        ([], "a Python before 3.10"),
    ],
)
def test_a_python_that_cannot_be_read_gives_native_frames_and_one_message(
    build, tool, tmp_path, symbols, described
):
    source, library = tmp_path / "python.c", tmp_path / "libpython.so"
    source.write_text("".join(f"const unsigned long {it};" for it in ["Py_GetVersion=0", *symbols]))
    call(["cc", "-shared", "-fPIC", source, "-o", library])
    workers = build("tests/sampled/workers.c", link=("-ldl", "-Wl,--no-as-needed", library))
    run = tool("run", "--sample", "--", workers)
    assert run.stderr.count(f"only native frames, since this is {described};") == 1
    assert percents(tool)["steady"] > 80


@pytest.mark.stress
@each_python
def test_a_long_time_with_freed_code(run_job, tool, python):
    check_freed_code(run_job, tool, python, 5)


@pytest.mark.stress
@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize("check", [check_mixed_stacks, check_waits])
def test_the_builds_of_conda_forge(run_job, tool, version, check):
    need("micromamba", "micromamba")
    prefix = ROOT / f"target/pythons/{version}"
    if not prefix.exists():
        call(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", f"python={version}"])
    check(run_job, tool, prefix / "bin/python")
