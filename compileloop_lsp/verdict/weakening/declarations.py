"""What a change did to the declarations of main code, which tests may have to follow."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Kind, Language, Member, words_of
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.verdict.weakening.pairing import Index

_DECLARED = (Kind.TYPE, Kind.FUNCTION, Kind.VALUE)
_WORD = re.compile(r"[\w$]+")
_NUMBER = re.compile(r"(?i)byte|short|char(?:acter)?|int(?:eger)?|long|float|double|number")
_TAKES_MUCH = re.compile(r"Object|CharSequence|Comparable|Serializable|[A-Z]")


class Parameter(NamedTuple):
    function: str
    arity: int
    position: int


@dataclass(frozen=True, eq=False)
class _Declaration:
    path: str
    owner: str
    member: Member
    head: tuple[str, ...]
    names: frozenset[str]  # that its body uses or declares

    @property
    def place(self) -> tuple[str, str, str]:
        return self.path, self.owner, self.member.name

    @property
    def traits(self) -> set[object]:
        """It shares one with what it has become under another name, in another place or with other parameters."""
        member = self.member
        return {(member.kind, member.name), (member.kind, self.path, self.owner, member.parameters)}

    def is_like(self, other: "_Declaration") -> bool:
        shared, together = self.names & other.names, self.names | other.names
        return self.member.kind is other.member.kind and 2 * len(shared) > len(together)


class Declarations:
    def __init__(self, old: Snapshot, new: Snapshot, layout: Layout, language: Language) -> None:
        self._old, self._new, self._layout, self._language = old, new, layout, language
        self._paths = [path for path in new.paths_differing_from(old) if layout.is_main(path)]

    @cached_property
    def renamed(self) -> frozenset[str]:
        """The names of those that are gone from their place, or have another head. Old callers may not build."""
        names = {gone.member.name for gone in self._gone if not gone.member.is_private}
        return frozenset(names | self._modules_gone)

    @cached_property
    def retyped(self) -> frozenset[Parameter]:
        """The old parameters whose arguments their function can no longer take, in any position."""
        types_now = defaultdict[object, set[str]](set)
        for come in self._come:
            types_now[come.place].update(map(_family, come.member.parameters))
        return frozenset(
            Parameter(gone.member.name, len(gone.member.parameters), position)
            for gone in self._gone
            if (types := types_now[gone.place]) and not any(map(_TAKES_MUCH.fullmatch, types))
            for position, old_type in enumerate(gone.member.parameters)
            if _family(old_type) not in types
        )

    @cached_property
    def changed(self) -> frozenset[str]:
        """`renamed`, and what else can make a call miss: new fields, and names that only an assignment declared."""
        owners = {d.owner for d in (*self._gone, *self._come) if d.member.kind is Kind.VALUE}
        old, new = (
            {name for path in self._paths for name in names_in(side.text_or_empty(path), self._language)}
            for side in (self._old, self._new)
        )
        return self.renamed | owners | (old - new)

    @cached_property
    def removed(self) -> frozenset[str]:
        """The names of those that nothing has taken the place of."""
        traits = {trait for come in self._come for trait in come.traits}
        by_body = Index(self._come, lambda come: come.names)
        succeeded = {
            gone
            for gone in self._gone
            if gone.traits & traits or any(map(gone.is_like, by_body.near(gone.names)))
        }
        names = {gone.member.name for gone in self._gone if gone not in succeeded}
        kept_paths = {gone.path for gone in succeeded}
        modules = {PurePosixPath(p).stem for p in self._paths_gone if p not in kept_paths}
        return frozenset(names | modules)

    @cached_property
    def vanished(self) -> frozenset[str]:
        """Those of `removed` that have no namesake anywhere in the new main code."""
        main = filter(self._layout.is_main, self._new.files) if self.removed else ()
        paths = (path for path in main if self.removed.intersection(_WORD.findall(self._new.text(path))))
        return self.removed - {found.member.name for found in self._in(self._new, paths)}

    @property
    def _paths_gone(self) -> list[str]:
        return [path for path in self._paths if path not in self._new.files]

    @property
    def _modules_gone(self) -> set[str]:
        return {PurePosixPath(path).stem for path in self._paths_gone}

    @cached_property
    def _sides(self) -> tuple[list[_Declaration], list[_Declaration]]:
        return list(self._in(self._old, self._paths)), list(self._in(self._new, self._paths))

    @cached_property
    def _gone(self) -> list[_Declaration]:
        return _only_in(*self._sides)

    @cached_property
    def _come(self) -> list[_Declaration]:
        return _only_in(*reversed(self._sides))

    def _in(self, snapshot: Snapshot, paths: Iterable[str]) -> Iterator[_Declaration]:
        for path in paths:
            text = snapshot.text_or_empty(path)
            yield from self._below(path, text, self._language.outline(text).members, "")

    def _below(self, path: str, text: str, members: Iterable[Member], owner: str) -> Iterator[_Declaration]:
        for member in (member for member in members if member.kind in _DECLARED):
            head = text[member.span.start : member.header_end]
            if member.kind is Kind.VALUE:
                head = head.partition("=")[0]
            words = tuple(words_of(head, self._language))
            names = names_in(text[member.header_end : member.span.end], self._language)
            yield _Declaration(path, owner, member, words, frozenset(names))
            if member.kind is Kind.TYPE:
                yield from self._below(path, text, member.members, member.name)


def names_in(code: str, language: Language) -> set[str]:
    """Not those in comments and strings."""
    return {token.text for token in language.tokens(code) if token.text.isidentifier()}


def _family(parameter_type: str) -> str:
    """The same for types that one literal may fit."""
    element = parameter_type.rstrip("[].")
    return "number" if _NUMBER.fullmatch(element) else element


def _only_in(these: list[_Declaration], others: list[_Declaration]) -> list[_Declaration]:
    known = {(other.place, other.head) for other in others}
    return [one for one in these if (one.place, one.head) not in known]
