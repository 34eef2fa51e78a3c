"""`omnitrace explain`, and what `report` and `critical-path` say of waits, for real programs."""

import json
import os
import re
import shlex
import sys

import pytest
from lammps_runs import uneven_drop
from launchers import MPIRUN, mpirun
from tools import ROOT, STRICT, call, need

SHARE = "<b>\x1b[31mshare"


@pytest.fixture
def slow(build):
    return build("tests/c/slow.c")


@pytest.fixture
def job(prefix, omnitrace, record, tmp_path):
    """Records two ranks, of which the second has four times the work."""

    def job(kind, ending="finished", **options):
        need(f"mpicc.{kind}", f"lib{kind}-dev")
        places = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
        source = ["-DWITH_MPI", ROOT / "tests/c/slow.c"]
        call([f"mpicc.{kind}", *STRICT, *source, *places, "-lomnitrace", "-o", "job"], cwd=tmp_path)
        return record(omnitrace, "run", "--", *mpirun(kind, 2), "./job", ending, 50, 200, **options)

    return job


def answer(tool, command, folder="out"):
    return json.loads(tool(command, folder, "--format", "json").stdout)


def blamed(explained):
    first = explained["findings"][0]
    return first["kind"], first["region"], first["rank"], first["thread"]


@pytest.mark.parametrize("kind", MPIRUN)
def test_every_output_names_the_overloaded_rank(job, tool, kind):
    job(kind)
    path, explained = answer(tool, "critical-path"), answer(tool, "explain")
    assert {it["name"]: it["path_ns"] for it in path["regions"]}["compute"] >= 1000e6
    assert sum(it["path_ns"] for it in path["ranks"]) == path["total_ns"] == explained["elapsed_ns"]
    assert {it["rank"]: it["path_ns"] for it in path["ranks"]}[1] >= 1000e6
    assert blamed(explained) == ("imbalance", "compute", 1, None)
    assert explained["findings"][0]["saving_ns"] == pytest.approx(375e6, rel=0.4)

    sentence, report = explained["findings"][0]["text"], tool("report", "out").stdout
    assert sentence == "Rank 1 has more to do than the other ranks, in `compute`."
    assert f"\n  1. {sentence}" in report and re.search(r"by rank\n.* rank 1\n.* rank 0\n", report)
    (command,) = re.findall(r"\n1\. .*?see: omnitrace (.*?)\n", tool("explain", "out").stdout, re.DOTALL)
    assert re.search(r"\(rank 1\).*compute", tool(*shlex.split(command)).stdout, re.DOTALL)


def test_a_killed_job_has_its_answer_and_says_that_it_was_killed(job, tool):
    job("mpich", "killed", status=None)
    explained = answer(tool, "explain")
    assert blamed(explained) == ("imbalance", "compute", 1, None)
    assert any("ended without finishing" in note for note in explained["notes"])


def test_the_path_does_not_follow_a_helper_that_slept(slow, tool):
    solve = tool("run", "--", slow, "idle_helper").trace().one("solve")
    assert {"name": "solve", "path_ns": solve.dur} in answer(tool, "critical-path")["regions"]
    explained = answer(tool, "explain")
    assert explained["findings"] == [] and explained["efficiency"] is None
    assert "The longest work on the critical path is `solve`" in tool("explain", "out").stdout


def test_an_overloaded_thread_is_named_and_names_stay_text(slow, tool, tmp_path):
    tool("run", "-o", "it's out", "--", slow, "uneven")
    explained = answer(tool, "explain", "it's out")
    assert blamed(explained)[:3] == ("imbalance", SHARE, None)
    assert explained["findings"][0]["saving_ns"] == pytest.approx(400e6, rel=0.3)
    assert len(explained["efficiency"]["threads"]) == 3
    shown = tool(*shlex.split(explained["findings"][0]["command"])[1:]).stdout
    assert re.search(r" (7|8)\d\d\.\d\d ms .* 1 .*share", shown), shown
    for command in ("explain", "report"):
        text = tool(command, "it's out").stdout
        assert "\x1b" not in text and r"in `<b>\u{1b}[31mshare`" in text


def test_threads_that_take_turns_blame_the_lock(slow, tool):
    tool("run", "--trace-thread-waits", "--", slow, "locked")
    explained = answer(tool, "explain")
    assert blamed(explained) == ("lock", "update", None, None)
    assert explained["findings"][0]["saving_ns"] == pytest.approx(400e6, rel=0.3)


def test_a_cut_timeline_says_so_and_names_the_setting(slow, tool):
    tool("run", "--perfetto-buffer-size-kb=256", "--", slow, "long_tail")
    explained = answer(tool, "explain")
    assert any("PERFETTO_BUFFER_SIZE_KB" in note for note in explained["notes"])
    assert "(timeline not kept)" in [it["name"] for it in answer(tool, "critical-path")["regions"]]


@pytest.mark.parametrize("journal", ["finished", "killed"])
def test_a_journal_of_the_first_release_is_explained(tool, journal):
    explained = answer(tool, "explain", ROOT / "tests/journals/1" / journal)
    assert explained["elapsed_ns"] > 0
    assert any("ended without finishing" in note for note in explained["notes"]) == (journal == "killed")


