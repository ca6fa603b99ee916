"""Test workers that stay between runs, so that a run need not wait for a JVM."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from compileloop_lsp.core.layout import Layout, Module
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.runner.jvm import Jvm
from compileloop_lsp.languages.jvm.runner.launch import worker_command
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.secret_origins import secrets_of

_MOST_JVMS = 2  # each module has a class path of its own
_HEAP = ("-Xms24m", "-Xmx768m", "-XX:MaxHeapFreeRatio=50")


class ResidentJvms:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        # By module, with what it stands on. The last used comes last.
        self._jvms: dict[str, tuple[object, Jvm]] = {}

    @property
    def is_cold(self) -> bool:
        return self._machine.shares_disk and not any(jvm.is_alive for _, jvm in self._jvms.values())

    @asynccontextmanager
    async def use(self, root: Path, snapshot: Snapshot, layout: Layout, module: Module) -> AsyncIterator[Jvm]:
        """`root` should be the same folder each time, since a JVM cannot leave the one it started in."""
        command = await worker_command(self._machine, root, layout, module, heap=_HEAP)
        # A checkout may remove a folder and make it anew. The JVM and its confinement would stay with the old one.
        ground = command, module.test.class_path, root.stat().st_ino, command.folder.stat().st_ino
        old_ground, jvm = self._jvms.pop(module.name, (None, None))
        if jvm and old_ground != ground:
            await jvm.aclose()
            jvm = None
        jvm = jvm or Jvm(self._machine, command, secrets_of(snapshot, layout))
        self._jvms[module.name] = ground, jvm
        for name in list(self._jvms)[:-_MOST_JVMS]:
            await self._jvms.pop(name)[1].aclose()
        try:
            yield jvm
        finally:
            if not self._machine.shares_disk:  # a container has its own copy of the files
                await self.aclose()

    async def aclose(self) -> None:
        while self._jvms:
            _, (_, jvm) = self._jvms.popitem()
            await jvm.aclose()
