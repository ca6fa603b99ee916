"""Python code that is ready to run: with an edit, or with probes on its values."""

import ast
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from functools import partial

from compileloop_lsp.core.gaps import Spelling
from compileloop_lsp.core.outline import Kind
from compileloop_lsp.core.runner import OpenRunner, TextOverlay
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines
from compileloop_lsp.languages.python.search.code import Code
from compileloop_lsp.languages.python.search.effects import PYTHON_EFFECTS
from compileloop_lsp.languages.python.syntax import flaw_in, parse
from compileloop_lsp.search.edits import Alterer, Mutation, Probe, Variant
from compileloop_lsp.search.values import with_probes


def _blank_results(head: str, is_condition: bool) -> list[str]:
    return ["True", "False"] if is_condition else ["None"]


PYTHON_SPELLING = Spelling(
    "True", "False", "None", "not ({})", "pass", "raise SystemExit(97)", _blank_results
)


def python_alterer(open_runner: OpenRunner[TextOverlay]) -> Alterer[TextOverlay]:
    return Alterer(
        PYTHON_EFFECTS,
        PYTHON_SPELLING,
        lambda snapshot, _: PythonOverlays(snapshot),
        open_runner,
        is_exact=False,
    )


class PythonOverlays:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    async def variants(self, mutations: Sequence[Mutation]) -> AsyncIterator[Variant[TextOverlay]]:
        for mutation in sorted(mutations, key=lambda mutation: -mutation.likelihood):
            if not flaw_in(text := mutation.whole_text):
                member = mutation.member
                constant = member.name if member and member.kind is Kind.VALUE else None
                overlay = TextOverlay(mutation.path, text, constant)
                yield Variant(
                    mutation, overlay, partial(_original_line, mutation), bool(member and not constant)
                )

    async def probe(self, path: str, lines: Collection[int]) -> Probe[TextOverlay] | None:
        text = self._snapshot.text(path)
        if not (tree := parse(text)):
            return None
        code = Code(path, text, tree)
        spans = [code.span(node) for node in _values_read(code, lines)]
        text = with_probes(text, spans, "compileloop_see")  # the worker makes it a built-in
        return Probe(TextOverlay(path, text), spans) if spans and not flaw_in(text) else None


def _values_read(code: Code, lines: Collection[int]) -> Iterator[ast.expr]:
    for node in ast.walk(code.tree):
        if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call):
            continue
        if node.lineno - 1 not in lines or node.lineno != node.end_lineno:
            continue
        is_used = code.is_read(node) and not isinstance(code.parents[node], ast.Expr)
        if is_used and not any(
            isinstance(each, ast.JoinedStr | ast.pattern) for each in code.ancestors(node)
        ):
            yield node


def _original_line(mutation: Mutation, line: int) -> int | None:
    old, written = mutation.lines(), len(Lines(mutation.change.text))
    if line < old.start:
        return line
    return line - written + len(old) if line >= old.start + written else None
