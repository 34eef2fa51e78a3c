"""Holds what `omnitrace explain` says of recorded journals against the manifest."""

import json
import re
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .cases import FOLDER, Case

STORED = FOLDER / "journals.tar.xz"
Finding = dict[str, Any]


@dataclass
class Explained:
    """One run: its findings, and what the program itself printed."""

    findings: list[Finding]
    elapsed_ns: int
    threads: dict[str, int]


def unpack(archive: Path, folder: Path) -> Path:
    with tarfile.open(archive) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(folder)
    return folder


def explain(omnitrace: Path, run: Path) -> Explained:
    printed = subprocess.check_output([str(omnitrace), "explain", str(run), "--format=json"], env={})
    measured = json.loads((run / "measured.json").read_text())
    return Explained(json.loads(printed)["findings"], measured["elapsed_ns"], measured["threads"])


def is_planted(case: Case, finding: Finding) -> bool:
    """Whether it is of the case's kind and in its region, whoever it blames."""
    return bool(re.fullmatch(case.kind, finding["kind"]) and re.search(case.region, finding["region"] or ""))


def fault_of_first(case: Case, run: Explained) -> str | None:
    """What is wrong with the first finding."""
    if not run.findings:
        return "no finding"
    first = run.findings[0]
    if not is_planted(case, first):
        return f"{first['kind']} in {first['region']}"
    if first["rank"] not in (case.rank or [None]):
        return f"blames rank {first['rank']}"
    if case.thread and first["tid"] not in [run.threads[role] for role in case.thread]:
        return f"blames thread {first['thread']}"
    return None


def fault_of_twin(case: Case, twin: Explained) -> str | None:
    planted = [finding for finding in twin.findings if is_planted(case, finding)]
    return f"the twin has {planted[0]['kind']} in {planted[0]['region']}" if planted else None
