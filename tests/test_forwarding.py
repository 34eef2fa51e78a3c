"""Regions that go on to other profilers, and ITT's tasks that come to us."""

import json
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from tools import call, need, skip

STAND_INS = ["ITT", "CALIPER", "TAU", "LIKWID", "CRAYPAT", "MAP"]
# What each tool is called with for a begin and for an end, and whether a region may be inside its namesake.
MARKERS = {
    "caliper_marker": ("cali_begin_string", "cali_safe_end_string", True),
    "tau_marker": ("Tau_start", "Tau_stop", True),
    "vtune_event": ("__itt_event_start", "__itt_event_end", True),
    "likwid_marker": ("likwid_markerStartRegion", "likwid_markerStopRegion", False),
    "craypat_region": ("PAT_region_begin", "PAT_region_end", False),
}


@pytest.fixture
def program(build):
    return build("tests/c/forwarded.c")


@pytest.fixture
def calls(build, program, record):
    """The calls that the stand-in gets from each thread, in the order in which the threads appear."""
    stand_in = build("tests/c/other_tools.c", "-shared", "-fPIC", link=())
    libraries = {f"OMNITRACE_{tool}_LIBRARY": stand_in for tool in STAND_INS} | {"LIKWID_FILEPATH": "results"}

    def calls(component, scenario, **more):
        run = record(program, scenario, enabled=1, timemory_components=component, **libraries, **more)
        threads = {}
        for line in run.stdout.splitlines():
            thread, text = line.split(" ", 1)
            threads.setdefault(thread, []).append(text.strip())
        return list(threads.values())

    return calls


@pytest.mark.parametrize("component", MARKERS)
def test_each_tool_gets_regions_that_nest(calls, component):
    begin, end, recurses = MARKERS[component]

    def shape(scenario):
        signs = {begin: "+", end: "-"}
        threads = [[it.partition(" ")[::2] for it in thread] for thread in calls(component, scenario)]
        return [" ".join(signs[name] + text for name, text in it if name in signs) for it in threads]

    words = "two_words" if component == "likwid_marker" else "two words"
    assert shape("nested") == [f"+outer +{words} -{words} +{words} -{words} -outer"]
    assert shape("crossed") == ["+a +b -b -a +c -c"]
    assert shape("recursive") == ["+a +a -a -a" if recurses else "+a -a"]
    left = "left_open" if component == "likwid_marker" else "left open"
    assert shape("threads") == ["+main -main", f"+work +{left} -{left} -work"]
    follows_forks = component in ("tau_marker", "vtune_event")
    assert shape("forks") == ["+parent -parent", *["+child -child"] * follows_forks]


def test_each_tool_is_started_and_ended_as_it_needs(calls):
    main, other = calls("caliper", "threads")
    assert main[:2] == ["cali_init", "cali_create_attribute timemory 4 276"] and "cali_init" not in other

    main, other = calls("tau", "threads", PMI_RANK=3, PMI_SIZE=4)
    assert main[:2] == ["Tau_set_node 3", "Tau_start main"] and other[0] == "Tau_register_thread"
    assert calls("tau", "forks")[1][:2] == ["Tau_register_fork pid 0", "Tau_start child"]

    main, other = (
        [it.removeprefix("likwid_marker") for it in thread] for thread in calls("likwid", "threads")
    )
    assert main == [
        "Init",
        "ThreadInit",
        "RegisterRegion main",
        "StartRegion main",
        "StopRegion main",
        "Close",
    ]
    assert other[:3] == ["ThreadInit", "RegisterRegion work", "StartRegion work"]
    assert sum(calls("likwid", "forks"), []).count("likwid_markerClose") == 1


def test_a_switch_follows_the_outermost_regions(calls):
    on_and_off = ["allinea_start_sampling", "allinea_stop_sampling"]
    assert calls("allinea_map", "crossed") == [on_and_off * 2]
    assert calls("allinea_map", "threads") == calls("allinea_map", "forks") == [on_and_off]
    assert calls("craypat_record", "threads") == [["PAT_record 1", "PAT_record 0"]] * 2


def test_a_tool_that_is_missing_costs_one_line(program, record, tool):
    missing = {"OMNITRACE_TAU_LIBRARY": "/nowhere/libTAU.so"}
    run = record(program, "nested", enabled=1, verbose=-1, timemory_components="tau_marker", **missing)
    assert re.fullmatch(r"omnitrace: .*tau_marker.*/nowhere/libTAU.so.*\n", run.stderr)
    assert run.calls() == {"outer": 1, "two words": 2}

    listed = tool("avail", "-C", "-b", "-r", "tau_marker", "vtune_task", **missing).stdout
    assert re.search(r"tau_marker\n +not available: .*/nowhere/libTAU.so", listed)
    assert re.search(r"vtune_task\n +not available: INTEL_LIBITTNOTIFY64", listed)


@pytest.mark.parametrize("flags", [[], ["--sample"]])
def test_pprof_reads_what_gperftools_took_inside_regions(program, tool, flags):
    need("google-pprof", "google-perftools")
    run = tool("run", *flags, "--timemory-components=gperftools_cpu_profiler", "--", program, "computes")
    text = call(["google-pprof", "--text", program, run.file("gperftools_cpu_profiler-*.dat")])
    samples = {name: int(count) for count, name in re.findall(r"(?m)(\d+) +[\d.]+% (\w+)$", text)}
    # 300 ms at 100 Hz, or fewer where a busy machine loses ticks.
    assert 0 < samples["inside"] <= 40 and "outside" not in samples, text
    assert run.calls() == {"parent": 1, "child": 1}
    assert bool(run.files("sampling_percent*")) == bool(flags)


