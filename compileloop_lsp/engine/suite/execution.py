"""Gets results for some tests: from the worker, else from the build tool, and unconfined only with the user's word."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterable
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from compileloop_lsp.core.effects import Action
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.protocols import QUICK_TEST_SECONDS
from compileloop_lsp.core.report import Category, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Began, Declared, Discovery, Ran
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.events import Level, Message
from compileloop_lsp.engine.session import Session
from compileloop_lsp.engine.suite import selection
from compileloop_lsp.engine.suite.board import Board, RunMemory
from compileloop_lsp.engine.suite.view import View
from compileloop_lsp.system.secret_origins import secrets_of

# Tests that may reach outside their copy. It yields to nothing, and no save replaces it: they must clean up.
TO_THE_END = jobs.Job("to the end")

_SET_UP_SECONDS = 15.0  # that a save waits for a class to be set up
_DISCOVERY_SECONDS = 120.0

Patience = Callable[
    [tuple[TestId, ...]], float
]  # how long to wait for one test, or for the set-up of several


def on_save(tests: tuple[TestId, ...]) -> float:
    return selection.SLOW_SECONDS if len(tests) == 1 else _SET_UP_SECONDS


class Execution:
    def __init__(self, session: Session, board: Board, view: View) -> None:
        self._session, self._project, self._tools = session, session.project, session.project.tools
        self._board, self._outside, self._view = board, board.outside, view
        self.overran: set[TestId] = set()  # the time that a save waits, so they count as slow
        self.on_request: set[TestId] = set()  # too slow even for a pause
        self.has_news = False  # for the stored map
        self._told: set[str] = set()

    def in_a_pause(self, tests: tuple[TestId, ...]) -> float:
        was_brief = len(tests) == 1 and self._board.seconds.get(tests[0], selection.SLOW_SECONDS) < 1
        return QUICK_TEST_SECONDS if was_brief else self._project.time_limit()

    async def discover(self, saved: Snapshot) -> None:
        """Asks the test engines, in each module where the tests may not be the same any more."""
        board = self._board
        modules = [m.name for m in board.layout.modules if not board.is_counted(m.name, saved)]
        if not modules or self._outside.holds_back_all:
            return
        self._view.is_discovering = True
        try:
            async with self._project.builds.turn():
                for module in modules:
                    board.roster.take_discovery(module, saved, await self._discovered(saved, module))
        finally:
            self._view.is_discovering = False
            self._view.tell_at_once()

    async def run_unasked(self, saved: Snapshot, tests: list[TestId], patience: Patience) -> None:
        """Those that turn out to reach outside their copy are left for `run_outside`."""
        board = self._board
        if not tests or self._outside.holds_back_all:
            return
        with self._view.showing(test for test in tests if not board.holds(test, saved)) as open_tests:
            left = [t for t in await self._try_the_worker(saved, tests, patience) if t in open_tests]
            if self._project.tests_unasked:  # the build after each save will tell
                left = [test for test in left if test in board.suspects]
            if left:
                await self._in_the_tool_unasked(saved, left)
        if self._outside.waiting(test for test in tests if not board.holds(test, saved)):
            self._outside.ask()

    async def run_outside(self, saved: Snapshot, tests: list[TestId]) -> None:
        if self._outside.waiting(tests):
            self._outside.ask()
        elif tests:
            await self._to_the_end(partial(self._in_the_tool_unasked, saved, tests))

    async def run_asked(self, saved: Snapshot, tests: list[TestId]) -> None:
        self.on_request -= set(tests)
        with self._view.showing(tests) as open_tests:
            inside = [test for test in tests if test not in self._outside]
            left = await self._try_the_worker(saved, inside, lambda busy: self._project.time_limit())
            if left := [t for t in tests if t in self._outside or (t in left and t in open_tests)]:
                await self._to_the_end(partial(self._in_the_tool_asked, saved, left))
            elif open_tests:
                self._session.emit(
                    Message("Some tests did not run: the saved code does not compile.", "warning")
                )

    def settle_suspects(self, report: Report, among: Iterable[TestId]) -> None:
        """Nothing more can tell which of them the refusals are to blame for, so all count as reaching outside."""
        tests = self._board.tests(report.snapshot)
        for test in self._board.suspects.keys() & tests.keys() & set(among):
            self._outside.add(tests[test], report.snapshot, report.refused)
            del self._board.suspects[test]

    def say_once(self, text: str, level: Level) -> None:
        if text not in self._told:
            self._told.add(text)
            self._session.emit(Message(text, level))

    async def _discovered(self, saved: Snapshot, module: str) -> Discovery:
        try:
            async with asyncio.timeout(_DISCOVERY_SECONDS):
                found = await self._tools.on_save.discover(saved, self._board.layout, module)
        except TimeoutError:
            return Discovery(gap=f"looking for them took more than {_DISCOVERY_SECONDS:g} s")
        return replace(found, gap=found.gap and secrets_of(saved, self._board.layout).in_message(found.gap))

    async def _to_the_end(self, work: Callable[[], Awaitable[object]]) -> None:
        """If the caller is cancelled, the work goes on."""

        async def guarded() -> None:
            try:
                await work()
            except CompileLoopError as error:
                self.say_once(f"The tests could not run. {error}", "warning")

        scheduler = self._session.scheduler
        await scheduler.wait_for(TO_THE_END)
        scheduler.start(TO_THE_END, guarded)
        await scheduler.wait_for(TO_THE_END)

    async def _try_the_worker(self, saved: Snapshot, tests: list[TestId], patience: Patience) -> list[TestId]:
        """Returns those that the build tool must run."""
        if not selection.fits_the_worker(saved, self._session.built):
            return tests
        left = [test for test in tests if test in self._board.for_the_tool]
        fit = [test for test in tests if test not in self._board.for_the_tool]
        if self._outside.worker_is_confined:
            return left + await self._in_the_worker(saved, fit, patience)

        # Any of them may be using a database. So a newer save waits for the class that is running, and no more.
        async def run_class(own: list[TestId]) -> None:
            with self._view.showing(test for test in own if not self._board.holds(test, saved)):
                left.extend(await self._in_the_worker(saved, own, lambda busy: math.inf))

        for own in selection.by_class(fit):
            await self._to_the_end(partial(run_class, own))
        return left

    async def _in_the_worker(self, saved: Snapshot, tests: list[TestId], patience: Patience) -> list[TestId]:
        waiting, doubted = dict.fromkeys(tests), dict[TestId, None]()
        try:
            while waiting and (late := await self._one_run(saved, waiting, doubted, patience)):
                self._give_up_on(late, patience)
                waiting = {test: None for test in waiting if test not in late}
        except CompileLoopError as error:
            self.say_once(f"The build tool runs the tests, because the test worker cannot: {error}", "log")
            return [*doubted, *waiting]
        built = self._session.built
        # If the build compiles what the warm compiler does not, only the build tool can run it.
        is_built = built and built.snapshot.id == saved.id
        compiles = built and is_built and all(error.category is Category.TEST for error in built.errors)
        return [test for test in (*doubted, *(waiting if compiles else ())) if test not in self._outside]

    async def _one_run(
        self, saved: Snapshot, waiting: dict[TestId, None], doubted: dict[TestId, None], patience: Patience
    ) -> set[TestId]:
        """Takes each answer out of `waiting`. Returns the tests that it was busy with if it took too long."""
        declared, memory, busy = self._board.tests(saved), RunMemory(), tuple[TestId, ...]()
        has_failed, self.has_news = False, True
        secrets = secrets_of(saved, self._board.layout)
        run = self._tools.on_save.run(saved, self._board.layout, list(waiting))
        try:
            async with self._project.builds.turn(), aclosing(run) as events:
                async with asyncio.timeout(self._project.time_limit()) as clock:
                    async for event in events:
                        if isinstance(event, Began):
                            busy = event.tests
                        else:
                            if not self._take(secrets.in_ran(event), saved, declared[event.test], memory):
                                doubted[event.test] = None
                            elif event.status is TestStatus.FAILED and not has_failed:
                                has_failed = True
                                self._view.tell_at_once()
                            if event.is_last:
                                del waiting[event.test]
                        clock.reschedule(asyncio.get_running_loop().time() + patience(busy))
        except TimeoutError:
            return waiting.keys() & busy
        return set()

    def _take(self, ran: Ran, saved: Snapshot, test: Declared, memory: RunMemory) -> bool:
        # A confined build may create temporary files, which the worker may not.
        if any(effect.action is not Action.CREATE for effect in ran.refused):
            self._outside.add(test, saved, ran.refused)
            self._board.suspects.pop(ran.test, None)
            return False
        if not self._board.take_run(ran, saved, test, memory):
            return False
        self.overran.discard(ran.test)
        self._view.ended([ran.test])
        return True

    def _give_up_on(self, tests: set[TestId], patience: Patience) -> None:
        self.overran |= tests
        self._view.ended(tests)
        if patience is on_save:
            for test in tests - self._board.seconds.keys():
                self._board.seconds[test] = selection.SLOW_SECONDS + 1
            return
        seconds = patience(tuple(tests))
        if seconds > QUICK_TEST_SECONDS:
            self.on_request |= tests
        text = f"{min(tests)} was stopped after {seconds:g} s, so it has no result. It may hang."
        self.say_once(text, "warning")

    async def _in_the_tool_unasked(self, saved: Snapshot, tests: list[TestId]) -> None:
        """Confined, unless the user has agreed."""
        with self._view.showing(tests):
            report = await self._project.builds.check_only_unasked(saved, tests)
            answered = self._board.take_report(report, self._session.current, asked=tests)
            self.settle_suspects(report, tests)
        is_slow = report.seconds > QUICK_TEST_SECONDS and self._project.settings.tests_on_save == "quick"
        if is_slow or not (report.ran_tests or report.waiting):
            self.on_request.update(tests)
        if report.tested_everything:  # to try again would give these no result either
            self.on_request.update(test for test in tests if test not in answered)

    async def _in_the_tool_asked(self, saved: Snapshot, tests: list[TestId]) -> None:
        with self._view.showing(tests):
            report = await self._project.builds.check_only(saved, tests)
            self._board.take_report(report, self._session.current, asked=tests)
        if not report.tests:
            self._session.emit(Message(f"No test ran. {report.summary}.", "warning"))
