"""pytest as a build tool: tests a snapshot in a private copy."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from dataclasses import replace
from pathlib import Path

from pydantic import field_validator

from compileloop_lsp.builds.pytest import projects
from compileloop_lsp.builds.pytest.launcher import Event, Launcher, PytestProcess
from compileloop_lsp.builds.pytest.layout import SUFFIX, layout_of
from compileloop_lsp.builds.pytest.leniency import lenient_settings
from compileloop_lsp.builds.pytest.reading import PytestRun, read_report
from compileloop_lsp.builds.pytest.running_port import PortProcess
from compileloop_lsp.builds.times import TestsAreSlow
from compileloop_lsp.builds.tool import BuildContext, BuildTool, Strings, ToolSettings
from compileloop_lsp.core.calls import RunningPort
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Outcome, Report, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.weakening import LenientSetting
from compileloop_lsp.system import pausing
from compileloop_lsp.system.machine import Machine

_STACK_SECONDS = 5
_EXIT_SECONDS = 5
_PROGRESS_SECONDS = 0.5


class PytestSettings(ToolSettings):
    python: str | None = None
    pytest_args: Strings = ()

    @field_validator("pytest_args")
    @classmethod
    def _test_the_copy(cls, value: tuple[str, ...]) -> tuple[str, ...]:
        projects.check_arguments(value)
        return value


class Pytest(BuildTool):
    name = "pytest"
    source_suffix = SUFFIX
    default_image = "docker.io/library/python:3.13-slim"
    enabled_by = "enable_python"
    is_project, find_projects, project_of = projects.is_project, projects.find_projects, projects.project_of
    is_output = projects.is_output
    build_files = (SUFFIX, *projects.MARKERS)  # the sources themselves tell what is a test

    def __init__(self, context: BuildContext, settings: PytestSettings) -> None:
        interpreters: list[str] = []
        with suppress(InfrastructureError):  # the first build says so
            interpreters = projects.interpreters(context.root, settings.python)
        super().__init__(context, (settings.python, interpreters[:1], settings.pytest_args))
        self.launcher = Launcher(
            self.root, context.mirrors, context.executor, settings.python, settings.pytest_args
        )

    @staticmethod
    def requirements(
        root: Path | None, settings: PytestSettings, executor: Machine
    ) -> dict[str, Awaitable[str]]:
        return {"Python": _python(root or Path.cwd(), settings.python, executor)}

    @staticmethod
    def only(settings: PytestSettings, pattern: str) -> dict[str, object]:
        is_node = pattern.partition("::")[0].endswith(".py")
        chosen = [pattern] if is_node else ["-k", " and ".join(re.split(r"::|[.#]", pattern))]
        return {"pytest_args": (*settings.pytest_args, *chosen)}

    @classmethod
    def only_these(cls, settings: PytestSettings, tests: Sequence[TestId]) -> dict[str, object]:
        """A path among the arguments could change which configuration counts, so they are chosen by name."""
        functions = (test.name.partition("[")[0] or test.suite for test in tests)
        names = dict.fromkeys(re.findall(r"\w+", function)[-1] for function in functions)
        return {"pytest_args": (*settings.pytest_args, "-k", " or ".join(names))}

    def read(self) -> Snapshot:
        if not self.root.is_dir():
            raise InfrastructureError(
                f"{self.root} is not a folder.", remedy="Name the folder of a Python project."
            )
        return self.tree.read()

    async def describe(self, snapshot: Snapshot) -> Report:
        layout = await asyncio.to_thread(
            layout_of, snapshot, self.root.name, arguments=self.launcher.arguments
        )
        return Report(snapshot, Outcome.NOT_STARTED, layout=layout)

    async def check(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        if tests is Tests.QUICK and not self.times.are_slow():
            with suppress(TestsAreSlow):
                return await self._run(snapshot, tests, progress)
        return await self._run(snapshot, Tests.ALL if tests is Tests.ALL else Tests.NONE, progress)

    def lenient_settings(self, snapshot: Snapshot) -> list[LenientSetting]:
        return list(lenient_settings(snapshot))

    def running_port(self, snapshot: Snapshot) -> AbstractAsyncContextManager[RunningPort]:
        return aclosing(PortProcess(self.launcher, snapshot))

    async def _run(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        started, limit, launcher = pausing.clock(), self.context.time_limit(), self.launcher
        is_cut_short = tests is Tests.QUICK and self.times.quick_seconds < limit
        job = {"plugin": "reporter:Reporter", "run_tests": tests is not Tests.NONE, "observe": True}
        events: list[Event] = []
        status, overdue = None, None
        progress("collecting tests")
        async with launcher.start(snapshot, job) as session:
            try:
                async with pausing.timeout(self.times.quick_seconds if is_cut_short else limit):
                    await _follow(session, events, progress)
            except TimeoutError:
                if is_cut_short and not self.times.were_brief({self.name}):
                    self.times.record({self.name: pausing.clock() - started}, cut_short={self.name})
                    raise TestsAreSlow from None
                overdue = self.times.overdue(limit, cut_short=is_cut_short)
                events += await _stack(session)
            else:
                status = await session.status(_EXIT_SECONDS)
            effects = session.effects()
        seconds = pausing.clock() - started
        if not overdue and any(event["event"] == "started" for event in events):
            self.times.record({self.name: seconds})
        log, ran_tests = session.output.text(), tests is not Tests.NONE
        run = PytestRun(
            events, log, status, overdue, ran_tests, session.python, session.root, launcher.arguments
        )
        report = await asyncio.to_thread(read_report, run, snapshot, launcher.root)
        observed = replace(report.observed, rewritten=session.rewritten)
        report = replace(report, command=("pytest", *launcher.arguments), seconds=seconds, observed=observed)
        return self.own_effects.review(report, effects, await launcher.executor.protection())


async def _follow(session: PytestProcess, events: list[Event], progress: Callable[[str], None]) -> None:
    total, done, shown = 0, 0, 0.0
    while event := await session.receive():
        events.append(event)
        if event["event"] == "finished":
            return
        total = len(event["tests"]) if event["event"] == "collected" else total
        done += event["event"] == "started"
        if done and time.monotonic() - shown > _PROGRESS_SECONDS:
            shown = time.monotonic()
            progress(f"running test {done} of {total}")


async def _stack(session: PytestProcess) -> list[Event]:
    session.send({"stack": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_STACK_SECONDS):
            while event := await session.receive():
                if event["event"] == "stack":
                    return [event]
    return []


async def _python(root: Path, chosen: str | None, executor: Machine) -> str:
    if not executor.image:
        return projects.interpreters(root, chosen)[0]  # not started: it may be the project's own program
    if found := await executor.which(chosen or "python3"):
        return f"{found} of the image"
    raise InfrastructureError(
        f"{executor.image} has no {chosen or 'python3'}.",
        remedy="Name an image that has one with $setting.",
        setting="image",
    )
