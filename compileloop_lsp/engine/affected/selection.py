"""Which tests to run, and in what order."""

from collections.abc import Collection, Iterable
from functools import cache, partial

from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Declared
from compileloop_lsp.engine.affected.board import Board
from compileloop_lsp.engine.affected.roster import NOWHERE

SLOW_SECONDS = 5.0  # for one test, with the set-up of its class
INSTANT_SECONDS = 0.1  # likewise
_UNKNOWN_SECONDS = INSTANT_SECONDS
_WARM_UP_SECONDS = 15.0
_MOST_NAMES = 20
_FAR = 2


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
        if (record := board.record(test, saved))
        and not (record.is_mapped or test in board.for_the_tool)
        and not any(failure.kind for failure in record.failures)
    ]


def reached(board: Board, test: TestId, since: Snapshot, now: Snapshot) -> bool:
    """Whether the differences between the two texts can affect it."""
    if before := board.record(test, since):
        return board.record(test, now) is not before
    return not board.is_unchanged(test.module, since, now)


def in_hand(board: Board, tests: Iterable[TestId], saved: Snapshot) -> set[TestId]:
    """Those that the user is working on: new ones, and those whose own text has changed."""
    declared = board.tests(saved)

    def is_being_written(test: Declared) -> bool:
        record = board.records.get(test.test)
        if not record:
            return board.roster.is_new(test.test)
        if not test.path or not test.span or record.holds_for is NOWHERE:
            return False
        change = board.change(record.holds_for, saved)
        if not change.files >> board.cutter.number(test.path) & 1:
            return False
        line = saved.lines(test.path).line_of(test.span.start)
        return bool(change.parts & board.cutter.functions_at(saved, test.path, line))

    return {test for test in tests if test in declared and is_being_written(declared[test])}


def failing(board: Board, tests: Iterable[TestId]) -> set[TestId]:
    return {t for t in tests if (record := board.records.get(t)) and record.status is TestStatus.FAILED}


def in_order(
    board: Board, tests: Iterable[TestId], now: Snapshot, since: Snapshot, first: Collection[TestId] = ()
) -> list[TestId]:
    """The one being written, failing ones, then the nearest, the quickest first. With the tests that they need.

    For a test that has no result, the edits are those `since` that text.
    """
    declared = board.tests(now)
    chosen = declared.keys() & tests
    suites = {test.suite for test in chosen if declared[test].needs_its_suite}
    chosen |= {t for t, d in declared.items() if t.suite in suites and not board.roster.is_left_out(d, now)}
    written, failed = {*first, *in_hand(board, chosen, now)}, failing(board, chosen)
    beside_a_failure = {test.suite for test in failing(board, declared)}
    edited = cache(lambda before: [_stem(path) for path in now.paths_differing_from(before)[:_MOST_NAMES]])

    @cache
    def by_names(path: str | None, before: Snapshot) -> int:
        """Without a map: the edited file, a test named after it, one that mentions it, and the rest."""
        if not path or not (names := edited(before)):
            return _FAR
        if any(name.lower() in _stem(path).lower() for name in names):
            return 0
        text = now.files[path].read() if path in now.files else b""
        return 1 if any(name.encode(errors="replace") in text for name in names) else _FAR

    def distance(test: TestId) -> int:
        record = board.records.get(test)
        before = record.holds_for if record and record.holds_for is not NOWHERE else since
        if record and record.trace and not record.trace.parts & board.change(before, now).files:
            return _FAR + 1
        return 0 if test.suite in beside_a_failure else by_names(declared[test].path, before)

    return sorted(chosen, key=lambda t: (t not in written, t not in failed, distance(t), cost(board, t), t))


def slow(board: Board, tests: list[TestId], now: Snapshot, overran: Collection[TestId] = ()) -> set[TestId]:
    """With the tests that cannot run without them."""
    declared = board.tests(now)
    found = {test for test in tests if test in overran or cost(board, test) > SLOW_SECONDS}
    held_up = {test.suite for test in found if declared[test].needs_its_suite}
    return found | {test for test in tests if test.suite in held_up}


def longer_beyond(board: Board, tests: list[TestId], now: Snapshot, seconds: float) -> set[TestId]:
    """Of those that take more than an instant, all but the first few seconds' worth. None if that saves too little."""
    declared, units = board.tests(now), dict[object, list[TestId]]()
    for test in tests:
        units.setdefault(test.suite if declared[test].needs_its_suite else test, []).append(test)
    longer = [unit for unit in units.values() if any(cost(board, test) > INSTANT_SECONDS for test in unit)]
    left, taken = [test for unit in longer for test in unit], 0
    if _seconds_of(board, left) <= seconds:
        return set()
    for unit in longer:
        if _seconds_of(board, left[:taken]) >= seconds:
            break
        taken += len(unit)
    return set(left[taken:]) if _seconds_of(board, left[taken:]) > seconds else set()


def within(board: Board, tests: Iterable[TestId], seconds: float) -> list[TestId]:
    """The first of `tests`, as far as their times are known. A class that has begun is not cut short."""
    chosen, begun, total = list[TestId](), set[str](), 0.0
    for test in tests:
        if test.suite in begun or total < seconds:
            total += board.seconds.get(test, 0)
            total += 0 if test.suite in begun else board.set_up_seconds.get(test, 0)
            begun.add(test.suite)
            chosen.append(test)
    return chosen


def to_warm_up(board: Board, saved: Snapshot) -> list[TestId]:
    """One of each class, the dearest first: those load the libraries that would make the next run slow."""
    mapped = (t for t in board.tests(saved) if (r := board.record(t, saved)) and r.trace and not r.failures)
    quick = [test for test in mapped if board.seconds.get(test, 0) < SLOW_SECONDS]
    dearest = (max(tests, key=partial(cost, board)) for tests in by_class(quick))
    return within(board, sorted(dearest, key=partial(cost, board), reverse=True), _WARM_UP_SECONDS)


def by_class(tests: Iterable[TestId]) -> list[list[TestId]]:
    """A nested class stays with the one around it, whose set-up it shares."""
    classes: dict[tuple[str, str], list[TestId]] = {}
    for test in tests:
        classes.setdefault((test.module, test.suite.partition("$")[0]), []).append(test)
    return list(classes.values())


def cost(board: Board, test: TestId) -> float:
    return board.seconds.get(test, _UNKNOWN_SECONDS) + board.set_up_seconds.get(test, 0)


def _seconds_of(board: Board, tests: list[TestId]) -> float:
    set_ups = {test.suite: board.set_up_seconds.get(test, 0) for test in tests}
    return sum(board.seconds.get(test, 0) for test in tests) + sum(set_ups.values())


def _stem(path: str) -> str:
    return file_name(path).partition(".")[0] or path
