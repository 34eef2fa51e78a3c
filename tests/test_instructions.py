"""A plain region takes no more instructions than it did, as callgrind counts them.

The counts depend on the compilers and the architecture. limits.json has the lowest so far for each known
toolchain. With any other, the test builds and counts release 1.0 too, which takes minutes.
"""

import json
import platform
import re
import shutil
import warnings
from pathlib import Path

import pytest
from recording import Recording
from sdks import BUILT, OPTIMIZED, PROGRAMS, released_and_optimized, today
from tools import call, in_namespace, need

CASES = {
    "Rust, static name": ("rust", "static"),
    "Rust, run-time name": ("rust", "dynamic"),
    "Rust, dormant": ("rust", "static"),
    "C, run-time name": ("native", "direct"),
    "C, user API": ("native", "user"),
    "C++ guard": ("native", "guard"),
}
# Two lengths, whose difference leaves out what happens once. Each fills many chunks of the ring, but too few
# for the keeper to fall behind: the counted thread would then encode its chunks itself.
FEW_PAIRS, MANY_PAIRS = 10_000, 50_000
# One more instruction in either region of a pair adds 0.5. Taking a new chunk varies by a few hundredths.
NOISE = 0.25
CLOCK_SOURCE = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
# The counter's name for the kernel, and in a recording.
KERNEL_S_COUNTER, OUR_COUNTER = {"x86_64": ("tsc", "tsc"), "aarch64": ("arch_sys_counter", "cntvct")}[
    platform.machine()
]


def with_the_counter():
    """The quick path needs a kernel that trusts the CPU's counter. No time is used, so we can pretend."""
    if CLOCK_SOURCE.read_text().strip() == KERNEL_S_COUNTER:
        return []
    return in_namespace(f"echo {KERNEL_S_COUNTER} >source && mount --bind source {CLOCK_SOURCE}")


class Callgrind:
    """Counts the instructions of one region with an SDK."""

    def __init__(self, sdk, folders):
        need("valgrind", "valgrind")
        self.sdk, self.folders, folder = sdk, folders, folders.mktemp("counted")
        sdk.cargo("build", *OPTIMIZED, "--package=counted")
        self.programs = {
            "rust": shutil.copy(BUILT / "release/counted", folder / "rust"),
            "native": sdk.compile(PROGRAMS / "counted/counted.cpp", folder / "native"),
        }

    def in_loop(self, case, pairs, before, clock):
        program, mode = CASES[case]
        # Each thread has its own switch, so the keeper's thread is not counted.
        tool = [
            "valgrind",
            "--tool=callgrind",
            "--toggle-collect=counted_loop",
            "--callgrind-out-file=counts",
        ]
        home = self.folders.mktemp("run")
        command = [*with_the_counter(), *before, *tool, self.programs[program], mode, pairs]
        if "dormant" in case:
            assert not Recording.make(home, command, enabled="off").folder.exists()
        else:
            run = Recording.make(home, command, clock=clock, profile="on")
            call([self.sdk.command, "report", run.folder])
            assert run.calls() == {"outer_region_20bytes": pairs, "inner_region_20bytes": pairs}
            used = run.metadata()["info"]["CLOCK"]
            assert used == (OUR_COUNTER if clock == "auto" else clock), "this would count the general path"
        return int(re.search(r"^totals: (\d+)", (home / "counts").read_text(), re.MULTILINE)[1])

    def per_region(self, case, before=(), clock="auto"):
        few, many = (self.in_loop(case, pairs, before, clock) for pairs in (FEW_PAIRS, MANY_PAIRS))
        count = round((many - few) / (2 * (MANY_PAIRS - FEW_PAIRS)), 2)
        assert count > 1, "callgrind has not seen the loop"
        return count


@pytest.fixture(scope="module")
def callgrind(prefix, tmp_path_factory):
    return Callgrind(today(prefix), tmp_path_factory)


@pytest.fixture(scope="module")
def limits(tmp_path_factory):
    need("c++", "g++")
    versions = (call([compiler, "--version"]).splitlines()[0] for compiler in ("rustc", "c++"))
    toolchain = ", ".join([platform.machine(), *versions])
    known = json.loads((PROGRAMS / "counted/limits.json").read_text())
    if toolchain in known:
        return known[toolchain]
    release = Callgrind(released_and_optimized(), tmp_path_factory)
    counted = {case: release.per_region(case) for case in CASES}
    warnings.warn(
        f"to spare building the release, add to limits.json: {json.dumps({toolchain: counted})}", stacklevel=1
    )
    return counted


@pytest.mark.parametrize("case", CASES)
def test_a_plain_region_takes_no_more_instructions_than_it_did(callgrind, limits, case):
    assert callgrind.per_region(case) <= limits[case] + NOISE


@pytest.mark.parametrize("case", ["Rust, static name", "Rust, run-time name"])
def test_omnitrace_run_adds_no_instruction_to_a_rust_region(callgrind, limits, omnitrace, case):
    assert callgrind.per_region(case, before=[omnitrace, "run", "--"]) <= limits[case] + NOISE


def test_a_copy_that_loses_is_as_dormant_as_one_that_is_alone(callgrind, limits, prefix):
    case, before = "Rust, dormant", ["env", f"LD_PRELOAD={prefix}/lib/libomnitrace.so.1"]
    assert callgrind.per_region(case, before) <= limits[case] + NOISE


def test_the_general_path_would_break_every_limit(callgrind, limits):
    assert callgrind.per_region("Rust, static name", clock="monotonic") > max(limits.values()) + NOISE
