"""Applies the filters to a function, and names it. The native module asks once for each."""

from __future__ import annotations

import opcode
import os
import re
import reprlib
import sys
import weakref
from types import CodeType
from typing import NamedTuple

from . import _native
from ._config import Config
from ._regions import full_path
from ._wrappers import ASYNC_GENERATOR, COROUTINE, GENERATOR

_PACKAGE = os.path.dirname(__file__)
_OWN_FOLDERS = (_PACKAGE + os.sep, os.path.join(os.path.dirname(_PACKAGE), "_omnitrace", ""))
# These call nothing of the program's, so what they call is not traced either.
_CLOSED_FILES = {f"{_PACKAGE}/{it}.py" for it in ("_recording", "_regions", "_torch", "_workers", "tables")}
_USUALLY_EXCLUDED = re.compile(r"^<.*>$|(encoder|decoder|threading)\.py$")
_VARARGS, _VARKEYWORDS = 0x4, 0x8
_MOST_LABELS = 1 << 16

# The options that were in force at the last start.
options = Config()
_watched: dict[int, weakref.ref[CodeType]] = {}
_labels: set[str] = set()


class Description(NamedTuple):
    name: _native.Name | None = None
    hides_calls: bool = False
    is_labelled: bool = False
    first_offset: int | None = None


def describe(code: CodeType) -> Description:
    _watch(code)
    if code.co_name == "<module>" and _is_in_torch(code.co_filename) and not options.include_internal:
        # It takes seconds, in a great many calls. Filters that choose what is seen leave it out.
        is_shown = not (options.restrict_functions or options.restrict_modules)
        return Description(
            _native.Name("import torch", "python", "", "", 0, id(code)) if is_shown else None, True
        )
    is_traced, hides_calls = _verdict(code.co_name, code.co_filename)
    if not is_traced:
        if options.verbosity > 0:
            _native.say(f"{code.co_name} in {code.co_filename} is not traced")
        return Description(hides_calls=hides_calls)
    # Python 3.10 does not know a method's class.
    path = full_path(code, getattr(code, "co_qualname", f"{code.co_name}:{code.co_firstlineno}"))
    name = _native.Name(_text(code, ""), "python", path, code.co_filename, code.co_firstlineno, id(code))
    return Description(name, False, bool(options.include_args or options.annotate_trace), _first_offset(code))


def label(code: CodeType) -> tuple[str | None, dict[str, object] | None]:
    """The name and the fields of the call that is starting."""
    frame, text, fields = sys._getframe(1), None, None
    if options.include_args and len(_labels) <= _MOST_LABELS:
        count = code.co_argcount + code.co_kwonlyargcount
        count += bool(code.co_flags & _VARARGS) + bool(code.co_flags & _VARKEYWORDS)
        values = frame.f_locals
        shown = [f"{it}={_shown(values[it])}" for it in code.co_varnames[:count] if it in values]
        _labels.add(text := _text(code, f"({', '.join(shown)})"))
        if len(_labels) > _MOST_LABELS:
            _native.say(f"{_MOST_LABELS} names have arguments in them, so further calls are named without")
    if options.annotate_trace:
        fields = {"file": code.co_filename, "line": frame.f_lineno, "lasti": frame.f_lasti}
        fields |= {it: getattr(code, f"co_{it}") for it in ("argcount", "nlocals", "stacksize")}
    return text, fields


def _shown(value: object) -> str:
    """A method's `self` may be too young for its `repr`. Addresses are left out, so that calls add up."""
    try:
        return re.sub(r" at 0x[0-9a-f]+", "", _SHORT.repr(value))
    except Exception:
        return f"<{type(value).__name__}>"


_SHORT = reprlib.Repr()
_SHORT.maxother = _SHORT.maxstring = 80


def _watch(code: CodeType) -> None:
    """Code that is made at run time comes and goes, and other code gets its address."""

    def forget(
        _: object, address: int = id(code), watched: dict[int, weakref.ref[CodeType]] = _watched
    ) -> None:
        forget_code(address)
        watched.pop(address, None)

    forget_code = _native.forget_code
    _watched[id(code)] = weakref.ref(code, forget)


def _verdict(function: str, file: str) -> tuple[bool, bool]:
    """Whether the function is traced, and whether it hides what it calls. The first rule that fits counts."""

    def matches(patterns: list[str], text: str) -> bool:
        return any(re.search(pattern, text) for pattern in patterns)

    if file.startswith(_OWN_FOLDERS) and not options.include_internal:
        return False, file in _CLOSED_FILES
    if options.restrict_functions:
        return matches(options.restrict_functions, function), False
    if matches(options.include_functions, function):
        return True, False
    if matches(options.exclude_functions, function):
        return False, True
    if function.startswith("<") and function.endswith(">"):
        return False, False
    if options.restrict_modules:
        return matches(options.restrict_modules, file), False
    if matches(options.include_modules, file):
        return True, False
    is_internal = _is_in_torch(file) and not options.include_internal
    return not (
        is_internal or matches(options.exclude_modules, file) or _USUALLY_EXCLUDED.search(file)
    ), False


def _is_in_torch(file: str) -> bool:
    """PyTorch's own functions would bury the program's, and its ranges say more for less."""
    torch = getattr(sys.modules.get("torch"), "__file__", None)
    return isinstance(torch, str) and file.startswith(os.path.dirname(torch) + os.sep)


def _text(code: CodeType, arguments: str) -> str:
    function = code.co_name + arguments
    line = f":{code.co_firstlineno}" if options.include_line else ""
    if not options.include_filename:
        return function + line
    file = code.co_filename if options.full_filepath else os.path.basename(code.co_filename)
    return f"[{function}][{file}{line}]"


def _first_offset(code: CodeType) -> int | None:
    """Where a generator or a coroutine stands as it first runs. A profile function sees no other sign."""
    if not code.co_flags & (GENERATOR | COROUTINE | ASYNC_GENERATOR):
        return None
    return 2 * code.co_code[::2].find(opcode.opmap["RESUME"]) if "RESUME" in opcode.opmap else -1
