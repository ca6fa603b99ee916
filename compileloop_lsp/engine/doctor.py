"""Checks what a repair needs, and says how to fix what is missing."""

import asyncio
import tempfile
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compileloop_lsp.core.effects import Protection
from compileloop_lsp.core.errors import CompileLoopError, InfrastructureError
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.wording import option
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.agent_setup import describe_agent
from compileloop_lsp.engine.discovery import build_tool_of, projects_in
from compileloop_lsp.engine.executors import executor_for
from compileloop_lsp.engine.model_setup import describe_model
from compileloop_lsp.engine.session import Session
from compileloop_lsp.engine.settings import Settings, load_settings
from compileloop_lsp.system.container import ContainerExecutor
from compileloop_lsp.system.folders import cache_folder, cannot_write, make_private, state_folder
from compileloop_lsp.system.jdk import IMAGE_SURVEY
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.programs import on_path

_ENGINE = "Container engine"
_BUILDING = (jobs.START, jobs.READ, jobs.ASKED_BUILD, jobs.BUILD)
_PATIENCE_SECONDS = 15


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    required: bool  # for the main job
    detail: str
    remedy: str = ""


async def examine(
    root: Path | None, given: Mapping[str, Any], *, ignore_unknown: bool = False
) -> list[Diagnosis]:
    """Runs no code of the project, so it needs no trust."""
    try:
        settings = load_settings(root, given, ignore_unknown=ignore_unknown)
        findings = [Diagnosis("Settings", True, True, "valid")]
    except CompileLoopError as error:
        settings, findings = Settings(), [_failed("Settings", error)]
    executor = executor_for(root, settings)
    engine = (
        await _required(_ENGINE, _engine(executor))
        if isinstance(executor, ContainerExecutor)
        else _unused_engine()
    )
    tools = build_tool_of(root, settings).requirements(root, settings, executor) if engine.ok else {}
    checks = {**tools, "Storage": _storage()}
    if root:
        checks = {"Project": _project(root), **checks}
    findings += await asyncio.gather(*(_required(name, check) for name, check in checks.items()))
    model = _optional("Model", *await describe_model(settings))
    agent = _optional("Coding agent", *describe_agent(settings))
    return [*findings, await _confinement(executor), model, agent, engine]


async def examine_build(live: Session) -> Diagnosis:
    """Whether the build gets as far as the code, from what an editor's project has seen of it."""
    await live.read()
    if not _last_build(live):
        live.saved()
        with suppress(TimeoutError):  # a broken build file fails at once
            await asyncio.wait_for(live.scheduler.wait_for(*_BUILDING), _PATIENCE_SECONDS)
    if live.failure:
        return Diagnosis("Build", False, True, live.failure)
    if not (built := _last_build(live)):
        detail = "No build has ended since the build files last changed."
        return Diagnosis("Build", False, False, detail, "Wait for the build, or start one. Then check again.")
    if built.errors and not any(error.is_repairable for error in built.errors):
        remedy = "No change to the source code helps. Correct this first."
        return Diagnosis("Build", False, True, built.describe(built.errors[0]), remedy)
    return Diagnosis("Build", True, True, "it gets as far as the code")


def _last_build(live: Session) -> Report | None:
    """None if more than sources has changed since."""
    changed = live.disk.paths_differing_from(live.built.snapshot) if live.built else []
    return live.built if all(map(live.project.is_source, changed)) else None


async def _required(name: str, check: Awaitable[str]) -> Diagnosis:
    try:
        return Diagnosis(name, True, True, await check)
    except CompileLoopError as error:
        return _failed(name, error)


def _optional(name: str, ok: bool, detail: str, remedy: str) -> Diagnosis:
    return Diagnosis(name, ok, False, detail, remedy)


def _failed(name: str, error: CompileLoopError) -> Diagnosis:
    return Diagnosis(name, False, True, error.cause, error.remedy)


async def _project(root: Path) -> str:
    projects = projects_in(root, Settings(enable_python=True))
    if not projects:
        raise InfrastructureError(
            f"There is no pom.xml in or below {root}.",
            remedy="Name the folder of a Maven, Gradle or pytest project.",
        )
    return ", ".join(map(str, projects))


async def _storage() -> str:
    for folder in (cache_folder(), state_folder()):
        try:
            tempfile.TemporaryFile(dir=make_private(folder)).close()
        except OSError as error:
            raise cannot_write(folder, error) from error
    return f"copies in {cache_folder()}, records in {state_folder()}"


async def _confinement(executor: Machine) -> Diagnosis:
    try:
        protection = await executor.protection()
    except CompileLoopError:  # the check of the storage says why
        protection = Protection.UNAVAILABLE
    detail = f"Altered code is {protection.value}"
    if protection.is_complete:
        return Diagnosis("Confinement", True, False, detail)
    remedy = (
        "The search leaves out tests with effects. For full confinement, set executor to docker or podman."
    )
    return Diagnosis("Confinement", False, False, detail, remedy)


def _unused_engine() -> Diagnosis:
    found = [name for name in ("docker", "podman") if on_path(name)]
    hint = f"; {option('executor', found[0])} moves them into a container" if found else ""
    return Diagnosis(_ENGINE, True, False, f"not used, so builds run on this machine{hint}")


async def _engine(executor: ContainerExecutor) -> str:
    facts = await executor.facts()
    await executor.about_image(IMAGE_SURVEY)  # a real container, under the real limits
    network = "on" if executor.limits.network else "off"
    return f"{executor.engine.title} {facts.version} runs {executor.image}, with the network {network}"
