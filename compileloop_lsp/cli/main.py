"""The `compileloop` command."""

import asyncio
import gc
import sys
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from compileloop_lsp.cli import show
from compileloop_lsp.cli.commands import doctor, gaps, migrate, records, repair, servers, solve, test, verify
from compileloop_lsp.cli.running import CANNOT_RUN, INTERRUPTED, WRONG_USAGE
from compileloop_lsp.cli.wording import CommandLineWording
from compileloop_lsp.core.errors import CompileLoopError, SettingsError
from compileloop_lsp.core.wording import use_wording

app = typer.Typer(
    help="Repairs for Maven, Gradle and pytest projects that have passed the real build in a private copy. "
    "Your files are never changed.",
    epilog="Start with: compileloop repair path/to/project",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (test, repair, verify, gaps, migrate, solve, records, doctor, servers):
    app.add_typer(command.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"compileloop {version('compileloop-lsp')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> NoReturn:
    gc.freeze()  # no collection need look at the modules again, not even the one at the end
    use_wording(CommandLineWording())
    show.write_every_character()
    try:
        status = app(standalone_mode=False)
    except CompileLoopError as error:
        show.error(str(error))
        status = WRONG_USAGE if isinstance(error, SettingsError) else CANNOT_RUN
    except typer.TyperException as error:
        reason = getattr(error, "format_message", error.__str__)()
        show.error(f"{reason} See `compileloop --help`.")
        status = WRONG_USAGE
    except (typer.Abort, KeyboardInterrupt, asyncio.CancelledError):
        status = INTERRUPTED
    sys.exit(status)
