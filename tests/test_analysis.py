"""`omnitrace report` over many processes, and `critical-path`."""

import csv
import io
import json
import shutil

import pytest
from readers import Profile, Trace
from recording import Recording
from tools import ROOT, call, in_namespace, need

NAMES = ["</script><script>window.pwned=1</script>", "=SUM(A1)", "a;b 7", "\x1b[31mred", 'say "a,b"']
SHOWN = [name.replace("\x1b", r"\u{1b}") for name in NAMES]
CAPTURED = ROOT / "tests/gpu/captured"


@pytest.fixture
def table(tool):
    def table(*flags, folder="out"):
        return {
            row["path"]: row
            for row in csv.DictReader(io.StringIO(tool("report", folder, "-f", "csv", *flags).stdout))
        }

    return table


def test_ranks_merge_with_their_spread_and_the_slowest(four_ranks, tool, table, tmp_path):
    times = [Recording(tmp_path / "out").trace(f"*-{rank}.proto").one("solve").dur for rank in range(4)]
    solve = table()["step > solve"]
    wanted = {
        "total_ns": sum(times),
        "min_ns": min(times),
        "mean_ns": sum(times) / 4,
        "max_ns": max(times),
        "trip_count": 4,
    }
    assert {key: float(solve[key]) for key in wanted} == pytest.approx(wanted, abs=1)
    text = tool("report", "out").stdout
    assert solve["slowest"] == "rank 2" and "rank 2    solve" in text and "4 processes" in text


def test_the_overhead_is_estimated_and_short_regions_are_named(answers, record, tool):
    record(answers, "phases", 20, enabled=1)
    text = tool("report", "out").stdout
    assert "recording cost about" in text and "too short to measure well: tiny\n" in text


def test_summed_time_is_kept_apart_from_elapsed_time(answers, record, table):
    times = [it.dur for it in record(answers, "two_threads", enabled=1).trace().slices]
    assert (int(table()["both"]["total_ns"]), int(table()["both"]["max_ns"])) == (sum(times), max(times))
    assert table("--thread", 1)["both"]["calls"] == "1"


def test_views_and_filters(four_ranks, table, tool):
    assert list(table("--flat", "--sort", "calls", "--top", 1)) == ["tiny"]
    assert list(table("--flat", "--top", 1)) == ["solve"]
    assert list(table("--sort", "self", "--top", 1)) == ["step", "step > solve"]
    assert (
        list(table("--category", "MPI")) == ["exchange"] and table("--rank", "0,2-3")["step"]["calls"] == "3"
    )
    pruned = table("--name", "step|tiny")
    assert int(pruned["step"]["self_ns"]) + int(pruned["step > tiny"]["total_ns"]) == int(
        pruned["step"]["total_ns"]
    )
    for flags, cause in [
        (["--rank", 9], "no such rank"),
        (["--from", 2, "--to", 1], "before"),
        (["--name", "("], "--name"),
    ]:
        assert cause in tool("report", "out", *flags, status=2).stderr


def test_a_window_cuts_the_tree_and_the_trace(answers, record, table, tool, tmp_path):
    run = record(answers, "phases", 300, enabled=1)
    begin = (run.trace().one("solve").ts - run.metadata()["info"]["START_MONOTONIC_NS"]) / 1e9
    window = ["--from", begin + 0.1, "--to", begin + 0.15]
    times = {path: int(row["total_ns"]) for path, row in table(*window).items()}
    tool("report", "out", *window, "-o", "cut.proto")
    assert times == {it.path: it.dur for it in Trace(tmp_path / "cut.proto").slices}
    assert times == pytest.approx({"step": 50e6, "step > solve": 50e6}, abs=2)


