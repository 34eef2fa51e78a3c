"""Tracing through rocprofiler-sdk, with stand-ins that are compiled against its headers."""

import re
import shutil
import signal
import sys
from collections import Counter

import pytest
from test_gpu import make_devices
from tools import in_namespace
from vendor_files import AMD, NCCL, ROCPROFILER, libraries

SAXPY = "saxpy(int, float, float*, float*)"
NOT_TRACED = "HIP is not traced: "


@pytest.fixture(scope="module")
def rocm(vendors, build, tmp_path_factory):
    """A ROCm without roctracer, and a program that uses it. Nothing but its place tells where the SDK is."""
    folder = tmp_path_factory.mktemp("rocm")

    def library(name, source, *flags, link=()):
        flags = ["-O0", "-shared", "-fPIC", f"-Wl,-soname,{name}", *flags]
        return shutil.copy(build(f"tests/gpu/{source}", *flags, link=link), folder / name)

    sdk = library("librocprofiler-sdk.so.1", "rocprofiler/sdk.cpp", *ROCPROFILER)
    library("other_tool.so", "rocprofiler/other_tool.cpp", *ROCPROFILER, sdk, "-Wl,-rpath,$ORIGIN")
    runtimes = [
        library("libamdhip64.so.6", "stand_in.cpp", *AMD),
        library("librocprofiler-register.so.0", "rocprofiler/register.c"),
        library("librocprofiler-sdk-roctx.so.1", "newer_roctx.c"),
    ]
    linked = ["-Wl,--no-as-needed,-rpath,$ORIGIN", *runtimes]
    scenarios = library(
        "scenarios.so", "rocprofiler/scenarios.cpp", *ROCPROFILER, NCCL, *linked, link=("-lomnitrace",)
    )
    main = build("tests/gpu/rocprofiler/main.c", scenarios, f"-Wl,-rpath,$ORIGIN,-rpath-link,{folder}")
    shutil.copy(main, folder / "program")
    return folder


@pytest.fixture
def play(rocm, omnitrace, record):
    """Runs a scenario of scenarios.cpp."""

    def play(scenario, launched=True, folder=rocm, **settings):
        launcher = [omnitrace, "run", "--"] * launched
        settings = {"ROCM_PATH": "/missing", "enabled": None if launched else 1} | settings
        return record(*launcher, folder / "program", scenario, **settings)

    return play


def launches(trace):
    return [(call, work) for call, work in trace.flows if work.category == "device_hip"]


def kernels(run):
    return run.profile("gpu_kernels").counts() if run.files("gpu_kernels-*") else {}


@pytest.mark.parametrize("hsa", [False, True])
def test_work_has_flows_and_is_charged_to_its_region(play, hsa):
    run = play("work", timing_units="us", roctracer_hsa_api=hsa)
    trace = run.trace()
    assert Counter((call.path, work.name, work.track) for call, work in launches(trace)) == {
        ("launches > hipLaunchKernel", SAXPY, "HIP Activity Device 2, Queue 1"): 100,
        ("launches > hipMemcpyAsync", "CopyHostToDevice", "HIP Activity Device 2, Queue 0"): 100,
        ("launches > hipMemcpyAsync", "CopyDeviceToHost", "HIP Activity Device 1, Queue 0"): 100,
        (
            "reduces > ncclAllReduce > hipLaunchKernel",
            "ncclDevKernel_Generic",
            "HIP Activity Device 2, Queue 1",
        ): 1,
    }
    assert all(call.ts - 2e4 <= work.ts - 50e6 <= call.end + 2e4 for call, work in launches(trace))
    calls = {"rocm_hip": 301, "rccl": 1} | ({"rocm_hsa": 301} if hsa else {})
    categories = Counter(it.category for it in trace.slices if it.category not in ("user", "pthread"))
    assert categories == {"device_hip": 301, "collective": 1} | calls
    inner = {it.name: it.path.split(" > ")[-2] for it in trace.slices if it.category == "rocm_hsa"}
    callers = {"hsa_signal_store_screlease": "hipLaunchKernel", "hsa_amd_memory_async_copy": "hipMemcpyAsync"}
    assert inner == (callers if hsa else {})
    assert trace.named(SAXPY)[0].args == {
        "grid": "16 3 1",
        "block": "64 2 1",
        "registers": 48,
        "shared_bytes": 2048,
    }
    assert {it.args["bytes"] for it in trace.named("CopyDeviceToHost")} == {4096}
    charged = {"launches": 300, "reduces": 1, "reduces > ncclAllReduce": 1}
    assert run.profile("roctracer").total("sum (inc)") == pytest.approx(charged)
    metadata = run.metadata()
    assert (metadata["info"]["ROCPROFILER_SDK_VERSION"], metadata["notes"]) == ("1.2.1", [])
    assert "not traced" not in run.stderr


