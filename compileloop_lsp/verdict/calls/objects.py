"""Which object of the port stands for which of Java's, and which may be in another state than Java's was."""

import re
from collections.abc import Iterable

from compileloop_lsp.core.calls import Call, Member, Message, Value, parts_of, snake
from compileloop_lsp.verdict.calls.conventions import EXCEPTIONS, SPECIAL_METHODS
from compileloop_lsp.verdict.calls.meaning import kind_of
from compileloop_lsp.verdict.calls.script import Border
from compileloop_lsp.verdict.calls.wording import call_text, cut, shown, simple_name

UNKNOWN_ORIGIN = "its object came from a field, or by reflection"
_PLAIN_BASES = re.compile(r"java\.lang\.(?:Object|Enum|Record|Number)|.*(?:Exception|Error|Throwable)")
_NO_STAND_IN = {"java.util.Iterator", "java.lang.Iterable", "java.lang.CharSequence", "java.lang.Throwable"}
_PARAMETER = re.compile(r"\[*(?:L[^;]+;|\w)")
_LONGEST_STORY = 300


class NotReplayableError(Exception):
    pass


class Objects:
    """Of one history. Identities are Java's, and handles the port's."""

    def __init__(self, border: Border) -> None:
        self._border = border
        self.handles: dict[int, int] = {}
        self.known: dict[int, Value] = {}  # as the port was last given it, or seen to have it
        self.given: set[int] = set()  # made for the port, and not by it
        self._lost: dict[int, str] = {}  # why the port has none
        self._stories: dict[int, str] = {}
        self._groups: dict[int, list[int]] = {}  # those that met in a call, and so may share their state
        self._doubts: dict[int, str] = {}  # by a group's first
        self._made = 0

    def bind(self, wanted: Value, given: Value) -> None:
        self.handles[wanted["id"]], self.known[wanted["id"]] = given["handle"], wanted

    def counterpart_of(self, given: Value) -> Value:
        """Java's object for one of the port's, or None if it has not been seen before."""
        return next((self.known[each] for each, own in self.handles.items() if own == given["handle"]), None)

    def lose(self, value: Value, reason: str) -> None:
        for part in parts_of(value):
            self._lost.setdefault(part.get("id", -1), reason)

    def join(self, values: Iterable[Value]) -> str:
        """Gives the doubt about them, if there is one."""
        parts = [part for value in values for part in parts_of(value) if "id" in part]
        doubt = next(filter(None, map(self._doubt_of, parts)), "")
        met = (self._group(part["id"]) for part in parts if not part.get("constant"))
        groups = {group[0]: group for group in met}
        largest = max(groups.values(), key=len, default=[])
        for group in (each for each in groups.values() if each is not largest):
            largest += group
            self._groups.update(dict.fromkeys(group, largest))
        if doubt and largest:
            self._doubts.setdefault(largest[0], doubt)
        return doubt

    def doubt(self, values: Iterable[Value], reason: str) -> None:
        for part in (part for value in values for part in parts_of(value)):
            if "id" in part and not part.get("constant"):
                self._doubts.setdefault(self._group(part["id"])[0], reason)

    def doubt_all(self, reason: str) -> None:
        self.doubt(self.known.values(), reason)

    def for_port(self, value: Value) -> Value:
        """As `inside/call_values.py` makes it. Raises NotReplayableError."""
        kind = kind_of(value)
        if kind == "unknown":
            raise NotReplayableError(f"it takes {value['value']}")
        if kind == "error":
            return self.error(value["class"], value["value"])
        if not kind or "id" not in value:
            return {**value, "value": self._content(value)} if kind else value
        identity = value["id"]
        if identity in self.handles:
            return {"kind": "held", "handle": self.handles[identity], "value": self._news(value)}
        if kind == "object" and value["constant"] and value["constant"][0] in self._border.classes:
            return self.constant(value)
        if value["value"] is None or (kind == "object" and self._needs_making(value["class"])):
            raise NotReplayableError(self._lost.get(identity, UNKNOWN_ORIGIN))
        told = (
            self.stand_in(value["class"])
            if kind == "object"
            else {"kind": kind, "value": self._content(value)}
        )
        if kind == "bytes" and identity in self._border.changing:
            told["kind"] = "bytearray"
        self._made -= 1
        self.bind(value, {"handle": self._made})
        self.given.add(identity)
        return {**told, "handle": self._made}

    def forget_since(self, count: int) -> None:
        """What was made for a request that the port never took. `count` is how many handles there were."""
        while len(self.handles) > count:
            self.handles.popitem()

    def constant(self, value: Value) -> Message:
        owner, name = value["constant"]
        return {"kind": "constant", "class": owner, "value": [name, snake(name), snake(name).upper()]}

    def error(self, java: str, message: Value) -> Message:
        lineage = self._border.lineage(java)
        known = (n if n in self._border.classes else EXCEPTIONS.get(simple_name(n), [""])[0] for n in lineage)
        return {"kind": "error", "class": next(filter(None, known), "Exception"), "value": message}

    def stand_in(self, java: str) -> dict[str, Value]:
        lineage, base = self._border.lineage(java), self._border.facts(java).base
        if not _PLAIN_BASES.fullmatch(base) or not _NO_STAND_IN.isdisjoint(lineage):
            kind = next((name for name in lineage if name in _NO_STAND_IN), base)
            raise NotReplayableError(f"it takes the caller's own kind of {simple_name(kind)}")
        bases = [name for name in lineage if name in self._border.classes]
        methods = [self.method(each) for each in self._border.own_methods(java)]
        return {"kind": "stand-in", "class": java, "bases": bases, "value": methods}

    def method(self, member: Member) -> Message:
        """The ways in which Python may name it."""
        classes = self._border.classes
        mapped = (
            classes[n].methods.get(member.name) for n in self._border.lineage(member.owner) if n in classes
        )
        name = next((each for each in mapped if each and not each.startswith("__")), snake(member.name))
        count = len(parameters_of(member))
        is_accessor = re.match(r"(?:get|is)_." if count == 0 else r"set_.", name) and count <= 1
        bare = snake(name.partition("_")[2])
        names = [name, *([bare] if is_accessor else []), *([] if member.is_public else [f"_{name}"])]
        special = "" if member.is_static else SPECIAL_METHODS.get((member.name, count), "")
        is_lambda = member.owner not in classes
        return {"java": member.name, "names": names, "special": special, "is_lambda": is_lambda}

    def tell(self, call: Call) -> str:
        """The call in Python's terms, with how its objects came about. That is remembered for its result."""
        member, name = call.member, simple_name(call.member.owner)
        if not member.is_constructor:
            method = self.method(member)
            special = method["special"] if member.name in ("toString", "equals", "hashCode") else ""
            name = f"{shown(call.on, self.origin) if call.on else name}.{special or method['names'][0]}"
        text = call_text(name, call.arguments, self.origin)
        story = text if len(text) <= _LONGEST_STORY else f"...{text[-_LONGEST_STORY:]}"
        if call.on and (member.is_void or call.result == call.on):
            self._stories[call.on.get("id", -1)] = story
        elif kind_of(call.result) == "object":
            self._stories.setdefault(call.result["id"], story)
        return cut(text, 2 * _LONGEST_STORY)

    def origin(self, value: Value) -> str:
        return self._stories.get(value.get("id"), "")

    def _needs_making(self, java: str) -> bool:
        """Whether only a constructor of the port can give it its state."""
        lineage = self._border.lineage(java)
        end = lineage.index("java.lang.Object") if "java.lang.Object" in lineage else len(lineage)
        return any(map(self._border.is_ported, lineage[:end]))

    def _content(self, value: Value) -> Value:
        content = value["value"]
        return list(map(self.for_port, content)) if isinstance(content, list) else content

    def _news(self, value: Value) -> Value:
        """What the caller has changed in it since, or None."""
        before, content = self.known[value["id"]]["value"], value["value"]
        if content is None or content == before:
            return None
        if isinstance(content, dict):
            self.known[value["id"]] = {**value, "value": before | content}
            changed = (name for name in content if name in before and before[name] != content[name])
            return {snake(name): self.for_port(content[name]) for name in changed}
        self.known[value["id"]] = value
        return self._content(value)

    def _doubt_of(self, part: Message) -> str:
        base = self._border.facts(part.get("class", "")).base
        if not _PLAIN_BASES.fullmatch(base):
            return f"its object inherits from {simple_name(base)}, whose calls are not recorded"
        return self._doubts.get(self._group(part["id"])[0], "")

    def _group(self, identity: int) -> list[int]:
        return self._groups.setdefault(identity, [identity])


def parameters_of(member: Member) -> list[str]:
    return _PARAMETER.findall(member.descriptor[1 : member.descriptor.index(")")])
