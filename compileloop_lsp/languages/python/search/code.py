"""A parsed file, with what the edits need to know of it."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from compileloop_lsp.core.text import Lines, Span, newline_of
from compileloop_lsp.languages.python.rules.scopes import COMPREHENSIONS, Function, fields_set_by, span_of
from compileloop_lsp.search.edits import Change

_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant, ast.List, ast.Dict, ast.Set)
_LOCAL_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, *COMPREHENSIONS)


class Code:
    def __init__(self, path: str, text: str, tree: ast.Module) -> None:
        self.path, self.text, self.tree = path, text, tree
        self.lines, self.newline = Lines(text), newline_of(text)
        self.parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self.variables = cache(self._variables)
        self.reads = cache(self._reads)
        # The attributes that the file calls, and those that it only reads or sets, each with its last owner.
        self.methods, self.fields = dict[str, str](), dict[str, str]()
        for node in self.parents:
            if isinstance(node, ast.Attribute):
                (self.methods if self.is_called(node) else self.fields)[node.attr] = self.of(node.value)

    def span(self, node: ast.expr | ast.stmt) -> Span:
        return span_of(node, self.lines)

    def of(self, node: ast.expr | ast.stmt) -> str:
        span = self.span(node)
        return self.text[span.start : span.end]

    def atom(self, node: ast.expr) -> str:
        """Its text, fit to stand beside any operator."""
        return self.of(node) if isinstance(node, _ATOMS) else f"({self.of(node)})"

    def put(self, node: ast.expr | ast.stmt, text: str, weight: float) -> Change:
        return Change(self.span(node), text, weight)

    def put_loose(self, node: ast.expr, text: str, weight: float) -> Change:
        """For a sum, which needs brackets where an operator binds tighter."""
        span = self.span(node)
        has_brackets = self.text[span.start - 1] + self.text[span.end : span.end + 1] == "()"
        return self.put(node, f"({text})" if self._is_bound(node) and not has_brackets else text, weight)

    def _is_bound(self, node: ast.expr) -> bool:
        parent = self.parents[node]
        if isinstance(parent, ast.BinOp):
            starts_a_sum = isinstance(parent.op, ast.Add | ast.Sub) and parent.left is node
            return not starts_a_sum
        if isinstance(parent, ast.UnaryOp):
            return isinstance(parent.op, ast.USub)
        return isinstance(parent, ast.expr) and getattr(parent, "value", None) is node

    def between(
        self, whole: ast.expr | ast.stmt, left: ast.expr, right: ast.expr, sign: str, weight: float
    ) -> Change:
        """`whole` with another operator between these two of its parts."""
        span, start, end = self.span(whole), self.span(left).end, self.span(right).start
        gap = re.sub(r"[^\s()\\]+(?: +(?:not|in)\b)?", sign, self.text[start:end], count=1)
        return Change(span, self.text[span.start : start] + gap + self.text[end : span.end], weight)

    def is_called(self, node: ast.expr) -> bool:
        return getattr(self.parents[node], "func", None) is node

    def is_read(self, node: ast.expr) -> bool:
        """Neither assigned nor called."""
        return isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and not self.is_called(node)

    def is_test(self, node: ast.expr) -> bool:
        """Whether it is the whole condition of a branch or a loop."""
        parent = self.parents[node]
        return isinstance(parent, ast.If | ast.While | ast.IfExp) and parent.test is node

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def function(self, node: ast.AST) -> Function | None:
        """The outermost: inner ones share its variables."""
        return next((f for f in reversed(list(self.ancestors(node))) if isinstance(f, Function)), None)

    def siblings(self, statement: ast.stmt) -> list[ast.stmt]:
        blocks = (getattr(self.parents[statement], name, []) for name in ("body", "orelse", "finalbody"))
        return next((block for block in blocks if statement in block), [statement])

    def indent(self, statement: ast.stmt) -> str | None:
        """None unless it starts its line."""
        lead = self.text[self.lines.span(statement.lineno - 1).start : self.span(statement).start]
        return None if lead.strip() else lead

    def visible(self, node: ast.expr | ast.stmt) -> list[str]:
        """The variables that may have a value here, and the fields of `self`."""
        function = self.function(node)
        if not function:
            return []
        scopes = {function, *self.ancestors(node)}
        loops = [around for around in self.ancestors(node) if isinstance(around, ast.For | ast.While)]
        last = (loops[-1].end_lineno or 0) if loops else node.lineno
        return [name for name, scope, line in self.variables(function) if scope in scopes and line <= last]

    def _variables(self, function: Function) -> list[tuple[str, ast.AST, int]]:
        found: dict[tuple[str, ast.AST], int] = {}
        for node in ast.walk(function):
            if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
                name = node.arg if isinstance(node, ast.arg) else node.id
                scope = next(around for around in self.ancestors(node) if isinstance(around, _LOCAL_SCOPES))
                line = node.lineno if isinstance(scope, Function) else 0
                if name not in ("self", "cls", "_"):
                    found[name, scope] = min(line, found.get((name, scope), line))
        if isinstance(owner := self.parents[function], ast.ClassDef):
            fields = fields_set_by(owner)
            fields += (self.of(node.target) for node in owner.body if isinstance(node, ast.AnnAssign))
            found |= {(f"self.{name}", function): 0 for name in fields}
        return [(name, scope, line) for (name, scope), line in found.items()]

    def _reads(self, function: Function) -> Counter[str]:
        names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
        return Counter(node.id for node in names if isinstance(node.ctx, ast.Load))
