"""A project, as the stages of a migration use it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.outcome import Listener, Progress, Repair
from compileloop_lsp.core.protocols import Proposer, Tests
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.stages import Cost
from compileloop_lsp.engine.agent_setup import agent_proposer
from compileloop_lsp.engine.drafting import model_proposer
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.loop import Loop
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.migration.pipeline import Meter
from compileloop_lsp.models import Provider
from compileloop_lsp.models.proposer import ModelProposer
from compileloop_lsp.verdict.judge import Judge


class ProjectWorkshop:
    """Its builds teach the project nothing, since they are of another JDK or another text than the user's."""

    def __init__(
        self, root: Path, settings: Settings, provider: Provider | None, meter: Meter, emit: Listener
    ) -> None:
        self.project = Project(root, settings, provider=provider)
        self._settings, self._tools, self._meter, self._emit = settings, self.project.tools, meter, emit

    @property
    def has_writer(self) -> bool:
        return bool(self._settings.agent or self.project.provider)

    async def aclose(self) -> None:
        await self._tools.aclose()

    async def build(self, text: Snapshot, title: str) -> Report:
        return await self.check(text, Tests.ALL, lambda step: self._emit(Progress(f"{title}: {step}")))

    async def check(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        if not self.project.builds.known(snapshot, tests):
            self._meter.add(Cost(builds=1))
        return await self.project.builds.check(snapshot, tests, progress)

    def judge(self, baseline: Report) -> Judge:
        return Judge(baseline, self, self._tools, lambda step: self._emit(Progress(f"Verifying: {step}")))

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
        settings, tools = self._settings, self._tools
        builtin = tools.proposers(quick=True) if rules and settings.builtin else []
        sources = [*map(ProposerBudget, [*proposers, *builtin])]
        if asked := self._writer() if writer else None:
            self._begin_drafts_at(start)
            sources.append(ProposerBudget(asked, settings.attempts, learns=True))
        loop = Loop(goal, self, tools, sources, self._emit, reader=tools, edits=tools, change=change)
        try:
            return replace(await loop.run(start), baseline=start)
        finally:
            if isinstance(asked, ModelProposer):
                used = asked.usage
                self._meter.add(Cost(requests=used.requests, tokens=used.read + used.written))

    def _begin_drafts_at(self, start: Report) -> None:
        """The tools of a draft run tests with this layout, and spare those that this build has run."""
        self.project.layout = start.layout
        self.project.tests.read(start.snapshot)
        self.project.tests.built(start)

    def _writer(self) -> Proposer | None:
        project = self.project
        if self._settings.agent:
            return agent_proposer(project, self._settings.agent)
        return None if project.provider is None else model_proposer(project, project.provider)


@dataclass(frozen=True)
class Site:
    """What a kind of migration is made from."""

    root: Path
    settings: Settings
    source: Snapshot  # the project as it is on disk
    emit: Listener
    open: Callable[[Path, Settings], ProjectWorkshop]  # it is closed when the run ends
