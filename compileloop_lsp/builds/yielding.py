"""One attempt at a build: it waits for its turn, and stands still whenever somebody else comes first."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from compileloop_lsp.builds.turns import POLL_SECONDS, Rank, Ticket
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system import pausing
from compileloop_lsp.system.shield import to_the_end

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

        async def pausable() -> Report:
            pausing.current.set(self.pause)
            return await build()

        task = asyncio.create_task(pausable())
        try:
            while not (await asyncio.wait([task], timeout=2 * POLL_SECONDS))[0]:
                self.ticket.raise_to(self.rank())
                if self.ticket.is_outranked:
                    await self._stand_still(task)
        finally:
            task.cancel()
            self.pause.release()
            await to_the_end(asyncio.gather(task, return_exceptions=True))  # until its processes are gone
        report = task.result()
        return (
            replace(report, seconds=max(report.seconds - self.pause.seconds, 0))
            if self.pause.seconds
            else report
        )

    async def _stand_still(self, task: asyncio.Task[Report]) -> None:
        self.pause.hold()
        if any(map(self._is_fixed, self.pause.ports())):  # the other's tests may want the same one
            if self.rank() is Rank.BACKGROUND and self.may_start_over():
                raise StartOver
            self.pause.release()
            await asyncio.wait([task], timeout=_PORT_SECONDS)
            return
        self.ticket.give_way()
        while not task.done() and not self.ticket.take():
            if self.pause.is_in_the_way and self.may_start_over():
                raise StartOver
            await asyncio.wait([task], timeout=POLL_SECONDS)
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
