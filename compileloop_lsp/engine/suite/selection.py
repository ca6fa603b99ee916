"""Which tests to run, in what order, and whether they can run before a build."""

import re
from collections.abc import Collection, Iterable

from compileloop_lsp.core.report import Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.suite.board import NOWHERE, Board
from compileloop_lsp.engine.suite.parts import is_resource
from compileloop_lsp.system.stamps import still_holds

SLOW_SECONDS = 5.0  # for one test, with the set-up of its class
SAVE_SECONDS = 15.0  # for all that one save runs at once
_UNKNOWN_SECONDS = 0.1
_PLACEHOLDER = re.compile(rb"\$\{|@[\w.-]+@")


def fits_the_worker(saved: Snapshot, built: Report | None) -> bool:
    """It stands on what the last build found."""
    return bool(built and saved.files and still_holds(built) and not _needs_a_build(saved, built))


def _needs_a_build(saved: Snapshot, built: Report) -> bool:
    """Whether a file has changed from which the build makes something: its own files, or a filtered resource."""
    layout = built.layout

    def is_plain(path: str) -> bool:
        module, file = layout.module_of(path), saved.files.get(path)
        if module and is_resource(path, module):
            return path not in module.test_setup.built_resources and not (
                file and _PLACEHOLDER.search(file.read())
            )
        return path.endswith(layout.source_suffix)

    return not layout.modules or not all(map(is_plain, saved.paths_differing_from(built.snapshot)))


def affected(board: Board, saved: Snapshot, typed: Snapshot) -> list[TestId]:
    return [
        test
        for test, declared in board.tests(saved).items()
        if not (board.holds(test, saved) or board.holds(test, typed))
        and not board.roster.is_left_out(declared, saved)
    ]


def unmapped(board: Board, saved: Snapshot) -> list[TestId]:
    """Those with a result from the build, whose lines the worker has yet to learn."""
    return [
        test
        for test in board.tests(saved)
        if (record := board.records.get(test))
        and not (record.is_mapped or test in board.for_the_tool)
        and board.holds(test, saved)
        and not any(failure.kind for failure in record.failures)
    ]


def in_order(board: Board, tests: Iterable[TestId], saved: Snapshot) -> list[TestId]:
    """Failing ones first, then those that ran an edited file, the quickest first. With the tests that they need."""
    declared = board.tests(saved)
    chosen = declared.keys() & tests
    suites = {test.suite for test in chosen if declared[test].needs_its_suite}
    chosen |= {t for t, d in declared.items() if t.suite in suites and not board.roster.is_left_out(d, saved)}

    def urgency(test: TestId) -> tuple[bool, bool, float, TestId]:
        record, is_near = board.records.get(test), True
        if record and record.trace and record.holds_for is not NOWHERE:
            is_near = bool(record.trace.parts & board.change(record.holds_for, saved).files)
        return not (record and record.status is TestStatus.FAILED), not is_near, _cost(board, test), test

    return sorted(chosen, key=urgency)


def quick(board: Board, tests: list[TestId], saved: Snapshot, overran: Collection[TestId]) -> list[TestId]:
    """Those of `tests` that a save can wait for."""
    declared, chosen, begun, total = board.tests(saved), list[TestId](), set[str](), 0.0
    slow = {test for test in tests if test in overran or _cost(board, test) > SLOW_SECONDS}
    held_up = {test.suite for test in slow if declared[test].needs_its_suite}
    for test in (test for test in tests if test not in slow and test.suite not in held_up):
        if test.suite in begun or total < SAVE_SECONDS:
            total += board.seconds.get(test, 0) + board.set_up_seconds.get(test, 0) * (
                test.suite not in begun
            )
            begun.add(test.suite)
            chosen.append(test)
    return chosen


def by_class(tests: Iterable[TestId]) -> list[list[TestId]]:
    """A nested class stays with the one around it, whose set-up it shares."""
    classes: dict[tuple[str, str], list[TestId]] = {}
    for test in tests:
        classes.setdefault((test.module, test.suite.partition("$")[0]), []).append(test)
    return list(classes.values())


def _cost(board: Board, test: TestId) -> float:
    return board.seconds.get(test, _UNKNOWN_SECONDS) + board.set_up_seconds.get(test, 0)
