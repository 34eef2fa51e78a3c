"""Today's SDK and that of release 1.0, and the programs of tests/promises built against either."""

import functools
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from tools import COMPILERS, ROOT, STRICT, TARGET, call, need

RELEASE = "f8a499a9beb62709f10c02d59d38b5b3b3d32add"
PROGRAMS = ROOT / "tests/promises"
# Where `cargo` builds. Every SDK and set of features gives the same names, so each result is copied at once.
BUILT = TARGET / "promises"
# With bitcode in the dependencies, one build of them serves with LTO and without.
OPTIMIZED = ["--release", "--config=build.rustflags=['-Cembed-bitcode=yes']"]


def cargo(folder, *arguments):
    """Reuses the dependencies that the checkout has built.

    Cargo knows a workspace's crates by their relative paths, so it would take the release's for today's.
    What a wrapper has compiled it keeps apart.
    """
    folders = {"CARGO_TARGET_DIR": str(BUILT), "CARGO_BUILD_BUILD_DIR": str(TARGET)}
    apart = {"RUSTC_WORKSPACE_WRAPPER": shutil.which("env"), "CARGO_INCREMENTAL": "0"}
    return call(["cargo", *arguments], cwd=folder, env=os.environ | folders | apart)


@dataclass(frozen=True)
class Sdk:
    source: Path
    prefix: Path

    @property
    def command(self):
        return self.prefix / "bin/omnitrace"

    def cargo(self, *arguments):
        """Runs cargo on the programs, with the versions of the crates that this SDK was tested with."""
        workspace = programs_in(self.source)
        shutil.copy(self.source / "Cargo.lock", workspace)
        return cargo(workspace, *arguments)

    def compile(self, source, program, *flags, link=("-lomnitrace",)):
        """The program finds the library by RUNPATH, so LD_LIBRARY_PATH can give it another."""
        compiler, package = COMPILERS[source.suffix]
        need(compiler, package)
        program.parent.mkdir(parents=True, exist_ok=True)
        module = [self.prefix / "include/omnitrace/omnitrace.f90"] * (source.suffix == ".f90")
        places = [f"-I{self.prefix}/include", f"-L{self.prefix}/lib"]
        runpath = f"-Wl,--enable-new-dtags,-rpath,{self.prefix}/lib"
        inputs = [*module, source, *flags, *places, runpath, *link, "-pthread"]
        call([compiler, "-O2", *STRICT, "-o", program, *inputs], cwd=program.parent)
        return program


@functools.cache
def programs_in(source):
    """The programs' workspace in a tree of sources. They depend on the SDK of the tree that they are in."""
    workspace = source / PROGRAMS.relative_to(ROOT)
    if source != ROOT:
        shutil.rmtree(workspace, ignore_errors=True)
        shutil.copytree(PROGRAMS, workspace, ignore=shutil.ignore_patterns("target"))
    return workspace


def today(prefix):
    return Sdk(ROOT, prefix)


def released_source():
    source = TARGET / "releases" / RELEASE[:7] / "source"
    if not source.exists():
        need("git", "git")
        if subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT, capture_output=True).returncode:
            # No package can make up for this, so it is a skip even where those are forbidden.
            pytest.skip(f"needs commit {RELEASE[:7]}, which an export or a shallow clone lacks")
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
        source.parent.mkdir(parents=True, exist_ok=True)
        unpacked = Path(tempfile.mkdtemp(dir=source.parent))
        subprocess.run(["tar", "--touch", "-x"], input=archive.stdout, cwd=unpacked, check=True)
        unpacked.rename(source)
    return source


def released():
    """The release, unoptimized. These are the steps of its `make stage`, but they share dependencies."""
    source = released_source()
    prefix = source.with_name("stage")
    if not prefix.exists():
        library = ["--lib", "--crate-type=cdylib,staticlib", "--", "-Clink-arg=-Wl,-soname,libomnitrace.so.1"]
        cargo(source, "rustc", "--locked", "--package=omnitrace-capi", *library)
        cargo(source, "build", "--locked", "--package=omnitrace-preload")
        cargo(source, "build", "--locked", "--package=omnitrace-cli", "--bin=omnitrace")
        call([source / "packaging/stage", BUILT / "debug", prefix.with_name("staging")], cwd=source)
        prefix.with_name("staging").rename(prefix)
    return Sdk(source, prefix)


def released_and_optimized():
    """The release as its users have it. That takes minutes, the first time."""
    source = released_source()
    call(["make", "-C", source, "stage"])
    return Sdk(source, source / "target/stage")
