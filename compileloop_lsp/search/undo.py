"""The user's small edits, taken back. Their comments stay."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise
from typing import NamedTuple

from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.patch import changed_ranges
from compileloop_lsp.core.text import Lines, Span, newline_of
from compileloop_lsp.search.edits import Change
from compileloop_lsp.search.slips import lies_in_a_formula

_LONGEST = 3  # lines
_LONGEST_IN_PARTS = 40
_WEIGHT = 1.2
_WEIGHT_OF_A_PART = 1.5  # it keeps more of the user's work
_ASSIGNED = re.compile(r"\s*(\w+) = ")
_WORD = re.compile(r"\w+|[-+*/<>=!&|]+|.")


class _Line(NamedTuple):
    number: int
    code: str  # with its indentation, and without a comment at its end


def undone_edits(before: str, source: Lines, language: Language) -> Iterator[tuple[Change, range]]:
    """Each with the lines that it affects."""
    names = set(_WORD.findall(source.text))
    for change, lines in _ways_back(before, source, language):
        # A variable's old name, in its assignment alone, only switches that statement off.
        target = _ASSIGNED.match(change.text)
        if not target or target[1] in names or change.text.count(target[1]) > 1:
            yield change, lines


def _ways_back(before: str, source: Lines, language: Language) -> Iterator[tuple[Change, range]]:
    old, new = _code_lines(Lines(before), language), _code_lines(source, language)
    for was, now in changed_ranges([line.code for line in old], [line.code for line in new]):
        restored, edited = [line.code for line in old[was]], new[now]
        # Where only new lines came, taking them back would delete the user's work.
        if not restored:
            continue
        if max(len(restored), len(edited)) <= _LONGEST:
            if edited:
                yield _in_place_of(edited, restored, source), _around(edited)
                if _names([line.code for line in edited]).isdisjoint(_names(restored)):
                    yield _after(edited[-1], restored, source)  # the new lines are about something else
            elif now.start:
                yield _after(new[now.start - 1], restored, source)
        if max(len(restored), len(edited)) <= _LONGEST_IN_PARTS:
            yield from _line_by_line(edited, restored, source)


def _line_by_line(edited: list[_Line], restored: list[str], source: Lines) -> Iterator[tuple[Change, range]]:
    """A slip mostly stands among edits that are meant, so each line is compared with the one most like it."""
    became = {code: line for line in edited for code in get_close_matches(line.code, restored, n=1)}
    for code, line in became.items():
        indented = source.indent(line.number) + code.lstrip()
        if indented != line.code:
            for change in (*_parts(line, indented, source), _in_place_of([line], [indented], source)):
                yield change, _around([line])
    for above, code in pairwise(restored):
        if above in became and code not in became:
            yield _after(became[above], [code], source)
    for code, below in pairwise(restored):
        if below in became and code not in became:
            yield _before(became[below], code, source)


def _names(code: list[str]) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", " ".join(code)))


def _around(edited: list[_Line]) -> range:
    return range(edited[0].number - 1, edited[-1].number + 2)


def _after(line: _Line, restored: list[str], source: Lines) -> tuple[Change, range]:
    end, newline = source.span(line.number).end, newline_of(source.text)
    text = "".join(newline + code for code in restored)
    return Change(Span(end, end), text, _WEIGHT, takes_back=True), range(line.number, line.number + 2)


def _before(line: _Line, restored: str, source: Lines) -> tuple[Change, range]:
    start, text = source.span(line.number).start, restored + newline_of(source.text)
    return Change(Span(start, start), text, _WEIGHT, takes_back=True), _around([line])


def _in_place_of(edited: list[_Line], restored: list[str], source: Lines) -> Change:
    newline, first, last = newline_of(source.text), edited[0].number, edited[-1].number
    start, end = source.span(first).start, source.span(last).start + len(edited[-1].code)
    codes, waiting, lines = dict(edited), list(restored), list[str]()
    for number in range(first, last):
        rest = source.text[source.span(number).start + len(codes.get(number, "")) : source.span(number).end]
        if number in codes and len(waiting) > 1:
            lines.append(waiting.pop(0) + rest)
        elif rest.strip():
            lines.append(source.indent(number) + rest.strip())
    return Change(Span(start, end), newline.join([*lines, *waiting]), _WEIGHT, takes_back=True)


def _parts(edited: _Line, restored: str, source: Lines) -> Iterator[Change]:
    start, old, new = source.span(edited.number).start, _WORD.findall(restored), _WORD.findall(edited.code)
    ranges = changed_ranges(old, new)
    # One slip can make two differences, as two arguments do that changed places.
    pairs, halves = [], []
    for first, second in pairwise(ranges):
        was, now = (slice(one.start, other.stop) for one, other in zip(first, second, strict=True))
        between = [word for word in new[first[1].stop : second[1].start] if word.strip()]
        if is_exchange := sorted(old[was]) == sorted(new[now]):
            halves += [first, second]  # to take back only one would lose or double something
        if is_exchange or len(between) <= 1 or lies_in_a_formula(between):
            pairs.append((was, now))
    singles = [place for place in ranges if place not in halves]
    for was, now in [*singles, *pairs] if len(ranges) > 1 else ():
        text = "".join([*new[: now.start], *old[was], *new[now.stop :]])
        yield Change(Span(start, start + len(edited.code)), text, _WEIGHT_OF_A_PART, takes_back=True)


def _code_lines(lines: Lines, language: Language) -> list[_Line]:
    ends: dict[int, int] = {}
    for token in language.tokens(lines.text):
        if not token.is_comment and lines.text[token.start : token.end].strip():
            for number in lines.numbers(Span(token.start, token.end)):
                ends[number] = min(token.end, lines.span(number).end)
    return [_Line(number, lines.text[lines.span(number).start : end]) for number, end in ends.items()]
