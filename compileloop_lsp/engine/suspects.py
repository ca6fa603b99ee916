"""The likeliest lines of failing tests, from the test map, so that no test need run again."""

from collections.abc import Sequence
from dataclasses import replace

from compileloop_lsp.core.affected import Tested
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.report import Problem, Report, TestId, TestStatus
from compileloop_lsp.core.runner import Line, Result, Status, Test
from compileloop_lsp.core.warm_run import WarmRun
from compileloop_lsp.engine.affected.parts import union
from compileloop_lsp.engine.codebase import Codebase
from compileloop_lsp.search.baseline import Baseline
from compileloop_lsp.search.location import reasons_for, suspect_lines, with_suspects

_MOST_EXPLAINED = 3
_STATUSES = {TestStatus.PASSED: Status.PASSED, TestStatus.FAILED: Status.FAILED}


async def explained(project: Codebase, found: Report | WarmRun, errors: Sequence[Problem]) -> list[Problem]:
    """`errors` are some of those found. The first few get their suspects."""
    if isinstance(found, Report):
        return (await project.locate(replace(found, problems=tuple(errors)))).errors
    tested = found.tested
    test_of = {id(failure): test for test, result in tested.results.items() for failure in result.failures}
    failing = [test_of[id(error)] for error in errors[:_MOST_EXPLAINED] if id(error) in test_of]
    records = {test: project.tests.board.record(test, tested.snapshot) for test in failing}
    if unmapped := [test for test, record in records.items() if not (record and record.is_mapped)]:
        await project.tests.run(tested.snapshot, unmapped, asked=True)  # only a build has run them
    baseline = _baseline(project, tested, failing)
    committed = await project.change_behind(tested.snapshot, tuple(errors)) if failing else None

    def located(error: Problem) -> Problem:
        test = test_of.get(id(error))
        if not test or test not in failing or (own := _as_run(test)) not in baseline.results:
            return error
        passed_on, now = tested.results[test].passed_on, tested.snapshot
        change = UserChange(passed_on or (committed.before if committed else now), now, project.layout)
        scores = suspect_lines(baseline, own, error, project.tools.language, change)
        return with_suspects(error, scores, now, reasons_for(scores, baseline, error, change))

    return [*map(located, errors[:_MOST_EXPLAINED]), *errors[_MOST_EXPLAINED:]]


def _baseline(project: Codebase, tested: Tested, failing: Sequence[TestId]) -> Baseline:
    """Of each test, only the lines that one of `failing` ran too."""
    board, now = project.tests.board, tested.snapshot
    footprints = {}
    for test, result in tested.results.items():
        if result.status in _STATUSES and (record := board.record(test, now)) and record.trace and failing:
            footprints[test] = record.trace.footprint
    suspect = union(footprints[test] for test in failing if test in footprints)
    paths = {number: path for (path, _), number in board.cutter.numbers.items() if number in suspect}
    lines: dict[tuple[int, int], list[Line]] = {}  # by part, and the bits of its lines that ran

    def lines_of(part: int, bits: int) -> list[Line]:
        if (part, bits) not in lines:
            path = paths[part]
            own = board.cutter.lines(now, path, {part: bits}) if project.layout.is_main(path) else ()
            lines[part, bits] = [(path, line) for line in own]
        return lines[part, bits]

    results = {}
    for test, footprint in footprints.items():
        ran = (
            line
            for part in footprint.keys() & suspect
            for line in lines_of(part, footprint[part] & suspect[part])
        )
        results[_as_run(test)] = Result(_STATUSES[tested.results[test].status], counts=dict.fromkeys(ran, 1))
    return Baseline(results)


def _as_run(test: TestId) -> Test:
    return Test(f"{test.module}/{test.suite}", test.name)
