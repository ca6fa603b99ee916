"""Works out what the user did to each declaration, from the changed files as they were and as they are."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

from compileloop_lsp.core.spelling import overlap, word_set
from compileloop_lsp.languages.jvm.follow.bodies import (
    Declared,
    is_repeatable,
    result_as_before,
    statements_of,
    template_of,
)
from compileloop_lsp.languages.jvm.follow.changes import (
    Change,
    Moved,
    Parameter,
    ParametersChanged,
    Removed,
    Renamed,
    Replaced,
    ResultChanged,
    Template,
)
from compileloop_lsp.languages.jvm.follow.moves import new_name
from compileloop_lsp.languages.jvm.follow.parameters import parameters_of
from compileloop_lsp.languages.jvm.follow.users import ChangedMembers
from compileloop_lsp.languages.jvm.semantics.kinds import CLASSES
from compileloop_lsp.languages.jvm.semantics.scope import TypedSource
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import Symbol, Type, simple_name
from compileloop_lsp.languages.jvm.syntax.lexer import spellings

_Item = TypeVar("_Item")
_Class = tuple[TypedSource, Node]
_ALIKE = 0.7  # the share of their words that two bodies have in common
_THE_SAME = 0.85
_MEMBERS = ("FIELD", "ENUM_CONSTANT", "METHOD", "CONSTRUCTOR")  # fields first: their names are in the bodies


def changes_between(before: Iterable[TypedSource], now: Iterable[TypedSource]) -> list[Change]:
    return _Reader(_classes(before), _classes(now)).changes()


class _Reader:
    def __init__(self, old: Mapping[str, _Class], new: Mapping[str, _Class]) -> None:
        self._old, self._new = old, new
        self._moves: list[Moved] = []
        self._renamed: dict[str, str] = {}  # simple names
        self._successors: dict[str, tuple[Declared, Declared]] = {}
        self._read: dict[Declared, tuple[Parameter, ...]] = {}
        self._slots: dict[Declared, tuple[str, int, int]] = {}
        self._sole: set[Declared] = set()  # the only abstract method that its class lost, or gained

    def changes(self) -> list[Change]:
        self._find_moves()
        old = {self._key(m.symbol.key): m for file, node in self._old.values() for m in _members(file, node)}
        new = {m.symbol.key: m for file, node in self._new.values() for m in _members(file, node)}
        gone = [member for key, member in old.items() if not self._is_there(key, member.symbol)]
        come = [member for key, member in new.items() if key not in old]
        self._number(old, new)
        self._number(new, old)
        self._sole = _sole_abstract(gone) | _sole_abstract(come)
        pairs = [(member, new[key]) for key, member in old.items() if key in new]
        for kind in _MEMBERS:
            found = self._successors_of(_of_kind(gone, kind), _of_kind(come, kind), list(new.values()))
            self._renamed |= {was.symbol.name: now.symbol.name for was, now in found}
            pairs += found
        self._successors = {was.symbol.key: (was, now) for was, now in pairs}
        changes = _with_values_of_overrides(
            [(was.symbol, c) for was, now in pairs for c in self._compare(was, now)]
        )
        changed, paired = ChangedMembers(changes), dict(pairs)
        lost = {member.symbol.key: member for member in gone if member not in paired}
        return [*self._moves, *changes, *(_without_successor(m, changed, lost) for m in lost.values())]

    def _successors_of(
        self, gone: Sequence[Declared], come: Sequence[Declared], every: Sequence[Declared]
    ) -> list[tuple[Declared, Declared]]:
        found = _best_pairs(gone, come, self._likeness)
        # What is left may have been merged into a member that was there, or that another has become.
        for member in gone:
            if member not in dict(found) and member.body and not member.expression:
                found += _best_pairs([member], every, self._likeness_as_merged)
        return found

    def _likeness_as_merged(self, old: Declared, new: Declared) -> float:
        least = _ALIKE if old.symbol.name == new.symbol.name else _THE_SAME
        return self._likeness(old, new) if self._shared(old, new) > least else 0

    def _find_moves(self) -> None:
        """Outer classes first, since the nested ones move with them."""

        def likeness(old: str, new: str) -> float:
            was, now = (spellings(file[node]) for file, node in (self._old[old], self._new[new]))
            shared = _shared([simple_name(new) if word == simple_name(old) else word for word in was], now)
            if simple_name(old) == simple_name(new):
                return shared + 1
            return shared if shared >= _ALIKE else 0

        depths = {name: len(list(node.ancestors())) for name, (_, node) in self._old.items()}
        for depth in sorted(set(depths.values())):
            old_names = {new_name(name, self._moves): name for name in self._old}
            gone = [old for now, old in old_names.items() if now not in self._new and depths[old] == depth]
            come = [name for name in self._new if name not in old_names]
            self._moves += (Moved(old, new) for old, new in _best_pairs(gone, come, likeness))
        self._renamed |= {move.name: simple_name(move.new) for move in self._moves}

    def _key(self, old: str) -> str:
        """With the new names of the classes in it."""
        return re.sub(r"(?<![\w$#<])[\w$.]+", lambda name: new_name(name[0], self._moves), old)

    def _is_there(self, key: str, symbol: Symbol) -> bool:
        owner, _, signature = key.partition("#")
        members = self._new[owner][1].type.members if owner in self._new else ()
        return any(
            m.key.partition("#")[2] == signature and (m.owner == owner or "private" not in m.modifiers)
            for m in members
        )

    def _number(self, side: Mapping[str, Declared], other: Mapping[str, Declared]) -> None:
        """A member's slot: the last of its kind before it that both sides have, and which of how many follow that."""
        anchors: dict[tuple[str, str], str] = {}
        runs: dict[str, list[Declared]] = defaultdict(list)
        for key, member in side.items():
            group = key.partition("#")[0], member.symbol.kind
            if key in other:
                anchors[group] = key
            else:
                runs[anchors.get(group, " ".join(group))].append(member)
        for anchor, run in runs.items():
            self._slots |= {member: (anchor, n, len(run)) for n, member in enumerate(run)}

    def _words(self, member: Declared, renamed: Mapping[str, str]) -> list[str]:
        """Of its body, with the parameters by position."""
        names = {**renamed, **{name: f"${n}" for n, name in enumerate(member.symbol.parameter_names)}}
        parts = [member.body] if member.body else []
        if member.body and member.symbol.kind == "ENUM_CONSTANT":
            parts = member.body.arguments
        words = [word for part in parts for word in spellings(member.file[part])]
        return [
            "$self" if (word, after) == (member.symbol.name, "(") else names.get(word, word)
            for word, after in pairwise([*words, ""])
        ]

    def _shared(self, old: Declared, new: Declared) -> float:
        return _shared(self._words(old, self._renamed), self._words(new, {}))

    def _likeness(self, old: Declared, new: Declared) -> float:
        """Zero unless `new` can be what became of `old`."""
        was, now = old.symbol, new.symbol
        at_home = new_name(was.owner, self._moves) == now.owner
        if was.kind != now.kind or was.is_static != now.is_static or not (at_home or was.is_static):
            return 0
        shared, in_place = self._shared(old, new), self._is_in_place(old, new)
        if was.name == now.name:
            # A short overload that only passes its arguments on is better inlined than taken for a longer one.
            if shared < 0.5 and (not at_home or (old.delegates and not new.delegates)):
                return 0
            return 2 + at_home + shared + _shared(was.parameter_names, now.parameter_names) + 0.1 * in_place
        if not self._is_renamed(old, new, shared, at_home):
            return 0
        same_shape = self._has_same_shape(was, now)
        return 0.5 + shared + 0.2 * in_place + 0.2 * same_shape + 0.3 * overlap(was.name, now.name)

    def _is_in_place(self, old: Declared, new: Declared) -> bool:
        return self._slots.get(old, ()) == self._slots.get(new)

    def _is_renamed(self, old: Declared, new: Declared, shared: float, at_home: bool) -> bool:
        words = self._words(old, self._renamed)
        if not words:
            return self._is_renamed_without_body(old, new)
        if not old.expression:
            return shared >= _ALIKE and (at_home or shared > _THE_SAME)
        # In one expression, any difference is another meaning: `isOpen` is not `isClosed`.
        is_telling = old.symbol.is_method or len(words) > 1 or words[0][0] == '"'
        return words == self._words(new, {}) and (is_telling or self._is_in_place(old, new))

    def _is_renamed_without_body(self, old: Declared, new: Declared) -> bool:
        """Only its place, its name and its parameters can tell."""
        was, now = old.symbol, new.symbol
        succeeds = self._is_in_place(old, new) or {old, new} <= self._sole
        has_grown = succeeds and self._has_gained_parameters(was, now)
        is_named_anew = self._has_same_shape(was, now) and (succeeds or self._keeps_words(old, new))
        return (has_grown or is_named_anew) and self._is_same(was.type, now.type)

    def _has_same_shape(self, was: Symbol, now: Symbol) -> bool:
        old, new = was.parameter_types, now.parameter_types
        return len(old) == len(new) and all(map(self._is_same, old, new))

    def _has_gained_parameters(self, was: Symbol, now: Symbol) -> bool:
        types = dict(zip(now.parameter_names, now.parameter_types, strict=True))
        kept = zip(was.parameter_names, was.parameter_types, strict=True)
        return bool(was.parameter_names) and all(
            name in types and self._is_same(type, types[name]) for name, type in kept
        )

    def _keeps_words(self, old: Declared, new: Declared) -> bool:
        """Where more came than went, or fewer, only the name can tell which is which."""
        is_near = self._slots[old][0] == self._slots.get(new, ("",))[0]
        return is_near and word_set(old.symbol.name) <= word_set(new.symbol.name)

    def _is_same(self, old: Type, new: Type) -> bool:
        if not old or not new or old.kind == new.kind == "TYPEVAR":
            return True
        if new_name(old.name, self._moves) != new.name or len(old.arguments) != len(new.arguments):
            return False
        return all(map(self._is_same, old.arguments, new.arguments))

    def _parameters(self, old: Declared, new: Declared) -> tuple[Parameter, ...]:
        if old not in self._read:
            self._read[old] = ()  # for a method that calls itself
            self._read[old] = parameters_of(old, new, self._is_same, self._value_in)
        return self._read[old]

    def _value_in(self, old_key: str, new_key: str, position: int) -> Template | None:
        if old_key == new_key or old_key not in self._successors:
            return None
        old, new = self._successors[old_key]
        if new.symbol.key == new_key:
            return next((parameter.value for parameter in self._parameters(old, new)[position:]), None)
        call = new.expression  # it stayed, and now calls the new overload
        if call and call.symbol and call.symbol.key == new_key and position < len(call.arguments):
            return template_of(new, call.arguments[position])
        return None

    def _compare(self, old: Declared, new: Declared) -> Iterator[Change]:
        was, now = old.symbol, new.symbol
        owner = "" if new_name(was.owner, self._moves) == now.owner else now.owner
        if was.name != now.name or owner:
            yield Renamed(was.key, now.name, owner)
        if self._key(was.key).partition("(")[2] != now.key.partition("(")[2]:
            yield ParametersChanged(was.key, self._parameters(old, new), now.varargs)
        has_results = was.is_method and "VOID" not in (was.type.kind, now.type.kind)
        if has_results and not self._is_same(was.type, now.type):
            yield ResultChanged(was.key, now.type, result_as_before(old, new))


