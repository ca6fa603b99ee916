"""The gaps in what is on disk, for the command line, the library and agents."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from compileloop_lsp.builds.git import commit_named, committed
from compileloop_lsp.core.errors import InfrastructureError, SettingsError
from compileloop_lsp.core.gaps import Gap, Gaps, GapsStatus
from compileloop_lsp.core.outcome import Listener, Progress, RepairStatus
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Outcome, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import FileLines
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.wanted_tests import WantedTests
from compileloop_lsp.core.wording import option
from compileloop_lsp.engine.asked_tests import compile_errors, ready
from compileloop_lsp.engine.codebase import Codebase
from compileloop_lsp.engine.gaps.finder import on_request
from compileloop_lsp.engine.gaps.reach import Reach
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.runs.records import GapRecord, GapsResult, RepairResult
from compileloop_lsp.verdict.gaps.changes import written_lines

_NOT_WRITTEN = {
    RepairStatus.AI_UNAVAILABLE: GapsStatus.AI_UNAVAILABLE,
    RepairStatus.INFRASTRUCTURE_ERROR: GapsStatus.NOT_LOOKED_FOR,
}


async def find_gaps(
    project: Project,
    base: str | None,
    files: Sequence[str],
    listener: Listener,
    *,
    write_tests: bool = False,
    stack_trace: str | None = None,
) -> GapsResult:
    """In the lines changed since the commit `base`, or in whole `files`. Raises SettingsError for a wrong one."""
    result = GapsResult(project=str(project.root), started=datetime.now(UTC), message="")
    wanted = None
    if (write_tests or stack_trace is not None) and not (project.provider or project.settings.agent):
        result.status, result.message = GapsStatus.AI_UNAVAILABLE, _needs_a_writer()
    elif stack_trace is not None:
        if base or files:
            raise SettingsError(f"{option('stack_trace')} goes with neither a commit nor a file.")
        wanted = WantedTests(stack_trace=stack_trace)
    elif (found := await _look(project, base, files, listener, result)) and write_tests:
        wanted = WantedTests(found)
    if wanted:
        _take_tests(result, (await project.repair(RepairRequest(tests=wanted), listener))[1])
    result.seconds = round((datetime.now(UTC) - result.started).total_seconds(), 2)
    return GapsResult.model_validate(dict(result))


def _needs_a_writer() -> str:
    return (
        f"To write tests, name a model with {option('model')}, or your coding agent with {option('agent')}."
    )


def _take_tests(result: GapsResult, written: RepairResult) -> None:
    result.status = (
        GapsStatus.TESTS_WRITTEN if written.diff else _NOT_WRITTEN.get(written.status, GapsStatus.GAPS)
    )
    result.message, result.run_dir = f"{result.message} {written.message}".strip(), written.run_dir
    result.diff, result.patch_file = written.diff, written.patch_file or written.partial_patch_file
    result.notes += written.notes


async def _look(
    project: Codebase, base: str | None, files: Sequence[str], listener: Listener, result: GapsResult
) -> tuple[Gap, ...]:
    """Fills in `result`."""
    if files and base:
        raise SettingsError(f"Give {option('file')} or {option('base')}, not both.")
    result.base = None if files else await _commit(project.root, base)
    try:
        disk, changed, gaps = await _find(project, result.base, files, listener)
    except InfrastructureError as error:
        result.message = str(error)
        return ()
    result.gaps, result.notes = [*map(GapRecord.of, gaps.found)], list(gaps.notes)
    if gaps.found:
        result.status, result.message = GapsStatus.GAPS, f"{plural(len(gaps.found), 'gap')} in the tests."
    elif not gaps.has_looked:
        result.message = result.notes.pop(0)
    elif not changed:
        result.status, result.message = GapsStatus.NONE, f"No main code has changed since {base or 'HEAD'}."
    else:
        result.status = GapsStatus.NONE
        result.message = (
            "No gap was found." if gaps.is_complete else "No gap was found, but not all was tried."
        )
    if (await project.snapshot()).id != disk.id:
        result.notes.append("Files changed meanwhile, so this result may be out of date.")
    return gaps.found


def source_named(project: Codebase, snapshot: Snapshot, file: str) -> str:
    """Of a path from the project's folder, from the current one, or in full. Raises SettingsError."""
    places = ((project.root / file).resolve(), Path(file).resolve())
    paths = (
        place.relative_to(project.root).as_posix() for place in places if place.is_relative_to(project.root)
    )
    path = next((path for path in paths if path in snapshot.files and project.layout.is_main(path)), None)
    if not path:
        raise SettingsError(f"{file} is no main source of {project.root}.")
    return path


async def _commit(root: Path, base: str | None) -> str:
    if commit := await asyncio.to_thread(commit_named, root, base or "HEAD"):
        return commit
    raise SettingsError(
        f"{root} is in no Git repository that has the commit {base or 'HEAD'}.",
        remedy=f"Name a commit with $setting, or a whole file with {option('file')}.",
        setting="base",
    )


async def _find(
    project: Codebase, commit: str | None, files: Sequence[str], listener: Listener
) -> tuple[Snapshot, FileLines, Gaps]:
    def progress(step: str) -> None:
        listener(Progress(step[:1].upper() + step[1:]))

    disk = await project.snapshot()
    progress("reading the project")
    built = await ready(project, disk, progress)
    if built and built.outcome is not Outcome.PASSED:
        raise InfrastructureError(f"The tests cannot run. {built.summary}.")
    if commit:
        before = await asyncio.to_thread(committed, project.root, disk, project.layout.source_suffix, commit)
        changed: FileLines = written_lines(before or Snapshot({}), disk, project.layout)
    else:
        paths = (source_named(project, disk, file) for file in files)
        changed = {path: set(range(len(disk.lines(path)))) for path in paths}
    find = partial(project.gaps.find, disk, changed, on_request(project.settings.search_timeout), progress)
    gaps = await find()
    if not gaps.has_looked and not project.tests.known(disk).failed:
        # Only the real build can tell a failure from a test that the worker sets up wrongly, or that it skips.
        report = await compile_errors(project, disk, progress)
        report = report if report.errors else await _ask_the_build(project, disk, changed, progress)
        if report.outcome is not Outcome.PASSED:
            first = "".join(f" {report.describe(error)}" for error in report.errors[:1])
            raise InfrastructureError(f"Test gaps were not looked for. {report.summary}.{first}")
        gaps = await find()
    return disk, changed, gaps


async def _ask_the_build(
    project: Codebase, disk: Snapshot, paths: Collection[str], progress: Callable[[str], None]
) -> Report:
    """Only about the tests that stand in the way, where those are known."""
    reach = Reach(project.tests, disk, paths)
    if reach.is_counted and reach.unknown:
        return await project.tests.run_in_tool(disk, reach.unknown, progress)
    return await project.build(disk, Tests.ALL, progress)
