"""A Gradle daemon of our own, which lives inside one confinement and ends with us."""

import asyncio
import json
import os
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from compileloop_lsp.builds.gradle.events import Events
from compileloop_lsp.builds.mirror import slot_of
from compileloop_lsp.core.effects import Confinement, Effect
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command, Process
from compileloop_lsp.system.folders import cache_folder, cannot_write, make_private
from compileloop_lsp.system.guardian import marked
from compileloop_lsp.system.host import effects_of
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.pausing import Family, pausable
from compileloop_lsp.system.pruning import remove
from compileloop_lsp.system.shield import in_thread, to_the_end
from compileloop_lsp.system.windows import through_cmd

_MARK = "COMPILELOOP_DAEMON"  # in the environment of all that a client starts
_RESIDENTS = ("org.gradle.launcher.daemon.bootstrap.GradleDaemon", "Gradle Worker Daemon")
_CANCEL_SECONDS = 8


class Client:
    """One build."""

    def __init__(self, holder: Process) -> None:
        assert holder.stdout
        self._holder, self.answer = holder, asyncio.ensure_future(holder.stdout.readline())

    async def wait(self) -> int:
        if status := (await asyncio.shield(self.answer)).strip():
            return int(status)
        raise InfrastructureError("Gradle was killed, perhaps for lack of memory.", remedy="Try again.")

    def effects(self) -> list[Effect]:
        return effects_of(self._holder)


class Daemon:
    """A confinement cannot be changed once it holds, so a build that needs another gets a new daemon.

    Its registry is private: the user's own builds never find it, and our clients find no other.
    """

    def __init__(self, executor: Machine, *, serves_once: bool) -> None:
        self._executor, self._stack = executor, AsyncExitStack()
        self._cancel_seconds = 0 if serves_once else _CANCEL_SECONDS
        self._holder: Process | None = None
        self._folder = Path()
        self._serves: object = None

    @asynccontextmanager
    async def build(self, command: Command, log: Path, events: Events) -> AsyncIterator[Client]:
        """When the context ends, nothing of this build runs any more."""
        holder = await self._holder_for(command)
        tool_file = self._folder / "tool"
        own = (
            "--daemon",
            f"-Dorg.gradle.daemon.registry.base={self._folder}",
            f"-Dcompileloop.tool={tool_file}",
        )
        # The client only waits, so it starts faster without the optimising JIT. The daemon does not inherit this.
        options = f"-XX:TieredStopAtLevel=1 {os.environ.get('GRADLE_OPTS', '')}"
        command = through_cmd(replace(command, arguments=(*command.arguments, *own)))
        request = {
            "arguments": command.arguments,
            "folder": str(command.folder),
            "environment": {**command.environment, "GRADLE_OPTS": options, _MARK: self._folder.name},
            "log": str(log),
        }
        try:
            tool_file.write_text("*", encoding="ascii")  # the init script narrows it down when tests start
        except OSError as error:
            await self.aclose()
            raise cannot_write(tool_file, error) from error
        assert holder.stdin
        client = Client(holder)
        client.effects()  # what an idle daemon did belongs to no build
        holder.stdin.write(json.dumps(request).encode() + b"\n")
        try:
            # The user's own Gradle may need a lock on the caches that the daemon holds.
            with pausable(Family(_MARK, self._folder.name, is_shared=_is_resident)):
                yield client
        finally:
            await to_the_end(self._finish(client, events))

    async def aclose(self) -> None:
        self._holder = None
        await self._stack.aclose()

    async def _holder_for(self, command: Command) -> Process:
        limits, slot = command.confinement, slot_of(command.folder)
        assert limits
        if limits.only_watch:
            limits = replace(limits, own_effects=())
        # Landlock knows a folder by its inode, and only the slot's outlives a build.
        serves = (limits, slot.stat().st_ino)
        if self._holder and serves == self._serves and _is_alive(self._holder):
            return self._holder
        await self.aclose()
        self._holder = holder = await self._start(replace(limits, caches=(*limits.caches, slot)))
        self._serves = serves
        return holder

    async def _start(self, limits: Confinement) -> Process:
        try:
            self._folder = folder = Path(tempfile.mkdtemp(dir=make_private(cache_folder() / "gradle")))
        except OSError as error:
            raise cannot_write(cache_folder(), error) from error
        self._stack.callback(_discard, folder)
        limits = replace(
            limits, writable=(*limits.writable, folder), temporary=folder / "temp", tool_file=folder / "tool"
        )
        arguments = (sys.executable, "-I", "-S", str(Path(__file__).with_name("holder.py")))
        holder = Command(arguments, folder, service=True, confinement=limits, resident=True)
        return await self._stack.enter_async_context(self._executor.start(holder))

    async def _finish(self, client: Client, events: Events) -> None:
        """Gradle cancels a build whose client has gone. A daemon that is slow to do so could write to the next copy."""
        # A client that has ended by itself without a build has lost its daemon, or never had one.
        deadline = time.monotonic() + (0 if client.answer.done() else self._cancel_seconds)
        while True:
            with suppress(InfrastructureError):  # a report that is damaged never ends
                events.update()
            if events.version:  # before that, nothing would tell whether the daemon got the request
                await in_thread(self._end_visitors)
            if events.finished and client.answer.done():
                return await in_thread(lambda: _empty(self._folder / "temp"))
            if time.monotonic() >= deadline:
                client.answer.cancel()
                return await self.aclose()
            await asyncio.sleep(0.1)

    def _end_visitors(self) -> None:
        """The client, the tests, and whatever they have left running."""
        for process in marked(_MARK, self._folder.name):
            with suppress(psutil.Error, OSError):
                if not _is_resident(process):
                    process.kill()


def _is_alive(holder: Process) -> bool:
    return holder.stdout is not None and not holder.stdout.at_eof()


def _is_resident(process: psutil.Process) -> bool:
    line = " ".join(process.cmdline())
    return any(name in line for name in _RESIDENTS)


def _empty(folder: Path) -> None:
    for path in folder.glob("*"):
        _discard(path)


def _discard(path: Path) -> None:
    with suppress(OSError):
        remove(path)
