"""Takes a model's version of some code, but keeps every line that it did not really change.

Models wrap and indent anew, and drop or add comments. The result has the tokens of the new code and,
wherever they are the same, the layout and comments of the old.
"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from compileloop_lsp.core.outline import Language, Token
from compileloop_lsp.core.patch import changed_ranges
from compileloop_lsp.core.text import LINE_END, split_lines


@dataclass(frozen=True)
class Style:
    """Of the file that is being edited."""

    newline: str
    step: str  # one level of indentation


@dataclass(frozen=True)
class _Line:
    """A line of code. A token that spans lines, such as a text block, makes them one."""

    above: str  # the blank lines and comments since the code before it
    text: str  # with its ending
    tokens: tuple[Token, ...]  # without comments; their offsets are into `text`
    opened: int  # how many blocks are open before it

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.tokens]

    @property
    def comment(self) -> str:
        """At its end, with the space before it."""
        return self.text[self.tokens[-1].end :].rstrip()

    @property
    def depth(self) -> int:
        return self.opened + min(self.tokens[0].nesting, 0)

    def cut_before(self, index: int) -> tuple["_Line", "_Line"]:
        head, tail, indent = self.tokens[:index], self.tokens[index:], indent_of(self.text)
        opened = self.opened + sum(token.nesting for token in head)
        return (
            _Line(self.above, self.text[: tail[0].start].rstrip() + "\n", head, self.opened),
            _Line(
                "", indent + self.text[tail[0].start :], _shifted(tail, len(indent) - tail[0].start), opened
            ),
        )


_Run = tuple[list[_Line], list[_Line], bool]  # old lines, new lines, and whether they hold the same code


def likeness(one: Sequence[str], other: Sequence[str]) -> float:
    """From 0 to 1."""
    return SequenceMatcher(None, one, other, autojunk=len(other) > 2000).ratio()


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def step_of(text: str) -> str:
    """The indentation that `text` adds for a level."""
    indents = [indent_of(line) for line in split_lines(text) if line.strip()[:1] not in ("", "*")]
    steps = Counter(b[len(a) :] for a, b in pairwise(indents) if b.startswith(a) and b != a)
    return min(steps, key=lambda step: (-steps[step], len(step)), default="    ")


def merge(old: str, new: str, language: Language, style: Style) -> str:
    """Both start with the indentation of their first line, and end without a line ending."""
    (was, tail), (now, _) = _lines(old + style.newline, language), _lines(new + "\n", language)
    runs = list(_runs(was, now))
    if _size(runs) > 2:  # where many lines are wrapped anew, common ones such as `}` pair up wrongly
        runs = min(runs, list(_without_rewrapping(was, now)), key=_size)
    kept = [pair for a, b, same in runs if same and len(a) == len(b) for pair in zip(a, b, strict=True)]
    seen = Counter((indent_of(b.text), indent_of(a.text)) for a, b in kept if a.depth == b.depth)
    indents = dict(pair for pair, _ in reversed(seen.most_common()))
    indents |= {indent_of(now[0].text): indent_of(was[0].text)} if was and now else {}
    writer = _Writer(indents, step_of(new), style)
    # A line that moves into or out of a block is indented anew, unless the old blocks were broken.
    is_sound = _left_open(old, language) == _left_open(new, language)
    parts = [
        writer.keep(a, b[0].depth - a[0].depth if is_sound else 0) if same else writer.replace(a, b, old)
        for a, b, same in runs
        if a or b
    ]
    merged = ("".join(parts) + tail).removesuffix(style.newline)
    if language.has_top_level_code and _blocks(merged, language) != _blocks(new, language):
        return indented(new, indent_of(old), language, style)  # the old layout would change the meaning
    return merged


def _left_open(code: str, language: Language) -> int:
    return sum(token.nesting for token in language.tokens(code))


def _blocks(code: str, language: Language) -> list[tuple[str, int]]:
    return [(token.text, token.nesting) for token in language.tokens(code) if not token.is_comment]


def indented(new: str, indent: str, language: Language, style: Style) -> str:
    """New code in the file's style, with its first line at `indent`."""
    lines, _ = _lines(new + "\n", language)
    writer = _Writer({indent_of(line.text): indent for line in lines[:1]}, step_of(new), style)
    return writer.replace([], lines, "").removesuffix(style.newline)


def _lines(text: str, language: Language) -> tuple[list[_Line], str]:
    """The lines of code, and what follows the last."""
    tokens = language.tokens(text)
    lines, above, start, at, depth = [], "", 0, 0, 0
    for ending in LINE_END.finditer(text):
        stop = at
        while stop < len(tokens) and tokens[stop].start < ending.start():
            stop += 1
        if stop > at and tokens[stop - 1].end > ending.start() and ending.end() < len(text):
            continue
        code = [token for token in tokens[at:stop] if not token.is_comment]
        if code:
            lines.append(_Line(above, text[start : ending.end()], _shifted(code, -start), depth))
            depth += sum(token.nesting for token in code)
        above = "" if code else above + text[start : ending.end()]
        start, at = ending.end(), stop
    return lines, above


def _runs(was: list[_Line], now: list[_Line]) -> Iterator[_Run]:
    done_old = done_new = 0
    for old, new in [*changed_ranges(_keys(was), _keys(now)), (slice(len(was), None), slice(len(now), None))]:
        kept = zip(was[done_old : old.start], now[done_new : new.start], strict=True)
        yield from (([a], [b], True) for a, b in kept)
        yield from _without_rewrapping(was[old], now[new])
        done_old, done_new = old.stop, new.stop


