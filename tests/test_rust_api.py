"""The macros, and when a Rust program records."""

import json
import os

import pytest
from recording import Recording
from tools import ROOT, TARGET, call


def test_instrument_keeps_every_shape_of_function(rust, record):
    counts = {
        "macros::generic": 2,
        "macros::fallible": 3,
        "macros::unwinds": 1,
        "macros::unwinds > inner": 1,
        "macros::solver::Grid::step": 1,
        "macros::solver::Grid::step > cg": 1,
        "macros::solver::Grid::drop": 1,
        "phase 2": 1,
    }
    trace = record(rust / "scenario", "shapes").expect(counts)
    assert trace.one("macros::solver::Grid::step").category == "grid"
    assert not any("incomplete" in it.args for it in trace.slices)


def test_fields_counters_marks_and_source_locations(rust, record):
    trace = record(rust / "scenario", "fields").expect({"cg": 1}, marks={"cg > checkpoint": 1})
    region = trace.one("cg")
    fields = {"n": -3, "ratio": 0.5, "on": 1, "label": "é\n", "mode": "Some(1)", "path": "a/b", "twice": -6}
    assert fields.items() <= region.args.items()
    assert region.category == "solver"
    assert (
        region.args["source.file_name"].endswith("scenario/macros.rs") and region.args["source.line_number"]
    )
    assert (trace.one("checkpoint").args["n"], trace.counters["residual"]) == (-3, [0.5, -3])


@pytest.mark.parametrize("settings", [{}, {"enabled": 0, "trace": 1}, {"config_file": "wake.cfg"}])
def test_a_program_that_is_not_asked_stays_dormant(rust, record, tmp_path, settings):
    for name in ("wake.cfg", ".omnitrace.cfg"):
        (tmp_path / name).write_text("OMNITRACE_ENABLED = on\nOMNITRACE_TRACE = on\n")
    run = record(rust / "scenario", "unasked", **settings)
    assert (run.stdout, run.stderr, run.folder.exists()) == ("false 1\n", "", False)


@pytest.mark.parametrize(
    ("settings", "trace", "profile"),
    [
        ({"enabled": 1}, 1, 1),
        ({"trace": "ON"}, 1, 0),
        ({"profile": "yes"}, 0, 1),
        ({"trace": 1, "profile": 1}, 1, 1),
        ({"enabled": 1, "trace": 0}, 0, 1),
    ],
)
def test_the_environment_asks_and_selects(rust, record, settings, trace, profile):
    run = record(rust / "scenario", "unasked", verbose=-1, **settings)
    assert run.stdout.startswith("true") and run.stderr == ""
    assert (len(run.files("*.proto")), len(run.files("wall_clock-*.json"))) == (trace, profile)


def test_sessions_follow_one_another_and_overwrite_nothing(rust, record):
    run = record(rust / "scenario", "in_turn", use_pid="off")
    assert run.trace("perfetto-trace.proto").counts() == {"first": 1}
    assert run.trace("perfetto-trace-2.proto").counts() == {"second": 1, "second > inner": 1}


def test_a_session_takes_over_from_the_environment(rust, record, tmp_path):
    assert not record(rust / "scenario", "takeover", enabled=1).folder.exists()
    Recording(tmp_path / "taken").expect({"before": 1, "before > after": 1})


def test_a_forbidden_session_succeeds_and_records_nothing(rust, record, tmp_path):
    assert record(rust / "scenario", "takeover", enabled=0).stdout == "0\n"
    assert list(tmp_path.iterdir()) == []


def test_exit_finishes_a_running_session(rust, record):
    record(rust / "scenario", "at_exit", status=3).expect({"work": 1})


def test_instrument_keeps_the_order_of_drops_in_edition_2021(tmp_path):
    build = [
        "cargo",
        "test",
        "--locked",
        "--workspace",
        "--test=drop_order",
        "--no-run",
        "--message-format=json",
    ]
    flags = ["--edition=2021", "--test", f"-Ldependency={TARGET}/debug/deps"]
    for message in map(json.loads, call(build, cwd=ROOT).splitlines()):
        target = message.get("target", {})
        if target.get("name") in ("omnitrace", "async_trait") and target["kind"] != ["bin"]:
            flags.append(f"--extern={target['name']}={message['filenames'][0]}")
    source, variables = (
        "omnitrace-macros/tests/drop_order.rs",
        os.environ | {"CARGO_TARGET_TMPDIR": str(tmp_path)},
    )
    call(["rustc", *flags, source, "-o", tmp_path / "drops"], cwd=ROOT, env=variables)
    assert "1 passed" in call([tmp_path / "drops"])
