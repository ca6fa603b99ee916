"""Waits for a running Maven or Gradle: tells its progress, times its tests and holds it to its limits."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Set
from dataclasses import dataclass

from compileloop_lsp.builds.output import FLOOD_LIMIT
from compileloop_lsp.builds.times import TestTimes
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.system.pausing import clock

POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Activity:
    """What a build is busy with. Modules are named as in `TestTimes`."""

    doing: str = ""
    testing: str | None = None  # the module whose tests run
    finished: Set[str] = frozenset()


@dataclass(frozen=True)
class Ending:
    status: int | None  # None if we stopped waiting
    limit: str = ""  # why we did, in words, with the remedy


@dataclass(frozen=True)
class Watch:
    seconds: float
    tests: Tests
    times: TestTimes
    progress: Callable[[str], None]

    async def until(
        self, exit: Awaitable[int], look: Callable[[], Activity], is_flooded: Callable[[], bool]
    ) -> Ending:
        exited = asyncio.ensure_future(exit)
        now = started = clock()
        testing, shown = defaultdict[str, float](float), ""
        try:
            while True:
                await asyncio.wait([exited], timeout=POLL_SECONDS)
                activity = look()
                before, now = now, clock()
                if activity.doing not in ("", shown):
                    shown = activity.doing
                    self.progress(shown)
                if activity.testing is not None:
                    testing[activity.testing] += now - before
                if exited.done():
                    self.times.record(testing)
                    return Ending(exited.result())
                if int(now) > int(before) and is_flooded():  # once a second
                    return Ending(None, FLOOD_LIMIT)
                if self.tests is Tests.QUICK and self.times.must_hang(testing, activity.finished):
                    return Ending(None, self.times.overdue(self.seconds, cut_short=True))
                if now - started >= self.seconds:
                    return Ending(None, self.times.overdue(self.seconds, cut_short=False))
        finally:
            exited.cancel()
