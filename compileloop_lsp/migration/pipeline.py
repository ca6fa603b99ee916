"""Runs a migration stage by stage. The plan is stored after each, so another run can go on from there."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from compileloop_lsp.core.diff import git_diff
from compileloop_lsp.core.errors import InfrastructureError, PatchError
from compileloop_lsp.core.outcome import Listener, Note, Progress, Repair, RepairStatus, Staged
from compileloop_lsp.core.outside_patch import apply_patch
from compileloop_lsp.core.snapshot import Snapshot, digest_of
from compileloop_lsp.core.stages import Cost, StageStatus
from compileloop_lsp.core.text import listed, plural
from compileloop_lsp.migration.migration import Conclusion, Migration, StageResult
from compileloop_lsp.migration.plan import Plan, PlanStore, Stage
from compileloop_lsp.runs.records import StepRecord


@dataclass
class Meter:
    """What was spent since it was last read."""

    spent: Cost = field(default_factory=Cost)
    since: float = field(default_factory=time.monotonic)

    def add(self, cost: Cost) -> None:
        self.spent += cost

    def read(self) -> Cost:
        now = time.monotonic()
        spent = self.spent + Cost(seconds=now - self.since)
        self.spent, self.since = Cost(), now
        return spent


@dataclass
class Pipeline:
    migration: Migration
    source: Snapshot  # the project
    read_again: Callable[[], Awaitable[Snapshot]]
    store: PlanStore
    meter: Meter
    emit: Listener
    plan: Plan | None = None  # once there is one

    async def show(self, *, restart: bool = False) -> Conclusion:
        """The plan as the next run would take it up. Nothing runs, and nothing is stored."""
        plan, _ = await self._take_up(restart=restart)
        done = sum(stage.status.is_done for stage in plan.stages)
        so_far = f", of which {done} {'is' if done == 1 else 'are'} done" if done else ""
        message = f"The plan has {plural(len(plan.stages), 'stage')}{so_far}. None was run now."
        return Conclusion(Repair(RepairStatus.PLANNED, message))

    async def run(self, *, restart: bool = False) -> Conclusion:
        plan, text = await self._take_up(restart=restart)
        try:
            self._save(plan)
            text, stopped = await self._stages(plan, text)
            if changed := (await self.read_again()).paths_differing_from(self.source):
                message = f"Not verified: {listed(changed, 3)} changed during the migration. Run it again."
                return Conclusion(Repair(RepairStatus.NOT_FIXED, message))
            return await self.migration.conclude(plan, text, stopped)
        finally:
            self._save(plan)  # a cancelled stage is paid for all the same

    async def _stages(self, plan: Plan, text: Snapshot) -> tuple[Snapshot, Repair | None]:
        for number, stage in enumerate(plan.stages, 1):
            if stage.status.is_done:
                continue
            self.emit(Progress(f"Stage {number} of {len(plan.stages)}: {stage.aim}"))
            result = await self._result_of(stage, text, plan)
            if result.patch:
                stage.patch = self.store.add_patch(number, git_diff(result.patch, text))
                text = result.patch.apply(text)
                stage.result = text.id
            plan.stages[number - 1] = stage = _with_result(stage, result)
            self._save(plan)
            self.emit(Staged(number, len(plan.stages), stage.name, stage.status, stage.summary, plan.cost))
            if stage.status is StageStatus.FAILED:
                return text, Repair(result.stop, stage.summary)
        return text, None

    async def _result_of(self, stage: Stage, text: Snapshot, plan: Plan) -> StageResult:
        try:
            return await self.migration.run(stage, text, plan)
        except InfrastructureError as error:
            return StageResult(StageStatus.FAILED, str(error), stop=RepairStatus.INFRASTRUCTURE_ERROR)

    async def _take_up(self, *, restart: bool) -> tuple[Plan, Snapshot]:
        conditions = digest_of(repr(self.migration.conditions).encode(errors="replace"))
        if restart or not (plan := self._stored(conditions)):
            plan = await self.migration.plan()
            plan.target, plan.source, plan.conditions = self.migration.target, self.source.id, conditions
        self.plan = plan
        return plan, self._after_done_stages(plan)

    def _stored(self, conditions: str) -> Plan | None:
        try:
            plan = self.store.load()
        except ValueError:
            reason = "The stored plan is damaged"
        else:
            if not plan or (plan.source, plan.conditions) == (self.source.id, conditions):
                return plan
            changed = "The project has" if plan.source != self.source.id else "The JDK or a setting has"
            reason = f"{changed} changed since the last run"
        self.emit(Note(f"{reason}, so the migration begins again.", urgent=True))
        return None

    def _after_done_stages(self, plan: Plan) -> Snapshot:
        """All from the first stage that is not done, or whose patch is lost, become pending."""
        text, done = self.migration.start(plan), 0
        for stage in plan.stages:
            if not stage.status.is_done or not (patched := self._patched(text, stage)):
                break
            text, done = patched, done + 1
        plan.stages[done:] = [Stage(name=s.name, aim=s.aim, data=s.data) for s in plan.stages[done:]]
        if done:
            last = plan.stages[done - 1].name
            self.emit(Note(f"An earlier run got as far as stage {done}, {last}.", urgent=True))
        return text

    def _patched(self, text: Snapshot, stage: Stage) -> Snapshot | None:
        if not stage.patch:
            return text
        try:
            patched, _ = apply_patch(text, self.store.read_patch(stage.patch), text.prefix)
        except (OSError, PatchError):
            return None
        return patched if patched.id == stage.result else None

    def _save(self, plan: Plan) -> None:
        plan.cost += self.meter.read()
        self.store.save(plan)


def _with_result(stage: Stage, result: StageResult) -> Stage:
    fields = {
        "status": result.status,
        "summary": result.summary,
        "steps": [*map(StepRecord.of, result.steps)],
        "notes": [*result.notes, *(note for step in result.steps for note in step.notes)],
        "by_hand": list(result.by_hand),
        "data": {**stage.data, **result.data},
    }
    return Stage.model_validate(dict(stage) | fields)
