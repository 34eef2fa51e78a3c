"""Command lines, config files, scripts and binaries that were made for Omnitrace or rocprofiler-systems."""

import csv
import json
import os
import re

import pytest
from tools import call, skip

NESTED = {"outer": 1, "two words": 2}
# The keys that their releases write, with their defaults. A key alone is off.
GENERATED = """
    CONFIG_FILE= MODE=trace TRACE=true PROFILE=true USE_PERFETTO=false USE_TIMEMORY=false USE_CAUSAL
    USE_SAMPLING USE_PROCESS_SAMPLING=true USE_ROCM=true USE_ROCTRACER=true USE_ROCPROFILER=true
    USE_ROCM_SMI USE_AMD_SMI USE_KOKKOSP USE_CODE_COVERAGE USE_PID=true USE_RCCLP USE_ROCPD USE_ROCTX
    USE_MPIP=true USE_OMPT USE_UCX USE_SHMEM USE_AINIC USE_TEMPORARY_FILES=true OUTPUT_PREFIX= CI
    CRITICAL_TRACE CRITICAL_TRACE_BUFFER_COUNT=2000 CRITICAL_TRACE_COUNT=0 CRITICAL_TRACE_DEBUG
    CRITICAL_TRACE_NUM_THREADS=8 CRITICAL_TRACE_PER_ROW=0 CRITICAL_TRACE_SERIALIZE_NAMES THREAD_POOL_SIZE=8
    DEBUG DL_VERBOSE=0 INSTRUMENTATION_INTERVAL=1 KOKKOS_KERNEL_LOGGER KOKKOSP_KERNEL_LOGGER
    KOKKOSP_DEEP_COPY KOKKOSP_NAME_LENGTH_MAX=0 KOKKOSP_PREFIX= NUM_THREADS_HINT=1 PAPI_EVENTS=
    PAPI_FAIL_ON_ERROR PAPI_MULTIPLEXING PAPI_OVERFLOW=0 PAPI_QUIET PAPI_THREADING=true
    PERFETTO_ANNOTATIONS=true PERFETTO_BACKEND=inprocess PERFETTO_BUFFER_SIZE_KB=1024000
    PERFETTO_COMBINE_TRACES PERFETTO_COMPACT_ROCTRACER_ANNOTATIONS PERFETTO_FILE=perfetto-trace.proto
    PERFETTO_FILL_POLICY=discard PERFETTO_FLUSH_PERIOD_MS=10000 PERFETTO_ROCTRACER_PER_STREAM=true
    PERFETTO_SHMEM_SIZE_HINT_KB=4096 PROCESS_SAMPLING_DURATION=-1 PROCESS_SAMPLING_FREQ=0 ROCM_EVENTS=
    ROCM_GROUP_BY_QUEUE ROCM_HIP_RUNTIME_API_OPERATIONS=
    ROCM_DOMAINS=hip_runtime_api,marker_api,kernel_dispatch,memory_copy,scratch_memory,page_migration
    ROCM_SMI_METRICS=busy,temp,power,mem_usage AMD_SMI_METRICS=busy,temp,power,mem_usage
    ROCTRACER_DISCARD_BARRIERS ROCTRACER_HIP_ACTIVITY=true ROCTRACER_HIP_API=true
    ROCTRACER_HIP_API_BACKTRACE ROCTRACER_HSA_ACTIVITY ROCTRACER_HSA_API ROCTRACER_HSA_API_TYPES=
    SAMPLING_AINICS=none SAMPLING_ALLOCATOR_SIZE=8 SAMPLING_CPUS= SAMPLING_CPUTIME SAMPLING_CPUTIME_DELAY=-1
    SAMPLING_CPUTIME_FREQ=-1 SAMPLING_CPUTIME_SIGNAL=27 SAMPLING_CPUTIME_TIDS= SAMPLING_DELAY=0
    SAMPLING_DURATION=0 SAMPLING_FREQ=300 SAMPLING_GPUS=all SAMPLING_INCLUDE_INLINES
    SAMPLING_KEEP_INTERNAL=true SAMPLING_OVERFLOW
    SAMPLING_OVERFLOW_EVENT=perf::PERF_COUNT_HW_CACHE_REFERENCES SAMPLING_OVERFLOW_FREQ=-1
    SAMPLING_OVERFLOW_SIGNAL=35 SAMPLING_OVERFLOW_TIDS= SAMPLING_REALTIME SAMPLING_REALTIME_DELAY=-1
    SAMPLING_REALTIME_FREQ=-1 SAMPLING_REALTIME_OFFSET=0 SAMPLING_REALTIME_SIGNAL=34 SAMPLING_REALTIME_TIDS=
    SAMPLING_TIDS= CPU_FREQ_ENABLED=true CPU_METRICS=all TIMEMORY_COMPONENTS=wall_clock TMPDIR=/tmp
    TRACE_DELAY=0 TRACE_DURATION=0 TRACE_LEGACY TRACE_PERIODS= TRACE_PERIOD_CLOCK_ID=CLOCK_REALTIME
    TRACE_REGION= SELECTED_REGIONS= TRACE_THREAD_BARRIERS=true TRACE_THREAD_JOIN=true TRACE_THREAD_LOCKS
    TRACE_THREAD_RW_LOCKS TRACE_THREAD_SPIN_LOCKS ENABLE_CATEGORIES= DISABLE_CATEGORIES= VERBOSE=0
    LOG_LEVEL=info LOG_FILE= MERGE_PERFETTO_FILES RANK_FILTER_ID= RANK_FILTER_OUTPUT= CAUSAL_BACKEND=auto
    CAUSAL_BINARY_EXCLUDE= CAUSAL_BINARY_SCOPE=%MAIN% CAUSAL_DELAY=0 CAUSAL_DURATION=0 CAUSAL_END_TO_END
    CAUSAL_FILE=experiments CAUSAL_FILE_RESET CAUSAL_FIXED_SPEEDUP= CAUSAL_FUNCTION_EXCLUDE=
    CAUSAL_FUNCTION_EXCLUDE_DEFAULTS=true CAUSAL_FUNCTION_SCOPE= CAUSAL_MODE=function CAUSAL_RANDOM_SEED=0
    CAUSAL_SOURCE_EXCLUDE= CAUSAL_SOURCE_SCOPE= ADD_SECONDARY=true COLLAPSE_PROCESSES COLLAPSE_THREADS
    COUT_OUTPUT CPU_AFFINITY DIFF_OUTPUT ENABLE_SIGNAL_HANDLER=true ENABLED=true FILE_OUTPUT=true
    FLAT_PROFILE INPUT_EXTENSIONS=json,xml INPUT_PATH= INPUT_PREFIX= JSON_OUTPUT=true MAX_DEPTH=65535
    MAX_THREAD_BOOKMARKS=50 MAX_WIDTH=120 MEMORY_PRECISION=-1 MEMORY_SCIENTIFIC MEMORY_UNITS=MB
    MEMORY_WIDTH=-1 NETWORK_INTERFACE= NODE_COUNT=0 PRECISION=-1 SCIENTIFIC STRICT_CONFIG=true
    SUPPRESS_CONFIG=true SUPPRESS_PARSING=true TEXT_OUTPUT=true TIME_FORMAT=%F_%H.%M TIMELINE_PROFILE
    TIMING_PRECISION=6 TIMING_SCIENTIFIC TIMING_UNITS=sec TIMING_WIDTH=-1 TREE_OUTPUT=true WIDTH=-1
"""


