"""Cuts recorded events at the border of what is ported. All else, tests or classes, is the caller."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from compileloop_lsp.core.calls import (
    Call,
    Changed,
    Event,
    JavaClass,
    Member,
    Recording,
    Unseen,
    Value,
    calls_in,
)
from compileloop_lsp.core.port import PortedClass

_UNKNOWN_CLASS = JavaClass((), "java.lang.Object")


@dataclass
class Callback:
    """From the port to an object of the caller."""

    call: Call
    actions: list["Action"]


@dataclass
class Step:
    """From the caller into the port."""

    call: Call
    effects: dict[int, Value] = field(default_factory=dict)  # by identity, what it leaves changed
    callbacks: list[Callback] = field(default_factory=list)
    has_gaps: bool = False  # so it may have had more callbacks


Action = Step | Changed | Unseen


class Border:
    def __init__(self, recording: Recording, classes: Sequence[PortedClass]) -> None:
        self._recording = recording
        self.classes = {each.java: each for each in classes}

    def is_ported(self, name: str) -> bool:
        """Anonymous classes are ported with the class around them."""
        return name.partition("$")[0] in self.classes

    def facts(self, name: str) -> JavaClass:
        return self._recording.classes.get(name, _UNKNOWN_CLASS)

    def lineage(self, name: str) -> list[str]:
        return [name, *self.facts(name).supertypes]

    def actions(self, events: Sequence[Event]) -> Iterator[Action]:
        for event in events:
            if not isinstance(event, Call):
                yield event
            elif not self.is_ported(event.member.owner):
                yield from self.actions(event.inside)
            elif event.member.name != "<clinit>":  # which an import does
                yield self._filled(Step(event), event.inside)

    def overloads(self, member: Member) -> set[Member]:
        """The others of its name that were called."""
        return self._members.get((member.owner, member.name), set()) - {member}

    def own_methods(self, name: str) -> list[Member]:
        """Of a class of the caller, those that were called, and that it does not inherit from the port."""
        owners = {each for each in self.lineage(name) if not self.is_ported(each)}
        found = (members for (owner, _), members in self._members.items() if owner in owners)
        return sorted(member for members in found for member in members if not member.is_constructor)

    @cached_property
    def changing(self) -> set[int]:
        """The identities of the arrays of bytes that are ever changed."""
        events = [event for each in self._calls for event in each.inside]
        events += (event for each in self._recording.histories for _, own in each.tests for event in own)
        values = (event.value for event in events if isinstance(event, Changed))
        return {value["id"] for value in values if value["kind"] == "bytes"}

    def _filled(self, step: Step, events: Sequence[Event]) -> Step:
        for event in events:
            if isinstance(event, Changed):
                step.effects[event.value.get("id", -1)] = event.value
            elif isinstance(event, Unseen):
                step.has_gaps |= not event.owner
            elif self.is_ported(event.member.owner) or not event.on:
                self._filled(step, event.inside)
            else:
                step.callbacks.append(Callback(event, list(self.actions(event.inside))))
                for change in (each for each in event.inside if isinstance(each, Changed)):
                    step.effects[change.value.get("id", -1)] = change.value
        return step

    @cached_property
    def _calls(self) -> list[Call]:
        return [call for each in self._recording.histories for _, own in each.tests for call in calls_in(own)]

    @cached_property
    def _members(self) -> dict[tuple[str, str], set[Member]]:
        members: dict[tuple[str, str], set[Member]] = {}
        for call in self._calls:
            members.setdefault((call.member.owner, call.member.name), set()).add(call.member)
        return members
