"""CUDA and NCCL without a GPU: a stand-in on NVIDIA's headers. tests/gpu/nvidia.py has the real ones."""

import json
import os
import re
import shutil
import signal
import sys
import time
from collections import Counter

import pytest
from recording import Recording
from tools import ROOT
from vendor_files import CUDA_13, NCCL


@pytest.fixture(scope="session")
def stand_in(vendors, build):
    flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-Wno-deprecated-declarations", CUDA_13]
    library = build("tests/gpu/cuda/stand_in.cpp", *flags, link=())
    return library.rename(library.with_name("libcuda.so.1"))


@pytest.fixture
def command(stand_in, build, omnitrace):
    def command(program, scenario):
        built = build(f"tests/gpu/cuda/{program}.cpp", CUDA_13, NCCL, link=(stand_in, "-lomnitrace"))
        libraries = [f"OMNITRACE_{it}_LIBRARY={stand_in}" for it in ("CUPTI", "NVML")]
        return [
            "env",
            f"LD_LIBRARY_PATH={stand_in.parent}",
            *libraries,
            omnitrace,
            "run",
            "--",
            built,
            scenario,
        ]

    return command


def test_each_kernel_has_the_occupancy_that_nvidias_calculator_gives(command, record):
    run = record(*command("kernels", "shapes"))
    kernels = sorted(run.trace().named("shaped"), key=lambda it: (it.track, it.ts))
    lines = run.stdout.splitlines()
    for kernel, line in zip(kernels, lines[1::2] + lines[::2], strict=True):
        threads, registers, shared, occupancy = line.split()
        assert kernel.args == {
            "grid": "10 1 1",
            "block": f"{threads} 1 1",
            "registers": int(registers),
            "shared_bytes": int(shared),
            "occupancy_percent": pytest.approx(float(occupancy)),
        }
    assert len({it.args["occupancy_percent"] for it in kernels}) > 20


def test_a_gpu_has_one_number_on_tracks_and_gauges(command, record):
    run = record(*command("kernels", "busy"))
    trace = run.trace()
    assert trace.one("busy").track == "CUDA Activity Device 1, Queue 7"
    assert [set(trace.counters[f"GPU Busy [{number}] (S)"]) for number in (0, 1)] == [{0}, {90}]
    # They go on while the driver lets nobody flush.
    assert len(trace.counters["GPU Busy [1] (S)"]) > 12
    assert run.metadata()["info"]["NVIDIA_GPU_1"] == "0000:20:00.0, CUDA device 0"


def test_memory_is_a_track_and_allocations_count_for_their_regions(command, record):
    run = record(*command("kernels", "memory"))
    assert run.trace().counters["GPU Memory Allocated [1]"] == [3, 4, 6, 8, 6, 4, 1]
    allocated = run.profile("gpu_allocated").total("sum (inc)")
    assert [allocated[it] for it in ("weights", "weights > cudaMalloc", "scratch")] == [3, 3, 5]
    assert run.metadata()["notes"] == []


def test_a_job_that_is_killed_in_a_long_kernel_keeps_those_before(command, record):
    run = record(*command("kernels", "killed"), status=-signal.SIGKILL)
    assert run.profile("gpu_kernels").counts() == {"short": 6000}
    assert re.search(r"launches whose work the GPU had not reported.*: 2$", run.metadata()["notes"][-1])


def test_a_long_kernel_keeps_its_duration_and_none_comes_twice(command, record):
    run = record(*command("kernels", "long"))
    assert run.profile("gpu_kernels").counts() == {"short": 6000, "long": 1, "next": 1}
    assert run.trace().one("long").dur == 1.5e9 and run.metadata()["notes"] == []


def test_a_kernel_that_never_ends_is_given_up_before_the_buffers_pile_up(command, record):
    run = record(*command("kernels", "endless"), status=-signal.SIGKILL, profile="on")
    dropped = re.search(r"records that the GPU's tracer dropped: (\d+)", " ".join(run.metadata()["notes"]))
    assert run.profile("gpu_kernels").counts()["short"] + int(dropped[1]) == 400_001
    assert int(dropped[1]) < 100_000


def explained(tool):
    return json.loads(tool("explain", "out", "-f", "json").stdout)


@pytest.mark.parametrize(
    ("fault", "kind", "region", "step_ms"),
    [("starved", "gpu_starved", "load", 40), ("sync", "gpu_sync", "cudaDeviceSynchronize", 8)]
    + [("tiny", "launch_bound", "tiny", 11)],
)
def test_explain_says_why_a_gpu_is_idle(command, record, tool, fault, kind, region, step_ms):
    record(*command("kernels", f"steps-{fault}"))
    first = explained(tool)["findings"][0]
    assert (first["kind"], first["region"]) == (kind, region)
    assert 0.8 < first["saving_ns"] / (29 * step_ms * 1e6) < 1.5


