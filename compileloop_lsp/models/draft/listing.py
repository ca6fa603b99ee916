"""Errors, failures and lines of a draft, in as few tokens as tell them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.text import listed, plural
from compileloop_lsp.models.draft.draft import Draft
from compileloop_lsp.models.excerpts import shorten
from compileloop_lsp.models.feedback import item, values
from compileloop_lsp.models.sources import stem_of

_LONGEST_LINE = 400
_MOST_ERRORS = 150
_MOST_FAILURES_IN_FULL = 4
_MOST_FAILURES = 40
_MOST_FRAMES = 4


def numbered(draft: Draft, path: str, numbers: Iterable[int]) -> str:
    """These lines, counted from zero, each after its number as people count."""
    file, shown, last = draft.file(path), [], None
    for number in sorted({number for number in numbers if 0 <= number < len(file.lines)}):
        if last is not None and number > last + 1:
            shown.append("...")
        span, last = file.lines.span(number), number
        shown.append(f"{number + 1}|{shorten(file.shown[span.start : span.end], _LONGEST_LINE)}")
    return "\n".join(shown)


def line_of(draft: Draft, path: str, offset: int) -> int:
    """In the file as it is shown, where one mask may stand for several lines."""
    file = draft.file(path)
    return file.lines.line_of(file.shown_offset(offset))


def code_at(draft: Draft, path: str, offset: int) -> str:
    """The line's number and its code."""
    number, _, code = numbered(draft, path, [line_of(draft, path, offset)]).partition("|")
    return f"{number}|{code.strip()}"


def error_list(draft: Draft, errors: Sequence[Problem]) -> str:
    """Each message once, with all its places. They lie in the draft as it is now."""
    places = defaultdict[str, dict[str, dict[str, None]]](lambda: defaultdict(dict))
    for error in errors[:_MOST_ERRORS]:
        own_class = rf"\n\s+location: \w+ (?:[\w.]+\.)?{re.escape(stem_of(error.path or ''))}\b.*"
        message = re.sub(own_class, "", _own_words(error))  # the file tells that class
        own = places[shorten(message, 900)]
        if error.path and error.span and draft.may_read(error.path):
            own[error.path][code_at(draft, error.path, error.span.start)] = None
    lines = []
    for message, files in places.items():
        lines.append(item(message))
        for path, code in files.items():
            lines += [f"  {path}", *(f"    {line}" for line in code)]
    if later := errors[_MOST_ERRORS:]:
        names = list(dict.fromkeys(file_name(error.path or "") for error in later))
        lines.append(f"And {plural(len(later), 'more error')}, in {listed(names, 30)}.")
    return "\n".join(lines)


def failure_list(draft: Draft, failures: Sequence[Problem]) -> str:
    """Those that fail alike are told once."""
    alike = defaultdict[object, list[Problem]](list)
    for failure in failures:
        alike[failure.message, failure.expected, failure.actual].append(failure)
    groups, lines = list(alike.values()), []
    for rank, group in enumerate(groups[:_MOST_FAILURES]):
        names, first = listed([str(failure.test) for failure in group], 5), group[0]
        details = _details(draft, first) if rank < _MOST_FAILURES_IN_FULL else shorten(first.headline, 200)
        lines.append(item(f"{names}: {details}"))
    if later := sum(map(len, groups[_MOST_FAILURES:])):
        lines.append(f"And {plural(later, 'more failure')}.")
    return "\n".join(lines)


def _details(draft: Draft, failure: Problem) -> str:
    lines = [shorten(_own_words(failure), 1000), *values(failure)]
    frames = [(place.path, place.span) for place in failure.stack or failure.related if not place.suspect]
    for path, span in dict.fromkeys([*frames[:_MOST_FRAMES], (failure.path, failure.span)]):
        if path and span and draft.may_read(path):
            lines.append(f"at {file_name(path)}:{code_at(draft, path, span.start)}")
    for place in (place for place in failure.related if place.suspect and draft.may_read(place.path)):
        seen = f"   where {shorten(', '.join(place.values), 400)}" if place.values else ""
        lines.append(f"suspect {file_name(place.path)}:{code_at(draft, place.path, place.span.start)}{seen}")
    return "\n".join(lines)


def _own_words(problem: Problem) -> str:
    """What an upgrade did is the same for many, and is told once."""
    return problem.message.removesuffix(problem.upgrade).strip()
