"""Text, lines and positions. Offsets count code points; other units exist only at the edges."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

Units = Literal["utf-8", "utf-16", "utf-32"]

# javac and LSP agree on these three. str.splitlines also splits on form feeds and U+2028.
LINE_END = re.compile(r"\r\n|\r|\n")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True, order=True)
class Span:
    """A range of offsets, end exclusive."""

    start: int
    end: int

    def touches(self, other: "Span") -> bool:
        """Whether the two overlap or meet."""
        return self.start <= other.end and other.start <= self.end


def split_lines(text: str) -> list[str]:
    """The lines of `text`, each with its line ending."""
    return _LINE.findall(text)


def newline_of(text: str) -> str:
    """The line ending that `text` uses most."""
    endings = LINE_END.findall(text)
    return max(("\n", "\r\n", "\r"), key=endings.count)


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def storable(text: str) -> str:
    """Without halves of surrogate pairs, which can come out of JSON or a file's name, and which UTF-8 lacks."""
    return text.encode(errors="replace").decode()


def first_difference(one: str, other: str) -> int:
    """The offset at which two texts part, or 0 if they are the same."""
    return next((at for at, (a, b) in enumerate(zip_longest(one, other)) if a != b), 0)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(names: Sequence[str], most: int, separator: str = ", ") -> str:
    """As in "a, b and 3 more"."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return separator.join(names[:most]) + more


def width(text: str, units: Units) -> int:
    """The length of `text` in code units."""
    if units == "utf-32" or text.isascii():
        return len(text)
    if units == "utf-8":
        return len(text.encode("utf-8", "surrogatepass"))
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def offset_at(text: str, count: int, units: Units) -> int:
    """The offset that lies `count` code units into `text`, or its end."""
    if units == "utf-32" or text.isascii():
        return min(count, len(text))
    for offset, character in enumerate(text):
        count -= width(character, units)
        if count < 0:
            return offset
    return len(text)


class Lines:
    """Converts between offsets and zero-based lines and columns. Out-of-range input is clamped."""

    def __init__(self, text: str) -> None:
        self.text = text
        endings = list(LINE_END.finditer(text))
        self._starts = [0, *(ending.end() for ending in endings)]
        self._ends = [*(ending.start() for ending in endings), len(text)]

    def __len__(self) -> int:
        return len(self._starts)

    def line_of(self, offset: int) -> int:
        return max(bisect_right(self._starts, offset) - 1, 0)

    def numbers(self, span: Span) -> range:
        """Of the lines that it lies on."""
        return range(self.line_of(span.start), self.line_of(span.end) + 1)

    def span(self, line: int) -> Span:
        """The line without its ending."""
        line = min(max(line, 0), len(self) - 1)
        return Span(self._starts[line], self._ends[line])

    def code_span(self, line: int) -> Span:
        """The line without its indentation and trailing space."""
        whole = self.span(line)
        content = self.text[whole.start : whole.end]
        start = whole.end - len(content.lstrip())
        return Span(start, max(start, whole.start + len(content.rstrip())))

    def indent(self, line: int) -> str:
        return self.text[self.span(line).start : self.code_span(line).start]

    def reported(self, line: int | None, column: int | None, last: int | None, end: int | None) -> Span:
        """A range as parsers report it: counted from one, and with any part of it unknown."""
        if not column or column < 1:
            return self.code_span((line or 1) - 1)
        start = self.offset((line or 1) - 1, column - 1)
        stop = self.offset(last - 1, end - 1) if last and end else start
        return Span(start, stop if stop > start else min(start + 1, self.span((line or 1) - 1).end))

    def position(self, offset: int, units: Units = "utf-32") -> tuple[int, int]:
        line = self.line_of(offset)
        return line, width(self.text[self._starts[line] : min(offset, self._ends[line])], units)

    def offset(self, line: int, column: int, units: Units = "utf-32") -> int:
        if line >= len(self):
            return len(self.text)
        span = self.span(line)
        return span.start + offset_at(self.text[span.start : span.end], max(column, 0), units)


def without(text: str, span: Span) -> str:
    """Its lines go too, if nothing else stands on them."""
    lines = Lines(text)
    first, last = lines.line_of(span.start), lines.line_of(span.end)
    if (lines.code_span(first).start, lines.code_span(last).end) == (span.start, span.end):
        end = lines.span(last + 1).start if last + 1 < len(lines) else len(text)
        span = Span(lines.span(first).start, end)
    return text[: span.start] + text[span.end :]