@pytest.mark.parametrize(
    ("settings", "calls", "work"),
    [
        ({"roctracer_hip_api": "off"}, 0, 5),
        ({"roctracer_hip_activity": "off"}, 5, 0),
        ({"use_roctracer": "off"}, 0, 0),
        ({"use_rocprofiler_sdk": "off"}, 0, 0),
    ],
)
def test_the_switches(play, settings, calls, work):
    run = play("five", timing_units="us", **settings)
    assert run.calls()["hipLaunchKernel"] == calls
    charged = run.profile("roctracer").total("sum (inc)") if run.files("roctracer-*") else {}
    assert charged == pytest.approx({"user": work} if work else {})


@pytest.mark.parametrize("settings", [{}, {"roctracer_hip_api": "off"}, {"use_nccl": "off"}])
def test_a_collective_is_tied_to_its_kernel(play, settings):
    trace, is_on = play("reduce", **settings).trace(), "use_nccl" not in settings
    fields = trace.one("ncclDevKernel_Generic").args
    assert (fields.get("operation"), fields.get("bytes")) == (("AllReduce", 1000) if is_on else (None, None))
    assert len(trace.named("ncclAllReduce")) == is_on


@pytest.mark.parametrize(("scenario", "region"), [("hsa", "offload"), ("inside", "allocates > hipMalloc")])
def test_a_kernel_without_a_launching_call_is_charged_too(play, scenario, region):
    charged = play(scenario, timing_units="us").profile("roctracer").total("sum")
    assert {path: time for path, time in charged.items() if time} == pytest.approx({region: 1})


@pytest.mark.parametrize(("scenario", "count"), [("unloaded", 1), ("paused", 1), ("unsynchronized", 20)])
def test_kernels_that_end_late(play, scenario, count):
    run = play(scenario)
    assert (kernels(run), run.metadata()["notes"]) == ({SAXPY: count}, [])


def test_a_gpu_is_numbered_by_its_pci_address(rocm, omnitrace, record, tmp_path):
    # The kernels run on node 2, at 0000:03:00.0. Node 1 is at 0000:04:00.0.
    make_devices(tmp_path / "class", nodes_in_order=(2, 1))
    inside = in_namespace("mount --bind class /sys/class")
    run = record(*inside, omnitrace, "run", "--", rocm / "program", "five", ROCM_PATH="/missing")
    assert {it.track for it in run.trace().named(SAXPY)} == {"HIP Activity Device 0, Queue 1"}


@pytest.mark.parametrize("launched", [True, False])
def test_each_roctx_range_is_recorded_once(play, launched):
    run = play("ranges", launched)
    trace = run.trace()
    ranges = [it for it in trace.slices if it.category == "rocm_roctx"]
    assert sorted(it.name for it in ranges) == ["first", "marked", "pushed", "second"]
    assert trace.one("hipLaunchKernel").path == "user > pushed > hipLaunchKernel"
    assert trace.one("first").end < trace.one("second").end and run.metadata()["notes"] == []


@pytest.mark.parametrize(
    ("settings", "tracer", "queue"),
    [
        ({}, "ROCTRACER_VERSION", 0),
        ({"use_rocprofiler_sdk": "on"}, "ROCPROFILER_SDK_VERSION", 1),
        # A HIP that this roctracer does not suit.
        ({"STAND_IN": "newer"}, "ROCPROFILER_SDK_VERSION", 1),
    ],
)
def test_only_one_tracer_has_hip(rocm, play, settings, tracer, queue):
    # The scenario tells each tracer of one launch.
    run = play("both", LD_DEBUG="files", **settings, **libraries(rocm))
    trace = run.trace()
    assert launches(trace) == [(trace.one("hipLaunchKernel"), trace.one(SAXPY))]
    assert trace.one(SAXPY).track == f"HIP Activity Device 2, Queue {queue}"
    assert {"ROCTRACER_VERSION", "ROCPROFILER_SDK_VERSION"} & set(run.metadata()["info"]) == {tracer}
    assert ("librocprofiler-sdk.so" in run.stderr, "not traced" in run.stderr) == (queue == 1, False)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"SDK_VERSION": "1.5.0"}, "rocprofiler-sdk 1.5.0 is newer than 1.4, the last that was checked"),
        ({"SDK_VERSION": "0.6.0", "use_rocprofiler_sdk": 1}, "rocprofiler-sdk is 0.6.0, and only 1.x"),
        ({"SDK_VERSION": "2.0.0", "use_rocprofiler_sdk": 1}, "rocprofiler-sdk is 2.0.0, and only 1.x"),
        ({"rocprofiler_sdk_library": "/missing.so"}, "OMNITRACE_ROCPROFILER_SDK_LIBRARY: /missing.so"),
        ({"ROCPROFILER_REGISTER_ENABLED": "OFF"}, "ROCPROFILER_REGISTER_ENABLED hides it"),
    ],
)
def test_a_library_that_cannot_be_used_is_one_message(play, settings, reason):
    run = play("five", **settings)
    assert run.stderr.count(NOT_TRACED) == 1 and NOT_TRACED + reason in run.stderr
    assert run.calls() == {"user": 1}