def _of_kind(members: Iterable[Declared], kind: str) -> list[Declared]:
    return [member for member in members if member.symbol.kind == kind]


def _sole_abstract(members: Iterable[Declared]) -> set[Declared]:
    abstract = [member for member in members if "abstract" in member.symbol.modifiers]
    counts = Counter(member.symbol.owner for member in abstract)
    return {member for member in abstract if counts[member.symbol.owner] == 1}


def _without_successor(member: Declared, changed: ChangedMembers, lost: Container[str]) -> Change:
    symbol = member.symbol
    if "synchronized" in symbol.modifiers:
        return Removed(symbol.key)
    if not member.expression:
        return _inlined_statements(member, changed, lost) or Removed(symbol.key)
    template = _inlined_value(member, member.expression, changed, lost)
    if template and symbol.kind == "CONSTRUCTOR":
        created = f"new {member.owner.name}{template.text.removeprefix('this')}"
        template = replace(template, text=created) if template.text.startswith("this(") else None
    return Replaced(symbol.key, template) if template else Removed(symbol.key)


def _inlined_statements(member: Declared, changed: ChangedMembers, lost: Container[str]) -> Change | None:
    if not member.body or not (inlined := statements_of(member, changed)):
        return None
    used = (node.symbol for node in member.body.walk() if node.symbol and node.symbol.owner)
    hidden = {each.name for each in used if each.key in lost or "private" in each.modifiers}
    return inlined if hidden.isdisjoint(spellings(f"{inlined.first.text} {inlined.by.text}")) else None


