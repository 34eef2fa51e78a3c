"""Wrappers for generators and coroutines. Each is of its function's kind, which frameworks ask about."""

from __future__ import annotations

import sys
import types
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any, cast

from ._native import Call, Name, is_recording

GENERATOR, COROUTINE, ITERABLE_COROUTINE, ASYNC_GENERATOR = 0x20, 0x80, 0x100, 0x200


def as_function(target: Callable[..., Any]) -> types.FunctionType:
    """A Python function for any other callable, such as a partial or a builtin."""
    import inspect

    def call(*arguments: Any, **keywords: Any) -> Any:
        return target(*arguments, **keywords)

    async def await_call(*arguments: Any, **keywords: Any) -> Any:
        return await target(*arguments, **keywords)

    return cast(types.FunctionType, await_call if inspect.iscoroutinefunction(target) else call)


def around_resumable(
    function: types.FunctionType, name: Name, fields: dict[str, object] | None
) -> Callable[..., Any] | None:
    """None for a plain function."""
    flags = function.__code__.co_flags

    def generator(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        body = function(*arguments, **keywords)
        if not is_recording():
            return (yield from body)
        with Call(name, fields, bool(flags & ITERABLE_COROUTINE)) as call:
            return (yield from call.running(body))

    async def coroutine(*arguments: Any, **keywords: Any) -> Any:
        body = function(*arguments, **keywords)
        if not is_recording():
            return await body
        with Call(name, fields, True) as call:
            return await call.running(body)

    async def async_generator(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        body = function(*arguments, **keywords)
        with Call(name, fields, True) as call:
            step = _first_step(body)
            while True:
                try:
                    item = await call.running(step)
                except StopAsyncIteration:
                    return
                try:
                    step = body.asend((yield item))
                except BaseException as error:
                    step = body.athrow(error)

    if flags & GENERATOR:
        return types.coroutine(generator) if flags & ITERABLE_COROUTINE else generator
    return coroutine if flags & COROUTINE else async_generator if flags & ASYNC_GENERATOR else None


def _first_step(body: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """The event loop closes the wrapper, which closes the body. So the loop must not know of the body."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, lambda _: None)
    try:
        return body.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
