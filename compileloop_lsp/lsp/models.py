"""Whom to ask, after a click and for one request: a coding agent, a model of the editor's, or one of Ollama's."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel, StrictBool

from compileloop_lsp.core.errors import CompileLoopError, ModelError
from compileloop_lsp.core.wording import option
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.model_setup import HOW_TO_GET_ONE, chosen_provider, local_models
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.scheduler import spawn
from compileloop_lsp.lsp.editor import Editor
from compileloop_lsp.lsp.editor_model import EditorModel, EditorProvider
from compileloop_lsp.models.agents.known import Agent, installed_agents, missing_adapters
from compileloop_lsp.models.endpoint import ollama_endpoint
from compileloop_lsp.models.settings import ModelSettings

_MOST_MODELS = 5
_QUESTION = "Whom shall CompileLoop ask? Code stays on this machine unless the button says otherwise."


class Choice(BaseModel):
    """What the user has chosen in the client already."""

    model: EditorModel | None = None
    agent: str = ""
    ollama: StrictBool = False  # one of its models


def agent_label(agent: Agent) -> str:
    return f"{agent.title} (code goes to {agent.destination})"


async def ask_a_model(live: LiveProject, editor: Editor, request: RepairRequest, choice: Choice) -> None:
    start, request = live.repairs.start, replace(request, model=None, agent=None)
    if choice.model:
        start(replace(request, model=EditorProvider(editor, choice.model)))
    elif choice.agent:
        if choice.agent not in (agent.name for agent in installed_agents()):  # never a command line
            raise CompileLoopError(
                "That agent is not on the PATH.", remedy='"Ask a model" lists those that are.'
            )
        start(replace(request, agent=choice.agent))
    elif live.project.settings.agent:
        start(replace(request, agent=live.project.settings.agent))
    elif live.project.provider:
        start(replace(request, model=live.project.provider))
    else:
        agents = [] if choice.ollama else installed_agents()
        buttons = {agent_label(agent): replace(request, agent=agent.name) for agent in agents}
        if not (buttons := buttons | await _ollama_buttons(live.project.settings, request)):
            raise CompileLoopError(
                "No model or coding agent was found.", remedy=" ".join([*missing_adapters(), HOW_TO_GET_ONE])
            )
        spawn(_choose(editor, buttons, start))  # a command must not wait for the user


async def _ollama_buttons(own: ModelSettings, request: RepairRequest) -> dict[str, RepairRequest]:
    settings, buttons = ModelSettings(ollama_url=own.ollama_url, ai_timeout=own.ai_timeout), {}
    with suppress(ModelError):
        for name in (await local_models(settings))[:_MOST_MODELS]:
            where = ollama_endpoint(settings).destination(name)
            provider = chosen_provider(settings.model_copy(update={"model": name}), None)
            buttons[f"{name} (code goes to {where})" if where else name] = replace(request, model=provider)
    return buttons


async def _choose(
    editor: Editor, buttons: dict[str, RepairRequest], start: Callable[[RepairRequest], None]
) -> None:
    otherwise = f"Use an agent's code action, or name a model with {option('model')}."
    if (chosen := await editor.ask(_QUESTION, *buttons, otherwise=otherwise)) in buttons:
        start(buttons[chosen])
