"""`compileloop gaps`."""

from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import typer

from compileloop_lsp.cli import show
from compileloop_lsp.cli.options import Folder, Formatted, Json, with_flags
from compileloop_lsp.cli.running import CANNOT_RUN, chosen_format, given, here_or_above, run, with_progress
from compileloop_lsp.core.gaps import GapsStatus
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.gaps_asked import find_gaps

app = typer.Typer()
_EXITS = {GapsStatus.NONE: 0, GapsStatus.GAPS: 1, GapsStatus.NOT_LOOKED_FOR: CANNOT_RUN}


@app.command(epilog="Example: compileloop gaps --base main")
@with_flags
def gaps(folder: Folder = Path(), as_json: Json = False, form: Formatted = None, **flags: Any) -> NoReturn:
    """Show what the tests would not notice in the lines that you changed."""
    form, base, files = chosen_format(form, as_json), flags.pop("base"), flags.pop("file") or []
    project = open_project(here_or_above(folder), **given(flags))
    result = run(with_progress(partial(find_gaps, project, base, files), project, form))
    show.result(result, form)
    raise typer.Exit(_EXITS[result.status])
