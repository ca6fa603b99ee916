"""The editor at the other end: what it can do, and saying things to it."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from compileloop_lsp.core.text import printable
from compileloop_lsp.lsp.documents import Documents, uri_of

_LONGEST_MESSAGE = 1500
_PROGRESS_ANSWER_SECONDS = 2


class Editor:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self.documents = Documents()

    def can(self, capability: str) -> Any:
        """The client capability at a dotted path, or None."""
        value: Any = self._server.client_capabilities
        for name in capability.split("."):
            value = value.get(name) if isinstance(value, dict) else getattr(value, name, None)
        return value

    @property
    def has_own_preview(self) -> bool:
        return bool(self.can("experimental.compileloop"))

    def notify(self, method: str, params: Any) -> None:
        self._server.protocol.notify(method, params)

    async def request(self, method: str, params: Any, *, if_refused: str | None = None) -> Any:
        """The editor's answer. If it answers with an error, None, and the user is told `if_refused`."""
        try:
            # Shielded, because pygls raises if an answer comes for a request that was cancelled.
            return await asyncio.shield(self._server.protocol.send_request_async(method, params))
        except JsonRpcException as error:
            self.log(f"The editor refused {method}: {error}")
            if if_refused:
                self.tell(if_refused)
            return None

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self.notify(types.WINDOW_SHOW_MESSAGE, types.ShowMessageParams(type=kind, message=_plain(message)))

    def warn(self, message: str) -> None:
        self.tell(message, types.MessageType.Warning)

    def log(self, message: str) -> None:
        params = types.LogMessageParams(type=types.MessageType.Info, message=printable(message))
        self.notify(types.WINDOW_LOG_MESSAGE, params)

    async def ask(self, question: str, *answers: str, otherwise: str) -> str | None:
        """None if the user dismisses it. `otherwise` says how to answer in an editor that cannot ask, as Helix."""
        params = types.ShowMessageRequestParams(
            type=types.MessageType.Info,
            message=_plain(question),
            actions=[types.MessageActionItem(title=answer) for answer in answers],
        )
        chosen = await self.request(
            types.WINDOW_SHOW_MESSAGE_REQUEST, params, if_refused=f"{otherwise} {question}"
        )
        return chosen.title if chosen else None

    async def show_file(self, file: Path) -> bool:
        if self.can("window.show_document.support") is False:  # Helix can, and declares nothing
            return False
        params = types.ShowDocumentParams(uri=uri_of(file), take_focus=False)
        shown = await self.request(types.WINDOW_SHOW_DOCUMENT, params)
        return bool(shown and shown.success)

    @asynccontextmanager
    async def progress(
        self, title: str, cancel: Callable[[], None] | None
    ) -> AsyncIterator[Callable[[str], None]]:
        """Yields a function that names the current step."""
        token, bar = uuid.uuid4().hex, self._server.work_done_progress
        if not self.can("window.work_done_progress") or not await self._create_progress(token):
            yield lambda step: None
            return
        bar.begin(token, types.WorkDoneProgressBegin(title=title, cancellable=bool(cancel)))
        bar.tokens[token].add_done_callback(lambda _: cancel() if cancel else None)
        try:
            yield lambda step: bar.report(token, types.WorkDoneProgressReport(message=_plain(step)))
        finally:
            bar.end(token, types.WorkDoneProgressEnd())

    async def _create_progress(self, token: str) -> bool:
        params = types.WorkDoneProgressCreateParams(token=token)
        answer = self._server.protocol.send_request_async(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params)
        await asyncio.wait([answer], timeout=_PROGRESS_ANSWER_SECONDS)
        return answer.done() and not answer.cancelled() and not answer.exception()


def _plain(message: str) -> str:
    """VS Code makes `[text](command:…)` in a message a link that runs the command."""
    text = printable(message).replace("](", "] (")
    return text if len(text) <= _LONGEST_MESSAGE else text[:_LONGEST_MESSAGE] + "…"
