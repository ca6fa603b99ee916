"""Values and calls in a few words, as Python would write them."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile

from compileloop_lsp.core.calls import Value

_LONGEST, _MOST_ITEMS = 120, 8
_BRACKETS = {"list": "[]", "set": "{}", "map": "{}", "pair": "()"}


def simple_name(name: str) -> str:
    """Of a class in either language."""
    return re.split(r"[.:$](?=[^\d.])", name)[-1]


def shown(value: Value, origin: Callable[[Value], str] = lambda value: "") -> str:
    """`origin` may know how an object was made."""
    if not isinstance(value, dict):
        return cut(repr(value))
    kind, content = value["kind"], value["value"]
    if kind in _BRACKETS:
        items = [shown(item, origin) for item in content[:_MOST_ITEMS]]
        if len(content) > _MOST_ITEMS:
            items.append("...")
        if kind == "map":
            items = [re.sub(r"^\((.*?), (.*)\)$", r"\1: \2", item) for item in items]
        return cut(", ".join(items)).join(_BRACKETS[kind])
    if kind == "object":
        name = simple_name(value.get("class") or value["types"][0])
        member = value.get("name") or (value.get("constant") or [None])[-1]
        return f"{name}.{member}" if member else origin(value) or f"<{name}>"
    return str(content) if kind in ("double", "float", "unknown") else f"{kind}({cut(repr(content))})"


def contrast(given: Value, wanted: Value, origin: Callable[[Value], str]) -> str:
    if isinstance(given, str) and isinstance(wanted, str) and max(len(given), len(wanted)) > _LONGEST:
        alike = sum(takewhile(bool, map(str.__eq__, given, wanted)))
        start = max(alike - _LONGEST // 4, 0)
        gap = "..." if start else ""  # by which the filter knows the rest of a secret
        own, java = (shown(gap + text[start:]) for text in (given, wanted))
        return f"{own} from character {start} on, but Java gives {java}"
    return f"{shown(given)}, but Java gives {shown(wanted, origin)}"


def cut(text: str, longest: int = _LONGEST) -> str:
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def call_text(target: str, arguments: Sequence[Value], origin: Callable[[Value], str]) -> str:
    return f"{target}({', '.join(shown(each, origin) for each in arguments)})"
