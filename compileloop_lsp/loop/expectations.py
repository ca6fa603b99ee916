"""For a change that the user says is intended: puts what the real build saw in place of expected values."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass, field

from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.patch import Edit, Patch
from compileloop_lsp.core.paths import short_place
from compileloop_lsp.core.protocols import Checker, Tests
from compileloop_lsp.core.report import Problem, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.reader.updates import updates

_MOST_BUILDS = 12  # a build shows only the first failing assertion of each test


@dataclass
class Expectations:
    checker: Checker
    # The failure that the user clicked on. Others may come from a slip, so then they are left as they are.
    focus: Problem | None = None
    name: str = "expectations"
    # By snapshot, for all its failures.
    _found: dict[str, tuple[Candidate, Report]] = field(default_factory=dict)

    async def propose(self, task: Task) -> AsyncGenerator[Candidate, None]:
        if not (test := task.target.test):
            return
        if task.snapshot.id not in self._found:
            self._found[task.snapshot.id] = await self._update(task)
        candidate, report = self._found[task.snapshot.id]
        if report.tests.get(test) is TestStatus.PASSED:
            yield candidate
        else:
            why = "its assertion is part of your change, or no comparison with a literal, or the value is a secret"
            task.note(f"{test} was left alone: {why}.")

    async def _update(self, task: Task) -> tuple[Candidate, Report]:
        patch, report, shown, skipped = Patch(), task.report, list[str](), set[TestId | None]()
        for _ in range(_MOST_BUILDS):
            now = report.snapshot
            found = {
                error.test: updates(error, now)
                for error in report.errors
                if error.test not in skipped and self._is_meant(error, now, task)
            }
            # The new value did not do: the assertion is shared, or what it sees differs from run to run.
            if failed := {test for test, own in found.items() if any(_was_written(e, patch) for e in own)}:
                patch, report, shown, skipped = Patch(), task.report, [], skipped | failed
                continue
            by_place = {(edit.path, edit.span.start): edit for own in found.values() for edit in own}
            if not (edits := list(by_place.values())):
                break
            shown += (_before_and_after(edit, now) for edit in edits)
            patch = patch.then(Patch.from_edits(now, edits))
            task.progress(f"Running the tests with {plural(len(shown), 'new expected value')}")
            report = await self.checker.check(patch.apply(task.snapshot), Tests.ALL, lambda step: None)
        summary = f"Update {plural(len(shown), 'expected value')} to what the code gives now."
        return Candidate(patch, summary, tuple(shown)), report

    def _is_meant(self, failure: Problem, now: Snapshot, task: Task) -> bool:
        path = failure.path or ""
        if not failure.span or not task.may_edit(path) or not task.report.layout.is_test(path):
            return False
        if self.focus and self.focus.test:
            return failure.test == task.target.test
        # Unless the user points at it, an assertion that they have just written says what they want.
        return now.lines(path).line_of(failure.span.start) not in task.change.lines(path)


def _was_written(edit: Edit, patch: Patch) -> bool:
    change = patch.change(edit.path)
    return bool(change and any(map(edit.span.touches, change.changed_spans)))


def _before_and_after(edit: Edit, snapshot: Snapshot) -> str:
    lines = snapshot.lines(edit.path)
    place = short_place(edit.path, lines.line_of(edit.span.start))
    return f"{place} expected `{lines.text[edit.span.start : edit.span.end]}`, and now expects `{edit.text}`."
