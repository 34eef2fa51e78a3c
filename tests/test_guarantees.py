"""The host is never harmed, and the trace is never lost: docs/guarantees.md, row by row."""

import fcntl
import re
import signal

import pytest
from recording import Recording
from tools import in_namespace

FLOOD = {"first": 1, "flood": 1_000_000, "last": 1}


@pytest.fixture
def hostile(build):
    return build("tests/c/hostile.c")


@pytest.fixture
def scenario(hostile, record):
    return lambda *words, before=(), **settings: record(*before, hostile, *words, enabled="on", **settings)


@pytest.fixture
def slow_disk(build):
    return build("tests/c/slow_disk.c", "-shared", "-fPIC", link=())


@pytest.mark.parametrize(("how", "status"), [(9, -9), (15, -15), ("fault", -11), ("abort", -6), ("_exit", 3)])
def test_a_death_keeps_its_status_and_every_region(scenario, omnitrace, record, tmp_path, how, status):
    counts = {"dying": 1, "dying > ended": 1000}
    run = scenario("dies", how, before=[omnitrace, "run", "--"], status=status)
    assert run.expect(counts).one("dying").args == {"incomplete": 1}

    scenario("dies", how, status=status, profile="on", output_path="alone")
    assert "open on thread 0 (hostile): dying" in record(omnitrace, "report", "alone").stdout
    assert Recording(tmp_path / "alone").profile().counts() == counts


