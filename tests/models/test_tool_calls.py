"""Tool calls in each server's own words, there and back."""

import json
from dataclasses import replace

import pytest

from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.engine.model_setup import describe_model
from compileloop_lsp.models import Exchange, Reply, Request, Tool, ToolCall
from compileloop_lsp.models.provider import PromptTooLongError, ToolsRefusedError
from compileloop_lsp.models.settings import ModelSettings
from tests.models.fake_server import (
    REPLY,
    Answer,
    anthropic_piece,
    as_json,
    error,
    event,
    named_event,
    ollama_line,
    serving,
)
from tests.models.test_servers import connect, failure

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
ASKED = Request("system", "user", max_tokens=100, tools=(Tool("read", "Shows a file.", SCHEMA),))
CALLS = (ToolCall("read", {"path": "é.java"}), ToolCall("compile"))
ARGUMENTS = '{"path": "é.java"}'
ONLY_RESPONSES = error(404, "This model is only supported in v1/responses and not in v1/chat/completions.")


def piece(name=None, arguments=None, **fields):
    return event(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def finished(*items, status="completed", **fields):
    usage = {"input_tokens": 20, "output_tokens": 9}
    return named_event(
        f"response.{status}", response={"status": status, "output": items, "usage": usage, **fields}
    )


def message(**part):
    return {"type": "message", "content": [part]}


async def there_and_back(provider, *answers):
    """The first reply, and the body of the request that answers its calls."""
    async with serving(*answers) as server:
        model = connect(server, provider)
        reply = await model.complete(ASKED)
        await model.complete(
            replace(ASKED, history=(Exchange(reply, ("class É {}", "No errors."), "Go on."),))
        )
    assert reply == Reply("Looking.", calls=CALLS)
    return reply, server.chats[-1].body


async def test_chat_completions():
    signed = {"google": {"thought_signature": "abc"}}
    stream = [
        event(reasoning_content="Hm."),
        event(content="Looking."),
        piece("read", "", index=0, id="a", extra_content=signed),
        piece("compile", index=1, id="b"),
        piece(arguments=ARGUMENTS[:5], index=0),
        piece(arguments=ARGUMENTS[5:], index=0),
        event("tool_calls"),
    ]
    _, body = await there_and_back("openai", Answer("".join(stream)))
    read = {"id": "a", "type": "function", "function": {"name": "read", "arguments": ARGUMENTS}}
    compile = {"id": "b", "type": "function", "function": {"name": "compile", "arguments": "{}"}}
    calls = [read | {"extra_content": signed}, compile]
    assert body["messages"][2:] == [
        {"role": "assistant", "content": "Looking.", "tool_calls": calls, "reasoning_content": "Hm."},
        {"role": "tool", "tool_call_id": "a", "content": "class É {}"},
        {"role": "tool", "tool_call_id": "b", "content": "No errors."},
        {"role": "user", "content": "Go on."},
    ]
    function = {"name": "read", "description": "Shows a file.", "parameters": SCHEMA}
    assert body["tools"] == [{"type": "function", "function": function}]


WHOLE = [{"function": {"name": call.name, "arguments": dict(call.arguments)}} for call in CALLS]
DIALECTS = {
    "no index and no id": Answer(piece("read", ARGUMENTS, id="") + piece("compile", "{}") + event("stop")),
    "one index for all": Answer(
        piece("read", ARGUMENTS, index=0, id="a") + piece("compile", index=0, id="b") + event("tool_calls")
    ),
    "the name in every piece": Answer(
        piece("read", ARGUMENTS[:3], index=0, id="a")
        + piece("read", ARGUMENTS[3:], index=0)
        + piece("compile", index=1)
        + event("tool_calls")
    ),
    "not streamed": as_json({"choices": [{"message": {"content": None, "tool_calls": WHOLE}}]}),
}


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_other_servers_stream_calls_in_their_own_way(dialect):
    async with serving(DIALECTS[dialect]) as server:
        reply = await connect(server, "openai").complete(ASKED)
    assert reply == Reply("", calls=CALLS)
    assert len({call.id for call in reply.calls} - {""}) == 2


@pytest.mark.parametrize("arguments", ['{"path": ', "[1]", "[" * 100_000], ids=["cut", "list", "deep"])
async def test_arguments_that_are_no_object_flaw_only_their_call(arguments):
    stream = piece("read", arguments, index=0) + piece("compile", index=1) + event("tool_calls")
    async with serving(Answer(stream)) as server:
        reply = await connect(server, "openai").complete(replace(ASKED, max_tokens=100_000))
    assert [bool(call.flaw) for call in reply.calls] == [True, False]


@pytest.mark.parametrize("end", [event("length"), ""])
async def test_a_reply_that_is_cut_off_has_no_calls(end):
    async with serving(Answer(piece("read", ARGUMENTS, index=0) + end)) as server:
        reply = await connect(server, "openai").complete(ASKED)
    assert "cut off" in reply.flaw and not reply.calls


async def test_arguments_without_end():
    async with serving(Answer(piece(arguments="a" * 500, index=0), then="repeat")) as server:
        assert "did not end" in (await connect(server, "openai").complete(ASKED)).flaw


async def test_a_model_that_has_only_the_responses_api():
    thought = {"type": "reasoning", "summary": [], "encrypted_content": "abc"}
    read = {"type": "function_call", "call_id": "a", "name": "read", "arguments": ARGUMENTS}
    compile = {"type": "function_call", "call_id": "b", "name": "compile", "arguments": "{}"}
    stream = named_event("response.output_text.delta", delta="Looking.") + finished(
        thought | {"id": "rs_1"}, message(text="Looking."), read | {"id": "fc_1"}, compile
    )
    reply, body = await there_and_back("openai", ONLY_RESPONSES, Answer(stream))
    assert reply.tokens == (20, 9)
    assert (body["store"], body["max_output_tokens"], body["tools"][0]["name"]) == (False, 100, "read")
    assert body["input"][2:] == [
        *(thought, {"role": "assistant", "content": "Looking."}, read, compile),
        {"type": "function_call_output", "call_id": "a", "output": "class É {}"},
        {"type": "function_call_output", "call_id": "b", "output": "No errors."},
        {"role": "user", "content": "Go on."},
    ]


@pytest.mark.parametrize(
    ("stream", "flaw"),
    [
        (finished(status="incomplete", incomplete_details={"reason": "max_output_tokens"}), "its limit"),
        (finished(message(refusal="No.")), "refused"),
        (named_event("response.output_text.delta", delta="int"), "before its end"),
    ],
)
async def test_a_response_that_must_not_be_used(stream, flaw):
    async with serving(ONLY_RESPONSES, Answer(stream)) as server:
        assert flaw in (await connect(server, "openai").complete(ASKED)).flaw


async def test_a_response_that_fails_midway_or_is_not_streamed():
    too_long = {"code": "context_length_exceeded", "message": "Too much."}
    for stream in (named_event("error", **too_long), finished(status="failed", error=too_long)):
        assert isinstance((await failure("openai", ONLY_RESPONSES, Answer(stream)))[0], PromptTooLongError)
    whole = json.dumps({"status": "completed", "error": None, "output": [message(text="a")]}, indent=1)
    unverified = error(400, "Your organization must be verified to stream this model.", param="stream")
    answer = Answer(whole, headers={"Content-Type": "application/json"})
    async with serving(ONLY_RESPONSES, unverified, answer) as server:
        assert await connect(server, "openai").complete(ASKED) == Reply("a")
    assert [seen.path for seen in server.chats] == ["/v1/chat/completions", *["/v1/responses"] * 2]


async def test_anthropic():
    def block(**fields):
        return named_event("content_block_start", content_block=fields)

    def delta(**fields):
        return named_event("content_block_delta", delta=fields)

    stream = [
        *(
            block(type="thinking", thinking=""),
            delta(thinking="H"),
            delta(thinking="m."),
            delta(signature="s"),
        ),
        *(block(type="text", text=""), anthropic_piece("Looking.")),
        block(type="tool_use", id="a", name="read", input={}),
        *(delta(partial_json=ARGUMENTS[:5]), delta(partial_json=ARGUMENTS[5:])),
        *(block(type="tool_use", id="b", name="compile", input={}), delta(partial_json="")),
        named_event("message_delta", delta={"stop_reason": "tool_use"}),
    ]
    _, body = await there_and_back("anthropic", Answer("".join(stream)))
    assert body["tools"] == [{"name": "read", "description": "Shows a file.", "input_schema": SCHEMA}]
    assert [turn["role"] for turn in body["messages"]] == ["user", "assistant", "user"]
    assert body["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "Hm.", "signature": "s"},
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "é.java"}},
        {"type": "tool_use", "id": "b", "name": "compile", "input": {}},
    ]
    assert body["messages"][2]["content"] == [
        {"type": "tool_result", "tool_use_id": "a", "content": "class É {}"},
        {"type": "tool_result", "tool_use_id": "b", "content": "No errors."},
        {"type": "text", "text": "Go on.", "cache_control": {"type": "ephemeral"}},
    ]


