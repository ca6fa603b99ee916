"""Weighs a run of a port's tests against the original. Nothing else can call a port verified."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from compileloop_lsp.core.calls import Replay
from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.port import PACKAGE_CHECK, Fault, Findings, Flaw, Ported, PortedClass
from compileloop_lsp.core.report import Outcome, Report, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.verdict import proof
from compileloop_lsp.verdict.kinds import Kind, Verdict, inconclusive
from compileloop_lsp.verdict.port.code import PortedCode
from compileloop_lsp.verdict.port.original import Original
from compileloop_lsp.verdict.port.twins import Twins
from compileloop_lsp.verdict.weakening.results import Method

# Makes the recorded calls into these classes again, on this port.
Replayer = Callable[[Snapshot, Sequence[PortedClass]], Awaitable[Replay]]


@dataclass(frozen=True)
class PortJudge:
    original: Original
    python: Language
    replay: Replayer
    given: Snapshot  # the settings and the resources, which no stage may change
    importable: Collection[str]  # packages, beside Python's own

    async def objection(self, port: Snapshot, layout: Layout, ported: Ported) -> Verdict | None:
        """What the text alone rules out, before any of it runs."""
        faults = await asyncio.to_thread(self._forbidden, port, layout, ported)
        return _rejected(AttemptStatus.POLICY_REJECTED, faults) if faults else None

    async def findings(self, after: Report, ported: Ported) -> Findings:
        """`after` is the real run of all its tests."""
        faults = await asyncio.to_thread(self._in_code_and_tests, after, ported)
        unproven = {fault.owner for fault in faults}
        twins = sum(twin.java not in unproven for twin in ported.twins)
        classes = [each for each in ported.classes if each.module not in ported.waiting]
        replay = await self.replay(after.snapshot, classes) if classes else Replay()
        faults += (Fault(Flaw.DIFFERS, each.subject, each.text) for each in replay.disagreements)
        return Findings(tuple(faults), twins, replay)

    def harm(self, before: Report, after: Report) -> Verdict | None:
        """Why this run shows nothing, whatever passed in it."""
        if harmful := proof.of_new_effects(before, after):
            return harmful
        gap = proof.kept_from_data(after)
        return inconclusive(gap) if gap else None

    def verdict(self, after: Report, found: Findings, excused: Collection[Fault]) -> Verdict:
        """`excused` are the faults that earlier stages have left."""
        if faults := [fault for fault in found.faults if fault not in excused]:
            return _rejected(AttemptStatus.BUILD_FAILED, faults)
        if found.faults or after.outcome is not Outcome.PASSED:
            return Verdict(Kind.PROGRESS, AttemptStatus.PARTIAL)
        return Verdict(Kind.MET, AttemptStatus.VERIFIED)

    def _forbidden(self, port: Snapshot, layout: Layout, ported: Ported) -> list[Fault]:
        faults = list(
            PortedCode(port, layout, self.original, self.python).forbidden(ported.classes, self.importable)
        )
        for path in port.paths_differing_from(self.given):
            is_package = path.endswith("/__init__.py") and path in port.files and layout.is_main(path)
            if path in self.given.files and not is_package:
                faults.append(Fault(Flaw.FORBIDDEN, "", f"{path} must stay as it is", path))
        return faults

    def _in_code_and_tests(self, after: Report, ported: Ported) -> list[Fault]:
        code = PortedCode(after.snapshot, after.layout, self.original, self.python)
        return [
            *self._forbidden(after.snapshot, after.layout, ported),
            *_other_failures(after, ported),
            *code.unfinished(ported.classes),
            *Twins(self.original, self.python).faults(ported.twins, after),
        ]


def _other_failures(after: Report, ported: Ported) -> Iterator[Fault]:
    """Those that are no twin's."""
    twins = {(twin.file, twin.function) for twin in ported.twins}
    for error in after.errors:
        test = error.test
        if test and (test.suite, Method.of(test).function) in twins:
            continue
        if test and test.suite == PACKAGE_CHECK and test.name.partition("[")[2][:-1] in ported.waiting:
            continue
        yield Fault(Flaw.FAILS, "", after.describe(error), str(test or error.path or error.headline))
    for test, status in after.tests.items():
        if test.suite == PACKAGE_CHECK and status not in (TestStatus.PASSED, TestStatus.FAILED):
            yield Fault(Flaw.FAILS, "", f"{test} was {status}, and must pass", str(test))


def _rejected(status: AttemptStatus, faults: Sequence[Fault]) -> Verdict:
    """Each kind of fault is heard of, however many there are of another."""
    seen = dict.fromkeys(Flaw, 0)

    def turn(fault: Fault) -> int:
        seen[fault.flaw] += 1
        return seen[fault.flaw]

    return Verdict(Kind.REJECTED, status, tuple(fault.text for fault in sorted(faults, key=turn)))
