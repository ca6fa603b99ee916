"""Finds known values in a text: whole, encoded, shortened or in part. The cost is linear in the text."""

import base64
import html
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import quote, quote_plus

from compileloop_lsp.core.secrets.signs import generated_parts
from compileloop_lsp.core.text import Span

_CUT = re.compile(r"\.{3,}|…|\*{2,}|•{2,}")
_WORD_EDGE = re.compile(r"\b|(?<=\W)(?=\W)|^|$")
_SHORTEST_END = 3  # characters that are left of a value beside a cut
_LONGEST_END = 2000
_STRETCH = 6  # characters in a row that a text must share with a credential
_LONG_STRETCH = 12  # or with another value, or with a credential where it has no digit
_NEEDS_NO_EDGES = 8  # a shorter value counts only as a word of its own


@dataclass(frozen=True)
class Secret:
    name: str  # of the variable or the setting
    value: str
    is_credential: bool  # then every part of it is secret


Found = tuple[Span, Secret]


class KnownValues:
    def __init__(self, secrets: Iterable[Secret]) -> None:
        self._forms: dict[str, Secret] = {}
        self._stretches: dict[str, Secret] = {}
        self._by_start, self._by_end = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for secret in sorted(secrets, key=lambda secret: not secret.is_credential):
            for form in _forms_of(secret):
                self._add(form, secret)

    def whole(self, text: str) -> Iterator[Found]:
        for form, secret in self._forms.items():
            end = 0
            while (start := text.find(form, end)) >= 0:
                end = start + len(form)
                if len(form) >= _NEEDS_NO_EDGES or _is_a_word(text, start, end):
                    yield Span(start, end), secret

    def parts(self, text: str) -> Iterator[Found]:
        yield from self._beside_cuts(text)
        yield from self._shared_stretches(text)

    def _add(self, form: str, secret: Secret) -> None:
        self._forms.setdefault(form, secret)
        self._by_start[form[:_SHORTEST_END]].append(form)
        self._by_end[form[-_SHORTEST_END:]].append(form)
        # Of a path or a sentence, even a long stretch turns up elsewhere.
        if secret.is_credential or not re.search(r"[\s/\\]", secret.value):
            for at in range(len(form) - _STRETCH + 1):
                self._stretches.setdefault(form[at : at + _STRETCH], secret)

    def _beside_cuts(self, text: str) -> Iterator[Found]:
        """What is left of a value that was shortened, as in `sk-ab...wxyz`."""
        edges = [0, *(edge for cut in _CUT.finditer(text) for edge in cut.span()), len(text)]
        for start, end in list(pairwise(edges))[::2]:
            if end < len(text):
                yield from self._start_of_a_value(text, max(start, end - _LONGEST_END), end)
            if start:
                yield from self._end_of_a_value(text, start, min(end, start + _LONGEST_END))

    def _start_of_a_value(self, text: str, first: int, end: int) -> Iterator[Found]:
        for start in range(first, end - _SHORTEST_END + 1):
            for form in self._by_start.get(text[start : start + _SHORTEST_END], ()):
                if _WORD_EDGE.match(text, start) and form.startswith(text[start:end]):
                    yield Span(start, end), self._forms[form]
                    return

    def _end_of_a_value(self, text: str, start: int, last: int) -> Iterator[Found]:
        for end in range(last, start + _SHORTEST_END - 1, -1):
            for form in self._by_end.get(text[end - _SHORTEST_END : end], ()):
                if _WORD_EDGE.match(text, end) and form.endswith(text[start:end]):
                    yield Span(start, end), self._forms[form]
                    return

    def _shared_stretches(self, text: str) -> Iterator[Found]:
        known, runs = self._stretches, list[list[int]]()
        if not known:
            return
        for at in [at for at in range(len(text)) if text[at : at + _STRETCH] in known]:
            if runs and at <= runs[-1][1]:
                runs[-1][1] = at + _STRETCH
            else:
                runs.append([at, at + _STRETCH])
        for start, end in runs:
            secret = known[text[start : start + _STRETCH]]
            has_a_digit = any(map(str.isdigit, text[start:end]))
            if end - start >= _LONG_STRETCH or (secret.is_credential and has_a_digit):
                yield Span(start, end), secret


def _is_a_word(text: str, start: int, end: int) -> bool:
    """Also after a line break that is spelt `\\n`."""
    before = "" if text[max(start - 2, 0) : start] == "\\n" else text[max(start - 1, 0) : start]
    return not before.isalnum() and not text[end : end + 1].isalnum()


def _forms_of(secret: Secret) -> list[str]:
    """The ways in which a program may print it."""
    value = secret.value
    data = value.encode(errors="replace")
    forms = [value, repr(value)[1:-1], repr(data)[2:-1], json.dumps(value)[1:-1], html.escape(value)]
    forms += [quote(data), quote(data, safe=""), quote_plus(data)]
    if len(data) >= _STRETCH:
        forms += [data.hex(), *_in_base64(data)]
    if secret.is_credential:
        forms += [value.lower(), value.upper()]
    if secret.is_credential and generated_parts(value):
        forms += [value[-4:], value[-5:]]  # by which servers name a key
    return list(dict.fromkeys(forms))


def _in_base64(data: bytes) -> Iterator[str]:
    """By itself, and at each of the three offsets that it can have within longer data."""
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).decode()
        for offset in range(3):
            first, last = (8 * offset + 5) // 6, 8 * (offset + len(data)) // 6  # they depend on nothing else
            yield encode(bytes(offset) + data).decode()[first:last]
