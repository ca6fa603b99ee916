"""Takes the effect out of some code, so that a build shows whether any test depends on it."""

from collections.abc import Iterable

from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.semantics.scope import TypedSource
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import NUMBERS


def blanked(file: TypedSource, spans: Iterable[Span]) -> list[Edit]:
    """For the code at each span, where it has a value or is a statement. All names stay in use."""
    nodes = {node for span in spans if (node := _carrier(file.tree.at(span)))}
    outermost = (node for node in nodes if nodes.isdisjoint(list(node.ancestors())[1:]))
    return [file.replace(node, _without_effect(node, file[node])) for node in outermost]


def _carrier(written: Node) -> Node | None:
    """The nearest value, statement or handler that shows what was written."""
    for node in written.ancestors():
        is_assigned_value = node.has_kind("ASSIGNMENT") and not node.is_in("EXPRESSION_STATEMENT")
        if node.is_value or is_assigned_value or node.has_kind("EXPRESSION_STATEMENT"):
            return node
        if node.has_kind("CATCH"):
            return node.children[-1]
        if node.has_kind("VARIABLE") and not node.is_in("CATCH"):
            return node.child("Initializer")
        if node.is_statement or node.has_kind("CASE", "METHOD"):
            return node.child("Expression")
    return None


def _without_effect(node: Node, code: str) -> str:
    if node.has_kind("EXPRESSION_STATEMENT"):
        return f"{{ if (false) {code} }}"
    if node.has_kind("BLOCK"):
        return f"{{ if (true) throw new Error(); {code} }}"
    if node.type.unboxed == "boolean":
        return f"(!({code}))"
    nothing = "0" if node.type.unboxed in NUMBERS else "null"
    return f'("".isEmpty() ? {nothing} : ({code}))'  # javac can crash on a constant condition there
