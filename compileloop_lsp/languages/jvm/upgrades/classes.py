"""Finds what became of the classes that a library no longer has."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from compileloop_lsp.core.spelling import likeness
from compileloop_lsp.languages.jvm.follow.changes import Moved
from compileloop_lsp.languages.jvm.follow.moves import new_name
from compileloop_lsp.languages.jvm.semantics.library import LibraryClass, is_exported
from compileloop_lsp.languages.jvm.semantics.types import home_of, simple_name
from compileloop_lsp.languages.jvm.upgrades.by_hand import known_successor
from compileloop_lsp.languages.jvm.upgrades.jars import Jars
from compileloop_lsp.languages.jvm.upgrades.notes import note_on

_MOST_READ = 20
_ALIKE = 0.6  # the share of its members that a namesake must have
_THE_SAME = 0.8  # and that a class of another name must have in common with it
_PRIVATE_COPY = re.compile(r"\b(?:shaded?|shadow|internal|repackaged|relocated|thirdparty)\b")


async def find_moves(jars: Jars, missing: Sequence[LibraryClass]) -> list[Moved]:
    namesakes = await jars.new.namesakes(old.name for old in missing) if missing else []
    homes = {package: jars.new_home(package) for package in {home_of(old.name) for old in missing}}
    searches = [_Search(jars, old, namesakes, homes[home_of(old.name)]) for old in missing]
    await jars.new.read(name for search in searches for name in search.candidates)
    moves: list[Moved] = []
    for search in sorted(searches, key=lambda search: search.old.name):  # outer classes first
        found = next(search.successors(), None)
        if found and found.name != new_name(search.old.name, moves):
            moves.append(Moved(search.old.name, found.name))
    return moves


def wildcard_moves(jars: Jars, packages: Iterable[str]) -> Iterator[Moved]:
    """An import of all in a package that is empty now goes where most of the used classes went."""
    for package in set(packages) - set(map(home_of, jars.new.own)):
        targets = Counter(home_of(move.new) for move in jars.moves if home_of(move.old) == package)
        stayed = any(home_of(name) == package for name in jars.new.classes)
        target = targets.most_common(1)[0][0] if targets else jars.new_home(package)
        if target != package and not stayed:
            yield Moved(f"{package}.*", f"{target}.*")


class _Search:
    def __init__(self, jars: Jars, old: LibraryClass, namesakes: Sequence[str], home: str) -> None:
        self._jars, self.old, self._home = jars, old, home
        note = note_on(old.symbol, old)
        self._named = [known_successor(old.name), "" if note.member else note.owner]
        own = (
            name
            for name in namesakes
            if simple_name(name) == simple_name(old.name)
            and not (_PRIVATE_COPY.search(name) and not _PRIVATE_COPY.search(old.name))
        )
        self._namesakes = _most_like(old.name, own)  # a generated library has thousands named `Builder`
        arrived = {*jars.arrived.get(home, ()), *jars.arrived.get(home_of(old.name), ())}
        self._neighbours = _most_like(old.name, arrived)
        # A wider exception would catch more.
        is_alias = old.symbol.deprecated and not old.symbol.type.is_a("java.lang.Throwable")
        self._parents = [
            name for name in old.symbol.type.supertypes if is_alias and not name.startswith("java.")
        ]
        self.candidates = filter(None, (*self._named, *self._namesakes, *self._neighbours, *self._parents))

    def successors(self) -> Iterator[LibraryClass]:
        """By the strength of the evidence."""
        yield from self._read(self._named)
        shape = _shape(self.old)

        def kept(new: LibraryClass) -> float:
            # With no members to go by, only its coming in the same upgrade speaks for it.
            return len(shape & _shape(new)) / len(shape) if shape else new.name in self._jars.new.own

        namesakes = self._read(self._namesakes)
        yield from (new for new in namesakes if home_of(new.name) == self._home)
        alike = (new for new in namesakes if kept(new) >= _ALIKE)
        yield from _clear_winner({new: kept(new) + 0.5 * likeness(new.name, self.old.name) for new in alike})
        own = [m for m in self.old.members if m.owner == self.old.name and m.name != "<init>"]
        methods = {(member.name, len(member.parameter_types)) for member in own}
        parents = (new for new in self._read(self._parents) if new.symbol.kind == self.old.symbol.kind)
        yield from _clear_winner(
            {new: len(new.symbol.type.supertypes) for new in parents if methods <= _shape(new)}
        )
        if len(own) > 2:
            shares = {new: _share(shape, _shape(new)) for new in self._read(self._neighbours)}
            yield from _clear_winner({new: share for new, share in shares.items() if share >= _THE_SAME})

    def _read(self, names: Iterable[str]) -> list[LibraryClass]:
        found = filter(None, map(self._jars.new.classes.get, names))
        is_annotation = self.old.symbol.kind == "ANNOTATION_TYPE"
        return [
            c
            for c in found
            if is_exported(c.symbol) and is_annotation == (c.symbol.kind == "ANNOTATION_TYPE")
        ]


def _most_like(old: str, names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (-likeness(name, old), name))[:_MOST_READ]


def _shape(of: LibraryClass) -> set[tuple[str, int]]:
    return {(m.name, len(m.parameter_types)) for m in of.members if not m.owner.startswith("java.")}


def _share(one: Collection[object], other: Collection[object]) -> float:
    return len({*one} & {*other}) / (len({*one, *other}) or 1)


def _clear_winner(scores: Mapping[LibraryClass, float]) -> list[LibraryClass]:
    best = max(scores.values(), default=0)
    close = [found for found, score in scores.items() if score > best - 0.05]
    return close if len(close) == 1 else []