def on_path(tool, folder="out"):
    path = json.loads(tool("critical-path", folder, "-f", "json").stdout)
    return {it["name"]: it["path_ns"] for it in path["regions"]}


def test_the_critical_path_follows_streams_and_events(command, record, tool):
    record(*command("kernels", "streams"))
    path = on_path(tool)
    assert (path["produce"], path["consume"]) == (400e6, 400e6) and "chatter" not in path
    assert what_if(tool, "produce=50")[0] > 100e6 > 10e6 > what_if(tool, "chatter=100")[0]


def what_if(tool, change):
    answer = json.loads(tool("explain", "out", "-f", "json", "--what-if", change).stdout)
    return answer["saving_ns"], (answer["limited_by"] or {}).get("name")


def test_a_faster_kernel_gains_until_the_host_cannot_feed_it(command, record, tool):
    # In each of 30 steps the host loads for 8 ms, beside a kernel of 20.
    record(*command("kernels", "steps-none"))
    assert what_if(tool, "model=25") == (pytest.approx(30 * 5e6, rel=0.2), None)
    saving_ns, limit = what_if(tool, "model=100")
    assert saving_ns < 30 * 13e6 and limit == "load"
    assert what_if(tool, "load=50")[0] < 20e6


def test_a_gain_on_the_late_rank_reaches_the_others_through_their_collective(command, record, tool):
    # In each of 20 steps rank 2 loads for 35 ms, and the others for 5. Then all have a kernel of 40.
    record(*command("ranks", "host"))
    assert what_if(tool, "load=100")[0] > 20 * 28e6
    assert what_if(tool, "forward=50") == (pytest.approx(20 * 20e6, rel=0.1), None)


def test_a_wait_for_the_gpu_has_its_line_of_python(command, stand_in, record, tool, tmp_path):
    lines = [
        "import ctypes, time",
        f"cuda = ctypes.CDLL('{stand_in}')",
        "cuda.start_driver()",
        "for _ in range(20):",
    ]
    (tmp_path / "train.py").write_text("\n".join([*lines, "  cuda.run_kernel(20)", "  time.sleep(0.01)"]))
    record(*command("kernels", "")[:-2], sys.executable, "train.py")
    assert re.search(r"in cudaDeviceSynchronize at \S*train.py:5,", explained(tool)["findings"][0]["text"])


def test_a_gpu_that_is_kept_busy_has_no_such_finding_whatever_its_warm_up(command, record, tool):
    record(*command("kernels", "steps-none"))
    assert {it["kind"] for it in explained(tool)["findings"]} <= {"hot_spot"}
    report = tool("report", "out").stdout
    warm_up, busy = re.search(r"([\d.]+) ms +[\d.]+ ms +([\d.]+)% .* GPU 1\n", report).groups()
    assert float(warm_up) > 300 and float(busy) > 95
    assert re.search(r"600.00 ms +99.8% +30 +20.00 ms +model, from train\n", report)


@pytest.mark.parametrize(("fault", "region"), [("host", "load"), ("device", "forward")])
def test_explain_names_the_late_rank(command, record, tool, fault, region):
    record(*command("ranks", fault))
    [finding] = [it for it in explained(tool)["findings"] if not it["kind"].startswith("gpu_")]
    assert (finding["kind"], finding["rank"], finding["region"]) == ("imbalance", 2, region)
    assert finding["saving_ns"] == pytest.approx(20 * 30e6, rel=0.2) and "AllReduce" in finding["text"]
    path = json.loads(tool("critical-path", "out", "-f", "json").stdout)
    assert path["ranks"][0]["rank"] == 2 and path["ranks"][0]["path_ns"] > 20 * 60e6
    report = tool("report", "out").stdout
    assert re.search(r"20 +10.00 MB .* rank 2 +7.50 GB/s +AllReduce on 0+abc \(4 ranks\)", report), report
    assert "0% of the GPUs' communication overlaps" in report and "held up" not in report


