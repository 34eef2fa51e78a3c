"""Builds the programs of tests/patched, and reads the lists of functions."""

import functools
import json
import platform
import re

import pytest
from tools import COMPILERS, ROOT, STRICT, call, need

SOURCES = ROOT / "tests/patched"
ONLY_X86 = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="elsewhere only prepared code is patched"
)


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """A program that knows nothing of us."""

    @functools.cache
    def compiled(source, *flags, compiler=None, name=None):
        source = SOURCES / source
        usual, package = COMPILERS[source.suffix]
        need(compiler or usual, compiler.removesuffix("++") if compiler else package)
        program = tmp_path_factory.mktemp("built") / (name or source.stem)
        call(
            [compiler or usual, "-O2", *STRICT, source, *flags, "-pthread", "-o", program], cwd=program.parent
        )
        return program

    return compiled


def listed(folder, name):
    """Each function's module, name and reason, from a list as text."""
    rows = (folder / f"instrumentation/{name}.txt").read_text().splitlines()[1:]
    return [re.fullmatch(r" *0x\w+ +\d+ +\d+  (\S+) +(.*?)(?:  # (.*))?", row).groups() for row in rows]


def names(folder, name):
    return {function for _, function, _ in listed(folder, name)}


def reasons(folder):
    return {function: reason for _, function, reason in listed(folder, "excluded")}


def coverage(folder):
    """Whether each function has run; None if that is not known."""
    rows = json.loads((folder / "instrumentation/coverage.json").read_text())["omnitrace"]["coverage"]
    return {row["function"]: row.get("ran") for row in rows}
