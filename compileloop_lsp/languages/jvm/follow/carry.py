"""Carries changes to all their users at once."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.patch import Patch, apply_edits
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.follow.changes import (
    Change,
    Edited,
    MemberChange,
    Moved,
    ParametersChanged,
    Renamed,
    Replaced,
    ResultChanged,
)
from compileloop_lsp.languages.jvm.follow.javadoc import follow_links
from compileloop_lsp.languages.jvm.follow.moves import follow_moves, with_imports
from compileloop_lsp.languages.jvm.follow.rewrite import Rewrite, written
from compileloop_lsp.languages.jvm.follow.users import ChangedMembers, Users
from compileloop_lsp.languages.jvm.semantics.scope import TypedSource
from compileloop_lsp.languages.jvm.semantics.types import home_of, simple_name
from compileloop_lsp.languages.jvm.sources import release_of
from compileloop_lsp.languages.jvm.syntax.source import SourceText

_MOST_NOTES = 5


@dataclass(frozen=True)
class Carried:
    patch: Patch
    summaries: tuple[str, ...]  # one for each change that led to an edit
    notes: tuple[str, ...]
    has_stubs: bool


@dataclass
class _Progress:
    now: Snapshot
    texts: dict[str, str] = field(default_factory=dict)
    applied: Counter[Change] = field(default_factory=Counter)  # in how many places
    notes: list[str] = field(default_factory=list)
    has_stubs: bool = False

    def source(self, path: str) -> SourceText:
        return SourceText(path, self.texts.get(path) or self.now.text(path))


async def carry(
    compiler: Compiler,
    user_change: UserChange,
    changes: Sequence[Change],
    may_edit: Callable[[str], bool],
    *,
    stubs: bool = False,
) -> Carried:
    now = user_change.now
    sources = [path for path, file in now.files.items() if may_edit(path) and not file.linked]
    done = await _follow_members(compiler, user_change, changes, sources, stubs)
    for renamed in [
        change for change in done.applied if isinstance(change, Renamed) and not change.new_owner
    ]:
        _follow_links(done, renamed, sources)
    if moves := [change for change in changes if isinstance(change, Moved)]:
        for path in {*_naming(now, sources, moves), *done.texts}:
            done.texts[path], followed = follow_moves(done.source(path), moves)
            done.applied.update(followed)
    for migration in (change for change in changes if isinstance(change, Edited)):
        for path in _naming(now, sources, [migration]):
            done.texts[path], places = migration.edit(done.source(path))
            done.applied[migration] += places
    notes = tuple(dict.fromkeys(done.notes))[:_MOST_NOTES]
    return Carried(
        Patch.from_texts(now, done.texts), _summaries(changes, done.applied), notes, done.has_stubs
    )


async def _follow_members(
    compiler: Compiler,
    user_change: UserChange,
    changes: Sequence[Change],
    sources: Sequence[str],
    stubs: bool,
) -> _Progress:
    """Their users are found in the old state, where the compiler can still tell what each name means."""
    before, now, layout = user_change.before, user_change.now, user_change.layout
    naming = _naming(now, sources, [change for change in changes if isinstance(change, MemberChange)])
    naming = [path for path in naming if path in before.files]
    old = await compiler.typed(before, layout, naming, user_change.layout_before) if naming else {}
    edited = [path for path in old if old[path].text != now.text(path)]
    needs_scope = edited and any(isinstance(change, ParametersChanged) for change in changes)
    typed_now = await compiler.typed(now, layout, edited) if needs_scope else {}
    changed = ChangedMembers(_without_overridden(changes, old.values()))
    done = _Progress(now)
    for path, typed in old.items():
        file = Rewrite(typed, done.source(path))
        users = Users(file, changed, typed_now.get(path), release_of(layout, path), stubs)
        users.follow(typed.tree)
        if users.applied:
            done.texts[path] = _tidy_imports(file, file.result())
            done.applied += users.applied
            done.notes += users.notes
            done.has_stubs |= bool(file.members)
    return done


def _follow_links(done: _Progress, renamed: Renamed, sources: Sequence[str]) -> None:
    package, _, name = renamed.owner.rpartition(".")
    namesakes = (path for path in sources if file_name(path) == f"{name}.java")
    if not (owner := next((path for path in namesakes if done.source(path).package == package), None)):
        return
    for path in _naming(done.now, sources, [renamed]):
        text, links = follow_links(done.source(path), renamed, done.source(owner))
        if links:
            done.texts[path] = text
            done.applied[renamed] += links


def _without_overridden(changes: Sequence[Change], files: Iterable[TypedSource]) -> list[Change]:
    """Inlining would bypass an override."""
    methods = (node.symbol for file in files for node in file.tree.find("METHOD") if node.symbol)
    overridden = {key for method in methods for key in method.overrides}
    return [change for change in changes if not (isinstance(change, Replaced) and change.key in overridden)]


def _summaries(changes: Sequence[Change], applied: Counter[Change]) -> tuple[str, ...]:
    counts = Counter[str]()
    for change in filter(applied.get, changes):
        counts[_summary(change)] += applied[change]
    return tuple(f"{text} in {plural(count, 'place')}" for text, count in counts.items())


def _naming(snapshot: Snapshot, paths: Sequence[str], changes: Sequence[Change]) -> list[str]:
    names = "|".join({re.escape(change.name) for change in changes})
    return [path for path in paths if names and re.search(rf"\b(?:{names})\b", snapshot.text(path))]


def _tidy_imports(file: Rewrite, text: str) -> str:
    """Adds those that the edits need, and removes those that they left unused."""

    def is_used(name: str, source: SourceText) -> bool:
        word = simple_name(name)
        if name.startswith("static "):
            return any(t.text == word and source.word(n - 1) != "." for n, t in enumerate(source.tokens))
        return len(re.findall(rf"\b{re.escape(word)}\b", source.text)) > 1  # Javadoc counts too

    edited = SourceText(file.now.path, text)
    # First, so that they take the places of those that go.
    source = SourceText(
        edited.path, with_imports(edited, (n for n in file.imports if edited.counts[simple_name(n)]))
    )
    unused = [
        name
        for name in file.now.imports
        if "*" not in name and is_used(name, file.now) and not is_used(name, source)
    ]
    gone = {*unused, *file.stale_imports} & source.imports.keys()
    return apply_edits(source.text, [source.delete(source.imports[name]) for name in gone])


def _summary(change: Change) -> str:
    name = f"`{change.name}`"
    match change:
        case Edited(summary=summary):
            return summary
        case Moved(old, new) if home_of(old) == home_of(new):
            return f"Follow the renaming of {name} to `{simple_name(new)}`"
        case Moved(old, new):
            return f"Follow the move of `{old}` to `{new}`"
        case Renamed(new_name=new, new_owner=""):
            return f"Follow the renaming of {name} to `{new}`"
        case Renamed(new_name=new, new_owner=owner):
            return f"Follow the move of {name} to `{simple_name(owner)}.{new}`"
        case ParametersChanged():
            return f"Follow the new parameters of {name}"
        case ResultChanged(type=type):
            return f"Follow the change of {name} to `{written(type).text}`"
        case Replaced():
            return f"Replace the removed {name} with what it did"
    return f"Follow the removal of {name}"
