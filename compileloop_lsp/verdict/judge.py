"""The one judge, for a repair and for a change from anywhere. Nothing else can call a patch verified."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Protocol

from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.protocols import Checker, Tests
from compileloop_lsp.core.report import Outcome, Report, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import TestFinder
from compileloop_lsp.core.text import listed
from compileloop_lsp.core.weakening import LenientSetting, Way, Weakening
from compileloop_lsp.verdict import proof, upgrade
from compileloop_lsp.verdict.kinds import Kind, Verdict, inconclusive, rejected
from compileloop_lsp.verdict.regression import KnownTests, compare_tests
from compileloop_lsp.verdict.step import Step, of_build, of_skeleton
from compileloop_lsp.verdict.weakening.analysis import Comparison
from compileloop_lsp.verdict.weakening.data import rewritten_data, trimmed_data
from compileloop_lsp.verdict.weakening.declarations import Declarations
from compileloop_lsp.verdict.weakening.following import Following
from compileloop_lsp.verdict.weakening.harness import Harness
from compileloop_lsp.verdict.weakening.left_out import sources_left_out, tests_never_run
from compileloop_lsp.verdict.weakening.replay import Replay, SomeTests

OLD_TESTS = "Running the old tests"


class Reader(Protocol):
    """What the judge needs to read a project's files."""

    @property
    def language(self) -> Language: ...

    @property
    def finder(self) -> TestFinder: ...

    @property
    def build_files(self) -> tuple[str, ...]:
        """How their paths end."""

    @property
    def lenient_settings(self) -> Callable[[Snapshot], Sequence[LenientSetting]]: ...


