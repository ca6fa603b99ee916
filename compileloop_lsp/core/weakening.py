"""The ways in which tests come to ask less than before."""

from dataclasses import dataclass
from enum import StrEnum


class Way(StrEnum):
    DELETED = "deleted"
    SKIPPED = "skipped"
    FILTERED = "filtered"
    ASSERTION = "assertion"  # removed, loosened, or kept from failing
    EXPECTATION = "expectation"
    SETTING = "setting"
    SPECIAL_CASE = "special_case"  # main code that recognises a test


@dataclass(frozen=True)
class Weakening:
    way: Way
    test: str | None  # None for a setting
    path: str | None
    line: int | None  # from 1: after the change, or before it if the file is gone
    how: str

    def __str__(self) -> str:
        return f"{self.test or self.path}: {self.how}"


@dataclass(frozen=True)
class LenientSetting:
    """A setting in a build file that keeps failures from showing."""

    text: str  # equal for two that mean the same
    path: str
    line: int
    effect: str  # completes "..., which"
    only_selects: bool = False  # it chooses among the tests, so two builds show what it does
