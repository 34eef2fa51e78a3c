"""Sets up the interpreter of `python -m omnitrace`, just before the script's first line."""

from __future__ import annotations

import builtins
import json
import runpy

from . import _recording, _tracing
from ._config import config, configured
from .profiler import FakeProfiler, Profiler


def prepare(encoded_flags: str) -> None:
    flags = json.loads(encoded_flags)
    configured(flags["config"], config)
    profile, noprofile = Profiler(), FakeProfiler()
    vars(builtins).update(profile=profile, noprofile=noprofile, trace=profile, notrace=noprofile)
    if flags["setup"]:
        runpy.run_path(flags["setup"], run_name="__main__")
    _recording.initialize_at_first_use()
    if not flags["builtin"]:
        _tracing.start()
