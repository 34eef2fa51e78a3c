"""`explain` names each planted fault first, and finds none once it is fixed."""

import json
import sys

from .running import call, check, script, tool, under_run

KINDS = {"loader": "gpu_starved", "item": "gpu_sync", "tiny": "launch_bound", "pageable": "gpu_sync"}


def explained(name, *command):
    """The seconds that a program prints, and its findings about the GPU, which must come first."""
    words = [it for it in under_run(name, *command) if it != "--use-pid=off"]
    seconds = float(call(*words[:2], "--sample", *words[2:])[0])
    print(tool("explain", name), file=sys.stderr)
    return seconds, json.loads(tool("explain", name, "-f", "json"))["findings"]


def planted_faults():
    for fault, kind in KINDS.items():
        slow, found = explained(fault, *script("slow_training.py"), fault)
        quick, left = explained(f"{fault}-fixed", *script("slow_training.py"), fault, "fixed")
        first = found[0] if found else {"kind": None, "text": "nothing", "saving_ns": 0}
        saving = f"It would save {first['saving_ns'] / 1e9:.2f} s, and does save {slow - quick:.2f} s"
        check(
            f"{fault}: {first['text']} {saving}",
            first["kind"] == kind and ("pageable" in first["text"]) == (fault == "pageable"),
        )
        said = " ".join([first["text"], *first.get("evidence", [])])
        check(f"{fault}: the line is named: {said}", fault == "tiny" or "slow_training.py:" in said)
        left = [it["text"] for it in left if it["kind"] in KINDS.values()]
        check(f"{fault}, fixed: {left}", not left)