def test_lammps_agrees_with_its_own_timing(omnitrace, record, tool):
    lammps = uneven_drop(400)
    printed = record(*mpirun("openmpi", 2), omnitrace, "run", "--sample", "--realtime", "--", *lammps).stdout
    sections = re.findall(r"^(?:Pair|Neigh|Modify) *\|.*?\|(.*?)\|(.*?)\|", printed, re.MULTILINE)
    mean, most = (sum(map(float, column)) for column in zip(*sections, strict=True))
    explained, path = answer(tool, "explain"), answer(tool, "critical-path")
    imbalance = next(it for it in explained["findings"] if it["kind"] == "imbalance")
    assert imbalance["rank"] == 1 and "`LAMMPS_NS::PairLJCut::compute` takes" in " ".join(
        imbalance["evidence"]
    )
    assert explained["efficiency"]["load_balance"] == pytest.approx(mean / most, abs=0.05)
    assert sum(it["path_ns"] for it in path["regions"] if it["name"][0] == "(") < 0.1 * path["total_ns"]


def test_one_command_records_a_program_and_explains_it(slow, tool, tmp_path):
    run = tool("explain", "--", slow, "locked")
    assert (
        run.stdout.endswith(tool("explain", tmp_path / "out").stdout) and "omnitrace: slow (pid" in run.stdout
    )
    assert "omnitrace: sh (pid" in tool("explain", "other", "--", "sh", "-c", "exit 3", status=3).stdout
    assert tool("explain", "--", "other").stdout == tool("explain", "other").stdout
    assert tool("explain", "--", "./missing", status=127).stdout == ""
    assert "turn recording off" in tool("explain", "--", slow, enabled="off", status=2).stderr
    assert "before the launcher" in tool("explain", "--", slow, PMI_RANK=1, status=2).stderr


def test_a_program_that_records_nothing_does_not_get_an_older_runs_findings(slow, build, tool):
    static = build("tests/c/unmarked.c", "-static", link=())
    for _ in ("in an empty folder", "beside an older run"):
        run = tool("explain", "--", static, "recurses", 3, status=2)
        assert run.stdout == "2\n" and "nothing to explain" in run.stderr
        tool("explain", "--", slow, "locked")


@pytest.fixture
def blocks(build):
    return build("tests/c/blocks.c", link=())


def test_a_program_that_sleeps_is_told_where_and_is_not_woken(blocks, tool):
    run = tool("explain", "-f", "json", "--", blocks, 13, 47)
    (found,) = [it for it in json.loads(run.stdout)["findings"] if it["kind"] != "shared_core"]
    assert (found["kind"], found["region"]) == ("blocked", "fetches")
    assert re.search("is blocked in `(clock_)?nanosleep`", found["text"])
    assert found["saving_ns"] == pytest.approx(20 * 47e6, rel=0.15)
    assert "the hottest line is blocks.c:" in found["evidence"][-1]
    assert "--sampling-waits" in tool("explain", "--", blocks, 5, 20, sampling_waits="off").stdout


def test_a_program_that_only_lacks_a_core_is_not_blocked(blocks, omnitrace, record, start):
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    start(*one_core, "sh", "-c", "echo; while :; do :; done")
    run = record(*one_core, omnitrace, "explain", "-f", "json", "--", blocks, 30, 1)
    assert "blocked" not in [it["kind"] for it in json.loads(run.stdout)["findings"]]


def test_waits_that_are_shorter_than_a_look_are_found(blocks, tool):
    first = json.loads(tool("explain", "-f", "json", "--", blocks, "briefly").stdout)["findings"][0]
    assert first["kind"] == "blocked" and "nanosleep" in first["text"]


def test_a_wait_for_forked_workers_points_to_their_code(tool, tmp_path):
    (tmp_path / "forks.py").write_text(
        "import os\ndef work():\n    for _ in range(40_000_000): pass\nos.wait() if os.fork() else work()\n"
    )
    found = json.loads(tool("explain", "-f", "json", "--", sys.executable, "forks.py").stdout)["findings"]
    (blocked,) = [it for it in found if it["kind"] == "blocked"]
    assert blocked["text"].endswith("while other threads or processes work.")
    assert "begin with `work (forks.py:2)`" in blocked["evidence"][0]


def test_a_python_line_that_sleeps_is_named(tool, tmp_path):
    (tmp_path / "polls.py").write_text("import time\ndef fetch():\n    time.sleep(0.8)\nfetch()\n")
    first = json.loads(tool("explain", "-f", "json", "--", sys.executable, "polls.py").stdout)["findings"][0]
    assert (first["kind"], first["region"]) == ("blocked", "fetch (polls.py:2)")
    assert "polls.py:3" in first["evidence"][-1]


@pytest.mark.parametrize(
    "script", ["{} 30 0; sleep 0.2; ls", "{} 30 0 | cat; true", "({} 30 0; true); exec ls"]
)
def test_a_script_is_explained_by_the_command_that_has_its_time(blocks, tool, script):
    run = tool("explain", "-o", "answer", "--", "sh", "-c", script.format(blocks))
    answer = (run.folder.parent / "answer").read_text()
    assert answer.startswith("omnitrace: blocks (pid") and "`computes`" in answer
    assert "sleep" not in script or re.search(r"all \d took .*, with: blocks .*, sleep ", answer)
    assert run.stderr == f"omnitrace: for the trace and the profile, run: omnitrace report {run.folder}\n"


def test_a_launcher_does_not_repeat_what_its_ranks_say(blocks, tool):
    run = tool("explain", "--", *mpirun("openmpi", 2), blocks, 10, 0)
    assert "(2 ranks)" in run.stdout and run.stderr.count("for the trace and the profile") == 1
