"""What the warm compiler and the tests on save know of the user's code, in the form of a build's report."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from compileloop_lsp.core.affected import Result, Tested
from compileloop_lsp.core.compare import as_a_build_sees
from compileloop_lsp.core.outcome import Listener, Note, Verifying
from compileloop_lsp.core.report import Outcome, Problem, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.codebase import Codebase
from compileloop_lsp.loop.stand_in import NeedsBaseline, StandIn
from compileloop_lsp.runs.last_tests import LastTests
from compileloop_lsp.verdict.regression import Results


async def stand_in_for(
    project: Codebase, now: Snapshot, focus: Problem | None, last_tests: LastTests
) -> StandIn | None:
    """None unless they know of the problem. It runs no test."""
    if not project.layout.modules or not (compiled := await project.compile(now, None)):
        return None
    if compiled.errors:
        return StandIn(as_a_build_sees(compiled))
    if focus and not focus.test:
        return None
    tests, function_of = project.tests, project.tools.finder.function_of
    await tests.ready(now)
    tested = tests.known(now)
    target = function_of(focus.test) if focus and focus.test else next(iter(tested.failed), None)
    if not target or target not in tested.failed or not tested.results[target].failures:
        return None
    return _of_tests(compiled, tested, tests.declared(now), last_tests.recall(compiled), function_of)


def tell_of_new_failure(before: Report, need: NeedsBaseline, emit: Listener) -> None:
    """At once, since the verdict on it is another build away."""
    known, after = {error.test for error in before.errors}, need.after
    if need.solution and after and (new := [error for error in after.errors if error.test not in known]):
        failure = after.describe(new[0]).rstrip(".")
        emit(Verifying(need.solution, unchecked=f"its build fails: {failure}"))
        emit(Note(f"The real build fails: {failure}. Building without the repair, to compare.", urgent=True))


def _of_tests(
    compiled: Report,
    tested: Tested,
    declared: Iterable[TestId],
    last_built: Results,
    function_of: Callable[[TestId], TestId],
) -> StandIn:
    """The judge compares tests by the build's names, so each method stands for the cases that it had there."""
    cases = defaultdict[TestId, dict[TestId, TestStatus]](dict)
    for case, status in last_built.items():
        cases[function_of(case)][case] = status
    tests: dict[TestId, TestStatus] = {}
    failures: list[Problem] = []
    for method, result in tested.results.items():
        own = [_as_named_in(cases[method], failure) for failure in result.failures]
        tests |= _statuses(result, cases[method], own)
        failures += own
    in_worker = {test: result.status for test, result in tested.results.items()}
    log = "\n".join(["Found without a build:", *map(compiled.describe, failures), ""])
    return StandIn(
        replace(compiled, outcome=Outcome.FAILED, problems=tuple(failures), tests=tests, log=log),
        {case: status for case, status in last_built.items() if case not in tests},
        is_whole=bool(last_built or not tested.gap),
        never_built={test: in_worker.get(test) for test in declared if not cases[test]},
        function_of=function_of,
    )


def _as_named_in(cases: Results, failure: Problem) -> Problem:
    name = failure.test and failure.test.plain_name
    return replace(failure, test=next((case for case in cases if case.plain_name == name), failure.test))


def _statuses(result: Result, cases: Mapping[TestId, TestStatus], failures: Sequence[Problem]) -> Results:
    if result.status not in (TestStatus.PASSED, TestStatus.FAILED):
        return cases
    is_enabled_since = all(was is TestStatus.SKIPPED for was in cases.values())
    passing = {
        case: TestStatus.PASSED if was is TestStatus.FAILED or is_enabled_since else was
        for case, was in cases.items()
    }
    return passing | {failure.test: TestStatus.FAILED for failure in failures if failure.test}
