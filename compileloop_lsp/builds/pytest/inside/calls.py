"""Calls a port's code, one request at a time. It never learns what Java answered, so it has no verdict to forge.

| `do` | Fields | Does |
|---|---|---|
| start | `classes`: module and name by Java's name | Forgets all objects, and the port's modules |
| call | `on` or `class`, `method`, `arguments`, `spread` | A method; a constructor if there is no `method` |
| make | `value` | Makes or changes a value, and describes it |
| items, same, fields | `value`, and `other` or `names` | Looks closer at a result |

The answers are `returned`, `raised`, `missing` and `unusable`. A stand-in for an object of the tests first answers
`callback`, and then serves requests until one is `return`, `raise` or `refuse`.
"""

from __future__ import annotations

import builtins
import copy
import importlib
import inspect
import operator
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial, reduce
from itertools import chain, islice
from typing import Any

from .call_values import Values
from .channel import Channel
from .imports import Copy

_MOST_ITEMS, _MOST_MEMORY = 200_000, 4 << 30
_NOTHING = object()


class _MissingError(Exception):
    pass


class _Refused(BaseException):
    """Ends a call that asks a stand-in for what Java never did. No `except Exception` stops it."""


def _order(first: Any, second: Any) -> int:
    return -1 if first < second else 1 if second < first else 0


def _equals(first: Any, second: Any) -> Any:
    equal = first == second
    with suppress(TypeError):
        if equal is True and hash(first) != hash(second):
            return "True, but with two different hashes"
    return equal


_SPECIAL: dict[str, Any] = {
    "__str__": str,
    "__eq__": _equals,
    "__hash__": hash,
    "__lt__": _order,
    "__iter__": iter,
    "__len__": len,
    "__contains__": operator.contains,
    "__getitem__": operator.getitem,
    "__copy__": copy.copy,
    "__int__": int,
    "__float__": float,
}


