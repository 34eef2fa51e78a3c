"""Regions that the program marks: `with` statements and decorators."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any, TypeVar, overload

from . import _native, _wrappers

Function = TypeVar("Function", bound=Callable[..., Any])

# What `functools.update_wrapper` does not copy.
_FUNCTION_ATTRIBUTES = "__builtins__ __closure__ __code__ __defaults__ __globals__ __kwdefaults__".split()


class Region(_native.Block):
    """What `region` returns: a context manager and a decorator, for any number of uses and threads."""

    __slots__ = ()

    def __call__(self, function: Function, /) -> Function:
        decorated: Function = _decorate(function, self._name, self._category, self._fields)
        return decorated

    def __reduce__(self) -> tuple[object, ...]:
        return Region, (self._name, self._category, self._fields)


@overload
def region(name: str | None = None, /, *, category: str = "user", **fields: object) -> Region: ...
@overload
def region(function: Function, /) -> Function: ...
def region(name: Any = None, /, *, category: str = "user", **fields: object) -> Any:
    """A region: `@region`, `@region("name")` or `with region("name", n=n):`.

    A decorated function's region has its qualified name by default. The other keywords are fields, which
    the trace shows: numbers, booleans and strings.
    """
    if name is None or isinstance(name, str):
        return Region(name, category, fields or None)
    return _decorate(name, None, category, fields or None)


def full_path(code: CodeType, qualified_name: str) -> str:
    """What the profile calls a function if another has the same name."""
    folder, file = os.path.split(code.co_filename)
    module = os.path.basename(folder) if file == "__init__.py" else file.removesuffix(".py")
    return f"{module}.{qualified_name}"


def _decorate(target: Any, text: str | None, category: str, fields: dict[str, object] | None) -> Any:
    if isinstance(target, (staticmethod, classmethod)):
        return type(target)(_decorate(target.__func__, text, category, fields))
    if isinstance(target, type) or not callable(target):
        raise TypeError(f"a region takes a name or a function, not {target!r}")
    function = target if type(target) is FunctionType else _wrappers.as_function(target)
    code = function.__code__
    own_text = getattr(target, "__qualname__", type(target).__qualname__).replace(".<locals>", "")
    source = _innermost(function).__code__
    path = "" if text else full_path(source, own_text)
    name = _native.Name(text or own_text, category, path, source.co_filename, source.co_firstlineno, id(code))
    if wrapper := _wrappers.around_resumable(function, name, fields):
        return functools.update_wrapper(wrapper, target)
    decorated = functools.update_wrapper(_native.decorate(function, name, fields), target)
    like_a_function = {it: getattr(function, it) for it in _FUNCTION_ATTRIBUTES}
    # torch.compile cannot see through a native call, and compiles this attribute in its place.
    vars(decorated).update(like_a_function, _torchdynamo_inline=function)
    return decorated


def _innermost(function: FunctionType) -> FunctionType:
    """The function below other decorators, whose place in the source is the one to show."""
    seen = {function}
    while isinstance(inner := getattr(function, "__wrapped__", None), FunctionType) and inner not in seen:
        seen.add(function := inner)
    return function
