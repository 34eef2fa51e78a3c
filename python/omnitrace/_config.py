"""Which calls are traced, and what they are called: Omnitrace's `config`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any


class _Patterns:
    """A list of regular expressions. Assigning to it appends, as in Omnitrace."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, config: Config, owner: type | None = None) -> list[str]:
        return list(vars(config).get(self._name, ()))

    def __set__(self, config: Config, patterns: str | Iterable[str]) -> None:
        added = [patterns] if isinstance(patterns, str) else list(patterns)
        for pattern in added:
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"{self._name}: {pattern!r} is no regular expression: {error}") from None
        vars(config)[self._name] = tuple(dict.fromkeys([*self.__get__(config), *added]))


class Config:
    """The type of `omnitrace.config`. A change counts from the next start of a `profile`."""

    trace_c: bool = False
    """Calls of C functions are regions too."""
    include_args: bool = False
    """A name has its call's arguments."""
    include_line: bool = False
    """A name has its function's line."""
    include_filename: bool = False
    """A name has its function's file."""
    full_filepath: bool = False
    """That is the file's whole path."""
    include_internal: bool = False
    """The functions of omnitrace and of PyTorch are traced too."""
    annotate_trace: bool = False
    """Each call has the fields file, line, lasti, argcount, nlocals and stacksize."""
    verbosity: int = 0
    """Above 0, each function that is left out is named on stderr."""

    restrict_functions = _Patterns()
    include_functions = _Patterns()
    exclude_functions = _Patterns()
    restrict_modules = _Patterns()
    include_modules = _Patterns()
    exclude_modules = _Patterns()

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or name not in vars(Config):
            raise AttributeError(f"omnitrace.config has no option {name!r}")
        super().__setattr__(name, value)


def configured(options: dict[str, Any], base: Config) -> Config:
    for name, value in options.items():
        setattr(base, name, value)
    return base


config = Config()
