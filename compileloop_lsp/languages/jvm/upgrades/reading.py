"""Compares the old and the new jars, as far as the files with errors had used them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.follow.changes import Change, Moved
from compileloop_lsp.languages.jvm.follow.moves import new_name
from compileloop_lsp.languages.jvm.semantics.library import LibraryClass
from compileloop_lsp.languages.jvm.upgrades import breaks, by_hand
from compileloop_lsp.languages.jvm.upgrades.classes import find_moves, wildcard_moves
from compileloop_lsp.languages.jvm.upgrades.inlining import body_of, classes_named_by
from compileloop_lsp.languages.jvm.upgrades.jars import Jars, jars_of
from compileloop_lsp.languages.jvm.upgrades.members import Member
from compileloop_lsp.languages.jvm.upgrades.uses import Uses


@dataclass(frozen=True)
class Upgrade:
    user_change: UserChange
    changes: tuple[Change, ...] = ()
    found: tuple[breaks.Break, ...] = ()

    def cause_of(self, error: Problem, snapshot: Snapshot) -> str:
        """In a sentence or two. Empty for an error that has another cause."""
        return breaks.newer_jdk(error, self.user_change) or breaks.cause_of(error, snapshot, self.found)

    @property
    def note(self) -> str:
        is_jakarta = any(isinstance(c, Moved) and c.new.startswith("jakarta.") for c in self.changes)
        return by_hand.JAKARTA_NOTE if is_jakarta else ""


async def read_upgrade(compiler: Compiler, change: UserChange, errors: Iterable[Problem]) -> Upgrade:
    errors = [error for error in errors if error.is_error]
    if any(breaks.newer_jdk(error, change) for error in errors):
        return Upgrade(change)  # to a JDK that cannot read them, the new classes would all seem to be gone
    paths = sorted({error.path for error in errors if error.path and error.path in change.before.files})
    jars = await jars_of(compiler, change, paths)
    if not jars:
        return Upgrade(change)
    uses = Uses((await compiler.typed(change.before, change.layout, paths, change.layout_before)).values())
    used = await _read_used_classes(jars, uses)
    known = await by_hand.junit_changes(jars, uses)
    jars.moves += [*wildcard_moves(jars, uses.wildcards), *(c for c in known if isinstance(c, Moved))]
    members = list(_members(jars, uses))
    await _read_hinted_classes(jars, [member for member, _ in members if not member.now])

    changes: list[Change] = [*jars.moves, *(c for c in known if not isinstance(c, Moved))]
    found = await breaks.of_missing_classes(jars, errors, uses)
    for member, users in members:
        if by_hand.is_junit_4(member.old.name):
            changes += by_hand.junit_member(member.was)
        else:
            changes += member.changes
            found += breaks.of_member(member, users)
    return Upgrade(change, tuple(changes), (*found, *_breaks_of_classes(jars, uses, used)))


async def _read_used_classes(jars: Jars, uses: Uses) -> list[LibraryClass]:
    """As they were. Their successors are read too, and their moves noted."""
    await jars.old.read(uses.classes.keys() & jars.old.own.keys())
    await jars.new.read(jars.old.classes)
    used = [jars.old.classes[name] for name in sorted(uses.classes) if name in jars.old.classes]
    jars.moves += await find_moves(jars, [old for old in used if old.name not in jars.new.classes])
    await jars.new.read(new_name(old.name, jars.moves) for old in used)  # nested ones move with their outer
    return used


async def _read_hinted_classes(jars: Jars, lost: Iterable[Member]) -> None:
    """Those that the note or the body of a lost member names."""
    hinted = {name for m in lost for name in (m.note.owner, *classes_named_by(body_of(jars, m.was))) if name}
    await jars.old.read(hinted & jars.old.own.keys())
    await jars.new.read(new_name(name, jars.moves) for name in hinted if not name.startswith(("java.", "[")))


def _breaks_of_classes(jars: Jars, uses: Uses, used: Iterable[LibraryClass]) -> Iterator[breaks.Break]:
    for old in used:
        own = (member for member in old.members if member.owner == old.name)
        names = {member.name for member in own if member.key in uses.members}
        yield from breaks.of_class(jars, old, uses.classes[old.name], names)
        if old.name in uses.supertypes:
            yield from breaks.of_supertype(jars, old, uses.supertypes[old.name])
    for package, users in uses.wildcards.items():
        yield from breaks.of_package(jars, package, users)


def _members(jars: Jars, uses: Uses) -> Iterator[tuple[Member, set[str]]]:
    """With the files that used each. A subclass may call any constructor, and need not spell that out."""
    for name, old in jars.old.classes.items():
        new = jars.successor(name)
        for was in old.members if new else ():
            subclasses = uses.supertypes.get(name, set()) if was.kind == "CONSTRUCTOR" else set()
            if new and was.owner == name and (users := uses.members.get(was.key, set()) | subclasses):
                yield Member(jars, was, old, new), users
