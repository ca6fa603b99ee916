"""The tools of an agent's inner loop: compile, run the tests, and see why one fails."""

from functools import partial

from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Problem, Report
from compileloop_lsp.core.warm_run import WarmRun
from compileloop_lsp.engine import asked_tests
from compileloop_lsp.engine.questions import Question
from compileloop_lsp.engine.suspects import explained
from compileloop_lsp.mcp import answers
from compileloop_lsp.mcp.answers import Answer
from compileloop_lsp.mcp.projects import Folder, Projects, Tool


def tools(projects: Projects) -> list[Tool]:
    async def check(project: Folder = None) -> Answer:
        """Find compile errors (in Python, syntax errors) on disk. Fast after the first call. Runs no test."""

        async def work(question: Question) -> Answer:
            report = await asked_tests.compile_errors(question.project, question.snapshot, question.show)
            return await _dated(answers.of_check(report), report, question)

        return await projects.ask(project, "check", work)

    async def run_tests(project: Folder = None, only: str | None = None, full: bool = False) -> Answer:
        """Compile, and run the tests that changes affect in a warm worker. Failures come with stack and output.

        `only` names one class or method to run instead, and also shows what passing tests print.
        `full` runs the real build, which takes much longer.
        """

        async def work(question: Question) -> Answer:
            found = await _tested(question, only, full=full, promptly=True)
            return await _dated(answers.of_tests(found), found, question)

        return await projects.ask(project, ("tests", only, full), work)

    async def explain_failure(project: Folder = None, test: str | None = None) -> Answer:
        """Name the lines most likely to cause the failing tests, or those with `test` in their name."""

        async def work(question: Question) -> Answer:
            known = await asked_tests.known_failures(question.project, question.snapshot)
            found = known if known and _errors_of(known, test) else await _tested(question, None, full=False)
            errors = _errors_of(found, test)
            answer = answers.of_tests(found, await explained(question.project, found, errors))
            if test and not errors:
                answer.notes.append(f"No failing test has `{test}` in its name.")
            return await _dated(answer, found, question)

        return await projects.ask(project, ("explain", test), work)

    return [check, run_tests, explain_failure]


def _errors_of(found: Report | WarmRun, test: str | None) -> list[Problem]:
    return [error for error in found.errors if not test or not error.test or test in str(error.test)]


async def _tested(
    question: Question, only: str | None, *, full: bool, promptly: bool = False
) -> Report | WarmRun:
    project, snapshot = question.project, question.snapshot
    if not full:
        if project.tools.on_save.is_cold:
            question.afterwards = partial(project.tests.warm_up, snapshot)
        return await asked_tests.run_tests(project, snapshot, only, question.show, promptly=promptly)
    if only:
        return await asked_tests.build_only(project, snapshot, only, question.show)
    return await project.build(snapshot, Tests.ALL, question.show)


async def _dated(answer: Answer, found: Report | WarmRun, question: Question) -> Answer:
    if remark := await asked_tests.outdated(question.project, found):
        answer.notes.append(remark)
    return answer
