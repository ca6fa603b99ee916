"""Answers for any text which tests it can affect, and what they say. It needs no editor, and starts no build."""

import asyncio
import logging
import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from compileloop_lsp.builds.waiting import with_waiting
from compileloop_lsp.core.affected import BUDGET_SECONDS, NotRun, Result, Tested
from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Declared, Ran
from compileloop_lsp.core.text import plural
from compileloop_lsp.engine.affected import selection
from compileloop_lsp.engine.affected.board import NOWHERE, Board
from compileloop_lsp.engine.affected.coverage import Covered, coverage_of, runs_line
from compileloop_lsp.engine.affected.failures import placed_in
from compileloop_lsp.engine.affected.ground import Ground
from compileloop_lsp.engine.affected.outside import Outside
from compileloop_lsp.engine.affected.parts import Cutter
from compileloop_lsp.engine.affected.roster import Roster
from compileloop_lsp.engine.affected.store import Store
from compileloop_lsp.engine.affected.worker import Run, Urgency, Worker, reaches_outside
from compileloop_lsp.engine.agreement import Agreement
from compileloop_lsp.engine.toolchain import Toolchain

Progress = Callable[[str], None]


class Owner(Protocol):
    root: Path
    tools: Toolchain
    layout: Layout

    def time_limit(self) -> float: ...

    async def describe(self, snapshot: Snapshot) -> None: ...


