import asyncio
from types import SimpleNamespace

import pytest

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.lsp import models
from compileloop_lsp.lsp.editor_model import EditorModel, EditorProvider
from compileloop_lsp.models.provider import Request, Tool, ToolsRefusedError
from tests.models.fake_server import as_json, ollama_reply, serving
from tests.support.table import A

BROKEN, FIXED = "class A { int a() { return typo; } }\n", "int a() { return 1; }"
MODEL = EditorModel(id="x/1", name="One", destination="x, through the editor", window=9000)


class Editor:
    """Gives this answer to a request, or none ever. Of buttons, it clicks the first."""

    def __init__(self, **answer):
        self.answer, self.heard = answer, []

    async def request(self, method, params):
        self.heard.append((method, params))
        return SimpleNamespace(**self.answer) if self.answer else await asyncio.Event().wait()

    def notify(self, method, params):
        self.heard.append((method, params))

    async def ask(self, question, *answers, otherwise):
        self.heard += answers
        return answers[0]


@pytest.fixture(autouse=True)
def no_agents(monkeypatch):
    monkeypatch.setattr(models, "installed_agents", list)


async def ask_a_model(live, editor, model, agent=""):
    await models.ask_a_model(live, editor, live.repairs.unanswered, models.Choice(model=model, agent=agent))


async def unanswered(user, **settings):
    user.table.disk[A], user.table.fixes = BROKEN, []
    await user.open(**settings)
    await user.click()
    return user.live


async def test_the_editors_model_is_asked_alone_and_the_user_hears_where_the_code_goes(user):
    live, editor = await unanswered(user), Editor(text=FIXED)
    user.table.fixes = ["2"]
    await ask_a_model(live, editor, MODEL)
    await user
    assert [step.proposer for step in user.offer.solution.steps] == ["model"]
    assert "it is sent to x, through the editor" in user.messages[-1]
    assert any("answered 1 request" in note for note in user.offer.notes)
    assert live.repairs.unanswered is None


async def test_a_client_can_name_an_installed_agent_but_never_a_command(user):
    with pytest.raises(CompileLoopError, match="not on the PATH"):
        await ask_a_model(await unanswered(user), Editor(), None, agent="my-agent --acp")


async def test_an_editors_model_that_refuses_tools_is_no_longer_said_to_take_them():
    editor = Editor(error="Tools are not supported", refusesTools=True)
    provider = EditorProvider(editor, MODEL.model_copy(update={"takes_tools": True}))
    assert (await provider.describe()).takes_tools
    with pytest.raises(ToolsRefusedError):
        await provider.complete(Request("", "", tools=(Tool("read", "", {}),)))
    assert not (await provider.describe()).takes_tools


async def test_a_refusal_is_told_and_a_cancel_reaches_the_editor(user):
    live, silent = await unanswered(user), Editor()
    await ask_a_model(live, Editor(error="Your quota is spent."), MODEL)
    await user
    assert "One gave no reply: Your quota is spent. Ask again" in user.messages[-1]
    await ask_a_model(live, silent, MODEL)
    await user.until(lambda: silent.heard)
    live.repairs.cancel()
    await user
    assert silent.heard[1] == ("compileloop/cancelChat", {"id": silent.heard[0][1]["id"]})


async def test_an_editor_without_models_is_offered_those_of_ollama(user):
    tags = as_json({"models": [{"name": "a:1b"}, {"name": "b:cloud"}]})
    async with serving(ollama_reply(FIXED)) as server:
        live, editor = await unanswered(user, ollama_url=server.url), Editor()
        assert not server.requests
        with pytest.raises(CompileLoopError, match="ollama pull"):
            await ask_a_model(live, editor, None)
        server.pages["/api/tags"] = tags
        await ask_a_model(live, editor, None)
        await user.until(lambda: user.offer and user.offer.state == "ready")
    assert editor.heard == ["a:1b", "b:cloud (code goes to Ollama's cloud)"]
    assert server.chats[0].body["model"] == "a:1b"
