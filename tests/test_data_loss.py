"""Data is never lost in silence: the section of docs/guarantees.md on what a report may lack."""

import errno
import os
import random
import re
import shutil
import signal
import subprocess
import time
from collections import Counter, defaultdict

import pytest
from failing_calls import Trial
from recording import Recording, environment
from tools import in_namespace

HANGS = {"waiting": 1, "parked after": 1, "stuck": 1}
UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}


@pytest.fixture
def troubled(build):
    return build("tests/c/troubled.c")


@pytest.fixture
def failing_calls(build):
    return build("tests/c/failing_calls.c", "-shared", "-fPIC", link=())


@pytest.fixture
def no_flock(build):
    return build("tests/c/no_flock.c", "-shared", "-fPIC", link=())


@pytest.fixture
def hangs(build, start):
    """A process that records until it gets a line."""
    return lambda *before, **settings: start(
        *before, build("tests/c/hostile.c"), "hangs", enabled="on", **settings
    )


@pytest.fixture
def elsewhere(tmp_path):
    """What to put before a command so that it seems to run on another host."""
    (tmp_path / "boot").write_text("another host\n")
    return in_namespace("mount --bind boot /proc/sys/kernel/random/boot_id")


def limited(limit):
    return ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh"]


def notes(run):
    return "\n".join(run.metadata()["notes"])


def whole_until(text):
    """In seconds."""
    number, unit = re.search(r"whole up to ([\d.]+) (\w+)", text).groups()
    return float(number) * UNITS[unit]


def test_without_locks_one_rank_leaves_another_alone(troubled, no_flock, omnitrace, tmp_path):
    def rank(number):
        settings = {"LD_PRELOAD": no_flock, "PMI_RANK": number, "PMI_SIZE": 2, "run_id": "job"}
        command = [omnitrace, "run", "--", troubled, "naps", "300", "2000"]
        return subprocess.Popen(command, env=environment(tmp_path, settings), stderr=subprocess.DEVNULL)

    assert [process.wait() for process in [rank(0), rank(1)]] == [0, 0]
    run = Recording(tmp_path / "out")
    assert run.calls("wall_clock-1.json") == {"compute": 1, "tail": 1000}
    assert run.trace("perfetto-trace-1.proto").one("compute").dur >= 2e9


@pytest.mark.parametrize("without", ["recorder", "reader", "both"])
def test_without_locks_a_process_is_known_to_live_and_to_be_dead(hangs, no_flock, omnitrace, record, without):
    process = hangs(LD_PRELOAD=None if without == "reader" else no_flock)
    reader = {"LD_PRELOAD": None if without == "recorder" else no_flock}
    run = record(omnitrace, "report", "out", **reader)
    assert "the process is still recording" in run.stdout and run.files("*.*") == []
    process.kill()
    process.wait()
    assert "ended without finishing" in record(omnitrace, "report", "out", **reader).stdout
    assert run.calls() == HANGS and run.files("*.partial") == []


def test_without_locks_run_finishes_a_killed_program(troubled, no_flock, omnitrace, record):
    run = record(omnitrace, "run", "--", troubled, "killed", 10, LD_PRELOAD=no_flock, status=-signal.SIGKILL)
    assert run.calls() == {"early": 10, "late": 1000}


@pytest.mark.parametrize("has_locks", [False, True])
def test_a_process_on_another_host_is_left_alone_and_has_the_last_word(
    hangs, elsewhere, no_flock, omnitrace, record, tmp_path, has_locks
):
    process = hangs(*elsewhere, LD_PRELOAD=None if has_locks else no_flock)
    if has_locks:
        # As where each host has locks of its own.
        lock = Recording(tmp_path / "out").file("journal-*/lock")
        lock.unlink()
        lock.touch()
    run = record(omnitrace, "report", "out")
    assert "still be recording" in run.stdout or "still recording" in run.stdout
    assert run.files("*.*") == []

    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    if not has_locks:
        assert (
            "may still be recording" in record(omnitrace, "report", "out").stdout and run.files("*.*") == []
        )
    os.utime(run.file("journal-*/segment-*"), (time.time() - 200,) * 2)
    assert "ended without finishing" in record(omnitrace, "report", "out").stdout
    assert run.calls() == HANGS and not run.metadata()["info"]["FINISHED"]

    process.send_signal(signal.SIGCONT)
    process.communicate("\n")
    assert run.expect(HANGS).one("waiting").args == {}
    assert run.metadata()["info"]["FINISHED"] and run.files("journal-*/provisional") == []


