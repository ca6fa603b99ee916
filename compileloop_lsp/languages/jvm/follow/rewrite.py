"""Edits a file by its tree from before the change, in which every name still had its meaning."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, groupby

from compileloop_lsp.core.patch import Edit, apply_edits, changed_ranges
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.follow.changes import Template
from compileloop_lsp.languages.jvm.semantics.scope import TypedSource
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import SUFFIXES, Type, simple_name
from compileloop_lsp.languages.jvm.syntax.lexer import scan, spellings
from compileloop_lsp.languages.jvm.syntax.source import Part, SourceText

_GETTER = re.compile(r"(get(?!And[A-Z]|OrCreate|Next)|is|has)[A-Z].*|size|length|name|toString")
_STARTS_AN_EXPRESSION = ("", "(", ",", "=", "return", "->", "{", "}", ";")
_ENDS_AN_EXPRESSION = ("", ")", ",", ";", "}")


class Rewrite:
    """All parts are of the old text. Inner ones come first, since a replacement takes their edits in."""

    def __init__(self, old: TypedSource, now: SourceText) -> None:
        self.old, self.now = old, now
        self.imports: set[str] = set()
        self.stale_imports: set[str] = set()
        self.members: dict[Node, dict[str, list[str]]] = {}  # new ones: by class and name, their lines
        self._edits: list[tuple[Span, str | None]] = []

    def __getitem__(self, part: Part) -> str:
        """Its text, with the edits so far."""
        inner = (
            Edit("", Span(span.start - part.start, span.end - part.start), text or "")
            for span, text in self._edits[self._inside(part)]
        )
        return apply_edits(self.old[part], inner)

    def place(self, part: Part) -> Span | None:
        """Where it stands now. None if the user has edited it: then it is theirs."""
        if self.old.text == self.now.text:
            return Span(part.start, part.end)
        indexes = range(self.old.index_at(part.start), self.old.index_at(part.end))
        first = self._same_tokens.get(indexes.start)
        if first is None or any(self._same_tokens.get(index) != first + n for n, index in enumerate(indexes)):
            return None
        return Span(self.now.tokens[first].start, self.now.tokens[first + len(indexes) - 1].end)

    def replace(self, part: Part, text: str | None) -> bool:
        """None deletes. False if that changes nothing, or the user has edited the part."""
        if not self.place(part) or text == self[part]:
            return False
        self._edits[self._inside(part)] = [(Span(part.start, part.end), text)]
        return True

    def substitute(self, node: Node, expression: str) -> bool:
        """Replaces an expression, with parentheses if its place needs them."""
        before = self.old.word(self.old.index_at(node.start) - 1)
        after = self.old.word(self.old.index_at(node.end))
        return self.replace(node, _between(before, expression, after))

    def parentheses(self, name_end: int) -> Span:
        """The first pair from here on."""
        opener = self.old.index_at(name_end)
        while opener < len(self.old.tokens) - 1 and self.old.word(opener) != "(":
            opener += 1
        return Span(self.old.tokens[opener].start, self.old.tokens[self.old.partner(opener) or opener].end)

    def expand(self, template: Template, arguments: Sequence[str] = (), receiver: str = "") -> str:
        values = {f"${n}": text for n, text in enumerate(arguments)} | {"$this": receiver or "this"}
        values |= {simple_name(name): self._name_for(name) for name in template.imports}
        tokens, edits = scan(template.text), []
        words = ["", *(token.text for token in tokens), ""]
        for token, before, after in zip(tokens, words, words[2:], strict=False):
            if token.text == "$this" and not receiver and after == ".":
                edits.append(Edit("", Span(token.start, token.end + 1), ""))
            elif values.get(token.text) == "" and before == ",":  # a vararg without arguments
                edits.append(Edit("", Span(template.text.rindex(",", 0, token.start), token.end), ""))
            elif token.text in values and before != ".":
                edits.append(Edit("", token.span, _between(before, values[token.text], after)))
        return apply_edits(template.text, edits)

    def spell(self, type: Type) -> str:
        return self.expand(written(type))

    def result(self) -> str:
        """The new text, but for its imports."""
        edits = []
        for span, text in self._edits:
            place = self.place(span)
            assert place
            if text is None:
                edits.append(self.now.delete(place))
            else:
                edits.append(self.now.replace(place, re.sub(r"\r\n?|\n", self.now.newline, text)))
        for owner, members in self.members.items():
            if closer := self.place(Span(owner.end - 1, owner.end)):
                edits += (self.now.append_member(closer.start, lines) for lines in members.values())
        return apply_edits(self.now.text, edits)

    def _name_for(self, qualified: str) -> str:
        name = simple_name(qualified)
        taken = (other for other in (*self.now.imports, *self.imports) if simple_name(other) == name)
        if any(other != qualified for other in taken):
            return qualified
        self.imports.add(qualified)
        return name

    def _inside(self, part: Part) -> slice:
        first, stop = (
            bisect_left(self._edits, at, key=lambda edit: edit[0].start) for at in (part.start, part.end)
        )
        return slice(first, stop)

    @cached_property
    def _same_tokens(self) -> dict[int, int]:
        """From old to new. Lines are compared first, which keeps it quick."""
        old, new = _lines(self.old), _lines(self.now)
        starts = [[0, *accumulate(map(len, lines))] for lines in (old, new)]
        words = [[token.text for token in side.tokens] for side in (self.old, self.now)]
        lost, gained = set[int](), set[int]()
        for pair in changed_ranges([" ".join(line) for line in old], [" ".join(line) for line in new]):
            (a, b), (c, d) = ((at[part.start], at[part.stop]) for at, part in zip(starts, pair, strict=True))
            for was, now in changed_ranges(words[0][a:b], words[1][c:d]):
                lost.update(range(a + was.start, a + was.stop))
                gained.update(range(c + now.start, c + now.stop))
        kept = (
            [n for n in range(len(side)) if n not in out]
            for side, out in zip(words, (lost, gained), strict=True)
        )
        return dict(zip(*kept, strict=True))


def written(type: Type) -> Template:
    """A type as source code."""
    imports = [name for argument in type.arguments for name in written(argument).imports]
    if type.kind == "DECLARED":
        imports.append(type.outermost)
    return Template(type.spelt(lambda each: each.name_in_package), tuple(imports))


def widened(expression: str, found: Type, wanted: Type) -> str:
    """Passing or returning a number converts it, and inlined code would not: `1 / 2` is not `1.0 / 2`."""
    if not wanted.is_primitive or not found or found.unboxed == wanted.name:
        return expression
    if expression.isdigit() and (suffix := SUFFIXES.get(wanted.name)):
        return expression + suffix
    return f"({wanted.name}) {_between(')', expression, '')}"


def has_effect(node: Node) -> bool:
    """Whether it may matter how often it is evaluated."""
    calls = (call.children[0] for call in node.find("METHOD_INVOCATION"))
    return any(part.is_written or part.has_kind("NEW_CLASS") for part in node.walk()) or not all(
        _GETTER.fullmatch(name.name) for name in calls
    )


def _lines(file: SourceText) -> list[list[str]]:
    lines = groupby(file.tokens, lambda token: file.lines.line_of(token.start))
    return [[token.text for token in tokens] for _, tokens in lines]


def _between(before: str, expression: str, after: str) -> str:
    stands_alone = before in _STARTS_AN_EXPRESSION and after in _ENDS_AN_EXPRESSION
    operand = expression if after == "." else expression.removeprefix("!")
    return expression if stands_alone or _is_primary(operand) else f"({expression})"


def _is_primary(expression: str) -> bool:
    words = list(_outside_brackets(spellings(expression)))
    is_cast = words[:1] == ["("] and words[1:2] not in ([], ["."])
    allowed = ".([<>,?" if words[:1] == ["new"] else ".(["
    return not is_cast and all(
        word != "instanceof" and (word[-1].isalnum() or word[-1] in "_\"'" or word in allowed)
        for word in words
    )


def _outside_brackets(words: Sequence[str]) -> Iterator[str]:
    depth = 0
    for word in words:
        if not depth:
            yield word
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
