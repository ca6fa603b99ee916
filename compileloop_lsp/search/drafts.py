"""Tries a model's drafts in the warm runner, so that a wrong one costs no build."""

import asyncio
import re
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Generic, TypeVar

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.report import Category, Problem, Runaway, TestId
from compileloop_lsp.core.runner import Result, Status, Test
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.search.baseline import Baseline, WatchedRunner
from compileloop_lsp.search.edits import Edits
from compileloop_lsp.search.location import suspect_lines, with_suspects
from compileloop_lsp.search.study import Studies

_Overlay = TypeVar("_Overlay")

# What a test may meet in the runner alone, once a right draft takes it further than it got before.
_OF_THE_RUNNER = re.compile(
    r"NoClassDefFound|ClassNotFound|ExceptionInInitializer|Linkage|OutOfMemory|FileNotFound|NoSuchFile|IOException"
)
_ALIKE = 60  # characters of a value that are compared, since the runner shortens its messages


class WarmDrafts(Generic[_Overlay]):
    """For one problem. The runner lives while the model writes, and ends before a build."""

    def __init__(
        self, task: Task, studies: Studies[_Overlay], edits: Edits[_Overlay], seconds: float
    ) -> None:
        self._task, self._studies, self._edits, self._seconds = task, studies, edits, seconds
        self._life = AsyncExitStack()
        self._opened: tuple[WatchedRunner[_Overlay], Baseline, Test] | None = None
        self._warming: asyncio.Task[object] | None = None
        self._is_usable = task.target.test is not None

    async def prepare(self) -> Task:
        task = self._task
        needs_lines = not (task.target.ran or task.assignment)
        self._is_usable &= needs_lines or self._edits.takes_drafts
        if not (opened := await self._open()):
            return task
        watched, baseline, target = opened
        if needs_lines:
            scores = suspect_lines(baseline, target, task.target, self._studies.effects.language, task.change)
            located = with_suspects(task.target, scores, task.snapshot)
            problems = tuple(
                located if problem is task.target else problem for problem in task.report.problems
            )
            task = replace(task, target=located, report=replace(task.report, problems=problems))
        if self._edits.takes_drafts and _is_the_builds_failure(baseline, target, task.target):
            self._warming = asyncio.create_task(watched.run({target: watched.runner.limits.least}))
        else:
            await self._give_up()
        return task

    async def failures(self, patched: Snapshot) -> tuple[Problem, ...]:
        try:
            if found := await self._failure(patched):
                return (found,)
        except InfrastructureError:
            await self._give_up()
        await self.aclose()
        return ()

    async def aclose(self) -> None:
        if warming := self._warming:
            warming.cancel()
            await asyncio.gather(warming, return_exceptions=True)
        self._opened = self._warming = None
        await self._life.aclose()

    async def _open(self) -> tuple[WatchedRunner[_Overlay], Baseline, Test] | None:
        if (name := self._task.target.test) and self._is_usable and not self._opened:
            with suppress(InfrastructureError):
                watched, study = await self._life.enter_async_context(
                    self._studies.open(self._task.report, name, self._seconds)
                )
                if (target := watched.runner.test_of(name)) and target in study.baseline.failing:
                    self._opened = watched, study.baseline, target
            if not self._opened:
                await self._give_up()
        return self._opened

    async def _give_up(self) -> None:
        self._is_usable = False
        await self.aclose()

    async def _failure(self, patched: Snapshot) -> Problem | None:
        report, changed = self._task.report, set(patched.paths_differing_from(self._task.snapshot))
        if not all(map(report.layout.is_main, changed)) or not (opened := await self._open()):
            return None
        watched, baseline, target = opened
        if (overlay := await self._edits.overlay(patched)) is None:
            return None
        if self._warming:
            await self._warming
        passing = [
            test
            for test, result in baseline.results.items()
            if result.passed and any(path in changed for path, _ in baseline.covered[test])
        ]
        limit, dropped = watched.runner.limits.patient, len(watched.dropped)
        tests = [target, *sorted(passing, key=lambda test: baseline.results[test].steps)]
        test, result = (await watched.run(dict.fromkeys(tests, limit), overlay, fail_fast=True)).popitem()
        # The build says best what its confinement refused, and how to allow that.
        if result.status not in (Status.FAILED, Status.ENDLESS) or len(watched.dropped) > dropped:
            return None
        if _OF_THE_RUNNER.search(result.failure):
            return None
        # A test that passed once may be flaky, or need another to run first.
        if test != target and not (await watched.run({test: limit}))[test].passed:
            return None
        names = (name for name in report.tests if watched.runner.test_of(name) == test)
        return _problem(self._task.target.test if test == target else next(names, None), result)


def _is_the_builds_failure(baseline: Baseline, test: Test, failure: Problem) -> bool:
    """If it fails here for another cause, or runs the code in another process, no draft could make it pass."""
    result = baseline.results[test]
    if not result.counts:
        return False
    if failure.kind is Runaway.HANG:
        return result.status is Status.ENDLESS
    said = "".join(result.failure.split())
    signs = (failure.code or "", failure.expected or "", failure.actual or "")
    return result.status is Status.FAILED and all("".join(sign.split())[:_ALIKE] in said for sign in signs)


def _problem(name: TestId | None, result: Result) -> Problem | None:
    message = "the test does not come to an end" if result.status is Status.ENDLESS else result.failure
    return Problem(Category.TEST, message, module=name.module, test=name) if name else None
