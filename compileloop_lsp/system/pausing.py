"""Lets the processes of a build stand still and go on, and keeps that time out of the build's limits.

A lower priority would not do: without privileges it cannot be raised again, and tests would still fight for ports.
A process that stands still can be killed like any other, so the guardian leaves none behind.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

import psutil

from compileloop_lsp.system.guardian import marked

_SWEEP_SECONDS = 1
_SHARED_SECONDS = 5


@dataclass(frozen=True, eq=False)
class Family:
    """The processes that have this variable in their environment."""

    variable: str
    value: str
    # Other programs may wait for such a process, so it never stands still for long.
    is_shared: Callable[[psutil.Process], bool] = lambda process: False


class Pause:
    """Of one attempt at a build."""

    def __init__(self) -> None:
        self.has_happened = False
        self.locks: set[Lock] = set()
        self.families: list[Family] = []
        self.limits: dict[asyncio.Timeout, float] = {}  # each with its end by `clock`
        self._stopped: dict[psutil.Process, Family] = {}
        self._since: float | None = None
        self._earlier_seconds = 0.0
        self._swept: tuple[float, list[Family]] = (0, [])

    @property
    def is_in_the_way(self) -> bool:
        return any(lock.waiting for lock in self.locks)

    @property
    def is_on(self) -> bool:
        return self._since is not None

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + (time.monotonic() - self._since if self._since else 0)

    def clock(self) -> float:
        return time.monotonic() - self.seconds

    def hold(self) -> None:
        """To be called again and again, since the build may start further processes."""
        swept_at, families = self._swept
        if families == self.families and time.monotonic() - swept_at < _SWEEP_SECONDS:
            return
        self._swept = time.monotonic(), list(self.families)
        is_long = self._since is not None and time.monotonic() - self._since > _SHARED_SECONDS
        for family in self.families:
            self._stop(family, spare_shared=is_long)
        if self._stopped and self._since is None:
            self._since, self.has_happened = time.monotonic(), True
            self._move_limits()

    def release(self) -> None:
        for family in set(self._stopped.values()):
            self.let_go(family)
        self._earlier_seconds, self._since, self._swept = self.seconds, None, (0, [])
        self._move_limits()

    def let_go(self, family: Family) -> None:
        for process in [process for process, own in self._stopped.items() if own is family]:
            self._resume(process)

    def ports(self) -> set[int]:
        """Those on which the stopped processes listen."""
        ports: set[int] = set()
        for process in self._stopped:
            with suppress(psutil.Error, OSError):
                sockets = process.net_connections("tcp")
                ports.update(s.laddr.port for s in sockets if s.laddr and s.status == psutil.CONN_LISTEN)
        return ports

    def _stop(self, family: Family, *, spare_shared: bool) -> None:
        seen: set[psutil.Process] = set()
        while found := marked(family.variable, family.value) - seen:  # one may start another meanwhile
            seen |= found
            for process in found:
                with suppress(psutil.Error, OSError):
                    if spare_shared and family.is_shared(process):
                        self._resume(process)
                    elif process not in self._stopped:  # Windows counts how often
                        process.suspend()
                        self._stopped[process] = family

    def _resume(self, process: psutil.Process) -> None:
        if self._stopped.pop(process, None):
            with suppress(psutil.Error, OSError):
                process.resume()

    def _move_limits(self) -> None:
        now = asyncio.get_running_loop().time()
        for limit, end in self.limits.items():
            if not limit.expired():
                limit.reschedule(None if self._since else now + end - self.clock())


current = ContextVar[Pause | None]("pause", default=None)


class Lock(asyncio.Lock):
    """A build that stands still with it learns that it is in the way."""

    waiting = 0

    async def __aenter__(self) -> None:
        self.waiting += 1
        try:
            await self.acquire()
        finally:
            self.waiting -= 1
        if pause := current.get():
            pause.locks.add(self)

    async def __aexit__(self, *error: object) -> None:
        if pause := current.get():
            pause.locks.discard(self)
        self.release()


def seconds() -> float:
    """For how long the present build has stood still."""
    return (current.get() or Pause()).seconds


def clock() -> float:
    """Seconds that do not pass while the present build stands still."""
    return time.monotonic() - seconds()


@asynccontextmanager
async def timeout(length: float) -> AsyncIterator[None]:
    """As asyncio's, by `clock`."""
    pause = current.get() or Pause()
    async with asyncio.timeout(None if pause.is_on else length) as limit:
        pause.limits[limit] = pause.clock() + length
        try:
            yield
        finally:
            del pause.limits[limit]


@contextmanager
def pausable(family: Family) -> Iterator[None]:
    """Meanwhile these processes belong to the present build."""
    pause = current.get() or Pause()
    pause.families.append(family)
    try:
        yield
    finally:
        pause.families.remove(family)
        pause.let_go(family)
