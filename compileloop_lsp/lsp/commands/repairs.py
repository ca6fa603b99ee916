"""The commands that ask for a change, and that answer an offer."""

from dataclasses import replace
from typing import Any

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.wanted_tests import WantedTests
from compileloop_lsp.engine.offer import Offer
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.scheduler import spawn
from compileloop_lsp.lsp.actions import nearest
from compileloop_lsp.lsp.commands.argument import GAP_IS_GONE, Argument, Command, NothingToDo, project_for
from compileloop_lsp.lsp.models import ask_a_model
from compileloop_lsp.lsp.served import ServedProject
from compileloop_lsp.lsp.workspace import Workspace

_RELEASES = {f"Java {release}": release for release in (11, 17, 21, 25)}


async def _repair(workspace: Workspace, argument: Argument) -> None:
    live = await project_for(workspace, argument)
    repairable = {name: problem for name, problem in live.problems.items() if problem.is_repairable}
    path, at = argument.path_in(live.root), argument.position
    lines = live.current.lines(path)
    offset = lines.offset(at.line, at.character, workspace.editor.documents.units)
    names = (argument.problem, nearest(repairable, path, lines, offset), *repairable)
    focus = next((repairable[name] for name in names if name in repairable), None)
    chosen = next((guess for guess in live.repairs.guesses if guess.patch.id == argument.patch), None)
    live.repairs.start(replace(argument.request, snapshot=live.current, focus=focus, again=chosen))


async def _repair_all(workspace: Workspace, argument: Argument) -> None:
    live = await project_for(workspace, argument)
    live.repairs.start(argument.request)


async def _implement(workspace: Workspace, argument: Argument) -> None:
    live = await project_for(workspace, argument)
    snapshot, path = await live.read(), argument.path_in(live.root)
    if not (stub := live.stub_at(path, snapshot.lines(path).span(argument.position.line))):
        raise NothingToDo(
            "Put the cursor on a stub: a function of main code that only says it is not implemented."
        )
    live.repairs.start(RepairRequest(snapshot, stub=stub))


async def _ask_model(workspace: Workspace, argument: Argument) -> None:
    live = await project_for(workspace, argument)
    if not (request := live.repairs.unanswered):
        raise CompileLoopError("A model is asked when built-in repair has no answer.", remedy="Repair first.")
    await ask_a_model(live, workspace.editor, request, argument)


async def _write_test(workspace: Workspace, argument: Argument) -> None:
    live = await project_for(workspace, argument)
    snapshot = await live.read()
    gaps = tuple(gap for gap in live.gaps.shown if gap.id == argument.gap)
    if not gaps and not argument.stack_trace.strip():
        raise NothingToDo(GAP_IS_GONE if argument.gap else "Select or copy a stack trace first.")
    wanted = WantedTests(gaps) if gaps else WantedTests(stack_trace=argument.stack_trace)
    await ask_a_model(live, workspace.editor, RepairRequest(snapshot, tests=wanted), argument)


async def _upgrade_java(workspace: Workspace, argument: Argument) -> None:
    live = await project_for(workspace, argument)

    async def ask() -> None:
        otherwise = "Give the command a release, such as 21."
        answer = await workspace.editor.ask(
            "Upgrade this project to which Java?", *_RELEASES, otherwise=otherwise
        )
        if answer in _RELEASES:
            live.repairs.start(RepairRequest(upgrade=_RELEASES[answer]))

    if argument.release:
        live.repairs.start(RepairRequest(upgrade=argument.release))
    else:
        spawn(ask())  # a command must not wait for the user


async def _cancel(workspace: Workspace, _: Argument) -> None:
    # Cancelling a repair must not end a database test before its clean-up.
    if not sum(p.live.repairs.cancel() or p.live.cancel_builds() for p in workspace.projects.values()):
        raise NothingToDo("Nothing is running.")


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


def _offer(workspace: Workspace, argument: Argument) -> tuple[ServedProject, Offer]:
    pending = [
        (project, offer)
        for project in workspace.projects.values()
        if (offer := project.live.repairs.offer) and argument.offer in (None, offer.id)
    ]
    if pending:
        return max(pending, key=lambda pair: pair[1].made)
    raise NothingToDo("That repair is no longer on offer." if argument.offer else "No repair is on offer.")


COMMANDS: dict[str, Command] = {
    "compileloop.repair": _repair,
    "compileloop.repairAll": _repair_all,
    "compileloop.implement": _implement,
    "compileloop.askModel": _ask_model,
    "compileloop.writeTest": _write_test,
    "compileloop.upgradeJava": _upgrade_java,
    "compileloop.cancel": _cancel,
    "compileloop.review": _review,
    "compileloop.accept": _accept,
    "compileloop.undo": _undo,
    "compileloop.reject": _reject,
    "compileloop.another": _another,
    "compileloop.includeTests": _include_tests,
}
