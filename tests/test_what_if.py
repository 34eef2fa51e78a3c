"""`omnitrace explain --what-if`, for real programs and stored journals. See also test_cuda.py."""

import json
import re
import shutil

import pytest
from corpus.cases import CASES
from corpus.findings import STORED, unpack
from corpus.what_if import Dialled, compile_dialled
from lammps_runs import uneven_drop
from launchers import mpirun
from tools import ROOT


def predicted(tool, *changes, folder="out"):
    answer = json.loads(tool("explain", folder, "-f", "json", *(f"--what-if={it}" for it in changes)).stdout)
    assert answer["shortest_ns"] <= answer["predicted_ns"] == answer["elapsed_ns"] - answer["saving_ns"]
    return answer


def refusal(tool, *changes, folder="out"):
    refused = tool("explain", folder, *(f"--what-if={it}" for it in changes), status=2)
    assert refused.stdout == ""
    return refused.stderr


@pytest.fixture(scope="module")
def dialled(prefix, tmp_path_factory):
    return compile_dialled(prefix, tmp_path_factory.mktemp("dialled"))


@pytest.fixture(scope="module")
def journals(tmp_path_factory):
    return unpack(STORED, tmp_path_factory.mktemp("corpus"))


# In four steps `solve` takes 800 ms, and `assemble` 560. A pipeline ends with one `solve` alone.
@pytest.mark.parametrize(
    ("shape", "ranks", "saving_ms"),
    [("allreduce", 3, 240), ("halo", 2, 240), ("pipeline", 2, 340), ("rooted", 3, 240)]
    + [("barrier", 0, 240), ("openmp", 0, 240)],
)
def test_the_gain_ends_at_the_second_slowest(shape, ranks, saving_ms, dialled, omnitrace, record, tool):
    record(*Dialled(shape, ranks, "sleep", steps=4, ms=20).command(dialled, 0, omnitrace, "run", "--"))
    some, much = predicted(tool, "solve=15"), predicted(tool, "solve=80")
    assert some["saving_ns"] == pytest.approx(0.15 * some["changes"][0]["total_ns"], rel=0.2)
    assert much["saving_ns"] == pytest.approx(saving_ms * 1e6, rel=0.3) and much["off_path_ns"] > 600e6
    assert (much["limited_by"]["name"], much["limited_by"]["rank"]) == ("assemble", 0 if ranks else None)
    assert sum(it["path_ns"] for it in much["path"]) == pytest.approx(much["predicted_ns"], rel=0.001)
    assert predicted(tool, "solve=80", "assemble=80")["saving_ns"] > 1.6 * much["saving_ns"]


def test_the_text_has_the_answer_its_limit_and_its_assumptions(journals, tool):
    text = tool("explain", journals / "pthread_pipeline/planted", "--what-if", "scan=90%").stdout
    assert (
        "\nIf `scan` took 90% less time (60 calls, 484.29 ms in all),\nthe run would take 128.87 ms" in text
    )
    assert "it waits for `upload` on thread 3 (stage-2) instead" in text
    assert (
        "\n- A lock that was free and a queue that was neither empty nor full" in text and "GPU" not in text
    )


@pytest.mark.parametrize(
    ("case", "name"),
    [("mpi_stencil", "relax"), ("mpi_mesh", "build_mesh"), ("omp_sort", "sort_cells")]
    + [("mpi_frames", "render_frame"), ("omp_master", "update_boundary")],
)
def test_what_all_wait_for_is_saved_in_full_whatever_mpis_own_threads_do(case, name, journals, tool):
    folder = journals / case / "planted"
    answer = predicted(tool, f"{name}=50", folder=folder)
    path = json.loads(tool("critical-path", folder, "-f", "json").stdout)["regions"]
    assert answer["saving_ns"] == pytest.approx(
        sum(it["path_ns"] for it in path if it["name"] == name) / 2, rel=0.1
    )
    assert answer["changes"][0]["kind"] == (
        "function" if {it.name: it for it in CASES}[case].sampled else "region"
    )
    assert predicted(tool, f"{name}=0", folder=folder)["saving_ns"] == 0


def test_lammps_gains_what_its_own_timing_allows(omnitrace, record, tool):
    lammps = uneven_drop(200)
    printed = record(*mpirun("openmpi", 2), omnitrace, "run", "--sample", "--realtime", "--", *lammps).stdout
    slowest_s = float(re.search(r"^Pair *\|.*?\|.*?\|(.*?)\|", printed, re.MULTILINE)[1])
    answer = predicted(tool, "PairLJCut::compute=50")
    assert answer["changes"][0]["matches"] == ["LAMMPS_NS::PairLJCut::compute"]
    assert answer["saving_ns"] == pytest.approx(slowest_s * 1e9 / 2, rel=0.25)


def test_journals_of_real_gpus(tool, tmp_path):
    """In the last, rank 1 loads for 30 ms longer in each of 100 steps."""
    captured = ROOT / "tests/gpu/captured"
    answer = predicted(tool, "spin=50", folder=captured / "gpu-bound")
    assert (answer["changes"][0]["kind"], answer["changes"][0]["matches"]) == (
        "kernel",
        ["spin(float*, int)"],
    )
    assert answer["saving_ns"] == pytest.approx(answer["changes"][0]["total_ns"] / 2, rel=0.01)
    shutil.unpack_archive(captured / "nccl.tar.xz", tmp_path)
    assert predicted(tool, "load=50", folder="nccl-late")["saving_ns"] == pytest.approx(1.75e9, rel=0.05)


def test_bad_questions_are_refused_with_the_reason(journals, tool):
    folder = journals / "mpi_stencil/planted"
    for changes, reason in [
        (["relx=5"], "the run has no region `relx`: did you mean `relax`?"),
        (["main=5"], "To name a function, record with --sample"),
        (["relax"], "give a name and a percentage"),
        (["relax=2x"], "`2x` is no percentage from 0 to 100"),
        (["relax=101"], "50 is twice as fast"),
        (["relax=5", "relax=6"], "`relax` is given twice"),
    ]:
        assert reason in refusal(tool, *changes, folder=folder)
    assert "rank 0 has no journal" in refusal(tool, "relax=5", folder=folder / "journal-1")


def test_a_recording_that_lacks_its_waits_is_refused(build, tool, record):
    slow = build("tests/c/slow.c")
    tool("run", "-o", "cut", "--perfetto-buffer-size-kb=256", "--", slow, "long_tail")
    assert "raise OMNITRACE_PERFETTO_BUFFER_SIZE_KB" in refusal(tool, "solve=5", folder="cut")
    record(slow, "locked", enabled="on")
    assert "no waits between threads were recorded" in refusal(tool, "update=5")
    assert "record with --trace" in refusal(tool, "solve=5", folder=ROOT / "tests/journals/1/killed")


def test_a_killed_run_has_an_answer_unless_its_end_was_being_waited_for(dialled, omnitrace, record, tool):
    for shape in ("openmp", "barrier"):
        endless = Dialled(shape, how="sleep", steps=10_000).command(
            dialled, 0, omnitrace, "run", "-o", shape, "--"
        )
        record("timeout", "--signal=KILL", 1.5, *endless, status=None)
    answer = predicted(tool, "tidy=100", folder="openmp")
    assert answer["saving_ns"] == pytest.approx(answer["changes"][0]["total_ns"], rel=0.05)
    assert any("ended without finishing" in it for it in answer["notes"])
    assert "has been in `pthread_join` for" in refusal(tool, "solve=5", folder="barrier")
