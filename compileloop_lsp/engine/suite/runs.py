"""When tests run: those that a save affects, the slow ones when the user pauses, and those that the user asks for."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.report import Report, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.agreement import Agreement
from compileloop_lsp.engine.events import AgreementNeeded, Level, Message
from compileloop_lsp.engine.session import Session
from compileloop_lsp.engine.suite import selection
from compileloop_lsp.engine.suite.board import Board
from compileloop_lsp.engine.suite.coverage import Coverage, coverage_of
from compileloop_lsp.engine.suite.execution import TO_THE_END, Execution, on_save
from compileloop_lsp.engine.suite.outside import Outside
from compileloop_lsp.engine.suite.parts import Cutter
from compileloop_lsp.engine.suite.roster import Roster
from compileloop_lsp.engine.suite.shown import Shown
from compileloop_lsp.engine.suite.store import load, store
from compileloop_lsp.engine.suite.view import View
from compileloop_lsp.system.stamps import still_holds

PAUSE_SECONDS = 1.0  # after a save or a build, before the tests that it left
IDLE_SECONDS = 3.0  # without typing, before slow tests
REST_SECONDS = 10 * 60  # without a run, before the worker ends
_WARM_UP_TESTS = 3
_TESTING_MODES = ("quick", "all")


class Suite:
    """Its results are shown, and nothing else: no repair starts from them, and none is judged by them."""

    def __init__(self, session: Session, changed: Callable[[], None]) -> None:
        self._session, self._project, self._scheduler = session, session.project, session.scheduler
        self._tools = tools = session.project.tools
        self.agreement = Agreement(session.root, lambda effects: session.emit(AgreementNeeded(effects)))
        self._outside = Outside(self.agreement)
        roster = Roster(tools.finder, lambda: session.project.layout)
        self.board = Board(Cutter(tools.language, tools.finder), roster, self._outside)
        self.view = View(session, self.board, changed)
        self._execution = Execution(session, self.board, self.view)
        load(self.board, session.root)
        self._saved: str | None = None
        self._built: Report | None = None
        self._typed_at = 0.0

    @property
    def tests(self) -> list[Shown]:
        return self.view.tests

    def was_just_broken(self, reported: TestId) -> bool:
        record = self.board.records.get(self._tools.finder.function_of(reported))
        return bool(record and record.passed_on)

    async def find(self) -> None:
        """The first look for tests takes seconds in a large project, so it must not hold up the editor."""
        self._outside.protection = await self._tools.protection()
        if not self.view.is_ready and self._project.layout.modules:
            await asyncio.to_thread(self._tools.finder.declared, self._session.current, self._project.layout)
            self.view.is_ready = True
            self.view.tell()

    def typed(self) -> None:
        self._typed_at = time.monotonic()

    def saved(self) -> None:
        """After each look at the disk."""
        saved = self._session.disk
        if saved.id == self._saved:
            return
        self._saved = saved.id
        self._scheduler.cancel(jobs.TEST, jobs.TEST_LATER)
        if self._runs_unasked and selection.fits_the_worker(saved, self._session.built):
            self.board.settle(saved)
            self._outside.forget_edited(self.board.tests(saved), saved)
            if self._quick(self._affected(saved), saved) or self.board.uncounted(saved):
                self._start(jobs.TEST, lambda: self._run_affected(saved))
        self._later()

    def take(self, built: Report) -> None:
        """The result of a real build of the user's own code."""
        if self._built and not still_holds(self._built):
            self.board.outdate()
        if built.tested_everything and not built.refused and not self._outside.is_allowed:
            self._outside.forget()
        self._built = built
        self.board.take_report(built, self._session.current)
        self.view.take(built)
        if not self._runs_unasked:  # so the worker will not sort them out
            self._execution.settle_suspects(built, self.board.suspects)
        if self._project.settings.build_mode in _TESTING_MODES and self.view.counts["waiting"]:
            self._outside.ask()
        self._later()

    def forget_results(self) -> None:
        self._scheduler.cancel(jobs.TEST, jobs.TEST_LATER)
        self.board.forget_results()
        self.view.forget()

    def run(self, tests: Collection[TestId]) -> None:
        """On request: slow ones too, and those that reach outside their copy."""

        async def run() -> None:
            saved = self._session.disk
            await self._execution.run_asked(saved, selection.in_order(self.board, tests, saved))

        self._saved = self._session.disk.id
        self._start(jobs.TEST, run)
        self._later()

    def answer(self, *, agrees: bool) -> None:
        """Whether tests may reach outside their copy unasked. One that is running goes on to its end."""
        self.agreement.answer(agrees=agrees)
        self.view.tell_at_once()
        if agrees and self._project.tests_unasked:
            self._session.agreed()  # the build runs them
        else:
            self.reconfigure()

    async def coverage(self, tests: Collection[TestId]) -> Coverage:
        now, board = self._session.current, self.board
        records = [board.records[t] for t in tests if board.holds(t, now) and board.records[t].status]
        traces = [record.trace for record in records if record.trace]
        if untraced := len(records) - len(traces):
            text = f"The coverage leaves out {plural(untraced, 'test')} whose lines could not be recorded."
            self._session.emit(Message(text, "warning"))
        return coverage_of(traces, await self._tools.code_lines(now, board.layout), now, board.cutter)

    def cancel(self) -> bool:
        """At the user's word, so it stops even a test that has yet to clean up."""
        is_running = bool(self.view.running)
        self.view.mark_cancelled()
        is_later = self._scheduler.cancel(jobs.TEST_LATER)
        return self._scheduler.cancel(jobs.TEST, TO_THE_END) or (is_later and is_running)

    def reconfigure(self) -> None:
        self._scheduler.cancel(jobs.TEST_LATER)
        self._later()

    def close(self) -> None:
        self.view.forget()
        self._store()

    @property
    def _runs_unasked(self) -> bool:
        settings = self._project.settings
        return settings.tests_on_save != "off" and settings.build_mode in _TESTING_MODES

    def _later(self) -> None:
        if self._runs_unasked and self._session.built:
            self._start(jobs.TEST_LATER, self._catch_up, after=PAUSE_SECONDS, about=self._session.disk.id)

    async def _run_affected(self, saved: Snapshot) -> None:
        """Those that the text shows need not wait for the test engines to name the others."""
        board, execution = self.board, self._execution

        def is_sure(test: TestId) -> bool:
            return board.roster.is_in_the_text(test, saved) or board.is_counted(test.module, saved)

        first = [test for test in self._affected(saved) if is_sure(test)]
        await execution.run_unasked(saved, self._quick(first, saved), on_save)
        await execution.discover(saved)
        await execution.run_unasked(saved, self._quick(self._affected(saved) - set(first), saved), on_save)

    async def _catch_up(self) -> None:
        """What the save left, and what the map lacks."""
        board, execution, saved = self.board, self._execution, self._session.disk

        def due() -> set[TestId]:
            unmapped = set(selection.unmapped(board, saved)) - execution.on_request
            return self._affected(saved) | {t for t in unmapped if not self.view.is_cancelled(t, saved)}

        if not selection.fits_the_worker(saved, self._session.built):
            return
        await self._scheduler.wait_for(TO_THE_END)
        await execution.discover(saved)
        tests = self._quick(due(), saved)
        if not tests and self._tools.on_save.is_cold:
            mapped = [test for test, record in board.records.items() if record.trace]
            tests = self._quick(mapped, saved)[:_WARM_UP_TESTS]
        await execution.run_unasked(saved, tests, on_save)
        self._store()
        done = set(tests) - execution.overran
        slow = self._confinable(due() - done, saved)
        if slow and self._project.settings.tests_on_save == "all":
            await self._until_idle()
            await execution.run_unasked(saved, slow, execution.in_a_pause)
            self._store()
        broken = self.view.broken_modules()
        outside = {t for t in self._affected(saved) if t in self._outside and t.module not in broken}
        await execution.run_outside(saved, selection.in_order(board, outside, saved))

    async def _until_idle(self) -> None:
        while (wait := self._typed_at + IDLE_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(wait)

    def _affected(self, saved: Snapshot) -> set[TestId]:
        affected = set(selection.affected(self.board, saved, self._session.current))
        return {t for t in affected - self._execution.on_request if not self.view.is_cancelled(t, saved)}

    def _confinable(self, tests: Collection[TestId], saved: Snapshot) -> list[TestId]:
        inside = [test for test in tests if test not in self._outside]
        return [test for test in selection.in_order(self.board, inside, saved) if test not in self._outside]

    def _quick(self, tests: Collection[TestId], saved: Snapshot) -> list[TestId]:
        slow = self._execution.overran | self._execution.on_request
        return selection.quick(self.board, self._confinable(tests, saved), saved, slow)

    def _start(
        self, job: jobs.Job, work: Callable[[], Awaitable[None]], *, after: float = 0, about: object = None
    ) -> None:
        async def guarded() -> None:
            try:
                self._outside.protection = await self._tools.protection()
                await work()
            except CompileLoopError as error:  # the build meets it too, and says so once
                level: Level = "warning" if job is jobs.TEST else "log"
                self._execution.say_once(f"The tests could not run. {error}", level)
            finally:
                self._scheduler.start(jobs.REST, self._rest, after=REST_SECONDS)

        self._scheduler.start(job, guarded, after=after, about=about)

    async def _rest(self) -> None:
        await self._scheduler.wait_for(TO_THE_END)
        await self._tools.on_save.aclose()

    def _store(self) -> None:
        if self._execution.has_news and self._session.disk.files:
            self._execution.has_news = False
            store(self.board, self._session.root, self._session.disk)
