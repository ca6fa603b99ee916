"""Reads a pasted stack trace, of Java or Python, for its exception and the project's nearest frame."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Location, Problem
from compileloop_lsp.core.snapshot import Snapshot

_JAVA_THROWN = re.compile(r"(?<![\w.$])((?:[a-z_]\w*\.)+[A-Z][\w$]*)(?=:|\s*$)")
_JAVA_FRAME = re.compile(r"\bat (?:\S*/)?((?:\w+\.)*)[\w$]+\.[\w$<>]+\(([\w$]+\.java):(\d{1,9})\)")
_PYTHON_FRAME = re.compile(r'File "([^"]+\.py)", line (\d{1,9})')
_PYTHON_THROWN = re.compile(r"([A-Za-z_][\w.]*)(?::.*)?")
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class Crash:
    exception: str  # its simple name
    path: str
    line: int  # from zero

    def __str__(self) -> str:
        return f"{self.exception} at {self.path.rpartition('/')[2]}:{self.line + 1}"

    def is_shown_by(self, failure: Problem, snapshot: Snapshot) -> bool:
        """An assertion that only names the exception has no frame there."""
        places = [*failure.stack, *failure.related]
        places += [Location(failure.path, failure.span)] if failure.path and failure.span else []
        lines = snapshot.lines(self.path)
        is_there = any(p.path == self.path and lines.line_of(p.span.start) == self.line for p in places)
        return is_there and bool(re.search(rf"\b{self.exception}\b", f"{failure.code} {failure.message}"))


def crash_in(trace: str, snapshot: Snapshot, layout: Layout) -> Crash | None:
    """Of Java's deepest cause, or Python's last exception, that has a frame in main code."""
    lines = [line[:_LONGEST_LINE].rstrip() for line in trace.splitlines()]
    main = [path for path in snapshot.files if layout.is_main(path)]
    read = _of_python if layout.source_suffix == ".py" else _of_java
    crashes = [crash for crash in read(lines, main) if 0 <= crash.line < len(snapshot.lines(crash.path))]
    return crashes[-1] if crashes else None


def _of_java(lines: Iterable[str], main: list[str]) -> Iterator[Crash]:
    thrown = ""
    for line in lines:
        if frame := _JAVA_FRAME.search(line):
            ending = f"/{frame[1].replace('.', '/')}{frame[2]}"
            if thrown and (path := next((path for path in main if f"/{path}".endswith(ending)), None)):
                yield Crash(re.split(r"[.$]", thrown)[-1], path, int(frame[3]) - 1)
                thrown = ""
        elif "Suppressed: " in line:
            thrown = ""
        elif found := _JAVA_THROWN.search(line):
            thrown = found[1]


def _of_python(lines: Iterable[str], main: list[str]) -> Iterator[Crash]:
    place, indent = None, 0
    for line in lines:
        if frame := _PYTHON_FRAME.search(line):
            file, indent = "/" + frame[1].replace("\\", "/"), frame.start()
            # An installed package has no `src` above it.
            fitting = (path for path in main if file.endswith(f"/{path.removeprefix('src/')}"))
            place = (path, int(frame[2]) - 1) if (path := max(fitting, key=len, default=None)) else place
        elif place and (thrown := _PYTHON_THROWN.fullmatch(line[max(indent - 2, 0) :])):
            yield Crash(thrown[1].rpartition(".")[2], *place)
            place = None