@pytest.fixture
def program(build):
    return build("tests/c/forwarded.c")


@pytest.fixture
def given(tool):
    """The settings that a line of flags gives to the program, and what is said of them."""

    def given(flags, **variables):
        run = tool("run", "-v", "-1", *flags.split(), "--", "env", **variables)
        found = dict(line.removeprefix("OMNITRACE_").split("=", 1) for line in run.stdout.splitlines())
        return found, re.findall(
            r"(?:OMNITRACE_|, |: )([a-z_.]+\.\w+|[A-Z_]{5,}[^,\n]*)", run.stderr.replace("OMNITRACE_", "")
        )

    return given


@pytest.mark.parametrize("prefix_", ["OMNITRACE", "ROCPROFSYS"])
def test_a_generated_config_is_silent_until_a_value_asks_for_something(program, tool, tmp_path, prefix_):
    pairs = [(word if "=" in word else f"{word}=false").split("=") for word in GENERATED.split()]
    text = "".join(f"{prefix_}_{key:40} = {value}\n" for key, value in pairs)
    (tmp_path / "their.cfg").write_text(text)
    run = tool("run", "-c", "their.cfg", "-v", "-1", "-o", "out", "--", program, "nested")
    assert (run.stderr, run.calls(), len(run.files("*.proto"))) == ("", NESTED, 1)

    edits = ["USE_ROCPD = ON", "INPUT_PREFIX = old-", "USE_UCX = ON", "USE_SAMPLING = ON"]
    edits.append("RANK_FILTER_OUTPUT = 0")
    (tmp_path / "their.cfg").write_text(text + "".join(f"{prefix_}_{it}\n" for it in edits))
    run = tool("run", "-c", "their.cfg", "-v", "-1", "--", program, "computes", ROCPROFSYS_USE_UCX="OFF")
    named = ", ".join(f"OMNITRACE_{it}" for it in ("INPUT_PREFIX", "RANK_FILTER_OUTPUT", "USE_ROCPD"))
    assert run.stderr == f"omnitrace: these settings have no effect here: {named}\n"
    assert any("inside" in it.read_text() for it in run.files("sampling_percent-*.txt"))


