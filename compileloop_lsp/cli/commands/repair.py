"""`compileloop repair`."""

import asyncio
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import typer

from compileloop_lsp.cli import show
from compileloop_lsp.cli.options import Folder, Formatted, Json, with_flags
from compileloop_lsp.cli.running import (
    REPAIR_EXITS,
    chosen_format,
    given,
    here_or_above,
    run,
    unrecorded,
    with_progress,
)
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.runs.records import RepairResult

app = typer.Typer()


@app.command(epilog="Example: compileloop repair . --model qwen2.5-coder:7b")
@with_flags
def repair(folder: Folder = Path(), as_json: Json = False, form: Formatted = None, **flags: Any) -> NoReturn:
    """Find a repair that passes the real build, and print it as a patch."""
    form = chosen_format(form, as_json)
    project = open_project(here_or_above(folder), **given(flags))
    try:
        _, result = run(with_progress(partial(project.repair, RepairRequest()), project, form))
    except (CompileLoopError, asyncio.CancelledError) as error:
        result = project.cancelled or RepairResult(project=str(project.root), **unrecorded(error))
    show.result(result, form)
    raise typer.Exit(REPAIR_EXITS.get(result.status, 1))
