"""The values that code at an error has at hand."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from compileloop_lsp.core.spelling import overlap
from compileloop_lsp.languages.jvm.rules.context import TypedContext
from compileloop_lsp.languages.jvm.semantics.scope import variables_among
from compileloop_lsp.languages.jvm.semantics.types import Symbol, Type

# Every object has these, so that one of them fits says nothing.
_UNIVERSAL = ("hashCode", "toString", "getClass", "clone", "ordinal")


class Value(NamedTuple):
    text: str
    name: str
    cost: float


def getters(here: TypedContext, type: Type) -> Iterator[tuple[str, Symbol]]:
    """The ways to read something from a value: `.name` or `.name()`."""
    visible = here.members(type)
    accessors = {member.name for member in visible if member.is_method and not member.parameter_types}
    for member in visible:
        if member.is_variable and member.name in accessors:
            continue
        if member.is_static or member.parameter_types or member.name in _UNIVERSAL or not member.type:
            continue
        if member.is_variable or (member.is_method and member.type.kind != "VOID"):
            yield f".{member.name}{'()' if member.is_method else ''}", member


def values_of(here: TypedContext, wanted: Type, hint: str = "", taken: Iterable[str] = ()) -> list[Value]:
    """Expressions in scope of the wanted type, the likeliest first. `hint` is what the receiver calls it."""
    found = []
    for rank, variable in enumerate(variables_among(here.visible)):
        distance = min(0.05 * rank, 0.4) + (0.3 if variable.owner else 0)
        if variable.type.may_fit(wanted):
            unused = not variable.owner and not here.references(variable)
            widened = variable.type.unboxed != wanted.unboxed
            found.append(Value(variable.name, variable.name, distance + 0.3 * widened - 0.8 * unused))
        for access, member in getters(here, variable.type):
            name = f"{variable.name}_{member.name}"
            if member.type.may_fit(wanted) and (member.path or overlap(name, hint)):
                found.append(Value(variable.name + access, name, distance + 1.2))
    for owner in here.classes[:1]:
        if owner.type.may_fit(wanted):
            found.append(Value("this", owner.name, 0.6))
        found += [
            Value(access[1:], member.name, 1.2)
            for access, member in getters(here, owner.type)
            if member.is_method and member.path and member.type.may_fit(wanted)
        ]
    used = set(taken)
    ranked = [
        value._replace(cost=value.cost - 1.2 * overlap(value.name, hint) + (1.0 if value.text in used else 0))
        for value in found
    ]
    return sorted(ranked, key=lambda value: value.cost)[:6]
