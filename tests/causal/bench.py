"""Usage: bench.py INSTALLATION RUST_PROGRAM [ROW...]

Compares what `omnitrace causal` predicts for halving a function with what that really gains, and the time in
which it ranks that function first with Coz's.
"""

import json
import math
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().with_name("programs.c")
TOLERANCE = 5
COZ_SECONDS = 20


@dataclass
class Case:
    title: str
    program: str
    scenario: str
    dialled: str
    passes: int
    flags: tuple[str, ...] = ()


# The passes take about a fifth of a second.
CASES = [
    Case("Two unequal threads", "c", "unequal", "longer", 40),
    Case("A pipeline", "c", "pipeline", "parse", 200),
    Case("A lock convoy", "c", "convoy", "update", 200),
    Case("A barrier loop", "c", "barriers", "assemble", 80),
    Case("A server's latency", "c", "server", "look_up", 50, ("--latency", "request")),
    Case("A rayon job", "rust", "tiles", "load", 30),
    Case("A convoy on Rust's mutex", "rust", "convoy", "write_entry", 160),
    Case("Rust's channel", "rust", "channel", "encode", 160, ("--progress", "message")),
]


def real_gain(program, case):
    def ns(percent):
        words = [program, case.scenario, str(case.passes), str(percent)]
        return float(subprocess.run(words, capture_output=True, text=True, check=True).stderr.split()[0])

    return statistics.median(100 * (1 - ns(50) / ns(0)) for _ in range(7))


def ours(command, program, case, folder):
    """The seconds until the ranking and until all is settled, which ends the run; and the candidates."""
    words = [
        command,
        "causal",
        "-o",
        folder,
        *case.flags,
        "--",
        program,
        case.scenario,
        str(150 * case.passes),
    ]
    start, times = time.monotonic(), []
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as job:
        for line in job.stderr:
            if re.search(r"(settled|sure ranking) after", line):
                times.append(time.monotonic() - start)
            if "all is settled" in line or len(times) == 2:
                job.send_signal(signal.SIGTERM)
    times.append(time.monotonic() - start)
    report = subprocess.check_output([command, "report", folder, "--causal", "-f", "json"])
    return times[0], times[-1], json.loads(report)["candidates"]


def first_by_coz(experiments):
    """The line with the steepest gain, among those that have a baseline and two speed-ups."""
    sums = defaultdict(lambda: defaultdict(lambda: [0.0, 0.0]))
    for line, speedup, ns, count in experiments:
        sums[line][speedup][0] += ns
        sums[line][speedup][1] += count
    slopes = {}
    for line, by_speedup in sums.items():
        times = {speedup: ns / count for speedup, (ns, count) in by_speedup.items() if count}
        if times.get(0) and len(times) >= 3:
            slopes[line] = sum(it * (1 - ns / times[0]) for it, ns in times.items()) / sum(
                it * it for it in times
            )
    return max(slopes, key=slopes.get, default=None)


def seconds_of_coz(program, case, folder):
    """From when on its first line is the right one; None if it is not at the end."""
    profile = folder / f"{case.scenario}.coz"
    words = ["coz", "run", "-o", profile, "---", program, case.scenario, str(1000 * case.passes)]
    with subprocess.Popen(
        words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    ) as job:
        time.sleep(COZ_SECONDS)
        os.killpg(job.pid, signal.SIGKILL)
    experiments, last = [], {}
    for line in profile.read_text().splitlines():
        kind, *fields = line.split("\t")
        fields = dict(it.split("=", 1) for it in fields if "=" in it)
        if kind == "experiment":
            last = fields
        elif kind.endswith("-point") and ("latency" in kind) == ("--latency" in case.flags):
            ns = float(last["duration"]) * float(fields.get("difference", 1))
            count = int(fields.get("delta") or fields["arrivals"])
            experiments.append((int(last["selected"].rsplit(":", 1)[1]), float(last["speedup"]), ns, count))
    assert experiments, "Coz has made no experiment"
    right = 1 + [it.startswith(f"WORK({case.dialled},") for it in SOURCE.read_text().splitlines()].index(True)
    last_wrong = max(at for at in range(len(experiments) + 1) if first_by_coz(experiments[:at]) != right)
    return None if last_wrong == len(experiments) else COZ_SECONDS * (last_wrong + 1) / len(experiments)


def one_round(command, program, coz, case, folder):
    """The real gain, the predicted one and its error, our two times, and Coz's."""
    real = real_gain(program, case)
    ranked, settled, candidates = ours(command, program, case, folder)
    first = candidates[0]
    assert first["name"].split("::")[-1] == case.dialled, f"{first['name']} is ranked first"
    half = next(it for it in first["speedups"] if it["by_percent"] == 50)
    gain, error = half["program_percent"], half["high_percent"] - half["program_percent"]
    theirs = (seconds_of_coz(coz, case, folder) or COZ_SECONDS) if coz else math.inf
    return real, gain, error, ranked, settled, theirs


def main(installation, rust, rows, folder):
    compile = ["cc", "-O2", "-Wall", "-Wextra", "-Werror", SOURCE, "-pthread", "-o"]
    link = [
        f"-I{installation}/include",
        f"-L{installation}/lib",
        f"-Wl,-rpath,{installation}/lib",
        "-lomnitrace",
    ]
    subprocess.run([*compile, folder / "c", "-g", *link], check=True)
    has_coz = shutil.which("coz") and (not rows or "Coz" in rows)
    if has_coz:
        old_dwarf = ["-gdwarf-4", "-gstrict-dwarf", "-gno-variable-location-views"]
        subprocess.run([*compile, folder / "coz", "-DCOZ", *old_dwarf, "-ldl"], check=True)
    print("\n| Program | Real gain | Predicted | Ranked after | Settled after | Coz is right after |")
    print("|---|---|---|---|---|---|")
    has_missed = False
    for number, case in enumerate(CASES):
        if rows - {"Coz"} and case.scenario not in rows:
            continue
        program = folder / "c" if case.program == "c" else rust
        coz = folder / "coz" if has_coz and case.program == "c" else None
        rounds = [
            one_round(installation / "bin/omnitrace", program, coz, case, folder / f"{number}-{at}")
            for at in range(int(os.environ.get("ROUNDS", "3")))
        ]
        real, gain, error, ranked, settled, theirs = map(statistics.median, zip(*rounds, strict=True))
        is_right, is_soon = abs(gain - real) <= TOLERANCE, 2 * ranked <= theirs
        cells = [case.title, f"{real:.1f}%", f"{gain:.1f}% ± {error:.1f}" + ", **missed**" * (not is_right)]
        cells += [f"{ranked:.1f} s" + ", **missed**" * (not is_soon), f"{settled:.1f} s"]
        cells.append("" if not coz else f"{theirs:.1f} s" if theirs < COZ_SECONDS else f"not {COZ_SECONDS} s")
        print(f"| {' | '.join(cells)} |", flush=True)
        has_missed |= not (is_right and is_soon)
    return has_missed


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="causal-") as scratch:
        sys.exit(main(*(Path(it).resolve() for it in sys.argv[1:3]), set(sys.argv[3:]), Path(scratch)))
