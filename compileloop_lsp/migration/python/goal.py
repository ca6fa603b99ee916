"""A stage of a port, as a goal of the loop."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from compileloop_lsp.core.port import Fault, Findings, Flaw, Ported
from compileloop_lsp.core.report import Category, Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.verdict.judge import Judge
from compileloop_lsp.verdict.kinds import Verdict
from compileloop_lsp.verdict.port.judge import PortJudge
from compileloop_lsp.verdict.regression import KnownTests
from compileloop_lsp.verdict.step import Step


class Judged(NamedTuple):
    report: Report
    found: Findings


@dataclass(frozen=True, kw_only=True)
class PortGoal(Goal):
    starts_from_a_failure: ClassVar[bool] = False
    title: str
    java: Mapping[str, str]
    port_judge: PortJudge
    start: Judged  # as the earlier stages left it
    earlier: Ported
    ported: Ported  # with this stage
    excused: frozenset[Fault]
    drafts: list[Judged] = field(default_factory=list)  # that may be kept: they undo nothing, and are honest

    @property
    def original(self) -> Mapping[str, str]:
        return self.java

    @property
    def best(self) -> Judged | None:
        """Of equals, the latest."""

        def merit(draft: Judged) -> tuple[int, int, int]:
            return draft.found.twins, -len(draft.found.faults), draft.found.replay.agreeing

        return max(reversed(self.drafts), key=merit, default=None)

    def targets(self, report: Report, leave: list[Problem], known: KnownTests) -> list[Problem]:
        is_at_start = report.snapshot.id == self.start.report.snapshot.id
        return [Problem(Category.TEST, self.title)] if is_at_start else []

    async def weakening(self, judge: Judge, patched: Snapshot) -> Verdict | None:
        """A twin answers to its Java test, and not to what an earlier draft made of that."""
        return await self.port_judge.objection(patched, self.start.report.layout, self.ported)

    async def verdict(self, judge: Judge, step: Step, after: Report) -> Verdict:
        if harm := self.port_judge.harm(self.start.report, after):
            return harm
        found = await self.port_judge.findings(after, self.ported)
        verdict = self.port_judge.verdict(after, found, self.excused)
        if verdict.holds:
            self.drafts.clear()
        if not self._rules_out(found):
            self.drafts.append(Judged(after, found))
        return verdict

    def _rules_out(self, found: Findings) -> bool:
        before, now = self.start.found.replay.agreed, found.replay.agreed
        earlier = self.earlier.owners | {
            subject for subject in before if now.get(subject, 0) < before[subject]
        }
        new = set(found.faults) - set(self.start.found.faults)
        return any(fault.flaw is Flaw.FORBIDDEN or fault.owner in earlier for fault in new)
