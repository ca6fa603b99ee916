"""Maven as a build tool: describes and builds a snapshot in a private copy."""

import asyncio
import os
import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.builds.class_files import with_releases
from compileloop_lsp.builds.maven import poms
from compileloop_lsp.builds.maven.confinement import caches_around
from compileloop_lsp.builds.maven.dependencies import Poms
from compileloop_lsp.builds.maven.launcher import MavenSettings, find_maven
from compileloop_lsp.builds.maven.layout import read_layout
from compileloop_lsp.builds.maven.leniency import lenient_settings
from compileloop_lsp.builds.maven.packaging import NEEDS_PACKAGE, without_jars
from compileloop_lsp.builds.maven.poms import POM
from compileloop_lsp.builds.maven.reading import read_report
from compileloop_lsp.builds.maven.runner import Runner
from compileloop_lsp.builds.maven.wiring import PomWiring
from compileloop_lsp.builds.modular import ModularTool
from compileloop_lsp.builds.outside import jdk_in_use
from compileloop_lsp.builds.reuse import KeptResults
from compileloop_lsp.builds.style import formatted_texts
from compileloop_lsp.builds.tool import BuildContext
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.layout import Formatter
from compileloop_lsp.core.protocols import Command, Tests
from compileloop_lsp.core.report import Outcome, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.weakening import LenientSetting
from compileloop_lsp.core.wording import option
from compileloop_lsp.system.folders import cache_folder
from compileloop_lsp.system.host import output_of
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.programs import on_path

_OLDEST = (3, 8)
_MOST_FILES_NAMED = 20


class Maven(ModularTool):
    name = "maven"
    source_suffix = ".java"
    default_image = "docker.io/library/maven:3.9-eclipse-temurin-21"
    is_project, find_projects, project_of = poms.is_project, poms.find_projects, poms.project_of
    is_output = poms.is_output
    wiring = PomWiring()
    build_files = (POM, ".config", "extensions.xml", "settings.xml", "maven-wrapper.properties", ".jar")

    def __init__(self, context: BuildContext, settings: MavenSettings) -> None:
        variables = [os.environ.get(name) for name in ("JAVA_HOME", "MAVEN_OPTS", "MAVEN_ARGS")]
        programs = [on_path(name) for name in ("java", "mvn")]
        super().__init__(context, (settings.goal, settings.maven_args, variables, programs))
        self._goal, self._runner = settings.goal, Runner(context, settings, self.times)
        self._needs_jars = False  # to compile at all
        is_offline = not context.executor.is_online or bool({"-o", "--offline"} & set(settings.maven_args))
        self.files = Poms(is_offline)

    @staticmethod
    def requirements(
        root: Path | None, settings: MavenSettings, executor: Machine
    ) -> dict[str, Awaitable[str]]:
        checks: dict[str, Awaitable[str]] = {"JDK": jdk_in_use(executor), "Maven": _maven(root, executor)}
        if root and poms.is_project(root):
            checks["Build files"] = _build_files(root)
        return checks

    @staticmethod
    def only(settings: MavenSettings, pattern: str) -> dict[str, object]:
        chosen = re.sub(r"(\b[A-Z][\w$]*)\.(?=[a-z_][\w$]*$)", r"\1#", pattern)
        in_other_modules = ("-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false")
        return {"maven_args": (*settings.maven_args, f"-Dtest={chosen}", *in_other_modules)}

    def read(self) -> Snapshot:
        if not poms.is_project(self.root):
            raise InfrastructureError(_no_project(self.root))
        around = poms.surroundings(self.root)
        return self.tree.read(around.outside, around.encoding)

    async def describe(self, snapshot: Snapshot) -> Report:
        async with self._runner.run(snapshot, ("-Dcompileloop.describe", "validate")) as (run, places):
            layout = await asyncio.to_thread(read_layout, run.events, places, self._goal)
        return Report(snapshot, Outcome.NOT_STARTED, layout=layout, stamps=run.stamps)

    def lenient_settings(self, snapshot: Snapshot) -> list[LenientSetting]:
        return list(lenient_settings(snapshot))

    async def format(
        self, snapshot: Snapshot, formatters: Sequence[Formatter], paths: Sequence[str]
    ) -> Mapping[str, str]:
        texts: dict[str, str] = {}
        for steps in dict.fromkeys(formatter.steps for formatter in formatters):
            modules = ",".join(formatter.module for formatter in formatters if formatter.steps == steps)
            arguments = ("-pl", modules, *_only_these(paths), *steps)
            async with self._runner.run(snapshot, arguments) as (run, places):
                if run.status is None:
                    raise InfrastructureError(f"Maven was stopped at {run.time_limit}")
                failure = next((each.message for each in run.events.failures), "Maven failed.")
                texts |= formatted_texts(paths, places, failure if run.status else None)
        return texts

    async def build(
        self, snapshot: Snapshot, tests: Tests, kept: KeptResults, progress: Callable[[str], None]
    ) -> Report:
        report = await self._build(snapshot, tests, kept, progress)
        if self._needs_jars or self._goal == "test" or all(e.code != NEEDS_PACKAGE for e in report.errors):
            return report
        self._needs_jars = True
        return await self._build(snapshot, tests, kept, progress)

    async def _build(
        self, snapshot: Snapshot, tests: Tests, kept: KeptResults, progress: Callable[[str], None]
    ) -> Report:
        started_at, executor = time.time(), self.context.executor
        compile_only = ["-DskipTests", "-DskipITs", self._goal] if self._needs_jars else ["test-compile"]
        arguments = (*_selection(kept), *(compile_only if tests is Tests.NONE else [self._goal]))
        async with self._runner.run(snapshot, arguments, tests, progress, kept.modules) as (run, places):
            report = await asyncio.to_thread(read_report, run, places)
            if arguments[-1] in ("test-compile", "test") and run.events.started:
                report = await asyncio.to_thread(without_jars, report, run.events.modules, places)
            if executor.java_home:
                outputs = [
                    each for m in run.events.modules.values() for each in (m.main_output, m.test_output)
                ]
                report = await asyncio.to_thread(with_releases, report, outputs)
        report = await asyncio.to_thread(run.complete, report, tests, started_at, places)
        report = replace(report, caveats=(*report.caveats, *await asyncio.to_thread(poms.caveats, self.root)))
        caches = caches_around(run.events.repository) if executor.shares_disk else []
        return self.own_effects.review(report, run.effects, await executor.protection(), caches)


