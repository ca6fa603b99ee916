"""Small expressions over some numbers, each with its weight."""

from collections.abc import Sequence
from itertools import combinations, permutations
from math import sqrt

_MOST_NUMBERS = 4
_WEIGHT = 0.2


def comparisons(numbers: Sequence[str]) -> list[tuple[str, float]]:
    pairs = combinations([*numbers[:_MOST_NUMBERS], "0"], 2)
    return _weighed([f"{a} {sign} {b}" for a, b in pairs for sign in ("<", "<=", "==", "!=", ">", ">=")])


def sums(numbers: Sequence[str]) -> list[tuple[str, float]]:
    some = numbers[:_MOST_NUMBERS]
    return _weighed(
        [*(f"{a} + {b}" for a, b in combinations(some, 2)), *(f"{a} - {b}" for a, b in permutations(some, 2))]
    )


def _weighed(texts: Sequence[str]) -> list[tuple[str, float]]:
    return [(text, _WEIGHT / sqrt(len(texts))) for text in texts]
