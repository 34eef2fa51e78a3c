"""Has the interpreter report every call: through `sys.monitoring` where it can, else a profile function."""

from __future__ import annotations

import atexit
import sys
import threading
from typing import Any

from . import _functions, _native, _recording
from ._config import Config, config, configured

_monitoring: Any = getattr(sys, "monitoring", None)
# The numbers that Python has set aside for no kind of tool, so cProfile and debuggers keep theirs.
_TOOL_IDS = (4, 3)
_BEGINS, _ENDS = ("PY_START", "PY_RESUME", "PY_THROW"), ("PY_RETURN", "PY_YIELD", "PY_UNWIND")

# One item for each start that has not been stopped. A list needs no lock, which a fork could inherit.
_starts: list[None] = []
_tool: int | None = None
_described_for: object = None
# The last thread whose profile function we have taken.
_holder: int | None = None
_has_complained = False


def is_on() -> bool:
    return bool(_starts)


def start() -> None:
    """Starts nest, and calls are traced until the last is stopped."""
    _recording.initialize_at_first_use()
    was_on = is_on()
    _starts.append(None)
    if _native.is_recording():
        _turn_on(was_on)


def _turn_on(was_on: bool) -> None:
    has_changed = _follow_config()
    # This comes first: until then, the return of any function may be told not to be reported again.
    _native.trace_calls(True)
    if _monitoring is not None and not config.trace_c and _claim_tool():
        _leave_profile_function()
        if has_changed or not was_on or _monitoring.get_events(_tool) != _events(_BEGINS + _ENDS):
            _monitoring.set_events(_tool, _events(_BEGINS + _ENDS))
            _monitoring.restart_events()
    else:
        if _tool is not None:
            _monitoring.set_events(_tool, 0)
        _take_profile_function()


def stop() -> None:
    """Calls that are open still get their ends. Each thread's profile function then removes itself."""
    del _starts[-1:]
    if _starts:
        return
    _native.trace_calls(False)
    if _tool is not None and _monitoring.get_events(_tool):
        _monitoring.set_events(_tool, _events(_ENDS) if _native.has_open_calls() else 0)
    if isinstance(threading.getprofile(), _native.ProfileHook):
        threading.setprofile(None)
    # Another thread may have started meanwhile.
    if _starts and _native.is_recording():
        _turn_on(was_on=False)


def _follow_config() -> bool:
    global _described_for
    wanted = (dict(vars(config)), _recording.started)
    running = _native.running() if wanted != _described_for else None
    if running is not None:
        _described_for, _functions.options = wanted, configured(wanted[0], Config())
        _native.describe_calls_anew(_functions.describe, _functions.label, *running.throttle)
    return running is not None


def _events(names: tuple[str, ...]) -> int:
    return sum(getattr(_monitoring.events, name) for name in names)


def _claim_tool() -> bool:
    global _tool
    if _tool is None and (free := [it for it in _TOOL_IDS if _monitoring.get_tool(it) is None]):
        _tool = free[0]
        _monitoring.use_tool_id(_tool, "omnitrace")
        callbacks = _native.monitoring_callbacks(_monitoring.DISABLE)
        for name, callback in zip(_BEGINS + _ENDS, callbacks, strict=True):
            _monitoring.register_callback(_tool, _events((name,)), callback)
    return _tool is not None


def _take_profile_function() -> None:
    global _has_complained, _holder
    hook = _native.ProfileHook(bool(config.trace_c))
    for current, install in (
        (threading.getprofile(), threading.setprofile),
        (sys.getprofile(), sys.setprofile),
    ):
        if current is None or isinstance(current, _native.ProfileHook):
            install(hook)
        elif not _has_complained:
            _has_complained = True
            _native.say(
                "another profiler holds the profile function and keeps it, so its calls are not traced"
            )
    if sys.getprofile() is hook:
        _holder = threading.get_ident()


def _leave_profile_function() -> None:
    if isinstance(threading.getprofile(), _native.ProfileHook):
        threading.setprofile(None)
    if isinstance(sys.getprofile(), _native.ProfileHook):
        sys.setprofile(None)


@atexit.register
def _stop_for_good() -> None:
    """The filters cannot run once the interpreter takes their modules apart."""
    if (
        _starts
        and isinstance(threading.getprofile(), _native.ProfileHook)
        and _holder == threading.get_ident()
    ):
        if not isinstance(sys.getprofile(), _native.ProfileHook):
            _native.say(
                "another profiler took the profile function, and the calls since then were not traced"
            )
    _starts.clear()
    _native.trace_calls(False)
