"""A wrong operator, boundary, sign or grouping."""

from collections.abc import Iterator

from compileloop_lsp.languages.jvm.edits.code import Code, edit_rule
from compileloop_lsp.languages.jvm.edits.loops import keeps_only_last_round
from compileloop_lsp.languages.jvm.semantics.kinds import (
    ASSIGNMENTS,
    CONDITIONALS,
    EQUALITIES,
    ORDERINGS,
    STEPS,
)
from compileloop_lsp.languages.jvm.semantics.tree import PRECEDENCE, PRODUCT, SUM, UNARY, Node
from compileloop_lsp.languages.jvm.semantics.types import STRING
from compileloop_lsp.search.edits import Change

_INSTEAD = {
    "<": {"<=": 1.0, ">": 0.5, ">=": 0.3, "!=": 0.15, "==": 0.1},
    "<=": {"<": 1.0, ">=": 0.5, ">": 0.3, "==": 0.15, "!=": 0.1},
    ">": {">=": 1.0, "<": 0.5, "<=": 0.3, "!=": 0.15, "==": 0.1},
    ">=": {">": 1.0, "<=": 0.5, "<": 0.3, "==": 0.15, "!=": 0.1},
    "==": {"!=": 0.8, "<=": 0.4, ">=": 0.4, "<": 0.15, ">": 0.15},
    "!=": {"==": 0.8, "<": 0.3, ">": 0.3, "<=": 0.1, ">=": 0.1},
    "&&": {"||": 0.9},
    "||": {"&&": 0.9},
    "+": {"-": 0.8, "*": 0.4, "/": 0.1},
    "-": {"+": 0.8, "*": 0.15, "/": 0.15},
    "*": {"/": 0.5, "+": 0.5, "-": 0.15},
    "/": {"*": 0.5, "%": 0.5, "-": 0.15, "+": 0.1},
    "%": {"/": 0.6, "*": 0.1},
    "&": {"|": 0.7, "^": 0.5, "&&": 0.7},
    "|": {"&": 0.7, "^": 0.5, "||": 0.7},
    "^": {"&": 0.6, "|": 0.6},
    "<<": {">>": 0.6},
    ">>": {"<<": 0.5, ">>>": 0.7},
    ">>>": {">>": 0.6, "<<": 0.4},
}
_ORDERINGS = ("<", "<=", ">", ">=")


@edit_rule()
def other_operator(code: Code, node: Node) -> Iterator[Change]:
    if not (pair := node.operands) or node.type.is_a(STRING):
        return
    old, logical = code.operator(node), pair[0].type.unboxed == "boolean"
    ordered = old in _ORDERINGS or (not logical and any(s.type.is_primitive for s in pair))
    for new, weight in _INSTEAD.get(old, {}).items():
        if (ordered or new not in _ORDERINGS) and (logical or new not in ("&&", "||")):
            yield _with_operator(code, node, old, new, weight)


@edit_rule(*ASSIGNMENTS)
def other_assignment(code: Code, node: Node) -> Iterator[Change]:
    if not node.enclosing("ANNOTATION"):
        old = code.operator(node)
        for new, weight in _assignments_for(node, old).items():
            yield _with_operator(code, node, old, new, weight)


def _assignments_for(node: Node, old: str) -> dict[str, float]:
    is_text = node.type.is_a(STRING)
    if old != "=":
        operators = {} if is_text else _INSTEAD.get(old[:-1], {})
        options = {f"{new}=": weight for new, weight in operators.items() if new not in ("&&", "||")}
        return options if keeps_only_last_round(node) else options | {"=": 0.3}
    if node.type.unboxed == "boolean":
        return {"|=": 0.4, "&=": 0.4}
    if node.type.is_number:
        return {"+=": 0.7, "-=": 0.3, "*=": 0.2}
    return {"+=": 0.6} if is_text else {}


