"""A file that parses, and what the code in it can refer to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.semantics.kinds import CLASSES, NAMES
from compileloop_lsp.languages.jvm.semantics.tree import PRIMARY, Node
from compileloop_lsp.languages.jvm.semantics.types import Symbol, Type
from compileloop_lsp.languages.jvm.syntax.source import SourceText


class TypedSource(SourceText):
    def __init__(self, text: str, tree: Node) -> None:
        super().__init__(tree.path, text)
        self.tree = tree
        self.nodes = list(tree.walk())
        self._classes = [node.type for node in self.nodes if node.kind in CLASSES]

    def operand(self, node: Node, level: int = PRIMARY) -> str:
        """Its text, in parentheses if it binds less tightly than `level`."""
        return self[node] if node.precedence >= level else f"({self[node]})"

    def fitted(self, place: Node, text: str, level: int) -> str:
        """`text`, whose precedence is `level`, in parentheses if it needs them to stand in for `place`."""
        return text if level >= place.needed_precedence else f"({text})"

    def override_mark(self, method: Node) -> Node | None:
        marks = (mark for modifiers in method.all("Modifiers") for mark in modifiers.children)
        return next((mark for mark in marks if self.dotted(mark) == "@Override"), None)

    def calls_a_constructor(self, statement: Node) -> bool:
        """Whether it is `this(..)` or `super(..)`."""
        first = self.index_at(statement.start)
        return self.word(first) in ("this", "super") and self.word(first + 1) == "("

    def operator(self, node: Node) -> str:
        """Of a binary operation or an assignment. The caret is no guide: javac moves it when it joins literals."""
        return self.dotted(Span(node.children[0].end, node.children[-1].start))

    @cached_property
    def uses(self) -> dict[Symbol, list[Node]]:
        uses: dict[Symbol, list[Node]] = defaultdict(list)
        for node in self.nodes:
            if node.symbol and node.kind in NAMES:
                uses[node.symbol].append(node)
        return dict(uses)

    def references(self, symbol: Symbol | None) -> list[Node]:
        """The names in this file that stand for `symbol`."""
        return self.uses.get(symbol, []) if symbol else []

    def members(self, type: Type) -> list[Symbol]:
        """Those that this file may use, without those that others override or hide."""
        found: dict[tuple[object, ...], Symbol] = {}
        for member in type.members:
            if member.kind != "RECORD_COMPONENT" and self._can_access(member):
                found.setdefault((member.is_method, member.is_type, member.signature), member)
        return list(found.values())

    def _can_access(self, symbol: Symbol) -> bool:
        if "private" in symbol.modifiers:
            return symbol.path == self.path
        if "public" in symbol.modifiers or symbol.package == self.package:
            return True
        return "protected" in symbol.modifiers and any(type.is_a(symbol.owner) for type in self._classes)

    def in_scope(self, node: Node, offset: int) -> Iterator[Symbol]:
        """The locals and members that a simple name at `offset` in `node` can stand for, the nearest first."""
        static = False
        for around in node.ancestors():
            if around.kind in CLASSES:
                members = (member for member in self.members(around.type) if member.kind != "CONSTRUCTOR")
                yield from (member for member in members if not static or member.is_static or member.is_type)
            else:
                yield from (local.symbol for local in _declared_before(around, offset)[::-1] if local.symbol)
            static |= around.role == "Members" and bool(around.symbol and around.symbol.is_static)


def variables_among(symbols: Iterable[Symbol]) -> list[Symbol]:
    """The first of each name, which hides the others."""
    found: dict[str, Symbol] = {}
    for symbol in symbols:
        if symbol.is_variable:
            found.setdefault(symbol.name, symbol)
    return list(found.values())


def _declared_before(scope: Node, offset: int) -> list[Node]:
    found = []
    for child in (child for child in scope.children if child.end <= offset):
        if child.kind == "VARIABLE":
            # A loop's variable does not exist in what the loop runs over.
            if child.role != "Variable" or offset >= scope.children[-1].start:
                found.append(child)
        elif test := _binding_test(child):
            found += [part for part in test.find("VARIABLE") if part.is_in("BINDING_PATTERN")]
    return found


def _binding_test(node: Node) -> Node | None:
    """The condition whose patterns may bind names for what follows, as in `if (!(x instanceof T t)) return;`."""
    if node.has_role("Condition", "LeftOperand", "Labels", "Guard"):
        return node
    test = node.child("Condition")
    return test if test and (node.child("ElseStatement") or test.find("LOGICAL_COMPLEMENT")) else None
