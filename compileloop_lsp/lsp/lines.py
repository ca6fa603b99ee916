"""What the tests say of single lines: marks, the tests that run one, and the values that one saw."""

from itertools import groupby
from typing import Any

from lsprotocol import types

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.text import plural, printable
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.marks import Marks
from compileloop_lsp.lsp.diagnostics import Converter
from compileloop_lsp.lsp.editor import Editor
from compileloop_lsp.lsp.tests import id_of

_MOST_NAMED = 5


class LinesView:
    """A client without a view of its own is told the answers."""

    def __init__(self, live: LiveProject, editor: Editor) -> None:
        self._live, self._editor, self._marks = live, editor, Marks(live.project)

    async def marks(self, path: str) -> dict[str, Any]:
        try:
            marks = await self._marks.of(await self._live.read(), path)
        except CompileLoopError:  # nobody has clicked, and the status says what is wrong
            marks = {}
        return {"lines": [{"line": line, "state": state} for line, state in sorted(marks.items())]}

    async def tests_covering(self, path: str, line: int) -> list[dict[str, Any]]:
        live, now = self._live, await self._live.read()
        found = await live.project.line_facts.tests_covering(now, path, line)
        converter = Converter(self._editor.documents, live.root, now)
        declared = live.project.tests.declared(now)

        def location(test: TestId) -> types.Location | None:
            own = declared.get(test)
            return converter.location(own.path, own.span) if own and own.path else None

        others = (
            f" {plural(len(found.unknown), 'test')} could not be followed, and may." if found.unknown else ""
        )
        if not found.tests:
            self._editor.tell(
                f"No test is known to run this line.{others}" if others else "No test runs this line."
            )
        elif not self._editor.has_own_preview:
            names = ", ".join(map(_title, found.tests[:_MOST_NAMED])) + "…" * (len(found.tests) > _MOST_NAMED)
            self._editor.tell(f"This line is run by {plural(len(found.tests), 'test')}: {names}.{others}")
        return [
            {
                "id": id_of(test),
                "title": _title(test),
                "failed": test in found.failing,
                "location": location(test),
            }
            for test in found.tests
        ]

    async def values(self, path: str, lines: range) -> dict[str, Any] | None:
        found = await self._live.project.line_facts.values_at(await self._live.read(), path, lines)
        if not found.test or not found.values:
            self._editor.tell(
                f"{_title(found.test)} saw no value here." if found.test else "No test runs this line."
            )
            return None
        texts = {
            line: printable(
                ", ".join(dict.fromkeys(f"{value.expression} = {value.text}" for value in values))
            )
            for line, values in groupby(found.values, lambda value: value.line)
        }
        if not self._editor.has_own_preview:
            self._editor.tell(f"In {_title(found.test)}: {'; '.join(texts.values())}")
        return {"test": _title(found.test), "lines": [{"line": n, "text": text} for n, text in texts.items()]}


def _title(test: TestId) -> str:
    suite = test.suite.rpartition("/" if test.suite.endswith(".py") else ".")[2]
    return printable(f"{suite}.{test.name}" if test.name else suite)
