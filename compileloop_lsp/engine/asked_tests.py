"""Compile errors and test results on request, by the quickest way that can tell: for agents and the command line."""

import asyncio
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from compileloop_lsp.builds.git import committed
from compileloop_lsp.core.affected import NO_TIME, PROMPT, Budget, NotRun, Tested
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Category, Outcome, Phase, Problem, Report, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Heir
from compileloop_lsp.core.warm_run import WarmRun
from compileloop_lsp.engine.affected import selection
from compileloop_lsp.engine.codebase import Codebase
from compileloop_lsp.engine.offer import changes_since, may_be_outdated
from compileloop_lsp.engine.scheduler import spawn

Progress = Callable[[str], None]
_FOR_THE_TOOL = (NotRun.BUILD_TOOL, NotRun.OUTSIDE, NotRun.UNCONFINED)
_PATIENT = Budget(math.inf)
_NEAREST = replace(PROMPT, for_all=5.0)
_TOO_LONG_SECONDS = 30.0  # for all affected tests, if the answer is to be prompt
_PLAIN_NAME = re.compile(r"[\w.#]+")


async def ready(project: Codebase, snapshot: Snapshot, progress: Progress) -> Report | None:
    """Makes the project's layout hold for `snapshot`. Returns the build without tests, if that took one."""
    await project.tests.ready(snapshot)
    if project.tests.fits_the_worker(snapshot):
        return None
    return await project.build(snapshot, Tests.NONE, progress)


async def compile_errors(project: Codebase, snapshot: Snapshot, progress: Progress) -> Report:
    """From the warm compiler where that can tell, else from the build tool."""
    if built := await ready(project, snapshot, progress):
        await project.follow(built)
        return built
    return await _compiled(project, snapshot, progress)


async def run_tests(
    project: Codebase, snapshot: Snapshot, only: str | None, progress: Progress, *, promptly: bool = False
) -> WarmRun | Report:
    """The affected tests, or those that `only` names. It is the real build if the worker can run none of them.

    One who asks `promptly` may get a part of them, and the rest by asking again.
    """
    # The compiler, the worker and the reading of the tests all take a while to start, so they do it together.
    await project.tools.protection()  # or each of them would try it out
    early = asyncio.ensure_future(project.compile(snapshot, None))
    try:
        built = await ready(project, snapshot, progress)
        if errors := _obstacles(built):
            return WarmRun(Tested(snapshot), errors)
        declared = project.tests.declared(snapshot)
        heirs = {test: each.heirs for test, each in declared.items() if each.heirs}
        chosen = named_by(only, declared, heirs) if only else None
        if only and not chosen:
            if _is_nowhere(only, snapshot, project.layout):
                return WarmRun(Tested(snapshot), (_no_match(only),))
            return await build_only(project, snapshot, only, progress)
        budget = _prompt_budget(project, snapshot) if promptly and not chosen else _PATIENT
        run = await _in_the_worker(project, snapshot, chosen, budget, progress)
    finally:
        early.cancel()
        await asyncio.gather(early, return_exceptions=True)
    tested = run.tested
    left = [test for test, why in tested.not_run.items() if why in _FOR_THE_TOOL]
    if run.compile_errors:
        return run
    if only and left:
        return await build_only(project, snapshot, only, progress)
    if not tested.results and len(left) == len(tested.not_run):
        return await project.build(snapshot, Tests.ALL, progress)
    doubted = _unconfirmed(tested) + [test for test in left if test in tested.suspect]
    # Asking again, with nothing else left to run, is asking for those that only the build tool can run.
    wanted = doubted or ([] if tested.ran else left)
    return await _in_the_tool(project, tested, wanted, progress) if wanted else run


async def known_failures(project: Codebase, snapshot: Snapshot) -> WarmRun | None:
    """If tests are known to fail on this text. It runs none, and names the affected ones that have no result."""
    await project.tests.ready(snapshot)
    if not project.tests.fits_the_worker(snapshot) or not project.tests.known(snapshot).failed:
        return None
    if not (compiled := await project.compile(snapshot, None)) or compiled.errors:
        return None
    return WarmRun(await project.tests.run(snapshot, asked=True, budget=NO_TIME))


async def build_only(project: Codebase, snapshot: Snapshot, only: str, progress: Progress) -> Report:
    report = await project.builds.check_only(snapshot, only, progress)
    is_unmatched = not report.tests and all(error.category is Category.BUILD for error in report.errors)
    if not is_unmatched or max(report.phases.values(), default=0) < Phase.TEST:
        return report
    return replace(report, outcome=Outcome.FAILED, problems=(_no_match(only),))


async def outdated(project: Codebase, found: Report | WarmRun) -> str | None:
    """A sentence, if files have changed since."""
    report = found if isinstance(found, Report) else None
    changed = changes_since(found.snapshot, report, await project.snapshot())
    return changed and may_be_outdated(changed)


def named_by(
    only: str, tests: Collection[TestId], heirs: Mapping[TestId, Sequence[Heir]] | None = None
) -> list[TestId]:
    """Empty unless each of its names, which commas divide, is that of a class, a file or a method."""
    patterns = [re.sub(r"#|::", ".", part.strip()) for part in only.split(",")]
    names = {test: _names_of(test, (heirs or {}).get(test, ())) for test in tests}
    found = [[t for t in tests if any(fnmatchcase(name, each) for name in names[t])] for each in patterns]
    return [*dict.fromkeys(test for own in found for test in own)] if all(found) else []


def _no_match(only: str) -> Problem:
    message = f"No test matches {only}. Name a test class, or a method as in CartTest.total."
    return Problem(Category.BUILD, message)


