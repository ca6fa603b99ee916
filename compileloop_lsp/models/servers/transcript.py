"""Collects a streamed reply, and ends one that will not end by itself."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from compileloop_lsp.models.provider import Reply, Request, ToolCall
from compileloop_lsp.models.servers.fields import json_or_none

_WIDEST_TOKEN = 12  # characters on average; past that, the server ignores the cap
_SHORTEST_CALL = 10  # tokens


@dataclass
class StreamedCall:
    name: str
    id: str
    pieces: list[str] = field(default_factory=list)  # of its arguments

    def finished(self) -> ToolCall:
        arguments = json_or_none("".join(self.pieces).strip() or "{}")
        if isinstance(arguments, dict):
            return ToolCall(self.name, arguments, self.id)
        return ToolCall(self.name, {}, self.id, "its arguments are not one JSON object")


class Transcript:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._pieces: list[str] = []
        self._calls: list[StreamedCall] = []
        self._size = 0

    def add(self, text: str, reasoning: str) -> None:
        self.keep(text)
        self.show(text + reasoning)

    def keep(self, text: str) -> None:
        self._pieces.append(text)

    def show(self, piece: str) -> None:
        self._size += len(piece)
        if piece:
            self._request.on_text(piece)

    def start_call(self, name: str, id: str) -> StreamedCall:
        """Some servers give no id, and still want one back."""
        self._calls.append(StreamedCall(name, id or secrets.token_hex(8)))
        self._size += len(name) + 1
        return self._calls[-1]

    def add_arguments(self, call: StreamedCall, piece: Any) -> None:
        """A piece of JSON, or the whole value."""
        if piece is not None:
            call.pieces.append(piece if isinstance(piece, str) else json.dumps(piece))
            self.show(call.pieces[-1])

    @property
    def is_endless(self) -> bool:
        return self._size > self._request.max_tokens * _WIDEST_TOKEN

    def reply(self, stop_reason: str, read: int = 0, written: int = 0, echo: Any = None) -> Reply:
        """Only a reply that the model itself ended may be used: a part can look like valid code."""
        flaws = {
            "stop": None,
            "length": f"the reply was cut off at its limit of {self._request.max_tokens} tokens",
            "refusal": "the model refused the request",
            "content_filter": "the server's content filter withheld the reply",
        }
        flaw = flaws.get(stop_reason, "the reply was cut off before its end")
        if self.is_endless and flaw:
            flaw = f"the reply did not end, and was cut off after {self._size} characters"
        if not flaw and self._request.tools and not self._size and written >= _SHORTEST_CALL:
            flaw = "the server could not read the reply's tool call"  # Ollama drops it without a word
        text, tokens = "".join(self._pieces), (read, written) if read else None
        if flaw:
            return Reply(text, flaw, tokens)
        return Reply(text, None, tokens, tuple(call.finished() for call in self._calls), echo)
