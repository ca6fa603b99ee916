"""The project's own habits: which tokens follow which, and which names it uses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import log2
from posixpath import commonprefix

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.spelling import is_typo_of, words_of
from compileloop_lsp.languages.jvm.syntax.lexer import JavaToken, scan, spellings

_SAMPLE_CHARACTERS = 300_000
_ORDER = 3
Gram = tuple[str, ...]


class Corpus:
    """Learns from the files nearest to `home`, the broken ones among them."""

    def __init__(self, snapshot: Snapshot, layout: Layout, home: str) -> None:
        self.snapshot, self.layout = snapshot, layout
        self._paths = sorted(
            (path for path in snapshot.files if path.endswith(layout.source_suffix)),
            key=lambda path: (-len(commonprefix([path, home])), path),
        )
        self._uses: dict[str, Counter[str]] = {}
        self._grams = Counter[Gram]()
        self._names = Counter[str]()
        size = 0
        for path in self._paths:
            text = snapshot.text(path)
            tokens = scan(text)
            self._names.update(token.text for token in tokens if token.kind in ("name", "comment"))
            for stream in _streams(text, [token for token in tokens if token.kind != "comment"]):
                for length in range(1, _ORDER + 1):
                    self._grams.update(zip(*(stream[i:] for i in range(length)), strict=False))
            if (size := size + len(text)) > _SAMPLE_CHARACTERS:
                break

    def strangeness(self, before: str, after: str) -> float:
        """How many bits more surprising a snippet is after an edit. Negative if the edit makes it usual."""
        old, new = (Counter(_grams_of(text)) for text in (before, after))
        # The text before the edit is part of what was learnt, and must not vouch for itself.
        gained = sum(self._surprise(gram, 0) * count for gram, count in (new - old).items())
        lost = sum(self._surprise(gram, 1) * count for gram, count in (old - new).items())
        return (gained - lost) / 2

    def uses(self, name: str) -> Counter[str]:
        """How often each file of the whole project has this identifier."""
        if name not in self._uses:
            self._uses[name] = +Counter(
                {path: spellings(text).count(name) for path, text in self._texts.items() if name in text}
            )
        return self._uses[name]

    def is_tested(self, name: str) -> bool:
        return any(map(self.layout.is_test, self.uses(name)))

    def occurrences(self, name: str) -> int:
        """How often the learnt files have this identifier."""
        return self._names[name]

    def familiarity(self, name: str) -> int:
        """How often the rarest word of `name` occurs in names and comments."""
        return min((self._words[word] for word in words_of(name)), default=0)

    def is_typo(self, written: str, meant: str) -> bool:
        """Whether a new name is a slip, and not meant: it has a word of its own for one that is common here."""
        if not is_typo_of(written, meant):
            return False
        pairs = zip(words_of(written), words_of(meant), strict=False)
        return any(
            self._words[odd] <= 1 < self._words[usual] - self.occurrences(meant)
            for odd, usual in pairs
            if not odd.startswith(usual) and not usual.startswith(odd)  # as a plural does
        )

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {path: self.snapshot.text(path) for path in self._paths}

    @cached_property
    def _words(self) -> Counter[str]:
        words = Counter[str]()
        for name, count in self._names.items():
            for word in words_of(name):
                words[word] += count
        return words

    def _surprise(self, gram: Gram, own: int) -> float:
        chance = (max(self._grams[gram[-1:]] - own, 0) + 1) / (len(self._grams) + 100)
        for length in range(2, _ORDER + 1):
            seen = max(self._grams[gram[-length:]] - own, 0)
            chance = (seen + 3 * chance) / (max(self._grams[gram[-length:-1]] - own, seen) + 3)
        return -log2(chance)


def _grams_of(snippet: str) -> Iterator[Gram]:
    for stream in _streams(snippet, [token for token in scan(snippet) if token.kind != "comment"]):
        yield from zip(*(stream[i:] for i in range(_ORDER)), strict=False)


def _streams(text: str, tokens: Sequence[JavaToken]) -> tuple[list[str], list[str]]:
    """The tokens as written, and their shapes together with the space before each."""
    shapes, end = [], 0
    for token in tokens:
        gap = text[end : token.start]
        shapes.append(("\n" if "\n" in gap else " " if gap else "~") + _shape(token))
        end = token.end
    return [token.text for token in tokens], shapes


def _shape(token: JavaToken) -> str:
    if token.kind == "name":
        return "NAME" if token.text.isupper() else "Name" if token.text[0].isupper() else "name"
    return "literal" if token.is_literal else token.text
