"""When a written test is what was asked for."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from compileloop_lsp.core.affected import NotRun
from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.errors import Unrepairable
from compileloop_lsp.core.gaps import Gap, GapKind
from compileloop_lsp.core.outcome import Repair
from compileloop_lsp.core.patch import Edit, Patch
from compileloop_lsp.core.paths import short_place
from compileloop_lsp.core.report import Category, Outcome, Problem, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.wanted_tests import WantedTests
from compileloop_lsp.engine.codebase import Codebase
from compileloop_lsp.engine.gaps.care import care_for
from compileloop_lsp.engine.missing_tests.order import order_for_crash, order_for_gaps, what_closes
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.verdict.gaps.added_tests import more_than_added_tests
from compileloop_lsp.verdict.gaps.crash import Crash, crash_in
from compileloop_lsp.verdict.gaps.steps import steps_worth_a_test
from compileloop_lsp.verdict.gaps.suspects import ChangedFile, Suspect
from compileloop_lsp.verdict.judge import Judge
from compileloop_lsp.verdict.kinds import Kind, Verdict, rejected
from compileloop_lsp.verdict.regression import KnownTests, compare_tests
from compileloop_lsp.verdict.step import Step

_REPEATS = 3  # in the worker, before the real build
_RECORDS_TODAY = "It records what the code does today. Check that this is what you want it to do."


async def goal_of(project: Codebase, wanted: WantedTests, plain: Goal, baseline: Report) -> Goal:
    """`plain` is the goal that a repair would have. Raises Unrepairable."""
    if baseline.outcome is not Outcome.PASSED:
        raise Unrepairable(f"A test is written only where the build passes. {baseline.summary}.")
    snapshot = baseline.snapshot
    policy = replace(plain.policy, allow_test_changes=True, allow_build_changes=False)
    common: dict[str, Any] = {"declined": plain.declined, "project": project, "base": baseline}
    await project.tests.ready(snapshot)
    if wanted.gaps:
        found = ((gap, _edits_for(gap, project, snapshot)) for gap in wanted.gaps)
        suspects = {gap: edits for gap, edits in found if edits is not None}
        if not suspects:
            raise Unrepairable("The line with the gap has changed.")
        first, *others = suspects
        title = "Add tests for the gaps" if others else f"Add a test for {_named(first)}"
        order = order_for_gaps(project, snapshot, suspects)
        return GapGoal(policy, order=order, title=title, gaps=suspects, **common)
    if not (crash := crash_in(wanted.stack_trace, snapshot, baseline.layout)):
        raise Unrepairable("That is no stack trace with a frame in this project's main code.")
    order = order_for_crash(project, snapshot, crash, wanted.stack_trace)
    return CrashGoal(policy, order=order, title=f"Add a test that fails with {crash}", crash=crash, **common)


@dataclass(frozen=True, kw_only=True)
class _TestGoal(Goal):
    starts_from_a_failure: ClassVar[bool] = False
    project: Codebase
    base: Report
    title: str

    def targets(self, report: Report, leave: list[Problem], known: KnownTests) -> list[Problem]:
        return [Problem(Category.TEST, self.title)] if report.snapshot.id == self.base.snapshot.id else []

    async def objections(self, patched: Snapshot) -> Sequence[str]:
        texts = self.base.snapshot, patched, self.base.layout, self.project.tools.language
        if reasons := await asyncio.to_thread(list, more_than_added_tests(*texts)):
            return reasons
        if not (tests := self._new_tests(patched)):
            return ["it adds no test that the build would run"]
        for repeat in range(_REPEATS):
            tested = await self.project.tests.run(patched, tests, asked=True)
            if left := [test for test in tests if test not in tested.results]:
                return [f"{left[0]} cannot run by itself in a confined test worker"]
            statuses = {test: tested.results[test].status for test in tests}
            report = Report(patched, Outcome.FAILED, tuple(tested.failures), statuses)
            if reasons := self._faults(report, tests):
                return (
                    [f"{reason} (on a repeat, so it is flaky)" for reason in reasons] if repeat else reasons
                )
        return await self._shortcomings(patched, tests)

    def _new_tests(self, patched: Snapshot) -> list[TestId]:
        old = self.project.tests.declared(self.base.snapshot)
        return [test for test in self.project.tests.declared(patched) if test not in old]

    def _faults(self, report: Report, tests: Sequence[TestId]) -> list[str]:
        """What is wrong with how the new tests did in one run."""
        raise NotImplementedError

    async def _shortcomings(self, patched: Snapshot, tests: Sequence[TestId]) -> list[str]:
        return []


@dataclass(frozen=True, kw_only=True)
class GapGoal(_TestGoal):
    gaps: dict[Gap, list[Suspect]]  # each with the edits of which a test must notice one
    _left_open: dict[str, list[Gap]] = field(default_factory=dict)  # by the id of the patched text

    async def verdict(self, judge: Judge, step: Step, after: Report) -> Verdict:
        verdict = await judge.of_change(after)
        if verdict.holds and (faults := self._faults(after, self._new_tests(after.snapshot))):
            return rejected(AttemptStatus.BUILD_FAILED, faults)
        left = (f"Still open: {_named(gap)}: {gap.message}" for gap in self._left_open[after.snapshot.id])
        return replace(verdict, notes=(_RECORDS_TODAY, *left))

    def _faults(self, report: Report, tests: Sequence[TestId]) -> list[str]:
        function_of = self.project.tools.finder.function_of
        passed = {function_of(test) for test, status in report.tests.items() if status is TestStatus.PASSED}
        failures = [report.describe(error) for error in report.errors]
        return failures or [f"{test} does not run to its end" for test in tests if test not in passed]

    async def _shortcomings(self, patched: Snapshot, tests: Sequence[TestId]) -> list[str]:
        tools, declared = self.project.tools, self.project.tests.declared(patched)
        may_try = await care_for(tools.alterer.effects, patched, self.base.layout, await tools.protection())
        left = self._left_open[patched.id] = []
        for gap, suspects in self.gaps.items():
            fit = [each for each in suspects if may_try(each, (declared[test] for test in tests))]
            if not await self._is_closed(gap, fit, patched, tests):
                left.append(gap)
        if len(left) < len(self.gaps):
            return []
        return [
            f"the new tests do not close the gap at {_named(gap)}: {what_closes(gap, self.gaps[gap])}"
            for gap in left
        ]

    async def _is_closed(
        self, gap: Gap, edits: Sequence[Suspect], patched: Snapshot, tests: Sequence[TestId]
    ) -> bool:
        if gap.kind is GapKind.NOT_RUN:
            runs_it = not set(tests).isdisjoint(self.project.tests.covering(patched, gap.path, gap.line))
            if not runs_it or not edits:  # a line such as a `throw` has no edit to notice
                return runs_it
        for edit in edits:
            if await self._is_noticed(edit, patched, tests):
                return True
        return False

    async def _is_noticed(self, suspect: Suspect, patched: Snapshot, tests: Sequence[TestId]) -> bool:
        edit = Edit(suspect.gap.path, suspect.alteration.span, suspect.alteration.text)
        altered = Patch.from_edits(patched, [edit]).apply(patched)
        tested = await self.project.tests.run(altered, tests, asked=True)
        return bool(tested.failed) or NotRun.TIMED_OUT in tested.not_run.values()


@dataclass(frozen=True, kw_only=True)
class CrashGoal(_TestGoal):
    """Its build must fail, so its patch is never called verified."""

    crash: Crash

    async def verdict(self, judge: Judge, step: Step, after: Report) -> Verdict:
        tests, function_of = self._new_tests(after.snapshot), self.project.tools.finder.function_of
        faults = [after.describe(e) for e in after.errors if not e.test or function_of(e.test) not in tests]
        regressed = compare_tests(KnownTests(self.base.tests), after.tests).regressed
        faults += (f"{test} {how}" for test, how in regressed.items())
        if faults := faults or self._faults(after, tests):
            return rejected(AttemptStatus.BUILD_FAILED, faults)
        note = "The test fails on purpose. Check what it expects, accept it, and then repair its failure."
        return Verdict(Kind.PROGRESS, AttemptStatus.PARTIAL, notes=(note,))

    def concluded(self, repair: Repair) -> Repair:
        if not repair.evidence:
            return repair
        summary = f"In the real build the new test fails with {self.crash}, and no other test fails"
        return replace(repair, message=f"{summary}.", evidence=replace(repair.evidence, summary=summary))

    def _faults(self, report: Report, tests: Sequence[TestId]) -> list[str]:
        others = [error for error in report.errors if not self.crash.is_shown_by(error, report.snapshot)]
        if not report.errors:
            return [f"{plural(len(tests), 'new test')} passed, and one must fail with {self.crash}"]
        return [f"it must fail with {self.crash}, and not with: {report.describe(error)}" for error in others]


def _named(gap: Gap) -> str:
    return short_place(gap.path, gap.line)


def _edits_for(gap: Gap, project: Codebase, snapshot: Snapshot) -> list[Suspect] | None:
    """None if its line no longer reads as it did."""
    if gap.path not in snapshot.files:
        return None
    tools, lines = project.tools, snapshot.lines(gap.path)
    steps = list(steps_worth_a_test(tools.language.tests(lines.text), lines, [gap.line]))
    file = ChangedFile(gap.path, lines, {gap.line}, steps, tools.alterer.spelling)
    every = set(range(len(lines)))
    edits = [each for each in file.suspects(every, set()) if each.gap.id == gap.id]
    if gap.kind is GapKind.NOT_RUN:
        ids = (file.id_at(step, gap.line) for step in steps if gap.line in step.lines)
        return edits if gap.id in ids else None
    same_place = [each for each in edits if each.gap.span == gap.span]
    return [each for each in same_place if each.gap.message == gap.message] or same_place[:1] or None