def _inlined_value(
    member: Declared, value: Node, changed: ChangedMembers, lost: Container[str]
) -> Template | None:
    if member.symbol.is_variable and not (member.symbol.is_constant and is_repeatable(value)):
        return None
    template = template_of(member, value, changed)
    gone_too = {node.name for node in value.walk() if node.symbol and node.symbol.key in lost}
    return template if template and gone_too.isdisjoint(spellings(template.text)) else None


def _with_values_of_overrides(changes: Sequence[tuple[Symbol, Change]]) -> list[Change]:
    """An abstract method has no body to read, but the user may have changed an implementation too."""

    def better(symbol: Symbol, change: Change) -> Change:
        for other, found in changes if "abstract" in symbol.modifiers else ():
            if symbol.key not in other.overrides:
                continue
            if isinstance(change, ResultChanged) and isinstance(found, ResultChanged):
                return replace(change, as_before=found.as_before)
            if isinstance(change, ParametersChanged) and isinstance(found, ParametersChanged):
                return replace(change, parameters=found.parameters)
        return change

    return [better(*pair) for pair in changes]


def _classes(files: Iterable[TypedSource]) -> dict[str, _Class]:
    return {
        node.type.name: (file, node)
        for file in files
        for node in file.tree.find(*CLASSES)
        if node.type and all(outer.has_kind(*CLASSES, "COMPILATION_UNIT") for outer in node.ancestors())
    }


