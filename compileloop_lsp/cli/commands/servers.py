"""`compileloop lsp` and `compileloop mcp`."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

import typer

from compileloop_lsp.cli.options import with_flags
from compileloop_lsp.cli.running import given
from compileloop_lsp.core.errors import SettingsError
from compileloop_lsp.engine.api import project_root

app = typer.Typer()


@app.command()
def lsp(_: Annotated[bool, typer.Option("--stdio", hidden=True)] = True) -> None:
    """Run the language server on standard input and output."""
    from compileloop_lsp.lsp.main import main as serve  # its imports take most of a second

    serve()


@app.command(epilog="Example: compileloop mcp path/to/project")
@with_flags
def mcp(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR]...", help="Where it may build, besides trusted folders."),
    ] = None,
    wait: Annotated[
        float,
        typer.Option("--wait", metavar="S", min=0.01, help="Seconds after which a tool answers RUNNING."),
    ] = 45,
    **flags: Any,
) -> None:
    """Run the Model Context Protocol server for coding agents on standard input and output."""
    from compileloop_lsp.mcp.server import serve

    roots = [*map(project_root, folders or ())]
    if missing := [root for root in roots if not root.is_dir()]:
        raise SettingsError(f"{missing[0]} is not a folder.")
    asyncio.run(serve(roots, given(flags), wait))
