"""`compileloop report` and `compileloop runs`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from compileloop_lsp.cli import show
from compileloop_lsp.cli.options import Format, Formatted, Json
from compileloop_lsp.cli.running import CANNOT_RUN, chosen_format
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.text import plural
from compileloop_lsp.engine.api import project_root
from compileloop_lsp.runs.records import SCHEMA
from compileloop_lsp.runs.store import read_run, remove_runs, stored_runs

app = typer.Typer()


@app.command()
def report(
    run_dir: Annotated[Path, typer.Argument(help="A run's folder, as `runs` lists it.")],
    as_json: Json = False,
    form: Formatted = None,
) -> None:
    """Show a stored run again."""
    form = chosen_format(form, as_json)
    try:
        show.result(read_run(run_dir), form)
    except CompileLoopError as error:
        if form is Format.JSON:
            show.json({"schema": SCHEMA, "error": str(error)})
        else:
            show.error(str(error))
        raise typer.Exit(CANNOT_RUN) from None


@app.command()
def runs(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Only this project's runs.")] = None,
    as_json: Json = False,
    days: Annotated[
        float | None,
        typer.Option(
            "--remove-older-than", metavar="DAYS", min=0, help="First remove these runs. 0 removes all."
        ),
    ] = None,
) -> None:
    """List past runs, newest first."""
    if days is not None:
        removed = remove_runs(folder and project_root(folder), older_than_days=days)
        print(f"Removed {plural(removed, 'run')}.", file=sys.stderr)
    found = list(stored_runs(folder and project_root(folder)))
    if as_json:
        show.json({"schema": SCHEMA, "runs": [each.model_dump(mode="json") for each in found]})
    else:
        show.runs(found)
