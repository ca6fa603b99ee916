"""One audit hook for all who listen, since Python calls every hook for events as common as `id()`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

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
