"""What the old body of a method says about the values that its callers must now supply."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from textwrap import dedent

from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.follow.changes import Replaced, Template
from compileloop_lsp.languages.jvm.follow.results import OR_NULL, OR_THROW
from compileloop_lsp.languages.jvm.follow.rewrite import Rewrite, widened
from compileloop_lsp.languages.jvm.follow.users import ChangedMembers, Users
from compileloop_lsp.languages.jvm.semantics.kinds import CALLS
from compileloop_lsp.languages.jvm.semantics.scope import TypedSource
from compileloop_lsp.languages.jvm.semantics.tree import Node, returned_values
from compileloop_lsp.languages.jvm.semantics.types import OPTIONAL, STRING, Symbol, simple_name
from compileloop_lsp.languages.jvm.syntax.lexer import spellings, tokenize

_MOST_STATEMENTS = 5
_GIVES_A_VALUE = re.compile(
    r"(?:of|to|from|parse|empty|singleton|system)(?:[A-Z]\w*)?|valueOf|compile|forName|getLogger|min|max|pow"
)


@dataclass(frozen=True, eq=False)
class Declared:
    """A member of a class, on one side of the change."""

    symbol: Symbol
    file: TypedSource
    owner: Node
    node: Node | None  # None if the compiler or a processor wrote it

    @property
    def body(self) -> Node | None:
        return (self.node.child("Body") or self.node.child("Initializer")) if self.node else None

    @cached_property
    def parameters(self) -> list[Symbol | None]:
        return [node.symbol for node in self.node.all("Parameters")] if self.node else []

    @property
    def expression(self) -> Node | None:
        """The value of a field, or the one expression that a method consists of."""
        if not self.body or self.symbol.is_variable:
            return self.body
        only = self.body.children[0] if len(self.body.children) == 1 else None
        return only.child("Expression") if only and only.has_kind("RETURN", "EXPRESSION_STATEMENT") else None

    @property
    def delegates(self) -> bool:
        """Whether it only calls an overload."""
        calls = self.expression.find(*CALLS) if self.expression else []
        return any(
            c.symbol and (c.symbol.owner, c.symbol.name) == (self.symbol.owner, self.symbol.name)
            for c in calls
        )

    def sibling(self, symbol: Symbol) -> Node | None:
        return next((node for node in self.owner.all("Members") if node.symbol is symbol), None)


class _OnlyInside(Exception):
    """An expression means nothing outside its method."""


@dataclass
class _Export:
    member: Declared
    holes: Mapping[Node, str]
    file: Rewrite = field(init=False)

    def __post_init__(self) -> None:
        self.file = Rewrite(self.member.file, self.member.file)

    def qualify(self, root: Node) -> None:
        for node in root.walk():
            if node in self.holes:
                self.file.replace(node, self.holes[node])
            elif node.kind == "IDENTIFIER" and self.holes.keys().isdisjoint(node.ancestors()):
                self.file.substitute(node, self._outside(node, root))

    def _outside(self, name: Node, root: Node) -> str:
        symbol, member = name.symbol, self.member
        if not symbol or symbol.kind == "CONSTRUCTOR":  # a package, or `this(..)`
            return name.name
        if symbol.is_type:
            self.file.imports.add(symbol.type.name)
            return name.name
        if name.name == "super" or (name.type.kind == "TYPEVAR" and not symbol.is_variable):
            raise _OnlyInside
        if not symbol.owner:
            return self._local(symbol, root)
        declaration = member.sibling(symbol)
        value = declaration.child("Initializer") if declaration else None
        if {"private", "final"} <= symbol.modifiers and value and is_repeatable(value):
            return self.text(value)
        if symbol.is_static:
            self.file.imports.add(symbol.owner)
            return f"{simple_name(symbol.owner)}.{name.name}"
        if member.symbol.kind == "CONSTRUCTOR":
            raise _OnlyInside
        return "$this" if name.name == "this" else f"$this.{self._getter(symbol) or name.name}"

    def _local(self, symbol: Symbol, root: Node) -> str:
        if any(node.symbol is symbol for node in root.find("VARIABLE")):
            return symbol.name
        uses = self.member.file.references(symbol)
        if any(use.is_written for use in uses):
            raise _OnlyInside
        if symbol in self.member.parameters:
            return f"${self.member.parameters.index(symbol)}"
        variables = self.member.body.find("VARIABLE") if self.member.body else []
        value = next((node.child("Initializer") for node in variables if node.symbol is symbol), None)
        if not value:
            raise _OnlyInside
        starts_empty = value.has_kind("NEW_CLASS", "NEW_ARRAY") and not value.arguments
        if starts_empty and any(use.is_in("MEMBER_SELECT", "ARRAY_ACCESS") for use in uses):
            raise _OnlyInside  # the statements that follow may fill it
        return self.text(value)

    def _getter(self, symbol: Symbol) -> str:
        for method in self.member.owner.all("Members") if "private" in symbol.modifiers else ():
            if method.symbol and method.symbol.is_method and method is not self.member.node:
                value = Declared(method.symbol, self.member.file, self.member.owner, method).expression
                if value and value.symbol is symbol and symbol.is_variable and not method.all("Parameters"):
                    return f"{method.name}()"
        return ""

    def text(self, node: Node) -> str:
        inner = _Export(self.member, {})
        inner.qualify(node)
        self.file.imports |= inner.file.imports
        return _as_declared(node, inner.file[node])


def is_repeatable(value: Node) -> bool:
    """Whether a field's value may be worked out anew at each use. Not so a clock's reading, or a new object."""
    called = (call.symbol for call in value.find("METHOD_INVOCATION"))
    return not value.find("NEW_CLASS", "NEW_ARRAY") and all(
        method and (method.owner == STRING or _GIVES_A_VALUE.fullmatch(method.name)) for method in called
    )


def template_of(
    member: Declared, node: Node, changed: ChangedMembers | None = None, hole: Node | None = None
) -> Template | None:
    """An expression of an old member as a caller would write it. With a `hole`, only that is `$0`."""
    if hole and any(
        n.symbol in member.parameters and hole not in n.ancestors() for n in node.find("IDENTIFIER")
    ):
        return None
    export = _Export(member, {hole: "$0"} if hole else {})
    try:
        export.qualify(node)
    except _OnlyInside:
        return None
    if changed:  # what it calls may have changed too
        Users(export.file, changed).follow(node)
    text = _on_one_line(export.file[node])
    return Template(text if hole else _as_declared(node, text), tuple(sorted(export.file.imports)))


def statements_of(member: Declared, changed: ChangedMembers) -> Replaced | None:
    """A short method whose only `return`, if any, is its last statement."""
    body, file = member.body, member.file
    if not body or not member.symbol.is_method or not 0 < len(body.children) <= _MOST_STATEMENTS:
        return None
    ending = [last for last in body.children[-1:] if last.kind == "RETURN"]
    steps = body.children[: len(body.children) - len(ending)]
    if not steps or body.find("RETURN") != ending or '"""' in file[body]:
        return None
    export = _Export(member, {})
    try:
        export.qualify(body)
    except _OnlyInside:
        return None
    Users(export.file, changed).follow(body)
    text = file.indent_at(steps[0].start) + export.file[Span(steps[0].start, steps[-1].end)]
    values = (_as_declared(v, _on_one_line(export.file[v])) for last in ending for v in last.children)
    imports = tuple(sorted(export.file.imports))
    first = Template(dedent("\n".join(text.splitlines())), imports)
    declared = frozenset(node.name for node in body.find("VARIABLE"))
    return Replaced(member.symbol.key, Template("".join(values), imports), first, declared)


