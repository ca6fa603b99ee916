"""Real Neovim in a real terminal, since a headless one has no modes and answers yes to every prompt."""

import subprocess
from contextlib import AbstractContextManager
from pathlib import Path

from tests.editors.shop import Shop
from tests.editors.terminal import Terminal, terminal
from tests.editors.tools import PATIENCE, REPOSITORY, tool, user_environment

VERSIONS = ["0.11", "0.12"]
PLUGIN = REPOSITORY / "editors/neovim"
APPEARANCE = """
vim.o.termguicolors = true
vim.o.number = true
vim.o.statusline = "%t %m %= %{v:lua.require'compileloop'.status()} "
vim.diagnostic.config({ virtual_text = { source = true } })
"""


def lua(value: object) -> str:
    return f"[==[{value}]==]"


def _environment(folder: Path) -> dict[str, str]:
    homes = {f"XDG_{kind}_HOME": str(folder / kind.lower()) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    return user_environment() | homes


def neovim(version: str, folder: Path, shop: Shop, configuration: str) -> AbstractContextManager[Terminal]:
    """Neovim with `configuration` as its init.lua, editing the shop's cart."""
    init = folder / "config/nvim/init.lua"
    init.parent.mkdir(parents=True, exist_ok=True)
    init.write_text(configuration + APPEARANCE, encoding="utf-8")
    command = [str(tool(f"nvim-{version}", "bin/nvim")), "-n", str(shop.cart.relative_to(shop.root))]
    return terminal(f"neovim-{version}", command, shop.root, _environment(folder))


def run_script(version: str, folder: Path, script: Path) -> subprocess.CompletedProcess[str]:
    """Runs a Lua script in `folder`, with the plugin on the runtime path."""
    add_plugin = f"lua vim.opt.runtimepath:append({lua(PLUGIN)})"
    command = [tool(f"nvim-{version}", "bin/nvim"), "--clean", "--cmd", add_plugin, "-l", script]
    return subprocess.run(
        command, cwd=folder, env=_environment(folder), capture_output=True, encoding="utf-8", timeout=PATIENCE
    )
