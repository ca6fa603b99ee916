"""Tries the rules' fixes for one error in the compiler, and hands out those that work, best first."""

import heapq
import logging
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from compileloop_lsp.core.compare import compare
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.patch import Edit, Patch, apply_edits
from compileloop_lsp.core.report import Problem, Stage
from compileloop_lsp.core.rules import Fix, RuleSet
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.rules import guards
from compileloop_lsp.languages.jvm.rules.catalogue import SKELETON_RULES, SYNTAX_RULES, TYPED_RULES
from compileloop_lsp.languages.jvm.rules.context import (
    INAPPLICABLE,
    UNRESOLVED,
    SyntaxContext,
    TypedContext,
    short_code,
)
from compileloop_lsp.languages.jvm.rules.conversions import optional_method
from compileloop_lsp.languages.jvm.rules.corpus import Corpus
from compileloop_lsp.languages.jvm.rules.imports import STATIC_HOSTS
from compileloop_lsp.languages.jvm.semantics.scope import TypedSource
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.sources import release_of, sees_newer_api
from compileloop_lsp.languages.jvm.upgrades.reading import Upgrade

_log = logging.getLogger(__name__)

_MOST_COMPILES = 40
_PARSES_AT_ONCE = 8
_WORST_SCORE = 8.0
_SIDE_BENEFIT = 0.8  # a fix that clears other errors too has found their common cause
_STILL_UNPARSABLE = 2.5


@dataclass(frozen=True, order=True)
class Option:
    score: float  # the fix's cost, adjusted by what the compiler made of it
    fix: Fix = field(compare=False)
    rule: str = field(compare=False)
    patch: Patch = field(compare=False, default=Patch())


