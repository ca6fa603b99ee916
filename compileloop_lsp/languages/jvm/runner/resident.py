"""Test workers that stay between runs, so that a run need not wait for a JVM."""

import asyncio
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
_HEAP = ("-Xms24m", "-XX:MaxHeapFreeRatio=50")
_MOST_HEAP = "-Xmx768m"  # for altered programs, which often allocate without end
_MOST_HEAP_ON_SAVE = "-Xmx2g"  # a test that needs more costs a run of the build tool after every edit
_MANY_JARS = 50  # as with Spring, whose start otherwise meets one full collection after another
_ROOM_FOR_CLASSES = "-XX:MetaspaceSize=128m"
_DEAR_SECONDS = 5.0  # for a JVM's first use
_SPARE_SECONDS = 2.0


class ResidentJvms:
    def __init__(self, machine: Machine, *, are_spare: bool = False) -> None:
        """Those that `are_spare` give their memory back soon after their use, unless they are dear to start."""
        self._machine, self._are_spare = machine, are_spare
        self._dear: set[str] = set()  # modules
        self._endings: dict[str, asyncio.Task[None]] = {}  # by module
        self._jvms: dict[str, tuple[object, Jvm]] = {}  # by module, with what it stands on
        self._worked = defaultdict[str, float](float)  # seconds, by module
        self._room = min(max(psutil.virtual_memory().total // _MEMORY_FOR_A_JVM, 2), _MOST_JVMS)

    @property
    def is_cold(self) -> bool:
        return self._machine.shares_disk and not any(jvm.is_alive for _, jvm in self._jvms.values())

    @asynccontextmanager
    async def use(self, root: Path, snapshot: Snapshot, layout: Layout, module: Module) -> AsyncIterator[Jvm]:
        """`root` should be the same folder each time, since a JVM cannot leave the one it started in."""
        await self._call_off_the_end(module.name)
        heap: tuple[str, ...] = (*_HEAP, _MOST_HEAP if self._are_spare else _MOST_HEAP_ON_SAVE)
        if len(module.test.class_path) >= _MANY_JARS:
            heap += (_ROOM_FOR_CLASSES,)
        command = await worker_command(self._machine, root, layout, module, heap=heap)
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
        began, is_new = time.monotonic(), not jvm.is_alive
        try:
            yield jvm
        finally:
            self._worked[module.name] += (seconds := time.monotonic() - began)
            if is_new:
                (self._dear.add if seconds > _DEAR_SECONDS else self._dear.discard)(module.name)
            if not self._machine.shares_disk:  # a container has its own copy of the files
                await self.aclose()
            elif module.name not in self._jvms:  # it gave way while in use, and may have started again
                await jvm.aclose()
            elif self._are_spare and module.name not in self._dear:
                self._endings[module.name] = asyncio.create_task(self._end_soon(module.name))

    async def aclose(self) -> None:
        for module in list(self._endings):
            await self._call_off_the_end(module)
        while self._jvms:
            _, (_, jvm) = self._jvms.popitem()
            await jvm.aclose()

    async def _end_soon(self, module: str) -> None:
        await asyncio.sleep(_SPARE_SECONDS)
        if kept := self._jvms.pop(module, None):
            await kept[1].aclose()

    async def _call_off_the_end(self, module: str) -> None:
        """A JVM that has begun to end goes on to its end."""
        if ending := self._endings.pop(module, None):
            if module in self._jvms:
                ending.cancel()
            await asyncio.wait([ending])
