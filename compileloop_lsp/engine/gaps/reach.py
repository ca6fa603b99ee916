"""What the test map knows of the tests that can reach some files."""

from collections.abc import Callable, Collection, Iterable
from functools import cache

from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.affected import selection
from compileloop_lsp.engine.affected.board import Record, Trace
from compileloop_lsp.engine.affected.service import TestService
from compileloop_lsp.verdict.gaps.mentions import may_reach

_NOT_RUNNING = (TestStatus.SKIPPED, TestStatus.ABORTED)


class Reach:
    def __init__(self, service: TestService, snapshot: Snapshot, paths: Collection[str]) -> None:
        self._service, self._snapshot, self._board = service, snapshot, service.board
        layout = self._board.layout
        own = {module.name for path in paths if (module := layout.module_of(path))}
        self.modules = layout.with_dependents(own)
        self.declared = {
            t: each for t, each in service.declared(snapshot).items() if t.module in self.modules
        }
        self.failing: list[TestId] = []
        self.blind: list[TestId] = []  # the worker runs them, but cannot follow their lines
        self.unknown: list[TestId] = []  # it has not run them on this text, or cannot
        self._traces: dict[TestId, Trace] = {}

        @cache
        def may_get_there(test_path: str | None) -> bool:
            if not test_path or layout.source_suffix != ".java":  # a script may import anything
                return True
            return any(may_reach(test_path, path, snapshot, layout) for path in paths)

        for test in self.declared:
            self._sort_in(test, may_get_there)

    def _sort_in(self, test: TestId, may_get_there: Callable[[str | None], bool]) -> None:
        board = self._board
        record = board.record(test, self._snapshot) or Record(self._snapshot, None)
        if record.status in _NOT_RUNNING:
            return
        if record.status is TestStatus.FAILED:
            self.failing.append(test)
        if record.trace:
            self._traces[test] = record.trace
        is_for_the_tool = test in board.for_the_tool or test in board.outside
        if is_for_the_tool and not may_get_there(self.declared[test].path):
            return
        if not record.status or not record.is_mapped or test in board.for_the_tool:
            self.unknown.append(test)
        elif not record.trace:
            self.blind.append(test)

    @property
    def is_counted(self) -> bool:
        """Whether the build runs no other tests than these."""
        counts, is_patch = self._board.roster.counts, self._snapshot.altered
        uncounted = self.modules.intersection(self._board.uncounted(self._snapshot))
        # The test engines are not asked again about a patch, whose own tests are in its text.
        return all(is_patch and module in counts and not counts[module].gap for module in uncounted)

    def feeling(self, path: str, lines: Collection[int]) -> list[TestId]:
        """Those that an edit there can affect: first those that run the lines, the quickest first."""
        snapshot, board = self._snapshot, self._board
        function = board.cutter.functions_at(snapshot, path, min(lines))
        near = {test for test, trace in self._traces.items() if trace.parts & function}
        covering = [test for line in lines for test in self._service.covering(snapshot, path, line)]
        in_order = {test.suite for test in near if self.declared[test].needs_its_suite}
        rest = [test for test in self._traces if test in near or test.suite in in_order]
        return [test for test in dict.fromkeys([*covering, *rest]) if test in self._traces]

    def seconds(self, tests: Iterable[TestId]) -> float:
        """That they take together, as far as the worker has seen."""
        classes = selection.by_class(tests)
        set_up = sum(max(self._board.set_up_seconds.get(test, 0) for test in own) for own in classes)
        return set_up + sum(self._board.seconds.get(test, 0) for own in classes for test in own)
