"""Decides what a real build proves about a patch. Only this file can call a patch verified."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.compare import compare
from compileloop_lsp.core.effects import Action, unlike
from compileloop_lsp.core.outcome import VerifyStatus
from compileloop_lsp.core.patch import FileChange, Patch
from compileloop_lsp.core.regression import (
    KnownTests,
    TestChanges,
    compare_tests,
    only_user_changed_logic,
    that_ran,
)
from compileloop_lsp.core.report import Category, Outcome, Phase, Problem, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.style import compare_style
from compileloop_lsp.core.text import Lines
from compileloop_lsp.core.weakening import Weakening

_MOST_REASONS = 10
_TEST_FRAMEWORK = re.compile(r"^import (org\.junit(?:\.jupiter)?)(?:\.api)?\.(?:Test|\*);", re.MULTILINE)


class Kind(Enum):
    MET = "met"  # the whole build passes
    PROGRESS = "progress"  # past the problem, with nothing regressed, but others remain
    REJECTED = "rejected"
    INCONCLUSIVE = "inconclusive"  # the build proves nothing, and would not for another patch


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    status: AttemptStatus
    reasons: tuple[str, ...] = ()
    # Tests and plugins that fail for no known reason. The likeliest cause is the patch.
    doubts: int = 0


def judge(
    before: Report,
    after: Report,
    patch: Patch,
    target: Problem,
    known: KnownTests,
    previous: Snapshot | None = None,
) -> Verdict:
    """`after` is the real build of `patch` on top of `before`. `previous` is the code before the user's edit."""
    if harmful := _of_new_effects(before, after):
        return harmful
    if after.outcome is Outcome.TIMED_OUT:
        return _rejected(AttemptStatus.TIMED_OUT, [after.describe(error) for error in after.errors])
    build_errors = _new_build_errors(before, after)
    unmasked = [error for error in build_errors if _was_behind_compiler(error, before, patch, target)]
    own = [after.describe(error) for error in build_errors if error not in unmasked]
    style = compare_style(before, after, patch, target)
    if faults := compile_faults(before, after, patch, target) + own + style.faults:
        return _rejected(AttemptStatus.BUILD_FAILED, faults)
    tests = compare_tests(known, after.tests)
    if tests.regressed and not (
        all(test not in known.current and after.tests[test] is TestStatus.FAILED for test in tests.regressed)
        and only_user_changed_logic(previous, before.snapshot, patch, after.layout)
    ):
        return _rejected(AttemptStatus.REGRESSED, _regressions(tests.regressed, after))
    if target.test and not _is_mended(target.test, after, tests):
        failures = [after.describe(error) for error in after.errors if error.test == target.test]
        return _rejected(AttemptStatus.BUILD_FAILED, failures or [f"{target.test} still fails"])
    if gap := _gap_in_evidence(after, patch, target):
        return Verdict(Kind.INCONCLUSIVE, AttemptStatus.BUILD_FAILED, (gap,))
    if after.outcome is Outcome.PASSED:
        return Verdict(Kind.MET, AttemptStatus.VERIFIED)
    remaining = tuple(after.describe(error) for error in after.errors[:_MOST_REASONS])
    doubts = len(tests.unexplained) + len(tests.regressed) + len(unmasked) + len(style.uncovered)
    return Verdict(Kind.PROGRESS, AttemptStatus.PARTIAL, remaining, doubts)


def judge_skeleton(before: Report, after: Report, patch: Patch, target: Problem) -> Verdict:
    """It only has to compile. Tests that reach it fail, and if none does, nothing shows it to be right."""
    if faults := compile_faults(before, after, patch, target):
        return _rejected(AttemptStatus.BUILD_FAILED, faults)
    remaining = tuple(after.describe(error) for error in after.errors[:_MOST_REASONS])
    return _of_new_effects(before, after) or Verdict(Kind.PROGRESS, AttemptStatus.PARTIAL, remaining)


def judge_change(before: Report, after: Report, weakened: Sequence[Weakening]) -> tuple[VerifyStatus, str]:
    """The verdict on a change from anywhere, which may touch any file, and the reason if it is not verified."""
    if harmful := _of_new_effects(before, after):
        return VerifyStatus.FAILED, harmful.reasons[0]
    if after.outcome is not Outcome.PASSED:
        return VerifyStatus.FAILED, after.summary
    if weakened:
        return VerifyStatus.WEAKENED, f"{after.tool} passed, but the tests ask less than before"
    if gap := _kept_from_data(after) or _left_out(
        after, after.snapshot.paths_differing_from(before.snapshot)
    ):
        return VerifyStatus.FAILED, gap
    tests = compare_tests(KnownTests(before.tests), after.tests)
    if flaky := [test for test in tests.regressed if after.tests.get(test) is TestStatus.FLAKY]:
        return VerifyStatus.FAILED, f"{flaky[0]} {tests.regressed[flaky[0]]}"
    return VerifyStatus.VERIFIED, ""


