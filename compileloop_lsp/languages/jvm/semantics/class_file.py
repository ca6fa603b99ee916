"""Reads from a class file what the compiler does not tell: what its methods do, and their `@InlineMe`."""

import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from compileloop_lsp.core.class_file import ClassReader
from compileloop_lsp.languages.jvm.syntax.lexer import PRIMITIVES

_PRIMITIVES = dict(zip("ZBSCIJFDV", (*PRIMITIVES, "void"), strict=True))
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
        return dict(_Reader(class_file).methods_by_key())
    except (struct.error, LookupError):
        return {}


class _Reader(ClassReader):
    def methods_by_key(self) -> Iterator[tuple[str, Method]]:
        for flags, name, descriptor in self.methods():
            method = self._method()
            if not flags & 0x1000:  # a bridge has the key of what it calls
                yield self._member(self.this, name, descriptor).key, method

    def _method(self) -> Method:
        method = Method()
        for name in self.attributes():
            if name == "Code":
                method.code = list(self._code(self.take("HHI")[2]))
                method.catches = bool(self.number())
            elif name in ("RuntimeVisibleAnnotations", "RuntimeInvisibleAnnotations"):
                method.annotations.update(self._annotation() for _ in range(self.number()))
        return method

    def _code(self, length: int) -> Iterator[Instruction]:
        start = self.at
        while self.at < start + length:
            (opcode,) = self.take("B")
            if opcode in _SWITCHES:
                self.at += (start - self.at) % 4
                _, count = self.take("ii")
                entries = self.take("i")[0] - count + 1 if opcode == _SWITCHES[0] else 2 * count
                self.take(f"{entries}i")
            elif opcode == _WIDE:
                opcode, slot = self.take("BH")
                self.at += 2 * (opcode == 132)
                yield Instruction(opcode, slot)
                continue
            (operand,) = self.take(f"{_OPERAND_BYTES.get(opcode, 0)}s")
            if opcode in _USES_CONSTANT:
                yield Instruction(opcode, self._constant(int.from_bytes(operand[:2])))
            else:
                yield Instruction(
                    opcode, int.from_bytes(operand, signed=opcode in (16, 17)) if operand else None
                )

    def _annotation(self) -> tuple[str, dict[str, Any]]:
        name = _types(self._constant(self.number()))[0].rpartition(".")[2]
        return name, {self._constant(self.number()): self._value() for _ in range(self.number())}

    def _value(self) -> Any:
        tag = self.take("c")[0]
        if tag == b"[":
            return [self._value() for _ in range(self.number())]
        if tag == b"@":
            return self._annotation()
        return self._constant(self.take("HH" if tag == b"e" else "H")[-1])

    def _constant(self, index: int) -> Any:
        tag, first, *rest = self.pool[index]
        if tag == 7:
            return Reference(re.sub("[/$]", ".", self._constant(first)))
        if tag == 8:
            return self._constant(first)
        if tag in (9, 10, 11):
            return self._member(first, *self.pool[rest[0]][1:])
        return first if tag <= 6 else None

    def _member(self, owner: int, name: int, descriptor: int) -> Reference:
        *parameters, result = _types(text := self._constant(descriptor))
        taken = tuple(parameters) if text.startswith("(") else None
        return Reference(self._constant(owner).owner, self._constant(name), taken, result)


def _types(descriptor: str) -> list[str]:
    return [
        (re.sub("[/$]", ".", name) or _PRIMITIVES[letter]) + "[]" * len(depth)
        for depth, name, letter in re.findall(r"(\[*)(?:L([^;]+);|([A-Z]))", descriptor)
    ]
