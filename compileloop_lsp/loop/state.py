"""How far a run has got, and what one more step makes of that."""

from dataclasses import dataclass, replace

from compileloop_lsp.core.candidate import Candidate
from compileloop_lsp.core.compare import compare
from compileloop_lsp.core.outcome import (
    Solution,
    Step,
)
from compileloop_lsp.core.regression import KnownTests
from compileloop_lsp.core.report import Problem, Report
from compileloop_lsp.core.style import is_aside, still_found
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.loop.trial import TrialResult
from compileloop_lsp.verdict.build import Verdict


@dataclass(frozen=True)
class State:
    """The project with the steps adopted so far."""

    solution: Solution
    report: Report
    known: KnownTests
    leave: list[Problem]
    verdict: Verdict | None = None


def with_step(solution: Solution, source: ProposerBudget, candidate: Candidate) -> Solution:
    step = Step(
        source.proposer.name,
        candidate.summary,
        candidate.notes,
        candidate.confidence,
        candidate.follows_change,
        candidate.dependencies,
    )
    return replace(solution, patch=solution.patch.then(candidate.patch), steps=(*solution.steps, step))


def adopt(state: State, candidate: Candidate, whole: Solution, finding: TrialResult) -> State:
    after, (candidate, whole) = finding.report, finding.formatted or (candidate, whole)
    assert after, "only a real build gives a verdict other than rejected"
    kept = compare(state.leave, after.problems, candidate.patch, after.layout).kept
    left_tests = {error.test for error in state.leave if error.test}
    leave = [*kept.values(), *(error for error in after.errors if error.test in left_tests)]
    leave += still_found(state.leave, after, candidate.patch).values()
    leave += [error for error in after.errors if state.leave and is_aside(error, whole.patch)]
    known = KnownTests(after.tests, state.known.earlier)
    return State(whole, after, known, leave, finding.verdict)
