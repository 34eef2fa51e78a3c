"""The programs with a planted cause, in tests/corpus."""

from pathlib import Path

from corpus.bundle import compile_all
from corpus.cases import CASES, FOLDER
from tools import need, skip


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
    if not list(Path("/usr/lib").glob("llvm-*/lib/libomp.so")):
        skip("needs the system package libomp-dev")
    compile_all(prefix, tmp_path)
    assert {it.name for it in tmp_path.iterdir()} == {case.name for case in CASES}
