"""Edits of expressions: operators, boundaries, values, variables and calls."""

import ast
import itertools
from collections.abc import Callable, Iterator

from compileloop_lsp.core.rules import RuleSet
from compileloop_lsp.core.spelling import overlap
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.python.rules.library import definitions
from compileloop_lsp.languages.python.search.code import Code
from compileloop_lsp.search.edits import Change

edit_rule = RuleSet[str, Callable[[Code, ast.expr], Iterator[Change]]]()

_COMPARISONS: dict[type, dict[str, float]] = {
    ast.Lt: {"<=": 1, ">": 0.5, ">=": 0.3, "==": 0.12, "!=": 0.08},
    ast.LtE: {"<": 1, ">=": 0.5, ">": 0.3, "==": 0.15, "!=": 0.05},
    ast.Gt: {">=": 1, "<": 0.5, "<=": 0.3, "==": 0.12, "!=": 0.08},
    ast.GtE: {">": 1, "<=": 0.5, "<": 0.3, "==": 0.15, "!=": 0.05},
    ast.Eq: {"!=": 0.7, "<=": 0.3, ">=": 0.3, "<": 0.12, ">": 0.12, "in": 0.05},
    ast.NotEq: {"==": 0.7, "<": 0.2, ">": 0.2, "<=": 0.08, ">=": 0.08},
    ast.Is: {"is not": 0.7, "==": 0.5},
    ast.IsNot: {"is": 0.7, "!=": 0.5},
    ast.In: {"not in": 0.7, "==": 0.1},
    ast.NotIn: {"in": 0.7, "!=": 0.1},
}
ARITHMETIC: dict[type, dict[str, float]] = {
    ast.Add: {"-": 0.8, "*": 0.3},
    ast.Sub: {"+": 0.8, "*": 0.1, "//": 0.05, "%": 0.05},
    ast.Mult: {"+": 0.4, "/": 0.4, "//": 0.3, "**": 0.2, "-": 0.1},
    ast.Div: {"//": 0.8, "*": 0.5, "%": 0.15, "-": 0.05},
    ast.FloorDiv: {"/": 0.8, "%": 0.4, "*": 0.3},
    ast.Mod: {"//": 0.5, "/": 0.2, "*": 0.05},
    ast.Pow: {"*": 0.5},
    ast.BitAnd: {"|": 0.6, "^": 0.4},
    ast.BitOr: {"&": 0.6, "^": 0.4},
    ast.BitXor: {"&": 0.5, "|": 0.5, "**": 0.4},
    ast.LShift: {">>": 0.7},
    ast.RShift: {"<<": 0.7},
}
# Functions and methods that are taken for one another.
_SIBLINGS = (
    *(("min", "max"), ("any", "all"), ("floor", "ceil"), ("int", "round", "float"), ("sum", "len")),
    *(("sorted", "reversed"), ("sort", "reverse"), ("append", "extend"), ("add", "update"), ("list", "set")),
    *(("append", "appendleft"), ("pop", "popleft"), ("remove", "discard"), ("keys", "values", "items")),
    *(("strip", "lstrip", "rstrip"), ("startswith", "endswith"), ("lower", "upper", "title", "capitalize")),
    *(("find", "rfind"), ("index", "rindex"), ("split", "rsplit"), ("partition", "rpartition")),
    *(("removeprefix", "removesuffix"), ("ljust", "rjust"), ("match", "search", "fullmatch")),
    *(("union", "intersection", "difference"), ("issubset", "issuperset"), ("bisect_left", "bisect_right")),
    *(("isdigit", "isalpha", "isalnum"), ("get", "pop", "setdefault"), ("nsmallest", "nlargest")),
)
_VALUES = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.BinOp)


@edit_rule()
def other_operator(code: Code, node: ast.expr) -> Iterator[Change]:
    if isinstance(node, ast.Compare):
        for left, operator, right in zip(
            [node.left, *node.comparators], node.ops, node.comparators, strict=False
        ):
            for sign, weight in _COMPARISONS[type(operator)].items():
                yield code.between(node, left, right, sign, weight)
    elif isinstance(node, ast.BinOp):
        for sign, weight in ARITHMETIC.get(type(node.op), {}).items():
            yield code.between(node, node.left, node.right, sign, weight)
    elif isinstance(node, ast.BoolOp):
        for left, right in itertools.pairwise(node.values):
            yield code.between(node, left, right, "or" if isinstance(node.op, ast.And) else "and", 0.8)


def _is_simply_negated(test: ast.expr) -> bool:
    """To swap its branches would give the same program, and count as a rival."""
    if isinstance(test, ast.Compare):
        return len(test.ops) == 1 and not isinstance(test.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
    return isinstance(test, (ast.UnaryOp, *_VALUES))


@edit_rule()
def swapped_parts(code: Code, node: ast.expr) -> Iterator[Change]:
    parts: list[ast.expr] = []
    if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Mult | ast.BitAnd | ast.BitXor):
        parts = [node.left, node.right]
    elif isinstance(node, ast.Call | ast.Tuple):
        parts = node.args if isinstance(node, ast.Call) else node.elts
    elif isinstance(node, ast.IfExp) and not _is_simply_negated(node.test):
        parts = [node.body, node.orelse]
    elif isinstance(node, ast.Subscript) and isinstance(node.value, ast.Subscript):
        parts = [node.value.slice, node.slice]
    whole = code.span(node)
    for one, other in itertools.combinations(parts[:5], 2):
        a, b, text = code.span(one), code.span(other), code.text
        swapped = [text[whole.start : a.start], code.of(other), text[a.end : b.start], code.of(one)]
        yield Change(whole, "".join([*swapped, text[b.end : whole.end]]), 0.5)


