"""How a fix is declared, in any language: a function, marked with the set that it belongs to."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Generic, Self, TypeVar

from compileloop_lsp.core.confidence import SURE, Confidence
from compileloop_lsp.core.patch import Edit

_Trigger = TypeVar("_Trigger", bound=str)
_Function = TypeVar("_Function", bound=Callable[..., Iterator[object]])


@dataclass(frozen=True)
class Fix:
    summary: str  # an imperative sentence without its full stop
    # How far-fetched it is: 1 for an everyday typo, 3 for a fair guess, 5 for a last resort.
    cost: float
    edits: tuple[Edit, ...]
    spreads: bool = False  # it may rightly cause errors elsewhere, as a new `throws` does in callers
    carries: str = ""  # the name whose change it follows, so that its other callers follow too
    note: str = ""  # what the user should check, because neither types nor names settle it
    confidence: Confidence = SURE
    rivals: "tuple[Fix, ...]" = ()  # other fixes in the same file, which only the tests can rule out
    # It joins its rivals' texts, which is right only if they fit together as they are.
    keeps_all: bool = False

    def against(self, others: "Iterable[Fix]") -> "Fix":
        return replace(self, rivals=tuple(other for other in others if other.edits != self.edits))


class RuleSet(Generic[_Trigger, _Function]):
    """Functions of one signature. `@rule_set("x", "y")` adds one for these triggers, `@rule_set()` for any."""

    def __init__(self, matches: Callable[[str, str], bool] = str.__eq__) -> None:
        self._matches = matches
        self._triggers: dict[_Function, tuple[_Trigger, ...]] = {}

    def __call__(self, *triggers: _Trigger) -> Callable[[_Function], _Function]:
        def add(function: _Function) -> _Function:
            self._triggers[function] = triggers
            return function

        return add

    def __iter__(self) -> Iterator[_Function]:
        return iter(self._triggers)

    def in_order(self, *modules: ModuleType) -> Self:
        """The earlier rule wins a tie, so the order must not depend on that of imports."""
        names = [module.__name__ for module in modules]
        self._triggers = dict(
            sorted(self._triggers.items(), key=lambda rule: names.index(rule[0].__module__))
        )
        return self

    def triggered_by(self, event: _Trigger) -> Iterator[_Function]:
        for function, triggers in self._triggers.items():
            if not triggers or any(self._matches(event, trigger) for trigger in triggers):
                yield function
