"""Runs a green project's tests on edited copies in one warm worker, which saves a Maven build per copy."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cached_property

from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Category, Outcome, Problem, Report, Runaway, TestStatus
from compileloop_lsp.core.runner import Limit
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.runner.worker import ClassOverlay, JvmRunners
from compileloop_lsp.search.baseline import Baseline, WatchedRunner, baseline_of


class Referee:
    def __init__(
        self, runners: JvmRunners, watched: WatchedRunner, green: Report, baseline: Baseline
    ) -> None:
        self._compiler, self._watched, self._green, self._baseline = (
            runners.compiler,
            watched,
            green,
            baseline,
        )

    @classmethod
    @asynccontextmanager
    async def open(cls, runners: JvmRunners, green: Report, module: str) -> AsyncIterator["Referee"]:
        async with runners.open(green, module) as runner:
            watched, first = WatchedRunner(runner), next(iter(green.tests))
            yield cls(runners, watched, green, await baseline_of(watched, green, first, 3600, None))

    @cached_property
    def covered(self) -> dict[str, set[int]]:
        """The lines that any test runs, by path."""
        covered: dict[str, set[int]] = {}
        for path, number in set().union(*self._baseline.covered.values()):
            covered.setdefault(path, set()).add(number)
        return covered

    async def check(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        report = await self.report(snapshot)
        assert report, "only code that compiles is built again"
        return report

    async def report(self, snapshot: Snapshot) -> Report | None:
        """What the build would say, less the stack traces. None if `snapshot` does not compile."""
        green, before = self._green, self._baseline.results
        paths = snapshot.paths_differing_from(green.snapshot)
        output = await self._compiler.bytecode(snapshot, green.layout, paths)
        if any(problem.is_error for problem in output.problems):
            return None
        classes = {name: data for own in output.classes.values() for name, data in own.items()}
        limits = {
            test: Limit(1_000_000 + 30 * before[test].steps, 5)
            for test, lines in self._baseline.covered.items()
            if any(path in paths for path, _ in lines)
        }
        results = await self._watched.run(limits, ClassOverlay(classes))
        failed = {test: result for test, result in results.items() if not result.passed}
        problems = []
        for name in green.tests:
            problem = Problem(Category.TEST, "", module=name.module, test=name)
            if result := failed.get(self._watched.runner.test_of(name)):
                problems.append(_described(problem, result.failure or "test timed out", snapshot))
        statuses = {**green.tests, **{problem.test: TestStatus.FAILED for problem in problems}}
        outcome = Outcome.FAILED if problems else Outcome.PASSED
        return replace(green, snapshot=snapshot, outcome=outcome, problems=tuple(problems), tests=statuses)


def _described(problem: Problem, message: str, snapshot: Snapshot) -> Problem:
    ending = problem.test.suite.partition("$")[0].replace(".", "/") + ".java"
    values = re.search(r"expected: ?<(.*)> but was: ?<(.*)>", message)
    return replace(
        problem,
        message=message,
        kind=Runaway.HANG
        if "timed out" in message
        else Runaway.OUT_OF_MEMORY
        if "OutOfMemory" in message
        else None,
        path=next((path for path in snapshot.files if path.endswith(ending)), None),
        expected=values and values[1],
        actual=values and values[2],
    )
