"""Compares what `omnitrace explain --what-if` predicts with the speed-up of a program that is really dialled.

Usage: python -m corpus.what_if INSTALLATION

The prediction comes from a recording at 0%. The real speed-ups are by the program's own clock, unrecorded.
"""

import json
import os
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from launchers import mpirun
from recording import Recording
from tools import STRICT, call, need, need_libomp

from .cases import FOLDER

TOLERANCE_POINTS = 5
# With the first `solve` stays the slowest, and with the second it does not.
PERCENTS = (20, 80)


@dataclass(frozen=True)
class Dialled:
    shape: str
    ranks: int = 0
    how: str = "compute"
    steps: int = 40
    ms: float = 1

    def command(self, program: Path, percent: int, *before: str | Path) -> list[object]:
        launcher = mpirun("mpich", self.ranks) if self.ranks else []
        return [*launcher, *before, program, self.shape, self.how, self.steps, self.ms, percent]

    def __str__(self) -> str:
        workers = f"{self.ranks} ranks" if self.ranks else "2 threads"
        manner = {"compute": "", "sleep": " that sleep", "unmarked": ", by samples"}[self.how]
        return f"`{self.shape}`, {workers}{manner}"


ROWS = [
    *(Dialled(shape, 2) for shape in ("allreduce", "halo", "pipeline", "rooted")),
    Dialled("allreduce", 2, "unmarked", steps=500, ms=0.2),
    Dialled("halo", 4, "sleep", steps=20, ms=2),
    *(Dialled(shape) for shape in ("barrier", "queue", "lock", "openmp")),
]


def compile_dialled(installation: Path, folder: Path) -> Path:
    need("mpicc.mpich", "libmpich-dev")
    need("clang", "clang")
    need_libomp()
    places = [f"-I{installation}/include", f"-L{installation}/lib", f"-Wl,-rpath,{installation}/lib"]
    flags = ["-O2", "-g", "-fopenmp", *STRICT, *places, "-lomnitrace", "-o", folder / "dialled"]
    call(["env", "MPICH_CC=clang", "mpicc.mpich", FOLDER / "dialled.c", *flags])
    return folder / "dialled"


def one_round(row: Dialled, omnitrace: Path, program: Path) -> list[tuple[float, float]]:
    """The real and the predicted speed-up for each percentage, in percent of the program's own time."""
    with tempfile.TemporaryDirectory(dir=program.parent) as home:

        def output_of(command: list[object], **settings: str) -> str:
            return Recording.make(Path(home), command, **settings).stdout

        def elapsed_ns(command: list[object], **settings: str) -> int:
            return int(re.findall(r"^elapsed (\d+)$", output_of(command, **settings), re.MULTILINE)[0])

        def saving_ns(percent: int) -> int:
            words = [omnitrace, "explain", "out", "--format=json", f"--what-if=solve={percent}"]
            return json.loads(output_of(words))["saving_ns"]

        before, *after = (elapsed_ns(row.command(program, it), enabled="false") for it in (0, *PERCENTS))
        sample = ["--sample"] * (row.how == "unmarked")
        recorded = elapsed_ns(row.command(program, 0, omnitrace, "run", *sample, "--"))
        pairs = zip(PERCENTS, after, strict=True)
        return [(100 * (1 - ns / before), 100 * saving_ns(percent) / recorded) for percent, ns in pairs]


def print_rows(installation: Path, scratch: Path) -> bool:
    """Returns whether every row met the target."""
    program, met = compile_dialled(installation, scratch), True
    print("\n| Program | `solve` shorter by | Real speed-up | Predicted | Error in points | Target |")
    print("|---|---|---|---|---|---|")
    for row in ROWS:
        count = int(os.environ.get("ROUNDS", 5))
        rounds = [one_round(row, installation / "bin/omnitrace", program) for _ in range(count)]
        for percent, pairs in zip(PERCENTS, zip(*rounds, strict=True), strict=True):
            real, predicted = map(median, zip(*pairs, strict=True))
            is_met = abs(predicted - real) <= TOLERANCE_POINTS
            figures = f"{real:.1f}% | {predicted:.1f}% | {predicted - real:+.1f} | {TOLERANCE_POINTS}"
            print(f"| {row} | {percent}% | {figures}{'' if is_met else ', **missed**'} |", flush=True)
            met &= is_met
    return met


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="what-if-") as scratch:
        sys.exit(not print_rows(Path(sys.argv[1]).resolve(), Path(scratch)))
