"""Keeps altered lines from changing files, processes, databases or the network."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from compileloop_lsp.core.effects import Protection
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Declared
from compileloop_lsp.search.effects import EffectFinder
from compileloop_lsp.verdict.gaps.suspects import Suspect

MayTry = Callable[[Suspect, Iterable[Declared]], bool]  # with the tests that would run


async def care_for(
    finder: EffectFinder, snapshot: Snapshot, layout: Layout, protection: Protection
) -> MayTry:
    """To follow all that flows into an effect takes seconds, and rules out most of some projects.

    So where the confinement refuses every effect, only the functions that make such a call are left alone.
    """
    if protection.is_complete:
        of_file = cache(
            lambda path: finder.find(replace(snapshot, files={path: snapshot.files[path]}), layout)
        )

        def makes_no_call(suspect: Suspect, tests: Iterable[Declared]) -> bool:
            path, span = suspect.gap.path, suspect.step.function.whole
            return of_file(path).allow(path, span, snapshot.text(path)[span.start : span.end])

        return makes_no_call

    effects = await asyncio.to_thread(finder.find, snapshot, layout)

    def is_far_from_effects(suspect: Suspect, tests: Iterable[Declared]) -> bool:
        alteration = suspect.alteration
        return effects.allow(suspect.gap.path, alteration.span, alteration.text) and not any(
            effects.lie_in_test(each.path or "", each.test.name.rpartition("::")[2]) for each in tests
        )

    return is_far_from_effects
