"""What an agent may touch besides its copy: its own settings, and its service."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from compileloop_lsp.core.effects import Confinement
from compileloop_lsp.core.protocols import Command
from compileloop_lsp.models.agents.known import Agent
from compileloop_lsp.models.agents.workplace import Workplace
from compileloop_lsp.models.endpoint import PRESETS
from compileloop_lsp.system.confinement import Allowances
from compileloop_lsp.system.folders import cache_folder, config_folder, state_folder

_BASES = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
}
# Any hosted service, Ollama and LM Studio. So the code that it runs finds the user's databases closed.
_SERVICES = ("*:443", "localhost:11434", "localhost:1234")
_NAMES_A_SERVICE = re.compile(
    r"(HTTPS?|ALL)_PROXY|OLLAMA_HOST|(ANTHROPIC|OPENAI|AZURE_OPENAI|GOOGLE|GEMINI|COPILOT)\w*_(URL|ENDPOINT)",
    re.IGNORECASE,
)


def guarded_folders(place: Workplace) -> list[Path]:
    """No setting opens these."""
    return [folder.resolve() for folder in (place.original, cache_folder(), state_folder(), config_folder())]


def confined_command(agent: Agent, place: Workplace, allowed: Allowances, tools_port: int) -> Command:
    guarded = guarded_folders(place)
    named = (Path(path).expanduser() for path in allowed.paths)
    opened = (part for path in (*_settings_of(agent), *named) for part in _without(path.resolve(), guarded))
    servers = (*_SERVICES, *_services_in_environment(), *allowed.servers, f"localhost:{tools_port}")
    # No build gets these keys. They may be the agent's own, so they go to it as its own shell would pass them.
    keys = {name: os.environ[name] for p in PRESETS.values() if (name := p.key_variable) in os.environ}
    return Command(
        agent.command,
        place.root,
        {**keys, "CLAUDE_CODE_TMPDIR": str(place.temporary)},  # Claude ignores TMPDIR
        service=True,
        confinement=Confinement((place.top, *opened), place.temporary, servers=servers),
    )


def _settings_of(agent: Agent) -> Iterator[Path]:
    home = Path.home()
    for name in (agent.name, *agent.folders):
        of_macos = (home / "Library" / base / name for base in ("Caches", "Application Support"))
        yield from filter(Path.exists, (home / f".{name}", home / f".{name}.json", *of_macos))
        yield from (
            Path(os.environ.get(variable) or home / usual, name) for variable, usual in _BASES.items()
        )
    if moved := os.environ.get(agent.folder_variable):
        yield Path(moved)


def _without(path: Path, guarded: Sequence[Path]) -> Iterator[Path]:
    """All of `path` but the guarded folders: some agents keep their checkouts among their settings."""
    if any(map(path.is_relative_to, guarded)):
        return
    if not any(folder.is_relative_to(path) for folder in guarded):
        yield path
        return
    with suppress(OSError):
        for child in path.iterdir():
            yield from () if child.is_symlink() else _without(child, guarded)


def _services_in_environment() -> Iterator[str]:
    for name in filter(_NAMES_A_SERVICE.fullmatch, os.environ):
        address = os.environ[name].strip()
        with suppress(ValueError):
            parts = urlsplit(address if "://" in address else f"//{address}")
            if parts.hostname and (port := parts.port or {"http": 80}.get(parts.scheme)):
                yield f"[{parts.hostname}]:{port}"
