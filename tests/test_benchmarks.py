"""Benchmarks under each harness, their gates, tests under nextest, and the crate for libraries."""

import csv
import json
import os
import shutil

import pytest
from tools import ROOT, TARGET, call, cargo, skip

HARNESSES = ROOT / "tests/harnesses"
PROGRAMS = TARGET / "outside/debug"


@pytest.fixture(scope="module")
def harnesses(tmp_path_factory):
    """A copy of tests/harnesses, built."""
    folder = shutil.copytree(HARNESSES, tmp_path_factory.mktemp("crate") / "harnesses")
    for manifest in folder.rglob("Cargo.toml"):
        manifest.write_text(manifest.read_text().replace("../../..", str(ROOT)))
    shutil.copy(ROOT / "Cargo.lock", folder)
    cargo(folder, "clippy", "--workspace", "--all-targets", "--", "-D", "warnings")
    cargo(folder, "build", "--workspace")
    return folder


def rows(text):
    return {row["path"]: row for row in csv.DictReader(text.splitlines())}


@pytest.mark.parametrize("version", ["05", "06", "07"])
def test_each_criterion_names_its_profiles(harnesses, record, tool, tmp_path, version):
    record(
        PROGRAMS / f"criterion-{version}", "--bench", "--profile-time", 1, CRITERION_HOME=tmp_path / "home"
    )
    text = tool("report", "home").stdout
    assert text.startswith("omnitrace: sums/100 (pid") and "checksum" in text


def test_divan_gets_a_profile_for_each_benchmark_and_samples_where_there_are_no_regions(
    harnesses, record, tool
):
    record(PROGRAMS / "with-divan", "--bench", "--min-time", 0.5)
    marked, bare = (TARGET / "outside/omnitrace" / name for name in ("marked+2f+1", "bare"))
    assert tool("report", marked).stdout.startswith("omnitrace: marked/1 (pid")
    assert set(rows(tool("report", marked, "--format=csv").stdout)) == {"checksum"}
    flames = tool("report", bare, "--format=folded")
    assert "these are its stack samples" in flames.stderr
    stacks = [line.rsplit(" ", 1) for line in flames.stdout.splitlines()]
    assert sum(int(ns) for stack, ns in stacks if "unmarked_sum" in stack) > 10e6


@pytest.fixture
def benchmarks(rust, record, tmp_path):
    """Two benchmarks on each side. Afterwards one allocates twice as much, in fewer iterations."""
    for side, words in {"base": ("1000", "400"), "head": ("2000", "100")}.items():
        record(rust / "allocations", tmp_path / side, *words)


@pytest.mark.usefixtures("benchmarks")
def test_each_benchmark_is_gated_by_itself_and_per_iteration(tool):
    words = ["diff", "base", "head", "--by", "heap_bytes", "--fail-above", 5]
    answer = json.loads(tool(*words, "--format=json", status=1).stdout)
    figures = {
        it["benchmark"]: (it["regression"], it["changes"][0]["before"], it["changes"][0]["after"])
        for it in answer["benchmarks"]
    }
    assert answer["regression"] and figures == {"grows | <b>": (True, 1000, 2000), "steady": (False, 64, 64)}
    tool("diff", "head", "base", "--by", "heap_bytes", "--fail-above", 5)

    lines = tool(*words, "--format=markdown", status=1).stdout.splitlines()
    assert lines[0] == r"### `grows \| <b>`: regression" and "### `steady`" in lines
    assert r"| `fill \| 'it'` | `1000 B` | `2000 B` | +100.0% | `unknown` | **regression** |" in lines


@pytest.mark.usefixtures("benchmarks")
def test_a_benchmark_that_one_side_lacks_is_named(tool, tmp_path):
    shutil.rmtree(tmp_path / "head/1")
    run = tool("diff", "base", "head")
    assert "steady is left out: only one side has it" in run.stderr and "grows" in run.stdout


@pytest.mark.parametrize(("by", "status"), [("p50", 0), ("p90", 0), ("p99", 1)])
def test_a_gate_on_a_percentile_sees_a_tail_that_the_median_does_not(
    rust, record, tool, tmp_path, by, status
):
    record(rust / "scenario", "cache_misses", "alike", output_path=tmp_path / "base")
    record(rust / "scenario", "cache_misses", output_path=tmp_path / "head")
    limit = 400 if status == 0 else 50
    assert (
        f"(--by {by})"
        in tool("diff", "base", "head", "--by", by, "--fail-above", limit, status=status).stdout
    )


def test_the_tests_of_one_nextest_run_are_one_run(harnesses, tool, tmp_path):
    if not shutil.which("cargo-nextest"):
        skip("needs cargo-nextest, from `cargo install cargo-nextest`")
    settings = {"OMNITRACE_ENABLED": "1", "OMNITRACE_OUTPUT_PATH": str(tmp_path / "out")}
    variables = os.environ | settings | {"CARGO_TARGET_DIR": str(TARGET / "outside")}
    for _ in range(2):
        call(["cargo", "nextest", "run", "--workspace", "--lib"], cwd=harnesses, env=variables)
    assert rows(tool("report", "out", "--format=csv").stdout)["checksum"]["calls"] == "3"
    answer = json.loads(tool("diff", "out", "out", "--format=json").stdout)
    assert (answer["runs"], answer["by"]) == ([2, 2], "total")


def test_a_library_pulls_few_packages_and_needs_no_std(harnesses):
    tree = cargo(harnesses, "tree", "--package=marked-library", "--edges=normal,build", "--prefix=none")
    assert len({line.split()[0] for line in tree.splitlines()[1:]}) <= 8
    # With std anywhere below it, its own panic handler would be a second one.
    cargo(harnesses, "clippy", "--package=marked-library", "--features=panic-handler", "--", "-D", "warnings")


@pytest.mark.parametrize("features", [[], ["--features=omnitrace/max-level-info"]])
def test_its_marks_record_in_a_program_and_fine_ones_can_be_compiled_away(harnesses, record, features):
    cargo(harnesses, "build", "--package=programs", "--bin=uses-library", *features)
    run = record(PROGRAMS / "uses-library")
    assert set(run.calls()) == {"checksum", "later", "boxed"} | (set() if features else {"each byte"})
    assert run.trace().one("checksum").args["length"] == 2
