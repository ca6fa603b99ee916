"""Gradle as a build tool: describes and builds a snapshot in a private copy."""

import asyncio
import os
import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from compileloop_lsp.builds.class_files import with_releases
from compileloop_lsp.builds.gradle import launcher, projects
from compileloop_lsp.builds.gradle.dependencies import Scripts
from compileloop_lsp.builds.gradle.launcher import GradleSettings
from compileloop_lsp.builds.gradle.layout import Modules
from compileloop_lsp.builds.gradle.leniency import lenient_settings
from compileloop_lsp.builds.gradle.reading import read_report
from compileloop_lsp.builds.gradle.runner import Runner
from compileloop_lsp.builds.gradle.wiring import ScriptWiring
from compileloop_lsp.builds.modular import ModularTool
from compileloop_lsp.builds.outside import jdk_in_use
from compileloop_lsp.builds.reuse import KeptResults
from compileloop_lsp.builds.style import formatted_texts
from compileloop_lsp.builds.tool import BuildContext
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.layout import Formatter, Layout
from compileloop_lsp.core.protocols import Command, Tests
from compileloop_lsp.core.report import Outcome, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.weakening import LenientSetting
from compileloop_lsp.system.folders import cache_folder, make_private
from compileloop_lsp.system.host import output_of
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.programs import on_path


class Gradle(ModularTool):
    name = "gradle"
    source_suffix = ".java"
    default_image = "docker.io/library/gradle:9-jdk21"
    is_project, find_projects, project_of = projects.is_project, projects.find_projects, projects.project_of
    is_output = projects.is_output
    wiring = ScriptWiring()
    # Plugins in `buildSrc` and in included builds decide the layout too.
    build_files = (
        *projects.BUILD_FILES,
        *projects.SETTINGS,
        *projects.SCRIPTS,
        "gradle.properties",
        "-wrapper.properties",
        ".lockfile",
        ".jar",
        ".kt",
        ".groovy",
        "Plugin.java",
    )

    def __init__(self, context: BuildContext, settings: GradleSettings) -> None:
        variables = [os.environ.get(name) for name in ("JAVA_HOME", "GRADLE_OPTS", "GRADLE_USER_HOME")]
        programs = [on_path(name) for name in ("java", "gradle")]
        super().__init__(context, (settings.goal, settings.gradle_args, variables, programs))
        self._runner = Runner(context, settings, self.times)
        self.files = Scripts(not context.executor.is_online or "--offline" in settings.gradle_args)

    @staticmethod
    def requirements(
        root: Path | None, settings: GradleSettings, executor: Machine
    ) -> dict[str, Awaitable[str]]:
        return {"JDK": jdk_in_use(executor), "Gradle": _gradle(root, executor)}

    @staticmethod
    def only(settings: GradleSettings, pattern: str) -> dict[str, Any]:
        # Gradle's own --tests fails in each project that has no such test.
        return {"gradle_args": (*settings.gradle_args, f"-Dcompileloop.only={pattern.replace('#', '.')}")}

    def narrowed(self, settings: GradleSettings) -> Self:
        tool = super().narrowed(settings)
        tool._runner.borrow_daemons(self._runner)
        return tool

    def read(self) -> Snapshot:
        if not projects.is_project(self.root):
            raise InfrastructureError(
                f"There is no build.gradle or settings.gradle in {self.root}.",
                remedy="Name the folder of a Gradle build.",
            )
        if (whole := projects.whole_build(self.root)) != self.root:
            raise InfrastructureError(
                f"{self.root} is part of the Gradle build in {whole}.",
                remedy="Name that folder, or give this one a settings.gradle if it is a build of its own.",
            )
        snapshot = self.tree.read(projects.surroundings(self.root))
        if projects.is_android(snapshot):
            raise InfrastructureError(f"{self.root} is an Android project, and those are not supported.")
        return replace(snapshot, declared_encoding=projects.encoding_in(snapshot))

    async def describe(self, snapshot: Snapshot) -> Report:
        async with self._runner.run(snapshot, "describe") as (run, places):
            layout = (await asyncio.to_thread(Modules, run.events, places)).layout
        return Report(
            snapshot, Outcome.NOT_STARTED, layout=layout if run.status == 0 else Layout(), stamps=run.stamps
        )

    def timed_as(self, kept: KeptResults) -> Set[str]:
        return {task for task in self.times.names if (task.rpartition(":")[0] or ":") in _projects(kept)}

    def lenient_settings(self, snapshot: Snapshot) -> list[LenientSetting]:
        return list(lenient_settings(snapshot))

    async def format(
        self, snapshot: Snapshot, formatters: Sequence[Formatter], paths: Sequence[str]
    ) -> Mapping[str, str]:
        tasks = [step for formatter in formatters for step in formatter.steps]
        async with self._runner.run(snapshot, "format", formats=tasks) as (run, places):
            if run.status is None:
                raise InfrastructureError(f"Gradle was stopped at {run.time_limit}")
            failure = next((causes[-1] for causes in run.events.failures), "Gradle failed.")
            return formatted_texts(paths, places, failure if run.status else None)

    async def aclose(self) -> None:
        await self._runner.aclose()

    async def build(
        self, snapshot: Snapshot, tests: Tests, kept: KeptResults, progress: Callable[[str], None]
    ) -> Report:
        started_at, executor = time.time(), self.context.executor
        async with self._runner.run(
            snapshot, "compile" if tests is Tests.NONE else "test", tests, progress, kept=_projects(kept)
        ) as (run, places):
            report = await asyncio.to_thread(read_report, replace(run, kept=kept.modules), places)
            if executor.java_home:
                outputs = [each.classes for project in run.events.projects.values() for each in project.sets]
                report = await asyncio.to_thread(with_releases, report, outputs)
        report = await asyncio.to_thread(run.complete, report, tests, started_at, places)
        caches = launcher.caches_in(launcher.user_home()) if executor.shares_disk else []
        return self.own_effects.review(report, run.effects, await executor.protection(), caches)


def _projects(kept: KeptResults) -> set[str]:
    return {module.address for module in kept.report.layout.modules if module.name in kept.modules} - {""}


async def _gradle(root: Path | None, executor: Machine) -> str:
    if root and (root / launcher.WRAPPER_SETTINGS).is_file() and any(root.glob("gradlew*")):
        named = re.search(rb"gradle-(\d[\d.]*\d)", (root / launcher.WRAPPER_SETTINGS).read_bytes())
        if named:
            launcher.check_version(named[1].decode())
        return f"the project's wrapper in {root}"
    (gradle,) = await launcher.find_gradle(executor, Snapshot({}), Path())
    status, output = await output_of(
        executor, Command((gradle, "--version"), make_private(cache_folder() / "jvm"))
    )
    version = re.search(r"(?m)^Gradle (\d[\w.-]*)", output)
    if status != 0 or not version:
        raise InfrastructureError(f"{gradle} does not start. It says: {output.strip()[:300]}")
    launcher.check_version(version[1])
    return f"{version[0]} at {gradle}"
