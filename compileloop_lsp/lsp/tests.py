"""Shows a project's tests: as notifications for a client with a view of its own, and as code lenses."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from lsprotocol import types

from compileloop_lsp.core.report import Location, Problem, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span, printable
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.scheduler import spawn
from compileloop_lsp.engine.suite.shown import Shown, worded
from compileloop_lsp.lsp.diagnostics import Converter
from compileloop_lsp.lsp.editor import Editor

RUN = "compileloop.runTests"


def id_of(test: TestId) -> str:
    return printable(f"{test.module}|{test.suite}|{test.name}")


class TestsView:
    def __init__(self, live: LiveProject, editor: Editor) -> None:
        self._live, self._editor = live, editor
        self._sent: dict[str, tuple[object, dict[str, Any]]] = {}  # each with what it was made from
        self._seen: list[Shown] | None = None
        self._lens_states: object = None  # None until the client has asked for lenses

    def publish(self, *, closed: bool = False) -> None:
        if self._editor.can("experimental.compileloop.tests"):
            tests = [] if closed else self._live.suite.tests
            if tests is not self._seen:
                self._seen = tests
                self._notify(tests)
        if (
            self._lens_states is not None
            and self._editor.can("workspace.code_lens.refresh_support")
            and not closed
        ):
            before, self._lens_states = self._lens_states, self._states()
            if before != self._lens_states:
                spawn(self._editor.request(types.WORKSPACE_CODE_LENS_REFRESH, None))

    def lenses(self, path: str) -> Iterator[types.CodeLens]:
        converter, self._lens_states = self._converter(), self._states()

        def lens(span: Span, verb: str, tests: list[Shown]) -> types.CodeLens:
            counts = Counter(test.state for test in tests)
            states = ", ".join(
                state if len(tests) == 1 else f"{n} {state}" for state, n in sorted(counts.items())
            )
            argument = {"uri": converter.uri(path), "tests": [id_of(test.declared.test) for test in tests]}
            command = types.Command(f"{verb} ({states})", RUN, arguments=[argument])
            return types.CodeLens(converter.range(path, Span(span.start, span.start)), command)

        own = [test for test in self._live.suite.tests if test.declared.path == path]
        for span, group in groupby(own, lambda test: test.declared.suite_span):
            tests = list(group)
            yield from [lens(span, "Run tests", tests)] if span else ()
            for test in tests:
                if test.declared.span and test.declared.suite_span != test.declared.span:
                    yield lens(test.declared.span, "Run test", [test])

    def _states(self) -> object:
        return [(test.declared.test, test.state) for test in self._live.suite.tests]

    def _notify(self, tests: list[Shown]) -> None:
        before, self._sent, changed = self._sent, {}, []
        converter, files = self._converter(), self._live.current.files
        for test in tests:
            name, source = id_of(test.declared.test), (test, files.get(test.declared.path or ""))
            known, form = before.get(name, (None, None))
            if (source != known or test.failures) and (new := _as_json(test, converter)) != form:
                changed.append(form := new)
            self._sent[name] = source, form or {}
        if (removed := [name for name in before if name not in self._sent]) or changed:
            running = any(test.state == "running" for test in tests)
            params = {
                "project": self._editor.documents.uri(self._live.root),
                "tests": changed,
                "removed": removed,
                "running": running,
            }
            self._editor.notify("compileloop/tests", params)

    def _converter(self) -> Converter:
        return Converter(self._editor.documents, self._live.root, self._live.current)


def tests_at(tests: Iterable[Shown], path: str, line: Span | None) -> list[Shown]:
    """The test on that line, else the innermost class around it, else all of the file."""
    own = [test for test in tests if test.declared.path == path]
    for spans in ([t.declared.span for t in own], [t.declared.suite_span for t in own]):
        if around := [span for span in spans if span and line and span.touches(line)]:
            inner = max(around)
            return [t for t in own if t.declared.span and inner.start <= t.declared.span.start <= inner.end]
    return own


def output_text(tests: Iterable[Shown], now: Snapshot) -> str:
    """Each test's failures with the project's own frames, as `path:line:`, and what it printed. Failed ones lead."""
    lines = []
    for test in sorted(tests, key=lambda test: not test.failures):
        name = test.declared.test
        lines.append(f"=== {name.suite}.{name.name}: {test.state}")
        for failure, arguments in test.failures:
            lines.append(worded(failure, arguments).message)
            for frame in failure.stack:
                line = now.lines(frame.path).line_of(frame.span.start)
                lines.append(f"    {frame.path}:{line + 1}: {frame.text}")
        lines += (
            ["--- It printed:", test.output.rstrip(), ""] if test.output else ["--- It printed nothing.", ""]
        )
    return printable("\n".join(lines))


def _as_json(test: Shown, converter: Converter) -> dict[str, Any]:
    declared, name = test.declared, test.declared.test

    def location(path: str | None, span: Span | None) -> types.Location | None:
        return converter.location(path, span) if path else None

    def places(found: Iterable[Location]) -> list[dict[str, Any]]:
        return [{"location": location(p.path, p.span), "message": printable(p.text)} for p in found]

    def failure(problem: Problem) -> dict[str, Any]:
        return {
            "message": printable(problem.message),
            "location": location(problem.path, problem.span),
            "expected": problem.expected and printable(problem.expected),
            "actual": problem.actual and printable(problem.actual),
            "related": places(problem.related),
            "stack": places(problem.stack),
        }

    place = location(declared.path, declared.span)
    around = location(declared.path, declared.suite_span) if declared.suite_span else None
    return {
        "id": id_of(name),
        "module": printable(name.module),
        "class": printable(name.suite),
        "name": printable(name.name),
        "uri": place and place.uri,
        "range": place and place.range,
        "classRange": around and around.range,
        "state": test.state,
        "leftOut": test.is_left_out and not test.last,
        "last": test.last,
        "seconds": test.seconds and round(test.seconds, 3),
        "output": printable(test.output),
        "failures": [failure(worded(*each)) for each in test.failures if each[0].is_error],
    }
