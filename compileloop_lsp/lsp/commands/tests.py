"""The commands that run tests, and ask what they did."""

from typing import Any

from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.scheduler import ASKED_BUILD, TEST
from compileloop_lsp.engine.suite.shown import Shown
from compileloop_lsp.lsp import agreement
from compileloop_lsp.lsp.commands.argument import (
    GAP_IS_GONE,
    Argument,
    Command,
    NothingToDo,
    project_for,
    show_text,
)
from compileloop_lsp.lsp.documents import file_at
from compileloop_lsp.lsp.lines import LinesView
from compileloop_lsp.lsp.tests import id_of, output_text, tests_at
from compileloop_lsp.lsp.workspace import Workspace

_MOST_LINES = 200  # whose values are shown at once


async def _check(workspace: Workspace, argument: Argument) -> None:
    live = await project_for(workspace, argument)
    is_named = workspace.project_at(argument.file)
    for each in [live] if is_named else [project.live for project in workspace.projects.values()]:
        each.check_now()


async def _run_tests(workspace: Workspace, argument: Argument) -> dict[str, list[str]] | None:
    live = await project_for(workspace, argument)
    await live.read()
    known = live.suite.tests
    if argument.tests is not None or argument.failed:
        chosen = [test for test in _named(known, argument) if test.last == "failed" or not argument.failed]
        if not chosen:
            raise NothingToDo("No test has failed." if argument.failed else "No such test is known any more.")
    else:
        chosen = _tests_here(live, argument) or [test for test in known if not test.is_left_out]
    if chosen:
        live.suite.run([test.declared.test for test in chosen])
    else:
        live.check_now()  # only a build can find them
    if argument.wait:
        await live.scheduler.wait_for(TEST if chosen else ASKED_BUILD)
    return {"tests": [id_of(test.declared.test) for test in chosen]} if argument.wait and chosen else None


async def _output(workspace: Workspace, argument: Argument) -> dict[str, str]:
    live = await project_for(workspace, argument)
    known = live.suite.tests
    chosen = _named(known, argument) if argument.tests else _tests_here(live, argument)
    if not (ran := [test for test in chosen if test.last] or [test for test in known if test.failures]):
        raise NothingToDo("Put the cursor in a test that has run. No test has failed.")
    return await show_text(workspace, live, "test-output.txt", output_text(ran, live.current))


async def _coverage(workspace: Workspace, argument: Argument) -> dict[str, Any]:
    live = await project_for(workspace, argument)
    files = await live.suite.coverage([test.declared.test for test in _named(live.suite.tests, argument)])
    uri = workspace.editor.documents.uri
    return {
        "files": [
            {"uri": uri(file_at(live.root, path)), "covered": sorted(covered), "uncovered": sorted(uncovered)}
            for path, (covered, uncovered) in sorted(files.items())
            if covered or uncovered
        ]
    }


async def _marks(workspace: Workspace, argument: Argument) -> dict[str, Any] | None:
    """Clients ask of any file on screen, so this opens no project and says nothing."""
    live = workspace.project_at(argument.file)
    return await workspace.projects[live.root].lines.marks(argument.path_in(live.root)) if live else None


async def _tests_covering(workspace: Workspace, argument: Argument) -> list[dict[str, Any]]:
    view, path = await _lines(workspace, argument)
    return await view.tests_covering(path, argument.position.line)


async def _values(workspace: Workspace, argument: Argument) -> dict[str, Any] | None:
    view, path = await _lines(workspace, argument)
    first = argument.position.line
    return await view.values(path, range(first, min(max(first, argument.last_line), first + _MOST_LINES) + 1))


async def _dismiss_gap(workspace: Workspace, argument: Argument) -> None:
    if not (await project_for(workspace, argument)).gaps.dismiss(argument.gap):
        raise NothingToDo(GAP_IS_GONE)


async def _allow_outside_tests(workspace: Workspace, argument: Argument) -> None:
    agreement.allow(await _certain_project(workspace, argument), workspace.editor)


async def _hold_outside_tests(workspace: Workspace, argument: Argument) -> None:
    agreement.hold(await _certain_project(workspace, argument), workspace.editor)


def _tests_here(live: LiveProject, argument: Argument) -> list[Shown]:
    path, has_position = argument.path_in(live.root), "position" in argument.model_fields_set
    line = live.current.lines(path).span(argument.position.line) if has_position else None
    return tests_at(live.suite.tests, path, line)


def _named(tests: list[Shown], argument: Argument) -> list[Shown]:
    names = set(argument.tests or ())
    return [test for test in tests if argument.tests is None or id_of(test.declared.test) in names]


async def _lines(workspace: Workspace, argument: Argument) -> tuple[LinesView, str]:
    live = await project_for(workspace, argument)
    if not (path := argument.path_in(live.root)):
        raise NothingToDo("Put the cursor on a line of the project's main code.")
    return workspace.projects[live.root].lines, path


async def _certain_project(workspace: Workspace, argument: Argument) -> LiveProject:
    live = await project_for(workspace, argument)
    if len(workspace.projects) > 1 and not workspace.project_at(argument.file):
        raise NothingToDo("Open a file of the project that you mean, and try again.")
    return live


COMMANDS: dict[str, Command] = {
    "compileloop.check": _check,
    "compileloop.runTests": _run_tests,
    "compileloop.output": _output,
    "compileloop.coverage": _coverage,
    "compileloop.marks": _marks,
    "compileloop.testsCovering": _tests_covering,
    "compileloop.values": _values,
    "compileloop.dismissGap": _dismiss_gap,
    agreement.ALLOW: _allow_outside_tests,
    agreement.HOLD: _hold_outside_tests,
}
