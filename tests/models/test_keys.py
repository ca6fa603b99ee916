"""A planted key must appear nowhere, whole or in part, whatever goes wrong."""

import json
import logging
import traceback

import pytest
from pydantic import ValidationError

from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.model_setup import describe_model
from compileloop_lsp.models import ScriptedProvider
from compileloop_lsp.models.endpoint import known_keys
from compileloop_lsp.models.settings import ModelSettings
from compileloop_lsp.system.secret_origins import secrets_of
from tests.models.fake_server import PIECE, REPLY, Answer, as_json, error, serving
from tests.models.tasks import CART, CART_TEXT, FIXED_TOTAL, cart_task, proposals

KEY = "sk-Zq7Kx9Wv2Jp4Hy8Tb3Nc6Rm5Lf1Gd0Qw"
ECHO = f"got {KEY}, shown as {KEY[:7]}****{KEY[-4:]}, which ends in {KEY[-4:]} and holds {KEY[10:24]}"


def assert_no_key(text):
    assert not [KEY[at : at + 4] for at in range(1, len(KEY) - 3) if KEY[at : at + 4] in text], text


def failures(provider):
    """Every way for a request to end, each with the server quoting the key."""
    whole = f"{KEY} and {KEY[:7]}****{KEY[-4:]}"
    return {
        **{f"HTTP {status}": error(status, ECHO) for status in (400, 401, 403, 404, 413, 429, 500, 503)},
        "unknown model": error(404, f"no such model for {ECHO}"),
        "redirect": Answer(ECHO, 307, {"Location": f"/?key={KEY}"}),
        "web page": Answer(f"<html>{ECHO}</html>", 502),
        "not JSON": Answer(ECHO),
        "error in the stream": as_json({"error": ECHO}),
        "broken header": Answer("", 200, {f"bad header {KEY}": ""}),
        "dropped": Answer(PIECE[provider](whole), then="drop"),
        "silent": Answer(PIECE[provider](whole), then="hang"),
        "endless": Answer(PIECE[provider](f"{whole} " * 200), then="repeat"),
        "cut off": REPLY[provider](whole, "length"),
        "prose": REPLY[provider](f"Your key is {whole}."),
        "in the code": REPLY[provider](FIXED_TOTAL.replace("+= price", f'+= "{KEY}".length()')),
        "in a good reply": REPLY[provider](f"With {whole}:\n{FIXED_TOTAL}"),
    }


@pytest.mark.parametrize("provider", REPLY)
@pytest.mark.parametrize("failure", failures("ollama"))
async def test_no_message_record_or_log_holds_the_key(provider, failure, caplog):
    caplog.set_level(logging.INFO)
    told, answer = [], failures(provider)[failure]
    task = cart_task(CART_TEXT.replace("No tax yet.", KEY), note=told.append, progress=told.append)
    async with serving(answer) as server:
        settings = server.settings(provider) | {
            "api_key": KEY,
            "ai_timeout": 0.5 if failure == "silent" else 60,
        }
        try:
            [proposal] = await proposals(task, attempts=1, **settings)
            told += [proposal.summary, *getattr(proposal, "reasons", ()), *proposal.artifacts.values()]
            assert hasattr(proposal, "patch") is (failure == "in a good reply")
        except ModelError as caught:
            told += traceback.format_exception(caught)
    assert server.chats[0].headers["authorization"] == f"Bearer {KEY}"
    assert_no_key("\n".join([*told, caplog.text, json.dumps(server.chats[0].body)]))


async def test_nor_does_doctor_or_a_providers_own_exception():
    async with serving(error(500, ECHO), pages={"/v1/models": error(500, ECHO)}) as server:
        assert_no_key(repr(await describe_model(ModelSettings(**server.settings("openai"), api_key=KEY))))
    for failure in (RuntimeError(ECHO), ModelError(f"refused {KEY}")):
        with pytest.raises(ModelError) as caught:
            await proposals(cart_task(), ScriptedProvider([failure]), api_key=KEY)
        assert_no_key("".join(traceback.format_exception(caught.value)))


@pytest.mark.parametrize("key", [f"{KEY}\n{KEY}", f"{KEY}é", f"Bearer {KEY}"])
async def test_nor_does_the_message_about_a_damaged_key(key, dead_url):
    with pytest.raises(ModelError, match="Copy it again") as caught:
        await proposals(cart_task(), model="m", ollama_url=dead_url, api_key=key)
    assert_no_key("".join(traceback.format_exception(caught.value)))


def test_nor_do_settings_or_their_errors():
    assert_no_key(repr(ModelSettings(api_key=KEY)) + ModelSettings(api_key=KEY).model_dump_json())
    with pytest.raises(ValidationError) as caught:
        ModelSettings(api_key=KEY, api_key_env="OTHER", attempts=0)
    assert_no_key(str(caught.value) + repr(caught.value.errors()))
    with pytest.raises(ValidationError) as caught:
        ModelSettings(api_key_env=KEY)
    assert_no_key(str(caught.value))


def test_every_key_within_reach_is_a_secret(monkeypatch):
    monkeypatch.setenv("MINE", f"{KEY}\n")
    monkeypatch.setenv("GROQ_API_KEY", "another")
    assert known_keys(ModelSettings(api_key_env="MINE")) == [KEY, "another"]


def test_code_that_shares_a_word_with_a_key_is_left_alone():
    assert secrets_of(Snapshot({}), keys=["sk-customer-0123456789", "price"]).in_code(CART_TEXT) == CART_TEXT


async def test_a_line_with_a_key_survives_a_rewrite_of_its_function():
    task = cart_task(CART_TEXT.replace("int sum = 0;", f'int sum = audit("{KEY}");'))
    reply = FIXED_TOTAL.replace("int sum = 0;", 'int sum = audit("[hidden: api_key]");')
    [proposal] = await proposals(task, ScriptedProvider([reply]), api_key=KEY, attempts=1)
    assert proposal.patch.changes[0].after == task.snapshot.text(CART).replace("+= cost", "+= price")
    assert_no_key("".join(proposal.artifacts.values()))
