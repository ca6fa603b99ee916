"""Finds what has become of each of many things, without comparing each with each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import islice
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)
_MOST_CANDIDATES = 12
_ALIKE = 0.6


class Index(Generic[T]):
    """Of things by their words."""

    def __init__(self, things: Iterable[T], words: Callable[[T], Iterable[str]]) -> None:
        self._by_word = defaultdict[str, dict[T, None]](dict)
        self._words = {thing: set(words(thing)) for thing in things}
        for thing, own in self._words.items():
            for word in own:
                self._by_word[word][thing] = None

    def near(self, words: Iterable[str]) -> list[T]:
        """A few of those that share its rarest words."""
        found: dict[T, None] = {}
        for word in sorted(set(words), key=lambda word: (len(self._by_word[word]), word)):
            found.update(dict.fromkeys(islice(self._by_word[word], _MOST_CANDIDATES)))
            if len(found) >= 2 * _MOST_CANDIDATES:
                break
        return list(found)

    def remove(self, thing: T) -> None:
        for word in self._words.pop(thing, ()):
            del self._by_word[word][thing]


def by_key(old: Iterable[T], new: Iterable[T], key: Callable[[T], object]) -> dict[T, T]:
    """One to one, in their order."""
    free = defaultdict[object, list[T]](list)
    for thing in reversed(list(new)):
        free[key(thing)].append(thing)
    return {thing: waiting.pop() for thing in old if (waiting := free.get(key(thing)))}


def likeness(first: Sequence[str], second: Sequence[str]) -> float:
    """From 0 to 1."""
    return 2 * (Counter(first) & Counter(second)).total() / (len(first) + len(second) or 1)


def by_likeness(old: Sequence[T], new: Sequence[T], words: Callable[[T], Sequence[str]]) -> dict[T, T]:
    """One to one, the most alike first. The first word is a name, which counts for as much as all the others."""

    def fit(was: T, now: T) -> float:
        return likeness(words(was)[1:], words(now)[1:]) + _ALIKE * (words(was)[0] == words(now)[0])

    index = Index(new, words)
    fits = [(fit(was, now), was, now) for was in old for now in index.near(words(was))]
    pairs: dict[T, T] = {}
    taken: set[T] = set()
    for score, was, now in sorted(fits, key=lambda each: -each[0]):
        if score >= _ALIKE and was not in pairs and now not in taken:
            pairs[was] = now
            taken.add(now)
    return pairs