def _is_nowhere(only: str, snapshot: Snapshot, layout: Layout) -> bool:
    """Whether a word of it is in no file and no path, so that the build tool need not look for that test."""
    if not _PLAIN_NAME.fullmatch(only) or any(module.test.generated for module in layout.modules):
        return False
    return not all(
        any(word in path or word.encode() in file.read() for path, file in snapshot.files.items())
        for word in re.split(r"[.#]", only)
    )


def _names_of(test: TestId, heirs: Sequence[Heir]) -> set[str]:
    suites = {test.suite, test.suite.partition("$")[0], *(heir.suite for heir in heirs)}
    if test.separator == ".":
        suites |= {suite.rpartition(".")[2] for suite in suites}
    method = test.name.replace("::", ".")
    return {method, *suites, *(f"{suite}.{method}" for suite in suites)}


def _prompt_budget(project: Codebase, snapshot: Snapshot) -> Budget:
    tests = project.tests
    if tests.begun == snapshot.id:  # asking again is asking for the rest
        return _PATIENT
    # The longer ones are left out in any case.
    seconds = (tests.board.seconds.get(test, math.inf) for test in tests.affected(snapshot))
    if sum(min(each, selection.INSTANT_SECONDS) for each in seconds) > _TOO_LONG_SECONDS:
        return _NEAREST
    return PROMPT if _has_instant_tests(project, snapshot) else _PATIENT


async def _before_the_edits(project: Codebase, snapshot: Snapshot) -> Snapshot | None:
    """Git's word, for an agent that has edited before its first question."""
    if project.tests.opened.id != snapshot.id:
        return None
    return await asyncio.to_thread(committed, project.root, snapshot, project.layout.source_suffix)


def _has_instant_tests(project: Codebase, snapshot: Snapshot) -> bool:
    """To run. Without any, as when the same is asked again, the longer ones are all that is asked for."""
    board = project.tests.board
    due = (
        t for t in project.tests.affected(snapshot) if t not in board.outside and t not in board.for_the_tool
    )
    return any(t in board.seconds and selection.cost(board, t) <= selection.INSTANT_SECONDS for t in due)


async def _compiled(project: Codebase, snapshot: Snapshot, progress: Progress) -> Report:
    found = await project.compile(snapshot, None)
    # With a part of the layout missing, correct code would seem to have errors.
    if found and (not found.errors or all(module.is_complete for module in project.layout.modules)):
        return found
    return await project.build(snapshot, Tests.NONE, progress)


async def _in_the_worker(
    project: Codebase, snapshot: Snapshot, chosen: list[TestId] | None, budget: Budget, progress: Progress
) -> WarmRun:
    testing = asyncio.ensure_future(_quick_ones_first(project, snapshot, chosen, budget, progress))
    try:
        if errors := _obstacles(await _compiled(project, snapshot, progress)):
            return WarmRun(Tested(snapshot), errors)
        tested = await asyncio.shield(testing)
    finally:
        if project.tests.board.outside.worker_is_confined:
            testing.cancel()
            await asyncio.gather(testing, return_exceptions=True)
        else:  # they may be using a database, and must clean up
            spawn(asyncio.wait([testing]))
    if NotRun.NOT_COMPILED in tested.not_run.values():  # the fast check sees no failing import in Python
        return WarmRun(tested, _obstacles(await project.build(snapshot, Tests.NONE, progress)))
    return WarmRun(tested)


async def _quick_ones_first(
    project: Codebase, snapshot: Snapshot, chosen: list[TestId] | None, budget: Budget, progress: Progress
) -> Tested:
    before = await _before_the_edits(project, snapshot) if budget is _NEAREST else None
    tested = await project.tests.run(
        snapshot, chosen, asked=True, budget=budget, progress=progress, edited_from=before
    )
    if budget is _NEAREST:
        project.tests.begun = snapshot.id
    timed = project.tests.board.seconds  # one that was never timed may merely be slow
    slow = [
        test
        for test, why in tested.not_run.items()
        if why is NotRun.SLOW or (why is NotRun.TIMED_OUT and test not in timed)
    ]
    failed_now = {*tested.failed} & {*tested.ran}
    if budget is not _PATIENT:
        left = {test: NotRun.LONGER if why is NotRun.SLOW else why for test, why in tested.not_run.items()}
        return replace(tested, not_run=left)
    if chosen or not slow or failed_now.difference(_unconfirmed(tested)):
        return tested
    more = await project.tests.run(snapshot, slow, asked=True, progress=progress)
    not_run = {test: why for test, why in tested.not_run.items() if test not in more.results}
    results, suspect = {**tested.results, **more.results}, [*tested.suspect, *more.suspect]
    return replace(tested, results=results, not_run=not_run | dict(more.not_run), suspect=suspect)


async def _in_the_tool(project: Codebase, tested: Tested, tests: list[TestId], progress: Progress) -> WarmRun:
    report = await project.tests.run_in_tool(tested.snapshot, tests, progress)
    again = _unconfirmed(tested)
    if report.tests and again:  # so that the worker learns whether it can be trusted
        await project.tests.run(tested.snapshot, again, asked=True)
    known = project.tests.known(tested.snapshot).results
    new = {test: replace(known[test], is_reused=False) for test in tests if test in known}
    not_run = {test: why for test, why in tested.not_run.items() if test not in new}
    tested = replace(tested, results={**tested.results, **new}, not_run=not_run)
    return WarmRun(tested, _obstacles(report), frozenset(new))


def _unconfirmed(tested: Tested) -> list[TestId]:
    return [test for test in tested.failed if tested.results[test].is_unconfirmed]


def _obstacles(report: Report | None) -> tuple[Problem, ...]:
    return tuple(error for error in report.errors if not error.test) if report else ()
