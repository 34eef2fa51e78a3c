"""Usage: make stress. Kills a recording program at random moments, and forks it under load."""

import random
import re
import shutil
import struct
import subprocess
import tempfile
import time
from pathlib import Path

from recording import Recording, environment
from tools import ROOT, STRICT, TARGET, call

TIMES = 1000
THREADS = 8
STAGE = TARGET / "stage"
FOLDING = {"perfetto_buffer_size_kb": 1}
MODES = [{}, FOLDING, FOLDING | {"profile": "on"}, FOLDING | {"perfetto_fill_policy": "ring_buffer"}]


def kill(home, settings):
    shutil.rmtree(home / "out", ignore_errors=True)
    variables = environment(home, settings)
    with subprocess.Popen(
        [home / "endless", "0", "ended"], cwd=home, env=variables, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        time.sleep(random.uniform(0, 0.03))
        process.kill()
    ended = sum(struct.unpack(f"{THREADS}q", (home / "ended").read_bytes()))
    (home / "ended").unlink()
    run = Recording.make(home, [STAGE / "bin/omnitrace", "report", "out"])
    assert ended <= run.calls()["step"] <= ended + THREADS and not re.search("fault|may lack", run.stdout), (
        settings,
        ended,
        run.stdout,
    )
    return ended


with tempfile.TemporaryDirectory() as folder:
    home = Path(folder)
    for name in ("endless", "hostile"):
        link = [f"-I{STAGE}/include", f"-L{STAGE}/lib", f"-Wl,-rpath,{STAGE}/lib", "-lomnitrace", "-pthread"]
        call(
            [
                "cc",
                "-O2",
                *STRICT,
                f"-DTHREADS={THREADS}",
                ROOT / f"tests/c/{name}.c",
                *link,
                "-o",
                home / name,
            ]
        )
    for mode in MODES:
        regions = sum(kill(home, mode) for _ in range(TIMES))
        print(f"{TIMES} kills with {mode}: all {regions} ended regions were recovered", flush=True)
    shutil.rmtree(home / "out")
    settings = {"enabled": "on", "verbose": -1, "perfetto_buffer_size_kb": 10_000}
    run = Recording.make(home, [home / "hostile", "forks", TIMES], **settings)
    assert (run.calls()["child"], run.calls()["parent"], run.stdout) == (TIMES, 1, "buffered\n" * TIMES)
    print(f"{TIMES} forks: each child has its region, its status and its output")
