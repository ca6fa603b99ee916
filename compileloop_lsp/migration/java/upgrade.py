"""The stages of a move to a newer Java."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.outcome import Repair, RepairStatus, Solution, Step
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Outcome, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.stages import StageStatus
from compileloop_lsp.core.text import listed
from compileloop_lsp.core.wording import option
from compileloop_lsp.migration.java import account
from compileloop_lsp.migration.java.goal import UpgradeGoal
from compileloop_lsp.migration.java.knowledge import CureStage
from compileloop_lsp.migration.java.prescribing import Prescription
from compileloop_lsp.migration.java.proposers import BuildEditor, Prescriptions
from compileloop_lsp.migration.migration import Conclusion, StageResult, Workshop
from compileloop_lsp.migration.plan import Plan, Stage
from compileloop_lsp.system.jdk import Jdk
from compileloop_lsp.verdict.evidence import evidence_of
from compileloop_lsp.verdict.judge import Judge
from compileloop_lsp.verdict.kinds import Kind, Verdict
from compileloop_lsp.verdict.policy import Policy
from compileloop_lsp.verdict.regression import KnownTests

# One error hides the next, so a stage also applies the cures of the earlier ones.
_NEEDED: tuple[CureStage, ...] = ("tools", "modules")
_AIMS = {
    "tools": "Raise the plugins and libraries that fail on the new JDK, each as little as cures it.",
    "modules": "Add the modules that have left the JDK, such as JAXB, where they are missed.",
    "libraries": "Try a major version of each library that reaches into the JDK.",
    "code": "Mend what still breaks, by the built-in rules and then by a model or an agent.",
    "internals": "As a last resort, open the JDK's packages that the tests reach into.",
}
_FAULTS = (RepairStatus.INFRASTRUCTURE_ERROR, RepairStatus.AI_UNAVAILABLE)
_Prescribe = Callable[[Report], Sequence[Prescription]]


@dataclass(frozen=True)
class Side:
    """The project on one JDK."""

    jdk: Jdk
    workshop: Workshop


@dataclass
class JavaUpgrade:
    source: Snapshot
    old: Side
    new: Side
    cures: Prescriptions
    policy: Policy
    goal: str  # of the build
    settings: object  # all others that decide a build
    _judge: Judge | None = None
    # By text. The build service keeps no failure that may be the machine's, and each stage would build it again.
    _failed: dict[str, Report] = field(default_factory=dict)

    @property
    def release(self) -> int:
        return self.cures.release

    @property
    def target(self) -> str:
        return f"java{self.release}"

    @property
    def conditions(self) -> object:
        return self.old.jdk, self.new.jdk, self.goal, self.settings

    async def plan(self) -> Plan:
        unbuilt = self.cures.prescriber(Report(self.source, Outcome.NOT_STARTED))
        foreseen = [str(each) for each in unbuilt.foreseen()]
        aims = {
            "baseline": f"Build and test the project as it is, on JDK {self.old.jdk.version}.",
            "release": " ".join(
                [f"Compile for Java {self.release}, on JDK {self.new.jdk.version}.", *foreseen]
            ),
            **_AIMS,
        }
        stages = [Stage(name=name, aim=aim) for name, aim in aims.items()]
        return Plan(stages=stages, notes=list(unbuilt.left_to_the_user()))

    def start(self, plan: Plan) -> Snapshot:
        return self.source

    async def run(self, stage: Stage, text: Snapshot, plan: Plan) -> StageResult:
        if stage.name == "baseline":
            return self._of_baseline((await self._judge_of_upgrade()).baseline)
        if stage.name == "release":
            return await self._release()
        now = await self._build(text)
        if now.outcome is Outcome.PASSED:
            return StageResult(StageStatus.NOT_NEEDED, "The build passes without it.")
        stages = {
            "tools": self._tools,
            "modules": self._modules,
            "libraries": self._libraries,
            "code": self._code,
            "internals": self._internals,
        }
        return await stages[stage.name](now)

    async def conclude(self, plan: Plan, text: Snapshot, stopped: Repair | None) -> Conclusion:
        """The verdict is never taken from the stored plan. Builds that still hold are not run again."""
        if stopped and not any(stage.patch for stage in plan.stages):
            return Conclusion(
                replace(stopped, message=f"Not verified on Java {self.release}. {stopped.message}")
            )
        judge, after = await self._judge_of_upgrade(), await self._build(text)
        solution = Solution(self.source, Patch.between(self.source, text), _steps_of(plan))
        verdict = await judge.of_upgrade(after, self.release)
        if stopped or verdict.kind is not Kind.MET:
            return self._unverified(solution, after, verdict, stopped)
        evidence = evidence_of(after, solution.patch, KnownTests(judge.baseline.tests))
        opened = account.opened_by(self.source, text)
        last_resort = f", with --add-opens for {listed(opened, 3)}" if opened else ""
        if solution.patch:
            message = f"Verified on Java {self.release}{last_resort}. {evidence.summary}."
            repair = Repair(RepairStatus.VERIFIED_CANDIDATE, message, (), solution, evidence, after)
        else:
            message = f"Nothing to change: it builds for Java {self.release} as it is. {evidence.summary}."
            repair = Repair(RepairStatus.ALREADY_PASSING, message)
        return Conclusion(
            replace(repair, baseline=judge.baseline),
            [*account.proven(judge.baseline, after, self.release, self.new.jdk.version)],
            [*account.not_proven(after, self.goal), *verdict.notes],
            [*account.by_hand(self.source, text, self.release, self.old.jdk.feature)],
        )

    def _unverified(
        self, solution: Solution, after: Report, verdict: Verdict, stopped: Repair | None
    ) -> Conclusion:
        reason = stopped.message if stopped else f"{verdict.reasons[0].rstrip('.')}."
        status = stopped.status if stopped else RepairStatus.NOT_FIXED
        message = f"Not verified on Java {self.release}. {reason}"
        partial_solution = replace(solution, is_partial=True) if solution.patch else None
        repair = Repair(status, message, solution=partial_solution, report=after, weakened=verdict.weakened)
        return Conclusion(repair, by_hand=account.advice_on(after))

    def _of_baseline(self, report: Report) -> StageResult:
        jdk = f"JDK {self.old.jdk.version}"
        if report.outcome is not Outcome.PASSED:
            advice = f"Repair that first, or name the JDK that builds it with {option('from_jdk')}."
            summary = f"The project does not pass as it is, on {jdk}: {_first_error(report)} {advice}"
            is_code = any(error.is_repairable for error in report.errors)
            stop = RepairStatus.NOT_FIXED if is_code else RepairStatus.INFRASTRUCTURE_ERROR
            return StageResult(StageStatus.FAILED, summary, stop=stop)
        if (oldest := min(report.observed.releases.values(), default=0)) > self.release:
            summary = (
                f"On {jdk} the project is compiled for Java {oldest}, which is newer than {self.release}."
            )
            return StageResult(StageStatus.FAILED, summary)
        return StageResult(StageStatus.VERIFIED, f"{report.summary}, on {jdk}.")

    async def _release(self) -> StageResult:
        baseline = (await self._judge_of_upgrade()).baseline

        def prescribe(report: Report) -> Sequence[Prescription]:
            if report is baseline:
                return self.cures.for_the_release(report)
            return self.cures.for_old_classes(baseline, report)

        # A copy, since on one JDK for both sides this build is the baseline itself.
        start = baseline if prescribe(baseline) else replace(await self._build(self.source))
        if not prescribe(start):
            return StageResult(
                StageStatus.NOT_NEEDED, f"The build compiles for Java {self.release} as it is."
            )
        editor = BuildEditor(self.cures.files, prescribe, in_parts=False)
        repair = self._noted(await self.new.workshop.pursue(await self._goal(), start, [editor]))
        return _result(repair) if repair.solution else _failure(repair, _why_not(repair))

    async def _tools(self, now: Report) -> StageResult:
        return await self._edit_build(now, partial(self.cures.for_symptoms, ["tools"]))

    async def _modules(self, now: Report) -> StageResult:
        return await self._edit_build(now, partial(self.cures.for_symptoms, _NEEDED))

    async def _libraries(self, now: Report) -> StageResult:
        result = await self._edit_build(now, partial(self.cures.for_symptoms, [*_NEEDED, "libraries"]))
        if result.status is not StageStatus.PARTIAL:
            return result
        tried = " ".join(step.summary for step in result.steps)
        return StageResult(StageStatus.NOT_NEEDED, f"Left out, since the build still failed with it: {tried}")

    async def _edit_build(self, now: Report, prescribe: _Prescribe) -> StageResult:
        if not prescribe(now):
            return StageResult(StageStatus.NOT_NEEDED, "No error of the build calls for it.")
        editor = BuildEditor(self.cures.files, prescribe)
        repair = self._noted(await self.new.workshop.pursue(await self._goal(), now, [editor]))
        if repair.status in _FAULTS:
            return _failure(repair, repair.message)
        return _result(repair) if repair.solution else StageResult(StageStatus.NOT_NEEDED, _why_not(repair))

    async def _code(self, now: Report) -> StageResult:
        result = await self._mend(now, [])
        if result.status is not StageStatus.FAILED or result.stop in _FAULTS:
            return result
        if not self.cures.for_closed_packages(await self._build(result.patch.apply(now.snapshot))):
            return result
        status = StageStatus.PARTIAL if result.patch else StageStatus.NOT_NEEDED
        return replace(result, status=status, summary="What still fails reaches into the JDK.")

    async def _internals(self, now: Report) -> StageResult:
        """An error that the last stage mended may have hidden a library's symptom, so that has another turn."""
        if (raised := await self._libraries(now)).status is StageStatus.VERIFIED:
            return raised
        opened = await self._edit_build(now, self._cures_then_opening)
        if opened.status in (StageStatus.VERIFIED, StageStatus.FAILED):
            return opened
        if not opened.patch:
            return StageResult(StageStatus.FAILED, f"{opened.summary} {self._what_is_left(now)}")
        now = await self._build(opened.patch.apply(now.snapshot))
        mended = await self._mend(now, [BuildEditor(self.cures.files, self.cures.for_closed_packages)])
        return replace(mended, patch=opened.patch.then(mended.patch), steps=(*opened.steps, *mended.steps))

    def _cures_then_opening(self, report: Report) -> Sequence[Prescription]:
        return self.cures.for_symptoms(_NEEDED, report) + self.cures.for_closed_packages(report)

    async def _mend(self, now: Report, editors: list[BuildEditor]) -> StageResult:
        """Anything but a verified build fails, so that a run with a model takes it up again."""
        cures = BuildEditor(self.cures.files, partial(self.cures.for_symptoms, _NEEDED))
        goal = replace(await self._goal(), only_edits_build=False, purpose=self._purpose(now))
        change = UserChange(self.source, now.snapshot, now.layout, goal.judge.baseline.layout)
        workshop = self.new.workshop
        repair = await workshop.pursue(goal, now, [cures, *editors], rules=True, writer=True, change=change)
        if self._noted(repair).status is RepairStatus.VERIFIED_CANDIDATE:
            return _result(repair)
        summary = repair.message if repair.status in _FAULTS else self._what_is_left(repair.report or now)
        return _failure(repair, summary)

    def _purpose(self, now: Report) -> str:
        purpose = (
            f"You finish a project's move to Java {self.release}. It passed on JDK {self.old.jdk.feature}, and is "
            f"now built on JDK {self.new.jdk.feature}. Keep its behaviour, delete no source, and never lower the "
            "release. Prefer the smallest version of a library or plugin that cures an error, and public APIs to the "
            "JDK's internals. Change a test only where it does not compile any more, and never make it ask less. "
            "If only --add-opens can help, leave that failure: a later step opens packages."
        )
        return " ".join([purpose, *account.advice_on(now)])

    def _what_is_left(self, report: Report) -> str:
        left = f"{report.summary}. The first: {_first_error(report)}"
        if self.new.workshop.has_writer:
            return left
        return f"{left} Run it again with {option('model')} or {option('agent')} to go on from here."

    async def _goal(self) -> UpgradeGoal:
        return UpgradeGoal(self.policy, judge=await self._judge_of_upgrade(), release=self.release)

    async def _judge_of_upgrade(self) -> Judge:
        if not self._judge:
            baseline = await self.old.workshop.build(self.source, f"Building on JDK {self.old.jdk.feature}")
            self._judge = self.new.workshop.judge(baseline)
        return self._judge

    async def _build(self, text: Snapshot) -> Report:
        """A build that the new JDK stops at once tells of no modules, so the old one's stand in."""
        baseline = (await self._judge_of_upgrade()).baseline
        title = f"Building on JDK {self.new.jdk.feature}"
        report = self._failed.get(text.id) or await self.new.workshop.build(text, title)
        self._note(report)
        return report if report.layout.modules else replace(report, layout=baseline.layout)

    def _noted(self, repair: Repair) -> Repair:
        if repair.report:
            self._note(repair.report)
        return repair

    def _note(self, report: Report) -> None:
        if report.outcome is not Outcome.PASSED:
            self._failed[report.snapshot.id] = report


