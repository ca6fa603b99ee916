"""The tools that tell how much the tests are worth, and what they do on a line."""

from typing import Annotated

from pydantic import Field

from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.text import plural
from compileloop_lsp.engine.asked_tests import ready
from compileloop_lsp.engine.gaps_asked import find_gaps, source_named
from compileloop_lsp.engine.questions import Question
from compileloop_lsp.mcp.answers import Answer
from compileloop_lsp.mcp.projects import Folder, Projects, Tool

File = Annotated[str, Field(description="A main source, from the project's folder.")]
LineNumber = Annotated[int, Field(ge=1, description="From 1.")]
_MOST_NAMED = 30


class LineAnswer(Answer):
    tests: list[str] = Field(default_factory=list)
    failing: list[str] = Field(default_factory=list)
    values: dict[str, str] = Field(default_factory=dict)  # by expression


def tools(projects: Projects) -> list[Tool]:
    async def test_gaps(project: Folder = None, base: str | None = None, file: str | None = None) -> Answer:
        """What the tests would miss in the lines changed since the commit `base` (default HEAD), or in a whole `file`.

        Each gap is a line that no test runs, or a small edit that no test notices. Close it with a test.
        """

        async def work(question: Question) -> Answer:
            found = await find_gaps(question.project, base, [file] if file else [], question.listener)
            return Answer(status=found.status, summary=found.message, gaps=found.gaps, notes=found.notes)

        return await projects.ask(project, ("gaps", base, file), work)

    async def tests_covering(file: File, line: LineNumber, project: Folder = None) -> LineAnswer:
        """The tests that run a line: the failing ones first, then the quickest."""

        async def work(question: Question) -> LineAnswer:
            path = await _source(question, file)
            covering = await question.project.line_facts.tests_covering(question.snapshot, path, line - 1)
            tests, unknown = covering.tests, covering.unknown
            return LineAnswer(
                status="COVERED" if tests else "UNKNOWN" if unknown else "NOT_COVERED",
                summary=f"{path}:{line} is run by {plural(len(tests), 'test')}.",
                tests=[str(test) for test in tests[:_MOST_NAMED]],
                failing=[str(test) for test in tests[:_MOST_NAMED] if test in covering.failing],
                not_shown=len(tests[_MOST_NAMED:]),
                notes=[_may_run_it_too(unknown)] if unknown else [],
            )

        return await projects.ask(project, ("covering", file, line), work, LineAnswer)

    async def values_at(
        file: File, line: LineNumber, test: str | None = None, project: Folder = None
    ) -> LineAnswer:
        """The last value of each variable and call on a line, as one test saw it. No print statement is needed.

        `test` is the end of a test's name, such as CartTest.total. Default: a failing one, else the quickest.
        """

        async def work(question: Question) -> LineAnswer:
            path = await _source(question, file)
            seen = await question.project.line_facts.values_at(question.snapshot, path, [line - 1], test)
            if not seen.test:
                return LineAnswer(status="NOT_COVERED", summary=f"No test runs {path}:{line}.")
            if not seen.values:
                return LineAnswer(status="NO_VALUES", summary=f"{seen.test} reads no value at {path}:{line}.")
            return LineAnswer(
                status="VALUES",
                summary=f"As seen by {seen.test}, which {'passes' if seen.passed else 'does not pass'}.",
                values={value.expression: value.text for value in seen.values},
            )

        return await projects.ask(project, ("values", file, line, test), work, LineAnswer)

    return [test_gaps, tests_covering, values_at]


async def _source(question: Question, file: str) -> str:
    await ready(question.project, question.snapshot, question.show)
    return source_named(question.project, question.snapshot, file)


def _may_run_it_too(tests: tuple[TestId, ...]) -> str:
    return f"The lines of {plural(len(tests), 'other test')}, such as {tests[0]}, are not known."
