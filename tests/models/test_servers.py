import asyncio
import json
from dataclasses import replace

import pytest

from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.engine.model_setup import describe_model, local_models, server_for
from compileloop_lsp.models import Reply, Request
from compileloop_lsp.models.endpoint import PRESETS
from compileloop_lsp.models.provider import PromptTooLongError
from compileloop_lsp.models.settings import ModelSettings
from tests.models.fake_server import (
    PIECE,
    REPLY,
    Answer,
    anthropic_reply,
    as_json,
    error,
    event,
    named_event,
    ollama_line,
    ollama_reply,
    openai_reply,
    serving,
)

both = pytest.mark.parametrize("provider", REPLY)
REQUEST = Request("system", "user", max_tokens=100)
JSON_REQUEST = replace(REQUEST, json_schema={"type": "object"})
TAGS = {"/api/tags": as_json({"models": [{"name": "coder:latest"}, {"name": "big:7b"}]})}


def connect(server, provider, **settings):
    return server_for(ModelSettings(**server.settings(provider) | settings))


async def failure(provider, *answers, pages=None, **settings):
    async with serving(*answers, pages=pages) as server:
        with pytest.raises(ModelError) as caught:
            await connect(server, provider, **settings).complete(REQUEST)
    return caught.value, server


@both
async def test_a_reply_is_streamed(provider):
    text, pieces = "é😀 a\u2028b\n" * 30, []
    async with serving(REPLY[provider](text)) as server:
        reply = await connect(server, provider).complete(replace(REQUEST, on_text=pieces.append))
    assert reply == Reply(text)
    assert len(pieces) > 1 and "".join(pieces) == text
    assert server.chats[0].body["messages"] == REQUEST.messages[provider == "anthropic" :]
    assert "authorization" not in server.chats[0].headers


async def test_ollama_gets_its_models_window_and_may_not_cut_the_prompt():
    shown = {
        "model_info": {"general.architecture": "x", "x.context_length": 2048},
        "capabilities": ["thinking"],
    }
    async with serving(ollama_reply("a"), pages={"/api/show": as_json(shown)}) as server:
        ollama = connect(server, "ollama")
        await ollama.complete(JSON_REQUEST)
        info = await ollama.describe()
    body = server.chats[0].body
    assert (body["truncate"], body["shift"], body["format"]) == (False, False, {"type": "object"})
    assert body["options"] == {"num_ctx": 2048, "num_predict": 100}  # it thinks, so it keeps its temperature
    assert (info.window, info.destination, info.thinking > 0) == (2048, None, True)


@pytest.mark.parametrize("field", ["context_window", "max_model_len"])
async def test_a_window_that_a_server_lists_is_used(field):
    async with serving(pages={"/v1/models": as_json({"data": [{"id": "coder", field: 3000}]})}) as server:
        assert (await connect(server, "openai").describe()).window == 3000


@pytest.mark.parametrize("name", PRESETS)
async def test_a_preset_sends_its_usual_key_to_its_own_root_only(name, monkeypatch):
    monkeypatch.setenv(PRESETS[name].key_variable, " usual-key-123\n")
    route = "messages" if name == "anthropic" else "chat/completions"
    async with serving(REPLY.get(name, openai_reply)("a")) as server:
        monkeypatch.setitem(PRESETS, name, replace(PRESETS[name], root=f"{server.url}/own"))
        await server_for(ModelSettings(provider=name, model="m")).complete(REQUEST)
        await connect(server, name).complete(REQUEST)
        await connect(server, name, api_key_env=PRESETS[name].key_variable).complete(REQUEST)
    assert [(seen.path, seen.headers.get("authorization")) for seen in server.chats] == [
        (f"/own/{route}", "Bearer usual-key-123"),
        (f"/v1/{route}", None),
        (f"/v1/{route}", "Bearer usual-key-123"),
    ]


async def test_a_server_that_does_not_stream_and_one_that_reasons():
    whole = as_json({"choices": [{"message": {"content": "a"}, "finish_reason": "stop"}]})
    reasoned = Answer(event(reasoning_content="hm") + event(reasoning="so") + openai_reply("a").body)
    async with serving(whole, reasoned) as server:
        assert [await connect(server, "openai").complete(REQUEST) for _ in "12"] == [Reply("a")] * 2


