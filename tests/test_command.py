"""`omnitrace run` and `omnitrace avail`."""

import re
import signal
import sys

import pytest
from recording import Recording
from tools import ROOT

OUTER_POP = {"outer": 1, "outer > middle": 1, "outer > middle > inner": 1, "after": 1}


@pytest.fixture
def contract(build):
    return build("tests/c/contract.c")


def test_run_passes_on_the_streams_and_the_status(omnitrace, record):
    run = record(omnitrace, "run", "sh", "-c", 'echo "$1"; exit 7', "sh", "--trace", status=7)
    assert run.stdout == "--trace\n" and "sh recorded nothing" in run.stderr
    assert "No such file" in record(omnitrace, "run", "--", "./missing", status=127).stderr


@pytest.mark.parametrize("output", ["out", "out/%pid%/deeper"])
def test_run_finishes_the_reports_of_a_crash_and_dies_the_same_way(omnitrace, contract, record, output):
    run = record(omnitrace, "run", "-o", output, "--", contract, "open_at_crash", status=-signal.SIGABRT)
    Recording(run.file("**/journal-*").parent).expect({"open": 1, "open > closed": 2})
    assert "open on thread 0 (contract): open" in run.stderr


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGABRT, signal.SIGWINCH, signal.SIGRTMIN + 1])
def test_run_passes_on_signals(omnitrace, start, number):
    script = f"from signal import *; pthread_sigmask(SIG_BLOCK, [{number}]); print(flush=True); "
    script += f"sigwait([{number}]); exit(5)"
    process = start(omnitrace, "run", "--", sys.executable, "-c", script)
    process.send_signal(number)
    assert process.wait(30) == 5


KOKKOS = ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"]


@pytest.mark.parametrize("way", ["environment", "config file", "script"])
@pytest.mark.parametrize("variable", [*KOKKOS, "CUDA_INJECTION64_PATH", "HSA_TOOLS_LIB"])
def test_another_tool_keeps_its_variable(omnitrace, record, tmp_path, variable, way):
    (tmp_path / "tool.cfg").write_text(f"$env:{variable} = other.so\n")
    given = {"environment": {variable: "other.so"}, "config file": {"config_file": "tool.cfg"}}.get(way, {})
    script = f"{variable}=other.so env" if way == "script" else "env"
    run = record(omnitrace, "run", "--roctracer-hsa-api=on", "--", "sh", "-c", script, **given)
    seen = dict(line.split("=", 1) for line in run.stdout.splitlines())
    assert seen[variable] == "other.so" and (f"another tool holds {variable}" in run.stderr) == (
        way != "script"
    )
    # Kokkos aborts if its two variables differ.
    assert [name for name in KOKKOS if name in seen] == ([variable] if variable in KOKKOS else KOKKOS)


def test_a_config_file_s_preload_comes_before_ours(omnitrace, record, tmp_path):
    (tmp_path / "preload.cfg").write_text("$env:LD_PRELOAD = libm.so.6\n")
    run = record(omnitrace, "run", "-c", "preload.cfg", "--", "printenv", "LD_PRELOAD")
    assert run.stdout.startswith("libm.so.6:") and "libomnitrace-preload.so" in run.stdout


def test_a_terminated_run_leaves_its_reports(omnitrace, build, start, tmp_path):
    process = start(omnitrace, "run", "--", build("tests/c/endless.c"), "ended")
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    assert Recording(tmp_path / "out").trace().counts()["work"] == 2


def test_the_processes_of_a_run_share_one_folder(omnitrace, contract, record, tmp_path):
    script = f"{contract} outer_pop; mkdir below; cd below; {contract} pauses"
    record(omnitrace, "run", "--", "sh", "-c", script, output_path=None, time_output=None)
    (folder,) = tmp_path.glob("**/omnitrace-*-output/*")
    assert folder.parent.name == "omnitrace-sh-output" and len(list(folder.glob("*.proto"))) == 2
    report = record(omnitrace, "report", folder).stdout
    assert "middle" in report and "resumed" in report and "older run" not in report


