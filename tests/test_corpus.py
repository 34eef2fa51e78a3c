"""The programs with a planted cause, in tests/corpus."""

import json
import shutil

import pytest
from corpus.bundle import compile_all
from corpus.cases import CASES, FOLDER
from corpus.findings import STORED, explain, fault_of_first, fault_of_twin, unpack
from tools import call, need, need_libomp


def test_the_corpus_is_varied_and_the_manifest_has_all_of_it():
    sources = {it.name for it in (FOLDER / "programs").glob("*_*.*")}
    assert sources == {case.source for case in CASES} and len(CASES) >= 20
    assert 2 * sum(not case.sleeps for case in CASES) >= len(CASES)
    assert 2 * sum(not case.has_marks for case in CASES) >= len(CASES)
    assert sum(case.has_decoy for case in CASES) >= 5


def test_every_program_builds_without_a_warning(prefix, tmp_path):
    for program, package in {
        "clang": "clang",
        "mpicc.mpich": "libmpich-dev",
        "pkg-config": "pkg-config",
    }.items():
        need(program, package)
    need_libomp()
    compile_all(prefix, tmp_path, 4)
    assert {it.name for it in tmp_path.iterdir()} == {case.name for case in CASES}


@pytest.fixture(scope="module")
def journals(tmp_path_factory):
    return unpack(STORED, tmp_path_factory.mktemp("corpus"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_first_finding_is_the_planted_cause_and_the_twin_lacks_it(case, journals, omnitrace):
    planted, twin = (explain(omnitrace, journals / case.name / it) for it in ("planted", "fixed"))
    assert (fault_of_first(case, planted), fault_of_twin(case, twin)) == (None, None)


@pytest.mark.parametrize(
    "case", [it for it in CASES if it.ranks and it.kind != "shared_core"], ids=lambda case: case.name
)
@pytest.mark.parametrize("sign", [1, -1])
def test_hosts_whose_clocks_are_apart_and_drift_give_the_same_answer(
    case, sign, journals, tool, rust, tmp_path
):
    def answer():
        explained = json.loads(tool("explain", "out", "--format=json").stdout)
        # Ranks on different hosts share no core.
        kept = [it for it in explained["findings"] if it["kind"] != "shared_core"]
        found = [(it["kind"], it["region"], it["rank"], it["thread"]) for it in kept]
        return (found, explained["notes"]), explained["findings"][0]["saving_ns"] / explained["elapsed_ns"]

    shutil.copytree(journals / case.name / "planted", tmp_path / "out")
    wanted, saved = answer()
    clocks = [(25, 50), (-25, -50), (25, -50), (-25, 50)]
    for journal, (ahead_ms, ppm) in zip(sorted(tmp_path.glob("out/journal-?")), clocks, strict=False):
        call([rust / "examples/rehost", journal, journal.name, sign * ahead_ms, sign * ppm])
    assert answer() == (wanted, pytest.approx(saved, abs=0.01))
