"""What the code may have been before the user's change. Every change holds edits that are meant."""

import random
from collections.abc import Collection, Iterator
from itertools import pairwise

from benchmarks.evidence.bugs import slips_in
from compileloop_lsp.core.outline import Kind, Language
from compileloop_lsp.core.patch import Edit, apply_edits
from compileloop_lsp.core.runner import Line
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, Span

_MEANT_EDITS = 2
_NEAREST = 8  # places, from which those are drawn


def histories(
    green: Snapshot, broken: Snapshot, language: Language, faulty: Line, ran: Collection[Line]
) -> Iterator[tuple[str, Snapshot]]:
    """`ran` has the lines that the failing test runs."""
    path, number = faulty
    chance = random.Random(broken.text(path))
    slip = _difference(green.text(path), broken.text(path))
    text = _before_meant_edits(green.text(path), slip, language, chance)
    if chance.random() < 0.5:
        text = _before_renaming(text, number, language, chance)
    yield "edited", green.with_texts({path: text})

    own = _function(broken.text(path), number, language)
    if own:
        yield "new", _before_writing(broken, path, own, language, chance)

    functions = {(file, _function(broken.text(file), line, language)) for file, line in ran}
    if others := sorted((file, span) for file, span in functions - {(path, own)} if span):
        file, span = chance.choice(others)
        yield (
            "old",
            _before_writing(broken, file, span, language, chance, spared=number if file == path else -1),
        )


def _before_writing(
    now: Snapshot, path: str, function: Span, language: Language, chance: random.Random, spared: int = -1
) -> Snapshot:
    """The user wrote `function`, and made other edits near it, but none in the line `spared`."""
    lines = now.lines(path)
    places = _places(lines, function, language)
    places = [edit for edit in places if not _lines(lines, edit.span).count(spared)]
    return now.with_texts({path: apply_edits(lines.text, [Edit("", function, ""), *_some(places, chance)])})


def _before_meant_edits(text: str, slip: Span, language: Language, chance: random.Random) -> str:
    """The user changed the logic on purpose beside the slip, which may be in the same line."""
    return apply_edits(text, _some(_places(Lines(text), slip, language), chance))


def _before_renaming(text: str, line: int, language: Language, chance: random.Random) -> str:
    function = _function(text, min(line, len(Lines(text)) - 1), language) or Span(0, 0)
    tokens = [token for token in language.tokens(text) if function.start <= token.start < function.end]
    assigned = {one.text for one, other in pairwise(tokens) if other.text == "="}
    if not (names := sorted(filter(str.isidentifier, assigned))):
        return text
    name = chance.choice(names)
    return apply_edits(text, [Edit("", Span(t.start, t.end), f"{name}0") for t in tokens if t.text == name])


def _places(lines: Lines, beside: Span, language: Language) -> list[Edit]:
    """Changes of logic outside `beside`, the nearest first."""
    tokens = [
        token for token in language.tokens(lines.text) if not token.is_comment and token.end > token.start
    ]
    edits = [Edit("", Span(start, end), new) for _, start, end, new in slips_in(lines, tokens)]
    outside = [edit for edit in edits if _are_apart(edit.span, beside)]
    return sorted(outside, key=lambda edit: abs(edit.span.start - beside.start))


def _some(places: list[Edit], chance: random.Random) -> list[Edit]:
    chosen: list[Edit] = []
    for edit in chance.sample(places[:_NEAREST], len(places[:_NEAREST])):
        if all(_are_apart(edit.span, other.span) for other in chosen):
            chosen.append(edit)
    return chosen[:_MEANT_EDITS]


def _are_apart(one: Span, other: Span) -> bool:
    return one.end < other.start or other.end < one.start


def _lines(lines: Lines, span: Span) -> range:
    return range(lines.line_of(span.start), lines.line_of(span.end) + 1)


def _function(text: str, line: int, language: Language) -> Span | None:
    around = language.outline(text).around(Lines(text).code_span(line).start)
    return next((member.span for member in around if member.kind is Kind.FUNCTION), None)


def _difference(text: str, other: str) -> Span:
    """The part of `text` from its first difference to its last."""
    shortest = min(len(text), len(other))
    head = next((at for at in range(shortest) if text[at] != other[at]), shortest)
    tail = next((at for at in range(shortest - head) if text[-1 - at] != other[-1 - at]), shortest - head)
    return Span(head, len(text) - tail)