def _as_declared(value: Node, text: str) -> str:
    holder = value.parent_if("VARIABLE") or (value.method if value.is_in("RETURN") else None)
    return widened(text, value.type, holder.result) if holder else text


def _on_one_line(code: str) -> str:
    """Without its comments."""
    tokens = tokenize(code)
    gaps = (
        "" if one.end == other.start or other.text in (".", ")") or one.text == "(" else " "
        for one, other in pairwise(tokens)
    )
    return "".join(gap + token.text for gap, token in zip(("", *gaps), tokens, strict=True))


def counterparts(old: Declared, new: Declared) -> dict[int, list[tuple[Node, Node]]]:
    """By new parameter: expressions of the new body that hold it, each after what the old body has in its place."""
    found: dict[int, list[tuple[Node, Node]]] = defaultdict(list)
    if not new.body:
        return found
    by_kind = defaultdict(list)
    for node in old.body.walk() if old.body else ():
        by_kind[node.kind].append(node)
    for position, parameter in enumerate(new.parameters):
        for use in new.file.references(parameter):
            best: list[tuple[Node, Node]] = []
            # The more code around it is the same, the surer is the match.
            for context in list(use.ancestors())[1:]:
                matches = (_matches(old, other, new, context) for other in by_kind[context.kind])
                pairs = [pair for match in matches for pair in match or () if pair[1] in use.ancestors()]
                best = pairs or best
                if context.is_statement or context is new.body:
                    break
            found[position] += best or _field_value(old, use)
    return found


