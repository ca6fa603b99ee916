"""The user's own code: its settings, its layout, its builds, and what they have shown so far."""

import asyncio
import os
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.builds.generator_inputs import sources_behind
from compileloop_lsp.builds.mirror import MirrorPool
from compileloop_lsp.builds.waiting import was_held_back, with_waiting
from compileloop_lsp.core.candidate import Assignment
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.compare import as_a_build_sees
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.libraries import Remedy
from compileloop_lsp.core.protocols import Executor, Tests
from compileloop_lsp.core.report import Category, Outcome, Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.affected.service import TestService
from compileloop_lsp.engine.executors import executor_for
from compileloop_lsp.engine.gaps.finder import GapFinder
from compileloop_lsp.engine.gaps.line_facts import LineFactsService
from compileloop_lsp.engine.history import History
from compileloop_lsp.engine.remedies import Remedies
from compileloop_lsp.engine.scheduler import is_awaited
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.engine.toolchain import Toolchain
from compileloop_lsp.engine.upgrades import Upgrades
from compileloop_lsp.models.endpoint import known_keys
from compileloop_lsp.models.settings import ModelSettings
from compileloop_lsp.runs.last_tests import LastTests
from compileloop_lsp.system.stamps import still_holds

DEFAULT_TIMEOUT = 300.0
_PATIENT_TIMEOUT = 1800.0
# These are read each time that they are needed. Any other is taken to be part of the toolchain.
_CHANGEABLE_SETTINGS = {
    *ModelSettings.model_fields,
    *("builtin", "allow_test_changes", "max_patch_files", "max_patch_lines", "max_patch_bytes", "timeout"),
    *("build_mode", "check_while_typing", "prepare_repairs", "hide_compile_diagnostics"),
    *("keep_records_days", "tests_on_save", "enable_python", "search_timeout"),
    *("guess", "update_expectations", "allow_build_changes"),
    *("accept", "agent", "test_gaps", "affected", "watch"),
}


