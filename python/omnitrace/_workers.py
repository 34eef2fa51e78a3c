"""multiprocessing's workers record as their parent does, however they are started."""

from __future__ import annotations

import sys
import threading
from typing import Any

from _omnitrace.imports import when_imported

from . import _native, _recording, _tracing
from ._config import config, configured


class _Heritage:
    """Travels in the dict that each `Process` copies from its parent, so the environment stays as it is.

    A worker that is spawned, or forked by the server, unpickles that dict before it runs.
    """

    def __reduce__(self) -> tuple[object, ...]:
        running = _native.running()
        return _inherit, (running and running.settings, dict(vars(config)), _tracing.is_on())


_HERITAGE = _Heritage()


def follow() -> None:
    when_imported("multiprocessing.process", _bequeath)
    when_imported("multiprocessing.util", _finish_each_worker)


def _bequeath() -> None:
    sys.modules["multiprocessing.process"].current_process()._config["omnitrace"] = _HERITAGE


def _inherit(settings: dict[str, str] | None, options: dict[str, Any], traces_calls: bool) -> _Heritage:
    configured(options, config)
    try:
        if settings is not None and not _native.is_recording():
            _recording.Session(**settings).start()
    except (OSError, RuntimeError, ValueError) as error:
        _native.say(f"{error}; this worker is not recorded")
    if traces_calls and _native.is_recording():
        _tracing.start()
    return _HERITAGE


def _finish_each_worker() -> None:
    """A forked worker leaves by `_exit`, after multiprocessing's own finalizers and no others."""
    util = sys.modules["multiprocessing.util"]
    util.register_after_fork(_HERITAGE, lambda _: util.Finalize(None, _finish, exitpriority=-sys.maxsize))


def _finish() -> None:
    # Some releases join the worker's threads only after this. Their work is then left in the journal.
    if all(it.daemon or it is threading.current_thread() for it in threading.enumerate()):
        _recording.finish_now()