@pytest.mark.parametrize(
    ("flags", "settings", "named"),
    [
        ("--use-rocpd=off", {}, []),
        ("--use-rocpd -L", {}, ["TRACE_LEGACY", "USE_ROCPD"]),
        ("--hsa-interrupt 0", {"HSA_ENABLE_INTERRUPT": "0"}, []),
        ("-c", {"SUPPRESS_CONFIG": "on"}, []),
        ("-S cputime realtime", {"SAMPLING_CPUTIME": "on", "SAMPLING_REALTIME": "on"}, []),
        (
            "--cputime 50 0.5 0 2-3",
            {"SAMPLING_CPUTIME_FREQ": "50", "SAMPLING_DELAY": "0.5", "SAMPLING_TIDS": "0,2-3"},
            [],
        ),
        ("--sample-overflow page-faults 10", {"SAMPLING_OVERFLOW": "on", "SAMPLING_OVERFLOW_FREQ": "10"}, []),
        ("--profile-diff old first-", {}, ["INPUT_PATH", "INPUT_PREFIX"]),
        ("--periods 1:2:3:cputime 4:5", {"TRACE_PERIODS": "1:2:3,4:5"}, ["TRACE_PERIODS=cputime"]),
        ("-f 7 --preset=balanced", {"USE_SAMPLING": "on", "SAMPLING_FREQ": "7"}, []),
        ("--gpu=temperature,power,xgmi", {"ROCM_SMI_METRICS": "temp,power"}, ["AMD_SMI_METRICS=xgmi"]),
        (
            "--rocm=kernel,rocjpeg_api",
            {"ROCTRACER_HIP_API": "off", "ROCTRACER_HIP_ACTIVITY": "on"},
            ["ROCM_DOMAINS=rocjpeg_api"],
        ),
        ("--cpu --parallel=mpi", {"SAMPLING_FREQ": "100", "USE_MPIP": "on"}, []),
        ("--output-format json", {"TRACE": "false", "JSON_OUTPUT": "true", "TEXT_OUTPUT": "false"}, []),
        ("-E amd-smi rocm", {"USE_ROCM_SMI": "off", "USE_ROCTRACER": "off"}, []),
    ],
)
def test_a_flag_works_or_is_named(given, flags, settings, named):
    found, said = given(flags)
    assert ({key: found.get(key) for key in settings}, said) == (settings, named)


