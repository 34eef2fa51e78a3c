"""A run as pandas tables. Each function takes an output folder, a folder above one, or a journal.

The newest run there is read, whether it is finished, killed or still growing. What it lacks is raised as an
`IncompleteWarning`, and listed in the table's `attrs["warnings"]`. Times are nanoseconds.
"""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas

__all__ = ["IncompleteWarning", "counters", "findings", "regions", "slices"]

_Folder = str | os.PathLike[str]

_WHOLE_NUMBERS = "depth calls incomplete pid rank thread tid".split()
_MAY_BE_MISSING = "rank thread tid p50_ns p90_ns p99_ns".split()
_FINDINGS = "kind region rank thread tid saving_ns text saves_if evidence command".split()


class IncompleteWarning(UserWarning):
    """The run lacks something, such as the end of a killed process or a part of its timeline."""


def regions(folder: _Folder) -> pandas.DataFrame:
    """The call tree of all threads and processes: a row for each path. It is exact for any length of run."""
    return _table("regions", folder)


def slices(folder: _Folder) -> pandas.DataFrame:
    """The timeline: a row for each region, mark, span and piece of a GPU's work, by its start."""
    return _table("slices", folder, may_be_missing=("depth",))


def counters(folder: _Folder) -> pandas.DataFrame:
    """A row for each value that a counter or a gauge has taken."""
    return _table("counters", folder).astype({"value": "float64"})


def findings(folder: _Folder) -> pandas.DataFrame:
    """What `omnitrace explain` finds, the most valuable first. `attrs["notes"]` has its notes."""
    (answer,) = _ask(["explain", "--format=json"], folder, one_a_line=False)
    rows = [[finding.get(column) for column in _FINDINGS] for finding in answer["findings"]]
    table = _frame(rows, _FINDINGS, may_be_missing=(), texts=("thread",))
    table.attrs.update(notes=answer["notes"], elapsed_ns=answer["elapsed_ns"])
    return table


def _table(name: str, folder: _Folder, may_be_missing: tuple[str, ...] = ()) -> pandas.DataFrame:
    head, *rows = _ask(["table", name], folder, one_a_line=True)
    table = _frame(rows, head["columns"], may_be_missing)
    table.attrs["warnings"] = head["warnings"]
    for warning in head["warnings"]:
        warnings.warn(warning, IncompleteWarning, stacklevel=3)
    return table


def _frame(
    rows: list[Any], columns: list[str], may_be_missing: tuple[str, ...], texts: tuple[str, ...] = ()
) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("omnitrace.tables needs pandas: pip install pandas") from error
    whole = [it for it in columns if (it in _WHOLE_NUMBERS or it.endswith("_ns")) and it not in texts]
    types = {it: "Int64" if it in (*_MAY_BE_MISSING, *may_be_missing) else "int64" for it in whole}
    return pandas.DataFrame(rows, columns=columns).astype(types)


def _ask(words: list[str], folder: _Folder, one_a_line: bool) -> list[Any]:
    """The command holds the analysis library, and a damaged journal cannot harm this process there."""
    import json
    import subprocess

    from _omnitrace.command import PATH

    # Under `omnitrace run`, the command is no part of the run that it reads.
    environment = os.environ | {"OMNITRACE_ENABLED": "off"}
    done = subprocess.run([PATH, *words, os.path.abspath(folder)], capture_output=True, env=environment)
    if done.returncode != 0:
        raise OSError(done.stderr.decode(errors="replace").strip().removeprefix("omnitrace: "))
    return [json.loads(it) for it in (done.stdout.splitlines() if one_a_line else [done.stdout])]
