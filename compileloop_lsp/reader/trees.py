"""What the readers of both languages share: tree-sitter's trees, and the way from them to ours."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import tree_sitter
from tree_sitter import Node as Syntax

from compileloop_lsp.core.checks import NOTHING, Form, Node, Source
from compileloop_lsp.core.outline import Kind, Outline, walk
from compileloop_lsp.core.text import Span

_DEEPEST = 60  # Python's stack would not hold every tree
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[ntr\\'\"]|\r?\n)")
_PLACEHOLDER = re.compile(r"\{[\w.!]*\}|%[sdr]")
_OPERATORS = {"&&": "and", "||": "or", "!": "not"}
_UNUSUAL = re.compile(r"[^\x01-\x7f]|\r(?!\n)")
_PLAIN = {"\r": "\n", "\ufeff": " "}


class Reader:
    """Reads one text. A subclass has a method `_on_<type>` for each type of node that means something to us."""

    grammar: tree_sitter.Language

    def __init__(self, text: str) -> None:
        self._text, self._depth = text, 0
        # With one byte to each character, the tree's offsets are ours.
        plain = _UNUSUAL.sub(lambda found: _PLAIN.get(found[0], "x"), text)
        self._root = tree_sitter.Parser(self.grammar).parse(plain.encode()).root_node

    @property
    def is_whole(self) -> bool:
        return not self._root.has_error

    def source(self) -> Source:
        raise NotImplementedError

    @staticmethod
    def emptied(head: str, length: int) -> str:
        """A function of this length that does nothing."""
        raise NotImplementedError

    @classmethod
    def read(cls, text: str, outline: Callable[[str], Outline]) -> Source:
        """A parser can lose all that follows an error. The outline does not, so it cuts out the broken bodies."""
        if (reader := cls(text)).is_whole:
            return reader.source()
        pieces, done = [], 0
        for member in walk(outline(text).members):
            start, end = member.span.start, member.span.end
            if member.kind is Kind.FUNCTION and start >= done and not cls(text[start:end]).is_whole:
                pieces += [text[done:start], cls.emptied(text[start : member.header_end], end - start)]
                done = end
        return replace(cls("".join(pieces) + text[done:]).source(), is_whole=False)

    def statement_at(self, offset: int) -> Node:
        """The simple statement that holds `offset`, also in a lambda's block."""
        syntax = self._root.descendant_for_byte_range(offset, offset + 1)
        while syntax and syntax.parent and syntax.parent.type not in ("block", "module", "program"):
            syntax = syntax.parent
        return self.node(syntax)

    def node(self, syntax: Syntax | None) -> Node:
        if not syntax:
            return NOTHING
        if self._depth > _DEEPEST:
            leaves = (self.made(Form.LITERAL, leaf, self.text(leaf)) for leaf in _leaves(syntax))
            return self.made(Form.OTHER, syntax, syntax.type, *leaves)
        self._depth += 1
        node: Node = getattr(self, f"_on_{syntax.type}", self._other)(syntax)
        self._depth -= 1
        return node

    def made(self, form: Form, syntax: Syntax, text: str = "", *children: Node) -> Node:
        return Node(form, text, children, span_of(syntax))

    def text(self, syntax: Syntax | None) -> str:
        return self._text[syntax.start_byte : syntax.end_byte] if syntax else ""

    def name(self, syntax: Syntax, field: str = "name") -> str:
        return self.text(syntax.child_by_field_name(field))

    def part(self, syntax: Syntax, field: str) -> Node:
        return self.node(syntax.child_by_field_name(field))

    def parts(self, syntax: Syntax | None) -> list[Node]:
        return [self.node(child) for child in children_of(syntax)]

    def _other(self, syntax: Syntax) -> Node:
        return self.made(Form.OTHER, syntax, syntax.type, *self.parts(syntax))

    def _inner(self, syntax: Syntax) -> Node:
        parts = self.parts(syntax)
        return parts[0] if len(parts) == 1 else self.made(Form.BLOCK, syntax, "", *parts)

    def _list(self, syntax: Syntax) -> Node:
        return self.made(Form.LIST, syntax, "", *self.parts(syntax))

    def _member(self, syntax: Syntax, owner: Node, name: str) -> Node:
        if own(owner) is NOTHING:
            return self.made(Form.NAME, syntax, name)
        return self.made(Form.FIELD, syntax, name, owner)

    def _number(self, syntax: Syntax) -> Node:
        written = self.text(syntax)
        with suppress(ValueError):
            return self.made(Form.LITERAL, syntax, str(int(written.rstrip("lL"), 0)))
        with suppress(ValueError):
            written = repr(float(written.rstrip("fFdD"))).removesuffix(".0")
        return self.made(Form.LITERAL, syntax, written)

    def _string(self, syntax: Syntax, content: str) -> Node:
        """The kind of a placeholder means nothing."""
        return self.made(Form.LITERAL, syntax, '"' + _PLACEHOLDER.sub("{}", content) + '"')

    def _operation(self, syntax: Syntax) -> Node:
        operator = " ".join(self.text(child) for child in syntax.children if not child.is_named)
        operator = " ".join(_OPERATORS.get(operator, operator).split())
        operands: list[Node] = []
        for operand in map(self.node, _operands(syntax, operator)):
            if operator == "+" and operands and is_text(operands[-1]) and is_text(operand):
                operands[-1] = joined(operands[-1], operand)
            else:
                operands.append(operand)
        first = operands[0] if operands else NOTHING
        if operator == "-" and len(operands) == 1 and is_number(first):
            return self.made(Form.LITERAL, syntax, f"-{first.text}")
        if operator == "+" and len(operands) == 1:
            return first
        return self.made(Form.OPERATOR, syntax, operator, *operands)

    def _jump(self, syntax: Syntax) -> Node:
        return self.made(Form.JUMP, syntax, syntax.type.partition("_")[0], *self.parts(syntax))

    def _throw(self, syntax: Syntax) -> Node:
        return self.made(Form.THROW, syntax, "", *self.parts(syntax)[:1])

    def _on_block(self, syntax: Syntax) -> Node:
        return self.made(Form.BLOCK, syntax, "", *self.parts(syntax))

    def _on_identifier(self, syntax: Syntax) -> Node:
        return self.made(Form.NAME, syntax, self.text(syntax))

    def _on_true(self, syntax: Syntax) -> Node:
        return self.made(Form.LITERAL, syntax, syntax.type)

    def _null(self, syntax: Syntax) -> Node:
        return self.made(Form.LITERAL, syntax, "null")

    def _on_assert_statement(self, syntax: Syntax) -> Node:
        return self.made(Form.ASSERT, syntax, "", *(self.parts(syntax)[:1] or [NOTHING]))

    def _on_while_statement(self, syntax: Syntax) -> Node:
        return self.made(
            Form.LOOP, syntax, "", NOTHING, self.part(syntax, "condition"), self.part(syntax, "body")
        )

    _on_false = _on_true
    _on_expression_statement = _on_parenthesized_expression = _on_finally_clause = _inner
    _on_return_statement = _on_break_statement = _on_continue_statement = _jump


