"""Missing and stray braces. The parser notices them far too late, but indentation shows where they belong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.rules import Fix
from compileloop_lsp.languages.jvm.rules.context import SyntaxContext, syntax_rule

_MOST_PLACES = 80


class _Mark(NamedTuple):
    """A token that matters to block structure."""

    kind: str  # "{", "}", "case", or "" for the start of a statement on a new line
    token: int
    indents: tuple[int, ...]  # of its line if it starts one; for "{", of the lines of its header


@dataclass
class _Block:
    indents: tuple[int, ...]
    opener: int
    body_indent: int | None = None


@syntax_rule()
def unbalanced_brace(here: SyntaxContext) -> Iterator[Fix]:
    marks = _marks(here)
    surplus = sum((mark.kind == "{") - (mark.kind == "}") for mark in marks)
    if not surplus:
        return
    misfits = _misfits(marks)
    changes = {
        edit: (summary, cost, len(_misfits(changed)))
        for position, block in misfits[:_MOST_PLACES]
        for summary, cost, edit, changed in (_close if surplus > 0 else _open)(here, marks, position, block)
    }
    fewest = min((count for _, _, count in changes.values()), default=0)
    for edit, (summary, cost, count) in changes.items():
        if count - fewest < 5:
            yield here.fix(summary, cost + 0.8 * (count - fewest), edit, spreads=abs(surplus) > 1)


_Change = tuple[str, float, Edit, list[_Mark]]


def _close(here: SyntaxContext, marks: list[_Mark], position: int, block: _Block) -> Iterator[_Change]:
    """Ways to end a block that is still open at the mark `position`."""
    if block.opener < 0:
        return
    index = marks[position].token if position < len(marks) else len(here.tokens)
    opener = here.tokens[block.opener]
    header = (i for i in range(block.opener, -1, -1) if here.starts_line(i))
    indent = next(
        (here.indent_at(here.tokens[i].start) for i in header if _indent(here, i) <= min(block.indents)), ""
    )
    closed = [*marks[:position], _Mark("}", index, block.indents[:1]), *marks[position:]]
    if here.word(index) in ("else", "catch", "finally"):
        yield "Add the missing `}`", 0.6, here.insert(here.tokens[index].start, "} "), closed
    elif index > 0:
        yield "Add the missing `}`", 0.7, _closing_line(here, index, indent), closed
    # Where the body is not indented, the brace may never have been meant.
    others = [mark for mark in marks if (mark.kind, mark.token) != ("{", block.opener)]
    yield "Remove the stray `{`", 1.4, here.delete(opener), others


def _closing_line(here: SyntaxContext, index: int, indent: str) -> Edit:
    """A line with `}` between two tokens, after any comments that are indented as part of the block."""
    line = here.lines.line_of(here.tokens[index - 1].end)
    limit = here.lines.line_of(here.tokens[index].start) if index < len(here.tokens) else len(here.lines)
    for later in range(line + 1, limit):
        code = here.lines.code_span(later)
        if code.start < code.end:
            if len(here.indent_at(code.start)) <= len(indent):
                break
            line = later
    following = here.lines.span(line + 1)
    if line + 1 < limit and indent and here[following] == indent:
        return here.insert(following.end, "}")
    return here.insert(here.lines.span(line).end, f"{here.newline}{indent}}}")


def _open(here: SyntaxContext, marks: list[_Mark], position: int, block: _Block) -> Iterator[_Change]:
    """Ways to account for a `}` too many, given that indentation goes wrong at the mark `position`."""
    for nearby in range(max(position - 1, 0), min(position + 1, len(marks))):
        if marks[nearby].kind == "}":
            edit = here.delete(here.tokens[marks[nearby].token])
            yield "Remove the stray `}`", 0.9, edit, marks[:nearby] + marks[nearby + 1 :]
    last = marks[min(position, len(marks) - 1)].token
    statements = [mark.token for mark in marks[:position] if not mark.kind]
    for first in statements[-2:]:
        for index in range(first + 1, last + 1):
            ends_header = here.word(index - 1) not in (";", "{", "}", ",", "(")
            deeper = _indent(here, index) > _indent(here, first) or here.word(index) == "}"
            if here.starts_line(index) and ends_header and deeper:
                added = [_Mark("{", index - 1, (_indent(here, first),))]
                if here.word(index) != "}":
                    added.append(_Mark("", index, (_indent(here, index),)))
                at = sum(mark.token < index for mark in marks)
                edit = _opening_brace(here, here.tokens[index - 1].end)
                yield "Add the missing `{`", 0.7, edit, [*marks[:at], *added, *marks[at:]]


def _opening_brace(here: SyntaxContext, end: int) -> Edit:
    has_its_space = here.text[end : end + 2] in (" \n", " \r")
    return here.insert(end + 1, "{") if has_its_space else here.insert(end, " {")


def _indent(here: SyntaxContext, index: int) -> int:
    return len(here.indent_at(here.tokens[index].start).expandtabs(4))


def _marks(here: SyntaxContext) -> list[_Mark]:
    marks: list[_Mark] = []
    header: list[int] = []
    in_case = False
    for index, token in enumerate(here.tokens):
        indents = (_indent(here, index),) if here.starts_line(index) else ()
        previous = here.word(index - 1)
        if indents and (previous in (";", "{", "}", "") or (previous == ":" and in_case)):
            header = []
            in_case = token.text == "case" or (
                token.text == "default" and here.word(index + 1) in (":", "->")
            )
            continues = token.text in ("{", "}", ")", ".", ",") or (in_case and previous != "{")
            if not continues:
                marks.append(_Mark("case" if in_case else "", index, indents))
        header += indents
        if token.text in ("{", "}"):
            marks.append(_Mark(token.text, index, tuple(header) if token.text == "{" else indents))
    return marks


def _misfits(marks: Sequence[_Mark]) -> list[tuple[int, _Block]]:
    """The marks whose indentation contradicts the braces, each with the block that they lie in."""
    blocks, found = [_Block((-1,), -1)], []
    for position, (kind, token, indents) in enumerate(marks):
        block = blocks[-1]
        if kind == "{":
            blocks.append(_Block(indents or (0,), token))
        elif kind == "}":
            if len(blocks) == 1 or (indents and indents[0] not in block.indents):
                found.append((position, block))
            if len(blocks) > 1:
                blocks.pop()
        elif not kind:
            if indents[0] <= min(block.indents) or block.body_indent not in (None, indents[0]):
                found.append((position, block))
            else:
                block.body_indent = indents[0]
    return found + [(len(marks), block) for block in reversed(blocks[1:])]


@syntax_rule("else.without.if", "illegal.start.of.type")
def unbraced_branch(here: SyntaxContext) -> Iterator[Fix]:
    """Several statements are indented under an `if`, and an `else` follows."""
    index = here.index_at(here.span.start)
    index -= here.word(index) != "else"  # some JDKs point at the statement after it
    if here.word(index) != "else" or not here.starts_line(index):
        return
    outer = (
        i
        for i in range(index - 1, -1, -1)
        if here.starts_line(i) and _indent(here, i) <= _indent(here, index)
    )
    head = next(outer, 0)
    head += here.word(head) == "else"
    if here.word(head) == "if" and (end := here.partner(head + 1)):
        edits = here.wrap(here.tokens[end].end, here.tokens[index].start, " {", "} ")
        yield here.fix("Put braces around the statements under `if`", 0.8, *edits)
