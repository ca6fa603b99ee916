"""Sends one repair's requests to a provider, within its bounds of time and tokens."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.errors import CompileLoopError, ModelError
from compileloop_lsp.core.secrets.filter import Secrets
from compileloop_lsp.models.provider import DescribedProvider, ModelInfo, Provider, Reply, Request
from compileloop_lsp.models.settings import ModelSettings
from compileloop_lsp.models.usage import Usage, tokens_in

MOST_SHRINKS = 3
_PROGRESS_PAUSE = 0.5  # seconds


class Asker:
    def __init__(self, settings: ModelSettings, provider: Provider) -> None:
        self.usage = Usage(settings.max_model_requests, settings.max_model_tokens)
        self.info = ModelInfo()  # as its replies and refusals have corrected it
        self._provider, self._seconds = provider, settings.ai_timeout
        self._is_described = self._has_warned = False

    async def describe(self) -> None:
        if isinstance(self._provider, DescribedProvider) and not self._is_described:
            self.info, self._is_described = await self._provider.describe(), True

    async def ask(self, request: Request, task: Task, secrets: Secrets, step: str) -> Reply:
        """Raises SpentError, or ModelError."""
        request = replace(
            request,
            max_tokens=min(request.max_tokens, self.usage.room_after(request)),
            on_text=_progress(task, step),
        )
        if self.info.destination and not self._has_warned:
            self._has_warned = True
            task.warn(f"Code from this project leaves this machine: it is sent to {self.info.destination}.")
        task.progress(step)
        reply = await self._complete(request, secrets)
        self.usage.add(request, reply)
        if reply.flaw:  # its reasoning may have used up the cap
            self.info = replace(self.info, thinking=2 * self.info.thinking)
        return reply

    def shrink(self, refused: Request) -> None:
        """A server that refuses a request for its size knows the window best."""
        window = (tokens_in(refused) + refused.max_tokens) * 2 // 3
        self.info = replace(self.info, window=window, longest_reply=None)

    async def _complete(self, request: Request, secrets: Secrets) -> Reply:
        """A user's own provider gets the same deadline, and its failures the same care, as ours."""
        try:
            async with asyncio.timeout(self._seconds + 1):  # ours end first, and say more
                reply: object = await self._provider.complete(request)
        except CompileLoopError as error:
            if (message := secrets.in_code(str(error))) == str(error):
                raise
        except TimeoutError:
            message = f"The model did not finish its reply in {self._seconds:g} s."
            raise ModelError(message, remedy="Raise $setting.", setting="ai_timeout") from None
        except Exception as error:
            message = secrets.in_message(f"The provider failed: {type(error).__name__}: {error}")
        else:
            if isinstance(reply, Reply | str):
                return reply if isinstance(reply, Reply) else Reply(reply)
            message = f"The provider returned {type(reply).__name__}; `complete` must return a Reply."
        raise ModelError(message)


def _progress(task: Task, step: str) -> Callable[[str], None]:
    size, due = 0, 0.0

    def on_text(piece: str) -> None:
        nonlocal size, due
        size += len(piece)
        if time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_PAUSE
            task.progress(f"{step}: {size} characters so far")

    return on_text
