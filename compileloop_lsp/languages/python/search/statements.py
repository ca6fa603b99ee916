"""Edits of statements: assignments, jumps, and a statement too many or too few."""

import ast
from collections.abc import Callable, Iterator

from compileloop_lsp.core.rules import RuleSet
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.python.search.code import Code
from compileloop_lsp.languages.python.search.expressions import ARITHMETIC
from compileloop_lsp.search.edits import Change

edit_rule = RuleSet[str, Callable[[Code, ast.stmt], Iterator[Change]]]()

_SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr)
_JUMPS = (ast.Return, ast.Break, ast.Continue, ast.Raise)


@edit_rule()
def other_assignment(code: Code, node: ast.stmt) -> Iterator[Change]:
    if isinstance(node, ast.AugAssign):
        signs = {f"{sign}=": weight for sign, weight in ARITHMETIC.get(type(node.op), {}).items()}
        for sign, weight in (signs | {"=": 0.3}).items():
            yield code.between(node, node.target, node.value, sign, weight)
    elif isinstance(node, ast.Assign) and len(node.targets) == 1:
        target = code.of(node.targets[0])
        yield code.between(node, node.targets[0], node.value, "+=", 0.4)
        yield code.between(node, node.targets[0], node.value, "-=", 0.1)
        # It overwrites a best value so far.
        for name in ("max", "min"):
            yield code.put(node.value, f"{name}({target}, {code.of(node.value)})", 0.1)


@edit_rule()
def ignored_result(code: Code, node: ast.stmt) -> Iterator[Change]:
    if isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant | ast.Yield | ast.YieldFrom):
        yield code.put(node, f"return {code.of(node)}", 0.5 if code.siblings(node)[-1] is node else 0.1)
        if isinstance(call := node.value, ast.Call):
            subjects = [call.func.value] if isinstance(call.func, ast.Attribute) else call.args[:1]
            for subject in subjects:
                yield code.put(node, f"{code.of(subject)} = {code.of(node)}", 0.3)


@edit_rule()
def other_jump(code: Code, node: ast.stmt) -> Iterator[Change]:
    if isinstance(node, ast.Break | ast.Continue):
        yield code.put(node, "continue" if isinstance(node, ast.Break) else "break", 0.7)
    elif isinstance(node, ast.If) and not node.orelse and code.of(node).startswith("if"):
        start, before = code.span(node).start, code.siblings(node)[: code.siblings(node).index(node)]
        yield Change(Span(start, start + 2), "while", 0.15)
        if before and isinstance(before[-1], ast.If):
            yield Change(Span(start, start + 2), "elif", 0.3)
    elif isinstance(node, ast.If) and code.of(node).startswith("elif"):
        yield Change(Span(code.span(node).start, code.span(node).start + 4), "if", 0.3)


@edit_rule()
def missing_statement(code: Code, node: ast.stmt) -> Iterator[Change]:
    """After this one."""
    indent, function = code.indent(node), code.function(node)
    if indent is None or not function or isinstance(node, _JUMPS):
        return
    added = _endings(code, node) if code.siblings(node)[-1] is node else {}
    for other in ast.walk(function):  # such as the update that only the other branch makes
        if isinstance(other, _SIMPLE) and other is not node and other.lineno == other.end_lineno:
            added.setdefault(code.of(other), 0.02)
    end = code.lines.span((node.end_lineno or 1) - 1).end
    for text, weight in added.items():
        says = f"Add `{text}` after the statement"
        yield Change(Span(end, end), code.newline + indent + text, weight, says)


def _endings(code: Code, last: ast.stmt) -> dict[str, float]:
    """What the block that ends with `last` may lack, each with its weight."""
    block = code.parents[last]
    if isinstance(block, ast.If):
        in_loop = any(isinstance(around, ast.For | ast.While) for around in code.ancestors(last))
        return {"break": 0.15, "continue": 0.1} if in_loop else {"return": 0.08}
    if isinstance(block, ast.While):
        names = (name for name in ast.walk(block.test) if isinstance(name, ast.Name))
        return {f"{name.id} {sign}= 1": 0.15 for name in names for sign in "+-"}
    if block is code.function(last):
        return {f"return {name}": 0.3 for name in code.visible(last)}
    return {}


@edit_rule()
def surplus_statement(code: Code, node: ast.stmt) -> Iterator[Change]:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    can_go = len(code.siblings(node)) > 1 and code.indent(node) is not None
    if isinstance(node, (*_SIMPLE, ast.Break, ast.Continue)) and can_go and not is_text:
        yield Change(_whole_lines(code, node), "", 0.08, f"Remove `{code.of(node).splitlines()[0]}`")


def _whole_lines(code: Code, node: ast.stmt) -> Span:
    return Span(code.lines.span(node.lineno - 1).start, code.lines.offset(node.end_lineno or 0, 0))
