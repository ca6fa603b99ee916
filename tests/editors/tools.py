"""Where the real editors are, and how to wait for them. .ci/editors installs them."""

import os
import re
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil

REPOSITORY = Path(__file__).resolve().parents[2]
SERVER = Path(sys.executable).with_name("compileloop")
PATIENCE = 180  # seconds; only a failing test ever waits this long


def tool(environment: str, program: str) -> Path:
    folder = Path(os.environ.get("COMPILELOOP_CI_TOOLS") or Path.home() / ".cache/compileloop-ci")
    path = folder / environment / program
    assert path.exists(), f"{path} is missing. .ci/editors installs it."
    return path


def on_path(name: str) -> str:
    path = shutil.which(name)
    assert path, f"{name} is not on the PATH. .ci/editors installs it."
    return path


def user_environment() -> dict[str, str]:
    """Our environment as that of a user who has not installed the server."""
    folders = [folder for folder in os.get_exec_path() if not Path(folder, "compileloop").exists()]
    return {**os.environ, "PATH": os.pathsep.join(folders)}


def wait_until(condition: Callable[[], object], describe: Callable[[], str]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.2)


def end_process_tree(pid: int) -> None:
    try:
        root = psutil.Process(pid)
        processes = [root, *root.children(recursive=True)]
    except psutil.NoSuchProcess:
        return
    for process in processes:
        try:
            process.kill()
        except psutil.NoSuchProcess:
            continue


def picture_file(name: str) -> Path | None:
    """Where to keep a picture of each state, for a person to look through."""
    folder = os.environ.get("COMPILELOOP_SCREENSHOTS")
    if not folder:
        return None
    Path(folder).mkdir(parents=True, exist_ok=True)
    return Path(folder, name)


def documented(language: str, containing: str) -> str:
    """A snippet of the guide, so that what users copy is what was run."""
    page = (REPOSITORY / "docs/guide/getting-started.md").read_text(encoding="utf-8")
    (snippet,) = (
        code for code in re.findall(f"```{language}\n(.*?)```", page, re.DOTALL) if containing in code
    )
    return snippet
