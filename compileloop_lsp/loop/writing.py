"""The goals of writing code. Half an implementation is none, so all its tests must pass at once."""

from dataclasses import dataclass

from compileloop_lsp.core.candidate import Assignment, AttemptStatus
from compileloop_lsp.core.report import Category, Location, Problem, Report, TestId, TestStatus
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.verdict.kinds import Kind, Verdict
from compileloop_lsp.verdict.regression import KnownTests


@dataclass(frozen=True)
class StubGoal(Goal):
    """One member of a project that has other code, and other tests."""

    judges: frozenset[TestId] = frozenset()

    def obstacle(self, baseline: Report) -> str | None:
        assert self.assignment
        name = self.assignment.name
        if error := next((e for e in baseline.errors if e.category is Category.COMPILE), None):
            return f"No test can judge `{name}` until this is repaired: {baseline.describe(error)}"
        if self.judges or any(error.category is Category.DEPENDENCY for error in baseline.errors):
            return None
        if baseline.tests or not baseline.errors:
            return (
                f"No test reaches `{name}` and fails there, so nothing could verify an implementation. "
                "Write a test that calls it, then ask again."
            )
        return f"No test reaches `{name}`, so nothing could verify an implementation. {baseline.errors[0].message}"

    def left_alone(self, baseline: Report) -> list[Problem]:
        return [error for error in baseline.errors if error.test not in self.judges]

    def targets(self, report: Report, leave: list[Problem], known: KnownTests) -> list[Problem]:
        return [error for error in report.errors if error.test in self.judges]

    def review(self, verdict: Verdict, after: Report) -> Verdict:
        failing = [test for test in sorted(self.judges) if after.tests.get(test) is TestStatus.FAILED]
        if verdict.kind is not Kind.PROGRESS or not failing:
            return verdict
        reasons = tuple(after.describe(error) for error in after.errors if error.test in failing)
        return Verdict(Kind.REJECTED, AttemptStatus.BUILD_FAILED, reasons[:10])


class ModuleGoal(Goal):
    """A whole module, which all of the tests judge."""

    def targets(self, report: Report, leave: list[Problem], known: KnownTests) -> list[Problem]:
        return report.errors[:1]

    def review(self, verdict: Verdict, after: Report) -> Verdict:
        if verdict.kind in (Kind.MET, Kind.REJECTED):
            return verdict
        return Verdict(Kind.REJECTED, AttemptStatus.BUILD_FAILED, verdict.reasons)


def judges_of(assignment: Assignment, baseline: Report) -> frozenset[TestId]:
    """The tests that fail in the stub."""

    def is_stub(place: Location) -> bool:
        return place.path == assignment.path and bool(assignment.span and place.span.touches(assignment.span))

    def reaches(error: Problem) -> bool:
        own = [Location(error.path, error.span)] if error.path and error.span else []
        return any(map(is_stub, [*own, *error.related]))

    return frozenset(error.test for error in baseline.errors if error.test and reaches(error))