def test_the_real_readers_take_the_merged_trace_and_json(four_ranks, tool, tmp_path):
    tool("report", "out", "--format", "perfetto", "-o", "all.gz")
    trace = Trace(tmp_path / "all.gz")
    assert (tmp_path / "all.gz").read_bytes()[:2] == b"\x1f\x8b" and trace.counts()[
        "step > exchange > tiny"
    ] == 4000
    assert [it.process for it in trace.named("step")] == [f"answers (rank {rank})" for rank in range(4)]

    tool("report", "out", "-o", "all.json")
    frame = Profile(tmp_path / "all.json", "wall_clock").frame.dataframe.reset_index()
    solve = frame[frame["name"] == "solve"].set_index("rank")["sum.wall_clock"]
    assert list(solve.index) == [0, 1, 2, 3] and solve.idxmax() == 2


def test_hosts_align_by_their_time_of_day(answers, record, tool, tmp_path):
    (tmp_path / "boot").write_text("another\n")
    elsewhere = [
        *in_namespace("mount --bind boot /proc/sys/kernel/random/boot_id"),
        "unshare",
        "-Tf",
        "--monotonic",
        5000,
    ]
    for rank, before in enumerate([[], elsewhere]):
        record(*before, answers, "phases", 1, enabled=1, run_id="job", PMI_RANK=rank)
    assert "2 hosts are aligned" in tool("report", "out", "-o", "all.proto").stderr
    first, second = Trace(tmp_path / "all.proto").named("step")
    assert first.end < second.ts < first.end + 60e9


def test_names_stay_text_in_every_format(answers, record, tool, table, tmp_path):
    record(answers, "names", enabled=1)
    text = tool("report", "out").stdout
    assert "\x1b" not in text and all(name in text for name in SHOWN)
    assert set(table()) == {"'" * name.startswith("=") + name for name in SHOWN}
    tree = json.loads(tool("report", "out", "-f", "json").stdout)["timemory"]["wall_clock"]["mpi"][0][0]
    assert [child["node"]["prefix"] for child in tree["children"]] == NAMES


def test_inferno_reads_the_folded_stacks(answers, record, tool, table, rust):
    record(answers, "names", enabled=1)
    picture = call([rust / "flamegraph"], input=tool("report", "out", "-f", "folded").stdout)
    total = sum(int(row["self_ns"]) for row in table().values())
    assert f'total_samples="{total}"' in picture and picture.count("<title>") == 1 + len(NAMES)
    assert "a\uff1bb\xa07 (" in picture and "<script>window" not in picture


def test_go_reads_the_pprof_file(four_ranks, tool, tmp_path):
    need("go", "golang-go")
    tool("report", "out", "-o", "all.pprof")
    top = call(
        ["go", "tool", "pprof", "-top", "-nodefraction=0", "-sample_index=calls", tmp_path / "all.pprof"]
    )
    rows = {line.split()[-1]: line.split() for line in top.splitlines() if line.count("%") == 3}
    assert (rows["tiny"][0], rows["step"][0], rows["step"][3]) == ("4000", "4", "4012")


@pytest.mark.parametrize("command", [["report"], ["explain"], ["critical-path"], ["diff", "empty"]])
def test_a_missing_empty_or_foreign_folder(tool, tmp_path, command):
    (tmp_path / "empty").mkdir()
    for name, cause in [
        ("missing", "No such file"),
        ("empty", "is empty"),
        ("/dev/null", "Not a directory"),
        (__file__, "is a file"),
        (ROOT / "docs", "no omnitrace journal"),
    ]:
        assert cause in tool(command[0], name, *command[1:], status=2).stderr


def path_of(tool, folder, *flags):
    path = json.loads(tool("critical-path", folder, "--format", "json", *flags).stdout)
    times = {region["name"]: region["path_ns"] for region in path["regions"]}
    assert sum(times.values()) == path["total_ns"]
    return times


def test_the_critical_path_is_the_long_thread_and_the_tail(answers, tool, tmp_path):
    trace = tool("run", "--", answers, "joins").trace()
    times = path_of(tool, "out", "--trace", "path.proto")
    assert {name: times.get(name) for name in ("long", "tail", "short", "meanwhile")} == {
        "long": trace.one("long").dur,
        "tail": trace.one("tail").dur,
        "short": None,
        "meanwhile": None,
    }
    track = [it for it in Trace(tmp_path / "path.proto").slices if it.track == "Critical path"]
    assert sum(it.dur for it in track) == sum(times.values())