def test_lines_with_every_flag(prefix, program, record, tmp_path):
    (tmp_path / "empty.cfg").touch()
    flags = """
        --monochrome --debug=false -v 1 -c empty.cfg -o there run/ -TPHD -S cputime realtime
        --trace-wait=1.0e-12 --trace-duration=5.0 --wait=0 --duration=30 --trace-file=t.proto
        --trace-buffer-size=100 --trace-fill-policy=ring_buffer --profile-format console json text
        --process-freq 1000 --process-wait 0.0 --process-duration 10 --cpus 0-4 --gpus 0 -f 1000
        --sampling-wait 1.0 --sampling-duration 10 -t 0-3 --sample-cputime 1000 1.0 0-3 --sample-realtime 10
        0.5 0-3 -I all -E mutex-locks rw-locks spin-locks -C perf::INSTRUCTIONS --inlines --hsa-interrupt 0
        --use-causal=false --use-kokkosp --num-threads-hint=4 --sampling-allocator-size=32 --ci
        --dl-verbose=3 --perfetto-annotations=off --kokkosp-kernel-logger --kokkosp-name-length-max=1024
        --kokkosp-prefix=[kokkos] --tmpdir . --perfetto-backend inprocess --use-pid false --time-output off
        --thread-pool-size 0 --timemory-components wall_clock cpu_clock peak_rss page_rss --trace-clock-id
        realtime --log-level info --fork"""
    run = record(prefix / "bin/rocprof-sys-run", *flags.split(), "--", program, "nested")
    assert run.stderr.count("have no effect") == 1 and run.stdout == ""
    assert {"t.proto", "page_rss.json"} <= {it.name for it in (tmp_path / "there/run").iterdir()}

    (tmp_path / ".omnitrace.cfg").write_text("OMNITRACE_NONSENSE = 1\n")
    flags = "-PTDH -E all -o out %tag% -c".split()
    assert (
        record(prefix / "bin/omnitrace-sample", *flags, "--", program, "nested").calls(
            "forwardedwall_clock-*.json"
        )
        == NESTED
    )
    assert "--preset" in record(prefix / "bin/rocprof-sys-run", "--help=sampling").stdout


def test_presets(given, tool, tmp_path):
    names = [line.split()[0] for line in tool("run", "--list-presets").stdout.splitlines()]
    assert len(names) == 12
    for name in names:
        assert "TRACE" in given(f"--preset {name}")[0]
    assert "OMNITRACE_FLAT_PROFILE = on" in tool("run", "--explain=profile-only").stdout
    assert "--list-presets" in tool("run", "--preset=fast", "--", "true", status=2).stderr

    on = {"enabled": True}
    preset = {
        "metadata": {"name": "mine"},
        "sampling": on | {"frequency_hz": {"value": 20}},
        "domains": {"gpu": {"metrics": {"power": on, "temp": {"enabled": False}}, "ainic": on}},
        "hardware_counters": {"enabled": False, "papi_events": {"value": ["PAPI_TOT_INS"]}},
    }
    (tmp_path / "mine.json").write_bytes(
        ("\ufeff" + json.dumps(preset, indent=1).replace("\n", "\r\n")).encode()
    )
    found, said = given("--preset mine", ROCPROFSYS_PRESET_DIR=tmp_path)
    assert (found["SAMPLING_FREQ"], found["ROCM_SMI_METRICS"], said) == ("20", "power", ["domains.gpu.ainic"])
    assert "PAPI_EVENTS" not in found

    tool("run", "--preset=./mine.json", "-f", "30", "--export-config=saved.json")
    found, said = given("--preset=saved.json")
    assert (found["SAMPLING_FREQ"], found["USE_SAMPLING"], said) == ("30", "true", [])


def test_the_flags_of_avail(tool, tmp_path):
    def names(flags):
        run = tool("avail", "--csv", *flags.split())
        assert run.stderr == ""
        return {row["name"]: row for row in csv.DictReader(run.stdout.splitlines())}

    row = names("-C -r ^wall_clock --string --value --filename --categories")["wall_clock"]
    assert (row["names"], row["type"], row["file"]) == (
        "wall_clock real_clock virtual_clock",
        "double",
        "wall_clock",
    )
    assert "component::category::timing" in row["categories"].split()
    assert set(names("-C -c timing -r ^monotonic ~raw")) == {"monotonic_clock"}
    assert set(names("fill_policy -S -c perfetto")) == {"OMNITRACE_PERFETTO_FILL_POLICY"}
    assert "peak_rss" in names("-R memory") and "peak_rss" not in names("-R ~memory")
    assert set(names("-H -c CPU")) == set(names("-H")) != set()
    assert list(names("-C --alphabetical -c timing")) == sorted(names("-C -c timing"))
    assert names("-S -r TIME_FORMAT|PRECISION")["OMNITRACE_PRECISION"]["value"] == "-1"

    listed = tool("avail", "-Sb", "--expand-keys", "-t", "app", "-r", "OUTPUT_PATH", output_path=None).stdout
    assert "OMNITRACE_OUTPUT_PATH = omnitrace-app-output" in listed
    assert {"settings::io", "hw_counters::CPU"} <= set(tool("avail", "--list-categories").stdout.split())
    assert "nothing here is in GPU" in tool("avail", "-H", "-c", "GPU").stderr
    run = tool("avail", "-Cbdsi", "--monochrome", "-w", "40", "--hl", "-O", "list.txt")
    assert run.stderr == "omnitrace: these flags have no effect here: --highlight, --column-width\n"
    assert "names: wall_clock real_clock" in (tmp_path / "list.txt").read_text()


