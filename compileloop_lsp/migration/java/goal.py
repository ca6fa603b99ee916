"""The goal of a stage: the same tests pass on the new JDK, or else the build gets further."""

import re
from dataclasses import dataclass, field
from typing import ClassVar

from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.report import Category, Outcome, Problem, Report, TestStatus
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.verdict.compile_errors import compile_faults
from compileloop_lsp.verdict.judge import Judge
from compileloop_lsp.verdict.kinds import MOST_REASONS, Kind, Verdict, rejected
from compileloop_lsp.verdict.regression import KnownTests, compare_tests
from compileloop_lsp.verdict.step import Step
from compileloop_lsp.verdict.upgrade import of_other_release

_VOLATILE = re.compile(r"[0-9a-f]{6,}|\d+")


@dataclass(frozen=True, kw_only=True)
class UpgradeGoal(Goal):
    starts_from_a_failure: ClassVar[bool] = False
    takes_skeletons: ClassVar[bool] = False  # where no test reaches one, the build would pass with it
    is_on_new_jdk: ClassVar[bool] = True
    judge: Judge = field(repr=False)  # whose baseline is the project as it was, on the old JDK
    release: int
    only_edits_build: bool = True  # then all errors are answered at once

    def targets(self, report: Report, leave: list[Problem], known: KnownTests) -> list[Problem]:
        if report is self.judge.baseline or of_other_release(self.judge.baseline, report, self.release):
            return [Problem(Category.BUILD, f"The project is not built for Java {self.release} yet")]
        if self.only_edits_build:
            return report.errors[:1]
        return super().targets(report, leave, known) or report.errors[:1]

    async def verdict(self, judge: Judge, step: Step, after: Report) -> Verdict:
        baseline = self.judge.baseline
        is_first = step.before is baseline
        if old := of_other_release(baseline, after, self.release):
            return _progress([old]) if is_first else rejected(AttemptStatus.BUILD_FAILED, [old])
        if after.outcome is Outcome.PASSED:
            return await self.judge.of_upgrade(after, self.release)
        errors = [after.describe(error) for error in after.errors]
        if is_first:
            return _progress(errors)
        if after.outcome is Outcome.TIMED_OUT:
            return rejected(AttemptStatus.TIMED_OUT, errors)
        if _symptoms(after) == _symptoms(step.before):
            return rejected(AttemptStatus.BUILD_FAILED, errors)
        # A library that has to be raised may break other things, which later steps mend.
        faults = [] if self.only_edits_build else self._faults(step, after)
        return rejected(AttemptStatus.REGRESSED, faults) if faults else _progress(errors)

    def _faults(self, step: Step, after: Report) -> list[str]:
        if any(path.endswith(self.judge.reader.build_files) for path in step.patch.paths):
            return [] if _reach(after) >= _reach(step.before) else [*map(after.describe, after.errors)]
        regressed = compare_tests(KnownTests(step.before.tests), after.tests).regressed
        broken = (test for test in regressed if step.before.tests.get(test) is TestStatus.PASSED)
        return [
            *compile_faults(step.before, after, step.patch, step.target),
            *(f"{test} {regressed[test]}" for test in broken),
        ]


def _progress(remaining: list[str]) -> Verdict:
    return Verdict(Kind.PROGRESS, AttemptStatus.PARTIAL, tuple(remaining[:MOST_REASONS]))


def _symptoms(report: Report) -> list[tuple[str, str]]:
    return sorted(
        (str(error.test or error.path), _VOLATILE.sub("", error.message)) for error in report.errors
    )


def _reach(report: Report) -> tuple[int, int]:
    return report.count(TestStatus.PASSED), sum(report.phases.values())
