"""Runs the project's real Gradle in a private copy, and watches it."""

import asyncio
import os
import shutil
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from compileloop_lsp.builds.gradle import launcher
from compileloop_lsp.builds.gradle.daemon import Daemon
from compileloop_lsp.builds.gradle.events import Events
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
from compileloop_lsp.builds.watch import Activity, Watch
from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.protocols import Command, Files, Tests
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system import pausing
from compileloop_lsp.system.folders import cannot_write, need_room
from compileloop_lsp.system.jdk import build_jdk
from compileloop_lsp.system.stamps import stamps_of

Mode = Literal["describe", "format", "compile", "test"]
_STUCK_SECONDS = 15
_INIT_SCRIPT = Path(__file__).with_name("init.gradle")


class Runner:
    def __init__(self, context: BuildContext, settings: launcher.GradleSettings, times: TestTimes) -> None:
        self._context, self._executor, self._times = context, context.executor, times
        self._arguments = (*launcher.TASKS[settings.goal], *settings.gradle_args)
        # A daemon is confined to one copy, so the builds take turns in the same one.
        self._mirrors = MirrorPool(context.root, travels=not self._executor.shares_disk, series="gradle-")
        self._turn = pausing.Lock()
        self._own, self._altered = (Daemon(self._executor, serves_once=context.is_narrowed) for _ in range(2))
        self._has_borrowed = False

    def borrow_daemons(self, owner: "Runner") -> None:
        """Unless they are busy. A new one would cost more than most builds."""
        if not owner._turn.locked():
            self._turn, self._own, self._altered = owner._turn, owner._own, owner._altered
            self._has_borrowed = True

    async def aclose(self) -> None:
        if self._has_borrowed:
            return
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
        kept: Collection[str] = (),
    ) -> AsyncIterator[tuple[GradleRun, Places]]:
        """The copy stays as Gradle left it until the context ends. `formats` are the tasks of that mode.

        Of the `kept` projects, only those tasks run that others need.
        """
        executor, home = self._executor, launcher.user_home()
        jdk = await build_jdk(executor)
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
            own = self._own_arguments(scratch, mode, formats, kept)
            line = (*gradle, ":compileloopDescribe", *formats, *self._arguments, *own)
            command = Command(line, root, confinement=replace(limits, caches=tuple(launcher.caches_in(home))))
            watch = Watch(self._context.time_limit(), tests, self._times, progress)
            run = await self._run(command, snapshot, scratch, watch)
            if run.status != 0:
                need_room(scratch)
            if executor.shares_disk:  # a container's cache is out of sight, and only these builds write to it
                stamps |= stamps_of(
                    path for path in _read_by(run.events) if not Path(path).is_relative_to(top_of(root))
                )
            run = replace(run, command=(Path(gradle[-1]).name, *self._arguments), stamps=stamps)
            yield run, Places(snapshot, root, self._context.root, executor.path_of(root))

    def _own_arguments(
        self, scratch: Path, mode: Mode, formats: Sequence[str], kept: Collection[str]
    ) -> Sequence[str]:
        try:
            script = shutil.copyfile(_INIT_SCRIPT, scratch / _INIT_SCRIPT.name)
        except OSError as error:
            raise cannot_write(scratch, error) from error
        facts = {"output": scratch, "mode": mode, "format": ",".join(formats), "kept": ",".join(sorted(kept))}
        told = (f"-Dcompileloop.{name}={value}" for name, value in facts.items() if value)
        offline = () if self._executor.is_online else ("--offline",)
        return (*launcher.OWN_ARGUMENTS, "--init-script", str(script), *told, *offline)

    async def _run(self, command: Command, snapshot: Snapshot, scratch: Path, watch: Watch) -> GradleRun:
        events, output, effects = Events(Journal(scratch / "events.jsonl")), Output(), list[Effect]()
        look, is_full = partial(_look, events), partial(_is_flooded, scratch, events)
        if self._executor.shares_disk:
            daemon, log = self._altered if snapshot.altered else self._own, scratch / "log"
            # With a reader of its own, because what a cancelled build still reports is not true of the code.
            async with daemon.build(command, log, Events(Journal(events.journal.file))) as client:
                ending = await watch.until(client.wait(), look, is_full)
                effects, silence = client.effects(), time.monotonic() - events.heard_at
            await asyncio.to_thread(_read_log, log, output)
        else:
            contained = _contained(command, scratch, events)
            async with self._executor.start(contained) as process, output.reading(process.stdout):
                ending = await watch.until(process.wait(), look, is_full)
                silence = time.monotonic() - events.heard_at
            events.update()  # a container hands over the last of them only now
        is_silent = silence > min(_STUCK_SECONDS, self._times.quick_seconds / 2)
        return GradleRun(
            events,
            is_stuck=is_silent or ending.limit == FLOOD_LIMIT,
            with_tests=watch.tests is not Tests.NONE,
            output=output.text(),
            status=ending.status,
            time_limit=ending.limit,
            effects=effects,
        )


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


def _look(events: Events) -> Activity:
    events.update()
    finished = {task.task for task in events.tasks.values() if task.outcome}
    task = next((task for task in reversed(events.running) if task.kind != "other"), None)
    if not task:
        return Activity(finished=finished)
    project, _, name = task.task.rpartition(":")
    where = f" in {project.lstrip(':')}" if project else ""
    if task.kind == "test":
        return Activity(f"running tests{where}", task.task, finished)
    return Activity(("compiling tests" if "Test" in name else "compiling") + where, None, finished)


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
