"""`compileloop doctor`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from compileloop_lsp.cli import show
from compileloop_lsp.cli.options import Json, with_flags
from compileloop_lsp.cli.running import CANNOT_RUN, given, run
from compileloop_lsp.engine.api import project_root
from compileloop_lsp.engine.doctor import examine
from compileloop_lsp.runs.records import SCHEMA

app = typer.Typer()


@app.command()
@with_flags
def doctor(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Also check this project.")] = None,
    as_json: Json = False,
    **flags: Any,
) -> NoReturn:
    """Check the build tools, the model and the container engine, and say how to fix what is missing."""
    findings = run(examine(folder and project_root(folder), given(flags)))
    ready = all(finding.ok for finding in findings if finding.required)
    if as_json:
        show.json({"schema": SCHEMA, "ok": ready, "checks": [asdict(finding) for finding in findings]})
    else:
        show.findings(findings)
    raise typer.Exit(0 if ready else CANNOT_RUN)
