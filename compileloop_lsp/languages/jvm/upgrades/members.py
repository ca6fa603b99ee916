"""Finds what became of a field, a method or a constructor of a library's class."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from compileloop_lsp.core.spelling import overlap
from compileloop_lsp.languages.jvm.follow.changes import (
    Change,
    Parameter,
    ParametersChanged,
    Renamed,
    Replaced,
    ResultChanged,
    Template,
)
from compileloop_lsp.languages.jvm.follow.moves import new_name
from compileloop_lsp.languages.jvm.follow.results import OR_NULL
from compileloop_lsp.languages.jvm.follow.rewrite import written
from compileloop_lsp.languages.jvm.semantics.class_file import Method, Reference
from compileloop_lsp.languages.jvm.semantics.library import LibraryClass
from compileloop_lsp.languages.jvm.semantics.types import OPTIONAL, Symbol, Type, simple_name
from compileloop_lsp.languages.jvm.upgrades.inlining import body_of, inlined
from compileloop_lsp.languages.jvm.upgrades.jars import Jars
from compileloop_lsp.languages.jvm.upgrades.notes import Note, note_on

_THROW, _LOAD_CONSTANT, _LOAD_FAR_CONSTANT = 191, 18, 19
_MOST_SHOWN = 4


@dataclass
class Member:
    """Its class is still there, perhaps under another name."""

    jars: Jars
    was: Symbol
    old: LibraryClass
    new: LibraryClass

    @cached_property
    def now(self) -> Symbol | None:
        return self.jars.same_member(self.was)

    @cached_property
    def note(self) -> Note:
        return note_on(self.was, self.old)

    @cached_property
    def overloads(self) -> list[Symbol]:
        return [m for m in self.new.members if (m.name, m.kind) == (self.was.name, self.was.kind)]

    @property
    def still_fits(self) -> bool:
        """Whether its callers compile as they are, as when a `String` became a `CharSequence`."""
        return any(member.accepts(self.was.parameter_types) for member in self.overloads)

    @cached_property
    def changes(self) -> list[Change]:
        """Never `Removed`: an override that nothing calls any more is lost behaviour, for the user to decide on."""
        if self.now:
            return list(self._result(self.now))
        return [] if self.still_fits else next(filter(None, self._fates()), [])

    @cached_property
    def alternatives(self) -> str:
        """What the class offers now, for the user and for a model."""
        kin = sorted(self._arrived, key=lambda member: -overlap(member.name, self.was.name))
        similar = self.overloads or [
            m for m in kin if overlap(m.name, self.was.name) or len(kin) <= _MOST_SHOWN
        ]
        shown = ", ".join(dict.fromkeys(f"`{header(member)}`" for member in similar[:_MOST_SHOWN]))
        return f"`{simple_name(self.new.name)}` now has {shown}." if shown else ""

    def is_same(self, old: Type, new: Type) -> bool:
        if not old or not new or "TYPEVAR" in (old.kind, new.kind):
            return True
        is_same = simple_name(new_name(old.name, self.jars.moves)) == new.simple_name
        return is_same and all(map(self.is_same, old.arguments, new.arguments))

    def _fates(self) -> Iterator[list[Change]]:
        """By the strength of the evidence."""
        if template := inlined(self.jars, self.was):
            yield [self._as_renaming(template) or Replaced(self.was.key, template)]
        if linked := self.jars.successor(self.note.owner):
            is_home = linked is self.new
            named = [m for m in linked.members if m.name == self.note.member and self._has_shape(m)]
            if named and (is_home or self.was.is_static):
                yield [Renamed(self.was.key, self.note.member, "" if is_home else linked.name)]
        successors = [member for member in self._arrived if member.name == self.was.name]
        lists = [(member, found) for member in successors if (found := self._parameters(member)) is not None]
        if len(lists) == 1:
            successor, parameters = lists[0]
            yield [ParametersChanged(self.was.key, parameters, successor.varargs), *self._result(successor)]
        shaped = [member for member in self._arrived if self._has_shape(member)]
        # What is deprecated mostly had its successor beside it for a while.
        kept = [m for m in self.new.members if self.was.deprecated and self._has_shape(m)]
        for evidence, among in ((self._has_name, shaped), (self._has_body, shaped), (self._has_body, kept)):
            if len(found_by := list(filter(evidence, among))) == 1:
                yield [Renamed(self.was.key, found_by[0].name)]

    @cached_property
    def _arrived(self) -> list[Symbol]:
        """Of a field, a getter's arrival says something too."""
        known = {self.jars.signature(member.key) for member in self.old.members}
        come = {
            self.jars.signature(m.key): m
            for m in reversed(self.new.members)
            if not m.owner.startswith("java.")
        }
        kinds = (self.was.kind, "METHOD") if self.was.is_variable else (self.was.kind,)
        return [m for signature, m in reversed(come.items()) if signature not in known and m.kind in kinds]

    def _has_shape(self, other: Symbol) -> bool:
        was = self.was
        return (
            (was.kind, was.is_static, len(was.parameter_types))
            == (other.kind, other.is_static, len(other.parameter_types))
            and all(map(self.is_same, was.parameter_types, other.parameter_types))
            and self.is_same(was.type, other.type)
        )

    def _has_name(self, other: Symbol) -> bool:
        """In another style: `getSize` is `size`, and `maxSize` is `MAX_SIZE`."""
        return _stem(other.name) == _stem(self.was.name)

    def _has_body(self, other: Symbol) -> bool:
        """Many methods have no more to their bodies than `return false`, or a `throw`."""
        old, new = body_of(self.jars, self.was), self.new.methods.get(other.key, Method())
        is_telling = bool(old.references) and old.code[-1].opcode != _THROW
        return is_telling and _steps(old) == _steps(new)

    def _as_renaming(self, template: Template) -> Renamed | None:
        """With the same arguments, so that method references, static imports and overrides follow too."""
        arguments = re.escape(", ".join(f"${n}" for n in range(len(self.was.parameter_types))))
        found = re.fullmatch(rf"(\$this|\w+)\.(\w+)\({arguments}\)", template.text)
        if not found or self.was.is_static == (found[1] == "$this"):
            return None
        owner = next((name for name in template.imports if name != self.new.name), "")
        return Renamed(self.was.key, found[2], owner)

    def _parameters(self, new: Symbol) -> tuple[Parameter, ...] | None:
        """By type, and among several of a type by name. None if one that the old body read would be dropped."""
        was, parameters = self.was, list[Parameter]()
        if was.is_variable or was.is_static != new.is_static:
            return None
        for name, type in zip(new.parameter_names, new.parameter_types, strict=True):
            typed = [n for n, old in enumerate(was.parameter_types) if self.is_same(old, type)]
            rivals = sum(other.name == type.name for other in new.parameter_types)
            named = [n for n in typed if was.parameter_names[n] == name and not re.fullmatch(r"arg\d+", name)]
            origins = typed if len(typed) == rivals == 1 else named
            parameters.append(Parameter(name, type, origins[0] if origins else None))
        kept = [parameter.old for parameter in parameters if parameter.old is not None]
        dropped = set(range(len(was.parameter_types))) - set(kept)
        is_sound = len(kept) == len(set(kept)) and dropped.isdisjoint(_read(was, body_of(self.jars, was)))
        return tuple(parameters) if is_sound else None

    def _result(self, new: Symbol) -> Iterator[Change]:
        old = self.was.type
        if self.was.is_method and "VOID" not in (old.kind, new.type.kind) and not self.is_same(old, new.type):
            # Where the old body threw, nothing tells whether it did so for a missing value.
            throws = any(opcode == _THROW for opcode, _ in body_of(self.jars, self.was).code)
            wraps = new.type.name == OPTIONAL and not old.is_primitive and self.is_same(old, new.type.element)
            yield ResultChanged(self.was.key, new.type, OR_NULL if wraps and not throws else None)


