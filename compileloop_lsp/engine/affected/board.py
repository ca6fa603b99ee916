"""What is known of each test, and whether that still holds for a given text."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.output import joined
from compileloop_lsp.core.report import Problem, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot, digest_of
from compileloop_lsp.core.suite import Declared, FileLines, Ran
from compileloop_lsp.engine.affected.outside import Outside
from compileloop_lsp.engine.affected.parts import (
    Change,
    Cutter,
    Footprint,
    Packed,
    is_readable,
    mask_of,
    packed,
    spelled,
    union,
    unpacked,
)
from compileloop_lsp.engine.affected.roster import NOWHERE, Roster, with_the_last

_OTHER_RESULTS = 3  # of one test
_OTHER_TEXTS = 8  # each is compared with the present one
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
    own: Packed
    shared: Packed
    tells_all: bool = True  # not so if it also reads code as files

    @property
    def footprint(self) -> Footprint:
        return union([unpacked(self.own), unpacked(self.shared)])

    @cached_property
    def packed_parts(self) -> bytes:
        return zlib.compress(self.parts.to_bytes(self.parts.bit_length() // 8 + 1), 1)


@dataclass
class Record:
    holds_for: Snapshot
    status: TestStatus | None  # None if only its trace is left
    trace: Trace | None = None  # unless it tells all, any edit in reach of its module may affect it
    is_mapped: bool = False  # the worker has run it for this text, and need not again
    is_built: bool = False  # the result is the build tool's
    failures: tuple[Problem, ...] = ()
    arguments: dict[str, str] = field(default_factory=dict)
    ran_on: Snapshot = NOWHERE  # in which its failures lie
    passed_on: Snapshot | None = None  # last, if it fails now
    output: str = ""
    is_tried: bool = False  # on a patch, or on unsaved text


@dataclass
class RunMemory:
    """What the earlier tests of one run leave to the later ones."""

    shared: dict[int, tuple[object, Packed, int]] = field(default_factory=dict)
    in_file: dict[tuple[str, frozenset[int]], tuple[str, int]] = field(default_factory=dict)
    left_in: dict[str, int] = field(default_factory=dict)  # by file that keeps state


class Board:
    def __init__(self, cutter: Cutter, roster: Roster, outside: Outside) -> None:
        self.cutter, self.roster, self.outside = cutter, roster, outside
        self.records: dict[TestId, Record] = {}
        # Results for other texts, the newest first: the user's earlier ones, and patches. Undo or Accept revives them.
        self.others: dict[TestId, list[Record]] = {}
        self.seconds: dict[TestId, float] = {}
        self.set_up_seconds: dict[TestId, float] = {}
        self.reproduced: set[TestId] = set()  # the worker has passed it, or agreed with the build
        self.for_the_tool: set[TestId] = set()  # the worker cannot reproduce it
        # They did not pass in a build that was refused something, which may or may not be why.
        self.suspects: dict[TestId, Record] = {}
        self.libraries = ""  # a digest of what the worker was given, when it could not reproduce those
        self.has_news = False  # for the store
        self._layout, self._modules = Layout(), set[str]()
        self._other_texts: dict[Snapshot, None] = {}  # the newest last
        self._changes: dict[Snapshot, dict[Snapshot, Change]] = {}

    @property
    def layout(self) -> Layout:
        if (layout := self.roster.layout()) is not self._layout:
            if layout.modules and (libraries := _libraries(layout)) != self.libraries:
                self.libraries, self.for_the_tool = libraries, set()
                self.roster.outdate_gaps()
            self._layout, self._changes = layout, {}
            self._modules = {module.name for module in layout.modules}
        return layout

    def tests(self, snapshot: Snapshot) -> dict[TestId, Declared]:
        return self.roster.tests(snapshot)

    def holds(self, test: TestId, now: Snapshot) -> bool:
        """Whether nothing that may affect it has changed since it ran."""
        return self.record(test, now) is not None

    def record(self, test: TestId, now: Snapshot) -> Record | None:
        """The one that holds for this text."""
        if (own := self.records.get(test)) and self._record_holds(own, test, now):
            return own
        return next((each for each in self.others.get(test, ()) if self._record_holds(each, test, now)), None)

    def has_result(self, test: TestId, now: Snapshot) -> bool:
        return bool((record := self.record(test, now)) and record.status)

    def last_passed_by_a_build(self, test: TestId) -> Snapshot | None:
        """A text on which to see whether the worker can run this test at all."""
        record = self.records.get(test)
        if (
            record
            and record.is_built
            and record.status is TestStatus.PASSED
            and is_readable(record.holds_for)
        ):
            return record.holds_for
        return None

    def is_unchanged(self, module: str, before: Snapshot, now: Snapshot) -> bool:
        """Whether no edit between the two is in its reach."""
        if not self._is_in_the_layout(module):
            return before.id == now.id
        return module not in self.change(before, now).reached

    def is_counted(self, module: str, now: Snapshot) -> bool:
        """Whether the test engines need not be asked again."""
        if (
            not self.layout.modules
            or not (count := self.roster.counts.get(module))
            or count.snapshot is NOWHERE
        ):
            return False
        change = self.change(count.snapshot, now)
        return module not in (change.recounted if count.is_an_answer else change.reached)

    def uncounted(self, now: Snapshot) -> list[str]:
        """The modules in which the build may run a test that is not known."""
        roster, modules = self.roster, [module.name for module in self.layout.modules]
        if roster.wholly_built:
            modules = [m for m in modules if m in self.change(roster.wholly_built, now).recounted]
        return [m for m in modules if not self.is_counted(m, now) or roster.counts[m].gap]

    def change(self, before: Snapshot, now: Snapshot) -> Change:
        layout = self.layout
        if now not in self._changes:
            self._changes = with_the_last(self._changes, now, {})
        if before not in (known := self._changes[now]):
            known[before] = self.cutter.change(before, now, layout, self.roster.test_files(now))
        return known[before]

    def settle(self, saved: Snapshot) -> None:
        """What holds for the saved text becomes the user's own result. Lets go of the older texts."""
        for test in {*self.records, *self.others}:
            if record := self._revived(test, saved):
                record.holds_for = saved
        self.forget_old_texts()

    def keep(self, test: TestId, other: Record) -> None:
        """As a result for another text than the user's present one."""
        text = other.holds_for
        if text is NOWHERE or not other.status:
            return
        older = [each for each in self.others.get(test, ()) if each.holds_for is not text]
        self.others[test] = [other, *older][:_OTHER_RESULTS]
        self._other_texts.pop(text, None)
        self._other_texts[text] = None

    def forget_old_texts(self) -> None:
        if len(self._other_texts) > _OTHER_TEXTS:
            texts = self._other_texts = dict.fromkeys(list(self._other_texts)[-_OTHER_TEXTS:])
            kept = ((test, [r for r in each if r.holds_for in texts]) for test, each in self.others.items())
            self.others = {test: records for test, records in kept if records}

    def take_stored(self, test: TestId, own: Record | None, others: list[Record]) -> None:
        """What this process has seen for itself comes first."""
        if own and self.records.setdefault(test, own) is not own:
            others = [own, *others]
        for other in reversed(others):
            self.keep(test, other)

    def outdate(self) -> None:
        self.others = {}
        for record in self.records.values():
            record.holds_for = NOWHERE
        roster = self.roster
        roster.wholly_built = None
        roster.counts = {name: replace(count, snapshot=NOWHERE) for name, count in roster.counts.items()}

    def forget_results(self) -> None:
        self.others = {}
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
        told, self.has_news = self.roster.take_report(report, asked), True
        for test, names in told.items():
            self.suspects.pop(test, None)
            if not names:
                self.records.pop(test, None)
                self.others.pop(test, None)
                continue
            statuses = (report.tests.get(name, TestStatus.FAILED) for name in names)
            status = min(statuses, key=_WORST_FIRST.index)
            failures = tuple(problem for name in names for problem in by_test.get(name, ()))
            output = joined(report.output[name] for name in names if name in report.output)
            new = Record(snapshot, status, is_built=True, failures=failures, ran_on=snapshot, output=output)
            was_held_back = report.refused or not report.waiting.isdisjoint(names)
            if was_held_back and _verdict(status) is not TestStatus.PASSED:
                self._suspect(test, new)
            elif (newer := self.record(test, now)) and not self._record_holds(newer, test, snapshot):
                self._drop_others(test, snapshot)
                self.keep(test, new)
            else:
                self._take_built(test, new)
        return set(told)

    def take_run(self, ran: Ran, snapshot: Snapshot, test: Declared, memory: RunMemory) -> bool:
        """False if the worker's word is not enough, and the build tool must run the test."""
        self.has_news = True
        if snapshot.altered:
            return self._take_tried(ran, snapshot, test, memory)
        name, old = ran.test, self._revived(ran.test, snapshot)
        known = old if old and old.status else None
        built = known if known and known.is_built else self._held_back(name, snapshot)
        if ran.status and ran.set_up_seconds is not None:
            self.seconds[name], self.set_up_seconds[name] = ran.seconds, ran.set_up_seconds
        if not ran.status or (built and _verdict(built.status) != _verdict(ran.status)):
            self.for_the_tool.add(name)
            self._distrust_the_worker(name)
            return False
        if ran.status is TestStatus.FAILED and not (known or built or self._is_credible(ran)):
            return False
        if ran.status is not TestStatus.SKIPPED and not ran.is_unusual:
            self.reproduced.add(name)
        if ran.is_last or not known:
            self._put_run(ran, snapshot, known, self._trace(ran, snapshot, test, memory))
        return True

    def _held_back(self, test: TestId, snapshot: Snapshot) -> Record | None:
        """Its result on this text in a build that was refused something."""
        suspect = self.suspects.get(test)
        return suspect if suspect and self._record_holds(suspect, test, snapshot) else None

    def _put_run(self, ran: Ran, snapshot: Snapshot, known: Record | None, trace: Trace | None) -> None:
        if known and known.is_built:  # the build's failures have their suspect lines
            new = replace(known, output=ran.output or known.output)
        else:
            new = Record(snapshot, ran.status, failures=ran.failures, ran_on=snapshot, output=ran.output)
        new.trace, new.is_mapped, new.arguments = trace, ran.is_last, dict(ran.arguments)
        self._put(ran.test, new)
        self.suspects.pop(ran.test, None)

    def _take_tried(self, ran: Ran, snapshot: Snapshot, test: Declared, memory: RunMemory) -> bool:
        """A patch says nothing of the user's own code, nor of what the worker can run."""
        if not ran.status or (ran.status is TestStatus.FAILED and not self._is_credible(ran)):
            return False
        if ran.set_up_seconds is not None:
            self.seconds.setdefault(ran.test, ran.seconds)
            self.set_up_seconds.setdefault(ran.test, ran.set_up_seconds)
            if ran.status is TestStatus.PASSED:
                self.reproduced.add(ran.test)
            new = Record(snapshot, ran.status, self._trace(ran, snapshot, test, memory), is_mapped=True)
            new.failures, new.arguments, new.output = ran.failures, dict(ran.arguments), ran.output
            new.ran_on, new.is_tried = snapshot, True
            self.keep(ran.test, new)
        return True

    def _revived(self, test: TestId, own: Snapshot) -> Record | None:
        """The record that holds for the user's own text, which now is the test's first."""
        record = self.record(test, own)
        if record and record is not self.records.get(test):
            self._put(test, record := replace(record, holds_for=own, is_tried=False))
        return record

    def _drop_others(self, test: TestId, text: Snapshot) -> None:
        """A newer result for this text replaces them."""
        if others := self.others.get(test):
            self.others[test] = [each for each in others if not self._record_holds(each, test, text)]

    def _distrust_the_worker(self, test: TestId) -> None:
        self.others.pop(test, None)
        if (old := self.records.get(test)) and not old.is_built:
            old.holds_for = NOWHERE

    def _is_in_the_layout(self, module: str) -> bool:
        return bool(self.layout.modules) and module in self._modules

    def _record_holds(self, record: Record, test: TestId, now: Snapshot) -> bool:
        if record.holds_for is NOWHERE:
            return False
        # A patch may have failed it through what it left behind in another test.
        is_traced = record.trace and record.trace.tells_all and not (record.is_tried and record.failures)
        if not record.trace or not is_traced or not self._is_in_the_layout(test.module):
            return self.is_unchanged(test.module, record.holds_for, now)
        change = self.change(record.holds_for, now)
        if test.module in change.wholly or record.trace.parts & change.parts:
            return False
        # Nor has it run for a class that has come to inherit it since.
        heirs = self.roster.heirs(test, now) if "$" in test.suite and is_readable(now) else ()
        return all(record.trace.parts >> self.cutter.number(heir.path) & 1 for heir in heirs)

    def _suspect(self, test: TestId, new: Record) -> None:
        old = self.record(test, new.holds_for)
        if test in self.outside or (old and _verdict(old.status) == _verdict(new.status)):
            return
        self.suspects[test] = new
        if old:
            self._distrust_the_worker(test)

    def _take_built(self, test: TestId, new: Record) -> None:
        holding = self._revived(test, new.holds_for)
        old = self.records.get(test)
        if old and holding and old.is_mapped:
            if _verdict(old.status or TestStatus.PASSED) == _verdict(new.status):
                new = replace(new, trace=old.trace, is_mapped=True, arguments=old.arguments)
            elif old.status and not old.is_built:
                self.for_the_tool.add(test)
                self._distrust_the_worker(test)
        elif old and (old.status, new.status) == (TestStatus.FAILED, TestStatus.PASSED):
            # What kept the worker from its class, such as a call of System.exit, may be gone too.
            self.for_the_tool -= {other for other in self.for_the_tool if other.suite == test.suite}
        self._put(test, new)

    def _put(self, test: TestId, new: Record) -> None:
        if (old := self.records.get(test)) and new.status is TestStatus.FAILED:
            has_passed = old.status is TestStatus.PASSED and is_readable(old.holds_for)
            new.passed_on = old.holds_for if has_passed else old.passed_on
        self._drop_others(test, new.holds_for)
        if old and not self._record_holds(old, test, new.holds_for):
            self.keep(test, old)
        new.ran_on = new.ran_on if new.failures else NOWHERE
        self.records[test] = new

    def _is_credible(self, ran: Ran) -> bool:
        """Whether a failure in the worker is the code's doing. A test that was just written has no past."""
        if ran.test in self.reproduced:
            return True
        suits_the_worker = all(other.suite != ran.test.suite for other in self.for_the_tool)
        return self.roster.is_new(ran.test) and suits_the_worker and not ran.is_unusual

    def _footprint(self, lines: FileLines, snapshot: Snapshot, memory: RunMemory) -> tuple[Packed, int]:
        """With a bit for each of its parts. Many tests run the very same lines of a file."""
        pieces, parts = [], 0
        for path, numbers in lines.items():
            if (key := (path, frozenset(numbers))) not in memory.in_file:
                footprint = self.cutter.footprint(snapshot, {path: numbers})
                memory.in_file[key] = spelled(footprint), mask_of(footprint)
            pieces.append(memory.in_file[key][0])
            parts |= memory.in_file[key][1]
        return packed(pieces), parts

    def _trace(self, ran: Ran, snapshot: Snapshot, test: Declared, memory: RunMemory) -> Trace | None:
        if ran.lines is None:
            return None
        if id(ran.shared) not in memory.shared:
            memory.shared[id(ran.shared)] = ran.shared, *self._footprint(ran.shared, snapshot, memory)
        _, shared, shared_parts = memory.shared[id(ran.shared)]
        own, parts = self._footprint(ran.lines, snapshot, memory)
        parts |= shared_parts
        for path in filter(None, (test.path, *(heir.path for heir in test.heirs))):
            parts |= 1 << self.cutter.number(path)
        # A cache may have answered with what an earlier test's code worked out.
        caches = [p for p in ran.lines if (found := self.cutter.parts(snapshot, p)) and found.keeps_state]
        for path in caches:
            parts |= memory.left_in.get(path, 0)
        memory.left_in |= dict.fromkeys(caches, parts)
        return Trace(parts, own, shared, tells_all=bool(test.path) and not test.reads_code)


def _verdict(status: TestStatus | None) -> TestStatus | None:
    if status is TestStatus.FLAKY:
        return TestStatus.PASSED
    return TestStatus.SKIPPED if status is TestStatus.ABORTED else status


def _libraries(layout: Layout) -> str:
    given = [
        (m.test.class_path, m.test_setup.runtime, sorted(m.test_setup.built_resources), m.is_complete)
        for m in layout.modules
    ]
    return digest_of(ascii(given).encode())