@dataclass(frozen=True)
class Trials:
    """Its fields stay the same throughout one search."""

    compiler: Compiler
    layout: Layout
    corpus: Corpus
    previous: Snapshot | None
    only: str = ""  # the name of one rule, to see what it does alone
    skeletons: bool = False  # whether they take the place of fixes that only tests could confirm
    upgrade: Upgrade | None = None
    tries_guesses: bool = True  # else they are handed out as they come, without a patch
    is_on_new_jdk: bool = False  # as `Task.is_on_new_jdk`

    async def options_for(
        self, snapshot: Snapshot, error: Problem, errors: Sequence[Problem]
    ) -> AsyncIterator[Option]:
        """Lazily: a fix is compiled only when it might beat the best one that is waiting."""
        if not error.path or not error.span:
            return
        here = SyntaxContext(snapshot, error, self.corpus)
        if error.stage is Stage.SYNTAX:
            untried, benefit = self._parsable(here, self._propose(here, SYNTAX_RULES)), 0.0
        else:
            here = await self._inspect(here, errors)
            untried = _each(self._typed_options(here))
            benefit = _SIDE_BENEFIT if len(errors) > 1 else 0.0
        waiting: list[Option] = []
        compiles = 0
        async for option in untried:
            best_to_come = option.score - benefit
            while waiting and waiting[0].score <= best_to_come:
                yield heapq.heappop(waiting)
            if option.fix.confidence.is_guess and not self.tries_guesses:
                yield option
                continue
            compiles += 1
            if option.score > _WORST_SCORE or compiles > _MOST_COMPILES:
                break
            if tried := await self._try(here, option, errors):
                heapq.heappush(waiting, tried)
                # Finding the next fix that parses can take long, and it would cost no less than this one.
                while waiting and waiting[0].score <= best_to_come:
                    yield heapq.heappop(waiting)
        while waiting:
            yield heapq.heappop(waiting)

    def is_from_upgrade(self, error: Problem, snapshot: Snapshot) -> bool:
        return bool(self.upgrade and self.upgrade.cause_of(error, snapshot))

    def _typed_options(self, here: TypedContext) -> list[Option]:
        options = self._propose(here, TYPED_RULES)
        if self.is_from_upgrade(here.problem, here.snapshot):
            options = [replace(o, fix=guards.after_upgrade(o.rule, o.fix)) for o in options]
        elif self.is_on_new_jdk:
            options = [replace(o, fix=guards.on_new_jdk(o.rule, o.fix)) for o in options]
        if not self.skeletons:
            return options
        plain = [option for option in options if not option.fix.note]
        return sorted([*plain, *self._propose(here, SKELETON_RULES)])

    async def _inspect(self, here: SyntaxContext, errors: Sequence[Problem]) -> TypedContext:
        unresolved = here.code.startswith((*UNRESOLVED, "ref.ambiguous", "not.def.public"))
        line = here.tokens_in(here.line_at(here.span.start))
        names = [token.text for token in line if token.kind == "name" and token.text[0].isupper()]
        if unresolved:
            own = [token.text for token in here.tokens_in(here.span) if token.kind == "name"]
            names = [*own[:1], *own[-1:], *names]
        if line and line[0].text == "import":
            imported = [token.text for token in line if token.kind == "name"][-1:]
            names = [*imported, *_unresolved_names(here, errors)]
        hosts = STATIC_HOSTS if unresolved else ()
        facts = await self.compiler.inspect(
            here.snapshot, self.layout, here.path, here.span, list(dict.fromkeys(names))[:8], hosts
        )
        callers = await self._callers_of_optionals(here.snapshot, facts.trees[here.path].at(here.span))
        return TypedContext(here, facts, errors, self.previous, callers)

    async def _callers_of_optionals(self, snapshot: Snapshot, error: Node) -> list[TypedSource]:
        """Only types tell such a call from that of a namesake, such as a map's `get`."""
        methods = set(map(optional_method, (error.parent or error).find("METHOD_INVOCATION"))) - {""}
        users = {path for method in methods for path in self.corpus.uses(method)}
        paths = sorted(path for path in users if "null" in snapshot.text_or_empty(path))
        return list((await self.compiler.typed(snapshot, self.layout, paths)).values()) if paths else []

    def _propose(self, here: SyntaxContext, rules: RuleSet[str, Any]) -> list[Option]:
        """Every rule's fixes, the cheapest and most natural first."""
        options: dict[tuple[Edit, ...], Option] = {}
        for rule in (rule for rule in rules.triggered_by(here.code) if self.only in ("", rule.__name__)):
            try:
                for fix in list(rule(here)):
                    option = Option(fix.cost + _unnaturalness(here, fix), fix, rule.__name__)
                    if fix.edits:
                        options[fix.edits] = min(option, options.get(fix.edits, option))
            except (LookupError, StopIteration, RuntimeError, PatchError):
                # Broken code has shapes that no rule foresees. The other rules still get their turn.
                _log.exception("The rule %s failed on %s", rule.__name__, here.path)
        return sorted(options.values())

    async def _parsable(self, here: SyntaxContext, options: Sequence[Option]) -> AsyncIterator[Option]:
        """Those that get the parser past the error: first the ones after which the whole file parses."""
        remaining, partial = iter(options), list[Option]()
        while batch := list(islice(remaining, _PARSES_AT_ONCE)):
            results = await self.compiler.parse(
                here.snapshot, self.layout, here.path, (o.fix.edits for o in batch)
            )
            for option, carets in zip(batch, results, strict=True):
                while partial and partial[0].score <= option.score:
                    yield heapq.heappop(partial)
                if not carets:
                    yield option
                elif _gets_further(here, option.fix, min(carets)):
                    penalty = _STILL_UNPARSABLE + 0.05 * min(len(carets), 20)
                    heapq.heappush(partial, replace(option, score=option.score + penalty))
        while partial:
            yield heapq.heappop(partial)

    async def _try(self, here: SyntaxContext, option: Option, errors: Sequence[Problem]) -> Option | None:
        """The option with its patch and final score, or None if the compiler or a guard rejects it."""
        try:
            patch = Patch.from_edits(here.snapshot, option.fix.edits)
            after = patch.apply(here.snapshot)
        except PatchError:
            return None
        if not patch or (isinstance(here, TypedContext) and self._is_forbidden(here, option.fix, patch)):
            return None
        paths = {here.path, *patch.paths}
        found = await self.compiler.compile_only(after, self.layout, sorted(paths))
        before = [error for error in errors if error.path in paths]
        comparison = compare(before, found, patch, self.layout)
        new = [*comparison.introduced, *comparison.unmasked]
        on_edit = [error for error in new if lies_on_changed_line(error, patch)]
        if here.problem.stage is Stage.SYNTAX:
            if any(error.stage is Stage.SYNTAX for error in found):
                penalty = 0.0  # counted already
            elif option.fix.spreads:
                penalty = 0.5 * bool(new)
            else:
                penalty = 2.0 * bool(on_edit) + min(0.5 * len(new), 2.0)
            return replace(option, score=option.score + penalty, patch=patch)
        if here.problem in comparison.kept or any(error.stage is Stage.SYNTAX for error in new):
            return None
        own = [error for error in new if not _could_be_hidden(error, here, patch)]
        if own and not option.fix.spreads:
            return None
        if await self._is_too_new(after, patch, found):
            return None
        penalty = min(0.4 * len(new), 1.2) + (0.8 if on_edit else 0.0)
        benefit = _SIDE_BENEFIT * (len(comparison.cleared) - 1) / max(len(before) - 1, 1)
        return replace(option, score=option.score + penalty - benefit, patch=patch)

    async def _is_too_new(self, after: Snapshot, patch: Patch, found: Sequence[Problem]) -> bool:
        """Whether the patch uses a part of the JDK that the project's target lacks."""
        places = {(error.path, error.span) for error in found}
        for path in (path for path in patch.paths if sees_newer_api(self.layout, path)):
            errors = await self.compiler.compile_only(
                after, self.layout, [path], str(release_of(self.layout, path))
            )
            if any(
                e.is_error and (e.path, e.span) not in places and lies_on_changed_line(e, patch)
                for e in errors
            ):
                return True
        return False

    def _is_forbidden(self, here: TypedContext, fix: Fix, patch: Patch) -> bool:
        if fix.confidence.is_skeleton:  # it only adds members, which no test has yet relied on
            return False
        tests = (change for change in patch.changes if self.layout.is_test(change.path))
        return guards.undoes_users_work(here, fix) or any(
            guards.alters_test(here, fix, change) for change in tests
        )


