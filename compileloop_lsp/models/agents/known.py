"""The agents that we know by name, and how to start any other."""

import os
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.system.programs import on_path
from compileloop_lsp.system.windows import IS_WINDOWS

_ITS_SERVICE = "the service that you set it up with"


@dataclass(frozen=True)
class Agent:
    name: str  # as the setting takes it
    title: str
    command: tuple[str, ...]
    maker: str = ""  # whose service it uses, unless it is set up for another
    package: str = ""  # npm's
    folders: tuple[str, ...] = ()  # the names under which it keeps its settings, besides its own
    folder_variable: str = ""  # which moves them

    @property
    def destination(self) -> str:
        """Who receives the code. Only its own settings could tell for sure, and we do not read them."""
        return f"{self.maker}, or {_ITS_SERVICE}" if self.maker else _ITS_SERVICE


_AGENTS = (
    Agent(
        "claude",
        "Claude",
        ("claude-agent-acp",),
        "Anthropic",
        "@agentclientprotocol/claude-agent-acp",
        ("claude-cli-nodejs",),
        "CLAUDE_CONFIG_DIR",
    ),
    Agent("codex", "Codex", ("codex-acp",), "OpenAI", "@agentclientprotocol/codex-acp", (), "CODEX_HOME"),
    Agent(
        "copilot", "Copilot", ("copilot", "--acp", "--stdio"), "GitHub", "@github/copilot", (), "COPILOT_HOME"
    ),
    Agent("gemini", "Gemini", ("gemini", "--acp"), "Google", "@google/gemini-cli"),
    Agent("opencode", "OpenCode", ("opencode", "acp"), "OpenCode's own service", "opencode-ai"),
    Agent("qwen", "Qwen Code", ("qwen", "--acp"), "Alibaba", "@qwen-code/qwen-code"),
)
KNOWN = {agent.name: agent for agent in _AGENTS}


def installed_agents() -> list[Agent]:
    """Those on the PATH. It starts none."""
    return [agent for agent in _AGENTS if on_path(agent.command[0])]


def missing_adapters() -> list[str]:
    """A sentence for each agent that is installed, but speaks the protocol only through a second program."""
    lacking = (agent for agent in _AGENTS if on_path(agent.name) and not on_path(agent.command[0]))
    return [f"To ask {agent.title}, run `npm install -g {agent.package}`." for agent in lacking]


def agent_for(choice: str) -> Agent:
    """From a known name or a command line, with the full path of its program. Raises ModelError."""
    known = KNOWN.get(choice.strip().lower())
    program, *arguments = known.command if known else _split(choice)
    if found := _located(program):
        return replace(known or _running(found), command=(found, *arguments))
    if known:
        raise ModelError(
            f"{known.title} cannot be asked: there is no `{program}` on the PATH.",
            remedy=f"Run `npm install -g {known.package}`, or give $setting its full command.",
            setting="agent",
        )
    raise _bad_choice(f"There is no program `{program}`.")


def _running(program: str) -> Agent:
    name = Path(program).stem
    return next((agent for agent in _AGENTS if agent.command[0] == name), Agent(name, "The agent", ()))


def _split(line: str) -> list[str]:
    try:
        words = shlex.split(line.replace("\\", "\\\\") if IS_WINDOWS else line)
    except ValueError as error:
        raise _bad_choice(f"The agent's command cannot be read: {str(error).lower()}.") from None
    return words or [""]


def _located(program: str) -> str | None:
    if not os.path.dirname(program):
        return on_path(program)
    return shutil.which(os.path.abspath(os.path.expanduser(program)))


def _bad_choice(cause: str) -> ModelError:
    remedy = f"Give $setting one of {', '.join(KNOWN)}, or the command of an agent that speaks ACP."
    return ModelError(cause, remedy=remedy, setting="agent")
