"""Fails the recorder's calls to the system in turn. The host must be unchanged, and the reports honest.

`make stress` runs this file, which tries every call. tests/test_data_loss.py tries a seeded sample.
"""

import csv
import json
import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from recording import Recording
from tools import ROOT, STRICT, TARGET, call

COUNTS = {"main": 1, "step": 30_000, "worker": 20_000}
MODES = {
    "trace": {},
    "folding": {"perfetto_buffer_size_kb": 1},
    "profile": {"profile": "on", "perfetto_buffer_size_kb": 1},
    "family": {"use_sampling": "on", "sampling_realtime": "on", "sampling_freq": 1000},
}
FAMILY_COUNTS = {"parent": 1000, "child": 500}
FAMILY_NS = {"in_parent": 150e6, "in_child": 100e6}
BARE_CALLS = ["timer_create", "timer_settime"]
# Once, for less than the recorder waits at its start and its end, and for good.
LENGTHS_MS = [0, 150, 10**6]
ADMISSIONS = "were lost|events lost|may be missing|may lack its end|only up to a fault"
SAMPLERS_ADMISSIONS = "not sampled|have no names|samples dropped"


@dataclass
class Trial:
    program: Path
    shim: Path
    omnitrace: Path

    def record(self, home, mode, **failure):
        (home / "tmp").mkdir()
        settings = {"enabled": "on", "TMPDIR": home / "tmp", "FAIL_LOG": home / "log"} | MODES[mode]
        scenario = "family" if mode == "family" else "everything"
        return Recording.make(home, [self.program, scenario], LD_PRELOAD=self.shim, **settings, **failure)

    def cases(self):
        """Each call of an undisturbed run in each mode, with each length of trouble."""
        cases = []
        for mode in MODES:
            with tempfile.TemporaryDirectory() as folder:
                counts = FAMILY_COUNTS if mode == "family" else COUNTS
                assert self.record(Path(folder), mode).calls() == counts
                for function, count in sorted(Counter((Path(folder) / "log").read_text().split()).items()):
                    cases += [(mode, function, at + 1, ms) for at in range(count) for ms in LENGTHS_MS]
        return cases + [("family", function, 1, LENGTHS_MS[-1]) for function in BARE_CALLS]

    def outcome(self, case):
        with tempfile.TemporaryDirectory() as folder:
            try:
                return self.check(Path(folder), *case)
            except Exception as error:
                raise AssertionError(f"in the case {case}: {error}") from error

    def check(self, home, mode, function, at, ms):
        bare = function if function in BARE_CALLS else None
        run = self.record(home, mode, FAIL_CALL=function, FAIL_AT=at, FAIL_MS=ms, FAIL_BARE=bare)
        assert run.stdout == "done\n" and "panicked" not in run.stderr, run.stdout + run.stderr
        if not bare and "failed" not in (home / "log").read_text():
            return "not reached"
        if mode == "family":
            return self.check_family(home, run, ms)
        if "nothing is recorded" in run.stderr:
            assert ms == LENGTHS_MS[-1] and "os error" in run.stderr and not run.files("*.*"), run.stderr
            return "refused"
        # What the process itself wrote is held to the same rule as what a later report writes.
        if run.files("wall_clock-*.json") and run.calls() != COUNTS:
            assert "os error" in run.stderr, run.stderr
        complete = run.files("metadata-*.json") and not run.files("journal-*/provisional/*")
        assert complete or "os error" in run.stderr, run.stderr
        report = Recording.make(home, [self.omnitrace, "report", "out"])
        notes = " ".join(run.metadata()["notes"])
        assert "still recording" not in notes and not run.files("*.partial"), (notes, run.files())
        assert len(run.metadata()["output"]) == len(run.files("*.*")) - 1 >= 2, run.files()
        if run.calls() == COUNTS:
            return "exact"
        assert ms == LENGTHS_MS[-1], (run.calls(), notes)
        assert all(count <= COUNTS[name] for name, count in run.calls().items() if name != "(other)")
        assert re.search(ADMISSIONS, notes) and re.search(ADMISSIONS, report.stdout), (run.calls(), notes)
        assert "the profile is complete" not in notes
        return "says what it lacks"

    def check_family(self, home, run, ms):
        """Each of the two processes may be refused, or lack something, by itself."""
        is_refused = "nothing is recorded" in run.stderr
        assert not is_refused or ms == LENGTHS_MS[-1], run.stderr
        if is_refused and not run.files("journal-*/header"):
            return "refused"
        report = Recording.make(home, [self.omnitrace, "report", "out"]).stdout
        table = Recording.make(
            home, [self.omnitrace, "report", "out", "--sampled", "--flat", "-f", "csv"], status=None
        )
        found = {row["name"]: float(row["total_ns"]) for row in csv.DictReader(table.stdout.splitlines())}
        # The time that a busy machine keeps it waiting comes on top.
        has_samples = all(found.get(name, 0) > 0.6 * ns for name, ns in FAMILY_NS.items())
        if run.calls() == FAMILY_COUNTS and has_samples:
            return "exact"
        is_admitted = is_refused or re.search(ADMISSIONS, report)
        assert run.calls() == FAMILY_COUNTS or is_admitted and ms == LENGTHS_MS[-1], (run.calls(), report)
        assert is_admitted or re.search(SAMPLERS_ADMISSIONS, run.stderr + report), (found, run.stderr, report)
        return "says what it lacks"

    def outcomes(self, cases):
        with ThreadPoolExecutor(4) as pool:
            return Counter(pool.map(self.outcome, cases))


def main(functions):
    stage = TARGET / "stage"
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        link = [f"-I{stage}/include", f"-L{stage}/lib", f"-Wl,-rpath,{stage}/lib", "-lomnitrace", "-pthread"]
        call(["cc", "-O2", *STRICT, ROOT / "tests/c/troubled.c", *link, "-o", home / "troubled"])
        call(
            ["cc", "-O2", *STRICT, ROOT / "tests/c/failing_calls.c", "-shared", "-fPIC", "-o", home / "shim"]
        )
        trial = Trial(home / "troubled", home / "shim", stage / "bin/omnitrace")
        cases = [case for case in trial.cases() if {*case[:2]} & {*functions} or not functions]
        print(f"{len(cases)} failures of {len({case[1] for case in cases})} functions:", end=" ", flush=True)
        print(json.dumps(trial.outcomes(cases)))


if __name__ == "__main__":
    main(sys.argv[1:])
