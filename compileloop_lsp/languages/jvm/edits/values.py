"""A wrong literal, variable, field or constant."""

import re
from collections.abc import Iterator
from math import sqrt

from compileloop_lsp.core.spelling import likeness
from compileloop_lsp.languages.jvm.edits.code import Code, edit_rule
from compileloop_lsp.languages.jvm.semantics.kinds import LITERALS, ORDERINGS
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import OBJECT, Symbol
from compileloop_lsp.search.edits import Change

_NUMBER = re.compile(r"(-?(?:0|[1-9][\d_]*))(\.\d+)?([lLfFdD]?)")
_LONGEST_BORROWED = 50


@edit_rule(*LITERALS)
def other_literal(code: Code, node: Node) -> Iterator[Change]:
    text = code[node]
    if node.kind == "BOOLEAN_LITERAL" and not _is_in_condition(node):
        yield code.change(node, "false" if text == "true" else "true", 0.7)
    elif number := _NUMBER.fullmatch(text):
        value, fraction, suffix = int(number[1]), number[2] or "", number[3]
        # In a comparison with whole numbers, another boundary says the same as the next number.
        near = 0.3 if node.is_in(*ORDERINGS) else 0.6
        options = {value * 10: 0.08, 0: 0.2, 1: 0.25, -value: 0.2, value + 1: near, value - 1: near}
        if value % 10 == 0:
            options[value // 10] = max(options.get(value // 10, 0), 0.15)
        if fraction.strip(".0"):
            options = {}
            for factor in (10, 0.1):
                yield code.change(node, f"{round(float(number[1] + fraction) * factor, 12)}{suffix}", 0.15)
        for new, weight in options.items():
            if not _is_neutral(node, new):
                yield code.change(node, f"{new}{fraction}{suffix}", weight * (0.5 if new < 0 else 1))
    if not node.has_kind("BOOLEAN_LITERAL", "NULL_LITERAL"):
        others = {code[n]: n for n in code.nodes if n.kind == node.kind and code[n] != text}
        closest = sorted(others, key=lambda other: abs(others[other].start - node.start))[:6]
        yield from (code.change(node, other, 0.15 / sqrt(1 + rank)) for rank, other in enumerate(closest))


@edit_rule()
def other_variable(code: Code, node: Node) -> Iterator[Change]:
    has_this = node.kind == "MEMBER_SELECT" and code[node.children[0]] == "this"
    is_name = node.kind == "IDENTIFIER" or has_this
    if not is_name or not node.is_variable or not node.symbol or node.is_in("CASE"):
        return
    options = _stand_ins(code, node)
    if has_this:
        options = [variable for variable in options if variable.owner]
    for variable in options:
        same_kind = 1 if variable.is_static == node.symbol.is_static else 0.4
        same_type = 1 if variable.type.same(node.type) else 0.4
        weight = 0.6 * same_kind * same_type * _affinity(variable.name, node)
        text = f"this.{variable.name}" if has_this else variable.name
        yield code.change(node, text, weight / sqrt(len(options)))
    if has_this:
        yield from _local_for_field(code, node)
    elif not node.symbol.owner:
        yield from _field_for_local(code, node)


def _stand_ins(code: Code, node: Node) -> list[Symbol]:
    excluded = {node.name, *_partners(code, node)}
    fitting = [v for v in code.variables_at(node) if v.name not in excluded and _may_stand_for(v, node)]
    if node.is_written:
        return [variable for variable in fitting if not variable.is_constant]
    return fitting


def _local_for_field(code: Code, node: Node) -> Iterator[Change]:
    if not node.is_written and any(v.name == node.name and not v.owner for v in code.variables_at(node)):
        yield code.change(node, node.name, 0.5)


def _field_for_local(code: Code, node: Node) -> Iterator[Change]:
    if any(n.role == "Members" and n.kind == "VARIABLE" and n.name == node.name for n in code.nodes):
        yield code.change(node, f"this.{node.name}", 1.0 if node.is_written else 0.3)


@edit_rule("MEMBER_SELECT")
def other_field(code: Code, node: Node) -> Iterator[Change]:
    """Of the same object or class, which includes the other constants of an enum."""
    if not node.is_variable or not node.symbol:
        return
    owner = node.children[0]
    fields = [
        member.name
        for member in code.usable(owner.type, node.symbol.is_static)
        if member.is_variable and member.name != node.name and member.type.same(node.type)
    ]
    for name in fields:
        yield code.change(node, f"{code[owner]}.{name}", 0.7 * _affinity(name, node) / sqrt(len(fields)))


@edit_rule()
def borrowed_value(code: Code, node: Node) -> Iterator[Change]:
    """A variable or a literal, where the method computes the right value somewhere else."""
    method = node.method
    if not method or not node.is_value or not (node.is_variable or node.is_literal) or _is_in_condition(node):
        return
    donors = {
        code[other]: other
        for other in method.walk()
        if other.is_value
        and other.children
        and other.type.same(node.type)
        and not (other.start <= node.start < other.end)
        and other.end - other.start <= _LONGEST_BORROWED
        and is_in_reach(code, other, node)
    }
    for text, donor in donors.items():
        if text not in (code[node], *_partners(code, node)):
            yield code.change(node, text, 0.1 / sqrt(len(donors)), donor.precedence)


@edit_rule("IDENTIFIER")
def getter_for_variable(code: Code, node: Node) -> Iterator[Change]:
    """A variable, where one of the project's objects at hand has the right value."""
    if not node.is_value or _is_in_condition(node):
        return
    getters = [
        (variable.name, member.name)
        for variable in code.variables_at(node)
        if not variable.owner
        for member in code.usable(variable.type, static=False)
        if member.is_method and member.path and member.takes(0) and member.type.same(node.type)
    ]
    for name, getter in getters:
        if f"{name}.{getter}()" not in _partners(code, node):
            yield code.change(node, f"{name}.{getter}()", 0.15 * _affinity(getter, node) / sqrt(len(getters)))


@edit_rule()
def missing_copy(code: Code, node: Node) -> Iterator[Change]:
    """A collection or an array that is shared where it should be copied."""
    escapes = node.role == "Initializer" or node.is_in("RETURN", "ASSIGNMENT")
    if not escapes or not node.is_value or not node.is_variable:
        return
    if node.type.kind == "ARRAY":
        yield code.change(node, f"{code[node]}.clone()", 0.4)
    for interface, copy in (("List", "ArrayList"), ("Set", "LinkedHashSet"), ("Map", "LinkedHashMap")):
        if node.type.is_a(f"java.util.{interface}"):
            name, imports = code.library_class(f"java.util.{copy}")
            yield Change(node.span, f"new {name}<>({code[node]})", 0.4, imports=imports)
            name, imports = code.library_class(f"java.util.{interface}")
            yield Change(node.span, f"{name}.copyOf({code[node]})", 0.3, imports=imports)


def is_in_reach(code: Code, donor: Node, place: Node) -> bool:
    """Whether the local variables that `donor` uses mean something at `place`."""
    scope = {variable.name: variable for variable in code.variables_at(place)}
    return all(name.name in scope and scope[name.name].type.same(name.type) for name in free_variables(donor))


def free_variables(node: Node) -> list[Node]:
    """The uses of local variables that are declared outside `node`."""
    declared = {part.symbol for part in node.find("VARIABLE")}
    uses = (use for use in node.find("IDENTIFIER") if use.is_variable and use.symbol not in declared)
    return [use for use in uses if use.symbol and not use.symbol.owner]


def _may_stand_for(variable: Symbol, node: Node) -> bool:
    if variable.type.fits(node.type):
        return not (node.type.name == OBJECT and not variable.type.same(node.type))
    # A wider number or a more general type may do as well.
    return node.type.fits(variable.type) and node.role != "Index"


def _partners(code: Code, node: Node) -> set[str]:
    """What `node` is compared with or assigned to. The same on both sides would be a constant, or do nothing."""
    parent = node.parent
    if not parent or parent.has_kind("MULTIPLY", "PLUS"):
        return set()
    if parent.operands or parent.kind == "ASSIGNMENT":
        return {code[side] for side in parent.children}
    call = parent.parent if parent.role == "MethodSelect" else parent
    if call and call.kind == "METHOD_INVOCATION" and len(call.children) == 2:
        return {code[side] for side in (*call.children[0].children, call.children[1])}
    return set()


def _affinity(name: str, node: Node) -> float:
    """Above 1 for a name like the present one, and more so for one like the parameter or variable that it fills."""
    wanted = node.parameter_name
    if target := node.parent_if("ASSIGNMENT", "VARIABLE"):
        wanted = target.name or target.children[0].name
    elif node.is_in("RETURN") and node.method:
        wanted = node.method.name
    return (
        (1 + likeness(name, node.name)) * (1 + 2 * likeness(name, wanted)) / (1 + likeness(node.name, wanted))
    )


def _is_in_condition(node: Node) -> bool:
    """Whether `node` decides a branch all by itself."""
    return (node.parent_if("PARENTHESIZED") or node).role == "Condition"


def _is_neutral(literal: Node, value: int) -> bool:
    """Nobody writes `x + 0` or `x * 1`, and `x * 0` guts the calculation."""
    if literal.is_in(
        "MULTIPLY", "DIVIDE", "REMAINDER", "MULTIPLY_ASSIGNMENT", "DIVIDE_ASSIGNMENT", "REMAINDER_ASSIGNMENT"
    ):
        return value == 0 or (value == 1 and literal.role == "RightOperand")
    is_minuend = literal.is_in("MINUS") and literal.role == "LeftOperand"
    return (
        value <= 0
        and literal.is_in("PLUS", "MINUS", "PLUS_ASSIGNMENT", "MINUS_ASSIGNMENT")
        and not is_minuend
    )