@pytest.mark.parametrize("settings", [{"profile": "on"}, {"profile": "on", "perfetto_buffer_size_kb": 1}])
def test_a_burst_of_descriptors_costs_no_region(troubled, record, settings):
    run = record(*limited("-n 1024"), troubled, "descriptor_burst", **settings)
    assert run.calls() == {"work": 5_000_000} and "lost" not in notes(run)


@pytest.fixture
def outage(troubled, failing_calls, record):
    def outage(plain, heavy, end=0, function="write", error=errno.ENOSPC, **settings):
        failure = {"LD_PRELOAD": failing_calls, "FAIL_CALL": function, "FAIL_ERRNO": error}
        run = record(troubled, "outage", plain, heavy, end, enabled="on", **failure, **settings)
        counts = {"outer": 1, "outer > before": 1000, "outer > into": 1, "thread": 10, "outer > out of": 1}
        more = {
            "into > plain": plain,
            "into > heavy": heavy,
            "out of > heavy": heavy // 4,
            "out of > after": 1000,
        }
        run.counts = +Counter(counts | {f"outer > {path}": count for path, count in more.items()})
        return run

    return outage


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EIO, errno.EDQUOT])
def test_a_short_outage_costs_nothing(outage, error):
    run = outage(10_000, 8, error=error)
    assert run.profile().counts() == run.counts and notes(run) == ""
    assert error != errno.EIO or run.slices() == run.calls()


def test_a_longer_outage_costs_only_the_timeline(outage):
    run = outage(1_500_000, 0)
    slices = run.slices()
    assert (
        run.profile().counts() == run.counts and 0 < slices["plain"] < 1_500_000 and slices["after"] == 1000
    )
    assert re.search(
        "No space left.*timeline lacks regions, which takes nothing from the profile", notes(run)
    )
    assert any("could not be written (No space left" in name for name in slices)


def test_what_an_outage_loses_is_counted_and_the_rest_nests_as_it_did(outage):
    run = outage(0, 40_000, error=errno.EIO)
    counts = run.profile().counts()
    lost = int(
        re.search(r"Input/output error.*, (\d+) regions and \d+ other events were lost", notes(run))[1]
    )
    assert 0 < lost == run.counts.total() - counts.total()
    assert {path for path in run.counts if counts[path] != run.counts[path]} == {
        "thread",
        "outer > into > heavy",
        "outer > out of > heavy",
    }
    assert "incomplete" not in notes(run) and run.slices()["heavy"] == 50_000 + 10 - lost


@pytest.mark.parametrize("function", ["open64", "rename", "read", "pthread_create"])
def test_folding_resumes_after_trouble(outage, function):
    run = outage(100_000, 0, function=function, error=errno.EAGAIN, perfetto_buffer_size_kb=1)
    assert run.profile().counts() == run.counts


def test_a_journal_stays_bounded_without_a_thread_to_fold_it(outage):
    run = outage(300_000, 0, end=1, function="pthread_create", perfetto_buffer_size_kb=1)
    assert run.profile().counts() == run.counts and len(run.files("journal-*/segment-*")) <= 17


@pytest.mark.parametrize(("end", "status"), [(1, 0), (2, -signal.SIGKILL)])
@pytest.mark.parametrize("plain", [1000, 1_000_000])
def test_an_outage_that_lasts_is_named_in_the_files(outage, omnitrace, record, end, status, plain):
    run = outage(plain, 0, end, error=errno.EDQUOT, status=status, perfetto_buffer_size_kb=1)
    assert run.stderr.count("\n") == 1 and "Disk quota exceeded" in run.stderr
    assert "Disk quota exceeded" in record(omnitrace, "report", "out").stdout
    assert "Disk quota exceeded" in notes(run) and whole_until(notes(run)) > 0.4
    assert not re.search("still recording|is complete", notes(run))
    # The rings keep what there is room for.
    assert run.calls()["before"] == 1000 and (run.calls()["plain"] == plain) == (plain == 1000)


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])


HARMS = {
    "its rings are missing": lambda journal, other: (journal / "rings").unlink(),
    "its rings are cut off": lambda journal, other: cut(journal / "rings", 3 << 15),
    "its rings are empty or damaged": lambda journal, other: cut(journal / "rings", 0),
    "its rings are from another run": lambda journal, other: shutil.copy(other / "rings", journal),
    r"segment \d+ is missing": lambda journal, other: max(journal.glob("segment-*")).unlink(),
    r"segment \d+ is cut off": lambda journal, other: cut(max(journal.glob("segment-*")), 16),
}


