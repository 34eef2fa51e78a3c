"""NCCL with two ranks under torchrun. They share the GPU, and pass for two hosts on loopback."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import time

from .running import FOLDER, check, script, tool, under_run


def job(fault):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--master-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    command = under_run(f"nccl-{fault}", *torchrun, script("two_ranks.py")[1], fault)
    command = [str(it) for it in command if it != "--use-pid=off"]
    variables = os.environ | {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1", "OMP_NUM_THREADS": "1"}
    return subprocess.Popen(command, cwd=FOLDER, env=variables, stdout=subprocess.PIPE, text=True)


def late_rank():
    seconds, findings = {}, {}
    for fault in ("none", "late"):
        seconds[fault] = float(job(fault).communicate(timeout=100)[0])
        findings[fault] = json.loads(tool("explain", f"nccl-{fault}", "-f", "json"))["findings"]
    print(
        tool("report", "nccl-late", "--top", "12"), tool("explain", "nccl-late"), tool("explain", "nccl-none")
    )
    first, lost = findings["late"][0], seconds["late"] - seconds["none"]
    check(
        f"{first['text']} It would save {first['saving_ns'] / 1e9:.2f} s, and does save {lost:.2f} s",
        (first["rank"], first["region"]) == (1, "load") and abs(first["saving_ns"] / 1e9 / lost - 1) < 0.2,
    )
    paths = [row["path"] for row in csv.DictReader(tool("report", "nccl-late", "-f", "csv").splitlines())]
    check("NCCL's ranges end", "ncclAllReduce" in paths and "ncclCommInitRankConfig" in paths)
    check("an even job has no late rank", all(it["region"] != "load" for it in findings["none"]))


def absent_rank():
    with job("hang") as hung:
        pids = [int(hung.stdout.readline()) for _ in range(2)]
        time.sleep(3)
        last_line = tool("report", "nccl-hang").splitlines()[-1]
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
    check(
        last_line,
        re.search(r"rank 1 \(pid \d+\) never entered AllReduce .* rank 0 had been in it", last_line),
    )
