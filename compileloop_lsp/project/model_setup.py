"""Builds the model's proposer from the settings."""

from collections.abc import Awaitable, Callable

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import Executor, Proposer
from compileloop_lsp.models import Provider, ReplayProvider
from compileloop_lsp.models.endpoint import known_keys
from compileloop_lsp.models.proposer import ModelProposer
from compileloop_lsp.models.settings import ModelSettings


def model_proposer(
    settings: ModelSettings,
    provider: Provider | None,
    executor: Executor,
    mend: Callable[[Task, Patch], Awaitable[Patch]] | None,
) -> Proposer | None:
    """None when no model is chosen. Raises SettingsError for a response file that cannot be read."""
    if settings.response_file:
        return ModelProposer("replay", ReplayProvider(settings.response_file), 1)
    return ModelProposer("model", provider, settings.attempts) if provider else None


def secrets_of(settings: ModelSettings) -> list[str]:
    """The values that no build may find in its environment."""
    return known_keys(settings)


async def local_models(settings: ModelSettings) -> list[str]:
    """The models that Ollama has. Raises ModelError."""
    raise ModelError("Only --response-file is supported.")


async def describe_model(settings: ModelSettings) -> tuple[bool, str, str]:
    """For `doctor`: whether the chosen model can be used, what was found, and the remedy."""
    return False, "Only --response-file is supported.", ""
