"""Says how a run ended: with a repair and its evidence, or with why there is none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from compileloop_lsp.core.confidence import Confidence
from compileloop_lsp.core.outcome import Listener, Note, Repair, RepairStatus, Solution
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.wording import option
from compileloop_lsp.loop.explanation import differences
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.messages import (
    about_guesses,
    how_to_add,
    what_to_try,
    where_found,
    why_not_repaired,
)
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.loop.state import State
from compileloop_lsp.verdict.evidence import evidence_of
from compileloop_lsp.verdict.kinds import Kind, Verdict
from compileloop_lsp.verdict.regression import KnownTests


@dataclass(frozen=True)
class Ending:
    goal: Goal
    sources: Sequence[ProposerBudget]
    baseline: Report
    known: KnownTests  # before the run
    emit: Listener

    def of(self, state: State, stopped: Repair) -> Repair:
        """`stopped` holds what the run found out, with the status and the reason, if any, of its stop."""
        if not state.verdict or self.goal.is_missed(state.report, state.solution.patch):
            return self._without_repair(stopped)
        return self._with_repair(state, state.verdict, stopped)

    def _without_repair(self, stopped: Repair) -> Repair:
        is_stalled = stopped.status is RepairStatus.NO_PROGRESS
        status = RepairStatus.NOT_FIXED if is_stalled and stopped.guesses else stopped.status
        if stopped.message:
            return replace(stopped, message=f"{stopped.message} {about_guesses(stopped.guesses)}".rstrip())
        why = why_not_repaired(
            stopped, wanted=_wanted(self.goal), stalled=is_stalled, wanted_another=bool(self.goal.declined)
        )
        advice = what_to_try(stopped, self.sources)
        return replace(stopped, status=status, message=f"{why} {advice}".rstrip(), advice=advice)

    def _with_repair(self, state: State, verdict: Verdict, stopped: Repair) -> Repair:
        solution, passes = _with_notes(state.solution, verdict.notes), verdict.kind is Kind.MET
        needs_test_changes = stopped.needs_test_changes and not passes
        notes = [
            "" if passes else stopped.message,
            about_guesses(stopped.guesses),
            f"{where_found(stopped.withheld)} {how_to_add(stopped.withheld)}" if stopped.withheld else "",
        ]
        if needs_test_changes:
            notes.append(f"The tests must follow too. {option('allow_test_changes', True)} permits that.")
        for note in filter(None, notes):
            self.emit(Note(note))
        confidence = solution.confidence
        evidence = evidence_of(state.report, solution.patch, self.known, is_skeleton=confidence.is_skeleton)
        return replace(
            stopped,
            status=RepairStatus.VERIFIED_CANDIDATE if passes else RepairStatus.PARTIAL,
            message=f"{_head(confidence, verdict)}. {evidence.summary}.",
            solution=replace(solution, is_partial=not passes),
            evidence=evidence,
            report=state.report,
            differences=differences(self.baseline, state.report),
            needs_test_changes=needs_test_changes,
            has_doubts=bool(verdict.doubts),
            weakened=(),  # it would read as a fault of this repair
        )


def _wanted(goal: Goal) -> str:
    if goal.order:
        return "port" if goal.original else "test"
    return "implementation" if goal.assignment else "repair"


def _head(confidence: Confidence, verdict: Verdict) -> str:
    if confidence.is_skeleton:
        return "A skeleton, not a repair: it compiles, and throws where you have yet to write the code"
    if confidence.is_guess:
        return f"This is a guess, because {confidence.doubt}"
    return "Verified" if verdict.kind is Kind.MET else "Partial repair"


def _with_notes(solution: Solution, notes: Sequence[str]) -> Solution:
    *earlier, last = solution.steps
    last = replace(last, notes=tuple(dict.fromkeys((*last.notes, *notes))))
    return replace(solution, steps=(*earlier, last))
