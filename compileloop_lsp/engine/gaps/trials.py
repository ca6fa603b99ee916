"""Tries the suspects of one snapshot, the most telling first, until a handful of gaps stand."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from functools import cache
from typing import Any

from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.gaps import GapKind
from compileloop_lsp.core.patch import Edit, Patch
from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.affected.service import TestService
from compileloop_lsp.engine.gaps.care import care_for
from compileloop_lsp.engine.gaps.reach import Reach
from compileloop_lsp.engine.gaps.runners import Runners
from compileloop_lsp.engine.scheduler import is_awaited
from compileloop_lsp.engine.toolchain import Toolchain
from compileloop_lsp.search.edits import Change, Mutation, Variant
from compileloop_lsp.verdict.gaps.suspects import Suspect, adds_to

_QUICK_SECONDS = 1.0  # edits whose tests take longer come last
_AT_A_TIME = 40  # compiled together


class Trials:
    def __init__(
        self, tools: Toolchain, service: TestService, snapshot: Snapshot, reaches: Mapping[str, Reach]
    ) -> None:
        self._tools, self._service, self._snapshot, self._reaches = tools, service, snapshot, reaches
        self._layout, self._alterer = service.board.layout, tools.alterer
        self._overlays = self._alterer.overlays(snapshot, self._layout)
        self._feeling = cache(lambda path, lines: reaches[path].feeling(path, lines))
        self._outline = cache(lambda path: tools.language.outline(snapshot.text(path)))
        self._variants: dict[Suspect, Variant[Any] | None] = {}
        self.found: list[Suspect] = []  # true at any time, also if the trials are cut short
        self.too_slow = self.with_effects = 0  # edits that were left out

    async def run(self, suspects: Sequence[Suspect], longest_tests: float) -> None:
        """`longest_tests` is in seconds, for the tests of one edit."""
        waiting = await self._fit_to_try(suspects, longest_tests)
        runners = Runners(self._alterer, self._service.board, self._snapshot, self._layout)
        async with aclosing(runners):
            for at, suspect in enumerate(waiting):
                if not adds_to(self.found, suspect):
                    continue
                if suspect.gap.kind is GapKind.UNNOTICED:
                    if suspect not in self._variants:
                        await self._prepare(waiting[at:])
                    if not await self._survives(suspect, runners):
                        continue
                if await self._is_confirmed(suspect):
                    self.found.append(suspect)

    async def _fit_to_try(self, suspects: Sequence[Suspect], longest_tests: float) -> list[Suspect]:
        certain = [each for each in suspects if not self._tests_for(each) and not self._blind_to(each)]
        others = [each for each in suspects if each not in certain]
        seconds = dict.fromkeys(certain, 0.0)
        if others:
            protection = await self._tools.protection()
            may_try = await care_for(self._alterer.effects, self._snapshot, self._layout, protection)
        for suspect in others:
            reach = self._reaches[suspect.gap.path]
            tests = [*self._tests_for(suspect), *self._blind_to(suspect)]
            if not may_try(suspect, (reach.declared[test] for test in tests)):
                self.with_effects += 1
            elif (needed := reach.seconds(tests)) > longest_tests:
                self.too_slow += 1
            else:
                seconds[suspect] = needed
            await asyncio.sleep(0)  # a large change has many, and the editor must be heard
        return sorted(seconds, key=lambda each: (seconds[each] > _QUICK_SECONDS, -each.alteration.weight))

    def _tests_for(self, suspect: Suspect) -> list[TestId]:
        if suspect.gap.kind is GapKind.NOT_RUN:
            return []
        return self._feeling(suspect.gap.path, suspect.step.lines)

    def _blind_to(self, suspect: Suspect) -> list[TestId]:
        return self._reaches[suspect.gap.path].blind

    async def _prepare(self, waiting: Sequence[Suspect]) -> None:
        """The first of these, and the next of its file with it: compiling costs more than testing."""
        path = waiting[0].gap.path
        own = [s for s in waiting if s.gap.path == path and s.gap.kind is GapKind.UNNOTICED][:_AT_A_TIME]
        lines, suspects = self._snapshot.lines(path), dict[Mutation, Suspect]()
        for suspect in own:
            change = Change(suspect.alteration.span, suspect.alteration.text, suspect.alteration.weight)
            suspects[Mutation(path, lines, self._outline(path), change, change.weight)] = suspect
        self._variants |= dict.fromkeys(own)
        async for variant in self._overlays.variants(list(suspects)):
            self._variants[suspects[variant.mutation]] = variant

    async def _survives(self, suspect: Suspect, runners: Runners) -> bool:
        variant, tests = self._variants[suspect], self._tests_for(suspect)
        if not variant or not tests:
            return False
        async with self._tools.builds.turn(is_asked=is_awaited()):
            return await runners.all_pass(tests, variant.overlay)

    async def _is_confirmed(self, suspect: Suspect) -> bool:
        """On the altered text itself, by the tests for which an overlay is not enough."""
        tests = [*self._blind_to(suspect), *(() if self._alterer.is_exact else self._tests_for(suspect))]
        if not tests:
            return True
        edit = Edit(suspect.gap.path, suspect.alteration.span, suspect.alteration.text)
        try:
            altered = Patch.from_edits(self._snapshot, [edit]).apply(self._snapshot)
        except PatchError:
            return False
        results = (await self._service.run(altered, tests, stop_at_failure=True, asked=True)).results
        return all(test in results and results[test].status is TestStatus.PASSED for test in tests)