def test_the_critical_path_follows_a_user_s_flow(answers, record, tool):
    trace = record(answers, "hands_over", enabled=1).trace()
    times = path_of(tool, "out")
    assert [times[name] for name in ("produce", "consume")] == [
        trace.one(it).dur for it in ("produce", "consume")
    ]
    assert times["receive"] < 20e6


@pytest.fixture
def small(omnitrace, record):
    """The command, with 32 MiB for its data and 32 descriptors."""
    limits = ["sh", "-c", 'ulimit -d 32768 && ulimit -n 32 && exec "$@"', "sh"]
    return lambda *words, **options: record(*limits, omnitrace, *words, **options)


def test_the_critical_path_keeps_no_flow_in_memory(answers, record, small, tmp_path):
    record(answers, "rally", 2000, enabled=1, profile="off", trace="on")
    times = path_of(small, "out")
    assert times["turn"] > 0
    failed = small("critical-path", "out", TMPDIR=tmp_path / "missing", status=2)
    assert f"cannot sort the events in {tmp_path}/missing (TMPDIR): No such file" in failed.stderr


def test_no_output_needs_memory_for_the_square_of_the_depth(answers, record, small, tmp_path):
    depth = 4000
    record(answers, "deep", depth, enabled=1, max_depth=depth, text_output="off", json_output="off")
    for name in ["txt", "json", "csv", "folded", "pprof", "html"]:
        small("report", "out", "-o", f"deep.{name}")
    for name, separator, end in [("csv", " > ", ",level,3999,1,"), ("folded", ";", " ")]:
        assert (
            (tmp_path / f"deep.{name}")
            .read_text()
            .splitlines()[-1]
            .startswith(separator.join(["level"] * depth) + end)
        )
    rows = small("diff", "out", "out", "--top", depth + 1).stdout.splitlines()
    assert sum("  level" in row for row in rows) == depth
    assert (
        small("report", "out", "--flat", "-f", "csv")
        .stdout.splitlines()[1]
        .startswith(f"level,level,0,{depth},")
    )


def test_kernels_are_on_the_path_only_when_the_gpu_is_the_limit(tool):
    kernel = "spin(float*, int)"
    busy, waiting = (path_of(tool, CAPTURED / name) for name in ("gpu-bound", "launch-bound"))
    assert busy[kernel] > 20 * (busy["cudaDeviceSynchronize"] + busy.get("cudaLaunchKernel", 0))
    assert waiting["cudaLaunchKernel"] > 10 * waiting.get(kernel, 0)


def test_records_from_a_real_nvidia_gpu(tool, tmp_path):
    shutil.copytree(CAPTURED / "transpose", tmp_path / "out/journal-1")
    run = tool("report", "out")
    trace = run.trace()
    work = [it for it in trace.slices if it.category == "device_cuda"]
    counts = {
        "transpose": 40,
        "scale": 15,
        "iterate": 4,
        "CopyHostToDevice": 4,
        "CopyDeviceToHost": 4,
        "Fill": 4,
    }
    assert {name: sum(it.name.split("(")[0] == name for it in work) for name in counts} == counts
    launched = [target for _, target in trace.flows if target.category == "device_cuda"]
    assert len({it.track for it in work}) == 6 and len(launched) == len(work) == 71
    assert all(source.ts <= target.ts for source, target in trace.flows)
    long_ns = sum(it.dur for it in work if it.name.startswith("iterate"))
    assert run.profile("cupti").total("sum (inc)")["main > long kernels"] == pytest.approx(long_ns / 1e6)
    assert long_ns > 10 * trace.one("long kernels").dur and "GPU Power [0] (S)" in trace.counters
