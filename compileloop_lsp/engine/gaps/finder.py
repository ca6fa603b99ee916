"""Finds what the tests would not notice in some lines. It says nothing where one of them cannot be asked."""

import asyncio
import math
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from compileloop_lsp.core.affected import NO_TIME
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.gaps import Gap, Gaps
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outcome import Listener, Progress
from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import FileLines
from compileloop_lsp.core.text import plural
from compileloop_lsp.engine.affected.service import TestService
from compileloop_lsp.engine.gaps.dismissals import dismissed_in
from compileloop_lsp.engine.gaps.reach import Reach
from compileloop_lsp.engine.gaps.trials import Trials
from compileloop_lsp.engine.toolchain import Toolchain
from compileloop_lsp.system.secret_origins import secrets_of
from compileloop_lsp.verdict.gaps.changes import written_lines
from compileloop_lsp.verdict.gaps.steps import steps_worth_a_test
from compileloop_lsp.verdict.gaps.suspects import MOST_GAPS, ChangedFile

ShowStep = Callable[[str], None]


@dataclass(frozen=True)
class Effort:
    """In seconds. The first two are of the tests' own time, as far as it is known beforehand."""

    mapping: float  # for the tests whose lines are not known yet
    one_edit: float
    all_edits: float

    @property
    def is_asked(self) -> bool:
        return self.mapping == math.inf


ON_SAVE = Effort(mapping=0, one_edit=5, all_edits=15)
IN_PASSING = Effort(mapping=5, one_edit=2, all_edits=10)  # beside a verdict, which must not wait long
_TOO_SLOW = "the tests take too long to run them again unasked"
_STARTING_SECONDS = 20  # for the compiler and the worker, on a busy machine


def on_request(seconds: float) -> Effort:
    return Effort(math.inf, math.inf, seconds)