async def test_refused_parameters_are_dropped_or_renamed_and_stay_so():
    async with serving(
        error(400, "Unsupported parameter. Use 'max_completion_tokens' instead.", param="max_tokens"),
        error(400, "Unsupported value: only the default (1) is supported.", param="temperature"),
        as_json({"error": "'response_format.type' must be 'json_schema' or 'text'"}, 400),
        as_json([{"error": {"code": 400, "message": 'Unknown name "stream_options"'}}], 400),
        openai_reply("a"),
    ) as server:
        openai = connect(server, "openai")
        assert [await openai.complete(JSON_REQUEST) for _ in "12"] == [Reply("a")] * 2
    assert len(server.chats) == 6
    assert server.chats[0].body["response_format"] == {"type": "json_object"}
    assert set(server.chats[-1].body) == {"model", "messages", "stream", "max_completion_tokens"}


@both
async def test_passing_failures_are_retried_after_the_pause_that_the_server_asks_for(provider, monkeypatch):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: pauses.append(seconds) or sleep(0))
    async with serving(
        error(429, "slow down", {"retry-after-ms": "1500", "Retry-After": "2"}),
        error(503, "busy", {"Retry-After": "7"}),
        error(503, "busy", {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}),
        REPLY[provider]("a"),
    ) as server:
        assert await connect(server, provider).complete(REQUEST) == Reply("a")
    assert pauses == [1.5, 7, 0]


@both
async def test_a_broken_stream_starts_afresh(provider):
    async with serving(Answer(PIECE[provider]("half"), then="drop"), REPLY[provider]("whole")) as server:
        assert await connect(server, provider).complete(REQUEST) == Reply("whole")


HTML = "<!DOCTYPE html>\n<html><body>Sign in</body></html>"
FAILURES = [
    ("openai", error(401, "Incorrect API key"), "needs a key.*`api_key_env`", 1),
    ("openai", as_json([{"error": {"message": "API key not valid."}}], 400), "needs a key", 1),
    ("openai", error(404, "no such thing", code="model_not_found"), "has no model coder.*`model`", 1),
    (
        "openai",
        error(400, "It was retired", code="model_decommissioned"),
        "has no model coder: It was retired",
        1,
    ),
    ("openai", error(429, "Exceeded", type="insufficient_quota"), "quota is spent", 1),
    ("openai", error(429, "Slow down"), "limits the rate.*Slow down.*later", 4),
    ("openai", error(429, "Slow down", {"Retry-After": "3600"}), "Try again in 3600 s", 1),
    ("openai", error(500, "Oops\x1b[2J"), r"HTTP 500: Oops\\x1b", 4),
    ("openai", error(400, "Bad temperature"), "HTTP 400", 2),
    ("openai", Answer(HTML, 502), "HTTP 502 with a web page", 4),
    ("openai", Answer(HTML), "answered with a web page", 1),
    ("openai", Answer("", 302, {"Location": "/login"}), "no such API.*`openai_base_url`", 1),
    ("openai", as_json({"hello": 1}), "no chat reply", 1),
    ("openai", Answer(event(content="a") + 'data: {"error": {"message": "GPU lost"}}\n'), "GPU lost", 1),
    ("openai", Answer(event(content="a"), then="drop"), "broke off", 4),
    (
        "openai",
        Answer('data: {"error": {"message": "Oops", "type": "server_error"}}\n'),
        "Oops.*again later",
        4,
    ),
    ("openai", Answer('data: {"error": {"message": "Oops", "code": 502}}\n'), "Oops.*again later", 4),
    (
        "openai",
        as_json([{"error": {"message": "x" * 400, "details": [{}, {"retryDelay": "900.5s"}]}}], 429),
        "in 901 s",
        1,
    ),
    ("anthropic", error(404, "model: coder", type="not_found_error"), "has no model coder.*`model`", 1),
    ("anthropic", error(400, "Your credit balance is too low"), "quota is spent", 1),
    ("anthropic", error(529, "Overloaded", type="overloaded_error"), "Overloaded.*later", 4),
    (
        "anthropic",
        Answer(named_event("error", error={"type": "overloaded_error", "message": "Busy"})),
        "Busy",
        4,
    ),
    ("anthropic", Answer(HTML), "answered with a web page", 1),
    ("ollama", as_json({"error": "unauthorized", "signin_url": "https://x"}, 401), "`ollama signin`", 1),
    ("ollama", as_json({"error": "model 'coder' not found"}, 404), "ollama pull coder.*big:7b", 1),
    ("ollama", as_json({"error": "out of memory"}, 500), "HTTP 500: out of memory", 1),
    ("ollama", Answer(ollama_line("a") + '{"error": "runner died"}\n'), "while it replied: runner died", 1),
    ("ollama", Answer(HTML), "answered with a web page", 1),
    ("ollama", Answer(HTML, 404), "no such API.*`ollama_url`", 1),
    ("ollama", Answer("[1]"), "not JSON", 1),
]


