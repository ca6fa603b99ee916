"""Places a few statements that came without their member, where one run of lines clearly resembles them."""

from collections import Counter
from collections.abc import Iterable, Iterator

from compileloop_lsp.core.outline import words_of
from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.models.replies.members import ALIKE, FileEditor
from compileloop_lsp.models.replies.merge import likeness
from compileloop_lsp.models.replies.refusal import did_not_apply
from compileloop_lsp.models.sources import Region, Sources

_CLEAR_LEAD = 0.05  # of the best place over any other
_MOST_PLACES = 200


def place_fragment(code: str, regions: Iterable[Region], sources: Sources) -> list[Edit] | None:
    """None if it resembles nothing. Raises RefusedReplyError if it resembles two places."""
    words = words_of(code, sources.language)
    rough = sorted((run for region in regions for run in _runs(region, words, sources)), key=lambda r: -r[0])
    scored = [(likeness(own, words), path, span) for _, path, span, own in rough[:_MOST_PLACES]]
    scored = sorted((entry for entry in scored if entry[0] >= ALIKE), key=lambda entry: -entry[0])
    if not scored:
        return None
    best, path, span = scored[0]
    for score, other_path, other in scored[1:]:
        if best - score < _CLEAR_LEAD and not (other_path == path and other.touches(span)):
            raise did_not_apply("the reply's lines could replace more than one place; give the whole member")
    return list(FileEditor(sources, path).rewrite(span, code.strip("\n").rstrip()))


def _runs(region: Region, words: list[str], sources: Sources) -> Iterator[tuple[float, str, Span, list[str]]]:
    """Runs of whole lines that share enough tokens with `words`, whatever their order."""
    text = sources.text(region.path)
    lines, wanted = Lines(text), Counter(words)
    tokens = [
        token
        for token in sources.language.tokens(text)
        if region.span.start <= token.start < region.span.end and not token.is_comment
    ]
    starts = [
        index
        for index, token in enumerate(tokens)
        if index == 0 or lines.line_of(tokens[index - 1].end) < lines.line_of(token.start)
    ]
    for number, start in enumerate(starts):
        missing, shared, done = wanted.copy(), 0, start
        for stop in (*starts[number + 1 :], len(tokens)):
            if stop - start > 3 * len(words):
                break
            for token in tokens[done:stop]:
                shared += missing[token.text] > 0
                missing[token.text] -= 1
            done = stop
            if (bound := 2 * shared / (stop - start + len(words))) >= ALIKE:
                span = Span(tokens[start].start, tokens[stop - 1].end)
                yield bound, region.path, span, [token.text for token in tokens[start:stop]]
