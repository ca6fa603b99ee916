"""One audit hook for all who listen, since Python calls every hook for events as common as `id()`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

NEW_PROCESS = (
    *("subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"),
    "_winapi.CreateProcess",
)
_listeners: dict[str, list[Callable[[str, tuple[Any, ...]], None]]] = {}


def listen(listener: Callable[[str, tuple[Any, ...]], None], *events: str) -> None:
    if not _listeners:
        sys.addaudithook(_hear)
    for event in events:
        _listeners.setdefault(event, []).append(listener)


def _hear(event: str, details: tuple[Any, ...]) -> None:
    if event in _listeners:
        for listener in _listeners[event]:
            listener(event, details)
