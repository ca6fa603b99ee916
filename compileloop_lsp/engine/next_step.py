"""The one thing to do after a repair that found nothing."""

from dataclasses import dataclass
from typing import Literal

from compileloop_lsp.core.outcome import Repair, RepairStatus
from compileloop_lsp.core.report import Problem
from compileloop_lsp.engine.request import RepairRequest

Kind = Literal[
    "open",
    "read log",
    "check set-up",
    "add dependency",
    "edit tests",
    "update expectations",
    "guess",
    "ask model",
    "save",
]


@dataclass(frozen=True)
class NextStep:
    kind: Kind
    focus: Problem | None = None  # of the repair to ask for; None means the whole build
    path: str = ""  # to open
    line: int = 0  # from zero


def next_step(repair: Repair, request: RepairRequest, *, model_may_help: bool) -> NextStep | None:
    baseline = repair.baseline
    if baseline and baseline.errors and not any(error.is_repairable for error in baseline.errors):
        error = baseline.errors[0]
        if not error.path or error.path not in baseline.snapshot.files:
            return NextStep("read log")
        line = baseline.snapshot.lines(error.path).line_of(error.span.start) if error.span else 0
        return NextStep("open", path=error.path, line=line)
    if repair.status in (RepairStatus.INFRASTRUCTURE_ERROR, RepairStatus.AI_UNAVAILABLE):
        return NextStep("ask model" if model_may_help else "check set-up")
    if repair.withheld:
        return NextStep("add dependency", request.focus)
    if repair.needs_test_changes and not request.stub:
        return NextStep("edit tests", request.focus)
    if repair.may_be_intended and not request.update_expectations:
        return NextStep("update expectations", request.focus)
    if repair.guesses and not request.stub:
        return NextStep("guess", request.focus)
    if model_may_help:
        return NextStep("ask model")
    return next((NextStep("open", path=place.path, line=place.line) for place in repair.suspects), None)