async def test_an_anthropic_key_that_is_not_bound_to_a_workspace(monkeypatch):
    refusal = error(400, "This API key is not scoped to a workspace: send the anthropic-workspace-id header.")
    async with serving(refusal) as server:
        is_ready, found, remedy = await describe_model(ModelSettings(**server.settings("anthropic")))
    assert not is_ready and "workspace" in found and "ANTHROPIC_WORKSPACE_ID" in remedy
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1 ")
    async with serving(REPLY["anthropic"]("a")) as server:
        await connect(server, "anthropic").complete(ASKED)
    assert server.chats[0].headers["anthropic-workspace-id"] == "wrkspc_1"


async def test_ollama():
    stream = ollama_line(message={"thinking": "Hm."}) + ollama_line("Looking.")
    stream += ollama_line(message={"tool_calls": WHOLE}) + ollama_line(done=True, done_reason="stop")
    _, body = await there_and_back("ollama", Answer(stream))
    said, first, _, ours = body["messages"][2:]
    assert [call["function"] for call in said["tool_calls"]] == [call["function"] for call in WHOLE]
    assert (said["thinking"], first["tool_name"], first["content"]) == ("Hm.", "read", "class É {}")
    assert (ours["content"], body["tools"][0]["function"]["name"]) == ("Go on.", "read")


