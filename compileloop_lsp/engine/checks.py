"""What `test` and `check` do: the real build, or with `affected`, `only` and `watch` less than that."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NoReturn

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.outcome import Listener, Progress
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.warm_run import WarmRun
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.asked_tests import build_only, outdated, run_tests
from compileloop_lsp.engine.project import Project
from compileloop_lsp.runs.recorder import check_result, record_check
from compileloop_lsp.runs.records import CheckResult

_SETTLING_SECONDS = 0.05
_Worded = Callable[[Path, datetime, Report | WarmRun | str, str | None], CheckResult]


async def check_once(project: Project, listener: Listener) -> CheckResult:
    """Of what is on disk. It keeps a record."""
    settings = project.settings
    if not settings.affected and not settings.only:
        return await project.check(listener)
    project.remove_old_records()
    # Where no worker stays, as for pytest and in containers, it is no quicker than the real build.
    in_the_worker = project.tools.on_save.is_cold if settings.affected is None else settings.affected
    return await _check(project, listener, record_check, in_the_worker=in_the_worker)


async def watch_tests(project: Project, tell: Callable[[CheckResult], None], listener: Listener) -> NoReturn:
    """Runs the affected tests now and after each change on disk, until it is cancelled or `tell` raises."""
    # A single run need not wait for its library.
    from compileloop_lsp.engine.watcher import folders_outside, watch

    results = asyncio.Queue[CheckResult]()

    async def test() -> None:
        results.put_nowait(await _check(project, listener, check_result, watch_parents, in_the_worker=True))
        await project.tests.keep()

    def watch_parents(snapshot: Snapshot) -> None:
        if parents := folders_outside(project.root, snapshot):
            work = partial(watch, project.root, parents, changed, deep=False)
            scheduler.start(jobs.WATCH_PARENTS, work, about=parents)

    def changed(paths: set[str]) -> None:
        if any(map(project.tools.is_input, paths)):
            scheduler.start(jobs.TEST, test, after=_SETTLING_SECONDS)

    async with aclosing(jobs.Scheduler()) as scheduler:
        scheduler.start(jobs.WATCH, lambda: watch(project.root, [project.root], changed, deep=True))
        scheduler.start(jobs.TEST, test)
        while True:
            tell(await results.get())


async def _check(
    project: Project,
    listener: Listener,
    worded: _Worded,
    on_read: Callable[[Snapshot], None] = lambda snapshot: None,
    *,
    in_the_worker: bool,
) -> CheckResult:
    started, only = datetime.now(UTC), project.settings.only

    def progress(step: str) -> None:
        listener(Progress(f"Testing: {step}"))

    try:
        snapshot = await project.snapshot()
        on_read(snapshot)
        if only and not in_the_worker:
            found: Report | WarmRun = await build_only(project, snapshot, only, progress)
        else:
            found = await run_tests(project, snapshot, only, progress)
        remark = await outdated(project, found)
    except InfrastructureError as error:
        return worded(project.root, started, str(error), None)
    return worded(project.root, started, found, remark)
