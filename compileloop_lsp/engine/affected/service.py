"""Answers for any text which tests it can affect, and what they say. It needs no editor and no whole build."""

import asyncio
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from compileloop_lsp.builds.waiting import with_waiting
from compileloop_lsp.core.affected import BUDGET_SECONDS, IN_FULL, Budget, NotRun, Tested
from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Report, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Declared
from compileloop_lsp.core.text import plural
from compileloop_lsp.engine.affected import selection
from compileloop_lsp.engine.affected.board import Board
from compileloop_lsp.engine.affected.coverage import Covered, coverage_of, runs_line
from compileloop_lsp.engine.affected.ground import Ground
from compileloop_lsp.engine.affected.outside import Outside
from compileloop_lsp.engine.affected.parts import Cutter
from compileloop_lsp.engine.affected.question import Question
from compileloop_lsp.engine.affected.roster import NOWHERE, Roster
from compileloop_lsp.engine.affected.store import Store
from compileloop_lsp.engine.affected.worker import Run, Urgency, Worker
from compileloop_lsp.engine.agreement import Agreement
from compileloop_lsp.engine.scheduler import is_awaited
from compileloop_lsp.engine.toolchain import Toolchain

Progress = Callable[[str], None]


class Owner(Protocol):
    root: Path
    tools: Toolchain
    layout: Layout

    def time_limit(self) -> float: ...

    async def describe(self, snapshot: Snapshot) -> None: ...

    async def build_unasked(self, snapshot: Snapshot, tests: Tests, progress: Progress) -> Report: ...