def test_a_lock_that_outlives_a_killed_process_is_no_sign_of_life(scenario, omnitrace, record):
    with scenario("dies", 9, status=-9).file("journal-*/lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert record(omnitrace, "report", "out").calls() == {"dying": 1, "ended": 1000}


def test_a_panic_finishes_the_session(rust, record):
    record(rust / "scenario", "panics", status=101).expect({"ended": 1, "unwound": 1})


def test_an_instrumented_allocator_is_recorded_or_counted(rust, record):
    run = record(rust / "allocator", enabled="on")
    assert run.trace().counts()["work > alloc"] == run.profile().counts()["work > alloc"] >= 100


@pytest.mark.parametrize("file", ["proto", "wall_clock", "metadata"])
def test_a_kill_during_the_reports_leaves_no_half_file(scenario, slow_disk, omnitrace, record, file):
    run = scenario("many_names", 3, LD_PRELOAD=slow_disk, KILL_AT=file, status=-signal.SIGKILL)
    assert [it.suffix for it in run.files(f"*{file}*")] == [".partial"]
    run = record(omnitrace, "report", "out")
    run.expect({f"name {n}": 1 for n in range(3)})
    assert run.files("*.partial") == [] and run.metadata()["info"]["FINISHED"]


def test_a_hung_program_is_read_live_and_a_parked_thread_keeps_its_region(hostile, start, record, omnitrace):
    process = start(hostile, "hangs", enabled="on")
    run = record(omnitrace, "report", "out")
    assert "still recording" in run.stdout and run.files("*.*") == []
    assert sorted(re.findall(r"open on thread \d \(hostile\): (\w+)", run.stdout)) == ["stuck", "waiting"]
    process.communicate("\n")
    assert process.returncode == 0
    assert run.expect({"waiting": 1, "parked after": 1, "stuck": 1}).one("waiting").args == {}


def test_exit_on_a_worker(scenario):
    run = scenario("worker_exits", status=7)
    assert run.trace().counts() == run.profile().counts() and run.calls()["last"] == 1


def test_the_process_ends_with_the_last_of_its_own_threads(scenario):
    scenario("main_thread_exits").expect({"main": 1, "once": 1})


def test_forks_under_load(scenario):
    run = scenario("forks", 20, perfetto_buffer_size_kb=1000)
    assert (
        run.stdout == "buffered\n" * 20 and len(run.files("metadata-*")) == len(run.files("journal-*")) == 21
    )
    profiles = [run.calls(file.name) for file in run.files("wall_clock-*.json")]
    (parent,) = [calls for calls in profiles if calls != {"child": 1}]
    assert parent["parent"] == 1 and parent["busy"] > 4096 and parent["once"] > 1 and "child" not in parent
    child = next(it for it in run.files("wall_clock-*.json") if run.calls(it.name) == {"child": 1})
    assert run.trace(child.stem.replace("wall_clock", "perfetto-trace") + ".proto").counts() == {"child": 1}


def test_exec_keeps_both_recordings(scenario, omnitrace):
    assert scenario("execs", before=[omnitrace, "run", "-v-1", "--trace-thread-join=off", "--"]).calls() == {
        "before exec": 1,
        "once": 1,
    }


@pytest.mark.parametrize(
    ("words", "count"), [(["threads_in_turn", 100_000], 100_000), (["threads_at_once"], 5000)]
)
def test_thread_storms(scenario, words, count):
    run = scenario(*words)
    assert run.calls() == run.slices() == {"once": count} and f"{count} threads" in run.stderr


def test_finalizing_twice_at_once_and_from_atexit(scenario):
    run = scenario("finalizes_at_once")
    run.expect({"once": 1})
    assert run.stderr.count("files are in") == 1


def test_an_unloaded_plugin_keeps_its_names(scenario, build):
    scenario("unloads", build("tests/c/plugin.c", "-shared", "-fPIC")).expect({"plugin": 1})


def test_a_million_names(scenario):
    run = scenario("many_names", 1_000_000, json_output="off", tree_output="off")
    assert run.file("wall_clock-*.txt").read_text().count(">>> name ") == 1_000_000
    assert "and 999980 more" in run.stderr and len(run.stderr) < 3000


def test_odd_names(scenario):
    run = scenario("odd_names")
    names = ["a" * 65536, "b" * 65536, "\ufffd\ufffd not UTF-8", "\x1b[2J\nescape"]
    assert run.trace().counts() == run.calls() == dict.fromkeys(names, 1)
    for text in (run.stderr, run.file("wall_clock-*.txt").read_text()):
        assert "\x1b" not in text and max(map(len, text.splitlines())) < 300 and "cut at 64 KiB: 1" in text


@pytest.mark.parametrize(("depth", "kept"), [(50_000, 50_000), (70_000, 65_535)])
def test_deep_nesting(scenario, depth, kept):
    run = scenario("deep", depth)
    assert run.calls() == {"deep": 256, "after": 1} and f"MAX_DEPTH=256: {kept - 256}" in run.stderr
    assert (f"65,535 open on a thread: {depth - kept}" in run.stderr) == (depth > kept)


@pytest.mark.parametrize(
    ("mounts", "after_start", "cause", "readable"),
    [
        ("mount -t tmpfs -o size=1m none out", "true", "No space left", True),
        ("mount -t tmpfs -o ro none out", "true", "Read-only file system", False),
        ("true", "rm -r out", "removed", False),
        ("ulimit -S -f 1500", "true", "File too large", True),
    ],
)
def test_trouble_with_the_disk_is_one_message(
    hostile, omnitrace, record, tmp_path, mounts, after_start, cause, readable
):
    (tmp_path / "out").mkdir()
    (tmp_path / "copy").mkdir()
    script = (
        f"{mounts} && {hostile} floods '{after_start}' || echo failed; cp -r out/. copy 2>/dev/null; true"
    )
    run = record(*in_namespace("true"), "sh", "-c", script, enabled="on")
    (message,) = run.stderr.splitlines()
    assert cause in message and run.stdout == "done\n"
    if readable:
        record(omnitrace, "report", "copy")
        kept = Recording(tmp_path / "copy")
        assert kept.calls() == kept.slices() and kept.calls()["first"] == 1 and kept.calls()["flood"] > 1000


@pytest.mark.parametrize(("policy", "kept"), [("discard", {"first", "last"}), ("ring_buffer", {"last"})])
def test_an_endless_run_stays_bounded_and_its_profile_exact(scenario, policy, kept):
    run = scenario("floods", perfetto_buffer_size_kb=1000, perfetto_fill_policy=policy)
    slices = run.slices()
    assert run.calls() == FLOOD and slices.keys() & {"first", "last"} == kept and 0 < slices["flood"] < 70_000
    assert "the journal reached its size limit" in run.stderr and any("not kept" in name for name in slices)
    assert sum(file.stat().st_size for file in run.files("journal-*/*")) < 1_100_000


def test_a_slow_disk_that_is_not_local(hostile, slow_disk, record, tmp_path):
    (tmp_path / "out").mkdir()
    script = f"LD_PRELOAD={slow_disk} {hostile} floods 'ls local out/*' && cp -r out copy"
    mounts = in_namespace("mount -t ramfs none out")
    run = record(
        *mounts, "sh", "-c", script, enabled="on", perfetto_buffer_size_kb=4000, tmpdir=tmp_path / "local"
    )
    assert "\nomnitrace-rings-" in run.stdout and "\nrings\n" not in run.stdout
    assert list((tmp_path / "local").iterdir()) == [] and "threads waited" in run.stderr
    assert Recording(tmp_path / "copy").calls() == FLOOD


def test_an_untrusted_counter_is_not_used(hostile, record, tmp_path):
    (tmp_path / "source").write_text("hpet\n")
    mounts = in_namespace(
        "mount --bind source /sys/devices/system/clocksource/clocksource0/current_clocksource"
    )
    run = record(*mounts, hostile, "threads_in_turn", 50, enabled="on")
    run.expect({"once": 50})
    assert run.metadata()["info"]["CLOCK"] == "monotonic"


def test_a_daemon_s_descriptors_are_left_alone(scenario):
    assert scenario("closes_descriptors", profile="on", verbose=-1).calls() == {
        "first": 1,
        "flood": 1_000_000,
    }


def test_calls_from_a_signal_handler_are_recorded_or_counted(scenario):
    run = scenario("interrupted", profile="on")
    regions, handled = map(int, run.stdout.split())
    lost = int((re.findall(r"on its own thread: (\d+)", run.stderr) or [0])[0])
    assert run.calls() == {"main": regions, "handler": handled - lost // 2}


def test_cancellation_waits_until_we_are_done(scenario):
    scenario("cancels", timemory_components="memory io task_clock").expect({"with a cancellation pending": 1})


def test_a_damaged_journal_and_a_newer_one(scenario, omnitrace, record):
    run = scenario("floods", profile="on", trace="on")
    for file in run.files("*.*"):
        file.unlink()
    segment = run.file("journal-*/segment-*")
    segment.write_bytes(segment.read_bytes()[:200_000])
    assert "read only up to a fault: segment 0: cut off" in record(omnitrace, "report", "out").stdout
    assert run.calls() == run.slices() and run.calls()["flood"] > 1000

    header = run.file("journal-*/header")
    header.write_bytes(header.read_bytes().replace(b"\n\x01", b"\n\x09", 1))
    assert "journal format 9 needs a newer omnitrace" in record(omnitrace, "report", "out", status=2).stderr
