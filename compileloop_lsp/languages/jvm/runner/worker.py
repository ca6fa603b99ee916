"""The worker as the search and drafts use it: each test by itself, within a limit, on changed classes."""

from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.layout import Module
from compileloop_lsp.core.protocols import Mirrors
from compileloop_lsp.core.report import Outcome, Report, Runaway, TestId, TestStatus
from compileloop_lsp.core.runner import Limit, Line, Result, Rows, RunLimits, Status, Test
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.runner.class_folders import with_class_files
from compileloop_lsp.languages.jvm.runner.discovery import Roots, discover, may_be_inherited
from compileloop_lsp.languages.jvm.runner.junit import JUnitTests
from compileloop_lsp.languages.jvm.runner.jvm import (
    Answer,
    Choice,
    Classes,
    Jvm,
    Layers,
    decoded,
    layers_of,
    lines_in,
)
from compileloop_lsp.languages.jvm.runner.launch import SMALL_HEAP, WorkerError, with_any_heap, worker_command
from compileloop_lsp.languages.jvm.runner.resident import ResidentJvms
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.secret_origins import secrets_of


class ClassOverlay(NamedTuple):
    classes: Classes
    variant: int = 0  # the system property `compileloop.variant`, by which they may choose among branches


class JvmRunner:
    imitates_the_build = True
    limits = RunLimits(
        least=Limit(100_000, 1),
        passing=Limit(200_000_000, 2),
        failing=Limit(200_000_000, 2),
        hanging=Limit(3_000_000, 5),
        unknown=Limit(100_000_000, 5),
        patient=Limit(2_000_000_000, 10),
        last_resort=Limit(10**12, 30),
    )

    def __init__(self, jvm: Jvm, project: Layers, names: JUnitTests, lift_heap: Callable[[], bool]) -> None:
        """`lift_heap` says whether to try again with any heap, when the unchanged tests run out of memory."""
        self._jvm, self._project, self._names, self._lift_heap = jvm, project, names, lift_heap
        self._spare_lives, self._roots = 2, Roots()

    def test_of(self, name: TestId) -> Test | None:
        return self._names.test_of(name)

    async def tests(self) -> list[Test]:
        """Those that a hanging test may have kept the build from."""
        names, report = self._names, self._names.report
        if report.outcome is not Outcome.TIMED_OUT:
            return []
        finished = {name.suite for name, status in report.tests.items() if status is TestStatus.PASSED}
        found = await discover(self._jvm, self._project, names.module, names.classes - finished)
        return [names.test(test.suite, test.name) for test in found.roots if test.suite not in finished]

    def effects(self) -> list[Effect]:
        return self._jvm.effects()

    async def run(
        self, tests: Mapping[Test, Limit], overlay: ClassOverlay | None, *, coverage: bool, fail_fast: bool
    ) -> AsyncGenerator[tuple[Test, Result], None]:
        waiting = dict(tests)
        options = [name for name, is_set in (("lines", coverage), ("failFast", fail_fast)) if is_set]
        while waiting:
            async with aclosing(self._results(waiting, overlay, options)) as results:
                async for result in results:
                    if not overlay and "OutOfMemoryError" in result.failure and self._lift_heap():
                        self._jvm.command = with_any_heap(self._jvm.command)
                        await self._jvm.aclose()
                        break
                    del waiting[test := next(iter(waiting))]
                    if fail_fast and not result.passed:
                        waiting.clear()
                    yield test, result

    async def _results(
        self, tests: Mapping[Test, Limit], overlay: ClassOverlay | None, options: list[str]
    ) -> AsyncGenerator[Result, None]:
        """In order, for as long as the JVM lasts."""
        layers = self._project._replace(patch=overlay.classes) if overlay else self._project
        roots, module = await self._roots_of(tests), self._names.module.name
        choices = [
            Choice(str(number), limit, root, test.suite, test.name)
            for number, (test, limit) in enumerate(tests.items())
            for root in roots.get(TestId(module, test.suite, test.name), [test.suite])
        ]
        told: list[Answer] = []
        async with aclosing(
            self._jvm.run(layers, choices, options, overlay.variant if overlay else 0)
        ) as run:
            async for answer in run:
                told.append(answer)
                if answer[0] == "groupEnded":
                    yield self._result(told)
                    told = []
        if self._jvm.was_killed and self._spare_lives:  # no fault of the test, which runs again
            self._spare_lives -= 1
        elif told:
            yield Result(Status.EXITED)

    async def _roots_of(self, tests: Collection[Test]) -> dict[TestId, list[str]]:
        module, inherited = self._names.module, may_be_inherited({t.suite for t in tests}, self._project)
        nested = [TestId(module.name, t.suite, t.name) for t in tests if t.suite in inherited and t.name]
        return await self._roots.of(nested, self._jvm, self._project, module, self._names.classes)

    def _result(self, told: list[Answer]) -> Result:
        """Of the answers for one test."""
        counts, static = Counter[Line](), set[Line]()
        for when, file, line, count in lines_in("".join(answer[1] for answer in told)):
            if path := self._names.main_path(file):
                counts[path, line] += count
                static.update([(path, line)] if when == "once" else ())
        ends = [(answer[4], answer[-1]) for answer in told if answer[0] == "ended"]
        failures = [decoded(summary) for status, summary in ends if status == "failed"]
        passes = sum(status == "passed" for status, _ in ends)
        stopped, steps, millis, _, probes = told[-1][2:]
        status = Status(stopped or ("failed" if failures else "passed" if passes else "skipped"))
        failure = "\n".join(failures[0].splitlines()) if status is Status.FAILED else ""
        pairs = (entry.split(":") for entry in probes.split(";")[:-1])
        return Result(
            status,
            int(steps),
            int(millis) / 1000,
            failure,
            counts,
            frozenset(static),
            invocations=passes,
            exhausted="StackOverflow" in failure or "OutOfMemory" in failure,
            seen={int(number): decoded(value) for number, value in pairs},
            rows=self._rows(told) if passes and status is Status.FAILED else None,
            arguments=dict(_failing_rows(told)),
        )

    def _rows(self, told: list[Answer]) -> Rows:
        """Each row's end tells the lines that ran since the last one."""
        failing, passing = set[Line](), Counter[Line]()
        for answer in (answer for answer in told if answer[0] == "ended"):
            lines = {
                (path, n) for _, file, n, _ in lines_in(answer[1]) if (path := self._names.main_path(file))
            }
            (failing if answer[4] == "failed" else passing).update(lines)
        return Rows(frozenset(failing), passing)


