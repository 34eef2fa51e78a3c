"""Usage: python3 tests/gpu/nvidia.py PREFIX FOLDER [PART...]

Checks an installation on a real NVIDIA GPU, and measures its overhead. It needs nvcc, nvidia-smi and PyTorch.
FOLDER gets the recordings; tests/gpu/captured holds the journals of three of them.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
PREFIX, FOLDER = (Path(word).resolve() for word in sys.argv[1:3])
CUDA = Path(shutil.which("nvcc")).resolve().parent.parent
failures = []


def call(*command, **variables):
    words = [str(word) for word in command]
    print(time.strftime("%T"), *words[-3:], file=sys.stderr, flush=True)
    return subprocess.check_output(
        words, cwd=FOLDER, env=os.environ | variables, text=True, timeout=150
    ).split()


def under_run(name, *command):
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    flags = f"-o {name} --time-output=off --use-pid=off --timing-units=ms --memory-units=MiB -v-1"
    return [PREFIX / "bin/omnitrace", "run", *flags.split(), "--", *command]


def traced(name, *command):
    return call(*under_run(name, *command))


def check(what, holds):
    print("ok    " if holds else "FAILED", what, flush=True)
    failures.extend([] if holds else [what])


def rows(name, file):
    (table,) = json.loads((FOLDER / name / f"{file}.json").read_text())["timemory"].values()
    return [
        (row["prefix"].split(">>> ")[1].lstrip(" |_"), row["stats"]) for row in table["ranks"][0]["graph"]
    ]


def fields(data):
    """A protobuf message's fields."""
    at = 0

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
            if data[at - 1] < 128:
                return value

    while at < len(data):
        tag = varint()
        size = 0 if tag & 7 == 0 else 8 if tag & 7 == 1 else varint()
        at += size
        yield tag >> 3, varint() if tag & 7 == 0 else data[at - size : at]


def slices(name):
    """Each slice of a short trace: its begin, its end, its name, its sequence and its flow."""
    names, stacks = {}, defaultdict(list)
    for _, packet in fields((FOLDER / name / "perfetto-trace.proto").read_bytes()):
        packet = dict(fields(packet))
        names |= {
            it[1]: it[2].decode()
            for key, entry in fields(packet.get(12, b""))
            if key == 2
            for it in [dict(fields(entry))]
        }
        event = dict(fields(packet.get(11, b"")))
        stack = stacks[packet[10], event.get(11)]
        if event.get(9) == 1:
            stack.append((packet[8], names[event[10]], event.get(47)))
        elif event.get(9) == 2:
            begin, label, flow = stack.pop()
            yield begin, packet[8], label, packet[10], flow


def example():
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


def launch_cost():
    command, times = ["./launch.bin", 200_000, 0], defaultdict(list)
    for _ in range(5):
        times["alone"].append(float(call(*command)[0]))
        us, count = call(*command, CUDA_INJECTION64_PATH=str(FOLDER / "counter.so"))
        times["counter"].append(float(us))
        times["ours"].append(float(traced("launch", *command)[0]))
        assert int(count) == rows("launch", "gpu_kernels")[0][1]["count"] == command[1]
    us = {key: round(statistics.median(values), 2) for key, values in times.items()}
    check(f"a launch, us: {us}: {us['ours'] / us['counter']:.2f} times", us["ours"] <= 1.1 * us["counter"])


def background_share(pid):
    """The share of a core, in percent, that the threads which read the gauges take."""
    names = ("omnitrace-gauge\n", "omnitrace-files\n")
    tasks = [it for it in Path(f"/proc/{pid}/task").iterdir() if (it / "comm").read_text() in names]

    def used():
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)

    before = used()
    time.sleep(4)
    return (used() - before) / 4e7


def compile_exit():
    """torch.compile has a worker that forks while OpenBLAS has threads, and waits for it at exit."""

    def result_and_lag(name, *command):
        variables = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(FOLDER / f"{name}-cache")}
        pipe = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
        with subprocess.Popen(command, cwd=FOLDER, env=variables, **pipe) as process:
            result, printed = process.stdout.readline(), time.monotonic()
            try:
                process.wait(60)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, 9)
            return result, time.monotonic() - printed

    command = [sys.executable, HERE / "compile_exit.py"]
    (theirs, bare), (ours, lag) = (
        result_and_lag("bare", *command),
        result_and_lag("ours", *under_run("compile", *command)),
    )
    check(
        f"torch.compile ends {lag:.1f} s after its result, and {bare:.1f} s alone",
        ours == theirs != "" and lag < bare + 5,
    )


def pytorch():
    """The machine's speed drifts, so the contenders stay loaded and take turns."""
    command = [sys.executable, HERE / "train.py"]
    commands = {
        "alone": command,
        "counter": ["env", f"CUDA_INJECTION64_PATH={FOLDER}/counter.so", *command],
        "ours": under_run("torch", *command),
        "torch.profiler": [*command, "torch.json"],
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    workers = {key: subprocess.Popen(words, cwd=FOLDER, **pipes) for key, words in commands.items()}
    pids = {key: int(worker.stdout.readline()) for key, worker in workers.items()}
    seconds = Counter()
    for key, worker in list(workers.items()) * 20:
        worker.stdin.write("\n")
        seconds[key] += float(worker.stdout.readline())
    ratios = {key: round(value / seconds["alone"], 3) for key, value in seconds.items()}
    check(
        f"400 training steps, {seconds['alone']:.2f} s alone: {ratios}",
        ratios["ours"] <= min(1.15, ratios["torch.profiler"]),
    )
    share = background_share(pids["ours"])
    check(f"the gauges of the GPU and of the process: {share:.2f}% of a core", share <= 0.5 + 0.5)
    theirs = {key: worker.communicate()[0] for key, worker in workers.items()}["torch.profiler"]
    sizes = [(FOLDER / file).stat().st_size / 1e6 for file in ("torch/perfetto-trace.proto", "torch.json")]
    check(f"traces, MB: {sizes}", 5 * sizes[0] <= sizes[1])
    every = list(slices("torch"))
    (steps,) = [it for it in every if it[2] == "steps"]
    ours = Counter(it[2] for it in every if it[3] == 1 and steps[0] <= it[0] <= steps[1])
    kernels = sum(count for name, count in ours.items() if not name.startswith(("Copy", "Fill")))
    check(f"kernels in the steps: {kernels}, and {int(theirs)} by torch.profiler", kernels == int(theirs))


FOLDER.mkdir(parents=True, exist_ok=True)
strict = ["-O2", "-Xcompiler=-Wall,-Wextra,-Werror"]
link = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", "-lomnitrace"]
shutil.copy(HERE.parent.parent / "examples/cuda/transpose.cu", FOLDER)
call("nvcc", *strict, "transpose.cu", *link, "-o", "transpose.bin")
call("nvcc", *strict, HERE / "launch.cu", "-o", "launch.bin")
cupti = [f"-I{CUDA}/extras/CUPTI/include", f"-L{CUDA}/extras/CUPTI/lib64", "-lcupti"]
call("nvcc", *strict, "-shared", "-Xcompiler=-fPIC", HERE / "counter.cpp", *cupti, "-o", "counter.so")
print(*call("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"))
traced("gpu-bound", "./launch.bin", 20, 4_000_000)
traced("launch-bound", "./launch.bin", 1000, 0)
for part in (example, gauges, launch_cost, pytorch, compile_exit):
    if sys.argv[3:] and part.__name__ not in sys.argv[3:]:
        continue
    try:
        part()
    except Exception as error:
        check(f"{part.__name__}: {error!r}", False)
sys.exit(bool(failures))
