"""Proposes repairs from the built-in rules for Python."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress

from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Problem, Report, Stage
from compileloop_lsp.core.rules import behind
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.python.rules.choices import candidate_of
from compileloop_lsp.languages.python.rules.library import Library
from compileloop_lsp.languages.python.rules.names import missing_imports, name_fixes
from compileloop_lsp.languages.python.rules.punctuation import syntax_fixes
from compileloop_lsp.languages.python.rules.rewrite import Rewrite
from compileloop_lsp.languages.python.syntax import Syntax

_MOST_FIXES = 5
_MOST_CANDIDATES = 12
_SMALL_COST = 2.0


class RuleProposer:
    name = "rule"

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax

    async def propose(self, task: Task) -> AsyncGenerator[Candidate, None]:
        waiting = await self._fixes(task.target, task.snapshot, task)
        # One that may not be made comes last, only so that the user hears of it.
        waiting.sort(key=lambda fix: not all(map(task.may_edit, fix.texts)))
        likelier: list[Candidate] = []  # that only the tests can confirm, or rule out
        for _ in range(_MOST_CANDIDATES):
            if not waiting:
                return
            fix, tried = waiting.pop(0), len(task.attempts)
            candidate = candidate_of(fix, task.snapshot)
            yield behind(likelier, candidate)
            if fix.picks:
                likelier.append(candidate)
            # Python stops at the first error, so only a run shows the one behind it.
            after = task.attempts[-1].report if len(task.attempts) > tried else None
            if after and (uncovered := _uncovered(task, after)):
                further = await self._fixes(uncovered, after.snapshot, task)
                waiting[:0] = [fix.then(more) for more in further[:2] if all(map(task.may_edit, more.texts))]

    async def mend(self, task: Task, patch: Patch) -> Patch:
        """`patch` with the punctuation and the imports that it forgot."""
        texts = {}
        for change in patch.changes:
            text = change.after
            async for fix in syntax_fixes(change.path, text, self._syntax):
                text = fix.texts[change.path] if fix.cost <= _SMALL_COST and not fix.picks else text
                break
            library = Library(task.snapshot, task.report.layout)
            before = "" if task.target.code == "NameError" else change.before or ""
            texts[change.path] = await asyncio.to_thread(missing_imports, change.path, text, before, library)
        with suppress(PatchError):
            fixed = Patch.from_texts(task.snapshot, texts)
            fixed.apply(task.snapshot)
            return fixed
        return patch

    async def _fixes(self, problem: Problem, snapshot: Snapshot, task: Task) -> list[Rewrite]:
        if problem.category is Category.COMPILE and problem.stage is Stage.SYNTAX and problem.path:
            fixes = []
            earlier = task.previous.text_or_empty(problem.path) if task.previous else ""
            async for fix in syntax_fixes(problem.path, snapshot.text(problem.path), self._syntax, earlier):
                fixes.append(fix)
                if len(fixes) == _MOST_FIXES:
                    break
            return fixes
        fixes = await asyncio.to_thread(name_fixes, problem, snapshot, task.report.layout)
        return [fix for fix in fixes if Patch.from_texts(snapshot, fix.texts)][:_MOST_FIXES]


def _uncovered(task: Task, after: Report) -> Problem | None:
    """The error that now stands where the target stood."""
    old = {error.headline for error in task.report.errors}
    same_kind = (e for e in after.errors if e.is_repairable and e.test == task.target.test)
    return next((error for error in same_kind if error.headline not in old), None)
