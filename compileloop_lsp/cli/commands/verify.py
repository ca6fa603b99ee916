"""`compileloop verify`."""

import asyncio
import sys
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import typer

from compileloop_lsp.cli import show
from compileloop_lsp.cli.options import Folder, Formatted, Json, with_flags
from compileloop_lsp.cli.running import (
    CANNOT_RUN,
    INTERRUPTED,
    chosen_format,
    given,
    here_or_above,
    run,
    with_progress,
)
from compileloop_lsp.core.errors import CompileLoopError, SettingsError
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
    form, patch, base = chosen_format(form, as_json), _read_patch(flags.pop("patch")), flags.pop("base")
    project = open_project(here_or_above(folder), **given(flags))
    try:
        result = run(with_progress(partial(verify_change, project, patch, base), project, form))
    except SettingsError:
        raise
    except (CompileLoopError, asyncio.CancelledError) as error:
        message = str(error) or "The run was cancelled."
        show.result(VerifyResult(project=str(project.root), started=datetime.now(UTC), message=message), form)
        raise typer.Exit(CANNOT_RUN if str(error) else INTERRUPTED) from None
    show.result(result, form)
    raise typer.Exit(_VERIFY_EXITS.get(result.status, 1))


def _read_patch(name: str | None) -> bytes | None:
    try:
        return None if name is None else sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise SettingsError(f"Cannot read the patch {name}: {error.strerror}.") from error
