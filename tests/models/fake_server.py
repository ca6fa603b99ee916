"""A loopback server that gives the replies and errors which real model servers document."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field


@dataclass
class Answer:
    body: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    then: str = "end"  # or "hang", "repeat" (the body, for ever), "drop" (the connection)


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict | None


def error(status, message, headers=None, **fields):
    return Answer(json.dumps({"error": {"message": message, **fields}}), status, headers or {})


def as_json(value, status=200):
    return Answer(json.dumps(value, indent=1), status)


def ollama_line(text="", **fields):
    return json.dumps({"message": {"content": text}, "done": False, **fields}, ensure_ascii=False) + "\n"


def ollama_reply(text, reason="stop"):
    pieces = "".join(ollama_line(text[at : at + 7]) for at in range(0, len(text), 7))
    return Answer(pieces + ollama_line(done=True, done_reason=reason))


def event(finish_reason=None, **delta):
    choice = {"delta": delta, "finish_reason": finish_reason}
    return f"data: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\r\n\r\n"


def openai_reply(text, reason="stop", **usage):
    pieces = "".join(event(content=text[at : at + 7]) for at in range(0, len(text), 7))
    counts = f"data: {json.dumps({'choices': [], 'usage': usage})}\n\n"
    return Answer(f": keep-alive\n\n{pieces}{event(reason)}{counts}data: [DONE]\n\n")


def named_event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields}, ensure_ascii=False)}\n\n"


def anthropic_piece(text):
    return named_event("content_block_delta", index=1, delta={"type": "text_delta", "text": text})


def anthropic_reply(text, reason="end_turn"):
    usage = {"input_tokens": 20, "cache_read_input_tokens": 5, "output_tokens": 1}
    return Answer(
        named_event("message_start", message={"role": "assistant", "content": [], "usage": usage})
        + named_event("ping")
        + named_event("content_block_start", index=1, content_block={"type": "text", "text": ""})
        + "".join(anthropic_piece(text[at : at + 7]) for at in range(0, len(text), 7))
        + named_event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 9})
        + named_event("message_stop")
    )


REPLY = {"ollama": ollama_reply, "openai": openai_reply, "anthropic": anthropic_reply}
PIECE = {"ollama": ollama_line, "openai": lambda text: event(content=text), "anthropic": anthropic_piece}


def _is_chat(path):
    return "/chat" in path or path.endswith(("/messages", "/responses"))


class FakeServer:
    """Chat requests get `answers` in order, the last one again and again. Other paths get `pages`.

    An answer may be a function of the request's body.
    """

    def __init__(self, answers, pages):
        self.answers, self.pages = list(answers), pages or {}
        self.requests, self.url = [], ""
        self.left = asyncio.Event()  # the client closed a connection on which we had more to say

    @property
    def chats(self):
        return [seen for seen in self.requests if _is_chat(seen.path)]

    def settings(self, provider):
        address = {"ollama_url": self.url} if provider == "ollama" else {"openai_base_url": f"{self.url}/v1"}
        return {"provider": provider, "model": "coder", **address}

    async def handle(self, reader, writer):
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            await self._answer(await self._choose(reader), reader, writer)
        writer.close()

    async def _choose(self, reader):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        path = first.split()[1]
        self.requests.append(Seen(path, headers, json.loads(body) if body else None))
        if not _is_chat(path):
            return self.pages.get(path, Answer("404 page not found", 404))
        answer = self.answers.pop(0) if self.answers[1:] else self.answers[0]
        return answer(self.requests[-1].body) if callable(answer) else answer

    async def _answer(self, answer, reader, writer):
        headers = {"Transfer-Encoding": "chunked", "Connection": "close", **answer.headers}
        lines = [f"HTTP/1.1 {answer.status} X", *(f"{name}: {value}" for name, value in headers.items())]
        writer.write("\r\n".join([*lines, "", ""]).encode())
        data = answer.body.encode()
        # Chunks of an odd size, so that lines and characters are split.
        pieces = (data[at : at + 251] for at in range(0, len(data), 251))
        chunks = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)
        writer.write(chunks + (b"0\r\n\r\n" if answer.then == "end" else b""))
        try:
            while answer.then in ("repeat", "hang") and not reader.at_eof():
                writer.write(chunks if answer.then == "repeat" else b"")
                await writer.drain()
                await asyncio.sleep(0.005)
        finally:
            if answer.then in ("repeat", "hang"):
                self.left.set()
        await writer.drain()


@asynccontextmanager
async def serving(*answers, pages=None, tls=None):
    fake = FakeServer(answers, pages)
    server = await asyncio.start_server(fake.handle, "127.0.0.1", 0, ssl=tls)
    fake.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    try:
        yield fake
    finally:
        server.close()
