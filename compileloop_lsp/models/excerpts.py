"""Code and other text, as a model is shown it."""

import re
from collections.abc import Sequence
from itertools import groupby

from compileloop_lsp.core.clipping import safe_start
from compileloop_lsp.core.outline import Kind, Language
from compileloop_lsp.core.text import Lines, Span, printable
from compileloop_lsp.models.sources import Region, Sources

_LICENCE = re.compile(r"(?i)copyright|licen[sc]e")
_LONGEST_HEAD = 5000  # characters


def estimate_tokens(text: str) -> int:
    """On the high side for code, without the model's tokenizer."""
    return len(text.encode(errors="replace")) // 3 + 1


def documented(region: Region) -> Span:
    return Span(region.member.doc_start, region.span.end) if region.member else region.span


def excerpt(sources: Sources, path: str, spans: Sequence[Span], *, in_types: bool = True) -> str:
    """These parts of one file in its own order, inside the types that enclose them."""
    lines = sources.lines(path)
    if Span(0, len(lines.text)) in spans:
        # A reply takes the place of a whole script, but only of a class's members.
        start = 0 if sources.language.has_top_level_code else end_of_licence(sources.language, lines.text)
        return f"{path}:\n{fenced(sources, lines.text[start:])}"
    shown = list(spans)
    for span in spans if in_types else ():
        for owner in (
            member for member in sources.outline(path).around(span.start) if member.kind is Kind.TYPE
        ):
            shown.append(Span(owner.span.start, owner.header_end))
            if all(member.span.end < owner.span.end for member in owner.members[-1:]):  # its closing bracket
                shown.append(Span(owner.span.end, owner.span.end))
    numbers = sorted(
        {n for span in shown for n in range(lines.line_of(span.start), lines.line_of(span.end) + 1)}
    )
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    code = "\n\n".join(lines.text[lines.span(run[0]).start : lines.span(run[-1]).end] for run in runs)
    starts = ", ".join(str(run[0] + 1) for run in runs)
    return f"{path}, {'in parts, from lines' if runs[1:] else 'from line'} {starts}:\n{fenced(sources, code)}"


def imports_of(sources: Sources, path: str, most: int | None = None) -> list[Span]:
    """One span, or none."""
    head = sources.outline(path).of_kind(Kind.NAMESPACE, Kind.IMPORT)[:most]
    return [Span(head[0].span.start, head[-1].span.end)] if head else []


def signatures(sources: Sources, path: str, *, private: bool) -> str:
    code = sources.language.signatures(sources.text(path), private=private)
    return f"Signatures in {path}:\n{fenced(sources, code)}"


def code_line(text: str, offset: int) -> tuple[int, str]:
    """The number of the line, from one, and its code."""
    lines = Lines(text)
    span = lines.code_span(number := lines.line_of(offset))
    return number + 1, shorten(text[span.start : span.end], 300)


def fenced(sources: Sources, code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return "\n".join([fence + sources.language.name.lower(), re.sub(r"\r\n?", "\n", code).rstrip(), fence])


def shorten(text: str, limit: int) -> str:
    """Cut after a word, if one ends nearby."""
    if len(text) <= limit:
        return printable(text)
    space = max(text.rfind(mark, limit * 3 // 4, limit + 1) for mark in " \n")
    end = space if space > 0 else len(safe_start(text, limit))
    return printable(f"{text[:end]} [and {len(text) - end} more characters]")


def end_of_licence(language: Language, text: str) -> int:
    """Where the code starts, if the comments that open the file are a licence. Else 0."""
    code = next((token.start for token in language.tokens(text[:_LONGEST_HEAD]) if not token.is_comment), 0)
    return code if _LICENCE.search(text, 0, code) else 0
