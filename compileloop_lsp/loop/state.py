"""How far a run has got, and what one more step makes of that."""

from dataclasses import dataclass, replace
from functools import cached_property

from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.compare import compare
from compileloop_lsp.core.outcome import Solution, Step
from compileloop_lsp.core.report import Problem, Report
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.verdict.kinds import Verdict
from compileloop_lsp.verdict.regression import KnownTests
from compileloop_lsp.verdict.style import is_aside, still_found


@dataclass(frozen=True)
class State:
    """The project with the steps adopted so far."""

    solution: Solution
    report: Report
    known: KnownTests
    leave: list[Problem]
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Proposal:
    """A candidate, with who made it, for what, and on top of what."""

    source: ProposerBudget
    task: Task
    state: State
    candidate: Candidate

    @property
    def is_unasked_guess(self) -> bool:
        return self.candidate.confidence.is_guess and not self.source.is_chosen

    @cached_property
    def whole(self) -> Solution:
        """What the repair would change in all."""
        so_far, own = self.state.solution, self.candidate
        name = self.source.proposer.name
        step = Step(name, own.summary, own.notes, own.confidence, own.follows_change, own.dependencies)
        return replace(so_far, patch=so_far.patch.then(own.patch), steps=(*so_far.steps, step))


@dataclass(frozen=True)
class Tried:
    """What became of a proposal."""

    proposal: Proposal  # as it was judged: the formatter may have changed it
    verdict: Verdict
    report: Report | None = None
    built: bool = False
    needs_test_changes: bool = False

    def adopted(self) -> State:
        after, state, whole = self.report, self.proposal.state, self.proposal.whole
        assert after, "only a real build gives a verdict other than rejected"
        patch = self.proposal.candidate.patch
        kept = compare(state.leave, after.problems, patch, after.layout).kept
        left_tests = {error.test for error in state.leave if error.test}
        leave = [*kept.values(), *(error for error in after.errors if error.test in left_tests)]
        leave += still_found(state.leave, after, patch).values()
        leave += [error for error in after.errors if state.leave and is_aside(error, whole.patch)]
        return State(whole, after, KnownTests(after.tests, state.known.earlier), leave, self.verdict)
