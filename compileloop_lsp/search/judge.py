"""Runs the tests on one edit after another, those likeliest to reject it first."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Generic, NamedTuple

from compileloop_lsp.core.runner import Counts, Limit, Line, Overlay, Result, Status, Test
from compileloop_lsp.search.baseline import Baseline, WatchedRunner
from compileloop_lsp.search.edits import Variant
from compileloop_lsp.search.ranking import Behaviour, Merit

# A patch that makes a test take this many times its steps is taken for an endless loop.
_SLOWDOWN = 30
_MOST_REPEATS = 5
_REPEAT_SECONDS = 1.0
_KIND_OF_FAILURE = 25  # the first characters of its message


class Trial(NamedTuple):
    """What one edit did to the target."""

    line: Line
    passes: bool
    changes_value: bool  # the test fails in the same way, with another value
    gets_further: bool = False  # it fails later than it did
    likelihood: float = 0.0  # of the edit


class Judge(Generic[Overlay]):
    def __init__(self, runner: WatchedRunner[Overlay], baseline: Baseline, target: Test) -> None:
        self._runner, self._baseline, self._target = runner, baseline, target
        self._before, self._limits = baseline.results, runner.runner.limits
        self._rejections = Counter[Test]()
        self.trials: list[Trial] = []
        passing = (result for result in self._before.values() if result.passed)
        self._longest = max(passing, key=lambda result: result.steps, default=Result(Status.PASSED))

    async def judge(self, variant: Variant[Overlay]) -> Merit | None:
        """None unless the target passes under it, and no test that passed before fails."""
        before, touched = self._before, self._tests_that_run(variant)
        failing = [test for test in touched if not before[test].passed]
        if not await self._may_fix_target(variant, failing):
            return None
        results = await self._run_passing([test for test in touched if before[test].passed], variant)
        if results is None:
            return None
        results |= await self._run_failing(failing, variant)
        still = [test for test in failing if not results[test].passed]
        loses_rows = any(result.invocations < before[test].invocations for test, result in results.items())
        if self._target in still or loses_rows:
            return None
        if await self._breaks_another_user(variant, touched):
            return None
        return Merit(variant.mutation.likelihood, self._behaviour(variant, results), len(still))

    async def repeats(self, variant: Variant[Overlay] | None = None) -> list[bool]:
        """Whether the target passes, with this edit or with none, in several runs."""
        limit = self._limits.patient if variant else self._limit(self._target)
        overlay = variant.overlay if variant else None
        results: list[Result] = []
        while len(results) < _MOST_REPEATS:
            results += (await self._runner.run({self._target: limit}, overlay)).values()
            if len(results) > 1 and sum(result.seconds for result in results) >= _REPEAT_SECONDS:
                break
        return [result.passed for result in results]

    async def _may_fix_target(self, variant: Variant[Overlay], failing: Sequence[Test]) -> bool:
        was, mutation = self._before[self._target], variant.mutation
        now = (await self._run([self._target], variant))[self._target]
        fails_alike = now.failure[:_KIND_OF_FAILURE] == was.failure[:_KIND_OF_FAILURE]
        changes_value = fails_alike and now.failure != was.failure
        gets_further = now.status is Status.FAILED and now.steps > was.steps
        self.trials.append(Trial(mutation.line, now.passed, changes_value, gets_further, mutation.likelihood))
        return now.passed or (now.status is Status.ENDLESS and await self._fixes_less(failing, variant))

    async def _run_passing(
        self, tests: Sequence[Test], variant: Variant[Overlay]
    ) -> dict[Test, Result] | None:
        """None if one of them fails now."""
        ordered = sorted(tests, key=lambda test: (-self._rejections[test], self._before[test].steps))
        results = await self._run(ordered, variant, coverage=True, fail_fast=True)
        for test, result in results.items():
            if not result.passed:
                self._rejections[test] += 1
                return None
        return results

    async def _run_failing(self, tests: Sequence[Test], variant: Variant[Overlay]) -> dict[Test, Result]:
        results = await self._run(tests, variant, coverage=True)
        # A failing test may have stopped long before its work was done.
        endless = {test: self._limits.patient for test in tests if results[test].status is Status.ENDLESS}
        if all(results[test].passed for test in tests if test not in endless):
            results |= await self._runner.run(endless, variant.overlay, coverage=True, fail_fast=True)
        return results

    async def _breaks_another_user(self, variant: Variant[Overlay], touched: Sequence[Test]) -> bool:
        """What runs only once, as an enum's constructor or a cached function does, counts only for the first test."""
        users = [
            test
            for test, covered in self._baseline.covered.items()
            if test not in touched
            and self._before[test].passed
            and any(path == variant.mutation.path for path, _ in covered)
        ]
        return not all(result.passed for result in (await self._run(users, variant, fail_fast=True)).values())

    async def _fixes_less(self, failing: Sequence[Test], variant: Variant[Overlay]) -> bool:
        """Whether an edit that ran out of steps fixes a smaller failing test, and so deserves patience."""
        others = sorted(
            (test for test in failing if test != self._target), key=lambda t: self._before[t].steps
        )
        return any(result.passed for result in (await self._run(others[:1], variant)).values())

    async def _run(
        self,
        tests: Sequence[Test],
        variant: Variant[Overlay],
        *,
        coverage: bool = False,
        fail_fast: bool = False,
    ) -> dict[Test, Result]:
        limited = {test: self._limit(test) for test in tests}
        return await self._runner.run(limited, variant.overlay, coverage=coverage, fail_fast=fail_fast)

    def _limit(self, test: Test) -> Limit:
        before, least = self._before[test], self._limits.least
        steps, seconds = _SLOWDOWN * before.steps, before.seconds
        # What a test did before it hung or overflowed the stack says nothing about its proper length.
        if before.status is Status.ENDLESS or before.exhausted:
            steps = min(2 * self._longest.steps, self._limits.patient.steps)
            seconds = min(self._longest.seconds, 1)
        return Limit(max(least.steps, steps), least.seconds + 3 * seconds)

    def _tests_that_run(self, variant: Variant[Overlay]) -> list[Test]:
        lines = variant.mutation.member_lines
        return [
            test
            for test, covered in self._baseline.covered.items()
            if not variant.is_local or test == self._target or not lines.isdisjoint(covered)
        ]

    def _behaviour(self, variant: Variant[Overlay], results: Mapping[Test, Result]) -> Behaviour:
        mutation = variant.mutation
        ignored = self._baseline.static | {(mutation.path, line) for line in mutation.lines()}

        def counts(result: Result, *, patched: bool) -> Counts:
            own = Counter[Line]()
            for (path, line), times in result.counts.items():
                original = variant.original_line(line) if patched and path == mutation.path else line
                if original is not None and (path, original) not in ignored:
                    own[path, original] += times
            return own

        pairs = {
            t: (counts(self._before[t], patched=False), counts(r, patched=True)) for t, r in results.items()
        }
        member = mutation.member_lines
        return Behaviour.compare(
            [pair for test, pair in pairs.items() if self._before[test].passed],
            before={line for old, _ in pairs.values() for line in old} & member,
            after={line for _, new in pairs.values() for line in new} & member,
        )
