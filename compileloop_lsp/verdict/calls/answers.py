"""The port can write to our channel, so an answer's form is checked before anything reads it."""

from compileloop_lsp.core.calls import Message, Value

_TEXTS = {"double", "decimal", "date", "time", "datetime", "duration", "uuid", "pattern", "bytes", "writer"}
_DEEPEST = 60


def is_well_formed(answer: Message) -> bool:
    match answer:
        case {"event": "returned", "value": value}:
            return _is_value(value)
        case {"event": "raised", "value": {"kind": "object"} as value, "messages": [*texts], "place": str()}:
            return _is_value(value) and all(isinstance(each, str) for each in texts)
        case {"event": "callback", "on": int(), "name": str(), "arguments": [*arguments]}:
            return all(map(_is_value, arguments))
        case {"event": "missing" | "unusable", "reason": str()}:
            return True
    return False


def _is_value(value: Value, depth: int = 0) -> bool:
    match value:
        case None | int() | str():
            return True
        case {"kind": "object", "value": None | int() | str(), "handle": int(), "name": None | str()}:
            types = value.get("types")
            return isinstance(types, list) and bool(types) and all(isinstance(each, str) for each in types)
        case {"kind": "list" | "set" | "map", "value": [*items], "isOrdered": bool()}:
            return depth < _DEEPEST and all(_is_value(item, depth + 1) for item in items)
        case {"kind": str(kind), "value": str()}:
            return kind in _TEXTS or kind == "unknown"
    return False
