"""How long each module's tests take, which decides whether they run unasked."""

from collections.abc import Callable, Mapping, Set

from compileloop_lsp.core.protocols import QUICK_TEST_SECONDS
from compileloop_lsp.core.wording import option


class TestsAreSlow(Exception):
    """Tests that nobody asked for were cut short."""


class TestTimes:
    quick_seconds: float = QUICK_TEST_SECONDS

    def __init__(self, earlier: Mapping[str, float], keep: Callable[[Mapping[str, float]], None]) -> None:
        self._seconds, self._keep = dict(earlier), keep
        self._at_least = set(earlier)  # cut short, or measured before tests may have been added

    def record(self, seconds: Mapping[str, float], *, cut_short: Set[str] = frozenset()) -> None:
        if seconds:
            self._seconds.update(seconds)
            self._at_least = (self._at_least - seconds.keys()) | cut_short
            self._keep(self._seconds)

    @property
    def names(self) -> Set[str]:
        return self._seconds.keys()

    @property
    def total(self) -> float:
        return sum(self._seconds.values())

    def are_slow(self, *, without: Set[str] = frozenset()) -> bool:
        return sum(self._seconds[name] for name in self._seconds.keys() - without) > self.quick_seconds

    def were_brief(self, modules: Set[str]) -> bool:
        """So brief that a run which is not quick any more must be hanging."""
        known = modules <= self._seconds.keys() - self._at_least
        return known and sum(self._seconds[name] for name in modules) < self.quick_seconds / 4

    def must_hang(self, seconds: Mapping[str, float], finished: Set[str]) -> bool:
        """For tests that nobody asked for, and that have run so long. Raises TestsAreSlow if they may be just that."""
        if sum(seconds.values()) <= self.quick_seconds:
            return False
        if self.were_brief(seconds.keys()):
            return True
        self.record(seconds, cut_short=seconds.keys() - finished)
        raise TestsAreSlow

    def overdue(self, limit: float, *, cut_short: bool) -> str:
        """The limit that a run has met, in words, with the remedy."""
        if cut_short:
            remedy = "If they only need longer, check now."
            return f"{self.quick_seconds:g} s, far later than the tests used to end. {remedy}"
        return f"the time limit of {limit:g} s. If it only needs longer, raise {option('timeout')}."
