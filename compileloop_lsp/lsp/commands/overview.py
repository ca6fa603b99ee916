"""The commands that tell of past runs and of the set-up."""

import asyncio
import itertools
from dataclasses import asdict
from pathlib import Path
from typing import Any

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.text import printable
from compileloop_lsp.engine.doctor import examine, examine_build
from compileloop_lsp.engine.model_setup import local_models
from compileloop_lsp.engine.settings import load_settings
from compileloop_lsp.lsp.commands.argument import (
    Argument,
    Command,
    NothingToDo,
    project_for,
    show_text,
)
from compileloop_lsp.lsp.documents import uri_of
from compileloop_lsp.lsp.workspace import Workspace
from compileloop_lsp.models.agents.known import installed_agents
from compileloop_lsp.runs.labels import outcome_of, subject_of
from compileloop_lsp.runs.store import REPORT_TEXT, stored_runs

_MOST_RUNS = 100


async def _log(workspace: Workspace, argument: Argument) -> dict[str, str]:
    live = await project_for(workspace, argument)
    if not live.built:
        raise NothingToDo(live.failure or "No build has finished yet.")
    return await show_text(workspace, live, "build.log", printable(live.built.log))


async def _runs(workspace: Workspace, argument: Argument) -> list[dict[str, Any]]:
    root = (await project_for(workspace, argument)).root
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


async def _agents(*_: object) -> list[dict[str, str]]:
    return [{"name": a.name, "title": a.title, "destination": a.destination} for a in installed_agents()]


COMMANDS: dict[str, Command] = {
    "compileloop.log": _log,
    "compileloop.runs": _runs,
    "compileloop.doctor": _doctor,
    "compileloop.models": _models,
    "compileloop.agents": _agents,
}
