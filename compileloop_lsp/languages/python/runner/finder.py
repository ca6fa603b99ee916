"""Finds pytest's tests in the sources, by its usual names. A build adds the others."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.core.suite import Declared
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.languages.python.syntax import parse

_IN_ORDER = re.compile(r"mark\.(?:order|dependency|incremental)|\bglobal \w|scope\s*=\s*.(?:module|class)")
_READS_CODE = re.compile(r"""\binspect\.|\bast\.|\.py["']""")
_STATE = re.compile(
    r"(?m)cache|^\s+global \w|^\w+(?::.*)? = (?:\{\}|\[\]|\w*(?:dict|set|list)\(\w*\))|cls\.\w+ = "
)


class PythonTestFinder:
    def __init__(self) -> None:
        self._found = WeakKeyDictionary[File, list[Declared]]()

    def declared(self, snapshot: Snapshot, layout: Layout) -> list[Declared]:
        if not layout.modules:
            return []
        module, tests = layout.modules[0], list[Declared]()
        for path in sorted(filter(module.test.has_name_of, snapshot.files)):
            if (file := snapshot.files[path]) not in self._found:
                self._found[file] = list(_tests_in(snapshot.text(path)))
            tests += (
                replace(found, test=TestId(module.name, path, found.test.name, "::"), path=path)
                for found in self._found[file]
            )
        return tests

    def function_of(self, reported: TestId) -> TestId:
        file = re.sub(r"#[\da-f]{8}$", "", reported.suite)  # a doctest's examples
        return replace(reported, suite=file, name=reported.name.partition("[")[0])

    def keeps_state(self, text: str) -> bool:
        return bool(_STATE.search(text))


def code_lines(text: str) -> set[int]:
    """The first line of each statement in a function. The tracer does not follow the body of a class."""
    if not (tree := parse(text)):
        return set()
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    nodes = (node for function in functions for statement in function.body for node in _own_nodes(statement))
    return {
        node.lineno - 1
        for node in nodes
        if isinstance(node, ast.stmt)
        and not isinstance(node, ast.Global | ast.Nonlocal)
        and not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
    }


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, ast.ClassDef):
        for child in ast.iter_child_nodes(node):
            yield from () if isinstance(child, ast.expr) else _own_nodes(child)


def _tests_in(text: str) -> Iterator[Declared]:
    in_order, reads_code = bool(_IN_ORDER.search(text)), bool(_READS_CODE.search(text))
    for test in Python().tests(text).functions:
        if test.is_test and (not test.owner or test.owner.runs):
            name, around = "::".join((*test.owners, test.name)), test.owner.span if test.owner else None
            yield Declared(TestId("", "", name), None, test.span, around, in_order, reads_code)
