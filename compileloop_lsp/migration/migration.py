"""What the pipeline asks of a kind of migration, and what the engine lends to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import JsonValue

from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.outcome import Repair, RepairStatus, Step
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import Proposer
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.stages import StageStatus
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.migration.plan import Plan, Stage
from compileloop_lsp.verdict.judge import Judge


@dataclass(frozen=True)
class StageResult:
    status: StageStatus
    summary: str
    patch: Patch = field(default_factory=Patch)  # also of a failed stage: how far it got
    steps: Sequence[Step] = ()
    notes: Sequence[str] = ()
    by_hand: Sequence[str] = ()
    data: Mapping[str, JsonValue] = field(default_factory=dict)  # joins the stage's
    stop: RepairStatus = RepairStatus.NOT_FIXED  # the status of a run that this stage fails


@dataclass(frozen=True)
class Conclusion:
    repair: Repair  # the status and the message; with a solution and its report, also the patch
    proven: Sequence[str] = ()
    not_proven: Sequence[str] = ()
    by_hand: Sequence[str] = ()  # beyond what the stages have left
    output: str | None = None  # the folder that it wrote


class Migration(Protocol):
    """Of one text of one project. Its methods may raise InfrastructureError."""

    @property
    def target(self) -> str:
        """Such as `java21`. It names a folder."""

    @property
    def conditions(self) -> object:
        """All besides the project's text that verdicts depend on. If its `repr` changes, a run begins again."""

    async def plan(self) -> Plan:
        """The stages and the notes. It builds nothing, and asks no model."""

    def start(self, plan: Plan) -> Snapshot:
        """The text that the first stage's patch applies to."""

    async def run(self, stage: Stage, text: Snapshot, plan: Plan) -> StageResult:
        """`text` has the patches of the earlier stages, which another process may have run."""

    async def conclude(self, plan: Plan, text: Snapshot, stopped: Repair | None) -> Conclusion:
        """`text` has all patches. `stopped` says why a stage failed, if one did."""


class Workshop(Protocol):
    """A project's builds, judge and proposers. It counts what they cost."""

    @property
    def has_writer(self) -> bool:
        """Whether the user has chosen a model or an agent."""

    async def build(self, text: Snapshot, title: str) -> Report:
        """The real build, unless its result is known. Confined, if the text is marked `altered`."""

    def judge(self, baseline: Report) -> Judge: ...

    async def pursue(
        self,
        goal: Goal,
        start: Report,
        proposers: Sequence[Proposer] = (),
        *,
        rules: bool = False,
        writer: bool = False,
        change: UserChange | None = None,
    ) -> Repair:
        """Runs the loop: with `proposers`, then the built-in `rules`, then the model or the agent."""
