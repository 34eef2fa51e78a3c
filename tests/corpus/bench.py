"""Compares the saving that `omnitrace explain` predicts for each case with its twin's real one.

Usage: python -m corpus.bench INSTALLATION [ARCHIVE.tar.xz]

Without an archive it records the cases.
"""

import sys
import tempfile
from pathlib import Path

from .bundle import compile_all
from .cases import CASES, workers_here
from .findings import STORED, explain, fault_of_first, fault_of_twin, unpack
from .record import VARIANTS, Recorder

TOLERANCE = 0.1


def recorded(installation: Path, scratch: Path) -> Path:
    (scratch / "bin").mkdir()
    compile_all(installation, scratch / "bin", workers_here())
    recorder = Recorder(scratch, installation, scratch, workers_here())
    recorder.record(CASES)
    recorder.pack(scratch / STORED.name)
    return scratch / STORED.name


def print_rows(installation: Path, journals: Path, may_lack_cases: bool) -> bool:
    """Returns whether every case met the target."""
    print("\n| Planted cause | Real saving | Predicted | Error | Target |\n|---|---|---|---|---|")
    met = True
    for case in CASES:
        if not (journals / case.name).exists():
            met &= may_lack_cases
            continue
        planted, twin = (
            explain(installation / "bin/omnitrace", journals / case.name / it) for it in VARIANTS
        )
        real = planted.elapsed_ns - twin.elapsed_ns
        predicted = planted.findings[0]["saving_ns"] if planted.findings else 0
        error = predicted / real - 1
        fault = fault_of_first(case, planted) or fault_of_twin(case, twin)
        missed = f", **{fault or 'missed'}**" if fault or abs(error) > TOLERANCE else ""
        figures = f"{real / 1e6:.0f} ms | {predicted / 1e6:.0f} ms | {error:+.1%} | {TOLERANCE:.0%}"
        print(f"| `{case.name}` | {figures}{missed} |")
        met &= not missed
    return met


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    installation, *given = (Path(word).resolve() for word in sys.argv[1:])
    with tempfile.TemporaryDirectory(prefix="corpus-") as scratch:
        archive = given[0] if given else recorded(installation, Path(scratch))
        sys.exit(not print_rows(installation, unpack(archive, Path(scratch, "journals")), bool(given)))
