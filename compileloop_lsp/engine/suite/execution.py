"""Gets results for some tests: from the worker, else from the build tool, and unconfined only with the user's word."""

import math
from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext
from functools import partial

from compileloop_lsp.core.affected import BUDGET_SECONDS
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.protocols import QUICK_TEST_SECONDS
from compileloop_lsp.core.report import Category, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Began, Ran
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.affected import selection
from compileloop_lsp.engine.affected.worker import Patience, Run, Urgency
from compileloop_lsp.engine.events import Level, Message
from compileloop_lsp.engine.session import Session
from compileloop_lsp.engine.suite.view import View

# Tests that may reach outside their copy. It yields to nothing, and no save replaces it: they must clean up.
TO_THE_END = jobs.Job("to the end")
KEEP = jobs.Job("keep")
KEEP_SECONDS = 5.0  # of results, at most, are unknown to other processes, or lost with this one


class Execution:
    def __init__(self, session: Session, view: View) -> None:
        self._session, self._project, self._tests = session, session.project, session.project.tests
        self._board, self._outside, self._view = self._tests.board, self._tests.board.outside, view
        self.overran: set[TestId] = set()  # the time that a save waits, so they count as slow
        self.on_request: set[TestId] = set()  # too slow even for a pause
        self._told: set[str] = set()

    def in_a_pause(self, busy: Began) -> float:
        is_one = len(busy.tests) == 1 and not busy.is_set_up
        was_brief = is_one and self._board.seconds.get(busy.tests[0], selection.SLOW_SECONDS) < 1
        return QUICK_TEST_SECONDS if was_brief else self._project.time_limit()

    def while_mapping(self, busy: Began) -> float:
        """A context that many classes share must start once, not be given up on for each of them."""
        may_be_slow = busy.is_set_up and self._project.settings.tests_on_save == "all"
        return self._project.time_limit() if may_be_slow else self._tests.worker.briefly(busy)

    async def discover(self, saved: Snapshot, urgency: Urgency) -> None:
        """Asks the test engines, in each module where the tests may not be the same any more."""
        board = self._board
        modules = [m.name for m in board.layout.modules if not board.is_counted(m.name, saved)]
        if not modules or self._outside.holds_back_all:
            return
        self._view.is_discovering = True
        try:
            for module in modules:
                await self._tests.worker.discover(saved, module, urgency)
        finally:
            self._view.is_discovering = False
            self._view.tell_at_once()

    async def run_unasked(
        self, saved: Snapshot, tests: list[TestId], patience: Patience, urgency: Urgency
    ) -> None:
        """Those that turn out to reach outside their copy are left for `run_outside`."""
        board = self._board
        if not tests or self._outside.holds_back_all:
            return
        with self._view.showing(test for test in tests if not board.holds(test, saved)) as open_tests:
            left = [t for t in await self._try_the_worker(saved, tests, patience, urgency) if t in open_tests]
            if self._project.tests_unasked:  # the build after each save will tell
                left = [test for test in left if test in board.suspects]
            if left:
                async with self._project.builds.foreground() if urgency is Urgency.SOON else nullcontext():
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
            left = await self._try_the_worker(
                saved, inside, lambda busy: self._project.time_limit(), Urgency.SOON
            )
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

    def keep_soon(self) -> None:
        self._session.scheduler.start(KEEP, self._tests.keep, after=KEEP_SECONDS, about=self)

    def say_once(self, text: str, level: Level) -> None:
        if text not in self._told:
            self._told.add(text)
            self._session.emit(Message(text, level))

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

    async def _try_the_worker(
        self, saved: Snapshot, tests: list[TestId], patience: Patience, urgency: Urgency
    ) -> list[TestId]:
        """Returns those that the build tool must run."""
        if not self._tests.fits_the_worker(saved):
            return tests
        left = [test for test in tests if test in self._board.for_the_tool]
        fit = [test for test in tests if test not in self._board.for_the_tool]
        if self._outside.worker_is_confined:
            return left + await self._in_the_worker(saved, fit, patience, urgency)

        # Any of them may be using a database. So a newer save waits for the class that is running, and no more.
        async def run_class(own: list[TestId]) -> None:
            with self._view.showing(test for test in own if not self._board.holds(test, saved)):
                left.extend(await self._in_the_worker(saved, own, lambda busy: math.inf, urgency))

        for own in selection.by_class(fit):
            await self._to_the_end(partial(run_class, own))
        return left

    async def _in_the_worker(
        self, saved: Snapshot, tests: list[TestId], patience: Patience, urgency: Urgency
    ) -> list[TestId]:
        board, has_failed = self._board, False

        def heard(ran: Ran) -> None:
            nonlocal has_failed
            self.overran.discard(ran.test)
            self._view.ended([ran.test])
            self.keep_soon()
            if ran.status is TestStatus.FAILED and not has_failed:
                has_failed = True
                self._view.tell_at_once()

        run = Run(saved, dict.fromkeys(tests), patience, urgency, heard=heard)
        if urgency is Urgency.SOON and patience == self._tests.worker.briefly:
            run.in_hand = selection.in_hand(board, tests, saved) | selection.failing(board, tests)
            run.seconds = BUDGET_SECONDS if self._outside.worker_is_confined else math.inf
        try:
            await self._tests.worker.run(run)
        except CompileLoopError as error:
            self.say_once(f"The build tool runs the tests, because the test worker cannot: {error}", "log")
            return [*run.doubted, *run.waiting]
        finally:
            self._give_up_on(run.late, patience)
        built = self._session.built
        # If the build compiles what the warm compiler does not, only the build tool can run it.
        is_built = built and built.snapshot.id == saved.id
        compiles = built and is_built and all(error.category is Category.TEST for error in built.errors)
        return [t for t in (*run.doubted, *(run.waiting if compiles else ())) if t not in self._outside]

    def _give_up_on(self, tests: set[TestId], patience: Patience) -> None:
        if not tests:
            return
        self.overran |= tests
        self._view.ended(tests)
        if patience in (self._tests.worker.briefly, self.while_mapping):
            for test in tests - self._board.seconds.keys():
                self._board.seconds[test] = selection.SLOW_SECONDS + 1
            return
        seconds = patience(Began(tuple(tests)))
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
            report = await self._tests.run_in_tool(saved, tests)
        if not report.tests:
            self._session.emit(Message(f"No test ran. {report.summary}.", "warning"))
