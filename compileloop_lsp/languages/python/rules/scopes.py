"""Which names a module binds, and which of those it uses are bound nowhere."""

import ast
import builtins
from collections.abc import Iterator
from dataclasses import dataclass

from compileloop_lsp.core.text import Lines, Span

Function = ast.FunctionDef | ast.AsyncFunctionDef
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
BUILT_IN = frozenset(name for name in dir(builtins) if not name.startswith("_"))


@dataclass(frozen=True)
class Use:
    node: ast.Name
    visible: frozenset[str]
    owner: ast.ClassDef | None


def span_of(node: ast.stmt | ast.expr | ast.keyword, lines: Lines) -> Span:
    start = lines.offset(node.lineno - 1, node.col_offset, "utf-8")
    return Span(start, lines.offset((node.end_lineno or 1) - 1, node.end_col_offset or 0, "utf-8"))


def bound_in(scope: ast.AST) -> set[str]:
    names = set[str]()
    for node in _own_nodes(scope):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.add(name)
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
            case _ if isinstance(bound := getattr(node, "name", None) or getattr(node, "rest", None), str):
                names.add(bound)  # a definition, an `except … as`, or a pattern
    return names


def uses(tree: ast.Module) -> Iterator[Use]:
    declared = {name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names}
    waiting: list[tuple[ast.AST, frozenset[str], ast.ClassDef | None]] = [(tree, frozenset(declared), None)]
    for scope, outer, owner in waiting:
        visible = outer | bound_in(scope)
        owner = scope if isinstance(scope, ast.ClassDef) else owner
        for node in _own_nodes(scope):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                yield Use(node, visible, owner)
            elif isinstance(node, _SCOPES + COMPREHENSIONS):
                # A class's names are hidden from its methods.
                hides = isinstance(scope, ast.ClassDef) and isinstance(node, _SCOPES)
                waiting.append((node, outer if hides else visible, owner))


def unbound(tree: ast.Module) -> list[Use]:
    found = (use for use in uses(tree) if use.node.id not in use.visible and use.node.id not in BUILT_IN)
    return sorted((use for use in found if not use.node.id.startswith("__")), key=lambda use: use.node.lineno)


def members_of(owner: ast.ClassDef) -> set[str]:
    return bound_in(owner) | set(fields_set_by(owner))


def fields_set_by(owner: ast.ClassDef) -> list[str]:
    """The attributes of `self` that its methods assign."""
    stored = (n for n in ast.walk(owner) if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store))
    return [node.attr for node in stored if isinstance(node.value, ast.Name) and node.value.id == "self"]


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Down to, and with, the scopes inside it. Their decorators and defaults belong to this one."""
    outside = _evaluated_outside(scope)
    waiting = list(ast.iter_child_nodes(scope))
    for node in waiting:
        if not any(node is other for other in outside):
            yield node
            is_scope = isinstance(node, _SCOPES + COMPREHENSIONS)
            waiting += _evaluated_outside(node) if is_scope else ast.iter_child_nodes(node)


def _evaluated_outside(scope: ast.AST) -> list[ast.AST]:
    if isinstance(scope, Function):
        return [*scope.decorator_list, *scope.args.defaults]
    return [*scope.decorator_list, *scope.bases] if isinstance(scope, ast.ClassDef) else []
