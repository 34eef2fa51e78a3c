"""PyTorch's ranges, operators and modules as regions. Nothing here imports PyTorch."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Any

from . import _native

# What the native module assumes of `ATen/record_function.h`, without comments and blanks.
_INTERFACE = [
    r"RecordScope:uint8_t\{FUNCTION=0,BACKWARD_FUNCTION,TORCHSCRIPT_FUNCTION,(\w+,){4}USER_SCOPE,(\w+,){2}NUM_SCOPES",
    r"structObserverContext\{virtual~ObserverContext\(\)(=default;|\{\})protected:ObserverContext\(\)(=default;|\{\})\};",
    r"usingStartCallback=std::unique_ptr<ObserverContext>\(\*\)\(constRecordFunction&\);",
    r"usingEndCallback=void\(\*\)\(constRecordFunction&,ObserverContext\*\);",
    r"private:(friendclass\w+;)?StartCallbackstart_;EndCallbackend_;doublesampling_prob_=1\.0;"
    r"std::array<bool,[\w<>():]+>scopes_=\{\};boolneeds_inputs_=false;(bool\w+=false;){2}\};",
    r"constchar\*name\(\)const;",
    r"boolisAsync\(\)const;",
]

_library: Path | None = None
_module_hooks: list[Any] = []


def follow_settings() -> None:
    """Runs when PyTorch has been imported, and whenever a recording starts after that."""
    global _library
    torch, running = sys.modules["torch"], _native.running()
    if running is None or not (running.use_torch or _library):
        return
    if _library is None:
        _library = _checked_library(torch)
    _native.observe_torch(_library, running.use_torch, running.use_torch and running.torch_operators)
    while _module_hooks:
        _module_hooks.pop().remove()
    if running.use_torch and running.torch_modules:
        _module_hooks.extend(_hook_modules(torch))


def _checked_library(torch: Any) -> Path:
    """A call with another layout would crash the program, so the installed header has the last word."""
    library = (Path(torch.__file__).parent / "lib/libtorch_cpu.so").resolve()
    header = library.parent.parent / "include/ATen/record_function.h"
    if not header.is_file():
        raise OSError(f"{header} is missing, so its interface cannot be checked")
    text = re.sub(r"//[^\n]*|/\*.*?\*/|\s", "", header.read_text("utf-8", "replace"), flags=re.S)
    if not all(re.search(part, text) for part in _INTERFACE):
        raise OSError(f"the interface for observers in release {torch.__version__} is not one that we know")
    return library


def _hook_modules(torch: Any) -> list[Any]:
    is_compiling = torch.compiler.is_compiling

    def before(module: object, inputs: object) -> None:
        if not is_compiling():
            _native.push(f"nn.Module: {type(module).__name__}", "torch_module")

    def after(module: object, inputs: object, outputs: object) -> None:
        if not is_compiling():
            _native.pop(f"nn.Module: {type(module).__name__}", "torch_module")

    hooks = torch.nn.modules.module
    return [
        hooks.register_module_forward_hook(after, always_call=True),
        hooks.register_module_forward_pre_hook(before),
    ]
