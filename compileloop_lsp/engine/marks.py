"""Whether tests run each line of a file. It runs nothing, so it can be asked after every keystroke."""

from typing import Literal

from compileloop_lsp.core.report import TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import FileLines
from compileloop_lsp.engine.affected.parts import Function, Packed, unpacked
from compileloop_lsp.engine.codebase import Codebase

Mark = Literal["passed", "failed", "not run", "unknown"]
_WITHOUT_LINES = (TestStatus.SKIPPED, TestStatus.ABORTED)


class Marks:
    def __init__(self, project: Codebase) -> None:
        self._project = project
        # The lines that hold code, in the saved text only: finding them takes the compiler.
        self._compiled: Snapshot | None = None
        self._code_lines: FileLines = {}

    async def of(self, now: Snapshot, path: str) -> dict[int, Mark]:
        tests, layout = self._project.tests, self._project.layout
        if path not in now.files or not layout.modules or not layout.is_main(path):
            return {}
        await tests.ready(now)
        if not (saved := tests.saved).files:
            return {}
        if self._compiled is None or self._compiled.files.get(path) != saved.files.get(path):
            self._code_lines, self._compiled = await self._project.tools.code_lines(saved, layout), saved
        ran, is_all_known = self._ran(now, path)
        marks: dict[int, Mark] = {}
        parts = tests.board.cutter.parts(now, path)
        for function in parts.functions if parts else ():
            for line in self._lines_in(function, now, path):
                marks[line] = ran.get(line, "not run" if is_all_known else "unknown")
        return marks

    def _ran(self, now: Snapshot, path: str) -> tuple[dict[int, Mark], bool]:
        """The lines that tests run, and whether no other test can."""
        board, layout = self._project.tests.board, self._project.layout
        own = layout.module_of(path)
        in_reach = layout.with_dependents([own.name] if own else [])
        is_all_known = in_reach.isdisjoint(board.uncounted(now))
        footprints: dict[Mark, set[Packed]] = {"passed": set(), "failed": set()}  # the later one wins
        for test, declared in board.tests(now).items():
            record = board.record(test, now)
            if test.module not in in_reach or (record and record.status in _WITHOUT_LINES):
                continue
            if not record or not record.trace or not record.status:
                is_all_known &= board.roster.is_left_out(declared, now)
            elif record.trace.parts >> board.cutter.number(path) & 1:
                mark: Mark = "failed" if record.status is TestStatus.FAILED else "passed"
                footprints[mark] |= {record.trace.own, record.trace.shared}
        ran: dict[int, Mark] = {}
        for mark, found in footprints.items():
            for footprint in found:
                ran |= dict.fromkeys(board.cutter.lines(now, path, unpacked(footprint)), mark)
        return ran, is_all_known

    def _lines_in(self, function: Function, now: Snapshot, path: str) -> list[int]:
        """Exact for a function that is as it was saved. Else, the lines of its body that have a word."""
        cutter, code = self._project.tests.board.cutter, self._code_lines.get(path)
        parts = cutter.parts(self._compiled, path) if self._compiled and code else None
        for old in parts.functions if parts else ():
            if code and (old.name, old.digest) == (function.name, function.digest):
                return [n - old.first + function.first for n in range(old.first, old.last + 1) if n in code]
        text, lines = now.text(path), now.lines(path)
        spans = {n: lines.span(n) for n in range(function.first + 1, function.last + 1)}
        return [n for n, span in spans.items() if any(map(str.isalnum, text[span.start : span.end]))]
