"""Components, bundles and gauges, against known answers."""

import pytest
from tools import TARGET, cargo, skip

MIB = 1 << 20


@pytest.fixture(scope="module")
def measured(outside):
    cargo(outside, "build", "--bin", "measured")
    return TARGET / "outside/debug/measured"


def test_components_with_known_answers(measured, record):
    run = record(measured, memory_units="B", timing_units="ms")
    trace = run.trace()
    spin, sleep, touch, copy = (trace.one(name).args for name in ("spin", "sleep", "touch", "copy"))
    assert 50 <= spin["thread_cpu_clock"] <= trace.one("spin").dur / 1e6 and sleep["thread_cpu_clock"] < 5
    assert sleep["thread_cpu_util"] < 10 < spin["thread_cpu_util"] <= 101
    assert sleep["voluntary_context_switch"] >= 1 and touch["num_minor_page_faults"] >= 32
    assert all(62 * MIB <= touch[key] for key in ("page_rss", "peak_rss", "virtual_memory"))
    assert touch["page_rss"] < 68 * MIB
    assert (copy["read_char"], copy["written_char"]) == (5000, 3000)
    heap = {"heap_allocations": 1000, "heap_bytes": 24000, "heap_freed_bytes": 24000}
    assert heap.items() <= trace.one("allocate").args.items()

    assert run.profile("heap_allocations").total("sum (inc)") == {"allocate": 1000}
    assert run.profile("page_rss").total("sum (inc)") == {"touch": touch["page_rss"]}
    assert run.profile("thread_cpu_util").total("sum (inc)")["spin"] == pytest.approx(spin["thread_cpu_util"])
    assert ">>> touch" in run.file("page_rss-*.txt").read_text()
    resident = trace.counters["CPU Memory Usage (S)"]
    assert 62 * MIB <= resident[-1] - resident[0] < 72 * MIB


def test_a_user_s_component_gauge_and_tracker_are_in_both_outputs(measured, record):
    run = record(measured)
    trace = run.trace()
    assert [it.args.get("widgets") for it in trace.named("make")] == [5, 2, None]
    assert run.profile("widgets").total("sum (inc)") == {"make": 7}
    assert (trace.counters["Widgets made"][-1], trace.units["Widgets made"]) == (11, "widgets")
    assert run.profile("stock").rows[0, "Widgets made"]["max (inc)"] == 11
    assert [trace.one(name).args["iterations"] for name in ("solve", "inner")] == [6, 5]
    assert run.profile("iterations").total("sum") == {"solve": 1, "solve > inner": 5}

    assert run.stderr.count("absent is not measured: no such device") == 1
    assert run.files("absent-*") == run.files("trip_count-*") == []
    hooks = ["process up", "thread up", "thread down", "thread up", "thread down", "process down"]
    assert run.stdout.splitlines() == hooks


@pytest.mark.parametrize("launcher", [[], ["run", "--"]], ids=["alone", "under run"])
def test_the_run_time_bundle_takes_labels_and_tags(measured, record, omnitrace, launcher):
    words = "External, TRIP_COUNT heap_allocations"
    trace = record(*[omnitrace] * bool(launcher), *launcher, measured, timemory_components=words).trace()
    assert {"widgets": 4, "trip_count": 1, "heap_allocations": 1}.items() <= trace.one("solve").args.items()
    assert [it.args.get("trip_count") for it in trace.named("make")] == [1, 1, 1]
    assert "widgets" not in trace.one("spin").args and "cpu_clock" not in trace.named("make")[0].args
    assert trace.counters["Widgets made"][-1] == 11


