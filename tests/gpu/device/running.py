"""Builds and runs programs on the GPU, and reads what they record."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent.parent
PREFIX, FOLDER = (Path(word).resolve() for word in sys.argv[1:3])
CUDA = Path(shutil.which("nvcc")).resolve().parent.parent
failures = []


def call(*command, **variables):
    words = [str(word) for word in command]
    print(time.strftime("%T"), *words[-3:], file=sys.stderr, flush=True)
    return subprocess.check_output(
        words, cwd=FOLDER, env=os.environ | variables, text=True, timeout=150
    ).split()


def under_run(name, *command, flags=(), prefix=PREFIX):
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    usual = f"-o {name} --time-output=off --use-pid=off --timing-units=ms --memory-units=MiB -v-1"
    return [prefix / "bin/omnitrace", "run", *usual.split(), *flags, "--", *command]


def traced(name, *command):
    return call(*under_run(name, *command))


def check(what, holds):
    print("ok    " if holds else "FAILED", what, flush=True)
    failures.extend([] if holds else [what])


def rows(name, file):
    (table,) = json.loads((FOLDER / name / f"{file}.json").read_text())["timemory"].values()
    return [
        (row["prefix"].split(">>> ")[1].lstrip(" |_"), row["stats"]) for row in table["ranks"][0]["graph"]
    ]


def fields(data):
    """A protobuf message's fields."""
    at = 0

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
            if data[at - 1] < 128:
                return value

    while at < len(data):
        tag = varint()
        size = 0 if tag & 7 == 0 else 8 if tag & 7 == 1 else varint()
        at += size
        yield tag >> 3, varint() if tag & 7 == 0 else data[at - size : at]


def slices(name):
    """Each slice of a short trace: its begin, its end, its name, its sequence and its flow."""
    names, stacks = {}, defaultdict(list)
    for _, packet in fields((FOLDER / name / "perfetto-trace.proto").read_bytes()):
        packet = dict(fields(packet))
        names |= {
            it[1]: it[2].decode()
            for key, entry in fields(packet.get(12, b""))
            if key == 2
            for it in [dict(fields(entry))]
        }
        event = dict(fields(packet.get(11, b"")))
        stack = stacks[packet[10], event.get(11)]
        if event.get(9) == 1:
            stack.append((packet[8], names[event[10]], event.get(47)))
        elif event.get(9) == 2:
            begin, label, flow = stack.pop()
            yield begin, packet[8], label, packet[10], flow


def build(source, output, *flags):
    if not (FOLDER / output).exists():
        call("nvcc", "-O2", "-Xcompiler=-Wall,-Wextra,-Werror", source, *flags, "-o", output)


def script(name):
    """The command for a copy of a Python script. Beside nvidia.py it would not find NVIDIA's packages."""
    shutil.copy(HERE / name, FOLDER)
    return [sys.executable, name]


def tool(*words):
    return subprocess.check_output([PREFIX / "bin/omnitrace", *words], cwd=FOLDER, text=True, timeout=150)


def annotations(name):
    """The name and the fields of each slice that has some, in a short trace."""
    names, keys = {}, {}
    for _, packet in fields((FOLDER / name / "perfetto-trace.proto").read_bytes()):
        packet = dict(fields(packet))
        for key, entry in fields(packet.get(12, b"")):
            entry = dict(fields(entry))
            {2: names, 3: keys}.get(key, {})[entry[1]] = entry.get(2)
        found = [list(fields(value)) for key, value in fields(packet.get(11, b"")) if key == 4]
        if found and (label := dict(fields(packet[11])).get(10)):
            yield names[label].decode(), {keys[key].decode(): value for (_, key), (_, value) in found}
