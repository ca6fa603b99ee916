"""The commonest repair of a test that just broke: one place of the user's change, taken back.

It needs only the failing test in the warm worker, so its cost depends on the change, and not on the suite.
"""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

from compileloop_lsp.core.affected import BUDGET_SECONDS, AffectedTests
from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import TestFinder
from compileloop_lsp.reader.updates import if_intended
from compileloop_lsp.search.edits import Mutation
from compileloop_lsp.search.intent import Evidence, Pass, Searched, findings
from compileloop_lsp.search.location import unwritten
from compileloop_lsp.search.ranking import Behaviour, Merit
from compileloop_lsp.search.undo import undone_edits

_MOST_WAYS = 12  # each costs a compilation. Beyond that the search, which compiles many at once, is quicker
_MOST_OTHER_FAILURES = 10
_UNKNOWN = Behaviour(drift=0, kills_code=False, revives_code=False)


class _Tests(AffectedTests, Protocol):
    def affected(self, snapshot: Snapshot, since: Snapshot | None = None) -> list[TestId]: ...


@dataclass(frozen=True)
class TakeBack:
    """It proposes only what the search would call a repair, and leaves every guess to that.

    That the test fails without the patch, and that no other does with it, is for the loop's check to see.
    """

    tests: _Tests
    language: Language
    finder: TestFinder
    name: str = "search"

    async def propose(self, task: Task) -> AsyncGenerator[Candidate, None]:
        candidate = None
        if task.target.test:
            with suppress(InfrastructureError):  # the search reports the same cause
                candidate = await self._candidate(task, self.finder.function_of(task.target.test))
        if candidate:
            yield candidate

    async def _candidate(self, task: Task, test: TestId) -> Candidate | None:
        ways = list(islice(self._ways_back(task), _MOST_WAYS + 1))
        if not ways or len(ways) > _MOST_WAYS:
            return None
        task.progress("Taking back parts of your change")
        passes = [
            Pass(way, Merit(way.likelihood, _UNKNOWN))
            for way in ways
            if await self._status(test, _patch(way, task).apply(task.snapshot)) is TestStatus.PASSED
        ]
        best = next(iter(findings(Searched(passes, is_finished=False))), None)
        if not best or best.evidence is not Evidence.TAKES_BACK:
            return None
        way = best.found.mutation
        # A stub is no slip: the user has begun to write the method anew.
        if unwritten([way.shown_line], self.language, task.snapshot) or await self._is_not_all(way, task):
            return None
        notes = tuple(filter(None, [if_intended(task.target, task)]))
        # The user's own earlier text needs no formatter.
        return Candidate(_patch(way, task), f"{way.summary} {best.reason}", notes, is_formatted=True)

    def _ways_back(self, task: Task) -> Iterator[Mutation]:
        before, now, seen = task.change.before, task.snapshot, set[tuple[str, str]]()
        for path in filter(task.report.layout.is_main, task.change.paths):
            if path not in before.files or path not in now.files or now.files[path].linked:
                continue
            source = now.lines(path)
            for change, _ in undone_edits(before.text(path), source, self.language):
                way = Mutation(path, source, self.language.outline(source.text), change, change.weight)
                if (path, way.whole_text) not in seen:
                    seen.add((path, way.whole_text))
                    yield way

    async def _status(self, test: TestId, snapshot: Snapshot) -> TestStatus | None:
        """None also if it takes long: a test that was asked for by name is otherwise left to loop for minutes."""
        with suppress(TimeoutError):
            async with asyncio.timeout(BUDGET_SECONDS):
                result = (await self.tests.run(snapshot, [test])).results.get(test)
                return result.status if result else None
        return None

    async def _is_not_all(self, way: Mutation, task: Task) -> bool:
        """Whether a test that runs the same code still fails."""
        patched = _patch(way, task).apply(task.snapshot)
        failing = {self.finder.function_of(error.test) for error in task.report.errors if error.test}
        others = [test for test in self.tests.affected(patched, task.snapshot) if test in failing]
        return bool(others and (await self.tests.run(patched, others[:_MOST_OTHER_FAILURES])).failed)


def _patch(way: Mutation, task: Task) -> Patch:
    return Patch.from_texts(task.snapshot, {way.path: way.whole_text})
