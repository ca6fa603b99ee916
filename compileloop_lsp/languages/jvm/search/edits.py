"""Java's side of the search: where edits can go, and their compilation."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.protocols import Checker, Mirrors
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.edits.catalogue import changes_at
from compileloop_lsp.languages.jvm.edits.code import Code
from compileloop_lsp.languages.jvm.runner.worker import ClassOverlay, JvmRunners
from compileloop_lsp.languages.jvm.search.effects import JAVA_EFFECTS
from compileloop_lsp.languages.jvm.search.overlays import JavaOverlays
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.search.edits import CONSTANT_SHARE, Change, Lead, Site
from compileloop_lsp.search.proposer import SearchProposer
from compileloop_lsp.search.study import Studies
from compileloop_lsp.system.machine import Machine


def java_search(
    compiler: Compiler, machine: Machine, mirrors: Mirrors, checker: Checker, seconds: float
) -> SearchProposer[ClassOverlay]:
    runners = JvmRunners(compiler, machine, mirrors)
    studies = Studies(JAVA_EFFECTS, runners.open, machine)
    return SearchProposer(studies, partial(JavaEdits, compiler), checker, seconds)


class JavaEdits(JavaOverlays):
    style: Sequence[str] = ()

    def __init__(self, compiler: Compiler, task: Task) -> None:
        super().__init__(compiler, task.snapshot, task.report.layout)
        self._task = task
        self._constants: dict[str, dict[str, float]] = {}  # the suspicion of each, by path and name

    async def sites(self, path: str, scores: Mapping[int, float]) -> list[Site | Lead]:
        if not scores and path not in self._constants:
            return []
        constants, lines = self._constants.setdefault(path, {}), self._task.snapshot.lines(path)
        span = Span(lines.span(min(scores, default=0)).start, lines.span(max(scores, default=0)).end)
        code = await self._read(path, span)
        found: list[Site | Lead] = []
        fields = []
        for node in (node for node in code.nodes if not node.enclosing("MODIFIERS")):
            if score := _score(code, node, scores):
                found.append(Site(lines.line_of(node.start), score, partial(self._changes, code, node)))
                found += self._note_constant(node, CONSTANT_SHARE * score)
            elif (field := node.enclosing_role("Members")) and field.kind == "VARIABLE":
                fields.append((node, field.name))
        for node, name in fields:
            if score := constants.get(name, 0):
                found.append(Site(lines.line_of(node.start), score, partial(self._changes, code, node), True))
        del self._constants[path]
        return found

    def _changes(self, code: Code, node: Node) -> Iterator[Change]:
        # What the compiler or a processor made up has no text, so a node may lack a usual part.
        with suppress(LookupError, ValueError):
            yield from changes_at(code, node, self._task.target)

    def _note_constant(self, use: Node, score: float) -> Iterator[Lead]:
        """The compiler copies a constant to where it is used, so no test ever runs its line."""
        symbol = use.symbol
        if not symbol or symbol.kind != "FIELD" or not symbol.is_constant:
            return
        if symbol.path and self._layout.is_main(symbol.path):
            if symbol.path not in self._constants:
                yield Lead(symbol.path, score)
            known = self._constants.setdefault(symbol.path, {})
            known[symbol.name] = max(known.get(symbol.name, 0), score)


def _score(code: Code, node: Node, scores: Mapping[int, float]) -> float:
    """That of its line. Not every line of a long statement has code of its own, so else the statement's."""
    if node.role in ("Members", "Parameters", "ReturnType") and not node.child("Initializer"):
        return 0
    if own := scores.get(code.lines.line_of(node.caret)):
        return own
    statement = next((n for n in node.ancestors() if n.is_statement or n.role in ("Members", "Cases")), None)
    if not statement or statement.kind in ("BLOCK", "METHOD"):
        return 0
    inner = next((child for child in statement.children if child.is_statement or child.kind == "BLOCK"), None)
    head = Span(statement.start, inner.start if inner else statement.end)
    return max(scores.get(line, 0) for line in code.lines.numbers(head))
