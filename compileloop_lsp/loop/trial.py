"""One candidate's way: policy, screen, formatter, real build, verdict."""

from dataclasses import dataclass, replace

from compileloop_lsp.core.candidate import AttemptStatus, Candidate, Task
from compileloop_lsp.core.compare import is_same
from compileloop_lsp.core.errors import InfrastructureError, PatchError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outcome import Listener, Progress, Solution, Verifying
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import BuildEdits, Checker, Drafts, FastCheck, Tests
from compileloop_lsp.core.regression import KnownTests
from compileloop_lsp.core.report import Category, Outcome, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.loop.confinement import confinement_advice
from compileloop_lsp.loop.formatting import formatted
from compileloop_lsp.verdict.build import Kind, Verdict, compile_faults, judge, judge_skeleton
from compileloop_lsp.verdict.policy import Policy


@dataclass(frozen=True)
class TrialResult:
    verdict: Verdict
    report: Report | None = None
    built: bool = False
    needs_test_changes: bool = False
    formatted: tuple[Candidate, Solution] | None = None  # what was judged, if the formatter changed it


@dataclass(frozen=True)
class Trial:
    checker: Checker
    screen: FastCheck | None
    policy: Policy
    emit: Listener
    drafts: Drafts | None = None
    edits: BuildEdits | None = None
    declined: frozenset[str] = frozenset()  # ids of patches

    async def run(self, task: Task, candidate: Candidate, whole: Solution, known: KnownTests) -> TrialResult:
        """`whole` is what the repair would change in all, with this candidate on top."""
        if whole.patch.id in self.declined:
            reason = "the user has seen this repair and asked for another"
            return _rejected(AttemptStatus.POLICY_REJECTED, [reason])
        try:
            typed = self._typed(whole, task.report.layout)
        except PatchError as error:
            return _rejected(AttemptStatus.DID_NOT_APPLY, [str(error)])
        if refused := self._refusal(whole, task.report.layout, typed):
            return refused
        if not candidate.patch or not whole.patch:
            return _rejected(AttemptStatus.DID_NOT_APPLY, ["the patch changes nothing"])
        try:
            candidate.patch.apply(task.snapshot)
            # From the start again, so that the build sees exactly the bytes that will be offered.
            patched = whole.patch.apply(whole.base)
        except PatchError as error:
            return _rejected(AttemptStatus.DID_NOT_APPLY, [str(error)])
        # The warm compiler has no jar of a new dependency.
        if not candidate.dependencies and (screened_out := await self._screen(task, candidate, patched)):
            return screened_out
        if self.drafts and (failures := await self.drafts.failures(patched)):
            tried = Report(patched, Outcome.FAILED, failures, layout=task.report.layout, ran_tests=False)
            is_target = failures[0].test == task.target.test
            status = AttemptStatus.BUILD_FAILED if is_target else AttemptStatus.REGRESSED
            return replace(_rejected(status, list(map(tried.describe, failures))), report=tried)
        if self.edits and (tidy := await formatted(self.edits, task, candidate, whole, patched)):
            # From the start again: a formatter is no more trusted than a proposer.
            return replace(await replace(self, drafts=None).run(task, *tidy, known), formatted=tidy)

        self.emit(Verifying(whole))
        self.emit(Progress(f"Verifying: {candidate.summary}"))
        after = await self.checker.check(
            patched, Tests.ALL, lambda step: self.emit(Progress(f"Verifying: {step}"))
        )
        old = {error.headline for error in task.report.errors}
        for problem in after.errors:
            if problem.category is Category.DEPENDENCY and problem.headline not in old:
                added = "".join(f"Not verified with {new}. " for new in candidate.dependencies)
                raise InfrastructureError(added + problem.message)
        # Code that did not load before may turn out to be a test.
        if after.layout.modules and (refused := self._refusal(whole, after.layout, typed)):
            return replace(refused, built=True)
        if advice := confinement_advice(after):
            task.note(advice)
        if whole.confidence.is_skeleton:
            return TrialResult(
                judge_skeleton(task.report, after, candidate.patch, task.target), after, built=True
            )
        verdict = judge(task.report, after, candidate.patch, task.target, known, task.previous)
        return TrialResult(verdict, after, built=True)

    def _typed(self, whole: Solution, layout: Layout) -> Patch:
        """Written anew, so that no proposer's own text for a build file is ever trusted."""
        if not self.edits or not whole.dependencies:
            return Patch()
        return self.edits.with_dependencies(whole.base, layout, whole.dependencies)

    def _refusal(self, whole: Solution, layout: Layout, typed: Patch) -> TrialResult | None:
        policy = self.policy.widened() if whole.follows_change else self.policy
        if not (violations := policy.violations(whole.patch, whole.base, layout, typed.changes)):
            return None
        lenient = replace(policy, allow_test_changes=True)
        only_tests = not lenient.violations(whole.patch, whole.base, layout, typed.changes)
        return replace(_rejected(AttemptStatus.POLICY_REJECTED, violations), needs_test_changes=only_tests)

    async def _screen(self, task: Task, candidate: Candidate, patched: Snapshot) -> TrialResult | None:
        before = await self._compile(task.snapshot, task)
        after = await self._compile(patched, task) if before else None
        if not before or not after:
            return None
        target = next((error for error in before.errors if is_same(error, task.target)), task.target)
        faults = compile_faults(before, after, candidate.patch, target)
        return replace(_rejected(AttemptStatus.BUILD_FAILED, faults), report=after) if faults else None

    async def _compile(self, snapshot: Snapshot, task: Task) -> Report | None:
        layout = task.report.layout
        problems = await self.screen.compile(snapshot, layout) if self.screen else None
        if problems is None:
            return None
        return Report(snapshot, Outcome.FAILED, problems, layout=layout, ran_tests=False)


def _rejected(status: AttemptStatus, reasons: list[str]) -> TrialResult:
    return TrialResult(Verdict(Kind.REJECTED, status, tuple(reasons)))
