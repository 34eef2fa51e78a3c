"""Measures what patched functions cost, and prints it as Markdown.

Usage: python -m patched.bench TARGET_FOLDER [PART_OF_A_ROW...]
"""

import csv
import functools
import io
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .real import PROGRAMS, ROOT
from .turns import in_turns

CALLS = 10_000_000
# Tenths of a second for each real program.
SIZE = 40


@dataclass
class Row:
    name: str
    unit: str
    target: float | None


class Bench:
    def __init__(self, target: Path) -> None:
        self.floor, self.omnitrace = target / "release/floor", target / "stage/bin/omnitrace"
        self.folder = target / "bench-functions"
        self.folder.mkdir(exist_ok=True)

    def run(self, *words: object, **variables: str) -> tuple[float, str]:
        """The seconds from its start to its end, and its output."""
        started = time.perf_counter()
        environment = {"PATH": os.environ["PATH"], **variables}
        done = subprocess.run(
            [str(it) for it in words], cwd=self.folder, env=environment, capture_output=True
        )
        seconds = time.perf_counter() - started
        assert done.returncode == 0, done.stderr
        return seconds, done.stdout.decode(errors="replace")

    def patched(self, *words: object, **variables: str) -> tuple[float, str]:
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        return self.run(self.omnitrace, "run", "--functions", "-o", "out", "--", *words, **variables)

    def recorded(self, name: str = "") -> int:
        rows = csv.DictReader(io.StringIO(self.run(self.omnitrace, "report", "out", "--format=csv")[1]))
        return sum(int(it["calls"]) for it in rows if it["name"].startswith(name))

    def calls(self) -> Callable[[], list[float]]:
        source = ROOT / "benches/overhead/native/recursive.c"
        self.run("cc", "-O2", "-fno-optimize-sibling-calls", source, "-o", "recursive")

        def ns(output: tuple[float, str]) -> float:
            return float(output[1].split()[0])

        def measure() -> list[float]:
            program = ["./recursive", "bare", 1]
            floor, bare = ns(self.run(self.floor, "counter", 1, CALLS, ".")), ns(self.run(*program, CALLS))
            ours = ns(self.patched(*program, CALLS, OMNITRACE_THROTTLE_COUNT="0")) - bare
            assert self.recorded("descend") == CALLS
            shutil.rmtree(self.folder / "data", ignore_errors=True)
            peer = ns(
                self.run(*"uftrace record --no-libcall --no-event -d data -P .".split(), *program, CALLS // 5)
            )
            assert sum(it.stat().st_size for it in self.folder.glob("data/*.dat")) >= 32 * CALLS // 5
            throttled = ns(self.patched(*program, 20 * CALLS)) - ns(self.run(*program, 20 * CALLS))
            assert self.recorded("descend") < CALLS / 10
            return [floor, ours, ours / floor, peer - bare, ours / (peer - bare), throttled]

        return measure

    def starts(self) -> Callable[[], list[float]]:
        counts = [100_000, 400_000]
        body = ".p2align 4; .type f{0}, @function; f{0}: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16;"
        body += "mov %rdi, %rbx; test %edi, %edi; jz 1f; call f{1};"
        body += "1: imul ${0}, %rbx, %rcx; add %rcx, %rax; pop %rbx;"
        body += ".cfi_def_cfa_offset 8; ret; .cfi_endproc; .size f{0}, . - f{0}\n"
        for count in counts:
            main = '.globl main; main: xor %eax, %eax; ret; .section .note.GNU-stack, ""\n'
            (self.folder / "many.s").write_text("".join(body.format(n, n // 2) for n in range(count)) + main)
            self.run("cc", "many.s", "-o", f"many-{count}")

        def added(count: int) -> float:
            seconds = self.patched(f"./many-{count}")[0] - self.run(f"./many-{count}")[0]
            assert len(next(self.folder.glob("out/*/*/instrumented.txt")).read_text().splitlines()) > count
            return seconds

        def measure() -> list[float]:
            few, many = map(added, counts)
            return [few, many / few / (counts[1] / counts[0])]

        return measure

    def real(self, name: str) -> Callable[[], list[float]]:
        (self.folder / name).mkdir(exist_ok=True)
        program = PROGRAMS[name](self.folder / name, SIZE)
        alone = [str(it) for it in program.command]
        commands = [alone, [str(self.omnitrace), "run", "--functions", "-o", "out", "--", *alone]]

        def measure() -> list[float]:
            shutil.rmtree(self.folder / "out", ignore_errors=True)
            variables = {"PATH": os.environ["PATH"], **program.variables}
            (bare, wanted), (patched, printed) = in_turns(commands, self.folder, variables)
            assert re.sub(program.varying, "", printed) == re.sub(program.varying, "", wanted)
            assert self.recorded() > 1000
            return [patched / bare, patched - bare]

        return measure

    def groups(self) -> Iterator[tuple[list[Row], Callable[[], Callable[[], list[float]]]]]:
        """Rows that are measured together, and what prepares that."""
        calls = [Row("F", "ns", None), Row("Added to a call", "ns", None), Row("The same", "F", 1.6)]
        calls += [Row("Added by `uftrace -P`", "ns", None), Row("Ours against that", "times", 0.25)]
        yield [*calls, Row("Added to a throttled call", "ns", 2)], self.calls
        starts = [Row("Start and exit with 100,000 functions", "s", 1)]
        yield [*starts, Row("The same for each function, with 400,000", "times", 1.25)], self.starts
        for name in PROGRAMS:
            rows = [Row(f"Run time of {name}", "times", 1.1), Row("The time that this adds", "s", None)]
            yield rows, functools.partial(self.real, name)


def main(target: str, *chosen: str) -> int:
    has_missed = False
    print("\n| Patched functions | Median | Lowest to highest | Target |\n|---|---|---|---|")
    for rows, prepare in Bench(Path(target).resolve()).groups():
        if chosen and not any(part in row.name for part in chosen for row in rows):
            continue
        measure = prepare()
        rounds = [measure() for _ in range(int(os.environ.get("ROUNDS", "11")))]
        for row, figures in zip(rows, zip(*rounds, strict=True), strict=True):
            median = statistics.median(figures)
            is_missed = row.target is not None and median > row.target
            verdict = "" if row.target is None else f"{row.target} {row.unit}{', **missed**' * is_missed}"
            spread = f"{min(figures):.2f} to {max(figures):.2f}"
            print(f"| {row.name} | {median:.2f} {row.unit} | {spread} | {verdict} |", flush=True)
            has_missed |= is_missed
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
