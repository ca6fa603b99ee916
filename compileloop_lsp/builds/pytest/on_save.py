"""Runs some tests in a confined pytest that loads only their files."""

import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.builds.pytest.launcher import Event, Launcher
from compileloop_lsp.builds.pytest.problems import Case, Problems
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Began, Discovery, FileLines, Ran

_PLUGIN = Path(__file__).parent / "inside" / "selected.py"
_WORST_FIRST = (None, TestStatus.FAILED, TestStatus.PASSED, TestStatus.SKIPPED)


class PytestSaveRunner:
    """Only a new process imports the edited code as the build would, so none is kept."""

    is_cold = False

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher

    async def discover(self, snapshot: Snapshot, layout: Layout, module: str) -> Discovery:
        return Discovery(gap="only the build can list its tests")

    async def run(
        self, snapshot: Snapshot, layout: Layout, tests: Sequence[TestId]
    ) -> AsyncGenerator[Began | Ran, None]:
        waiting = {f"{test.suite}::{test.name}": test for test in tests}
        job = {"plugin": "selected:Selected", "run_tests": True, "tests": list(waiting)}
        cases: dict[str, Case] = {}
        left = Counter[str]()  # the sets of parameters that each function has yet to run with
        so_far: dict[str, Ran] = {}
        shared: FileLines = {}
        loads, was_refused, began = True, False, 0.0
        async with self._launcher.start(snapshot, job, _PLUGIN) as session:
            problems = Problems(snapshot, layout, session.python, session.root, self._launcher.root)
            while (event := await session.receive()) and event["event"] != "finished":
                function = event.get("id", "").partition("[")[0]
                if event["event"] == "load_error":
                    loads = False
                elif event["event"] == "collected":
                    for node, path, line, _ in event["tests"]:
                        left[function := node.partition("[")[0]] += 1
                        cases[node] = Case(
                            replace(waiting[function], name=node.partition("::")[2]), path, line
                        )
                elif function not in waiting or event["id"] not in cases:
                    continue
                elif event["event"] == "started":
                    began = time.monotonic()
                    so_far.setdefault(
                        function, Ran(waiting[function], TestStatus.SKIPPED, lines={}, set_up_seconds=0)
                    )
                    yield Began((waiting[function],))
                elif event["event"] == "result":
                    was_refused |= event["outcome"] != "passed" and bool(session.effects())
                    ran = _with_result(so_far[function], event, problems, cases[event["id"]])
                    is_doubtful = was_refused and event["outcome"] != "passed"
                    so_far[function] = replace(ran, status=None) if is_doubtful else ran
                elif event["event"] == "ran":
                    ran, shared = so_far[function], _with_lines(shared, event["shared"])
                    is_known = ran.lines is not None and event["lines"] is not None
                    lines = _with_lines(ran.lines or {}, event["lines"]) if is_known else None
                    seconds = ran.seconds + time.monotonic() - began
                    so_far[function] = replace(ran, seconds=seconds, lines=lines, shared=shared)
                    left[function] -= 1
                    if not left[function]:
                        del waiting[function]
                        yield so_far.pop(function)
        for test in waiting.values() if loads else ():
            yield Ran(test, None)

    async def aclose(self) -> None:
        pass


def _with_result(ran: Ran, result: Event, problems: Problems, case: Case) -> Ran:
    if result["outcome"] == "failed":
        failure = problems.of_test(case, result["error"], result["compared"])
        ran = replace(ran, failures=(*ran.failures, failure))
    elif result["outcome"] != "passed" or result["when"] != "call":
        return ran
    return replace(ran, status=min(ran.status, TestStatus(result["outcome"]), key=_WORST_FIRST.index))


def _with_lines(lines: FileLines, more: Iterable[tuple[str, int]]) -> FileLines:
    added: dict[str, set[int]] = {}
    for path, line in more:
        added.setdefault(path, set(lines.get(path, ()))).add(line)
    return {**lines, **added} if added else lines
