"""Runs a program in a clean environment, and finds what it recorded."""

import json
import os
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from readers import QUERIES, Profile, Trace, sql

TIMEOUT = 90


def environment(home, settings):
    """Keys in lower case are settings, and others are plain variables. `None` removes one."""
    variables = {"PATH": os.environ["PATH"], "HOME": home}
    for key, value in ({"output_path": home / "out", "time_output": "off"} | settings).items():
        variables[f"OMNITRACE_{key.upper()}" if key.islower() else key] = value
    return {key: str(value) for key, value in variables.items() if value is not None}


@dataclass
class Recording:
    folder: Path
    status: int = 0
    stdout: str = ""
    stderr: str = ""

    @classmethod
    def make(cls, home, command, status=0, **settings):
        variables = environment(home, settings)
        done = subprocess.run(
            [str(word) for word in command], cwd=home, env=variables, capture_output=True, timeout=TIMEOUT
        )
        stdout, stderr = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
        assert status in (None, done.returncode), stdout + stderr
        return cls(Path(variables.get("OMNITRACE_OUTPUT_PATH", home)), done.returncode, stdout, stderr)

    def files(self, pattern="*"):
        return sorted(self.folder.glob(pattern))

    def file(self, pattern):
        (found,) = self.files(pattern)
        return found

    def trace(self, pattern="perfetto-trace-*.proto"):
        return Trace(self.file(pattern))

    def profile(self, component="wall_clock", metric=None, suffix="-*"):
        return Profile(self.file(f"{component}{suffix}.json"), metric or component)

    def calls(self, pattern="wall_clock-*.json"):
        """The calls of each name, from the flat layout. It suits profiles that are too large for Hatchet."""
        calls = Counter()
        for file in self.files(pattern):
            for row in json.loads(file.read_text())["timemory"]["wall_clock"]["ranks"][0]["graph"]:
                calls[row["prefix"].split(">>> ", 1)[1].lstrip(" |_")] += row["entry"]["laps"]
        return calls

    def slices(self):
        """The slices of each name, for a trace that is too large to take whole."""
        stats, rows = sql(
            self.file("*.proto"), QUERIES["stats"], "select name, count(*) n from slice group by 1"
        )
        assert {it["name"] for it in stats} <= {"clock_sync_cache_miss"}
        return {row["name"]: row["n"] for row in rows}

    def metadata(self):
        return json.loads(self.file("metadata-*.json").read_text())["omnitrace"]["metadata"]

    def expect(self, counts, marks=None):
        """Asserts that both readers see just these regions, and returns the trace, which has the marks."""
        trace = self.trace()
        assert trace.counts() == counts | (marks or {})
        assert self.profile().counts() == counts
        return trace
