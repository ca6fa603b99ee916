"""The affected quick tests on a whole patch. They rule it out, let it be accepted early, or leave it to the build."""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from compileloop_lsp.core.affected import (
    BUDGET_SECONDS,
    GLANCE,
    IN_FULL,
    NO_TIME,
    AffectedTests,
    Budget,
    NotRun,
    Result,
    Tested,
)
from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.checked import Check
from compileloop_lsp.core.compare import is_same
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.report import Category, Problem, Report, Runaway, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import TestFinder
from compileloop_lsp.loop.state import Proposal, Tried
from compileloop_lsp.verdict.kinds import rejected
from compileloop_lsp.verdict.regression import changes_logic

_HANGING_SECONDS = 3.0  # enough to see that a test which hung in the build does not end here either


@dataclass(frozen=True)
class Unchecked:
    why: str  # as a clause
    passes_unpatched: bool = False  # the failing test does, in the worker


@dataclass(frozen=True)
class QuickTests:
    tests: AffectedTests
    finder: TestFinder
    is_for_one_problem: bool  # else a patch is not whole while any test fails
    is_asked: bool  # so the tests run also where nothing confines them, as those of the build will
    are_slow: bool = False  # all of them together, in the build

    async def run(self, snapshot: Snapshot, only: Collection[TestId] | None = None) -> Tested:
        return await self.tests.run(snapshot, only, asked=self.is_asked)

    async def check(
        self, proposal: Proposal, compiled: Report | None, *, is_kept_back: bool = False
    ) -> Check | Unchecked | Tried:
        """`compiled` is the warm compiler's report of the patched text. A `Tried` is a rejection."""
        if proposal.whole.dependencies:
            return Unchecked("only the build can fetch a new dependency")
        if not compiled:
            return Unchecked("only the build can compile this code")
        try:
            return await self._check(proposal, compiled, GLANCE if is_kept_back else self._budget(proposal))
        except InfrastructureError as error:
            return Unchecked(f"the tests did not start ({str(error).rstrip('.')})")

    async def reached(self, patched: Snapshot, base: Snapshot) -> set[TestId]:
        """The tests that the differences between the two can affect."""
        tested = await self.tests.run(patched, since=replace(base, altered=True), budget=NO_TIME)
        return {*tested.results, *tested.not_run}

    async def _check(self, proposal: Proposal, compiled: Report, budget: Budget) -> Check | Unchecked | Tried:
        task = proposal.task
        target = task.target.test and self.finder.function_of(task.target.test)
        if not target and task.target.category is not Category.COMPILE:
            return Unchecked("only the build can tell whether this finding is gone")
        task.progress(f"Running the affected tests: {proposal.candidate.summary}")
        if target and (unfixed := await self._unless_it_fixes(target, proposal, compiled)):
            return unfixed
        tested = await self.tests.run(compiled.snapshot, asked=self.is_asked, budget=budget)
        if target and (ruled_out := await self._breaks_others(proposal, compiled, tested)):
            return ruled_out
        if why := self._left_to_the_build(proposal, compiled, tested):
            return Unchecked(why)
        failures = {test: _describe(test, tested, compiled) for test in tested.failed}
        unconfirmed = [
            failures.pop(test) for test in tested.new_failures if tested.results[test].is_unconfirmed
        ]
        return Check(
            sum(result.status is TestStatus.PASSED for result in tested.results.values()),
            tuple(map(compiled.describe, compiled.errors)),
            failures,
            Counter(tested.not_run.values()),
            tuple(unconfirmed),
            _tests_must_follow(proposal, compiled),
        )

    def _budget(self, proposal: Proposal) -> Budget:
        """A patch that chooses what the code does waits for every quick test. Typing any other takes seconds."""
        is_mechanical = not _may_be_to_blame(proposal) or _only_follows(proposal)
        is_prompt = self.is_for_one_problem and proposal.task.target.category is Category.COMPILE
        return GLANCE if is_prompt and is_mechanical else IN_FULL

    async def _unless_it_fixes(
        self, test: TestId, proposal: Proposal, compiled: Report
    ) -> Tried | Unchecked | None:
        """By itself first, so that a wrong patch costs one test. A pass counts only if it fails here without it."""
        target = proposal.task.target
        if target.kind is Runaway.HANG:
            return await self._unless_it_ends_the_hang(test, proposal, compiled)
        before = await self._result(test, _unpatched(proposal))
        if not before or before.status is not TestStatus.FAILED:
            return _does_not_fail_here(test, before)
        after = await self._result(test, compiled.snapshot)
        if after and after.status is TestStatus.PASSED:
            return None
        failures = [one for one in after.failures if is_same(one, target)] if after else []
        if after and after.is_unconfirmed:  # the worker may be to blame for a new kind of failure
            failures = [one for one in failures if one.code == target.code and _repeats(target, before)]
        if not failures:
            return Unchecked(f"only the build can tell whether {target.test} passes")
        return _ruled_out(proposal, AttemptStatus.BUILD_FAILED, failures, compiled)

    async def _unless_it_ends_the_hang(
        self, test: TestId, proposal: Proposal, compiled: Report
    ) -> Unchecked | None:
        """The patch goes first, so that the short wait without it is not spent on starting the worker.

        Neither run is `asked`: a test that nothing confines must not be cut short, so it is left to the build.
        """
        after = None
        with suppress(TimeoutError):
            async with asyncio.timeout(BUDGET_SECONDS):
                after = (await self.tests.run(compiled.snapshot, [test])).results.get(test)
        if not after or after.status is not TestStatus.PASSED:
            return Unchecked(f"only the build can tell whether {proposal.task.target.test} passes")
        with suppress(TimeoutError):
            async with asyncio.timeout(_HANGING_SECONDS + (after.seconds or 0)):
                before = (await self.tests.run(_unpatched(proposal), [test])).results.get(test)
            if not before or before.status is not TestStatus.FAILED:
                return _does_not_fail_here(test, before)
        return None

    async def _result(self, test: TestId, snapshot: Snapshot) -> Result | None:
        return (await self.run(snapshot, [test])).results.get(test)

    async def _breaks_others(self, proposal: Proposal, compiled: Report, tested: Tested) -> Tried | None:
        """Those count that pass here without the patch: the user's own edit may have broken the others."""
        if not (suspects := tested.new_failures):
            return None
        unpatched = (await self.run(_unpatched(proposal), suspects)).results
        broken = [test for test, result in unpatched.items() if result.status is TestStatus.PASSED]
        failures = [failure for test in broken for failure in tested.results[test].failures]
        return _ruled_out(proposal, AttemptStatus.REGRESSED, failures, compiled) if failures else None

    def _left_to_the_build(self, proposal: Proposal, compiled: Report, tested: Tested) -> str:
        if NotRun.UNCONFINED in tested.not_run.values():
            return "this system cannot confine the tests"
        if tested.suspect:
            return f"{tested.suspect[0]} does not run to its end with it"
        is_untested = not tested.results and not compiled.errors  # those would stop the build's tests too
        if is_untested and NotRun.BUILD_TOOL in tested.not_run.values():
            return "only the build can run these tests"
        if is_untested and not tested.not_run and tested.gap:
            return tested.gap
        if tested.failed and not self.is_for_one_problem:
            return f"{tested.failed[0]} fails"
        if tested.new_failures and _may_be_to_blame(proposal):
            return f"{tested.new_failures[0]} fails with it, and only the build can tell why"
        if (skipped := _newly_skipped(tested)) and _may_be_to_blame(proposal):
            return f"{skipped[0]} is skipped with it, and only the build can tell why"
        return ""