def _result(repair: Repair) -> StageResult:
    solution, report = repair.solution, repair.report
    assert solution
    assert report
    status = StageStatus.PARTIAL if solution.is_partial else StageStatus.VERIFIED
    summary = " ".join([*(step.summary for step in solution.steps), f"{report.summary}."])
    undecided = [choice for step in solution.steps for choice in step.undecided]
    return StageResult(status, summary, solution.patch, solution.steps, by_hand=undecided)


def _failure(repair: Repair, summary: str) -> StageResult:
    so_far = _result(repair) if repair.solution else StageResult(StageStatus.FAILED, "")
    stop = repair.status if repair.status in _FAULTS else RepairStatus.NOT_FIXED
    guesses = [f"Not taken, because {guess.confidence.doubt}: {guess.title}" for guess in repair.guesses]
    return replace(so_far, status=StageStatus.FAILED, summary=summary, stop=stop, notes=guesses)


def _why_not(repair: Repair) -> str:
    if not repair.attempts or repair.status in _FAULTS:
        return repair.message
    first = repair.attempts[0]
    return f"Left out: {first.proposal.summary} With it: {'; '.join(first.reasons[:1]).rstrip('.')}."


def _first_error(report: Report) -> str:
    errors = sorted(report.errors, key=lambda error: error.category is Category.STYLE)
    return f"{report.describe(errors[0]).rstrip('.')}." if errors else ""


def _steps_of(plan: Plan) -> tuple[Step, ...]:
    return tuple(
        Step(step.proposer, step.summary, reason=step.reason, undecided=tuple(step.undecided))
        for stage in plan.stages
        for step in stage.steps
    )
