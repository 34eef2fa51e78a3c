"""Records each case and its twin several times, and keeps the journals of the run with the median time.

Usage: python -m corpus.record INSTALLATION ARCHIVE.tar.xz [CASE...]

Run it in a folder that `corpus.bundle` has made. It needs 5 cores. ROUNDS is the number of runs.
"""

import json
import os
import queue
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .cases import CASES, Case

ROUNDS = int(os.environ.get("ROUNDS", 5))
CORES_OF_A_CASE = 5
MOST_AT_ONCE = 3
VARIANTS = ("planted", "fixed")


@dataclass
class Run:
    folder: Path
    elapsed_ns: int
    threads: dict[str, int]


def output_of(command: list[str], case: Case, prefixes: list[Path]) -> str:
    variables = os.environ | {
        "LD_LIBRARY_PATH": ":".join(f"{it}/lib" for it in prefixes),
        "PATH": "".join(f"{it}/bin:" for it in prefixes) + os.environ["PATH"],
        "OMP_NUM_THREADS": str(case.team or 1),
        "UCX_TLS": "self,sm",
    }
    done = subprocess.run(
        ["timeout", "30", *command], env=variables, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def run_once(case: Case, variant: str, prefixes: list[Path], folder: Path) -> Run:
    launcher = f"mpiexec.hydra -hosts 127.0.0.1 -launcher fork -n {case.ranks}".split() if case.ranks else []
    flags = ["-o", str(folder), "--time-output=off", *(["--sample"] if case.sampled else [])]
    printed = output_of([*launcher, "omnitrace", "run", *flags, "--", case.name, variant], case, prefixes)
    (elapsed,) = re.findall(r"^elapsed (\d+)$", printed, re.MULTILINE)
    threads = re.findall(r"^thread (\S+) (\d+)$", printed, re.MULTILINE)
    return Run(folder, int(elapsed), {role: int(tid) for role, tid in threads})


def record(case: Case, prefixes: list[Path], scratch: Path, kept: Path) -> str:
    """Leaves the journals and `measured.json` in `kept`, for each variant. Returns a line about the times."""
    runs: dict[str, list[Run]] = {variant: [] for variant in VARIANTS}
    for number in range(ROUNDS):
        for variant in VARIANTS:
            runs[variant].append(run_once(case, variant, prefixes, scratch / f"{variant}-{number}"))
    line = f"{case.name:18}"
    for variant in VARIANTS:
        in_order = sorted(runs[variant], key=lambda run: run.elapsed_ns)
        median, times = in_order[ROUNDS // 2], [run.elapsed_ns for run in in_order]
        (kept / variant).mkdir(parents=True)
        for header in median.folder.rglob("header"):
            shutil.copytree(header.parent, kept / variant / header.parent.relative_to(median.folder))
        measured = {"elapsed_ns": median.elapsed_ns, "all_elapsed_ns": times, "threads": median.threads}
        (kept / variant / "measured.json").write_text(json.dumps(measured))
        line += (
            f" {variant} {median.elapsed_ns / 1e6:4.0f} ms ({times[0] / 1e6:.0f} to {times[-1] / 1e6:.0f})"
        )
    return line


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", 0
    return member


def record_all(bundle: Path, installation: Path, archive: Path, cases: list[Case]) -> bool:
    """Cases run side by side, each on cores of its own. Returns whether all of them ran."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < CORES_OF_A_CASE:
        print(
            f"With {len(cores)} cores the cases lack their planted causes, and have others.", file=sys.stderr
        )
    at_once = max(1, min(MOST_AT_ONCE, len(cores) // CORES_OF_A_CASE))
    free: queue.Queue[list[int]] = queue.Queue()
    for share in range(at_once):
        free.put(cores[share * len(cores) // at_once : (share + 1) * len(cores) // at_once])

    with tempfile.TemporaryDirectory(prefix="corpus-") as scratch, ThreadPoolExecutor(at_once) as pool:
        kept = Path(scratch, "kept")
        kept.mkdir()

        def on_free_cores(case: Case) -> bool:
            share = free.get()
            os.sched_setaffinity(0, share)
            try:
                times = record(case, [bundle, installation], Path(scratch, case.name), kept / case.name)
                print(times, file=sys.stderr)
                return True
            except RuntimeError as error:
                print(f"{case.name}: {error}", file=sys.stderr)
                return False
            finally:
                free.put(share)

        ran = list(pool.map(on_free_cores, cases))
        with tarfile.open(archive, "w:xz") as tar:
            for folder in sorted(kept.iterdir()):
                tar.add(folder, folder.name, filter=without_owner)
    return all(ran)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    if unknown := set(sys.argv[3:]) - {case.name for case in CASES}:
        sys.exit(f"no such case: {', '.join(sorted(unknown))}")
    chosen = [case for case in CASES if case.name in sys.argv[3:]] or CASES
    sys.exit(not record_all(Path.cwd(), Path(sys.argv[1]).resolve(), Path(sys.argv[2]), chosen))
