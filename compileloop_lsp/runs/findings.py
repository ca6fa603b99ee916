"""What a run found, as one flat list, for the formats that CI systems read."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from compileloop_lsp.runs.records import (
    GapsResult,
    Place,
    RelatedPlace,
    RepairResult,
    Result,
    SolveResult,
    VerifyResult,
)

_GOOD_STATES = (
    "PASSED",
    "ALREADY_PASSING",
    "VERIFIED_CANDIDATE",
    "VERIFIED",
    "NO_GAPS",
    "GAPS",
    "TESTS_WRITTEN",
)


@dataclass(frozen=True)
class Finding:
    rule: str
    level: str  # "error", "warning" or "note"
    message: str
    place: Place
    related: tuple[RelatedPlace, ...] = ()


def findings_of(run: Result | GapsResult) -> list[Finding]:
    if isinstance(run, GapsResult):
        return _gaps(run)
    if isinstance(run, SolveResult):
        return []
    problems = [Finding(p.category, p.severity, p.text, p, tuple(p.related)) for p in run.problems]
    return problems + list(_weakenings(run)) + (_gaps(run) if isinstance(run, VerifyResult) else [])


def _gaps(run: VerifyResult | GapsResult) -> list[Finding]:
    """Not those of a repair, whose lines are not in the project yet."""
    return [Finding("test-gap", "note", gap.message, Place(file=gap.file, line=gap.line)) for gap in run.gaps]


def _weakenings(run: Result) -> Iterator[Finding]:
    for found in run.weakened if isinstance(run, VerifyResult | RepairResult) else ():
        rule, place = f"weakened-{found.kind}", Place(file=found.file, line=found.line)
        if isinstance(run, VerifyResult):
            yield Finding(rule, "error", found.message, place)
        else:  # the project's own tests are as they were
            yield Finding(rule, "warning", f"A patch was turned down: {found.message}", place)


def level_of(run: Result | GapsResult) -> Literal["note", "warning", "error"]:
    """Of the run as a whole."""
    return "note" if run.state in _GOOD_STATES else "warning" if run.state == "GUESS" else "error"


def passing_diff(run: Result | GapsResult) -> str | None:
    """Not that of a partial repair, with which the build still fails."""
    return run.diff if isinstance(run, RepairResult) and run.patch_file else None


def from_top(path: str, prefix: str) -> str:
    """CI systems name files from the top of the repository, in which the project lies at `prefix`."""
    return posixpath.normpath(prefix + path)
