"""The MPI calls in a job's journals, with their facts."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

# It is also the peer of a receive from anyone.
UNAWAITED = ANYONE = 2**32 - 1


class Fact(dict):
    """Its fields, and as `kind` its name."""

    __getattr__ = dict.__getitem__

    def __init__(self, text):
        fields = re.findall(r"(\w+): (-?\w+)(?=,| })", text)
        super().__init__({key: value if value.isalpha() else int(value) for key, value in fields})
        self["kind"] = re.match(r"\w+", text)[0]


@dataclass
class Call:
    name: str
    begin_ns: int
    end_ns: int
    arguments: dict
    facts: list

    @classmethod
    def parse(cls, name, begin_ns, end_ns, *details):
        arguments = {key: int(value) for key, value in (it.split("=") for it in details if "=" in it)}
        facts = [Fact(it) for it in details if "=" not in it]
        return cls(name.split("_", 1)[1], int(begin_ns), int(end_ns), arguments, facts)


class Job:
    """`ranks` has the calls of each rank, from what the example `facts` has printed for its journal."""

    def __init__(self, printed):
        rows = [[line.split("\t") for line in text.splitlines()] for text in printed]
        calls = [[Call.parse(*row[1:]) for row in rank if row[0] == "mpi"] for rank in rows]
        self.ranks = [[it for it in rank if it.name not in ("Comm_rank", "Comm_size")] for rank in calls]
        # A communicator has the same letter in all ranks only if they agree on its id.
        self.letters = defaultdict(lambda: chr(ord("A") + len(self.letters)))

    def facts(self, kind):
        """Each with its rank and its call."""
        calls = [(rank, call) for rank, calls in enumerate(self.ranks) for call in calls]
        return [(rank, call, fact) for rank, call in calls for fact in call.facts if fact.kind == kind]

    def lines(self, rank):
        """A line for each call but the first and the last. Requests are numbered as they appear."""
        requests = defaultdict(lambda: f"#{len(requests) - 1}", {0: "", UNAWAITED: "unawaited"})

        def words(fact):
            for key, value in fact.items():
                match key, value:
                    case "communicator", _:
                        yield self.letters[value]
                    case "object", _ if value:
                        yield self.letters[value]
                    case "request", _:
                        yield requests[value]
                    case "synchronous", "true":
                        yield key
                    case "root", _ if "Root" in fact.pattern:
                        yield str(value)
                    case (("on" | "pattern"), _):
                        yield value
                    case "bytes", _:
                        yield f"{value}B"
                    case "members", _:
                        yield f"of {value}"
                    case "sequence", _:
                        yield f"no. {value}"
                    case (("peer" | "tag"), _):
                        yield f"{key} {'any' if value in (ANYONE, -1) else value}"

        def line(call):
            head = [
                call.name.removesuffix("_c"),
                *(f"{key}={value}" for key, value in call.arguments.items()),
            ]
            facts = [" ".join([fact.kind, *filter(None, words(fact))]) for fact in call.facts]
            return "; ".join([" ".join(head), *facts])

        return [line(call) for call in self.ranks[rank]][1:-1]

    def matched_messages(self):
        """Asserts that each message was received as it was sent, and returns how many there are."""
        sent = Counter(
            (it.communicator, rank, it.peer, it.tag, it.bytes) for rank, _, it in self.facts("Sent")
        )
        received = [
            (it.communicator, it.peer, rank, it.tag, it.bytes) for rank, _, it in self.facts("Received")
        ]
        assert sent == Counter(received)
        return len(received)

    def matched_collectives(self):
        """Asserts that all members of each operation tell the same of it, and returns how many there are."""
        operations = defaultdict(list)
        for _, call, it in self.facts("Collective"):
            operations[it.communicator, it.sequence].append((it.members, call.name, it.pattern, it.root))
        for views in operations.values():
            assert views == [views[0]] * views[0][0]
        return len(operations)

    def open_requests(self):
        """Those that have begun and not ended. Asserts that each end has one begin."""

        def numbers(*kinds):
            found = [(rank, it.request) for kind in kinds for rank, _, it in self.facts(kind)]
            found = [it for it in found if it[1] not in (0, UNAWAITED)]
            assert len(found) == len(set(found))
            return set(found)

        begun, ended = numbers("Sent", "ReceivePosted", "Collective"), numbers("Received", "Completed")
        assert ended <= begun
        return begun - ended
