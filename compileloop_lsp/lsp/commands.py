"""The `compileloop.*` commands."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, StrictBool, ValidationError
from pydantic.alias_generators import to_camel

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.text import printable
from compileloop_lsp.core.wanted_tests import WantedTests
from compileloop_lsp.engine.discovery import NO_PROJECT
from compileloop_lsp.engine.doctor import examine, examine_build
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.model_setup import local_models
from compileloop_lsp.engine.offer import Offer
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.scheduler import ASKED_BUILD, TEST
from compileloop_lsp.engine.settings import load_settings
from compileloop_lsp.engine.suite.shown import Shown
from compileloop_lsp.lsp import agreement
from compileloop_lsp.lsp.actions import nearest, stub_at
from compileloop_lsp.lsp.documents import file_at, path_of, uri_of
from compileloop_lsp.lsp.lines import LinesView
from compileloop_lsp.lsp.models import Choice, ask_a_model
from compileloop_lsp.lsp.served import ServedProject
from compileloop_lsp.lsp.tests import id_of, output_text, tests_at
from compileloop_lsp.lsp.workspace import Workspace
from compileloop_lsp.models.agents.known import installed_agents
from compileloop_lsp.runs.labels import outcome_of, subject_of
from compileloop_lsp.runs.store import REPORT_TEXT, stored_runs
from compileloop_lsp.system.folders import file_to_show

_GAP_IS_GONE = "That hint is gone."
_MOST_RUNS = 100
_MOST_LINES = 200  # whose values are shown at once


class _Position(BaseModel):
    line: int = 0
    character: int = 0


class Argument(Choice):
    model_config = ConfigDict(alias_generator=to_camel)

    uri: str = ""
    position: _Position = _Position()
    allow_test_changes: StrictBool = False
    allow_build_changes: StrictBool = False
    guess: StrictBool = False
    update_expectations: StrictBool = False
    patch: str = ""
    offer: str | None = None
    problem: str = ""
    gap: str = ""
    stack_trace: str = ""
    last_line: int = 0
    tests: list[str] | None = None
    failed: StrictBool = False
    wait: StrictBool = False

    @property
    def file(self) -> Path | None:
        return path_of(self.uri)

    @property
    def request(self) -> RepairRequest:
        return RepairRequest(
            allow_test_changes=self.allow_test_changes,
            allow_build_changes=self.allow_build_changes,
            guess=self.guess,
            update_expectations=self.update_expectations,
        )

    def path_in(self, root: Path) -> str:
        file = self.file
        return file.relative_to(root).as_posix() if file and file.is_relative_to(root) else ""


class _NothingToDo(CompileLoopError):
    pass


async def execute(name: str, workspace: Workspace, arguments: tuple[Any, ...]) -> Any:
    try:
        return await COMMANDS[name](
            workspace, Argument.model_validate(arguments[0] if arguments and arguments[0] else {})
        )
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"])) or "argument"
        workspace.editor.tell(f"{name} got a wrong {field}: {error.errors()[0]['msg']}.", "warning")
    except _NothingToDo as reason:
        workspace.editor.tell(str(reason))
    except CompileLoopError as error:
        workspace.editor.tell(str(error), "warning")
    return {"applied": False} if name in ("compileloop.accept", "compileloop.undo") else None


async def _repair(workspace: Workspace, argument: Argument) -> None:
    live = await _project(workspace, argument)
    repairable = {name: problem for name, problem in live.problems.items() if problem.is_repairable}
    path, at = argument.path_in(live.root), argument.position
    lines = live.current.lines(path)
    offset = lines.offset(at.line, at.character, workspace.editor.documents.units)
    names = (argument.problem, nearest(repairable, path, lines, offset), *repairable)
    focus = next((repairable[name] for name in names if name in repairable), None)
    chosen = next((guess for guess in live.repairs.guesses if guess.patch.id == argument.patch), None)
    live.repairs.start(replace(argument.request, snapshot=live.current, focus=focus, again=chosen))


async def _implement(workspace: Workspace, argument: Argument) -> None:
    live = await _project(workspace, argument)
    snapshot, path = await live.read(), argument.path_in(live.root)
    if not (stub := stub_at(live, path, snapshot.lines(path).span(argument.position.line))):
        raise _NothingToDo(
            "Put the cursor on a stub: a function of main code that only says it is not implemented."
        )
    live.repairs.start(RepairRequest(snapshot, stub=stub))


async def _repair_all(workspace: Workspace, argument: Argument) -> None:
    live = await _project(workspace, argument)
    live.repairs.start(argument.request)


async def _ask_model(workspace: Workspace, argument: Argument) -> None:
    live = await _project(workspace, argument)
    if not (request := live.repairs.unanswered):
        raise CompileLoopError("A model is asked when built-in repair has no answer.", remedy="Repair first.")
    await ask_a_model(live, workspace.editor, request, argument)


async def _write_test(workspace: Workspace, argument: Argument) -> None:
    live = await _project(workspace, argument)
    snapshot = await live.read()
    gaps = tuple(gap for gap in live.gaps.shown if gap.id == argument.gap)
    if not gaps and not argument.stack_trace.strip():
        raise _NothingToDo(_GAP_IS_GONE if argument.gap else "Select or copy a stack trace first.")
    wanted = WantedTests(gaps) if gaps else WantedTests(stack_trace=argument.stack_trace)
    await ask_a_model(live, workspace.editor, RepairRequest(snapshot, tests=wanted), argument)


async def _agents(*_: object) -> list[dict[str, str]]:
    return [{"name": a.name, "title": a.title, "destination": a.destination} for a in installed_agents()]


async def _check(workspace: Workspace, argument: Argument) -> None:
    live = await _project(workspace, argument)
    for each in (
        [live] if workspace.project_at(argument.file) else [p.live for p in workspace.projects.values()]
    ):
        each.check_now()


async def _run_tests(workspace: Workspace, argument: Argument) -> None:
    live = await _project(workspace, argument)
    await live.read()
    known = live.suite.tests
    if argument.tests is not None or argument.failed:
        chosen = [test for test in _named(known, argument) if test.last == "failed" or not argument.failed]
        if not chosen:
            raise _NothingToDo(
                "No test has failed." if argument.failed else "No such test is known any more."
            )
    else:
        chosen = _tests_here(live, argument) or [test for test in known if not test.is_left_out]
    if chosen:
        live.suite.run([test.declared.test for test in chosen])
    else:
        live.check_now()  # only a build can find them
    if argument.wait:
        await live.scheduler.wait_for(TEST if chosen else ASKED_BUILD)


async def _coverage(workspace: Workspace, argument: Argument) -> dict[str, Any]:
    live = await _project(workspace, argument)
    files = await live.suite.coverage([test.declared.test for test in _named(live.suite.tests, argument)])
    uri = workspace.editor.documents.uri
    return {
        "files": [
            {"uri": uri(file_at(live.root, path)), "covered": sorted(covered), "uncovered": sorted(uncovered)}
            for path, (covered, uncovered) in sorted(files.items())
            if covered or uncovered
        ]
    }


async def _output(workspace: Workspace, argument: Argument) -> dict[str, str]:
    live = await _project(workspace, argument)
    known = live.suite.tests
    chosen = _named(known, argument) if argument.tests else _tests_here(live, argument)
    if not (ran := [test for test in chosen if test.last] or [test for test in known if test.failures]):
        raise _NothingToDo("Put the cursor in a test that has run. No test has failed.")
    return await _show_text(workspace, live, "test-output.txt", output_text(ran, live.current))


def _tests_here(live: LiveProject, argument: Argument) -> list[Shown]:
    path, has_position = argument.path_in(live.root), "position" in argument.model_fields_set
    line = live.current.lines(path).span(argument.position.line) if has_position else None
    return tests_at(live.suite.tests, path, line)


def _named(tests: list[Shown], argument: Argument) -> list[Shown]:
    names = set(argument.tests or ())
    return [test for test in tests if argument.tests is None or id_of(test.declared.test) in names]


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


async def _lines(workspace: Workspace, argument: Argument) -> tuple[LinesView, str]:
    live = await _project(workspace, argument)
    if not (path := argument.path_in(live.root)):
        raise _NothingToDo("Put the cursor on a line of the project's main code.")
    return workspace.projects[live.root].lines, path


async def _dismiss_gap(workspace: Workspace, argument: Argument) -> None:
    if not (await _project(workspace, argument)).gaps.dismiss(argument.gap):
        raise _NothingToDo(_GAP_IS_GONE)


async def _allow_outside_tests(workspace: Workspace, argument: Argument) -> None:
    agreement.allow(await _certain_project(workspace, argument), workspace.editor)


async def _hold_outside_tests(workspace: Workspace, argument: Argument) -> None:
    agreement.hold(await _certain_project(workspace, argument), workspace.editor)


async def _cancel(workspace: Workspace, _: Argument) -> None:
    # Cancelling a repair must not end a database test before its clean-up.
    if not sum(p.live.repairs.cancel() or p.live.cancel_builds() for p in workspace.projects.values()):
        raise _NothingToDo("Nothing is running.")


async def _review(workspace: Workspace, argument: Argument) -> dict[str, Any]:
    project, offer = _offer(workspace, argument)
    if not workspace.editor.has_own_preview:
        project.review.show(offer)
    return project.forms.as_json(offer)


async def _accept(workspace: Workspace, argument: Argument) -> dict[str, bool]:
    project, offer = _offer(workspace, argument)
    return {"applied": await project.review.accept(offer)}


async def _undo(workspace: Workspace, argument: Argument) -> dict[str, bool]:
    project, offer = _offer(workspace, argument)
    return {"applied": await project.review.undo(offer)}


async def _reject(workspace: Workspace, argument: Argument) -> None:
    project, offer = _offer(workspace, argument)
    project.live.repairs.reject(offer)


async def _another(workspace: Workspace, argument: Argument) -> None:
    project, offer = _offer(workspace, argument)
    project.live.repairs.another(offer)


async def _include_tests(workspace: Workspace, argument: Argument) -> None:
    project, offer = _offer(workspace, argument)
    project.live.repairs.include_tests(offer)


async def _log(workspace: Workspace, argument: Argument) -> dict[str, str]:
    live = await _project(workspace, argument)
    if not live.built:
        raise _NothingToDo(live.failure or "No build has finished yet.")
    return await _show_text(workspace, live, "build.log", printable(live.built.log))


async def _show_text(workspace: Workspace, live: LiveProject, name: str, text: str) -> dict[str, str]:
    file = file_to_show(live.root, name, text)
    if not workspace.editor.has_own_preview:
        await workspace.editor.show_file(file)
    return {"uri": uri_of(file)}


async def _runs(workspace: Workspace, argument: Argument) -> list[dict[str, Any]]:
    root = (await _project(workspace, argument)).root
    runs = await asyncio.to_thread(lambda: list(itertools.islice(stored_runs(root), _MOST_RUNS)))
    return [
        {
            "started": run.started.isoformat(),
            "status": run.state,
            "outcome": outcome_of(run),
            "subject": subject_of(run),
            "summary": " ".join([*(step.summary for step in getattr(run, "steps", [])), run.message]),
            "runDir": run.run_dir,
            "reportUri": uri_of(Path(run.run_dir or "", REPORT_TEXT)),
        }
        for run in runs
    ]


async def _doctor(workspace: Workspace, argument: Argument) -> list[dict[str, Any]]:
    live = workspace.project_at(argument.file) or next((p.live for p in workspace.projects.values()), None)
    root = live.root if live else None
    findings = await examine(root, await workspace.given_settings(root), ignore_unknown=True)
    if live and all(found.ok for found in findings if found.required):
        findings.append(await examine_build(live))
    return [asdict(found) for found in findings]


async def _models(workspace: Workspace, _: Argument) -> dict[str, Any]:
    try:
        settings = load_settings(None, await workspace.given_settings(None), ignore_unknown=True)
        return {"models": await local_models(settings), "error": None}
    except CompileLoopError as error:
        return {"models": [], "error": str(error)}


async def _project(workspace: Workspace, argument: Argument) -> LiveProject:
    if not workspace.project_at(argument.file):
        if argument.file:
            await workspace.discover(argument.file)
        await workspace.update(ask_again=True)
    if project := workspace.project_at(argument.file):
        return project
    if workspace.projects and not workspace.obstacle:  # the one that the status line is about
        projects = (project.live for project in workspace.projects.values())
        return max(projects, key=lambda live: any(problem.is_error for problem in live.problems.values()))
    raise _NothingToDo(workspace.obstacle or NO_PROJECT)


async def _certain_project(workspace: Workspace, argument: Argument) -> LiveProject:
    live = await _project(workspace, argument)
    if len(workspace.projects) > 1 and not workspace.project_at(argument.file):
        raise _NothingToDo("Open a file of the project that you mean, and try again.")
    return live


def _offer(workspace: Workspace, argument: Argument) -> tuple[ServedProject, Offer]:
    pending = [
        (project, offer)
        for project in workspace.projects.values()
        if (offer := project.live.repairs.offer) and argument.offer in (None, offer.id)
    ]
    if pending:
        return max(pending, key=lambda pair: pair[1].made)
    raise _NothingToDo("That repair is no longer on offer." if argument.offer else "No repair is on offer.")


COMMANDS: dict[str, Callable[[Workspace, Argument], Awaitable[Any]]] = {
    "compileloop.repair": _repair,
    "compileloop.repairAll": _repair_all,
    "compileloop.implement": _implement,
    "compileloop.askModel": _ask_model,
    "compileloop.writeTest": _write_test,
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
    "compileloop.cancel": _cancel,
    "compileloop.review": _review,
    "compileloop.accept": _accept,
    "compileloop.undo": _undo,
    "compileloop.reject": _reject,
    "compileloop.another": _another,
    "compileloop.includeTests": _include_tests,
    "compileloop.log": _log,
    "compileloop.runs": _runs,
    "compileloop.doctor": _doctor,
    "compileloop.agents": _agents,
    "compileloop.models": _models,
}