class TestService:
    """Its results check, and never verify: no record becomes a `Report`."""

    def __init__(self, project: Owner) -> None:
        self._project, self._tools = project, project.tools
        # A front end may replace these.
        self.put_question: Callable[[tuple[Effect, ...]], None] = lambda effects: None
        self.changed: Callable[[], None] = lambda: None  # after a run
        self.agreement = Agreement(project.root, lambda effects: self.put_question(effects))
        self.ground = Ground(self._tools.stored_layout)
        self.opened = self.saved = NOWHERE  # the first and the last look at the disk
        self.begun: str | None = None  # the last text of whose many tests an agent was given the nearest
        # A build and a description, which cost nothing until somebody asks about tests.
        self._unheard: Report | None = None
        self._described: Snapshot | None = None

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
        board, self._unheard = self.board, None
        if report.layout.modules and not self.ground.take(report.snapshot, report.stamps):
            board.outdate()
        if report.tested_everything and not report.refused and not board.outside.is_allowed:
            board.outside.forget()
        board.take_report(report, now)

    async def ready(self, snapshot: Snapshot) -> None:
        """Before other questions. The first look for tests takes seconds in a large project."""
        self.board.outside.protection = await self._tools.protection()
        await asyncio.to_thread(self._tools.finder.declared, snapshot, self._project.layout)
        if not self.ground.libraries_hold():
            self.board.outdate()
        if self.board.roster.first is None:  # a patch's tests are new
            self.board.tests(self.saved)
        if self._unheard:
            self.take(with_waiting(self._unheard), self.saved)

    def fits_the_worker(self, snapshot: Snapshot) -> bool:
        """Whether the layout holds for this text. If not, only a build can run its tests."""
        layout = self.board.layout
        if self._described:
            if any(module.test_setup.resource_roots for module in layout.modules):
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
        return Question(self.board, self.worker, snapshot, self.declared(snapshot), None).answer()

    async def run(
        self,
        snapshot: Snapshot,
        only: Collection[TestId] | None = None,
        *,
        since: Snapshot | None = None,
        stop_at_failure: bool = False,
        asked: bool = False,
        budget: Budget = IN_FULL,
        progress: Progress = lambda step: None,
        edited_from: Snapshot | None = None,
    ) -> Tested:
        """As `AffectedTests.run` says. `edited_from` only orders the tests: the nearest to the edits go first."""
        board = self.board
        await self._lay_out(snapshot)
        obstacle = self._obstacle(snapshot, asked=asked)
        urgency = Urgency.ASKED if asked or is_awaited() else Urgency.SOON
        if not obstacle and (only is None or not self.declared(snapshot).keys() >= set(only)):
            await self._discover(snapshot, urgency)
        tests = self._concerned(snapshot, since) if only is None else list(only)
        question = Question(board, self.worker, snapshot, tests, since)
        if not snapshot.altered:
            board.settle(snapshot)
        board.forget_old_texts()
        patient = [] if only is None else tests
        due = patient or [test for test in tests if not board.has_result(test, snapshot)]
        if count := question.choose(due, obstacle, since or edited_from or self.opened, patient, budget):
            progress(f"running {plural(count, 'test')}")
        try:
            base = since if count and since and self.fits_the_worker(since) else None
            await question.run(base, urgency, stop_at_failure=stop_at_failure)
        finally:
            self.changed()
        return question.answer()

    async def map_quick_tests(self, snapshot: Snapshot, *, asked: bool) -> None:
        """Has the worker learn their lines, also where a build has given their results."""
        await self.run(snapshot, asked=asked)
        unmapped = selection.unmapped(self.board, snapshot)
        slow = selection.slow(self.board, unmapped, snapshot)
        quick = selection.in_order(self.board, set(unmapped) - slow, snapshot, self.opened)
        await self.run(snapshot, selection.within(self.board, quick, BUDGET_SECONDS), asked=asked)

    async def warm_up(self, saved: Snapshot) -> None:
        """Has a new worker load what the tests need, so that a later question need not wait for that.

        An editor runs the same tests as it does any others, since it shows their results and may have the user's
        agreement to run them unconfined.
        """
        board = self.board
        if not board.outside.worker_is_confined or not self.fits_the_worker(saved):
            return
        tests = (test for test in selection.to_warm_up(board, saved) if test not in board.outside)
        # Marked, so that its results replace none of a newer text.
        run = Run(replace(saved, altered=True), dict.fromkeys(tests), self.worker.briefly, Urgency.LATER)
        with suppress(CompileLoopError):  # the next question meets the same cause
            await self.worker.run(run)

    async def run_in_tool(
        self, snapshot: Snapshot, tests: Collection[TestId], progress: Progress = lambda step: None
    ) -> Report:
        """On request, for those that the worker cannot run. The user's own saved code runs unconfined."""
        report = await self._tools.builds.check_only(snapshot, list(tests), progress)
        if not snapshot.altered:
            self.board.take_report(report, self.saved, asked=tests)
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

    async def keep(self) -> None:
        """For the next start, and for other front ends."""
        if self._unheard and self._unheard.tests:
            await self.ready(self._unheard.snapshot)
        is_loaded = "board" in vars(self)
        if is_loaded and self.board.has_news and self.saved.files and self._project.layout.modules:
            await self._store.save(self.saved)

    async def _lay_out(self, snapshot: Snapshot) -> None:
        await self.ready(snapshot)
        self._store.load()  # another process may have run tests
        saved = self.saved
        if not saved.files or self.fits_the_worker(saved) or self._tools.stored_layout(saved):
            return
        await self._project.describe(saved)
        if self.fits_the_worker(saved) and not self.ground.stamps:
            # pytest names its libraries only once it has loaded the tests. Without them no result can be kept.
            async with self._tools.builds.foreground():
                await self._project.build_unasked(saved, Tests.NONE, lambda step: None)
        await self.ready(snapshot)

    def _obstacle(self, snapshot: Snapshot, *, asked: bool) -> NotRun | None:
        """What keeps the worker from all tests of this text."""
        if not self.fits_the_worker(snapshot):
            return NotRun.BUILD_TOOL
        return None if asked or self.board.outside.worker_is_confined else NotRun.UNCONFINED

    def _stand_on_the_stored(self, snapshot: Snapshot) -> None:
        self._described = None
        if not self.ground.take(snapshot, self._tools.stored_stamps()):
            self.board.outdate()

    async def _discover(self, snapshot: Snapshot, urgency: Urgency) -> None:
        """A patch's own tests are in its text, so for a patch the engines are asked only if they never answered."""
        board = self.board
        for module in (module.name for module in board.layout.modules):
            count = board.roster.counts.get(module)
            is_enough = snapshot.altered and count and count.is_an_answer
            if not is_enough and not board.is_counted(module, snapshot):
                await self.worker.discover(snapshot, module, urgency)

    def _concerned(self, snapshot: Snapshot, since: Snapshot | None) -> list[TestId]:
        board, tests = self.board, self.declared(snapshot)
        if not since:
            return list(tests)
        failing = selection.failing(board, tests)
        return [test for test in tests if test in failing or selection.reached(board, test, since, snapshot)]
