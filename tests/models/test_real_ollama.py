"""Both routes of a real Ollama. `.ci/ollama` starts one with a 135M model, which shows protocol, not skill."""

import asyncio
import os
from dataclasses import replace
from itertools import pairwise

import pytest

from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.engine.model_setup import describe_model, server_for
from compileloop_lsp.models import Exchange, Reply, Request, Tool, ToolCall
from compileloop_lsp.models.provider import PromptTooLongError, ToolsRefusedError
from compileloop_lsp.models.settings import ModelSettings

pytestmark = pytest.mark.ollama
MODEL = "compileloop-test"  # its Modelfile sets a small window, so that an overflow is quick
WINDOW = 512
QUESTION = Request("Answer in one word.", "What is the capital of France?", max_tokens=100)


@pytest.fixture(params=["native", "v1"])
def settings(request):
    url = os.environ.get("COMPILELOOP_TEST_OLLAMA") or pytest.fail("Run these tests with .ci/ollama.")
    if request.param == "native":
        return ModelSettings(model=MODEL, ollama_url=url)
    return ModelSettings(model=MODEL, provider="openai", openai_base_url=f"{url}/v1")


async def test_a_reply(settings):
    pieces = []
    reply = await server_for(settings).complete(replace(QUESTION, on_text=pieces.append))
    assert reply.flaw is None and "Paris" in reply.text
    assert "".join(pieces) == reply.text
    ok, detail, _ = await describe_model(settings)
    assert ok and f"window of {8192 if settings.provider == 'ollama' else WINDOW} tokens" in detail


async def test_a_reply_that_is_cut_off(settings):
    reply = await server_for(settings).complete(replace(QUESTION, max_tokens=1))
    assert "cut off" in reply.flaw


READ = Tool("read", "Shows a file.", {"type": "object", "properties": {"path": {"type": "string"}}})


async def test_a_tool_call_after_earlier_ones(settings):
    """So small a model only imitates: it can make this call only if the earlier ones reach it."""
    names = ["apple", "house", "river", "table", "chair", "water", "tiger"]
    history = tuple(
        Exchange(
            Reply("", calls=(ToolCall("read", {"path": name}, name),)),
            ("ok",),
            f"Call read with the path {following}",
        )
        for name, following in pairwise(names)
    )
    request = Request(
        "Answer only with <tool_call>.",
        "Call read with the path apple",
        max_tokens=60,
        tools=(READ,),
        history=history,
    )
    reply = await server_for(settings.model_copy(update={"model": "compileloop-tools"})).complete(request)
    assert (reply.flaw, reply.calls) == (None, (ToolCall("read", {"path": "tiger"}),))


async def test_a_model_without_tools(settings):
    model = server_for(settings)
    assert not (await model.describe()).takes_tools
    with pytest.raises(ToolsRefusedError):
        await model.complete(replace(QUESTION, tools=(READ,)))


async def test_an_unknown_model(settings):
    with pytest.raises(ModelError, match="has no model absent"):
        await server_for(settings.model_copy(update={"model": "absent"})).complete(QUESTION)


async def test_an_overflow(settings):
    with pytest.raises(PromptTooLongError):
        await server_for(settings).complete(replace(QUESTION, user="a " * 9000, max_tokens=1))


async def test_a_cancel_stops_the_model(settings):
    started, pieces = asyncio.Event(), []

    def on_text(piece):
        pieces.append(piece)
        started.set()

    story = Request("You write long stories.", "Tell a very long story.", max_tokens=400, on_text=on_text)
    asking = asyncio.create_task(server_for(settings).complete(story))
    await asyncio.wait([asking, asyncio.create_task(started.wait())], return_when=asyncio.FIRST_COMPLETED)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert 0 < len(pieces) < 400
    # Ollama serves one request at a time, so this one is answered only once the story has ended.
    assert "Paris" in (await server_for(settings).complete(QUESTION)).text
