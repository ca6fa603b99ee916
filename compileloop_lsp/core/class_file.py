"""What a class file says: which Java it is for, and which lines of which source hold its code."""

import struct
from collections.abc import Iterator
from io import BytesIO

_MAGIC = b"\xca\xfe\xba\xbe"
_MAJOR_OF_JAVA_0 = 44
_CONSTANT_SIZES = (0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2)
_UTF8, _LONG, _DOUBLE = 1, 5, 6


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
    stream, texts = BytesIO(data[8:]), {}
    index, count = 1, _number(stream)
    while index < count:
        tag = _number(stream, 1)
        texts[index] = stream.read(_number(stream) if tag == _UTF8 else _CONSTANT_SIZES[tag])
        index += 2 if tag in (_LONG, _DOUBLE) else 1

    def attributes(source: BytesIO, name: bytes) -> Iterator[BytesIO]:
        for _ in range(_number(source)):
            own, content = texts[_number(source)], source.read(_number(source, 4))
            if own == name:
                yield BytesIO(content)

    stream.read(6)
    stream.read(2 * _number(stream))
    lines = set[int]()
    for _ in ("fields", "methods"):
        for _member in range(_number(stream)):
            stream.read(6)
            for code in attributes(stream, b"Code"):
                code.read(4)
                code.read(_number(code, 4))
                code.read(8 * _number(code))
                for table in attributes(code, b"LineNumberTable"):
                    lines.update(line - 1 for _, line in struct.iter_unpack(">HH", table.read()[2:]))
    names = [texts[_number(name)] for name in attributes(stream, b"SourceFile")]
    return b"".join(names).decode(errors="replace"), lines


def _number(stream: BytesIO, size: int = 2) -> int:
    return int.from_bytes(stream.read(size))
