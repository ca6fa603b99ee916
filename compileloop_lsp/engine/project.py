"""The runs on one project, a check or a repair: what the command line, the library and the servers stand on."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.errors import InfrastructureError, Unrepairable
from compileloop_lsp.core.gaps import Gaps
from compileloop_lsp.core.outcome import (
    Baseline,
    Event,
    Listener,
    Note,
    Progress,
    Repair,
    RepairStatus,
    Verifying,
)
from compileloop_lsp.core.protocols import Checker, Checking, Executor, Proposer, Tests
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.agent_setup import agent_proposer
from compileloop_lsp.engine.asked_tests import outdated
from compileloop_lsp.engine.codebase import Codebase
from compileloop_lsp.engine.drafting import model_proposer
from compileloop_lsp.engine.missing_tests.goals import goal_of
from compileloop_lsp.engine.model_setup import chosen_provider, needs_a_model
from compileloop_lsp.engine.offer import NOT_VERIFIED_SINCE, changes_since, may_be_outdated
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.engine.stand_in import stand_in_for, tell_of_new_failure
from compileloop_lsp.loop.checking import QuickTests
from compileloop_lsp.loop.dependencies import MissingDependencies
from compileloop_lsp.loop.expectations import Expectations
from compileloop_lsp.loop.loop import Loop
from compileloop_lsp.loop.source import Again, ProposerBudget
from compileloop_lsp.loop.stand_in import NeedsBaseline, StandIn
from compileloop_lsp.models import Provider
from compileloop_lsp.models.proposer import ModelProposer
from compileloop_lsp.runs.recorder import RepairRecorder, record_check
from compileloop_lsp.runs.records import CheckResult, RepairResult
from compileloop_lsp.runs.store import remove_runs
from compileloop_lsp.search.take_back import TakeBack

_MOST_VERIFICATIONS_AGAIN = 2


class _Prepared(Exception):
    """All is done that needs no build."""


@dataclass
class _LoopBuilds:
    """The builds of one run. Nobody waits for one while a checked offer can be accepted."""

    own: Snapshot
    awaited: Checker
    behind_an_offer: Checker
    explained: Callable[[Report], Report]  # the next step starts from the errors that remain
    emit: Listener
    has_offer: bool = False

    def hear(self, event: Event) -> None:
        if isinstance(event, Verifying):
            self.has_offer = bool(event.check)
        self.emit(event)

    async def check(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        if not snapshot.altered and snapshot.id != self.own.id:  # any text but the user's own is confined
            snapshot = replace(snapshot, altered=True)
        checker = self.behind_an_offer if self.has_offer else self.awaited
        return self.explained(await checker.check(snapshot, tests, progress))


class Project(Codebase):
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
        super().__init__(root, settings, executor, note)
        self._own_provider, self.provider = provider, chosen_provider(settings, provider)
        self._own_proposers = proposers
        self.cancelled: RepairResult | None = None  # the record of the last repair that was cancelled

    def configure(self, settings: Settings) -> bool:
        provider = chosen_provider(settings, self._own_provider)
        if is_taken := super().configure(settings):
            self.provider = provider
        return is_taken

    async def check(self, listener: Listener) -> CheckResult:
        """Build and test what is on disk, and keep a record."""
        started = datetime.now(UTC)
        self.remove_old_records()
        try:
            listener(Progress("Building"))
            self.builds.forget()
            report = await self.build(await self.snapshot(), Tests.ALL, _steps("Building", listener))
            remark = await outdated(self, report)
        except InfrastructureError as error:
            return record_check(self.root, started, str(error))
        return record_check(self.root, started, report, remark)

    async def repair(self, request: RepairRequest, listener: Listener) -> tuple[Repair, RepairResult]:
        """Look for a repair, and keep a record, also when cancelled."""
        self.remove_old_records()
        recorder = RepairRecorder(self.root)

        def emit(event: Event) -> None:
            recorder.add(event)
            listener(event)

        model = self._model(request)
        try:
            with model.showing_usage(emit) if model else nullcontext():
                repair = await self._repair(request, self._sources(request, model), emit, self.builds)
            gaps = None  # an offer gets its own later
            if not request.snapshot:
                repair = await self._true_of_disk(repair, request, emit)
                gaps = await self._gaps_of(repair, emit)
        except asyncio.CancelledError:
            self.cancelled = recorder.finish(Repair(RepairStatus.CANCELLED, "The repair was cancelled."))
            raise
        return repair, recorder.finish(repair, gaps)

    async def _gaps_of(self, repair: Repair, emit: Listener) -> Gaps | None:
        solution, report = repair.solution, repair.report
        if not self.settings.test_gaps or not solution or not report or report.errors:
            return None
        return await self.gaps.beside_a_verdict(solution.base, report.snapshot, report.layout, emit)

    async def verify_again(self, request: RepairRequest, listener: Listener) -> Repair:
        """The verdict on `request.again` as things are now. If it fails, the message is a clause on why."""
        return await self._verify_again(request, listener, self.builds)

    async def verify_again_unasked(self, request: RepairRequest, listener: Listener) -> Repair:
        if not await self.builds.confines():
            return Repair(RepairStatus.NOT_FIXED, NOT_VERIFIED_SINCE)
        return await self._verify_again(request, listener, Checking(self.builds.check_unasked))

    async def prepare(self, request: RepairRequest, listener: Listener, *, search: bool = False) -> None:
        """Do a repair's slow part ahead of the click. The builds are remembered; nothing is recorded."""
        if not await self.builds.confines():
            return
        if search and not (await self.tools.protection()).is_complete:
            return  # unasked, hundreds of altered programs run only where they can do no harm
        if self.settings.builtin and not self.settings.response_file:
            proposers = [*self._take_back(request), *self.tools.proposers(quick=not search)]
            sources = [ProposerBudget(proposer, most_builds=2) for proposer in proposers]
            with suppress(_Prepared):
                await self._repair(request, sources, listener, Checking(self._check_quickly))

    async def _verify_again(self, request: RepairRequest, listener: Listener, checker: Checker) -> Repair:
        solution = request.again
        assert solution
        sources = [ProposerBudget(Again(solution), is_chosen=True)]
        repair = await self._repair(request, sources, listener, checker)
        if repair.solution or repair.status is RepairStatus.ALREADY_PASSING:
            return repair
        reasons = [reason for attempt in repair.attempts for reason in attempt.reasons]
        if reasons and repair.status is RepairStatus.NOT_FIXED:
            return replace(repair, message=f"the patch now fails: {reasons[0].rstrip('.')}. Repair again.")
        return replace(repair, message=f"the patch could not be verified again. {repair.message}")

    async def _check_quickly(
        self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]
    ) -> Report:
        """A build that is cut short proves nothing, and the verdict says so."""
        if self.tools.tests_are_slow:
            raise _Prepared
        return await self.builds.check_unasked(snapshot, Tests.QUICK, progress)

    async def _repair(
        self, request: RepairRequest, sources: list[ProposerBudget], emit: Listener, checker: Checker
    ) -> Repair:
        """From what the editor knows, if that serves. Only a doubt about the result then costs a baseline."""
        try:
            if stand_in := await self._stand_in(request):
                try:
                    return await self._run(request, stand_in.report, sources, emit, checker, stand_in)
                except NeedsBaseline as need:
                    tell_of_new_failure(stand_in.report, need, emit)
                    if need.solution:
                        sources = [ProposerBudget(Again(need.solution), is_chosen=True), *sources]
            baseline = await self._baseline(request, emit, checker)
            return await self._run(request, baseline, sources, emit, checker)
        except InfrastructureError as error:
            return Repair(RepairStatus.INFRASTRUCTURE_ERROR, str(error))

    async def _stand_in(self, request: RepairRequest) -> StandIn | None:
        """Only for a plain repair in a server, whose compiler and worker are warm."""
        if not request.is_accepted or request.is_writing:
            return None
        if request.updates_expectations(self.settings):
            return None
        snapshot = request.snapshot or await self._as_saved()
        if self.known_baseline(snapshot, request.findings):
            return None
        return await stand_in_for(self, snapshot, request.focus, self._last_tests)

    async def _run(
        self,
        request: RepairRequest,
        baseline: Report,
        sources: list[ProposerBudget],
        emit: Listener,
        checker: Checker,
        stand_in: StandIn | None = None,
    ) -> Repair:
        baseline = await self._upgrades.look_at(baseline)
        emit(Baseline(baseline, not stand_in, may_spare_a_build=bool(stand_in and stand_in.is_whole)))
        stubs = self.stubs(baseline.snapshot, request.stub.path) if request.stub else []
        try:
            goal = request.goal(self.settings, baseline, stubs)
            goal = await goal_of(self, request.tests, goal, baseline) if request.tests else goal
        except Unrepairable as reason:
            return Repair(RepairStatus.NOT_FIXED, str(reason))
        if request.is_writing and not sources and not goal.obstacle(baseline):
            return Repair(RepairStatus.AI_UNAVAILABLE, needs_a_model())
        is_asked = checker is self.builds
        behind_an_offer = Checking(self.builds.check_in_background) if is_asked else checker
        builds = _LoopBuilds(baseline.snapshot, checker, behind_an_offer, self._upgrades.explained, emit)
        quick = QuickTests(
            self.tests, self.tools.finder, bool(goal.focus), is_asked, self.tools.tests_are_slow
        )
        loop = Loop(
            goal,
            builds,
            self.tools,
            sources,
            builds.hear,
            earlier_tests=(stand_in and stand_in.untried) or self._last_tests.recall(baseline),
            change=await self._change_behind(request, baseline),
            edits=self.tools,
            reader=self.tools,
            quick=None if request.tests else quick,
            is_accepted=request.is_accepted,
            stand_in=stand_in,
            again=Checking(self.builds.check_again) if is_asked else None,
        )
        return replace(await loop.run(baseline), baseline=baseline)

    async def _change_behind(self, request: RepairRequest, baseline: Report) -> UserChange | None:
        """The tests on save know a later text on which the clicked test passed than the builds do."""
        test, now = request.focus and request.focus.test, baseline.snapshot
        if test and request.is_accepted and not request.updates_expectations(self.settings):
            await self.tests.ready(now)
            result = self.tests.known(now).results.get(self.tools.finder.function_of(test))
            if result and result.passed_on:
                return UserChange(result.passed_on, now, baseline.layout)
        return await self._upgrades.change_behind(baseline)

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
                emit(Note(may_be_outdated(changed)))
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

    def _agent(self, request: RepairRequest) -> str | None:
        is_replaced = request.model or self.settings.response_file
        return request.agent or (None if is_replaced else self.settings.agent)

    def _model(self, request: RepairRequest) -> ModelProposer | None:
        if (provider := request.model or self.provider) is None or self._agent(request):
            return None
        return model_proposer(self, provider)

    def _sources(self, request: RepairRequest, asked: ModelProposer | None) -> list[ProposerBudget]:
        again = [ProposerBudget(Again(request.again), is_chosen=True)] if request.again else []
        if request.updates_expectations(self.settings):
            return [*again, ProposerBudget(Expectations(self.builds, request.focus), is_chosen=True)]
        writer = agent_proposer(self, agent) if (agent := self._agent(request)) else asked
        model = [self._budget_of(writer, request)] if writer else []
        if self.settings.response_file or request.model or request.agent:
            return [*again, *model]
        proposers = [*self._builtin(request, has_writer=bool(writer)), *self._own_proposers]
        return [*again, *map(ProposerBudget, proposers), *model]

    def _budget_of(self, writer: Proposer, request: RepairRequest) -> ProposerBudget:
        budget = ProposerBudget(writer, self.settings.attempts, learns=True)
        if self.settings.response_file or request.tests:
            return budget
        return replace(budget, is_untested=True, locate=self._located)

    async def _located(self, task: Task) -> Task:
        test = task.target.test
        if not test or task.target.ran or task.assignment:
            return task
        report = await self.locate(task.report)
        target = next((error for error in report.errors if error.test == test and error.ran), task.target)
        task.located(target)
        return replace(task, report=report, target=target)

    def _builtin(self, request: RepairRequest, *, has_writer: bool) -> list[Proposer]:
        """A missing dependency comes before the rules, which would settle for a namesake of its class."""
        is_allowed = request.adds_dependencies(self.settings)
        dependencies = MissingDependencies(self.tools, is_allowed, request.allow_build_changes, has_writer)
        if self.settings.builtin and not request.is_writing:
            return [*self._take_back(request), dependencies, *self.tools.proposers(quick=False)]
        return [dependencies] if request.allow_build_changes else []

    def _take_back(self, request: RepairRequest) -> list[Proposer]:
        """Only an editor has a warm worker, which makes it quicker than the search."""
        return [TakeBack(self.tests, self.tools.language, self.tools.finder)] if request.is_accepted else []

    def remove_old_records(self) -> None:
        if days := self.settings.keep_records_days:
            remove_runs(None, older_than_days=days)


def _steps(title: str, listener: Listener) -> Callable[[str], None]:
    return lambda step: listener(Progress(f"{title}: {step}"))