@pytest.mark.parametrize(("provider", "answer", "message", "tries"), FAILURES)
async def test_a_failure_names_its_cause_and_is_retried_only_if_it_may_pass(provider, answer, message, tries):
    found, server = await failure(provider, answer, pages=TAGS)
    with pytest.raises(ModelError, match=message):
        raise found
    assert len(server.chats) == tries


@pytest.mark.parametrize(
    ("provider", "answer"),
    [
        ("ollama", as_json({"error": "the input length exceeds the context length"}, 400)),
        ("openai", error(400, "Lower max_tokens", code="context_length_exceeded")),
        ("openai", error(500, "the request exceeds the available context size")),
        ("anthropic", error(400, "prompt is too long: 210000 tokens > 200000 maximum")),
        ("openai", error(413, "Request too large for model on tokens per minute")),
    ],
)
async def test_an_overflow_is_told_apart(provider, answer):
    found, server = await failure(provider, answer)
    assert isinstance(found, PromptTooLongError) and len(server.chats) == 1


async def test_a_prompt_that_was_silently_cut_shows_in_the_token_count():
    async with serving(openai_reply("a", prompt_tokens=2048)) as server:
        with pytest.raises(PromptTooLongError, match="kept only 2048 tokens"):
            await connect(server, "openai").complete(replace(REQUEST, user="word " * 5000))


@pytest.mark.parametrize(
    ("provider", "answer", "flaw"),
    [
        ("ollama", ollama_reply("a", "length"), "limit of 100 tokens"),
        ("ollama", Answer(ollama_line("a")), "before its end"),
        ("anthropic", anthropic_reply("a", "max_tokens"), "limit of 100 tokens"),
        ("anthropic", anthropic_reply("a", "refusal"), "refused"),
        ("anthropic", Answer(PIECE["anthropic"]("a")), "before its end"),
        ("openai", openai_reply("a", "length"), "limit of 100 tokens"),
        ("openai", Answer(event(content="a")), "before its end"),
        ("openai", openai_reply("a", "content_filter"), "content filter"),
        ("openai", Answer(event(content=None, refusal="a") + event("stop")), "refused"),
        (
            "openai",
            error(400, "Failed", code="json_validate_failed", failed_generation="a"),
            "not valid JSON",
        ),
    ],
)
async def test_an_unfinished_reply_is_a_bad_reply_and_no_outage(provider, answer, flaw):
    async with serving(answer) as server:
        reply = await connect(server, provider).complete(REQUEST)
    assert reply.text == "a" and flaw in reply.flaw


@both
async def test_an_endless_reply_is_hung_up_on(provider):
    async with serving(Answer(PIECE[provider]("again " * 50), then="repeat")) as server:
        assert "did not end" in (await connect(server, provider).complete(REQUEST)).flaw
        await server.left.wait()


@both
async def test_the_deadline_covers_a_reply_that_trickles(provider):
    found, _ = await failure(provider, Answer(PIECE[provider](""), then="repeat"), ai_timeout=0.2)
    assert "0.2 s. Raise `ai_timeout`" in str(found)


@both
async def test_cancelling_closes_the_connection(provider):
    started = asyncio.Event()
    async with serving(Answer(PIECE[provider]("a"), then="hang")) as server:
        request = replace(REQUEST, on_text=lambda _: started.set())
        asking = asyncio.create_task(connect(server, provider).complete(request))
        await started.wait()
        asking.cancel()
        await server.left.wait()
    assert asking.cancelled()


async def test_a_server_that_is_down(dead_url):
    with pytest.raises(ModelError, match=r"cannot be reached.*ollama serve"):
        await server_for(ModelSettings(model="m", ollama_url=dead_url)).complete(REQUEST)