async def _each(options: Iterable[Option]) -> AsyncIterator[Option]:
    for option in options:
        yield option


def _unresolved_names(here: SyntaxContext, errors: Sequence[Problem]) -> list[str]:
    spans = (error.span for error in errors if error.path == here.path and error.span)
    return [name for span in spans if (name := here[span]).isidentifier()]


def _unnaturalness(here: SyntaxContext, fix: Fix) -> float:
    """A small correction of the cost by how much the edited code looks like the rest of the project."""
    is_syntax = here.problem.stage is Stage.SYNTAX
    near = [e for e in fix.edits if e.path == here.path and (is_syntax or e.span.touches(here.span))]
    if not near or not here.tokens:
        return 0.0
    first = max(here.index_at(min(edit.span.start for edit in near)) - 4, 0)
    last = here.index_at(max(edit.span.end for edit in near)) + 3
    start = here.tokens[first].start if first else 0
    before = here.text[start : here.tokens[last].end if last < len(here.tokens) else None]
    moved = (replace(edit, span=Span(edit.span.start - start, edit.span.end - start)) for edit in near)
    bits = here.corpus.strangeness(before, apply_edits(before, moved))
    return max(-1.2, min(0.05 * bits, 1.5)) if is_syntax else max(-0.4, min(0.02 * bits, 0.3))


def _gets_further(here: SyntaxContext, fix: Fix, caret: int) -> bool:
    """Whether the next syntax error, at `caret` of the edited text, can be a mistake of its own."""
    original = caret - sum(len(edit.text) - (edit.span.end - edit.span.start) for edit in fix.edits)
    edited = max(edit.span.end for edit in fix.edits)
    if fix.spreads:
        return original > edited
    reached = max(edited, here.span.start)
    later_line = here.lines.line_of(original) > here.lines.line_of(reached)
    return here.index_at(original) - here.index_at(reached) >= (3 if later_line else 6)


def _could_be_hidden(new: Problem, here: SyntaxContext, patch: Patch) -> bool:
    """Whether the fixed error may have kept javac from seeing `new`, rather than the fix causing it."""
    change = patch.change(here.path)
    moved = change.follow(here.span) if change else here.span
    is_near = lies_on_changed_line(new, patch) or (
        new.path == here.path and bool(new.span and new.span.touches(moved))
    )
    if new.stage is Stage.FLOW:
        if here.problem.stage is Stage.FLOW:
            return new.code == here.problem.code  # of several exceptions or unset variables, javac names one
        return not is_near or "unreported" in short_code(new)
    # What uses an expression of unknown type is not checked.
    return not is_near and here.code.startswith((*UNRESOLVED, *INAPPLICABLE, "ref.ambiguous"))


def lies_on_changed_line(error: Problem, patch: Patch) -> bool:
    change = patch.change(error.path)
    if not change or not error.span:
        return False
    lines = Lines(change.after)
    whole = lines.span(lines.line_of(error.span.start))
    return any(span.touches(whole) for span in change.changed_spans)
