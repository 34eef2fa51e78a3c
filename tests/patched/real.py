"""Debian's builds of real programs, each with work that takes about `size` tenths of a second."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Real:
    package: str
    command: list[object]
    # The start of the name of the binary that does the work, and something that it prints.
    module: str
    prints: str
    varying: str = "^$"
    variables: dict[str, str] = field(default_factory=dict)


def words(folder: Path, lines: int) -> Path:
    chance = random.Random(1)
    known = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    (folder / "words").write_text("".join(" ".join(chance.choices(known, k=9)) + "\n" for _ in range(lines)))
    return folder / "words"


def sqlite(_: Path, size: int) -> Real:
    script = f"""
        create table t(k integer primary key, g integer, s text);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < {size * 35000})
        insert into t select i, i * 7919 % 1000, printf('%x', i * 2654435761) from n;
        create index by_s on t(s);
        select 'groups', count(*), max(m) from (select g, max(s) m from t group by g);
        select count(*), sum(length(a.s)) from t a join t b on a.s = b.s where a.g < 500;
    """
    return Real("sqlite3", ["/usr/bin/sqlite3", ":memory:", script], "libsqlite3", "groups|1000|")


def xz(folder: Path, size: int) -> Real:
    command = ["/usr/bin/xz", "--threads=1", "--stdout", words(folder, size * 3500)]
    return Real("xz-utils", command, "liblzma", "7zXZ")


def cpython(_: Path, size: int) -> Real:
    script = f"""
import collections, fractions, json, re, subprocess
counts = collections.Counter()
for n in range({size * 6000}):
    text = json.dumps({{"n": n, "third": str(fractions.Fraction(n, 3)), "tags": sorted({{n % 7, n % 11}})}})
    counts.update(re.findall(r"\\d+", text)[1:])
    try:
        json.loads(text)["tags"][1]
    except IndexError:
        counts["alike"] += 1
print("common", counts.most_common(3), subprocess.run(["/bin/true"]).returncode)
"""
    return Real("python3", ["/usr/bin/python3", "-I", "-c", script], "python3", "common [")


def lammps(_: Path, size: int) -> Real:
    command = ["/usr/bin/lmp", "-in", ROOT / "benches/lammps.in", "-var", "steps", size * 60, "-log", "none"]
    # Alone, Open MPI would start a daemon that listens on every interface.
    alone = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1"}
    return Real("lammps", command, "liblammps", "TotEng", r".*CPU = .*|(?s:Loop time.*)", alone)


def gdb(folder: Path, size: int) -> Real:
    """Each error of an expression is a C++ exception."""
    (folder / "errors.py").write_text(f"""
caught = 0
for n in range({size * 6000}):
    try:
        gdb.parse_and_eval(["1 / 0", "absent + 1", "(1 + ", "2 * 21"][n % 4])
    except gdb.error:
        caught += 1
print("caught", caught)
""")
    command = ["/usr/bin/gdb", "-nx", "-batch", "-x", folder / "errors.py"]
    return Real("gdb", command, "gdb", f"caught {size * 4500}\n")


def ripgrep(folder: Path, size: int) -> Real:
    files = [words(folder, 20000)] * (size * 24)
    command = ["/usr/bin/rg", "-j1", "--count-matches", "--no-filename", r"\b\w+e\w\s+\w{3,5}\b", *files]
    return Real("ripgrep", command, "rg", "\n")


PROGRAMS: dict[str, Callable[[Path, int], Real]] = {
    it.__name__: it for it in (lammps, sqlite, xz, cpython, gdb, ripgrep)
}
