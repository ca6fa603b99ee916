"""Proposes repairs of compile errors from the built-in rules."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.compare import compare, is_same
from compileloop_lsp.core.confidence import SURE, least
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Problem, Stage
from compileloop_lsp.core.rules import Fix, behind
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.follow.changes import Change, Renamed
from compileloop_lsp.languages.jvm.rules.catalogue import SKELETON_RULES
from compileloop_lsp.languages.jvm.rules.chains import Chain, Duty, FixChains
from compileloop_lsp.languages.jvm.rules.choices import with_rivals
from compileloop_lsp.languages.jvm.rules.context import INAPPLICABLE, short_code
from compileloop_lsp.languages.jvm.rules.corpus import Corpus
from compileloop_lsp.languages.jvm.rules.following import FOLLOW, follow, read_changes
from compileloop_lsp.languages.jvm.rules.side_effects import with_side_effects
from compileloop_lsp.languages.jvm.rules.trials import Trials, lies_on_changed_line
from compileloop_lsp.languages.jvm.service import CompilerError
from compileloop_lsp.languages.jvm.upgrades.reading import Upgrade, read_upgrade

_SECONDS = 90
_MENDING_SECONDS = 15
_MOST_CANDIDATES = 6
_MOST_GUESSES = 3
_SMALL_COST = 2.0
_MOST_NAMED_STEPS = 4


class RuleProposer:
    name = "rule"

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self._last: tuple[object, tuple[Candidate, ...]] = None, ()
        self._last_read: tuple[object, list[Change], Upgrade] | None = None

    async def propose(self, task: Task) -> AsyncGenerator[Candidate, None]:
        if task.target.category is not Category.COMPILE or not task.report.layout.modules:
            return
        # The click on a prepared repair asks the same question again.
        question = task.snapshot, task.target, task.leave, task.allow_test_changes, task.previous
        key = [part.id if isinstance(part, Snapshot) else part for part in question]
        given = self._last[1] if self._last[0] == key else ()
        for candidate in given:
            yield candidate
        async with aclosing(self._search(task)) as candidates:
            async for candidate in candidates:
                if candidate not in given:
                    given = (*given, candidate)
                    self._last = key, given
                    yield candidate

    async def _search(self, task: Task) -> AsyncGenerator[Candidate, None]:
        task.progress("Trying built-in repairs")
        try:
            problems = await self._compiler.compile(task.snapshot, task.report.layout)
            errors = _duties(task, [problem for problem in problems or () if problem.is_error])
            if Duty.TARGET not in errors.values():
                return
            trials = await self._trials(task, task.snapshot, task.target.path)
            changes, upgrade = list[Change](), Upgrade(task.change)
            if task.target.stage is not Stage.SYNTAX:
                changes, upgrade = await self._read(task, errors)
                changes = [each for each in changes if not _is_a_typo(each, trials.corpus)]
            search = _Search(task, trials, Chain(task.snapshot, errors), changes, upgrade)
            likelier: list[Candidate] = []  # that only the tests can confirm, or rule out
            async for state in search.states():
                candidate = await with_rivals(_candidate(state), state, trials)
                if followed := [*changes, *upgrade.changes]:
                    candidate = await with_side_effects(candidate, self._compiler, task.change, followed)
                yield behind(likelier, candidate)
                if candidate.rivals or candidate.confidence.is_guess:
                    likelier.append(candidate)
        except CompilerError as error:
            task.note(f"Built-in repair stopped, because the warm compiler gave no answer: {error}")

    async def _read(self, task: Task, errors: Iterable[Problem]) -> tuple[list[Change], Upgrade]:
        """The same for each target in one text."""
        key = task.snapshot.id, task.change.before.id, task.report.layout, task.previous_layout
        if not self._last_read or self._last_read[0] != key:
            changes = await read_changes(self._compiler, task.change)
            self._last_read = key, changes, await read_upgrade(self._compiler, task.change, errors)
        return self._last_read[1:]

    async def mend(self, task: Task, patch: Patch) -> Patch:
        """`patch` extended so that it adds no compile error, if small and certain fixes do that. Else `patch`."""
        layout = task.report.layout
        try:
            snapshot = patch.apply(task.snapshot)
            before = await self._compiler.compile(task.snapshot, layout)
            after = await self._compiler.compile(snapshot, layout)
            if before is None or after is None:
                return patch
            comparison = compare(before, after, patch, layout)
            replaced = (new for old, new in comparison.kept.items() if old.message != new.message)
            doubtful = (e for e in (*comparison.unmasked, *replaced) if lies_on_changed_line(e, patch))
            if not (mistakes := [*comparison.introduced, *doubtful]):
                return patch
            errors = dict.fromkeys((*comparison.kept.values(), *comparison.unmasked), Duty.LEFT)
            errors.update(dict.fromkeys(mistakes, Duty.WANTED))
            trials = await self._trials(task, snapshot, mistakes[0].path)
            async for state in FixChains(trials, task.may_edit, _MENDING_SECONDS).finished_states(
                Chain(snapshot, errors)
            ):
                fixed = patch.then(state.patch)
                certain = all(_is_certain(step.fix) for step in state.steps)
                if fixed and certain and not compare(before, state.errors, fixed, layout).introduced:
                    return fixed
                break
        except (CompilerError, PatchError):
            pass  # the loop judges the patch as it is
        return patch

    async def _trials(self, task: Task, snapshot: Snapshot, home: str | None) -> Trials:
        corpus = await asyncio.to_thread(Corpus, snapshot, task.report.layout, home or "")
        return Trials(self._compiler, task.report.layout, corpus, task.previous)


@dataclass
class _Search:
    task: Task
    trials: Trials
    start: Chain
    changes: Sequence[Change]
    upgrade: Upgrade
    is_blocked: bool = False  # the ban on editing tests may have kept a fix from being made
    has_guesses: bool = False

    async def states(self) -> AsyncIterator[Chain]:
        """Repairs; the best one that also edits tests, if those are banned; guesses; and last a skeleton."""
        task = self.task
        async for state in _best(self._finished(task.may_edit), _MOST_CANDIDATES):
            yield state
        if with_tests := await self._with_tests():
            yield with_tests
        if self.has_guesses:
            async for state in _best(self._finished(task.may_edit, guesses=True), _MOST_GUESSES):
                yield state
        if any(map(self._may_be_undecided, self.start.errors)):
            best = await anext(self._finished(task.may_edit, skeletons=True), None)
            for state in filter(None, (await self._with_tests(skeletons=True), best)):
                if any(step.fix.confidence.is_skeleton for step in state.steps):
                    yield state

    async def _with_tests(self, *, skeletons: bool = False) -> Chain | None:
        """The loop refuses it, and so learns that the tests must follow too."""
        task, layout = self.task, self.task.report.layout
        if not self.is_blocked or task.allow_test_changes:
            return None
        states = self._finished(lambda p: layout.is_main(p) or layout.is_test(p), skeletons=skeletons)
        best = await anext(states, None)
        return best if best and not all(map(task.may_edit, best.patch.paths)) else None

    def _may_be_undecided(self, error: Problem) -> bool:
        code = short_code(error)
        return any(SKELETON_RULES.triggered_by(code)) or (self._has_changes and code.startswith(INAPPLICABLE))

    @property
    def _has_changes(self) -> bool:
        return bool(self.changes or self.upgrade.changes)

    async def _finished(
        self, may_edit: Callable[[str], bool], *, guesses: bool = False, skeletons: bool = False
    ) -> AsyncIterator[Chain]:
        """Where following a change leads to a repair, the rules do not get to try another."""
        trials = replace(
            self.trials, skeletons=skeletons, upgrade=self.upgrade, is_on_new_jdk=self.task.is_on_new_jdk
        )
        followed = await follow(
            trials.compiler, self.upgrade, self.changes, self.start, may_edit, stubs=skeletons
        )
        # Tests may have to follow even though they compile.
        self.is_blocked |= bool(followed or (self._has_changes and not may_edit(self.task.target.path or "")))
        for start in filter(None, (followed, self.start)):
            chains, found = FixChains(trials, may_edit, _SECONDS, takes_guesses=guesses), False
            async for state in chains.finished_states(start):
                found = True
                self._learn_from(chains)
                yield state
            self._learn_from(chains)
            if found:
                return

    def _learn_from(self, chains: FixChains) -> None:
        self.is_blocked |= chains.blocked
        self.has_guesses |= chains.has_guesses


async def _best(states: AsyncIterator[Chain], most: int) -> AsyncIterator[Chain]:
    """Once a whole repair has failed its tests, a part of it has nothing to add."""
    given: list[Chain] = []
    async for state in states:
        if not given or len(state.errors) <= len(given[-1].errors):
            given.append(state)
            yield state
            if len(given) == most:
                return


def _is_a_typo(change: Change, corpus: Corpus) -> bool:
    return isinstance(change, Renamed) and corpus.is_typo(change.new_name, change.name)


def _is_certain(fix: Fix) -> bool:
    is_a_choice = fix.rivals or fix.needs_a_test or fix.note
    return fix.cost <= _SMALL_COST and fix.confidence == SURE and not is_a_choice


def _duties(task: Task, errors: Sequence[Problem]) -> dict[Problem, Duty]:
    duties = {
        error: Duty.LEFT if any(is_same(error, left) for left in task.leave) else Duty.WANTED
        for error in errors
    }
    twins = [error for error in errors if is_same(error, task.target)]
    if twins:
        duties[max(twins, key=lambda error: error.span == task.target.span)] = Duty.TARGET
    return duties


def summary_of(fixes: Sequence[str]) -> str:
    counts = Counter(fixes)
    parts = [summary if count == 1 else f"{summary} ({count} times)" for summary, count in counts.items()]
    if len(parts) > _MOST_NAMED_STEPS:
        # With no number: several fixes often share a line, so the reader would look for more than the diff has.
        parts[_MOST_NAMED_STEPS - 1 :] = ["Make further fixes"]
    return "; ".join([parts[0], *(part[0].lower() + part[1:] for part in parts[1:])]) + "."


def _candidate(state: Chain) -> Candidate:
    summary = summary_of([step.fix.summary for step in state.steps])
    steps = "".join(f"{step.rule} ({step.score:.2f}): {step.fix.summary}\n" for step in state.steps)
    notes = tuple(dict.fromkeys(step.fix.note for step in state.steps if step.fix.note))
    confidence = least(step.fix.confidence for step in state.steps)
    if confidence.is_skeleton:
        summary = f"Skeleton: {summary[0].lower()}{summary[1:]}"
    return Candidate(
        state.patch,
        summary,
        notes,
        {"rules.txt": steps},
        confidence=confidence,
        follows_change=state.steps[0].rule == FOLLOW,
    )
