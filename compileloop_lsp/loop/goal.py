"""What a repair is after."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from compileloop_lsp.core.candidate import Assignment
from compileloop_lsp.core.compare import follow, is_same
from compileloop_lsp.core.outcome import Repair
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Problem, Report, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.verdict.judge import Judge
from compileloop_lsp.verdict.kinds import Verdict
from compileloop_lsp.verdict.policy import Policy
from compileloop_lsp.verdict.regression import KnownTests
from compileloop_lsp.verdict.step import Step


@dataclass(frozen=True)
class Goal:
    starts_from_a_failure: ClassVar[bool] = True
    takes_skeletons: ClassVar[bool] = True  # code that throws, for the user to fill in
    is_on_new_jdk: ClassVar[bool] = False  # as `Task.is_on_new_jdk`
    policy: Policy
    # The problem that the user clicked on. Without one, the goal is the whole build.
    focus: Problem | None = None
    # Patches that the user has seen and wants something other than.
    declined: frozenset[str] = frozenset()
    assignment: Assignment | None = None  # code to write, for the goals in `writing`
    takes_guesses: bool = False  # where nothing better is found
    expectations_may_change: bool = False  # the user has said that their change is intended
    order: str = ""  # as `Task.order`
    purpose: str = ""  # as `Task.purpose`

    @property
    def original(self) -> Mapping[str, str]:
        """As `Task.original`."""
        return {}

    def obstacle(self, baseline: Report) -> str | None:
        """Why there is no point in trying."""
        return None

    async def weakening(self, judge: Judge, patched: Snapshot) -> Verdict | None:
        """What the text alone shows of tests that ask less than they must."""
        return await judge.objection(patched)

    async def objections(self, patched: Snapshot) -> Sequence[str]:
        """The goal's own reasons against a patch that compiles, before a build is spent on it."""
        return ()

    async def verdict(self, judge: Judge, step: Step, after: Report) -> Verdict:
        return await judge.of_step(step, after)

    def concluded(self, repair: Repair) -> Repair:
        """In the goal's own words."""
        return repair

    def review(self, verdict: Verdict, after: Report) -> Verdict:
        """A goal may ask for more than a verdict does, but never for less."""
        return verdict

    def left_alone(self, baseline: Report) -> list[Problem]:
        """The errors that the user saw and did not ask about."""
        if not self.focus:
            return []
        asked = find(self.focus, baseline)
        # If the build does not get as far as the clicked problem, what stands in its way must go first.
        return [error for error in baseline.errors if error is not asked] if asked else []

    def targets(self, report: Report, leave: list[Problem], known: KnownTests) -> list[Problem]:
        """What is still to be fixed, in the order in which to try."""

        def is_wanted(error: Problem) -> bool:
            if error in leave:
                return False
            # It failed all along, or through the user's own edit, which a click on a compile error must not undo.
            ran_earlier = error.test and known.earlier.get(error.test) in (
                TestStatus.FAILED,
                TestStatus.PASSED,
            )
            return not (self.focus and not self.focus.test and ran_earlier)

        wanted = [error for error in report.errors if error.is_repairable and is_wanted(error)]
        return sorted(
            wanted,
            key=lambda error: (error.category is not Category.COMPILE, not error.is_format, error.stage),
        )

    def is_missed(self, report: Report, patch: Patch) -> bool:
        """Whether the clicked problem is still there, whatever else `patch` has fixed."""
        return bool(self.focus and any(is_same(follow(self.focus, patch), error) for error in report.errors))


def find(problem: Problem, report: Report) -> Problem | None:
    """The error of `report` that is `problem`, else the nearest like it: checkers differ in the details."""
    errors = [error for error in report.errors if error.is_repairable]
    if same := next((error for error in errors if error == problem or is_same(problem, error)), None):
        return same
    start = problem.span.start if problem.span else 0
    alike = [
        e for e in errors if (e.category, e.path, e.test) == (problem.category, problem.path, problem.test)
    ]
    return min(alike, key=lambda error: abs((error.span.start if error.span else 0) - start), default=None)
