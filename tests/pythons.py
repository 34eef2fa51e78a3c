"""Fresh Python environments with the wheel that `make test` has built, and what scripts record in them."""

import csv
import functools
import io
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from recording import Recording
from tools import ROOT, TARGET, call

SCRIPTS = ROOT / "tests/python"


@functools.cache
def interpreters():
    """Each CPython from 3.10 on that is on the path or under pyenv, by its minor version."""
    pyenv = sorted(Path.home().glob(".pyenv/versions/3.1[0-9].*/bin/python"))
    on_path = filter(None, (shutil.which(f"python3.{minor}") for minor in range(10, 20)))
    question = "import sys, venv; assert not sys.abiflags; print(sys.version_info.minor)"
    found = {}
    for program in [sys.executable, *pyenv, *on_path]:
        answer = subprocess.run([program, "-c", question], capture_output=True, text=True)
        if answer.returncode == 0:
            found.setdefault(int(answer.stdout), program)
    return dict(sorted(found.items()))


def versions():
    """The oldest and the newest. `make stress` has those between."""
    minors = list(interpreters())
    return [
        pytest.param(minor, id=f"3.{minor}", marks=[pytest.mark.stress] * (minor in minors[1:-1]))
        for minor in minors
    ]


def wheel():
    version = call([ROOT / "packaging/version"]).strip()
    found = list(TARGET.glob(f"wheels/omnitrace_sdk-{version}-*.whl"))
    assert len(found) == 1, "run `make wheel`"
    return found[0]


def install(folder, interpreter, *requirements):
    """Makes an environment in the folder, and returns its `bin`."""
    call([interpreter, "-m", "venv", "--without-pip", folder])
    call(
        [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "-q", *requirements],
        cwd=folder,
    )
    return folder / "bin"


@functools.cache
def environment_of(minor, base):
    programs = install(
        base / f"python3.{minor}", interpreters()[minor], "--no-index", "--no-compile", wheel()
    )
    if minor == sys.version_info.minor:
        # It borrows pandas and mypy from the tests.
        (packages,) = programs.parent.glob("lib/*/site-packages")
        (packages / "tests.pth").write_text(sysconfig.get_path("purelib"))
    return programs


@dataclass
class Python:
    """One environment, used from one test's folder."""

    programs: Path
    home: Path

    def script(self, source, name="script.py"):
        """Copies a file of tests/python, or writes source text."""
        text = (SCRIPTS / source).read_text() if re.fullmatch(r"\w+\.py", source) else textwrap.dedent(source)
        (self.home / name).write_text(text)
        return name

    def command(self, program, *words, **options):
        shutil.rmtree(self.home / "out", ignore_errors=True)
        return Recording.make(self.home, [self.programs / program, *words], **options)

    def bare(self, source, *arguments, **options):
        return self.command("python", self.script(source), *arguments, **options)

    def enabled(self, source, *arguments, **options):
        return self.bare(source, *arguments, enabled="on", **options)

    def traced(self, source, *arguments, flags=(), **options):
        words = [*flags, "--"] if flags else []
        return self.command("python", "-m", "omnitrace", *words, self.script(source), *arguments, **options)

    def under_run(self, source, *arguments, flags=(), **options):
        program = [self.programs / "python", self.script(source), *arguments]
        return self.command("omnitrace", "run", *flags, "--", *program, **options)

    def rows(self, folder="out"):
        table = call([self.programs / "omnitrace", "report", self.home / folder, "--format=csv"])
        return {row["path"]: row for row in csv.DictReader(io.StringIO(table))}

    def calls(self, folder="out"):
        """The calls of each path in all processes, without the regions of the hooks for threads."""
        rows = self.rows(folder).items()
        return {path: int(row["calls"]) for path, row in rows if not re.search(r"pthread_|sem_|futex", path)}

    def calls_of(self, name):
        return sum(calls for path, calls in self.calls().items() if path.split(" > ")[-1] == name)
