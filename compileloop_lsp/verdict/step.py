"""What a real build says of one step of a repair. Whether the tests still ask as much is not its question."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.patch import FileChange, Patch
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.report import Category, Outcome, Phase, Problem, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines
from compileloop_lsp.verdict import proof
from compileloop_lsp.verdict.compile_errors import compile_faults
from compileloop_lsp.verdict.kinds import MOST_REASONS, Kind, Verdict, inconclusive, rejected
from compileloop_lsp.verdict.regression import KnownTests, TestChanges, compare_tests, only_user_changed_logic
from compileloop_lsp.verdict.style import compare_style


@dataclass(frozen=True)
class Step:
    """A patch for one problem of a build."""

    before: Report
    patch: Patch
    target: Problem
    known: KnownTests
    previous: Snapshot | None = None  # the code before the user's edit

    def without(self, retired: set[TestId]) -> "Step":
        """For tests that the patch renames, moves or deletes: their results cannot be compared by name."""
        current = {test: status for test, status in self.known.current.items() if test not in retired}
        target = replace(self.target, test=None) if self.target.test in retired else self.target
        return replace(self, target=target, known=replace(self.known, current=current))


def of_build(step: Step, after: Report) -> Verdict:
    """`after` is the real build with the step's patch."""
    before, patch, target = step.before, step.patch, step.target
    if harmful := proof.of_new_effects(before, after):
        return harmful
    if after.outcome is Outcome.TIMED_OUT:
        return rejected(AttemptStatus.TIMED_OUT, [after.describe(error) for error in after.errors])
    build_errors = _new_build_errors(before, after)
    unmasked = [error for error in build_errors if _was_behind_compiler(error, before, patch, target)]
    own = [after.describe(error) for error in build_errors if error not in unmasked]
    style = compare_style(before, after, patch, target)
    if faults := compile_faults(before, after, patch, target) + own + style.faults:
        return rejected(AttemptStatus.BUILD_FAILED, faults)
    tests = compare_tests(step.known, after.tests)
    if tests.regressed and not _user_broke_them(step, after, tests):
        return rejected(AttemptStatus.REGRESSED, _regressions(tests.regressed, after))
    if target.test and not _is_mended(target.test, after, tests):
        failures = [after.describe(error) for error in after.errors if error.test == target.test]
        return rejected(AttemptStatus.BUILD_FAILED, failures or [f"{target.test} still fails"])
    if gap := _gap_in_evidence(after, patch, target):
        return inconclusive(gap)
    if after.outcome is Outcome.PASSED:
        return Verdict(Kind.MET, AttemptStatus.VERIFIED)
    doubts = len(tests.unexplained) + len(tests.regressed) + len(unmasked) + len(style.uncovered)
    return _progress(after, doubts)


def of_skeleton(step: Step, after: Report) -> Verdict:
    """It only has to compile. Tests that reach it fail, and if none does, nothing shows it to be right."""
    if faults := compile_faults(step.before, after, step.patch, step.target):
        return rejected(AttemptStatus.BUILD_FAILED, faults)
    return proof.of_new_effects(step.before, after) or _progress(after, doubts=0)


def _progress(after: Report, doubts: int) -> Verdict:
    remaining = tuple(after.describe(error) for error in after.errors[:MOST_REASONS])
    return Verdict(Kind.PROGRESS, AttemptStatus.PARTIAL, remaining, doubts)


def _user_broke_them(step: Step, after: Report, tests: TestChanges) -> bool:
    """They last passed before the user's edit, and the patch changes no logic."""
    return all(
        test not in step.known.current and after.tests[test] is TestStatus.FAILED for test in tests.regressed
    ) and only_user_changed_logic(step.previous, step.before.snapshot, step.patch, after.layout)


def _new_build_errors(before: Report, after: Report) -> list[Problem]:
    old = {error.headline for error in before.errors}
    return [error for error in after.errors if not error.is_repairable and error.headline not in old]


def _was_behind_compiler(error: Problem, before: Report, patch: Patch, target: Problem) -> bool:
    """Whether a plugin only got to run now, and blames no line of the patch."""
    if target.category is not Category.COMPILE or error.category is not Category.BUILD or not error.follows:
        return False
    ran_before = before.phases.get(error.module or "", Phase.NOT_REACHED) > error.follows or any(
        old.follows and old.module == error.module for old in before.errors
    )
    return not ran_before and not any(_names_changed_line(error.message, change) for change in patch.changes)


def _names_changed_line(message: str, change: FileChange) -> bool:
    lines, name = Lines(change.after), re.escape(file_name(change.path))
    named = {int(number) - 1 for number in re.findall(rf"\b{name}[:\[(]{{1,2}}(\d{{1,9}})", message)}
    return any(
        lines.line_of(span.start) <= line <= lines.line_of(max(span.start, span.end - 1))
        for span in change.changed_spans
        for line in named
    )


def _is_mended(test: TestId, after: Report, tests: TestChanges) -> bool:
    return after.tests.get(test) is TestStatus.PASSED or test in tests.fixed


def _gap_in_evidence(after: Report, patch: Patch, target: Problem) -> str | None:
    if gap := proof.not_built(after, patch.paths):
        return gap
    if target.test and (gap := proof.kept_from_data(after)):
        return gap
    if target.category is Category.STYLE:  # its check may come before the compiler
        return None
    module = after.layout.module_of(target.path or "")
    in_tests = after.layout.is_compiled_with_tests(target.path or "")
    needed_phase = Phase.TEST_COMPILE if in_tests else Phase.COMPILE
    if not module or after.phases.get(module.name, Phase.NOT_REACHED) < needed_phase:
        return "the build stops at another problem before it gets to this one; fix that first"
    return None


def _regressions(regressed: Mapping[TestId, str], after: Report) -> list[str]:
    messages = {error.test: f": {error.headline}" for error in after.errors}
    return [f"{test} {happened}{messages.get(test, '')}" for test, happened in regressed.items()]
