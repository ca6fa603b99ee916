"""Which program a name or a command line stands for. Nothing is started."""

import sys

import pytest

from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.engine.agent_setup import describe_agent
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.models.agents.access import _without
from compileloop_lsp.models.agents.known import agent_for, installed_agents, missing_adapters
from compileloop_lsp.models.agents.permissions import is_ours
from tests.support.maven import write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="its programs have no suffix")


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    names = ("bin/gemini", "bin/claude", "bin/my agent", "project/opencode")
    write(tmp_path, dict.fromkeys(names, ""))
    for name in names:
        (tmp_path / name).chmod(0o755)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("PATH", f".::{tmp_path / 'bin'}")
    return tmp_path / "bin"


def test_agents_are_found_on_the_path_and_never_in_the_project():
    assert [(agent.name, agent.destination[:6]) for agent in installed_agents()] == [("gemini", "Google")]
    assert missing_adapters() == [
        "To ask Claude, run `npm install -g @agentclientprotocol/claude-agent-acp`."
    ]
    is_ready, found, remedy = describe_agent(Settings())
    assert not is_ready and "gemini" in found and "claude-agent-acp" in remedy


def test_a_command_is_split_without_a_shell(programs):
    assert agent_for("Gemini").command == (str(programs / "gemini"), "--acp")
    assert agent_for("'my agent' $HOME; a\\ b").command == (str(programs / "my agent"), "$HOME;", "a b")
    assert agent_for("../bin/gemini --acp -m x").title == "Gemini"


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ("opencode", "no `opencode` on the PATH. Run `npm install -g opencode-ai`"),
        ("clod", "There is no program `clod`. Give"),
        ("agent 'acp", "cannot be read: no closing quotation"),
    ],
)
def test_a_missing_agent(choice, words):
    with pytest.raises(ModelError) as caught:
        agent_for(choice)
    assert words in str(caught.value)


def test_a_project_among_the_agents_settings_stays_closed(tmp_path):
    write(tmp_path, {".codex/auth": "", ".codex/trees/mine/pom.xml": "", ".codex/trees/other/pom.xml": ""})
    opened = _without(tmp_path / ".codex", [tmp_path / ".codex/trees/mine"])
    assert sorted(opened) == [tmp_path / ".codex/auth", tmp_path / ".codex/trees/other"]


@pytest.mark.parametrize(
    "title",
    [
        "mcp__compileloop__compile",
        "compileloop_compile",
        "mcp.compileloop.compile",
        "compile (compileloop MCP Server)",
    ],
)
def test_each_agent_spells_our_tools_in_its_own_way(title):
    assert is_ours({"title": title}, ["compile"])
    assert not is_ours({"title": title}, ["read"]) and not is_ours({"title": f"rm x; {title}"}, ["compile"])
