"""The first step of a repair, if a known change explains the error: carry that change to all its users."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.compare import compare
from compileloop_lsp.core.confidence import SKELETON
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Problem, Stage
from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.follow.carry import Carried, carry
from compileloop_lsp.languages.jvm.follow.changes import Change, Moved, ResultChanged
from compileloop_lsp.languages.jvm.follow.reading import changes_between
from compileloop_lsp.languages.jvm.rules.chains import Chain, Duty
from compileloop_lsp.languages.jvm.rules.trials import Option
from compileloop_lsp.languages.jvm.semantics.types import home_of
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.jvm.upgrades.reading import Upgrade

FOLLOW = "follow"  # in the place of a rule's name
_MOST_ROUNDS = 4  # each may uncover the errors of further changes


async def read_changes(compiler: Compiler, change: UserChange) -> list[Change]:
    differences, layout = list(change.declarations(Java())), change.layout
    if not any(difference.before for difference in differences):
        return []
    paths = sorted({difference.name for difference in differences})
    before = await compiler.typed(change.before, layout, paths, change.layout_before)
    now = await compiler.typed(change.now, layout, paths)
    # A file that does not parse has not lost its declarations.
    readable = (file for path, file in before.items() if path in now or path not in change.now.files)
    return changes_between(readable, now.values())


async def follow(
    compiler: Compiler,
    upgrade: Upgrade,
    changes: Sequence[Change],
    start: Chain,
    may_edit: Callable[[str], bool],
    *,
    stubs: bool = False,
) -> Chain | None:
    """Of the user's changes, only those that an error mentions: code that still compiles may be meant as it is.

    Those of an upgrade go together, since they are all of declarations that are gone, and one may hide another.
    """
    change = upgrade.user_change
    state, layout = start, change.layout
    chosen: list[Change] = []
    for _ in range(_MOST_ROUNDS):
        due = [e for e, duty in state.errors.items() if duty is not Duty.LEFT and e.stage is not Stage.SYNTAX]
        more = _mentioned([c for c in changes if c not in chosen], due, state.snapshot)
        if not chosen and any(upgrade.cause_of(error, state.snapshot) for error in due):
            more += upgrade.changes
        if not more:
            break
        chosen += more
        carried = await carry(compiler, change, chosen, may_edit, stubs=stubs)
        if not carried.patch:
            break
        snapshot = carried.patch.apply(start.snapshot)
        problems = await compiler.compile(snapshot, layout)
        if problems is None:
            break
        state = Chain(
            snapshot, _duties(start, problems, carried.patch, layout), carried.patch, _steps(carried, upgrade)
        )
    return state if state.steps else None


def _mentioned(changes: Sequence[Change], errors: Sequence[Problem], snapshot: Snapshot) -> list[Change]:
    paths = {error.path for error in errors if error.path in snapshot.files}
    near = {word for error in errors for word in _words(f"{error.message} {_lines_at(error, snapshot)}")}
    # A result of another type may travel through a file before it fails to fit.
    in_file = {word for path in paths if path for word in _words(snapshot.text(path))}
    imported = "".join(_lines_at(error, snapshot) for error in errors)
    return [
        change
        for change in changes
        if change.name in (in_file if isinstance(change, ResultChanged) else near)
        or (isinstance(change, Moved) and f"{home_of(change.old)}.*" in imported)
    ]


def _words(text: str) -> list[str]:
    return re.findall(r"[\w$]+", text)


def _lines_at(error: Problem, snapshot: Snapshot) -> str:
    """With the lines above that belong to the same statement."""
    if not error.path or not error.span or error.path not in snapshot.files:
        return ""
    lines = snapshot.lines(error.path)
    start = max(lines.text.rfind(mark, 0, error.span.start) for mark in ";{}") + 1
    return lines.text[start : lines.span(lines.line_of(error.span.start)).end]


def _duties(
    start: Chain, problems: Sequence[Problem], patch: Patch, layout: Layout
) -> Mapping[Problem, Duty]:
    found = compare(start.errors, problems, patch, layout)
    duties = dict.fromkeys((*found.introduced, *found.unmasked), Duty.UNCOVERED)
    return duties | {new: start.errors[old] for old, new in found.kept.items()}


def _steps(carried: Carried, upgrade: Upgrade) -> tuple[Option, ...]:
    first, *others = (Fix(summary, 0, ()) for summary in carried.summaries)
    first = replace(
        first,
        note=" ".join((*carried.notes, upgrade.note)).strip(),
        confidence=SKELETON if carried.has_stubs else first.confidence,
    )
    return tuple(Option(0, fix, FOLLOW) for fix in (first, *others))