@pytest.mark.parametrize("name", ["libomnitrace-dl.so", "librocprof-sys-dl.so"])
def test_preloading_their_library_records_a_program(build, prefix, record, name):
    program = build("tests/c/unlocks.c", link=())
    run = record(program, LD_PRELOAD=prefix / "lib" / name, trace_thread_locks="on")
    assert run.calls() == {"pthread_mutex_lock": 10, "pthread_mutex_unlock": 10}


def test_kokkos_loads_their_library_and_takes_the_prefix(build, omnitrace, prefix, record, tmp_path):
    if not os.path.exists("/usr/include/trilinos/Kokkos_Core.hpp"):
        skip("needs the system package libtrilinos-kokkos-dev")
    kokkos = build("tests/c/kokkos.cpp", "-isystem/usr/include/trilinos", link=("-ltrilinos_kokkoscore",))
    variable = f"KOKKOS_PROFILE_LIBRARY={prefix}/lib/libomnitrace-dl.so"
    for at, launcher in enumerate([[], [omnitrace, "run", "--"]]):
        settings = {"kokkosp_prefix": "[kokkos]", "output_path": tmp_path / str(at)}
        calls = record(*launcher, "env", variable, kokkos, **settings).calls()
        assert (calls["[kokkos] solve"], calls["[kokkos] fill"]) == (1, 3)


@pytest.mark.parametrize(
    "soname", ["libomnitrace-user.so.1", "libomnitrace-user.so.1.12", "librocprof-sys-user.so.1"]
)
def test_a_binary_that_was_linked_against_their_library_runs(prefix, record, tool, tmp_path, soname):
    """It is linked against a library with that soname and those functions, which is then gone."""
    start = "omnitrace" if "omnitrace" in soname else "rocprofsys"
    push, pop = (f"int {start}_user_{it}_region(const char *name)" for it in ("push", "pop"))
    main = f'int main(void) {{ return {start}_user_push_region("old") | {start}_user_pop_region("old"); }}'
    compiler = ["cc", "-xc", "-"]
    call(
        [*compiler, "-shared", f"-Wl,-soname,{soname}", "-o", "shim.so"],
        cwd=tmp_path,
        input=f"{push} {{}} {pop} {{}}",
    )
    call([*compiler, "-xnone", "shim.so", "-o", "old"], cwd=tmp_path, input=f"{push}; {pop}; {main}")
    (tmp_path / "shim.so").unlink()
    assert soname in record("./old", status=127).stderr
    assert tool("run", "--", "./old").calls() == {"old": 1}
    assert record("./old", LD_LIBRARY_PATH=prefix / "lib", enabled=1, output_path=tmp_path / "2").calls() == {
        "old": 1
    }


def test_unlocks_are_regions_beside_their_locks(build, tool):
    run = tool(
        "run", "-I", "mutex-locks", "rw-locks", "spin-locks", "--", build("tests/c/unlocks.c", link=())
    )
    tens = ["mutex_lock", "mutex_unlock", "rwlock_unlock", "spin_lock", "spin_unlock"]
    run.expect(
        {f"pthread_{it}": 10 for it in tens} | {"pthread_rwlock_rdlock": 5, "pthread_rwlock_wrlock": 5}
    )


def test_a_counter_is_an_annotation_under_papis_name_too(program, tool):
    name = "perf::PERF_COUNT_SW_CPU_CLOCK"
    if "task_clock" not in tool("avail", "-H", "-A").stdout:
        skip("needs perf_event_open")
    slices = tool("run", "-C", name, "--", program, "nested").trace().slices
    assert len(slices) == 3 and all(it.args[name] == it.args["perf_cpu_clock"] for it in slices)
