"""One question about the tests of one text, from the choice of tests to the answer."""

import logging
import math
from collections.abc import Collection, Iterable
from dataclasses import replace

from compileloop_lsp.core.affected import Budget, NotRun, Result, Tested
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Began, Ran
from compileloop_lsp.engine.affected import selection
from compileloop_lsp.engine.affected.board import Board
from compileloop_lsp.engine.affected.failures import placed_in
from compileloop_lsp.engine.affected.worker import Run, Urgency, Worker, reaches_outside


class Question:
    def __init__(
        self,
        board: Board,
        worker: Worker,
        snapshot: Snapshot,
        tests: Iterable[TestId],
        since: Snapshot | None,
    ) -> None:
        self._board, self._worker, self._snapshot = board, worker, snapshot
        self._tests = list(dict.fromkeys(tests))
        records = ((t, (since and board.record(t, since)) or board.records.get(t)) for t in self._tests)
        self._before = {test: record.status for test, record in records if record}
        self._not_run: dict[TestId, NotRun] = {}
        self._patient: set[TestId] = set()
        self._run = Run(snapshot, {}, self._patience, Urgency.ASKED)

    def choose(
        self,
        due: list[TestId],
        obstacle: NotRun | None,
        near: Snapshot,
        patient: Collection[TestId],
        budget: Budget,
    ) -> int:
        """How many of `due` will run. Those that are `patient` go first, however slow. An `obstacle` stops all."""
        board, snapshot, declared = self._board, self._snapshot, self._board.tests(self._snapshot)

        def why_not(test: TestId) -> NotRun | None:
            if test in board.outside:
                return NotRun.OUTSIDE
            return NotRun.BUILD_TOOL if test in board.for_the_tool or test not in declared else obstacle

        fit = selection.in_order(board, (test for test in due if not why_not(test)), snapshot, near, patient)
        fit = [test for test in fit if not why_not(test)]
        suites = {test.suite for test in patient if test in declared and declared[test].needs_its_suite}
        self._patient = {*patient, *(test for test in fit if test.suite in suites)}
        slow = selection.slow(board, fit, snapshot) - self._patient
        left = dict.fromkeys(slow, NotRun.SLOW)
        quick = [test for test in fit if test not in left]
        longer = selection.longer_beyond(board, quick, snapshot, budget.for_longer) - self._patient
        left |= dict.fromkeys(longer, NotRun.LONGER)
        quick = [test for test in fit if test not in left]
        chosen = self._patient.union(selection.within(board, quick, budget.for_all))
        self._run.waiting = {test: None for test in quick if test in chosen}
        self._run.awaited = self._patient
        self._run.seconds = budget.for_all if board.outside.worker_is_confined else math.inf
        for test in (test for test in due if test not in self._run.waiting):
            self._not_run[test] = why_not(test) or left.get(test, NotRun.OVER_BUDGET)
        return len(self._run.waiting)

    async def run(self, base: Snapshot | None, urgency: Urgency, *, stop_at_failure: bool) -> None:
        """A failure with no past is tried on `base` too."""
        run, order = self._run, list(self._run.waiting)
        run.urgency, run.expects = urgency, self._is_expected
        run.stops_at = lambda ran: stop_at_failure and self._is_news(ran)
        while run.waiting:
            why = await self._carry_out(run)
            self._not_run |= dict.fromkeys(run.leave_out(set(run.waiting)), why)
            if base:
                await self._try_failures_on(base)
            if not any(map(self._is_news, run.answers.values())):  # what stopped it was a false alarm
                run.waiting, run.stopped = {test: None for test in order if test in run.stopped}, set()
        if self._snapshot.altered and self._board.outside.worker_is_confined:
            await self._try_doubted_where_they_passed()
        self._explain_the_rest()

    def answer(self) -> Tested:
        board, run, failures_of = self._board, self._run, placed_in(self._snapshot)
        results: dict[TestId, Result] = {}
        for test in dict.fromkeys([*run.answers, *self._tests]):
            ran, record = run.answers.get(test), board.record(test, self._snapshot)
            is_open = test in self._not_run
            if ran and ran.status and (ran.failures or not is_open) and test not in board.for_the_tool:
                is_unconfirmed = test in run.doubted and test not in board.reproduced
                result = Result(ran.status, ran.failures, output=ran.output, is_unconfirmed=is_unconfirmed)
            elif record and record.status and not is_open:
                result = Result(record.status, failures_of(record), output=record.output, is_reused=True)
            else:
                continue
            before, passed_on = self._before.get(test), record.passed_on if record else None
            results[test] = replace(
                result, before=before, passed_on=passed_on, seconds=board.seconds.get(test)
            )
        not_run = {test: why for test, why in self._not_run.items() if test not in results}
        suspect = [
            test
            for test, why in not_run.items()
            if why is NotRun.TIMED_OUT or (test in run.doubted and test in board.reproduced)
        ]
        return Tested(self._snapshot, results, not_run, self._gap(), suspect)

    def _is_news(self, ran: Ran) -> bool:
        return ran.status is TestStatus.FAILED and self._before.get(ran.test) is not TestStatus.FAILED

    def _is_expected(self, ran: Ran) -> bool:
        """A test without parameters that fails for the user, and still does. To confirm that costs the warm JVM."""
        is_whole = all(failure.test and "[" not in failure.test.name for failure in ran.failures)
        is_old = ran.status is TestStatus.FAILED and not self._is_news(ran)
        return self._snapshot.altered and is_old and is_whole and not ran.arguments

    def _patience(self, busy: Began) -> float:
        is_patient = not self._board.outside.worker_is_confined or not self._patient.isdisjoint(busy.tests)
        return self._worker.time_limit() if is_patient else self._worker.briefly(busy)

    async def _carry_out(self, run: Run) -> NotRun:
        """Why any of its tests are still waiting afterwards."""
        try:
            await self._worker.run(run)
        except CompileLoopError as error:
            logging.getLogger(__name__).info("The test worker cannot run the tests: %s", error)
            return NotRun.BUILD_TOOL
        return NotRun.NOT_COMPILED

    async def _try_failures_on(self, base: Snapshot) -> None:
        """Tells a regression from an old failure, and from one that only the worker has."""
        board, run = self._board, self._run
        failed = (test for test, ran in run.answers.items() if self._is_news(ran))
        unknown = {test for test in failed if test in run.doubted or not board.has_result(test, base)}
        tests = selection.in_order(board, unknown, base, base) if unknown else []
        again = Run(base, {t: None for t in tests if t not in board.outside}, self._patience, run.urgency)
        await self._carry_out(again)
        self._before |= {t: ran.status for t, ran in again.answers.items() if ran.status and t in unknown}

    async def _try_doubted_where_they_passed(self) -> None:
        """Either the worker passes them too, and the failure counts, or they are left to the build tool for good."""
        board, run, by_text = self._board, self._run, dict[Snapshot, list[TestId]]()
        for test in run.doubted.keys() - board.reproduced - board.for_the_tool:
            if self._is_news(run.answers[test]) and (text := board.last_passed_by_a_build(test)):
                by_text.setdefault(text, []).append(test)
        for text, tests in by_text.items():
            inside = (
                test for test in selection.in_order(board, tests, text, text) if test not in board.outside
            )
            await self._carry_out(Run(text, dict.fromkeys(inside), self._patience, run.urgency))

    def _explain_the_rest(self) -> None:
        board, run, not_run = self._board, self._run, self._not_run
        not_run |= dict.fromkeys(run.cut, NotRun.OVER_BUDGET) | dict.fromkeys(run.stopped, NotRun.STOPPED)
        for test in run.late:
            was_quick = test in board.seconds and selection.cost(board, test) <= selection.SLOW_SECONDS
            may_hang = was_quick or test in self._patient or board.roster.is_new(test)
            not_run[test] = NotRun.TIMED_OUT if may_hang else NotRun.SLOW
            if not may_hang and not self._snapshot.altered:
                board.seconds.setdefault(test, selection.SLOW_SECONDS + 1)
        for test in run.doubted:
            if reaches_outside(run.answers[test].refused):
                not_run[test] = NotRun.OUTSIDE
            elif run.answers[test].status is not TestStatus.FAILED or test in board.for_the_tool:
                not_run[test] = NotRun.BUILD_TOOL

    def _gap(self) -> str:
        board, counts = self._board, self._board.roster.counts
        if not board.layout.modules:
            return "only a build can tell which tests there are"
        unasked = "the test engines have not been asked"
        gaps = (counts[m].gap if m in counts else unasked for m in board.uncounted(self._snapshot))
        return next(filter(None, gaps), "")