def _of_new_effects(before: Report, after: Report) -> Verdict | None:
    """The build was kept from them, but once the patch is accepted nothing would be."""
    new = sorted(
        (e for e in unlike(after.refused, before.refused) if not e.usual), key=lambda e: not e.destroys
    )
    if new and before.tested_everything:
        return _rejected(
            AttemptStatus.POLICY_REJECTED, [f"it tried to {new[0]}, which the unchanged code does not"]
        )
    if new and new[0].destroys:
        reason = f"the build tried to {new[0]}, and it is not known whether your own code does that too"
        return Verdict(Kind.INCONCLUSIVE, AttemptStatus.POLICY_REJECTED, (reason,))
    return None


def compile_faults(before: Report, after: Report, patch: Patch, target: Problem) -> list[str]:
    """Compile errors that rule a patch out: its own, and the one that it was meant to clear."""
    errors = compare(before.problems, after.problems, patch, after.layout)
    if target.category is not Category.COMPILE:
        own = [error for error in (*errors.introduced, *errors.unmasked) if not _was_unreached(error, before)]
        return [after.describe(error) for error in own]
    # Only an error of a later pass can have been hiding where the patch wrote.
    suspect = [e for e in errors.unmasked if e.stage <= target.stage and _touches_change(e, patch)]
    faults = [after.describe(error) for error in (*errors.introduced, *suspect)]
    if target in errors.kept:
        faults.append(after.describe(errors.kept[target]))
    elif target in errors.hidden:
        faults.append("the compiler no longer gets as far as the error")
    return faults


def _touches_change(error: Problem, patch: Patch) -> bool:
    change, span = patch.change(error.path), error.span
    return bool(change and span and any(map(span.touches, change.changed_spans)))


def _was_unreached(error: Problem, before: Report) -> bool:
    return before.phases.get(error.module or "") is Phase.NOT_REACHED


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
    lines, name = Lines(change.after), re.escape(change.path.rpartition("/")[2])
    named = {int(number) - 1 for number in re.findall(rf"\b{name}[:\[(]{{1,2}}(\d{{1,9}})", message)}
    return any(
        lines.line_of(span.start) <= line <= lines.line_of(max(span.start, span.end - 1))
        for span in change.changed_spans
        for line in named
    )


def _is_mended(test: TestId, after: Report, tests: TestChanges) -> bool:
    return after.tests.get(test) is TestStatus.PASSED or test in tests.fixed


def _gap_in_evidence(after: Report, patch: Patch, target: Problem) -> str | None:
    if not after.ran_tests:
        return "the build did not run the tests"
    if gap := (target.test and _kept_from_data(after)) or _left_out(after, patch.paths):
        return gap
    if gap := _silenced(after, patch):
        return gap
    if target.category is Category.STYLE:  # its check may come before the compiler
        return None
    module = after.layout.module_of(target.path or "")
    in_tests = after.layout.is_compiled_with_tests(target.path or "")
    needed_phase = Phase.TEST_COMPILE if in_tests else Phase.COMPILE
    if not module or after.phases.get(module.name, Phase.NOT_REACHED) < needed_phase:
        return "the build stops at another problem before it gets to this one; fix that first"
    return None


def _silenced(after: Report, patch: Patch) -> str | None:
    """A build passes all the same when it does not know the framework that the tests have moved to."""
    tested = {test.module for test in that_ran(after.tests)}
    for change in patch.changes:
        old, new = (_TEST_FRAMEWORK.findall(text) for text in (change.before or "", change.after))
        module = after.layout.module_of(change.path)
        if not module or not old or set(new) <= set(old) or after.phases.get(module.name) is not Phase.DONE:
            continue
        if module.name not in tested:
            return (
                f"the repair moves {change.path} to {new[0]}, and the build then runs no test; "
                "JUnit 5 needs Surefire 2.22 or newer, or `useJUnitPlatform()` in Gradle"
            )
    return None


def _kept_from_data(after: Report) -> str | None:
    # Tests may pass without their database, and then say nothing of what new logic would do to it.
    kept_from = [effect for effect in after.refused if effect.action in (Action.CONNECT, Action.MODIFY)]
    if kept_from:
        return f"the build was not allowed to {kept_from[0]}, so it cannot show what the patch would do there"
    return None


def _left_out(after: Report, paths: Iterable[str]) -> str | None:
    needed = after.layout.affected_by(paths)
    if left_out := [module.name for module in needed if not module.selected]:
        return (
            f"the change affects {', '.join(left_out)}, which the build's arguments leave out; "
            "remove -pl or -rf from them"
        )
    phases = [after.phases.get(module.name, Phase.NOT_REACHED) for module in needed]
    if after.outcome is Outcome.PASSED and set(phases) != {Phase.DONE}:
        return "the build passed without building the changed modules"
    return None


def _regressions(regressed: Mapping[TestId, str], after: Report) -> list[str]:
    messages = {error.test: f": {error.headline}" for error in after.errors}
    return [f"{test} {happened}{messages.get(test, '')}" for test, happened in regressed.items()]


def _rejected(status: AttemptStatus, reasons: list[str]) -> Verdict:
    more = [f"and {len(reasons) - _MOST_REASONS} more"] if len(reasons) > _MOST_REASONS else []
    return Verdict(Kind.REJECTED, status, (*reasons[:_MOST_REASONS], *more))
