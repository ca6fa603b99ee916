"""Finds the declarations of Java text without a compiler, which would refuse a fragment."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from compileloop_lsp.core.outline import Kind, Member, Outline
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.languages.jvm.syntax.lexer import ACCESS, MODIFIERS, JavaToken, scan

_NAME = re.compile(r"(?!\d)[\w$]+")
_MODIFIERS = {*MODIFIERS, "sealed", "non-sealed"}
_STATEMENTS = {"if", "else", "for", "while", "do", "switch", "case", "try", "catch", "finally", "return"}
_STATEMENTS |= {"throw", "new", "assert", "break", "continue", "yield", "this"}
_IN_A_TYPE = {"<", ">", ",", ".", "?", "[", "]", "&"}
_DEEPEST = 20  # nested types


@lru_cache(maxsize=128)
def outline_of(text: str) -> Outline:
    return _Parser(text).outline()


class _Parser:
    """Matches braces. Where they do not pair up, indentation tells where a block was meant to end."""

    def __init__(self, text: str) -> None:
        self._lines = Lines(text)
        self._tokens: list[JavaToken] = []
        self._doc_starts: list[int] = []
        doc_start, last_line = None, -1
        for token in scan(text, forgiving=True):
            if token.kind != "comment":
                self._tokens.append(token)
                self._doc_starts.append(token.start if doc_start is None else doc_start)
                doc_start, last_line = None, self._lines.line_of(token.end)
            elif doc_start is None and self._lines.line_of(token.start) > last_line:
                doc_start = token.start
        self._words = [token.text for token in self._tokens]
        self._closers: dict[int, int] = {}
        opened = []
        for index, word in enumerate(self._words):
            if word == "{":
                opened.append(index)
            elif word == "}" and opened:
                self._closers[opened.pop()] = index
        self._is_balanced = not opened and len(self._closers) == self._words.count("}")
        self._has_statements = False

    def outline(self) -> Outline:
        members = self._members(0, len(self._words), depth=0)
        return Outline(tuple(members), self._is_balanced, self._has_statements)

    def _members(self, at: int, stop: int, depth: int) -> Iterator[Member]:
        while at < stop:
            if self._words[at] == ";":
                at += 1
                continue
            is_directive = self._words[at] in ("package", "import")
            member, at = self._directive(at, stop) if is_directive else self._declaration(at, stop, depth)
            if member:
                yield member
            elif depth == 0:
                self._has_statements = True

    def _directive(self, start: int, stop: int) -> tuple[Member, int]:
        end = start + 1
        while end < stop and self._words[end - 1] != ";":
            if self._indent(end) is not None and not {".", ";"} & set(self._words[end - 1 : end + 1]):
                break  # its semicolon is missing
            end += 1
        parts = [word for word in self._words[start + 1 : end] if word not in (";", "static")]
        if self._words[start] == "package":
            return self._member(Kind.NAMESPACE, "".join(parts), start, end, end), end
        return self._member(Kind.IMPORT, "".join(parts[-1:]).strip("*"), start, end, end), end

    def _declaration(self, start: int, stop: int, depth: int) -> tuple[Member | None, int]:
        head, at = self._head(start, stop)
        mark = self._words[at] if at < stop else ""
        if mark == "{":
            end = self._block_end(start, at, stop)
            return self._with_block(head, start, at, end, depth), end
        end = self._value_end(start, at, stop) if mark == "=" else max(at + (mark == ";"), start + 1)
        lead, parameters = _signature(head)
        if len(lead) < 2 or not _is_typed_name(lead):
            return None, end
        if parameters is None:
            return self._member(Kind.VALUE, lead[-1], start, end, end, head), end
        if mark == "=":
            return None, end
        return self._member(Kind.FUNCTION, lead[-1], start, end, end, head, _parameter_types(parameters)), end

    def _with_block(self, head: list[str], start: int, body: int, end: int, depth: int) -> Member | None:
        plain = [word for word in head if word not in _MODIFIERS]
        if _starts_type(plain):
            members = self._members_of_type(plain[0], start, body, end, depth)
            return self._member(Kind.TYPE, plain[1], start, body, end, head, members=members)
        is_initialiser = head == ["static"] or (not head and depth > 0)
        is_compact_constructor = len(plain) == 1 and plain[0][0].isupper()
        if is_initialiser or is_compact_constructor:  # neither has a parameter list
            return self._member(Kind.FUNCTION, "".join(head[-1:]), start, body, end, head, ("{",))
        lead, parameters = _signature(head)
        if parameters is None or not _is_typed_name(lead):
            return None
        if len(lead) == 1 and not lead[0][0].isupper():
            return None  # neither a method nor a constructor
        return self._member(Kind.FUNCTION, lead[-1], start, body, end, head, _parameter_types(parameters))

    def _members_of_type(
        self, keyword: str, start: int, body: int, end: int, depth: int
    ) -> tuple[Member, ...]:
        if depth >= _DEEPEST:
            return ()
        is_closed = self._words[end - 1] == "}" and (self._is_balanced or self._outdents(end - 1, start))
        stop = end - 1 if is_closed else end
        constants, first = self._constants(body + 1, stop) if keyword == "enum" else ((), body + 1)
        return (*constants, *self._members(first, stop, depth + 1))

    def _head(self, start: int, stop: int) -> tuple[list[str], int]:
        """The words up to the body, the value or the semicolon, without annotations."""
        head: list[str] = []
        plain = set[str]()
        at = start
        while at < stop and (word := self._words[at]) not in ("{", "}", ";", "="):
            if (word in ACCESS or word == "@") and plain and self._outdents(at, start):
                break  # the next member: this one lacks its semicolon
            if len(head) > 1 and len(plain) == 2 and self._follows_field(at, start):
                break
            if word == "@":
                at = self._annotation_end(at, stop)
            else:
                head.append(word)
                plain |= {word} - _MODIFIERS
                at += 1
        return head, at

    def _follows_field(self, at: int, start: int) -> bool:
        """Whether a name opens a line right after a type and a name, as after a field with no semicolon."""
        names = self._words[at - 2 : at + 1]
        return all(map(_NAME.fullmatch, names)) and not _starts_type(names) and self._outdents(at, start)

    def _annotation_end(self, at: int, stop: int) -> int:
        if self._words[at + 1 : at + 2] == ["interface"]:
            return at + 1
        at += 2
        while at < stop and self._words[at] == ".":
            at += 2
        depth = 0
        while at < stop and (depth or self._words[at] == "(") and self._words[at] not in (";", *ACCESS):
            depth += (self._words[at] == "(") - (self._words[at] == ")")
            at += 1
        return min(at, stop)

    def _value_end(self, start: int, at: int, stop: int) -> int:
        while at < stop and self._words[at] not in (";", "}"):
            if self._words[at] in (*_MODIFIERS, "@", "void") and self._outdents(at, start):
                return at
            at = self._closers.get(at, at) + 1
        return min(at + (self._words[at : at + 1] == [";"]), stop)

    def _block_end(self, start: int, opener: int, stop: int) -> int:
        closer = self._closers.get(opener)
        if closer is not None and (self._is_balanced or self._line(closer) == self._line(opener)):
            return min(closer + 1, stop)
        own = self._line_indent(start)
        for at in range(opener + 1, stop):
            indent = self._indent(at)
            if indent is not None and indent <= own:
                while at < stop and self._words[at] == "}" and self._line_indent(at) >= own:
                    at += 1  # its closing brace, and any too many
                return at
        return stop

    def _constants(self, start: int, stop: int) -> tuple[tuple[Member, ...], int]:
        """An enum's constants, as one member."""
        head, _ = self._head(start, stop)
        if not head or head[1:2] not in ([], [","], ["("]):
            return (), start
        at = start
        while at < stop and self._words[at] != ";":
            if self._words[at] in ACCESS and self._outdents(at, start):
                break
            at = self._closers.get(at, at) + 1
        end = min(at + (self._words[at : at + 1] == [";"]), stop)
        return (self._member(Kind.VALUE, "enum constants", start, end, end),), end

    def _member(
        self,
        kind: Kind,
        name: str,
        start: int,
        body: int,
        end: int,
        head: Iterable[str] = (),
        parameters: tuple[str, ...] = (),
        members: tuple[Member, ...] = (),
    ) -> Member:
        span, modifiers = Span(self._tokens[start].start, self._tokens[end - 1].end), _MODIFIERS & set(head)
        return Member(
            kind,
            name,
            span,
            header_end=self._tokens[body].start if body < end else span.end,
            doc_start=self._doc_starts[start],
            parameters=parameters,
            members=members,
            is_private="private" in modifiers,
            is_entry_point=name == "main" and parameters == ("String[]",),
            may_be_local=kind is Kind.VALUE and modifiers <= {"final"},
        )

    def _line(self, at: int) -> int:
        return self._lines.line_of(self._tokens[at].start)

    def _line_indent(self, at: int) -> int:
        return len(self._lines.indent(self._line(at)).expandtabs(4))

    def _indent(self, at: int) -> int | None:
        """None unless the token is the first of its line."""
        is_first = at == 0 or self._lines.line_of(self._tokens[at - 1].end) < self._line(at)
        return self._line_indent(at) if is_first else None

    def _outdents(self, at: int, start: int) -> bool:
        indent = self._indent(at)
        return at > start and indent is not None and indent <= self._line_indent(start)


