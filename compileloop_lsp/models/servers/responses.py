"""OpenAI's Responses API, which is the only one that some of its models have."""

import json
from typing import Any

import httpx

from compileloop_lsp.models.provider import Exchange, Reply, Request
from compileloop_lsp.models.servers import tools
from compileloop_lsp.models.servers.connection import Connection
from compileloop_lsp.models.servers.fields import count_at, dig, list_at, text_at
from compileloop_lsp.models.servers.transcript import Transcript

PATH = "responses"
# How OpenAI and Azure refuse chat completions for such a model.
NEEDED = ("/responses", "responses api", "chat/completions endpoint", "chatcompletion operation")
_STOP_REASONS = {"completed": "stop", "max_output_tokens": "length"}


def body(request: Request, refused: set[str]) -> dict[str, Any]:
    later = (item for exchange in request.history for item in _items(exchange))
    declared = [{"type": "function", **tools.declared(tool), "strict": False} for tool in request.tools]
    return {
        "input": [*request.conversation, *later],
        "tools": declared or None,
        "stream": True,
        "store": False,  # so the server keeps no code, and hands us the reasoning to send back
        "include": ["reasoning.encrypted_content"] if request.tools else None,
        "text": {"format": {"type": "json_object"}} if request.json_schema else None,
        "max_output_tokens": request.max_tokens,
    }


async def read(server: Connection, response: httpx.Response, request: Request) -> Reply:
    transcript = Transcript(request)
    if "json" in response.headers.get("content-type", ""):  # it does not stream
        return _reply(transcript, await server.read_object(response), [])
    items: list[Any] = []
    async for event in server.read_events(response):
        kind = text_at(event, "type")
        if kind in ("response.completed", "response.incomplete"):
            return _reply(transcript, event.get("response"), items)
        if kind == "response.output_item.done":
            items.append(event.get("item"))
        transcript.show(text_at(event, "delta"))
        if transcript.is_endless:
            break
    return transcript.reply("")


def _reply(transcript: Transcript, response: Any, streamed: list[Any]) -> Reply:
    items = list_at(response, "output") or streamed
    status = text_at(response, "incomplete_details", "reason") or text_at(response, "status")
    for item in items:
        if text_at(item, "type") == "function_call":
            call = transcript.start_call(text_at(item, "name"), text_at(item, "call_id"))
            call.pieces.append(text_at(item, "arguments"))
        elif text_at(item, "type") == "message":
            for part in list_at(item, "content"):
                transcript.keep(text_at(part, "text") or text_at(part, "refusal"))
                status = "refusal" if dig(part, "refusal") else status
    counts = count_at(response, "usage", "input_tokens"), count_at(response, "usage", "output_tokens")
    reasoning = [item for item in items if dig(item, "encrypted_content")]
    return transcript.reply(_STOP_REASONS.get(status, status), *counts, reasoning)


def _items(exchange: Exchange) -> list[dict[str, Any]]:
    reply = exchange.reply
    # With an id, the server would look for the item in its store.
    items = [{name: value for name, value in item.items() if name != "id"} for item in list_at(reply.echo)]
    if words := tools.words_of(reply):
        items.append({"role": "assistant", "content": words})
    for call in reply.calls:
        arguments = json.dumps(call.arguments, ensure_ascii=False)
        items.append({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments})
    for call, result in exchange.answered_calls:
        items.append({"type": "function_call_output", "call_id": call.id, "output": result})
    return [*items, *tools.our_turn(exchange)]
