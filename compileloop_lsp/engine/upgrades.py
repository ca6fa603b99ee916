"""Adds the libraries to the user's change, and has compile errors say which upgrade is behind them."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.builds.git import with_files_of
from compileloop_lsp.core.change import CauseOf, UserChange
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Category, Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.history import History
from compileloop_lsp.engine.toolchain import Toolchain


class Upgrades:
    def __init__(self, root: Path, tools: Toolchain, history: History) -> None:
        self._root, self._tools, self._history = root, tools, history
        self._layouts: dict[tuple[str, ...], Layout] = {}  # of commits, by the digests of their build files
        self._cause_of: CauseOf | None = None  # as of the last look
        self._last: tuple[Report, UserChange | None] | None = None

    async def look_at(self, report: Report) -> Report:
        """Finds out what is behind the compile errors of the user's own code, and returns them explained."""
        if not self._compares(report):
            self._cause_of = self._last = None
            return report
        last = self._last[0] if self._last else None
        if not last or last.snapshot.id != report.snapshot.id or last.layout is not report.layout:
            self._cause_of, change = await self._compare(report)
            self._last = report, change
        return self.explained(report)

    async def change_behind(self, report: Report) -> UserChange | None:
        """As the history has it. After `look_at`, it has a commit's libraries too if those explain an error."""
        is_current = self._last and self._last[0].snapshot.id == report.snapshot.id
        if self._last and is_current and self._last[1]:
            return self._last[1]
        change = await self._history.change_behind(report)
        if not change or change.layout_before:
            return change
        return replace(change, before=await self._with_build_files_of("HEAD", change))

    async def _with_build_files_of(self, commit: str, change: UserChange) -> Snapshot:
        if not (files := self._build_files(change)):
            return change.before
        return await asyncio.to_thread(with_files_of, self._root, commit, change.before, files)

    def _build_files(self, change: UserChange) -> list[str]:
        return [path for path in change.now.files if path.endswith(self._tools.library_files)]

    def explained(self, report: Report) -> Report:
        """By what the last look found, which is quick enough for each keystroke."""

        def told(problem: Problem) -> Problem:
            is_open = problem.category is Category.COMPILE and not problem.upgrade
            cause = self._cause_of(problem, report.snapshot) if self._cause_of and is_open else ""
            return (
                replace(problem, message=f"{problem.message}\n{cause}", upgrade=cause) if cause else problem
            )

        problems = tuple(map(told, report.problems))
        return report if problems == report.problems else replace(report, problems=problems)

    def _compares(self, report: Report) -> bool:
        return bool(self._tools.library_files and report.layout.modules and _compile_errors(report))

    async def _compare(self, report: Report) -> tuple[CauseOf | None, UserChange | None]:
        now = report.snapshot
        change = await self._history.change_behind(report) or UserChange(now, now, report.layout)
        async for older in self._with_committed_libraries(change):
            cause_of = await self._tools.upgrade_behind(older, report)
            if cause_of and any(cause_of(error, now) for error in _compile_errors(report)):
                return cause_of, older
        return await self._tools.upgrade_behind(change, report), None

    async def _with_committed_libraries(self, change: UserChange) -> AsyncIterator[UserChange]:
        """HEAD's. With nothing uncommitted, HEAD may be the upgrade itself, as on a bot's branch."""
        if change.layout_before:
            return
        files = self._build_files(change)
        for commit in ("HEAD",) if change.paths else ("HEAD", "HEAD^"):
            before = await self._with_build_files_of(commit, change)
            key = tuple(before.files[path].digest for path in files if path in before.files)
            if key != tuple(change.now.files[path].digest for path in files if path in before.files):
                if layout := self._layouts.get(key) or await self._tools.libraries_of(before):
                    self._layouts = {key: layout}
                    yield replace(change, before=before, layout_before=layout)
                return


def _compile_errors(report: Report) -> list[Problem]:
    return [error for error in report.errors if error.category is Category.COMPILE]
