"""The search's confined runners, for tests as the test map names them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Any

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Outcome, Report, TestId
from compileloop_lsp.core.runner import Limit, Result, Test
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.affected.board import Board
from compileloop_lsp.search.baseline import WatchedRunner
from compileloop_lsp.search.edits import Alterer
from compileloop_lsp.system.secret_origins import secrets_of

# As multiples of the steps after which the search takes a test to hang: for any test, and for each of its seconds.
_LEAST_STEPS, _STEPS_A_SECOND = 2, 50


class Runners:
    """Of one snapshot. Each module's opens when it is first needed."""

    def __init__(self, alterer: Alterer[Any], board: Board, snapshot: Snapshot, layout: Layout) -> None:
        self._alterer, self._board = alterer, board
        self._report = Report(snapshot, Outcome.PASSED, layout=layout)
        self._life = AsyncExitStack()
        self._open: dict[str, WatchedRunner[Any]] = {}
        self._cases = defaultdict[TestId, list[Test]](list)

    async def all_pass(self, tests: Sequence[TestId], overlay: object) -> bool:
        """In this order, up to the first that does not. One that the runner cannot run has not passed."""
        for module in dict.fromkeys(test.module for test in tests):
            watched, limited = await self._runner(module), dict[Test, Limit]()
            hanging = watched.runner.limits.hanging
            for test in (test for test in tests if test.module == module):
                if not (cases := self._cases_of(test)):
                    return False
                steps = hanging.steps * (_LEAST_STEPS + _STEPS_A_SECOND * self._seconds(test))
                limited |= dict.fromkeys(cases, Limit(int(steps), hanging.seconds + 3 * self._seconds(test)))
            results = await watched.run(limited, overlay, fail_fast=True)
            if len(results) < len(limited) or not all(result.passed for result in results.values()):
                return False
        return True

    async def results(self, test: TestId, overlay: object) -> dict[Test, Result]:
        """For each of its sets of parameters, if the runner tells them apart."""
        watched = await self._runner(test.module)
        limits = watched.runner.limits
        limit = Limit(limits.failing.steps, limits.last_resort.seconds + 3 * self._seconds(test))
        return await watched.run(dict.fromkeys(self._cases_of(test), limit), overlay)

    async def aclose(self) -> None:
        await self._life.aclose()

    def _seconds(self, test: TestId) -> float:
        return self._board.seconds.get(test, 0) + self._board.set_up_seconds.get(test, 0)

    def _cases_of(self, test: TestId) -> list[Test]:
        if not self._cases[test] and (whole := self._open[test.module].runner.test_of(test)):
            self._cases[test].append(whole)
        return self._cases[test]

    async def _runner(self, module: str) -> WatchedRunner[Any]:
        if module not in self._open:
            report = self._report
            runner = await self._life.enter_async_context(self._alterer.open_runner(report, module))
            for case in await runner.tests():
                self._cases[TestId(module, case.suite, case.name.partition("[")[0])].append(case)
            self._open[module] = WatchedRunner(runner, secrets_of(report.snapshot, report.layout))
        return self._open[module]
