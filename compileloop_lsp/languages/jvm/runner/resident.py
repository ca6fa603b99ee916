"""Test workers that stay between runs, so that a run need not wait for a JVM."""

import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from compileloop_lsp.core.layout import Layout, Module
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.runner.jvm import Jvm
from compileloop_lsp.languages.jvm.runner.launch import worker_command
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.secret_origins import secrets_of

_MOST_JVMS = 8  # each module has a class path of its own
_MEMORY_FOR_A_JVM = 2 << 30  # of the machine's. It takes about a tenth of that
_HEAP = ("-Xms24m", "-Xmx768m", "-XX:MaxHeapFreeRatio=50")


class ResidentJvms:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._jvms: dict[str, tuple[object, Jvm]] = {}  # by module, with what it stands on
        self._worked = defaultdict[str, float](float)  # seconds, by module
        self._room = min(max(psutil.virtual_memory().total // _MEMORY_FOR_A_JVM, 2), _MOST_JVMS)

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
        if len(self._jvms) > self._room:
            # Not the one used longest ago: a run through all modules would then find none of them warm.
            idlest = min(self._jvms.keys() - {module.name}, key=self._worked.__getitem__)
            await self._jvms.pop(idlest)[1].aclose()
        began = time.monotonic()
        try:
            yield jvm
        finally:
            self._worked[module.name] += time.monotonic() - began
            if not self._machine.shares_disk:  # a container has its own copy of the files
                await self.aclose()

    async def aclose(self) -> None:
        while self._jvms:
            _, (_, jvm) = self._jvms.popitem()
            await jvm.aclose()
