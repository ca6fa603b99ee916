"""The stages of a port, once the Java has run: what each asks for, and what is kept of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from compileloop_lsp.core.calls import Recording, Replay, calls_in
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outcome import Repair, RepairStatus, Solution, Step
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.port import Fault, Flaw, Ported, PortedClass
from compileloop_lsp.core.report import Report, TestStatus
from compileloop_lsp.core.roles import Role, role_of
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.core.stages import StageStatus
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.wording import option
from compileloop_lsp.languages.jvm.runner.finder import JavaTestFinder
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.migration.migration import Conclusion, StageResult, Workshop
from compileloop_lsp.migration.python import account
from compileloop_lsp.migration.python.goal import Judged, PortGoal
from compileloop_lsp.migration.python.order import JAVA, Orders
from compileloop_lsp.migration.python.plan import Part, PortPlan, texts_to_port
from compileloop_lsp.migration.python.scaffold import scaffold_of
from compileloop_lsp.system.secret_origins import is_kept_for_secrets, secrets_of
from compileloop_lsp.verdict.evidence import evidence_of
from compileloop_lsp.verdict.kinds import Kind
from compileloop_lsp.verdict.policy import Policy
from compileloop_lsp.verdict.port.judge import PortJudge
from compileloop_lsp.verdict.port.original import Original
from compileloop_lsp.verdict.regression import KnownTests


class Instruments(Protocol):
    """What a port needs beyond the builds of its two projects."""

    async def describe(self) -> Layout:
        """Of the Java project."""

    async def record(self, baseline: Report) -> Recording: ...

    async def replay(
        self, recording: Recording, port: Snapshot, classes: Sequence[PortedClass]
    ) -> Replay: ...


@dataclass
class Work:
    plan: PortPlan
    java: Report
    recording: Recording
    python: Workshop
    instruments: Instruments
    keys: Sequence[str]
    _judged: dict[tuple[str, int], Judged] = field(default_factory=dict)  # by text, and number of parts

    def __post_init__(self) -> None:
        snapshot, layout, plan = self.java.snapshot, self.java.layout, self.plan
        passed = (
            test for test, how in self.java.tests.items() if how in (TestStatus.PASSED, TestStatus.FLAKY)
        )
        self._ran = Counter(str(JavaTestFinder().function_of(test)) for test in passed)
        self._secrets = secrets_of(snapshot, layout, self.keys)
        main = texts_to_port(snapshot, plan.sources)
        tests = texts_to_port(snapshot, list(filter(layout.is_compiled_with_tests, snapshot.files)))
        shown = {path: self._secrets.in_code(text) for path, text in (main | tests).items()}
        self._readable = {JAVA + path: text for path, text in shown.items()}
        self._orders = Orders(plan, shown, Java(), Python())
        importable = {*plan.packages, *(library.module for library in plan.libraries)}
        self._data = _opened_by_tests(self.java)
        given = self.with_data(scaffold_of(plan, snapshot))
        self._judge = PortJudge(Original(main, tests, Java()), Python(), self._replay, given, importable)

    def with_data(self, port: Snapshot) -> Snapshot:
        """No stage's patch brings these files, since a patch holds text and they must keep their bytes."""
        java = self.java.snapshot, self.java.layout
        return replace(port, files={**port.files, **self._data}, ported_from=java)

    def baseline(self) -> StageResult:
        events = (events for each in self.recording.histories for _, events in each.tests)
        calls = sum(1 for own in events for _ in calls_in(own))
        summary = f"{self.java.summary}; {plural(calls, 'call')} recorded."
        return StageResult(StageStatus.VERIFIED, summary)

    async def port(self, number: int, text: Snapshot) -> StageResult:
        part = self._as_it_ran(self.plan.parts[number])
        if not (part.sources or part.helpers or part.twins):
            return StageResult(StageStatus.NOT_NEEDED, "The Java build does not run these tests.")
        start = await self._judgement(text, number)
        order = self._orders.for_part(part, text)
        goal = self._goal(part.title, order, start, number, number + 1, frozenset(start.found.faults))
        repair = await self._pursue(goal)
        if not (best := goal.best) or repair.status is RepairStatus.AI_UNAVAILABLE:
            return StageResult(StageStatus.FAILED, repair.message, stop=repair.status)
        is_tried = bool(part.twins) or best.found.replay.agreeing > start.found.replay.agreeing
        is_faultless = goal.excused.issuperset(best.found.faults)
        result = self._kept(best, goal, repair, number + 1, is_proven=is_tried and is_faultless)
        return result if is_tried else replace(result, summary="Written. No test and no call proves it yet.")

    async def mend(self, text: Snapshot) -> StageResult:
        """A fault that one stage had to leave may be easy now that all is there."""
        count = len(self.plan.parts)
        start = await self._judgement(text, count)
        order = self._orders.for_faults(start.found.faults)
        goal = self._goal("Mend what is left", order, start, count, count, frozenset())
        repair = Repair(RepairStatus.NOT_FIXED, "")
        if start.found.faults and self.python.has_writer:
            repair = await self._pursue(goal)
        best = goal.best if goal.best and len(goal.best.found.faults) < len(start.found.faults) else start
        return self._kept(best, goal, repair, count, is_proven=not self._doubts(best))

    async def conclusion(self, text: Snapshot, steps: tuple[Step, ...]) -> Conclusion:
        count = len(self.plan.parts)
        (report, found), ported = await self._judgement(text, count), self._ported(count)
        doubts, score = self._doubts(Judged(report, found)), account.score(found, ported)
        resources = Snapshot(
            {path: text.files[path] for path in (*self.plan.resources.values(), *self._data)}
        )
        patch = Patch.between(resources, text)
        evidence = replace(evidence_of(report, patch, KnownTests({})), summary=f"{report.summary}; {score}")
        repair = Repair(
            RepairStatus.PARTIAL if doubts else RepairStatus.VERIFIED_CANDIDATE,
            f"The port is not verified: {score}." if doubts else f"The port is verified: {score}.",
            solution=Solution(resources, patch, steps, is_partial=bool(doubts)),
            evidence=evidence,
            report=report,
        )
        planned = {twin.java for part in self.plan.parts for twin in part.twins}
        not_run = sorted(planned - self._ran.keys())
        left = [
            *account.unproven(self.plan, doubts, not_run),
            *account.not_replayed(self.plan, self.recording, found.replay),
        ]
        proven = [
            f"{plural(found.twins, 'Java test')} with a twin that passes and asks no less.",
            f"{plural(found.replay.agreeing, 'recorded call')} with the same result in Python.",
        ]
        return Conclusion(repair, proven, [*map(self._secrets.in_message, left)])

    def _doubts(self, whole: Judged) -> list[Fault]:
        """All that keeps the port from being verified."""
        report, found = whole
        twins = {twin.java for twin in self._ported(len(self.plan.parts)).twins}
        more = [
            f"{name} runs in Java, but is not in the sources, so it has no twin"
            for name in self._ran.keys() - twins
        ]
        if not found.faults and self._judge.verdict(report, found, ()).kind is not Kind.MET:
            more.append(report.summary)
        if not found.replay.agreeing:
            more.append("No recorded call agrees, so the tests' twins are the only proof")
        return [*found.faults, *(Fault(Flaw.MISSING, "", text, text) for text in sorted(more))]

    def _goal(
        self, title: str, order: str, start: Judged, before: int, after: int, excused: frozenset[Fault]
    ) -> PortGoal:
        return PortGoal(
            Policy(allow_test_changes=True),
            order=self._secrets.in_code(order),
            title=title,
            java=self._readable,
            port_judge=self._judge,
            start=start,
            earlier=self._ported(before),
            ported=self._ported(after),
            excused=excused,
        )

    async def _pursue(self, goal: PortGoal) -> Repair:
        if not self.python.has_writer:
            return Repair(RepairStatus.AI_UNAVAILABLE, without_writer().summary)
        repair = await self.python.pursue(goal, goal.start.report, writer=True)
        if repair.status is RepairStatus.INFRASTRUCTURE_ERROR:
            raise InfrastructureError(repair.message)
        return repair

    def _kept(
        self, best: Judged, goal: PortGoal, repair: Repair, count: int, *, is_proven: bool
    ) -> StageResult:
        port = best.report.snapshot
        self._judged[port.id, count] = best
        patch = Patch.between(goal.start.report.snapshot, port)
        steps = (
            repair.solution.steps
            if repair.solution
            else [Step(a.proposer, goal.title) for a in repair.attempts[-1:]]
        )
        return StageResult(
            StageStatus.VERIFIED if is_proven else StageStatus.PARTIAL,
            f"{'So far ' * (count < len(self.plan.parts))}{account.score(best.found, goal.ported)}.",
            patch,
            steps if patch else (),
            by_hand=[f"{goal.title}: {each}" for step in steps for each in step.undecided],
        )

    async def _judgement(self, text: Snapshot, count: int) -> Judged:
        """Of the first `count` parts."""
        if (text.id, count) not in self._judged:
            report = await self.python.build(replace(text, altered=True), "Testing the port")
            self._judged[text.id, count] = Judged(
                report, await self._judge.findings(report, self._ported(count))
            )
        return self._judged[text.id, count]

    def _ported(self, count: int) -> Ported:
        parts = [*map(self._as_it_ran, self.plan.parts[:count])]
        sources = {path for part in parts for path in part.sources}
        circle = parts[-1].open_circle if parts else ()
        return Ported(
            tuple(each for each in self.plan.classes if each.source in sources),
            tuple(twin for part in parts for twin in part.twins),
            frozenset(each.module for each in self.plan.classes if each.source in circle),
        )

    def _as_it_ran(self, part: Part) -> Part:
        twins = (replace(twin, cases=self._ran[twin.java]) for twin in part.twins if twin.java in self._ran)
        return replace(part, twins=tuple(twins))

    async def _replay(self, port: Snapshot, classes: Sequence[PortedClass]) -> Replay:
        replay = await self.instruments.replay(self.recording, port, classes)
        told = (each._replace(text=self._secrets.in_message(each.text)) for each in replay.disagreements)
        return replace(replay, disagreements=tuple(told))


def _opened_by_tests(java: Report) -> dict[str, File]:
    """The data that the Java tests open by its path."""
    snapshot = java.snapshot
    return {
        path: snapshot.files[path].with_data(snapshot.files[path].read())
        for path in java.observed.read or ()
        if path in snapshot.files
        and role_of(path, snapshot, java.layout) is Role.OTHER
        and not path.startswith("../")
        and not path.endswith((".py", ".java", ".class", ".jar", ".toml", "pom.xml"))
        and not is_kept_for_secrets(path)
        and not snapshot.is_link(path)
    }


def without_writer() -> StageResult:
    summary = (
        f"A port needs a model or a coding agent. Choose one with {option('model')} or {option('agent')}."
    )
    return StageResult(StageStatus.FAILED, summary, stop=RepairStatus.AI_UNAVAILABLE)
