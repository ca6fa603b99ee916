"""One search: try edits in order of likelihood until no better patch is to be expected."""

import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from compileloop_lsp.core.runner import Line
from compileloop_lsp.core.text import plural
from compileloop_lsp.search.agenda import Agenda
from compileloop_lsp.search.edits import Edits, Variant
from compileloop_lsp.search.intent import Finding, Pass, Searched, findings
from compileloop_lsp.search.judge import Judge

_Overlay = TypeVar("_Overlay")

_FIRST_WAVE = 60
_LARGEST_WAVE = 400
_MOST_EDITS = 1500  # a count, so that a busy machine gives the same answer
# Edits rarer than this pass by accident more often than they fix anything.
LEAST_LIKELIHOOD = 0.003
# After a pass, the search goes on to edits this much less likely, but not for ever.
_RIVAL_SHARE = 0.25
_MOST_AFTER_A_PASS = 200
# If tests still fail in the same method, there is either a second bug or a better patch: look much further.
_PARTIAL_SHARE = 0.03
_MOST_KEPT = 4
_PROGRESS_SECONDS = 1.0


@dataclass
class Search(Generic[_Overlay]):
    agenda: Agenda
    edits: Edits[_Overlay]
    judge: Judge[_Overlay]
    progress: Callable[[str], None]
    tried: int = 0
    passes: dict[Pass, Variant[_Overlay]] = field(default_factory=dict)
    _last_chance: int = _MOST_EDITS
    is_finished: bool = False
    _shown: float = 0.0

    async def run(self) -> None:
        """It may be cancelled at any time: `passes` holds what was found so far."""
        size = _FIRST_WAVE
        while wave := await self.agenda.take(
            min(size, self._last_chance - self.tried), floor_after(self.passes)
        ):
            async for variant in self.edits.variants(wave):
                if variant.mutation.likelihood > floor_after(self.passes):
                    await self._try(variant)
            size = min(2 * size, _LARGEST_WAVE)
        self.is_finished = True

    def best(self, blamed: Collection[Line]) -> list[tuple[Variant[_Overlay], Finding]]:
        best = findings(Searched(list(self.passes), blamed, self.is_finished))[:_MOST_KEPT]
        return [(self.passes[finding.found], finding) for finding in best]

    async def _try(self, variant: Variant[_Overlay]) -> None:
        merit = await self.judge.judge(variant)
        self.tried += 1
        self.agenda.learn(
            variant.mutation, self.judge.trials[-1], is_enough=bool(merit and not merit.unexplained)
        )
        if merit:
            self.passes[Pass(variant.mutation, merit)] = variant
            if not merit.unexplained:
                self._last_chance = min(self._last_chance, self.tried + _MOST_AFTER_A_PASS)
        if time.monotonic() - self._shown > _PROGRESS_SECONDS:
            self._shown = time.monotonic()
            self.progress(f"Searching: {plural(self.tried, 'edit')} tried, {len(self.passes)} passing")


def floor_after(passes: Iterable[Pass]) -> float:
    """The likelihood below which no edit is worth trying."""
    shares = (p.merit.score * (_PARTIAL_SHARE if p.merit.unexplained else _RIVAL_SHARE) for p in passes)
    return max((LEAST_LIKELIHOOD, *shares))