@pytest.fixture(scope="session")
def ittapi(tmp_path_factory):
    """Intel's sources, which a crate holds."""
    folder = tmp_path_factory.mktemp("ittapi")
    manifest = '[package]\nname = "fetch"\nedition = "2024"\n[lib]\npath = "none.rs"\n'
    (folder / "Cargo.toml").write_text(manifest + '[dependencies]\nittapi-sys = "=0.5.0"\n')
    packages = json.loads(call(["cargo", "metadata", "--format-version=1"], cwd=folder))["packages"]
    (crate,) = (it["manifest_path"] for it in packages if it["name"] == "ittapi-sys")
    return Path(crate).parent / "c-library"


@pytest.fixture(scope="session")
def intel(ittapi, build, tmp_path_factory):
    """Intel's reference collector, and a program with Intel's static part."""
    need("cc", "gcc")
    folder, sources = tmp_path_factory.mktemp("intel"), ittapi / "src"
    flags = ["cc", "-w", "-fPIC", f"-I{ittapi}/include", f"-I{sources}/ittnotify"]
    call(
        [*flags, "-shared", sources / "ittnotify_refcol/itt_refcol_impl.c", "-o", "collector.so"], cwd=folder
    )
    call([*flags, "-c", sources / "ittnotify/ittnotify_static.c", "-o", "static.o"], cwd=folder)
    marked = build("tests/c/itt.c", f"-isystem{ittapi}/include", link=(folder / "static.o", "-ldl"))
    return {"INTEL_LIBITTNOTIFY64": folder / "collector.so", "INTEL_LIBITTNOTIFY_LOG_DIR": "."}, marked


def collected(folder):
    """The calls in the reference collector's log, which is removed."""
    (log,) = folder.glob("libittnotify_refcol_*.log")
    lines = log.read_text().splitlines()
    log.unlink()
    assert all(line.startswith("[INFO] __itt_") for line in lines)
    found = [re.sub(r"^\S+ __itt_|\(\.\.\.\) - function (call|args:)", "", line) for line in lines]
    return [line for line in found if "_create" not in line]


def test_the_bindings_agree_with_intels_headers(ittapi, rust):
    source = '#include <cstddef>\n#include "ittnotify_config.h"\n#include "ittnotify.h"\n'
    source += call([rust / "examples/layout", "itt"])
    assert source.count("static_assert") > 20
    includes = [f"-I{ittapi}/include", f"-I{ittapi}/src/ittnotify"]
    call(["c++", "-std=c++17", "-fsyntax-only", "-w", *includes, "-x", "c++", "-"], input=source)


def test_intels_collector_gets_tasks_frames_and_pauses(intel, program, record, tmp_path):
    def log(component):
        run = record(
            program,
            "crossed",
            enabled=1,
            timemory_components=component,
            output_path=tmp_path / component,
            **intel[0],
        )
        assert run.stdout == "" and run.calls() == {"a": 1, "b": 1, "c": 1}
        return collected(tmp_path)

    (a, b, c), end = (f"task_begin domain=omnitrace handle={it}" for it in "abc"), "task_end domain=omnitrace"
    assert log("vtune_task") == [a, b, end, end, c, end]
    order = zip(["begin", "begin", "end", "end", "begin", "end"], "abbacc", strict=True)
    assert log("vtune_frame") == [f"frame_{what}_v3 domain={name}" for what, name in order]
    assert log("vtune_profiler") == ["resume", "pause"] * 2


def test_itt_tasks_are_regions_when_the_setting_asks(intel, tool):
    assert "recorded nothing" in tool("run", "--", intel[1]).stderr
    trace = tool("run", "--use-itt", "--", intel[1]).trace()
    assert trace.counts() == {"step": 1, "step > read": 3, "step > converged": 1, "flush": 1}
    assert (trace.one("step").category, trace.named("read")[0].args) == ("itt", {"domain": "io"})
    assert trace.one("flush").end >= trace.one("step").end


def test_the_users_own_collector_keeps_its_tasks(intel, tool, tmp_path):
    run = tool("run", "--use-itt", "--", intel[1], **intel[0])
    assert "another tool holds INTEL_LIBITTNOTIFY64" in run.stderr and run.calls() == {}
    assert collected(tmp_path).count("task_begin domain=io handle=read") == 3


def test_we_never_forward_to_ourselves(program, tool):
    run = tool("run", "--use-itt", "--timemory-components=vtune_task", "--", program, "nested")
    assert "the collector is omnitrace itself" in run.stderr
    assert run.calls() == {"outer": 1, "two words": 2}


def test_pythons_ittapi(tool):
    if not find_spec("ittapi"):
        skip("needs ittapi, which has wheels only for x86-64")
    script = """if 1:
        import ittapi
        @ittapi.task
        def work(): pass
        with ittapi.task("epoch", domain="training"):
            work(); work()"""
    run = tool("run", "--use-itt", "--", sys.executable, "-c", script)
    assert run.trace().counts() == {"epoch": 1, "epoch > work": 2}
