"""Each test's state and failures, as they lie in the text that the user has now."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from compileloop_lsp.core.causes import folded
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.report import Location, Problem, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Declared
from compileloop_lsp.engine.affected.board import Board, Record
from compileloop_lsp.engine.affected.failures import placed_in

Result = Literal["passed", "failed", "skipped"]
State = Literal["not run", "running", "outdated", "waiting", "does not compile", "cancelled"] | Result

_RESULTS: dict[TestStatus | None, Result] = {
    TestStatus.PASSED: "passed",
    TestStatus.FLAKY: "passed",
    TestStatus.FAILED: "failed",
    TestStatus.SKIPPED: "skipped",
    TestStatus.ABORTED: "skipped",
}
_MOST_EDITS = 3
_LONGEST_ARGUMENTS = 80


@dataclass(frozen=True)
class Shown:
    declared: Declared
    state: State
    last: Result | None
    seconds: float | None
    failures: tuple[tuple[Problem, str], ...]  # each with the test's arguments
    is_left_out: bool  # by the build
    output: str = ""
    is_outdated: bool = False  # `last` is not of the present text, whatever `state` is


def shown(board: Board, now: Snapshot, held: Mapping[TestId, State], *, libraries_hold: bool) -> list[Shown]:
    """`held` has the states that come before a result."""
    failures_of = placed_in(now)
    change_since = cache(lambda before: UserChange(before, now, board.layout))
    edited_lines = cache(lambda before, path: change_since(before).lines(path))

    def edits_run_by(record: Record) -> Iterator[Location]:
        if record.trace and record.passed_on:
            footprint = record.trace.footprint
            for path in change_since(record.passed_on).paths:
                ran = board.cutter.lines(now, path, footprint)
                for line in sorted(edited_lines(record.passed_on, path) & ran):
                    yield Location(
                        path, now.lines(path).code_span(line), "The test ran this edit", suspect=True
                    )

    def show(test: Declared) -> Shown:
        holding = board.record(test.test, now)
        record = holding or board.records.get(test.test)
        last = _RESULTS.get(record.status) if record else None
        holds = libraries_hold and holding
        state: State = "not run" if not last else last if holds else "outdated"
        failures = []
        if record and record.failures:
            places = list(edits_run_by(record))[:_MOST_EDITS] if holds else []
            for failure in failures_of(record):
                arguments = record.arguments.get(failure.test.plain_name, "") if failure.test else ""
                failures.append((_with_places(failure, places), arguments))
        seconds, is_left_out = board.seconds.get(test.test), board.roster.is_left_out(test, now)
        output = record.output if record else ""
        state = held.get(test.test, state)
        return Shown(test, state, last, seconds, (*failures,), is_left_out, output, is_outdated=not holds)

    return list(map(show, board.tests(now).values()))


def problems_of(tests: list[Shown], now: Snapshot) -> list[Problem]:
    """One for each cause. Those that are true of the present text lead."""
    found: dict[TestId | None, tuple[Problem, str, bool]] = {}
    for test in sorted((test for test in tests if test.failures), key=lambda test: test.is_outdated):
        for failure, arguments in test.failures:
            if failure.path in now.files:
                found.setdefault(failure.test, (failure, arguments, test.is_outdated))
    return [worded(p, *found[p.test][1:]) for p in folded(failure for failure, _, _ in found.values())]


def worded(failure: Problem, arguments: str, is_outdated: bool = False) -> Problem:
    headline, newline, rest = failure.message.partition("\n")
    if arguments := " ".join(arguments.split()):
        cut = "…" * (len(arguments) > _LONGEST_ARGUMENTS)
        headline = f"With {arguments[:_LONGEST_ARGUMENTS]}{cut}: {headline}"
    mark = " (outdated: not run since your last edit)" * is_outdated
    return replace(failure, message=f"{headline}{mark}{newline}{rest}")


def _with_places(failure: Problem, places: list[Location]) -> Problem:
    named = {(failure.path, failure.span), *((p.path, p.span) for p in failure.related if p.suspect)}
    return replace(failure, related=(*(p for p in places if (p.path, p.span) not in named), *failure.related))
