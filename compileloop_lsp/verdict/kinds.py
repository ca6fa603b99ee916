"""What the judge can say of a patch."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.weakening import Weakening

MOST_REASONS = 10


class Kind(Enum):
    MET = "met"  # the whole build passes, with tests that ask no less
    PROGRESS = "progress"  # past the problem, with nothing regressed, but others remain
    REJECTED = "rejected"
    INCONCLUSIVE = "inconclusive"  # the build proves nothing, and would not for another patch


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    status: AttemptStatus
    reasons: tuple[str, ...] = ()
    # Tests and plugins that fail for no known reason. The likeliest cause is the patch.
    doubts: int = 0
    weakened: tuple[Weakening, ...] = ()
    notes: tuple[str, ...] = ()  # what the user should know of the tests, though it is no fault

    @property
    def holds(self) -> bool:
        return self.kind in (Kind.MET, Kind.PROGRESS)


def rejected(status: AttemptStatus, reasons: Sequence[str]) -> Verdict:
    more = [f"and {len(reasons) - MOST_REASONS} more"] if len(reasons) > MOST_REASONS else []
    return Verdict(Kind.REJECTED, status, (*reasons[:MOST_REASONS], *more))


def inconclusive(reason: str) -> Verdict:
    return Verdict(Kind.INCONCLUSIVE, AttemptStatus.BUILD_FAILED, (reason,))
