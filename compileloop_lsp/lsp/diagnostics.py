"""Shows a project's problems as diagnostics, and sends only those that changed."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from lsprotocol import types

from compileloop_lsp.core.gaps import Gap
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span, printable
from compileloop_lsp.lsp.documents import Documents, file_at
from compileloop_lsp.lsp.editor import Editor

SOURCE = "compileloop"
_BODY = re.compile(r"(?<=\{)[ \t]*\r?\n")


class Publisher:
    """Projects can share a file, such as a parent pom, and the editor keeps one list per file."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._by_project: dict[Path, dict[str, list[types.Diagnostic]]] = {}

    def publish(
        self, root: Path, problems: Iterable[Problem], gaps: Iterable[Gap], snapshot: Snapshot
    ) -> None:
        before = self._by_project.get(root, {})
        after: dict[str, list[types.Diagnostic]] = {}
        converter = Converter(self._editor.documents, root, snapshot)
        for problem in problems:
            after.setdefault(converter.uri(problem.path or ""), []).append(converter.diagnostic(problem))
        for gap in gaps:
            after.setdefault(converter.uri(gap.path), []).append(converter.hint(gap))
        self._by_project[root] = after
        # Clear first: an editor may take two spellings of a URI for one file.
        for uri in [*(before.keys() - after.keys()), *after]:
            if before.get(uri) != after.get(uri):
                merged = [
                    diagnostic for files in self._by_project.values() for diagnostic in files.get(uri, [])
                ]
                params = types.PublishDiagnosticsParams(uri=uri, diagnostics=merged)
                self._editor.notify(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)


class Converter:
    def __init__(self, documents: Documents, root: Path, snapshot: Snapshot) -> None:
        self._documents, self._snapshot = documents, snapshot
        self.uri = cache(lambda path: documents.uri(file_at(root, path)))

    def diagnostic(self, problem: Problem) -> types.Diagnostic:
        related = [
            types.DiagnosticRelatedInformation(
                location=self.location(place.path, place.span),
                message=printable(place.text),
            )
            for place in problem.related
        ]
        return types.Diagnostic(
            range=self._squiggle(problem.path or "", problem.span or Span(0, 0)),
            message=printable(_message(problem)),
            severity=types.DiagnosticSeverity.Error if problem.is_error else types.DiagnosticSeverity.Warning,
            code=None if problem.test else problem.code,
            source=SOURCE,
            related_information=related or None,
        )

    def hint(self, gap: Gap) -> types.Diagnostic:
        return types.Diagnostic(
            range=self.range(gap.path, gap.span),
            message=printable(gap.message),
            severity=types.DiagnosticSeverity.Hint,
            code="test-gap",
            source=SOURCE,
        )

    def location(self, path: str, span: Span | None) -> types.Location:
        return types.Location(self.uri(path), self.range(path, span or Span(0, 0)))

    def range(self, path: str, span: Span) -> types.Range:
        return self._documents.range(self._snapshot.lines(path), span)

    def _squiggle(self, path: str, span: Span) -> types.Range:
        """javac blames a whole class for a missing method. Its head is enough, and its body stays readable."""
        body = _BODY.search(self._snapshot.lines(path).text, span.start, span.end)
        return self.range(path, Span(span.start, body.start()) if body else span)


def _message(problem: Problem) -> str:
    if not problem.test:
        return problem.message
    return f"{problem.test.name or problem.test.suite.rpartition('.')[2]}: {problem.message}"
