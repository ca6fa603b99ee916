"""What one repair may ask of a model, and what it has used."""

import json
from dataclasses import dataclass

from compileloop_lsp.core.text import plural
from compileloop_lsp.core.wording import option
from compileloop_lsp.models.excerpts import estimate_tokens
from compileloop_lsp.models.provider import Reply, Request

_LEAST_REPLY = 256  # tokens; a request that leaves room for fewer is not worth sending


class SpentError(Exception):
    """Its text tells the user which bound was reached."""


@dataclass
class Usage:
    most_requests: int
    most_tokens: int
    requests: int = 0
    read: int = 0
    written: int = 0
    is_estimate: bool = False  # some server gave no counts

    @property
    def summary(self) -> str:
        about = "about " if self.is_estimate else ""
        return (
            f"The model answered {plural(self.requests, 'request')}: "
            f"it read {about}{self.read:,} tokens and wrote {about}{self.written:,}."
        )

    def room_after(self, request: Request) -> int:
        """The tokens that a reply to it may take. Raises SpentError."""
        room = self.most_tokens - self.read - self.written - tokens_in(request)
        if self.requests >= self.most_requests:
            bound, setting = plural(self.most_requests, "request"), "max_model_requests"
        elif room < _LEAST_REPLY:
            bound, setting = f"{self.most_tokens:,} tokens", "max_model_tokens"
        else:
            return room
        again = " again" if self.requests else ""
        raise SpentError(
            f"The model was not asked{again}: one repair may use {bound}. {option(setting)} allows more."
        )

    def add(self, request: Request, reply: Reply) -> None:
        guess = tokens_in(request), estimate_tokens(_text_of(reply))
        read, written = reply.tokens or guess
        self.requests, self.read, self.written = self.requests + 1, self.read + read, self.written + written
        self.is_estimate |= not reply.tokens


def tokens_in(request: Request) -> int:
    """An estimate."""
    texts = [request.system, request.user]
    texts += (tool.name + tool.description + json.dumps(tool.parameters) for tool in request.tools)
    for exchange in request.history:
        texts += [_text_of(exchange.reply), *exchange.results, exchange.answer]
    return estimate_tokens("".join(texts))


def _text_of(reply: Reply) -> str:
    return reply.text + "".join(call.name + json.dumps(dict(call.arguments)) for call in reply.calls)
