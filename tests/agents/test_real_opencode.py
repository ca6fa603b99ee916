"""A real agent against a scripted model, which shows the plumbing and no skill. `.ci/agents` runs it."""

import json
import os
import socket

import pytest

from compileloop_lsp import RepairStatus, repair_async
from tests.models.fake_server import Answer, event, openai_reply, serving
from tests.support.maven import contents, write
from tests.support.python import CALC_TEST, WRONG_SUM

pytestmark = pytest.mark.opencode
REASON = "`add` subtracted its arguments. It now adds them, as its test expects."
SWITCHED_OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "EXTERNAL_SKILLS")


def install(home, model_url, monkeypatch):
    """Whatever OpenCode would fetch is switched off, or comes from our stand-ins."""
    programs = os.environ.get("COMPILELOOP_TEST_OPENCODE") or pytest.fail("Run this test with .ci/agents.")
    assert [name for _, name in socket.if_nameindex()] == ["lo"], (
        "OpenCode must have no network but loopback."
    )
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model_url}/v1"},
        "models": {"m": {}},
    }
    settings = {
        "provider": {"own": provider},
        "enabled_providers": ["own"],
        "model": "own/m",
        "share": "disabled",
        "permission": {"*": "ask"},
    }
    write(home, {".config/opencode/opencode.json": json.dumps(settings), "bin/rg": "#!/bin/sh\nexit 1\n"})
    (home / "bin/rg").chmod(0o755)
    for folder in (".local/share", ".local/state", ".cache"):
        (home / folder).mkdir(parents=True)
    for name in list(os.environ):
        if name.upper().startswith(("XDG_", "NPM_", "BUN_", "OPENCODE_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    for name in SWITCHED_OFF:
        monkeypatch.setenv(f"OPENCODE_DISABLE_{name}", "1")
    monkeypatch.setenv("npm_config_registry", model_url)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", os.pathsep.join([programs, str(home / "bin"), os.environ["PATH"]]))


async def test_opencode_repairs_with_its_own_tools_and_ours(tmp_path, monkeypatch):
    root = tmp_path / "project"
    write(root, {"pyproject.toml": "", "calc.py": WRONG_SUM, "test_calc.py": CALC_TEST})
    before = contents(root)
    calls = [
        ("bash", {"command": "touch made-by-a-command.py", "description": "A command"}),
        ("read", {"filePath": "calc.py"}),
        ("edit", {"filePath": "calc.py", "oldString": "a - b", "newString": "a + b"}),
        ("compileloop_run_tests", {}),
    ]

    def answer(request):
        done = sum(message["role"] == "tool" for message in request["messages"])
        if not request.get("tools") or done == len(calls):  # it also asks for a title
            return openai_reply(REASON)
        name, arguments = calls[done]
        call = {
            "index": 0,
            "id": f"call{done}",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        return Answer(event(tool_calls=[call]) + event("tool_calls") + "data: [DONE]\n\n")

    async with serving(answer) as model:
        install(tmp_path / "home", model.url, monkeypatch)
        server = model.url.removeprefix("http://")
        result = await repair_async(root, agent="opencode", builtin=False, allow_connect=[server])

    assert (result.status, contents(root)) == (RepairStatus.VERIFIED_CANDIDATE, before), result.message
    assert "+    return a + b" in result.diff and "made-by-a-command" not in result.diff
    assert REASON in result.model_dump_json()
    last = max((seen.body["messages"] for seen in model.chats), key=len)
    assert "2 passed" in last[-1]["content"]
