"""The answer to "run my tests" that did not take the real build. It checks, and never verifies."""

from collections import Counter
from dataclasses import dataclass

from compileloop_lsp.core.affected import NotRun, Tested
from compileloop_lsp.core.report import Outcome, Problem, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural

_SKIPPED = (TestStatus.SKIPPED, TestStatus.ABORTED)
WHY_NOT_RUN = {
    NotRun.SLOW: "slow, and a quick test failed first",
    NotRun.LONGER: "they take longer than the others",
    NotRun.OVER_BUDGET: "time was up",
    NotRun.OUTSIDE: "reaching outside the project, as to a database",
    NotRun.UNCONFINED: "this system cannot confine tests",
    NotRun.BUILD_TOOL: "left to the real build",
    NotRun.NOT_COMPILED: "not compiled",
    NotRun.STOPPED: "another test failed first",
    NotRun.TIMED_OUT: "stopped at the time limit, and may hang",
}


@dataclass(frozen=True)
class WarmRun:
    tested: Tested
    compile_errors: tuple[Problem, ...] = ()  # or whatever else keeps the build from its tests
    by_the_tool: frozenset[TestId] = frozenset()  # the worker's word was not enough for these

    @property
    def snapshot(self) -> Snapshot:
        return self.tested.snapshot

    @property
    def errors(self) -> list[Problem]:
        return [*self.compile_errors, *(failure for failure in self.tested.failures if failure.is_error)]

    @property
    def output(self) -> dict[TestId, str]:
        """As in a `Report`, also under the name of each failing set of parameters."""
        return {
            name: result.output
            for test, result in self.tested.results.items()
            for name in (test, *(failure.test for failure in result.failures))
            if name and result.output
        }

    @property
    def outcome(self) -> Outcome:
        if self.compile_errors or self.tested.failed:
            return Outcome.FAILED
        return Outcome.TIMED_OUT if NotRun.TIMED_OUT in self.tested.not_run.values() else Outcome.PASSED

    @property
    def summary(self) -> str:
        tested = self.tested
        if self.compile_errors:
            errors = plural(len(self.compile_errors), "error")
            return f"{errors}, so {'not all tests' if tested.ran else 'no test'} ran"
        ran, failed = len(tested.ran), len({*tested.failed} & {*tested.ran})
        skipped = sum(tested.results[test].status in _SKIPPED for test in tested.ran)
        counts = {"failed": failed, "passed": ran - failed - skipped, "skipped": skipped}
        told = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        parts = [f"{plural(ran, 'test')} ran ({told})" if ran else "no test ran"]
        if tested.not_run:
            parts.append(f"{len(tested.not_run)} did not run")
        if unaffected := len(tested.results) - ran:
            parts.append(f"{unaffected} unaffected by changes")
        if still_failing := len(tested.failed) - failed:
            parts[-1] += f", {still_failing} of them still failing"
        return f"Not the real build: {'; '.join(parts)}"

    @property
    def notes(self) -> list[str]:
        reasons = Counter(self.tested.not_run.values())
        notes = [f"Not run: {plural(count, 'test')} ({WHY_NOT_RUN[why]})." for why, count in reasons.items()]
        if self.by_the_tool:
            tests = plural(len(self.by_the_tool), "test")
            notes.append(f"The build tool ran {tests}, since the worker could not tell.")
        if self.tested.gap:
            notes.append(f"The real build may run more tests: {self.tested.gap}.")
        return notes

    def count(self, *statuses: TestStatus) -> int:
        return sum(result.status in statuses for result in self.tested.results.values())
