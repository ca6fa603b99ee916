"""Sees for itself whether a test's function ran and returned. Any hook can make pytest say that it passed."""

from __future__ import annotations

import threading
from opcode import opname
from sys import _current_frames, getprofile, setprofile  # bound now, since tests may mock them
from types import CodeType, FrameType, FunctionType
from typing import Any

import pytest

from .audit import NEW_PROCESS, listen
from .failures import stack
from .imports import Copy

# After any of these, the function may run where we do not see it.
_OUT_OF_SIGHT = (*NEW_PROCESS, "sys.setprofile")
_OWN_THREADS = 2  # the main one, and that which answers CompileLoop


class Witness:
    """A pytest plugin. It profiles only until the function begins, and then keeps its frame."""

    def __init__(self, copy: Copy) -> None:
        self._copy = copy
        self._codes: dict[str, CodeType] = {}
        self._awaited: CodeType | None = None
        self._keeps_frame = True
        self._frame: FrameType | None = None
        self._sees_all = True
        # For each attempt at the running test: the frames at which it raised, or None.
        self._endings: list[list[Any] | None] = []
        listen(self._lose_sight, *_OUT_OF_SIGHT)

    @pytest.hookimpl(tryfirst=True)
    def pytest_itemcollected(self, item: Any) -> None:
        function = getattr(item, "function", None)
        function = getattr(function, "__func__", function)
        # pytest-raises passes a test because it raised.
        if isinstance(function, FunctionType) and not item.get_closest_marker("raises"):
            self._codes[item.nodeid] = function.__code__

    def pytest_runtest_logstart(self) -> None:
        self._sees_all = True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Any:
        is_free = getprofile() is None
        # A frame keeps its variables alive, which unittest's tearDown could notice.
        self._keeps_frame = not hasattr(item, "addFailure")
        if is_free and item.nodeid in self._codes:
            self._awaited = self._codes[item.nodeid]
            threading.setprofile(_leave_thread)
            setprofile(self._profile)
        self._sees_all = is_free
        yield
        if self._awaited:
            sees_all = self._sees_all
            self._stop()
            self._sees_all = sees_all
        frame, self._frame = self._frame, None
        if frame and not opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN_"):
            self._endings[-1] = stack(frame, self._copy)[:1]

    def take_endings(self) -> list[list[Any] | None]:
        """Of the attempts since the last call."""
        endings, self._endings = self._endings, []
        return endings

    def could_see(self, node: str) -> bool:
        """Whether this test's function cannot have begun unnoticed."""
        return node in self._codes and self._sees_all and len(_current_frames()) <= _OWN_THREADS

    def _profile(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call" and frame.f_code is self._awaited:
            self._frame = frame if self._keeps_frame else None
            self._endings.append(None)
            self._stop()

    def _stop(self) -> None:
        self._awaited = None
        threading.setprofile(None)
        if getprofile() == self._profile:
            setprofile(None)

    def _lose_sight(self, event: str, details: tuple[Any, ...]) -> None:
        self._sees_all = False


def _leave_thread(*_: object) -> None:
    """Setting a new thread's profiler raises an audit event, which starting it does not in every Python."""
    setprofile(None)
