"""When tests run: those that a save affects, the slow ones when the user pauses, and those that the user asks for."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection

from compileloop_lsp.core.affected import BUDGET_SECONDS
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.report import Report, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.affected import selection
from compileloop_lsp.engine.affected.coverage import Coverage
from compileloop_lsp.engine.affected.worker import Urgency
from compileloop_lsp.engine.events import AgreementNeeded, Level, Message
from compileloop_lsp.engine.session import Session
from compileloop_lsp.engine.suite.execution import TO_THE_END, Execution
from compileloop_lsp.engine.suite.shown import Shown
from compileloop_lsp.engine.suite.view import View

PAUSE_SECONDS = 1.0  # after a save or a build, before the tests that it left
IDLE_SECONDS = 3.0  # without typing, before slow tests
REST_SECONDS = 10 * 60  # without a run, before the worker ends
_TESTING_MODES = ("quick", "all")


class Suite:
    """The tests of a live project."""

    def __init__(self, session: Session, changed: Callable[[], None]) -> None:
        self._session, self._project, self._scheduler = session, session.project, session.scheduler
        self._tools, self._tests = session.project.tools, session.project.tests
        self.agreement, self.board = self._tests.agreement, self._tests.board
        self._outside = self.board.outside
        self.view = View(session, self.board, changed)
        self._tests.put_question = lambda effects: session.emit(AgreementNeeded(effects))
        self._tests.changed = self._heard
        self._execution = Execution(session, self.view)
        self._saved: str | None = None
        self._typed_at = 0.0

    @property
    def tests(self) -> list[Shown]:
        return self.view.tests

    def was_just_broken(self, reported: TestId) -> bool:
        record = self.board.records.get(self._tools.finder.function_of(reported))
        return bool(record and record.passed_on)

    async def find(self) -> None:
        """From then on saves run tests, even if no build has ended yet."""
        self._outside.protection = await self._tools.protection()
        if not self.view.is_ready and self._project.layout.modules:
            await self._tests.ready(self._session.current)
            self.view.is_ready = True
            self.view.tell()
            if self._saved != self._tests.opened.id or any(r.trace for r in self.board.records.values()):
                self._saved = None  # there are edits to answer for
                self.saved()

    def typed(self) -> None:
        self._typed_at = time.monotonic()

    def saved(self) -> None:
        """After each look at the disk."""
        saved = self._session.disk
        if saved.id == self._saved:
            return
        self._saved = saved.id
        self._scheduler.cancel(jobs.TEST, jobs.TEST_LATER)
        if self._runs_unasked and self.view.is_ready and self._tests.fits_the_worker(saved):
            self.board.settle(saved)
            self._outside.forget_edited(self.board.tests(saved), saved)
            if self._affected(saved) or self.board.uncounted(saved):
                self._start(jobs.TEST, lambda: self._run_affected(saved))
        self._later()

    def take(self, built: Report) -> None:
        """The result of a real build of the user's own code."""
        self._tests.take(built, self._session.current)
        self.view.take(built)
        self._execution.keep_soon()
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
            await self._execution.run_asked(saved, selection.in_order(self.board, tests, saved, saved))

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
        now = self._session.current
        lines, untraced = await self._tests.coverage(now, [t for t in tests if self.board.has_result(t, now)])
        if untraced:
            text = (
                f"The coverage leaves out {plural(len(untraced), 'test')} whose lines could not be recorded."
            )
            self._session.emit(Message(text, "warning"))
        return lines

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
        self._tests.changed = lambda: None
        self.view.forget()

    @property
    def _runs_unasked(self) -> bool:
        settings = self._project.settings
        return (
            self._session.works_unasked
            and settings.tests_on_save != "off"
            and settings.build_mode in _TESTING_MODES
        )

    def _heard(self) -> None:
        """Somebody else has had tests run."""
        self.view.tell()
        self._execution.keep_soon()

    def _later(self) -> None:
        if self._runs_unasked and self._session.built:
            self._start(jobs.TEST_LATER, self._catch_up, after=PAUSE_SECONDS, about=self._session.disk.id)

    async def _run_affected(self, saved: Snapshot) -> None:
        """Those that the text shows need not wait for the test engines to name the others."""
        board, execution = self.board, self._execution

        def is_sure(test: TestId) -> bool:
            return board.roster.is_in_the_text(test, saved) or board.is_counted(test.module, saved)

        briefly = self._tests.worker.briefly
        first = [test for test in self._affected(saved) if is_sure(test)]
        awaited = selection.in_hand(board, first, saved) | selection.failing(board, first)
        await execution.run_unasked(saved, self._quick(first, saved), briefly, Urgency.SOON)
        if self._project.settings.tests_on_save == "all":  # however slow, these do not wait for the build
            slow = self._confinable(awaited & self._affected(saved) & self._slow(first, saved), saved)
            await execution.run_unasked(saved, slow, execution.in_a_pause, Urgency.SOON)
        await execution.discover(saved, Urgency.SOON)
        more = self._quick(self._affected(saved) - set(first), saved)
        await execution.run_unasked(saved, more, briefly, Urgency.SOON)
        self._session.tested()

    async def _catch_up(self) -> None:
        """What the save left, and what the map lacks."""
        board, execution, saved = self.board, self._execution, self._session.disk

        def due() -> set[TestId]:
            unmapped = set(selection.unmapped(board, saved)) - execution.on_request
            return self._affected(saved) | {t for t in unmapped if not self.view.is_cancelled(t, saved)}

        if not self._tests.fits_the_worker(saved):
            return
        await self._scheduler.wait_for(TO_THE_END)
        await execution.discover(saved, Urgency.LATER)
        tests = self._quick(due(), saved)
        if not tests and self._tools.on_save.is_cold:
            tests = self._confinable(selection.to_warm_up(board, saved), saved)
        await execution.run_unasked(saved, tests, execution.while_mapping, Urgency.LATER)
        done = set(tests) - execution.overran
        slow = self._confinable(due() - done, saved)
        if slow and self._project.settings.tests_on_save == "all":
            await self._until_idle()
            await execution.run_unasked(saved, slow, execution.in_a_pause, Urgency.LATER)
        broken = self.view.broken_modules()
        outside = {t for t in self._affected(saved) if t in self._outside and t.module not in broken}
        await execution.run_outside(saved, selection.in_order(board, outside, saved, saved))

    async def _until_idle(self) -> None:
        while (wait := self._typed_at + IDLE_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(wait)

    def _affected(self, saved: Snapshot) -> set[TestId]:
        affected = set(selection.affected(self.board, saved, self._session.current))
        return {t for t in affected - self._execution.on_request if not self.view.is_cancelled(t, saved)}

    def _confinable(self, tests: Collection[TestId], saved: Snapshot) -> list[TestId]:
        inside = [test for test in tests if test not in self._outside]
        ordered = selection.in_order(self.board, inside, saved, self._tests.opened)
        return [test for test in ordered if test not in self._outside]

    def _quick(self, tests: Collection[TestId], saved: Snapshot) -> list[TestId]:
        ordered = self._confinable(tests, saved)
        slow = self._slow(ordered, saved)
        return selection.within(self.board, (test for test in ordered if test not in slow), BUDGET_SECONDS)

    def _slow(self, tests: list[TestId], saved: Snapshot) -> set[TestId]:
        return selection.slow(self.board, tests, saved, self._execution.overran | self._execution.on_request)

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
