"""The values that a failing test sees on its suspect lines."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from compileloop_lsp.core.patch import Edit, apply_edits
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.runner import Overlay, Test
from compileloop_lsp.core.secrets.filter import shown_value
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.search.baseline import WatchedRunner
from compileloop_lsp.search.edits import Edits

_MOST_PER_LINE = 4
_LONGEST = 60


def with_probes(text: str, spans: Sequence[Span], function: str) -> str:
    """Each of these expressions is passed through `function`, after its position in `spans`."""
    outer_first = sorted(enumerate(spans), key=lambda item: -item[1].end)
    opening = [Edit("", Span(span.start, span.start), f"{function}({at}, ") for at, span in outer_first]
    return apply_edits(text, [*(Edit("", Span(span.end, span.end), ")") for span in spans), *opening])


async def with_values(
    failure: Problem, test: Test, edits: Edits[Overlay], watched: WatchedRunner[Overlay], snapshot: Snapshot
) -> Problem:
    """Runs `test` once for each file that has suspects."""
    places, limits = list(failure.related), watched.runner.limits
    for path in {place.path for place in places if place.suspect}:
        lines = snapshot.lines(path)
        own = {lines.line_of(p.span.start): at for at, p in enumerate(places) if p.suspect and p.path == path}
        if probe := await edits.probe(path, own.keys()):
            results = await watched.run(
                {test: limits.hanging if failure.kind else limits.failing}, probe.overlay
            )
            seen = {probe.expressions[number]: value for number, value in results[test].seen.items()}
            for line, at in own.items():
                on_line = (
                    span for span in probe.expressions if span in seen and lines.line_of(span.start) == line
                )
                places[at] = replace(places[at], values=_shown(on_line, seen, lines))
    return replace(failure, related=tuple(places))


def _shown(spans: Iterable[Span], seen: Mapping[Span, str], lines: Lines) -> tuple[str, ...]:
    def is_a_link(span: Span) -> bool:
        """A step on the way to another value says little, unless it is missing."""
        return lines.text.startswith(".", span.end) and seen[span] not in ("null", "None")

    values = {
        name: shown_value(name, seen[span])
        for span in sorted(spans, key=lambda span: (is_a_link(span), span))
        if len(name := lines.text[span.start : span.end]) <= _LONGEST
    }
    return tuple(f"{name} = {_shortened(value)}" for name, value in values.items())[:_MOST_PER_LINE]


def _shortened(value: str) -> str:
    return value if len(value) <= _LONGEST else value[: _LONGEST - 1] + "…"
