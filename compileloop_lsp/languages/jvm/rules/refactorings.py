"""Infers a renaming or a move from the code alone, where no known change explains a missing name."""

from collections.abc import Iterator
from dataclasses import replace

from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.outline import walk
from compileloop_lsp.core.patch import changed_ranges
from compileloop_lsp.core.rules import Fix, choosing
from compileloop_lsp.core.spelling import overlap, words_of
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import UNRESOLVED, TypedContext, typed_rule
from compileloop_lsp.languages.jvm.rules.imports import import_cost, named
from compileloop_lsp.languages.jvm.rules.names import (
    BAD_NAME,
    could_be_type,
    reachable,
    renamings,
    same_mistakes,
    suits,
)
from compileloop_lsp.languages.jvm.semantics.types import Symbol, simple_name
from compileloop_lsp.languages.jvm.syntax.lexer import spellings
from compileloop_lsp.languages.jvm.syntax.outline import outline_of
from compileloop_lsp.languages.jvm.syntax.source import class_in

_DOUBT = "`{old}` does not exist. That `{new}` took its place is inferred from its type and its lack of other uses."


@typed_rule(*BAD_NAME)
@choosing
def renamed_member(here: TypedContext) -> Iterator[Fix]:
    old = here.name
    for symbol in reachable(here):
        if not symbol.path or symbol.name == old or not suits(here, symbol):
            continue
        if here.corpus.is_typo(symbol.name, old):  # in the declaration, from which it must not spread
            continue
        is_local = not symbol.owner or "private" in symbol.modifiers
        uses = here.corpus.uses(symbol.name)
        users = len(here.references(symbol)) if is_local else uses.total() - uses[symbol.path]
        summary = f"Follow the renaming of `{old}` to `{symbol.name}`"
        if _overrides_lag(here, symbol) if symbol.owner else _was_renamed_in_place(here, symbol.name):
            yield from (
                replace(fix, needs_a_test=False) for fix in renamings(here, summary, 0.4, symbol.name)
            )
        elif cost := _cost(here, symbol.path, symbol.name, users):
            # What its own class or a test relies on has probably been there for long.
            callers = uses[symbol.path] - 1 if symbol.is_method and not is_local else 0
            tested = any("test" in words_of(path) for path in uses if path != here.path)
            cost += 0.2 * min(callers, 2) + 0.4 * tested
            fixes = renamings(here, summary, cost, symbol.name)
            yield from (_inferred(here, fix, symbol.name) for fix in fixes)


@typed_rule(*UNRESOLVED)
@choosing
def renamed_class(here: TypedContext) -> Iterator[Fix]:
    node, old = here.node, here.name
    if not could_be_type(node) or not old[:1].isupper() or named(here, old):
        return
    home = here.dotted(here.receiver) if here.receiver else here.package
    for path in here.snapshot.files:
        new = class_in(path)
        if not f"/{path}".endswith(f"/{home.replace('.', '/')}/{new}.java".replace("//", "/")):
            continue
        uses = here.corpus.uses(new)
        # Any class fits a bare mention, and the name may as well be from a missing dependency.
        is_likely = here.receiver or overlap(old, new) or len(same_mistakes(here)) > 2
        if is_likely and (cost := _cost(here, path, new, uses.total() - uses[path])):
            fix = here.fix(
                f"Follow the renaming of `{old}` to `{new}`", cost, *here.rename(old, new), carries=old
            )
            yield _inferred(here, fix, new)


@typed_rule(*UNRESOLVED)
def moved_member(here: TypedContext) -> Iterator[Fix]:
    """A type or a static member is no longer in the class or package that the code names."""
    node, receiver = here.node, here.receiver
    if (
        not receiver
        or node.enclosing("IMPORT")
        or (receiver.type and not (receiver.symbol and receiver.symbol.is_type))
    ):
        return
    for found in named(here, node.name):
        owner = found.home
        cost = import_cost(here, found) + (0.4 if found.in_project else 1.0)
        summary = f"Take `{node.name}` from `{owner or 'its own file'}`"
        if owner != found.package:
            edit = here.replace(receiver, simple_name(owner))
            yield here.fix(summary, cost, edit, imports=[owner], carries=node.name)
        elif receiver.type:
            edit = here.replace(Span(node.start, here.node.name_span.start), "")
            yield here.fix(summary, cost, edit, imports=[found.name], carries=node.name)
        else:
            yield here.fix(summary, cost, here.replace(node, found.name), carries=node.name)


def _was_renamed_in_place(here: TypedContext, new: str) -> bool:
    """Of a local variable or a parameter, which have no users outside their file."""
    before = spellings(here.previous.text_or_empty(here.path)) if here.previous else []
    after = spellings(here.text)
    return any(here.name in before[was] and new in after[now] for was, now in changed_ranges(before, after))


def _overrides_lag(here: TypedContext, new: Symbol) -> bool:
    """An abstract method has no body to compare, but an implementation still overrides the old name."""
    if "abstract" not in new.modifiers:
        return False
    uses = here.corpus.uses
    lagging = (uses(simple_name(new.owner)).keys() & uses(here.name).keys()) - uses(new.name).keys()
    texts = map(here.corpus.snapshot.text, lagging)
    return any(
        (member.name, len(member.parameters)) == (here.name, len(new.parameter_types))
        and "Override" in spellings(text[member.span.start : member.header_end])
        for text in texts
        for member in walk(outline_of(text).members)
    )


def _inferred(here: TypedContext, fix: Fix, new: str) -> Fix:
    if here.previous:
        return replace(
            fix, confidence=doubted(f"your change does not show that `{new}` does what `{here.name}` did")
        )
    return replace(fix, note=_DOUBT.format(old=here.name, new=new), needs_a_test=True)


def _cost(here: TypedContext, path: str, new: str, users: int) -> float | None:
    """Of taking `new`, declared in `path`, for the new name. None if nothing suggests it."""
    old = here.name
    if here.previous:
        was, now = here.previous.text_or_empty(path), here.snapshot.text_or_empty(path)
        # Either it never existed and is not written yet, or `new` was there beside it.
        if was and (old not in spellings(was) or spellings(was).count(new) >= spellings(now).count(new)):
            return None
    # After a renaming, the new name has few users and the old one has the rest.
    stale = len(same_mistakes(here))
    if users > (stale if stale > 1 or overlap(old, new) else 0):
        return None
    return 3.0 + 0.4 * bool(users) + users / (stale + 1) - overlap(old, new)