def test_a_line_written_for_omnitrace_run(prefix, contract, record, tmp_path):
    (tmp_path / "my.cfg").write_text("OMNITRACE_TIMING_UNITS = usec\nOMNITRACE_USE_PID = on\n")
    flags = """-c my.cfg -o there run1- -TP -F false -P -v -1 --trace-file t.proto --trace-buffer-size 4096
        --trace-fill-policy ring_buffer --profile-format text json --use-pid false --fork --monochrome
        -E rcclp -l contract"""
    run = record(prefix / "bin/omnitrace-run", *flags.split(), "--", contract, "outer_pop")
    ignored = "OMNITRACE_MONOCHROME"
    assert run.stderr == f"omnitrace: these settings have no effect here: {ignored}\n"
    assert Recording(tmp_path / "there").trace("run1-t.proto").counts() == OUTER_POP
    assert " usec " in (tmp_path / "there/run1-wall_clock.txt").read_text()


@pytest.mark.parametrize(("value", "is_said"), [("on", True), ("OFF", False), ("no", False)])
def test_a_timer_without_samples_is_pointed_out(omnitrace, record, value, is_said):
    run = record(omnitrace, "run", f"--sampling-realtime={value}", "--", "true")
    assert ("no stacks are sampled" in run.stderr) == is_said


def test_enabled_off_beats_run(omnitrace, contract, record):
    run = record(omnitrace, "run", "-T", "--", contract, "dormant", enabled=0)
    assert (run.stderr, run.folder.exists()) == ("", False)


@pytest.mark.parametrize(
    ("flags", "settings", "message"),
    [
        ([], {"output_pth": "x"}, "did you mean OMNITRACE_OUTPUT_PATH?"),
        (
            [],
            {"config_file": "bad.cfg"},
            'bad.cfg:3: OMNITRACE_TIMING_UNITS="days" is not valid: expected one',
        ),
        ([], {"config_file": "none.cfg"}, "none.cfg: cannot read this config file"),
        (["--max-dept", "3"], {}, "did you mean OMNITRACE_MAX_DEPTH?"),
        (["-w", "soon"], {}, "expected seconds"),
    ],
)
def test_the_command_refuses_and_the_library_runs_on(
    omnitrace, contract, record, tmp_path, flags, settings, message
):
    (tmp_path / "bad.cfg").write_text("# units\n\nOMNITRACE_TIMING_UNITS = days\n")
    run = record(omnitrace, "run", *flags, "--", "echo", "started", status=2, **settings)
    assert message in run.stderr and run.stdout == ""
    if not flags:
        run = record(contract, "outer_pop", enabled="on", **settings)
        assert run.stderr.count(message) == 1 and run.profile().counts() == OUTER_POP


def test_avail_fits_a_screen(prefix, record):
    lines = record(prefix / "bin/omnitrace-avail", output_path=None, time_output=None).stdout.splitlines()
    assert 2 < len(lines) <= 24 and max(map(len, lines)) <= 100


@pytest.mark.parametrize("name", ["made.cfg", "made.json"])
def test_a_generated_config_loads_again(omnitrace, record, name):
    settings = {"output_path": "my 'files' #1/$env{USER}", "time_output": None, "disable_categories": "a,b"}
    record(omnitrace, "avail", "-G", name, **settings)
    assert "--force" in record(omnitrace, "avail", "-G", name, status=2).stderr
    before = record(omnitrace, "avail", "-S", **settings).stdout
    after = record(omnitrace, "avail", "-S", config_file=name, output_path=None, time_output=None).stdout
    assert "#1/$env{USER}" in before and after.replace(name, "") == before


def test_the_page_of_settings_is_up_to_date(omnitrace, record):
    assert (ROOT / "docs/settings.md").read_text() == record(omnitrace, "avail", "--markdown").stdout


def test_every_config_in_the_docs_loads(omnitrace, record, tmp_path):
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    configs = [it for it in re.findall(r"```(?:ini|json)\n(.*?)```", pages, re.DOTALL) if "OMNITRACE_" in it]
    assert len(configs) >= 2
    for config in configs:
        (tmp_path / "doc.cfg").write_text(config)
        run = record(omnitrace, "avail", config_file="doc.cfg", output_path=None, time_output=None)
        keys = re.findall(r'^ *"?(OMNITRACE_\w+)', config, re.MULTILINE)
        assert keys and run.stderr == "" and all(f"{key} = " in run.stdout for key in keys)
