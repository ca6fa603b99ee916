"""A case that the code forgets: null, empty, zero, out of range, or one that similar code checks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt

from compileloop_lsp.languages.jvm.edits.code import Code, edit_rule, is_condition
from compileloop_lsp.languages.jvm.edits.values import is_in_reach
from compileloop_lsp.languages.jvm.semantics.kinds import CONDITIONALS, LOOPS
from compileloop_lsp.languages.jvm.semantics.tree import PRECEDENCE, Node
from compileloop_lsp.languages.jvm.semantics.types import COLLECTION, MAP, STRING, UNKNOWN, Type
from compileloop_lsp.search.edits import Change

_AND, _OR = PRECEDENCE["CONDITIONAL_AND"], PRECEDENCE["CONDITIONAL_OR"]
_LONGEST_BORROWED = 70
# What a method of each type gives when there is nothing to give.
_NEUTRAL = {
    "boolean": ["false", "true"],
    STRING: ['""', "null"],
    "java.util.Optional": ["Optional.empty()"],
    "java.util.List": ["List.of()"],
    "java.util.Set": ["Set.of()"],
    MAP: ["Map.of()"],
    "java.math.BigDecimal": ["BigDecimal.ZERO"],
}


@dataclass(frozen=True)
class _Hazard:
    """A state in which some code throws or gives nonsense."""

    present: str
    absent: str
    weight: float


@edit_rule()
def guarded_condition(code: Code, node: Node) -> Iterator[Change]:
    if not is_condition(node) or node.is_literal:
        return
    for hazard in _hazards(code, node):
        yield code.change(node, f"{hazard.absent} && {code.operand(node, _AND)}", hazard.weight, _AND)
        yield code.change(node, f"{hazard.present} || {code.operand(node, _OR)}", 0.9 * hazard.weight, _OR)


@edit_rule()
def guarded_statement(code: Code, node: Node) -> Iterator[Change]:
    if node.role != "Statements":
        return
    around = node.enclosing("METHOD", "LAMBDA_EXPRESSION")
    result = around.result if around else UNKNOWN
    neutral = _NEUTRAL.get(result.unboxed, ["0"] if result.is_number else ["null"] * result.is_object)
    exits = ["return;"] if result.unboxed == "void" else [f"return {v};" for v in neutral]
    if node.parent and node.parent.is_in(*LOOPS):
        exits.append("continue;")
    if node.kind == "EXPRESSION_STATEMENT" and node.parent and node.parent.children[-1] is node:
        exits = [way for way in exits if way.startswith("return ")]  # the same as guarding the statement
    for hazard in _hazards(code, node):
        for way_out in exits:
            yield code.insert_before(node, code.guarded(hazard.present, way_out), 0.5 * hazard.weight)
        if node.kind == "EXPRESSION_STATEMENT":
            text = code.guarded(hazard.absent, code.unindented(node)).replace("\n", code.line_break(node))
            yield Change(
                node.span, text, 0.4 * hazard.weight, f"Run `{code[node]}` only if `{hazard.absent}`"
            )


@edit_rule()
def missing_clause(code: Code, node: Node) -> Iterator[Change]:
    """A condition that lacks a part, which is checked elsewhere in the file or which its objects offer."""
    if not is_condition(node) or node.is_literal:
        return
    clauses = {text: weight for text, weight in _clauses(code, node).items() if text not in code[node]}
    for text, weight in clauses.items():
        share = weight / sqrt(len(clauses))
        yield code.change(node, f"{code.operand(node, _AND)} && {text}", share, _AND)
        yield code.change(node, f"{code.operand(node, _OR)} || {text}", 0.8 * share, _OR)


@edit_rule("BOOLEAN_LITERAL")
def unchecked_answer(code: Code, node: Node) -> Iterator[Change]:
    """`return true` at the end of a method, where the answer depends on what is left over."""
    statement, method = node.parent_if("RETURN"), node.method
    if not statement or not method:
        return
    for variable in code.variables_at(node) if statement.parent in method.children else ():
        if variable.kind == "LOCAL_VARIABLE" and (empty := _emptiness(variable.name, variable.type)):
            text = empty.present if code[node] == "true" else empty.absent
            yield code.change(node, text, 0.25, PRECEDENCE["EQUAL_TO"])


def _hazards(code: Code, node: Node) -> list[_Hazard]:
    """Those of `node` itself, not of the statements inside it."""
    found: list[_Hazard | None] = []
    for part in _own_parts(node):
        text = code[part]
        if not part.is_value or part.is_literal or not (part.is_variable or _is_getter(part)):
            continue
        opened = part.role == "Expression" and part.is_in("MEMBER_SELECT", "ARRAY_ACCESS", *LOOPS)
        is_constant = part.symbol and part.symbol.is_constant
        if part.type.is_object and (opened or part.type.is_number) and not is_constant:
            found += [_Hazard(f"{text} == null", f"{text} != null", 0.3), _emptiness(text, part.type)]
        if part.role == "RightOperand" and part.is_in("DIVIDE", "REMAINDER"):
            found.append(_Hazard(f"{text} == 0", f"{text} != 0", 0.6))
        if size := _size_indexed_by(code, part):
            found.append(_Hazard(f"{text} >= {size}", f"{text} < {size}", 0.2))
            found.append(_Hazard(f"{text} < 0", f"{text} >= 0", 0.12))
    return [hazard for hazard in dict.fromkeys(found) if hazard and _is_new(code, node, hazard)]


def _is_new(code: Code, node: Node, hazard: _Hazard) -> bool:
    method = node.method or node
    before = code.text[method.start : node.end]
    return not any(re.search(rf"(?<![\w.]){re.escape(c)}", before) for c in (hazard.present, hazard.absent))


def _own_parts(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        if not child.is_statement and not child.has_kind("LAMBDA_EXPRESSION", "BLOCK", "CASE", "CLASS"):
            yield from _own_parts(child)


def _emptiness(text: str, type: Type) -> _Hazard | None:
    if type.is_a(COLLECTION, MAP, STRING, "java.util.Optional"):
        return _Hazard(f"{text}.isEmpty()", f"!{text}.isEmpty()", 0.25)
    if type.kind == "ARRAY":
        return _Hazard(f"{text}.length == 0", f"{text}.length > 0", 0.25)
    return _Hazard(f"{text} == 0", f"{text} != 0", 0.1) if type.is_whole else None


def _size_indexed_by(code: Code, index: Node) -> str | None:
    parent = index.parent
    if parent and index.role == "Index":
        return f"{code[parent.children[0]]}.length"
    owner = parent.receiver if parent and index.role == "Arguments" and index.type.is_whole else None
    if owner and owner.type.is_a("java.util.List", STRING):
        return f"{code[owner]}.{'length' if owner.type.is_a(STRING) else 'size'}()"
    return None


def _clauses(code: Code, node: Node) -> dict[str, float]:
    clauses: dict[str, float] = {}
    for variable in code.variables_at(node):
        if variable.type.unboxed == "boolean":
            clauses |= {variable.name: 0.15, f"!{variable.name}": 0.15}
    for call in _questions(code, node):
        clauses |= {call: 0.15, f"!{call}": 0.12}
    for other in code.nodes:
        if _is_short_clause(other) and is_in_reach(code, other, node):
            clauses.setdefault(code[other], 0.1)
    return clauses


def _questions(code: Code, node: Node) -> Iterator[str]:
    """What the project's objects in `node` can answer with yes or no."""
    for subject in (part for part in node.walk() if part.is_value and part.is_variable):
        for method in code.usable(subject.type, static=False):
            if method.is_method and method.path and method.takes(0) and method.type.unboxed == "boolean":
                yield f"{code[subject]}.{method.name}()"


def _is_short_clause(node: Node) -> bool:
    if not node.is_value or node.precedence <= _AND or node.type.unboxed != "boolean":
        return False
    if not node.children or node.end - node.start > _LONGEST_BORROWED:
        return False
    return bool(node.operands) or _is_tested(node)


def _is_tested(node: Node) -> bool:
    return is_condition(node) or node.is_in(*CONDITIONALS)


def _is_getter(node: Node) -> bool:
    """Whether calling it twice is likely to do no harm."""
    if node.kind != "METHOD_INVOCATION" or not node.symbol:
        return False
    name = node.symbol.name
    return name.startswith("get") or (
        len(node.children) == 1 and (bool(node.symbol.path) or name in ("size", "length"))
    )
