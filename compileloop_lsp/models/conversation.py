"""The turns about one problem, as far as they fit the model's window."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from compileloop_lsp.models.context import Context
from compileloop_lsp.models.excerpts import estimate_tokens
from compileloop_lsp.models.prompt import Prompt, build_prompt
from compileloop_lsp.models.provider import PromptTooLongError
from compileloop_lsp.models.settings import ReplyFormat
from compileloop_lsp.models.sources import Sources

_TURN_TOKENS = 16  # of a chat template, for one exchange
_LEFT_OUT = "(left out, for lack of room)"


class _Exchange(NamedTuple):
    reply: str
    answer: str


@dataclass(frozen=True)
class Turn:
    """What is sent next."""

    prompt: Prompt
    turns: tuple[str, ...]

    @property
    def text(self) -> str:
        """For the record, and for a provider that takes one message."""
        return "\n\n".join(f"You replied:\n{turn}" if at % 2 else turn for at, turn in enumerate(self.turns))


class Conversation:
    def __init__(self, sources: Sources, context: Context, reply_format: ReplyFormat) -> None:
        self.sources = sources
        self._prompt = cache(partial(build_prompt, sources, context, reply_format))  # for a window
        self._exchanges: list[_Exchange] = []

    def answer(self, reply: str, answer: str) -> None:
        self._exchanges.append(_Exchange(reply, answer))

    def next_turn(self, window: int) -> Turn:
        """The oldest exchanges give way first. Raises PromptTooLongError if the problem alone is too long."""
        first = self._prompt(window)
        choices = [self._exchanges[start:] for start in range(len(self._exchanges))]
        # The last answer matters more than the reply that it is to.
        choices += ([last._replace(reply=_LEFT_OUT)] for last in self._exchanges[-1:])
        for exchanges in choices:
            size = sum(
                estimate_tokens(e.reply + e.answer + first.instruction) + _TURN_TOKENS for e in exchanges
            )
            if (spare := first.spare_tokens - size) >= max(first.reply_tokens, window // 4):
                return self._continued(replace(first, spare_tokens=spare), exchanges)
            if size <= window // 2 or len(exchanges) == 1:
                with suppress(PromptTooLongError):
                    return self._continued(self._prompt(window - size), exchanges)
        return Turn(first, (first.user,))

    def _continued(self, prompt: Prompt, exchanges: list[_Exchange]) -> Turn:
        later = (turn for e in exchanges for turn in (e.reply, f"{e.answer}\n\n{prompt.instruction}"))
        return Turn(prompt, (prompt.user, *later))
