"""Runs the migration that the settings name, and keeps a record."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from compileloop_lsp.core.errors import InfrastructureError, SettingsError
from compileloop_lsp.core.outcome import Event, Listener, Repair, RepairStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.stages import Cost
from compileloop_lsp.core.wording import option
from compileloop_lsp.engine.java_upgrade import java_upgrade
from compileloop_lsp.engine.ports import port_for
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.engine.workshop import ProjectWorkshop, Site
from compileloop_lsp.migration.migration import Conclusion, Migration
from compileloop_lsp.migration.pipeline import Meter, Pipeline
from compileloop_lsp.migration.plan import PlanStore
from compileloop_lsp.models import Provider
from compileloop_lsp.runs.recorder import RepairRecorder
from compileloop_lsp.runs.records import MigrateResult, StageRecord


async def _migration_for(site: Site) -> Migration:
    target = site.settings.to or ""
    return (
        port_for(site) if target == "python" else await java_upgrade(site, int(target.removeprefix("java")))
    )


@dataclass
class Migrator:
    root: Path
    settings: Settings
    provider: Provider | None = None
    choose: Callable[[Site], Awaitable[Migration]] = _migration_for
    source: Snapshot | None = None  # in place of the disk's text. Who gives it also watches for changes
    cancelled: MigrateResult | None = None  # the record of a run that was cancelled
    _pipeline: Pipeline | None = None
    _meter: Meter = field(default_factory=Meter)

    async def migrate(self, listener: Listener) -> tuple[Repair, MigrateResult]:
        """Raises SettingsError."""
        if not self.settings.to:
            raise SettingsError(f"Say what to migrate to, such as {option('to', 'java21')}.", setting="to")
        recorder = RepairRecorder(self.root)

        def emit(event: Event) -> None:
            recorder.add(event)
            listener(event)

        try:
            conclusion = await self._run(emit)
        except SettingsError:
            recorder.discard()
            raise
        except InfrastructureError as error:
            conclusion = Conclusion(Repair(RepairStatus.INFRASTRUCTURE_ERROR, str(error)))
        except asyncio.CancelledError:
            message = "The migration was cancelled. Run it again to go on from its last stage."
            self.cancelled = self._record(recorder, Conclusion(Repair(RepairStatus.CANCELLED, message)))
            raise
        return conclusion.repair, self._record(recorder, conclusion)

    async def _run(self, emit: Listener) -> Conclusion:
        async with AsyncExitStack() as stack:
            open_workshop = partial(self._open, stack, emit)
            read = partial(self._read, open_workshop(self.root, self.settings))
            source = await read()
            migration = await self.choose(Site(self.root, self.settings, source, emit, open_workshop))
            store = PlanStore(self.root, migration.target)
            self._pipeline = pipeline = Pipeline(migration, source, read, store, self._meter, emit)
            step = pipeline.show if self.settings.plan else pipeline.run
            return await step(restart=self.settings.restart)

    async def _read(self, workshop: ProjectWorkshop) -> Snapshot:
        tools = workshop.project.tools
        return self.source or replace(await asyncio.to_thread(tools.read), bom_is_text=tools.rejects_bom)

    def _open(self, stack: AsyncExitStack, emit: Listener, root: Path, settings: Settings) -> ProjectWorkshop:
        workshop = ProjectWorkshop(root, settings, self.provider, self._meter, emit)
        stack.push_async_exit(aclosing(workshop))
        return workshop

    def _record(self, recorder: RepairRecorder, conclusion: Conclusion) -> MigrateResult:
        fields: dict[str, Any] = {"target": self.settings.to, "cost": Cost(), "output": conclusion.output}
        by_hand, notes = list(conclusion.by_hand), list[str]()
        if self._pipeline and (plan := self._pipeline.plan):
            folder, file = self._pipeline.store.folder, self._pipeline.store.file
            fields["cost"], fields["plan_file"] = plan.cost, None if self.settings.plan else str(file)
            fields["stages"] = [
                StageRecord(
                    name=stage.name,
                    status=stage.status,
                    summary=stage.summary or stage.aim,
                    patch_file=stage.patch and str(folder / stage.patch),
                )
                for stage in plan.stages
            ]
            by_hand = [*(task for stage in plan.stages for task in stage.by_hand), *by_hand]
            notes = [*plan.notes, *(note for stage in plan.stages for note in stage.notes)]
        fields |= {"proven": conclusion.proven, "not_proven": conclusion.not_proven, "by_hand": by_hand}
        return recorder.finish_migration(conclusion.repair, notes, **fields)
