"""Which edit that passes the tests is what the user meant. benchmarks/evidence measures each kind of evidence."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from compileloop_lsp.core.runner import Line
from compileloop_lsp.core.text import plural
from compileloop_lsp.search.edits import Mutation
from compileloop_lsp.search.equivalence import mean_the_same
from compileloop_lsp.search.ranking import Merit
from compileloop_lsp.search.slips import Difference, Slip, slip_of

_EQUALITY = ("equals", "__eq__")


class Evidence(Enum):
    TAKES_BACK = auto()
    BOUNDARY = auto()
    KNOWN_SLIP = auto()


@dataclass(frozen=True, eq=False)
class Pass:
    """An edit under which the target passes, and no test that passed before fails."""

    mutation: Mutation
    merit: Merit

    @cached_property
    def slip(self) -> Slip | None:
        return slip_of(self.mutation)

    @cached_property
    def difference(self) -> Difference:
        return Difference.of(self.mutation)

    @property
    def takes_back(self) -> bool:
        return self.mutation.change.takes_back


class Finding(NamedTuple):
    """A repair has evidence, and a guess has none."""

    found: Pass
    evidence: Evidence | None
    reason: str  # a sentence that names the evidence, or what completes "This is a guess, because ..."


@dataclass(frozen=True)
class Searched:
    """What one search has found."""

    passes: Sequence[Pass]
    blamed: Collection[Line] = ()  # the lines of the user's change that broke the test, if it did
    is_finished: bool = True  # so that an edit without rivals has none


def findings(searched: Searched) -> list[Finding]:
    """Best first. At most the first is a repair."""
    passes = [found for found in searched.passes if not _is_half_a_way_back(found, searched.passes)]
    ranked = sorted(_distinct(passes), key=_rank)
    whole = [found for found in ranked if not found.merit.unexplained]
    for found in whole:
        rivals = [other for other in whole if other is not found]
        if evidence := _evidence(found, rivals, searched):
            doubt = (
                "taking back your edit passes too" if found.takes_back else "another edit has more evidence"
            )
            guesses = [Finding(other, None, doubt) for other in ranked if other is not found]
            return [Finding(found, evidence, _named(evidence, found)), *guesses]
    return [Finding(found, None, _doubt(found, len(whole) - 1, searched)) for found in ranked]


def _is_half_a_way_back(found: Pass, passes: Sequence[Pass]) -> bool:
    """Half of a rewritten formula is one that nobody wrote. It counts only if the whole old one does not pass."""
    return found.takes_back and any(
        other.takes_back
        and other.difference.spans_a_formula
        and other.mutation.shown_line == found.mutation.shown_line
        and other.difference.size > found.difference.size
        and other.merit.unexplained <= found.merit.unexplained
        for other in passes
    )


def _rank(found: Pass) -> tuple[int, bool, int, float]:
    """The code worked before the user's change, so to take back the least of it comes first."""
    taken_back = found.difference.size if found.takes_back else 0
    return found.merit.unexplained, not found.takes_back, taken_back, -found.merit.score


def _distinct(passes: Sequence[Pass]) -> list[Pass]:
    """Of several spellings of one repair, the one that evidence can speak for."""
    kept: list[Pass] = []
    for found in sorted(passes, key=lambda found: (not found.takes_back, not found.slip, _rank(found))):
        if not any(mean_the_same(found.mutation, other.mutation) for other in kept):
            kept.append(found)
    return kept


def _evidence(found: Pass, rivals: Sequence[Pass], searched: Searched) -> Evidence | None:
    if found.takes_back and _is_the_least_to_take_back(found, rivals):
        return Evidence.TAKES_BACK
    if _way_around(found, searched):
        return None
    if found.slip is Slip.BOUNDARY:
        # Edits that move a value across the boundary always pass too, and change far more cases.
        return None if any(other.slip or other.takes_back for other in rivals) else Evidence.BOUNDARY
    if rivals or not searched.is_finished:
        return None
    # How many tests it fixes is no evidence: any way around a crash fixes many.
    return Evidence.KNOWN_SLIP if found.slip else None


def _way_around(found: Pass, searched: Searched) -> str:
    """Why the edit may only make up for a fault that lies elsewhere."""
    mutation, member = found.mutation, found.mutation.member
    if searched.blamed and mutation.member_lines.isdisjoint(searched.blamed) and not found.takes_back:
        return "the test runs code that you changed, and this edits other code"
    if found.merit.behaviour.kills_code:
        return "it leaves code that no test reaches any more"
    if member and member.name in _EQUALITY:
        return "it may only change how the test compares"
    return ""


def _is_the_least_to_take_back(found: Pass, rivals: Sequence[Pass]) -> bool:
    """The rest of the change may be meant. So it is one place, and every other way back takes that and more."""
    line, size = found.mutation.shown_line, found.difference.size
    return found.difference.is_in_one_place and all(
        other.mutation.path == line[0] and line[1] in other.mutation.lines() and other.difference.size > size
        for other in rivals
        if other.takes_back
    )


def _named(evidence: Evidence, found: Pass) -> str:
    match evidence:
        case Evidence.TAKES_BACK:
            return "It takes back one place of your own change, and keeps the rest."
        case Evidence.BOUNDARY:
            return (
                "It changes only the case in which both sides are equal, and the failing test has that case."
            )
        case Evidence.KNOWN_SLIP:
            assert found.slip
            return f"It mends {found.slip.value}, and no other edit that was tried passes the tests."


def _doubt(found: Pass, rivals: int, searched: Searched) -> str:
    if found.merit.unexplained:
        return f"it leaves {plural(found.merit.unexplained, 'test')} of the same code failing"
    if found.takes_back and not found.difference.is_in_one_place:
        return "it takes back several of your edits, and you may have meant some of them"
    if rivals:
        return f"the tests cannot tell it from {plural(rivals, 'other edit')}"
    if not searched.is_finished:
        return "the time ran out before its rivals were tried"
    return _way_around(found, searched) or "nothing but the passing tests shows that it is what you meant"