class TestService:
    """Its results check, and never verify: no record becomes a `Report`."""

    def __init__(self, project: Owner) -> None:
        self._project, self._tools = project, project.tools
        # A front end may replace these.
        self.put_question: Callable[[tuple[Effect, ...]], None] = lambda effects: None
        self.changed: Callable[[], None] = lambda: None  # the user's own results have
        self.agreement = Agreement(project.root, lambda effects: self.put_question(effects))
        self.ground = Ground(self._tools.stored_layout)
        self.opened = self.saved = NOWHERE  # the first and the last look at the disk
        # A build and a description, which cost nothing until somebody asks about tests.
        self._unheard: Report | None = None
        self._described: Snapshot | None = None
        self._has_news = False

    @cached_property
    def board(self) -> Board:
        tools = self._tools
        roster = Roster(tools.finder, lambda: self._project.layout)
        board = Board(Cutter(tools.language, tools.finder), roster, Outside(self.agreement))
        self._store = Store(board, self.ground, self._project.root, tools.settings_key)
        self._store.load()
        return board

    @cached_property
    def worker(self) -> Worker:
        return Worker(self._tools, self.board, self._project.time_limit)

    def read(self, disk: Snapshot) -> None:
        self.opened, self.saved = (disk if self.opened is NOWHERE else self.opened), disk

    def described(self, snapshot: Snapshot) -> None:
        """The layout is new, and of no build: resources that a build would make are missing."""
        self._described = snapshot

    def built(self, report: Report) -> None:
        self._unheard, self._described = report, None

    def take(self, report: Report, now: Snapshot) -> None:
        """A whole build of the user's own code, whose text is `now` by now."""
        board, self._unheard, self._has_news = self.board, None, True
        if report.layout.modules and not self.ground.take(report.snapshot, report.stamps):
            board.outdate()
        if report.tested_everything and not report.refused and not board.outside.is_allowed:
            board.outside.forget()
        board.take_report(report, now)

    async def ready(self, snapshot: Snapshot) -> None:
        """Before other questions. The first look for tests takes seconds in a large project."""
        self.board.outside.protection = await self._tools.protection()
        await asyncio.to_thread(self._tools.finder.declared, snapshot, self._project.layout)
        if self._unheard:
            self.take(with_waiting(self._unheard), self.saved)

    def fits_the_worker(self, snapshot: Snapshot) -> bool:
        """Whether the layout holds for this text. If not, only a build can run its tests."""
        layout = self.board.layout
        if self._described:
            self.board.reproduced.clear()
            self._stand_on_the_stored(self._described)
        elif not self.ground.snapshot and layout.modules and self._tools.stored_layout(self.saved):
            self._stand_on_the_stored(self.saved)
        return self.ground.bears(snapshot, layout)

    def declared(self, snapshot: Snapshot) -> dict[TestId, Declared]:
        """Those that the build would run."""
        board = self.board
        return {
            t: each
            for t, each in board.tests(snapshot).items()
            if not board.roster.is_left_out(each, snapshot)
        }

    def affected(self, snapshot: Snapshot, since: Snapshot | None = None) -> list[TestId]:
        """Those that would have to run."""
        return [
            test for test in self._concerned(snapshot, since) if not self.board.has_result(test, snapshot)
        ]

    def known(self, snapshot: Snapshot) -> Tested:
        """The results that hold for this text. Runs nothing, and leaves the other tests out."""
        tests = self.declared(snapshot)
        return self._tested(snapshot, tests, self._last_results(tests, None), {}, {})

    async def run(
        self,
        snapshot: Snapshot,
        only: Collection[TestId] | None = None,
        *,
        since: Snapshot | None = None,
        first: Collection[TestId] = (),
        stop_at_failure: bool = False,
        trace: bool = False,
        asked: bool = False,
        seconds: float = BUDGET_SECONDS,
        progress: Progress = lambda step: None,
    ) -> Tested:
        """As `AffectedTests.run` says."""
        board = self.board
        await self._lay_out(snapshot)
        may_run = (
            board.outside.worker_is_confined or asked or (board.outside.is_allowed and not snapshot.altered)
        )
        fits = self.fits_the_worker(snapshot)
        if may_run and fits and (only is None or not self.declared(snapshot).keys() >= set(only)):
            await self._discover(snapshot)

        tests = [*dict.fromkeys([*first, *self._concerned(snapshot, since)])] if only is None else list(only)
        before = self._last_results(tests, since)
        if not snapshot.altered:
            board.settle(snapshot)
        board.forget_old_texts()
        due = tests if only is not None else [t for t in tests if not board.has_result(t, snapshot)]
        due += set(selection.unmapped(board, snapshot)) & set(tests) if trace else ()
        not_run = self._unfit(due, snapshot, fits=fits, may_run=may_run)
        near = since or self.opened
        due = selection.in_order(board, (t for t in due if t not in not_run), snapshot, near, first)
        due = [test for test in due if test not in board.outside and test not in board.for_the_tool]

        patient = set(due) if only is not None else set(first)
        slow = selection.slow(board, due, snapshot) - patient
        quick = [test for test in due if test not in slow]
        chosen = selection.within(board, quick, seconds if only is None else math.inf)
        not_run |= dict.fromkeys(slow, NotRun.SLOW) | dict.fromkeys({*quick} - {*chosen}, NotRun.OVER_BUDGET)

        def patience(busy: tuple[TestId, ...]) -> float:
            is_patient = not board.outside.worker_is_confined or not patient.isdisjoint(busy)
            return self._project.time_limit() if is_patient else self.worker.briefly(busy)

        def is_news(ran: Ran) -> bool:
            return ran.status is TestStatus.FAILED and before.get(ran.test) is not TestStatus.FAILED

        run = Run(snapshot, dict.fromkeys(chosen), patience, Urgency.ASKED)
        run.seconds = seconds if only is None and board.outside.worker_is_confined else math.inf
        run.stops_at = lambda ran: stop_at_failure and is_news(ran)
        if chosen:
            progress(f"running {plural(len(chosen), 'test')}")
        while run.waiting and await self._carry_out(run, not_run):
            if since:
                before |= await self._results_on(
                    since, [t for t, ran in run.answers.items() if is_news(ran)], run
                )
            if run.stopped and not any(map(is_news, run.answers.values())):  # it was a false alarm
                run.waiting, run.stopped = {test: None for test in chosen if test in run.stopped}, set()
        not_run |= self._left_by(run)
        return self._tested(snapshot, tests, before, run.answers, not_run, doubted=run.doubted)

    async def run_in_tool(
        self, snapshot: Snapshot, tests: Collection[TestId], progress: Progress = lambda step: None
    ) -> Report:
        """On request, for those that the worker cannot run. The user's own saved code runs unconfined."""
        report = await self._tools.builds.check_only(snapshot, list(tests), progress)
        if not snapshot.altered:
            self.board.take_report(report, self.saved, asked=tests)
            self._has_news = True
            self.changed()
        return report

    def covering(self, snapshot: Snapshot, path: str, line: int) -> list[TestId]:
        """Those whose lines are known for this text, the quickest first."""
        board = self.board
        records = ((test, board.record(test, snapshot)) for test in self.declared(snapshot))
        found = (
            t for t, r in records if r and r.trace and runs_line(r.trace, snapshot, path, line, board.cutter)
        )
        return sorted(found, key=lambda test: (selection.cost(board, test), test))

    async def coverage(self, snapshot: Snapshot, tests: Iterable[TestId] | None = None) -> Covered:
        board = self.board
        records = {
            t: board.record(t, snapshot) for t in (self.declared(snapshot) if tests is None else tests)
        }
        traces = {test: record.trace for test, record in records.items() if record and record.trace}
        code_lines = await self._tools.code_lines(snapshot, board.layout)
        lines = coverage_of(traces.values(), code_lines, snapshot, board.cutter)
        return Covered(lines, [test for test in records if test not in traces])

    def has_run(self) -> None:
        self._has_news = True

    async def keep(self) -> None:
        """For the next start, and for other front ends."""
        if self._unheard and self._unheard.tests:
            await self.ready(self._unheard.snapshot)
        if self._has_news and self.saved.files and self._project.layout.modules:
            self._has_news = False
            await self._store.save(self.saved)

    async def _lay_out(self, snapshot: Snapshot) -> None:
        await self.ready(snapshot)
        self._store.load()  # another process may have run tests
        if (
            self.saved.files
            and not self.fits_the_worker(self.saved)
            and not self._tools.stored_layout(self.saved)
        ):
            await self._project.describe(self.saved)
            await self.ready(snapshot)

    def _stand_on_the_stored(self, snapshot: Snapshot) -> None:
        self._described = None
        if not self.ground.take(snapshot, self._tools.stored_stamps()):
            self.board.outdate()

    async def _discover(self, snapshot: Snapshot) -> None:
        """A patch's own tests are in its text, so for a patch the engines are asked only if they never answered."""
        board = self.board
        for module in (module.name for module in board.layout.modules):
            count = board.roster.counts.get(module)
            is_enough = snapshot.altered and count and not count.gap
            if not is_enough and not board.is_counted(module, snapshot):
                self._has_news = True
                await self.worker.discover(snapshot, module, Urgency.ASKED)

    def _concerned(self, snapshot: Snapshot, since: Snapshot | None) -> list[TestId]:
        board, tests = self.board, self.declared(snapshot)
        if not since:
            return list(tests)
        failing = selection.failing(board, tests)
        return [test for test in tests if test in failing or selection.reached(board, test, since, snapshot)]

    def _last_results(
        self, tests: Iterable[TestId], since: Snapshot | None
    ) -> dict[TestId, TestStatus | None]:
        board = self.board
        records = ((test, (since and board.record(test, since)) or board.records.get(test)) for test in tests)
        return {test: record.status for test, record in records if record}

    def _unfit(
        self, tests: Iterable[TestId], snapshot: Snapshot, *, fits: bool, may_run: bool
    ) -> dict[TestId, NotRun]:
        board, declared, found = self.board, self.board.tests(snapshot), {}
        for test in tests:
            if test in board.outside:
                found[test] = NotRun.OUTSIDE
            elif not fits or test in board.for_the_tool or test not in declared:
                found[test] = NotRun.BUILD_TOOL
            elif not may_run:
                found[test] = NotRun.UNCONFINED
        return found

    async def _carry_out(self, run: Run, not_run: dict[TestId, NotRun]) -> bool:
        self._has_news = True
        try:
            await self.worker.run(run)
        except CompileLoopError as error:
            logging.getLogger(__name__).info("The test worker cannot run the tests: %s", error)
            not_run |= dict.fromkeys(run.leave_out(set(run.waiting)), NotRun.BUILD_TOOL)
            return False
        finally:
            self.changed()
        not_run |= dict.fromkeys(run.leave_out(set(run.waiting)), NotRun.NOT_COMPILED)
        return True

    async def _results_on(
        self, base: Snapshot, failed: list[TestId], like: Run
    ) -> dict[TestId, TestStatus | None]:
        """Tells a regression from an old failure, and from one that only the worker has."""
        board = self.board
        unknown = [t for t in failed if t in like.doubted or not board.has_result(t, base)]
        if not self.fits_the_worker(base):
            return {}
        tests = selection.in_order(board, unknown, base, base)
        await self._carry_out(run := Run(base, dict.fromkeys(tests), like.patience, like.urgency), {})
        return {test: ran.status for test, ran in run.answers.items() if ran.status and test in unknown}

    def _left_by(self, run: Run) -> dict[TestId, NotRun]:
        board = self.board
        left = dict.fromkeys(run.cut, NotRun.OVER_BUDGET) | dict.fromkeys(run.stopped, NotRun.STOPPED)
        for test in run.late:
            was_quick = test in board.seconds and selection.cost(board, test) <= selection.SLOW_SECONDS
            left[test] = NotRun.TIMED_OUT if was_quick or board.roster.is_new(test) else NotRun.SLOW
            if left[test] is NotRun.SLOW and not run.snapshot.altered:
                board.seconds.setdefault(test, selection.SLOW_SECONDS + 1)
        for test, ran in ((test, run.answers[test]) for test in run.doubted):
            if reaches_outside(ran.refused):
                left[test] = NotRun.OUTSIDE
            elif ran.status is not TestStatus.FAILED or test in board.for_the_tool:
                left[test] = NotRun.BUILD_TOOL
        return left

    def _tested(
        self,
        snapshot: Snapshot,
        tests: Iterable[TestId],
        before: dict[TestId, TestStatus | None],
        answers: dict[TestId, Ran],
        not_run: dict[TestId, NotRun],
        doubted: Collection[TestId] = (),
    ) -> Tested:
        board, failures_of, results = self.board, placed_in(snapshot), dict[TestId, Result]()
        for test in dict.fromkeys([*answers, *tests]):
            ran, record = answers.get(test), board.record(test, snapshot)
            if (
                ran
                and ran.status
                and (ran.failures or test not in not_run)
                and test not in board.for_the_tool
            ):
                is_unconfirmed = test in doubted and test not in board.reproduced
                result = Result(ran.status, ran.failures, output=ran.output, is_unconfirmed=is_unconfirmed)
            elif record and record.status and test not in not_run:
                result = Result(record.status, failures_of(record), output=record.output, is_reused=True)
            else:
                continue
            passed_on = record.passed_on if record else None
            results[test] = replace(
                result, before=before.get(test), seconds=board.seconds.get(test), passed_on=passed_on
            )
        left = {test: why for test, why in not_run.items() if test not in results}
        return Tested(snapshot, results, left, self._gap(snapshot))

    def _gap(self, snapshot: Snapshot) -> str:
        board, counts = self.board, self.board.roster.counts
        if not board.layout.modules:
            return "only a build can tell which tests there are"
        unasked = "the test engines have not been asked"
        gaps = (counts[m].gap if m in counts else unasked for m in board.uncounted(snapshot))
        return next(filter(None, gaps), "")
