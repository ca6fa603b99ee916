"""What a model is asked, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from compileloop_lsp.core.errors import ModelError


@dataclass(frozen=True)
class Request:
    system: str
    user: str
    max_tokens: int = 2048  # of the reply
    temperature: float = 0.0
    json_schema: Mapping[str, Any] | None = None  # set when the reply must be one JSON object
    on_text: Callable[[str], None] = lambda piece: None  # takes each piece of a streamed reply

    @property
    def messages(self) -> list[dict[str, str]]:
        """As chat APIs take them."""
        return [{"role": "system", "content": self.system}, {"role": "user", "content": self.user}]


@dataclass(frozen=True)
class Reply:
    text: str
    flaw: str | None = None  # why the text must not be used, such as that it was cut off


class Provider(Protocol):
    """A source of replies. This one method is all that your own needs."""

    async def complete(self, request: Request) -> Reply:
        """Raises ModelError when the model is unavailable."""


@dataclass(frozen=True)
class ModelInfo:
    name: str = "the model"
    window: int = 32_768  # tokens of prompt and reply together
    destination: str | None = None  # who receives the prompt, if it leaves this machine
    thinking: int = 0  # tokens to allow for reasoning before the reply


@runtime_checkable
class DescribedProvider(Provider, Protocol):
    """A provider that can tell about its model before any code is sent."""

    async def describe(self) -> ModelInfo: ...


class PromptTooLongError(ModelError):
    """The server refused the prompt for its size. A shorter one may do."""


class OutOfRepliesError(ModelError):
    """A script has no reply left. The repair ends as not repaired, since no model failed."""
