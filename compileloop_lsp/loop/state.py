"""How far a run has got, and what one more step makes of that."""

from dataclasses import dataclass, replace
from functools import cached_property

from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.compare import compare
from compileloop_lsp.core.outcome import Solution, Step
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Problem, Report
from compileloop_lsp.loop.source import Again, ProposerBudget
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
    verdict: Verdict | None = None  # the judge's, so None until a build has seen the last step
    unbuilt: "Proposal | None" = None  # the last step, if only the warm compiler has seen it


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
        return replace(so_far, patch=so_far.patch.then(own.patch), steps=(*so_far.steps, *self._steps))

    @cached_property
    def first_unbuilt(self) -> "Proposal":
        """The step with which the next build's verdict begins. Its state is the last that was built."""
        return self.state.unbuilt.first_unbuilt if self.state.unbuilt else self

    @cached_property
    def unbuilt_patch(self) -> Patch:
        """From that state."""
        earlier, own = self.state.unbuilt, self.candidate.patch
        return earlier.unbuilt_patch.then(own) if earlier else own

    @property
    def _steps(self) -> tuple[Step, ...]:
        proposer, own = self.source.proposer, self.candidate
        if isinstance(proposer, Again):
            return proposer.solution.steps
        step = Step(
            proposer.name, own.summary, own.notes, own.confidence, own.follows_change, own.dependencies
        )
        return (replace(step, reason=own.reason, undecided=own.undecided),)


@dataclass(frozen=True)
class Tried:
    """What became of a proposal."""

    proposal: Proposal  # as it was judged: the formatter may have changed it
    verdict: Verdict
    report: Report | None = None
    built: bool = False
    needs_test_changes: bool = False

    def adopted(self) -> State:
        after, whole = self.report, self.proposal.whole
        assert after, "only a report gives a verdict other than rejected"
        state, patch = self.proposal.first_unbuilt.state, self.proposal.unbuilt_patch
        kept = compare(state.leave, after.problems, patch, after.layout).kept
        left_tests = {error.test for error in state.leave if error.test}
        leave = [*kept.values(), *(error for error in after.errors if error.test in left_tests)]
        leave += still_found(state.leave, after, patch).values()
        leave += [error for error in after.errors if state.leave and is_aside(error, whole.patch)]
        if not self.built:
            return State(whole, after, state.known, leave, unbuilt=self.proposal)
        return State(whole, after, KnownTests(after.tests, state.known.earlier), leave, self.verdict)
