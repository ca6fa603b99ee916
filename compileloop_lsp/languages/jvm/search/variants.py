"""Compiles many edits of one file at once, since compiling costs far more than running a test.

Each edited method holds one copy of its body per edit, and a system property chooses among them.
"""

import re
from bisect import bisect_right
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Problem, Stage
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.edits.code import Code
from compileloop_lsp.languages.jvm.runner.worker import ClassOverlay
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import STRING
from compileloop_lsp.search.edits import Mutation, Variant

_CHOSEN = "CompileLoopVariant.CHOSEN"
_CHOOSER = """
final class CompileLoopVariant {
    static final int CHOSEN = java.lang.Integer.getInteger("compileloop.variant");
}
"""
# In characters. A method's bytecode has a limit, and a long compilation would keep diagnostics waiting.
_MOST_PER_METHOD = 24_000
_MOST_PER_FILE = 60_000


class TypedMutation:
    def __init__(self, code: Code, plain: Mutation) -> None:
        self.code, self.plain, self.change, self.likelihood = code, plain, plain.change, plain.likelihood

    @cached_property
    def member(self) -> Node | None:
        """The method, field or initialiser of a named class in which the edit lies."""
        members = [n for n in self.code.tree.at(self.change.span).ancestors() if n.role == "Members"]
        return next((n for n in reversed(members) if not (n.symbol and n.symbol.is_type)), None)

    @cached_property
    def body(self) -> Span | None:
        """The statements of its method, if the edit lies among those that can be put into a branch."""
        block = self.member.child("Body") if self.member and self.member.kind == "METHOD" else None
        if not block or not block.children:
            return None
        call = next(filter(self.code.calls_a_constructor, block.children), None)
        span = Span(call.end if call else block.start + 1, block.end - 1)
        return span if span.start <= self.change.span.start and self.change.span.end <= span.end else None


class Branches:
    """A file's text with all these edits in it. Variant 0 is the code as it was."""

    def __init__(self, code: Code, mutations: Sequence[TypedMutation]) -> None:
        self.code = code
        self._pieces: list[str] = []
        # For each piece: where it starts, where it came from, and the edit whose copy it belongs to.
        self._starts = [0]
        self._origins: list[int | None] = []
        self._owners: list[TypedMutation | None] = []
        self.numbers: dict[TypedMutation, int] = {}
        if len(mutations) == 1:
            self.numbers[mutations[0]] = 0
            self._add_copy(Span(0, len(code.text)), mutations[0])
        else:
            self._add_branches(mutations)
        self.lines = Lines("".join(self._pieces))

    def owner(self, offset: int) -> TypedMutation | None:
        return self._owners[self._piece_at(offset)]

    def original_line(self, line: int) -> int | None:
        """None for a line that we or an edit added."""
        offset = self.lines.code_span(line).start
        piece = self._piece_at(offset)
        origin = self._origins[piece]
        return None if origin is None else self.code.lines.line_of(origin + offset - self._starts[piece])

    def _add_branches(self, mutations: Sequence[TypedMutation]) -> None:
        done = 0
        for body, own in groupby(sorted(mutations, key=_body), _body):
            self._add_original(done, body.start, None)
            first = len(self.numbers) + 1
            self.numbers.update((mutation, first + i) for i, mutation in enumerate(own))
            self._add(f"\nif ({_CHOSEN} < {first} || {_CHOSEN} > {len(self.numbers)}) {{\n")
            self._add_original(body.start, body.end, None)
            self._add("\n} else ")
            self._add_choice(body, list(self.numbers)[first - 1 :])
            done = body.end
        self._add_original(done, len(self.code.text), None)
        self._add(_CHOOSER)

    def _add_choice(self, body: Span, mutations: Sequence[TypedMutation]) -> None:
        """By halving, so that choosing takes few steps."""
        self._add("{\n")
        if len(mutations) == 1:
            self._add_copy(body, mutations[0])
        else:
            half = len(mutations) // 2
            self._add(f"if ({_CHOSEN} < {self.numbers[mutations[half]]}) ")
            self._add_choice(body, mutations[:half])
            self._add("else ")
            self._add_choice(body, mutations[half:])
        self._add("\n}\n")

    def _add_copy(self, whole: Span, mutation: TypedMutation) -> None:
        self._add_original(whole.start, mutation.change.span.start, mutation)
        self._add(mutation.change.text, None, mutation)
        self._add_original(mutation.change.span.end, whole.end, mutation)

    def _add_original(self, start: int, end: int, owner: TypedMutation | None) -> None:
        self._add(self.code.text[start:end], start, owner)

    def _add(self, text: str, origin: int | None = None, owner: TypedMutation | None = None) -> None:
        self._pieces.append(text)
        self._starts.append(self._starts[-1] + len(text))
        self._origins.append(origin)
        self._owners.append(owner)

    def _piece_at(self, offset: int) -> int:
        return min(bisect_right(self._starts, offset), len(self._pieces)) - 1