@dataclass(frozen=True)
class GapFinder:
    root: Path
    tools: Toolchain
    service: TestService

    async def find(
        self, snapshot: Snapshot, changed: FileLines, effort: Effort, progress: ShowStep = lambda step: None
    ) -> Gaps:
        files = await asyncio.to_thread(self._read, snapshot, changed)
        paths = list(changed) if effort.is_asked else [file.path for file in files]
        if not paths:
            return Gaps()
        if not effort.is_asked and not (await self.tools.protection()).guards_files_and_servers:
            return _not_looked_at("this system cannot confine altered code")
        try:
            if obstacle := await self._map(snapshot, paths, effort, progress):
                return _not_looked_at(obstacle)
            return await self._among(snapshot, files, effort, progress)
        except CompileLoopError as error:
            return _not_looked_at(error.cause.rstrip("."))

    async def beside_a_verdict(
        self, before: Snapshot, after: Snapshot, layout: Layout, listener: Listener
    ) -> Gaps:
        """In the lines of a change whose real build has passed."""
        changed = await asyncio.to_thread(written_lines, before, after, layout)
        return await self.find(
            after, changed, IN_PASSING, lambda step: listener(Progress(f"Test gaps: {step}"))
        )

    def _read(self, snapshot: Snapshot, changed: FileLines) -> list[ChangedFile]:
        files = []
        for path, own in changed.items():
            lines, source = snapshot.lines(path), self.tools.language.tests(snapshot.text(path))
            steps = list(steps_worth_a_test(source, lines, sorted(own)))
            if any(step.lines & own for step in steps):
                files.append(ChangedFile(path, lines, own, steps, self.tools.alterer.spelling))
        return files

    async def _map(
        self, snapshot: Snapshot, paths: Collection[str], effort: Effort, progress: ShowStep
    ) -> str:
        """Has the worker follow the tests that can reach these files. Returns why gaps cannot be found, if so."""
        service = self.service
        await service.ready(snapshot)
        if effort.mapping and not service.board.layout.modules:
            if self.tools.test_seconds > effort.mapping:
                return _TOO_SLOW
            await service.run(snapshot, ())  # for the layout
        reach = Reach(service, snapshot, paths)
        if effort.mapping and (reach.unknown or not reach.is_counted) and not reach.failing:
            share = len(reach.unknown) / max(len(service.declared(snapshot)), 1)
            if max(reach.seconds(reach.unknown), share * self.tools.test_seconds) > effort.mapping:
                return _TOO_SLOW
            with suppress(TimeoutError):
                async with asyncio.timeout(None if effort.is_asked else effort.mapping + _STARTING_SECONDS):
                    await trace(service, snapshot, paths, progress, asked=effort.is_asked)
            reach = Reach(service, snapshot, paths)
        if reach.failing:
            return f"{_named(reach.failing)} failed"
        return "" if reach.modules else "the build has not described the project"

    async def _among(
        self, snapshot: Snapshot, files: list[ChangedFile], effort: Effort, progress: ShowStep
    ) -> Gaps:
        layout = self.service.board.layout
        reaches = {file.path: Reach(self.service, snapshot, [file.path]) for file in files}
        obstacles = {path: why for path, reach in reaches.items() if (why := self._obstacle(snapshot, reach))}
        if files and len(obstacles) == len(files):
            return _not_looked_at(next(iter(obstacles.values())))
        files = [file for file in files if file.path not in obstacles]
        covered, dismissed = (await self.service.coverage(snapshot)).lines, dismissed_in(self.root)
        suspects = [
            suspect
            for file in files
            for suspect in file.suspects(*covered.get(file.path, (set(), set())))
            if suspect.gap.id not in dismissed
        ]
        notes = [f"{path} was left out: {why}." for path, why in obstacles.items()]
        trials = Trials(self.tools, self.service, snapshot, reaches)
        progress("trying small edits of the changed lines")
        try:
            async with asyncio.timeout(effort.all_edits):
                await trials.run(suspects, effort.one_edit)
        except TimeoutError:
            notes.append(f"Not all edits were tried within {effort.all_edits:g} s.")
        if trials.too_slow:
            notes.append(f"{plural(trials.too_slow, 'edit')} would have needed slow tests.")
        if trials.with_effects:
            notes.append(
                f"{plural(trials.with_effects, 'edit')} might have reached files, processes, a database or the network."
            )
        is_complete = not notes
        if len(trials.found) == MOST_GAPS:
            notes.append(f"There may be more: at most {MOST_GAPS} are shown.")
        gaps = sorted((each.gap for each in trials.found), key=lambda gap: (gap.path, gap.line))
        mask = secrets_of(snapshot, layout).in_code
        return Gaps(
            tuple(_masked(gap, mask) for gap in gaps), tuple(notes), is_complete, bool(gaps or not obstacles)
        )

    def _obstacle(self, snapshot: Snapshot, reach: Reach) -> str:
        if reach.unknown:
            return f"the test worker has not run {_named(reach.unknown)}, which may run the changed lines"
        if not reach.is_counted:
            return self.service.known(snapshot).gap or "the build may run tests that are not known here"
        return ""


async def trace(
    service: TestService, snapshot: Snapshot, paths: Collection[str], progress: ShowStep, *, asked: bool
) -> None:
    """Brings the map up to date, but only for the tests that can reach these files."""
    await service.run(snapshot, budget=NO_TIME, asked=asked)  # it lists the tests, and runs none
    if due := Reach(service, snapshot, paths).unknown:
        await service.run(snapshot, due, asked=asked, progress=progress)


def _named(tests: list[TestId]) -> str:
    others = f" and {plural(len(tests) - 1, 'other test')}" if len(tests) > 1 else ""
    return f"{min(tests)}{others}"


def _not_looked_at(why: str) -> Gaps:
    return Gaps(notes=(f"Test gaps were not looked for: {why}.",), is_complete=False, has_looked=False)


def _masked(gap: Gap, mask: Callable[[str], str]) -> Gap:
    return replace(gap, message=mask(gap.message), edit=gap.edit and mask(gap.edit))
