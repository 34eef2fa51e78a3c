"""One user's way through the features: a Python job with a Rust library, under MPI, sampled and killed."""

import json
import shutil
import sys

import pytest
from launchers import mpirun
from page_checks import agrees, table_of
from pythons import Python, environment_of
from recording import Recording

STEPS = 30


def test_every_output_of_a_killed_job_has_the_same_figures(rust, view, tmp_path, tmp_path_factory):
    python = Python(environment_of(sys.version_info.minor, tmp_path_factory.getbasetemp()), tmp_path)
    omnitrace = python.programs / "omnitrace"
    shutil.copy(rust / "examples/libextension.so", tmp_path / "native.so")

    def tool(*words, status=0):
        return Recording.make(tmp_path, [omnitrace, *words], status=status)

    for folder, ms in {"uneven": 40, "even": 10}.items():
        job = [python.programs / "python", python.script("job.py"), ms]
        command = [*mpirun("openmpi", 2), omnitrace, "run", "--sample", "-o", folder, "--", *job]
        Recording.make(tmp_path, command, status=137, MPI4PY_MPIABI="openmpi")

    table, ranks = table_of(omnitrace, tmp_path / "uneven"), []
    assert [int(table[it]["calls"]) for it in ("step", "step > relax", "step > MPI_Barrier")] == [
        2 * STEPS + 2,
        2 * STEPS,
        2 * STEPS,
    ]
    for rank in (0, 1):
        rows = table_of(omnitrace, tmp_path / "uneven", f"--rank={rank}")
        ranks.append(int(rows["step > relax"]["total_ns"]))
    assert sum(ranks) == int(table["step > relax"]["total_ns"]) and ranks[1] >= STEPS * 40e6

    answer = json.loads(tool("explain", "uneven", "--format=json").stdout)
    first = answer["findings"][0]
    assert (first["kind"], first["region"], first["rank"]) == ("imbalance", "relax", 1)
    assert first["saving_ns"] == pytest.approx((ranks[1] - ranks[0]) / 2, rel=0.15)
    assert any("without finishing" in it for it in answer["notes"])
    path = json.loads(tool("critical-path", "uneven", "--format=json").stdout)
    assert path["total_ns"] == answer["elapsed_ns"] and path["regions"][0]["name"] == "relax"
    assert path["regions"][0]["path_ns"] == pytest.approx(ranks[1], rel=0.1)

    change = json.loads(tool("diff", "uneven", "even", "--format=json").stdout)
    (relax,) = (it for it in change["changes"] if it["path"] == ["step", "relax"])
    assert change["by"] == "elapsed" and relax["before"] == pytest.approx(ranks[1])
    assert "lacks events" in tool("diff", "uneven", "even", "--fail-above=5", status=2).stderr

    folded = tool("report", "uneven", "--sampled", "--format=folded", "--rank=1").stdout
    assert any("(script.py:1);step;" in it and ";relax;" in it for it in folded.splitlines())

    tool("report", "uneven", "-o", "page.html")
    page = view(tmp_path / "page.html")
    assert first["text"].replace("`", "") in page.text()
    page.go(view="top-down")
    agrees(page.tree(), table)
