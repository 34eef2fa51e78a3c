"""The programs that the tests build with."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "target"
STRICT = ["-Wall", "-Wextra", "-Werror"]
COMPILERS = {
    ".c": ("cc", "gcc"),
    ".cpp": ("c++", "g++"),
    ".f90": ("gfortran", "gfortran"),
}


def skip(reason):
    (pytest.fail if os.environ.get("NO_SKIPS") else pytest.skip)(reason)


def need(program, package):
    if not shutil.which(program):
        skip(f"needs {program}, from the system package {package}")


def need_libomp():
    if not list(Path("/usr/lib").glob("llvm-*/lib/libomp.so")):
        skip("needs the system package libomp-dev")


def in_namespace(mounts):
    """What to put before a command so that it runs after these mounts, which nobody else sees."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-Urm", "true"]).returncode:
        skip("needs user namespaces, and unshare from the system package util-linux")
    return ["unshare", "-Urm", "sh", "-c", f'{mounts} && exec "$@"', "sh"]


def call(command, **options):
    """Runs a command that must succeed, and returns its stdout."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def cargo(folder, *arguments):
    """Runs cargo outside the checkout. The builds share a folder, so dependencies compile once."""
    environment = os.environ | {"CARGO_TARGET_DIR": str(TARGET / "outside")}
    return call(["cargo", *arguments], cwd=folder, env=environment)
