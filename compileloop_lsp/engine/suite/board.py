"""What is known of each test, and whether that still holds for a given text."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Problem, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Declared, Ran
from compileloop_lsp.engine.suite.outside import Outside
from compileloop_lsp.engine.suite.parts import Change, Cutter, Footprint, mask_of
from compileloop_lsp.engine.suite.roster import Roster

NOWHERE = Snapshot({})  # a result that holds for it holds for no text
_WORST_FIRST = (
    TestStatus.FAILED,
    TestStatus.FLAKY,
    TestStatus.PASSED,
    TestStatus.ABORTED,
    TestStatus.SKIPPED,
)


@dataclass(frozen=True)
class Trace:
    """What one test ran in the worker."""

    parts: int  # a bit for each part of the code on which its result rests
    own: Footprint
    shared: Footprint
    tells_all: bool = True  # not so if it also reads code as files


@dataclass
class Record:
    holds_for: Snapshot
    status: TestStatus | None  # None for a trace from an earlier session
    trace: Trace | None = None  # unless it tells all, any edit in reach of its module may affect it
    is_mapped: bool = False  # the worker has run it for this text, and need not again
    is_built: bool = False  # the result is the build tool's
    failures: tuple[Problem, ...] = ()
    arguments: dict[str, str] = field(default_factory=dict)
    ran_on: Snapshot = NOWHERE  # in which its failures lie
    passed_on: Snapshot | None = None  # last, if it fails now


@dataclass
class RunMemory:
    """What the earlier tests of one run leave to the later ones."""

    shared: dict[int, tuple[object, Footprint, int]] = field(default_factory=dict)
    left_in: dict[str, int] = field(default_factory=dict)  # by file that keeps state


class Board:
    def __init__(self, cutter: Cutter, roster: Roster, outside: Outside) -> None:
        self.cutter, self.roster, self.outside = cutter, roster, outside
        self.records: dict[TestId, Record] = {}
        self.seconds: dict[TestId, float] = {}
        self.set_up_seconds: dict[TestId, float] = {}
        self.reproduced: set[TestId] = set()  # the worker has passed it, or agreed with the build
        self.for_the_tool: set[TestId] = set()  # the worker cannot reproduce it
        # They did not pass in a build that was refused something, which may or may not be why.
        self.suspects: dict[TestId, Record] = {}
        self._layout, self._modules = Layout(), set[str]()
        self._changes: dict[Snapshot, dict[Snapshot, Change]] = {}

    @property
    def layout(self) -> Layout:
        if (layout := self.roster.layout()) is not self._layout:
            if _libraries(layout) != _libraries(self._layout):
                self.for_the_tool.clear()
            self._layout, self._changes = layout, {}
            self._modules = {module.name for module in layout.modules}
        return layout

    def tests(self, snapshot: Snapshot) -> dict[TestId, Declared]:
        return self.roster.tests(snapshot)

    def holds(self, test: TestId, now: Snapshot) -> bool:
        """Whether nothing that may affect it has changed since it ran."""
        record = self.records.get(test)
        return record is not None and self._record_holds(record, test, now)

    def is_unchanged(self, module: str, before: Snapshot, now: Snapshot) -> bool:
        """Whether no edit between the two is in its reach."""
        if not self._is_in_the_layout(module):
            return before.id == now.id
        return module not in self.change(before, now).reached

    def is_counted(self, module: str, now: Snapshot) -> bool:
        """Whether the test engines need not be asked again."""
        if not (count := self.roster.counts.get(module)) or count.snapshot is NOWHERE:
            return False
        change = self.change(count.snapshot, now)
        return module not in (change.reached if count.gap else change.recounted)

    def uncounted(self, now: Snapshot) -> list[str]:
        """The modules in which the build may run a test that is not known."""
        roster, modules = self.roster, [module.name for module in self.layout.modules]
        if roster.wholly_built:
            modules = [m for m in modules if m in self.change(roster.wholly_built, now).recounted]
        return [m for m in modules if not self.is_counted(m, now) or roster.counts[m].gap]

    def change(self, before: Snapshot, now: Snapshot) -> Change:
        layout = self.layout
        if now not in self._changes:  # the saved text and the typed one are both asked about
            self._changes = {**dict(list(self._changes.items())[-1:]), now: {}}
        if before not in (known := self._changes[now]):
            known[before] = self.cutter.change(before, now, layout, self.roster.test_files(now))
        return known[before]

    def settle(self, saved: Snapshot) -> None:
        """Lets go of the older texts that no result needs."""
        for test, record in self.records.items():
            if self.holds(test, saved):
                record.holds_for = saved

    def outdate(self) -> None:
        for record in self.records.values():
            record.holds_for = NOWHERE
        roster = self.roster
        roster.wholly_built = None
        roster.counts = {name: replace(count, snapshot=NOWHERE) for name, count in roster.counts.items()}

    def forget_results(self) -> None:
        self.records = {
            t: Record(r.holds_for, None, r.trace, r.is_mapped) for t, r in self.records.items() if r.trace
        }
        self.roster.forget_builds()

    def take_report(
        self, report: Report, now: Snapshot, asked: Iterable[TestId] | None = None
    ) -> set[TestId]:
        """Returns the tests of which it tells. With `asked`, the build was to run only those."""
        snapshot, by_test = report.snapshot, dict[TestId | None, list[Problem]]()
        for problem in report.problems:
            by_test.setdefault(problem.test, []).append(problem)
        told = self.roster.take_report(report, asked)
        for test, names in told.items():
            self.suspects.pop(test, None)
            if not names:
                self.records.pop(test, None)
                continue
            statuses = (report.tests.get(name, TestStatus.FAILED) for name in names)
            status = min(statuses, key=_WORST_FIRST.index)
            failures = tuple(problem for name in names for problem in by_test.get(name, ()))
            new = Record(snapshot, status, is_built=True, failures=failures, ran_on=snapshot)
            was_held_back = report.refused or not report.waiting.isdisjoint(names)
            if was_held_back and _verdict(status) is not TestStatus.PASSED:
                self._suspect(test, new)
            elif self.holds(test, snapshot) or not self.holds(test, now):  # else a newer result is there
                self._take_built(test, new)
        return set(told)

    def take_run(self, ran: Ran, snapshot: Snapshot, test: Declared, memory: RunMemory) -> bool:
        """False if the worker's word is not enough, and the build tool must run the test."""
        name, old = ran.test, self.records.get(ran.test)
        known = old if old and old.status and self.holds(name, snapshot) else None
        built = known if known and known.is_built else None
        if (suspect := self.suspects.get(name)) and self._record_holds(suspect, name, snapshot):
            built = built or suspect
        if ran.status and ran.set_up_seconds is not None:
            self.seconds[name], self.set_up_seconds[name] = ran.seconds, ran.set_up_seconds
        if not ran.status or (built and _verdict(built.status) != _verdict(ran.status)):
            self.for_the_tool.add(name)
            if old and not old.is_built:
                old.holds_for = NOWHERE
            return False
        if ran.status is TestStatus.FAILED and not (known or built or self._is_credible(ran)):
            return False
        if ran.status is not TestStatus.SKIPPED and not ran.is_unusual:
            self.reproduced.add(name)
        if ran.is_last or not known:
            new = Record(snapshot, ran.status, failures=ran.failures, ran_on=snapshot)
            new = known if known and known.is_built else new  # the build's failures have their suspect lines
            trace = self._trace(ran, snapshot, test, memory)
            self._put(name, replace(new, trace=trace, is_mapped=ran.is_last, arguments=dict(ran.arguments)))
            self.suspects.pop(name, None)
        return True

    def _is_in_the_layout(self, module: str) -> bool:
        return bool(self.layout.modules) and module in self._modules

    def _record_holds(self, record: Record, test: TestId, now: Snapshot) -> bool:
        if record.holds_for is NOWHERE:
            return False
        if not record.trace or not record.trace.tells_all or not self._is_in_the_layout(test.module):
            return self.is_unchanged(test.module, record.holds_for, now)
        change = self.change(record.holds_for, now)
        return test.module not in change.wholly and not record.trace.parts & change.parts

    def _suspect(self, test: TestId, new: Record) -> None:
        old = self.records.get(test) if self.holds(test, new.holds_for) else None
        if test in self.outside or (old and _verdict(old.status) == _verdict(new.status)):
            return
        self.suspects[test] = new
        if old and not old.is_built:
            old.holds_for = NOWHERE

    def _take_built(self, test: TestId, new: Record) -> None:
        old = self.records.get(test)
        if old and old.is_mapped and self.holds(test, new.holds_for):
            if _verdict(old.status or TestStatus.PASSED) == _verdict(new.status):
                new = replace(new, trace=old.trace, is_mapped=True, arguments=old.arguments)
            elif old.status and not old.is_built:
                self.for_the_tool.add(test)
        elif old and (old.status, new.status) == (TestStatus.FAILED, TestStatus.PASSED):
            # What kept the worker from its class, such as a call of System.exit, may be gone too.
            self.for_the_tool -= {other for other in self.for_the_tool if other.suite == test.suite}
        self._put(test, new)

    def _put(self, test: TestId, new: Record) -> None:
        if (old := self.records.get(test)) and new.status is TestStatus.FAILED:
            has_passed = old.status is TestStatus.PASSED and old.holds_for is not NOWHERE
            new.passed_on = old.holds_for if has_passed else old.passed_on
        self.records[test] = new if new.failures else replace(new, ran_on=NOWHERE)

    def _is_credible(self, ran: Ran) -> bool:
        """Whether a failure in the worker is the code's doing. A test that was just written has no past."""
        if ran.test in self.reproduced:
            return True
        suits_the_worker = all(other.suite != ran.test.suite for other in self.for_the_tool)
        return self.roster.is_new(ran.test) and suits_the_worker and not ran.is_unusual

    def _trace(self, ran: Ran, snapshot: Snapshot, test: Declared, memory: RunMemory) -> Trace | None:
        if ran.lines is None:
            return None
        if id(ran.shared) not in memory.shared:
            shared = self.cutter.footprint(snapshot, ran.shared)
            memory.shared[id(ran.shared)] = ran.shared, shared, mask_of(shared)
        _, shared, parts = memory.shared[id(ran.shared)]
        own = self.cutter.footprint(snapshot, ran.lines)
        parts |= mask_of(own)
        if test.path:
            parts |= 1 << self.cutter.number(test.path)
        # A cache may have answered with what an earlier test's code worked out.
        caches = [p for p in ran.lines if (found := self.cutter.parts(snapshot, p)) and found.keeps_state]
        for path in caches:
            parts |= memory.left_in.get(path, 0)
        memory.left_in |= dict.fromkeys(caches, parts)
        return Trace(parts, own, shared, tells_all=bool(test.path) and not test.reads_code)


def _verdict(status: TestStatus | None) -> TestStatus | None:
    return {TestStatus.FLAKY: TestStatus.PASSED, TestStatus.ABORTED: TestStatus.SKIPPED, None: None}.get(
        status, status
    )


def _libraries(layout: Layout) -> object:
    return [(module.test.class_path, module.test_setup.runtime) for module in layout.modules]
