"""The `omnitrace` command, which the package carries."""

import contextlib
import os
import signal
import sys
from typing import NoReturn

PATH = os.path.join(os.path.dirname(os.path.dirname(__file__)), "omnitrace", "bin", "omnitrace")


def become(program: str, words: list[str]) -> NoReturn:
    """Replaces this process, and undoes what the interpreter has done to its signals and locale."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as file:
        given = [it for it in file.read().split(b"\0") if it.startswith(b"LC_CTYPE=")]
        os.environb.pop(b"LC_CTYPE", None)
        if given:
            os.environb[b"LC_CTYPE"] = given[0].removeprefix(b"LC_CTYPE=")
    os.execv(program, words)


def main() -> NoReturn:
    """The name of the script, such as `omnitrace-run`, goes on to the command."""
    become(PATH, sys.argv)
