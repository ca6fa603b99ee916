"""What the editor is told of the tests: each one's state, and what they come to together."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Literal, get_args

from compileloop_lsp.core.report import Category, Problem, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.affected.board import Board
from compileloop_lsp.engine.session import Session
from compileloop_lsp.engine.suite.shown import Shown, State, problems_of, shown

# The most urgent first.
TestsState = Literal[
    "failed", "does not compile", "running", "cancelled", "not run", "outdated", "waiting", "passed"
]

_TELLING_SECONDS = 0.05
_AFTER_A_NUMBER = {"does not compile": "not compiled", "waiting": "waiting for your agreement"}


class View:
    def __init__(self, session: Session, board: Board, changed: Callable[[], None]) -> None:
        self._session, self._board, self._changed = session, board, changed
        self.is_ready = False  # once the sources have been read
        self._runs: list[set[TestId]] = []  # of each, the tests that have no result yet
        self.is_discovering = False
        self._cancelled: dict[TestId, Snapshot] = {}  # each with the text that it ran on
        self._shown: tuple[object, list[Shown]] | None = None
        self._telling: asyncio.TimerHandle | None = None

    @property
    def tests(self) -> list[Shown]:
        if not self.is_ready:
            return []
        session = self._session
        hold = session.project.tests.ground.libraries_hold()
        broken = self.broken_modules()
        about = session.current, id(session.project.layout), hold, session.builds_tests, broken
        if not self._shown or self._shown[0] != about:
            self._shown = about, shown(self._board, session.current, self._held(broken), libraries_hold=hold)
        return self._shown[1]

    @property
    def problems(self) -> list[Problem]:
        records = chain(self._board.records.values(), *self._board.others.values())
        has_failures = any(record.failures for record in records)
        return problems_of(self.tests, self._session.current) if has_failures else []

    @property
    def counts(self) -> Counter[str]:
        """By state, of the tests that the build runs."""
        return Counter(test.state for test in self.tests if test.last or not test.is_left_out)

    @property
    def state(self) -> TestsState:
        """Passed only if every test that the build would run is known, and none lacks a result."""
        session, counts = self._session, self.counts
        states: tuple[TestsState, ...] = get_args(TestsState)
        state = next((state for state in states if counts[state]), None)
        is_looking = self.is_discovering or session.builds_tests
        if not state:
            return "running" if is_looking else "not run"
        if state != "passed":
            return state
        if self._uncounted():
            return "running" if is_looking else "outdated" if session.unsaved else "not run"
        built = session.built
        is_cut_short = built and built.ran_tests and built is session.findings and not built.tested_everything
        return "not run" if is_cut_short else "passed"

    @property
    def summary(self) -> str | None:
        """None if there is nothing to count yet. As in the list of tests, a method is one test."""
        built, counts = self._session.built, self.counts
        if built and self._says_the_same(built):
            results = {test.declared.test: TestStatus(test.last) for test in self.tests if test.last}
            return replace(built, tests=results).summary
        if not any(counts[state] for state in ("passed", "failed", "waiting", "cancelled")):
            return None
        states = (state for state in (*get_args(TestsState), "skipped") if counts[state])
        tally = ", ".join(f"{counts[state]} {_AFTER_A_NUMBER.get(state, state)}" for state in states)
        return f"Tests: {tally}{self._what_may_be_missing()}"

    @property
    def running(self) -> set[TestId]:
        return set().union(*self._runs)

    @contextmanager
    def showing(self, tests: Iterable[TestId]) -> Iterator[set[TestId]]:
        """As running, each until it has `ended`. Gives those that have not."""
        self._runs.append(run := set(tests))
        self._cancelled = {test: text for test, text in self._cancelled.items() if test not in run}
        self.tell_at_once()
        try:
            yield run
        finally:
            self._runs = [other for other in self._runs if other is not run]
            self.tell_at_once()

    def ended(self, tests: Collection[TestId]) -> None:
        for run in self._runs:
            run.difference_update(tests)
        self.tell()

    def mark_cancelled(self) -> None:
        """What is running now. It stays so until an edit is in its reach, or the user runs it."""
        self.forget()
        running = [test.declared.test for test in self.tests if test.state == "running"]
        self._cancelled |= dict.fromkeys(running, self._session.disk)
        self.tell()

    def is_cancelled(self, test: TestId, now: Snapshot) -> bool:
        return test in self._cancelled and self._board.is_unchanged(test.module, self._cancelled[test], now)

    def take(self, built: Report) -> None:
        self.is_ready, self._shown = True, None
        if built.tested_everything:
            self._cancelled = {}

    def tell(self) -> None:
        """Soon, since hundreds of results may come in a second."""
        if not self._telling:
            delay = _TELLING_SECONDS * (1 + len(self._board.records) / 1000)
            self._telling = asyncio.get_running_loop().call_later(delay, self.tell_at_once)

    def tell_at_once(self) -> None:
        self.forget()
        self._changed()

    def forget(self) -> None:
        if self._telling:
            self._telling.cancel()
        self._shown = self._telling = None

    def _held(self, broken: frozenset[str]) -> dict[TestId, State]:
        """The states that come before a test's result."""
        session, board, now = self._session, self._board, self._session.current
        tests = list(session.project.tests.declared(now))
        open_tests = [test for test in tests if not board.has_result(test, now)]
        held: dict[TestId, State] = {t: "cancelled" for t in self._cancelled if self.is_cancelled(t, now)}
        if session.builds_tests:
            held |= dict.fromkeys(open_tests, "running")
        held |= dict.fromkeys(board.outside.waiting(open_tests), "waiting")
        if session.builds_tests and session.scheduler.is_active(jobs.ASKED_BUILD):
            held |= dict.fromkeys(tests, "running")
        held |= dict.fromkeys(self.running, "running")
        return held | {test: "does not compile" for test in tests if test.module in broken}

    def broken_modules(self) -> frozenset[str]:
        """Only in saved text: half-typed code seldom compiles, and its tests are merely outdated."""
        session = self._session
        report = session.findings if session.current.id == session.disk.id else None
        if not report or report.tested_everything:
            return frozenset()
        broken = {error.module for error in report.errors if error.category is Category.COMPILE}
        return frozenset(session.project.layout.with_dependents(broken))

    def _says_the_same(self, built: Report) -> bool:
        counts = self.counts
        is_whole = built is self._session.findings and built.tested_everything
        have_results = counts.keys() <= {"passed", "failed", "skipped"}
        return is_whole and have_results and bool(counts["failed"]) == bool(built.count(TestStatus.FAILED))

    def _what_may_be_missing(self) -> str:
        if not (uncounted := self._uncounted()):
            return ""
        found = self._board.roster.counts
        gaps = [found[module].gap for module in uncounted if module in found and found[module].gap]
        return f". The build may run more: {gaps[0]}" if gaps else ". The build may run more"

    def _uncounted(self) -> list[str]:
        return self._board.uncounted(self._session.current)
