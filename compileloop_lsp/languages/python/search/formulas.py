"""New expressions from the numbers at hand. They are so many that they wait for a line that decides the test."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from math import sqrt

from compileloop_lsp.languages.python.search.code import Code
from compileloop_lsp.search.edits import Change

_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_MOST_NUMBERS = 4
_WEIGHT = 0.2


def new_formulas(code: Code, node: ast.expr) -> Iterator[Change]:
    parent = code.parents[node]
    if code.is_test(node):
        tight = code.atom(node) if isinstance(node, ast.BoolOp | ast.IfExp) else code.of(node)
        for text, weight in _comparisons(_numbers_at(code, node)):
            for word in ("and", "or"):
                yield replace(code.put(node, f"{tight} {word} {text}", weight), waits=True)
    elif isinstance(parent, ast.Return | ast.Assign | ast.AugAssign) and parent.value is node:
        for text, weight in _sums(_numbers_at(code, node)):
            yield replace(code.put(node, text, weight), waits=True)


def _numbers_at(code: Code, node: ast.expr) -> list[str]:
    """What the function orders or subtracts, the nearest first."""
    operands: list[ast.expr] = []
    for part in ast.walk(code.function(node) or node):
        if isinstance(part, ast.Compare) and isinstance(part.ops[0], _ORDERINGS):
            operands += (part.left, *part.comparators)
        elif isinstance(part, ast.BinOp) and isinstance(part.op, ast.Sub):
            operands += (part.left, part.right)
    known = {text for name in code.visible(node) for text in (name, f"len({name})")}
    nearest = sorted(operands, key=lambda operand: abs(operand.lineno - node.lineno))
    return [text for text in dict.fromkeys(map(code.of, nearest)) if text in known]


def _comparisons(numbers: Sequence[str]) -> list[tuple[str, float]]:
    pairs = combinations([*numbers[:_MOST_NUMBERS], "0"], 2)
    return _weighed([f"{a} {sign} {b}" for a, b in pairs for sign in ("<", "<=", "==", "!=", ">", ">=")])


def _sums(numbers: Sequence[str]) -> list[tuple[str, float]]:
    some = numbers[:_MOST_NUMBERS]
    return _weighed(
        [*(f"{a} + {b}" for a, b in combinations(some, 2)), *(f"{a} - {b}" for a, b in permutations(some, 2))]
    )


def _weighed(texts: Sequence[str]) -> list[tuple[str, float]]:
    return [(text, _WEIGHT / sqrt(len(texts))) for text in texts]
