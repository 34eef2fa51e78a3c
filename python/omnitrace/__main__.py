"""`python -m omnitrace` and `omnitrace-python`: run a script under `omnitrace run`, and trace its calls."""

from __future__ import annotations

import argparse
import json
import os
import re
import site
import sys
from typing import Any, NoReturn

from _omnitrace import FLAGS_VARIABLE, command

from . import _native
from ._config import Config, configured

_FILTERS = {"I": "include", "E": "exclude", "R": "restrict"}
_LABELS = {"args": "include_args", "file": "include_filename", "line": "include_line"}
_SWITCHES = {
    ("-F", "--full-filepath"): "with --label file, show the whole path",
    ("--trace-c",): "record the calls of C functions too",
    ("-a", "--annotate-trace"): "give each call fields: file, line, lasti, argcount, nlocals, stacksize",
}


def _boolean(word: str) -> bool:
    if word.lower() not in "on true yes y t 1 off false no n f 0".split():
        raise argparse.ArgumentTypeError(f"{word!r} is neither on nor off; put -- before the script")
    return word.lower() in "on true yes y t 1".split()


def _file(path: str) -> str:
    if not os.path.exists(path):
        raise argparse.ArgumentTypeError(f"there is no file {path}")
    return os.path.abspath(path)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m omnitrace",
        usage="%(prog)s [FLAGS --] SCRIPT [ARGUMENTS]\n       %(prog)s [FLAGS] -- -m MODULE [ARGUMENTS]",
        description="Records a Python script, with every call as a region.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"omnitrace {_native.VERSION}")
    add("-o", "--output", metavar="DIR", help="the output folder")
    add("-b", "--builtin", action="store_true", help="trace calls only inside @profile or `with profile:`")
    add("-c", "--config", metavar="FILE", type=_file, help="a config file with settings")
    add("-s", "--setup", metavar="FILE", type=_file, help="a script to run first, untraced")
    add("-v", "--verbosity", metavar="N", type=int, default=0, help="above 0, name what is not traced")
    add("--label", nargs="*", action="extend", default=[], choices=_LABELS, help="what else names show")
    for letter, kind in _FILTERS.items():
        for prefix, noun, what in (("", "function", "names"), ("M", "module", "files' paths")):
            add(
                f"-{prefix}{letter}",
                f"--{noun}-{kind}",
                dest=f"{kind}_{noun}s",
                metavar="REGEX",
                nargs="+",
                action="extend",
                default=[],
                help=f"{kind} functions by their {what}",
            )
    for flags, text in _SWITCHES.items():
        add(*flags, metavar="BOOL", nargs="?", const=True, default=False, type=_boolean, help=text)
    add("--torch-operators", action="store_true", help="record PyTorch's operators")
    add("--torch-modules", action="store_true", help="record the calls of PyTorch's modules")
    add("script", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """A `--` after the script's name is the script's."""
    if words and not words[0].startswith("-"):
        words = ["--", *words]
    split = words.index("--") if "--" in words else len(words)
    flags = parser.parse_args(words[:split])
    flags.script += words[split if flags.script else split + 1 :]
    if not flags.script:
        parser.error("name a script, after -- if there are flags")
    if not flags.script[0].startswith("-") and not os.path.exists(flags.script[0]):
        parser.error(f"there is no script {flags.script[0]}")
    return flags


def _options(flags: argparse.Namespace) -> dict[str, Any]:
    options = {name: value for name, value in vars(flags).items() if name in vars(Config)}
    return options | {_LABELS[label]: True for label in flags.label}


def _interpreter() -> list[str]:
    """This one, with its own flags, such as -O or -X dev."""
    flags = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv)]
    if flags and re.fullmatch("-[A-Za-z]*m", flags[-1]):
        flags[-1:] = [flags[-1][:-1]] if flags[-1] != "-m" else []
    return [sys.executable, *flags]


def _starts_with_interpreter() -> bool:
    folders = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
    return not sys.flags.no_site and any(os.path.exists(f"{it}/omnitrace.pth") for it in folders)


def main() -> NoReturn:
    parser = _parser()
    flags = _parse(parser, sys.argv[1:])
    try:
        configured(_options(flags), Config())
    except ValueError as error:
        parser.error(str(error))
    if not _starts_with_interpreter():
        parser.error("omnitrace.pth is in none of this interpreter's site folders; install the package there")
    handed_over = {"config": _options(flags), "setup": flags.setup, "builtin": flags.builtin}
    os.environ[FLAGS_VARIABLE] = json.dumps(handed_over)
    settings = {
        "OUTPUT_PATH": flags.output,
        "TORCH_OPERATORS": flags.torch_operators and "on",
        "TORCH_MODULES": flags.torch_modules and "on",
        "CONFIG_FILE": flags.config
        and ":".join(filter(None, [os.getenv("OMNITRACE_CONFIG_FILE"), flags.config])),
    }
    program = [*_interpreter(), *flags.script]
    is_in_run = "OMNITRACE_RUN_PID" in os.environ
    if is_in_run and (flags.output or flags.config):
        parser.error("under `omnitrace run`, give the output folder and the config file to that")
    os.environ.update({f"OMNITRACE_{key}": value for key, value in settings.items() if value})
    if is_in_run:
        command.become(program[0], program)
    command.become(command.PATH, ["omnitrace", "run", "--", *program])


if __name__ == "__main__":
    main()
