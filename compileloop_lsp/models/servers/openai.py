"""Any server that speaks one of OpenAI's two APIs."""

from dataclasses import replace
from functools import partial
from typing import Any

from compileloop_lsp.core.wording import option
from compileloop_lsp.models.endpoint import api_endpoint
from compileloop_lsp.models.provider import THINKING, ModelInfo, PromptTooLongError, Reply, Request
from compileloop_lsp.models.servers import chat_completions, responses, tools
from compileloop_lsp.models.servers.connection import OVERFLOW, Connection, ServerRefusalError
from compileloop_lsp.models.servers.fields import count_at, list_at, text_at
from compileloop_lsp.models.servers.ollama import is_good_with_tools
from compileloop_lsp.models.settings import ModelSettings

_ASSUMED_WINDOW = 16_384  # when the server does not tell; an overflow then shrinks the prompt
_WINDOW_FIELDS = ("context_window", "max_model_len", "context_length", "max_context_length")
_OLLAMA_WINDOW = 4096
_LONGEST_REPLY = 64_000  # tokens, beside an assumed window; a server that allows fewer refuses the cap
# Parameters that we can do without, and the words in which servers refuse them.
_DISPENSABLE = {
    "stream_options": ("stream_options", "include_usage"),
    "temperature": ("temperature",),
    "response_format": ("response_format", "json_object", "json mode"),
    "max_tokens": ("max_tokens",),
    "max_completion_tokens": ("max_completion_tokens",),
    "include": ("encrypted content", "encrypted_content"),
    "stream": ("stream",),
}


class OpenAiProvider:
    def __init__(self, settings: ModelSettings) -> None:
        endpoint = api_endpoint(settings)
        self._model = settings.model or ""
        self._root = endpoint.root
        self._server = Connection(endpoint, settings.ai_timeout)
        self._refused: set[str] = set()
        self._info: ModelInfo | None = None
        self._is_ollama = False
        self._needs_responses = False

    async def models(self) -> list[str]:
        answer = await self._server.ask(f"{self._root}/models", optional=(404, 405, 501))
        return sorted(_name(entry) for entry in list_at(answer, "data"))

    async def describe(self) -> ModelInfo:
        if self._info:
            return self._info
        entries = list_at(await self._server.ask_if_able(f"{self._root}/models"), "data")
        own = next((entry for entry in entries if _name(entry) == self._model), None)
        window = max(count_at(own, field) for field in _WINDOW_FIELDS)
        self._is_ollama = any(text_at(entry, "owned_by") == "library" for entry in entries)
        if self._is_ollama:
            window = await self._ollama_window() or _OLLAMA_WINDOW
        destination = self._server.endpoint.destination(self._model)
        longest = None if window else _LONGEST_REPLY
        window = window or _ASSUMED_WINDOW
        takes_tools = window >= tools.SMALLEST_WINDOW and await self._is_good_with_tools(own)
        # The protocol does not tell which models think.
        self._info = ModelInfo(self._model, window, destination, THINKING, longest, takes_tools)
        return self._info

    async def complete(self, request: Request) -> Reply:
        async with self._server.deadline() as end:
            info = await self.describe()
            while True:
                api = responses if self._needs_responses else chat_completions
                body = self._body(request, api.body(request, self._refused))
                read = partial(api.read, self._server, request=request)
                try:
                    reply: Reply = await self._server.post(f"{self._root}/{api.PATH}", body, read, end)
                except ServerRefusalError as error:
                    refusal = error
                else:
                    await self._check_prompt_was_whole(request, *reply.tokens or (0, 0))
                    return reply
                if not self._turns_to_responses(refusal) and not self._gives_up_parameter(refusal, body):
                    break
        return self._judge(request, refusal, info)

    async def _is_good_with_tools(self, entry: Any) -> bool:
        """Only Ollama and llama.cpp tell beforehand."""
        if self._is_ollama:
            url = f"{self._root.removesuffix('/v1')}/api/show"
            return is_good_with_tools(await self._server.ask_if_able(url, {"model": self._model}))
        return not 0 < count_at(entry, "meta", "n_params") < tools.FEWEST_PARAMETERS

    def _body(self, request: Request, of_api: dict[str, Any]) -> dict[str, Any]:
        # Hosted models reason, and may loop at a low temperature, so they keep their maker's.
        is_hosted = self._server.endpoint.destination(self._model)
        body = {"model": self._model, "temperature": None if is_hosted else request.temperature, **of_api}
        return {
            name: value for name, value in body.items() if value is not None and name not in self._refused
        }

    def _turns_to_responses(self, refusal: ServerRefusalError) -> bool:
        if self._needs_responses or refusal.status not in (400, 404) or not refusal.says(*responses.NEEDED):
            return False
        self._needs_responses = True
        return True

    def _gives_up_parameter(self, refusal: ServerRefusalError, body: dict[str, Any]) -> bool:
        if refusal.status not in (400, 422) or refusal.says("json_validate_failed", *OVERFLOW):
            return False
        for name, words in _DISPENSABLE.items():
            if name in body and refusal.says(*words):
                self._refused.add(name)
                return True
        return False

    def _judge(self, request: Request, refusal: ServerRefusalError, info: ModelInfo) -> Reply:
        if flawed := tools.unreadable_call(refusal):
            return flawed
        if refusal.says("json_validate_failed"):  # Groq's word for a bad reply
            return Reply(refusal.partial_reply, "the server found that the reply is not valid JSON")
        if refusal.status == 413 or (refusal.status != 429 and refusal.says(*OVERFLOW)):
            raise self._too_long(self._server.quote(refusal.message))
        if no_tools := tools.refusal_of_tools(self._server, request, refusal):
            self._info = replace(info, takes_tools=False)
            raise no_tools
        is_gone = refusal.says("model_not_found", "model_decommissioned", "deploymentnotfound")
        if is_gone or (refusal.status == 404 and refusal.says("model")):
            raise self._server.no_such_model(self._model, refusal)
        raise self._server.explain(refusal)

    async def _check_prompt_was_whole(self, request: Request, read: int, written: int) -> None:
        """Some servers drop the start of a long prompt and say nothing. Their token counts show it."""
        window = await self._ollama_window() if self._is_ollama else 0
        results = (result for exchange in request.history for result in exchange.results)
        fewest_possible = len(" ".join([request.system, request.user, *results]).split()) // 2
        # Servers cut to a window, and no window is tiny.
        if (window and read + written > window) or 1000 < read < fewest_possible:
            raise self._too_long(f": the server kept only {read} tokens of it")

    async def _ollama_window(self) -> int:
        """On this route the window cannot be set, and is known only while the model is loaded."""
        loaded = list_at(await self._server.ask_if_able(f"{self._root.removesuffix('/v1')}/api/ps"), "models")
        own = (model for model in loaded if text_at(model, "name") in (self._model, f"{self._model}:latest"))
        return count_at(next(own, None), "context_length")

    def _too_long(self, detail: str) -> PromptTooLongError:
        cause = f"The prompt is too long for {self._model}{detail}."
        native = f"Use {option('provider', 'ollama')}, which sets the window."
        return PromptTooLongError(cause, remedy=native if self._is_ollama else "Choose a larger model.")


def _name(entry: Any) -> str:
    return text_at(entry, "id").removeprefix("models/")  # Gemini's prefix