def children_of(syntax: Syntax | None, *types: str) -> list[Syntax]:
    """Without comments and punctuation."""
    children = syntax.named_children if syntax else ()
    return [child for child in children if (child.type in types if types else not child.is_extra)]


def span_of(syntax: Syntax) -> Span:
    return Span(syntax.start_byte, syntax.end_byte)


def from_name(syntax: Syntax) -> Span:
    return Span((syntax.child_by_field_name("name") or syntax).start_byte, syntax.end_byte)


def own(receiver: Node) -> Node:
    """NOTHING in place of `this`."""
    return NOTHING if receiver.form is Form.NAME and receiver.text in ("this", "self", "cls") else receiver


def is_text(node: Node) -> bool:
    return node.form is Form.LITERAL and node.text.startswith('"')


def is_number(node: Node) -> bool:
    return node.form is Form.LITERAL and node.text.removeprefix("-")[:1].isdigit()


def joined(first: Node, second: Node) -> Node:
    return Node(Form.LITERAL, first.text[:-1] + second.text[1:], (), Span(first.span.start, second.span.end))


def unescaped(content: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1].strip()
        return chr(int(code[1:], 16)) if code[1:] else {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)

    return _ESCAPE.sub(character, content)


def _operands(syntax: Syntax, operator: str) -> list[Syntax]:
    """A long sum is as deep as it is long, so it is read as one list."""
    later: list[Syntax] = []
    while operator == "+" and (left := syntax.child_by_field_name("left")):
        if (
            not (inner := left.child_by_field_name("operator"))
            or inner.type != "+"
            or left.type != syntax.type
        ):
            break
        later += children_of(syntax)[1:]
        syntax = left
    return [*children_of(syntax), *reversed(later)]


def _leaves(syntax: Syntax) -> Iterator[Syntax]:
    waiting = [syntax]
    while waiting:
        if not (syntax := waiting.pop()).child_count:
            yield syntax
        waiting += reversed(children_of(syntax))