def test_every_component_measures_c_regions_or_says_why_not(build, record, omnitrace):
    # Those that hand regions to other profilers measure nothing.
    listing = record(omnitrace, "avail", "-C", "-b", "-R", "~external").stdout.split("Gauges")[0]
    labels = {line.strip() for line in listing.splitlines()[1:] if "not available" not in line} - {
        "wall_clock"
    }
    run = record(build("tests/c/contract.c"), "outer_pop", enabled="on", timemory_components="timemory")
    absent = {line.split()[1] for line in run.stderr.splitlines() if "is not measured: " in line}
    for region in run.trace().slices:
        assert region.args.keys() == labels - absent
    assert len(labels - absent) >= 20 and "heap_bytes" in absent
    assert all(run.files(f"{label}-*.txt") for label in labels - absent)


def test_papi_names_and_slips(build, record):
    events = "PAPI_TOT_INS, perf::TASK-CLOCK PAPI_VEC_DP"
    run = record(
        build("tests/c/contract.c"), "ticks", enabled=1, papi_events=events, timemory_components="peak_rs"
    )
    assert run.stderr.count("did you mean peak_rss?") == run.stderr.count('is called "papi_vec_dp"') == 1
    trace = run.trace()
    tick = trace.named("tick")[0]
    for label in ("instructions", "task_clock"):
        works = f"{label} is not measured: " not in run.stderr
        assert (
            (tick.args.get(label, 0) > 0) == (f"Thread {label} [{tick.tid}] (S)" in trace.counters) == works
        )


def test_perf_events_by_name_and_by_number(build, tool):
    events = ["cpu-clock", "minor-faults", "software/config=2/", "software/config=0x5,name=..Soft/"]
    run = tool("run", "-C", *events, "--", build("tests/c/touches.c"), timemory_components="cpu_clock")
    trace = run.trace()
    touches, sleeps = trace.one("touches").args, trace.one("sleeps").args
    assert sleeps["cpu_clock"] > 0.15 and "is no perf event" not in run.stderr
    if "perf_cpu_clock is not measured: " in run.stderr:
        skip("needs the right to call perf_event_open")
    assert sleeps["perf_cpu_clock"] < 0.1 < touches["perf_cpu_clock"]
    for label in ("minor_faults", "software_config_2", "soft"):
        assert 1000 <= touches[label] < 1500 and sleeps[label] < 1000 and run.files(f"{label}-*.txt")


def test_what_is_no_event_or_cannot_be_counted_is_said_once(build, tool):
    events = ["peak_rss", "absent/event=1/", "software/config=2,name=trip_count/", "r01c4"]
    run = tool("run", "-C", *events, "--", build("tests/c/contract.c"), "outer_pop")
    for said in [
        "peak_rss is no perf event",
        "absent_event_1 is not measured: ",
        "a component has that name",
    ]:
        assert run.stderr.count(said) == 1
    raw = set() if "r01c4 is not measured: " in run.stderr else {"r01c4"}
    assert run.trace().slices[0].args.keys() == {"peak_rss"} | raw


def test_gauges_follow_their_settings(build, record):
    program = build("tests/c/contract.c")
    tracks = ["Memory Usage", "Virtual Memory Usage", "Peak Memory", "Context Switches", "Page Faults"]
    tracks = [f"CPU {name} (S)" for name in [*tracks, "User Time", "Kernel Time"]]
    trace = record(program, "outer_pop", enabled=1, output_prefix="a-", sampling_cpus="none").trace(
        "a-*.proto"
    )
    assert {name: len(values) for name, values in trace.counters.items()} == dict.fromkeys(tracks, 2)
    assert [trace.units[name] for name in tracks[::6]] == ["MB", "sec"]

    run = record(program, "ticks", enabled=1, process_sampling_freq=100)
    seconds = run.metadata()["info"]["ELAPSED_NS"] / 1e9
    assert 10 * seconds + 3 < len(run.trace().counters[tracks[0]]) <= 100 * seconds + 3
    run = record(program, "outer_pop", enabled=1, output_prefix="off-", use_process_sampling="off")
    assert run.trace("off-*.proto").counters == {}
    assert "from 0.001 to 1000" in record(program, "outer_pop", enabled=1, process_sampling_freq=1001).stderr
