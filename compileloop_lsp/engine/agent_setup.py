"""Finds the user's coding agents, and gives the chosen one a copy to work in."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from compileloop_lsp.builds.mirror import MirrorPool, scratch_folder, top_of
from compileloop_lsp.builds.tree import Tree
from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.wording import option
from compileloop_lsp.engine.codebase import Codebase
from compileloop_lsp.engine.discovery import build_tool_of
from compileloop_lsp.engine.drafting import open_draft
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.models.agents.known import agent_for, installed_agents, missing_adapters
from compileloop_lsp.models.agents.proposer import AgentProposer
from compileloop_lsp.models.agents.workplace import Workplace
from compileloop_lsp.system.pruning import remove
from compileloop_lsp.system.shield import in_thread


def agent_proposer(project: Codebase, choice: str) -> AgentProposer:
    settings = project.settings
    open_copy = partial(_copy, project.root, settings)
    return AgentProposer(choice, settings, settings.allowances, partial(open_draft, project), open_copy)


def describe_agent(settings: Settings) -> tuple[bool, str, str]:
    """For `doctor`: whether an agent is chosen and installed, what was found, and the remedy. It starts none."""
    if settings.agent:
        try:
            agent = agent_for(settings.agent)
        except ModelError as error:
            return False, error.cause.removesuffix("."), error.remedy
        return True, f"{agent.command[0]}; code is sent to {agent.destination}", ""
    names = [agent.name for agent in installed_agents()]
    remedies = [f"Ask one with {option('agent', name)}." for name in names[:1]] + missing_adapters()
    return False, f"None is chosen. On the PATH: {', '.join(names) or 'none'}", " ".join(remedies)


@asynccontextmanager
async def _copy(original: Path, settings: Settings, given: Snapshot) -> AsyncIterator[Workplace]:
    outside = [path for path in given.files if path.startswith("../")]
    tool = build_tool_of(original, settings)
    async with MirrorPool(original, series="agent").checkout(given) as root:
        tree = Tree(root, tool.source_suffix, tool.is_output)

        def read() -> Snapshot:
            return replace(given, files=tree.read(outside).files)

        try:
            yield Workplace(root, top_of(root), scratch_folder(root), original, given, read)
        finally:
            with suppress(OSError):
                await in_thread(partial(remove, top_of(root)))
