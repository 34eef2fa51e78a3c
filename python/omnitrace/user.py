"""Omnitrace's user API. Unlike `omnitrace.region`, its first use starts a recording."""

from __future__ import annotations

from . import _native, _recording, _regions

__all__ = [
    "Region",
    "pop_region",
    "push_region",
    "region",
    "start_thread_trace",
    "start_trace",
    "stop_thread_trace",
    "stop_trace",
]


class Region(_regions.Region):
    """A region with this label: a context manager and a decorator."""

    __slots__ = ()

    def __new__(cls, label: str) -> Region:
        _recording.initialize_at_first_use()
        return super().__new__(cls, label, "user", None)


region = Region


def push_region(label: str) -> None:
    """Begins a region on this thread."""
    _recording.initialize_at_first_use()
    _native.push(label, "user")


def pop_region(label: str) -> None:
    """Ends this thread's innermost region with this label."""
    _native.pop(label, "user")


def _pause(paused: bool, only_this_thread: bool) -> None:
    _recording.initialize_at_first_use()
    _native.pause(paused, only_this_thread)


def start_trace() -> None:
    """Resumes new regions on all threads."""
    _pause(False, False)


def stop_trace() -> None:
    """Pauses new regions on all threads. A region that has begun still gets its end."""
    _pause(True, False)


def start_thread_trace() -> None:
    """Resumes new regions on this thread."""
    _pause(False, True)


def stop_thread_trace() -> None:
    """Pauses new regions on this thread."""
    _pause(True, True)
