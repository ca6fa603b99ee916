"""Questions to a live project from a caller who edits its files on disk, and cannot wait long for an answer."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from compileloop_lsp.core.outcome import Event, Progress
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.buffers import Buffers
from compileloop_lsp.engine.live import IDLE_SECONDS, LiveProject
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.settings import Settings, load_settings

T = TypeVar("T")


@dataclass
class Question:
    project: Project
    snapshot: Snapshot  # the disk, when it was asked
    step: str = "starting"
    afterwards: Callable[[], Awaitable[None]] | None = None  # while the caller thinks

    def show(self, step: str) -> None:
        self.step = step

    def listener(self, event: Event) -> None:
        if isinstance(event, Progress):
            self.show(event.step)


class Questions:
    def __init__(self, root: Path, options: Mapping[str, Any]) -> None:
        self._root, self._options = root, options
        self.live = self._open(self._settings())
        self._open_ones: dict[Hashable, tuple[Question, asyncio.Task[Any]]] = {}
        self._asking = asyncio.Lock()

    async def ask(
        self, key: Hashable, work: Callable[[Question], Awaitable[T]], seconds: float
    ) -> T | Question:
        """The question itself if it takes longer. It then goes on, and the same `key` on the same files joins it."""
        async with self._asking:
            question, task = entry = await self._begin_or_join(key, work)
        await asyncio.wait([task], timeout=seconds)
        if not task.done() or task.cancelled():
            return question
        if self._open_ones.get(key) is entry:
            del self._open_ones[key]
            if question.afterwards:
                self.live.scheduler.start(jobs.TEST_LATER, question.afterwards)
        return cast(T, task.result())

    async def aclose(self) -> None:
        await self._end_all()
        await self.live.aclose()

    def _settings(self) -> Settings:
        """The caller is an agent itself, and nobody has clicked to start another."""
        return load_settings(self._root, self._options).model_copy(update={"agent": None})

    def _open(self, settings: Settings) -> LiveProject:
        return LiveProject(Project(self._root, settings), Buffers(), lambda update: None, unasked=False)

    async def _begin_or_join(
        self, key: Hashable, work: Callable[[Question], Awaitable[Any]]
    ) -> tuple[Question, asyncio.Task[Any]]:
        if not self.live.configure(settings := self._settings()):
            await self.aclose()
            self.live = self._open(settings)
        now = await self.live.read()
        if any(question.snapshot.id != now.id for question, _ in self._open_ones.values()):
            await self._end_all()
        self.live.scheduler.start(jobs.SLEEP, self.live.project.rest, after=IDLE_SECONDS)
        if key not in self._open_ones:
            question = Question(self.live.project, now)
            self._open_ones[key] = question, asyncio.ensure_future(work(question))
        return self._open_ones[key]

    async def _end_all(self) -> None:
        tasks, self._open_ones = [task for _, task in self._open_ones.values()], {}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
