"""What is recorded of one process is true."""

import json
import math
import os
import random
import re
import signal
import struct
import subprocess
import time

from .running import (
    FOLDER,
    HERE,
    PREFIX,
    annotations,
    build,
    call,
    check,
    rows,
    script,
    slices,
    traced,
    under_run,
)


def example():
    link = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", "-lomnitrace"]
    build(HERE.parent.parent / "examples/cuda/transpose.cu", "transpose.bin", *link)
    event_ms = float(traced("transpose", "./transpose.bin")[0])
    counts = {name.split("(")[0]: stats["count"] for name, stats in rows("transpose", "gpu_kernels")}
    wanted = {
        "transpose": 40,
        "scale": 15,
        "iterate": 4,
        "CopyHostToDevice": 4,
        "CopyDeviceToHost": 4,
        "Fill": 4,
    }
    check(f"counts: {counts}", counts == wanted)
    ms = dict(rows("transpose", "cupti"))["long kernels"]["sum"]
    check(f"long kernels: {ms:.3f} ms, and {event_ms:.3f} by CUDA events", abs(ms / event_ms - 1) < 0.02)

    every = list(slices("transpose"))
    calls = {it[4]: it for it in every if it[3] != 1 and it[4]}
    after, before = [], []
    for begin, end, _, _, flow in (it for it in every if it[3] == 1):
        launch = calls[flow]
        wait = min(it for it in every if it[3] == launch[3] and it[0] > launch[0] and "Synchronize" in it[2])
        after.append(begin - launch[0])
        before.append(wait[1] - end)
    check(f"work starts at least {min(after)} ns after its launch call does", min(after) >= 0)
    check(f"work ends at least {min(before)} ns before its synchronize does", min(before) >= 0)


def gauges():
    build(HERE / "launch.cu", "launch.bin")
    query = "--query-gpu=utilization.gpu,temperature.gpu,power.draw,memory.used --format=csv,noheader,nounits"
    command = f"./launch.bin 150 8000000 >/dev/null & sleep 4; nvidia-smi -i 0 {query}; wait"
    theirs = [float(word.strip(",")) for word in traced("gauges", "sh", "-c", command)[:4]]
    for gauge, value, slack in zip(
        ("busy", "temp", "power", "memory_usage"), theirs, (5, 3, 15, 32), strict=True
    ):
        ours = rows("gauges", f"sampling_gpu_{gauge}")[0][1]["max"]
        check(
            f"highest {gauge}: {ours:.1f}, and {value} by nvidia-smi under that load",
            abs(ours - value) <= slack,
        )


def journals():
    """Those that tests/gpu/captured holds, beside the example's."""
    build(HERE / "launch.cu", "launch.bin")
    traced("gpu-bound", "./launch.bin", 20, 4_000_000)
    traced("launch-bound", "./launch.bin", 1000, 0)


def resources():
    build(HERE / "kernels.cu", "kernels.bin")
    printed = traced("resources", "./kernels.bin", "resources")
    theirs = [tuple(map(float, printed[at : at + 3])) for at in range(0, len(printed), 3)]
    ours = [
        (it["registers"], it["shared_bytes"], *struct.unpack("d", it["occupancy_percent"]))
        for _, it in annotations("resources")
        if "registers" in it
    ]
    same = all(math.dist(*pair) < 1e-3 for pair in zip(ours, theirs, strict=True))
    check(f"registers, shared memory and occupancy of {len(theirs)} kernels, in {len(set(ours))} forms", same)
    allocated = {name: stats["sum"] for name, stats in rows("resources", "gpu_allocated")}
    check(
        f"allocated, MiB: {allocated}",
        allocated == {"cudaMalloc": 64, "cudaMallocAsync": 32, "cudaMallocManaged": 8},
    )
    [(track, held)] = rows("resources", "gpu_memory")
    check(f"{track}: {held['min']} to {held['max']} MiB", (held["min"], held["max"]) == (0, 104))
    info = json.loads((FOLDER / "resources/metadata.json").read_text())["omnitrace"]["metadata"]["info"]
    [address] = call("nvidia-smi", "-i", 0, "--query-gpu=pci.bus_id", "--format=csv,noheader")
    check(f"GPU 0 is {info['NVIDIA_GPU_0']}", info["NVIDIA_GPU_0"].lower().startswith(address.lower()[4:]))


def long_kernel():
    build(HERE / "kernels.cu", "kernels.bin")
    traced("long", "./kernels.bin", "long")
    [(_, stats)] = rows("long", "gpu_kernels")
    right = stats["count"] == 2001 and abs(stats["max"] - 10_000) < 5
    check(f"{stats['count']} of 2001 kernels, and one of 10 s takes {stats['max']:.2f} ms", right)


def killed(seed, wait):
    """The kernels that are kept, that a note counts, that ended a second earlier, and that ended at all."""
    command = [str(it) for it in under_run("killed", "./kernels.bin", "endless", seed, wait)]
    with subprocess.Popen(command, cwd=FOLDER, stdout=subprocess.PIPE, text=True) as job:
        pid = int(job.stdout.readline())
        time.sleep(random.Random(seed).uniform(1.2, 4))
        moment = time.monotonic()
        os.kill(pid, signal.SIGKILL)
        progress = [line.split() for line in job.stdout]
    due, ended = (max(int(it[1]) for it in progress if float(it[0]) <= moment - ago) for ago in (1, 0))
    note = re.search(r"had not reported.*?: (\d+)", (FOLDER / "killed/metadata.json").read_text())
    kept = (
        rows("killed", "gpu_kernels")[0][1]["count"] if (FOLDER / "killed/gpu_kernels.json").exists() else 0
    )
    return kept, int(note[1]) if note else 0, due, ended


def kills():
    """While a launch waits, CUPTI reports nothing. What is lost then must be counted."""
    build(HERE / "kernels.cu", "kernels.bin")
    for wait in ("synchronize", "launch"):
        for seed in range(10):
            kept, counted, due, ended = killed(seed, wait)
            check(
                f"waits in a {wait}: {kept} kept, {counted} counted; {due} ended a second before the kill",
                kept + counted >= ended and (wait == "launch" or kept >= due > 0),
            )


def killed_in_pytorch():
    subprocess.run(under_run("sleep", *script("killed.py")), cwd=FOLDER, timeout=100)
    kept = sum(stats["count"] for name, stats in rows("sleep", "gpu_kernels") if "tanh" in name)
    check(f"PyTorch, killed in a long kernel, keeps {kept} of the 1000 before it", kept == 1000)
