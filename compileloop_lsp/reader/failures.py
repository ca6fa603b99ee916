"""The assertion at which a test fails: what it checks, and where it says what it expects."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from compileloop_lsp.core.checks import NOTHING, Form, Node
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.reader.assertions import Assertions, is_constant
from compileloop_lsp.reader.java import JavaReader
from compileloop_lsp.reader.python import PythonReader
from compileloop_lsp.reader.trees import Reader

_READERS = {"java": JavaReader, "py": PythonReader}
# In chains with no `assert`, as Spring's web tests have.
_MATCHERS = ("is", "equalTo", "isEqualTo", "hasSize", "value", "string")


@dataclass(frozen=True)
class FailedAssertion:
    subject: str = ""  # the code whose value is checked, on one line; empty if that is not known
    expectations: tuple[tuple[Span, ...], ...] = ()  # the literals of each operand that holds nothing else
    is_reversed: bool = False  # it has the two values in the other order than its framework takes them

    @classmethod
    def of(cls, failure: Problem, snapshot: Snapshot) -> "FailedAssertion":
        path = failure.path or ""
        if (
            not failure.span
            or path not in snapshot.files
            or not (kind := _READERS.get(path.rpartition(".")[2]))
        ):
            return cls()
        lines = snapshot.lines(path)
        line = lines.code_span(lines.line_of(failure.span.start))
        reader, assertions = _read(kind, lines.text)
        statement = reader.statement_at(max(line.start, failure.span.start))
        on_line = (node for node in statement.walk() if node.span.touches(line))
        found = next(filter(None, map(assertions.of, on_line)), [])
        operands = [operand for each in found for operand in each.expected[:1]]
        matched = [operand for operand in _matched(statement) if operand.span.start >= line.start]
        literals = map(_literals, filter(is_constant, [*operands, *matched]))
        expectations = tuple(dict.fromkeys(filter(None, literals)))
        if len({each.subject for each in found}) != 1 or not found[0].expected:
            return cls("", expectations)
        subject = found[0].subject.span if found[0].subject is not NOTHING else Span(0, 0)
        return cls(
            " ".join(lines.text[subject.start : subject.end].split()), expectations, found[0].is_reversed
        )


def oriented(failure: Problem, snapshot: Snapshot) -> Problem:
    """With `actual` as what the code gave, also where the test passes that first to `assertEquals`."""
    if failure.expected is not None and FailedAssertion.of(failure, snapshot).is_reversed:
        return replace(failure, expected=failure.actual, actual=failure.expected)
    return failure


@lru_cache(maxsize=8)  # one file can have hundreds of failures
def _read(kind: type[Reader], text: str) -> tuple[Reader, Assertions]:
    reader = kind(text)
    return reader, Assertions(reader.source())


def _matched(statement: Node) -> Iterator[Node]:
    calls = (node for node in statement.walk() if node.text in _MATCHERS and len(node.arguments) == 1)
    return (call.arguments[0] for call in calls)


def _literals(operand: Node) -> tuple[Span, ...]:
    """None of a sum, which is no single value."""
    parts = list(operand.walk())
    if any(part.form is Form.OPERATOR for part in parts):
        return ()
    return tuple(part.span for part in parts if part.form is Form.LITERAL and part.span.end)
