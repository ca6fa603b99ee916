"""Notes which files of the private copy a run executes and opens, and whose code opens them."""

from __future__ import annotations

import os
from os import getcwd  # bound now, since tests may mock them
from os.path import isabs
from sys import _getframe
from types import FrameType
from typing import Any

import pytest

from .access_times import AccessTimes
from .audit import NEW_PROCESS, listen
from .imports import Copy


class Uses:
    """Also a pytest plugin. What pytest reads before and after its session is configuration."""

    def __init__(self, copy: Copy, scratch: str) -> None:
        self._copy, self._scratch = copy, scratch
        self._in_session = self._has_children = False
        self._times: AccessTimes | None = None
        self._accessed: list[str] | None = None
        self._executed: set[str] = set()
        # Each as the working folder, the path, and the innermost file of the copy on the stack.
        self._opened: set[tuple[str, str, str]] = set()
        self._listed: set[tuple[str, str, str]] = set()
        listen(self._hear, "exec", "open", "sqlite3.connect", "os.scandir", "os.listdir", *NEW_PROCESS)

    def pytest_sessionstart(self) -> None:
        self._times = AccessTimes(self._copy.root, self._scratch)
        self._in_session = True

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Any:
        yield
        self._in_session = False
        self._accessed = self._times.read() if self._times and self._times.are_kept else None

    def _hear(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "exec":
            self._executed.add(getattr(details[0], "co_filename", ""))
        elif event == "sqlite3.connect" or (event == "open" and not details[2] & os.O_WRONLY):
            self._note(details[0], self._opened)
        elif event in ("os.scandir", "os.listdir"):
            self._note(details[0], self._listed)
        elif event in NEW_PROCESS and self._in_session:
            self._has_children = True

    def facts(self) -> dict[str, Any]:
        executed = filter(None, map(self._copy.path_of, list(self._executed)))
        return {
            "executed": sorted(executed),
            "opened": self._in_copy(self._opened),
            "accessed": [self._copy.path_of(file) for file in self._accessed or ()],
            "missed_reads": self._has_children and self._accessed is None,
            "listed": self._in_copy(self._listed),
        }

    def _note(self, given: object, noted: set[tuple[str, str, str]]) -> None:
        if not isinstance(given, (str, bytes, os.PathLike)):
            return
        try:
            path = given.decode(errors="surrogateescape") if isinstance(given, bytes) else str(given)
            folder = "" if isabs(path) else getcwd()
        except Exception:  # the working folder is gone, or a mock is in the way
            return
        frame: FrameType | None = _getframe()
        while frame and not frame.f_code.co_filename.startswith(self._copy.root):
            frame = frame.f_back
        if frame or self._in_session:
            noted.add((folder, path, frame.f_code.co_filename if frame else ""))

    def _in_copy(self, noted: set[tuple[str, str, str]]) -> list[tuple[str, str]]:
        """Paths, each with the source that used it. That is empty for pytest and its plugins."""
        found = set()
        for folder, given, user in list(noted):
            path = self._copy.path_of(os.path.join(folder, given))
            if path:
                found.add((path, self._copy.path_of(user) or "" if user else ""))
        return sorted(found)