def _signature(head: list[str]) -> tuple[list[str], list[str] | None]:
    """The words before the first bracket, without modifiers, and those after it, if there is one."""
    plain = [word for word in head if word not in _MODIFIERS]
    if "(" not in plain:
        return plain, None
    bracket = plain.index("(")
    return plain[:bracket], plain[bracket + 1 :]


def _starts_type(words: list[str]) -> bool:
    if len(words) < 2 or not _NAME.fullmatch(words[1]):
        return False
    return words[0] in ("class", "interface", "enum") or (words[0] == "record" and "(" in words)


def _is_typed_name(words: list[str]) -> bool:
    """Whether these words can be a name, with or without a type before it."""
    if not words or not _NAME.fullmatch(words[-1]) or words[-2:-1] == ["."]:
        return False
    return all(word in _IN_A_TYPE or (_NAME.fullmatch(word) and word not in _STATEMENTS) for word in words)


def _parameter_types(words: list[str]) -> tuple[str, ...]:
    """Erased and unqualified, so that two spellings of one signature are equal."""
    parameters: list[list[str]] = [[]]
    depth = 0
    for word in words[: words.index(")")] if ")" in words else words:
        depth += (word == "<") - (word == ">")
        if depth == 0 and word == ",":
            parameters.append([])
        elif depth == 0 and word != ">":
            parameters[-1].append(word)
    types = []
    for parameter in filter(None, parameters):
        names = [word for word in parameter if _NAME.fullmatch(word)]
        types.append("".join(names[-2:-1]) + "[]" * (parameter.count("[") + parameter.count("...")))
    return tuple(types)
