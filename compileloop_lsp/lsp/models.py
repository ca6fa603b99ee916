"""Asks a model, after a click and for one repair: one that the editor has, or else one of Ollama's."""

import asyncio
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import BaseModel, Field

from compileloop_lsp.core.errors import CompileLoopError, ModelError
from compileloop_lsp.core.text import printable
from compileloop_lsp.core.wording import option
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.model_setup import HOW_TO_GET_ONE, chosen_provider, local_models
from compileloop_lsp.engine.scheduler import spawn
from compileloop_lsp.lsp.editor import Editor
from compileloop_lsp.lsp.editor_model import EditorModel, EditorProvider
from compileloop_lsp.models import ModelInfo, Provider, Reply, Request
from compileloop_lsp.models.endpoint import ollama_endpoint
from compileloop_lsp.models.provider import THINKING
from compileloop_lsp.models.settings import ModelSettings

_MOST_BUTTONS = 5


async def ask_a_model(live: LiveProject, editor: Editor, model: EditorModel | None) -> None:
    if not (request := live.repairs.unanswered):
        raise CompileLoopError("A model is asked when built-in repair has no answer.", remedy="Repair first.")

    def start(provider: Provider | None) -> None:
        live.repairs.start(replace(request, model=provider))

    if provider := (EditorProvider(editor, model) if model else live.project.provider):
        return start(provider)
    own, names = live.project.settings, list[str]()
    settings = ModelSettings(ollama_url=own.ollama_url, ai_timeout=own.ai_timeout)
    with suppress(ModelError):
        names = (await local_models(settings))[:_MOST_BUTTONS]
    if not names:
        raise CompileLoopError("No model was found.", remedy=HOW_TO_GET_ONE)
    where = ollama_endpoint(settings).destination
    buttons = {f"{name} (code goes to {where(name)})" if where(name) else name: name for name in names}

    async def choose() -> None:
        question = (
            "Ask which of Ollama's models? Code stays on this machine unless the button says otherwise."
        )
        chosen = await editor.ask(question, *buttons, otherwise=f"Name a model with {option('model')}.")
        if chosen in buttons:
            start(chosen_provider(settings.model_copy(update={"model": buttons[chosen]}), None))

    spawn(choose())  # a command must not wait for the user
    return None
