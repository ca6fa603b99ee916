"""`compileloop solve`."""

import asyncio
from dataclasses import asdict
from typing import Any, NoReturn

import typer

from compileloop_lsp.cli import show
from compileloop_lsp.cli.options import Json, with_flags
from compileloop_lsp.cli.running import (
    REPAIR_EXITS,
    chosen_format,
    given,
    run,
    unrecorded,
    with_progress,
)
from compileloop_lsp.core.errors import CompileLoopError, SettingsError
from compileloop_lsp.engine.api import open_solver
from compileloop_lsp.engine.challenge import built_in_challenges
from compileloop_lsp.runs.records import SCHEMA, SolveResult

app = typer.Typer()


@app.command(epilog="Example: compileloop solve --challenge fibonacci --model qwen2.5-coder:7b")
@with_flags
def solve(as_json: Json = False, **flags: Any) -> NoReturn:
    """Have a model write a Python module from a description, until its tests pass."""
    if flags.pop("list_them"):
        found = built_in_challenges()
        if as_json:
            show.json({"schema": SCHEMA, "challenges": [*map(asdict, found)]})
        else:
            show.challenges(found)
        raise typer.Exit
    if not flags["challenge"]:
        raise SettingsError("Give --challenge a name or a .toml file. --list shows the built-in ones.")
    solver = open_solver(**given(flags))
    try:
        result = run(with_progress(solver.solve))
    except (CompileLoopError, asyncio.CancelledError) as error:
        output, name = str(solver.order.output), solver.order.challenge.name
        result = solver.cancelled or SolveResult(project=output, challenge=name, **unrecorded(error))
    show.result(result, chosen_format(None, as_json))
    raise typer.Exit(REPAIR_EXITS.get(result.status, 1))
