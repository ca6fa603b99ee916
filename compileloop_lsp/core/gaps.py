"""What the tests would not notice in some lines of main code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from compileloop_lsp.core.text import Span


class GapKind(StrEnum):
    NOT_RUN = "not_run"
    UNNOTICED = "unnoticed"


class GapsStatus(StrEnum):
    NONE = "NO_GAPS"
    GAPS = "GAPS"
    TESTS_WRITTEN = "TESTS_WRITTEN"
    AI_UNAVAILABLE = "AI_UNAVAILABLE"  # to write them
    NOT_LOOKED_FOR = "NOT_LOOKED_FOR"  # the tests fail, or cannot run


@dataclass(frozen=True)
class Gap:
    id: str  # the same for as long as its function's name and its line's text are
    path: str
    line: int  # from zero
    span: Span  # within that line
    kind: GapKind
    message: str  # one sentence
    edit: str | None = None  # the line as it was altered


@dataclass(frozen=True)
class Gaps:
    found: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()  # what was not looked at, and why
    is_complete: bool = True  # if not, to find none says nothing
    has_looked: bool = True  # not so if the tests fail, or cannot all be run


@dataclass(frozen=True)
class Spelling:
    """How a language writes what an alteration puts in."""

    true: str
    false: str
    null: str
    negated: str  # with `{}` for the condition
    no_statement: str
    trap: str  # a statement that fails whatever runs it
    # What a function could return instead, given its text before its name, and whether the value is a condition.
    blank_results: Callable[[str, bool], Sequence[str]]