def header(member: Symbol, *, result: bool = True) -> str:
    if member.is_variable:
        return f"{written(member.type).text} {member.name}" if result else member.name
    listed = ", ".join(written(type).text for type in member.parameter_types)
    if member.kind == "CONSTRUCTOR":
        return f"{simple_name(member.owner)}({listed})"
    return f"{written(member.type).text + ' ' if result else ''}{member.name}({listed})"


def _stem(name: str) -> str:
    return re.sub(r"^(?:get|is|set|with)(?=[A-Z])|_", "", name).lower()


def _steps(body: Method) -> Sequence[object]:
    """Without what a move of the class changes. A constant's instruction depends on its place in the file."""
    return [
        (
            _LOAD_CONSTANT if opcode == _LOAD_FAR_CONSTANT else opcode,
            (operand.name or simple_name(operand.owner)) if isinstance(operand, Reference) else operand,
        )
        for opcode, operand in body.code
    ]


def _read(method: Symbol, body: Method) -> set[int]:
    """The parameters that may matter. A method that does nothing with any is there to be overridden."""
    loaded = {instruction.loaded_slot for instruction in body.code}
    slot, read = int(not method.is_static), set()
    for position, type in enumerate(method.parameter_types):
        if slot in loaded or len(body.code) <= 2:
            read.add(position)
        slot += 2 if type.name in ("long", "double") else 1
    return read
