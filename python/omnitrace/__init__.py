"""A flight recorder for Python and the native and GPU code below it.

    import omnitrace

    @omnitrace.region
    def solve(n):
        with omnitrace.region("assemble", n=n):
            ...

Nothing is recorded until something asks: `python -m omnitrace SCRIPT`, `omnitrace run`, `OMNITRACE_ENABLED=1`
or a `Session`.
"""

from . import _native, _workers, tables, user
from ._config import config
from ._native import counter, is_recording, mark, step
from ._recording import Session, finalize, initialize, is_finalized, is_initialized
from ._regions import Region, region
from .profiler import FakeProfiler, Profiler, noprofile, profile

__version__: str = _native.VERSION
__all__ = [
    "FakeProfiler",
    "Profiler",
    "Region",
    "Session",
    "config",
    "counter",
    "finalize",
    "initialize",
    "is_finalized",
    "is_initialized",
    "is_recording",
    "mark",
    "noprofile",
    "profile",
    "region",
    "step",
    "tables",
    "user",
]

_workers.follow()
