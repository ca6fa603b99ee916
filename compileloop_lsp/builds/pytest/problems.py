"""Turns the exceptions that our plugin describes into problems with exact ranges."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from textwrap import shorten
from typing import Any

from compileloop_lsp.builds.pytest.launcher import Event
from compileloop_lsp.builds.pytest.layout import is_required, packages
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Category, Location, Problem, Stage, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.core.wording import option
from compileloop_lsp.reader.failures import FailedAssertion

_MISSING_MODULE = re.compile(r"No module named '([\w.]+)'")
_MISSING_NAME = re.compile(
    r"(?:No module named|cannot import name|has no attribute|^name) '(?:[\w.]*\.)?(\w+)'"
)
_ASSERTIONS = ("AssertionError", "Failed", "")
_LONGEST_CAUSE = 200


@dataclass(frozen=True)
class Case:
    """A test that pytest collected."""

    test: TestId
    path: str | None
    line: int | None  # from zero


class Problems:
    def __init__(self, snapshot: Snapshot, layout: Layout, python: str, copy: str, original: Path) -> None:
        self._snapshot, self._layout, self._python = snapshot, layout, python
        self._copy, self._original = copy, str(original)
        self._module = layout.modules[0].name
        self._lines = cache(lambda path: Lines(snapshot.text(path)))

    def of_loading(self, error: Event, file: str) -> Problem:
        """For a module that cannot be imported. `file` is the test file that needed it."""
        frames = self.frames(error)
        if syntax := self._syntax_error(error):
            return syntax
        place = frames[0] if frames else Location(file, Span(0, 0))
        problem = Problem(
            Category.COMPILE,
            self._message(error),
            path=place.path if place.path in self._snapshot.files else None,
            span=place.span,
            code=error["type"],
            module=self._module,
            stage=Stage.DECLARATIONS,
            related=tuple(frames[1:]),
            alternatives=tuple(error.get("alternatives", ())),
        )
        return self._dependency(problem)

    def of_test(self, case: Case, error: Event, compared: Sequence[str] | None = None) -> Problem:
        frames = self.frames(error)
        function = case.test.name.partition("[")[0].rpartition("::")[2]
        in_tests = [frame for frame in frames if self._layout.is_test(frame.path)]
        # The line of the test itself, rather than of a helper that it calls.
        chosen = next((f for f in in_tests if f.label == f"in {function}"), in_tests[0] if in_tests else None)
        place = chosen or self._declaration(case)
        problem = Problem(
            Category.TEST,
            self._message(error),
            path=place.path if place else None,
            span=place.span if place else None,
            code=error["type"] or None,
            module=self._module,
            test=case.test,
            related=tuple(frame for frame in frames if frame is not chosen),
            stack=self._stack(error),
            alternatives=tuple(error.get("alternatives", ())),
        )
        if compared and error["type"] == "AssertionError" and frames:
            actual, expected = compared
            at_assertion = replace(problem, path=frames[0].path, span=frames[0].span)
            if FailedAssertion.of(at_assertion, self._snapshot).is_reversed:
                actual, expected = expected, actual
            problem = replace(problem, expected=expected, actual=actual)
        return problem

    def frames(self, error: Event) -> list[Location]:
        """Those in the project, innermost first."""
        known = [frame for frame in error["frames"] if frame[0] in self._snapshot.files]
        frames = [Location(path, self._span(path, *place), f"in {name}") for path, name, *place in known]
        if frames and (missing := _MISSING_NAME.search(error["message"])):
            frames[0] = self._narrowed(frames[0], missing[1])
        return frames

    def _stack(self, error: Event) -> tuple[Location, ...]:
        causes = {at: f"Caused by {shorten(said, _LONGEST_CAUSE)}" for at, said in error.get("causes", ())}
        return tuple(
            Location(path, self._span(path, *place), f"in {name}", reason=causes.get(at, ""))
            for at, (path, name, *place) in enumerate(error["frames"])
            if path in self._snapshot.files
        )

    def _span(self, path: str, line: int, last: int | None, column: int | None, end: int | None) -> Span:
        lines = self._lines(path)
        if last is None or column is None or end is None:
            return lines.code_span(line - 1)
        return Span(lines.offset(line - 1, column, "utf-8"), lines.offset(last - 1, end, "utf-8"))

    def _narrowed(self, frame: Location, name: str) -> Location:
        text = self._lines(frame.path).text
        found = list(re.compile(rf"\b{re.escape(name)}\b").finditer(text, frame.span.start, frame.span.end))
        return replace(frame, span=Span(*found[-1].span())) if found else frame

    def _declaration(self, case: Case) -> Location | None:
        if not case.path or case.path not in self._snapshot.files:
            return None
        return Location(case.path, self._lines(case.path).code_span(case.line or 0))

    def _syntax_error(self, error: Event) -> Problem | None:
        found: list[Any] = error.get("syntax", [None])
        if found[0] not in self._snapshot.files:
            return None
        path, message, *place = found
        span = self._lines(path).reported(*place)
        return Problem(
            Category.COMPILE, message, path, span, code=error["type"], module=self._module, stage=Stage.SYNTAX
        )

    def _dependency(self, problem: Problem) -> Problem:
        """Code is not to be changed for a package that the project asks for, and that is only not installed."""
        missing = _MISSING_MODULE.search(problem.message) if problem.code == "ModuleNotFoundError" else None
        if not missing or "." in missing[1] or missing[1] in packages(self._snapshot):
            return problem
        if is_required(self._snapshot, missing[1]):
            other = f"or name its Python with {option('python')}"
            remedy = f"Install the project's dependencies for {self._python}, {other}."
            return replace(problem, category=Category.DEPENDENCY, message=f"{problem.message}\n{remedy}")
        return replace(
            problem, message=f"{problem.message}\nIf it is a dependency, install it for {self._python}."
        )

    def _message(self, error: Event) -> str:
        message = error["message"].strip().replace(self._copy, self._original)
        if message and error["type"] in _ASSERTIONS:
            return str(message)
        return ": ".join(filter(None, (error["type"], message))) or "The test failed."
