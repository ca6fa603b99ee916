"""`compileloop gaps`."""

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
from compileloop_lsp.core.gaps import GapsStatus
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.gaps_asked import find_gaps
from compileloop_lsp.runs.records import GapsResult

app = typer.Typer()
_EXITS = {GapsStatus.NONE: 0, GapsStatus.TESTS_WRITTEN: 0, GapsStatus.GAPS: 1}


@app.command(epilog="Example: compileloop gaps --base main")
@with_flags
def gaps(folder: Folder = Path(), as_json: Json = False, form: Formatted = None, **flags: Any) -> NoReturn:
    """Show what the tests would not notice in the lines that you changed."""
    form, base, files = chosen_format(form, as_json), flags.pop("base"), flags.pop("file") or []
    write_tests, trace = bool(flags.pop("write_tests")), _read_trace(flags.pop("stack_trace"))
    project = open_project(here_or_above(folder), **given(flags))
    work = partial(find_gaps, project, base, files, write_tests=write_tests, stack_trace=trace)
    with reporting_a_breakdown(GapsResult, project, form):
        result = run(with_progress(work, project, form))
    show.result(result, form)
    raise typer.Exit(_EXITS.get(result.status, CANNOT_RUN))


def _read_trace(name: str | None) -> str | None:
    if name is None:
        return None
    data = read_input(name, "stack trace")
    # Windows PowerShell saves redirected output as UTF-16.
    return data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace")
