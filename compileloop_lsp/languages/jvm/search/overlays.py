"""Java classes that are ready to run: with edits, or with probes on their values."""

from collections.abc import AsyncIterator, Collection, Sequence
from functools import partial

from compileloop_lsp.core.gaps import Spelling
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.edits.code import Code
from compileloop_lsp.languages.jvm.runner.worker import ClassOverlay, JvmRunners
from compileloop_lsp.languages.jvm.search.effects import JAVA_EFFECTS
from compileloop_lsp.languages.jvm.search.probes import probed
from compileloop_lsp.languages.jvm.search.variants import Builder, TypedMutation
from compileloop_lsp.languages.jvm.semantics.types import NUMBERS
from compileloop_lsp.search.edits import Alterer, Mutation, Probe, Variant


def _blank_results(head: str, is_condition: bool) -> list[str]:
    returned = "".join(head.split()[-1:])
    if returned.lower() == "boolean":
        return ["true", "false"]
    return ["0" if returned in NUMBERS else '""' if returned == "String" else "null"]


JAVA_SPELLING = Spelling("true", "false", "null", "!({})", "", "if (true) throw new Error();", _blank_results)


def java_alterer(runners: JvmRunners) -> Alterer[ClassOverlay]:
    overlays = partial(JavaOverlays, runners.compiler)
    return Alterer(JAVA_EFFECTS, JAVA_SPELLING, overlays, runners.open, is_exact=True)


class JavaOverlays:
    def __init__(self, compiler: Compiler, snapshot: Snapshot, layout: Layout) -> None:
        self._compiler, self._snapshot, self._layout = compiler, snapshot, layout
        self._code: dict[str, Code] = {}

    async def variants(self, mutations: Sequence[Mutation]) -> AsyncIterator[Variant[ClassOverlay]]:
        for path in {mutation.path for mutation in mutations} - self._code.keys():
            await self._read(path, Span(0, 0))
        typed = [TypedMutation(self._code[mutation.path], mutation) for mutation in mutations]
        async for variant in Builder(self._compiler, self._snapshot, self._layout).variants(typed):
            yield variant

    async def probe(self, path: str, lines: Collection[int]) -> Probe[ClassOverlay] | None:
        source = self._snapshot.lines(path)
        code = await self._read(path, Span(source.span(min(lines)).start, source.span(max(lines)).end))
        text, spans = probed(code, lines)
        output = await self._compiler.bytecode(self._snapshot.with_texts({path: text}), self._layout, [path])
        return Probe(ClassOverlay(output.all_classes()), spans) if spans and not output.errors else None

    async def _read(self, path: str, span: Span) -> Code:
        """The members of types are known only near `span`."""
        facts = await self._compiler.inspect(self._snapshot, self._layout, path, span)
        code = Code(self._snapshot.text(path), facts.trees[path])
        self._code.setdefault(path, code)
        return code
