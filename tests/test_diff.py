"""`omnitrace diff`: what it judges by, and when it refuses to."""

import json
import shutil
import signal

import pytest
from tools import ROOT


@pytest.fixture
def gate(tool):
    return lambda *words, status=0: tool("diff", *words, "--fail-above", 25, status=status)


@pytest.fixture
def answer(gate):
    """The JSON, with the changes by path."""

    def answer(*words, status=0):
        whole = json.loads(gate(*words, "--format", "json", status=status).stdout)
        return whole | {"changes": {" > ".join(it["path"]): it for it in whole["changes"]}}

    return answer


@pytest.fixture
def job(build, record):
    """Records a job whose ranks compute for these milliseconds."""

    def job(folder, *times, **more):
        for rank in range(len(times)):
            settings = {"enabled": 1, "output_path": folder, "run_id": "job", "PMI_RANK": rank}
            record(build("tests/c/naps.c"), *times, **settings, **more)

    return job


def test_diff_fails_on_a_planted_slowdown_only(answers, record, tool, tmp_path):
    for folder, ms, also in [("before", 500, "old"), ("same", 500, "old"), ("slower", 600, "fresh")]:
        for _ in range(2):
            record(answers, "phases", ms, enabled=1, output_path=folder, ALSO=also)
    assert "means of 2 and 2 runs" in tool("diff", "before", "same", "--fail-above", 10).stdout
    lines = tool("diff", "before", "slower", "--fail-above", 10, status=1).stdout.splitlines()
    flagged = [line.split("  ")[-2] for line in lines if line.endswith("REGRESSION")]
    assert sorted(flagged) == ["(all regions)", "step", "step > solve"] and all(
        "REGRESSION" in it for it in lines[2:5]
    )
    assert {it.split()[-1]: word for it in lines for word in (" new ", " vanished ") if word in it} == {
        "fresh": " new ",
        "old": " vanished ",
    }
    tool("diff", "before", "slower")
    tool("diff", "slower", "before", "--fail-above", 10)


def test_a_gate_that_passes_says_if_noise_may_hide_a_regression(answers, record, gate, answer):
    for folder, times in {"steady": [200, 200], "unsteady": [100, 500], "quick": [10, 50]}.items():
        for ms in times:
            record(answers, "phases", ms, enabled=1, output_path=folder)
    assert "may hide a regression" in gate("steady", "unsteady").stdout.splitlines()[-1]
    assert "The gate has passed, but the noise of `" in gate("steady", "unsteady", "-f", "md").stdout
    assert answer("steady", "unsteady")["too_noisy"] is not None
    assert answer("steady", "quick")["too_noisy"] is None


def test_ranks_are_judged_by_elapsed_time(job, gate, answer):
    job("even", 200, 200, 200, 200)
    job("uneven", 500, 100, 100, 100)
    text = gate("even", "uneven", status=1).stdout
    assert "on the slowest rank or thread (--by elapsed)" in text and "(whole run)  REGRESSION" in text
    assert text.endswith("omnitrace: most of the change is in step > compute\n")
    assert "summed over threads and processes (--by total)" in gate("even", "uneven", "--by", "total").stdout
    gate("uneven", "even")

    found = answer("even", "uneven", status=1)
    assert (found["by"], found["unit"], found["regression"], found["runs"]) == ("elapsed", "ns", True, [1, 1])
    compute = found["changes"]["step > compute"]
    assert 200e6 <= compute["before"] < 400e6 and 500e6 <= compute["after"] < 800e6
    assert list(answer("even", "uneven", "--flat", "--name", "compute", status=1)["changes"]) == [
        "compute",
        "",
    ]
    gate("even", "uneven", "--rank", "1-3")


def test_more_ranks_that_finish_sooner_pass_although_they_wait_longer(job, gate, answer):
    job("one", 400, BARRIER="mpi")
    job("four", 130, 130, 130, 100, BARRIER="mpi")
    found = answer("one", "four")
    barrier = found["changes"]["step > exchange > MPI_Barrier"]
    assert barrier["after"] > 30e6 and not barrier["regression"]
    assert found["explained_by"] == ["step", "compute"]
    gate("one", "four", "--by", "total", status=1)


def test_waiting_does_not_explain_a_change(job, answer):
    job("even", 200, 200, BARRIER="mpi")
    job("uneven", 600, 50, BARRIER="mpi")
    found = answer("even", "uneven", status=1)
    assert found["changes"]["step > exchange"]["after"] >= 550e6
    assert found["explained_by"] == ["step", "compute"]


