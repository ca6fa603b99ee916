"""The affected quick tests on a whole patch. They rule it out, let it be accepted early, or leave it to the build."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from compileloop_lsp.core.affected import AffectedTests, NotRun, Tested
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

_HANGING_SECONDS = 3.0  # enough to see that a test which hung does so again


@dataclass(frozen=True)
class Unchecked:
    why: str  # as a clause
    passes_unpatched: bool = False  # the failing test does, in the worker


@dataclass(frozen=True)
class QuickTests:
    tests: AffectedTests
    finder: TestFinder
    is_for_one_problem: bool  # else a patch is not whole while any test fails

    async def check(self, proposal: Proposal, compiled: Report | None) -> Check | Unchecked | Tried:
        """`compiled` is the warm compiler's report of the patched text. A `Tried` is a rejection."""
        if proposal.whole.dependencies:
            return Unchecked("only the build can fetch a new dependency")
        if not compiled:
            return Unchecked("only the build can compile this code")
        try:
            return await self._check(proposal, compiled)
        except InfrastructureError as error:
            return Unchecked(f"the tests did not start ({str(error).rstrip('.')})")

    async def reached(self, patched: Snapshot, base: Snapshot) -> set[TestId]:
        """The tests that the differences between the two can affect."""
        tested = await self.tests.run(patched, since=replace(base, altered=True), seconds=0)
        return {*tested.results, *tested.not_run}

    async def _check(self, proposal: Proposal, compiled: Report) -> Check | Unchecked | Tried:
        task = proposal.task
        target = task.target.test and self.finder.function_of(task.target.test)
        if not target and task.target.category is not Category.COMPILE:
            return Unchecked("only the build can tell whether this finding is gone")
        if target and (doubt := await self._does_not_repeat(target, proposal)):
            return doubt
        task.progress(f"Running the affected tests: {proposal.candidate.summary}")
        if target and (ruled_out := await self._still_fails(target, proposal, compiled)):
            return ruled_out
        tested = await self.tests.run(compiled.snapshot)
        if target and (ruled_out := await self._breaks_others(proposal, compiled, tested)):
            return ruled_out
        if why := self._left_to_the_build(proposal, tested):
            return Unchecked(why)
        return Check(
            sum(result.status is TestStatus.PASSED for result in tested.results.values()),
            tuple(map(compiled.describe, compiled.errors)),
            {test: _describe(test, tested, compiled) for test in tested.failed},
            Counter(tested.not_run.values()),
        )

    async def _does_not_repeat(self, target: TestId, proposal: Proposal) -> Unchecked | None:
        """A pass under the patch says something only if the test fails here without it."""
        hangs = proposal.task.target.kind is Runaway.HANG
        try:
            async with asyncio.timeout(_HANGING_SECONDS if hangs else None):
                result = (await self.tests.run(_unpatched(proposal), [target])).results.get(target)
        except TimeoutError:
            return None
        if not result:
            return Unchecked(f"only the build can run {target}")
        if result.status is not TestStatus.FAILED:
            return Unchecked(f"{target} does not fail when it runs by itself", passes_unpatched=True)
        return None

    async def _still_fails(
        self, target: TestId, proposal: Proposal, compiled: Report
    ) -> Tried | Unchecked | None:
        """By itself first, so that a wrong patch costs one test."""
        result = (await self.tests.run(compiled.snapshot, [target])).results.get(target)
        if result and result.status is TestStatus.PASSED:
            return None
        failures = [one for one in result.failures if is_same(one, proposal.task.target)] if result else []
        if not failures or (result and result.is_unconfirmed):
            return Unchecked(f"only the build can tell whether {proposal.task.target.test} passes")
        return _ruled_out(proposal, AttemptStatus.BUILD_FAILED, failures, compiled)

    async def _breaks_others(self, proposal: Proposal, compiled: Report, tested: Tested) -> Tried | None:
        """Those count that pass here without the patch: the user's own edit may have broken the others."""
        if not (suspects := tested.new_failures):
            return None
        unpatched = (await self.tests.run(_unpatched(proposal), suspects)).results
        broken = [test for test, result in unpatched.items() if result.status is TestStatus.PASSED]
        failures = [failure for test in broken for failure in tested.results[test].failures]
        return _ruled_out(proposal, AttemptStatus.REGRESSED, failures, compiled) if failures else None

    def _left_to_the_build(self, proposal: Proposal, tested: Tested) -> str:
        if NotRun.UNCONFINED in tested.not_run.values():
            return "this system cannot confine the tests"
        if tested.suspect:
            return f"{tested.suspect[0]} does not run to its end with it"
        if not tested.results and NotRun.BUILD_TOOL in tested.not_run.values():
            return "only the build can run these tests"
        if not tested.results and not tested.not_run and tested.gap:
            return tested.gap
        if tested.failed and not self.is_for_one_problem:
            return f"{tested.failed[0]} fails"
        if tested.new_failures and _may_be_to_blame(proposal):
            return f"{tested.new_failures[0]} fails with it, and only the build can tell why"
        return ""


def _unpatched(proposal: Proposal) -> Snapshot:
    """Marked, so that its results do not count as the user's: they may have typed on."""
    return replace(proposal.task.snapshot, altered=True)


def _may_be_to_blame(proposal: Proposal) -> bool:
    """Imports and punctuation only let the user's own code run, and a skeleton is there to throw."""
    whole = proposal.whole
    return not whole.confidence.is_skeleton and changes_logic(whole.patch, proposal.task.report.layout)


def _describe(test: TestId, tested: Tested, compiled: Report) -> str:
    return next(map(compiled.describe, tested.results[test].failures), f"{test} fails")


def _ruled_out(
    proposal: Proposal, status: AttemptStatus, failures: Sequence[Problem], compiled: Report
) -> Tried:
    report = replace(compiled, problems=tuple(failures))
    return Tried(proposal, rejected(status, list(map(report.describe, failures))), report)
