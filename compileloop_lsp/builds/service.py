"""Every build of a project starts here: one runs at a time, none twice, and confined unless it need not be."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from compileloop_lsp.builds.own_effects import OwnEffects
from compileloop_lsp.builds.results import Key, Results, answers
from compileloop_lsp.builds.store import Store
from compileloop_lsp.builds.turns import POLL_SECONDS, Rank, Ticket
from compileloop_lsp.builds.waiting import with_waiting
from compileloop_lsp.builds.yielding import Attempt, StartOver
from compileloop_lsp.core.effects import Protection
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Category, Outcome, Report, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.stamps import still_holds

Progress = Callable[[str], None]
Selection = str | Sequence[TestId]  # a pattern of the user's, or tests by name
_MOST_ATTEMPTS = 3  # then a build is not paused any more
_foreground = ContextVar[Ticket | None]("foreground", default=None)


class Builder(Protocol):
    """Runs the build that it is given, confined if the snapshot is marked `altered`. Only the service calls it."""

    @property
    def tests_are_slow(self) -> bool: ...

    async def check(self, snapshot: Snapshot, /, tests: Tests, progress: Progress) -> Report: ...

    async def check_only(
        self, snapshot: Snapshot, /, only: Selection, tests: Tests, progress: Progress
    ) -> Report: ...

    def remember(self, report: Report) -> None:
        """Keep the layout of a whole build of the user's own code."""

    def forget(self) -> None:
        """Have the next build reuse nothing of earlier ones."""


@dataclass(frozen=True)
class _Order:
    snapshot: Snapshot
    tests: Tests
    is_confined: bool
    only: Selection | None = None
    is_asked: bool = True


@dataclass(eq=False)
class _Build:
    order: _Order
    key: Key
    task: asyncio.Task[Report] = field(init=False)
    watchers: list[Progress] = field(default_factory=list)
    rank: Rank = Rank.BACKGROUND  # rises once somebody waits for it
    attempts: int = 0  # that were paused
    has_begun: bool = False
    is_unguarded: bool = False  # it was to be confined, and this system cannot do that
    is_given_up: bool = False  # by the user

    def tell(self, step: str) -> None:
        for watcher in self.watchers:
            watcher(step)


def _quietly(step: str) -> None:
    pass


