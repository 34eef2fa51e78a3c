"""Every call as a region, under the names that Omnitrace's scripts use."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any, ParamSpec, TypeVar, overload

from . import _native, _tracing
from ._config import config

__all__ = ["FakeProfiler", "Profiler", "config", "noprofile", "profile"]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Self = TypeVar("_Self", bound="_Switch")


class _Switch:
    """What `profile` and `noprofile` share: each is a context manager and a decorator."""

    _turn: Callable[[bool], None]

    def __init__(self) -> None:
        self._starts = 0

    def start(self) -> None:
        """Takes effect until `stop`. Starts nest."""
        self._starts += 1
        self._turn(True)

    def stop(self) -> None:
        """Undoes one `start`."""
        if self._starts > 0:
            self._starts -= 1
            self._turn(False)

    def __enter__(self: _Self) -> _Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @overload
    def __call__(self: _Self) -> _Self: ...
    @overload
    def __call__(self, function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]: ...
    def __call__(self, function: Any = None) -> Any:
        """Takes effect during each call of the function."""
        if function is None:
            return self

        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        _native.hide_calls(True)
        try:
            return functools.update_wrapper(self._for_coroutine(function) or wrapper, function)
        finally:
            _native.hide_calls(False)

    def _for_coroutine(self, function: Any) -> Callable[..., Any] | None:
        return None


class Profiler(_Switch):
    """Traces every Python call, also on new threads, and starts a recording if none runs."""

    @staticmethod
    def _turn(on: bool) -> None:
        (_tracing.start if on else _tracing.stop)()

    def _for_coroutine(self, function: Any) -> Callable[..., Any] | None:
        import inspect

        async def wrapper(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await function(*arguments, **keywords)

        return wrapper if inspect.iscoroutinefunction(function) else None

    def run(self, code: str | CodeType) -> Profiler:
        """Traces code in the namespace of `__main__`."""
        namespace = vars(sys.modules["__main__"])
        return self.runctx(code, namespace, namespace)

    def runctx(self, code: str | CodeType, globals: dict[str, Any], locals: Mapping[str, Any]) -> Profiler:
        """Traces code in these namespaces."""
        with self:
            exec(code, globals, locals)
        return self

    def runcall(
        self,
        function: Callable[_Arguments, _Result],
        /,
        *arguments: _Arguments.args,
        **keywords: _Arguments.kwargs,
    ) -> _Result:
        """Traces one call, and returns its result."""
        with self:
            return function(*arguments, **keywords)


class FakeProfiler(_Switch):
    """Pauses the tracing of calls on this thread. Marked regions are still recorded."""

    @staticmethod
    def _turn(on: bool) -> None:
        _native.hide_calls(on)


profile = Profiler
noprofile = FakeProfiler
