"""Prints an OTF2 archive as JSON. It runs under the system's Python, which has the package python3-otf2."""

import json
import sys

import otf2


def plain(value):
    return (
        value if isinstance(value, int | float | str | None) else getattr(value, "name", None) or str(value)
    )


def event_row(location, event):
    row = {"kind": type(event).__name__, "process": location.group.name, "location": location.name}
    row |= {name: plain(getattr(event, name)) for name in vars(event) if name != "attributes"}
    row["attributes"] = {key.name: plain(value) for key, value in (event.attributes or {}).items()}
    if hasattr(event, "communicator"):
        row["members"] = [member.group.name for member in event.communicator.group.members]
    if row["kind"] == "Metric":
        row |= {"metric": event.member.name, "values": event.values[0]}
    return row


with otf2.reader.open(sys.argv[1]) as archive:
    definitions = archive.definitions
    locations = [
        {
            "name": it.name,
            "kind": str(it.type),
            "events": it.number_of_events,
            "process": it.group.name,
            "host": it.group.system_tree_parent.name,
        }
        for it in definitions.locations
    ]
    clock = definitions.clock_properties
    everything = {
        "span": [clock.global_offset, clock.global_offset + clock.trace_length],
        "locations": locations,
        "regions": {it.name: [str(it.paradigm), str(it.region_role)] for it in definitions.regions},
        "events": [event_row(*pair) for pair in archive.events],
    }
json.dump(everything, sys.stdout)
