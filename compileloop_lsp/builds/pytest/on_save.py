"""The worker as tests on save use it. Only a new process imports edited code as the build would, so none is kept."""

import time
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing
from dataclasses import replace

from compileloop_lsp.builds.pytest.launcher import Event, Launcher
from compileloop_lsp.builds.pytest.problems import Case, Problems
from compileloop_lsp.builds.pytest.worker import Worker, started
from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.layout import Layout, is_under
from compileloop_lsp.core.output import joined
from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.runner import NO_LIMIT
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Began, Discovery, FileLines, Ran

_WORST_FIRST = (None, TestStatus.FAILED, TestStatus.PASSED, TestStatus.SKIPPED)


class PytestSaveRunner:
    is_cold = False

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher

    async def discover(self, snapshot: Snapshot, layout: Layout, module: str) -> Discovery:
        try:
            async with started(self._launcher, snapshot) as worker:
                tests = {_function(module, node): path for node, (path, _) in worker.tests.items()}
                return Discovery(tests, _gap(worker))
        except InfrastructureError:
            return Discovery(gap="pytest does not start")

    async def run(
        self, snapshot: Snapshot, layout: Layout, tests: Sequence[TestId]
    ) -> AsyncGenerator[Began | Ran, None]:
        waiting, files = dict.fromkeys(tests), dict.fromkeys(test.suite for test in tests)
        async with started(self._launcher, snapshot, in_full=True, files=files) as worker:
            process = worker.process
            problems = Problems(snapshot, layout, process.python, process.root, self._launcher.root)
            run = _Run(worker, problems, layout.modules[0].name, tests)
            async with aclosing(run.events()) as events:
                async for event in events:
                    if isinstance(event, Ran):
                        del waiting[event.test]
                    yield event
        for test in waiting:
            if not any(test.suite == path or is_under(test.suite, path) for path in worker.unloaded):
                yield Ran(test, None, refused=run.refused.get(test, ()))
            elif run.refused_imports:
                yield Ran(test, None, refused=run.refused_imports)

    async def aclose(self) -> None:
        pass


class _Run:
    """Joins the results of a function's sets of parameters."""

    def __init__(self, worker: Worker, problems: Problems, module: str, tests: Sequence[TestId]) -> None:
        self._worker, self._problems = worker, problems
        self.refused_imports = tuple(worker.process.effects())
        self.refused: dict[TestId, tuple[Effect, ...]] = {}
        self._shared: FileLines = {}
        # Files go in the given order, and the tests of each in their own.
        ranks = {file: rank for rank, file in enumerate(dict.fromkeys(test.suite for test in tests))}
        functions, wanted = ((node, _function(module, node)) for node in worker.tests), set(tests)
        chosen = sorted(
            (pair for pair in functions if pair[1] in wanted), key=lambda pair: ranks[pair[1].suite]
        )
        self._functions = dict(chosen)

    async def events(self) -> AsyncGenerator[Began | Ran, None]:
        last_nodes = {test: node for node, test in self._functions.items()}
        so_far = {test: Ran(test, TestStatus.SKIPPED, lines={}, set_up_seconds=0) for test in last_nodes}
        limits = dict.fromkeys(self._functions, NO_LIMIT)
        async with aclosing(self._worker.run(limits, None, lines=True, fail_fast=False)) as results:
            for node, test in self._functions.items():
                yield Began((test,))
                began = time.monotonic()
                result = await anext(results)
                if refused := self._worker.process.effects():
                    self.refused[test] = (*self.refused.get(test, ()), *refused)
                if not result:
                    return
                ran = self._with_result(so_far[test], node, result)
                so_far[test] = replace(ran, seconds=ran.seconds + time.monotonic() - began)
                if node == last_nodes[test]:
                    yield so_far[test]

    def _with_result(self, ran: Ran, node: str, result: Event) -> Ran:
        case = Case(replace(ran.test, name=node.partition("::")[2]), *self._worker.tests[node])
        failures = (self._problems.of_test(case, error, error["compared"]) for error in result["errors"])
        status = min(ran.status, TestStatus(result["status"]), key=_WORST_FIRST.index)
        self._shared = _with_lines(self._shared, result["lines"], "shared")
        lines = (
            _with_lines(ran.lines, result["lines"], "own")
            if ran.lines is not None and result["saw_all"]
            else None
        )
        if result["errors"] or not ran.failures:  # later sets of parameters must not crowd out a failing one
            ran = replace(ran, output=joined([ran.output, result.get("printed", "")]))
        ran = replace(
            ran, status=status, failures=(*ran.failures, *failures), lines=lines, shared=self._shared
        )
        # One refusal may be felt by every later test, as through a fixture that did not start.
        if result["status"] != "passed" and (self.refused or self.refused_imports):
            return replace(ran, status=None, refused=self.refused.get(ran.test, self.refused_imports))
        return ran


def _function(module: str, node: str) -> TestId:
    file, _, name = node.partition("::")
    return TestId(module, file, name.partition("[")[0], "::")


def _gap(worker: Worker) -> str:
    if worker.unloaded:
        return f"{worker.unloaded[0] or 'conftest.py'} cannot be imported"
    if worker.process.effects():  # which may be how they get their parameters, or why a file is skipped
        return "its tests reach outside the project's copy while they are listed"
    return "" if worker.is_ready else "pytest ended before it had listed them"


def _with_lines(lines: FileLines, more: Iterable[tuple[str, str, int, int]], kind: str) -> FileLines:
    added: dict[str, set[int]] = {}
    for _, path, line, _ in (entry for entry in more if entry[0] == kind):
        if line - 1 not in lines.get(path, ()):
            added.setdefault(path, set(lines.get(path, ()))).add(line - 1)
    return {**lines, **added} if added else lines
