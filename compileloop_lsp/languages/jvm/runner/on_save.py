"""The worker as tests on save use it: a JVM stays for each module, so that a save need not wait for one."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path

from compileloop_lsp.core.class_file import code_lines
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.layout import Layout, Module
from compileloop_lsp.core.protocols import Mirrors
from compileloop_lsp.core.report import Problem, TestId
from compileloop_lsp.core.runner import NO_LIMIT
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Began, Discovery, Ran, Thrown
from compileloop_lsp.languages.jvm.compiler import Bytecode, Compiler
from compileloop_lsp.languages.jvm.runner.class_folders import with_class_files
from compileloop_lsp.languages.jvm.runner.class_sources import source_finder
from compileloop_lsp.languages.jvm.runner.discovery import (
    Roots,
    beyond_the_worker,
    discover,
    is_given,
    may_be_inherited,
)
from compileloop_lsp.languages.jvm.runner.jvm import Choice, Jvm, Layers, layers_of
from compileloop_lsp.languages.jvm.runner.launch import WorkerError
from compileloop_lsp.languages.jvm.runner.resident import ResidentJvms
from compileloop_lsp.languages.jvm.runner.static_state import RememberingLines
from compileloop_lsp.languages.jvm.runner.stream import NewJvmResults, Stream, group_of
from compileloop_lsp.system.machine import Machine

# Words failures as the build tool would, given the root of the copy in which they happened.
FailureReader = Callable[[Snapshot, Layout, Path], Callable[[Thrown], Problem]]


class JvmSaveRunner:
    def __init__(self, compiler: Compiler, machine: Machine, mirrors: Mirrors, read: FailureReader) -> None:
        """`mirrors` should give the same folder each time, since a JVM cannot leave the one it started in."""
        self._compiler, self._mirrors, self._read = compiler, mirrors, read
        self._jvms = ResidentJvms(machine)
        self._roots = defaultdict[str, Roots](Roots)  # by module
        self._known = NewJvmResults()
        self._remembering = RememberingLines()

    @property
    def is_cold(self) -> bool:
        return self._jvms.is_cold

    async def discover(self, snapshot: Snapshot, layout: Layout, module: str) -> Discovery:
        own = next(each for each in layout.modules if each.name == module)
        if not own.selected:
            return Discovery()
        gap = beyond_the_worker(own, snapshot, layout)
        if not own.test.generated and not any(map(own.test.contains, snapshot.files)):
            return Discovery(gap=gap)
        try:
            output = await self._bytecode(snapshot, layout, own)
            if not _compiles(own, output):
                return Discovery(gap=gap or "its code does not compile")
            layers, classes = layers_of(output, layout, own), output.classes_of(own, test=True)
            if not any(is_given(name, own) for name in classes):
                return Discovery(gap=gap)
            async with (
                self._mirrors.checkout(with_class_files(snapshot, layout, output)) as root,
                self._jvms.use(root, snapshot, layout, own) as jvm,
            ):
                jvm.remembering = self._remembering.of(snapshot)
                found = await self._roots[module].discover(jvm, layers, own, classes)
        except InfrastructureError as error:
            return Discovery(gap=f"the test worker cannot list its tests ({error.cause.rstrip('.')})")
        paths = _sources({test.suite for test in found.roots}, layers, own, snapshot)
        return Discovery({test: paths.get(test.suite) for test in found.roots}, gap or found.gap)

    async def run(
        self, snapshot: Snapshot, layout: Layout, tests: Sequence[TestId]
    ) -> AsyncGenerator[Began | Ran, None]:
        modules = {module.name: module for module in layout.modules}
        output = await self._bytecode(snapshot, layout, modules[tests[0].module] if tests else None)
        async with self._mirrors.checkout(with_class_files(snapshot, layout, output)) as root:
            for name in dict.fromkeys(test.module for test in tests):
                if not _compiles(modules[name], output):
                    continue
                own = [test for test in tests if test.module == name]
                stream = Stream(own, snapshot, partial(self._read, snapshot, layout, root), self._known)
                try:
                    async with (
                        self._jvms.use(root, snapshot, layout, modules[name]) as jvm,
                        aclosing(self._run(jvm, layout, modules[name], output, stream)) as events,
                    ):
                        jvm.remembering = self._remembering.of(snapshot)
                        async for event in events:
                            yield event
                except WorkerError:
                    for test in [*stream.waiting, *stream.to_confirm]:
                        yield Ran(test, None)
                    raise

    async def aclose(self) -> None:
        await self._jvms.aclose()

    async def _bytecode(self, snapshot: Snapshot, layout: Layout, first: Module | None) -> Bytecode:
        """If no worker is running, that of the module `first` starts meanwhile, and loads its test engines."""
        compiling = asyncio.ensure_future(self._compiler.bytecode(snapshot, layout))
        try:
            if first and self.is_cold:
                with suppress(InfrastructureError):  # the run itself meets the same cause
                    async with (
                        self._mirrors.checkout(snapshot) as root,
                        self._jvms.use(root, snapshot, layout, first) as jvm,
                    ):
                        await discover(jvm, Layers({}, {}), first, ())
            return await compiling
        finally:
            compiling.cancel()

    async def _run(
        self, jvm: Jvm, layout: Layout, module: Module, output: Bytecode, stream: Stream
    ) -> AsyncGenerator[Began | Ran, None]:
        layers = layers_of(output, layout, module)
        # A class that the build does not select may be in a suite, and need the suite's set-up.
        given = {
            name for name in map(group_of, stream.waiting) if name in layers.test and is_given(name, module)
        }
        inherited = may_be_inherited({test.suite for test in stream.waiting}, layers)
        members = [test for test in stream.waiting if group_of(test) not in given or test.suite in inherited]
        classes = output.classes_of(module, test=True)
        roots = await self._roots[module.name].of(members, jvm, layers, module, classes)
        while stream.waiting:
            choices = [
                Choice(group_of(test), NO_LIMIT, root, test.suite, test.name)
                for test in stream.waiting
                for root in roots.get(test, [test.suite])
            ]
            async with aclosing(jvm.run(layers, choices, ["inFull", "lines"])) as answers:
                async for answer in answers:
                    for event in stream.take(answer, jvm, layers):
                        yield event
            for event in stream.interrupted():
                yield event
            if not stream.waiting and stream.to_confirm:
                yield stream.start_confirming()
                await jvm.aclose()


def _compiles(module: Module, output: Bytecode) -> bool:
    needed = (module.name, *module.upstream)
    return not any(error.module in needed for error in output.errors)


def _sources(classes: set[str], layers: Layers, module: Module, snapshot: Snapshot) -> dict[str, str]:
    paths_of, found = source_finder(snapshot), {}
    for name in classes & layers.test.keys():
        file, _ = code_lines(layers.test[name])
        if paths := paths_of("/".join([*name.split(".")[:-1], file])):
            found[name] = max(paths, key=module.test.contains)
    return found
