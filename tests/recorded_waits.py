"""The waits of a recording, as the analysis finds them."""

import json
from dataclasses import dataclass


@dataclass
class Wait:
    pid: int
    thread: int
    awaited: str
    call: str
    begin_ns: int
    end_ns: int
    # The number and the name of the thread that ended it, and when.
    by_number: int | None
    by: str | None
    cause_ns: int | None
    holder: str


class Waits:
    """`printed` comes from the example `waits`."""

    def __init__(self, printed, recording):
        names = {}
        for file in recording.files("metadata-*.json"):
            metadata = json.loads(file.read_text())["omnitrace"]["metadata"]
            names |= {(metadata["info"]["PID"], it["number"]): it["name"] for it in metadata["threads"]}
        self.all = []
        for line in printed.splitlines():
            pid, thread, awaited, call, _, begin_ns, end_ns, by, cause_ns, holder = line.split("\t")
            by, cause_ns = (None if it == "-" else int(it) for it in (by, cause_ns))
            who, time = (int(pid), int(thread)), (int(begin_ns), int(end_ns))
            self.all.append(Wait(*who, awaited, call, *time, by, names.get((int(pid), by)), cause_ns, holder))
        self.pids = {it.pid for it in self.all}

    def long(self, least_ns):
        """Those that had lasted so long when someone ended them, other than a thread's start and a join."""
        caused = [it for it in self.all if it.cause_ns and it.awaited not in ("Start", "Join")]
        return [it for it in caused if it.cause_ns - it.begin_ns >= least_ns]

    def of_main_thread(self, pid=None):
        return [it for it in self.long(5e6) if it.thread == 0 and pid in (None, it.pid)]