async def test_a_local_server_is_reached_past_any_proxy(dead_url, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, dead_url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "")
    async with serving(ollama_reply("a")) as server:
        assert await connect(server, "ollama").complete(REQUEST) == Reply("a")


async def test_bad_certificate_settings_get_a_message(dead_url, monkeypatch, tmp_path):
    monkeypatch.setattr("compileloop_lsp.models.endpoint.Endpoint.is_local", False)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    with pytest.raises(ModelError, match="SSL_CERT_FILE"):
        await server_for(ModelSettings(model="m", ollama_url=dead_url)).complete(REQUEST)


async def test_ollamas_models_are_listed_without_another_providers_key(monkeypatch):
    async with serving(pages=TAGS) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
        assert await local_models(ModelSettings(provider="groq", api_key="k" * 20)) == [
            "big:7b",
            "coder:latest",
        ]
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("model", "ok", "words"),
    [
        (None, False, "Choose one"),
        ("coder", True, "stays on this machine"),
        ("other", False, "ollama pull other"),
    ],
)
async def test_doctor_tells_what_ollama_has(model, ok, words):
    async with serving(pages=TAGS) as server:
        found = await describe_model(ModelSettings(model=model, ollama_url=server.url))
    assert found[0] is ok and "big:7b, coder:latest" in found[1] and words in json.dumps(found)
    assert not server.chats


async def test_doctor_tells_how_to_get_a_model(dead_url):
    assert "ollama pull" in (await describe_model(ModelSettings(ollama_url=dead_url)))[2]
    assert "ollama serve" in (await describe_model(ModelSettings(model="m", ollama_url=dead_url)))[2]
    async with serving(error(401, "no"), pages={"/v1/models": error(401, "no")}) as server:
        found = await describe_model(ModelSettings(**server.settings("openai"), api_key="k" * 20))
    assert (found[0], found[2]) == (False, "Check the key in `api_key`.")


@pytest.mark.parametrize("listing", [error(401, "no"), as_json({"data": [{"id": "base-model"}]})])
async def test_doctor_asks_a_model_that_the_list_does_not_show(listing):
    async with serving(
        openai_reply("Hi"), error(404, "no", code="DeploymentNotFound"), pages={"/v1/models": listing}
    ) as server:
        good, bad = [await describe_model(ModelSettings(**server.settings("openai"))) for _ in "12"]
    assert good[0] and not bad[0] and "has no model coder" in bad[1]


async def test_anthropic_gets_the_conversation_and_tells_its_limits_and_counts():
    pages = {"/v1/models/coder": as_json({"max_input_tokens": 500_000, "max_tokens": 8192})}
    async with serving(anthropic_reply("a"), pages=pages) as server:
        anthropic = connect(server, "anthropic")
        reply, info = (
            await anthropic.complete(replace(REQUEST, turns=("q", "r", "s"))),
            await anthropic.describe(),
        )
    body = server.chats[0].body
    assert [(turn["role"], turn["content"]) for turn in body["messages"]] == [
        ("user", "q"),
        ("assistant", "r"),
        ("user", "s"),
    ]
    assert body["system"] == "system" and "temperature" not in body
    assert all("anthropic-version" in seen.headers for seen in server.requests)
    assert (reply.tokens, info.window, info.longest_reply) == ((25, 9), 500_000, 8192)


@pytest.mark.parametrize(("model", "is_sent"), [("coder", True), ("coder:cloud", False)])
async def test_a_hosted_model_keeps_its_own_temperature(model, is_sent):
    async with serving(openai_reply("a")) as server:
        await connect(server, "openai", model=model).complete(REQUEST)
    assert ("temperature" in server.chats[0].body) is is_sent


async def test_a_model_that_only_embeds_is_not_listed():
    pages = TAGS | {"/api/show": as_json({"capabilities": ["embedding"]})}
    async with serving(pages=pages) as server:
        assert await connect(server, "ollama").models() == []


async def test_a_model_too_large_for_the_machine_is_not_worth_another_try():
    said = "model requires more system memory (9.1 GiB) than is available (4.0 GiB)"
    async with serving(as_json({"error": said}, 500)) as server:
        with pytest.raises(ModelError, match=r"too little memory .*9\.1 GiB.* name a smaller model"):
            await connect(server, "ollama").complete(REQUEST)