def _field_value(old: Declared, use: Node) -> list[tuple[Node, Node]]:
    """A constructor now sets a field that had an initialiser."""
    target = use.parent.children[0].symbol if use.parent and use.is_in("ASSIGNMENT") else None
    fields = (
        node for node in old.owner.all("Members") if target and target.owner and node.name == target.name
    )
    values = (node.child("Initializer") for node in fields if old.symbol.kind == "CONSTRUCTOR")
    return [(value, use) for value in values if value]


def _matches(old: Declared, was: Node, new: Declared, now: Node) -> list[tuple[Node, Node]] | None:
    """Where two trees differ, if that is only where one of them has a parameter."""
    if now.kind == "IDENTIFIER" and now.symbol in new.parameters:
        return [(was, now)] if was.type else None
    if was.kind == "IDENTIFIER" and was.symbol in old.parameters and now.kind != "IDENTIFIER":
        return [(was, now)] if any(n.symbol in new.parameters for n in now.find("IDENTIFIER")) else None
    if (was.kind, was.name, len(was.children)) != (now.kind, now.name, len(now.children)):
        return None
    if was.is_literal and old.file[was] != new.file[now]:
        return None
    found = []
    for pair in zip(was.children, now.children, strict=True):
        if (inner := _matches(old, pair[0], new, pair[1])) is None:
            return None
        found += inner
    return found


def result_as_before(old: Declared, new: Declared) -> Template | None:
    """The conversion that left the method, or the way out of its new Optional."""
    was, now = (returned_values(member.node) if member.node else [] for member in (old, new))
    pairs = list(zip(was, now, strict=True)) if len(was) == len(now) else []
    conversions = {next(_conversions(old, value, spellings(new.file[other])), None) for value, other in pairs}
    if len(conversions) == 1 and (conversion := conversions.pop()) and conversion.text != "$0":
        return conversion
    if new.symbol.type.name != OPTIONAL or not new.symbol.type.element.fits(old.symbol.type):
        return None
    absent = {
        template_of(old, value) for value, other in pairs if new.file.dotted(other) == "Optional.empty()"
    }
    if len(absent) == 1 and (value := absent.pop()) and "$" not in value.text:
        return Template(f"$0.orElse({value.text})", value.imports)
    threw = old.body and new.body and len(old.body.find("THROW")) > len(new.body.find("THROW"))
    if threw:
        return OR_THROW
    return None if old.symbol.type.is_primitive or absent else OR_NULL


def _conversions(old: Declared, value: Node, core: list[str]) -> Iterator[Template | None]:
    for inner in value.walk():
        if inner.type and spellings(old.file[inner]) == core:
            template = template_of(old, value, hole=inner)
            yield template if template and "$this" not in template.text else None
