"""Ollama's native API, which alone can set the window and refuse to cut a prompt."""

import asyncio
from dataclasses import replace
from typing import Any

import httpx

from compileloop_lsp.models.endpoint import OLLAMA_CLOUD, ollama_endpoint
from compileloop_lsp.models.provider import THINKING, Exchange, ModelInfo, PromptTooLongError, Reply, Request
from compileloop_lsp.models.servers import tools
from compileloop_lsp.models.servers.connection import OVERFLOW, Connection, ServerRefusalError
from compileloop_lsp.models.servers.fields import count_at, dig, list_at, text_at
from compileloop_lsp.models.servers.transcript import Transcript
from compileloop_lsp.models.settings import ModelSettings

# Memory grows with the window, and a change of it loads the model again.
_LARGEST_WINDOW = 16_384


class OllamaProvider:
    def __init__(self, settings: ModelSettings) -> None:
        endpoint = ollama_endpoint(settings)
        self._model = settings.model or ""
        self._root = endpoint.root
        # Ollama answers 500 to a bad option or a lack of memory, which no retry fixes.
        self._server = Connection(endpoint, settings.ai_timeout, retry_500=False)
        self._info: ModelInfo | None = None

    async def models(self) -> list[str]:
        answer = await self._server.ask(f"{self._root}/api/tags")
        names = sorted(filter(None, (text_at(model, "name") for model in list_at(answer, "models"))))
        only_embeds = await asyncio.gather(*map(self._only_embeds, names))
        return [name for name, is_useless in zip(names, only_embeds, strict=True) if not is_useless]

    async def _only_embeds(self, name: str) -> bool:
        shown = await self._server.ask_if_able(f"{self._root}/api/show", {"model": name})
        capabilities = list_at(shown, "capabilities")
        return "embedding" in capabilities and "completion" not in capabilities

    async def describe(self) -> ModelInfo:
        if self._info:
            return self._info
        shown = await self._server.ask_if_able(f"{self._root}/api/show", {"model": self._model})
        architecture = text_at(shown, "model_info", "general.architecture")
        limit = count_at(shown, "model_info", f"{architecture}.context_length")
        is_remote = dig(shown, "remote_host")
        destination = OLLAMA_CLOUD if is_remote else self._server.endpoint.destination(self._model)
        thinking = THINKING if "thinking" in list_at(shown, "capabilities") else 0
        window = min(limit or 8192, _LARGEST_WINDOW)
        takes_tools = is_good_with_tools(shown) and window >= tools.SMALLEST_WINDOW
        info = ModelInfo(self._model, window, destination, thinking, takes_tools=takes_tools)
        self._info = info if shown else None
        return info

    async def complete(self, request: Request) -> Reply:
        async with self._server.deadline() as end:
            info = await self.describe()
            body = self._body(request, info)
            try:
                return await self._server.post(
                    f"{self._root}/api/chat", body, lambda r: self._read(r, request), end
                )
            except ServerRefusalError as error:
                refusal = error
        if flawed := tools.unreadable_call(refusal):
            return flawed
        if refusal.says(*OVERFLOW):
            raise PromptTooLongError(
                f"The prompt is too long for {self._model}.", remedy="Choose a model with a larger window."
            )
        if refusal.status == 404 and refusal.says("model"):
            tags = await self._server.ask_if_able(f"{self._root}/api/tags")
            names = ", ".join(text_at(model, "name") for model in list_at(tags, "models"))
            others = f", or choose one that it has{self._server.quote(names)}" if names else ""
            raise self._server.failure(
                f"has no model {self._model}", f"Run `ollama pull {self._model}`{others}."
            )
        if refusal.says("requires more system memory"):
            raise self._server.failure(
                f"has too little memory for {self._model}{self._server.quote(refusal.message)}",
                "Close other programs, or name a smaller model with $setting.",
                "model",
            )
        if no_tools := tools.refusal_of_tools(self._server, request, refusal):
            self._info = replace(info, takes_tools=False)
            raise no_tools
        raise self._server.explain(refusal)

    def _body(self, request: Request, info: ModelInfo) -> dict[str, Any]:
        # A model that reasons may loop at a low temperature, so it keeps its maker's.
        heat = {} if info.thinking else {"temperature": request.temperature}
        later = (message for exchange in request.history for message in _messages(exchange))
        return {
            "model": self._model,
            "messages": [*request.conversation, *later],
            **({"tools": tools.functions(request)} if request.tools else {}),
            "stream": True,
            # Without these two, an overflow silently drops the start of the prompt.
            "truncate": False,
            "shift": False,
            "options": {"num_ctx": info.window, "num_predict": request.max_tokens, **heat},
            **({"format": request.json_schema} if request.json_schema else {}),
        }

    async def _read(self, response: httpx.Response, request: Request) -> Reply:
        transcript, thoughts = Transcript(request), []
        async for line in self._server.read_lines(response):
            event = self._server.parse(line)
            if "done" not in event and "message" not in event:
                raise self._server.not_a_model("JSON that is no chat reply")
            thoughts.append(text_at(event, "message", "thinking"))
            transcript.add(text_at(event, "message", "content"), thoughts[-1])
            for given in list_at(event, "message", "tool_calls"):
                call = transcript.start_call(text_at(given, "function", "name"), text_at(given, "id"))
                transcript.add_arguments(call, dig(given, "function", "arguments"))
            if event.get("done") is True:
                counts = count_at(event, "prompt_eval_count"), count_at(event, "eval_count")
                return transcript.reply(text_at(event, "done_reason"), *counts, echo="".join(thoughts))
            if transcript.is_endless:
                break
        return transcript.reply("")


def is_good_with_tools(shown: dict[str, Any]) -> bool:
    """From the answer to `/api/show`, which gives no size for a model of the cloud."""
    size = count_at(shown, "model_info", "general.parameter_count")
    return "tools" in list_at(shown, "capabilities") and not 0 < size < tools.FEWEST_PARAMETERS


def _messages(exchange: Exchange) -> list[dict[str, Any]]:
    reply = exchange.reply
    said: dict[str, Any] = {"role": "assistant", "content": tools.words_of(reply)}
    if reply.calls:
        said["thinking"] = reply.echo or ""
        said["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
            for call in reply.calls
        ]
    results = (
        {"role": "tool", "tool_call_id": call.id, "tool_name": call.name, "content": result}
        for call, result in exchange.answered_calls
    )
    return [said, *results, *tools.our_turn(exchange)]
