"""A project that is kept warm for a caller who edits the files on disk and then asks. Nothing runs unasked."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from compileloop_lsp.core.outcome import Event, Listener, Progress
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Outcome, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.live import IDLE_SECONDS
from compileloop_lsp.engine.offer import changes_since
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.settings import load_settings
from compileloop_lsp.engine.verification import verify_change
from compileloop_lsp.runs.records import RepairResult, VerifyResult
from compileloop_lsp.system.stamps import still_holds

T = TypeVar("T")


@dataclass
class _Work:
    question: Hashable
    about: str  # the id of the snapshot
    task: asyncio.Task[Any]


class OnRequest:
    def __init__(self, root: Path, options: Mapping[str, Any]) -> None:
        self._root, self._options = root, options
        self._project, self._settings = open_project(root, **options), load_settings(root, options)
        self._scheduler = jobs.Scheduler(lambda job, step: None)
        self._work: list[_Work] = []
        self._asking = asyncio.Lock()
        self._built: Report | None = None
        self.step = "Starting"

    async def ask(self, question: Hashable, work: Callable[[], Awaitable[T]], seconds: float) -> T | None:
        """None if it takes longer. It then goes on, and the same question of the same files joins it."""
        async with self._asking:
            job = await self._job(question, work)
        await asyncio.wait([job.task], timeout=seconds)
        if not job.task.done() or job.task.cancelled():
            return None
        self._work = [other for other in self._work if other is not job]
        return cast(T, job.task.result())

    async def check(self) -> Report:
        """Compile errors, from the warm compiler where that can tell."""
        snapshot, built = await self._project.snapshot(), self._built
        if built and self._only_sources_changed(built, snapshot):
            if found := await self._project.compile(snapshot, built):
                return found
        else:
            built = None
        report = await self._build(snapshot, Tests.NONE)
        if not built:
            await self._project.follow(report)
        return report

    async def run_tests(self, only: str | None) -> Report:
        if only:
            return await self._project.builds.check_only(await self._project.snapshot(), only, self._show)
        return await self._build(await self._project.snapshot(), Tests.ALL)

    async def explain(self) -> Report:
        return await self._project.locate(await self.run_tests(None))

    async def repair(self) -> RepairResult:
        return (await self._project.repair(RepairRequest(), self._listener))[1]

    async def verify(self, patch: bytes | None, base: str | None) -> VerifyResult:
        return await verify_change(self._project, patch, base, self._listener)

    async def changed_since(self, report: Report) -> str | None:
        return changes_since(report.snapshot, report, await self._project.snapshot())

    async def aclose(self) -> None:
        await self._drop(self._work)
        await self._scheduler.aclose()
        await self._project.aclose()

    async def _job(self, question: Hashable, work: Callable[[], Awaitable[Any]]) -> _Work:
        if (settings := load_settings(self._root, self._options)) != self._settings:
            await self._drop(self._work)
            await self._project.aclose()
            self._project, self._settings = open_project(self._root, **self._options), settings
            self._built = None
        now = (await self._project.snapshot()).id
        await self._drop([job for job in self._work if job.about != now])
        self._scheduler.start(jobs.SLEEP, self._sleep, after=IDLE_SECONDS)
        if not (job := next((job for job in self._work if job.question == question), None)):
            self._work.append(job := _Work(question, now, asyncio.ensure_future(work())))
        return job

    async def _drop(self, outdated: list[_Work]) -> None:
        self._work = [job for job in self._work if job not in outdated]
        for job in outdated:
            job.task.cancel()
        await asyncio.gather(*(job.task for job in outdated), return_exceptions=True)

    async def _sleep(self) -> None:
        if all(job.task.done() for job in self._work):
            await self._project.rest()

    async def _build(self, snapshot: Snapshot, tests: Tests) -> Report:
        self._show("Building")
        self._built = await self._project.build(snapshot, tests, self._show)
        return self._built

    def _only_sources_changed(self, built: Report, now: Snapshot) -> bool:
        is_sound = built.outcome is not Outcome.TIMED_OUT and all(e.is_repairable for e in built.errors)
        changed = now.paths_differing_from(built.snapshot)
        return is_sound and still_holds(built) and all(map(self._project.is_source, changed))

    def _show(self, step: str) -> None:
        self.step = step

    @property
    def _listener(self) -> Listener:
        def listen(event: Event) -> None:
            if isinstance(event, Progress):
                self._show(event.step)

        return listen
