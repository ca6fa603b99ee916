"""One typed source file, and the means to describe an edit to it."""

from collections.abc import Callable, Iterator
from functools import cached_property

from compileloop_lsp.core.rules import RuleSet
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.semantics.kinds import NodeKind
from compileloop_lsp.languages.jvm.semantics.scope import TypedSource, variables_among
from compileloop_lsp.languages.jvm.semantics.tree import PRIMARY, Node
from compileloop_lsp.languages.jvm.semantics.types import OBJECT, Symbol, Type, simple_name
from compileloop_lsp.search.edits import Change


class Code(TypedSource):
    def __init__(self, text: str, tree: Node) -> None:
        super().__init__(text, tree)
        self._scopes: dict[Node, list[Symbol]] = {}

    def change(self, node: Node, text: str, weight: float, level: int = PRIMARY) -> Change:
        """`level` is the precedence of `text`."""
        return Change(node.span, self.fitted(node, text, level), weight)

    def keep_only(self, node: Node, part: Node, weight: float) -> Change:
        return self.change(node, self[part], weight, part.precedence)

    def swap(self, first: Node, second: Node, weight: float) -> Change:
        text = self[second] + self.text[first.end : second.start] + self[first]
        return Change(Span(first.start, second.end), text, weight)

    def insert_before(self, statement: Node, text: str, weight: float) -> Change:
        gap = self.line_break(statement)
        return Change(Span(statement.start, statement.start), text.replace("\n", gap) + gap, weight)

    def insert_after(self, statement: Node, text: str, weight: float) -> Change:
        gap, at = self.line_break(statement), self.end_of_line(statement.end)
        return Change(Span(at, at), gap + text.replace("\n", gap), weight)

    def unindented(self, statement: Node) -> str:
        return self[statement].replace(self.line_break(statement), "\n")

    def guarded(self, condition: str, statement: str) -> str:
        body = "".join(f"{self.indent_step}{line}\n" for line in statement.split("\n"))
        return f"if ({condition}) {{\n{body}}}"

    def variables_at(self, node: Node) -> list[Symbol]:
        """Those in scope, innermost first."""
        if node not in self._scopes:
            self._scopes[node] = variables_among(filter(_is_usable, self.in_scope(node, node.start)))
        return self._scopes[node]

    def own_methods(self, node: Node) -> list[Symbol]:
        """The project's methods that code at `node` can call without a receiver."""
        return [m for m in self.in_scope(node, node.start) if m.is_method and m.path and _is_usable(m)]

    def usable(self, type: Type, static: bool | None = None) -> list[Symbol]:
        """The members that an edit may bring in."""
        return [m for m in self.members(type) if _is_usable(m) and static in (None, m.is_static)]

    def library_class(self, name: str) -> tuple[str, tuple[str, ...]]:
        """How to write a class here, and what is then still to be imported."""
        return (simple_name(name), ()) if self.sees(name) else (name, (name,))

    @cached_property
    def reads(self) -> dict[Symbol, list[Node]]:
        reads = {
            symbol: [use for use in uses if not (use.role == "Variable" and use.is_in("ASSIGNMENT"))]
            for symbol, uses in self.uses.items()
        }
        return {symbol: uses for symbol, uses in reads.items() if uses}


# A rule names the kinds of node that it is for.
edit_rule = RuleSet[NodeKind, Callable[[Code, Node], Iterator[Change]]]()


def is_condition(node: Node) -> bool:
    """The whole condition of a branch or a loop, or the whole of a boolean result."""
    if node.type.kind != "BOOLEAN" or not node.is_value:
        return False
    outer = node.parent_if("PARENTHESIZED") or node
    return outer.has_role("Condition", "Body", "Initializer") or outer.is_in("RETURN")


def _is_usable(symbol: Symbol) -> bool:
    return not symbol.deprecated and symbol.owner != OBJECT
