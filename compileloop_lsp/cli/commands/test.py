"""`compileloop test`."""

from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import typer

from compileloop_lsp.cli import show
from compileloop_lsp.cli.options import Folder, Format, Formatted, Json, with_flags
from compileloop_lsp.cli.running import (
    CANNOT_RUN,
    chosen_format,
    given,
    here_or_above,
    reporting_a_breakdown,
    run,
    with_progress,
)
from compileloop_lsp.core.report import Outcome
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.checks import check_once, watch_tests
from compileloop_lsp.runs.records import CheckResult

app = typer.Typer()
_TEST_EXITS = {Outcome.PASSED: 0, Outcome.FAILED: 1, Outcome.TIMED_OUT: 2, Outcome.NOT_STARTED: CANNOT_RUN}


@app.command(epilog="Example: compileloop test . --maven-arg=-Pfast --json")
@with_flags
def test(folder: Folder = Path(), as_json: Json = False, form: Formatted = None, **flags: Any) -> NoReturn:
    """Build and test a copy of the project, and list its problems."""
    form = chosen_format(form, as_json)
    project = open_project(here_or_above(folder), **given(flags))
    if project.settings.watch:
        tell = show.json_line if form is Format.JSON else partial(show.result, form=form)
        run(with_progress(partial(watch_tests, project, tell), project, form, spinner=False))
    with reporting_a_breakdown(CheckResult, project, form):
        result = run(with_progress(partial(check_once, project), project, form))
    show.result(result, form)
    raise typer.Exit(_TEST_EXITS[result.outcome])
