"""What the tests do on the code as it is, and the check that an edit attempts nothing more."""

import asyncio
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from posixpath import dirname
from typing import Generic

from compileloop_lsp.core.effects import Effect, unlike
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.report import Report, TestId, TestStatus
from compileloop_lsp.core.runner import Limit, Line, Overlay, Result, Status, Test, TestRunner
from compileloop_lsp.core.secrets.filter import Secrets
from compileloop_lsp.search.effects import Effects

_TESTS_AT_A_TIME = 10
_MOST_DISAGREEING = 0.2


@dataclass
class WatchedRunner(Generic[Overlay]):
    """Fails an edit that attempts an effect which the unchanged code does not, however well its tests do."""

    runner: TestRunner[Overlay]
    secrets: Secrets = field(default_factory=Secrets)
    dropped: list[Effect] = field(default_factory=list)  # one for each such edit
    _usual: set[Effect] = field(default_factory=set)

    async def run(
        self,
        tests: Mapping[Test, Limit],
        overlay: Overlay | None = None,
        *,
        coverage: bool = False,
        fail_fast: bool = False,
    ) -> dict[Test, Result]:
        async with aclosing(
            self.runner.run(tests, overlay, coverage=coverage, fail_fast=fail_fast)
        ) as answers:
            results = {test: self.secrets.in_result(result) async for test, result in answers}
        effects = self.runner.effects()
        if overlay is None:
            self._usual.update(effects)
        elif unlike(effects, self._usual):
            await self.run({test: tests[test] for test in results})
            if new := unlike(effects, self._usual):
                self.dropped.append(new[0])
                return dict.fromkeys(results, Result(Status.FAILED))
        return results


@dataclass(frozen=True)
class Baseline:
    results: Mapping[Test, Result]  # of the tests on which the runner agrees with the build
    disagreeing: frozenset[Test] = frozenset()
    left_out: frozenset[Test] = frozenset()  # for their effects

    @cached_property
    def failing(self) -> list[Test]:
        return [test for test, result in self.results.items() if not result.passed]

    @cached_property
    def static(self) -> set[Line]:
        return {line for result in self.results.values() for line in result.static}

    @cached_property
    def covered(self) -> dict[Test, set[Line]]:
        """A class's initialiser runs once, but affects every test that uses the class."""
        shared: dict[str, set[Line]] = {}
        for line in self.static:
            shared.setdefault(line[0], set()).add(line)
        return {
            test: set(result.counts).union(
                *(shared.get(path, ()) for path in {path for path, _ in result.counts})
            )
            for test, result in self.results.items()
        }


async def baseline_of(
    watched: WatchedRunner[Overlay], report: Report, first: TestId, seconds: float, avoid: Effects | None
) -> Baseline:
    """Runs tests for as long as `seconds` allow: the failing ones first, then the nearest."""
    deadline, runner = time.monotonic() + seconds, watched.runner
    known = await _expected(runner, report)
    left_out = {test for test in known if avoid and avoid.lie_in_test(test.path, test.function)}
    expected = {test: passes for test, passes in known.items() if test not in left_out}
    failing = [test for test, passes in expected.items() if passes is False]
    tests = _nearest_first(expected, failing, runner.test_of(first))
    runaways = {runner.test_of(error.test) for error in report.errors if error.test and error.kind}
    results = await _run_until(deadline, watched, {test: expected[test] for test in tests}, runaways)
    if failing and results.keys().isdisjoint(failing):
        results |= await watched.run({tests[0]: runner.limits.last_resort}, coverage=True)
    disagreeing = {test for test, result in results.items() if not _agrees(result, expected[test])}
    if runner.imitates_the_build:
        _refuse_poor_imitation(sorted(filter(expected.get, disagreeing)), results, report.tool)
    agreed = {test: result for test, result in results.items() if test not in disagreeing}
    return Baseline(agreed, frozenset(disagreeing), frozenset(left_out))


def _nearest_first(tests: Iterable[Test], failing: Collection[Test], target: Test | None) -> list[Test]:
    near = {place for test in failing for place in (test.path, dirname(test.path))}
    fails = set(failing)

    def distance(test: Test) -> tuple[bool, ...]:
        return test != target, test not in fails, test.path not in near, dirname(test.path) not in near

    return sorted(tests, key=distance)


async def _run_until(
    deadline: float,
    watched: WatchedRunner[Overlay],
    expected: Mapping[Test, bool | None],
    runaways: Collection[Test | None],
) -> dict[Test, Result]:
    """The first few run however long they take."""
    limits = watched.runner.limits
    usual = {True: limits.passing, False: limits.failing, None: limits.unknown}
    results: dict[Test, Result] = {}
    for number, some in enumerate(_batches(list(expected))):
        left = deadline - time.monotonic() if number else None
        if left is not None and left <= 0:
            break
        limited = {test: limits.hanging if test in runaways else usual[expected[test]] for test in some}
        try:
            async with asyncio.timeout(left):
                found = await watched.run(limited, coverage=True)
        except TimeoutError:
            break
        for test, result in found.items():
            # One that is merely long cannot be run for each of hundreds of edits, and is left to the build.
            if result.status is not Status.ENDLESS or test in runaways or expected[test] is None:
                results[test] = result
    return results


def _agrees(result: Result, passes: bool | None) -> bool:
    return result.status is not Status.SKIPPED and passes in (None, result.passed)


def _refuse_poor_imitation(broken: Sequence[Test], results: Mapping[Test, Result], tool: str) -> None:
    if len(broken) > _MOST_DISAGREEING * len(results):
        name = f"{broken[0].suite}.{broken[0].name}".rstrip(".")
        why = results[broken[0]].failure or "not run"
        raise InfrastructureError(f"{name} passes in {tool} but not outside it ({why})")


def _batches(tests: Sequence[Test]) -> Iterator[list[Test]]:
    """Those of the first file run by themselves, so that a slow class beside it does not cost their results."""
    for _, group in groupby(tests, lambda test: test.path == tests[0].path):
        own = list(group)
        yield from (own[at : at + _TESTS_AT_A_TIME] for at in range(0, len(own), _TESTS_AT_A_TIME))


async def _expected(runner: TestRunner[Overlay], report: Report) -> dict[Test, bool | None]:
    """Whether each test passes. None for one that the build did not get to."""
    statuses: dict[Test, set[TestStatus]] = {}
    found = await runner.tests()
    for name, status in report.tests.items():
        if test := runner.test_of(name):
            statuses.setdefault(test, set()).add(status)
    expected: dict[Test, bool | None] = {
        test: TestStatus.FAILED not in own
        for test, own in statuses.items()
        if own & {TestStatus.PASSED, TestStatus.FAILED}
    }
    return expected | {test: None for test in found if test not in statuses}


async def idle_test_files(runner: TestRunner[Overlay], report: Report, module: str) -> set[str]:
    """Those of the module that the build does not select, as integration tests often are. Empty if in doubt."""
    found, layout = await runner.tests(), report.layout
    tests = [*found, *(runner.test_of(name) for name in report.tests if name.module == module)]
    if not all(test and test.path for test in tests):
        return set()
    own = (
        p
        for p in report.snapshot.files
        if layout.is_test(p) and (m := layout.module_of(p)) and m.name == module
    )
    return {path for path in own if not layout.is_protected(path)} - {test.path for test in tests if test}
