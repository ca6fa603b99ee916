"""Opens a warm runner, and remembers what the tests do in it on the unchanged code."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Generic

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.report import Report, TestId
from compileloop_lsp.core.runner import Line, OpenRunner, Overlay, Test
from compileloop_lsp.core.wording import option
from compileloop_lsp.search.baseline import Baseline, WatchedRunner, baseline_of, idle_test_files
from compileloop_lsp.search.effects import EffectFinder, Effects
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.secret_origins import secrets_of
from compileloop_lsp.system.stamps import still_holds

_BASELINE_SHARE = 1 / 3  # of the time limit


@dataclass(frozen=True)
class Study:
    """What is known of one module's tests in one report."""

    report: Report
    module: str
    baseline: Baseline
    effects: Callable[[], Effects]  # worked out when first needed
    in_vain: dict[Test, set[Line]] = field(default_factory=dict)  # searched, with their likely lines

    def answers_for(self, report: Report, module: str) -> bool:
        is_the_same = self.report.snapshot.id == report.snapshot.id and self.module == module
        return is_the_same and still_holds(self.report)

    def has_searched(self, likely: set[Line], test: Test) -> bool:
        """Whether most of these lines were searched in vain for other tests."""
        searched = () if test in self.in_vain else self.in_vain.values()
        return 2 * len(likely.difference(*searched)) < len(likely)


@dataclass
class Studies(Generic[Overlay]):
    effects: EffectFinder
    open_runner: OpenRunner[Overlay]
    machine: Machine
    _last: Study | None = None

    @asynccontextmanager
    async def open(
        self, report: Report, first: TestId, seconds: float
    ) -> AsyncIterator[tuple[WatchedRunner[Overlay], Study]]:
        async with self.open_runner(report, first.module) as runner:
            watched = WatchedRunner(runner, secrets_of(report.snapshot, report.layout))
            study = self._last
            if not study or not study.answers_for(report, first.module):
                study = self._last = await self._study(watched, report, first, seconds)
            yield watched, study

    def forget(self) -> None:
        self._last = None

    async def _study(
        self, watched: WatchedRunner[Overlay], report: Report, first: TestId, seconds: float
    ) -> Study:
        idle = await idle_test_files(watched.runner, report, first.module)
        effects = cache(partial(self.effects.find, report.snapshot, report.layout, idle))
        is_confined = (await self.machine.protection()).is_complete
        avoid = None if is_confined else await asyncio.to_thread(effects)
        try:
            async with asyncio.timeout(seconds):
                baseline = await baseline_of(watched, report, first, _BASELINE_SHARE * seconds, avoid)
        except TimeoutError:
            raise InfrastructureError(
                f"the tests alone take longer than {option('search_timeout')} allows"
            ) from None
        return Study(report, first.module, baseline, effects)
