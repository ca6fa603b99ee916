"""Finds the calls that a second run does not repeat: those that depend on a clock, on chance or on a hash order."""

from collections.abc import Iterator
from dataclasses import replace

from compileloop_lsp.core.calls import Call, Changed, Event, History, Value

_Key = tuple[object, int]  # with how many like it came before


def with_steadiness(first: History, second: History) -> History:
    others = dict(zip(_numbered([name for name, _ in second.tests]), second.tests, strict=True))
    keys = _numbered([name for name, _ in first.tests])
    tests = (
        (name, _marked(events, others.get(key, ("", ()))[1]))
        for key, (name, events) in zip(keys, first.tests, strict=True)
    )
    return first._replace(tests=tuple(tests))


def _marked(events: tuple[Event, ...], again: tuple[Event, ...]) -> tuple[Event, ...]:
    """A call's counterpart is the same member's call with the same arguments, wherever it comes."""
    others = dict(zip(_numbered(list(map(_start, again))), again, strict=True))
    keys = _numbered(list(map(_start, events)))
    return tuple(_mark(event, others.get(key)) for key, event in zip(keys, events, strict=True))


def _mark(event: Event, other: Event | None) -> Event:
    if not isinstance(event, Call):
        return event
    if not isinstance(other, Call):
        return replace(event, inside=_marked(event.inside, ()), is_steady=False)
    is_steady = event.thrown == other.thrown and all(map(_same, _outcomes(event), _outcomes(other)))
    is_steady = is_steady and _callbacks(event) == _callbacks(other)
    return replace(event, inside=_marked(event.inside, other.inside), is_steady=is_steady)


def _start(event: Event) -> object:
    return (event.member, *map(_text, event.arguments)) if isinstance(event, Call) else None


def _outcomes(call: Call) -> list[Value]:
    changes = [event.value for event in call.inside if isinstance(event, Changed)]
    return [call.result, len(changes), *changes]


def _callbacks(call: Call) -> list[object]:
    """Those to the tests, at any depth."""
    inner = [event for event in call.inside if isinstance(event, Call)]
    return [each for one in inner for each in ([_start(one)] if one.member.is_test else _callbacks(one))]


def _same(first: Value, second: Value) -> bool:
    """An order counts if the first run's collection has one."""
    if _text(first) != _text(second):
        return False
    if not isinstance(first, dict) or not isinstance(first["value"], list) or first.get("isOrdered") is False:
        return True
    return all(map(_same, first["value"], second["value"]))


def _text(value: Value) -> str:
    """Without identities, which follow from what came before, and without order."""
    if not isinstance(value, dict):
        return repr(value)
    content = value["value"]
    if isinstance(content, dict):
        content = {name: _text(each) for name, each in content.items()}
    elif isinstance(content, list):
        content = list(map(_text, content)) if value["kind"] == "pair" else sorted(map(_text, content))
    return f"{value['kind']} {value.get('class')} {value.get('constant')} {content}"


def _numbered(keys: list[object] | list[str]) -> Iterator[_Key]:
    counts: dict[object, int] = {}
    for key in keys:
        counts[key] = counts.get(key, 0) + 1
        yield key, counts[key]
