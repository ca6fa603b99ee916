"""Python's side of the search: every edit of the suspect lines."""

import ast
import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.protocols import Checker
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.runner import OpenRunner, TextOverlay
from compileloop_lsp.languages.python.rules.scopes import Function
from compileloop_lsp.languages.python.search import expressions, formulas, statements
from compileloop_lsp.languages.python.search.code import Code
from compileloop_lsp.languages.python.search.effects import PYTHON_EFFECTS
from compileloop_lsp.languages.python.search.overlays import PythonOverlays
from compileloop_lsp.languages.python.search.refusals import expected_refusal
from compileloop_lsp.languages.python.syntax import parse
from compileloop_lsp.search.edits import CONSTANT_SHARE, LEAVES_UNUSED, USES_THE_UNUSED, Change, Site
from compileloop_lsp.search.proposer import SearchProposer
from compileloop_lsp.search.study import Studies
from compileloop_lsp.system.machine import Machine

_MOST_FILES_FOR_STYLE = 200
_NONE_CHECK_WITHOUT_CAUSE = 0.2


def python_search(
    open_runner: OpenRunner[TextOverlay], machine: Machine, checker: Checker, seconds: float
) -> SearchProposer[TextOverlay]:
    studies = Studies(PYTHON_EFFECTS, open_runner, machine)
    return SearchProposer(studies, PythonEdits, checker, seconds)


class PythonEdits(PythonOverlays):
    def __init__(self, task: Task) -> None:
        super().__init__(task.snapshot)
        self._task = task
        sources = list(filter(task.report.layout.is_main, task.snapshot.files))
        self.style: Sequence[str] = sources[:_MOST_FILES_FOR_STYLE]

    async def sites(self, path: str, scores: Mapping[int, float]) -> list[Site]:
        text = self._task.snapshot.text(path)
        tree = parse(text)
        return (
            await asyncio.to_thread(_sites, Code(path, text, tree), scores, self._task.target) if tree else []
        )


def _sites(code: Code, scores: Mapping[int, float], failure: Problem) -> list[Site]:
    """One for each text that an edit can give, with the likeliest edit that gives it."""
    best: dict[int, tuple[float, Site]] = {}
    for node in ast.walk(code.tree):
        if not isinstance(node, ast.expr | ast.stmt) or not (statement := _statement(code, node)):
            continue
        function = code.function(statement)
        constant = None if function or node is statement else _constant(code, statement)
        if function:
            score = scores.get(node.lineno - 1) or scores.get(statement.lineno - 1, 0)
        else:
            score = CONSTANT_SHARE * _score_of_uses(code, constant, scores) if constant else 0
        for change in _changes(code, node, failure) if score else ():
            text = code.text[: change.span.start] + change.text + code.text[change.span.end :]
            weighed = replace(change, weight=change.weight * _fit(code, change, function, failure))
            if text != code.text and score * weighed.weight > best.get(hash(text), (0,))[0]:
                site = Site(node.lineno - 1, score, partial(list, [weighed]), bool(constant))
                best[hash(text)] = score * weighed.weight, site
    return [site for _, site in sorted(best.values(), key=lambda found: -found[0])]


def _changes(code: Code, node: ast.expr | ast.stmt, failure: Problem) -> Iterator[Change]:
    if isinstance(node, ast.stmt):
        yield from (change for kind in statements.edit_rule for change in kind(code, node))
        yield from expected_refusal(code, node, failure)
        return
    if failure.expected and failure.actual:
        yield from expressions.mistyped_text(code, node, failure.expected, failure.actual)
    # Before Python 3.12, what is inside an f-string may not know its own place.
    is_formatted = any(isinstance(around, ast.JoinedStr) for around in code.ancestors(node))
    if not is_formatted or _is_placed(code, node):
        yield from (change for kind in expressions.edit_rule for change in kind(code, node))
        yield from formulas.new_formulas(code, node)


def _is_placed(code: Code, node: ast.expr) -> bool:
    tree = parse(code.of(node))
    return bool(tree and ast.unparse(tree) == ast.unparse(node))


def _statement(code: Code, node: ast.expr | ast.stmt) -> ast.stmt | None:
    """None for what an edit must leave alone: checks, signatures and annotations."""
    statement = next(around for around in (node, *code.ancestors(node)) if isinstance(around, ast.stmt))
    if isinstance(statement, ast.AnnAssign) and statement.annotation in (node, *code.ancestors(node)):
        return None
    return None if isinstance(statement, Function | ast.ClassDef | ast.Assert) else statement


def _constant(code: Code, statement: ast.stmt) -> str | None:
    if isinstance(statement, ast.Assign | ast.AnnAssign) and code.parents[statement] is code.tree:
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        return target.id if isinstance(target, ast.Name) else None
    return None


def _score_of_uses(code: Code, name: str, scores: Mapping[int, float]) -> float:
    pattern = re.compile(rf"\b{name}\b")
    spans = ((code.lines.span(line), score) for line, score in scores.items())
    return max((score for span, score in spans if pattern.search(code.text, span.start, span.end)), default=0)


def _fit(code: Code, change: Change, function: Function | None, failure: Problem) -> float:
    old, weight = code.text[change.span.start : change.span.end], 1.0
    if function:
        reads, before, after = code.reads(function), re.findall(r"\w+", old), re.findall(r"\w+", change.text)
        names = {name for name, _, _ in code.variables(function) if "." not in name}
        if any(name in after and name not in before and not reads[name] for name in names):
            weight *= USES_THE_UNUSED
        if any(name not in after and 0 < reads[name] <= before.count(name) for name in names):
            weight *= LEAVES_UNUSED
    if change.text.count(" None") > old.count(" None") and "raise " not in change.text:
        weight *= 2 if "NoneType" in failure.message else _NONE_CHECK_WITHOUT_CAUSE
    return weight
