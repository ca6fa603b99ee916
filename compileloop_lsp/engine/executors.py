"""Chooses where a project's code runs."""

from pathlib import Path

from compileloop_lsp.core.protocols import Executor
from compileloop_lsp.engine.discovery import build_tool_of
from compileloop_lsp.engine.settings import Settings, bytes_in
from compileloop_lsp.models.endpoint import known_keys
from compileloop_lsp.system.container import ContainerExecutor, Limits
from compileloop_lsp.system.engine import Engine
from compileloop_lsp.system.folders import project_key
from compileloop_lsp.system.host import HostExecutor
from compileloop_lsp.system.machine import Machine, OwnExecutor


def executor_for(root: Path | None, settings: Settings, own: Executor | None = None) -> Machine:
    if own:
        return OwnExecutor(own)
    if settings.executor == "host":
        return HostExecutor(known_keys(settings), settings.allowances, settings.java_home)
    return ContainerExecutor(
        Engine(settings.executor),
        settings.image or build_tool_of(root, settings).default_image,
        Limits(bytes_in(settings.memory), settings.cpus, settings.network),
        # One for each project, so that no project can tamper with the dependencies of another.
        volume=f"compileloop-{project_key(root) if root else 'doctor'}",
    )
