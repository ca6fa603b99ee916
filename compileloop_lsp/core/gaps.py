"""What the tests would not notice in some lines of main code."""

from dataclasses import dataclass
from enum import StrEnum

from compileloop_lsp.core.text import Span


class GapKind(StrEnum):
    NOT_RUN = "not_run"
    UNNOTICED = "unnoticed"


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
