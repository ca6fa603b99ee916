"""Reads from a class file what the compiler does not tell: what its methods do, and their `@InlineMe`."""

import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from compileloop_lsp.languages.jvm.syntax.lexer import PRIMITIVES

_PRIMITIVES = dict(zip("ZBSCIJFDV", (*PRIMITIVES, "void"), strict=True))
# By tag, what follows it. Text has a length of its own.
_CONSTANTS = {3: "i", 4: "f", 5: "q", 6: "d", 15: "BH"} | dict.fromkeys((7, 8, 16, 19, 20), "H")
_CONSTANTS |= dict.fromkeys((9, 10, 11, 12, 17, 18), "HH")
_USES_CONSTANT = (18, 19, 20, *range(178, 188), 189, 192, 193, 197)
_OPERAND_BYTES = (
    dict.fromkeys((16, 18, *range(21, 26), *range(54, 59), 169, 188), 1)
    | dict.fromkeys((17, 19, 20, 132, *range(153, 169), *range(178, 185), 187, 189, 192, 193, 198, 199), 2)
    | {197: 3, 185: 4, 186: 4, 200: 4, 201: 4}
)
_SWITCHES, _WIDE = (170, 171), 196
_LOADS, _SHORT_LOADS = range(21, 26), range(26, 46)


class Reference(NamedTuple):
    """To a class, if it has no name, or else to a member."""

    owner: str
    name: str = ""
    parameters: tuple[str, ...] | None = None  # None for a field
    result: str = ""

    @property
    def key(self) -> str:
        """As `Symbol.key`."""
        return f"{self.owner}#{self.name}" + (
            "" if self.parameters is None else f"({','.join(self.parameters)})"
        )


class Instruction(NamedTuple):
    opcode: int
    operand: Reference | str | int | float | None

    @property
    def loaded_slot(self) -> int | None:
        """The local variable that it reads, if it reads one."""
        if self.opcode in _SHORT_LOADS:
            return (self.opcode - _SHORT_LOADS.start) % 4
        return self.operand if self.opcode in _LOADS and isinstance(self.operand, int) else None


@dataclass
class Method:
    code: list[Instruction] = field(default_factory=list)
    catches: bool = False
    annotations: dict[str, dict[str, Any]] = field(default_factory=dict)  # by simple name

    @property
    def references(self) -> list[Reference]:
        return [operand for _, operand in self.code if isinstance(operand, Reference)]


def methods_of(class_file: bytes) -> Mapping[str, Method]:
    """By key. Empty for a file that this cannot read."""
    try:
        return dict(_Reader(class_file).methods())
    except (struct.error, LookupError):
        return {}


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 8
        self._pool: dict[int, tuple[Any, ...]] = {}
        index, count = 1, self._number()
        while index < count:
            (tag,) = self._take("B")
            if tag == 1:
                self._pool[index] = tag, self._take(f"{self._number()}s")[0].decode(errors="replace")
            else:
                self._pool[index] = tag, *self._take(_CONSTANTS[tag])
            index += 2 if tag in (5, 6) else 1

    def methods(self) -> Iterator[tuple[str, Method]]:
        _, this, _, interfaces = self._take("4H")
        self._take(f"{interfaces}H")
        for is_method in (False, True):
            for _ in range(self._number()):
                flags, name, descriptor = self._take("3H")
                method = self._attributes()
                if is_method and not flags & 0x1000:  # a bridge has the key of what it calls
                    yield self._member(this, name, descriptor).key, method

    def _attributes(self) -> Method:
        method = Method()
        for _ in range(self._number()):
            name, length = self._take("HI")
            end = self._at + length
            if self._constant(name) == "Code":
                method.code = list(self._code(self._take("HHI")[2]))
                method.catches = bool(self._number())
            elif self._constant(name) in ("RuntimeVisibleAnnotations", "RuntimeInvisibleAnnotations"):
                method.annotations.update(self._annotation() for _ in range(self._number()))
            self._at = end
        return method

    def _code(self, length: int) -> Iterator[Instruction]:
        start = self._at
        while self._at < start + length:
            (opcode,) = self._take("B")
            if opcode in _SWITCHES:
                self._at += (start - self._at) % 4
                _, count = self._take("ii")
                entries = self._take("i")[0] - count + 1 if opcode == _SWITCHES[0] else 2 * count
                self._take(f"{entries}i")
            elif opcode == _WIDE:
                opcode, slot = self._take("BH")
                self._at += 2 * (opcode == 132)
                yield Instruction(opcode, slot)
                continue
            (operand,) = self._take(f"{_OPERAND_BYTES.get(opcode, 0)}s")
            if opcode in _USES_CONSTANT:
                yield Instruction(opcode, self._constant(int.from_bytes(operand[:2])))
            else:
                yield Instruction(
                    opcode, int.from_bytes(operand, signed=opcode in (16, 17)) if operand else None
                )

    def _annotation(self) -> tuple[str, dict[str, Any]]:
        name = _types(self._constant(self._number()))[0].rpartition(".")[2]
        return name, {self._constant(self._number()): self._value() for _ in range(self._number())}

    def _value(self) -> Any:
        tag = self._take("c")[0]
        if tag == b"[":
            return [self._value() for _ in range(self._number())]
        if tag == b"@":
            return self._annotation()
        return self._constant(self._take("HH" if tag == b"e" else "H")[-1])

    def _constant(self, index: int) -> Any:
        tag, first, *rest = self._pool[index]
        if tag == 7:
            return Reference(re.sub("[/$]", ".", self._constant(first)))
        if tag == 8:
            return self._constant(first)
        if tag in (9, 10, 11):
            return self._member(first, *self._pool[rest[0]][1:])
        return first if tag <= 6 else None

    def _member(self, owner: int, name: int, descriptor: int) -> Reference:
        *parameters, result = _types(text := self._constant(descriptor))
        taken = tuple(parameters) if text.startswith("(") else None
        return Reference(self._constant(owner).owner, self._constant(name), taken, result)

    def _number(self) -> int:
        return int(self._take("H")[0])

    def _take(self, form: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f">{form}", self._data, self._at)
        self._at += struct.calcsize(f">{form}")
        return values


def _types(descriptor: str) -> list[str]:
    return [
        (re.sub("[/$]", ".", name) or _PRIMITIVES[letter]) + "[]" * len(depth)
        for depth, name, letter in re.findall(r"(\[*)(?:L([^;]+);|([A-Z]))", descriptor)
    ]