def _unpatched(proposal: Proposal) -> Snapshot:
    """Marked, so that its results do not count as the user's: they may have typed on."""
    return replace(proposal.task.snapshot, altered=True)


def _does_not_fail_here(test: TestId, unpatched: Result | None) -> Unchecked:
    if unpatched:
        return Unchecked(f"{test} does not fail when it runs by itself", passes_unpatched=True)
    return Unchecked(f"only the build can run {test}")


def _repeats(target: Problem, in_worker: Result) -> bool:
    """Whether the test fails there for the very same cause."""
    signs = target.code, target.expected, target.actual
    return any((one.code, one.expected, one.actual) == signs for one in in_worker.failures)


def _may_be_to_blame(proposal: Proposal) -> bool:
    """Imports and punctuation only let the user's own code run, and a skeleton is there to throw."""
    whole, layout = proposal.whole, proposal.task.report.layout
    return not whole.confidence.is_skeleton and changes_logic(whole.patch, whole.base, layout)


def _only_follows(proposal: Proposal) -> bool:
    return all(step.follows_change for step in proposal.whole.steps)


def _tests_must_follow(proposal: Proposal, compiled: Report) -> bool:
    if proposal.task.allow_test_changes or not proposal.whole.follows_change or not compiled.errors:
        return False
    return all(compiled.layout.is_test(error.path or "") for error in compiled.errors)


def _newly_skipped(tested: Tested) -> list[TestId]:
    return [
        test
        for test, result in tested.results.items()
        if result.before is TestStatus.PASSED and result.status in (TestStatus.SKIPPED, TestStatus.ABORTED)
    ]


def _describe(test: TestId, tested: Tested, compiled: Report) -> str:
    return next(map(compiled.describe, tested.results[test].failures), f"{test} fails")


def _ruled_out(
    proposal: Proposal, status: AttemptStatus, failures: Sequence[Problem], compiled: Report
) -> Tried:
    report = replace(compiled, problems=tuple(failures))
    return Tried(proposal, rejected(status, list(map(report.describe, failures))), report)
