"""What a release ships, and what earlier releases have stored."""

import json
import shutil

import pytest
from page_checks import table_of
from readers import Trace
from recording import Recording
from tools import ROOT, TARGET, call, cargo


@pytest.mark.stress
def test_the_packaged_crates_build_the_quickstart(record, tmp_path):
    # Building below checks more than cargo's own check does, and compiles each crate only once.
    call(["cargo", "package", "--locked", "--workspace", "--allow-dirty", "--no-verify"], cwd=ROOT)
    version = call([ROOT / "packaging/version"], cwd=ROOT).strip()
    for package in (TARGET / "package").glob(f"*-{version}.crate"):
        call(["tar", "--touch", "-xf", package], cwd=tmp_path)
    crates = {it.name.removesuffix(f"-{version}"): it for it in tmp_path.iterdir()}
    for unpublished in ("preload", "python", "tests", "example-service"):
        del crates[f"omnitrace-{unpublished}"]
    assert all((folder / "LICENSE").read_text().startswith("MIT") for folder in crates.values())
    patches = [f"--config=patch.crates-io.{name}.path='{folder}'" for name, folder in crates.items()]
    cargo(crates["omnitrace"], "build", "--example=quickstart", "--features=capi", *patches)
    cargo(crates["omnitrace-cli"], "check", *patches)
    run = record(TARGET / "outside/debug/examples/quickstart")
    assert run.trace().counts()["work > step > Plate::relax"] == 48


@pytest.mark.stress
def test_cargo_install_gives_a_command_that_says_how_to_get_the_library(
    git_url, prefix, rust, record, tmp_path
):
    cargo(tmp_path, "install", "--debug", "--locked", "--git", git_url, "--root", tmp_path, "omnitrace-cli")
    command = tmp_path / "bin/omnitrace"
    run = record(command, "run", "--", rust / "examples/quickstart")
    assert "make install PREFIX=DIR" in run.stderr and "pthread_create" not in run.calls()
    assert "Plate::relax" in record(command, "report", "out").stdout
    run = record(command, "run", "--", rust / "examples/quickstart", OMNITRACE_ROOT=prefix)
    assert "make install" not in run.stderr and "pthread_create" in run.calls()


EVERYTHING = ["c", "device", "future", "pthread_create", "pthread_join"]
CALLS = ["hipEventRecord", "hipLaunchKernel", "hipMemcpyAsync"]
COUNTS = dict.fromkeys(
    ["open", "open span", "span", "spin", "release::everything"]
    + [f"release::everything > {name}" for name in EVERYTHING + [f"device > {it}" for it in CALLS]],
    1,
)


@pytest.fixture
def released(omnitrace, record, tmp_path):
    """Writes the reports of a committed journal, and checks what each one of them holds."""

    def released(folder, more):
        run = Recording(shutil.copytree(ROOT / "tests/journals" / folder, tmp_path / "out"))
        run.stdout = record(omnitrace, "report", "out").stdout
        assert run.profile(suffix="").counts() == COUNTS | more
        assert run.profile("trip_count", suffix="").total("sum (inc)") == {"spin": 1}
        assert sum(run.profile("gpu_kernels", suffix="").counts().values()) == 3
        charged = run.profile("roctracer", suffix="").total("sum (inc)")
        assert charged["release::everything > device"] == pytest.approx(3e-6)
        assert "release::spin" in run.file("sampling_cpu_clock.txt").read_text()
        assert '"ROCTRACER_VERSION": "4.1"' in run.file("metadata.json").read_text()
        assert '("stray"): 1' in run.stdout
        return run

    return released


