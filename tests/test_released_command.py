"""The command lines and the settings of release 1.0 are still accepted."""

import json
import re

import pytest
from recording import Recording
from sdks import PROGRAMS, released, released_source, today

TEXT = (PROGRAMS / "1.0/commands.txt").read_text()
LINES = [line.split() for line in TEXT.splitlines() if line and not line.startswith("#")]
# Values for the settings whose default is to be unset.
UNSET = {"TRACE_PERIODS": "0:100", "FUNCTION_INCLUDE": "^a", "FUNCTION_EXCLUDE": "^b", "TMPDIR": "/tmp"}


@pytest.fixture(params=["released", "today"])
def sdk(request, prefix):
    """The release's own turn shows that what is asked of today's command was ever valid."""
    return released() if request.param == "released" else today(prefix)


def test_the_command_lines_succeed(sdk, tmp_path):
    sdk.compile(PROGRAMS / "1.0/native/renamed.c", tmp_path / "program")
    for name in ("given.cfg", "other.cfg"):
        (tmp_path / name).write_text("OMNITRACE_MAX_DEPTH = 9\n")
    for name, *arguments in LINES:
        # Rank 0 gives `--rank` something to select.
        Recording.make(tmp_path, [sdk.prefix / "bin" / name, *arguments], PMI_RANK=0)


def flags_in_lines(subcommand):
    words = (word for line in LINES if line[1:2] == [subcommand] for word in line)
    return {word.split("=")[0] for word in words} | {"-h", "--help", "-V", "--version"}


def test_the_command_lines_hold_every_flag_and_name_of_the_release(record):
    assert {line[0] for line in LINES} == {it.name for it in (released().prefix / "bin").iterdir()}
    for subcommand in ("run", "report", "diff", "critical-path", "avail"):
        usage = record(released().command, subcommand, "-h").stdout
        listed = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", usage, re.MULTILINE)
        assert listed and {flag for both in listed for flag in both if flag} <= flags_in_lines(subcommand)

    table = (released_source() / "omnitrace-cli/src/run/flags.rs").read_text()
    also_hidden = re.findall(r"^    \((?:None|Some\('(\w)'\)), \"([\w-]+)\"", table, re.MULTILINE)
    flags = {f"--{name}" for _, name in also_hidden} | {f"-{letter}" for letter, _ in also_hidden if letter}
    assert len(flags) > 40 and flags <= flags_in_lines("run")


def released_settings():
    """Each setting's keys, of which the first is its present one, and a valid value."""
    declared = (released_source() / "omnitrace-settings/src/declared.rs").read_text()
    for kind, keys, default in re.findall(r'^ +\w+: (.*) = ("[A-Z_"| ]+"), "(.*)";$', declared, re.MULTILINE):
        keys = re.findall(r"\w+", keys)
        other = {"on": "off", "off": "on"}.get(default, default)
        yield keys, other or UNSET.get(keys[0], "off" if kind == "Option<bool>" else "/dev/null")


@pytest.mark.parametrize("way", ["OMNITRACE_", "ROCPROFSYS_", "file"])
@pytest.mark.parametrize("spelling", [0, -1], ids=["key", "older key"])
def test_every_key_still_sets_its_setting(sdk, record, tmp_path, way, spelling):
    settings = [it for it in released_settings() if it[0][0] not in ("CONFIG_FILE", "SUPPRESS_CONFIG")]
    given = {keys[spelling]: value for keys, value in settings}
    if way == "file":
        (tmp_path / "all.cfg").write_text("".join(f"OMNITRACE_{key} = {it}\n" for key, it in given.items()))
        variables = {"config_file": "all.cfg", "suppress_config": "off"}
    else:
        variables = {way + key: value for key, value in given.items()}
    run = record(sdk.command, "avail", "-G", "all.json", output_path=None, time_output=None, **variables)
    assert "no effect" not in run.stderr

    written = json.loads((tmp_path / "all.json").read_text())["omnitrace"]["settings"]
    assert len(settings) > 70
    for keys, value in settings:
        assert written[f"OMNITRACE_{keys[0]}"]["value"] == value


def test_every_key_is_still_a_flag(sdk, record):
    for spelling in (0, -1):
        flags = [f"--{keys[spelling].lower().replace('_', '-')}={it}" for keys, it in released_settings()]
        assert record(sdk.command, "run", *flags, "--", "echo", "started").stdout == "started\n"


def test_the_keys_that_had_no_effect_are_still_no_error(sdk, record):
    source = (released_source() / "omnitrace-settings/src/key.rs").read_text()
    keys = re.findall(r'"([A-Z_]+)\*?"', source.split("pub static UNSUPPORTED")[1].split("];")[0])
    assert len(keys) > 50
    for key in keys:
        # A key that has since gained an effect may refuse the value. It must still be known.
        run = record(sdk.command, "avail", status=None, **{f"OMNITRACE_{key}": "0"})
        assert run.status == 0 or "is not valid" in run.stderr, run.stderr
