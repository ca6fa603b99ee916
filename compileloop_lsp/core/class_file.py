"""What a class file says: which Java it is for, and which lines of which source hold its code."""

import struct
from collections.abc import Iterator
from typing import Any

_MAGIC = b"\xca\xfe\xba\xbe"
_MAJOR_OF_JAVA_0 = 44
_UTF8, _LONG, _DOUBLE = 1, 5, 6
# By tag, what follows it. Text has a length of its own.
_CONSTANTS = {3: "i", 4: "f", 5: "q", 6: "d", 15: "BH"} | dict.fromkeys((7, 8, 16, 19, 20), "H")
_CONSTANTS |= dict.fromkeys((9, 10, 11, 12, 17, 18), "HH")


class ClassReader:
    """Goes through a class file once. If that is damaged, it raises LookupError or struct.error."""

    def __init__(self, data: bytes) -> None:
        self._data, self.at = data, 8
        self.pool: dict[int, tuple[Any, ...]] = {}  # each constant's tag, and its values
        index, count = 1, self.number()
        while index < count:
            (tag,) = self.take("B")
            if tag == _UTF8:
                self.pool[index] = tag, self.take(f"{self.number()}s")[0].decode(errors="replace")
            else:
                self.pool[index] = tag, *self.take(_CONSTANTS[tag])
            index += 2 if tag in (_LONG, _DOUBLE) else 1
        _, self.this, _, interfaces = self.take("4H")
        self.take(f"{interfaces}H")

    def methods(self) -> Iterator[tuple[int, int, int]]:
        """The flags, name and descriptor of each. The caller must go through its attributes."""
        for _field in range(self.number()):
            self.take("3H")
            list(self.attributes())
        for _method in range(self.number()):
            yield self.take("3H")

    def attributes(self) -> Iterator[str]:
        """The name of each. The caller may read as much of it as it needs."""
        for _ in range(self.number()):
            name, length = self.take("HI")
            end = self.at + length
            yield self.pool[name][1]
            self.at = end

    def number(self) -> int:
        return int(self.take("H")[0])

    def take(self, form: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f">{form}", self._data, self.at)
        self.at += struct.calcsize(f">{form}")
        return values


def java_release(data: bytes) -> int | None:
    """The first eight bytes are enough. None if it is no class file."""
    return int.from_bytes(data[6:8]) - _MAJOR_OF_JAVA_0 if data.startswith(_MAGIC) else None


def source_name(data: bytes) -> str:
    """Empty if it names none, or is damaged."""
    try:
        return code_lines(data)[0]
    except (LookupError, struct.error):
        return ""


def code_lines(data: bytes) -> tuple[str, set[int]]:
    """The source's file name, and line numbers from zero."""
    reader, lines = ClassReader(data), set[int]()
    for _ in reader.methods():
        for name in reader.attributes():
            if name == "Code":
                lines.update(_lines_of_code(reader))
    names = [reader.pool[reader.number()][1] for name in reader.attributes() if name == "SourceFile"]
    return "".join(map(str, names)), lines


def _lines_of_code(reader: ClassReader) -> Iterator[int]:
    _, _, length = reader.take("HHI")
    reader.at += length
    handlers = reader.number()
    reader.at += 8 * handlers
    for name in reader.attributes():
        if name == "LineNumberTable":
            yield from (line - 1 for line in reader.take(f"{2 * reader.number()}H")[1::2])
