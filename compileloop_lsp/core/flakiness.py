"""No run shows that a patch fixes a test which also passes without it."""

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.errors import Unrepairable
from compileloop_lsp.core.protocols import Checker, Tests
from compileloop_lsp.core.report import TestId, TestStatus


def flaky(test: TestId | None) -> Unrepairable:
    return Unrepairable(
        f"{test} is flaky: it failed, then passed with no change to the code. "
        "No run could show that a patch fixes it, so make the test repeatable first."
    )


async def require_failure(task: Task, again: Checker) -> None:
    """For a test that passes in a warm runner. It may fail for what only the build, or another test, does."""
    test = task.target.test
    task.progress(f"Building again, to see whether {test} fails again")
    report = await again.check(task.snapshot, Tests.ALL, lambda step: None)
    if test and report.tests.get(test) in (TestStatus.PASSED, TestStatus.FLAKY):
        raise flaky(test)
