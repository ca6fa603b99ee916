"""The one test worker. All who want it take turns by their urgency, and its answers go onto the board."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Set
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum

from compileloop_lsp.core.effects import Action, Effect
from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Began, Declared, Discovery, Ran
from compileloop_lsp.engine.affected import selection
from compileloop_lsp.engine.affected.board import Board, RunMemory
from compileloop_lsp.engine.toolchain import Toolchain
from compileloop_lsp.system.secret_origins import secrets_of

_SET_UP_SECONDS = 15.0  # that a quick run waits for a class to be set up
_DISCOVERY_SECONDS = 120.0
_SET_UP_GRACE_SECONDS = 3.0  # to break into a set-up ends the JVM, and a cold one costs more than this
QUESTIONS_APART_SECONDS = 0.5  # a click asks several in a row, and others must not get in between
_NOTHING = Began(())

Patience = Callable[[Began], float]  # how long to wait for a test, or for the set-up of a class


class Urgency(IntEnum):
    IN_HAND = 0  # the test that is being written, and failing ones
    ASKED = 1
    SOON = 2  # the rest of a save, and what is prepared unasked
    LATER = 3


@dataclass(eq=False)
class Run:
    """Some tests for the worker, and what has become of them."""

    snapshot: Snapshot
    waiting: dict[TestId, None]  # in order. Each leaves with its last answer
    patience: Patience
    urgency: Urgency
    in_hand: Set[TestId] = frozenset()  # until these have answered, it gives way to nobody
    awaited: Set[TestId] = frozenset()  # these run even when its time is up
    seconds: float = math.inf  # what is left of its time. No class begins after that
    heard: Callable[[Ran], object] = lambda ran: None  # each answer that the board has taken
    stops_at: Callable[[Ran], bool] = lambda ran: False
    expects: Callable[[Ran], bool] = lambda ran: False  # a failure that no new JVM need confirm

    busy: Began = _NOTHING
    answers: dict[TestId, Ran] = field(default_factory=dict)
    doubted: dict[TestId, None] = field(default_factory=dict)  # the worker's word is not enough
    late: set[TestId] = field(default_factory=set)  # they outlasted the patience
    cut: set[TestId] = field(default_factory=set)  # its time was up before them
    stopped: set[TestId] = field(default_factory=set)

    @property
    def rank(self) -> Urgency:
        return self.urgency if self.waiting.keys().isdisjoint(self.in_hand) else Urgency.IN_HAND

    def leave_out(self, tests: Set[TestId]) -> set[TestId]:
        left_out = self.waiting.keys() & tests
        self.waiting = {test: None for test in self.waiting if test not in left_out}
        return left_out


class Worker:
    def __init__(self, tools: Toolchain, board: Board, time_limit: Callable[[], float]) -> None:
        self._tools, self._board, self.time_limit = tools, board, time_limit
        self._queue: list[Run] = []
        self._holder: tuple[Run, asyncio.Timeout] | None = None
        self._is_free = asyncio.Event()
        self._asked_at = -math.inf  # when the last run ended that somebody waited for

    @property
    def is_wanted(self) -> bool:
        return bool(self._queue)

    def briefly(self, busy: Began) -> float:
        """The patience of one who waits for quick tests."""
        if busy.is_set_up or len(busy.tests) != 1:
            return _SET_UP_SECONDS
        return selection.SLOW_SECONDS + self._board.seconds.get(busy.tests[0], 0)

    async def run(self, run: Run) -> None:
        """Tests whose code does not compile stay `waiting`."""
        while run.waiting:
            with suppress(TimeoutError):  # it has given way
                async with self._turn(run):
                    if await self._to_its_end(run):
                        return

    async def discover(self, snapshot: Snapshot, module: str, urgency: Urgency) -> None:
        layout, found = self._board.layout, None
        while not found:
            with suppress(TimeoutError):
                async with self._turn(Run(snapshot, {}, self.briefly, urgency)):
                    found = await self._discovered(snapshot, module)
        gap = found.gap and secrets_of(snapshot, layout).in_message(found.gap)
        self._board.roster.take_discovery(module, snapshot, replace(found, gap=gap))
        self._board.has_news = True

    async def _discovered(self, snapshot: Snapshot, module: str) -> Discovery:
        try:
            async with asyncio.timeout(_DISCOVERY_SECONDS):
                return await self._tools.on_save.discover(snapshot, self._board.layout, module)
        except TimeoutError:
            return Discovery(gap=f"looking for them took more than {_DISCOVERY_SECONDS:g} s")

    @asynccontextmanager
    async def _turn(self, run: Run) -> AsyncIterator[None]:
        """Raises TimeoutError if a more urgent run has taken the worker away."""
        await self._wait_for_turn(run)
        try:
            async with asyncio.timeout(None) as clock:
                self._holder = run, clock
                async with self._tools.builds.turn(background=run.urgency is Urgency.LATER):
                    yield
        finally:
            self._holder, run.busy = None, _NOTHING
            self._asked_at = time.monotonic() if run.urgency is Urgency.ASKED else self._asked_at
            self._is_free.set()

    async def _wait_for_turn(self, run: Run) -> None:
        self._queue.append(run)
        try:
            while True:
                pause = self._asked_at + QUESTIONS_APART_SECONDS - time.monotonic()
                if self._holder or min(self._queue, key=lambda each: each.rank) is not run:
                    self._give_way()
                    self._is_free.clear()
                    await self._is_free.wait()
                elif run.rank > Urgency.ASKED and pause > 0:
                    await asyncio.sleep(pause)
                else:
                    return
        finally:
            self._queue.remove(run)
            self._is_free.set()

    def _give_way(self) -> None:
        """Where nothing confines tests, none is cut short, since it may have to clean up."""
        if self._holder and self.is_wanted and self._board.outside.worker_is_confined:
            run, clock = self._holder
            if min(other.rank for other in self._queue) < run.rank and not clock.expired():
                grace = _SET_UP_GRACE_SECONDS if run.busy.is_set_up else 0
                clock.reschedule(min(asyncio.get_running_loop().time() + grace, clock.when() or math.inf))

    def _is_wanted_elsewhere(self) -> bool:
        return self._tools.builds.is_wanted and self._board.outside.worker_is_confined

    async def _to_its_end(self, run: Run) -> bool:
        """False if it broke off, and the rest of `run` is to follow."""
        board, snapshot = self._board, run.snapshot
        declared, memory = board.tests(snapshot), RunMemory()
        secrets, last = secrets_of(snapshot, board.layout), None
        events = self._tools.on_save.run(snapshot, board.layout, list(run.waiting))
        try:
            async with aclosing(events), asyncio.timeout(self.time_limit()) as clock:
                async for event in events:
                    # Compiling and starting the worker do not count.
                    run.seconds -= time.monotonic() - last if last else 0
                    last = time.monotonic()
                    if isinstance(event, Began):
                        is_next_class = len(selection.by_class([*run.busy.tests[:1], *event.tests[:1]])) > 1
                        if is_next_class and run.seconds < 0 and self._cut_short(run):
                            return False
                        if is_next_class and run.urgency is Urgency.LATER and self._is_wanted_elsewhere():
                            return False
                        run.busy = event
                    elif self._take(secrets.in_ran(event), run, declared[event.test], memory):
                        return False
                    self._give_way()
                    # As while the next module's JVM starts.
                    is_between = run.waiting.keys().isdisjoint(run.busy.tests)
                    patience = self.time_limit() if is_between else run.patience(run.busy)
                    clock.reschedule(asyncio.get_running_loop().time() + patience)
        except TimeoutError:
            run.late |= run.leave_out(set(run.busy.tests) & run.waiting.keys() or set(run.waiting))
            run.seconds -= time.monotonic() - last if last else 0
            if run.seconds < 0:
                self._cut_short(run)
            return False
        return True

    def _cut_short(self, run: Run) -> bool:
        """A failure that has been told still gets its last word."""
        failing = [test for test, ran in run.answers.items() if ran.failures and test in run.waiting]
        cut = run.leave_out(_other_classes(run, [*failing, *run.in_hand, *run.awaited]))
        run.cut |= cut
        return bool(cut)

    def _take(self, ran: Ran, run: Run, test: Declared, memory: RunMemory) -> bool:
        """Whether the run stops here. Its class goes on, since a used worker may be to blame for a failure."""
        board = self._board
        run.answers[ran.test] = ran
        if ran.is_last or run.expects(ran):
            run.waiting.pop(ran.test, None)
        if reaches_outside(ran.refused):
            run.doubted[ran.test] = None
            if not run.snapshot.altered:
                board.outside.add(test, run.snapshot, ran.refused)
                board.suspects.pop(ran.test, None)
        elif board.take_run(ran, run.snapshot, test, memory):
            run.doubted.pop(ran.test, None)
            run.heard(ran)
        else:
            run.doubted[ran.test] = None
        if not board.outside.worker_is_confined:
            return False
        if not run.stops_at(ran):
            return not run.waiting and not ran.is_last
        stopped = run.leave_out(_other_classes(run, [ran.test]))
        run.stopped |= stopped
        return bool(stopped)


def reaches_outside(refused: tuple[Effect, ...]) -> bool:
    """A confined build may create temporary files, which the worker may not."""
    return any(effect.action is not Action.CREATE for effect in refused)


def _other_classes(run: Run, tests: list[TestId]) -> set[TestId]:
    kept = {(test.module, test.suite) for test in tests}
    return {test for test in run.waiting if (test.module, test.suite) not in kept}
