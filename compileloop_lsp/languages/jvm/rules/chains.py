"""Chains fixes until the project compiles: the best fix for each error first, then the least worse choices."""

import heapq
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import count

from compileloop_lsp.core.compare import compare
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Problem, Stage
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.trials import Option, Trials, lies_on_changed_line
from compileloop_lsp.languages.jvm.syntax.lexer import spellings
from compileloop_lsp.languages.jvm.syntax.source import SourceText

_MOST_STEPS = 200
_MOST_DETOURS = 12  # other errors that are tried in the hope of clearing a target that has no fix
_MOST_REGRET = 7.0
_PLAIN_COST = 2.0  # a dearer fix for an error that our own fix uncovered casts doubt on that fix
_SPREADING = 0.7
_GIVING_UP = 3.5


class Duty(Enum):
    TARGET = auto()
    WANTED = auto()  # there from the start
    UNCOVERED = auto()
    CAUSED = auto()  # by a fix that spreads; it must not remain
    LEFT = auto()
    STUCK = auto()


@dataclass(frozen=True)
class Chain:
    snapshot: Snapshot
    errors: Mapping[Problem, Duty]
    patch: Patch = field(default_factory=Patch)
    steps: tuple[Option, ...] = ()
    stuck_target: Problem | None = None


@dataclass
class _Choice:
    """The options for one error of one state that have not been followed yet."""

    state: Chain
    error: Problem
    regret: float
    options: AsyncIterator[Option]
    best: float | None = None