def test_an_even_job_has_no_late_rank_and_its_kernels_name_their_operations(command, record, tool):
    run = record(*command("ranks", "none"))
    assert {it["kind"] for it in explained(tool)["findings"]} <= {"gpu_sync"}
    report = tool("report", "out").stdout
    assert re.search(r"2 +4.00 MB .* 3.00 GB/s +AllGather", report) and re.search(
        r"4 +1.00 kB .* Send", report
    )
    trace = Recording(run.folder).trace(run.files("*.proto")[-1].name)
    kernels = [it for it in trace.slices if it.name.startswith("nccl")]
    assert Counter(it.args["operation"] for it in kernels) == {"AllGather": 1, "Send": 1, "AllReduce": 20}
    last = max(kernels, key=lambda it: it.ts).args
    assert [last[it] for it in ("communicator", "ranks", "sequence", "bytes")] == [
        f"{0xABC:016x}",
        4,
        19,
        10**7,
    ]
    assert len(trace.named("AllReduce")) == 20


def test_communication_beside_other_kernels_counts_as_overlapped(command, record, tool):
    record(*command("ranks", "hidden"))
    share = re.search(r"(\d+)% of the GPUs' communication overlaps", tool("report", "out").stdout)
    assert 50 < int(share[1]) < 100


@pytest.mark.parametrize("fault", ["hang", "exit"])
def test_a_live_report_names_the_rank_that_never_entered(command, start, tool, fault):
    job = start("setsid", *command("ranks", fault))
    wanted = (
        r"rank 2 \(pid \d+\) never entered AllReduce number 5 \(10.00 MB\) on \w+ 0+abc; ranks 0, 1 and 3"
    )
    try:
        time.sleep(3)
        assert re.search(wanted, tool("report", "out").stdout)
    finally:
        os.killpg(job.pid, signal.SIGKILL)
        job.wait()
    [held_up] = explained(tool)["held_up"]
    assert re.search(wanted, held_up)


def test_journals_of_the_real_nccl(tool, tmp_path):
    """They are from tests/gpu/two_ranks.py, in which rank 1 is 30 ms late for 100 steps, or hangs."""
    shutil.unpack_archive(ROOT / "tests/gpu/captured/nccl.tar.xz", tmp_path)
    first = json.loads(tool("explain", "nccl-late", "-f", "json").stdout)["findings"][0]
    assert (first["rank"], first["region"], first["saving_ns"]) == (1, "load", pytest.approx(3e9, rel=0.05))
    assert re.search(r"105 +1.05 MB .* rank 1 .* AllReduce", tool("report", "nccl-late").stdout)
    assert "rank 1 (pid 1557) never entered AllReduce number 10" in tool("report", "nccl-hang").stdout


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Journals of tests/gpu/device/answers.py on an H100."""
    folder = tmp_path_factory.mktemp("planted")
    shutil.unpack_archive(ROOT / "tests/gpu/captured/planted.tar.xz", folder)
    return folder


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        ("loader", "gpu_starved", "is slow_training.py:27 in `decode"),
        ("item", "gpu_sync", "cudaStreamSynchronize at /tmp/o/slow_training.py:69"),
        ("tiny", "launch_bound", "is slow_training.py:72 in"),
        ("pageable", "gpu_sync", "pageable memory in cudaMemcpyAsync at /tmp/o/slow_training.py:50"),
        ("package", "gpu_starved", "of 44 steady steps"),
        ("relax", "gpu_sync", "is relax.cu:31 in `main`"),
    ],
)
def test_faults_on_a_real_gpu_are_named_until_they_are_fixed(planted, tool, fault, kind, words):
    first = json.loads(tool("explain", planted / fault, "-f", "json").stdout)["findings"][0]
    assert first["kind"] == kind and words in " ".join([first["text"], *first["evidence"]])
    if fault not in ("package", "relax"):
        left = json.loads(tool("explain", planted / f"{fault}-fixed", "-f", "json").stdout)["findings"]
        assert {it["kind"] for it in left} <= {"hot_spot"}
        path = on_path(tool, planted / fault)
        assert sum(ns for name, ns in path.items() if name[0] == "(" or "+0x" in name) < 0.1 * sum(
            path.values()
        )


def test_the_path_on_a_real_gpu_stays_with_its_chains(planted, tool):
    path = {name.split("(")[0]: ns for name, ns in on_path(tool, planted / "streams").items()}
    assert path["lasting"] == pytest.approx(120e6, rel=0.001) and "void holding<2>" not in path


def test_another_profiler_keeps_nccl_and_a_setting_leaves_it_alone(tool):
    show = ["run", "--", "sh", "-c", "echo $NCCL_PROFILER_PLUGIN"]
    run = tool(*show, NCCL_PROFILER_PLUGIN="theirs.so")
    assert run.stdout == "theirs.so\n" and "another tool holds NCCL_PROFILER_PLUGIN" in run.stderr
    assert tool(*show, use_rcclp="off").stdout == "\n"
