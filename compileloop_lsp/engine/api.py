"""The library's functions."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Any

from compileloop_lsp.builds.git import prefix_of
from compileloop_lsp.core.errors import SettingsError
from compileloop_lsp.core.outcome import Event, Listener, Note, Progress, Round, Staged
from compileloop_lsp.core.protocols import Executor, Proposer
from compileloop_lsp.engine.challenge import Challenge, load_challenge
from compileloop_lsp.engine.checks import check_once, watch_tests
from compileloop_lsp.engine.gaps_asked import find_gaps
from compileloop_lsp.engine.migrations import Migrator
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.registry import BUILD_TOOLS
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.settings import load_settings
from compileloop_lsp.engine.solver import Order, Solver
from compileloop_lsp.engine.verification import verify_change
from compileloop_lsp.models import Provider
from compileloop_lsp.runs.records import (
    CheckResult,
    GapsResult,
    MigrateResult,
    RepairResult,
    SolveResult,
    VerifyResult,
)

Folder = str | os.PathLike[str]


async def check_async(
    path: Folder,
    *,
    progress: Callable[[str], None] | None = None,
    on_result: Callable[[CheckResult], None] | None = None,
    **options: Any,
) -> CheckResult:
    """Build and test a private copy of the project in `path`. Raises SettingsError for a bad option.

    With `watch`, it calls `on_result` after each change on disk, until it is cancelled or that raises.
    """
    if options.get("watch") and not on_result:
        raise SettingsError("Nobody would hear the results of `watch`.", remedy="Also give `on_result`.")
    async with aclosing(open_project(path, **options)) as project:
        if on_result and project.settings.watch:
            await watch_tests(project, on_result, _listener(progress))
        return await check_once(project, _listener(progress))


async def repair_async(
    path: Folder, *, progress: Callable[[str], None] | None = None, **options: Any
) -> RepairResult:
    """Look for a verified repair of the project in `path`, which is not changed.

    `options` are the settings, in snake case. `provider` and `executor` also take an object of your own,
    and `proposers` a list of them. `progress` is called with each step. Raises SettingsError for a bad option.
    """
    async with aclosing(open_project(path, **options)) as project:
        _, result = await project.repair(RepairRequest(), _listener(progress))
        return result


def check(path: Folder, *, progress: Callable[[str], None] | None = None, **options: Any) -> CheckResult:
    """As `check_async`, for code that runs no event loop."""
    return asyncio.run(check_async(path, progress=progress, **options))


def repair(path: Folder, *, progress: Callable[[str], None] | None = None, **options: Any) -> RepairResult:
    """As `repair_async`, for code that runs no event loop."""
    return asyncio.run(repair_async(path, progress=progress, **options))


async def verify_async(
    path: Folder,
    *,
    patch: str | bytes | None = None,
    base: str | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> VerifyResult:
    """Judge a change to the project in `path`: does the build pass, with tests that ask no less than before?

    `patch` is the text of a unified diff. Without one, the working tree is judged against the commit `base`,
    or else HEAD. Raises SettingsError for a bad option.
    """
    diff = patch.encode("utf-8", "surrogateescape") if isinstance(patch, str) else patch
    async with aclosing(open_project(path, **options)) as project:
        return await verify_change(project, diff, base, _listener(progress))


def verify(
    path: Folder,
    *,
    patch: str | bytes | None = None,
    base: str | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> VerifyResult:
    """As `verify_async`, for code that runs no event loop."""
    return asyncio.run(verify_async(path, patch=patch, base=base, progress=progress, **options))


async def gaps_async(
    path: Folder,
    *,
    base: str | None = None,
    file: Folder | Sequence[Folder] = (),
    write_tests: bool = False,
    stack_trace: str | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> GapsResult:
    """What the tests would not notice in the lines changed since the commit `base`, or else HEAD.

    `file` takes whole sources instead, one or several. With `write_tests`, a model or an agent writes tests that close
    the gaps; with the text of a `stack_trace`, one that fails in the same way. Raises SettingsError for a bad option.
    """
    files = [file] if isinstance(file, str | os.PathLike) else file
    async with aclosing(open_project(path, **options)) as project:
        return await find_gaps(
            project,
            base,
            [*(os.fspath(each) for each in files)],
            _listener(progress),
            write_tests=write_tests,
            stack_trace=stack_trace,
        )


def gaps(
    path: Folder,
    *,
    base: str | None = None,
    file: Folder | Sequence[Folder] = (),
    write_tests: bool = False,
    stack_trace: str | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> GapsResult:
    """As `gaps_async`, for code that runs no event loop."""
    return asyncio.run(
        gaps_async(
            path,
            base=base,
            file=file,
            write_tests=write_tests,
            stack_trace=stack_trace,
            progress=progress,
            **options,
        )
    )


async def migrate_async(
    path: Folder, *, progress: Callable[[str], None] | None = None, **options: Any
) -> MigrateResult:
    """Move the project in `path` in stages, to a newer Java or to Python. The project is not changed.

    `to` names the target, such as "java21". Called again, it goes on from the last stage that was done.
    Raises SettingsError for a bad option.
    """
    _, result = await open_migrator(path, **options).migrate(_listener(progress))
    return result


def migrate(path: Folder, *, progress: Callable[[str], None] | None = None, **options: Any) -> MigrateResult:
    """As `migrate_async`, for code that runs no event loop."""
    return asyncio.run(migrate_async(path, progress=progress, **options))


def open_migrator(path: Folder, *, provider: Provider | str | None = None, **options: Any) -> Migrator:
    root = project_root(path)
    settings = load_settings(root, options | _named(provider=provider))
    return Migrator(root, settings, None if isinstance(provider, str) else provider)


async def solve_async(
    challenge: Challenge | Folder, *, progress: Callable[[str], None] | None = None, **options: Any
) -> SolveResult:
    """Have a model write the module that `challenge` describes, and save it as `<output>/<name>.py`.

    `challenge` may also be the name of a built-in one, or a TOML file. Beside the options of `repair_async`
    there are `output`, `max_iterations` and `overwrite`. Raises SettingsError for a bad option.
    """
    return await open_solver(challenge, **options).solve(_listener(progress))


def solve(
    challenge: Challenge | Folder, *, progress: Callable[[str], None] | None = None, **options: Any
) -> SolveResult:
    """As `solve_async`, for code that runs no event loop."""
    return asyncio.run(solve_async(challenge, progress=progress, **options))


def open_solver(
    challenge: Challenge | Folder,
    *,
    output: Folder = "solutions",
    max_iterations: int = Order.max_iterations,
    overwrite: bool = False,
    provider: Provider | str | None = None,
    executor: Executor | str | None = None,
    **options: Any,
) -> Solver:
    challenge = challenge if isinstance(challenge, Challenge) else load_challenge(challenge)
    return Solver(
        Order(challenge, Path(os.path.realpath(os.path.expanduser(output))), max_iterations, overwrite),
        load_settings(None, options | _named(provider=provider, executor=executor)),
        provider=None if isinstance(provider, str) else provider,
        executor=None if isinstance(executor, str) else executor,
    )


def open_project(
    path: Folder,
    *,
    provider: Provider | str | None = None,
    executor: Executor | str | None = None,
    proposers: Sequence[Proposer] = (),
    **options: Any,
) -> Project:
    root = project_root(path)
    settings = load_settings(root, options | _named(provider=provider, executor=executor))
    return Project(
        root,
        settings,
        provider=None if isinstance(provider, str) else provider,
        executor=None if isinstance(executor, str) else executor,
        proposers=proposers,
    )


def place_in_repository(project: str) -> str:
    """What goes before a project's paths to name its files from the top of the repository."""
    return prefix_of(Path(project))


def build_file_of(project: str) -> str:
    """Where to show what belongs to the project as a whole."""
    names = (name for tool in BUILD_TOOLS for name in tool.build_files)
    return next((name for name in names if Path(project, name).is_file()), ".")


def project_root(path: Folder) -> Path:
    """People also name the build file itself."""
    root = Path(os.path.realpath(os.path.expanduser(path)))
    is_build_file = root.is_file() and any(root.name in tool.build_files for tool in BUILD_TOOLS)
    return root.parent if is_build_file else root


def _named(**choices: object) -> dict[str, str]:
    """Those that are given by name, and so are settings."""
    return {name: choice for name, choice in choices.items() if isinstance(choice, str)}


def _listener(progress: Callable[[str], None] | None) -> Listener:
    def listen(event: Event) -> None:
        match event:
            case Progress(text) | Note(text) if progress:
                progress(text)
            case Staged() if progress:
                progress(str(event))
            case Round() if progress:
                progress(f"Round {event.number} of {event.most}: {event.score}")

    return listen
