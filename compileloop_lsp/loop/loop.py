"""The repair loop: fix one problem after another, keeping only what the real build confirms."""

import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, field, replace

from compileloop_lsp.core.candidate import Attempt, AttemptStatus, Candidate, Miss, Task
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.errors import InfrastructureError, ModelError, Unrepairable
from compileloop_lsp.core.evidence import evidence_of
from compileloop_lsp.core.libraries import Remedy
from compileloop_lsp.core.outcome import (
    Attempted,
    Event,
    Listener,
    Note,
    Progress,
    Repair,
    RepairStatus,
    Solution,
    Verifying,
)
from compileloop_lsp.core.protocols import BuildEdits, Checker, Drafts, FastCheck
from compileloop_lsp.core.regression import KnownTests, Results
from compileloop_lsp.core.report import Category, Outcome, Problem, Report, TestId
from compileloop_lsp.core.wording import option
from compileloop_lsp.loop.explanation import Causes, differences
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.messages import (
    about_guesses,
    how_to_add,
    not_code,
    what_to_try,
    where_found,
    why_not_repaired,
)
from compileloop_lsp.loop.rivals import Rivals
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.loop.state import State, adopt, with_step
from compileloop_lsp.loop.trial import Trial, TrialResult
from compileloop_lsp.verdict.build import Kind, Verdict

_MOST_STEPS = 25
_MOST_TARGETS_PER_STEP = 3  # of the compile errors
_MOST_FAILURES_PER_STEP = 20  # the search itself skips those that point at the same lines
_MOST_FAILURES_FOR_A_MODEL = 3  # that it does not repair, in one run
_MOST_GUESSES = 2
_MOST_BUILDS_FOR_GUESSES = 3


class _Inconclusive(Exception):
    pass


