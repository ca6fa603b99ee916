"""How a fix is declared, in any language: a function, marked with the set that it belongs to."""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import wraps
from types import ModuleType
from typing import Generic, ParamSpec, Self, TypeVar

from compileloop_lsp.core.candidate import Candidate
from compileloop_lsp.core.confidence import SURE, Confidence
from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.text import Span

_Trigger = TypeVar("_Trigger", bound=str)
_Function = TypeVar("_Function", bound=Callable[..., Iterator[object]])
_Context = ParamSpec("_Context")

UNCHECKED = "what it writes merely fits, and no test can show that it is meant"
# Each costs a build. Once a test depends on the value, a less likely rival could pass only by chance.
_MOST_CHECKED_RIVALS = 3
_AS_LIKELY = 0.3  # a difference in cost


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
    rivals: "tuple[Fix, ...]" = ()  # other fixes in the same files, which only the tests can rule out
    needs_a_test: bool = False  # what it writes merely fits, so it is a guess unless a test depends on that
    # It joins its rivals' texts, which is right only if they fit together as they are.
    keeps_all: bool = False

    def against(self, others: "Iterable[Fix]") -> "Fix":
        return replace(self, rivals=tuple(other for other in others if other.summary != self.summary))

    def distinct_rivals(self, paths: Container[str]) -> "list[Fix]":
        """Those that edit only these files, the likeliest first. Two with one summary are one choice."""
        by_summary: dict[str, Fix] = {}
        for rival in sorted(self.rivals, key=lambda fix: fix.cost):
            if rival.edits and all(edit.path in paths for edit in rival.edits):
                by_summary.setdefault(rival.summary, rival)
        return list(by_summary.values())[: _MOST_CHECKED_RIVALS if self.needs_a_test else None]

    def written_in(self, path: str) -> Iterator[Span]:
        """Where the text of each edit stands afterwards, without the blanks around it."""
        shift = 0
        for edit in sorted(edit for edit in self.edits if edit.path == path):
            start = edit.span.start + shift + len(edit.text) - len(edit.text.lstrip())
            yield Span(start, start + len(edit.text.strip()))
            shift += len(edit.text) - (edit.span.end - edit.span.start)


def choosing(rule: Callable[_Context, Iterable[Fix]]) -> Callable[_Context, Iterator[Fix]]:
    """For a rule whose fixes, if their summaries differ, give programs that act differently.

    Each gets its rivals: all the others if it merely fits, else those that are about as likely.
    """

    @wraps(rule)
    def with_rivals(*args: _Context.args, **named: _Context.kwargs) -> Iterator[Fix]:
        fixes = list(rule(*args, **named))
        for fix in fixes:
            yield fix.against(
                other for other in fixes if fix.needs_a_test or other.cost <= fix.cost + _AS_LIKELY
            )

    return with_rivals


def behind(likelier: Iterable[Candidate], candidate: Candidate) -> Candidate:
    """With the likelier ones as rivals too: a worse fix is not offered only because a better one is a guess."""
    if candidate.confidence != SURE:
        return candidate
    rivals = {rival.patch.id: replace(rival, rivals=()) for rival in (*likelier, *candidate.rivals)}
    return replace(candidate, rivals=tuple(rivals.values()))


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