class FixChains:
    """Regret is how much worse than the best options the chosen ones are. States come in its order."""

    def __init__(
        self, trials: Trials, may_edit: Callable[[str], bool], seconds: float, *, takes_guesses: bool = False
    ) -> None:
        self._trials = replace(trials, tries_guesses=takes_guesses)
        self._may_edit = may_edit
        self._seconds = seconds
        self._takes_guesses = takes_guesses
        self._order = count()
        self._queue: list[tuple[float, int, Chain | _Choice | tuple[_Choice, Option]]] = []
        self.blocked = False  # whether a fix was passed over because it edits a file that it may not
        self.has_guesses = False  # or because it is a guess

    async def finished_states(self, start: Chain) -> AsyncIterator[Chain]:
        """States without the target, and with nothing left that the rules can fix."""
        self._push(0.0, start)
        seen, furthest, found, detours = {start.patch.id}, start, False, 0
        deadline = time.monotonic() + self._seconds
        while self._queue and time.monotonic() < deadline:
            regret, _, item = heapq.heappop(self._queue)
            if isinstance(item, _Choice):
                await self._offer_next(item)
            elif isinstance(item, tuple):
                choice, option = item
                self._push(regret + 0.001, choice)
                patch = choice.state.patch.then(option.patch)
                if patch.id not in seen:
                    seen.add(patch.id)
                    if state := await self._follow(choice, option, patch):
                        self._push(regret, state)
            elif error := self._next_error(item):
                if stuck := item.stuck_target:
                    detours += 1
                    if detours > _MOST_DETOURS or self._trials.is_from_upgrade(stuck, item.snapshot):
                        continue
                if len(item.steps) > len(furthest.steps) and self._is_acceptable(item):
                    furthest = item
                options = self._trials.options_for(item.snapshot, error, list(item.errors))
                self._push(regret, _Choice(item, error, regret, options))
            elif self._is_acceptable(item):
                found, paused = True, time.monotonic()
                yield item
                deadline += time.monotonic() - paused  # the caller's builds are not our time
        if self._queue and not found and self._is_acceptable(furthest):
            yield furthest

    def _push(self, regret: float, item: Chain | _Choice | tuple[_Choice, Option]) -> None:
        if regret <= _MOST_REGRET:
            heapq.heappush(self._queue, (regret, -next(self._order), item))  # depth first among equals

    async def _offer_next(self, choice: _Choice) -> None:
        duty = choice.state.errors[choice.error]
        is_on_our_line = duty is Duty.UNCOVERED and lies_on_changed_line(choice.error, choice.state.patch)
        async for option in choice.options:
            if not all(map(self._may_edit, option.patch.paths)):
                self.blocked = True
                continue
            if option.fix.confidence.is_guess and not self._takes_guesses:
                self.has_guesses = True
                continue
            if option.fix.cost > _PLAIN_COST and is_on_our_line:
                continue  # a guess on top of a guess can make anything compile
            if choice.best is None:
                choice.best = option.score
                self._give_up(choice, _GIVING_UP + 2)
            doubt = max(choice.best - _PLAIN_COST, 0) if duty in (Duty.UNCOVERED, Duty.CAUSED) else 0
            doubt += _SPREADING if duty is Duty.CAUSED else 0
            self._push(choice.regret + max(option.score - choice.best, 0) + doubt, (choice, option))
            return
        if choice.best is None:
            self._give_up(choice, _GIVING_UP if duty is Duty.UNCOVERED else 0)

    def _give_up(self, choice: _Choice, regret: float) -> None:
        """Go on to the other errors. Fixing one of them may still clear this one."""
        state, error = choice.state, choice.error
        if state.errors[error] is Duty.CAUSED:
            return
        # After a syntax error, the parser's further complaints about the file mean little.
        stuck = [
            e for e in state.errors if e == error or (error.stage is Stage.SYNTAX and e.path == error.path)
        ]
        target = next((e for e in stuck if state.errors[e] is Duty.TARGET), state.stuck_target)
        errors = {**state.errors, **dict.fromkeys(stuck, Duty.STUCK)}
        self._push(choice.regret + regret, replace(state, errors=errors, stuck_target=target))

    async def _follow(self, choice: _Choice, option: Option, patch: Patch) -> Chain | None:
        state, layout = choice.state, self._trials.layout
        snapshot = option.patch.apply(state.snapshot)
        problems = await self._trials.compiler.compile(snapshot, layout)
        if problems is None or len(state.steps) >= _MOST_STEPS:
            return None
        comparison = compare(state.errors, problems, option.patch, layout)
        errors = {new: state.errors[old] for old, new in comparison.kept.items()}
        was_syntax = choice.error.stage is Stage.SYNTAX
        for error in (*comparison.introduced, *comparison.unmasked):
            elsewhere = error.path not in (choice.error.path, *option.patch.paths)
            if was_syntax or (error in comparison.unmasked and not option.fix.spreads):
                errors[error] = Duty.UNCOVERED
            elif option.fix.spreads:
                errors[error] = Duty.CAUSED
            elif elsewhere and not _uncovers_other_files(choice.error):
                return None
            else:
                errors[error] = Duty.UNCOVERED
        errors.update(dict.fromkeys(_other_callers(snapshot, errors, option), Duty.WANTED))
        stuck_target = state.stuck_target and comparison.kept.get(state.stuck_target)
        return Chain(snapshot, errors, patch, (*state.steps, option), stuck_target)

    def _next_error(self, state: Chain) -> Problem | None:
        """Causes before their symptoms: main code first, and within it the compiler's earlier passes."""
        target = next((error for error, duty in state.errors.items() if duty is Duty.TARGET), None)

        def is_due(error: Problem) -> bool:
            if state.errors[error] is not Duty.LEFT:
                return state.errors[error] is not Duty.STUCK
            return _may_be_the_cause(error, state.stuck_target) or _must_go_first(
                error, target, state.snapshot
            )

        def place(error: Problem) -> tuple[bool, Stage | None, str, int]:
            path = error.path or ""
            return self._trials.layout.is_test(path), error.stage, path, error.span.start if error.span else 0

        return min(filter(is_due, state.errors), key=place, default=None)

    def _is_acceptable(self, state: Chain) -> bool:
        has_work_left = any(duty in (Duty.TARGET, Duty.CAUSED) for duty in state.errors.values())
        if has_work_left or state.stuck_target or not state.steps:
            return False
        kept = (edit for step in state.steps if step.fix.keeps_all for edit in step.fix.edits)
        if any(edit.text not in state.snapshot.text(edit.path) for edit in kept):
            return False
        # An error on a line that we wrote may well be our own.
        return not any(
            duty is not Duty.LEFT and lies_on_changed_line(e, state.patch) for e, duty in state.errors.items()
        )


def _may_be_the_cause(error: Problem, target: Problem | None) -> bool:
    """As a missing class is of what javac says of the expression around it."""
    if not target or not target.span or not error.span:
        return False
    return error.path == target.path and error.span.touches(target.span)


def _must_go_first(error: Problem, target: Problem | None, snapshot: Snapshot) -> bool:
    """A syntax error or a broken import above the target."""
    if not target or not target.span or not error.span:
        return False
    is_earlier = error.path == target.path and error.span.start < target.span.start
    return is_earlier and (error.stage is Stage.SYNTAX or _line_of(snapshot, error)[:1] == ["import"])


def _uncovers_other_files(fixed: Problem) -> bool:
    """Code that uses a broken declaration is only half checked."""
    return fixed.stage is Stage.DECLARATIONS


def _line_of(snapshot: Snapshot, error: Problem) -> Sequence[str]:
    if not error.path or not error.span:
        return ()
    file = SourceText(error.path, snapshot.text(error.path))
    return spellings(file[Span(file.line_at(error.span.start).start, file.line_at(error.span.end).end)])


def _other_callers(snapshot: Snapshot, errors: Mapping[Problem, Duty], option: Option) -> Iterator[Problem]:
    for error, duty in errors.items() if option.fix.carries else ():
        if duty is Duty.LEFT and option.fix.carries in _line_of(snapshot, error):
            yield error
