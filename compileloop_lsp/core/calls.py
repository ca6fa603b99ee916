"""The calls that Java's tests made, and what became of them in a port.

A value is JSON. Null, truth values, whole numbers and texts stand for themselves. Any other has a `kind` and a `value`:

| Kind | `value` | Also |
|---|---|---|
| double, float, decimal, date, time, datetime, duration, uuid, pattern | Its text | |
| bytes, chars, output, writer, input, reader | What it holds, as a text | `id` |
| list, set, map | Its items, which for a map are pairs | `id`, `isOrdered` |
| pair | A list of two | |
| object | Its public fields | `id`, `class`, and `constant` if a class has it under a name |
| error | Its message | `class` |
| unknown | What it is, in words | |
"""

import keyword
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

Value = Any
Message = Mapping[str, Any]

CALL_SECONDS = 10  # for one call of a port
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_PUBLIC, _STATIC, _VARARGS = 0x1, 0x8, 0x80


class Member(NamedTuple):
    """A method or a constructor."""

    owner: str  # the binary name of its class
    name: str
    descriptor: str
    access: int
    is_test: bool

    @property
    def is_constructor(self) -> bool:
        return self.name == "<init>"

    @property
    def is_public(self) -> bool:
        return bool(self.access & _PUBLIC)

    @property
    def is_static(self) -> bool:
        return bool(self.access & _STATIC)

    @property
    def has_varargs(self) -> bool:
        return bool(self.access & _VARARGS)

    @property
    def is_void(self) -> bool:
        return self.descriptor.endswith(")V") and not self.is_constructor


class Thrown(NamedTuple):
    type: str
    message: str | None
    is_own: bool  # the project's code made it, and so chose the message


@dataclass(frozen=True)
class Call:
    """One that left a top-level class for another."""

    member: Member
    on: Value
    arguments: tuple[Value, ...]
    result: Value = None  # of a constructor, the new object; else what it threw, if it did
    thrown: Thrown | None = None
    makes: str = ""  # the class after `new`, which for `super(...)` is not the member's
    inside: tuple["Event", ...] = ()
    is_steady: bool = True  # a second run gave the same


class Changed(NamedTuple):
    """What an earlier argument or result has become."""

    value: Value


class Unseen(NamedTuple):
    """Something happened here that the recording does not hold."""

    reason: str
    owner: str = ""  # the only class that it can have changed
    calls: int = 0


Event = Call | Changed | Unseen


class JavaClass(NamedTuple):
    supertypes: tuple[str, ...]  # the nearest first
    base: str  # its nearest superclass outside the project


class History(NamedTuple):
    """One test class's events, from a fresh start of the project's classes."""

    suite: str
    tests: tuple[tuple[str, tuple[Event, ...]], ...]  # by method, in order; set-up has no name
    is_varied: bool = False  # the arguments are not the tests' own


@dataclass(frozen=True)
class Recording:
    """Keep it in memory only: a port may read the disk."""

    histories: tuple[History, ...] = ()
    classes: Mapping[str, JavaClass] = field(default_factory=dict)
    gaps: tuple[str, ...] = ()  # sentences about tests that were not recorded to their end


class Disagreement(NamedTuple):
    subject: str  # as `shop.Price.totalDue`: the same from one draft to the next
    text: str  # about the first call of it that differs
    calls: int  # of the tests' own
    on_new_inputs: int = 0


@dataclass(frozen=True)
class Replay:
    """It counts the tests' own calls, by subject. Only calls that were compared in full agree."""

    agreed: Mapping[str, int] = field(default_factory=dict)
    disagreements: tuple[Disagreement, ...] = ()
    not_compared: Mapping[str, int] = field(default_factory=dict)  # by the reason
    agreed_on_new_inputs: int = 0  # the further calls, from runs with varied arguments

    @property
    def agreeing(self) -> int:
        return sum(self.agreed.values())

    @property
    def differing(self) -> int:
        return sum(each.calls for each in self.disagreements)

    @property
    def total(self) -> int:
        return self.agreeing + self.differing + sum(self.not_compared.values())


class RunningPort(Protocol):
    """A confined Python with a port's main code. `builds/pytest/inside/calls.py` describes the messages."""

    async def ask(self, request: Message) -> Message | None:
        """None if it ended or took too long. The next request then starts another."""


def snake(name: str) -> str:
    words = _WORD_START.sub("_", name).replace("$", "_").lower()
    return f"{words}_" if keyword.iskeyword(words) else words


def parts_of(value: Value) -> Iterator[Message]:
    """The value and all within it that have a kind."""
    if isinstance(value, dict):
        yield value
        content = value["value"]
        if isinstance(content, dict | list):
            for part in content.values() if isinstance(content, dict) else content:
                yield from parts_of(part)


def calls_in(events: tuple[Event, ...]) -> Iterator[Call]:
    """At any depth."""
    for event in events:
        if isinstance(event, Call):
            yield event
            yield from calls_in(event.inside)