def test_a_finished_journal_of_format_1(released):
    trace = released("1/finished", {}).trace("*.proto")
    fields = {"int": -1, "uint": 2, "float": 0.5, "yes": 1, "text": "é"}
    assert fields.items() <= trace.one("release::everything").args.items()
    assert (trace.one("c").args, trace.one("mark").args["step"]) == ({"pointer": 0x1000}, 7)
    assert (trace.counters["counter"], trace.one("spin").thread) == ([2.5], "worker")
    assert {(first.name, last.name) for first, last in trace.flows} == {
        ("sent", "received"),
        ("pthread_create", "thread start"),
        ("thread end", "thread joined"),
        ("hipLaunchKernel", "saxpy(int, float, float*, float*)"),
        ("hipMemcpyAsync", "CopyHostToDevice"),
        ("hipEventRecord", "Barrier"),
    }
    first_poll, second_poll = (it for it in trace.named("future") if it.tid)
    (life,) = (it for it in trace.named("future") if not it.tid)
    assert life.ts == first_poll.ts and life.end >= second_poll.end
    assert {it.name for it in trace.slices if "incomplete" in it.args} == {"open", "open span"}


def test_a_killed_journal_of_format_1_with_a_snapshot_and_rings(released):
    run = released("1/killed", {"open > flood": 20_000, "open > last": 1})
    assert "open on thread 0 (scenario): open" in run.stdout


def test_a_journal_with_lines_overflows_and_first_uses(tool, tmp_path):
    run = Recording(shutil.copytree(ROOT / "tests/journals/1/sampled", tmp_path / "out"))
    tool("report", "out")
    path = "_start > __libc_start_main > __libc_start_call_main > main > cycle > fine > smoothing > relax"
    assert run.profile("sampling_cpu_clock", suffix="").counts()[path] == 202
    events = run.profile("sampling_task_clock", suffix="", metric="task_clock").total("sum (inc)")
    assert events[path] == pytest.approx(0.8)
    assert "lines.c:8 in `relax`, with 75% of the samples" in tool("explain", "out").stdout


def test_a_journal_with_condensed_frames(tool, tmp_path):
    run = Recording(shutil.copytree(ROOT / "tests/journals/1/condensed", tmp_path / "out"))
    tool("report", "out")
    outer, inner = "outer_region_20bytes", "inner_region_20bytes"
    assert run.profile(suffix="").counts() == {outer: 1_000_000, f"{outer} > {inner}": 1_000_000}


@pytest.fixture
def later_kinds(tmp_path):
    call(["tar", "-xf", ROOT / "tests/journals/1/later-kinds.tar.xz"], cwd=tmp_path)
    return tmp_path


def test_journals_with_counted_calls_experiments_outages_and_titles(later_kinds, omnitrace, tool):
    heavy = table_of(omnitrace, later_kinds / "counted")["main > steady > loop > heavy"]
    assert [int(heavy[it]) for it in ("calls", "total_ns", "total_error_ns")] == [400_000, 190840527, 5355490]
    assert "(OMNITRACE_THROTTLE_COUNT): work" in tool("report", "counted").stdout
    causal = json.loads(tool("report", "experiments", "--causal", "--format=json").stdout)
    first = causal["candidates"][0]
    assert (causal["experiments"], first["name"]) == (46, "parse")
    assert first["speedups"][1]["program_percent"] == pytest.approx(30.656, abs=0.001)
    assert "35133 regions and 1 other events were lost" in tool("report", "outage").stdout
    assert table_of(omnitrace, later_kinds / "outage")["outer > into > heavy"]["calls"] == "14865"
    tool("report", "marks", "-o", "marks.proto")
    assert Trace(later_kinds / "marks.proto").named("request 65999")


def test_journals_with_the_facts_of_mpi_threads_and_gpus(later_kinds, omnitrace, tool):
    def explained(folder):
        return json.loads(tool("explain", folder, "--format=json").stdout)

    tool("report", "messages", "-o", "messages.proto")
    assert sum(end.name == "received" for _, end in Trace(later_kinds / "messages.proto").flows) == 12
    assert explained("polls")["efficiency"]["load_balance"] == pytest.approx(0.503, abs=0.01)
    assert table_of(omnitrace, later_kinds / "pauses")["MPI_Barrier"]["calls"] == "6"
    first = explained("hybrid")["findings"][0]
    assert (first["kind"], first["rank"]) == ("imbalance", 1) and "load_patches" in first["region"]
    assert "rank 1 (pid 1557) never entered AllReduce number 10" in explained("nccl")["held_up"][0]
    assert table_of(omnitrace, later_kinds / "cuda")["cudaLaunchKernel"]["calls"] == "361"
