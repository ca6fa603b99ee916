"""The worker as the search uses it: each test within a limit, with or without an edit."""

from collections import Counter
from collections.abc import AsyncGenerator, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing

from compileloop_lsp.builds.pytest.launcher import Event, Launcher
from compileloop_lsp.builds.pytest.worker import Worker, started
from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.report import Report, TestId
from compileloop_lsp.core.runner import Limit, Line, Result, RunLimits, Status, Test, TextOverlay


class PytestRunner:
    imitates_the_build = False
    limits = RunLimits(
        least=Limit(20_000, 0.5),
        passing=Limit(30_000_000, 20),
        failing=Limit(2_000_000, 5),
        hanging=Limit(200_000, 2),
        unknown=Limit(200_000, 2),
        patient=Limit(30_000_000, 20),
        last_resort=Limit(30_000_000, 20),
    )

    def __init__(self, launcher: Launcher, report: Report, *, fork: bool = True) -> None:
        self._launcher, self._report, self._fork = launcher, report, fork
        self._life = AsyncExitStack()
        self._worker: Worker | None = None
        self._collected: dict[str, Test] | None = None
        self._effects: list[Effect] = []

    def test_of(self, name: TestId) -> Test | None:
        node = f"{name.suite.partition('.py#')[0]}{'.py' * ('.py#' in name.suite)}::{name.name}"
        return _test(node) if self._collected is None else self._collected.get(node)

    async def tests(self) -> list[Test]:
        await self._ready()
        return list((self._collected or {}).values())

    def effects(self) -> list[Effect]:
        effects, self._effects = self._effects, []
        return effects

    async def run(
        self, tests: Mapping[Test, Limit], overlay: TextOverlay | None, *, coverage: bool, fail_fast: bool
    ) -> AsyncGenerator[tuple[Test, Result], None]:
        waiting = dict(tests)
        while waiting:
            worker = await self._ready()
            nodes = {f"{test.suite}::{test.name}": limit for test, limit in waiting.items()}
            try:
                async with aclosing(
                    worker.run(nodes, overlay, lines=coverage, fail_fast=fail_fast)
                ) as events:
                    async for event in events:
                        del waiting[test := next(iter(waiting))]
                        result = _result(event) if event else Result(Status.ENDLESS)
                        if fail_fast and not result.passed:
                            waiting.clear()
                        yield test, result
            finally:
                self._effects += worker.process.effects()
                if not worker.is_ready:
                    await self.aclose()

    async def aclose(self) -> None:
        self._worker = None
        await self._life.aclose()

    async def _ready(self) -> Worker:
        if not self._worker:
            snapshot, layout = self._report.snapshot, self._report.layout
            main = filter(layout.is_main, snapshot.files)
            worker = await self._life.enter_async_context(
                started(self._launcher, snapshot, main=main, fork=self._fork)
            )
            if not worker.is_ready:
                await self.aclose()
                raise InfrastructureError("pytest did not get as far as the tests")
            worker.process.effects()  # those of importing the unchanged code
            self._worker, self._collected = worker, {node: _test(node) for node in worker.tests}
        return self._worker


def open_runner(launcher: Launcher, report: Report, module: str) -> AbstractAsyncContextManager[PytestRunner]:
    return aclosing(PytestRunner(launcher, report))


def _test(node: str) -> Test:
    path, _, name = node.partition("::")
    return Test(path, name, path, name.partition("[")[0].rpartition("::")[2])


def _result(event: Event) -> Result:
    counts = Counter[Line]()
    for _, path, line, times in event["lines"]:
        counts[path, line - 1] += times
    error = event["errors"][0]["type"] if event["errors"] else ""
    return Result(
        Status(event["status"]),
        event["steps"],
        event["seconds"],
        error,
        counts,
        exhausted=error in ("RecursionError", "MemoryError"),
        seen=dict(event.get("seen", ())),
    )
