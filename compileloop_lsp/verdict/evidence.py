"""Says what the verifying build ran, and what it did not show."""

from collections import Counter

from compileloop_lsp.core.evidence import Evidence
from compileloop_lsp.core.layout import Module
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Outcome, Phase, Report, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import listed, plural
from compileloop_lsp.verdict.regression import KnownTests, TestChanges, compare_tests, that_ran

_MOST_NAMED = 3


def evidence_of(after: Report, patch: Patch, known: KnownTests, *, is_skeleton: bool = False) -> Evidence:
    """`known` is what was known of the tests before the repair began."""
    changes = compare_tests(known, after.tests)
    # What failed only in an earlier build may have gone with an edit of the user's since.
    fixed = sum(test in known.current for test in changes.fixed)
    skipped = after.count(TestStatus.SKIPPED, TestStatus.ABORTED)
    counts = [f"{count} {what}" for count, what in ((fixed, "fixed"), (skipped, "skipped")) if count]
    outcome = ", ".join([_head(after, changes, is_skeleton), *counts, *_comparison(after, known, changes)])
    remarks = [*_silent(after), *_reuse(after), *_untested(after, patch), *after.caveats]
    built = [name for name, phase in after.phases.items() if phase is Phase.DONE and name not in after.reused]
    return Evidence(
        summary="; ".join([outcome, *remarks]),
        command=after.command,
        modules=tuple(built),
        passed=_passed(after),
        failed=after.count(TestStatus.FAILED),
        skipped=skipped,
        fixed=fixed,
        baseline=_baseline(known),
        seconds=round(after.seconds, 2),
        reused=tuple(sorted(after.reused)),
        protection=after.protection.value,
    )


def _passed(after: Report) -> int:
    return after.count(TestStatus.PASSED, TestStatus.FLAKY)


def _baseline(known: KnownTests) -> str:
    if that_ran(known.current):
        return "current"
    return "earlier" if known.earlier else "none"


def _head(after: Report, changes: TestChanges, is_skeleton: bool) -> str:
    if after.outcome is Outcome.PASSED:
        return after.summary
    errors = Counter(error.category for error in after.errors)
    failed, got_past = after.count(TestStatus.FAILED), f"{after.tool} got past the problem"
    if changes.regressed:
        broken = plural(len(changes.regressed), "test")
        return f"{got_past}; {broken} stopped passing, through your own edit or this repair"
    if errors[Category.COMPILE]:
        return f"{got_past}; {plural(errors[Category.COMPILE], 'compile error')} left"
    if changes.unexplained:
        failing = f"{after.tool} compiles; {plural(failed, 'test')} {'fails' if failed == 1 else 'fail'}"
        return failing if is_skeleton else f"{failing}, cause unknown"
    if errors[Category.STYLE] and not failed:
        return f"{got_past}; {plural(errors[Category.STYLE], 'style finding')} left"
    if any(error.follows and not error.is_repairable for error in after.errors):
        return f"{after.tool} compiles; a later plugin fails, cause unknown"
    if failed:
        return f"{got_past}; {plural(failed, 'test')} still failing, {_passed(after)} passed"
    return f"{got_past}, but the build still fails"


def _comparison(after: Report, known: KnownTests, changes: TestChanges) -> list[str]:
    absent = sum(test not in after.tests and was is TestStatus.PASSED for test, was in known.earlier.items())
    if absent and after.tests:
        return [f"{absent} that passed earlier did not run"]
    is_compared = any(known.status(test) for test in that_ran(after.tests))
    if is_compared and not changes.unexplained and not changes.regressed:
        return ["none of these regressed" if after.silent else "none regressed"]
    if _passed(after) and not after.count(TestStatus.FAILED) and not is_compared:
        return ["no earlier results to compare with"]
    return []


def _silent(after: Report) -> list[str]:
    names = sorted(suite.suite for suite in after.silent)
    suites = "suite" if len(names) == 1 else "suites"
    return [f"the {suites} {listed(names, _MOST_NAMED)} ran no test"] if names else []


def _reuse(after: Report) -> list[str]:
    modules = plural(len(after.reused), "module")
    tests = plural(sum(test.module in after.reused for test in that_ran(after.tests)), "test")
    return [f"{modules} with {tests} passed an earlier build of the same sources"] if after.reused else []


def _untested(after: Report, patch: Patch) -> list[str]:
    """Other modules' tests must not seem to vouch for a module that they cannot reach."""
    ran = {test.module for test in that_ran(after.tests)}
    reached = ran.union(*(module.upstream for module in after.layout.modules if module.name in ran))
    changed = {module.name: module for path in patch.paths if (module := after.layout.module_of(path))}
    # A parent pom has no code to test.
    untested = (changed[name] for name in sorted(changed.keys() - reached))
    with_code = (module for module in untested if _has_code(module, after.snapshot))
    modules = [f"no test ran in or after {module.name}" for module in with_code]
    unloaded = [f"no test imports {path}" for path in patch.paths if path in after.unloaded]
    return modules + unloaded if ran else []


def _has_code(module: Module, snapshot: Snapshot) -> bool:
    return any(module.main.contains(path) or module.test.contains(path) for path in snapshot.files)
