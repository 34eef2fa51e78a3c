"""PyTorch's ranges, operators, modules and steps: with a stand-in, and the real one under `make stress`."""

import json
import shutil
import sys

import pytest
from pythons import SCRIPTS, Python, wheel
from tools import TARGET, call, need

STAND_IN = """
    import ctypes, os
    __version__ = "9.9"
    library = ctypes.CDLL(os.path.dirname(__file__) + "/lib/libtorch_cpu.so")
    def record(name, work=lambda: None, scope=7, ends_elsewhere=False):
        library.record(name.encode(), scope, ends_elsewhere, ctypes.CFUNCTYPE(None)(work))
"""
LOOP = """
    import importlib.util, sys
    assert importlib.util.find_spec("torch")
    import torch
    def multiply(): torch.record("aten::mm", scope=0)
    for _ in range(3):
        torch.record("forward", multiply)
        torch.record("all_reduce", ends_elsewhere=True)
        torch.record("Optimizer.step#Mine.step", lambda: torch.record("Optimizer.step#Mine.step"))
        torch.record("Optimizer.step#Other.step")
    print(type(torch.__loader__).__name__, sorted(vars(torch.__loader__)))
"""
STEP = "Optimizer.step#Mine.step"
RANGES = dict.fromkeys(["forward", "all_reduce", STEP, f"{STEP} > {STEP}", "Optimizer.step#Other.step"], 3)
LOADER = "enumerate(DataLoader)#_{}DataLoaderIter.__next__"


def steps(python):
    head, *rows = map(
        json.loads, call([python.programs / "omnitrace", "table", "slices", python.home / "out"]).splitlines()
    )
    slices = [dict(zip(head["columns"], row, strict=True)) for row in rows]
    return [it["fields"]["number"] for it in slices if it["category"] == "step"]


@pytest.fixture
def header(python, build):
    """Puts the stand-in beside the script, and gives its header."""
    folder = python.home / "torch"
    for part in ("lib", "include/ATen"):
        (folder / part).mkdir(parents=True)
    python.script(STAND_IN, "torch/__init__.py")
    library = build("tests/python/observers.cpp", "-shared", "-fPIC", link=())
    shutil.copy(library, folder / "lib/libtorch_cpu.so")
    return shutil.copy(SCRIPTS / "observers.cpp", folder / "include/ATen/record_function.h")


def test_ranges_and_steps_of_a_script_that_is_not_edited(python, header):
    assert python.bare(LOOP).stdout == python.under_run(LOOP).stdout
    assert (python.calls(), steps(python)) == (RANGES, [1, 2, 3])
    python.under_run(LOOP, flags=["--torch-operators"])
    assert python.calls() == RANGES | {"forward > aten::mm": 3}
    assert not set(RANGES) & set(python.under_run(LOOP, use_torch="off").calls())


def test_ranges_nest_with_calls_and_marked_steps_win(python, header):
    python.traced(LOOP + "    import omnitrace; omnitrace.step(); torch.record('Optimizer.step#Mine.step')")
    calls = python.calls()
    assert (calls["forward > multiply"], calls["import torch"], steps(python)) == (3, 1, [1, 2, 3, 4])
    assert not [path for path in calls if "record" in path or path.startswith("import torch >")]


def test_a_session_that_starts_later_sees_ranges(python, header):
    python.bare("""
        import torch, omnitrace
        torch.record("before")
        with omnitrace.Session(): torch.record("during")
        torch.record("after")
    """)
    assert python.calls() == {"during": 1}


def test_an_unknown_interface_is_left_alone_and_named(python, header):
    header.write_text(header.read_text().replace("double sampling", "int more_; double sampling"))
    run = python.under_run(LOOP)
    assert run.stderr.count("torch is not recorded: the interface for observers in release 9.9") == 1
    header.unlink()
    assert "record_function.h is missing" in python.under_run(LOOP).stderr


@pytest.fixture(scope="module")
def torch_programs():
    need("micromamba", "micromamba")
    folder = TARGET / "torch"
    if not (folder / "bin/python").exists():
        packages = ["python=3.12", "pytorch=2.*=cpu_generic*", "numpy"]
        call(["micromamba", "create", "-y", "-q", "-p", folder, "-c", "conda-forge", *packages])
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    call([*pip, "install", "-q", "--no-index", "--force-reinstall", wheel()])
    return folder / "bin"


@pytest.fixture
def real(torch_programs, tmp_path):
    return Python(torch_programs, tmp_path)


@pytest.mark.stress
@pytest.mark.parametrize("variant", ["workers", "compiled", "profiled"])
def test_real_training_is_unchanged_and_has_its_ranges(real, variant):
    bare = real.bare("train.py", variant)
    assert real.under_run("train.py", variant).stdout == bare.stdout
    loader = LOADER.format("MultiProcessing" if variant == "workers" else "SingleProcess")
    names = [loader, "forward", "Optimizer.step#SGD.step"]
    assert ([real.calls_of(name) for name in names], steps(real)) == ([6, 5, 5], [1, 2, 3, 4, 5])


@pytest.mark.stress
def test_real_operators_modules_and_calls_make_one_tree(real):
    real.traced("train.py", "workers", flags=["--torch-operators", "--torch-modules"])
    calls = real.calls()
    assert calls["train > forward > nn.Module: Sequential > nn.Module: Linear > aten::linear"] == 10
    assert real.calls_of("AddmmBackward0") == 10
    assert calls["_bootstrap > run > __getitem__"] == 20


@pytest.mark.stress
def test_real_compilation_sees_through_decorators_and_tracing(real):
    source = """
        import torch, omnitrace
        class Model(torch.nn.Module):
            @omnitrace.region
            def forward(self, x): return double(x) + 1
        @omnitrace.region
        def double(x): return 2 * x
        print(torch.compile(Model(), backend="eager", fullgraph=True)(torch.ones(2)), Model()(torch.ones(2)))
        def marked(x):
            with omnitrace.region("inside"): return x + 1
        print(torch.compile(marked, backend="eager")(torch.ones(2)))
    """
    expected = "tensor([3., 3.]) tensor([3., 3.])\ntensor([2., 2.])\n"
    assert real.bare(source).stdout == expected
    assert real.traced(source, flags=["--torch-modules"]).stdout == expected
    assert real.calls()["nn.Module: Model > Model.forward > double"] == 1
