"""Anthropic's Messages API."""

import os
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import httpx

from compileloop_lsp.models.endpoint import api_endpoint, header_value
from compileloop_lsp.models.provider import THINKING, Exchange, ModelInfo, PromptTooLongError, Reply, Request
from compileloop_lsp.models.servers import tools
from compileloop_lsp.models.servers.connection import OVERFLOW, Connection, ServerRefusalError
from compileloop_lsp.models.servers.fields import count_at, dig, list_at, text_at
from compileloop_lsp.models.servers.transcript import Transcript
from compileloop_lsp.models.settings import ModelSettings

_VERSION = "2026-10-21"
# For a model whose limits the server does not tell.
_WINDOW = 200_000
_LONGEST_REPLY = 32_000
_STOP_REASONS = {"end_turn": "stop", "tool_use": "stop", "max_tokens": "length"}
_WORKSPACE_HEADER, _WORKSPACE_VARIABLE = "anthropic-workspace-id", "ANTHROPIC_WORKSPACE_ID"
_READ = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class AnthropicProvider:
    def __init__(self, settings: ModelSettings) -> None:
        endpoint = api_endpoint(settings)
        self._model = settings.model or ""
        self._root = endpoint.root
        headers = {"anthropic-version": _VERSION}
        if workspace := header_value(os.environ.get(_WORKSPACE_VARIABLE), _WORKSPACE_VARIABLE):
            headers[_WORKSPACE_HEADER] = workspace
        self._server = Connection(endpoint, settings.ai_timeout, headers=headers)
        self._info: ModelInfo | None = None

    async def models(self) -> list[str]:
        answer = await self._server.ask(f"{self._root}/models?limit=1000")
        return sorted(text_at(entry, "id") for entry in list_at(answer, "data"))

    async def describe(self) -> ModelInfo:
        if not self._info:
            own = await self._server.ask_if_able(f"{self._root}/models/{quote(self._model, safe='')}")
            self._info = ModelInfo(
                self._model,
                count_at(own, "max_input_tokens") or _WINDOW,
                self._server.endpoint.destination(self._model),
                THINKING,
                count_at(own, "max_tokens") or _LONGEST_REPLY,
                takes_tools=True,
            )
        return self._info

    async def complete(self, request: Request) -> Reply:
        body = {
            "model": self._model,
            "system": request.system,
            "messages": request.conversation[1:],
            "max_tokens": request.max_tokens,
            "stream": True,
            **(_with_tools(request) if request.tools else {}),
        }
        async with self._server.deadline() as end:
            try:
                url = f"{self._root}/messages"
                return await self._server.post(url, body, lambda r: self._read(r, request), end)
            except ServerRefusalError as error:
                refusal = error
        if refusal.status == 413 or (refusal.status == 400 and refusal.says(*OVERFLOW)):
            cause = f"The prompt is too long for {self._model}{self._server.quote(refusal.message)}."
            raise PromptTooLongError(cause, remedy="Choose a larger model.")
        if refusal.status == 404 and refusal.says("model"):
            raise self._server.no_such_model(self._model, refusal)
        if refusal.status == 400 and refusal.says(_WORKSPACE_HEADER):
            raise self._server.failure(
                "needs to know the workspace of this key (HTTP 400)",
                f"Set {_WORKSPACE_VARIABLE} to its id, or use a key that belongs to one workspace.",
            )
        if no_tools := tools.refusal_of_tools(self._server, request, refusal):
            self._info = replace(await self.describe(), takes_tools=False)
            raise no_tools
        raise self._server.explain(refusal)

    async def _read(self, response: httpx.Response, request: Request) -> Reply:
        transcript, stop_reason, read, written = Transcript(request), "", 0, 0
        call, thoughts = None, list[dict[str, Any]]()
        async for event in self._server.read_events(response):
            # Blocks come one after another, so each piece belongs to the last that started.
            block, delta = dig(event, "content_block"), dig(event, "delta")
            if text_at(block, "type") == "tool_use":
                call = transcript.start_call(text_at(block, "name"), text_at(block, "id"))
            elif text_at(block, "type") in ("thinking", "redacted_thinking"):
                thoughts.append(block)
            if call:
                transcript.add_arguments(call, dig(delta, "partial_json"))
            for part in ("thinking", "signature"):
                if thoughts and (piece := text_at(delta, part)):
                    thoughts[-1][part] = text_at(thoughts[-1], part) + piece
            transcript.add(text_at(delta, "text"), text_at(delta, "thinking"))
            stop_reason = text_at(delta, "stop_reason") or stop_reason
            read += sum(count_at(event, "message", "usage", name) for name in _READ)
            written = count_at(event, "usage", "output_tokens") or written
            if transcript.is_endless:
                break
        return transcript.reply(_STOP_REASONS.get(stop_reason, stop_reason), read, written, thoughts)


def _with_tools(request: Request) -> dict[str, Any]:
    first = {"role": "user", "content": _text_block(request.user)}
    messages: list[dict[str, Any]] = [first, *(turn for past in request.history for turn in _messages(past))]
    # The next request starts with all of this one, and then pays a fraction for it.
    messages[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
    declared = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in request.tools
    ]
    return {"messages": messages, "tools": declared}


def _messages(exchange: Exchange) -> list[dict[str, Any]]:
    reply = exchange.reply
    calls = ({"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in reply.calls)
    results = (
        {"type": "tool_result", "tool_use_id": call.id, "content": result}
        for call, result in exchange.answered_calls
    )
    return [
        {"role": "assistant", "content": [*(reply.echo or ()), *_text_block(tools.words_of(reply)), *calls]},
        {"role": "user", "content": [*results, *_text_block(exchange.answer)]},
    ]


def _text_block(text: str) -> list[dict[str, Any]]:
    return [{"type": "text", "text": text}] if text else []
