"""Waits for the program to import a module, without importing it."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_waiting: dict[str, list[Callable[[], object]]] = {}


def when_imported(name: str, action: Callable[[], object]) -> None:
    """Runs `action` once the module is whole. If it fails, the program gets one message and runs on."""
    if sys.modules.get(name) is not None:
        return _run(name, action)
    _waiting.setdefault(name, []).append(action)
    if _WATCHER not in sys.meta_path:
        sys.meta_path.insert(0, _WATCHER)


def _run(name: str, action: Callable[[], object]) -> None:
    try:
        action()
    except Exception as error:
        try:
            os.write(2, f"omnitrace: {name} is not recorded: {error}\n".encode(errors="replace"))
        except OSError:
            pass


class _Watcher:
    """Finds nothing by itself. The module keeps the spec and the loader that it would have had."""

    def __init__(self) -> None:
        self._asking: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # Another tool's finder may ask all finders in turn, as this one does.
        if name not in _waiting or name in self._asking:
            return None
        self._asking.add(name)
        try:
            specs = (it.find_spec(name, path, target) for it in sys.meta_path if hasattr(it, "find_spec"))
            spec = next(filter(None, specs), None)
        finally:
            self._asking.discard(name)
        if spec is not None:
            _follow(spec.loader, name)
        return spec


def _follow(loader: object, name: str) -> None:
    execute = getattr(loader, "exec_module", None)
    if execute is None or isinstance(loader, type) or not hasattr(loader, "__dict__"):
        return

    def exec_module(module: ModuleType) -> None:
        if module.__name__ != name:
            execute(module)
            return
        vars(loader).pop("exec_module", None)
        execute(module)
        for action in _waiting.pop(name, []):
            _run(name, action)

    vars(loader)["exec_module"] = exec_module


_WATCHER = _Watcher()