@dataclass(frozen=True)
class Judge:
    """Of changes to the code that `baseline` is the build of."""

    baseline: Report
    checker: Checker
    reader: Reader
    progress: Callable[[str], None] = lambda step: None
    previous: Snapshot | None = None  # before the user's own change, which tests may have to follow
    expectations_may_change: bool = False  # the user has said that their change is intended
    some_tests: SomeTests | None = None  # without it, the old tests run in a whole build
    takes_new_data: bool = False  # only for a guess, since its test data may expect something else
    takes_new_settings: bool = False  # only for an upgrade, whose old build files are for another JDK
    _before_its_build: dict[str, Comparison] = field(default_factory=dict)  # by the id of a text

    async def objection(self, patched: Snapshot) -> Verdict | None:
        """What the text alone shows, before a build is spent on it."""
        unbuilt = Report(patched, Outcome.NOT_STARTED, layout=self.baseline.layout)
        comparison = await self._compare(unbuilt)
        in_code = await asyncio.to_thread(lambda: comparison.in_code)
        self._before_its_build.clear()
        self._before_its_build[patched.id] = comparison
        weakened = self._unexcused(in_code, self._following(comparison))
        return _as_weakened(weakened) if weakened else None

    async def of_step(self, step: Step, after: Report) -> Verdict:
        """`after` is the real build of all the steps so far."""
        comparison = await self._compare(after)
        verdict = of_build(step.without(comparison.retired(step.known.current)), after)
        return await self._with_tests_asking_as_much(verdict, comparison) if verdict.holds else verdict

    async def of_skeleton(self, step: Step, after: Report) -> Verdict:
        verdict = of_skeleton(step, after)
        if not verdict.holds:
            return verdict
        return await self._with_tests_asking_as_much(verdict, await self._compare(after))

    async def of_change(self, after: Report) -> Verdict:
        """Of a change that may touch any file, and has to make the whole build pass."""
        comparison = await self._compare(after)
        verdict = proof.of_new_effects(self.baseline, after)
        if not verdict and after.outcome is not Outcome.PASSED:
            verdict = rejected(AttemptStatus.BUILD_FAILED, [after.summary])
        if verdict:
            weakened = await asyncio.to_thread(comparison.weakenings, self.reader.lenient_settings)
            return replace(verdict, weakened=tuple(weakened))
        return await self._with_tests_asking_as_much(self._of_whole_build(after), comparison)

    async def of_upgrade(self, after: Report, release: int) -> Verdict:
        """Of a move to a newer Java, in which only typed edits change the build. `after` is on the new JDK."""
        if after.outcome is Outcome.PASSED and (faults := upgrade.faults(self.baseline, after, release)):
            return rejected(AttemptStatus.BUILD_FAILED, faults)
        return await replace(self, takes_new_settings=True).of_change(after)

    def _of_whole_build(self, after: Report) -> Verdict:
        changed = after.snapshot.paths_differing_from(self.baseline.snapshot)
        if gap := proof.kept_from_data(after) or proof.not_built(after, changed):
            return inconclusive(gap)
        regressed = compare_tests(KnownTests(self.baseline.tests), after.tests).regressed
        unsound = (TestStatus.FLAKY, TestStatus.ABORTED)
        reasons = [f"{test} {how}" for test, how in regressed.items() if after.tests.get(test) in unsound]
        if reasons:
            return rejected(AttemptStatus.REGRESSED, reasons)
        return Verdict(Kind.MET, AttemptStatus.VERIFIED)

    async def _with_tests_asking_as_much(self, verdict: Verdict, comparison: Comparison) -> Verdict:
        """`verdict` is what the build alone says."""
        before, after, following = self.baseline, comparison.after, self._following(comparison)
        harness = Harness(before, after, self.reader.build_files, takes_new_settings=self.takes_new_settings)
        found = await asyncio.to_thread(comparison.weakenings, self.reader.lenient_settings)
        if after.outcome is Outcome.PASSED:
            found += sources_left_out(before, after, harness)
        found += trimmed_data(before, after, harness)
        if weakened := self._unexcused(found, following):
            return _as_weakened(weakened)
        new_data = harness.take_data_as_it_is() if self.takes_new_data else []
        replay = await self._replay(comparison, harness)
        shown = await asyncio.to_thread(self._shown_by, replay, following)
        if weakened := self._unexcused(shown, following):
            return _as_weakened(weakened)
        notes = [*following.notes(), *([] if self.previous else replay.notes())]
        if new_data:
            notes.append(
                f"The tests ran only with the new data in {listed(new_data, 12)}. Check what it expects."
            )
        return replace(verdict, notes=tuple(notes))

    async def _replay(self, comparison: Comparison, harness: Harness) -> Replay:
        def progress(step: str) -> None:
            self.progress(f"{OLD_TESTS}: {step}")

        before, after = self.baseline, comparison.after
        own = Declarations(before.snapshot, after.snapshot, after.layout, self.reader.language)
        replay = Replay(comparison, harness, self._users_change, own, self.reader.finder)
        await replay.run(partial(self.checker.check, tests=Tests.ALL, progress=progress), self.some_tests)
        return replay

    def _shown_by(self, replay: Replay, following: Following) -> list[Weakening]:
        comparison, found = replay.comparison, list(replay.weakenings())
        reports = [each.report for each in replay.rounds]
        found += rewritten_data(comparison.before, comparison.after, replay.harness, reports)
        for report in reports:
            found += comparison.lost_tests(report.tests)
        found += tests_never_run(replay, self.reader.finder, self.reader.lenient_settings)
        # Where the old test has passed on the new code, it does not matter what the new one is given.
        found += (one for one in following.changed_inputs if not replay.passed(one.test))
        first_of_each: dict[str | None, Weakening] = {}
        for weakening in found:
            first_of_each.setdefault(weakening.test or weakening.path, weakening)
        return list(first_of_each.values())

    async def _compare(self, after: Report) -> Comparison:
        if earlier := self._before_its_build.get(after.snapshot.id):
            return await asyncio.to_thread(earlier.with_build, after)
        return await asyncio.to_thread(Comparison, self.baseline, after, self.reader.language)

    @cached_property
    def _users_change(self) -> Declarations:
        now = self.baseline.snapshot
        return Declarations(self.previous or now, now, self.baseline.layout, self.reader.language)

    def _following(self, comparison: Comparison) -> Following:
        return Following(comparison, self._users_change)

    def _unexcused(self, found: Iterable[Weakening], following: Following) -> list[Weakening]:
        return [
            weakening
            for weakening in found
            if not (self.expectations_may_change and weakening.way is Way.EXPECTATION)
            and not following.excuses(weakening)
        ]


def _as_weakened(weakened: Sequence[Weakening]) -> Verdict:
    return replace(rejected(AttemptStatus.WEAKENED, [*map(str, weakened)]), weakened=tuple(weakened))
