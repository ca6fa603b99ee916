"""Python: the syntax check, the rules and the search."""

from dataclasses import replace

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Outcome, Phase, Problem, Report, Stage
from compileloop_lsp.core.runner import OpenRunner, TextOverlay
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import FileLines, SaveRunner
from compileloop_lsp.languages.python.library_text import library_text
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.languages.python.rules.proposer import RuleProposer
from compileloop_lsp.languages.python.runner.finder import PythonTestFinder, code_lines
from compileloop_lsp.languages.python.search.edits import python_search
from compileloop_lsp.languages.python.search.overlays import python_alterer
from compileloop_lsp.languages.python.syntax import AskNewer, Syntax
from compileloop_lsp.languages.support import LanguageContext, LanguageSupport


class PythonSupport(LanguageSupport):
    language = Python()
    screen_name = "Python"

    def __init__(
        self,
        context: LanguageContext,
        open_runner: OpenRunner[TextOverlay],
        ask_if_newer: AskNewer,
        on_save: SaveRunner,
    ) -> None:
        """The build tool knows the project's interpreter, so it starts the tests and answers for newer syntax."""
        self._ask, self._syntax = ask_if_newer, Syntax(ask_if_newer)
        self.finder, self.on_save = PythonTestFinder(), on_save
        self.rules = RuleProposer(self._syntax)
        self.search = python_search(open_runner, context.executor, context.checker, context.search_seconds)
        self.alterer = python_alterer(open_runner)

    async def refine(self, report: Report) -> Report:
        """A test run meets only the first syntax error on each way, and none in a module that no test imports."""
        seen = {problem.path for problem in report.problems if problem.stage is Stage.SYNTAX}
        unseen = [p for p in await self._syntax.compile(report.snapshot, report.layout) if p.path not in seen]
        if not unseen:
            return report
        return replace(
            report,
            outcome=Outcome.FAILED if report.outcome is Outcome.PASSED else report.outcome,
            problems=(*unseen, *report.problems),
            phases={name: min(phase, Phase.TEST) for name, phase in report.phases.items()},
        )

    async def compile(self, snapshot: Snapshot, layout: Layout) -> tuple[Problem, ...] | None:
        return await self._syntax.compile(snapshot, layout)

    async def library_class(self, layout: Layout, name: str) -> str:
        return await library_text(self._ask, self.language, name)

    async def code_lines(self, snapshot: Snapshot, layout: Layout) -> FileLines:
        return {path: code_lines(snapshot.text(path)) for path in filter(layout.is_main, snapshot.files)}