def test_a_region_that_may_only_have_waited_leaves_a_change_unexplained(job, answer):
    job("even", 200, 200, BARRIER="own")
    job("uneven", 600, 50, BARRIER="own")
    assert answer("even", "uneven", status=1)["explained_by"] is None


def test_an_async_function_is_judged_by_its_life(rust, record, gate, answer):
    for folder, ms in [("quick", 10), ("slow", 60)]:
        record(rust / "scenario", "slow_backend", ms, output_path=folder)
    text = gate("quick", "slow", status=1).stdout
    assert "async functions by their mean life" in text and "request (life)  REGRESSION" in text
    request = answer("slow", "quick", "--name", "request", status=None)["changes"]["request"]
    assert request["by"] == "life" and 60e6 <= request["before"] < 300e6 and not request["regression"]
    assert answer("quick", "slow", "--by", "total", status=None)["changes"]["request"]["after"] < 300e6


def test_benchmarks_are_judged_per_iteration(rust, record, answer, tmp_path):
    record(rust / "bench", "--bench", "--profile-time", 1, "first", CRITERION_HOME=tmp_path / "home")
    found, per_call = answer("home", "home"), answer("home", "home", "--by", "per-call")
    assert found["by"] == "per-iteration"
    assert found["changes"]["allocate"]["after"] == per_call["changes"]["allocate"]["after"] < 1e6


def test_by_calls_or_by_a_component(answers, record, gate, answer):
    for folder, calls in [("few", 4), ("many", 12)]:
        record(answers, "repeats", calls, enabled=1, output_path=folder, timemory_components="trip_count")
    assert answer("few", "many", status=1)["by"] == "total"
    again = answer("few", "many", "--by", "per-call", status=None)["changes"]["again"]
    assert 50e6 <= again["after"] < 150e6
    counted = answer("few", "many", "--by", "trip_count", status=1)["changes"]
    assert {path: (it["before"], it["after"]) for path, it in counted.items()} == {
        "": (4, 12),
        "again": (4, 12),
    }
    gate("many", "few", "--by", "trip_count")
    assert "p99.9, trip_count" in gate("few", "many", "--by", "heat", status=2).stderr


def test_a_killed_or_running_program_does_not_pass(answers, record, start, tool, gate, answer):
    record(answers, "repeats", 4, enabled=1, output_path="whole")
    record(answers, "repeats", 1, enabled=1, output_path="killed", KILLED=1, status=-signal.SIGKILL)
    start(answers, "repeats", 1, enabled=1, output_path="running", STAYS=1)
    for folder, why in [("killed", "ended without finishing"), ("running", "still recording")]:
        for sides in [("whole", folder), (folder, "whole")]:
            refusal = gate(*sides, status=2).stderr.splitlines()[-1]
            assert (
                f"cannot judge a profile that lacks events: {folder}/journal-" in refusal and why in refusal
            )
        assert why in answer("whole", folder, status=2)["losses"][0]
        assert why in tool("diff", "whole", folder).stderr


def test_a_cut_timeline_lacks_nothing_unless_a_window_needs_it(answers, record, gate):
    for folder, ms in [("quick", 1), ("slow", 2000)]:
        record(answers, "floods", ms, enabled=1, output_path=folder, perfetto_buffer_size_kb=512)
    assert "the timeline lacks" in gate("quick", "quick").stderr
    gate("quick", "slow", status=1)
    assert "window reaches into" in gate("quick", "quick", "--from", 0, status=2).stderr
    gate("slow", "slow", "--to", 1)


def test_dropped_events_a_damaged_journal_or_a_missing_rank_do_not_pass(answers, record, job, gate, tmp_path):
    record(answers, "deep", 70_000, enabled=1, output_path="dropped", trace="off")
    assert "regions not recorded" in gate("dropped", "dropped", status=2).stderr.splitlines()[-1]

    job("whole", 1, 1, 1)
    shutil.rmtree(shutil.copytree(tmp_path / "whole", tmp_path / "lacking") / "journal-1")
    assert "lacking: a run has no journal of rank 1" in gate("whole", "lacking", status=2).stderr
    gate("whole", "lacking", "--rank", "0,2")

    damaged = shutil.copytree(ROOT / "tests/journals/1/finished", tmp_path / "damaged")
    gate(damaged, damaged)
    segment = damaged / "journal/segment-000000"
    segment.write_bytes(segment.read_bytes()[:-40])
    assert "only up to a fault" in gate(damaged, damaged, status=2).stderr.splitlines()[-1]
