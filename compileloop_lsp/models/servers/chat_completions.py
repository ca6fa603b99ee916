"""OpenAI's chat completions, which most other servers speak too."""

import json
from typing import Any

import httpx

from compileloop_lsp.models.provider import Exchange, Reply, Request
from compileloop_lsp.models.servers import tools
from compileloop_lsp.models.servers.connection import Connection
from compileloop_lsp.models.servers.fields import count_at, dig, list_at, text_at
from compileloop_lsp.models.servers.transcript import StreamedCall, Transcript

PATH = "chat/completions"


def body(request: Request, refused: set[str]) -> dict[str, Any]:
    # Most servers know only the cap's old name, and OpenAI's reasoning models only the new.
    cap = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
    later = (message for exchange in request.history for message in _messages(exchange))
    return {
        "messages": [*request.conversation, *later],
        "tools": tools.functions(request) or None,
        "stream": True,
        "stream_options": None if "stream" in refused else {"include_usage": True},
        "response_format": {"type": "json_object"} if request.json_schema else None,
        cap: request.max_tokens,
    }


async def read(server: Connection, response: httpx.Response, request: Request) -> Reply:
    choice = _Choice(Transcript(request))
    whole: list[str] = []  # of a server that does not stream
    async for line in server.read_lines(response):
        if whole or not line.startswith(("data:", "event:", "id:", "retry:", ":")):
            whole.append(line)
            if len(whole) > 10_000:
                break
        elif line.startswith("data:"):
            if (data := line.removeprefix("data:").strip()) == "[DONE]":
                break
            choice.add(server.parse(data), "delta")
            if choice.transcript.is_endless:
                break
    if whole:
        event = server.parse("\n".join(whole))
        if not dig(event, "choices", 0, "message"):
            raise server.not_a_model("JSON that is no chat reply")
        choice.stop_reason = "stop"
        choice.add(event, "message")
    return choice.reply()


class _Choice:
    """The one reply, as its pieces come in."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.stop_reason = ""
        self._usage: Any = None
        self._calls: dict[int, StreamedCall] = {}  # the latest of each index
        # DeepSeek refuses a history without the reasoning behind its calls, and Gemini without their signatures.
        self._reasoning: list[str] = []
        self._extras: dict[str, Any] = {}

    def add(self, event: dict[str, Any], field: str) -> None:
        message = dig(event, "choices", 0, field)
        parts = (text_at(part, "text") for part in list_at(message, "content"))
        refusal = text_at(message, "refusal")
        self._reasoning.append(text_at(message, "reasoning_content"))
        reasoning = text_at(message, "reasoning") or self._reasoning[-1]
        self.transcript.add(text_at(message, "content") or "".join(parts) or refusal, reasoning)
        for piece in list_at(message, "tool_calls"):
            self._add_to_call(piece)
        self._usage = event.get("usage") or self._usage
        reason = text_at(event, "choices", 0, "finish_reason").lower()
        if refusal or self.stop_reason == "refusal":
            self.stop_reason = "refusal"
        elif reason:
            self.stop_reason = "stop" if reason in ("eos", "end_turn", "tool_calls") else reason

    def reply(self) -> Reply:
        counts = count_at(self._usage, "prompt_tokens"), count_at(self._usage, "completion_tokens")
        echo = {"reasoning": "".join(self._reasoning), "extras": self._extras}
        return self.transcript.reply(self.stop_reason, *counts, echo)

    def _add_to_call(self, piece: Any) -> None:
        """Some servers give every call the same index, or none, and some repeat the name in every piece."""
        name, id, index = text_at(piece, "function", "name"), text_at(piece, "id"), count_at(piece, "index")
        call = self._calls.get(index)
        is_another = (call and id != call.id) if id else dig(piece, "index") is None
        if not call or (name and is_another):
            call = self._calls[index] = self.transcript.start_call(name, id)
        self.transcript.add_arguments(call, dig(piece, "function", "arguments"))
        if extra := dig(piece, "extra_content"):
            self._extras[call.id] = {"extra_content": extra}


def _messages(exchange: Exchange) -> list[dict[str, Any]]:
    reply = exchange.reply
    said: dict[str, Any] = {"role": "assistant", "content": tools.words_of(reply) or None}
    if reply.calls:
        said["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)},
                **(dig(reply.echo, "extras", call.id) or {}),
            }
            for call in reply.calls
        ]
    if reasoning := text_at(reply.echo, "reasoning"):
        said["reasoning_content"] = reasoning
    results = (
        {"role": "tool", "tool_call_id": call.id, "content": result}
        for call, result in exchange.answered_calls
    )
    return [said, *results, *tools.our_turn(exchange)]
