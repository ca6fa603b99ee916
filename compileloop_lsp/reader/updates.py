"""Writes what a failing test got in place of the literals that it expects."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.literals import LITERAL
from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.secrets.filter import MASK
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.core.wording import option
from compileloop_lsp.reader.failures import FailedAssertion
from compileloop_lsp.reader.trees import unescaped

_ITEM = re.compile(rf"{LITERAL.pattern}(?=\s*[,:=\])}}])|[^\s,:=\[\](){{}}][^,:=\[\](){{}}]*")


def updates(failure: Problem, snapshot: Snapshot) -> list[Edit]:
    """Empty where the expected value is no literal of the assertion, as when it comes from a table."""
    path = failure.path
    if not path or path not in snapshot.files or failure.expected is None or failure.actual is None:
        return []
    if MASK.search(failure.actual):  # a secret, which belongs in no test
        return []
    text = snapshot.text(path)
    for spans in FailedAssertion.of(failure, snapshot).expectations:
        literals = [text[span.start : span.end] for span in spans]
        for expected, actual in _readings(failure.expected, failure.actual):
            fits = actual and list(map(_meaning, literals)) == list(map(_meaning, expected))
            if fits and (changes := list(_changes(text, spans, expected, actual))):
                return [Edit(path, *change) for change in changes]
    return []


def if_intended(failure: Problem, task: Task) -> str:
    """The other way out, for an old test that the user's change broke."""
    if not failure.path or not failure.span or not updates(failure, task.snapshot):
        return ""
    if task.snapshot.lines(failure.path).line_of(failure.span.start) in task.change.lines(failure.path):
        return ""
    return f"If your change is intended, {option('update_expectations', True)} updates the tests instead."


def _readings(expected: str, actual: str) -> Iterator[tuple[list[str], list[str]]]:
    """Frameworks print a value in quotes or without, and a collection with its items."""
    yield [expected], [actual]
    yield [_unquoted(expected)], [_unquoted(actual)]
    old_text, new_text = (re.sub(r"(?s)\[(.*)\]", r"\1", value) for value in (expected, actual))
    if not expected.startswith("["):
        yield [old_text], [new_text]  # JUnit 4 marks where two strings differ
    if expected.endswith(tuple("])}")):
        old, new = (_ITEM.findall(re.sub(r"^\w+", "", value)) for value in (expected, actual))
        yield old, new
        yield list(map(_unquoted, old)), list(map(_unquoted, new))


def _changes(
    text: str, spans: Sequence[Span], expected: Sequence[str], actual: Sequence[str]
) -> Iterator[tuple[Span, str]]:
    first, whole = text[spans[0].start : spans[0].end], Span(spans[0].start, spans[-1].end)
    if len(actual) == len(spans):
        for span, old, new in zip(spans, expected, actual, strict=True):
            if old != new and (literal := _written_like(text[span.start : span.end], old, new)):
                yield span, literal
    elif not LITERAL.sub("", text[whole.start : whole.end]).strip(", "):  # a flat list of another length
        items = [_written_like(first, expected[0], new) for new in actual]
        if all(items):
            yield whole, ", ".join(items)


def _written_like(literal: str, old: str, new: str) -> str:
    """`new` as source code, where `literal` stands for `old`. Empty if it is no literal."""
    quote = literal[-1]
    if quote in "\"'" and _unquoted(literal) == old:
        inner = json.dumps(new, ensure_ascii=False)[1:-1].replace('\\"', '"')
        return quote + inner.replace(quote, "\\" + quote) + quote
    if quote in "\"'" or not LITERAL.fullmatch(new):
        return ""
    return new + quote if literal[-2:-1].isdigit() and quote in "LlFfDd" and new[-1].isdigit() else new


def _meaning(value: str) -> object:
    """Equal for a literal and for the way in which a framework prints it."""
    plain = _unquoted(value)
    with suppress(InvalidOperation):
        return Decimal(plain.rstrip("LlFfDd"))
    return plain


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "\"'" or value[-1] != value[0]:
        return value
    return unescaped(value[1:-1])
