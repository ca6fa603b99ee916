"""Finds the provider that the settings name, and tells what models there are."""

from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Protocol

from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.core.text import listed
from compileloop_lsp.core.wording import option
from compileloop_lsp.models import ModelInfo, Provider, ReplayProvider, Reply, Request
from compileloop_lsp.models.provider import DescribedProvider
from compileloop_lsp.models.settings import ModelSettings

_RECOMMENDED = "qwen2.5-coder:7b"
_PULL = f"run `ollama pull {_RECOMMENDED}`"
HOW_TO_GET_ONE = f"For a local model, have Ollama running, and {_PULL}."
_GREETING = Request("Answer in one word.", "Hello.", max_tokens=16)


class Server(DescribedProvider, Protocol):
    async def models(self) -> list[str]: ...


def needs_a_model() -> str:
    remedy = f"Name one with {option('model')}, or your coding agent with {option('agent')}."
    return f"Writing code needs a model, and none is chosen. {remedy} {HOW_TO_GET_ONE}"


def chosen_provider(settings: ModelSettings, own: Provider | None) -> Provider | None:
    """None when no model is chosen. Raises SettingsError for a response file that cannot be read."""
    if settings.response_file:
        return ReplayProvider(settings.response_file)
    return _ChosenModel(settings) if own is None and settings.model else own


async def local_models(settings: ModelSettings) -> list[str]:
    """The models that Ollama has. Raises ModelError."""
    if settings.provider != "ollama":
        settings = ModelSettings(ollama_url=settings.ollama_url)  # without the other provider's key
    return await server_for(settings).models()


async def describe_model(settings: ModelSettings) -> tuple[bool, str, str]:
    """For `doctor`: whether a model is ready, what was found, and the remedy. It sends no code."""
    if not settings.model:
        return False, *await _without_model(settings)
    is_ollama, names = settings.provider == "ollama", list[str]()
    try:
        server = server_for(settings)
        with nullcontext() if is_ollama else suppress(ModelError):
            names = await server.models()
        is_listed = {settings.model, f"{settings.model}:latest"} & set(names)
        if not is_listed and not is_ollama:
            # A list proves nothing: Azure's lacks the deployments, and some refuse a key that is good for chat.
            await server.complete(_GREETING)
        info = await server.describe()
    except ModelError as error:
        has = f". The server has {listed(names, 30) or 'no model'}" if names else ""
        return False, error.cause.removesuffix(".") + has, error.remedy
    has = f"{'Ollama' if is_ollama else 'The server'} has {listed(names, 30) or 'no model'}"
    if is_ollama and not is_listed:
        remedy = f"Run `ollama pull {settings.model}`, or choose one of those with {option('model')}."
        return False, f"There is no model {settings.model}. {has}", remedy
    where = f"code is sent to {info.destination}" if info.destination else "code stays on this machine"
    found = f"{settings.model}, with a window of {info.window} tokens; {where}"
    return True, f"{found}. {has}" if names else found, ""


def server_for(settings: ModelSettings) -> Server:
    """Raises ModelError for a missing key or a bad OLLAMA_HOST."""
    # Imported late, because httpx would slow the start of every command.
    from compileloop_lsp.models.servers.anthropic import AnthropicProvider
    from compileloop_lsp.models.servers.ollama import OllamaProvider
    from compileloop_lsp.models.servers.openai import OpenAiProvider

    if settings.provider == "anthropic":
        return AnthropicProvider(settings)
    return OllamaProvider(settings) if settings.provider == "ollama" else OpenAiProvider(settings)


class _ChosenModel:
    """Connects on first use, so that a missing key does not stand in the way of built-in repair."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings

    @cached_property
    def _server(self) -> Server:
        return server_for(self._settings)

    async def describe(self) -> ModelInfo:
        return await self._server.describe()

    async def complete(self, request: Request) -> Reply:
        return await self._server.complete(request)


async def _without_model(settings: ModelSettings) -> tuple[str, str]:
    none, give = "None is chosen, so only built-in repair runs", f"give {option('model', _RECOMMENDED)}"
    try:
        names = await local_models(settings)
    except ModelError as error:
        return f"{none}. {error.cause.removesuffix('.')}", f"Install and start Ollama, {_PULL}, and {give}."
    remedy = f"Choose one with {option('model')}." if names else f"To add one, {_PULL} and {give}."
    return f"{none}. Ollama has {listed(names, 30) or 'no model'}", remedy
