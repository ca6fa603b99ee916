"""`compileloop migrate`."""

import asyncio
from pathlib import Path
from typing import Any, NoReturn

import typer

from compileloop_lsp.cli import show
from compileloop_lsp.cli.options import Folder, Json, with_flags
from compileloop_lsp.cli.running import (
    REPAIR_EXITS,
    chosen_format,
    given,
    here_or_above,
    run,
    unrecorded,
    with_progress,
)
from compileloop_lsp.core.errors import CompileLoopError, SettingsError
from compileloop_lsp.engine.api import open_migrator
from compileloop_lsp.runs.records import MigrateResult

app = typer.Typer()


@app.command(epilog="Example: compileloop migrate --to java21 --from-jdk ~/jdks/8 --jdk ~/jdks/21")
@with_flags
def migrate(folder: Folder = Path(), as_json: Json = False, **flags: Any) -> NoReturn:
    """Move a project to a newer Java or to Python, in stages. Run again, it goes on where it stopped."""
    migrator = open_migrator(here_or_above(folder), **given(flags))
    try:
        _, result = run(with_progress(migrator.migrate))
    except SettingsError:
        raise
    except (CompileLoopError, asyncio.CancelledError) as error:
        result = migrator.cancelled or MigrateResult(project=str(migrator.root), **unrecorded(error))
    show.result(result, chosen_format(None, as_json))
    raise typer.Exit(REPAIR_EXITS.get(result.status, 1))