@edit_rule()
def negation(code: Code, node: ast.expr) -> Iterator[Change]:
    parent = code.parents[node]
    if isinstance(node, ast.UnaryOp):
        yield code.put(node, code.atom(node.operand), 0.6)
    elif isinstance(node, _VALUES) and _is_condition(code, node):
        yield code.put(node, f"not {code.of(node)}", 0.5)
        yield code.put(node, f"{code.of(node)} is not None", 0.15)
    elif isinstance(node, _VALUES) and isinstance(parent, ast.Return | ast.Assign) and parent.value is node:
        yield code.put(node, f"not {code.of(node)}", 0.08)
        yield code.put(node, f"-{code.atom(node)}", 0.05)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        yield code.put(node, f"{code.atom(node.operand)} is None", 0.2)


@edit_rule()
def surplus_part(code: Code, node: ast.expr) -> Iterator[Change]:
    if isinstance(node, ast.BinOp):
        for kept, dropped in ((node.left, node.right), (node.right, node.left)):
            yield code.put(node, code.of(kept), 0.7 if code.of(dropped) == "1" else 0.1)
    elif isinstance(node, ast.BoolOp) and len(node.values) == 2:
        yield from (code.put(node, code.of(kept), 0.12) for kept in node.values)
    elif isinstance(node, ast.Call) and len(node.args) == 1 and isinstance(node.func, ast.Name):
        yield code.put(node, code.atom(node.args[0]), 0.08)
    elif isinstance(node, ast.Call) and not node.args and isinstance(node.func, ast.Attribute):
        yield code.put(node, code.of(node.func.value), 0.08)
    elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        yield code.put(node, code.of(node.value), 0.15)


@edit_rule()
def grouping(code: Code, node: ast.expr) -> Iterator[Change]:
    if isinstance(node, ast.BinOp):
        whole = code.span(node)
        for inner in (node.left, node.right):
            if isinstance(inner, ast.BinOp):
                first, last = (inner.right, node) if inner is node.left else (node, inner.left)
                a, b, text = code.span(first).start, code.span(last).end, code.text
                yield Change(whole, f"{text[whole.start : a]}({text[a:b]}){text[b : whole.end]}", 0.25)


@edit_rule()
def off_by_one(code: Code, node: ast.expr) -> Iterator[Change]:
    parent = code.parents[node]
    if not isinstance(node, _VALUES) or not code.is_read(node) or _is_condition(code, node):
        return
    if (
        isinstance(node, ast.BinOp)
        and isinstance(node.right, ast.Constant)
        and isinstance(node.op, ast.Add | ast.Sub)
    ):
        return  # its number is changed instead
    in_range = isinstance(parent, ast.Call) and code.of(parent.func) == "range"
    is_index = isinstance(parent, ast.Slice) or getattr(parent, "slice", None) is node
    is_index = is_index or (isinstance(parent, ast.Tuple) and isinstance(code.parents[parent], ast.Subscript))
    if in_range or is_index:
        weight = 0.7 if in_range else 0.45
    elif isinstance(parent, ast.Call | ast.Compare | ast.Return | ast.Assign | ast.AugAssign | ast.Tuple):
        weight = 0.18
    elif isinstance(parent, ast.BinOp) and not isinstance(parent.op, ast.Add | ast.Sub):
        weight = 0.08
    else:
        return
    yield from (code.put_loose(node, f"{code.of(node)} {sign} 1", weight) for sign in "+-")


