"""Loads the recorder, and starts and finishes recordings."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from _omnitrace.imports import when_imported

from . import _native, _torch

_LIBRARY = f"libomnitrace.so.{_native.VERSION.split('.')[0]}"

# How many recordings Python has started.
started = 0
_session: Session | None = None
_is_initialized = _was_asked_to_initialize = _is_finalized = False


class Session:
    """A recording that the program starts and finishes itself, as in `with Session(output_path="out"):`.

    The keywords are settings, and beat the environment and the config files. One session runs at a time. If
    the environment has already started a recording, the session takes it over with all its events.
    """

    folder: Path | None
    """Once it is finished: the folder of its files, or None if nothing was recorded."""

    def __init__(self, **settings: str | float | bool | os.PathLike[str]) -> None:
        self.folder = None
        self._settings = {key.upper(): str(value) for key, value in settings.items()}
        self._started: _native.Started | None = None

    def start(self) -> Session:
        """Raises ValueError for a bad setting, OSError for a bad folder, RuntimeError if a session runs."""
        global _session
        self._started = _native.Started(self._settings)
        _session = self
        _has_started()
        return self

    def finish(self) -> None:
        """Ends the recording and writes its files. The end of the process does that too."""
        global _session
        running, self._started = self._started, None
        if running is not None:
            _session = None if _session is self else _session
            _native.end_open_calls()
            self.folder = running.finish()

    def __enter__(self) -> Session:
        return self if self._started else self.start()

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        try:
            self.finish()
        except OSError as error:
            # The program's own exception is the one to see.
            if kind is None:
                raise
            _native.say(str(error))


def initialize(command: str | Sequence[str] = "") -> None:
    """Starts recording, unless that is under way or `OMNITRACE_ENABLED=0`. A second call raises.

    The argument is for Omnitrace's scripts, and has no effect.
    """
    global _was_asked_to_initialize
    if _was_asked_to_initialize or _is_finalized:
        raise RuntimeError(f"omnitrace is already {'finalized' if _is_finalized else 'initialized'}")
    _was_asked_to_initialize = True
    initialize_at_first_use()


def initialize_at_first_use() -> None:
    global _is_initialized
    if not _is_initialized and not _is_finalized and _session is None:
        _is_initialized = True
        _native.initialize()
        _has_started()


def finalize() -> None:
    """Ends the recording and writes its files, unless a `Session` owns it. A second call raises."""
    global _is_finalized
    if _is_finalized:
        raise RuntimeError("omnitrace is already finalized")
    _is_finalized = True
    if _session is None:
        _native.end_open_calls()
        _native.finalize()


def is_initialized() -> bool:
    """Whether `initialize` has run, or the first use of `profile` or `user` has done its work."""
    return _is_initialized or _was_asked_to_initialize


def is_finalized() -> bool:
    """Whether `finalize` has run."""
    return _is_finalized


def finish_now() -> None:
    """For a process that is about to end without the C library's exit handlers."""
    try:
        if _session is not None:
            _session.finish()
    except OSError as error:
        _native.say(str(error))
    _native.end_open_calls()
    _native.finalize()


def _has_started() -> None:
    global started
    started += 1
    if sys.modules.get("torch") is not None:
        when_imported("torch", _torch.follow_settings)


def _at_exit() -> None:
    # After Ctrl-C the interpreter ends by the signal. A session is finished before its object is dropped.
    if _session is not None or isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        finish_now()


_native.load(os.path.join(os.path.dirname(__file__), "lib", _LIBRARY))
atexit.register(_at_exit)
when_imported("torch", _torch.follow_settings)
