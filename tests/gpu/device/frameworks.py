"""Programs that compile or capture their work give the same results as bare, and exit as promptly."""

import os
import re
import subprocess
import time

from .running import FOLDER, check, rows, script, under_run


def result_and_lag(name, *command):
    variables = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(FOLDER / f"{name}-cache")}
    pipe = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, cwd=FOLDER, env=variables, **pipe) as process:
        result, printed = process.stdout.readline(), time.monotonic()
        try:
            process.wait(60)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, 9)
        return result.strip(), time.monotonic() - printed


def as_bare(name, file):
    command = script(file)
    theirs, bare = result_and_lag(f"{name}-bare", *command)
    ours, lag = result_and_lag(name, *under_run(name, *command, flags=["--sample"]))
    check(
        f"{name} gives {ours}, and ends {lag:.1f} s later; alone {theirs} and {bare:.1f} s",
        ours == theirs != "" and lag < bare + 5,
    )


def jax():
    as_bare("jax", "jax_steps.py")
    names = [name for name, _ in rows("jax", "wall_clock")]
    with_ids = [name for name in names if re.search(r"\bid=|_id=", name)]
    has_ranges = any(name.startswith("XlaModule") for name in names)
    check(f"JAX has {len(names)} rows, and ids in {with_ids[:3]}", has_ranges and not with_ids)


def compile_exit():
    """torch.compile has a worker that forks while OpenBLAS has threads, and waits for it at exit."""
    as_bare("compile", "compile_exit.py")


def graphs():
    as_bare("graphs", "graphs.py")
    count = sum(stats["count"] for name, stats in rows("graphs", "gpu_kernels") if "tanh_kernel" in name)
    check(f"one step and 200 replays have {count} of its kernel", count == 201)
