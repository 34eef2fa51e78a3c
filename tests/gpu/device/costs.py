"""What recording costs, against CUPTI clients that do nothing with what they get.

Processes differ by a few percent for their whole lives, and the machine's speed drifts. So each contender
has several processes, and all stay loaded and take turns.
"""

import re
import statistics
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from .running import CUDA, FOLDER, HERE, build, check, rows, script, slices, under_run


def contenders(name, command, copies):
    """The counter has records of kernels and calls. The floor has our records, and empty callbacks."""
    cupti = [f"-I{CUDA}/extras/CUPTI/include", f"-L{CUDA}/extras/CUPTI/lib64", "-lcupti"]
    build(HERE / "counter.cpp", "counter.so", "-shared", "-Xcompiler=-fPIC", *cupti)
    source = (HERE.parent.parent / "omnitrace-core/src/source/gpu/nvidia/cupti.rs").read_text()
    trivial = ",".join(re.findall(r'"(\w+)"', re.search(r"const TRIVIAL.*?\];\n", source, re.DOTALL)[0]))
    client = ["env", f"CUDA_INJECTION64_PATH={FOLDER}/counter.so"]
    starts = {"alone": [], "counter": client, "floor": [*client, f"CALLBACKS_BUT=,{trivial},"]}
    return {
        (key, copy): under_run(f"{name}{copy}", *command) if key == "ours" else [*starts[key], *command]
        for copy in range(max(copies.values()))
        for key in copies
        if copy < copies[key]
    }


def take_turns(commands, rounds):
    """Gives the processes, their ids, and each one's figure in each round."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    workers = {key: subprocess.Popen(map(str, words), cwd=FOLDER, **pipes) for key, words in commands.items()}
    pids = {key: int(worker.stdout.readline()) for key, worker in workers.items()}
    figures = defaultdict(list)
    for key, worker in list(workers.items()) * rounds:
        worker.stdin.write("\n")
        figures[key].append(float(worker.stdout.readline()))
    return workers, pids, figures


def summary(figures):
    """Each contender's mean over its processes' means, and the standard error of that."""
    means = defaultdict(list)
    for (key, _), values in figures.items():
        means[key].append(statistics.mean(values))
        print(f"       {key}: mean {means[key][-1]:.4g}, turns from {min(values):.4g} to {max(values):.4g}")
    return {
        key: (statistics.mean(it), statistics.pstdev(it) / max(len(it) - 1, 1) ** 0.5)
        for key, it in means.items()
    }


def check_ratio(what, means, base, most):
    (ours, our_error), (theirs, their_error) = means["ours"], means[base]
    error = ours / theirs * ((our_error / ours) ** 2 + (their_error / theirs) ** 2) ** 0.5
    figures = ", ".join(f"{key} {it[0]:.4g}" for key, it in means.items())
    check(f"{what}: {figures}: {ours / theirs:.3f} +- {error:.3f} times the {base}", ours <= most * theirs)


def launch_cost():
    build(HERE / "launch.cu", "launch.bin")
    copies, rounds, launches = {"alone": 2, "counter": 8, "floor": 2, "ours": 8}, 6, 50_000
    workers, _, figures = take_turns(
        contenders("launch", ["./launch.bin", launches, 0, "turns"], copies), rounds
    )
    for (key, copy), worker in workers.items():
        printed = worker.communicate()[0]
        count = rows(f"launch{copy}", "gpu_kernels")[0][1]["count"] if key == "ours" else printed
        assert key == "alone" or int(count) == (rounds + 1) * launches, (key, count)
    check_ratio("a launch, us", summary(figures), "counter", 1.1)


def background_share(pid):
    """The share of a core, in percent, that the threads which read the gauges and flush take."""
    names = ("omnitrace-gauge\n", "omnitrace-files\n", "omnitrace-gpu\n")
    tasks = [it for it in Path(f"/proc/{pid}/task").iterdir() if (it / "comm").read_text() in names]

    def used():
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)

    before = used()
    time.sleep(4)
    return (used() - before) / 4e7


def pytorch():
    command = script("train.py")
    commands = contenders("torch", command, {"alone": 7, "floor": 7, "ours": 7})
    for copy in range(7):
        commands["sampled", copy] = under_run(f"sampled{copy}", *command, flags=["--sample"])
    workers, pids, figures = take_turns(commands | {("torch.profiler", 0): [*command, "torch.json"]}, 10)
    means = summary(figures)
    check_ratio("20 training steps, s", means, "floor", 1.02)
    check_ratio(
        "with samples of Python's stacks", {"ours": means["sampled"], "bare": means["alone"]}, "bare", 1.2
    )
    share = background_share(pids["ours", 0])
    check(f"the gauges and the flushes: {share:.2f}% of a core", share <= 0.5 + 0.5)
    for worker in workers.values():
        worker.stdin.close()
    theirs = {key: (worker.stdout.read(), worker.wait())[0] for key, worker in workers.items()}[
        "torch.profiler", 0
    ]
    sizes = [(FOLDER / file).stat().st_size / 1e6 for file in ("torch0/perfetto-trace.proto", "torch.json")]
    check(f"traces, MB: {sizes}", 5 * sizes[0] <= sizes[1])
    every = list(slices("torch0"))
    (steps,) = [it for it in every if it[2] == "steps"]
    within = [it for it in every if it[3] == 1 and steps[0] <= it[0] <= steps[1]]
    times = [end - begin for begin, end, name, *_ in within if not name.startswith(("Copy", "Fill"))]
    count, ms = map(float, theirs.split())
    check(
        f"the steps have {len(times)} kernels in {sum(times) / 1e6:.1f} ms; by torch.profiler {theirs}",
        len(times) == count and abs(sum(times) / 1e6 / ms - 1) < 0.01,
    )