def test_the_setting_takes_a_newer_version(play):
    assert kernels(play("five", SDK_VERSION="1.5.0", use_rocprofiler_sdk="on")) == {SAXPY: 5}


@pytest.mark.parametrize("asked", [None, "on"])
def test_a_rocm_without_the_library_runs_on(rocm, play, tmp_path, asked):
    folder = shutil.copytree(
        rocm, tmp_path / "rocm", ignore=shutil.ignore_patterns("librocprofiler-sdk.so.1")
    )
    run = play("five", folder=folder, use_rocprofiler_sdk=asked)
    missing = "librocprofiler-sdk.so.1" if asked else "libroctracer64.so.4"
    assert run.stderr.count(NOT_TRACED) == 1 and f"{missing} was not found" in run.stderr


def test_a_hip_that_cannot_register_is_one_message(vendors, build, omnitrace, record):
    run = record(omnitrace, "run", "--", build("tests/c/rocm.c"), "hip", use_rocprofiler_sdk=1, **libraries())
    assert run.stderr.count(NOT_TRACED + "it was built without rocprofiler-register") == 1
    assert run.calls() == {"user": 1}


def test_a_runtime_that_python_loads(rocm, omnitrace, record):
    script = f"import ctypes; ctypes.CDLL('{rocm}/scenarios.so').scenario(b'five')"
    run = record(omnitrace, "run", "--", sys.executable, "-c", script, ROCM_PATH="/missing")
    assert (run.profile().counts()["user > hipLaunchKernel"], kernels(run)) == (5, {SAXPY: 5})


def test_a_program_that_is_not_launched_must_record_before_hip_starts(play, tmp_path):
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/kfd").touch()
    assert kernels(play("five", launched=False, output_path=tmp_path / "early")) == {SAXPY: 5}
    run = play("late", launched=False)
    assert run.stderr.count(NOT_TRACED + "it started before the recording") == 1
    assert run.calls() == {"user": 1}


@pytest.mark.parametrize(
    ("way", "version", "is_shared"),
    [
        ("LD_PRELOAD", "1.2.1", True),
        ("ROCP_TOOL_LIBRARIES", "1.2.1", True),
        ("FORCED_TOOL", "1.4.0", True),
        ("FORCED_TOOL", "1.2.1", False),
    ],
)
def test_another_tool_keeps_its_kernels(rocm, omnitrace, record, way, version, is_shared):
    tool = f"{way}={rocm}/other_tool.so"
    command = ["sh", "-c", f'{tool}${{{way}:+:${way}}} exec "$@"', "sh", rocm / "program", "five"]
    run = record(omnitrace, "run", "--", *command, SDK_VERSION=version, ROCM_PATH="/missing")
    assert run.stdout == "5 kernels\n" and kernels(run) == ({SAXPY: 5} if is_shared else {})
    assert run.stderr.count(NOT_TRACED + "another tool has started rocprofiler-sdk") == (not is_shared)


def test_records_that_are_spoiled_are_counted(play):
    run = play("spoiled")
    (note,) = run.metadata()["notes"]
    assert "records that the GPU's tracer dropped" in note and re.findall(r"\d+", note) == ["4"]
    assert kernels(run) == {SAXPY: 1, "(unnamed kernel)": 1}


def test_kernels_that_never_end_are_counted(play):
    run = play("hung")
    (note,) = run.metadata()["notes"]
    assert "had not ended" in note and note.endswith(": 3")
    assert kernels(run) == {SAXPY: 1}


def test_a_kill_loses_no_kernel_that_has_ended(play):
    assert kernels(play("killed", status=-signal.SIGKILL)) == {SAXPY: 1000}


def test_a_child_does_not_wait_for_its_parents_kernels(play):
    run = play("forks")
    assert [run.calls()[it] for it in ("hipLaunchKernel", "child", "hipMalloc")] == [1, 3, 3]
    assert kernels(run) == {SAXPY: 1}
    assert len(run.files("journal-*")) == 4 and "had not ended" not in run.stderr


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({}, None), ({"SDK_VERSION": "1.5.0"}, "is newer than"), ({"ROCM_PATH": "/missing"}, "was not found")],
)
def test_avail_says_whether_it_can_be_used(rocm, tool, tmp_path, settings, reason):
    (tmp_path / "lib").symlink_to(rocm)
    listing = tool("avail", "-C", **{"ROCM_PATH": tmp_path} | settings).stdout
    below = listing.split("\n  rocprofiler-sdk ")[1].splitlines()[1]
    assert reason in below if reason else "not available" not in below
