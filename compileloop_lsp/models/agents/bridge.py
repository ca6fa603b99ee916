"""The MCP server that an agent starts. It passes each request on to the repair that started the agent.

It runs as a script, inside the agent's confinement, and imports nothing of ours. What a tool changes is written into
the copy from here, so a link that the agent left there cannot lead us to write anywhere else.
"""

import asyncio
import base64
import json
import os
import sys
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server


async def _ask(**question: Any) -> Any:
    reader, writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[1]))
    try:
        writer.write(f"{os.environ['COMPILELOOP_TOOLS_TOKEN']}\n{json.dumps(question)}\n".encode())
        return json.loads(await reader.read())
    finally:
        writer.close()


async def _list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[types.Tool(**tool) for tool in await _ask()])


async def _call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
    async with _one_at_a_time:  # the next call must find this one's changes in the copy
        answer = await _ask(name=call.name, arguments=call.arguments or {})
        for path, data in answer["files"].items():
            _store(Path(sys.argv[2], path), data)
    return types.CallToolResult(content=[types.TextContent(text=answer["text"])])


def _store(file: Path, data: str | None) -> None:
    if data is None:
        file.unlink(missing_ok=True)
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(base64.b64decode(data))


async def _serve() -> None:
    server = Server("compileloop", on_list_tools=_list_tools, on_call_tool=_call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


if __name__ == "__main__":
    _one_at_a_time = asyncio.Lock()
    asyncio.run(_serve())