def _members(file: TypedSource, owner: Node) -> Iterator[Declared]:
    nodes = {node.symbol.key: node for node in owner.all("Members") if node.symbol}
    for symbol in owner.type.members:
        if symbol.owner == owner.type.name and symbol.kind in _MEMBERS:
            yield Declared(symbol, file, owner, nodes.get(symbol.key))


def _shared(one: Sequence[str], other: Sequence[str]) -> float:
    """Punctuation is the same everywhere, so it does not count."""
    ours, theirs = (Counter(word for word in words if word not in "(){};,.") for words in (one, other))
    return 2 * (ours & theirs).total() / ((ours.total() + theirs.total()) or 1)


def _best_pairs(
    old: Sequence[_Item], new: Sequence[_Item], likeness: Callable[[_Item, _Item], float]
) -> list[tuple[_Item, _Item]]:
    """The likeliest first. One that has two equally good partners gets none."""
    scored = [(score, was, now) for was in old for now in new if (score := likeness(was, now))]
    pairs = []
    while scored:
        score, was, now = max(scored, key=lambda entry: entry[0])
        is_clear = sum(entry[:2] == (score, was) for entry in scored) == 1
        if is_clear:
            pairs.append((was, now))
        scored = [entry for entry in scored if entry[1] != was and not (is_clear and entry[2] == now)]
    return pairs
