"""An OTF2 archive, as `otf2-print` and Python's `otf2` read it."""

import json
import subprocess
from collections import Counter, defaultdict

from tools import ROOT, call, need, skip

PYTHON = "/usr/bin/python3"


def need_otf2():
    need("otf2-print", "otf2-tools")
    if subprocess.run([PYTHON, "-c", "import otf2"], capture_output=True).returncode:
        skip("needs the system package python3-otf2")


def printed(anchor, *flags):
    done = subprocess.run(["otf2-print", "-Werror", *flags, anchor], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


class Archive:
    """Opening one checks that both readers agree, and that it keeps the format's rules."""

    def __init__(self, anchor):
        everything = json.loads(call([PYTHON, ROOT / "tests/otf2_dump.py", anchor]))
        self.events, self.locations, self.regions = (
            everything[it] for it in ("events", "locations", "regions")
        )
        text = printed(anchor, "--show-all")
        assert "INVALID" not in text
        records = Counter(
            line.split(" ", 1)[0].replace("_", "") for line in text.split("=== Events")[1].splitlines()
        )
        kinds = Counter(event["kind"].upper() for event in self.events)
        assert {kind: records[kind] for kind in kinds} == kinds
        assert sum(it["events"] for it in self.locations) == len(self.events)
        first, last = everything["span"]
        assert all(first <= event["time"] <= last for event in self.events)
        stacks = defaultdict(list)
        for event in self.events:
            stack = stacks[event["process"], event["location"]]
            if event["kind"] == "Enter":
                stack.append(event["region"])
            elif event["kind"] == "Leave":
                assert stack.pop() == event["region"]
            elif event["kind"] != "Metric":
                event["call"] = stack[-1]
        assert not any(stacks.values())

    def of(self, *kinds, rank=None):
        return [it for it in self.events if it["kind"] in kinds and rank in (None, rank_of(it["process"]))]

    def counts(self):
        return Counter(event["region"] for event in self.of("Enter"))

    def messages(self):
        """The sender, receiver, tag and size of each. It checks that all are sent before they arrive."""

        def ends(kinds, peer):
            found = defaultdict(list)
            for it in self.of(*kinds):
                ranks = [rank_of(it["process"]), rank_of(it["members"][it[peer]])]
                ranks = ranks if peer == "receiver" else ranks[::-1]
                found[*ranks, it["msg_tag"], it["msg_length"], it["communicator"]].append(it["time"])
            return found

        sent, received = ends(["MpiSend", "MpiIsend"], "receiver"), ends(["MpiRecv", "MpiIrecv"], "sender")
        assert sent.keys() == received.keys()
        assert all(a <= b for key in sent for a, b in zip(sent[key], received[key], strict=True))
        return sorted(key[:4] for key, times in sent.items() for _ in times)


def rank_of(process):
    return int(process.split()[2]) if process.startswith("MPI Rank") else -1