def shown(billions, *capabilities):
    info = {"general.parameter_count": billions * 10**9}
    return {"/api/show": as_json({"model_info": info, "capabilities": capabilities})}


def listed(**fields):
    return {"/v1/models": as_json({"data": [{"id": "coder", **fields}]})}


@pytest.mark.parametrize(
    ("provider", "pages", "takes_tools"),
    [
        ("ollama", shown(30, "tools"), True),
        ("ollama", shown(30), False),
        ("ollama", shown(2, "tools"), False),
        ("openai", {}, True),
        ("openai", listed(meta={"n_params": 2 * 10**9}), False),
        ("openai", listed(max_model_len=4096), False),
        ("anthropic", {}, True),
    ],
)
async def test_small_models_get_no_tools(provider, pages, takes_tools):
    async with serving(pages=pages) as server:
        assert (await connect(server, provider).describe()).takes_tools is takes_tools


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("ollama", as_json({"error": "coder does not support tools"}, 400)),
        ("openai", error(500, "tools param requires --jinja flag")),
        ("openai", error(400, '"auto" tool choice requires --enable-auto-tool-choice')),
        ("openai", error(404, "No endpoints found for this model that support tool use.")),
        ("anthropic", error(400, "tools: Extra inputs are not permitted")),
    ],
)
async def test_a_server_that_refuses_tools_is_not_offered_them_again(provider, refusal):
    async with serving(refusal, pages=shown(30, "tools")) as server:
        model = connect(server, provider)
        with pytest.raises(ToolsRefusedError):
            await model.complete(ASKED)
        assert not (await model.describe()).takes_tools
        with pytest.raises(ModelError) as later:
            await model.complete(replace(ASKED, history=(Exchange(Reply("a"), answer="b"),)))
    assert not isinstance(later.value, ToolsRefusedError)


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("openai", error(400, "Failed to call a function.", code="tool_use_failed")),
        ("ollama", Answer(ollama_line(done=True, done_reason="stop", prompt_eval_count=219, eval_count=28))),
        ("ollama", as_json({"error": "error parsing tool call: raw='{'"}, 500)),
    ],
)
async def test_a_call_that_the_server_cannot_read_is_a_bad_reply(provider, refusal):
    async with serving(refusal) as server:
        assert "tool call" in (await connect(server, provider).complete(ASKED)).flaw
