"""Finds the declarations of Python text by its indentation, since a parser would refuse a fragment."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from compileloop_lsp.core.checks import Source
from compileloop_lsp.core.outline import Kind, Member, Outline, Token, walk
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.python.imports import bound_names, with_import
from compileloop_lsp.languages.python.lexer import (
    CLOSERS,
    LogicalLine,
    is_name,
    is_string,
    logical_lines,
    tokens_of,
)
from compileloop_lsp.reader.python import PythonReader

_DEEPEST = 20  # nested classes
_STATEMENT_END = "\n"
_METHOD = "self"


class Python:
    name = "Python"
    has_top_level_code = True

    def tokens(self, text: str) -> list[Token]:
        """Each statement ends in a token of its own, which tells how the next is indented."""
        lines = logical_lines(text)
        code = [line for at, line in enumerate(lines) if not _is_documentation(lines, at)]
        tokens = [token for token in tokens_of(text) if token.is_comment]
        tokens += (t._replace(is_comment=True) for line in set(lines) - set(code) for t in line.tokens)
        levels = _levels(code)
        for line, level, following in zip(code, levels, [*levels[1:], 0], strict=False):
            tokens += (
                line.tokens if len(line.tokens) == 1 and not line.is_string else map(_plain, line.tokens)
            )
            tokens.append(line.tokens[-1]._replace(text=_STATEMENT_END, nesting=following - level))
        return sorted(tokens, key=lambda token: token.start)

    def outline(self, text: str) -> Outline:
        return _outline(text)

    def tests(self, text: str) -> Source:
        return PythonReader.read(text, _outline)

    def signatures(self, text: str, *, private: bool) -> str:
        return "\n".join(_signatures(text, _outline(text).declarations, private, ""))

    def with_import(self, text: str, statement: str) -> str:
        return with_import(text, statement)

    def new_member_offset(self, text: str, owner: Member) -> int:
        return owner.span.end

    def new_file(self, code: str, name: str, beside: str) -> tuple[str, str]:
        return f"{name.lower()}.py", f"{code.strip()}\n"

    def stubs(self, text: str) -> list[Member]:
        def is_stub(member: Member) -> bool:
            body = logical_lines(text[member.header_end : member.span.end])
            statements = [line.words[:2] for line in body if not line.is_string]
            is_abstract = "abstract" in text[member.span.start : member.header_end].partition("def ")[0]
            return statements == [["raise", "NotImplementedError"]] and not is_abstract

        members = walk(_outline(text).members) if "NotImplementedError" in text else ()
        return [member for member in members if member.kind is Kind.FUNCTION and is_stub(member)]

    def without_examples(self, code: str, module: str, entry_point: str) -> str:
        """Importing it must not print, wait for input or run tests."""
        statements, kept = list(_statements(logical_lines(code))), []
        cuts = [0, *(statement[0].comments_start for statement in statements[1:]), statements[-1][-1].end]
        members = {member.span.start: member for member in _outline(code).members}
        for statement, (start, end) in zip(statements, pairwise(cuts), strict=True):
            words = [word for line in statement for word in line.words]
            if not _is_example(words, members.get(statement[0].start), module, entry_point):
                kept.append(code[start:end])
        return "".join(kept).strip() + "\n"


def _is_example(words: list[str], member: Member | None, module: str, entry_point: str) -> bool:
    if not member:
        return not {"print", "input", "assert", "__name__", entry_point}.isdisjoint(words)
    if member.kind is Kind.IMPORT:
        return words[1:2] in ([module], ["pytest"])
    runs_it = member.kind is Kind.FUNCTION or not {entry_point, "input"}.isdisjoint(words)
    return member.is_entry_point and member.name != entry_point and runs_it


def _plain(token: Token) -> Token:
    if token.text == "...":  # within a statement it is no placeholder
        return token._replace(text="Ellipsis")
    if is_string(token.text) and ("\n" in token.text or "\r" in token.text):
        return token._replace(text=inspect.cleandoc(re.sub(r"\r\n?", "\n", token.text)))
    if is_string(token.text) and '"' not in token.text and token.text.count("'") == 2:
        return token._replace(text=token.text.replace("'", '"'))  # models choose their own quotes
    return token


def _is_documentation(lines: Sequence[LogicalLine], at: int) -> bool:
    """Like a comment, it stays when a model leaves it out. Not so one that is all of its block."""
    return lines[at].is_string and at + 1 < len(lines) and lines[at + 1].indent == lines[at].indent


def _levels(lines: Sequence[LogicalLine]) -> list[int]:
    levels, open_blocks = [], list[int]()
    for line in lines:
        open_blocks = [*(indent for indent in open_blocks if indent < line.indent), line.indent]
        levels.append(len(open_blocks) - 1)
    return levels


@lru_cache(maxsize=128)
def _outline(text: str) -> Outline:
    statements = list(_statements(logical_lines(text)))
    found = [(statement, _member(statement, 0)) for statement in statements]
    uses = [(m, {w for line in s for w in line.words}) for s, m in found if m and m.kind is not Kind.IMPORT]
    examples = {m for m, _ in uses if m.kind is Kind.VALUE or re.fullmatch("main|test_.*", m.name)}
    # A value that the code needs is no example, and neither is one that such a value needs.
    while needed := {e for e in examples if any(e.name in words for m, words in uses if m not in examples)}:
        examples -= needed
    members = (replace(member, is_entry_point=member in examples) for _, member in found if member)
    return Outline(tuple(members), True, any(not member and not s[0].is_string for s, member in found))


def _statements(lines: Sequence[LogicalLine]) -> Iterator[list[LogicalLine]]:
    """Each line with its decorators, and with the lines that are indented below it."""
    current: list[LogicalLine] = []
    for line in lines:
        goes_on = line.words[0] in ("else", "elif", "except", "finally")
        if current and line.indent <= current[0].indent and current[-1].words[0] != "@" and not goes_on:
            yield current
            current = []
        current.append(line)
    if current:
        yield current


def _member(statement: list[LogicalLine], depth: int) -> Member | None:
    decorators = next((at for at, line in enumerate(statement) if line.words[0] != "@"), len(statement) - 1)
    head, above = statement[decorators], statement[0].comments_start
    words = head.words[1:] if head.words[0] == "async" else head.words
    span = Span(statement[0].start, statement[-1].end)
    if words[:1] in (["import"], ["from"]):
        names = bound_names(words)
        return Member(Kind.IMPORT, names[0] if len(names) == 1 else "", span, span.end, above)
    if len(words) < 2:
        return None
    if words[0] == "class":
        body = _statements(statement[decorators + 1 :]) if depth < _DEEPEST else ()
        members = tuple(filter(None, (_member(inner, depth + 1) for inner in body)))
        return Member(Kind.TYPE, words[1], span, _header_end(head), above, members=members)
    if words[0] == "def":
        marks = [line.words[-1] for line in statement[:decorators]]
        is_method = depth or words[3:4] in (["self"], ["cls"]) or "staticmethod" in marks
        parameters = (
            *[_METHOD] * bool(is_method),
            *(mark for mark in marks if mark in ("setter", "deleter")),
        )
        private = words[1].startswith("_") and not words[1].endswith("__")
        return Member(Kind.FUNCTION, words[1], span, _header_end(head), above, parameters, is_private=private)
    if is_name(words[0]) and words[1] in ("=", ":") and len(words) > 2:
        return Member(
            Kind.VALUE, words[0], span, span.end, above, is_private=words[0][0] == "_", may_be_local=True
        )
    return None


def _header_end(head: LogicalLine) -> int:
    depth = 0
    for token in head.tokens:
        depth += (token.text in CLOSERS) - (token.text in CLOSERS.values())
        if token.text == ":" and depth == 0:
            return token.end
    return head.end


def _signatures(text: str, members: Iterable[Member], private: bool, indent: str) -> Iterator[str]:
    for member in members:
        if member.is_private and not private:
            continue
        for line in logical_lines(text[member.span.start : member.header_end]):
            code = " ".join(text[member.span.start + line.start : member.span.start + line.end].split())
            yield indent + (
                code.partition(" = ")[0] if member.kind is Kind.VALUE and len(code) > 120 else code
            )
        yield from _signatures(text, member.members, private, indent + "    ")
