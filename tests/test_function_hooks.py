"""How the calls of `-finstrument-functions` nest when exit hooks are skipped."""

import functools

import pytest
from tools import ROOT, STRICT, call, need


@pytest.fixture(scope="module")
def unwinding(prefix, tmp_path_factory):
    @functools.cache
    def unwinding(compiler, level):
        need(compiler, compiler.removesuffix("++") if "clang" in compiler else compiler)
        program = tmp_path_factory.mktemp("build") / "unwinding"
        library = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lomnitrace", "-pthread"]
        source = ROOT / "tests/c/unwinding.cpp"
        call([compiler, level, *STRICT, "-finstrument-functions", "-o", program, source, *library])
        return program

    return unwinding


def below(outer, paths):
    return {outer: 1} | {f"{outer} > {path}": count for path, count in paths.items()}


CAUGHT = {
    "middle": 1102,
    "middle > fails": 1102,
    "other": 1100,
    "other > fails": 1100,
    "leaf": 1101,
    "large": 1,
    "large > leaf": 1,
    "inlined": 1,
    "inlined > leaf": 1,
    "recurses": 1,
    "recurses > recurses": 1,
    "recurses > recurses > recurses": 1,
    "recurses > recurses > recurses > fails": 1,
}


@pytest.mark.parametrize(
    ("compiler", "level", "way", "clock"),
    [
        ("clang++", "-O2", "throws", "auto"),
        ("clang++", "-O0", "throws", "monotonic"),
        ("clang++", "-O2", "jumps", "auto"),
        ("g++", "-O2", "jumps", "auto"),
    ],
)
def test_a_call_that_was_unwound_holds_no_later_one(unwinding, record, compiler, level, way, clock):
    run = record(unwinding(compiler, level), way, profile=1, clock=clock)
    assert run.profile().counts() == below("main", below("catches", CAUGHT) | {"leaf": 1})


@pytest.mark.parametrize("compiler", ["clang++", "g++"])
def test_other_stacks_and_frames_that_vary_end_no_call(unwinding, record, compiler):
    paths = record(unwinding(compiler, "-O2"), "visits", profile=1).profile().counts()
    shifted = {f"shifts > {it}": 32 for it in ["aligned", "pushes", "inlined", "inlined > leaf"]}
    inside = {"shifts": 32, "leaf": 1} | shifted | below("coroutine", {"leaf": 1})
    inside |= below("interrupted", below("handler", {"leaf": 1}) | {"leaf": 1})
    assert paths == {"main": 1} | below("visits", inside)
