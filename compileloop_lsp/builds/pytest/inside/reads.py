"""Notes what a run reads outside the private copy: libraries, and data."""

from __future__ import annotations

import os
import stat
import sys
import time
from contextlib import suppress
from typing import Any

from .audit import listen
from .imports import is_under

_NO_FILES = ("/proc", "/sys", "/dev")


class Reads:
    def __init__(self, ours: list[str]) -> None:
        """`ours` are the folders that belong to this run."""
        self._skipped = [*ours, *_NO_FILES]
        self._started = time.time()
        self._opened: set[str] = set()
        # Installing or removing a library changes the time of its folder.
        self._folders = [sys.executable, *filter(os.path.isabs, sys.path)]
        listen(self._hear, "open", "sqlite3.connect")

    def _hear(self, event: str, details: tuple[Any, ...]) -> None:
        if isinstance(details[0], (str, os.PathLike)):
            self._opened.add(str(details[0]))

    def stamps(self, modules: list[str]) -> dict[str, tuple[int, int]]:
        found = {}
        for path in {*self._folders, *modules, *self._opened}:
            if os.path.isabs(path) and not any(is_under(path, folder) for folder in self._skipped):
                with suppress(OSError, ValueError):
                    status = os.stat(path)
                    # What the tests write themselves would make every run outdate the one before.
                    is_data = stat.S_ISREG(status.st_mode) and status.st_mtime < self._started
                    if path not in self._opened or is_data:
                        found[path] = status.st_mtime_ns // 1_000_000, status.st_size
        return found