@dataclass
class Loop:
    """One run. The first source is asked first."""

    goal: Goal
    checker: Checker
    screen: FastCheck | None
    sources: Sequence[ProposerBudget]
    emit: Listener
    earlier_tests: Results = field(default_factory=dict)
    change: UserChange | None = None
    edits: BuildEdits | None = None
    reader: object = None
    _attempts: list[Attempt] = field(default_factory=list)
    _tried: dict[str, TrialResult] = field(default_factory=dict)
    _given_up: set[TestId | None] = field(default_factory=set)
    _unrepairable: dict[TestId, str] = field(default_factory=dict)  # with the reason
    _put_aside: list[tuple[ProposerBudget, Task, Candidate]] = field(default_factory=list)  # not built yet
    _skeletons: list[tuple[ProposerBudget, Task, Candidate]] = field(default_factory=list)
    _guesses: list[Solution] = field(default_factory=list)
    _causes: Causes = field(default_factory=Causes)
    _withheld: list[Remedy] = field(default_factory=list)
    _stalled: bool = False
    _needs_test_changes: bool = False
    _model_error: ModelError | None = None

    async def run(self, baseline: Report) -> Repair:
        if obstacle := self.goal.obstacle(baseline):
            return Repair(RepairStatus.NOT_FIXED, obstacle)
        if baseline.outcome is Outcome.PASSED:
            return Repair(RepairStatus.ALREADY_PASSING, f"Nothing to repair. {baseline.summary}.")
        if not any(error.is_repairable for error in baseline.errors):
            return Repair(RepairStatus.INFRASTRUCTURE_ERROR, not_code(baseline))
        if not baseline.layout.modules:  # the build did not tell us enough to verify anything
            return Repair(RepairStatus.INFRASTRUCTURE_ERROR, baseline.problems[-1].message)
        known = KnownTests(baseline.tests, self.earlier_tests)
        state = State(Solution(baseline.snapshot), baseline, known, self.goal.left_alone(baseline))
        try:
            while len(state.solution.steps) < _MOST_STEPS and (
                further := await self._step(state) or await self._guess(state) or await self._sketch(state)
            ):
                state = further
                if state.solution.confidence.is_skeleton:  # what fails now is for the user to write
                    break
        except InfrastructureError as error:
            return self._end(state, baseline, RepairStatus.INFRASTRUCTURE_ERROR, str(error))
        except (Unrepairable, _Inconclusive) as reason:
            return self._end(state, baseline, RepairStatus.NOT_FIXED, str(reason))
        if self._unrepairable:
            return self._end(state, baseline, RepairStatus.NOT_FIXED, " ".join(self._unrepairable.values()))
        if self._model_error:
            return self._end(state, baseline, RepairStatus.AI_UNAVAILABLE, str(self._model_error))
        return self._end(
            state, baseline, RepairStatus.NO_PROGRESS if self._stalled else RepairStatus.NOT_FIXED
        )

    async def _step(self, state: State) -> State | None:
        """The state after fixing one more problem, if any can be."""
        self._put_aside.clear()
        self._skeletons.clear()
        targets = self.goal.targets(state.report, state.leave, state.known)
        for target in [t for t in targets if t.category is not Category.TEST][:_MOST_TARGETS_PER_STEP]:
            if further := await self._fix(state, target):
                return further
        failures = [t for t in targets if t.category is Category.TEST and t.test not in self._unrepairable]
        searched: list[object] = []
        # One that resisted before comes last: it may have waited for another repair.
        for target in sorted(failures, key=lambda failure: failure.test in self._given_up):
            suspects = {(place.path, place.span) for place in target.related if place.suspect}
            if suspects and suspects in searched:
                continue
            if len(searched) == (1 if self.goal.assignment else _MOST_FAILURES_PER_STEP):
                break
            try:
                if further := await self._fix(state, target):
                    return further
                searched.append(suspects)
            except Unrepairable as reason:
                assert target.test
                self._unrepairable[target.test] = str(reason)
                searched.append(None)
            self._given_up.add(target.test)
        return None

    async def _guess(self, state: State) -> State | None:
        """Build the best of what was put aside. It becomes a step only if the user takes guesses."""
        builds, offers = 0, self.goal.takes_guesses
        for source, task, candidate in self._put_aside:
            whole, started = with_step(state.solution, source, candidate), time.monotonic()
            if whole.patch.id in self._tried or whole.patch.id in self.goal.declined:
                continue
            finding = await self._try(task, candidate, whole, state.known, offers=offers)
            passes = finding.verdict.kind in (Kind.MET, Kind.PROGRESS) and not finding.verdict.doubts
            if passes and not offers:
                self._guesses.append(finding.formatted[1] if finding.formatted else whole)
                finding = replace(
                    finding,
                    verdict=Verdict(Kind.REJECTED, AttemptStatus.GUESS, (candidate.confidence.doubt,)),
                )
            self._record(source, candidate, finding, task, started)
            if passes and offers:
                return adopt(state, candidate, whole, finding)
            builds += finding.built
            if len(self._guesses) == _MOST_GUESSES or builds == _MOST_BUILDS_FOR_GUESSES:
                break
        return None

    async def _sketch(self, state: State) -> State | None:
        """A skeleton is the last resort."""
        for source, task, candidate in self._skeletons:
            whole, started = with_step(state.solution, source, candidate), time.monotonic()
            finding = await self._try(task, candidate, whole, state.known)
            self._record(source, candidate, finding, task, started)
            if finding.verdict.kind is Kind.PROGRESS:
                return adopt(state, candidate, whole, finding)
            if not finding.needs_test_changes:
                break
        return None

    async def _fix(self, state: State, target: Problem) -> State | None:
        attempts: list[Attempt] = []
        task = Task(
            state.report,
            target,
            leave=tuple(state.leave),
            allow_test_changes=self.goal.policy.allow_test_changes,
            assignment=self.goal.assignment,
            previous=self.change.before if self.change else None,
            previous_layout=self.change.layout_before if self.change else None,
            attempts=attempts,
            progress=lambda step: self.emit(Progress(step)),
            note=lambda message: self.emit(Note(message)),
            warn=lambda message: self.emit(Note(message, urgent=True)),
            located=lambda failure: self._causes.note(task, failure),
            withheld=self._withheld.append,
        )
        task.located(target)
        if not task.assignment:
            self.emit(Progress(f"Looking for a repair: {state.report.describe(target)}"))
        doubtful: list[State] = []
        asks_model = (
            not self._model_error and len(self._given_up - {target.test}) < _MOST_FAILURES_FOR_A_MODEL
        )
        for source in self.sources:
            try:
                if (asks_model or not source.learns) and (
                    found := await self._ask(source, self._causes.latest(task), state, attempts, doubtful)
                ):
                    return found
            except ModelError as error:
                self._model_error = error
        return min(doubtful, key=lambda option: option.verdict.doubts if option.verdict else 0, default=None)

    async def _ask(
        self,
        source: ProposerBudget,
        task: Task,
        state: State,
        attempts: list[Attempt],
        doubtful: list[State],
    ) -> State | None:
        """Try a source's candidates until one holds. Those under which tests fail are put aside."""
        builds, own_patches, failures = 0, set[str](), list[frozenset[str]]()
        started = time.monotonic()
        # A choice that the user has declined is a rival all the same.
        rivals = Rivals(replace(self._trial(offers=False), declined=frozenset()), source, task, state)
        async with AsyncExitStack() as stack:
            drafts = await stack.enter_async_context(aclosing(source.drafts(task))) if source.drafts else None
            asked = await drafts.prepare() if drafts else task
            proposals = await stack.enter_async_context(aclosing(_proposals(source, asked)))
            async for proposal in proposals:
                if isinstance(proposal, Miss):
                    finding = TrialResult(Verdict(Kind.REJECTED, proposal.status, proposal.reasons))
                    attempts.append(self._record(source, proposal, finding, task, started))
                    started = time.monotonic()
                    continue
                if proposal.confidence.is_skeleton:
                    self._skeletons.append((source, task, proposal))
                    continue
                if doubt := await rivals.doubt_about(proposal):
                    proposal = replace(proposal, confidence=doubted(doubt))
                if proposal.confidence.doubt and not source.is_chosen:
                    self._put_aside.append((source, task, proposal))
                    reasons = (f"this is only a guess, because {proposal.confidence.doubt}",)
                    attempts.append(Attempt(source.proposer.name, proposal, AttemptStatus.GUESS, reasons, 0))
                    continue
                whole = with_step(state.solution, source, proposal)
                if not source.learns and (
                    whole.patch.id in self._tried or whole.patch.id in self.goal.declined
                ):
                    continue
                finding = await self._try(task, proposal, whole, state.known, drafts)
                attempts.append(self._record(source, proposal, finding, task, started))
                started = time.monotonic()
                if finding.verdict.kind is Kind.INCONCLUSIVE:
                    raise _Inconclusive(f"Not verified: {finding.verdict.reasons[0]}.")
                if finding.verdict.kind is not Kind.REJECTED:
                    further = adopt(state, proposal, whole, finding)
                    if not finding.verdict.doubts:
                        return further
                    doubtful.append(further)
                if finding.report:
                    failures.append(
                        frozenset(f"{e.path} {e.test} {e.message}" for e in finding.report.errors)
                    )
                repeats = whole.patch.id in own_patches or (
                    len(failures) > 1 and failures[-1] == failures[-2]
                )
                own_patches.add(whole.patch.id)
                builds += finding.built
                if source.learns and source.gives_up and repeats:
                    self._stalled = True
                    break
                if builds >= source.most_builds:
                    break
        return None

    async def _try(
        self,
        task: Task,
        candidate: Candidate,
        whole: Solution,
        known: KnownTests,
        drafts: Drafts | None = None,
        *,
        offers: bool = True,
    ) -> TrialResult:
        if earlier := self._tried.get(whole.patch.id):
            verdict = earlier.verdict
            status = AttemptStatus.BUILD_FAILED if verdict.kind is Kind.PROGRESS else verdict.status
            reasons = ("the same patch was tried before", *verdict.reasons)
            return TrialResult(Verdict(Kind.REJECTED, status, reasons), earlier.report)
        finding = await self._trial(drafts, offers=offers).run(task, candidate, whole, known)
        if finding.report:
            finding = replace(finding, verdict=self.goal.review(finding.verdict, finding.report))
        self._tried[whole.patch.id] = finding
        self._needs_test_changes |= finding.needs_test_changes
        return finding

    def _trial(self, drafts: Drafts | None = None, *, offers: bool) -> Trial:
        def emit(event: Event) -> None:
            if offers or not isinstance(event, Verifying):  # which shows the patch
                self.emit(event)

        goal = self.goal
        return Trial(self.checker, self.screen, goal.policy, emit, drafts, self.edits, goal.declined)

    def _record(
        self,
        source: ProposerBudget,
        proposal: Candidate | Miss,
        finding: TrialResult,
        task: Task,
        started: float,
    ) -> Attempt:
        verdict, seconds = finding.verdict, time.monotonic() - started
        proposal = finding.formatted[0] if finding.formatted else proposal
        attempt = Attempt(
            source.proposer.name, proposal, verdict.status, verdict.reasons, seconds, finding.report
        )
        self._attempts.append(attempt)
        self.emit(Attempted(attempt, task.snapshot))
        return attempt

    def _end(self, state: State, baseline: Report, otherwise: RepairStatus, reason: str = "") -> Repair:
        attempts, guesses = tuple(self._attempts), tuple(self._guesses)
        repair = Repair(
            otherwise, reason, attempts, needs_test_changes=self._needs_test_changes, guesses=guesses
        )
        repair = replace(repair, withheld=next(iter(self._withheld), None))
        repair = repair if self.goal.assignment else self._causes.explain(repair, state.report)
        if not state.verdict or self.goal.is_missed(state.report, state.solution.patch):
            message = reason or why_not_repaired(
                repair,
                wanted="implementation" if self.goal.assignment else "repair",
                stalled=self._stalled,
                wanted_another=bool(self.goal.declined),
            )
            if guesses and otherwise is RepairStatus.NO_PROGRESS:
                repair = replace(repair, status=RepairStatus.NOT_FIXED)
            advice = "" if reason else what_to_try(repair, self.sources)
            ending = about_guesses(guesses) if reason else advice
            return replace(repair, message=f"{message} {ending}".rstrip(), advice=advice)
        known = KnownTests(baseline.tests, self.earlier_tests)
        evidence = evidence_of(
            state.report, state.solution.patch, known, is_skeleton=state.solution.confidence.is_skeleton
        )
        verified = state.verdict.kind is Kind.MET
        if reason and not verified:
            self.emit(Note(reason))
        if guesses:
            self.emit(Note(about_guesses(guesses)))
        if repair.withheld:
            self.emit(Note(f"{where_found(repair.withheld)} {how_to_add(repair.withheld)}"))
        doubt = state.solution.confidence.doubt
        head = f"This is a guess, because {doubt}" if doubt else "Verified" if verified else "Partial repair"
        if state.solution.confidence.is_skeleton:
            head = "A skeleton, not a repair: it compiles, and throws where you have yet to write the code"
        if self._needs_test_changes and not verified:
            self.emit(Note(f"The tests must follow too. {option('allow_test_changes', True)} permits that."))
        return replace(
            repair,
            status=RepairStatus.VERIFIED_CANDIDATE if verified else RepairStatus.PARTIAL,
            message=f"{head}. {evidence.summary}.",
            solution=state.solution,
            evidence=evidence,
            report=state.report,
            differences=differences(baseline, state.report),
            needs_test_changes=self._needs_test_changes and not verified,
        )


async def _proposals(source: ProposerBudget, task: Task) -> AsyncGenerator[Candidate | Miss, None]:
    try:
        async with aclosing(source.proposer.propose(task)) as proposals:
            async for proposal in proposals:
                yield proposal
    except (InfrastructureError, ModelError, Unrepairable):
        raise
    except Exception as error:  # one proposer's bug must not cost the others' turn, or the record
        task.note(f"The {source.proposer.name} proposer failed with {type(error).__name__}: {error}")
