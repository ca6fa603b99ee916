"""Providers that need no model: for tests, and for replaying a saved reply."""

import codecs
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from compileloop_lsp.core.errors import SettingsError
from compileloop_lsp.models.provider import ModelInfo, OutOfRepliesError, Reply, Request, ToolCall

_LARGEST_FILE = 8 * 1024 * 1024

Answer = str | Reply | ToolCall | list[ToolCall]
Step = Answer | Exception | Callable[[Request], Answer]


class ScriptedProvider:
    """Gives these replies in order. An exception is raised, and a function is called with the request.

    A script that holds a call takes tools. Say `takes_tools` where only a function makes the calls.
    """

    def __init__(self, replies: Iterable[Step], *, takes_tools: bool = False) -> None:
        self._steps = deque([replies] if isinstance(replies, str) else replies)
        written = (step for step in self._steps if isinstance(step, Reply | ToolCall | list))
        self._takes_tools = takes_tools or any(_as_reply(step).calls for step in written)
        self.requests: list[Request] = []  # those that were answered

    async def describe(self) -> ModelInfo:
        return ModelInfo(takes_tools=self._takes_tools)

    async def complete(self, request: Request) -> Reply:
        if not self._steps:
            raise OutOfRepliesError("The script has no reply left.")
        self.requests.append(request)
        step = self._steps.popleft()
        if isinstance(step, Exception):
            raise step
        return _as_reply(step(request) if callable(step) else step)


def _as_reply(answer: Answer) -> Reply:
    if isinstance(answer, ToolCall):
        return Reply("", calls=(answer,))
    if isinstance(answer, list):
        return Reply("", calls=tuple(answer))
    return answer if isinstance(answer, Reply) else Reply(answer)


class ReplayProvider(ScriptedProvider):
    """Gives the reply saved in a file, such as a run's `reply.txt`, once."""

    def __init__(self, file: str | os.PathLike[str]) -> None:
        super().__init__([_read(Path(file).expanduser())])

    async def describe(self) -> ModelInfo:
        return ModelInfo("the response file", window=sys.maxsize)  # no prompt is too long for it


def _read(file: Path) -> Reply:
    try:
        with file.open("rb") as stream:
            data = stream.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise SettingsError(
            f"Cannot read the response file {file}: {error.strerror}.",
            remedy="Give $setting a file that holds a saved reply.",
            setting="response_file",
        ) from error
    if len(data) > _LARGEST_FILE:
        return Reply("", f"the response file is larger than {_LARGEST_FILE >> 20} MB")
    # Windows PowerShell saves redirected output as UTF-16.
    codec = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return Reply(data.decode(codec))
    except UnicodeError:
        return Reply(data.decode(codec, "replace"), "the response file is not UTF-8 text; save it as UTF-8")
