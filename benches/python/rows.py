"""Usage: rows.py INTERPRETER. Measures what a Python call costs with the wheel, and prints it as Markdown."""

import csv
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = HERE.parent.parent / "target"
FOLDER = TARGET / "bench-python"
CALLS = 1_000_000
MODES = ["callback", "traced", "cProfile", "VizTracer", "decorated", "dormant"]


def output(*words: object, **variables: str) -> str:
    environment = {"PATH": os.environ["PATH"], **variables} if variables else None
    return subprocess.check_output([str(it) for it in words], cwd=FOLDER, env=environment, text=True)


def prepare(interpreter: str) -> Path:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    output(interpreter, "-m", "venv", "venv")
    python = FOLDER / "venv/bin/python"
    pinned = [
        it for it in (TARGET.parent / "tests/requirements.txt").read_text().split() if "viztracer==" in it
    ]
    wheel = max(TARGET.glob("wheels/*.whl"), key=os.path.getmtime)
    output(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", wheel, *pinned)
    headers = output(python, "-c", "import sysconfig; print(sysconfig.get_path('include'))").strip()
    flags = "-O2 -Wall -Wextra -Werror -shared -fPIC -o callback.so".split()
    output("cc", *flags, f"-I{headers}", HERE / "callback.c")
    return python


def added_ns(python: Path, mode: str, under_run: bool = False) -> float:
    """Also checks that every call was recorded, or that nothing was."""
    out = FOLDER / "out"
    shutil.rmtree(out, ignore_errors=True)
    settings = {"OUTPUT_PATH": str(out), "THROTTLE_COUNT": "0", "VERBOSE": "-1"}
    variables = {f"OMNITRACE_{key}": value for key, value in settings.items()}
    launcher = [python.with_name("omnitrace"), "run", "--"] if under_run else []
    program = [*launcher, python, HERE / "contender.py", mode, CALLS]
    figure = float(output(*program, PYTHONPATH=str(FOLDER), **variables))
    assert out.exists() == (mode in ("traced", "decorated")), mode
    if out.exists():
        rows = csv.DictReader(
            output(python.with_name("omnitrace"), "report", out, "--format=csv").splitlines()
        )
        assert sum(int(it["calls"]) for it in rows if it["name"] == "empty") == CALLS, mode
    return figure


def one_round(python: Path) -> dict[str, float]:
    floor = output(TARGET / "release/floor", "counter", 1, 10 * CALLS, FOLDER).split()[0]
    figures = {mode: added_ns(python, mode, under_run=mode == "traced") for mode in MODES}
    return figures | {"F": float(floor), "alone": added_ns(python, "traced")}


def main(interpreter: str) -> int:
    python = prepare(interpreter)
    rounds = [one_round(python) for _ in range(int(os.environ.get("ROUNDS", "15")))]
    rows: list[tuple[str, list[float], str, float | None]] = [
        ("F", [it["F"] for it in rounds], "ns", None),
        (
            "Added to a call by native callbacks that do nothing",
            [it["callback"] for it in rounds],
            "ns",
            None,
        ),
        ("Added to a call traced under the command", [it["traced"] for it in rounds], "ns", None),
        ("That beyond the callbacks", [(it["traced"] - it["callback"]) / it["F"] for it in rounds], "F", 2),
        ("That against cProfile", [it["traced"] / it["cProfile"] for it in rounds], "times", 1),
        ("That against VizTracer", [it["traced"] / it["VizTracer"] for it in rounds], "times", 1),
        ("Added to a call traced without the command", [it["alone"] for it in rounds], "ns", None),
        ("Added to a decorated call", [it["decorated"] for it in rounds], "ns", None),
        ("Added to a decorated call, dormant", [it["dormant"] for it in rounds], "ns", 50),
    ]
    print(f"\n| {output(python, '--version').strip()} | Median | Range | Target |\n|---|---|---|---|")
    has_missed = False
    for name, figures, unit, target in rows:
        median = statistics.median(figures)
        is_missed = target is not None and median > target
        verdict = "" if target is None else f"{target} {unit}{', missed' * is_missed}"
        print(f"| {name} | {median:.2f} {unit} | {min(figures):.2f} to {max(figures):.2f} | {verdict} |")
        has_missed |= is_missed
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