class BuildService:
    """Equal requests share a build. It ends once nobody waits for it, unless its tests may have to clean up."""

    def __init__(self, root: Path, builder: Builder, machine: Machine, store: Store | None = None) -> None:
        # Whether the user lets this project's tests reach outside their copy when nobody asked for them.
        self.is_agreed: Callable[[], bool] = lambda: False
        self._root, self._builder, self._machine = root, builder, machine
        self._own_effects, self._results = OwnEffects(root), Results(store or Store())
        self._builds: list[_Build] = []
        self._turns: list[Ticket] = []  # of tests without a build
        self._foreground: list[Ticket] = []

    async def check(self, snapshot: Snapshot, tests: Tests, progress: Progress) -> Report:
        """A build that somebody asked for. Only the user's own saved code runs unconfined."""
        return await self._answer(_Order(snapshot, tests, snapshot.altered), progress)

    async def check_in_background(self, snapshot: Snapshot, tests: Tests, progress: Progress) -> Report:
        """As `check`, but nobody waits for it yet."""
        return await self._answer(_Order(snapshot, tests, snapshot.altered, is_asked=False), progress)

    async def check_unasked(self, snapshot: Snapshot, tests: Tests, progress: Progress) -> Report:
        """Confined until the user has agreed. Where nothing confines, it only compiles until then."""
        return await self._answer(await self._unasked(snapshot, tests), progress)

    async def check_only(self, snapshot: Snapshot, only: Selection, progress: Progress = _quietly) -> Report:
        """Some tests, on request. Nothing remembers the result, so it can never pass for a whole one."""
        selection = only if isinstance(only, str) else tuple(only)
        return await self._answer(_Order(snapshot, Tests.ALL, snapshot.altered, selection), progress)

    async def check_only_unasked(self, snapshot: Snapshot, only: Sequence[TestId]) -> Report:
        order = await self._unasked(snapshot, Tests.QUICK, tuple(only))
        return with_waiting(await self._answer(order, _quietly))

    async def check_again(self, snapshot: Snapshot, tests: Tests, progress: Progress) -> Report:
        """To see whether a failure repeats. That is our own idea, so the build is confined."""
        order = _Order(snapshot, tests, is_confined=True)
        return await self._wait(self._start(order), progress)

    async def check_base(self, snapshot: Snapshot, progress: Progress) -> Report:
        """The commit that a change is judged against. It alone says what that change may do outside its copy."""
        if not self._own_effects.known:
            report = await self.check(snapshot, Tests.ALL, progress)
        elif (known := self._results.find(snapshot, Key(snapshot.id), Tests.ALL)) and not known.reused:
            report = known
        else:
            # Kept modules may bring along what only the change does, and a confined build hides what it is allowed.
            self._builder.forget()
            report = await self._wait(self._start(_Order(snapshot, Tests.ALL, is_confined=False)), progress)
        self._own_effects.start_over(report)
        return report

    def known(self, snapshot: Snapshot, tests: Tests) -> Report | None:
        """The result, if no build is needed for it."""
        found = (self._results.find(snapshot, key, tests) for key in self._keys_that_answer(snapshot))
        report = next(filter(None, found), None)
        return report and _of(snapshot, report)

    def forget(self) -> None:
        self._results.forget()
        self._builder.forget()

    async def may_test_unasked(self, snapshot: Snapshot) -> bool:
        return await self.confines() or await self._may_run_freely(snapshot)

    async def confines(self) -> bool:
        """Whether altered or unsaved code can run without a click."""
        return (await self._machine.protection()).guards_files_and_servers

    @property
    def is_building(self) -> bool:
        return bool(self._builds)

    @property
    def is_wanted(self) -> bool:
        """Whether somebody, also in another process, waits for a turn that was taken in the background."""
        return any(ticket.is_outranked for ticket in self._turns)

    @asynccontextmanager
    async def turn(
        self, progress: Progress = _quietly, *, background: bool = False, is_asked: bool = True
    ) -> AsyncIterator[None]:
        """For tests that run without a build. Builds stand still meanwhile, so none may be awaited inside.

        Unless it `is_asked`, it waits for the builds that somebody asked for. In the `background`, for all.
        """
        if background and not self._is_in_foreground:
            rank = Rank.BACKGROUND
        elif not is_asked:
            rank = Rank.FOREGROUND
        else:
            rank = Rank.TESTS if await self.confines() else Rank.ASKED
        with Ticket(self._root, rank) as ticket:
            await self._wait_for_turn(ticket, progress)
            self._turns.append(ticket)
            try:
                yield
            finally:
                self._turns.remove(ticket)

    @asynccontextmanager
    async def foreground(self) -> AsyncIterator[None]:
        """For work that somebody waits for. Background builds stand still, unless it awaits them."""
        with Ticket(self._root, Rank.FOREGROUND) as ticket:
            outer = _foreground.get()
            _foreground.set(ticket)
            self._foreground.append(ticket)
            try:
                yield
            finally:
                self._foreground.remove(ticket)
                _foreground.set(outer)

    def give_up(self) -> bool:
        """On the user's word, no present build is left to end by itself. Returns whether one was."""
        for build in self._builds:
            build.is_given_up = True
        return sum(build.task.cancel() for build in self._builds if not build.watchers) > 0

    async def aclose(self) -> None:
        self.give_up()
        if tasks := [build.task for build in self._builds if not build.watchers]:
            await asyncio.wait(tasks)

    @property
    def _is_in_foreground(self) -> bool:
        return _foreground.get() in self._foreground

    async def _may_run_freely(self, snapshot: Snapshot) -> bool:
        is_switched_off = await self._machine.protection() is Protection.SWITCHED_OFF
        return not snapshot.altered and (is_switched_off or self.is_agreed())

    async def _unasked(self, snapshot: Snapshot, tests: Tests, only: Selection | None = None) -> _Order:
        is_free = await self._may_run_freely(snapshot)
        if not is_free and not await self.confines():
            if snapshot.altered and not self.known(snapshot, tests):
                raise InfrastructureError(
                    "This system cannot confine code, so altered or unsaved code runs only on request."
                )
            return _Order(snapshot, Tests.NONE, snapshot.altered, only, is_asked=False)
        order = _Order(snapshot, tests, not is_free, only, is_asked=False)
        if tests is Tests.QUICK and self._may_reach_outside(order):  # so it must never be cut short
            is_too_slow = self._builder.tests_are_slow and not only
            return replace(order, tests=Tests.NONE if is_too_slow else Tests.ALL)
        return order

    def _may_reach_outside(self, order: _Order) -> bool:
        """As far as the user's choices tell."""
        if self._machine.lets_confined_code_out:
            return True
        return not order.is_confined and self.is_agreed()

    def _must_end_by_itself(self, build: _Build) -> bool:
        if build.is_given_up or not build.has_begun or build.order.tests is Tests.NONE:
            return False
        may_use_data = build.is_unguarded or self._may_reach_outside(build.order)
        return may_use_data or self._machine.is_using_outside_data()

    def _confined(self, key: Key) -> Key:
        return replace(key, allowed=self._own_effects.allowed)

    def _keys_that_answer(self, snapshot: Snapshot, only: Selection | None = None) -> list[Key]:
        """A confined build that was refused nothing answers for an unconfined one, but never the reverse."""
        key = Key(snapshot.id, only=only)
        return [self._confined(key)] if snapshot.altered else [key, self._confined(key)]

    async def _answer(self, order: _Order, progress: Progress) -> Report:
        snapshot = order.snapshot
        while order.only or not (report := self.known(snapshot, order.tests)):
            keys = self._keys_that_answer(snapshot, order.only)
            running = (build for build in self._builds if build.key in keys and not build.task.cancelling())
            if not (joined := next(running, None)):
                return await self._wait(self._start(order), progress, is_asked=order.is_asked)
            report = await self._wait(joined, progress, is_asked=order.is_asked)
            is_same = (joined.order.tests, joined.order.is_confined) == (order.tests, order.is_confined)
            if answers(report, order.tests) or (is_same and still_holds(report)):
                break
        return _of(snapshot, report)

    def _start(self, order: _Order) -> _Build:
        key = Key(order.snapshot.id, only=order.only)
        build = _Build(order, self._confined(key) if order.is_confined else key)
        build.task = asyncio.create_task(self._run(build))
        build.task.add_done_callback(partial(self._ended, build))
        self._builds.append(build)
        return build

    def _ended(self, build: _Build, task: asyncio.Task[Report]) -> None:
        self._builds.remove(build)
        if not task.cancelled():
            task.exception()  # nobody may be left to hear of it

    async def _wait(self, build: _Build, progress: Progress, *, is_asked: bool = True) -> Report:
        if is_asked or self._is_in_foreground:
            build.rank = min(build.rank, Rank.ASKED)
        build.watchers.append(progress)
        try:
            return await asyncio.shield(build.task)
        finally:
            build.watchers.remove(progress)
            if not build.watchers and not self._must_end_by_itself(build):
                build.task.cancel()
                # Gradle can take seconds to give up, and the tests of the next save are waiting.
                if is_asked or not build.order.only:
                    await asyncio.wait([build.task])  # until its processes are gone

    async def _wait_for_turn(
        self, ticket: Ticket, progress: Progress, rank: Callable[[], Rank] | None = None
    ) -> None:
        if ticket.take():
            return
        if any(build.has_begun and not build.watchers for build in self._builds):
            progress("waiting for earlier tests to end, since they may have to clean up")
        elif not (self._turns or self._foreground or any(build.has_begun for build in self._builds)):
            progress("waiting for another CompileLoop to finish its build")
        while not ticket.take():
            await asyncio.sleep(POLL_SECONDS)
            ticket.raise_to(rank() if rank else ticket.rank)

    async def _run(self, build: _Build) -> Report:
        order = build.order
        while True:
            report, was_paused = await self._attempt(build, order)
            if not was_paused or await self._stands_without_a_pause(build, report):
                break
        if not order.only:
            self._results.add(build.key, report)
        return report

    async def _stands_without_a_pause(self, build: _Build, report: Report) -> bool:
        """A test's own time limit goes on while it stands still, and so does that of a download."""
        doubted = [
            error for error in report.errors if error.category not in (Category.COMPILE, Category.STYLE)
        ]
        if not doubted or report.outcome is Outcome.TIMED_OUT:
            return True
        failed = {error.test for error in doubted if error.test}
        if build.order.only or not all(error.test for error in doubted):
            return False
        build.tell("running the failed tests again, since the build was paused")
        while True:
            again, was_paused = await self._attempt(build, replace(build.order, only=tuple(sorted(failed))))
            repeats = failed <= {error.test for error in again.errors}
            if not repeats or not was_paused:
                return repeats

    async def _attempt(self, build: _Build, order: _Order) -> tuple[Report, bool]:
        """Also returns whether it stood still for a while."""
        build.is_unguarded = order.is_confined and not await self.confines()
        is_harmless = order.is_confined and not build.is_unguarded and not self._may_reach_outside(order)
        while True:
            with suppress(StartOver), Ticket(self._root, build.rank) as ticket:
                await self._wait_for_turn(ticket, build.tell, lambda: build.rank)
                if not is_harmless and order.tests is not Tests.NONE:
                    build.rank = Rank.ASKED  # no other build may use its database meanwhile
                ticket.raise_to(build.rank if build.attempts < _MOST_ATTEMPTS else Rank.UNDISTURBED)
                build.has_begun = True
                attempt = Attempt(
                    order.snapshot, ticket, lambda: build.rank, lambda: not self._must_end_by_itself(build)
                )
                try:
                    report = await attempt.run(partial(self._build, build, order))
                except InfrastructureError:
                    if not attempt.pause.has_happened:
                        raise
                    build.attempts += 1
                else:
                    build.attempts += attempt.pause.has_happened
                    return report, attempt.pause.has_happened

    async def _build(self, build: _Build, order: _Order) -> Report:
        if order.is_confined and order is build.order:  # what it may do can have changed while it waited
            build.key = self._confined(build.key)
        if order.is_confined and not order.snapshot.altered:
            return await self._confine_own_code(order, build.tell)
        return await self._carry_out(order, order.snapshot, build.tell)

    async def _confine_own_code(self, order: _Order, progress: Progress) -> Report:
        as_altered = replace(order.snapshot, altered=True)
        report = await self._carry_out(order, as_altered, progress)
        if self._own_effects.learn_caches(report):
            report = await self._carry_out(order, as_altered, progress)
        report = replace(report, snapshot=order.snapshot)
        if not order.only:
            self._builder.remember(report)
        return report

    def _carry_out(self, order: _Order, snapshot: Snapshot, progress: Progress) -> Awaitable[Report]:
        if order.only:
            return self._builder.check_only(snapshot, order.only, order.tests, progress)
        return self._builder.check(snapshot, order.tests, progress)


def _of(snapshot: Snapshot, report: Report) -> Report:
    """The same text may have been a patch or unsaved when it was built."""
    return report if report.snapshot.altered == snapshot.altered else replace(report, snapshot=snapshot)
