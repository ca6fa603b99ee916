"""Runs the project's real Gradle in a private copy, and watches it."""

import asyncio
import os
import shutil
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from compileloop_lsp.builds.gradle import launcher
from compileloop_lsp.builds.gradle.daemon import Daemon
from compileloop_lsp.builds.gradle.events import Events, TaskRun
from compileloop_lsp.builds.gradle.reading import GradleRun
from compileloop_lsp.builds.journal import Journal
from compileloop_lsp.builds.mirror import MirrorPool, inventory_of, scratch_folder, top_of
from compileloop_lsp.builds.observed import list_watched
from compileloop_lsp.builds.output import FLOOD_LIMIT, Output, is_flooded
from compileloop_lsp.builds.outside import jdk_files
from compileloop_lsp.builds.own_effects import OwnEffects
from compileloop_lsp.builds.places import Places
from compileloop_lsp.builds.times import TestTimes
from compileloop_lsp.builds.tool import BuildContext
from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.protocols import Command, Files, Tests
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.folders import cannot_write, need_room
from compileloop_lsp.system.jdk import find_jdk
from compileloop_lsp.system.stamps import stamps_of

Mode = Literal["describe", "format", "compile", "test"]
_POLL_SECONDS = 0.1
_STUCK_SECONDS = 15
_INIT_SCRIPT = Path(__file__).with_name("init.gradle")


class Runner:
    def __init__(self, context: BuildContext, settings: launcher.GradleSettings, times: TestTimes) -> None:
        self._context, self._executor, self._times = context, context.executor, times
        self._arguments = (*launcher.TASKS[settings.goal], *settings.gradle_args)
        # A daemon is confined to one copy, so the builds take turns in the same one.
        self._mirrors = MirrorPool(context.root, travels=not self._executor.shares_disk, series="gradle-")
        self._turn = asyncio.Lock()
        self._own, self._altered = Daemon(self._executor), Daemon(self._executor)

    async def aclose(self) -> None:
        async with self._turn:
            try:
                await self._own.aclose()
            finally:
                await self._altered.aclose()

    @asynccontextmanager
    async def run(
        self,
        snapshot: Snapshot,
        mode: Mode,
        tests: Tests = Tests.NONE,
        progress: Callable[[str], None] = lambda step: None,
        formats: Sequence[str] = (),
    ) -> AsyncIterator[tuple[GradleRun, Places]]:
        """The copy stays as Gradle left it until the context ends. `formats` are the tasks of that mode."""
        executor, home = self._executor, launcher.user_home()
        jdk = await find_jdk(executor)
        if executor.shares_disk:
            with suppress(OSError):  # else the first test JVM makes it, which a confined one may not
                (home / "workers").mkdir(parents=True, exist_ok=True)
        async with self._turn, self._mirrors.checkout(snapshot) as root:
            gradle, scratch = await launcher.find_gradle(executor, snapshot, root), scratch_folder(root)
            list_watched(snapshot, executor.path_of(root), scratch)
            installed = [] if Path(gradle[-1]).parent == root else [gradle[-1]]
            stamps = stamps_of(
                [*jdk_files(jdk), *installed, *launcher.settings_in(home)] if executor.shares_disk else []
            )
            limits = OwnEffects(self._context.root).confinement(snapshot, root, scratch)
            line = (
                *gradle,
                ":compileloopDescribe",
                *formats,
                *self._arguments,
                *self._own_arguments(scratch, mode),
            )
            line += (f"-Dcompileloop.format={','.join(formats)}",) * bool(formats)
            command = Command(line, root, confinement=replace(limits, caches=tuple(launcher.caches_in(home))))
            run = await self._run(command, snapshot, scratch, tests, progress)
            if run.status != 0:
                need_room(scratch)
            if executor.shares_disk:  # a container's cache is out of sight, and only these builds write to it
                stamps |= stamps_of(
                    path for path in _read_by(run.events) if not Path(path).is_relative_to(top_of(root))
                )
            run = replace(run, command=(Path(gradle[-1]).name, *self._arguments), stamps=stamps)
            yield run, Places(snapshot, root, self._context.root, executor.path_of(root))

    def _own_arguments(self, scratch: Path, mode: Mode) -> Sequence[str]:
        try:
            script = shutil.copyfile(_INIT_SCRIPT, scratch / _INIT_SCRIPT.name)
        except OSError as error:
            raise cannot_write(scratch, error) from error
        told = (f"-Dcompileloop.output={scratch}", f"-Dcompileloop.mode={mode}")
        offline = () if self._executor.is_online else ("--offline",)
        return (*launcher.OWN_ARGUMENTS, "--init-script", str(script), *told, *offline)

    async def _run(
        self,
        command: Command,
        snapshot: Snapshot,
        scratch: Path,
        tests: Tests,
        progress: Callable[[str], None],
    ) -> GradleRun:
        events, output = Events(Journal(scratch / "events.jsonl")), Output()
        limit, started, effects = self._context.time_limit(), time.monotonic(), list[Effect]()
        if self._executor.shares_disk:
            daemon, log = self._altered if snapshot.altered else self._own, scratch / "log"
            # With a reader of its own, because what a cancelled build still reports is not true of the code.
            ending = Events(Journal(events.journal.file))
            async with daemon.build(command, log, ending) as client:
                status = await self._watch(client.wait(), events, limit, tests, progress)
                effects, now = client.effects(), time.monotonic()
            await asyncio.to_thread(_read_log, log, output)
        else:
            async with self._executor.start(_contained(command, scratch, events)) as process:
                assert process.stdout
                reading = asyncio.ensure_future(output.read_from(process.stdout))
                try:
                    status = await self._watch(process.wait(), events, limit, tests, progress)
                    now = time.monotonic()
                    await asyncio.wait([reading], timeout=1)
                finally:
                    reading.cancel()
            events.update()  # a container hands over the last of them only now
        flooded = status is None and _is_flooded(scratch, events)
        limit_text = FLOOD_LIMIT if flooded else self._times.overdue(limit, cut_short=now - started < limit)
        is_stuck = flooded or now - events.heard_at > min(_STUCK_SECONDS, self._times.quick_seconds / 2)
        return GradleRun(
            events, output.text(), status, limit_text, is_stuck, tests is not Tests.NONE, effects
        )

    async def _watch(
        self,
        exit: Awaitable[int],
        events: Events,
        limit: float,
        tests: Tests,
        progress: Callable[[str], None],
    ) -> int | None:
        """Gradle's exit status, or None when time runs out."""
        exited = asyncio.ensure_future(exit)
        now = started = time.monotonic()
        testing, shown = defaultdict[str, float](float), ""
        try:
            while not exited.done() and now - started < limit:
                await asyncio.wait([exited], timeout=_POLL_SECONDS)
                events.update()
                before, now = now, time.monotonic()
                task = next((task for task in reversed(events.running) if task.kind != "other"), None)
                if task and _doing(task) != shown:
                    progress(shown := _doing(task))
                if task and task.kind == "test":
                    testing[task.task] += now - before
                if int(now) > int(before) and _is_flooded(
                    events.journal.file.parent, events
                ):  # once a second
                    break
                finished = events.tasks.keys() - {task.task for task in events.running}
                if tests is Tests.QUICK and self._times.must_hang(testing, finished):
                    break
            if exited.done():
                self._times.record(testing)
            return exited.result() if exited.done() else None
        finally:
            exited.cancel()


