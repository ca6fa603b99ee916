"""Java's side of the search: where edits can go, and their compilation."""

from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.protocols import Checker, Mirrors
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.compiler import Bytecode, Compiler
from compileloop_lsp.languages.jvm.edits.catalogue import changes_at
from compileloop_lsp.languages.jvm.edits.code import Code
from compileloop_lsp.languages.jvm.runner.worker import ClassOverlay, JvmRunners
from compileloop_lsp.languages.jvm.search.effects import JAVA_EFFECTS
from compileloop_lsp.languages.jvm.search.probes import probed
from compileloop_lsp.languages.jvm.search.variants import Builder, TypedMutation
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.search.edits import CONSTANT_SHARE, Change, Lead, Mutation, Probe, Site, Variant
from compileloop_lsp.search.proposer import SearchProposer
from compileloop_lsp.search.study import Studies
from compileloop_lsp.system.machine import Machine


def java_search(
    compiler: Compiler, machine: Machine, mirrors: Mirrors, checker: Checker, seconds: float
) -> SearchProposer[ClassOverlay]:
    runners = JvmRunners(compiler, machine, mirrors)
    studies = Studies(JAVA_EFFECTS, runners.open, machine)
    return SearchProposer(studies, partial(JavaEdits, compiler), checker, seconds)


class JavaEdits:
    style: Sequence[str] = ()
    takes_drafts = True

    def __init__(self, compiler: Compiler, task: Task) -> None:
        self._compiler, self._task, self._layout = compiler, task, task.report.layout
        self._code: dict[str, Code] = {}
        self._constants: dict[str, dict[str, float]] = {}  # the suspicion of each, by path and name
        self._unchanged: Bytecode | None = None

    async def sites(self, path: str, scores: Mapping[int, float]) -> list[Site | Lead]:
        if not scores and path not in self._constants:
            return []
        constants, lines = self._constants.setdefault(path, {}), self._task.snapshot.lines(path)
        span = Span(lines.span(min(scores, default=0)).start, lines.span(max(scores, default=0)).end)
        facts = await self._compiler.inspect(self._task.snapshot, self._layout, path, span)
        code = Code(lines.text, facts.trees[path])
        self._code.setdefault(path, code)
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

    def variants(self, mutations: Sequence[Mutation]) -> AsyncIterator[Variant[ClassOverlay]]:
        typed = [TypedMutation(self._code[mutation.path], mutation) for mutation in mutations]
        return Builder(self._compiler, self._task.snapshot, self._layout).variants(typed)

    async def overlay(self, patched: Snapshot) -> ClassOverlay | None:
        """Also the classes of other files, into which the compiler copies a constant."""
        after = await self._compiler.bytecode(patched, self._layout)
        self._unchanged = self._unchanged or await self._compiler.bytecode(self._task.snapshot, self._layout)
        if any(problem.is_error for problem in after.problems):
            return None
        before = self._unchanged.classes
        return ClassOverlay(
            {
                name: data
                for source_set, classes in after.classes.items()
                for name, data in classes.items()
                if before.get(source_set, {}).get(name) != data
            }
        )

    async def probe(self, path: str, lines: Collection[int]) -> Probe[ClassOverlay] | None:
        snapshot, source = self._task.snapshot, self._task.snapshot.lines(path)
        span = Span(source.span(min(lines)).start, source.span(max(lines)).end)
        facts = await self._compiler.inspect(snapshot, self._layout, path, span)
        text, spans = probed(Code(source.text, facts.trees[path]), lines)
        output = await self._compiler.bytecode(snapshot.with_texts({path: text}), self._layout, [path])
        if not spans or any(problem.is_error for problem in output.problems):
            return None
        classes = {name: data for own in output.classes.values() for name, data in own.items()}
        return Probe(ClassOverlay(classes), spans)

    def _changes(self, code: Code, node: Node) -> Iterator[Change]:
        # What the compiler or a processor made up has no text, so a node may lack a usual part.
        with suppress(LookupError, ValueError):
            yield from changes_at(code, node, self._task.target)

    def _note_constant(self, use: Node, score: float) -> Iterator[Lead]:
        """The compiler copies a constant to where it is used, so no test ever runs its line."""
        symbol = use.symbol
        if not symbol or symbol.kind != "FIELD" or "final" not in symbol.modifiers or not symbol.is_static:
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
    lines = range(
        code.lines.line_of(statement.start), code.lines.line_of(inner.start if inner else statement.end) + 1
    )
    return max(scores.get(line, 0) for line in lines)