@dataclass(frozen=True)
class Builder:
    compiler: Compiler
    snapshot: Snapshot
    layout: Layout

    async def variants(self, mutations: Sequence[TypedMutation]) -> AsyncIterator[Variant[ClassOverlay]]:
        """Those of the edits that compile, the batches with the likeliest first."""
        pending = sorted(_batches(mutations), key=lambda batch: batch[0].likelihood)
        while pending:
            batch = pending.pop()
            branches = Branches(batch[0].code, batch)
            path = branches.code.path
            try:
                changed = self.snapshot.with_texts({path: branches.lines.text})
            except PatchError:  # an edit has a character that the file's encoding lacks
                pending += _halves(batch) if len(batch) > 1 else []
                continue
            output = await self.compiler.bytecode(changed, self.layout, [path, *self._inliners(batch[0])])
            if not output.errors:
                classes = output.all_classes()
                for each in sorted(branches.numbers, key=lambda mutation: -mutation.likelihood):
                    overlay = ClassOverlay(classes, branches.numbers[each])
                    imports = tuple(map(each.code.add_import, each.change.imports))
                    yield Variant(each.plain, overlay, branches.original_line, bool(each.body), imports)
            elif len(batch) > 1:
                pending += filter(None, _without_the_faulty(batch, branches, output.errors))

    def _inliners(self, mutation: TypedMutation) -> list[str]:
        """The other files that may hold a copy of an edited constant."""
        constant = mutation.member.symbol if mutation.member and mutation.member.kind == "VARIABLE" else None
        if not constant or "private" in constant.modifiers or not constant.is_final:
            return []
        if not constant.type.is_primitive and constant.type.name != STRING:
            return []
        name = re.compile(rf"\b{re.escape(constant.name)}\b")
        sources = (p for p in self.snapshot.files if self.layout.is_main(p) or self.layout.is_test(p))
        return [
            path for path in sources if path != mutation.code.path and name.search(self.snapshot.text(path))
        ]


def _batches(mutations: Sequence[TypedMutation]) -> Iterator[list[TypedMutation]]:
    by_file: dict[str, list[list[TypedMutation]]] = {}
    for mutation in mutations:
        if not mutation.body:
            yield [mutation]
            continue
        batches = by_file.setdefault(mutation.code.path, [])
        batch = next((batch for batch in batches if _has_room(batch, mutation)), None)
        if batch is None:
            batches.append([mutation])
        else:
            batch.append(mutation)
    for batches in by_file.values():
        yield from batches


def _has_room(batch: Sequence[TypedMutation], mutation: TypedMutation) -> bool:
    bodies = [_body(each) for each in (*batch, mutation)]
    in_method = bodies.count(bodies[-1]) * (bodies[-1].end - bodies[-1].start)
    return in_method <= _MOST_PER_METHOD and sum(body.end - body.start for body in bodies) <= _MOST_PER_FILE


def _without_the_faulty(
    batch: list[TypedMutation], branches: Branches, errors: Sequence[Problem]
) -> list[list[TypedMutation]]:
    if errors[0].stage is Stage.SYNTAX:
        errors = errors[:1]  # the others may only follow from it
    faulty = {branches.owner(error.span.start) for error in errors if error.span} - {None}
    if faulty:
        return [[mutation for mutation in batch if mutation not in faulty]]
    # As with a missing return, the error lies in no one copy.
    return _halves(batch)


def _halves(batch: list[TypedMutation]) -> list[list[TypedMutation]]:
    return [batch[len(batch) // 2 :], batch[: len(batch) // 2]]


def _body(mutation: TypedMutation) -> Span:
    assert mutation.body
    return mutation.body
