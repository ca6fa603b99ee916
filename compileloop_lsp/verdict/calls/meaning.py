"""Whether a value of the port means what Java's does."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, time
from decimal import Decimal

from compileloop_lsp.core.calls import Value, parts_of
from compileloop_lsp.verdict.calls.conventions import EXCEPTIONS
from compileloop_lsp.verdict.calls.script import Border
from compileloop_lsp.verdict.calls.wording import contrast, shown, simple_name

COLLECTIONS = ("list", "set", "map", "pair")
# Libraries of mathematics differ in the last bits, and Python has no float of 32 bits.
_TOLERANCE = {"double": 1e-12, "float": 1e-6}
_READERS: Mapping[str, Callable[[str], object]] = {
    "date": str,
    "time": time.fromisoformat,
    "datetime": datetime.fromisoformat,
    "duration": lambda text: int(Decimal(text) * 10**6),
    "uuid": str,
    "pattern": str,
}
_WITHOUT_IDENTITY = {*_TOLERANCE, *_READERS, "decimal"}
_ONLY_BY_NAME = {"NotImplementedError", "RecursionError"}  # these are RuntimeErrors too


class DiffersError(Exception):
    """Its text goes on from "gives"."""


@dataclass
class Comparison:
    """What one comparison leaves to do or to doubt. It raises DiffersError at the first difference."""

    border: Border
    handles: Mapping[int, int]  # by Java's identity, the port's objects that are known to stand for its own
    origin: Callable[[Value], str]
    pairs: list[tuple[Value, Value]] = field(default_factory=list)  # Java's and the port's, with an identity
    left_out: str = ""  # why some of it could not be compared

    def compare(self, wanted: Value, given: Value) -> None:
        with suppress(ValueError, ArithmeticError):  # a text that is not of its kind
            if self._agrees(wanted, given):
                return
        raise DiffersError(contrast(given, wanted, self.origin))

    def is_error_for(self, java: str, given: Value) -> bool:
        names = [simple_name(each) for each in given["types"]]
        lineage = self.border.lineage(java)
        if lineage[0] in self.border.classes:
            return self._has_class(java, given)
        for name in map(simple_name, lineage):
            if name in names and name not in ("Exception", "Error"):
                return True
            if accepted := EXCEPTIONS.get(name):
                is_other = names[0] in _ONLY_BY_NAME and names[0] not in accepted and name != "Throwable"
                return not is_other and not set(accepted).isdisjoint(names)
        return False

    def _agrees(self, wanted: Value, given: Value) -> bool:
        kind = kind_of(wanted)
        if not kind or kind in _WITHOUT_IDENTITY:
            return _is_same_value(wanted, given)
        if kind in ("unknown", "reader", "input"):
            self.left_out = f"it gives {wanted['value'] if kind == 'unknown' else 'a stream'}"
            return given is not None
        if kind == "error":
            return kind_of(given) == "object" and self.is_error_for(wanted["class"], given)
        if "id" in wanted and kind_of(given) and "handle" in given:
            self.pairs.append((wanted, given))
        return self._has_same_content(wanted, given)

    def _has_same_content(self, wanted: Value, given: Value) -> bool:
        kind = wanted["kind"]
        if kind == "object":
            return kind_of(given) == kind and self._is_same_object(wanted, given)
        if kind in COLLECTIONS:
            return kind_of(given) in COLLECTIONS and self._has_same_items(wanted, given)
        return bool(wanted["value"] == _text_of(kind, given))

    def _is_same_object(self, wanted: Value, given: Value) -> bool:
        if are_enum_members(wanted, given):
            has_its_name = given["name"].upper() == wanted["constant"][1].upper()
            return has_its_name and self._has_class(wanted["class"], given)
        if not self.border.is_ported(wanted["class"]) and wanted["id"] in self.handles:
            return bool(self.handles[wanted["id"]] == given["handle"])
        return self._has_class(wanted["class"], given)

    def _has_class(self, java: str, given: Value) -> bool:
        """The nearest ported class of each must be the same. Python needs no class for an interface."""
        by_name = {f"{each.module}:{each.name}": each.java for each in self.border.classes.values()}
        nearest = next((by_name[name] for name in given["types"] if name in by_name), None)
        if java not in self.border.classes:
            return nearest is None or nearest in self.border.lineage(java)
        ported = self.border.classes[java]
        is_hidden = "$" in java and nearest is None and "builtins:BaseException" not in given["types"]
        return nearest == java or is_hidden or given["types"][0].endswith(f":{ported.name}")

    def _has_same_items(self, wanted: Value, given: Value) -> bool:
        items, others = wanted["value"], given["value"]
        if (wanted["kind"] == "map") != (given["kind"] == "map"):
            return False
        if len(items) != len(others):
            counts = f"{len(others)} items, {shown(given)}, but Java gives {len(items)}"
            raise DiffersError(f"{counts}, {shown(wanted, self.origin)}")
        has_order = wanted.get("isOrdered", True) and len(items) > 1
        if has_order and not given["isOrdered"]:
            if wanted["kind"] != "set":
                raise DiffersError(f"a set, but Java gives {shown(wanted, self.origin)} in this order")
            self.left_out = "it gives a set in an order, which Python's has not"
        elif has_order or len(items) == 1:
            for index, (item, other) in enumerate(zip(items, others, strict=True)):
                if not self._agrees(item, other):
                    raise DiffersError(f"at [{index}] {contrast(other, item, self.origin)}")
            return True
        return self._match(items, others)

    def _match(self, items: Sequence[Value], others: Sequence[Value]) -> bool:
        """In any order."""
        left: dict[object, list[Value]] = {}
        for other in others:
            left.setdefault(_key(other), []).append(other)
        for item in sorted(items, key=lambda each: _key(each) is None):
            pools = [left.get(_key(item), [])] if _key(item) is not None else list(left.values())
            fitting = [
                (pool, n, c) for pool in pools for n, o in enumerate(pool) if (c := self._trial(item, o))
            ]
            if not fitting:
                raise DiffersError(f"no {shown(item, self.origin)} among its items, but Java does")
            same = [each for each in fitting if all(map(self._is_known, each[2].pairs))]
            pool, index, trial = (same or fitting)[0]
            if not same and len(fitting) > 1 and any(part["kind"] == "object" for part in parts_of(item)):
                self.left_out = "it gives objects in no order, so they cannot be told apart"
                continue  # and they stay in the pool, so that the last is as unsure
            del pool[index]
            self.pairs += trial.pairs
            self.left_out = self.left_out or trial.left_out
        return True

    def _is_known(self, pair: tuple[Value, Value]) -> bool:
        wanted, given = pair
        return (
            wanted["kind"] != "object"
            or bool(given["name"])
            or self.handles.get(wanted["id"]) == given["handle"]
        )

    def _trial(self, wanted: Value, given: Value) -> "Comparison | None":
        trial = Comparison(self.border, self.handles, self.origin)
        try:
            return trial if trial._agrees(wanted, given) else None
        except DiffersError:
            return None


def kind_of(value: Value) -> str:
    return value["kind"] if isinstance(value, dict) else ""


def are_enum_members(wanted: Value, given: Value) -> bool:
    """Then their names tell whether they are the same."""
    return bool(given["name"] and wanted["constant"] and wanted["constant"][0] == wanted["class"])


def _is_same_value(wanted: Value, given: Value) -> bool:
    kind = kind_of(wanted)
    if not kind:
        plain = given["value"] if kind_of(given) == "object" and wanted is not None else given
        return type(plain) is type(wanted) and plain == wanted
    if kind in _TOLERANCE:
        return _is_close(kind, float(wanted["value"]), given)
    if kind_of(given) != kind:
        return False
    if kind == "decimal":
        return _is_same_decimal(Decimal(wanted["value"]), Decimal(given["value"]))
    return _READERS[kind](wanted["value"]) == _READERS[kind](given["value"])


def _key(item: Value) -> object:
    """By which its counterpart can be looked up, if there is such a thing."""
    if kind_of(item) in ("pair", "list") and item["value"]:
        return _key(item["value"][0])
    return None if isinstance(item, dict) else item


def _is_close(kind: str, wanted: float, given: Value) -> bool:
    if type(given) is not int and kind_of(given) != "double":
        return False
    number = float(Decimal(given) if type(given) is int else given["value"])
    if kind == "double" and wanted.is_integer() and number.is_integer() and abs(wanted) <= 2**53:
        return number == wanted
    return (
        math.isnan(number) if math.isnan(wanted) else math.isclose(number, wanted, rel_tol=_TOLERANCE[kind])
    )


def _is_same_decimal(wanted: Decimal, given: Decimal) -> bool:
    return given.is_finite() and wanted == given and wanted.as_tuple().exponent == given.as_tuple().exponent


def _text_of(kind: str, given: Value) -> str | None:
    """Of what holds bytes or letters."""
    if kind in ("bytes", "output"):
        return given["value"] if kind_of(given) == "bytes" else None
    if kind_of(given) == "list" and all(isinstance(each, str) for each in given["value"]):
        return "".join(given["value"])
    if kind_of(given) == "writer":
        return str(given["value"])
    return given if isinstance(given, str) else None
