"""The edits for one failure, likeliest first."""

import asyncio
import heapq
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import count

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.runner import Line
from compileloop_lsp.search.combined import at_look_alikes, both
from compileloop_lsp.search.conditions import count_fixed_conditions
from compileloop_lsp.search.edits import Change, Edits, Lead, Mutation, Site
from compileloop_lsp.search.effects import Effects
from compileloop_lsp.search.judge import Trial
from compileloop_lsp.search.ranking import Naturalness
from compileloop_lsp.search.undo import undone_edits

_MOST_LINES = 400
_MOST_LEADS = 6
_MOST_PARTNERS = 30


class Agenda:
    def __init__(
        self,
        task: Task,
        scores: Mapping[Line, float],
        language: Language,
        edits: Edits[object],
        effects: Effects,
    ) -> None:
        self._task, self._language, self._edits, self._effects = task, language, edits, effects
        self._scores: dict[str, dict[int, float]] = {}
        for (path, line), score in list(scores.items())[:_MOST_LINES]:
            if not task.snapshot.files[path].linked:
                self._scores.setdefault(path, {})[line] = score
        self._naturalness = Naturalness(map(task.snapshot.text, {*self._scores, *edits.style}))
        self.held_back = 0  # edits that might have decided an effect
        self._order = count()
        # Files to open, sites to edit, and edits to try.
        self._heap: list[tuple[float, int, str, Site | Mutation | None]] = []
        self._seen: set[tuple[str, int, int, str]] = set()
        self._suspicion: dict[Mutation, float] = {}  # for those that edit one place
        self._waiting = defaultdict[Line, list[tuple[Change, float]]](list)
        self._deciding: set[Line] = set()
        self._halves: list[Mutation] = []  # tried, and not enough for the failing test
        self._leads: list[Mutation] = []  # those of them under which it got further
        self._tokens = cache(
            lambda p: [t for t in language.tokens(task.snapshot.text(p)) if not t.is_comment]
        )
        for path, own in self._scores.items():
            self._push(max(own.values()), path, None)

    async def take(self, most: int, floor: float) -> list[Mutation]:
        """The next edits whose likelihood is above `floor`."""
        self._add_pairs()
        taken: list[Mutation] = []
        while self._heap and len(taken) < most and -self._heap[0][0] > floor:
            priority, _, path, item = heapq.heappop(self._heap)
            if item is None:
                await self._open(path)
            elif isinstance(item, Site):
                await asyncio.sleep(0)  # the editor's requests come first
                for change in item.changes():
                    self._add(path, change, -priority)
            elif self._effects.allow(path, item.change.span, item.change.text):
                taken.append(item)
            else:
                self.held_back += 1
        return taken

    def learn(self, mutation: Mutation, trial: Trial, *, is_enough: bool) -> None:
        """Adds what the result of an edit suggests. One that `is_enough` leaves no test of its code failing."""
        if is_enough or not (suspicion := self._suspicion.get(mutation)):
            return
        path = mutation.path
        if trial.passes:
            self._deciding.add(trial.line)
            for change, own in self._waiting.pop(trial.line, ()):
                self._add(path, change, own)
        else:
            self._halves.append(mutation)
        is_telling = trial.passes or trial.gets_further or trial.changes_value
        if is_telling and (everywhere := at_look_alikes(mutation, self._tokens(path))):
            self._add(path, everywhere, suspicion)
        if trial.gets_further and mutation.member and len(self._leads) < _MOST_LEADS:
            self._leads.append(mutation)

    def _add_pairs(self) -> None:
        """Only of edits that are not enough alone, so that neither is there for nothing."""
        for lead in self._leads:
            near = (other for other in self._halves if (other.path, other.member) == (lead.path, lead.member))
            for other in heapq.nlargest(_MOST_PARTNERS, near, key=lambda other: other.likelihood):
                if pair := both(lead, other):
                    self._add(lead.path, pair, self._suspicion[lead])

    async def _open(self, path: str) -> None:
        previous, scores = self._task.change.before, self._scores.pop(path, {})
        changed, suspicion = self._task.change.lines(path), dict(scores)
        for found in await self._edits.sites(path, scores):
            if isinstance(found, Lead):
                self._push(found.suspicion, found.path, None)
                continue
            self._push(1.0 if found.in_constant and found.line in changed else found.suspicion, path, found)
            if found.in_constant:
                suspicion.setdefault(found.line, found.suspicion)
        if path in self._task.change.paths and path in previous.files:
            for change, lines in undone_edits(
                previous.text(path), self._task.snapshot.lines(path), self._language
            ):
                self._add(path, change, max(suspicion.get(line, 0) for line in lines))

    def _add(self, path: str, change: Change, suspicion: float) -> None:
        source, span = self._task.snapshot.lines(path), change.span
        line = path, source.line_of(span.start)
        if change.waits and line not in self._deciding:
            self._waiting[line].append((change, suspicion))
            return
        start = source.span(line[1]).start
        end = max(source.span(source.line_of(span.end)).end, span.end)
        after = source.text[start : span.start] + change.text + source.text[span.end : end]
        before = source.text[start:end]
        if not change.takes_back and count_fixed_conditions(after) > count_fixed_conditions(before):
            return
        if suspicion and (key := (path, start, end, after)) not in self._seen:
            self._seen.add(key)
            naturalness = 1 if change.takes_back else self._naturalness.gain(before, after)
            likelihood = suspicion * change.weight * naturalness
            mutation = Mutation(path, source, self._language.outline(source.text), change, likelihood)
            self._push(likelihood, path, mutation)
            if change.places == 1 and not change.takes_back:
                self._suspicion[mutation] = suspicion

    def _push(self, priority: float, path: str, item: Site | Mutation | None) -> None:
        heapq.heappush(self._heap, (-priority, next(self._order), path, item))
