"""The `compileloop` command."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import aclosing, nullcontext
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, NoReturn, TypeVar

import typer

from compileloop_lsp.cli import show
from compileloop_lsp.cli.inert import inert
from compileloop_lsp.cli.options import Folder, Format, Formatted, Json, with_flags
from compileloop_lsp.cli.progress import live_progress
from compileloop_lsp.cli.wording import CommandLineWording
from compileloop_lsp.core.errors import CompileLoopError, SettingsError
from compileloop_lsp.core.outcome import Listener, RepairStatus, VerifyStatus
from compileloop_lsp.core.report import Outcome
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.wording import use_wording
from compileloop_lsp.engine.api import open_for_check, open_project, open_solver, project_root
from compileloop_lsp.engine.challenge import built_in_challenges
from compileloop_lsp.engine.discovery import project_around
from compileloop_lsp.engine.doctor import examine
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.verification import verify_change
from compileloop_lsp.runs.records import SCHEMA, CheckResult, RepairResult, SolveResult, VerifyResult
from compileloop_lsp.runs.store import read_run, remove_runs, stored_runs

_CANNOT_RUN, _WRONG_USAGE, _INTERRUPTED = 3, 64, 130
_TEST_EXITS = {Outcome.PASSED: 0, Outcome.FAILED: 1, Outcome.TIMED_OUT: 2, Outcome.NOT_STARTED: _CANNOT_RUN}
_REPAIR_EXITS = {
    RepairStatus.ALREADY_PASSING: 0,
    RepairStatus.VERIFIED_CANDIDATE: 0,
    RepairStatus.AI_UNAVAILABLE: _CANNOT_RUN,
    RepairStatus.INFRASTRUCTURE_ERROR: _CANNOT_RUN,
    RepairStatus.CANCELLED: _INTERRUPTED,
}
_VERIFY_EXITS = {VerifyStatus.VERIFIED: 0, VerifyStatus.INFRASTRUCTURE_ERROR: _CANNOT_RUN}
T = TypeVar("T")

app = typer.Typer(
    help="Repairs for Maven, Gradle and pytest projects that have passed the real build in a private copy. "
    "Your files are never changed.",
    epilog="Start with: compileloop repair path/to/project",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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


@app.command(epilog="Example: compileloop test . --maven-arg=-Pfast --json")
@with_flags
def test(folder: Folder = Path(), as_json: Json = False, form: Formatted = None, **flags: Any) -> NoReturn:
    """Build and test a copy of the project, and list its problems."""
    form = _format(form, as_json)
    project = open_for_check(_here_or_above(folder), **_given(flags))
    try:
        result = _run(_with_progress(project.check, project, form))
    except (CompileLoopError, asyncio.CancelledError) as error:  # not even a record was written
        message = str(error) or "The build was cancelled."
        result = CheckResult(project=str(project.root), started=datetime.now(UTC), message=message)
        show.result(result, form)
        raise typer.Exit(_CANNOT_RUN if str(error) else _INTERRUPTED) from None
    show.result(result, form)
    raise typer.Exit(_TEST_EXITS[result.outcome])


@app.command(epilog="Example: compileloop repair . --model qwen2.5-coder:7b")
@with_flags
def repair(folder: Folder = Path(), as_json: Json = False, form: Formatted = None, **flags: Any) -> NoReturn:
    """Find a repair that passes the real build, and print it as a patch."""
    form = _format(form, as_json)
    project = open_project(_here_or_above(folder), **_given(flags))
    try:
        _, result = _run(_with_progress(partial(project.repair, RepairRequest()), project, form))
    except (CompileLoopError, asyncio.CancelledError) as error:
        result = project.cancelled or RepairResult(project=str(project.root), **_unrecorded(error))
    show.result(result, form)
    raise typer.Exit(_REPAIR_EXITS.get(result.status, 1))


@app.command(epilog="Example: git diff main | compileloop verify path/to/main --patch -")
@with_flags
def verify(folder: Folder = Path(), as_json: Json = False, form: Formatted = None, **flags: Any) -> NoReturn:
    """Judge a change: does the real build pass, with tests that ask no less than before?"""
    form, patch, base = _format(form, as_json), _read_patch(flags.pop("patch")), flags.pop("base")
    project = open_project(_here_or_above(folder), **_given(flags))
    try:
        result = _run(_with_progress(partial(verify_change, project, patch, base), project, form))
    except SettingsError:
        raise
    except (CompileLoopError, asyncio.CancelledError) as error:
        message = str(error) or "The run was cancelled."
        show.result(VerifyResult(project=str(project.root), started=datetime.now(UTC), message=message), form)
        raise typer.Exit(_CANNOT_RUN if str(error) else _INTERRUPTED) from None
    show.result(result, form)
    raise typer.Exit(_VERIFY_EXITS.get(result.status, 1))


@app.command(epilog="Example: compileloop solve --challenge fibonacci --model qwen2.5-coder:7b")
@with_flags
def solve(as_json: Json = False, **flags: Any) -> NoReturn:
    """Have a model write a Python module from a description, until its tests pass."""
    if flags.pop("list_them"):
        found = built_in_challenges()
        if as_json:
            show.json({"schema": SCHEMA, "challenges": [*map(asdict, found)]})
        else:
            show.challenges(found)
        raise typer.Exit
    if not flags["challenge"]:
        raise SettingsError("Give --challenge a name or a .toml file. --list shows the built-in ones.")
    solver = open_solver(**_given(flags))
    try:
        result = _run(_with_progress(solver.solve))
    except (CompileLoopError, asyncio.CancelledError) as error:
        output, name = str(solver.order.output), solver.order.challenge.name
        result = solver.cancelled or SolveResult(project=output, challenge=name, **_unrecorded(error))
    show.result(result, _format(None, as_json))
    raise typer.Exit(_REPAIR_EXITS.get(result.status, 1))


@app.command()
def report(
    run_dir: Annotated[Path, typer.Argument(help="A run's folder, as `runs` lists it.")],
    as_json: Json = False,
    form: Formatted = None,
) -> None:
    """Show a stored run again."""
    form = _format(form, as_json)
    try:
        show.result(read_run(run_dir), form)
    except CompileLoopError as error:
        show.json({"schema": SCHEMA, "error": str(error)}) if form is Format.JSON else show.error(str(error))
        raise typer.Exit(_CANNOT_RUN) from None


@app.command()
def runs(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Only this project's runs.")] = None,
    as_json: Json = False,
    days: Annotated[
        float | None,
        typer.Option(
            "--remove-older-than", metavar="DAYS", min=0, help="First remove these runs. 0 removes all."
        ),
    ] = None,
) -> None:
    """List past runs, newest first."""
    if days is not None:
        removed = remove_runs(folder and project_root(folder), older_than_days=days)
        print(f"Removed {plural(removed, 'run')}.", file=sys.stderr)
    found = list(stored_runs(folder and project_root(folder)))
    if as_json:
        show.json({"schema": SCHEMA, "runs": [run.model_dump(mode="json") for run in found]})
    else:
        show.runs(found)


@app.command()
@with_flags
def doctor(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Also check this project.")] = None,
    as_json: Json = False,
    **flags: Any,
) -> NoReturn:
    """Check the build tools, the model and the container engine, and say how to fix what is missing."""
    findings = _run(examine(folder and project_root(folder), _given(flags)))
    ready = all(finding.ok for finding in findings if finding.required)
    if as_json:
        show.json({"schema": SCHEMA, "ok": ready, "checks": [asdict(finding) for finding in findings]})
    else:
        show.findings(findings)
    raise typer.Exit(0 if ready else _CANNOT_RUN)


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
    if not find_spec("mcp"):
        show.error(
            "The MCP server needs the package mcp. Install CompileLoop with its extra, as compileloop-lsp[mcp]."
        )
        raise typer.Exit(_CANNOT_RUN)
    from compileloop_lsp.mcp.server import serve

    roots = [*map(project_root, folders or ())]
    if missing := [root for root in roots if not root.is_dir()]:
        raise SettingsError(f"{missing[0]} is not a folder.")
    asyncio.run(serve(roots, _given(flags), wait))


def main() -> NoReturn:
    use_wording(CommandLineWording())
    show.never_fail_on_a_character()
    try:
        status = app(standalone_mode=False)
    except SettingsError as error:
        show.error(str(error))
        status = _WRONG_USAGE
    except typer.TyperException as error:
        reason = getattr(error, "format_message", error.__str__)()
        show.error(f"{reason} See `compileloop --help`.")
        status = _WRONG_USAGE
    except (typer.Abort, KeyboardInterrupt, asyncio.CancelledError):
        status = _INTERRUPTED
    sys.exit(status)


def _here_or_above(folder: Path) -> Path:
    """A folder that was named is taken at its word."""
    if folder == Path() and (root := project_around(Path.cwd())):
        print(f"Using the project in {inert(str(root))}.", file=sys.stderr)
        return root
    return folder


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, (), [])}


def _format(form: Format | None, as_json: bool) -> Format:
    if as_json and form not in (None, Format.JSON):
        raise SettingsError(f"Give --json or --format {form}, not both.")
    return form or (Format.JSON if as_json else Format.TEXT)


def _read_patch(name: str | None) -> bytes | None:
    try:
        return None if name is None else sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise SettingsError(f"Cannot read the patch {name}: {error.strerror}.") from error


def _unrecorded(error: BaseException) -> dict[str, Any]:
    """The fields of a run that ended before it had a record."""
    status = RepairStatus.INFRASTRUCTURE_ERROR if str(error) else RepairStatus.CANCELLED
    return {"started": datetime.now(UTC), "message": str(error) or "The run was cancelled.", "status": status}


async def _with_progress(
    work: Callable[[Listener], Awaitable[T]], project: Project | None = None, form: Format = Format.TEXT
) -> T:
    # Actions also takes commands from stderr, and progress quotes builds and models.
    with nullcontext(lambda event: None) if form is Format.GITHUB else live_progress() as listener:
        async with aclosing(project) if project else nullcontext():
            return await work(listener)


def _run(work: Coroutine[Any, Any, T]) -> T:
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
