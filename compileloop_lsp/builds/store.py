"""Results of builds in the cache, where another process finds them. Confined code cannot write there."""

import dataclasses
import io
import os
import pickle
import re
import sys
import time
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any

from compileloop_lsp.core.snapshot import digest_of
from compileloop_lsp.system.folders import cache_folder, keep_if_possible
from compileloop_lsp.system.stamps import stamps_of

# A build also depends on things that we do not see, such as the date.
# By the wall clock, which also runs while a laptop sleeps.
KEPT_SECONDS = 3600
_MOST_KEPT = 12
# These tell only which terminal, editor or agent started us. Any other variable may decide a test.
_OF_THE_SESSION = re.compile(
    r"_|(OLD)?PWD|SHLVL|PS\d|PROMPT(_COMMAND)?|COLUMNS|LINES|LS_?COLORS|LESS\w*|(GIT_)?(PAGER|EDITOR|ASKPASS)"
    r"|(COLOR)?TERM(_\w+|INFO\w*|INAL_EMULATOR)?|CHROME_(DESKTOP|CRASHPAD\w*)|WT_\w+"
    r"|(VSCODE|ELECTRON|CURSOR|CLAUDE|CODEX|NVIM|VIM|MYVIM|TMUX|ITERM|KITTY|WEZTERM|GNOME_TERMINAL)\w*"
    r"|WINDOWID|SSH_(TTY|CLIENT|CONNECTION)|XDG_SESSION_ID|COMPILELOOP_\w+|(OPENAI|ANTHROPIC|GEMINI|GROQ)_API_KEY"
)
_PLAIN = re.compile(r"builtins\.(bytes|frozenset|set)|re\._compile|pathlib\.(_local\.)?(Posix|Windows)Path")
_PACKAGE = Path(__file__).parents[1]


def results_folder() -> Path:
    return cache_folder() / "results"


class Store:
    """Values by name, for whoever has the same `conditions` and environment. With None, it keeps nothing."""

    def __init__(self, conditions: object = None) -> None:
        variables = sorted(item for item in os.environ.items() if not _OF_THE_SESSION.fullmatch(item[0]))
        release = stamps_of(
            _PACKAGE / name for name in ("core/report.py", "core/layout.py", "builds/reuse.py")
        )
        self._prefix = digest_of(ascii((conditions, variables, release)).encode())[:32]
        self.is_off = conditions is None
        self._not_before = 0.0

    def names(self) -> list[str]:
        """The newest first."""
        return [file.name.removeprefix(self._prefix) for file, _ in _by_age(f"{self._prefix}*")]

    def get(self, name: str) -> tuple[float, Any] | None:
        """With the time at which it was put."""
        with suppress(Exception):  # a damaged pickle may raise anything
            when, value = _Values(io.BytesIO(self._file(name).read_bytes())).load()
            if when > self._not_before and 0 <= time.time() - when < KEPT_SECONDS:
                return when, value
        return None

    def put(self, name: str, value: object) -> None:
        if self.is_off:
            return
        keep_if_possible(self._file(name), pickle.dumps((time.time(), value)))
        with suppress(OSError):
            expired = [file for file, when in _by_age("*") if time.time() - when > KEPT_SECONDS]
            for file in (*expired, *map(self._file, self.names()[_MOST_KEPT:])):
                file.unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        with suppress(OSError):
            self._file(name).unlink()

    def forget(self) -> None:
        """Only for this process: others may still want them."""
        self._not_before = time.time()

    def _file(self, name: str) -> Path:
        return results_folder() / f"{self._prefix}{name}"


class _Values(pickle.Unpickler):
    """Makes nothing but plain values, so that reading a file can never run code."""

    def find_class(self, module: str, name: str) -> Any:
        if _PLAIN.fullmatch(f"{module}.{name}"):
            return super().find_class(module, name)
        is_value = module.startswith("compileloop_lsp.core.") or module == "compileloop_lsp.builds.reuse"
        found = getattr(sys.modules.get(module), name, None) if is_value else None
        if isinstance(found, type) and (dataclasses.is_dataclass(found) or issubclass(found, Enum)):
            return found
        raise pickle.UnpicklingError(f"{module}.{name} is no value")


def _by_age(pattern: str) -> list[tuple[Path, float]]:
    files = []
    for file in results_folder().glob(pattern):
        with suppress(OSError):
            files.append((file, file.stat().st_mtime))
    return sorted(files, key=lambda each: -each[1])
