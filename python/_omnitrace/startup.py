"""Runs as the interpreter starts under `omnitrace run`: `omnitrace.pth` imports it.

A script of `python -m omnitrace` is run by the interpreter itself, with no frame of ours around it. So its
tracebacks, its `__main__` and its exit status are the usual ones.
"""

from __future__ import annotations

import os
import sys

from . import FLAGS_VARIABLE
from .imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType


def _wait_for_script(flags: str) -> None:
    def notice(frame: FrameType, event: str, argument: object) -> None:
        if event == "call" and frame.f_globals.get("__name__") == "__main__":
            sys.setprofile(None)
            __import__("omnitrace._script")._script.prepare(flags)

    sys.setprofile(notice)


when_imported("torch", lambda: __import__("omnitrace"))
if FLAGS_VARIABLE in os.environ:
    _wait_for_script(os.environ.pop(FLAGS_VARIABLE))
