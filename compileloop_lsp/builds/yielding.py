"""One attempt at a build: it waits for its turn, and stands still whenever somebody else comes first."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from compileloop_lsp.builds.turns import POLL_SECONDS, Rank, Ticket
from compileloop_lsp.core.errors import CompileLoopError, InfrastructureError
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system import pausing

_FIRST_FREE_PORT = 32768  # no system picks a lower one by itself
_PORT_SECONDS = 0.5
_MAY_NAME_A_PORT = re.compile(r"\.(java|kts?|groovy|gradle|py|properties|ya?ml|toml|conf|ini|env)$|pom\.xml$")
_LONG_NUMBER = re.compile(rb"[3-6]\d{4}\b")


class StartOver(Exception):
    """The build held something that another needs, so it was ended."""


@dataclass
class Attempt:
    snapshot: Snapshot
    ticket: Ticket
    rank: Callable[[], Rank]  # may rise meanwhile
    may_start_over: Callable[[], bool]
    pause: pausing.Pause = field(default_factory=pausing.Pause)

    async def run(self, build: Callable[[], Awaitable[Report]]) -> Report:
        """The ticket must have its turn. Raises StartOver."""
        outer = pausing.current.set(self.pause)
        try:
            async with asyncio.timeout(None) as scope:
                watching = asyncio.create_task(self._watch(scope))
                try:
                    return await build()
                finally:
                    watching.cancel()
                    self.pause.release()
        except TimeoutError:
            if scope.expired():
                raise StartOver from None
            raise
        finally:
            pausing.current.reset(outer)

    async def _watch(self, scope: asyncio.Timeout) -> None:
        try:
            while True:
                await asyncio.sleep(2 * POLL_SECONDS)
                self.ticket.raise_to(self.rank())
                if self.ticket.is_outranked:
                    await self._stand_still()
        except (StartOver, InfrastructureError):  # the next attempt reports a cache that has gone bad
            self.pause.release()
            if self.may_start_over():
                scope.reschedule(0)

    async def _stand_still(self) -> None:
        self.pause.hold()
        if any(map(self._is_fixed, self.pause.ports())):  # the other's tests may want the same one
            if self.rank() is Rank.BACKGROUND and self.may_start_over():
                raise StartOver
            self.pause.release()
            await asyncio.sleep(_PORT_SECONDS)
            return
        self.ticket.give_way()
        while not self.ticket.take():
            if self.pause.is_in_the_way and self.may_start_over():
                raise StartOver
            await asyncio.sleep(POLL_SECONDS)
            self.ticket.raise_to(self.rank())
            self.pause.hold()
        self.pause.release()

    def _is_fixed(self, port: int) -> bool:
        return port < _FIRST_FREE_PORT or b"%d" % port in self._long_numbers

    @cached_property
    def _long_numbers(self) -> set[bytes]:
        numbers: set[bytes] = set()
        for path in filter(_MAY_NAME_A_PORT.search, self.snapshot.files):
            with suppress(CompileLoopError):  # a large file that has changed since
                numbers.update(_LONG_NUMBER.findall(self.snapshot.files[path].read()))
        return numbers
