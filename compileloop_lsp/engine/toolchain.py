"""One project's build tool, together with the support for its language."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.builds.libraries.finder import Finder
from compileloop_lsp.builds.mirror import MirrorPool
from compileloop_lsp.builds.service import BuildService, Selection
from compileloop_lsp.builds.tool import BuildContext
from compileloop_lsp.core.build_edits import BuildEdit
from compileloop_lsp.core.causes import with_conflicts_named
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.errors import InfrastructureError, PatchError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.libraries import Remedy
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import Checking, Mirrors, Proposer, Tests
from compileloop_lsp.core.report import Outcome, Problem, Report
from compileloop_lsp.core.roles import grammars_in
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.discovery import build_tool_of
from compileloop_lsp.engine.registry import BUILD_TOOLS
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.languages.support import LanguageContext
from compileloop_lsp.loop.formatting import Formatting
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.secret_origins import hiding_secrets, secrets_of

_FORMATS_KEPT = 8


class Toolchain:
    def __init__(
        self,
        root: Path,
        settings: Settings,
        executor: Machine,
        mirrors: Mirrors,
        time_limit: Callable[[], float],
        note: Callable[[str], None] = lambda message: None,
    ) -> None:
        kind = build_tool_of(root, settings)
        self._tool = tool = kind(BuildContext(root, executor, mirrors, time_limit), settings)
        self.builds = BuildService(root, self, executor, tool.store("builds"))
        again = Checking(self.builds.check_again)
        save_mirrors = MirrorPool(root, travels=not executor.shares_disk, series="saves")
        gap_mirrors = MirrorPool(root, travels=not executor.shares_disk, series="gaps")
        context = LanguageContext(
            executor, mirrors, again, settings.search_timeout, note, save_mirrors, gap_mirrors
        )
        self._settings, self.protection = settings, executor.protection
        self._support = support = BUILD_TOOLS[kind](tool, context)
        self.source_suffix, self.is_input = tool.source_suffix, tool.tree.is_input
        self.read, self.forget, self.stored_layout = tool.read, tool.forget, tool.description.layout
        self.settings_key, self.stored_stamps = tool.description.key, tool.description.stamps
        self.language, self.screen_name = support.language, support.screen_name
        self.mend, self.locate, self.rejects_bom = (
            support.rules.mend,
            support.search.locate,
            support.rejects_bom,
        )
        self.lenient_settings, self.build_files = tool.lenient_settings, tool.build_files
        self.uses, self.record, self.running_port = support.uses, support.record, tool.running_port
        self.finder, self.on_save, self.code_lines = support.finder, support.on_save, support.code_lines
        self.alterer = support.alterer
        self.warm_up, self.upgrade_behind = support.warm_up, support.upgrade_behind
        # How the paths end that choose the libraries.
        self.library_files = tuple(e for e in tool.build_files if support.compares_libraries and e != ".jar")
        self.missing_class, self.library_class = support.missing_class, support.library_class
        self._formats: dict[object, Patch] = {}
        self.files = tool.files
        self._libraries = tool.files and Finder(tool.files, tool.build_files)

    async def aclose(self) -> None:
        async with aclosing(self._tool), aclosing(self._support):
            await self.builds.aclose()
            await self.on_save.aclose()

    @property
    def tests_are_slow(self) -> bool:
        return self._tool.times.are_slow()

    @property
    def test_seconds(self) -> float:
        """How long all tests took, as far as that was seen."""
        return self._tool.times.total

    def limit_search(self, seconds: float) -> None:
        self._support.search.seconds = seconds

    def proposers(self, *, quick: bool) -> list[Proposer]:
        """The built-in ones. With `quick`, only those that take no time to speak of."""
        return (
            [self._support.rules] if quick else [Formatting(self), self._support.rules, self._support.search]
        )

    async def describe(self, snapshot: Snapshot) -> Layout | None:
        """The layout without a build, or None if only a build can tell. May run code of the project."""
        description = self._tool.description
        if (layout := description.layout(snapshot)) or description.needs_a_build(snapshot):
            return layout
        with suppress(InfrastructureError):  # the build reports the same cause
            described = _with_grammars(await self._tool.describe(snapshot))
            return described.layout if description.remember(described) else None
        return None

    async def libraries_of(self, other: Snapshot) -> Layout | None:
        """The layout of another state than the user's, which is not kept. Only its class paths are sure."""
        if other.altered and not await self.builds.confines():
            return None
        with suppress(InfrastructureError):
            layout = (await self._tool.describe(other)).layout
            return layout if layout.modules else None
        return None

    @hiding_secrets
    async def check(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        report = _with_grammars(await self._tool.check(snapshot, tests, progress))
        self.remember(report)
        return await self._refined(report)

    @hiding_secrets
    async def check_only(
        self,
        snapshot: Snapshot,
        only: Selection,
        tests: Tests,
        progress: Callable[[str], None] = lambda step: None,
    ) -> Report:
        """With a tool of its own, so that no module's result is kept."""
        kind, settings = type(self._tool), self._settings
        changes = kind.only(settings, only) if isinstance(only, str) else kind.only_these(settings, only)
        async with aclosing(self._tool.narrowed(settings.model_copy(update=changes))) as tool:
            return await self._refined(await tool.check(snapshot, tests, progress))

    def remember(self, report: Report) -> None:
        self._tool.description.remember(report)

    async def _refined(self, report: Report) -> Report:
        report = await self._support.refine(report)
        self._note_disagreement()
        return replace(report, problems=with_conflicts_named(report.problems, report.snapshot))

    async def compile(self, snapshot: Snapshot, layout: Layout) -> tuple[Problem, ...] | None:
        """None if it cannot tell, as when the layout's generated sources are those of another grammar."""
        if layout.modules and grammars_in(snapshot) != layout.grammars:
            return None
        problems = await self._support.compile(snapshot, layout)
        self._note_disagreement()
        return problems and secrets_of(snapshot, layout).in_problems(with_conflicts_named(problems, snapshot))

    @hiding_secrets
    async def compile_ahead(self, snapshot: Snapshot, layout: Layout, paths: Sequence[str]) -> Report | None:
        """For the first squiggles. None if it finds no error, which says nothing of the other files."""
        problems = await self._support.compile_ahead(snapshot, layout, paths)
        has_errors = any(problem.is_error for problem in problems)
        return (
            Report(snapshot, Outcome.FAILED, problems, layout=layout, ran_tests=False) if has_errors else None
        )

    async def remedy_for(self, problem: Problem, change: UserChange) -> Remedy | None:
        missing = self.missing_class(problem, change.now, change.layout)
        return (
            await asyncio.to_thread(self._libraries.find, missing, change)
            if missing and self._libraries
            else None
        )

    def declared_libraries(self, snapshot: Snapshot) -> Mapping[str, str]:
        return self._tool.files.declared(snapshot) if self._tool.files else {}

    def with_dependencies(
        self, snapshot: Snapshot, layout: Layout, dependencies: Iterable[BuildEdit]
    ) -> Patch:
        if not self._tool.files:
            raise PatchError(f"no dependency can be added to a {self._tool.name} project")
        return self._tool.files.with_dependencies(snapshot, layout, dependencies)

    @hiding_secrets
    async def format(self, snapshot: Snapshot, layout: Layout, paths: Sequence[str]) -> Patch:
        """Remembered, so that the click on a prepared repair finds its build."""
        if (known := self._formats.get(key := (snapshot.id, *paths))) is not None:
            return known
        formatters = list(dict.fromkeys(filter(None, map(layout.formatter_of, paths))))
        # Confined even on the user's own text: they did not ask for this step of their build.
        texts = await self._tool.format(replace(snapshot, altered=True), formatters, paths)
        patch = Patch.from_texts(snapshot, texts)
        self._formats = dict([*self._formats.items(), (key, patch)][-_FORMATS_KEPT:])
        return patch

    def _note_disagreement(self) -> None:
        if self._support.disagrees:
            self._tool.description.distrust()


def _with_grammars(report: Report) -> Report:
    grammars = grammars_in(report.snapshot)
    return replace(report, layout=replace(report.layout, grammars=grammars)) if grammars else report
