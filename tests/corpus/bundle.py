"""Builds the programs into a folder that also runs on a machine without MPI or compilers.

Usage: python -m corpus.bundle INSTALLATION FOLDER WORKERS
"""

import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .cases import CASES, FOLDER, Case

# Every machine has these, or gets them from the installation that records.
NOT_CARRIED = re.compile(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|omnitrace)\.so")
LAUNCHER = ["mpiexec.hydra", "hydra_pmi_proxy"]


def output_of(*command: str | Path) -> str:
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, cwd=FOLDER / "programs"
    ).stdout


def compile_case(case: Case, installation: Path, folder: Path, workers: int) -> None:
    common: list[str | Path] = ["-o", folder / case.name, case.source]
    if case.source.endswith(".rs"):
        output_of(
            "env",
            f"WORKERS={workers}",
            "rustc",
            "--edition=2024",
            "-O",
            "-Dwarnings",
            "-Cstrip=debuginfo",
            *common,
        )
        return
    common += [
        f"-DWORKERS={workers}",
        "-O2",
        "-g",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-pthread",
        f"-ffile-prefix-map={case.path.parent}=.",
    ]
    if case.has_marks:
        common += [f"-I{installation}/include", f"-L{installation}/lib", "-lomnitrace"]
    if case.ranks:
        common += output_of("pkg-config", "--cflags-only-I", "--libs-only-L", "mpich").split() + ["-lmpich"]
    if case.team:
        output_of("clang", "-fopenmp", *common)
    elif case.source.endswith(".cpp"):
        output_of("c++", "-std=c++17", *common)
    else:
        output_of("cc", *common)


def compile_all(installation: Path, folder: Path, workers: int) -> None:
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda case: compile_case(case, installation, folder, workers), CASES))


def bundle(installation: Path, folder: Path, workers: int) -> None:
    programs, libraries = folder / "bin", folder / "lib"
    for it in (programs, libraries, folder / "corpus"):
        it.mkdir(parents=True, exist_ok=True)
    compile_all(installation, programs, workers)
    (folder / "workers").write_text(str(workers))
    for name in LAUNCHER:
        shutil.copy(shutil.which(name) or sys.exit(f"needs {name}, from the system package mpich"), programs)
    for name, path in set(re.findall(r"(\S+) => (/\S+)", output_of("ldd", *programs.iterdir()))):
        if not NOT_CARRIED.match(name):
            shutil.copy(path, libraries / name)
    for script in ("__init__.py", "cases.py", "record.py"):
        shutil.copy(FOLDER / script, folder / "corpus")
    shutil.copytree(FOLDER / "programs", folder / "corpus/programs", dirs_exist_ok=True)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    bundle(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), int(sys.argv[3]))
