"""Turns a file's bytes into text and back, without changing a byte that was not edited."""

import codecs
from dataclasses import dataclass

_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class Encoding:
    codec: str
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.codec)


def decode(data: bytes, declared: str) -> tuple[str, Encoding]:
    """Read `data` as an editor would. `declared` is the codec that the project names for its sources."""
    guesses = [Encoding(codec, bom) for bom, codec in _BOMS.items() if data.startswith(bom)]
    if declared.startswith("utf-16") and b"\0" in data:
        guesses.append(Encoding("utf-16-be" if declared == "utf-16" else declared))
    for encoding in (*guesses, Encoding("utf-8"), Encoding(declared)):
        try:
            text = data[len(encoding.bom) :].decode(encoding.codec)
        except UnicodeError:
            continue
        if encoding.encode(text) == data:
            return text, encoding
    return data.decode("latin-1"), Encoding("latin-1")


def new_file_encoding(declared: str) -> Encoding:
    return Encoding("utf-16-be", codecs.BOM_UTF16_BE) if declared == "utf-16" else Encoding(declared)
