"""The lines of main code that some tests ran."""

from collections.abc import Iterable
from typing import NamedTuple

from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import FileLines
from compileloop_lsp.engine.affected.board import Trace
from compileloop_lsp.engine.affected.parts import Cutter, union, unpacked

Coverage = dict[str, tuple[set[int], set[int]]]  # by source, the lines in functions that ran, and the others


class Covered(NamedTuple):
    lines: Coverage
    untraced: list[TestId]  # whose lines are not known for this text, so they may run more


def runs_line(trace: Trace, now: Snapshot, path: str, line: int, cutter: Cutter) -> bool:
    if not trace.parts >> cutter.number(path) & 1:
        return False
    return line in cutter.lines(now, path, trace.footprint)


def coverage_of(traces: Iterable[Trace], code_lines: FileLines, now: Snapshot, cutter: Cutter) -> Coverage:
    distinct = {each for trace in traces for each in (trace.own, trace.shared)}
    ran = union(map(unpacked, distinct))
    found = {}
    for path, lines in code_lines.items():
        parts = cutter.parts(now, path)
        functions = parts.functions if parts else ()
        inside = {n for function in functions for n in range(function.first, function.last + 1) if n in lines}
        covered = cutter.lines(now, path, ran)
        found[path] = inside & covered, inside - covered
    return found
