"""`explain` names each planted fault first, and finds none once it is fixed."""

import csv
import json
import shutil
import sys
import sysconfig

from .running import FOLDER, HERE, PREFIX, build, call, check, script, tool, traced, under_run

KINDS = {"loader": "gpu_starved", "item": "gpu_sync", "tiny": "launch_bound", "pageable": "gpu_sync"}


def explained(name, *command, prefix=PREFIX):
    """The seconds that a program prints, and its findings."""
    words = under_run(name, *command, flags=["--sample"], prefix=prefix)
    seconds = float(call(*(it for it in words if it != "--use-pid=off"))[0])
    print(tool("explain", name), file=sys.stderr)
    return seconds, json.loads(tool("explain", name, "-f", "json"))["findings"]


def on_path(name):
    path = json.loads(tool("critical-path", name, "-f", "json"))
    return {it["name"]: it["path_ns"] for it in path["regions"]}


def is_named_until_fixed(name, kind, words, slow_command, fixed_command, prefix=PREFIX):
    slow, found = explained(name, *slow_command, prefix=prefix)
    quick, left = explained(f"{name}-fixed", *fixed_command, prefix=prefix)
    first = found[0] if found else {"kind": None, "text": "nothing", "saving_ns": 0}
    said = " ".join([first["text"], *first.get("evidence", [])])
    check(
        f"{name}: {said}. It would save {first['saving_ns'] / 1e9:.2f} s, and does save {slow - quick:.2f} s",
        first["kind"] == kind and words in said and ("pageable" in said) == (name == "pageable"),
    )
    left = [it["text"] for it in left if it["kind"] in KINDS.values()]
    check(f"{name}, fixed: {left}", not left)


def planted_faults():
    for fault, kind in KINDS.items():
        command = [*script("slow_training.py"), fault]
        is_named_until_fixed(fault, kind, "slow_training.py:", command, [*command, "fixed"])
        path = on_path(fault)
        share = sum(ns for name, ns in path.items() if name[0] == "(" or "+0x" in name) / sum(path.values())
        check(f"{fault}: {share:.1%} of the critical path has no name", share < 0.1)


def native_fault():
    shutil.copy(HERE.parent.parent / "examples/cuda/relax.cu", FOLDER)
    build("relax.cu", "relax.bin", "-g")
    is_named_until_fixed("relax", "gpu_sync", "relax.cu:", ["./relax.bin", 1], ["./relax.bin", 100])


def streams():
    build(HERE / "kernels.cu", "kernels.bin")
    traced("streams", "./kernels.bin", "streams")
    path = on_path("streams")
    chain, chatter = (
        sum(ns for name, ns in path.items() if it in name) / 1e6 for it in ("lasting", "holding")
    )
    check(
        f"the path has {chain:.1f} of the chains' 120 ms, and {chatter:.1f} of others",
        chain > 119 > 5 > chatter,
    )


def package():
    """The wheel, which must lie in PREFIX, in an environment that borrows PyTorch from this one."""
    venv = FOLDER / "venv"
    call(sys.executable, "-m", "venv", "--clear", "--without-pip", venv)
    python = venv / "bin/python"
    call(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", *PREFIX.glob("*.whl"))
    next(venv.glob("lib/*/site-packages")).joinpath("torch.pth").write_text(sysconfig.get_path("purelib"))
    command = [python, script("slow_training.py")[1], "loader"]
    is_named_until_fixed("package", "gpu_starved", "steady steps", command, [*command, "fixed"], prefix=venv)
    print(tool("report", "package", "--top", "12"), file=sys.stderr)
    calls = {
        it["path"]: it["calls"] for it in csv.DictReader(tool("report", "package", "-f", "csv").splitlines())
    }
    wanted = ["Optimizer.step#SGD.step", "Optimizer.step#SGD.step > cudaLaunchKernel"]
    check(
        f"calls of {wanted}: {[calls.get(it) for it in wanted]}", {calls.get(it) for it in wanted} == {"45"}
    )
