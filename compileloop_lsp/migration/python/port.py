"""A port as a migration: the Java baseline, a stage for each part, and a last look at the whole."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.outcome import Listener, Note, Repair, Step
from compileloop_lsp.core.report import Outcome, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.runner.finder import JavaTestFinder
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.migration.migration import Conclusion, StageResult, Workshop
from compileloop_lsp.migration.plan import Plan, Stage
from compileloop_lsp.migration.python import account
from compileloop_lsp.migration.python.output import write_output
from compileloop_lsp.migration.python.plan import PortPlan, plan_of
from compileloop_lsp.migration.python.scaffold import scaffold_of
from compileloop_lsp.migration.python.work import Instruments, Work, without_writer

_BASELINE, _WHOLE = "The Java tests", "The whole port"
_STORED = TypeAdapter(PortPlan)


@dataclass
class Port:
    root: Path
    source: Snapshot
    output: Path | None  # None only where the plan is all that is wanted
    conditions: object
    java: Workshop
    python: Workshop
    instruments: Instruments
    emit: Listener
    keys: Sequence[str] = ()  # those for models, which are secrets too
    target: str = "python"
    _work: Work | None = None

    async def plan(self) -> Plan:
        layout = await self.instruments.describe()
        own = await asyncio.to_thread(plan_of, self.source, layout, self.root.name, Java(), JavaTestFinder())
        if not own.classes or not any(part.twins for part in own.parts):
            raise InfrastructureError(
                "A port needs Java code and its tests, which are the only proof. This project has "
                + ("no tests." if own.classes else "no Java classes."),
                remedy="Write tests for it first." if own.classes else "Name the folder of a Java project.",
            )
        stages = [
            Stage(name=_BASELINE, aim="Run them, and record their calls."),
            *(
                Stage(name=p.title, aim=account.aim_of(p, own), data={"part": n})
                for n, p in enumerate(own.parts)
            ),
            Stage(name=_WHOLE, aim="Run all tests, replay all calls, and mend what is left."),
        ]
        return Plan(stages=stages, notes=[*account.notes_on(own)], data=_STORED.dump_python(own, mode="json"))

    def start(self, plan: Plan) -> Snapshot:
        return scaffold_of(_own(plan), self.source)

    async def run(self, stage: Stage, text: Snapshot, plan: Plan) -> StageResult:
        if stage is plan.stages[0] and not self.python.has_writer:
            return without_writer()
        work = await self._prepared(plan)
        text = work.with_data(text)
        if isinstance(number := stage.data.get("part"), int):
            return await work.port(number, text)
        return work.baseline() if stage is plan.stages[0] else await work.mend(text)

    async def conclude(self, plan: Plan, text: Snapshot, stopped: Repair | None) -> Conclusion:
        if stopped:
            return Conclusion(replace(stopped, message=f"{stopped.message} Nothing was written."))
        assert self.output
        work = await self._prepared(plan)
        text = work.with_data(text)
        steps = tuple(Step(s.proposer, s.summary) for stage in plan.stages for s in stage.steps)
        conclusion = await work.conclusion(text, steps)
        await asyncio.to_thread(write_output, self.output, text)
        repair = replace(conclusion.repair, message=f"{conclusion.repair.message} It is in {self.output}.")
        return replace(conclusion, repair=repair, output=str(self.output))

    async def _prepared(self, plan: Plan) -> Work:
        """A run that goes on records again, so that no verdict rests on a file that may have changed."""
        if not self._work:
            for note in plan.notes:  # before any token is spent
                self.emit(Note(note, urgent=True))
            report = await self.java.build(self.source, "Building the Java")
            if report.outcome is not Outcome.PASSED or not report.count(TestStatus.PASSED):
                first = "".join(f" {report.describe(error)}" for error in report.errors[:1])
                cause = (
                    f"A port is proven by the Java tests, so they must run and pass. {report.summary}.{first}"
                )
                raise InfrastructureError(cause)
            recording = await self.instruments.record(report)
            self._work = Work(_own(plan), report, recording, self.python, self.instruments, self.keys)
        return self._work


def _own(plan: Plan) -> PortPlan:
    try:
        return _STORED.validate_python(plan.data)
    except ValidationError as error:
        cause = "The stored plan of the port is damaged."
        raise InfrastructureError(cause, remedy="Begin again with $setting.", setting="restart") from error
