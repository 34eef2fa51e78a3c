"""GPU tracing without a GPU: the vendors' real headers, and AMD's real libraries."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from readers import Profile
from tools import ROOT, call, in_namespace, skip
from vendor_files import AMD, CUDA_12, CUDA_13, NCCL, ROCPROFILER, VENDORS, libraries


@pytest.fixture(scope="session")
def stand_in(vendors, build):
    library = build(
        "tests/gpu/stand_in.cpp", "-shared", "-fPIC", "-Wl,-soname,libamdhip64.so.6", *AMD, link=()
    )
    return library.rename(library.with_name("libamdhip64.so.6"))


@pytest.mark.parametrize(
    ("library", "headers", "flags"),
    [
        (
            "roctracer",
            ["roctracer_hip.h", "roctracer_hsa.h", "roctracer_roctx.h"],
            [*AMD, "-DAMD_INTERNAL_BUILD"],
        ),
        ("hip", ["roctracer_hip.h"], AMD),
        ("rocprofiler", [ROOT / "tests/gpu/rocprofiler/interface.h"], ROCPROFILER),
        ("rocm_smi", ["rocm_smi/rocm_smi.h"], AMD),
        ("amd_smi", ["amd_smi/amdsmi.h"], AMD),
        ("cupti", ["cupti.h"], [CUDA_13]),
        ("cupti", ["cupti.h"], CUDA_12),
        ("cuda", ["cuda.h"], [CUDA_13]),
        ("nccl", ["sys/types.h", "err.h", "profiler.h"], [NCCL]),
        ("nvml", ["nvml.h"], [CUDA_13]),
        ("nvtx", ["nvtx3/nvToolsExtPayload.h"], [CUDA_13]),
        ("nvtx_extensions", ["nvtx3/nvToolsExtCounters.h"], [CUDA_13]),
    ],
)
def test_the_bindings_agree_with_the_vendors_headers(vendors, rust, library, headers, flags):
    assertions = call([rust / "examples/layout", library])
    assert assertions.count("static_assert") >= 4
    source = "".join(f"#include <{header}>\n" for header in ["cstddef", *headers]) + assertions
    if flags == [CUDA_13] and library == "cupti":
        # The newest version of each record, too.
        text = (VENDORS / "cuda13/nvidia/cu13/include/cupti_activity.h").read_text()
        for old in ("Kernel9", "Memcpy6", "Memset4", "MemcpyPtoP4"):
            newest = max(n for n in range(30) if f"}} CUpti_Activity{old[:-1]}{n};" in text)
            source += assertions.replace(old, f"{old[:-1]}{newest}")
    call(["c++", "-std=c++17", "-fsyntax-only", "-w", *flags, "-x", "c++", "-"], input=source)


@pytest.mark.parametrize("loaded", ["linked", "late"])
def test_the_real_hip_runtime_gives_calls_inside_a_region(vendors, build, omnitrace, record, loaded):
    hip = ["-Wl,--no-as-needed,--allow-shlib-undefined", VENDORS / "conda/lib/libamdhip64.so.6"]
    program = build("tests/c/rocm.c", *hip) if loaded == "linked" else build("tests/c/rocm.c")
    run = record(*[omnitrace, "run", "--"] * (loaded == "late"), program, "hip", enabled=1, **libraries())
    trace = run.expect({"user": 1, "user > hipGetDeviceCount": 3, "user > hipMalloc": 1})
    assert trace.one("hipMalloc").category == "rocm_hip"
    info = run.metadata()["info"]
    assert info["HIP_VERSION"].startswith("6.3") and info["ROCTRACER_VERSION"] == "4.1"


def test_device_work_has_flows_and_is_charged_to_its_region(stand_in, build, omnitrace, record):
    run = record(
        omnitrace,
        "run",
        "--",
        build("tests/c/rocm.c"),
        "work",
        timing_units="us",
        **libraries(stand_in.parent),
    )
    trace = run.trace()
    kernel = "saxpy(int, float, float*, float*)"
    pairs = {
        ("hipLaunchKernel", kernel),
        ("hipMemcpyAsync", "CopyHostToDevice"),
        ("hipEventRecord", "Barrier"),
    }
    assert Counter((call.name, work.name) for call, work in trace.flows) == dict.fromkeys(pairs, 1000)
    assert all(call.ts - 2000 <= work.ts - 50e6 <= call.end + 2000 for call, work in trace.flows)
    work = [it for it in trace.slices if it.category == "device_hip"]
    assert Counter(it.track for it in work) == {f"HIP Activity Device 2, Queue {n}": 1500 for n in (0, 1)}
    assert {it.args["bytes"] for it in trace.named("CopyHostToDevice")} == {4096}
    assert run.profile("roctracer").total("sum (inc)") == {"launches": pytest.approx(3000)}
    assert run.profile("gpu_kernels").counts() == {name: 1000 for _, name in pairs}
    assert run.metadata()["notes"] == []


@pytest.mark.parametrize(
    ("settings", "calls", "work"),
    [
        ({"roctracer_hip_api": "off"}, 0, 3000),
        ({"roctracer_hip_activity": "off"}, 3000, 0),
        ({"use_roctracer": "off"}, 0, 0),
        ({"roctracer_hsa_api": "on", "roctracer_hsa_activity": "on"}, 3000, 3000),
        ({"profile": "on", "trace": "on", "perfetto_buffer_size_kb": 1}, None, 3000),
    ],
)
def test_the_roctracer_switches(stand_in, build, omnitrace, record, settings, calls, work):
    run = record(
        omnitrace, "run", "--", build("tests/c/rocm.c"), "work", **settings, **libraries(stand_in.parent)
    )
    assert calls in (None, Counter(it.category for it in run.trace().slices)["rocm_hip"])
    charged = run.profile("roctracer").total("sum (inc)")["launches"] if run.files("roctracer-*") else 0
    assert charged == pytest.approx(work * 1e-6)


def test_roctx_marker_sends_regions_to_real_roctx(vendors, build, record):
    run = record(
        build("tests/c/rocm.c"),
        "roctx",
        enabled=1,
        use_roctx=0,
        timemory_components="roctx_marker",
        **libraries(),
    )
    assert run.stdout == "2\n"


def test_real_roctx_ranges_become_regions(vendors, build, omnitrace, record):
    run = record(omnitrace, "run", "--", build("tests/c/rocm.c"), "roctx", **libraries())
    counts = {"started": 2, "pushed": 1, "pushed > ours": 1, "pushed > ours > inner": 1}
    trace = run.expect(counts, marks={"pushed > ours > inner > marked": 1})
    assert (trace.one("inner").category, run.stdout) == ("rocm_roctx", "1\n")


def test_a_tracer_that_is_taken_or_missing_is_one_message(stand_in, build, omnitrace, record):
    command = [omnitrace, "run", "--", build("tests/c/rocm.c")]
    run = record(*command, "taken", **libraries(stand_in.parent))
    assert run.stderr.count("HIP is not traced: another tool already holds roctracer") == 1
    assert run.profile().counts()["still recorded"] == 1
    run = record(*command, "work", LD_LIBRARY_PATH=stand_in.parent, roctracer_library="/missing.so")
    assert run.stderr.count("HIP is not traced: OMNITRACE_ROCTRACER_LIBRARY: /missing.so") == 1
    listing = record(omnitrace, "avail", "-C", cupti_library=stand_in, ROCM_PATH="/missing").stdout
    assert "has no function cuptiGetVersion" in listing and "libroctracer64.so.4 was not found" in listing


def hip_program(omnitrace, build, scenario):
    return [omnitrace, "run", "--", build("tests/c/rocm.c"), scenario]


@pytest.mark.parametrize("place", ["beside HIP", "loaded later"])
def test_a_wheels_own_roctracer_is_found(stand_in, build, omnitrace, record, tmp_path, place):
    wheel = tmp_path / ("hip" if place == "beside HIP" else "elsewhere")
    for folder, library in [(tmp_path / "hip", stand_in), (wheel, VENDORS / "roctracer/libroctracer64.so.4")]:
        folder.mkdir(exist_ok=True)
        shutil.copy(library, folder)
    later = {} if place == "beside HIP" else {"LATER": wheel / "libroctracer64.so.4"}
    run = record(
        *hip_program(omnitrace, build, "wheel"),
        HIP=tmp_path / "hip/libamdhip64.so.6",
        LD_LIBRARY_PATH=VENDORS / "conda/lib",
        **later,
    )
    assert run.profile().counts() == {"hipLaunchKernel": 1} and "not traced" not in run.stderr


def test_a_roctracer_that_never_comes_is_one_message(stand_in, build, omnitrace, record):
    run = record(
        *hip_program(omnitrace, build, "work"), LD_LIBRARY_PATH=stand_in.parent, ROCM_PATH="/missing"
    )
    assert run.stderr.count("HIP is not traced: libroctracer64.so.4 was not found") == 1


@pytest.mark.parametrize(
    ("hip", "function"), [("newer", "hipFromTheFuture"), ("older", "hipChooseDeviceR0600")]
)
def test_a_roctracer_of_another_version_is_left_alone(stand_in, build, omnitrace, record, hip, function):
    run = record(*hip_program(omnitrace, build, "work"), STAND_IN=hip, **libraries(stand_in.parent))
    assert run.stderr.count("HIP is not traced: roctracer is from another ROCm version") == 1
    assert function in run.stderr and run.profile().counts() == {"launches": 1, "later": 1}


@pytest.mark.parametrize("ending", ["exit", "finalize"])
def test_the_last_kernels_are_waited_for(stand_in, build, omnitrace, record, ending):
    run = record(
        *hip_program(omnitrace, build, "unsynchronized"), ENDING=ending, **libraries(stand_in.parent)
    )
    assert sum(run.profile("gpu_kernels").counts().values()) == 200
    assert run.metadata()["notes"] == [] and "hipStreamQuery" not in run.profile().counts()


def test_kernels_that_never_end_are_counted(stand_in, build, omnitrace, record):
    run = record(*hip_program(omnitrace, build, "hung"), **libraries(stand_in.parent))
    assert sum(run.profile("gpu_kernels").counts().values()) == 1
    (note,) = run.metadata()["notes"]
    assert "kernels or copies that had not ended" in note and re.findall(r"\b\d+\b", note) in (
        ["3", "2"],
        ["2", "3"],
    )


@pytest.mark.parametrize(
    ("scenario", "ending", "work"),
    [("last_copies", "", 10), ("old_stream", "", 10), ("captures", "ended", 1), ("captures", "open", 1)],
)
def test_the_drain_finds_other_work_and_spoils_no_capture(
    stand_in, build, omnitrace, record, scenario, ending, work
):
    run = record(*hip_program(omnitrace, build, scenario), ENDING=ending, **libraries(stand_in.parent))
    counts = run.profile("gpu_kernels").counts()
    assert sum(count for name, count in counts.items() if name != "Barrier") == work
    assert run.metadata()["notes"] == [] and "brought no kernel" not in run.stderr


def test_launches_without_kernels_are_counted(stand_in, build, omnitrace, record):
    run = record(*hip_program(omnitrace, build, "failed_launches"), **libraries(stand_in.parent))
    assert run.stderr.count("HIP launches that brought no kernel") == 1
    assert run.metadata()["info"]["HIP_LAUNCHES_WITHOUT_KERNELS"] == "7" and run.metadata()["notes"] == []


def test_the_real_hip_is_drained_at_the_exit(vendors, build, omnitrace, record):
    if Path("/dev/kfd").exists():
        skip("needs a machine without an AMD GPU")
    run = record(*hip_program(omnitrace, build, "real_launch"), **libraries())
    assert run.profile().counts() == {"hipStreamCreate": 1, "hipLaunchKernel": 1}
    assert run.metadata()["info"]["HIP_LAUNCHES_WITHOUT_KERNELS"] == "1"


@pytest.mark.parametrize("parent_starts", [None, 1])
def test_a_forked_child_does_not_hang_on_its_parents_pool(stand_in, build, omnitrace, record, parent_starts):
    run = record(
        *hip_program(omnitrace, build, "forked"), PARENT_STARTS=parent_starts, **libraries(stand_in.parent)
    )
    assert run.calls()["hipMemcpyAsync"] == 50_000
    work = sum(sum(Profile(it, "gpu_kernels").counts().values()) for it in run.files("gpu_kernels-*.json"))
    assert work == (1 if parent_starts else 50_000)


def test_a_gpus_fault_is_not_taken_for_another_tool(stand_in, build, omnitrace, record):
    run = record(*hip_program(omnitrace, build, "work"), STAND_IN="faulted", **libraries(stand_in.parent))
    assert (
        run.profile().counts()["launches > hipLaunchKernel"] == 1000 and "no longer traced" not in run.stderr
    )


def test_tracing_goes_on_once_a_tool_has_restarted_roctracer(stand_in, build, omnitrace, record):
    run = record(*hip_program(omnitrace, build, "stopped"), **libraries(stand_in.parent))
    assert sum(run.profile("gpu_kernels").counts().values()) == 1


@pytest.mark.parametrize("hip", ["real", "stand-in"])
def test_a_profiler_that_takes_roctracer_later_is_reported(stand_in, build, omnitrace, record, hip):
    folders = libraries(*[stand_in.parent] * (hip == "stand-in"))
    run = record(*hip_program(omnitrace, build, "taken_later"), **folders)
    assert run.stderr.count("HIP is no longer traced: another tool, such as torch.profiler") == 1
    (note,) = run.metadata()["notes"]
    assert "another tool took over" in note


def test_polling_evicts_no_launch(stand_in, build, omnitrace, record):
    run = record(*hip_program(omnitrace, build, "polling"), timing_units="us", **libraries(stand_in.parent))
    assert run.profile().counts()["polls > hipEventQuery"] == 300_000
    assert run.profile("roctracer").total("sum (inc)") == {"launch": pytest.approx(1)}


@pytest.fixture
def newer_roctx(build, tmp_path):
    name = "librocprofiler-sdk-roctx.so.1"
    library = build("tests/gpu/newer_roctx.c", "-shared", "-fPIC", f"-Wl,-soname,{name}", link=())
    return shutil.copy(library, tmp_path / name)


def test_the_libraries_in_the_order_of_therocks_pytorch(stand_in, newer_roctx, build, omnitrace, record):
    tracer, older_roctx = (next(VENDORS.glob(f"**/lib{it}64.so.4")) for it in ("roctracer", "roctx"))
    command = [*hip_program(omnitrace, build, "import"), stand_in, newer_roctx, tracer, older_roctx]
    run = record(*command, LD_LIBRARY_PATH=VENDORS / "conda/lib")
    assert (
        run.profile().counts() == {"step": 1, "step > hipLaunchKernel": 1} and "not traced" not in run.stderr
    )


@pytest.mark.parametrize("found", ["linked", "looked up"])
def test_ranges_sent_to_the_newer_roctx(newer_roctx, build, omnitrace, record, tmp_path, found):
    linked = ["-Wl,--no-as-needed", newer_roctx] * (found == "linked")
    command = [omnitrace, "run", "--", build("tests/c/rocm.c", *linked), "roctx"]
    where = {"ROCTX": "" if linked else newer_roctx.name, "LD_LIBRARY_PATH": tmp_path}
    run = record(*command, **where)
    counts = {"started": 2, "pushed": 1, "pushed > ours": 1, "pushed > ours > inner": 1}
    trace = run.expect(counts, marks={"pushed > ours > inner > marked": 1})
    assert (trace.one("inner").category, run.stdout) == (
        "rocm_roctx",
        "1\n",
    ) and "not traced" not in run.stderr
    run = record(*command, use_roctx="off", output_prefix="off-", **where)
    assert run.profile("off-wall_clock", "wall_clock").counts() == {"ours": 1}


def test_a_program_without_roctx_finds_none(build, omnitrace, record):
    assert record(*hip_program(omnitrace, build, "no_roctx")).stdout == "0 0\n"


def test_a_plugins_roctx_is_seen_only_where_it_is_without_us(newer_roctx, build, omnitrace, record, tmp_path):
    def plugin(source, name, *needs):
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{name},--no-as-needed", *needs]
        return shutil.copy(build(source, *flags, link=()), tmp_path / name)

    probing = "tests/c/probing_plugin.c"
    alone, sibling = plugin(probing, "alone.so"), plugin(probing, "sibling.so")
    # The last has no probe of its own, so the sibling's is found.
    plugins = [newer_roctx, alone, plugin(probing, "user.so", newer_roctx)]
    plugins.append(plugin(probing, "parent.so", "-Dprobe=unused", sibling, newer_roctx))
    command = [build("tests/c/rocm.c"), "plugins", *plugins]
    bare = record(*command, LD_LIBRARY_PATH=tmp_path).stdout
    assert bare == "0 0\n0 0\n1 1\n1 1\n0\n"
    assert record(omnitrace, "run", "--", *command, LD_LIBRARY_PATH=tmp_path).stdout == bare


def make_devices(root, nodes_in_order=(1, 2)):
    """What the kernel shows in /sys/class for two AMD GPUs."""

    def write(folder, **files):
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(f"{text}\n")

    nodes = root / "kfd/kfd/topology/nodes"
    write(
        nodes / "0",
        gpu_id=0,
        name="cpu",
        properties="cpu_cores_count 2\nsimd_count 0\nlocation_id 0\ndomain 0",
    )
    for gpu in range(2):
        pci = root / f"pci/0000:0{gpu + 3}:00.0"
        facts = {"vendor": "0x1002", "device": "0x740f", "unique_id": f"{gpu + 1:x}", "vbios_version": "1"}
        write(
            pci,
            **facts,
            gpu_busy_percent=40 + gpu,
            mem_info_vram_used=3 * 10**9,
            mem_info_vram_total=64 << 30,
        )
        sensors = {
            "temp1_label": "edge",
            "temp1_input": 50000,
            "temp2_label": "junction",
            "temp2_input": 61500,
        }
        write(
            pci / f"hwmon/hwmon{gpu}",
            **sensors,
            name="amdgpu",
            power1_average=212 * 10**6,
            in0_label="vddgfx",
            in0_input=800,
        )
        for name in (f"card{gpu}", f"renderD{128 + gpu}"):
            for folder in (pci / "drm" / name, root / "drm"):
                write(folder)
            (pci / "drm" / name / "device").symlink_to(f"../../../{pci.name}")
            (root / "drm" / name).symlink_to(f"../pci/{pci.name}/drm/{name}")
        properties = f"cpu_cores_count 0\nsimd_count 4\nlocation_id {(gpu + 3) * 256}\ndomain 0\n"
        properties += "hive_id 0\narray_count 1\nsimd_arrays_per_engine 1\ncu_per_simd_array 1\n"
        properties += f"unique_id {gpu + 1}\ndrm_render_minor {128 + gpu}"
        write(nodes / str(nodes_in_order[gpu]), gpu_id=1000 + gpu, name="gpu", properties=properties)
    for node in nodes.iterdir():
        write(node / "io_links")


def test_the_real_rocm_smi_gives_four_gauges(vendors, omnitrace, record, tmp_path):
    make_devices(tmp_path / "class")
    inside = in_namespace("mount --bind class /sys/class && mount -t tmpfs none /dev/shm")
    run = record(*inside, omnitrace, "run", "-D", "--", "sleep", 0.5, **libraries())
    trace = run.trace()
    wanted = {
        "Busy": (40, "%"),
        "Temperature": (61.5, "deg C"),
        "Power": (212, "watts"),
        "Memory Usage": (3000, "MB"),
    }
    for name, (value, unit) in wanted.items():
        assert (set(trace.counters[f"GPU {name} [0] (S)"]), trace.units[f"GPU {name} [0] (S)"]) == (
            {value},
            unit,
        )
    assert run.profile("sampling_gpu_busy").total("mean (inc)") == {
        "GPU Busy [0] (S)": 40,
        "GPU Busy [1] (S)": 41,
    }

    chosen = ["--gpus", 1, "--rocm-smi-metrics", "power", "--output-prefix", "one-"]
    trace = record(*inside, omnitrace, "run", "-D", *chosen, "--", "sleep", 0.5, **libraries()).trace(
        "one-*.proto"
    )
    assert [name for name in trace.counters if "GPU" in name] == ["GPU Power [1] (S)"]


def test_a_gpu_has_one_number_on_tracks_and_gauges(stand_in, build, omnitrace, record, tmp_path):
    # The stand-in's work runs on node 2, which here is the GPU with the lower PCI address.
    make_devices(tmp_path / "class", nodes_in_order=(2, 1))
    inside = in_namespace("mount --bind class /sys/class && mount -t tmpfs none /dev/shm")
    run = record(*inside, *hip_program(omnitrace, build, "work"), FOR_GAUGES=1, **libraries(stand_in.parent))
    trace = run.trace()
    tracks = {it.track for it in trace.slices if it.category == "device_hip"}
    assert tracks == {f"HIP Activity Device 0, Queue {n}" for n in (0, 1)}
    assert [set(trace.counters[f"GPU Busy [{n}] (S)"]) for n in (0, 1)] == [{40}, {41}]
    assert [run.metadata()["info"][f"AMD_GPU_{n}"] for n in (0, 1)] == ["0000:03:00.0", "0000:04:00.0"]


@pytest.mark.parametrize("withheld", ["unreadable", "no device file"])
def test_a_container_that_withholds_a_gpu(stand_in, build, omnitrace, record, tmp_path, withheld):
    # Of the driver's nodes 1 to 3 the runtime leaves out the first, so its node 2 is the driver's 3.
    make_devices(tmp_path / "class", nodes_in_order=(3, 2))
    other = tmp_path / "class/kfd/kfd/topology/nodes/1"
    other.mkdir()
    (other / "gpu_id").write_text("" if withheld == "unreadable" else "7")
    (other / "properties").write_text("simd_count 4\nlocation_id 256\ndomain 0\ndrm_render_minor 140\n")
    (tmp_path / "dev/dri").mkdir(parents=True)
    for name in ("null", "dri/renderD128", "dri/renderD129"):
        (tmp_path / "dev" / name).touch()
    mounts = "mount --bind class /sys/class && mount --bind /dev/null dev/null && mount --rbind dev /dev"
    command = [*in_namespace(mounts), *hip_program(omnitrace, build, "work")]
    run = record(*command, use_rocm_smi="off", **libraries(stand_in.parent))
    tracks = {it.track for it in run.trace().slices if it.category == "device_hip"}
    assert tracks == {f"HIP Activity Device 0, Queue {n}" for n in (0, 1)}
    gpus = {key: value for key, value in run.metadata()["info"].items() if key.startswith("AMD_GPU")}
    assert gpus == {"AMD_GPU_0": "0000:03:00.0", "AMD_GPU_1": "0000:04:00.0"}


def test_a_second_copy_of_rocm_smi_is_refused(vendors, omnitrace, record, tmp_path):
    make_devices(tmp_path / "class")
    inside = in_namespace("mount --bind class /sys/class && mount -t tmpfs none /dev/shm")
    first = VENDORS / "conda/lib/librocm_smi64.so"
    program = ["env", f"LD_PRELOAD={first}", omnitrace, "run", "-D", "--", "sleep", 0.1]
    run = record(
        *inside, *program, rocm_smi_library=shutil.copy(first, tmp_path / "second.so"), **libraries()
    )
    assert run.stderr.count("OMNITRACE_ROCM_SMI_LIBRARY names another copy than the program's") == 1


def test_the_programs_amd_smi_keeps_rocm_smi_out(vendors, build, omnitrace, record, tmp_path):
    make_devices(tmp_path / "class")
    library = build("tests/gpu/amd_smi.cpp", "-shared", "-fPIC", *AMD, link=())
    inside = in_namespace("mount --bind class /sys/class && mount -t tmpfs none /dev/shm")
    program = [
        "env",
        f"LD_PRELOAD={shutil.copy(library, tmp_path / 'libamd_smi.so.99')}",
        omnitrace,
        "run",
        "-D",
    ]
    run = record(*inside, *program, "--", "sleep", 0.3, LD_DEBUG="files", **libraries())
    assert not re.search("calling init: .*librocm_smi", run.stderr)
    assert run.profile("sampling_gpu_busy").total("mean (inc)") == {"GPU Busy [1] (S)": 77}


def test_helper_processes_leave_no_files_and_load_no_vendor_library(vendors, build, omnitrace, record):
    threads = "import threading as t; x = t.Thread(); x.start(); x.join()"
    program = build("tests/c/contract.c")
    script = f"python3 -c '{threads}'; python3 -c '{threads}; import os; os._exit(0)'; {program} outer_pop"
    run = record(omnitrace, "run", "--", "sh", "-c", script, LD_DEBUG="files", **libraries())
    assert len(run.files("journal-*")) == len(run.files("*.proto")) == 1
    assert not any(name in run.stderr for name in ("libroctracer", "librocm_smi", "libcupti", "libnvidia"))
