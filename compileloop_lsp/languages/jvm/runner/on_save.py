"""Runs the user's tests in a JVM that stays, so that a save need not wait for one to start."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from pathlib import Path

from compileloop_lsp.core.layout import Layout, Module
from compileloop_lsp.core.protocols import Command, Mirrors, Process
from compileloop_lsp.core.report import Problem, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Began, Discovery, Ran, Thrown
from compileloop_lsp.languages.jvm.compiler import Bytecode, Compiler
from compileloop_lsp.languages.jvm.runner.launch import WorkerError, worker_command
from compileloop_lsp.languages.jvm.runner.stream import Stream, group_of
from compileloop_lsp.languages.jvm.runner.worker import CLASS_FOLDER, classes_line
from compileloop_lsp.languages.jvm.sources import set_name
from compileloop_lsp.system.host import effects_of
from compileloop_lsp.system.machine import Machine

# Words failures as the build tool would, given the root of the copy in which they happened.
FailureReader = Callable[[Snapshot, Layout, Path], Callable[[Thrown], Problem]]

_MOST_JVMS = 2  # each module has a class path of its own
_HEAP = ("-Xms24m", "-Xmx768m", "-XX:MaxHeapFreeRatio=50")
_CANCEL_SECONDS = 1
_ENDS = ("done", "spoiled", "gone")


class JvmSaveRunner:
    def __init__(self, compiler: Compiler, machine: Machine, mirrors: Mirrors, read: FailureReader) -> None:
        """`mirrors` should give the same folder each time, since a JVM cannot leave the one it started in."""
        self._compiler, self._machine, self._mirrors, self._read = compiler, machine, mirrors, read
        self._jvms: dict[str, _Jvm] = {}  # by module, the last used last

    @property
    def is_cold(self) -> bool:
        return self._machine.shares_disk and not any(jvm.is_alive for jvm in self._jvms.values())

    async def discover(self, snapshot: Snapshot, layout: Layout, module: str) -> Discovery:
        return Discovery(gap="only the build can list its tests")

    async def run(
        self, snapshot: Snapshot, layout: Layout, tests: Sequence[TestId]
    ) -> AsyncGenerator[Began | Ran, None]:
        output = await self._compiler.bytecode(snapshot, layout)
        broken = {problem.module for problem in output.problems if problem.is_error}
        modules = {module.name: module for module in layout.modules}
        async with self._mirrors.checkout(snapshot) as root:
            for name in dict.fromkeys(test.module for test in tests):
                if broken.isdisjoint([name, *modules[name].upstream]):
                    own = [test for test in tests if test.module == name]
                    stream = Stream(own, snapshot, layout, self._read(snapshot, layout, root))
                    async with aclosing(self._run(root, layout, modules[name], output, stream)) as events:
                        async for event in events:
                            yield event

    async def aclose(self) -> None:
        while self._jvms:
            await self._jvms.popitem()[1].aclose()

    async def _run(
        self, root: Path, layout: Layout, module: Module, output: Bytecode, stream: Stream
    ) -> AsyncGenerator[Began | Ran, None]:
        needed = [other for other in layout.modules if other.name in module.upstream] + [module]
        layers = {
            layer: {
                name: data
                for each in needed
                for name, data in output.classes.get(set_name(each, test=layer == "test"), {}).items()
            }
            for layer in ("main", "test")
        }
        tests_folder = root / module.test_setup.output_folder
        folders = map(self._machine.path_of, (tests_folder.with_name(CLASS_FOLDER), tests_folder))
        start = ["stream", *folders]
        try:
            command = await worker_command(self._machine, root, layout, module, heap=_HEAP)
            while stream.waiting:
                jvm = await self._jvm(module, command, root)
                request = [
                    part for test in stream.waiting for part in (group_of(test), test.suite, test.name)
                ]
                async with aclosing(jvm.answers(layers, [*start, *request])) as answers:
                    async for fields in answers:
                        for event in stream.take(fields, was_refused=jvm.was_refused):
                            yield event
                for event in stream.interrupted():
                    yield event
        except WorkerError:
            for test in stream.waiting:
                yield Ran(test, None)
            raise
        finally:
            if not self._machine.shares_disk:  # a container has its own copy of the files
                await self.aclose()

    async def _jvm(self, module: Module, command: Command, root: Path) -> "_Jvm":
        identity = command, module.test.class_path, root.stat().st_ino
        jvm = self._jvms.pop(module.name, None)
        if jvm and (jvm.identity != identity or not jvm.is_alive):
            await jvm.aclose()
            jvm = None
        self._jvms[module.name] = jvm = jvm or _Jvm(self._machine, command, identity)
        for name in list(self._jvms)[:-_MOST_JVMS]:
            await self._jvms.pop(name).aclose()
        return jvm


class _Jvm:
    """One life of the worker."""

    def __init__(self, machine: Machine, command: Command, identity: object) -> None:
        self.identity, self._machine, self._command = identity, machine, command
        self._life = AsyncExitStack()
        self._process: Process | None = None
        self._sent: dict[str, dict[str, bytes]] = {"main": {}, "test": {}}
        self._last_words: deque[str] = deque(maxlen=3)

    @property
    def is_alive(self) -> bool:
        return bool(self._process and self._process.stdout and not self._process.stdout.at_eof())

    def was_refused(self) -> bool:
        """Whether the confinement has stopped anything since the last call."""
        return bool(self._process and effects_of(self._process))

    async def answers(
        self, layers: dict[str, dict[str, bytes]], request: list[str]
    ) -> AsyncGenerator[list[str], None]:
        """Leaving early cancels the request, which the JVM survives if the tests give way."""
        fields, is_new = ["gone"], not self._process
        if not self._process:
            self._process = await self._life.enter_async_context(self._machine.start(self._command))
            self._life.callback(asyncio.create_task(self._listen(self._process)).cancel)
        try:
            self.was_refused()
            self._write(b"".join(self._updates(layers)) + "\t".join(request).encode() + b"\n")
            while (fields := await self._answer())[0] not in _ENDS:
                is_new = False
                yield fields
            if is_new and fields[0] == "gone":
                raise WorkerError(" ".join(("the test worker exited.", *self._last_words)).strip())
        except (asyncio.CancelledError, GeneratorExit):
            self._write(b"cancel\n")
            with suppress(TimeoutError):
                async with asyncio.timeout(_CANCEL_SECONDS):
                    while (fields := await self._answer())[0] not in _ENDS:
                        pass
            raise
        finally:
            if fields[0] != "done":
                await self.aclose()

    async def aclose(self) -> None:
        self._process = None
        await self._life.aclose()

    def _updates(self, layers: dict[str, dict[str, bytes]]) -> Iterator[bytes]:
        for layer, classes in layers.items():
            sent, self._sent[layer] = self._sent[layer], classes
            changed = {name: data for name, data in classes.items() if sent.get(name) != data}
            yield classes_line(f"update\t{layer}", dict.fromkeys(sent.keys() - classes.keys(), b"") | changed)

    def _write(self, data: bytes) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.write(data)

    async def _answer(self) -> list[str]:
        if self._process and self._process.stdout:
            with suppress(ValueError):
                async for line in self._process.stdout:
                    if line.startswith(b"compileloop\t") and line.endswith(b"\n"):
                        return line[:-1].decode(errors="replace").split("\t")[1:]
        return ["gone"]

    async def _listen(self, process: Process) -> None:
        assert process.stderr
        while chunk := await process.stderr.read(1 << 16):
            self._last_words.extend(line[:300] for line in chunk.decode(errors="replace").splitlines())
