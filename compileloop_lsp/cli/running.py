"""What the commands share: exit statuses, flags, progress and Ctrl-C."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import aclosing, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import typer

from compileloop_lsp.cli import show
from compileloop_lsp.cli.inert import inert
from compileloop_lsp.cli.options import Format
from compileloop_lsp.cli.progress import live_progress
from compileloop_lsp.core.errors import CompileLoopError, SettingsError
from compileloop_lsp.core.outcome import Listener, RepairStatus
from compileloop_lsp.engine.discovery import project_around
from compileloop_lsp.engine.project import Project
from compileloop_lsp.runs.records import CheckResult, GapsResult, VerifyResult

CANNOT_RUN, WRONG_USAGE, INTERRUPTED = 3, 64, 130
REPAIR_EXITS = {
    RepairStatus.ALREADY_PASSING: 0,
    RepairStatus.VERIFIED_CANDIDATE: 0,
    RepairStatus.PLANNED: 0,
    RepairStatus.AI_UNAVAILABLE: CANNOT_RUN,
    RepairStatus.INFRASTRUCTURE_ERROR: CANNOT_RUN,
    RepairStatus.CANCELLED: INTERRUPTED,
}
T = TypeVar("T")


def here_or_above(folder: Path) -> Path:
    """A folder that was named is taken at its word."""
    if folder == Path() and (root := project_around(Path.cwd())):
        print(f"Using the project in {inert(str(root))}.", file=sys.stderr)
        return root
    return folder


def given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, (), [])}


def chosen_format(form: Format | None, as_json: bool) -> Format:
    if as_json and form not in (None, Format.JSON):
        raise SettingsError(f"Give --json or --format {form}, not both.")
    return form or (Format.JSON if as_json else Format.TEXT)


def read_input(name: str, what: str) -> bytes:
    """A file, or standard input for `-`."""
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise SettingsError(f"Cannot read the {what} {name}: {error.strerror}.") from error


@contextmanager
def reporting_a_breakdown(
    kind: type[CheckResult | VerifyResult | GapsResult], project: Project, form: Format
) -> Iterator[None]:
    """A run that ends before it has a result still prints one, in the format that was asked for."""
    try:
        yield
    except SettingsError:
        raise
    except (CompileLoopError, asyncio.CancelledError) as error:
        message = str(error) or "The run was cancelled."
        show.result(kind(project=str(project.root), started=datetime.now(UTC), message=message), form)
        raise typer.Exit(CANNOT_RUN if str(error) else INTERRUPTED) from None


def unrecorded(error: BaseException) -> dict[str, Any]:
    """The fields of a run that ended before it had a record."""
    status = RepairStatus.INFRASTRUCTURE_ERROR if str(error) else RepairStatus.CANCELLED
    return {"started": datetime.now(UTC), "message": str(error) or "The run was cancelled.", "status": status}


async def with_progress(
    work: Callable[[Listener], Awaitable[T]],
    project: Project | None = None,
    form: Format = Format.TEXT,
    *,
    spinner: bool = True,
) -> T:
    # Actions also takes commands from stderr, and progress quotes builds and models.
    progress = nullcontext(lambda event: None) if form is Format.GITHUB else live_progress(spins=spinner)
    with progress as listener:
        async with aclosing(project) if project else nullcontext():
            return await work(listener)


def run(work: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C and SIGTERM cancel the work, which ends its processes and closes its record."""

    async def cancellable() -> T:
        task = asyncio.ensure_future(work)
        if sys.platform != "win32":  # there, asyncio itself handles Ctrl-C
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await task

    try:
        return asyncio.run(cancellable())
    except KeyboardInterrupt:
        raise asyncio.CancelledError from None
