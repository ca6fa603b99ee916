"""Each test's state and failures, as they lie in the text that the user has now."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from compileloop_lsp.core.causes import folded
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.compare import follow
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Location, Problem, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Declared
from compileloop_lsp.engine.suite.board import Board, Record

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


def shown(board: Board, now: Snapshot, held: Mapping[TestId, State], *, libraries_hold: bool) -> list[Shown]:
    """`held` has the states that come before a result."""

    @cache
    def edits(before: Snapshot) -> Patch:
        paths = (p for p in now.paths_differing_from(before) if p in failing_paths and p in now.files)
        return Patch.from_texts(before, {path: now.text(path) for path in paths if path in before.files})

    failing_paths = {
        path
        for record in board.records.values()
        for problem in record.failures
        for path in (problem.path, *(place.path for place in problem.related))
    }
    change_since = cache(lambda before: UserChange(before, now, board.layout))
    edited_lines = cache(lambda before, path: change_since(before).lines(path))

    def edits_run_by(record: Record) -> Iterator[Location]:
        if record.trace and record.passed_on:
            for path in change_since(record.passed_on).paths:
                ran = (board.cutter.lines(now, path, f) for f in (record.trace.own, record.trace.shared))
                for line in sorted(edited_lines(record.passed_on, path) & set().union(*ran)):
                    yield Location(
                        path, now.lines(path).code_span(line), "The test ran this edit", suspect=True
                    )

    def show(test: Declared) -> Shown:
        record = board.records.get(test.test)
        last = _RESULTS.get(record.status) if record else None
        holds = libraries_hold and board.holds(test.test, now)
        state: State = "not run" if not last else last if holds else "outdated"
        failures = []
        if record and record.failures:
            places = list(edits_run_by(record))[:_MOST_EDITS] if holds else []
            for failure in record.failures:
                arguments = record.arguments.get(failure.test.plain_name, "") if failure.test else ""
                failures.append((_with_places(follow(failure, edits(record.ran_on)), places), arguments))
        seconds, is_left_out = board.seconds.get(test.test), board.roster.is_left_out(test, now)
        return Shown(test, held.get(test.test, state), last, seconds, (*failures,), is_left_out)

    return list(map(show, board.tests(now).values()))


def problems_of(tests: list[Shown], now: Snapshot) -> list[Problem]:
    """One for each cause. Those that are true of the present text lead."""
    found: dict[TestId | None, tuple[Problem, str, bool]] = {}
    for test in sorted((test for test in tests if test.failures), key=lambda test: test.state != test.last):
        for failure, arguments in test.failures:
            if failure.path in now.files:
                found.setdefault(failure.test, (failure, arguments, test.state != test.last))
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