@edit_rule()
def other_literal(code: Code, node: ast.expr) -> Iterator[Change]:
    if not isinstance(node, ast.Constant):
        return
    value = node.value
    if isinstance(value, bool):
        yield code.put(node, str(not value), 0.7)
    elif isinstance(value, int):
        near = {1: 0.15, 0: 0.15, -value: 0.1, value * 10: 0.05, value - 1: 0.55, value + 1: 0.55}
        near |= {value // 10: 0.05} if value > 10 and not value % 10 else {}
        yield from (code.put(node, str(other), weight) for other, weight in near.items())
    elif isinstance(value, float):
        yield from (code.put(node, f"{other:.10g}", 0.1) for other in (value * 10, value / 10, 1 - value))
    if isinstance(value, int):
        yield from (code.put(node, name, 0.05) for name in code.visible(node))


@edit_rule()
def other_variable(code: Code, node: ast.expr) -> Iterator[Change]:
    if not isinstance(node, ast.Name | ast.Attribute):
        return
    visible, old = code.visible(node), code.of(node)
    constants = [name for name in definitions(code.tree) if name.isupper()] if old.isupper() else []
    others = [name for name in (visible if old in visible else constants) if name != old]
    share = (1 if isinstance(node.ctx, ast.Load) else 0.4) * min(1, 3 / max(len(others), 1))
    for name in others:
        yield code.put(node, name, 0.4 * share * (1 + overlap(old, name)))


@edit_rule()
def other_member(code: Code, node: ast.expr) -> Iterator[Change]:
    if not isinstance(node, ast.Name | ast.Attribute):
        return
    name, lead = (
        (node.id, "") if isinstance(node, ast.Name) else (node.attr, code.of(node)[: -len(node.attr)])
    )
    called = code.is_called(node)
    for group in _SIBLINGS if called else ():
        if name in group:
            yield from (code.put(node, lead + other, 1.2 / len(group)) for other in group)
    if isinstance(node, ast.Attribute):
        owners = code.methods if called else code.fields
        for other in itertools.islice(owners, 30):
            same_owner = owners[other] == code.of(node.value)
            yield code.put(node, lead + other, (0.25 if same_owner else 0.06) * (1 + overlap(name, other)))
    elif called and name in (own := definitions(code.tree)):
        yield from (code.put(node, other, 0.05 + 0.3 * overlap(name, other)) for other in sorted(own)[:30])


@edit_rule()
def other_slice(code: Code, node: ast.expr) -> Iterator[Change]:
    parent = code.parents[node]
    if isinstance(node, ast.Slice) and not node.step:
        lower, upper = (code.of(part) if part else "" for part in (node.lower, node.upper))
        yield code.put(node, f"{upper}:{lower}", 0.3)
        yield code.put(node, f"{lower or 1}:{upper}", 0.15)
        yield code.put(node, f"{lower}:{upper or -1}", 0.15)
    is_passed_on = isinstance(parent, ast.For | ast.comprehension | ast.Call | ast.Return)
    if is_passed_on and isinstance(node, ast.Name) and node.id in code.visible(node) and code.is_read(node):
        yield from (code.put(node, f"{node.id}[{part}]", 0.06) for part in ("1:", ":-1", "::-1"))


@edit_rule()
def missing_call(code: Code, node: ast.expr) -> Iterator[Change]:
    if not isinstance(node, _VALUES) or not code.is_read(node) or isinstance(code.parents[node], ast.Expr):
        return
    text, parent = code.of(node), code.parents[node]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
        yield code.put(node, f"abs({text})", 0.15)
    if isinstance(parent, ast.Return | ast.Assign):
        yield code.put(node, f"max(0, {text})", 0.06)
        yield from (
            code.put(node, f"{name}({text})", 0.03) for name in ("abs", "int", "list", "sorted", "round")
        )
    if isinstance(node, ast.Attribute):
        yield code.put(node, f"{text}()", 0.15)
    if not isinstance(node, ast.BinOp):
        yield from (code.put(node, f"{text}.{name}()", 0.015) for name in ("strip", "lower", "copy", "items"))
        yield from (code.put(node, f"{name}({text})", 0.015) for name in ("len", "str", "int"))


@edit_rule()
def guarded_condition(code: Code, node: ast.expr) -> Iterator[Change]:
    """Only for what the condition looks into: that may be None, or empty."""
    if not code.is_test(node):
        return
    text = code.of(node)
    tight = f"({text})" if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or) else text
    looked_into = [part for part in ast.walk(node) if isinstance(part, ast.Attribute | ast.Subscript)]
    for part in looked_into:
        owner = code.of(part.value)
        if owner != "self":
            yield code.put(node, f"{owner} is None or {text}", 0.2)
            yield code.put(node, f"{owner} is not None and {tight}", 0.2)
            yield code.put(node, f"not {owner} or {text}", 0.12)
            yield code.put(node, f"{owner} and {tight}", 0.12)
        if isinstance(part, ast.Subscript) and not isinstance(part.slice, ast.Slice | ast.Constant):
            yield code.put(node, f"{code.of(part.slice)} < len({owner}) and {tight}", 0.15)
            yield code.put(node, f"{code.of(part.slice)} in {owner} and {tight}", 0.15)
    for name in code.visible(node):
        yield code.put(node, f"{text} or not {name}", 0.03)
        yield code.put(node, f"{tight} and {name}", 0.03)


def mistyped_text(code: Code, node: ast.expr, expected: str, actual: str) -> Iterator[Change]:
    """Where the expected text differs from the actual one only within this literal."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value and node.value in actual:
        before, _, after = actual.partition(node.value)
        if expected.startswith(before) and expected.endswith(after):
            meant, span = expected[len(before) : len(expected) - len(after)], code.span(node)
            at = code.text.find(node.value, span.start, span.end)
            if at >= 0 and abs(len(meant) - len(node.value)) <= 2 and len({*meant} ^ {*node.value}) <= 2:
                yield Change(Span(at, at + len(node.value)), meant, 0.5)


def _is_condition(code: Code, node: ast.expr) -> bool:
    parent = code.parents[node]
    if isinstance(parent, ast.comprehension):
        return node in parent.ifs
    return isinstance(parent, ast.BoolOp) or code.is_test(node)
