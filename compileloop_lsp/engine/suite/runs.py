"""Runs the tests that a save affects, the slow ones when the user pauses, and those that the user asks for."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from contextlib import aclosing
from typing import TYPE_CHECKING

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.protocols import QUICK_TEST_SECONDS, Tests
from compileloop_lsp.core.report import Category, Problem, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Began
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.agreement import Agreement
from compileloop_lsp.engine.events import AgreementNeeded, Level, Message
from compileloop_lsp.engine.suite import selection
from compileloop_lsp.engine.suite.board import Board, RunMemory
from compileloop_lsp.engine.suite.parts import Cutter
from compileloop_lsp.engine.suite.shown import Shown, problems_of, shown
from compileloop_lsp.engine.suite.store import load, store
from compileloop_lsp.engine.turns import turn
from compileloop_lsp.system.stamps import still_holds

if TYPE_CHECKING:
    from compileloop_lsp.engine.live import LiveProject

PAUSE_SECONDS = 1.0  # after a save or a build, before the tests that it left
IDLE_SECONDS = 3.0  # without typing, before slow tests
REST_SECONDS = 10 * 60  # without a run, before the worker ends
_SET_UP_SECONDS = 15.0  # that a save waits for a class to be set up
_TELLING_SECONDS = 0.05
_WARM_UP_TESTS = 3

_Patience = Callable[[tuple[TestId, ...]], float]


class Suite:
    """Its results are shown, and nothing else: no repair starts from them, and none is judged by them."""

    def __init__(self, live: "LiveProject", changed: Callable[[], None]) -> None:
        self._live, self._project, self._scheduler = live, live.project, live.scheduler
        self._tools, self._changed = live.project.tools, changed
        self.agreement = Agreement(live.root, lambda effects: live.emit(AgreementNeeded(effects)))
        self._board = Board(Cutter(self._tools.language, self._tools.finder), self._tools.finder)
        load(self._board, live.root)
        self._running: set[TestId] = set()
        self._overran: set[TestId] = set()  # the time that a save waits, so they count as slow
        self._on_request: set[TestId] = set()  # too slow even for a pause
        self._saved: str | None = None
        self._built: Report | None = None
        self._typed_at = 0.0
        self._shown: tuple[object, list[Shown]] | None = None
        self._telling: asyncio.TimerHandle | None = None
        self._told: set[str] = set()
        self._is_stored, self._is_found = True, False

    @property
    def tests(self) -> list[Shown]:
        if not self._is_found:
            return []
        live = self._live
        hold = not live.built or still_holds(live.built)
        about = live.current, id(self._project.layout), hold, live.builds_tests
        if not self._shown or self._shown[0] != about:
            board, running = self.board, self._running
            if live.builds_tests:
                is_asked = self._scheduler.is_active(jobs.ASKED_BUILD)
                running = running | {
                    test
                    for test, declared in board.tests(live.current).items()
                    if (is_asked or not board.holds(test, live.current))
                    and not board.is_left_out(declared, live.current)
                }
            self._shown = about, shown(board, live.current, running, libraries_hold=hold)
        return self._shown[1]

    @property
    def board(self) -> Board:
        self._board.use(self._project.layout)
        return self._board

    @property
    def problems(self) -> list[Problem]:
        has_failures = any(record.failures for record in self._board.records.values())
        return problems_of(self.tests, self._live.current) if has_failures else []

    @property
    def counts(self) -> Counter[str]:
        """By state, of the tests that the build runs."""
        return Counter(test.state for test in self.tests if test.last or not test.is_left_out)

    def was_just_broken(self, reported: TestId) -> bool:
        record = self._board.records.get(self._tools.finder.function_of(reported))
        return bool(record and record.passed_on)

    async def find(self) -> None:
        """The first look for tests takes seconds in a large project, so it must not hold up the editor."""
        if not self._is_found and self._project.layout.modules:
            await asyncio.to_thread(self._tools.finder.declared, self._live.current, self._project.layout)
            self._is_found = True
            self._tell()

    def typed(self) -> None:
        self._typed_at = time.monotonic()

    def saved(self) -> None:
        """After each look at the disk."""
        saved, board = self._live.disk, self.board
        if saved.id == self._saved:
            return
        self._saved = saved.id
        self.cancel()
        if self._runs_unasked and self._can_run(saved):
            board.settle(saved)
            due = selection.in_order(board, selection.affected(board, saved, self._live.current), saved)
            if tests := self._quick(due, saved):
                self._start(jobs.TEST, lambda: self._run(saved, tests, _on_save))
        self._later()

    def take(self, built: Report) -> None:
        """The result of a real build of the user's own code."""
        if self._built and not still_holds(self._built):
            self._board.outdate()
        self._built, self._shown, self._is_found = built, None, True
        self.board.take_report(built, self._live.current)
        self._later()

    def forget_results(self) -> None:
        self.cancel()
        self._board.forget_results()
        self._shown = None

    def run(self, tests: Collection[TestId]) -> None:
        """On request, slow ones too."""

        async def run() -> None:
            self._on_request -= set(tests)
            saved = self._live.disk
            await self._run(
                saved, selection.in_order(self.board, tests, saved), self._to_the_end, is_asked=True
            )

        self._saved = self._live.disk.id
        self._start(jobs.TEST, run)
        self._later()

    async def coverage(self, tests: Collection[TestId]) -> dict[str, tuple[set[int], set[int]]]:
        """By main source, the lines in its functions that these tests ran, and those that they did not."""
        now, board, ran = self._live.current, self.board, dict[int, int]()
        traces = (board.records[t].trace for t in tests if board.holds(t, now) and board.records[t].status)
        for footprint in {id(f): f for trace in traces if trace for f in (trace.own, trace.shared)}.values():
            ran |= {part: ran.get(part, 0) | lines for part, lines in footprint.items()}
        found = {}
        for path, lines in (await self._tools.code_lines(now, board.layout)).items():
            parts, covered = board.cutter.parts(now, path), board.cutter.lines(now, path, ran)
            inside = {n for f in (parts.functions if parts else ()) for n in range(f.first, f.last + 1)} & {
                *lines
            }
            found[path] = inside & covered, inside - covered
        return found

    def cancel(self) -> bool:
        is_running = bool(self._running)
        return self._scheduler.cancel(jobs.TEST) | (self._scheduler.cancel(jobs.TEST_LATER) and is_running)

    def reconfigure(self) -> None:
        self._scheduler.cancel(jobs.TEST_LATER)
        self._later()

    def close(self) -> None:
        if self._telling:
            self._telling.cancel()
        self._store()

    @property
    def _runs_unasked(self) -> bool:
        settings = self._project.settings
        return settings.tests_on_save != "off" and settings.build_mode in ("quick", "all")

    def _can_run(self, saved: Snapshot) -> bool:
        """In the worker, which stands on what the last build found."""
        built = self._live.built
        return bool(
            built and saved.files and still_holds(built) and not selection.needs_a_build(saved, built)
        )

    def _quick(self, tests: list[TestId], saved: Snapshot) -> list[TestId]:
        return selection.quick(self.board, tests, saved, self._overran | self._on_request)

    def _later(self) -> None:
        if self._runs_unasked and self._live.built:
            self._start(jobs.TEST_LATER, self._catch_up, after=PAUSE_SECONDS, about=self._live.disk.id)

    async def _catch_up(self) -> None:
        """What the save left, and what the map lacks."""
        live, board = self._live, self.board

        def due() -> list[TestId]:
            tests = {*selection.affected(board, saved, live.current), *selection.unmapped(board, saved)}
            return selection.in_order(board, tests - self._on_request, saved)

        if not self._can_run(saved := live.disk):
            return
        tests = self._quick(due(), saved)
        if not tests and self._tools.on_save.is_cold:
            mapped = [test for test, record in board.records.items() if record.trace]
            tests = self._quick(selection.in_order(board, mapped, saved), saved)[:_WARM_UP_TESTS]
        await self._run(saved, tests, _on_save)
        self._store()
        done = set(tests) - self._overran
        if self._project.settings.tests_on_save == "all" and (slow := set(due()) - done):
            while (wait := self._typed_at + IDLE_SECONDS - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            await self._run(saved, selection.in_order(board, slow, saved), self._in_a_pause)
            self._store()

    async def _run(
        self, saved: Snapshot, tests: list[TestId], patience: _Patience, *, is_asked: bool = False
    ) -> None:
        if not tests:
            return
        board = self.board
        self._running = {test for test in tests if is_asked or not board.holds(test, saved)}
        self._is_stored = False
        self._tell()
        try:
            async with turn(self._live.root):
                unfit = board.for_the_tool if self._can_run(saved) else set(tests)
                left, fit = [t for t in tests if t in unfit], [t for t in tests if t not in unfit]
                left += await self._in_the_worker(saved, fit, patience)
                # Where the build runs all tests after each save, that one will tell.
                if (left := [t for t in left if t in self._running]) and (
                    is_asked or not self._project.tests_unasked
                ):
                    await self._in_the_tool(saved, left, is_asked=is_asked)
                elif is_asked and self._running:
                    self._live.emit(
                        Message("Some tests did not run: the saved code does not compile.", "warning")
                    )
        finally:
            self._running = set()
            self._tell(at_once=True)
            self._scheduler.start(jobs.REST, self._tools.on_save.aclose, after=REST_SECONDS)

    async def _in_the_worker(self, saved: Snapshot, tests: list[TestId], patience: _Patience) -> list[TestId]:
        """Returns those that the build tool must run."""
        board, declared, has_failed = self.board, self.board.tests(saved), False
        waiting, doubted, busy = dict.fromkeys(tests), dict[TestId, None](), tuple[TestId, ...]()
        while waiting:
            memory, run = RunMemory(), self._tools.on_save.run(saved, board.layout, list(waiting))
            try:
                async with aclosing(run) as events, asyncio.timeout(self._project.time_limit()) as clock:
                    async for event in events:
                        if isinstance(event, Began):
                            busy = event.tests
                        else:
                            if board.take_run(event, saved, declared[event.test], memory):
                                self._running.discard(event.test)
                                self._overran.discard(event.test)
                                self._tell(at_once=event.status is TestStatus.FAILED and not has_failed)
                                has_failed |= event.status is TestStatus.FAILED
                            else:
                                doubted[event.test] = None
                            if event.is_last:
                                del waiting[event.test]
                        clock.reschedule(asyncio.get_running_loop().time() + patience(busy))
            except TimeoutError:
                if not (late := waiting.keys() & busy):
                    break
                self._give_up_on(late, patience)
                waiting = {test: None for test in waiting if test not in late}
                continue
            except CompileLoopError as error:
                self._say(f"The build tool runs the tests, because the test worker cannot: {error}", "log")
                return [*doubted, *waiting]
            break
        built = self._live.built
        # If the build compiles what the warm compiler does not, only the build tool can run it.
        compiles = (
            built and built.snapshot.id == saved.id and all(e.category is Category.TEST for e in built.errors)
        )
        return [*doubted, *(waiting if compiles else ())]

    async def _in_the_tool(self, saved: Snapshot, tests: list[TestId], *, is_asked: bool) -> None:
        report = await self._tools.check_only(saved, tests, Tests.ALL if is_asked else Tests.QUICK)
        self.board.take_report(report, self._live.current, asked=tests)
        if not report.ran_tests:
            self._on_request.update(tests)
        elif is_asked and not report.tests:
            self._live.emit(Message(f"No test ran. {report.summary}.", "warning"))

    def _give_up_on(self, tests: set[TestId], patience: _Patience) -> None:
        self._overran |= tests
        self._running -= tests
        self._tell()
        if patience is _on_save:
            for test in tests - self._board.seconds.keys():
                self._board.seconds[test] = selection.SLOW_SECONDS + 1
            return
        seconds = patience(tuple(tests))
        self._on_request |= tests if seconds > QUICK_TEST_SECONDS else set()
        self._say(
            f"{min(tests)} was stopped after {seconds:g} s, so it has no result. It may hang.", "warning"
        )

    def _in_a_pause(self, tests: tuple[TestId, ...]) -> float:
        was_brief = len(tests) == 1 and self._board.seconds.get(tests[0], selection.SLOW_SECONDS) < 1
        return QUICK_TEST_SECONDS if was_brief else self._project.time_limit()

    def _to_the_end(self, tests: tuple[TestId, ...]) -> float:
        return self._project.time_limit()

    def _start(
        self, job: jobs.Job, work: Callable[[], Awaitable[None]], *, after: float = 0, about: object = None
    ) -> None:
        async def guarded() -> None:
            try:
                await work()
            except CompileLoopError as error:  # the build meets it too, and says so once
                self._say(f"The tests could not run. {error}", "warning" if job is jobs.TEST else "log")

        self._scheduler.start(job, guarded, after=after, about=about)

    def _store(self) -> None:
        if not self._is_stored and self._live.disk.files:
            self._is_stored = True
            store(self.board, self._live.root, self._live.disk)

    def _say(self, text: str, level: Level) -> None:
        if text not in self._told:
            self._told.add(text)
            self._live.emit(Message(text, level))

    def _tell(self, *, at_once: bool = False) -> None:
        """Hundreds of results may come in a second."""

        def tell() -> None:
            self._shown = self._telling = None
            self._changed()

        if at_once:
            if self._telling:
                self._telling.cancel()
            tell()
        elif not self._telling:
            delay = _TELLING_SECONDS * (1 + len(self._board.records) / 1000)
            self._telling = asyncio.get_running_loop().call_later(delay, tell)


def _on_save(tests: tuple[TestId, ...]) -> float:
    return selection.SLOW_SECONDS if len(tests) == 1 else _SET_UP_SECONDS
