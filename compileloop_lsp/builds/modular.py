"""A build tool whose projects have modules. It tests only those that no earlier build answers for."""

import asyncio
import secrets
from abc import abstractmethod
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

from compileloop_lsp.builds.reuse import Change, KeptResults, Wiring
from compileloop_lsp.builds.times import TestsAreSlow
from compileloop_lsp.builds.tool import BuildContext, BuildTool
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Outcome, Phase, Report
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.system.secret_origins import without_secrets

_MOST_KEPT = 6


class ModularTool(BuildTool):
    wiring: ClassVar[Wiring]

    def __init__(self, context: BuildContext, options: Any) -> None:
        super().__init__(context, options)
        self._store = self.store("modules")
        self._earlier: dict[str, KeptResults] = {}  # by their names in the store, the oldest first

    async def check(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        change = Change(snapshot, self.wiring, self.own_effects.allowed)
        tested, compiled = await asyncio.to_thread(self._best_for, change)
        if tests is Tests.ALL:
            return await self._build_all_but(tested, change, tests, progress)
        # All tests that have not run yet if they are quick, else those that the last change affects.
        quick = [kept for kept in (tested, compiled) if not self.times.are_slow(without=self.timed_as(kept))]
        if tests is Tests.QUICK and quick:
            with suppress(TestsAreSlow):
                return await self._build_all_but(quick[0], change, tests, progress)
        return await self._build_all_but(compiled, change, Tests.NONE, progress)

    def forget(self) -> None:
        self._earlier = {}
        self._store.forget()

    @abstractmethod
    async def build(
        self, snapshot: Snapshot, tests: Tests, kept: KeptResults, progress: Callable[[str], None]
    ) -> Report:
        """One run of the tool. It compiles a `kept` module only if another needs it, and never tests it."""

    def timed_as(self, kept: KeptResults) -> Set[str]:
        """The names that the tests of these modules have in `times`."""
        return kept.modules

    async def _build_all_but(
        self, kept: KeptResults, change: Change, tests: Tests, progress: Callable[[str], None]
    ) -> Report:
        report = await self.build(change.snapshot, tests, kept, progress)
        if not kept.is_enough_for(report):
            return await self._build_all_but(KeptResults(), change, tests, progress)
        results = kept.joined_with(report, change)
        if report.outcome is not Outcome.TIMED_OUT and len(report.layout.modules) > 1:
            await asyncio.to_thread(self._keep, results, change)
        return results.report

    def _best_for(self, change: Change) -> tuple[KeptResults, KeptResults]:
        """Of modules that were tested, and of those that were at least compiled."""
        earlier = self._with_stored().values()
        tested, compiled = (
            _best([results.valid_for(change, tested=is_tested) for results in reversed(earlier)])
            for is_tested in (True, False)
        )
        return tested, compiled

    def _with_stored(self) -> dict[str, KeptResults]:
        """Another process may have added some, or found one to be wrong."""
        if not self._store.is_off:
            earlier = {}
            for name in reversed(self._store.names()[:_MOST_KEPT]):
                if name in self._earlier:
                    earlier[name] = self._earlier[name]
                elif stored := self._store.get(name):
                    earlier[name] = stored[1]
            self._earlier = earlier
        return self._earlier

    def _keep(self, results: KeptResults, change: Change) -> None:
        report = results.report
        failed = {name for name, phase in report.phases.items() if Phase.NOT_REACHED < phase < Phase.DONE}
        earlier = dict(self._with_stored())
        for name in list(earlier) if failed else ():
            if failed & earlier[name].valid_for(change, tested=False).modules:  # it passed only by luck
                del earlier[name]
                self._store.remove(name)
        name = secrets.token_hex(8)
        earlier[name] = replace(results, report=_to_keep(report))
        self._earlier = dict(list(earlier.items())[-_MOST_KEPT:])
        self._store.put(name, earlier[name])


def _best(choices: list[KeptResults]) -> KeptResults:
    """Whoever asks for the very same build wants it run again."""
    partial = (kept for kept in choices if len(kept.modules) < len(kept.report.layout.modules))
    return max(partial, key=lambda kept: len(kept.modules), default=KeptResults())


def _to_keep(report: Report) -> Report:
    """Without secrets, and with only the digests of its files."""
    report = without_secrets(replace(report, log=""))
    files = report.snapshot.files.items()
    digests = {path: File(file.digest, bytes, is_input=file.is_input) for path, file in files}
    return replace(report, snapshot=Snapshot(digests))