def _contained(command: Command, scratch: Path, events: Events) -> Command:
    """A container lasts for one build, and so would its daemon."""
    top = top_of(command.folder)
    files = Files(
        given=(top, scratch),
        results=(scratch / "*", top / "*.java"),
        journal=events.journal.file,
        inventory=inventory_of(command.folder),
    )
    return replace(command, arguments=(*command.arguments, "--no-daemon"), files=files)


def _doing(task: TaskRun) -> str:
    project, _, name = task.task.rpartition(":")
    doing = "running tests" if task.kind == "test" else "compiling tests" if "Test" in name else "compiling"
    return doing + (f" in {project.lstrip(':')}" if project else "")


def _is_flooded(scratch: Path, events: Events) -> bool:
    """Gradle spools what tests print among their results."""
    results = (Path(project.build_folder, "test-results") for project in events.projects.values())
    return any(map(is_flooded, (scratch, *results)))


def _read_log(log: Path, output: Output) -> None:
    with suppress(OSError), log.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            output.add(chunk)


def _read_by(events: Events) -> Iterator[str]:
    """Libraries, plugins and toolchains."""
    for project in events.projects.values():
        yield from project.plugins
        yield from (jar for task in project.tests for jar in task.runtime)
        for facts in project.sets:
            yield from (*facts.class_path, *facts.runtime_path, *facts.processor_path)
            yield from [os.path.join(facts.jdk, "release")] if facts.jdk else []
