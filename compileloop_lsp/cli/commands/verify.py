"""`compileloop verify`."""

from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import typer

from compileloop_lsp.cli import show
from compileloop_lsp.cli.options import Folder, Formatted, Json, with_flags
from compileloop_lsp.cli.running import (
    CANNOT_RUN,
    chosen_format,
    given,
    here_or_above,
    read_input,
    reporting_a_breakdown,
    run,
    with_progress,
)
from compileloop_lsp.core.outcome import VerifyStatus
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.verification import verify_change
from compileloop_lsp.runs.records import VerifyResult

app = typer.Typer()
_VERIFY_EXITS = {VerifyStatus.VERIFIED: 0, VerifyStatus.INFRASTRUCTURE_ERROR: CANNOT_RUN}


@app.command(epilog="Example: git diff main | compileloop verify path/to/main --patch -")
@with_flags
def verify(folder: Folder = Path(), as_json: Json = False, form: Formatted = None, **flags: Any) -> NoReturn:
    """Judge a change: does the real build pass, with tests that ask no less than before?"""
    form, patch_file, base = chosen_format(form, as_json), flags.pop("patch"), flags.pop("base")
    patch = None if patch_file is None else read_input(patch_file, "patch")
    project = open_project(here_or_above(folder), **given(flags))
    with reporting_a_breakdown(VerifyResult, project, form):
        result = run(with_progress(partial(verify_change, project, patch, base), project, form))
    show.result(result, form)
    raise typer.Exit(_VERIFY_EXITS.get(result.status, 1))
