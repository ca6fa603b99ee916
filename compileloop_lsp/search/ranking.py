"""Orders patches that all pass the tests, in any language. About half of such patches are wrong."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from math import exp, log
from statistics import fmean

from compileloop_lsp.core.runner import Counts, Line

_TOKEN = re.compile(r"\w+|[<>=!+\-*/&|]=|&&|\|\||\+\+|--|\S")
_DRIFT_PENALTY = 3.0
_DEAD_CODE_PENALTY = 0.1
_REVIVAL_BONUS = 1.5


class Naturalness:
    """How much a line looks like the project's other code, by the runs of two and three tokens in it."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._seen = Counter(run for text in texts for line in text.splitlines() for run in _runs(line))

    def gain(self, before: str, after: str) -> float:
        """Between 1/2 and 2, and above 1 if `after` is the more usual. `before` is part of the project."""
        old, new = Counter(_runs(before)), Counter(_runs(after))

        def familiarity(runs: Collection[tuple[str, ...]]) -> float:
            return fmean(log(1 + min(max(self._seen[run] - old[run], 0), 3)) for run in runs) if runs else 0.5

        return exp((familiarity(new - old) - familiarity(old - new)) / 2)


@dataclass(frozen=True)
class Behaviour:
    """What a patch does to the paths that the tests take."""

    drift: float  # from 0, if every test that passed before runs as it did, to 1
    kills_code: bool  # some lines that ran before no longer run in any test
    revives_code: bool  # the reverse

    @classmethod
    def compare(
        cls, passing: Sequence[tuple[Counts, Counts]], before: Collection[Line], after: Collection[Line]
    ) -> "Behaviour":
        """`passing` has each passing test before and after. The other two are the nearby lines that any test ran."""
        drift = fmean(_distance(old, new) for old, new in passing) if passing else 0.0
        return cls(drift, bool(set(before) - set(after)), bool(set(after) - set(before)))


@dataclass(frozen=True)
class Merit:
    likelihood: float  # before any test ran: the line's suspicion, the kind of edit, its naturalness
    behaviour: Behaviour
    unexplained: int = 0  # tests that run the patched code and still fail

    @property
    def score(self) -> float:
        behaviour = self.behaviour
        return (
            self.likelihood
            * exp(-_DRIFT_PENALTY * behaviour.drift)
            * (_DEAD_CODE_PENALTY if behaviour.kills_code else 1)
            * (_REVIVAL_BONUS if behaviour.revives_code else 1)
        )


def _distance(old: Counts, new: Counts) -> float:
    lines = old.keys() | new.keys()
    differing = sum(old.get(line) != new.get(line) for line in lines)
    # Any other path counts for half, so that a long test does not hide a change.
    return 0.5 + 0.5 * differing / len(lines) if differing else 0.0


def _runs(line: str) -> list[tuple[str, ...]]:
    tokens = _TOKEN.findall(line)
    return [tuple(tokens[at : at + size]) for size in (2, 3) for at in range(len(tokens) - size + 1)]
