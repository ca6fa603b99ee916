"""One project: what the command line, the library and the language server stand on."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from compileloop_lsp.builds.mirror import MirrorPool
from compileloop_lsp.builds.waiting import with_waiting
from compileloop_lsp.core.candidate import Assignment
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.errors import InfrastructureError, Unrepairable
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.libraries import Remedy
from compileloop_lsp.core.outcome import Baseline, Event, Listener, Note, Progress, Repair, RepairStatus
from compileloop_lsp.core.protocols import Checker, Checking, Executor, Proposer, Tests
from compileloop_lsp.core.report import Category, Outcome, Phase, Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.executors import executor_for
from compileloop_lsp.engine.history import History
from compileloop_lsp.engine.model_setup import chosen_provider, needs_a_model
from compileloop_lsp.engine.offer import changes_since
from compileloop_lsp.engine.remedies import Remedies
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.engine.toolchain import Toolchain
from compileloop_lsp.engine.upgrades import Explaining, Upgrades
from compileloop_lsp.loop.dependencies import MissingDependencies
from compileloop_lsp.loop.expectations import Expectations
from compileloop_lsp.loop.loop import Loop
from compileloop_lsp.loop.source import Again, ProposerBudget
from compileloop_lsp.models import Provider
from compileloop_lsp.models.endpoint import known_keys
from compileloop_lsp.models.proposer import ModelProposer
from compileloop_lsp.models.settings import ModelSettings
from compileloop_lsp.runs.last_tests import LastTests
from compileloop_lsp.runs.recorder import RepairRecorder, record_check
from compileloop_lsp.runs.records import CheckResult, RepairResult
from compileloop_lsp.runs.store import remove_runs

DEFAULT_TIMEOUT = 300.0
_PATIENT_TIMEOUT = 1800.0
_MOST_VERIFICATIONS_AGAIN = 2
# These are read each time that they are needed. Any other is taken to be part of the toolchain.
_CHANGEABLE_SETTINGS = {
    *ModelSettings.model_fields,
    *("builtin", "allow_test_changes", "max_patch_files", "max_patch_lines", "max_patch_bytes", "timeout"),
    *("build_mode", "check_while_typing", "prepare_repairs", "hide_compile_diagnostics"),
    *(
        "keep_records_days",
        "tests_on_save",
        "enable_python",
        "guess",
        "update_expectations",
        "allow_build_changes",
        "search_timeout",
    ),
}


class Project:
    def __init__(
        self,
        root: Path,
        settings: Settings,
        *,
        provider: Provider | None = None,
        executor: Executor | None = None,
        proposers: Sequence[Proposer] = (),
        note: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.root, self.settings = root, settings
        executor = executor_for(root, settings, executor)
        mirrors = MirrorPool(root, travels=not executor.shares_disk)
        self.tools = Toolchain(root, settings, executor, mirrors, self.time_limit, note)
        self._own_provider, self.provider = provider, chosen_provider(settings, provider)
        self.layout = self._no_layout = Layout(source_suffix=self.tools.source_suffix)  # the last known
        self._own_proposers = proposers
        self.cancelled: RepairResult | None = None  # the record of the last repair that was cancelled
        self.builds = self.tools.builds
        self._unasked = Checking(self.builds.check_unasked)
        self._on_disk = ""  # the id of the last snapshot that was read
        self._last_tests = LastTests(root)
        self._history = History(root)
        self._upgrades = Upgrades(root, self.tools, self._history)
        self.remedies = Remedies(self._remedy_for)
        self._longest_build = 0.0

    def configure(self, settings: Settings) -> bool:
        """Take over new settings, unless they affect how builds run."""
        if _for_builds(settings) != _for_builds(self.settings):
            return False
        self.provider, self.settings = chosen_provider(settings, self._own_provider), settings
        self.tools.limit_search(settings.search_timeout)
        return True

    @property
    def tests_unasked(self) -> bool:
        """Whether all tests may run when nobody asked for them."""
        mode = self.settings.build_mode
        return mode == "all" or (mode == "quick" and not self.tools.tests_are_slow)

    def is_source(self, path: str) -> bool:
        """Not so a generated file, or a library that is installed in the project's folder."""
        return path.endswith(self.tools.source_suffix) and self.tools.is_input(path)

    def stubs(self, snapshot: Snapshot, path: str) -> list[Assignment]:
        """The functions of a file that wait to be implemented."""
        is_source = path in snapshot.files and path.endswith(self.tools.source_suffix)
        members = self.tools.language.stubs(snapshot.text(path)) if is_source else []
        return [Assignment(path, member.name, member.span) for member in members]

    async def snapshot(self) -> Snapshot:
        """The project as it is on disk."""
        disk = await asyncio.to_thread(self.tools.read)
        self.layout = self.layout if self.layout.modules else self.tools.stored_layout(disk) or self.layout
        self._on_disk = disk.id
        return disk

    async def build(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        """The real build of the user's own code, on request."""
        return await self._learn_from(await self.builds.check(snapshot, tests, progress))

    async def build_unasked(
        self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]
    ) -> Report:
        return await self._learn_from(await self.builds.check_unasked(snapshot, tests, progress))

    async def build_other(self, snapshot: Snapshot, progress: Callable[[str], None]) -> Report:
        """The real build of a patch or a commit, which says nothing of the user's own code."""
        is_commit = not snapshot.altered and snapshot.id != self._on_disk
        if is_commit:
            return await self.builds.check_base(snapshot, progress)
        return await self.builds.check(snapshot, Tests.ALL, progress)

    async def describe(self, snapshot: Snapshot) -> None:
        """Learn the layout without a build."""
        self.layout = await self.tools.describe(snapshot) or self.layout

    async def compile(self, snapshot: Snapshot, built: Report | None) -> Report | None:
        """The fast check's word on the sources. None if none was edited since the build, or it cannot tell."""
        suffix = self.tools.source_suffix
        if built and not any(p.endswith(suffix) for p in snapshot.paths_differing_from(built.snapshot)):
            return None
        layout = self._usable_layout(built)
        if (problems := await self.tools.compile(snapshot, layout)) is None:
            return None
        outcome = Outcome.FAILED if any(problem.is_error for problem in problems) else Outcome.PASSED
        report = Report(snapshot, outcome, problems, layout=layout, tool=self.tools.screen_name)
        log = "\n".join(["Found without a build:", *map(report.describe, report.errors), ""])
        report = self._upgrades.explained(report)
        return replace(report, ran_tests=False, stamps=built.stamps if built else {}, log=log)

    async def follow(self, built: Report) -> None:
        """Have the warm compiler read what was built, so that the next keystroke need not wait for that."""
        await self.tools.compile(built.snapshot, self._usable_layout(built))

    async def locate(self, report: Report) -> Report:
        """`report` with the suspect lines of its failing tests."""
        if not any(error.test for error in report.errors):
            return report
        change = await self._history.change_behind(report)
        return await self.tools.locate(report, change.before if change else None)

    def known_baseline(self, snapshot: Snapshot, findings: Report | None) -> Report | None:
        """What a repair of `snapshot` can start from without a build. `findings` are the editor's, of that text."""
        if (known := self.builds.known(snapshot, Tests.ALL)) or not findings:
            return known
        if not findings.layout.modules or not all(error.is_repairable for error in findings.errors):
            return None
        # The fast check sees past errors that stop the build. With one kind in one place, the two agree.
        compile_errors = (error for error in findings.errors if error.category is Category.COMPILE)
        kinds = {(e.module, findings.layout.is_test(e.path or ""), e.stage) for e in compile_errors}
        return findings if len(kinds) == 1 or findings.outcome is Outcome.TIMED_OUT else None

    async def check(self, listener: Listener) -> CheckResult:
        """Build and test what is on disk, and keep a record."""
        started = datetime.now(UTC)
        self._remove_old_records()
        try:
            listener(Progress("Building"))
            self.builds.forget()
            report = await self.build(await self.snapshot(), Tests.ALL, _steps("Building", listener))
            changed = changes_since(report.snapshot, report, await self.snapshot())
        except InfrastructureError as error:
            return record_check(self.root, started, str(error))
        is_unmatched = not report.tests and all(e.category is Category.BUILD for e in report.errors)
        if self.settings.only and is_unmatched and max(report.phases.values(), default=0) >= Phase.TEST:
            message = (
                f"No test matches {self.settings.only}. Name a test class, or a method as in CartTest.total."
            )
            report = replace(report, outcome=Outcome.FAILED, problems=(Problem(Category.BUILD, message),))
        return record_check(self.root, started, report, changed and _outdated(changed))

    async def repair(self, request: RepairRequest, listener: Listener) -> tuple[Repair, RepairResult]:
        """Look for a repair, and keep a record, also when cancelled."""
        self._remove_old_records()
        recorder = RepairRecorder(self.root)

        def emit(event: Event) -> None:
            recorder.add(event)
            listener(event)

        model = self._model(request)
        try:
            with model.showing_usage(emit) if model else nullcontext():
                repair = await self._repair(request, self._sources(request, model), emit, self.builds)
            if not request.snapshot:
                repair = await self._true_of_disk(repair, request, emit)
        except asyncio.CancelledError:
            self.cancelled = recorder.finish(Repair(RepairStatus.CANCELLED, "The repair was cancelled."))
            raise
        return repair, recorder.finish(repair)

    async def verify_again(self, request: RepairRequest, listener: Listener) -> Repair:
        """The verdict on `request.again` as things are now. If it fails, the message is a clause on why."""
        return await self._verify_again(request, listener, self.builds)

    async def verify_again_unasked(self, request: RepairRequest, listener: Listener) -> Repair:
        if not await self.builds.confines():
            return Repair(RepairStatus.NOT_FIXED, "it has not been verified since. Repair again.")
        return await self._verify_again(request, listener, self._unasked)

    async def _verify_again(self, request: RepairRequest, listener: Listener, checker: Checker) -> Repair:
        solution = request.again
        assert solution
        sources = [ProposerBudget(Again(solution), is_chosen=True)]
        repair = await self._repair(request, sources, listener, checker)
        if repair.solution:
            return replace(repair, solution=replace(repair.solution, steps=solution.steps))
        if repair.status is RepairStatus.ALREADY_PASSING:
            return repair
        reasons = [reason for attempt in repair.attempts for reason in attempt.reasons]
        if reasons and repair.status is RepairStatus.NOT_FIXED:
            return replace(repair, message=f"the patch now fails: {reasons[0].rstrip('.')}. Repair again.")
        return replace(repair, message=f"the patch could not be verified again. {repair.message}")

    async def prepare(self, request: RepairRequest, *, search: bool = False) -> None:
        """Do a repair's slow part ahead of the click. The builds are remembered; nothing is recorded."""
        if not await self.builds.confines():
            return
        if search and not (await self.tools.protection()).is_complete:
            return  # unasked, hundreds of altered programs run only where they can do no harm
        if self.settings.builtin and not self.settings.response_file and not self.tools.tests_are_slow:
            sources = [
                ProposerBudget(proposer, most_builds=2) for proposer in self.tools.proposers(quick=not search)
            ]
            await self._repair(request, sources, lambda event: None, Checking(self._check_quickly))

    async def rest(self) -> None:
        """End the resident processes, unless a build runs. They start again when needed."""
        if not self.builds.is_building:
            await self.aclose()

    async def aclose(self) -> None:
        await self.tools.aclose()

    async def _learn_from(self, report: Report) -> Report:
        """`report` is of a build of the user's own code."""
        self.layout = report.layout if report.layout.modules else self.layout
        if report.outcome is Outcome.TIMED_OUT:
            return report
        certain = with_waiting(report)
        self._last_tests.remember(certain)
        self._longest_build = max(self._longest_build, report.seconds)
        await self._history.remember(certain)
        return await self._upgrades.look_at(report)

    async def _check_quickly(
        self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]
    ) -> Report:
        """A build that is cut short proves nothing, and the verdict says so."""
        return await self.builds.check_unasked(snapshot, Tests.QUICK, progress)

    async def _repair(
        self, request: RepairRequest, sources: list[ProposerBudget], emit: Listener, checker: Checker
    ) -> Repair:
        try:
            baseline = await self._upgrades.look_at(await self._baseline(request, emit, checker))
        except InfrastructureError as error:
            return Repair(RepairStatus.INFRASTRUCTURE_ERROR, str(error))
        if any(source.learns for source in sources) and not (self.settings.response_file or request.stub):
            baseline = await self.locate(baseline)  # for the model's context; the search locates for itself
        emit(Baseline(baseline))
        stubs = self.stubs(baseline.snapshot, request.stub.path) if request.stub else []
        try:
            goal = request.goal(self.settings, baseline, stubs)
        except Unrepairable as reason:
            return Repair(RepairStatus.NOT_FIXED, str(reason))
        if request.stub and not sources and not goal.obstacle(baseline):
            return Repair(RepairStatus.AI_UNAVAILABLE, needs_a_model())
        change = await self._upgrades.change_behind(baseline)
        checker, earlier_tests = Explaining(checker, self._upgrades), self._last_tests.recall(baseline)
        loop = Loop(
            goal,
            checker,
            self.tools,
            sources,
            emit,
            earlier_tests=earlier_tests,
            change=change,
            edits=self.tools,
            reader=self.tools,
        )
        return replace(await loop.run(baseline), baseline=baseline)

    async def _true_of_disk(self, repair: Repair, request: RepairRequest, emit: Listener) -> Repair:
        """Files may have been saved while the repair ran."""
        for turns_left in range(_MOST_VERIFICATIONS_AGAIN, -1, -1):
            if not (baseline := repair.baseline):
                break
            try:
                now, solution = await self._as_saved(), repair.solution
            except InfrastructureError as error:
                return Repair(RepairStatus.INFRASTRUCTURE_ERROR, str(error), repair.attempts)
            if not (changed := changes_since(baseline.snapshot, repair.report or baseline, now)):
                break
            if not solution:
                emit(Note(_outdated(changed)))
                break
            if not turns_left or solution.patch.stale_paths(now):
                advice = (
                    "Repair again." if turns_left else "If a program keeps writing it, have Git ignore it."
                )
                message = f"Not verified: {changed} changed during the repair. {advice}"
                return Repair(RepairStatus.NOT_FIXED, message, repair.attempts)
            emit(Progress(f"{changed} changed: verifying again"))
            repair = await self.verify_again(replace(request.moved_to(now), again=solution), emit)
            if repair.status is RepairStatus.ALREADY_PASSING:
                break
            if not repair.solution:
                return replace(repair, message=f"{changed} changed, and {repair.message}")
        return repair

    async def _remedy_for(self, problem: Problem, now: Snapshot) -> Remedy | None:
        """The dependency that a repair would add for `problem`."""
        if not self.tools.missing_class(problem, now, self.layout):
            return None
        change = await self._history.change_behind(Report(now, Outcome.FAILED, layout=self.layout))
        return await self.tools.remedy_for(problem, change or UserChange(now, now, self.layout))

    def _usable_layout(self, built: Report | None) -> Layout:
        """Without its dependencies every import would be an error, so then only the syntax is checked."""
        is_incomplete = built and any(error.category is Category.DEPENDENCY for error in built.errors)
        return self._no_layout if is_incomplete else self.layout

    async def _as_saved(self) -> Snapshot:
        return replace(await self.snapshot(), bom_is_text=self.tools.rejects_bom)

    async def _baseline(self, request: RepairRequest, emit: Listener, checker: Checker) -> Report:
        snapshot = request.snapshot or await self._as_saved()
        if known := self.known_baseline(snapshot, request.findings):
            return known
        emit(Progress("Building"))
        warming = asyncio.create_task(self.tools.warm_up())
        try:
            return await self._learn_from(await checker.check(snapshot, Tests.ALL, _steps("Building", emit)))
        finally:
            warming.cancel()
            await asyncio.gather(warming, return_exceptions=True)  # the build reports the same cause

    def _model(self, request: RepairRequest) -> ModelProposer | None:
        if (provider := request.model or self.provider) is None:
            return None
        return ModelProposer(self.settings, provider, self.tools.language, self.tools.mend, self.tools.uses)

    def _sources(self, request: RepairRequest, asked: ModelProposer | None) -> list[ProposerBudget]:
        drafts = None if self.settings.response_file else self.tools.drafts
        model = [ProposerBudget(asked, self.settings.attempts, learns=True, drafts=drafts)] if asked else []
        again = [ProposerBudget(Again(request.again), is_chosen=True)] if request.again else []
        if request.updates_expectations(self.settings):
            return [*again, ProposerBudget(Expectations(self.builds, request.focus), is_chosen=True)]
        if self.settings.response_file or request.model:
            return [*again, *model]
        builtin = self.tools.proposers(quick=False) if self.settings.builtin and not request.stub else []
        is_allowed = request.adds_dependencies(self.settings)
        if (
            builtin or request.allow_build_changes
        ):  # first, because a rule would settle for a namesake of the missing class
            builtin = [MissingDependencies(self.tools, is_allowed, request.allow_build_changes), *builtin]
        return [*again, *map(ProposerBudget, [*builtin, *self._own_proposers]), *model]

    def _remove_old_records(self) -> None:
        if days := self.settings.keep_records_days:
            remove_runs(None, older_than_days=days)

    def time_limit(self) -> float:
        # Slow tests are cut short unless somebody asks, so we may not have seen how long they take.
        # Tests that reach outside their copy must not be stopped before they have cleaned up.
        is_patient = self.tools.tests_are_slow or self.builds.is_agreed()
        least = _PATIENT_TIMEOUT if is_patient else DEFAULT_TIMEOUT
        return self.settings.timeout or max(least, 3 * self._longest_build, 3 * self.tools.test_seconds)


def _for_builds(settings: Settings) -> object:
    """Builds must not see a key that the environment holds, so which one that is counts too."""
    keys = [key for key in known_keys(settings) if any(key in value for value in os.environ.values())]
    return settings.model_dump(exclude=_CHANGEABLE_SETTINGS), keys


def _outdated(changed: str) -> str:
    return f"{changed} changed meanwhile, so this result may be out of date."


def _steps(title: str, listener: Listener) -> Callable[[str], None]:
    return lambda step: listener(Progress(f"{title}: {step}"))
