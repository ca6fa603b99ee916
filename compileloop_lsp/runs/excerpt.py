"""Cuts a log to a size, and keeps what explains a failure."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

_TROUBLE = re.compile(r"ERROR|FAIL|Exception|Error\b|error:|Caused by|Traceback|^E  |^e: ")
_NUMBER = re.compile(r"\d+")
_LINES_AFTER = 8  # a message's further lines, and the top of its stack
_LONGEST_LINE = 1000
_ROOM_FOR_A_GAP = 40  # bytes of the line that says how much was left out


def excerpt(log: str, most_bytes: int, clues: Sequence[str] = ()) -> str:
    """The start, the end, the lines that hold one of `clues`, and then each other kind of error line once."""
    if _size(log) <= most_bytes:
        return log
    lines = [_shortened(line) for line in log.splitlines()]
    everything = range(len(lines))
    named = (at for at in everything if any(clue in lines[at] for clue in clues))
    troubled = (at for at in everything if _TROUBLE.search(lines[at]))
    kept, room = set[int](), most_bytes - _ROOM_FOR_A_GAP

    def keep(wanted: Iterable[int], share: int) -> None:
        nonlocal room
        for at in (at for at in wanted if at not in kept):
            size = _size(lines[at]) + 1 + (0 if {at - 1, at + 1} & kept else _ROOM_FOR_A_GAP)
            if (share := share - size) < 0:
                return
            kept.add(at)
            room -= size

    keep(reversed(everything), room // 4)
    keep(everything, room // 10)
    keep(chain(_passages(lines, named), _passages(lines, troubled)), room)
    keep(reversed(everything), room)
    return "".join(_with_gaps(lines, sorted(kept)))


def _passages(lines: Sequence[str], starts: Iterable[int]) -> Iterator[int]:
    """A program that logs the same error in a loop must not crowd out the others."""
    seen = set[str]()
    for start in starts:
        if (kind := _NUMBER.sub("", lines[start])) not in seen:
            seen.add(kind)
            yield from range(start, min(start + 1 + _LINES_AFTER, len(lines)))


def _with_gaps(lines: Sequence[str], kept: Sequence[int]) -> Iterator[str]:
    done = 0
    for at in (*kept, len(lines)):
        if at > done:
            yield f"[{at - done:,} lines left out]\n"
        if at < len(lines):
            yield lines[at] + "\n"
        done = at + 1


def _shortened(line: str) -> str:
    half = _LONGEST_LINE // 2
    return line if len(line) <= _LONGEST_LINE else f"{line[:half]}…{line[-half:]}"


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