@pytest.mark.parametrize("settings", [{}, {"profile": "on", "perfetto_buffer_size_kb": 1}])
def test_a_killed_run_says_which_of_its_parts_it_lacks(troubled, omnitrace, record, tmp_path, settings):
    whole, other = (
        record(
            troubled,
            "killed",
            20_000,
            enabled="on",
            status=-signal.SIGKILL,
            output_path=tmp_path / name,
            **settings,
        )
        for name in ("whole", "other")
    )
    for harm, inflict in HARMS.items():
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        run = Recording(shutil.copytree(whole.folder, tmp_path / "out"))
        inflict(run.file("journal-*"), other.file("journal-*"))
        for text in (
            record(omnitrace, "report", "out").stdout,
            notes(run),
            run.file("wall*.txt").read_text(),
        ):
            assert re.search(f"may lack its end: {harm}", text), text
        assert run.metadata()["info"]["ELAPSED_NS"] < 90e9
        if "rings" in harm:
            assert run.calls()["early"] == 20_000 and 0.4 < whole_until(notes(run))

        # The missing part turns up.
        shutil.copytree(whole.folder, run.folder, dirs_exist_ok=True)
        assert "may lack" not in record(omnitrace, "report", "out").stdout + notes(run)
        assert run.calls() == {"early": 20_000, "late": 1000}


def test_a_report_needs_few_descriptors_and_stores_no_failure(troubled, omnitrace, record, tmp_path):
    killed = record(
        troubled, "killed", 100_000, enabled="on", perfetto_buffer_size_kb=1, status=-signal.SIGKILL
    )
    assert len(killed.files("journal-*/segment-*")) >= 16
    counts, statuses = {"early": 100_000, "late": 1000}, []
    for limit in range(4, 11):
        statuses.append(record(*limited(f"-n {limit}"), omnitrace, "report", "out", status=None).status)
        assert not killed.files("wall_clock-*.json") or killed.calls() == counts
    assert (statuses[0], statuses[-1]) == (2, 0) and killed.calls() == counts and "early" in killed.slices()
    assert len(killed.metadata()["output"]) == len(killed.files("*.*")) - 1 and "fault" not in notes(killed)

    run = record(
        *limited("-n 16"),
        troubled,
        "everything",
        enabled="on",
        perfetto_buffer_size_kb=1,
        output_path=tmp_path / "own",
    )
    assert run.calls() == {"main": 1, "step": 30_000, "worker": 20_000}


@pytest.mark.parametrize("place", [".", "out"])
def test_names_come_back_with_a_program_that_was_moved(build, record, start, omnitrace, tmp_path, place):
    program = shutil.copy(build("tests/c/endless.c", "-Wl,--build-id"), tmp_path / "program")
    process = start(program, "ended", use_sampling="on")
    while "now_ns" not in record(omnitrace, "report", "--sampled", "out").stdout:
        time.sleep(0.1)
    process.kill()
    process.wait()
    program.rename(tmp_path / "moved")
    run = record(omnitrace, "report", "--sampled", "out")
    assert f"no names or lines in {program} (No such file" in run.stdout
    files = [run.file("sampling_cpu_clock-*.txt"), run.file("*.proto")]
    assert all(b"program+0x" in file.read_bytes() and b"now_ns" not in file.read_bytes() for file in files)

    (tmp_path / "moved").rename(tmp_path / place / "program")
    assert "no names" not in record(omnitrace, "report", "--sampled", "out").stdout + notes(run)
    assert all(b"now_ns" in file.read_bytes() for file in files)


def test_spans_that_never_end_have_a_limit(troubled, record):
    run = record(troubled, "endless_spans", 2_000_000, profile="on")
    assert int(run.stdout) < 120 << 10
    assert run.calls() == {"endless": 2_000_000, "brief": 1000}
    assert int(re.search(r"past the limit of 500,000 open: (\d+)", notes(run))[1]) >= 1_500_000


def test_marks_that_all_differ_cost_no_memory(troubled, record):
    run = record(troubled, "distinct_marks", 1_000_000, enabled="on", output_prefix="many-")
    assert int(run.stdout) < 64 << 10
    run.file("many-*.proto").unlink()
    run = record(troubled, "distinct_marks", 70_000, enabled="on")
    assert run.slices() == {f"request {number}": 1 for number in range(70_000)}


def test_any_call_may_fail(troubled, failing_calls, omnitrace):
    trial, by_function = Trial(troubled, failing_calls, omnitrace), defaultdict(list)
    for case in trial.cases():
        by_function[case[1], case[3]].append(case)
    assert {"open64", "write", "flock", "mmap", "pthread_create", "rename"} <= {key[0] for key in by_function}
    choose = random.Random(1).choice
    outcomes = trial.outcomes([choose(cases) for cases in by_function.values()])
    assert outcomes["exact"] > 30 and outcomes["refused"] + outcomes["says what it lacks"] > 0, outcomes
