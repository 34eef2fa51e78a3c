"""Real programs print the same, return the same and end in good time under `omnitrace run`.

`make test` runs each with the default hooks and with all of them. `make stress` adds each switch alone,
and more programs.
"""

import functools
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from lammps_runs import melt
from launchers import mpirun
from patched.real import PROGRAMS
from patching import ONLY_X86, listed
from recording import Recording, environment
from tools import ROOT, STRICT, call, need, need_libomp, skip

HERE = ROOT / "tests/transparency"
SWITCHES = {
    "sample": ["--sample", "--sampling-waits"],
    "mutex-locks": ["-I", "mutex-locks"],
    "rw-locks": ["-I", "rw-locks"],
    "spin-locks": ["-I", "spin-locks"],
    "gauges": ["--host", "--device", "--process-freq=200"],
    "components": ["--cpu-events=page-faults", "--timemory-components=thread_cpu_clock,peak_rss"],
}
QUICK = {"default": [], "all": [flag for flags in SWITCHES.values() for flag in flags]}
THOROUGH = SWITCHES | {
    "cputime": ["--sample"],
    "realtime": ["--sample", "--realtime"],
    "budget": ["--overhead-budget=2", "--sample"],
    "itt": ["--use-itt"],
    "functions": ["--functions"],
    "functions-all": ["--functions", *QUICK["all"]],
    "profile": ["--profile", "--sample", "-f", "5000"],
}
# A hang fails. A slow and busy machine does not.
SLOWDOWN, GRACE_SECONDS = 10, 60


@dataclass
class Program:
    """`status` and `prints` show that the bare run has done its work."""

    command: list
    status: int = 0
    prints: str = ""
    # What differs between two bare runs.
    varying: str = "^$"
    variables: dict = field(default_factory=dict)
    # The start of the name of the binary that does the work.
    module: str = ""


class Programs:
    """Each method builds one kind, if it has to, and says how to run it."""

    def __init__(self, folders, fixture):
        self.folders, self.fixture = folders, fixture

    def compiled(self, source, *flags, compiler="cc"):
        need(compiler, {"cc": "gcc"}.get(compiler, compiler))
        program = self.folders.mktemp("built") / Path(source).stem
        call([compiler, "-O1", "-g", *STRICT, HERE / source, *flags, "-pthread", "-o", program])
        return program

    def pipeline(self):
        return Program([HERE / "pipeline.sh"], 3, "141 0\ntrapped\nthe job gave 5\n3\n")

    def make(self):
        return Program(["make", "--jobs=2", "--file", HERE / "compile.mk"], prints="17\n")

    def git(self):
        need("git", "git")
        return Program([HERE / "history.sh"], prints="30000:57\n")

    def multiprocessing(self):
        return Program([sys.executable, HERE / "pools.py"], prints="333332833333500000]\n-15\nspawn")

    def asyncio(self):
        return Program([sys.executable, HERE / "events.py"], prints=" 4\nTrue\n")

    def node(self):
        need("node", "nodejs")
        return Program(["node", HERE / "workers.mjs"], 6, "'RangeError', 2178309")

    def java(self):
        need("javac", "default-jdk-headless")
        return Program(
            ["java", "-XX:-UsePerfData", HERE / "Threads.java"], 7, "overflowed\n4 child\n0\nhook\n"
        )

    def go(self):
        need("go", "golang-go")
        program = self.folders.mktemp("built") / "goroutines"
        call(["go", "build", "-o", program, HERE / "goroutines.go"])
        return Program([program], 8, "nil pointer dereference child\n")

    def tokio(self):
        return Program([self.fixture("rust") / "server"], prints="\n")

    def redis(self):
        need("redis-server", "redis-server")
        return Program([HERE / "redis.sh"], prints="OK\n4987\n")

    def lammps(self, before=()):
        command = [*before, *melt(20)]
        # Alone, Open MPI would start a daemon that listens on every interface.
        alone = {"OMPI_MCA_ess_singleton_isolated": 1, "OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1"}
        return Program(command, prints="TotEng", varying=r".*CPU = .*|(?s:Loop time.*)", variables=alone)

    def lammps_on_two_ranks(self):
        return self.lammps(mpirun("openmpi", 2))

    def debian(self, name):
        real = PROGRAMS[name](self.folders.mktemp("input"), 1)
        need(real.command[0], real.package)
        return Program(real.command, 0, real.prints, real.varying, real.variables, real.module)

    def openmp(self):
        need_libomp()
        return Program([self.compiled("../c/openmp.c", "-fopenmp", compiler="clang")], prints="299\n")

    def inherited(self):
        # Those who start us may have blocked or ignored signals.
        before = ["env", "--ignore-signal=PIPE,HUP,CHLD", "--block-signal=USR2"]
        return Program([*before, RUN, self.compiled("inherited.c", "-lm")], prints="blocks 12\nignores 13\n")

    def allocates(self, *flags, fault=(), status=0, compiler="cc", **variables):
        program = self.compiled("allocates.c", *flags, compiler=compiler)
        # Older sanitizers cannot place their shadow among the addresses that newer kernels choose.
        return Program(["setarch", "-R", RUN, program, *fault], status, "child\n2304\n", variables=variables)

    def jemalloc(self):
        if "libjemalloc.so.2" not in call(["/sbin/ldconfig", "-p"]):
            skip("needs the system package libjemalloc2")
        return self.allocates(
            "-Wl,--no-as-needed", "-l:libjemalloc.so.2", MALLOC_CONF="background_thread:true"
        )

    def sanitized(self, sanitizer, fault=None, compiler="cc"):
        if compiler == "clang" and not list(
            Path("/usr/lib").glob("llvm-*/lib/clang/*/lib/*/libclang_rt.asan*")
        ):
            skip("needs the system package libclang-rt-dev")
        flags = [f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all"]
        status = {None: 0, "race": 66}.get(fault, 1)
        return self.allocates(*flags, fault=[fault] * bool(fault), status=status, compiler=compiler)


# Where `omnitrace run` goes in a command, if not first.
RUN = object()
QUICK_KINDS = ["pipeline", "make", "git", "multiprocessing", "asyncio", "node", "java", "go", "tokio"]
QUICK_KINDS += ["redis", "lammps", "openmp", "inherited", "jemalloc"]
QUICK_KINDS += [f"sanitized {it}" for it in ("address", "thread", "undefined")]
MORE_KINDS = ["lammps_on_two_ranks"]
MORE_KINDS += [
    f"sanitized {it}" for it in ("address leak", "address overflow", "thread race", "undefined overflow")
]
MORE_KINDS += [f"sanitized {it}  clang" for it in ("address", "thread", "undefined")]


def cases():
    for kind in QUICK_KINDS + MORE_KINDS:
        for name, flags in (QUICK | THOROUGH).items():
            is_quick = kind in QUICK_KINDS and name in QUICK
            yield pytest.param(kind, flags, id=f"{kind}-{name}", marks=[] if is_quick else pytest.mark.stress)


def outcome(program, home, run, limit):
    """The status, the output and the seconds until the last process has let go of it."""
    words = program.command if RUN in program.command else [RUN, *program.command]
    command = [str(it) for word in words for it in (run if word is RUN else [word])]
    options = {"cwd": home, "env": environment(home, program.variables), "start_new_session": True}
    started = time.monotonic()
    with (
        open(home / "stderr", "w") as stderr,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, **options
        ) as process,
    ):
        try:
            stdout = process.communicate(b"input", timeout=limit)[0].decode("latin-1")
        except subprocess.TimeoutExpired as late:
            os.killpg(process.pid, signal.SIGKILL)
            pytest.fail(f"it has not ended after {limit:.0f} s, and has printed {late.stdout}", pytrace=False)
    return process.returncode, re.sub(program.varying, "", stdout), time.monotonic() - started


