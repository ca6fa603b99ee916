"""Makes Python's values from recorded ones, and describes Python's. `core/calls.py` has the kinds."""

from __future__ import annotations

import datetime
import enum
import io
import re
import uuid
from collections import deque
from collections.abc import Collection, Mapping, Set
from decimal import Decimal
from typing import Any

_DEEPEST, _LONGEST, _MOST_BITS = 25, 200_000, 12_000
_CHANGEABLE = (list, set, dict, deque, bytearray, io.StringIO, io.BytesIO)


def _moment(text: str) -> str:
    """With the microseconds that `fromisoformat` takes in every version."""
    return re.sub(r"\.(\d+)", lambda part: "." + part[1].ljust(6, "0")[:6], text.replace("Z", "+00:00"))


_FROM_TEXT: dict[str, Any] = {
    "double": float,
    "float": float,
    "decimal": Decimal,
    "date": datetime.date.fromisoformat,
    "time": lambda text: datetime.time.fromisoformat(_moment(text)),
    "datetime": lambda text: datetime.datetime.fromisoformat(_moment(text)),
    "duration": lambda text: datetime.timedelta(microseconds=int(Decimal(text) * 10**6)),
    "uuid": uuid.UUID,
    "pattern": re.compile,
    "bytes": lambda text: text.encode("latin-1"),
    "input": lambda text: io.BytesIO(text.encode("latin-1")),
    "reader": lambda text: io.StringIO(text, newline=""),
}
_EMPTY: dict[str, Any] = {
    "list": list,
    "chars": list,
    "set": set,
    "map": dict,
    "bytearray": bytearray,
    "output": io.BytesIO,
    "writer": lambda: io.StringIO(newline=""),
}
_AS_TEXT: tuple[tuple[Any, str, Any], ...] = (
    (float, "double", float.__repr__),
    (Decimal, "decimal", str),
    (datetime.datetime, "datetime", datetime.datetime.isoformat),
    (datetime.date, "date", datetime.date.isoformat),
    (datetime.time, "time", datetime.time.isoformat),
    (datetime.timedelta, "duration", lambda span: f"{span // datetime.timedelta(microseconds=1)}E-6"),
    (uuid.UUID, "uuid", str),
    (re.Pattern, "pattern", lambda pattern: str(pattern.pattern)),
    ((bytes, bytearray), "bytes", lambda data: data.decode("latin-1")),
    (io.BytesIO, "bytes", lambda stream: stream.getvalue().decode("latin-1")),
    (io.StringIO, "writer", io.StringIO.getvalue),
)


class Values:
    """A `handle` names an object from one message to the next. CompileLoop chooses the negative ones."""

    def __init__(self, packages: set[str], makers: dict[str, Any]) -> None:
        """`makers` are for the kinds that need the port's classes."""
        self._packages, self._makers = packages, makers
        self._held: dict[int, Any] = {}
        self._handles: dict[int, int] = {}

    def hold(self, value: object, handle: int | None = None) -> int:
        handle = self._handles.setdefault(id(value), handle or len(self._held) + 1)
        self._held[handle] = value
        return handle

    def make(self, told: Any) -> Any:
        if not isinstance(told, dict):
            return told
        kind, content = told["kind"], told["value"]
        if kind == "held":
            return self._filled(self._held[told["handle"]], content)
        if kind == "pair":
            return tuple(map(self.make, content))
        if kind in self._makers:
            made = self._makers[kind](told)
        else:
            made = _FROM_TEXT[kind](content) if kind in _FROM_TEXT else self._filled(_EMPTY[kind](), content)
        if "handle" in told:
            self.hold(made, told["handle"])
            self._held[told["handle"]] = made
        return made

    def describe(self, value: Any, depth: int = 0) -> Any:
        """Runs nothing of the port."""
        if value is None or type(value) in (bool, str):
            return value
        if type(value) is int:
            return value if value.bit_length() < _MOST_BITS else {"kind": "unknown", "value": "a huge number"}
        if type(value).__module__.partition(".")[0] in self._packages or id(type(value)) in self._handles:
            return self._object(value)
        told = self._plain(value, depth) or self._object(value)
        return {**told, "handle": self.hold(value)} if isinstance(value, _CHANGEABLE) else told

    def _plain(self, value: Any, depth: int) -> dict[str, Any] | None:
        for types, kind, text_of in _AS_TEXT:
            if isinstance(value, types):
                return {"kind": kind, "value": text_of(value)}
        if not isinstance(value, Collection):
            return None
        if depth > _DEEPEST or len(value) > _LONGEST:
            return {"kind": "unknown", "value": "a huge collection"}
        items = value.items() if isinstance(value, Mapping) else value
        kind = "map" if isinstance(value, Mapping) else "set" if isinstance(value, Set) else "list"
        described = [self.describe(item, depth + 1) for item in items]
        return {"kind": kind, "value": described, "isOrdered": not isinstance(value, (set, frozenset))}

    def _object(self, value: Any) -> dict[str, Any]:
        types = [f"{each.__module__}:{each.__qualname__}" for each in type(value).__mro__]
        name = value._name_ if isinstance(value, enum.Enum) else None
        plain = int.__int__(value) if isinstance(value, int) else None
        text = str.__str__(value) if isinstance(value, str) else None
        content = text if plain is None else plain
        return {"kind": "object", "value": content, "handle": self.hold(value), "types": types, "name": name}

    def _filled(self, held: Any, content: Any) -> Any:
        """In place. None leaves it as it is."""
        if isinstance(content, dict):
            for name, value in content.items():
                setattr(held, name, self.make(value))
        elif content is None:
            pass
        elif isinstance(held, (io.StringIO, io.BytesIO)):
            held.truncate(held.seek(0))
            held.write(content if isinstance(held, io.StringIO) else content.encode("latin-1"))
        else:
            items = (
                content.encode("latin-1") if isinstance(held, bytearray) else list(map(self.make, content))
            )
            held.clear()
            (held.update if isinstance(held, (set, dict)) else held.extend)(items)
        return held
