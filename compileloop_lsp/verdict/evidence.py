"""Says what the verifying build ran, and what it did not show."""

from compileloop_lsp.core.evidence import Evidence
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Outcome, Phase, Report, TestStatus
from compileloop_lsp.core.text import listed, plural
from compileloop_lsp.verdict.regression import KnownTests, compare_tests, that_ran

_MOST_NAMED = 3


def evidence_of(after: Report, patch: Patch, known: KnownTests, *, is_skeleton: bool = False) -> Evidence:
    """`known` is what was known of the tests before the repair began."""
    changes = compare_tests(known, after.tests)
    passed, failed = after.count(TestStatus.PASSED, TestStatus.FLAKY), after.count(TestStatus.FAILED)
    skipped = after.count(TestStatus.SKIPPED, TestStatus.ABORTED)
    compile_errors = sum(error.category is Category.COMPILE for error in after.errors)
    compared = any(known.status(test) for test in that_ran(after.tests))
    # What failed only in an earlier build may have gone with an edit of the user's since.
    fixed = sum(test in known.current for test in changes.fixed)
    details = [f"{fixed} fixed"] if fixed else []
    if skipped:
        details.append(f"{skipped} skipped")
    absent = sum(test not in after.tests and was is TestStatus.PASSED for test, was in known.earlier.items())
    if absent and after.tests:
        details.append(f"{absent} that passed earlier did not run")
    elif compared and not changes.unexplained and not changes.regressed:
        details.append("none of these regressed" if after.silent else "none regressed")
    elif passed and not failed and not compared:
        details.append("no earlier results to compare with")

    if after.outcome is Outcome.PASSED:
        head = after.summary
    elif compile_errors and not changes.regressed:
        head = f"{after.tool} got past the problem; {plural(compile_errors, 'compile error')} left"
    elif changes.regressed:
        broken = plural(len(changes.regressed), "test")
        head = f"{after.tool} got past the problem; {broken} stopped passing, through your own edit or this repair"
    elif changes.unexplained:
        head = f"{after.tool} compiles; {plural(failed, 'test')} {'fails' if failed == 1 else 'fail'}"
        head += "" if is_skeleton else ", cause unknown"
    elif not failed and (findings := sum(error.category is Category.STYLE for error in after.errors)):
        head = f"{after.tool} got past the problem; {plural(findings, 'style finding')} left"
    elif any(error.follows and not error.is_repairable for error in after.errors):
        head = f"{after.tool} compiles; a later plugin fails, cause unknown"
    elif failed:
        head = f"{after.tool} got past the problem; {plural(failed, 'test')} still failing, {passed} passed"
    else:
        head = f"{after.tool} got past the problem, but the build still fails"
    return Evidence(
        "; ".join(
            [
                ", ".join([head, *details]),
                *_silent(after),
                *_reuse(after),
                *_untested(after, patch),
                *after.caveats,
            ]
        ),
        after.command,
        tuple(
            name for name, phase in after.phases.items() if phase is Phase.DONE and name not in after.reused
        ),
        passed,
        failed,
        skipped,
        fixed,
        "current" if that_ran(known.current) else "earlier" if known.earlier else "none",
        round(after.seconds, 2),
        tuple(sorted(after.reused)),
        after.protection.value,
    )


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
    changed = {module.name for path in patch.paths if (module := after.layout.module_of(path))}
    modules = [f"no test ran in or after {name}" for name in sorted(changed - reached)]
    return (
        modules + [f"no test imports {path}" for path in patch.paths if path in after.unloaded] if ran else []
    )
