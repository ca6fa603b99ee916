"""Background work that is replaced when newer work of its kind comes."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

_log = logging.getLogger(__name__)
# The event loop holds tasks only weakly.
_alive: set[asyncio.Task[None]] = set()


def spawn(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    task = asyncio.create_task(work)
    _alive.add(task)
    task.add_done_callback(_ended)
    return task


def _ended(task: asyncio.Task[None]) -> None:
    _alive.discard(task)
    if not task.cancelled() and (error := task.exception()):
        _log.error("A background task failed", exc_info=error)


class Slot:
    """Holds at most one task."""

    def __init__(self) -> None:
        self._task: asyncio.Task[None] | None = None
        self._closed = False

    @property
    def busy(self) -> bool:
        return bool(self._task and not self._task.done())

    def run(self, work: Callable[[], Coroutine[Any, Any, None]], *, after: float = 0) -> None:
        async def later() -> None:
            await asyncio.sleep(after)
            await work()

        self.cancel()
        if not self._closed:
            self._task = spawn(later())

    def cancel(self) -> None:
        if self._task and not self._task.cancelling():
            self._task.cancel()

    async def close(self) -> None:
        self._closed = True
        self.cancel()
        if self._task:
            await asyncio.wait([self._task])
