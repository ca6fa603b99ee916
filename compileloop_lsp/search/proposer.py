"""Offers what the search finds, and tells a report where its failures are likely to come from."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.confidence import SURE, doubted
from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.errors import InfrastructureError, PatchError
from compileloop_lsp.core.flakiness import flaky, require_failure
from compileloop_lsp.core.protocols import Checker
from compileloop_lsp.core.report import Problem, Report, TestId
from compileloop_lsp.core.runner import Line, Test
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.wording import option
from compileloop_lsp.reader.updates import if_intended
from compileloop_lsp.search.agenda import Agenda
from compileloop_lsp.search.baseline import Baseline
from compileloop_lsp.search.driver import Search
from compileloop_lsp.search.edits import Edits, Variant
from compileloop_lsp.search.intent import Finding
from compileloop_lsp.search.judge import Judge
from compileloop_lsp.search.location import (
    after_trials,
    blamed_lines,
    is_first_failure,
    reasons_for,
    suspect_lines,
    unwritten,
    with_arguments,
    with_suspects,
)
from compileloop_lsp.search.study import Studies, Study
from compileloop_lsp.search.values import with_values

_Overlay = TypeVar("_Overlay")
_Found = tuple[Problem, list[Candidate]]  # the target with its suspect lines, and what passes

_MOST_LOCATED = 50
_MOST_WITH_VALUES = 3
_MOST_REMEMBERED = 8
_LIKELY = 0.7  # a line's suspicion


class _DoesNotRepeat(Exception):
    """The failing test passed in the runner: always, or only `sometimes`."""

    def __init__(self, *, sometimes: bool) -> None:
        self.sometimes = sometimes


@dataclass
class SearchProposer(Generic[_Overlay]):
    studies: Studies[_Overlay]
    edits_for: Callable[[Task], Edits[_Overlay]]
    checker: Checker
    seconds: float
    name: str = "search"
    _found: dict[object, _Found] = field(default_factory=dict)  # for when the user wants another

    async def propose(self, task: Task) -> AsyncGenerator[Candidate, None]:
        if not (test := task.target.test):
            return
        key = (task.snapshot.id, task.change.before.id, test, self.seconds)
        located, candidates = self._found.get(key, (task.target, []))
        if not candidates:
            try:
                located, candidates = found = await self._search(task, test)
                self._found = {**dict(list(self._found.items())[1 - _MOST_REMEMBERED :]), key: found}
            except _DoesNotRepeat as doubt:
                self.studies.forget()
                await self._rule_out_flakiness(task, test, doubt)
            except InfrastructureError as error:
                task.note(f"The search is skipped: {str(error).rstrip('.')}.")
        task.located(located)
        for candidate in candidates:
            yield candidate

    async def locate(self, report: Report, previous: Snapshot | None = None) -> Report:
        """`report` with the suspect lines of its failing tests. Unchanged where we cannot tell."""
        failures = [(error.test, error) for error in report.errors if error.test][:_MOST_LOCATED]
        change = UserChange(previous or report.snapshot, report.snapshot, report.layout)
        located: dict[int, Problem] = {}
        for first in {name.module: name for name, _ in reversed(failures)}.values():
            with suppress(InfrastructureError):
                async with self.studies.open(report, first, self.seconds) as (watched, study):
                    for name, failure in failures:
                        test = watched.runner.test_of(name)
                        if not test or test not in study.baseline.failing:
                            continue
                        located[id(failure)] = found = self._located(failure, test, study.baseline, change)
                        has_values = is_first_failure(failure, study.baseline.results[test])
                        if has_values and len(located) <= _MOST_WITH_VALUES:
                            edits = self.edits_for(Task(report, failure))
                            located[id(failure)] = await with_values(
                                found, test, edits, watched, report.snapshot
                            )
        if not located:
            return report
        return replace(report, problems=tuple(located.get(id(each), each) for each in report.problems))

    def _located(self, failure: Problem, test: Test, baseline: Baseline, change: UserChange) -> Problem:
        scores = suspect_lines(baseline, test, failure, self.studies.effects.language, change)
        found = with_suspects(failure, scores, change.now, reasons_for(scores, baseline, failure, change))
        return with_arguments(found, baseline.results[test])

    async def _search(self, task: Task, name: TestId) -> _Found:
        started, language = time.monotonic(), self.studies.effects.language
        task.progress("Running the tests, to see which lines they reach")
        async with self.studies.open(task.report, name, self.seconds) as (watched, study):
            if not (target := _target(task, watched.runner.test_of(name), study)):
                return task.target, []
            scores = suspect_lines(study.baseline, target, task.target, language, task.change)
            # A stub is no bug, and a constant that suits the tests is no implementation.
            stubs = unwritten(scores, language, task.snapshot)
            if at_stubs := _located_at_stubs(task, scores, stubs):
                return at_stubs, []
            scores = {line: score for line, score in scores.items() if line not in stubs}
            likely = {line for line, score in scores.items() if score >= _LIKELY}
            # When repairing all, the same lines would get the same edits once more.
            if not task.leave and study.has_searched(likely, target):
                return task.target, []
            judge = Judge(watched, study.baseline, target)
            await _confirm_failure(judge)
            spent = time.monotonic() - started  # reading a large project must not use up the time to search
            effects, edits = await asyncio.to_thread(study.effects), self.edits_for(task)
            search = Search(Agenda(task, scores, language, edits, effects), edits, judge, task.progress)
            with suppress(TimeoutError):
                async with asyncio.timeout(self.seconds - spent):
                    await search.run()
            blamed = blamed_lines(scores, target.path, task.change)
            if best := [each for each in search.best(blamed) if all(await judge.repeats(each[0]))]:
                await _confirm_failure(judge)  # among hundreds of runs, a flaky test passes by luck
            scores = after_trials(scores, judge.trials, search.passes)
            reasons = reasons_for(scores, study.baseline, task.target, task.change, judge.trials)
            located = with_suspects(task.target, scores, task.snapshot, reasons)
            located = with_arguments(located, study.baseline.results[target])
            has_repair = any(finding.evidence for _, finding in best)
            if not has_repair:
                study.in_vain[target] = likely
            if not has_repair and is_first_failure(located, study.baseline.results[target]):
                with suppress(InfrastructureError):  # the rest is worth having without them
                    located = await with_values(located, target, edits, watched, task.snapshot)
        task.note(_account(search, time.monotonic() - started, watched.dropped, has_repair))
        return located, _candidates(best, task, blamed)

    async def _rule_out_flakiness(self, task: Task, test: TestId, doubt: _DoesNotRepeat) -> None:
        if doubt.sometimes:
            raise flaky(test)
        await require_failure(task, self.checker)
        task.note(f"The search is skipped: {test} fails in the build, but not when it runs by itself.")


def _target(task: Task, test: Test | None, study: Study) -> Test | None:
    """The test to go by. None if there is no point in searching."""
    baseline = study.baseline
    if baseline.left_out:
        task.note(
            f"The search left out {plural(len(baseline.left_out), 'test')} that may change files, start processes, "
            "or use a database or the network, because it cannot fully confine them here."
        )
    if test in baseline.left_out:
        return None
    if test in baseline.disagreeing:
        raise _DoesNotRepeat(sometimes=False)
    if test and test not in baseline.results:  # too long, and another may show the same bug
        test = min(baseline.failing, key=lambda other: baseline.results[other].steps, default=None)
    if not test or test not in baseline.failing:
        raise InfrastructureError(f"it cannot run {task.target.test} by itself")
    return test


def _located_at_stubs(task: Task, scores: Mapping[Line, float], stubs: Mapping[Line, str]) -> Problem | None:
    """None unless a stub is a likely cause."""
    missing = {
        line: f"`{name}` is not written yet" for line, name in stubs.items() if scores[line] >= _LIKELY
    }
    if not missing:
        return None
    return replace(with_suspects(task.target, dict.fromkeys(missing, 1), task.snapshot, missing), ran=scores)


def _account(search: Search[_Overlay], seconds: float, dropped: Sequence[Effect], has_repair: bool) -> str:
    note = f"The search tried {plural(search.tried, 'edit')} in {seconds:.0f} s, and {len(search.passes)} passed."
    if not search.is_finished and not has_repair:
        note += f" {option('search_timeout')} gives it more time."
    if (held := search.agenda.held_back) and not has_repair:
        note += f" It left out {held} that might have reached files, processes, a database or the network."
    if dropped:
        named = ", ".join(list(dict.fromkeys(map(str, dropped)))[:3])
        note += f" It dropped {len(dropped)} that tried what the unchanged code does not: {named}."
    return note


def _candidates(
    best: Sequence[tuple[Variant[_Overlay], Finding]], task: Task, blamed: Collection[Line]
) -> list[Candidate]:
    candidates = []
    for variant, finding in best:
        summary = variant.mutation.summary
        if finding.evidence:
            summary, confidence = f"{summary} {finding.reason}", SURE
        else:
            confidence = doubted(finding.reason)
        # To an old test, a change that is meant looks like a slip.
        other_way = if_intended(task.target, task) if blamed or finding.found.takes_back else ""
        notes = (other_way,) if other_way else ()
        with suppress(PatchError):
            candidates.append(Candidate(variant.patch(task.snapshot), summary, notes, confidence=confidence))
    return candidates


async def _confirm_failure(judge: Judge[_Overlay]) -> None:
    if any(outcomes := await judge.repeats()):
        raise _DoesNotRepeat(sometimes=not all(outcomes))
