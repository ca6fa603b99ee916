"""The lines of main code that some tests ran."""

from collections.abc import Iterable

from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import FileLines
from compileloop_lsp.engine.suite.board import Trace
from compileloop_lsp.engine.suite.parts import Cutter

Coverage = dict[str, tuple[set[int], set[int]]]  # by source, the lines in functions that ran, and the others


def coverage_of(traces: Iterable[Trace], code_lines: FileLines, now: Snapshot, cutter: Cutter) -> Coverage:
    footprints = {id(each): each for trace in traces for each in (trace.own, trace.shared)}
    ran: dict[int, int] = {}
    for footprint in footprints.values():
        for part, bits in footprint.items():
            ran[part] = ran.get(part, 0) | bits
    found = {}
    for path, lines in code_lines.items():
        parts = cutter.parts(now, path)
        functions = parts.functions if parts else ()
        inside = {n for function in functions for n in range(function.first, function.last + 1) if n in lines}
        covered = cutter.lines(now, path, ran)
        found[path] = inside & covered, inside - covered
    return found
