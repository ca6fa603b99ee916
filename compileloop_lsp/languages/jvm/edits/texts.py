"""A typo in a string, which the difference between the expected and the actual text points at."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.edits.code import Code
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.search.edits import Change

_LONGEST_TEXT = 2000
_LONGEST_TYPO = 3
_PLACEHOLDER = r"%[-\d.,]*[a-zA-Z]"
_PLACEHOLDER_OR_TEXT = re.compile(rf"{_PLACEHOLDER}|((?:(?!{_PLACEHOLDER}).)+)")


def mistyped_text(code: Code, node: Node, failure: Problem) -> Iterator[Change]:
    """Fixes a few characters of a literal. It never writes the test's value into the code."""
    expected, actual = failure.expected, failure.actual
    if not node.has_kind("STRING_LITERAL", "CHAR_LITERAL") or code[node].startswith('"""'):
        return
    if not expected or not actual or max(len(expected), len(actual)) > _LONGEST_TEXT:
        return
    quote, old = code[node][0], code[node][1:-1]
    expected, actual = _escaped(expected), _escaped(actual)
    for wrong, right in _typos(actual, expected):
        if re.search(r"\w", right) and len(old) <= 2 * len(right):
            continue  # that would be a new text, taken from the test
        for place in _places_in(old, actual, wrong):
            new = old[: place.start] + right + old[place.end :]
            if new and (quote == '"' or len(new) == 1):
                yield code.change(node, quote + new + quote, 0.5)


def _typos(actual: str, expected: str) -> Iterator[tuple[Span, str]]:
    """Each short stretch of `actual` that is wrong, with what belongs there."""
    differences = SequenceMatcher(None, actual, expected, autojunk=False).get_opcodes()
    for kind, start, end, new_start, new_end in differences:
        wrong, right = actual[start:end], expected[new_start:new_end]
        is_short = max(len(wrong), len(right)) <= _LONGEST_TYPO
        # Digits come from the test's data, or from a calculation that is wrong somewhere else.
        if kind != "equal" and is_short and not re.search(r"\d", wrong + right):
            yield Span(start, end), right


def _places_in(literal: str, actual: str, wrong: Span) -> Iterator[Span]:
    """Where the literal may have given that stretch of `actual`."""
    for piece in _PLACEHOLDER_OR_TEXT.finditer(literal):
        if not piece[1]:
            continue
        for found in re.finditer(re.escape(piece[1]), actual):
            if found.start() <= wrong.start and wrong.end <= found.end():
                shift = piece.start() - found.start()
                yield Span(wrong.start + shift, wrong.end + shift)


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