def _selection(kept: KeptResults) -> tuple[str, ...]:
    left_out = kept.modules - kept.helpers
    others = (module.name for module in kept.report.layout.modules if module.name not in left_out)
    return ("-pl", ",".join(others), "-am") if left_out else ()


def _only_these(paths: Sequence[str]) -> list[str]:
    """Spotless takes patterns, and need not read the other files."""
    if len(paths) > _MOST_FILES_NAMED:
        return []
    names = (re.sub(r"\W", ".", path.rpartition("/")[2], flags=re.ASCII) for path in paths)
    return [f"-DspotlessFiles={','.join(f'.*{name}' for name in names)}"]


async def _build_files(root: Path) -> str:
    count = await asyncio.to_thread(poms.require_well_formed, root)
    return f"{plural(count, 'pom')} of well-formed XML; only a build shows whether Maven accepts the content"


async def _maven(root: Path | None, executor: Machine) -> str:
    for folder in (root, *root.parents) if root else ():
        if (folder / ".mvn/wrapper/maven-wrapper.properties").is_file() and any(folder.glob("mvnw*")):
            return f"the project's wrapper in {folder}"
    (maven,) = await find_maven(executor, Snapshot({}), Path())
    # Away from the project, whose .mvn folder could make Maven load its code.
    away = Path(Path(maven).anchor) if executor.shares_disk else cache_folder() / "jvm"
    status, output = await output_of(executor, Command((maven, "-B", "--version"), away))
    version = re.search(r"Apache Maven (\d+)\.(\d+)[\w.-]*", output)
    if status != 0 or not version:
        raise InfrastructureError(f"{maven} does not start. It says: {output.strip()[:300]}")
    if (int(version[1]), int(version[2])) < _OLDEST:
        raise InfrastructureError(f"{maven} is {version[0]}.", remedy="Install Maven 3.8 or newer.")
    return f"{version[0]} at {maven}"


def _no_project(root: Path) -> str:
    if not root.is_dir():
        return f"{root} is not a folder. Name the folder that holds the project's {POM}."
    below = poms.find_projects(root)
    if below:
        return f"There is no {POM} in {root}. Did you mean {below[0]}?"
    return (
        f"No Maven, Gradle or pytest project was found in {root}. Name the project's folder. "
        f"For pytest without a configuration or a tests folder, use {option('toolchain', 'pytest')}."
    )
