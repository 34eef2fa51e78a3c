"""Usage: contender.py MODE CALLS. Prints the nanoseconds that a mode adds to a call of an empty function."""

import contextlib
import cProfile
import importlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import omnitrace

TURNS = 20


def empty(n: int) -> int:
    return n


def each_call_ns(function: Callable[[int], int], calls: int) -> float:
    """The median of several turns, which passes over a turn that was interrupted."""
    times = []
    for _ in range(TURNS):
        start = time.perf_counter_ns()
        for n in range(calls // TURNS):
            function(n)
        times.append((time.perf_counter_ns() - start) / (calls // TURNS))
    return sorted(times)[TURNS // 2]


@contextlib.contextmanager
def bare_callback() -> Iterator[None]:
    native, monitoring = importlib.import_module("callback"), getattr(sys, "monitoring", None)
    if monitoring is None:
        native.set_profile()
    else:
        monitoring.use_tool_id(4, "callback")
        for event in (monitoring.events.PY_START, monitoring.events.PY_RETURN):
            monitoring.register_callback(4, event, native.callback)
        monitoring.set_events(4, monitoring.events.PY_START | monitoring.events.PY_RETURN)
    yield


@contextlib.contextmanager
def viztracer(calls: int) -> Iterator[None]:
    tracer = importlib.import_module("viztracer").VizTracer(tracer_entries=2 * calls, verbose=0)
    tracer.start()
    yield
    tracer.stop()
    assert tracer.parse() >= calls


def main(mode: str, calls: int) -> None:
    tools: dict[str, Callable[[], Any]] = {
        "callback": bare_callback,
        "traced": omnitrace.profile,
        "cProfile": cProfile.Profile,
        "VizTracer": lambda: viztracer(calls),
        "decorated": omnitrace.Session,
        "dormant": contextlib.nullcontext,
    }
    function = omnitrace.region(empty) if mode in ("decorated", "dormant") else empty
    bare = each_call_ns(empty, calls)
    with tools[mode]():
        print(each_call_ns(function, calls) - bare)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
