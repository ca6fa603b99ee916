"""Decides when each piece of a live project's work runs. Nothing else does."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Coroutine
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Job:
    """A kind of work. At most one of each kind runs, and a newer one replaces it."""

    name: str
    # It waits for these. If one starts meanwhile, it is stopped and later begins again.
    yields_to: tuple["Job", ...] = ()
    follows: tuple["Job", ...] = ()  # it waits for these too, but once it has begun it goes on


START = Job("start")  # the first problems, before any build
READ = Job("read")  # the disk, after a save
READ_AT_ONCE = Job("read at once")  # for the tests, which cannot wait for a burst of changes to end
FAST_CHECK = Job("fast check")
REPAIR = Job("repair")
ASKED_BUILD = Job("asked build")
FIND_TESTS = Job("find tests")
TEST = Job("test")  # after a save, or on request. Builds stand still while the worker runs
# What nobody asked for would delay a repair.
BUILD = Job("build", yields_to=(START, REPAIR, ASKED_BUILD), follows=(TEST,))
LOCATE = Job("locate", yields_to=(REPAIR, ASKED_BUILD, BUILD, TEST))
PREPARE = Job("prepare", yields_to=(REPAIR, TEST))
FIND_LIBRARY = Job("find library")  # of a missing class, before the quick fixes are asked for
VERIFY_AGAIN = Job("verify again", yields_to=(REPAIR,), follows=(TEST,))
GAPS = Job("gaps", yields_to=(REPAIR, ASKED_BUILD, TEST, PREPARE))
TEST_LATER = Job("test later", yields_to=(*LOCATE.yields_to, LOCATE, PREPARE, VERIFY_AGAIN, GAPS))
PREPARE_SEARCH = Job("prepare search", yields_to=(*TEST_LATER.yields_to, TEST_LATER))
REST = Job("rest", yields_to=(TEST, TEST_LATER))
SLEEP = Job("sleep", yields_to=(REPAIR, ASKED_BUILD, BUILD, VERIFY_AGAIN, TEST, TEST_LATER))
WATCH, WATCH_PARENTS = Job("watch"), Job("watch parents")

_running = ContextVar[Job | None]("job", default=None)
_alive: set[asyncio.Task[None]] = set()  # the event loop holds tasks only weakly


def is_awaited() -> bool:
    """Whether somebody waits for the work that calls this: a click, or a question from outside the scheduler."""
    return _running.get() in (None, REPAIR)


def spawn(work: Coroutine[Any, Any, Any]) -> asyncio.Task[None]:
    def ended(task: asyncio.Task[None]) -> None:
        _alive.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logging.getLogger(__name__).error("A background task failed", exc_info=error)

    task = asyncio.create_task(work)
    _alive.add(task)
    task.add_done_callback(ended)
    return task


@dataclass
class _Run:
    job: Job
    work: Callable[[], Awaitable[object]]
    about: object
    begun: bool = False


class Scheduler:
    def __init__(self, step_changed: Callable[[Job, str | None], None] = lambda job, step: None) -> None:
        self.steps: dict[Job, str] = {}  # what the running jobs say that they are doing
        self._step_changed = step_changed
        self._runs: dict[asyncio.Task[None], _Run] = {}
        self._turns = defaultdict[Job, asyncio.Lock](asyncio.Lock)
        self._closed = False

    def start(
        self,
        job: Job,
        work: Callable[[], Awaitable[object]],
        *,
        after: float = 0,
        about: object = None,
        spare: Collection[Job] = (),
    ) -> None:
        """A job that is `about` the same thing already is left to go on. So are those in `spare`."""
        if self._closed or (about and self.is_active(job, about)):
            return
        self.cancel(job)
        run = _Run(job, work, about)
        task = spawn(self._run(run, after))
        self._runs[task] = run
        task.add_done_callback(self._runs.pop)
        self._push_aside_for(job, spare)

    def is_active(self, job: Job, about: object = None) -> bool:
        """Running or waiting."""
        return any(run.job is job and about in (None, run.about) for run in self._active().values())

    def is_waiting(self, job: Job) -> bool:
        return any(run.job is job and not run.begun for run in self._active().values())

    def cancel(self, *jobs: Job) -> bool:
        """Whether there was anything to cancel."""
        return sum(task.cancel() for task, run in self._active().items() if run.job in jobs) > 0

    def show_step(self, job: Job, step: str) -> None:
        self.steps[job] = step
        self._step_changed(job, step)

    async def wait_for(self, *jobs: Job) -> None:
        while tasks := [task for task, run in self._runs.items() if run.job in jobs and not task.done()]:
            await asyncio.wait(tasks)

    async def aclose(self) -> None:
        self._closed = True
        jobs = [run.job for run in self._runs.values()]
        self.cancel(*jobs)
        await self.wait_for(*jobs)

    def _push_aside_for(self, job: Job, spare: Collection[Job]) -> None:
        """Those that have begun, and yield to it, begin again after it."""
        for task, run in self._active().items():
            must_yield = run.begun and job in run.job.yields_to and run.job not in spare
            if must_yield and not task.cancelling():  # starting one again may have stopped the next
                self.cancel(run.job)
                self.start(run.job, run.work, about=run.about)

    def _active(self) -> dict[asyncio.Task[None], _Run]:
        return {task: run for task, run in self._runs.items() if not task.done() and not task.cancelling()}

    async def _run(self, run: _Run, after: float) -> None:
        await asyncio.sleep(after)
        async with self._turns[run.job]:  # the one that it replaces must have cleaned up
            await self.wait_for(*run.job.yields_to, *run.job.follows)
            run.begun = True
            _running.set(run.job)
            try:
                await run.work()
            finally:
                if self.steps.pop(run.job, None):
                    self._step_changed(run.job, None)
