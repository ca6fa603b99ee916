"""One candidate's way: policy, warm compiler, formatter, affected tests, real build, verdict."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from compileloop_lsp.core.affected import Result
from compileloop_lsp.core.candidate import AttemptStatus, Task
from compileloop_lsp.core.checked import Check
from compileloop_lsp.core.compare import as_a_build_sees, is_same
from compileloop_lsp.core.errors import InfrastructureError, PatchError
from compileloop_lsp.core.flakiness import require_failure
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outcome import Listener, Progress, Verifying
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import BuildEdits, Checker, FastCheck, Tests
from compileloop_lsp.core.report import Category, Outcome, Report, TestId
from compileloop_lsp.core.secrets.filter import adds_a_mask
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.loop.checking import QuickTests, Unchecked
from compileloop_lsp.loop.confinement import confinement_advice
from compileloop_lsp.loop.formatting import formatted
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.stand_in import NeedsBaseline, StandIn
from compileloop_lsp.loop.state import Proposal, Tried
from compileloop_lsp.verdict.compile_errors import compile_faults
from compileloop_lsp.verdict.judge import Judge
from compileloop_lsp.verdict.kinds import MOST_REASONS, Kind, Verdict, rejected
from compileloop_lsp.verdict.policy import Policy
from compileloop_lsp.verdict.step import Step


@dataclass(frozen=True)
class Trial:
    judge: Judge
    goal: Goal
    screen: FastCheck | None
    edits: BuildEdits | None
    emit: Listener
    declined: frozenset[str] = frozenset()  # ids of patches
    quick: QuickTests | None = None
    offers_early: bool = False  # somebody may accept a patch before its build
    stand_in: StandIn | None = None  # if no build has seen the judge's baseline
    again: Checker | None = None  # builds anew what was built before
    shows_patch: bool = True  # as an offer that is being verified
    keeps_back: bool = False  # it is a guess, which is shown only on request
    builds_each_step: bool = False
    failed_twice: set[TestId | None] = field(default_factory=set)  # in builds, so they are not flaky

    async def run(self, proposal: Proposal) -> Tried:
        task, candidate, whole = proposal.task, proposal.candidate, proposal.whole
        if whole.patch.id in self.declined:
            reason = "the user has seen this repair and asked for another"
            return _rejected(proposal, AttemptStatus.POLICY_REJECTED, [reason])
        try:
            if refused := self._refusal(proposal, task.report.layout):
                return refused
            patched = _patched(proposal)
        except PatchError as error:
            return _rejected(proposal, AttemptStatus.DID_NOT_APPLY, [str(error)])
        if objection := await self.goal.weakening(self.judge, patched):
            return Tried(proposal, objection)
        compiled, faults = await self._screen(proposal, patched)
        if faults:
            return _rejected(proposal, AttemptStatus.BUILD_FAILED, faults, compiled)
        if self.edits and (tidy := await formatted(self.edits, task, candidate, patched)):
            # From the start again: a formatter is no more trusted than a proposer.
            return await self.run(replace(proposal, candidate=tidy))
        if objections := await self.goal.objections(patched):
            return _rejected(proposal, AttemptStatus.BUILD_FAILED, objections)
        if compiled and (halfway := self._halfway(proposal, compiled)):
            return halfway
        check = await self._check(proposal, compiled)
        if isinstance(check, Tried):
            return check
        if self.keeps_back and isinstance(check, Check):
            # Its build would only delay the word that no repair was found. It comes if the guess is asked for.
            kind = Kind.MET if check.is_clean else Kind.PROGRESS
            return Tried(proposal, Verdict(kind, AttemptStatus.GUESS))
        return await self._verify(proposal, patched, check)

    async def quick_results(self, proposal: Proposal) -> Mapping[TestId, Result]:
        """Of the affected tests alone. Empty where they cannot tell."""
        with suppress(PatchError, InfrastructureError):
            if self.quick and self.offers_early and not self._refusal(proposal, proposal.task.report.layout):
                return (await self.quick.run(_patched(proposal))).results
        return {}

    async def _check(self, proposal: Proposal, compiled: Report | None) -> Check | Unchecked | Tried:
        may_spare_a_build = proposal.source.is_untested and proposal.task.target.test
        is_awaited = self.offers_early and (self.shows_patch or self.keeps_back)
        if not self.quick or not (is_awaited or (self.shows_patch and may_spare_a_build)):
            return Unchecked("")
        needs_the_build = is_awaited and proposal.whole.dependencies and self.quick.are_slow
        if needs_the_build and await self._compiles_in_the_build(proposal):
            return Check()
        return await self.quick.check(proposal, compiled, is_kept_back=self.keeps_back)

    async def _compiles_in_the_build(self, proposal: Proposal) -> bool:
        """Only that can fetch a new dependency, but nobody need wait for its tests."""
        report = await self.judge.checker.check(_patched(proposal), Tests.NONE, proposal.task.progress)
        return report.outcome is Outcome.PASSED

    def _halfway(self, proposal: Proposal, compiled: Report) -> Tried | None:
        """While there are more compile errors to fix, a build would say no more than the warm compiler."""
        is_plain = self.shows_patch and not proposal.whole.confidence.is_skeleton
        if self.builds_each_step or not is_plain or proposal.task.target.category is not Category.COMPILE:
            return None
        report = as_a_build_sees(compiled)
        remaining = tuple(map(report.describe, report.errors[:MOST_REASONS]))
        tried = Tried(proposal, Verdict(Kind.PROGRESS, AttemptStatus.PARTIAL, remaining), report)
        state = tried.adopted()
        return tried if self.goal.targets(report, state.leave, state.known) else None

    async def _verify(self, proposal: Proposal, patched: Snapshot, check: Check | Unchecked) -> Tried:
        task, candidate = proposal.task, proposal.candidate
        if isinstance(check, Unchecked) and check.passes_unpatched:
            await self._rule_out_flakiness(task)
        if self.shows_patch:
            self._show(proposal, check)
        self.emit(Progress(f"Verifying: {candidate.summary}"))
        after = await self.judge.checker.check(
            patched, Tests.ALL, lambda step: self.emit(Progress(f"Verifying: {step}"))
        )
        _require_dependencies(proposal, after)
        # Code that did not load before may turn out to be a test.
        if after.layout.modules and (refused := self._refusal(proposal, after.layout)):
            return replace(refused, built=True)
        if advice := confinement_advice(after):
            task.note(advice)
        verdict = await self._verdict(proposal, after)
        if self.stand_in:
            assert self.quick, "only the worker's word makes a stand-in"
            reached = await self.quick.reached(patched, proposal.whole.base)
            if not self.stand_in.suffices(verdict, after, reached):
                raise NeedsBaseline(proposal.whole if self.shows_patch else None, after)
        return Tried(proposal, verdict, after, built=True)

    def _show(self, proposal: Proposal, check: Check | Unchecked) -> None:
        if not self.offers_early:
            self.emit(Verifying(proposal.whole))
        elif isinstance(check, Check):
            self.emit(Verifying(proposal.whole, check))
        else:
            self.emit(Verifying(proposal.whole, unchecked=check.why))

    async def _verdict(self, proposal: Proposal, after: Report) -> Verdict:
        """The judge sees all steps since the last build as one."""
        first, previous = proposal.first_unbuilt, proposal.task.previous
        step = Step(first.task.report, proposal.unbuilt_patch, first.task.target, first.state.known, previous)
        if proposal.whole.confidence.is_skeleton:
            return await self.judge.of_skeleton(step, after)
        judge = replace(self.judge, takes_new_data=True) if proposal.whole.confidence.is_guess else self.judge
        return await self.goal.verdict(judge, step, after)

    async def _rule_out_flakiness(self, task: Task) -> None:
        if self.stand_in:
            raise NeedsBaseline()
        if self.again and task.target.test not in self.failed_twice:
            await require_failure(task, self.again)
            self.failed_twice.add(task.target.test)

    def _refusal(self, proposal: Proposal, layout: Layout) -> Tried | None:
        policy = self.goal.policy
        if not (violations := self._violations(policy, proposal, layout)):
            return None
        only_tests = not self._violations(replace(policy, allow_test_changes=True), proposal, layout)
        refused = _rejected(proposal, AttemptStatus.POLICY_REJECTED, violations)
        return replace(refused, needs_test_changes=only_tests)

    def _violations(self, policy: Policy, proposal: Proposal, layout: Layout) -> list[str]:
        whole, candidate = proposal.whole, proposal.candidate
        for_whole = policy.widened() if whole.follows_change else policy
        found = for_whole.violations(whole.patch, whole.base, layout, self._typed(proposal).changes)
        if whole.follows_change and not candidate.follows_change:  # the wider limits are not this step's
            found += policy.excess(candidate.patch)
        if any(adds_a_mask(change.before or "", change.after) for change in candidate.patch.files):
            found.append("the patch holds the mask of a hidden value")
        return found

    def _typed(self, proposal: Proposal) -> Patch:
        """Written anew, so that no proposer's own text for a build file is ever trusted."""
        whole = proposal.whole
        if not self.edits or not whole.dependencies:
            return Patch()
        return self.edits.with_dependencies(whole.base, proposal.task.report.layout, whole.dependencies)

    async def _screen(self, proposal: Proposal, patched: Snapshot) -> tuple[Report | None, list[str]]:
        """The warm compiler's report, if it can tell, and the errors in it that rule the patch out."""
        task = proposal.task
        if proposal.candidate.dependencies:  # the warm compiler has no jar of a new one
            return None, []
        before = await self._compile(task.snapshot, task)
        after = await self._compile(patched, task) if before else None
        if not before or not after:
            return None, []
        target = next((error for error in before.errors if is_same(error, task.target)), task.target)
        return after, compile_faults(before, after, proposal.candidate.patch, target)

    async def _compile(self, snapshot: Snapshot, task: Task) -> Report | None:
        layout = task.report.layout
        problems = await self.screen.compile(snapshot, layout) if self.screen else None
        if problems is None:
            return None
        return Report(snapshot, Outcome.FAILED, problems, layout=layout, ran_tests=False)


def _patched(proposal: Proposal) -> Snapshot:
    own, whole = proposal.candidate.patch, proposal.whole
    if not own or not whole.patch:
        raise PatchError("the patch changes nothing")
    own.apply(proposal.task.snapshot)
    # From the start again, so that the build sees exactly the bytes that will be offered.
    return whole.patch.apply(whole.base)


def _require_dependencies(proposal: Proposal, after: Report) -> None:
    old = {error.headline for error in proposal.task.report.errors}
    for problem in after.errors:
        if problem.category is Category.DEPENDENCY and problem.headline not in old:
            added = "".join(f"Not verified with {new}. " for new in proposal.candidate.dependencies)
            raise InfrastructureError(added + problem.message)


def _rejected(
    proposal: Proposal, status: AttemptStatus, reasons: Sequence[str], report: Report | None = None
) -> Tried:
    return Tried(proposal, rejected(status, reasons), report)
