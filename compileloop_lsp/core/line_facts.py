"""Which tests run a line, and what they see there. Lines count from zero."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span


@dataclass(frozen=True)
class Covering:
    tests: tuple[TestId, ...]  # the failing ones first, then the quickest
    failing: frozenset[TestId] = frozenset()
    unknown: tuple[TestId, ...] = ()  # they may run it too: the test worker could not follow them


@dataclass(frozen=True)
class Value:
    line: int
    span: Span
    expression: str
    text: str  # the last that it had, with secrets masked


@dataclass(frozen=True)
class Values:
    test: TestId | None  # None if no test runs the lines
    values: tuple[Value, ...] = ()  # in the order of the text
    passed: bool = False


class LineFacts(Protocol):
    """Both may run tests, confined. They raise a CompileLoopError that says why they cannot answer."""

    async def tests_covering(self, snapshot: Snapshot, path: str, line: int) -> Covering: ...

    async def values_at(
        self, snapshot: Snapshot, path: str, lines: Collection[int], test: TestId | str | None = None
    ) -> Values:
        """`test` may be the end of a test's name. Without it, the first that covers one of the lines."""
