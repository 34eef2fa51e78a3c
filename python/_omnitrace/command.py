"""The `omnitrace` command, which the package carries."""

import os
import signal
import sys
from typing import NoReturn

PATH = os.path.join(os.path.dirname(os.path.dirname(__file__)), "omnitrace", "bin", "omnitrace")


def become(program: str, words: list[str]) -> NoReturn:
    """Replaces this process, and undoes what the interpreter has done to its signals."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, words)


def main() -> NoReturn:
    """The name of the script, such as `omnitrace-run`, goes on to the command."""
    become(PATH, sys.argv)