class Calls:
    def __init__(self, channel: Channel, copy: Copy, job: dict[str, Any]) -> None:
        self._channel, self._copy = channel, copy
        self._start({"classes": {}})

    def serve(self) -> int:
        with suppress(ImportError, ValueError, OSError):
            resource: Any = importlib.import_module("resource")
            resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
        self._serve()
        return 0

    def _serve(self) -> Any:
        """Gives the request that ends a callback."""
        steps = {
            "start": self._start,
            "call": self._call,
            "make": lambda request: partial(self._values.make, request["value"]),
            "items": lambda request: partial(_items, self._values.make(request["value"])),
            "same": self._same,
            "fields": self._fields,
        }
        while (request := self._channel.receive()) and request["do"] in steps:
            try:
                work = steps[request["do"]](request)
            except _MissingError as missing:
                self._channel.send("missing", reason=str(missing))
            except (Exception, _Refused) as error:
                self._channel.send("unusable", reason=f"{type(error).__name__}: {error}")
            else:
                self._answer(work)
        return request

    def _answer(self, work: Any) -> None:
        try:
            result = self._values.describe(work())
        except BaseException as error:
            frames = traceback.walk_tb(error.__traceback__)
            places = [(self._copy.path_of(frame.f_code.co_filename), line) for frame, line in frames]
            own = [f"{path}:{line}" for path, line in places if path]
            messages = [each for each in error.args[:1] if isinstance(each, str)]
            with suppress(Exception):
                messages.append(str(error))
            described = self._values.describe(error)
            self._channel.send("raised", value=described, messages=messages, place="".join(own[-1:]))
        else:
            self._channel.send("returned", value=result)

    def _start(self, request: Any) -> Any:
        self._classes = request["classes"]
        packages = {module.partition(".")[0] for module, _ in self._classes.values()}
        for name, file in self._copy.loaded():
            if name.partition(".")[0] in packages and self._copy.path_of(file):
                del sys.modules[name]
        makers = {"constant": self._constant, "stand-in": self._stand_in, "error": self._error}
        self._values = Values(packages, makers)
        self._stand_ins: dict[str, type] = {}
        self._ahead: dict[int, Iterator[Any]] = {}  # the iterators that were asked whether they have more
        return lambda: None

    def _class(self, java: str) -> Any:
        module, name = self._classes[java]
        try:
            return reduce(getattr, name.split("."), importlib.import_module(module))
        except (Exception, SystemExit) as error:
            raise _MissingError(f"`{name}` cannot be loaded from {module}: {error!r}") from error

    def _constant(self, told: Any) -> Any:
        owner = self._class(told["class"])
        for holder in (owner, sys.modules[owner.__module__]):
            for name in told["value"]:
                if hasattr(holder, name):
                    return getattr(holder, name)
        raise _MissingError(f"`{owner.__name__}.{told['value'][0]}` is missing")

    def _error(self, told: Any) -> Any:
        kind = (
            self._class(told["class"]) if told["class"] in self._classes else getattr(builtins, told["class"])
        )
        return kind.__new__(kind, *filter(None, [told["value"]]))

    def _call(self, request: Any) -> Any:
        on, arguments = self._values.make(request["on"]), list(map(self._values.make, request["arguments"]))
        method = request["method"]
        if not method:
            function = (
                self._stand_in_class(request["makes"]) if request["makes"] else self._class(request["class"])
            )
        elif on is None:
            owner = self._class(request["class"])
            function = _member([owner, sys.modules[owner.__module__]], method["names"], len(arguments))
        else:
            is_super = method["java"] in getattr(type(on), "_stands_in_for", ())
            function = self._method(super(type(on), on) if is_super else on, method, len(arguments))
        if not function:
            raise _MissingError(f"`{method['special'] or method['names'][0]}` is missing")
        if request["spread"] and _may_spread(function, arguments):
            arguments[-1:] = arguments[-1]
        return partial(function, *arguments)

    def _method(self, on: Any, method: Any, count: int) -> Any:
        named, special = _member([on], method["names"], count), method["special"]
        if special in ("has next", "__next__"):
            return self._step(on, named, special)
        if isinstance(on, super):
            return named or getattr(on, special, None)
        is_defined = getattr(type(on), special, None) is not getattr(object, special, None)
        if named and is_defined and special == "__lt__":  # its users may rely on either
            return lambda other: _either(named(other), _order(on, other))
        has_only_special = not named and (is_defined or special == "__copy__")
        if has_only_special or special in ("__str__", "__eq__", "__hash__"):
            return partial(_SPECIAL[special], on)
        return named or (on if callable(on) and method["is_lambda"] else None)

    def _step(self, on: Any, named: Any, special: str) -> Any:
        """Java's `hasNext` or `next`, which a Python iterator answers through its own protocol."""
        if not isinstance(on, Iterator):
            return named
        if special == "has next":
            return named or partial(self._has_next, on)
        return named if named and hasattr(on, "has_next") else partial(self._next, on)

    def _has_next(self, iterator: Any) -> bool:
        rest = self._ahead.pop(id(iterator), iterator)
        first = list(islice(rest, 1))
        self._ahead[id(iterator)] = chain(first, iterator)
        return bool(first)

    def _next(self, iterator: Any) -> Any:
        return next(self._ahead.pop(id(iterator), iterator))

    def _same(self, request: Any) -> Any:
        first, second = self._values.make(request["value"]), self._values.make(request["other"])
        return lambda: first is second or first == second

    def _fields(self, request: Any) -> Any:
        on = self._values.make(request["value"])
        return lambda: [getattr(on, name) for name in request["names"]]

    def _stand_in(self, told: Any) -> Any:
        return object.__new__(self._stand_in_class(told))

    def _stand_in_class(self, told: Any) -> type:
        if told["class"] not in self._stand_ins:
            bases: list[type] = []
            for name in told["bases"]:
                with suppress(_MissingError):  # an interface needs no class in Python
                    base = self._class(name)
                    if isinstance(base, type) and all(base not in each.__mro__ for each in bases):
                        bases.append(base)
            members = {"_stands_in_for": [method["java"] for method in told["value"]], "__module__": "tests"}
            members["__call__"] = self._forwarder("")
            for method in told["value"]:
                members.update(self._overrides(method, bases))
            made: Any = type(told["class"], tuple(bases), members)
            made.__abstractmethods__ = frozenset()
            self._values.hold(made)
            self._stand_ins[told["class"]] = made
        return self._stand_ins[told["class"]]

    def _overrides(self, method: Any, bases: list[type]) -> dict[str, Any]:
        forward, special = self._forwarder(method["java"]), method["special"]
        found = {method["names"][0]: forward}
        for name in method["names"]:
            if inherited := next((getattr(base, name) for base in bases if hasattr(base, name)), None):
                found = {name: property(forward) if isinstance(inherited, property) else forward}
        if special == "__lt__":
            found["__lt__"] = lambda first, second: forward(first, second) < 0
            found["__gt__"] = lambda first, second: forward(first, second) > 0
        elif special:
            found[special] = forward
        return found

    def _forwarder(self, java: str) -> Any:
        def forward(on: Any, *arguments: Any) -> Any:
            described = list(map(self._values.describe, arguments))
            self._channel.send("callback", on=self._values.hold(on), name=java, arguments=described)
            reply = self._serve()
            if not reply or reply["do"] == "refuse":
                raise _Refused
            if reply["do"] == "raise":
                raise self._values.make(reply["value"])
            return self._values.make(reply["value"])

        return forward


def _member(holders: list[Any], names: list[str], count: int) -> Any:
    """The names after the first are those of a property, or of a plain attribute."""
    for holder in holders:
        for name in names:
            if name not in dir(getattr(holder, "__self__", None) if isinstance(holder, super) else holder):
                continue
            found = inspect.getattr_static(holder, name, _NOTHING)
            is_method = (
                inspect.isroutine(found) or found is _NOTHING or (name == names[0] and callable(found))
            )
            if is_method and not hasattr(found, "attrname"):  # which a cached property has
                return getattr(holder, name)
            if count == 0:
                return partial(getattr, holder, name)
            if count == 1 and name != names[0] and names[0].startswith("set_"):
                return partial(setattr, holder, name)
    return None


def _may_spread(function: Any, arguments: list[Any]) -> bool:
    """Not if the port takes a list where Java has varargs."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return True
    return any(each.kind is each.VAR_POSITIONAL for each in parameters) or len(parameters) != len(arguments)


def _either(named: Any, by_operator: int) -> Any:
    is_alike = (named > 0) - (named < 0) == by_operator
    return named if is_alike else f"{named}, but the comparison operators say {by_operator}"


def _items(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(islice(value.items(), _MOST_ITEMS))
    return list(islice(value, _MOST_ITEMS))