def _size(runs: list[_Run]) -> int:
    return sum(len(old) + len(new) for old, new, same in runs if not same)


def _keys(lines: list[_Line]) -> list[str]:
    """Lines that only close a block all look alike, except for how far they are indented."""
    step = _width(step_of("".join(line.text for line in lines)))
    levels = [_width(indent_of(line.text)) // step for line in lines]
    return [
        "\0".join(line.words) + " " * (level - levels[0] if line.depth < line.opened else 0)
        for line, level in zip(lines, levels, strict=True)
    ]


def _without_rewrapping(was: list[_Line], now: list[_Line]) -> Iterator[_Run]:
    """Splits differing lines wherever the same token starts a line in both."""
    old, new = ([word for line in lines for word in line.words] for lines in (was, now))
    old_starts = _starts(was)
    cuts, around_whole_lines = [(0, 0)], set[int]()
    for a, b, size in _matches(old, new, old_starts):
        own = [(a + k, b + k) for k in range(size + 1) if a + k in old_starts]
        cuts += own
        around_whole_lines.update(cut for _, cut in own if len(own) > 1)
    if len(now) < len(was):  # the model has joined lines
        now = list(_cut(now, around_whole_lines))
    new_starts = _starts(now)
    for (a, b), (c, d) in pairwise(dict.fromkeys(cut for cut in cuts if cut[1] in new_starts)):
        yield was[old_starts[a] : old_starts[c]], now[new_starts[b] : new_starts[d]], old[a:c] == new[b:d]


def _matches(old: list[str], new: list[str], line_starts: Container[int]) -> Iterator[tuple[int, int, int]]:
    """Where runs of equal tokens start in each, and their lengths."""
    a = b = 0
    for removed, added in changed_ranges(old, new):
        # Tokens that are only removed may fit in several places. Prefer the one where a line starts.
        slack = 0
        while (
            added.start == added.stop
            and removed.start - slack > a
            and removed.start - slack not in line_starts
        ):
            if old[removed.start - slack - 1] != old[removed.stop - slack - 1]:
                break
            slack += 1
        slack = slack if removed.start - slack in line_starts else 0
        yield a, b, removed.start - slack - a
        a, b = removed.stop - slack, added.stop - slack
    yield a, b, len(old) - a


def _starts(lines: list[_Line]) -> dict[int, int]:
    """From the number of tokens before a line to its index, and likewise for the end."""
    return {start: index for index, start in enumerate(accumulate((len(x.tokens) for x in lines), initial=0))}


def _cut(lines: list[_Line], cuts: set[int]) -> Iterator[_Line]:
    done = 0
    for line in lines:
        for cut in sorted(cut for cut in cuts if done < cut < done + len(line.tokens)):
            head, line = line.cut_before(cut - done)
            done = cut
            yield head
        done += len(line.tokens)
        yield line


def _shifted(tokens: Iterable[Token], by: int) -> tuple[Token, ...]:
    return tuple(token._replace(start=token.start + by, end=token.end + by) for token in tokens)


class _Writer:
    def __init__(self, indents: dict[str, str], their_step: str, style: Style) -> None:
        self._indents = indents  # from the model's to the file's
        self._their_step = _width(their_step)
        self._style = style

    def keep(self, lines: list[_Line], levels: int) -> str:
        text, step = "".join(line.above + line.text for line in lines), self._style.step
        return "".join(
            step * levels + line.removeprefix(step * -levels) if line.strip() else line
            for line in split_lines(text)
        )

    def replace(self, was: list[_Line], now: list[_Line], old_code: str) -> str:
        replaced = "".join(line.above + line.text for line in was).strip()
        parts, elsewhere = [], old_code.replace(replaced, "", 1)
        for index, line in enumerate(now):
            twin = was[index] if len(was) == len(now) else None
            indent, text = self._indent(indent_of(line.text)), line.text.rstrip()
            if twin and (twin.words[0], twin.depth) == (line.words[0], line.depth):
                indent = indent_of(twin.text)
            if twin:  # the model's own comment only tells of its change
                text = text[: line.tokens[-1].end] + twin.comment
            if twin or (was and index == 0):
                above = was[index].above
            elif line.above.strip() and line.above.strip() in elsewhere:
                above = ""  # it stays where it was
            else:
                above = self._moved(line.above, indent_of(line.text), indent)
            parts.append(above + self._moved(text + "\n", indent_of(line.text), indent))
        return "".join(parts)

    def _moved(self, text: str, theirs: str, ours: str) -> str:
        lines = (line.rstrip("\r\n") for line in split_lines(text))
        moved = (ours + line.removeprefix(theirs) if line.strip() else "" for line in lines)
        return "".join(line + self._style.newline for line in moved)

    def _indent(self, theirs: str) -> str:
        if not self._indents:
            return theirs
        known = min(
            self._indents, key=lambda k: (_width(k) > _width(theirs), abs(_width(k) - _width(theirs)))
        )
        levels, rest = divmod(_width(theirs) - _width(known), self._their_step)
        ours, step = self._indents[known], self._style.step
        return ours + step * levels + " " * rest if levels >= 0 else ours[: levels * len(step)]


def _width(indent: str) -> int:
    return len(indent.expandtabs(4))
