"""Runs the project's real Maven in a private copy, and watches it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from compileloop_lsp.builds.journal import Journal
from compileloop_lsp.builds.maven.confinement import confined
from compileloop_lsp.builds.maven.contained import contained
from compileloop_lsp.builds.maven.events import Events
from compileloop_lsp.builds.maven.launcher import (
    JvmOptions,
    MavenSettings,
    command_line,
    find_maven,
    log_file,
    start_scripts,
)
from compileloop_lsp.builds.maven.reading import MavenRun
from compileloop_lsp.builds.mirror import scratch_folder, slot_of
from compileloop_lsp.builds.observed import list_watched
from compileloop_lsp.builds.output import MAX_LOG_BYTES, Output, is_flooded
from compileloop_lsp.builds.outside import jdk_files
from compileloop_lsp.builds.own_effects import OwnEffects
from compileloop_lsp.builds.places import Places
from compileloop_lsp.builds.times import TestTimes
from compileloop_lsp.builds.tool import BuildContext
from compileloop_lsp.builds.watch import POLL_SECONDS, Activity, Watch
from compileloop_lsp.core.protocols import Command, Tests
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.folders import need_room
from compileloop_lsp.system.host import effects_of
from compileloop_lsp.system.jdk import Jdk, build_jdk, compiled_jar
from compileloop_lsp.system.stamps import stamps_of

_STACK_DUMP_SECONDS = 10
_DOING = {"compile": "compiling", "testCompile": "compiling tests", "test": "running tests"}
_LISTENER = Path(__file__).with_name("listener")
_LISTENER_STUBS = Path(__file__).with_name("listener_stubs")
_FOR_ANY_JDK = ("-source", "8", "-target", "8")  # Maven's own script may pick an older one than we found


@dataclass
class Runner:
    context: BuildContext
    settings: MavenSettings
    times: TestTimes

    @asynccontextmanager
    async def run(
        self,
        snapshot: Snapshot,
        arguments: Sequence[str],
        tests: Tests = Tests.NONE,
        progress: Callable[[str], None] = lambda step: None,
        kept: Iterable[str] = (),
    ) -> AsyncIterator[tuple[MavenRun, Places]]:
        """The copy stays as Maven left it until the context ends. The `kept` modules are not tested."""
        executor, arguments = self.context.executor, (*self.settings.maven_args, *arguments)
        jdk = await build_jdk(executor)
        async with self.context.mirrors.checkout(snapshot) as root:
            if (self.context.root / ".mvn").is_dir():  # even when empty, it shows Maven 4 the project's top
                (root / ".mvn").mkdir(exist_ok=True)
            maven = await find_maven(executor, snapshot, root)
            tools = stamps_of(self._tool_files(jdk, maven, root))
            listener = await compiled_jar(jdk, _LISTENER, *_FOR_ANY_JDK, stubs=_LISTENER_STUBS)
            line = command_line(maven, listener, snapshot, arguments[:-1], arguments[-1])
            told = {
                "COMPILELOOP_JDK": jdk.home.as_posix(),
                "COMPILELOOP_KEPT": ",".join(kept),
                "COMPILELOOP_MIRROR": str(slot_of(root)),
            }
            while True:  # once more only without a damaged archive of classes
                scratch, jvm = scratch_folder(root), JvmOptions(jdk, maven, snapshot)
                command = self._in_scratch(Command(line, root, told), snapshot, scratch, jvm)
                if not executor.shares_disk:
                    log, settings = log_file(snapshot, arguments), self.settings.container_maven_settings
                    command = contained(command, executor, listener, scratch, log, settings)
                run, watch = None, Watch(self.context.time_limit(), tests, self.times, progress)
                try:
                    run = await self._run(command, snapshot, scratch, watch)
                finally:
                    jvm.finish(keep_archive=run is not None and _ran_javac(run))
                if run.status != 0 or run.events.refusal:
                    need_room(scratch)
                if run.events.started or not jvm.drop_archive_after(run.output):
                    break
            # A container's repository is out of sight, and only these builds write to it.
            stamps = tools | run.events.stamps if executor.shares_disk else tools
            shown = (Path(maven[-1]).name, *arguments)
            run = replace(run, command=shown, stamps=stamps, goal=self.settings.goal)
            yield run, Places(snapshot, root, self.context.root, executor.path_of(root))

    def _in_scratch(self, command: Command, snapshot: Snapshot, scratch: Path, jvm: JvmOptions) -> Command:
        """`command` with the folder for its reports, and with its confinement."""
        list_watched(snapshot, self.context.executor.path_of(command.folder), scratch)
        own = {"MAVEN_OPTS": jvm.maven_opts(scratch), "COMPILELOOP_OUTPUT": str(scratch)}
        limits = OwnEffects(self.context.root).confinement(snapshot, command.folder, scratch)
        limits = confined(limits, scratch, jvm)
        return replace(command, environment={**command.environment, **own}, confinement=limits)

    def _tool_files(self, jdk: Jdk, maven: Sequence[str], root: Path) -> list[str | Path]:
        if jdk.image_id:
            return [file.expanduser() for file in [self.settings.container_maven_settings] if file]
        installed = [] if Path(maven[-1]).is_relative_to(slot_of(root)) else [maven[-1]]
        return [*jdk_files(jdk), *installed, *start_scripts()]

    async def _run(self, command: Command, snapshot: Snapshot, scratch: Path, watch: Watch) -> MavenRun:
        events, output = Events(Journal(scratch / "events.jsonl")), Output()
        async with self.context.executor.start(command) as process:
            async with output.reading(process.stdout):
                ending = await watch.until(process.wait(), lambda: _look(events), lambda: is_flooded(scratch))
                if ending.status is None and any(step.kind == "test" for step in events.running):
                    await _dump_stacks(events, scratch)
            effects = effects_of(process)
        events.update()  # a container hands over the last of them only now
        if redirected := log_file(snapshot, self.settings.maven_args):
            with suppress(OSError), (command.folder / redirected).open("rb") as stream:
                output.add(stream.read(MAX_LOG_BYTES))
        return MavenRun(
            events,
            scratch,
            output=output.text(),
            status=ending.status,
            time_limit=ending.limit,
            effects=effects,
        )


def _look(events: Events) -> Activity:
    events.update()
    step = next((step for step in reversed(events.running) if step.kind in _DOING), None)
    if not step:
        return Activity(finished=events.succeeded)
    where = f" in {step.module.partition(':')[2]}" if len(events.modules) > 1 else ""
    return Activity(_DOING[step.kind] + where, step.module if step.kind == "test" else None, events.succeeded)


def _ran_javac(run: MavenRun) -> bool:
    has_ended_in_order = run.status in (0, 1) and run.events.finished
    return has_ended_in_order and any(step.kind == "compile" for step in run.events.steps.values())


async def _dump_stacks(events: Events, scratch: Path) -> None:
    with suppress(TimeoutError, OSError):
        (scratch / "dump-stacks").touch()
        async with asyncio.timeout(_STACK_DUMP_SECONDS):
            while events.stacks is None:
                await asyncio.sleep(POLL_SECONDS)
                events.update()
