"""A model that the editor has, as a provider."""

import asyncio
import json
import uuid
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.core.text import printable
from compileloop_lsp.lsp.editor import Editor
from compileloop_lsp.models import ModelInfo, Reply, Request
from compileloop_lsp.models.provider import THINKING, ToolsRefusedError


class EditorModel(BaseModel):
    id: str
    name: str
    destination: str = Field(min_length=1)  # who receives the code
    window: int = Field(gt=0)
    takes_tools: bool = Field(default=False, alias="takesTools")


class EditorProvider:
    def __init__(self, editor: Editor, model: EditorModel) -> None:
        self._editor, self._model, self._takes_tools = editor, model, model.takes_tools

    async def describe(self) -> ModelInfo:
        model = self._model
        return ModelInfo(model.name, model.window, model.destination, THINKING, takes_tools=self._takes_tools)

    async def complete(self, request: Request) -> Reply:
        # Imported late, because httpx would slow the server's start.
        from compileloop_lsp.models.servers.tools import declared
        from compileloop_lsp.models.servers.transcript import StreamedCall

        chat = {
            "id": uuid.uuid4().hex,
            "model": self._model.id,
            "maxTokens": request.max_tokens,
            "messages": [*request.conversation, *_history(request)],
            "tools": [declared(tool) for tool in request.tools],
        }
        try:
            answer = await self._editor.request("compileloop/chat", chat)
        except asyncio.CancelledError:
            self._editor.notify("compileloop/cancelChat", {"id": chat["id"]})
            raise
        if not isinstance(text := getattr(answer, "text", None), str):
            raise self._error(answer, request)
        if getattr(answer, "cutOff", False):
            return Reply(text, "the reply did not end, and was cut off")
        calls = (StreamedCall(call.name, call.id, [call.arguments]) for call in getattr(answer, "calls", ()))
        return Reply(text, calls=tuple(call.finished() for call in calls))

    def _error(self, answer: object, request: Request) -> ModelError:
        why = printable(str(getattr(answer, "error", "the editor refused the request"))).rstrip(".")
        cause, remedy = f"{self._model.name} gave no reply: {why}.", "Ask again, or ask another model."
        if getattr(answer, "refusesTools", False) and request.tools and not request.history:
            self._takes_tools = False
            return ToolsRefusedError(cause, remedy=remedy)
        return ModelError(cause, remedy=remedy)


def _history(request: Request) -> Iterator[dict[str, Any]]:
    """Arguments travel as text, since pygls would change the keys of an object that comes back."""
    from compileloop_lsp.models.servers.tools import words_of

    for exchange in request.history:
        answered = exchange.answered_calls
        calls = [{"id": c.id, "name": c.name, "arguments": json.dumps(c.arguments)} for c, _ in answered]
        results = [{"id": call.id, "content": result} for call, result in answered]
        yield {"role": "assistant", "content": words_of(exchange.reply), "calls": calls}
        yield {"role": "user", "content": exchange.answer, "results": results}
