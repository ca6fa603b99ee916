"""Serves our tools to `bridge.py`, on loopback, for as long as one agent works."""

import asyncio
import base64
import json
import secrets
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.models.provider import Tool, ToolCall

_LONGEST_CALL = 8 * 1024 * 1024


@dataclass(frozen=True)
class ToolAnswer:
    text: str
    files: Mapping[str, bytes | None] = field(default_factory=dict)  # what the copy must now hold, or lose


class ToolServer:
    def __init__(self, tools: Sequence[Tool], run: Callable[[ToolCall], Awaitable[ToolAnswer]]) -> None:
        self.tools, self._run = tools, run
        self.port = 0
        self._token = secrets.token_hex(16)  # other users of this machine can reach the port
        self._connections: set[asyncio.Task[None]] = set()
        self.calling = asyncio.Lock()

    def command(self, root: Path) -> list[str]:
        return [sys.executable, "-P", str(Path(__file__).with_name("bridge.py")), str(self.port), str(root)]

    @property
    def environment(self) -> dict[str, str]:
        return {"COMPILELOOP_TOOLS_TOKEN": self._token}

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        with closing(await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=_LONGEST_CALL)) as server:
            self.port = server.sockets[0].getsockname()[1]
            try:
                yield
            finally:
                for connection in self._connections:
                    connection.cancel()
                await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError, ValueError):
            if secrets.compare_digest((await reader.readline()).strip(), self._token.encode()):
                answer = await self._answer(json.loads(await reader.readline()))
                writer.write(json.dumps(answer).encode())
                await writer.drain()

    async def _answer(self, question: dict[str, Any]) -> object:
        if not question:
            return [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in self.tools
            ]
        async with self.calling:
            try:
                answer = await self._run(ToolCall(question["name"], question["arguments"]))
            except CompileLoopError as error:
                answer = ToolAnswer(str(error))
        files = {
            path: data if data is None else base64.b64encode(data).decode()
            for path, data in answer.files.items()
        }
        return {"text": answer.text, "files": files}
