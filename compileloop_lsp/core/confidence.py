"""How sure an offer is. A patch of several steps is as sure as the least sure of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum


class Level(IntEnum):
    SKELETON = 0  # it compiles, and throws where the user has yet to decide
    GUESS = 1  # passing the build would not show that it is what the user meant
    SURE = 2  # only this can be called verified


@dataclass(frozen=True, order=True)
class Confidence:
    level: Level
    doubt: str = field(default="", compare=False)  # completes "This is a guess, because ..."

    @property
    def is_guess(self) -> bool:
        return self.level is Level.GUESS

    @property
    def is_skeleton(self) -> bool:
        return self.level is Level.SKELETON


SURE = Confidence(Level.SURE)
SKELETON = Confidence(Level.SKELETON)


def doubted(doubt: str) -> Confidence:
    """A guess, or sure if there is no doubt."""
    return Confidence(Level.GUESS, doubt) if doubt else SURE


def least(confidences: Iterable[Confidence]) -> Confidence:
    """With the doubts of all."""
    all_ = [SURE, *confidences]
    doubts = dict.fromkeys(one.doubt for one in all_ if one.doubt)
    return Confidence(min(all_).level, "; ".join(doubts))