@pytest.fixture(scope="module")
def bare(request, tmp_path_factory):
    programs = Programs(tmp_path_factory, request.getfixturevalue)

    @functools.cache
    def bare(kind):
        method, *arguments = kind.split(" ")
        program = getattr(programs, method)(*(it or None for it in arguments))
        home = tmp_path_factory.mktemp("bare")
        status, stdout, seconds = outcome(program, home, [], 120)
        assert status == program.status and program.prints in stdout, stdout + (home / "stderr").read_text()
        return program, stdout, seconds

    return bare


@pytest.mark.parametrize(("kind", "flags"), list(cases()))
def test_a_program_does_what_it_does_bare(kind, flags, bare, omnitrace, tmp_path):
    program, wanted, seconds = bare(kind)
    run = [omnitrace, "run", *flags, "--"]
    status, stdout, _ = outcome(program, tmp_path, run, GRACE_SECONDS + SLOWDOWN * seconds)
    stderr = (tmp_path / "stderr").read_text(errors="replace")
    assert (status, stdout) == (program.status, wanted), stderr[-6000:]
    if "--sample" in flags:
        assert list(tmp_path.glob("out/journal-*")), f"the hooks were not loaded: {stderr}"


@pytest.mark.stress
@pytest.mark.parametrize("kind", ["multiprocessing", "asyncio", "node", "java", "go", "tokio"])
def test_a_program_does_the_same_under_causal_experiments(kind, bare, omnitrace, tmp_path):
    """The first run shows what there is to try, and the second is a baseline."""
    program, wanted, seconds = bare(kind)
    run = [omnitrace, "causal", "--end-to-end", "-n", "3", "-s", "75", "-F", ".", "--"]
    status, stdout, _ = outcome(program, tmp_path, run, GRACE_SECONDS + 4 * SLOWDOWN * seconds)
    stderr = (tmp_path / "stderr").read_text(errors="replace")
    runs, words = (2, "without calling exit") if kind == "go" else (4, "by 3 experiments")
    assert (status, stdout) == (program.status, runs * wanted) and words in stderr, stderr[-6000:]


@ONLY_X86
@pytest.mark.parametrize("name", PROGRAMS)
def test_debian_s_programs_do_the_same_with_nearly_every_function_patched(name, bare, omnitrace, tmp_path):
    program, wanted, seconds = bare(f"debian {name}")
    run = [omnitrace, "run", "--functions", "--profile", "--"]
    status, stdout, _ = outcome(program, tmp_path, run, GRACE_SECONDS + SLOWDOWN * seconds)
    assert (status, stdout) == (0, wanted), (tmp_path / "stderr").read_text(errors="replace")[-6000:]
    rows = listed(tmp_path / "out", "available")
    for part in rows, [row for row in rows if row[0].startswith(program.module)]:
        assert sum(reason is None for _, _, reason in part) >= 0.95 * len(part) > 200
    own = {function for module, function, _ in rows if module.startswith(program.module)}
    assert len(own & Recording(tmp_path / "out").calls().keys()) > 20
