"""What the servers have in common when a request carries tools."""

from typing import Any

from compileloop_lsp.models.provider import Exchange, Reply, Request, Tool, ToolsRefusedError
from compileloop_lsp.models.servers.connection import Connection, ServerRefusalError

# A smaller model does better when it is shown the code and writes it anew.
FEWEST_PARAMETERS = 8_000_000_000
SMALLEST_WINDOW = 8192  # tokens; the tools and their results need room
# Not just "tool", which may be in the name of a model that is missing.
_NO_TOOLS = ("tools", "tool use", "tool call", "tool choice", "tool_choice", "function call", "functions")
_BAD_CALL = ("tool_use_failed", "error parsing tool call")  # in Groq's and Ollama's words


def declared(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def functions(request: Request) -> list[dict[str, Any]]:
    """As chat completions and Ollama take them."""
    return [{"type": "function", "function": declared(tool)} for tool in request.tools]


def words_of(reply: Reply) -> str:
    """Servers refuse a turn with nothing in it."""
    return reply.text.strip() or ("" if reply.calls else "(nothing)")


def our_turn(exchange: Exchange) -> list[dict[str, Any]]:
    return [{"role": "user", "content": exchange.answer}] if exchange.answer else []


def unreadable_call(refusal: ServerRefusalError) -> Reply | None:
    """Some servers answer with an error where the fault is the model's, which may try again."""
    if refusal.says(*_BAD_CALL):
        return Reply(refusal.partial_reply, "the server could not read the reply's tool call")
    return None


def refusal_of_tools(
    server: Connection, request: Request, refusal: ServerRefusalError
) -> ToolsRefusedError | None:
    is_first = request.tools and not request.history
    if is_first and refusal.status in (400, 404, 422, 500, 501) and refusal.says(*_NO_TOOLS):
        cause = f"{server.endpoint.label} takes no tools for this model{server.quote(refusal.message)}."
        return ToolsRefusedError(cause, remedy="Set $setting to code.", setting="reply_format")
    return None
