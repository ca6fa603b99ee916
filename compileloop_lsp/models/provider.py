"""What a model is asked, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, Protocol, runtime_checkable

from compileloop_lsp.core.errors import ModelError

THINKING = 6000  # tokens at first. Groq counts the whole cap against its limit for a minute.


@dataclass(frozen=True)
class Tool:
    name: str  # letters, digits, `_` and `-`
    description: str
    parameters: Mapping[str, Any]  # the JSON schema of one object


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    id: str = field(default="", compare=False)  # the server's, if it gives one
    flaw: str | None = None  # why it must not be run, such as that its arguments are not JSON


@dataclass(frozen=True)
class Exchange:
    """A reply to a request with tools, and our side's answer."""

    reply: "Reply"
    results: tuple[str, ...] = ()  # one for each of the reply's calls, in order
    answer: str = ""  # our own words after them; needed when there was no call

    @property
    def answered_calls(self) -> list[tuple[ToolCall, str]]:
        return list(zip(self.reply.calls, self.results, strict=True))


@dataclass(frozen=True)
class Request:
    system: str
    user: str  # all that the model needs; in a conversation, every turn so far as one text
    max_tokens: int = 2048  # of the reply
    temperature: float = 0.0
    json_schema: Mapping[str, Any] | None = None  # set when the reply must be one JSON object
    on_text: Callable[[str], None] = lambda piece: None  # takes each piece of a streamed reply
    # The same as `user`, turn by turn: ours, the model's, ours, and so on. Empty in a first request.
    turns: tuple[str, ...] = ()
    # Only for a model that `takes_tools`. Then `user` is the first prompt alone, and `history` what followed.
    tools: tuple[Tool, ...] = ()
    history: tuple[Exchange, ...] = ()

    @property
    def messages(self) -> list[dict[str, str]]:
        """As chat APIs take them."""
        return [{"role": "system", "content": self.system}, {"role": "user", "content": self.user}]

    @property
    def conversation(self) -> list[dict[str, str]]:
        """As `messages`, but with the model's earlier replies as its own turns."""
        roles = zip(cycle(("user", "assistant")), self.turns or (self.user,), strict=False)
        return [self.messages[0], *({"role": role, "content": text} for role, text in roles)]


@dataclass(frozen=True)
class Reply:
    text: str
    flaw: str | None = None  # why the text must not be used, such as that it was cut off
    tokens: tuple[int, int] | None = field(default=None, compare=False)  # read and written, if it is known
    calls: tuple[ToolCall, ...] = ()  # none beside a flaw
    # What the server wants back unchanged with this reply, such as signed reasoning. Only its provider reads it.
    echo: Any = field(default=None, compare=False, repr=False)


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
    longest_reply: int | None = None  # tokens, if a reply need not fit what the prompt leaves of `window`
    takes_tools: bool = False  # as far as is known: a request may still end in ToolsRefusedError


@runtime_checkable
class DescribedProvider(Provider, Protocol):
    """A provider that can tell about its model before any code is sent."""

    async def describe(self) -> ModelInfo: ...


class PromptTooLongError(ModelError):
    """The server refused the prompt for its size. A shorter one may do."""


class ToolsRefusedError(ModelError):
    """The server or its model takes no tools after all. A request without them may do."""


class OutOfRepliesError(ModelError):
    """A script has no reply left. The repair ends as not repaired, since no model failed."""
