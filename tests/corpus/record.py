"""Records each case and its twin several times, and keeps the journals of the run with the median time.

Run it in a folder that `corpus.bundle` has made. It needs a core for each worker.
"""

import argparse
import json
import math
import os
import queue
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from .cases import CASES, Case

MOST_AT_ONCE = 3
SECONDS_OF_A_RUN = 12
VARIANTS = ("planted", "fixed")


@dataclass
class Run:
    folder: Path
    elapsed_ns: int
    threads: dict[str, int]

    def keep(self, folder: Path, times: list[int]) -> None:
        """Copies its journals there, beside what the program itself has measured."""
        for header in self.folder.rglob("header"):
            shutil.copytree(header.parent, folder / header.parent.relative_to(self.folder))
        measured = {"elapsed_ns": self.elapsed_ns, "all_elapsed_ns": times, "threads": self.threads}
        (folder / "measured.json").write_text(json.dumps(measured))


@dataclass
class Recorder:
    """Runs the cases round after round, side by side on cores of their own."""

    bundle: Path
    installation: Path
    scratch: Path
    workers: int
    # Of each case, the runs of both variants in each round.
    rounds: dict[Case, list[list[Run]]] = field(default_factory=dict)
    failures: list[Case] = field(default_factory=list)

    def output_of(self, command: list[str], case: Case) -> str:
        prefixes = [self.bundle, self.installation]
        variables = os.environ | {
            "LD_LIBRARY_PATH": ":".join(f"{it}/lib" for it in prefixes),
            "PATH": "".join(f"{it}/bin:" for it in prefixes) + os.environ["PATH"],
            "OMP_NUM_THREADS": str(case.team or 1),
            "UCX_TLS": "self,sm",
        }
        if case.sleeps:
            # These may have more threads than there are cores.
            variables["OMP_WAIT_POLICY"] = "passive"
        # A file, since a pipe would be held open by any process that is left behind.
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            limited = ["timeout", "--kill-after=1", str(SECONDS_OF_A_RUN), *command]
            status = subprocess.call(
                limited, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            output.seek(0)
            printed = output.read()
        if status:
            raise RuntimeError(f"{' '.join(command)} exited with {status}\n{printed}")
        return printed

    def run(self, case: Case, variant: str, folder: Path) -> Run:
        launcher = f"mpiexec.hydra -hosts 127.0.0.1 -launcher fork -n {case.ranks}" if case.ranks else ""
        flags = ["-o", str(folder), "--time-output=off", "--verbose=-1", *["--sample"] * case.sampled]
        printed = self.output_of(
            [*launcher.split(), "omnitrace", "run", *flags, "--", case.name, variant], case
        )
        elapsed = re.search(r"^elapsed (\d+)$", printed, re.MULTILINE)
        if not elapsed or not any(folder.rglob("header")):
            raise RuntimeError(f"it has left no time or no journal\n{printed}")
        threads = re.findall(r"^thread (\S+) (\d+)$", printed, re.MULTILINE)
        return Run(folder, int(elapsed[1]), {role: int(tid) for role, tid in threads})

    def record(self, cases: list[Case], rounds: int = 5, seconds: float = math.inf) -> None:
        """Starts no round after `seconds`, and none of a case that has failed twice."""
        cores, deadline = sorted(os.sched_getaffinity(0)), time.monotonic() + seconds
        if len(cores) < self.workers:
            sys.exit(f"{self.workers} workers need as many cores, and there are {len(cores)}")
        at_once = max(1, min(MOST_AT_ONCE, len(cores) // (self.workers + 1)))
        free: queue.Queue[list[int]] = queue.Queue()
        for share in range(at_once):
            free.put(cores[share * len(cores) // at_once : (share + 1) * len(cores) // at_once])

        def one_round(case: Case, number: int) -> None:
            if time.monotonic() > deadline or self.failures.count(case) > 1:
                return
            share = free.get()
            os.sched_setaffinity(0, share)
            try:
                runs = [self.run(case, it, self.scratch / f"{case.name}-{it}-{number}") for it in VARIANTS]
                self.rounds.setdefault(case, []).append(runs)
            except (RuntimeError, OSError) as error:
                print(f"{case.name}: {error}")
                self.failures.append(case)
            finally:
                free.put(share)

        with ThreadPoolExecutor(at_once) as pool:
            for done in [
                pool.submit(one_round, case.sized(self.workers), number)
                for number in range(rounds)
                for case in cases
            ]:
                done.result()

    def pack(self, archive: Path) -> None:
        """Writes CASE/VARIANT for the median run."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as kept, tarfile.open(archive, "w:xz") as tar:
            for case, rounds in sorted(self.rounds.items(), key=lambda it: it[0].name):
                for variant, runs in zip(VARIANTS, zip(*rounds, strict=True), strict=True):
                    in_order = sorted(runs, key=lambda run: run.elapsed_ns)
                    times = [it.elapsed_ns for it in in_order]
                    in_order[len(runs) // 2].keep(Path(kept, case.name, variant), times)
                tar.add(Path(kept, case.name), case.name, filter=without_owner)

    def print_times(self) -> None:
        for case, rounds in self.rounds.items():
            times = [sorted(run.elapsed_ns // 10**6 for run in runs) for runs in zip(*rounds, strict=True)]
            print(f"{case.name:18} planted {times[0]} ms, fixed {times[1]} ms")


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", 0
    return member


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("installation", type=Path)
    parser.add_argument("archive", type=Path, help="the .tar.xz to write")
    parser.add_argument("--case", action="append", choices=[case.name for case in CASES], metavar="NAME")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no round after this time")
    options = parser.parse_args()
    cases = [case for case in CASES if not options.case or case.name in options.case]
    with tempfile.TemporaryDirectory(prefix="corpus-") as scratch:
        workers = int(Path("workers").read_text())
        recorder = Recorder(Path.cwd(), options.installation.resolve(), Path(scratch), workers)
        recorder.record(cases, options.rounds, options.seconds)
        recorder.print_times()
        recorder.pack(options.archive)
    return len(recorder.rounds) == len(cases) and not recorder.failures


if __name__ == "__main__":
    sys.exit(not main())
