"""The repair loop: fix one problem after another, keeping only what the judge confirms."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

from compileloop_lsp.core.candidate import Attempt, Task
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.errors import InfrastructureError, ModelError, Unrepairable
from compileloop_lsp.core.libraries import Remedy
from compileloop_lsp.core.outcome import Listener, Note, Progress, Repair, RepairStatus, Solution
from compileloop_lsp.core.protocols import BuildEdits, Checker, FastCheck
from compileloop_lsp.core.report import Category, Outcome, Problem, Report, TestId
from compileloop_lsp.loop.attempts import Accepted, Attempts
from compileloop_lsp.loop.checking import QuickTests
from compileloop_lsp.loop.ending import Ending
from compileloop_lsp.loop.explanation import Causes
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.messages import not_code
from compileloop_lsp.loop.reserve import Reserve
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.loop.stand_in import StandIn
from compileloop_lsp.loop.state import State, Tried
from compileloop_lsp.loop.trial import Trial
from compileloop_lsp.loop.turn import NoProof, Turn
from compileloop_lsp.verdict.judge import Judge, Reader
from compileloop_lsp.verdict.regression import KnownTests, Results

_MOST_STEPS = 25
_MOST_TARGETS_PER_STEP = 3  # of the compile errors
_MOST_FAILURES_PER_STEP = 20  # the search itself skips those that point at the same lines
_MOST_FAILURES_FOR_A_MODEL = 3  # that it does not repair, in one run


@dataclass(frozen=True)
class Loop:
    """The first source is asked first."""

    goal: Goal
    checker: Checker
    screen: FastCheck | None
    sources: Sequence[ProposerBudget]
    emit: Listener
    _: KW_ONLY
    reader: Reader
    earlier_tests: Results = field(default_factory=dict)
    change: UserChange | None = None
    edits: BuildEdits | None = None
    quick: QuickTests | None = None
    # Only where a checked patch can be accepted: whether the one that is being built has been.
    is_accepted: Callable[[], bool] | None = None
    stand_in: StandIn | None = None  # if the baseline is no build's. `run` may then raise NeedsBaseline
    again: Checker | None = None  # builds anew, to see whether a failure repeats

    async def run(self, baseline: Report) -> Repair:
        if obstacle := self.goal.obstacle(baseline):
            return Repair(RepairStatus.NOT_FIXED, obstacle)
        if self.goal.starts_from_a_failure and baseline.outcome is Outcome.PASSED:
            return Repair(RepairStatus.ALREADY_PASSING, f"Nothing to repair. {baseline.summary}.")
        if self.goal.starts_from_a_failure and not any(error.is_repairable for error in baseline.errors):
            return Repair(RepairStatus.INFRASTRUCTURE_ERROR, not_code(baseline))
        if not baseline.layout.modules:  # the build did not tell us enough to verify anything
            return Repair(RepairStatus.INFRASTRUCTURE_ERROR, baseline.problems[-1].message)
        known = KnownTests(baseline.tests, self.earlier_tests)
        start = State(Solution(baseline.snapshot), baseline, known, self.goal.left_alone(baseline))
        attempts = Attempts(self.goal, self._trial(baseline), self.is_accepted or (lambda: False))
        run = _Run(self, start, attempts)
        stopped = await run.as_far_as_possible()
        ending = Ending(self.goal, self.sources, baseline, known, self.emit)
        return self.goal.concluded(ending.of(run.state, stopped))

    def _trial(self, baseline: Report) -> Trial:
        judge = Judge(
            baseline,
            self.checker,
            self.reader,
            lambda step: self.emit(Progress(f"Verifying: {step}")),
            self.change.before if self.change else None,
            self.goal.expectations_may_change,
        )
        return Trial(
            judge,
            self.goal,
            self.screen,
            self.edits,
            self.emit,
            declined=self.goal.declined,
            quick=self.quick,
            offers_early=bool(self.is_accepted),
            stand_in=self.stand_in,
            again=self.again,
        )


class _Run:
    """Chooses the next problem, and who is asked about it."""

    def __init__(self, loop: Loop, state: State, attempts: Attempts) -> None:
        self.state = state
        self._loop, self._goal, self._emit = loop, loop.goal, loop.emit
        self._attempts, self._reserve, self._causes = attempts, Reserve(attempts), Causes()
        self._given_up: set[TestId | None] = set()
        self._unrepairable: dict[TestId | None, str] = {}  # with the reason
        self._withheld: list[Remedy] = []
        self._is_stalled = False
        self._model_error: ModelError | None = None

    async def as_far_as_possible(self) -> Repair:
        """Why it stopped, and what it found out on the way. `state` is where."""
        try:
            status, reason = await self._steps_and_their_build()
        except Accepted as accepted:
            status, reason = RepairStatus.NOT_FIXED, self._end_with(accepted.tried)
        stopped = Repair(
            status,
            reason,
            tuple(self._attempts.all),
            needs_test_changes=self._attempts.need_test_changes,
            withheld=next(iter(self._withheld), None),
            guesses=tuple(self._reserve.guesses),
            weakened=self._attempts.weakened,
        )
        is_writing = self._goal.assignment or self._goal.order
        return stopped if is_writing else self._causes.explain(stopped, self.state.report)

    def _end_with(self, tried: Tried) -> str:
        """Returns why an accepted patch does not hold, if it does not."""
        if tried.verdict.holds:
            self.state = tried.adopted()
            return ""
        self.state = replace(self.state, verdict=None)
        return f"With it, {tried.verdict.reasons[0].rstrip('.')}."

    async def _steps_and_their_build(self) -> tuple[RepairStatus, str]:
        """Where the steps end at compile errors, no build has seen the last ones."""
        stop = await self._steps()
        if not (last := self.state.unbuilt):
            return stop
        self.state = last.first_unbuilt.state
        try:
            tried = await self._attempts.build(last)
        except InfrastructureError as error:
            return RepairStatus.INFRASTRUCTURE_ERROR, str(error)
        except Unrepairable as reason:
            return RepairStatus.NOT_FIXED, str(reason)
        if tried.verdict.holds:
            self.state = tried.adopted()
            if any(error.category is Category.COMPILE for error in self.state.report.errors):
                return stop
        else:
            self._attempts.record(tried)
        self._attempts.build_each_step()  # the warm compiler and the build disagree
        return await self._steps()

    async def _steps(self) -> tuple[RepairStatus, str]:
        try:
            for _ in range(_MOST_STEPS):
                self._reserve.waiting.clear()
                if not (further := await self._sure_step() or await self._reserve.step()):
                    break
                self.state = further
                if further.solution.confidence.is_skeleton:  # what fails now is for the user to write
                    break
        except InfrastructureError as error:
            return RepairStatus.INFRASTRUCTURE_ERROR, str(error)
        except (Unrepairable, NoProof) as reason:
            return RepairStatus.NOT_FIXED, str(reason)
        if self._unrepairable:
            return RepairStatus.NOT_FIXED, " ".join(self._unrepairable.values())
        if self._model_error:
            return RepairStatus.AI_UNAVAILABLE, str(self._model_error)
        return RepairStatus.NO_PROGRESS if self._is_stalled else RepairStatus.NOT_FIXED, ""

    async def _sure_step(self) -> State | None:
        targets = self._goal.targets(self.state.report, self.state.leave, self.state.known)
        errors = [target for target in targets if target.category is not Category.TEST]
        for error in errors[:_MOST_TARGETS_PER_STEP]:
            if further := await self._fix(error):
                return further
        failures = [target for target in targets if target.category is Category.TEST]
        return await self._fix_a_test([one for one in failures if one.test not in self._unrepairable])

    async def _fix_a_test(self, failures: list[Problem]) -> State | None:
        searched: list[object] = []
        turns_left = 1 if self._goal.assignment else _MOST_FAILURES_PER_STEP
        # One that resisted before comes last: it may have waited for another repair.
        for failure in sorted(failures, key=lambda failure: failure.test in self._given_up):
            suspects = {(place.path, place.span) for place in failure.related if place.suspect}
            if suspects and suspects in searched:
                continue
            try:
                if further := await self._fix(failure):
                    return further
                searched.append(suspects)
            except Unrepairable as reason:
                self._unrepairable[failure.test] = str(reason)
            self._given_up.add(failure.test)
            if not (turns_left := turns_left - 1):
                break
        return None

    async def _fix(self, target: Problem) -> State | None:
        history: list[Attempt] = []
        task = replace(
            self._task(target), attempts=history, located=lambda found: self._causes.note(task, found)
        )
        task.located(target)
        if not task.assignment and not task.order:
            self._emit(Progress(f"Looking for a repair: {task.report.describe(target)}"))
        doubtful: list[State] = []
        for source in self._sources_for(target):
            latest = self._causes.latest(task)
            turn = Turn(source, latest, self.state, self._attempts, self._reserve, history, doubtful)
            try:
                if further := await turn.take():
                    return further
            except ModelError as error:
                self._model_error = error
            self._is_stalled |= turn.is_stalled
        return min(doubtful, key=lambda state: state.verdict.doubts if state.verdict else 0, default=None)

    def _sources_for(self, target: Problem) -> list[ProposerBudget]:
        has_failed_often = len(self._given_up - {target.test}) >= _MOST_FAILURES_FOR_A_MODEL
        asks_model = not self._model_error and not has_failed_often
        return [source for source in self._loop.sources if asks_model or not source.learns]

    def _task(self, target: Problem) -> Task:
        change = self._loop.change
        return Task(
            self.state.report,
            target,
            leave=tuple(self.state.leave),
            allow_test_changes=self._goal.policy.allow_test_changes,
            assignment=self._goal.assignment,
            order=self._goal.order,
            purpose=self._goal.purpose,
            is_on_new_jdk=self._goal.is_on_new_jdk,
            original=self._goal.original,
            previous=change.before if change else None,
            previous_layout=change.layout_before if change else None,
            ours=self.state.solution.patch,
            progress=lambda step: self._emit(Progress(step)),
            note=lambda message: self._emit(Note(message)),
            warn=lambda message: self._emit(Note(message, urgent=True)),
            withheld=self._withheld.append,
            allow_build_changes=self._goal.policy.allow_build_changes,
        )