@edit_rule(*STEPS)
def other_step(code: Code, node: Node) -> Iterator[Change]:
    name, prefix = code[node.children[0]], node.start < node.children[0].start
    sign, opposite = ("++", "--") if node.has_kind("PREFIX_INCREMENT", "POSTFIX_INCREMENT") else ("--", "++")
    yield code.change(node, opposite + name if prefix else name + opposite, 0.6)
    if not node.is_in("EXPRESSION_STATEMENT"):
        yield code.change(node, name + sign if prefix else sign + name, 0.8)
        yield code.change(node, f"{name} {sign[0]} 1", 0.3, SUM)


@edit_rule()
def swapped_sides(code: Code, node: Node) -> Iterator[Change]:
    pair = node.operands
    if pair and (node.has_kind("MINUS", "DIVIDE", "REMAINDER") or node.type.is_a(STRING)):
        left, right = (code.operand(side, node.precedence + 1) for side in pair)
        if not node.type.is_a(STRING) or pair[0].precedence > SUM:
            weight = 0.2 if any(side.is_literal for side in pair) else 0.6
            yield Change(node.span, f"{right} {code.operator(node)} {left}", weight)
    elif pair and node.has_kind("CONDITIONAL_AND", "CONDITIONAL_OR"):  # the check comes after the use
        yield code.swap(*pair, 0.3)
    elif node.kind == "CONDITIONAL_EXPRESSION" and node.children[0].bare.has_kind(*ORDERINGS, *CONDITIONALS):
        # Any other condition is simply negated. That is the same program, and would count as a rival.
        yield code.swap(node.children[1], node.children[2], 0.6)


@edit_rule()
def negation(code: Code, node: Node) -> Iterator[Change]:
    if node.has_kind("LOGICAL_COMPLEMENT", "UNARY_MINUS", "BITWISE_COMPLEMENT"):
        yield code.keep_only(node, node.children[0].bare, 0.8)
    elif not node.is_value or node.is_literal or node.is_in("LOGICAL_COMPLEMENT", "UNARY_MINUS"):
        return
    elif node.type.unboxed == "boolean" and (not node.operands or node.has_kind(*CONDITIONALS)):
        yield code.change(node, f"!{code.operand(node)}", 0.1 if node.operands else 0.7, UNARY)
    elif node.type.is_number and (node.is_in("RETURN") or node.role == "Arguments"):
        yield code.change(node, f"-{code.operand(node)}", 0.05, UNARY)


@edit_rule()
def off_by_one(code: Code, node: Node) -> Iterator[Change]:
    if not node.is_value or not node.type.is_whole or node.is_literal:
        return
    if (pair := node.operands) and node.precedence == SUM and any(side.is_literal for side in pair):
        if code[pair[1]] == "1" and not pair[0].is_literal:
            yield code.keep_only(node, pair[0], 0.9)
        return  # for any other, a change of that literal says the same
    if (total := node.parent_if("PLUS", "MINUS")) and total.type.is_number:
        return  # as does a change of the whole sum
    # In a comparison, another boundary says the same.
    is_factor = node.parent and PRECEDENCE.get(node.parent.kind, 0) > SUM
    weight = 0.06 if node.is_in(*ORDERINGS) else 0.15 if is_factor else 0.3
    for sign in "+-":
        yield code.change(node, f"{code.operand(node, SUM)} {sign} 1", weight, SUM)


@edit_rule()
def grouping(code: Code, node: Node) -> Iterator[Change]:
    if node.kind == "PARENTHESIZED" and node.bare.operands and node.is_in(*PRECEDENCE):
        yield Change(node.span, code[node.bare], 0.2)
    if not (pair := node.operands) or node.type.is_a(STRING):
        return
    left, right = pair
    if (inner := right.operands) and _regroups(node, right):
        yield _bracketed(code, node, left.start, inner[0].end)
    if (inner := left.operands) and _regroups(node, left):
        yield _bracketed(code, node, inner[1].start, right.end)