class Codebase:
    def __init__(
        self, root: Path, settings: Settings, executor: Executor | None, note: Callable[[str], None]
    ) -> None:
        self.root, self.settings = root, settings
        machine = executor_for(root, settings, executor)
        mirrors = MirrorPool(root, travels=not machine.shares_disk)
        self.tools = Toolchain(root, settings, machine, mirrors, self.time_limit, note)
        self.builds = self.tools.builds
        self.layout = self._no_layout = Layout(source_suffix=self.tools.source_suffix)  # the last known
        self.tests = TestService(self)
        self.gaps = GapFinder(root, self.tools, self.tests)
        self.line_facts = LineFactsService(self.tools, self.tests)
        self.remedies = Remedies(self._remedy_for)
        self._last_tests = LastTests(root)
        self._history = History(root)
        self._upgrades = Upgrades(root, self.tools, self._history)
        self._longest_build = 0.0
        self._all_tests_ran = False
        self._laid_out_by: Report | None = None

    def configure(self, settings: Settings) -> bool:
        """Take over new settings, unless they affect how builds run."""
        if _for_builds(settings) != _for_builds(self.settings):
            return False
        self.settings = settings
        self.tools.limit_search(settings.search_timeout)
        return True

    @property
    def tests_unasked(self) -> bool:
        """Whether all tests may run when nobody asked for them."""
        mode = self.settings.build_mode
        return mode == "all" or (mode == "quick" and not self.tools.tests_are_slow)

    def time_limit(self) -> float:
        # Slow tests are cut short unless somebody asks, so we may not have seen how long they take.
        # Nor those that waited for the user's agreement, and they must have time to clean up.
        is_patient = self.tools.tests_are_slow or (not self._all_tests_ran and self.builds.is_agreed())
        least = _PATIENT_TIMEOUT if is_patient else DEFAULT_TIMEOUT
        return self.settings.timeout or max(least, 3 * self._longest_build, 3 * self.tools.test_seconds)

    def is_source(self, path: str) -> bool:
        """Not so a generated file, or a library that is installed in the project's folder."""
        return path.endswith(self.tools.source_suffix) and self.tools.is_input(path)

    def stubs(self, snapshot: Snapshot, path: str) -> list[Assignment]:
        """The functions of a file that wait to be implemented."""
        is_source = path in snapshot.files and path.endswith(self.tools.source_suffix)
        members = self.tools.language.stubs(snapshot.text(path)) if is_source else []
        return [Assignment(path, member.name, member.span) for member in members]

    async def snapshot(self) -> Snapshot:
        """The project as it is on disk."""
        disk = await asyncio.to_thread(self.tools.read)
        self.layout = self.layout if self.layout.modules else self.tools.stored_layout(disk) or self.layout
        self.tests.read(disk)
        return disk

    async def build(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        """The real build of the user's own code, on request."""
        return await self._learn_from(await self.builds.check(snapshot, tests, progress))

    async def build_unasked(
        self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]
    ) -> Report:
        return await self._learn_from(await self.builds.check_unasked(snapshot, tests, progress))

    async def build_other(self, snapshot: Snapshot, progress: Callable[[str], None]) -> Report:
        """The real build of a patch or a commit, which says nothing of the user's own code."""
        is_commit = not snapshot.altered and snapshot.id != self.tests.saved.id
        if is_commit:
            return await self.builds.check_base(snapshot, progress)
        return await self.builds.check(snapshot, Tests.ALL, progress)

    async def describe(self, snapshot: Snapshot) -> None:
        """Learn the layout without a build."""
        was_stored = self.tools.stored_layout(snapshot)
        layout = await self.tools.describe(snapshot)
        self.layout = layout or self.layout
        if layout and not was_stored:
            self.tests.described(snapshot)

    async def compile(self, snapshot: Snapshot, built: Report | None) -> Report | None:
        """The fast check's word on the sources. None if none was edited since the build, or it cannot tell."""
        suffix = self.tools.source_suffix
        if built and not any(p.endswith(suffix) for p in snapshot.paths_differing_from(built.snapshot)):
            return None
        layout = self._usable_layout(built)
        if (problems := await self.tools.compile(snapshot, layout)) is None:
            return None
        outcome = Outcome.FAILED if any(problem.is_error for problem in problems) else Outcome.PASSED
        report = Report(snapshot, outcome, problems, layout=layout, tool=self.tools.screen_name)
        log = "\n".join(["Found without a build:", *map(report.describe, report.errors), ""])
        report = self._upgrades.explained(report)
        return replace(report, ran_tests=False, stamps=built.stamps if built else {}, log=log)

    async def follow(self, built: Report) -> None:
        """Have the warm compiler read what was built, so that the next keystroke need not wait for that."""
        await self.tools.compile(built.snapshot, self._usable_layout(built))

    async def locate(self, report: Report) -> Report:
        """`report` with the suspect lines of its failing tests."""
        if not any(error.test for error in report.errors):
            return report
        change = await self._history.change_behind(report)
        async with self.builds.turn(background=not is_awaited()):
            return await self.tools.locate(report, change.before if change else None)

    async def change_behind(self, now: Snapshot, problems: tuple[Problem, ...] = ()) -> UserChange | None:
        """The user's change since the last good state. With failing tests, that is one in which they passed."""
        return await self._history.change_behind(Report(now, Outcome.FAILED, problems, layout=self.layout))

    def known_baseline(self, snapshot: Snapshot, findings: Report | None) -> Report | None:
        """What a repair of `snapshot` can start from without a build. `findings` are the editor's, of that text."""
        if (known := self.builds.known(snapshot, Tests.ALL)) or not findings:
            return known
        findings = as_a_build_sees(findings) if findings.tool == self.tools.screen_name else findings
        if not findings.layout.modules or not all(error.is_repairable for error in findings.errors):
            return None
        # The fast check sees past errors that stop the build. With one kind in one place, the two agree.
        compile_errors = (error for error in findings.errors if error.category is Category.COMPILE)
        kinds = {(e.module, findings.layout.is_test(e.path or ""), e.stage) for e in compile_errors}
        return findings if len(kinds) == 1 or findings.outcome is Outcome.TIMED_OUT else None

    async def rest(self) -> None:
        """End the resident processes, unless a build runs. They start again when needed."""
        if not self.builds.is_building:
            await self.aclose()

    async def aclose(self) -> None:
        async with aclosing(self.tools):
            await self.tests.keep()

    async def _learn_from(self, report: Report) -> Report:
        """`report` is of a build of the user's own code."""
        if report.layout.modules and not _tells_less(report, self._laid_out_by):
            self.layout, self._laid_out_by = report.layout, report
        self.tests.built(report)
        if report.outcome is Outcome.TIMED_OUT:
            return report
        certain = with_waiting(report)
        self._last_tests.remember(certain)
        self._longest_build = max(self._longest_build, report.seconds)
        self._all_tests_ran |= report.tested_everything and not was_held_back(report)
        await self._history.remember(certain)
        return await self._upgrades.look_at(report)

    async def _remedy_for(self, problem: Problem, now: Snapshot) -> Remedy | None:
        """The dependency that a repair would add for `problem`."""
        if not self.tools.missing_class(problem, now, self.layout):
            return None
        change = await self.change_behind(now)
        return await self.tools.remedy_for(problem, change or UserChange(now, now, self.layout))

    def _usable_layout(self, built: Report | None) -> Layout:
        """Without its dependencies every import would be an error, so then only the syntax is checked."""
        is_incomplete = built and any(error.category is Category.DEPENDENCY for error in built.errors)
        return self._no_layout if is_incomplete else self.layout


def _tells_less(report: Report, earlier: Report | None) -> bool:
    """A build that stops at a typo has not made all resources and sources, and those of the one before still hold."""
    if not earlier or not report.errors or not _made(report.layout) < _made(earlier.layout):
        return False
    changed, layout = report.snapshot.paths_differing_from(earlier.snapshot), earlier.layout
    are_sources = all(path.endswith(layout.source_suffix) for path in changed)
    return (
        are_sources
        and still_holds(earlier)
        and set(changed).isdisjoint(sources_behind(layout, earlier.snapshot))
    )


def _made(layout: Layout) -> set[str]:
    """The names of what its build got as far as: files, and whole modules."""
    names = {module.name for module in layout.modules if module.is_complete}
    for module in layout.modules:
        setup = module.test_setup
        names.update(setup.built_resources, setup.runtime, module.main.generated, module.test.generated)
    return names


def _for_builds(settings: Settings) -> object:
    """Builds must not see a key that the environment holds, so which one that is counts too."""
    keys = [key for key in known_keys(settings) if any(key in value for value in os.environ.values())]
    return settings.model_dump(exclude=_CHANGEABLE_SETTINGS), keys