def _failing_rows(told: list[Answer]) -> Iterator[tuple[str, str]]:
    for answer in told:
        if answer[0] == "ended" and answer[4] == "failed" and answer[7]:
            yield TestId("", "", decoded(answer[6])).plain_name, decoded(answer[7])


@dataclass(frozen=True)
class JvmRunners:
    compiler: Compiler
    machine: Machine
    mirrors: Mirrors
    resident: ResidentJvms | None = None  # without them, each runner has a JVM of its own
    _need_memory: set[str] = field(default_factory=set)  # modules whose tests need more than the small heap

    @asynccontextmanager
    async def open(self, report: Report, module_name: str) -> AsyncIterator[JvmRunner]:
        """For one module's tests. Raises WorkerError or CompilerError if they cannot run outside the build."""
        layout = report.layout
        module = next((module for module in layout.modules if module.name == module_name), None)
        if not module:
            raise WorkerError(f"the build did not describe {module_name}")
        output = await self.compiler.bytecode(report.snapshot, layout)
        if error := next((error for error in output.errors if error.module == module.name), None):
            raise WorkerError(f"the warm compiler rejects {error.path}: {error.headline}")

        def lift_heap() -> bool:
            build_ran_out = any(error.kind is Runaway.OUT_OF_MEMORY for error in report.errors)
            if build_ran_out or module_name in self._need_memory:
                return False
            self._need_memory.add(module_name)
            return True

        names = JUnitTests(report, module, output.classes_of(module, test=True))
        async with (
            self.mirrors.checkout(with_class_files(report.snapshot, layout, output)) as root,
            await self._jvm(root, report, module) as jvm,
        ):
            yield JvmRunner(jvm, layers_of(output, layout, module), names, lift_heap)

    async def _jvm(self, root: Path, report: Report, module: Module) -> AbstractAsyncContextManager[Jvm]:
        if self.resident:
            return self.resident.use(root, report.snapshot, report.layout, module)
        heap = () if module.name in self._need_memory else SMALL_HEAP
        command = await worker_command(self.machine, root, report.layout, module, heap=heap)
        return aclosing(Jvm(self.machine, command, secrets_of(report.snapshot, report.layout)))
