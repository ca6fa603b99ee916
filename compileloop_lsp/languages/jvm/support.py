"""Java: the warm compiler, the rules and the search."""

from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace

from compileloop_lsp.core.calls import Recording
from compileloop_lsp.core.change import CauseOf, UserChange
from compileloop_lsp.core.class_file import code_lines
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.libraries import MissingClass
from compileloop_lsp.core.outline import Use
from compileloop_lsp.core.report import Category, Phase, Problem, Report, Stage
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import FileLines
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.library_text import library_class
from compileloop_lsp.languages.jvm.missing import missing_class
from compileloop_lsp.languages.jvm.rules.proposer import RuleProposer
from compileloop_lsp.languages.jvm.runner.finder import JavaTestFinder
from compileloop_lsp.languages.jvm.runner.on_save import FailureReader, JvmSaveRunner
from compileloop_lsp.languages.jvm.runner.recorder import Recorder
from compileloop_lsp.languages.jvm.runner.resident import ResidentJvms
from compileloop_lsp.languages.jvm.runner.worker import JvmRunners
from compileloop_lsp.languages.jvm.search.edits import java_search
from compileloop_lsp.languages.jvm.search.overlays import java_alterer
from compileloop_lsp.languages.jvm.service import CompilerError
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.jvm.upgrades.reading import read_upgrade
from compileloop_lsp.languages.support import LanguageContext, LanguageSupport


class JavaSupport(LanguageSupport):
    language = Java()
    screen_name = "javac"
    rejects_bom = True
    compares_libraries = True

    def __init__(self, context: LanguageContext, read_failures: FailureReader) -> None:
        self._compiler = Compiler(context.executor, context.note)
        self.rules = RuleProposer(self._compiler)
        self._recorder = Recorder(self._compiler, context.executor, context.gap_mirrors)
        self.finder = JavaTestFinder()
        self.on_save = JvmSaveRunner(self._compiler, context.executor, context.save_mirrors, read_failures)
        self.search = java_search(
            self._compiler, context.executor, context.mirrors, context.checker, context.search_seconds
        )
        # Not those of the tests on save: altered code may spoil one.
        self._jvms = ResidentJvms(context.executor, are_spare=True)
        self.alterer = java_alterer(
            JvmRunners(self._compiler, context.executor, context.gap_mirrors, self._jvms)
        )

    @property
    def disagrees(self) -> bool:
        return self._compiler.disagrees

    async def warm_up(self) -> None:
        await self._compiler.start()

    async def refine(self, report: Report) -> Report:
        report = await self._compiler.refine(report)
        # A formatter or style check that runs before javac fails on a syntax error, and seldom says where.
        failed = (error.module for error in report.errors if error.category is Category.BUILD)
        stopped = {name for name in failed if name and report.phases.get(name) is Phase.NOT_REACHED}
        found = await self._compiler.compile(report.snapshot, report.layout) if stopped else None
        # Only these are certain: a type may be missing because the plugin that generates it has not run.
        syntax = [p for p in found or () if p.is_error and p.stage is Stage.SYNTAX and p.module in stopped]
        return replace(report, problems=(*syntax, *report.problems)) if syntax else report

    async def compile(self, snapshot: Snapshot, layout: Layout) -> tuple[Problem, ...] | None:
        return await self._compiler.compile(snapshot, layout)

    async def compile_ahead(
        self, snapshot: Snapshot, layout: Layout, paths: Sequence[str]
    ) -> tuple[Problem, ...]:
        return await self._compiler.compile_ahead(snapshot, layout, paths)

    async def code_lines(self, snapshot: Snapshot, layout: Layout) -> FileLines:
        output, lines = await self._compiler.bytecode(snapshot, layout), dict[str, set[int]]()
        for module in layout.modules:
            for name, data in output.classes_of(module, test=False).items():
                file, own = code_lines(data)
                folders = name.split(".")[:-1]
                paths = {"/".join(filter(None, [root, *folders, file])) for root in module.main.roots}
                for path in paths & snapshot.files.keys():
                    lines.setdefault(path, set()).update(own)
        return lines

    async def uses(
        self, snapshot: Snapshot, layout: Layout, paths: Sequence[str]
    ) -> Mapping[str, Sequence[Use]]:
        try:
            return await self._compiler.uses(snapshot, layout, paths)
        except CompilerError:
            return {}

    async def library_class(self, layout: Layout, name: str) -> str:
        return await library_class(self._compiler, layout, name)

    async def record(self, report: Report, seed: int | None = None) -> Recording:
        return await self._recorder.record(report, seed)

    async def upgrade_behind(self, change: UserChange, report: Report) -> CauseOf | None:
        try:
            # The build stops at the main code, and the fast check will also show the errors in tests.
            further = (
                await self._compiler.compile(report.snapshot, report.layout) if change.dependencies else None
            )
            return (await read_upgrade(self._compiler, change, [*report.errors, *(further or ())])).cause_of
        except CompilerError:
            return None

    def missing_class(self, problem: Problem, snapshot: Snapshot, layout: Layout) -> MissingClass | None:
        return missing_class(problem, snapshot, layout)

    async def aclose(self) -> None:
        async with aclosing(self._compiler):
            await self._jvms.aclose()