@edit_rule()
def integer_division(code: Code, node: Node) -> Iterator[Change]:
    if not (pair := node.operands) or not node.type.is_whole:
        return
    left, right = pair
    outer = next(n for n in node.ancestors() if n is not node and n.kind != "PARENTHESIZED")
    if node.kind == "DIVIDE":
        if outer.kind == "TYPE_CAST" and outer.type.unboxed in ("float", "double"):
            cast = code[outer.children[0]]
            yield code.change(outer, f"({cast}) {code.operand(left, PRODUCT)} / {code[right]}", 1.0, PRODUCT)
        literal = next((side for side in (right, left, *left.children) if side.kind == "INT_LITERAL"), None)
        if literal and code[literal].isdigit() and left.precedence != SUM:
            yield Change(literal.span, f"{code[literal]}.0", 1.0)
        else:
            yield Change(node.span, f"(double) {code[node]}", 0.95)
        if outer.kind == "MULTIPLY" and node.role == "LeftOperand":
            yield Change(outer.span, f"{code[left]} * {code[outer.children[1]]} / {code[right]}", 0.5)
        divisor = code.operand(right)
        yield Change(node.span, f"({code[left]} + {divisor} - 1) / {divisor}", 0.3)  # rounds up
    elif node.kind == "REMAINDER":
        yield code.change(node, f"Math.floorMod({code[left.bare]}, {code[right.bare]})", 0.3)
    elif node.has_kind("MULTIPLY", "PLUS", "LEFT_SHIFT") and node.type.unboxed == "int" and not left.operands:
        yield Change(node.span, f"(long) {code[node]}", 0.4 if node.kind == "MULTIPLY" else 0.05)


@edit_rule()
def identity(code: Code, node: Node) -> Iterator[Change]:
    """`==` for `equals`, and `equals` for `compareTo`, which ignores a decimal's scale."""
    pair = node.operands
    if pair and node.has_kind(*EQUALITIES) and all(side.type.is_object for side in pair):
        left, right = pair
        if left.type.is_a("java.lang.Enum"):
            return
        bang = "!" if node.kind == "NOT_EQUAL_TO" else ""
        yield code.change(node, f"{bang}{code.operand(left)}.equals({code[right]})", 1.5, UNARY)
        objects, imports = code.library_class("java.util.Objects")
        yield Change(node.span, f"{bang}{objects}.equals({code[left]}, {code[right]})", 0.5, imports=imports)
    elif (owner := node.receiver) and node.children[0].name == "equals" and len(node.arguments) == 1:
        other = code[node.children[1]]
        if owner.type.is_a("java.math.BigDecimal"):
            yield code.change(node, f"{code[owner]}.compareTo({other}) == 0", 1.0, PRECEDENCE["EQUAL_TO"])
        elif owner.type.kind == "ARRAY":
            arrays, imports = code.library_class("java.util.Arrays")
            yield Change(node.span, f"{arrays}.equals({code[owner]}, {other})", 1.5, imports=imports)
        else:
            objects, imports = code.library_class("java.util.Objects")
            yield Change(node.span, f"{objects}.equals({code[owner]}, {other})", 0.2, imports=imports)
            yield code.change(node, f"{code[owner]} == {other}", 0.05, PRECEDENCE["EQUAL_TO"])


def _with_operator(code: Code, node: Node, old: str, new: str, weight: float) -> Change:
    left, right = node.children
    gap = code.text[left.end : right.start].replace(old, new, 1)
    return Change(node.span, code[left] + gap + code[right], weight)


def _regroups(outer: Node, inner: Node) -> bool:
    """Whether brackets the other way round compile, and can give another value."""
    associative = outer.kind == inner.kind and not outer.has_kind("MINUS", "DIVIDE")
    both_numbers = outer.type.is_number and inner.type.is_number
    both_logical = outer.has_kind(*CONDITIONALS) and inner.has_kind(*CONDITIONALS)
    return not associative and (both_numbers or both_logical)


def _bracketed(code: Code, node: Node, start: int, end: int) -> Change:
    text = f"{code.text[node.start : start]}({code.text[start:end]}){code.text[end : node.end]}"
    return Change(node.span, text, 0.4)
