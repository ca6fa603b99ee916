"""A repair that waits for the user's answer, and whether what we say of it is still true."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from compileloop_lsp.core.checked import Check
from compileloop_lsp.core.compare import Comparison, compare, is_same
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.gaps import Gaps
from compileloop_lsp.core.outcome import Repair, RepairStatus, Solution
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.report import Category, Outcome, Problem, Report, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import TestFinder
from compileloop_lsp.core.wording import option
from compileloop_lsp.engine.problems import can_see
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.undo import way_back
from compileloop_lsp.runs.records import RepairResult
from compileloop_lsp.system.stamps import still_holds

State = Literal["verifying", "checked", "ready", "stale", "accepted", "failed", "closed"]
Verdict = Literal["verified", "partial", "guess", "checked", "failed", "unverified"]
NOT_VERIFIED_SINCE = "it has not been verified since. Repair again."
_MOST_NAMED = 3


def changes_since(built: Snapshot, report: Report | None, now: Snapshot) -> str | None:
    """In words, what is no longer as a build saw it."""
    if built.id != now.id:
        return _named(now.paths_differing_from(built)) or "A file's mode"
    return "A dependency, the JDK or a build setting" if report and not still_holds(report) else None


def may_be_outdated(changed: str) -> str:
    return f"{changed} changed meanwhile, so this result may be out of date."


def changed_on_disk(outdated_buffers: Sequence[str]) -> str | None:
    if not outdated_buffers:
        return None
    return f"{_named(outdated_buffers)} changed on disk. Reload it in the editor."


@dataclass
class Offer:
    solution: Solution
    request: RepairRequest
    # Both are None until the first verifying build has ended.
    repair: Repair | None = None
    record: RepairResult | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    made: float = field(default_factory=time.monotonic)
    conflict: str | None = None  # why the patch no longer fits
    changed: str | None = None  # what else has changed since the verifying build
    setback: str | None = None  # why it is not verified beside that change
    given_up_on: str | None = None  # the id of the snapshot that the setback is about
    closed: bool = False
    check: Check | None = None  # of `solution`, so that it can be accepted before its build has ended
    unchecked: str = ""  # why it has none, as a clause
    waits_for_build: bool = False  # the user accepts only what is verified
    accepted: bool = False
    failures: list[str] = field(default_factory=list)  # what the build said against it after that
    gaps: Gaps | None = None  # in its own lines, as they lie in the patched text. None until they are known
    now: Snapshot | None = None  # the project, as last examined

    @property
    def state(self) -> State:
        if self.closed:
            return "closed"
        if self.accepted:
            return "failed" if self.failures else "accepted"
        if not self.repair and not self.check:
            return "verifying"
        if self.conflict or self.setback:
            return "stale"
        return "verifying" if self.changed else "ready" if self.repair else "checked"

    @property
    def verdict(self) -> Verdict:
        if self.failures:
            return "failed"
        if self.state == "verifying":
            return "unverified"
        if not self.repair:
            return "checked" if self.check else "unverified"
        if self.solution.confidence.is_guess:
            return "guess"
        return "verified" if self.repair.status is RepairStatus.VERIFIED_CANDIDATE else "partial"

    @property
    def expected_verdict(self) -> Verdict:
        """Its verdict; or while it is only checked, the one that its text leads the reader to expect."""
        if self.verdict != "checked":
            return self.verdict
        if self.solution.confidence.is_guess:
            return "guess"
        return "partial" if self.remaining or self.solution.confidence.is_skeleton else "verified"

    @property
    def can_accept(self) -> bool:
        return not self.closed and not self.obstacle

    @property
    def evidence(self) -> str:
        if self.failures:
            return self.failures[0].rstrip(".")
        if self.check and self.verdict == "checked":
            return self.check.summary
        evidence = self.repair and self.verdict != "unverified" and self.repair.evidence
        return evidence.summary if evidence else "Not yet verified"

    @property
    def reason(self) -> str | None:
        return " ".join(dict.fromkeys(filter(None, (step.reason for step in self.solution.steps)))) or None

    @property
    def undecided(self) -> list[str]:
        return list(dict.fromkeys(choice for step in self.solution.steps for choice in step.undecided))

    @property
    def reversed(self) -> "Offer":
        """What takes it back out of the present text. Raises PatchError."""
        assert self.now
        back = replace(self.solution, base=self.now, patch=way_back(self.solution, self.now))
        return replace(self, solution=back, record=None)

    @property
    def undo_obstacle(self) -> str | None:
        if not self.accepted or self.closed:
            return "There is no repair to undo."
        try:
            way_back(self.solution, self.now or self.solution.base)
        except PatchError as error:
            return str(error)
        return None

    @property
    def problems(self) -> list[str]:
        """What was wrong before, and is not after. Once its files have been edited, that is not known."""
        before = self.repair.baseline if self.repair else self.request.findings
        after = self.repair.report if self.repair else None
        if not before or self.conflict:
            return []
        if not after:
            return [before.describe(self.request.focus)] if self.request.focus else []
        cleared = compare(before.errors, after.errors, self.solution.patch, after.layout).cleared
        passing = [e for e in before.errors if e.test and after.tests.get(e.test) is TestStatus.PASSED]
        return list(dict.fromkeys(before.describe(error) for error in (*cleared, *passing)))

    @property
    def needs_test_changes(self) -> bool:
        known = self.repair or self.check
        return bool(known and known.needs_test_changes)

    @property
    def protection(self) -> str | None:
        return self.repair.evidence.protection if self.repair and self.repair.evidence else None

    @property
    def remaining(self) -> list[str]:
        if not self.repair and self.check:
            unconfirmed = (f"Unconfirmed: {failure}" for failure in self.check.unconfirmed)
            return [*self.check.errors, *self.check.failures.values(), *unconfirmed]
        report = self.repair.report if self.repair else None
        return [report.describe(error) for error in report.errors] if report else []

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be accepted now."""
        if self.accepted:
            return "The repair has been accepted already."
        if not self.repair and not self.check:
            return f"The repair is not verified yet{f', and {self.unchecked}' if self.unchecked else ''}."
        if self.conflict:
            return f"The repair is stale: {self.conflict}"
        if self.setback:
            return f"The repair is stale. {self.changed} changed, and {self.setback}"
        if self.changed:
            return f"{self.changed} changed, so the repair is being verified again."
        if self.waits_for_build and not self.repair:
            return f"The repair is not verified yet, and {option('accept', 'verified')} waits for that."
        return None

    @property
    def notes(self) -> list[str]:
        is_news = not self.accepted and (self.repair or self.check or self.unchecked)
        own = [self.obstacle] if is_news and self.obstacle else []
        return list(dict.fromkeys([*own, *self.to_check, *(self.record.notes if self.record else [])]))

    @property
    def to_check(self) -> list[str]:
        """The notes that are about the change itself, and not about how it was found."""
        return list(
            dict.fromkeys(self._doubt + [note for step in self.solution.steps for note in step.notes])
        )

    @property
    def _doubt(self) -> list[str]:
        doubt = self.solution.confidence.doubt
        return [f"This is a guess, because {doubt}."] if doubt else []

    @property
    def differences(self) -> tuple[str, ...]:
        return self.repair.differences if self.repair else ()

    @property
    def summary(self) -> str:
        """What it is and how far it is proven."""
        return f"{self._heading}: {self.solution.title.rstrip('.')}. {self.evidence}."

    @property
    def _heading(self) -> str:
        confidence = self.solution.confidence
        if self.failures:
            return f"The {self.request.kind} that you accepted is not verified"
        if confidence.is_skeleton:
            return "Not a repair yet"
        if self.verdict == "guess":
            return "Guess"
        if self.verdict == "checked" and confidence.is_guess:
            return "Checked guess"
        return f"{self.verdict.capitalize()} {self.request.kind}"

    @property
    def headline(self) -> str:
        return " ".join([self.summary, *self.notes])

    def examine(self, now: Snapshot, outdated_buffers: Sequence[str] = ()) -> None:
        """Compare it with the project as it is. Undoing an edit makes it good again."""
        base, paths = self.solution.base, self.solution.patch.paths
        self.now = now
        if self.accepted:
            return
        self.conflict = None
        if edited := [path for path in paths if now.files.get(path) != base.files.get(path)]:
            again = "Upgrade" if self.request.upgrade else "Repair"
            self.conflict = f"{_named(edited)} changed after it was made. {again} again."
        else:
            self.conflict = changed_on_disk(outdated_buffers)
        self.changed = changes_since(base, self.repair.report if self.repair else self.request.findings, now)
        self.setback = self.changed and self.setback

    def unsaved_obstacle(self, unsaved: Sequence[str]) -> str | None:
        """Unsaved edits go with their file, and so does the saved text that they hide."""
        going = [change.path for change in self.solution.patch.changes if change.is_deletion]
        if at_risk := [path for path in going if path in unsaved]:
            return f"Save {_named(at_risk)} first, and accept again: the repair moves or deletes it."
        return None

    def conclude(self, repair: Repair, record: RepairResult | None, finder: TestFinder) -> None:
        """With the verdict of its build, after it was accepted. What the user has not been told of is a failure."""
        self.record, report, before = record, repair.report, repair.baseline
        if repair.status is RepairStatus.ALREADY_PASSING:
            self.failures = ["The real build passes without it, so it was not needed."]
        elif not repair.solution or not report or not before:
            self.failures = [repair.message]
        elif repair.solution.patch.id != self.solution.patch.id:
            self.failures = ["No build has judged exactly this patch."]
        else:
            self.solution, self.repair = repair.solution, repair
            if repair.has_doubts:
                told = self.check.failures if self.check else {}
                self.failures = [
                    f"The real build fails: {report.describe(error)}"
                    for error in report.errors
                    if error.category is not Category.COMPILE
                    and not any(is_same(error, old) for old in before.errors)
                    and not (error.test and finder.function_of(error.test) in told)
                ]

    def give_up(self, now: Snapshot, setback: str) -> None:
        self.setback, self.given_up_on = setback, now.id

    def is_needless(self, now: Report) -> bool:
        """Whether all that it fixes has gone without it."""
        before, after = (self.repair.baseline, self.repair.report) if self.repair else (None, None)
        if not before or not after or not self.changed or not all(e.is_repairable for e in now.errors):
            return False
        kept = compare(before.errors, after.errors, self.solution.patch, after.layout).kept
        causes = [e for e in before.errors if e.is_repairable and e not in kept and not _fails(e, after)]
        cleared, edits = _compare(before, now).cleared, _edits(before, now)

        def is_gone(error: Problem) -> bool:
            if error.category is Category.COMPILE:
                # One unknown name in the place of another is a new error, and the patch no longer fits it.
                return error in cleared or bool(self.conflict and _is_rewritten(error, edits))
            # A test that was deleted or renamed is missing from a build that passes.
            ran = error.test in now.tests or (now.ran_tests and now.outcome is Outcome.PASSED)
            return ran and not _fails(error, now)

        return bool(causes) and all(can_see(now, error) and is_gone(error) for error in causes)

    def has_new_errors(self, now: Report) -> bool:
        """Whether the user is in the middle of an edit, which no build would get past."""
        found = _compare(self.repair.baseline, now) if self.repair and self.repair.baseline else None
        return bool(found and (found.introduced or found.unmasked))


def _compare(before: Report, now: Report) -> Comparison:
    return compare(before.errors, now.errors, _edits(before, now), now.layout)


def _edits(before: Report, now: Report) -> Patch:
    """The user's, in the files that had errors."""
    paths = {error.path for error in before.errors if error.path} & now.snapshot.files.keys()
    return Patch.from_texts(before.snapshot, {path: now.snapshot.text(path) for path in paths})


def _is_rewritten(error: Problem, edits: Patch) -> bool:
    """Whether an edit has replaced the very code that the error points at."""
    change, span = edits.change(error.path), error.span
    if not change or not span:
        return False
    return any(edit.span.start < span.end and span.start < edit.span.end for edit in change.edits)


def _fails(error: Problem, report: Report) -> bool:
    return bool(error.test and report.tests.get(error.test) is TestStatus.FAILED)


def _named(paths: Sequence[str]) -> str:
    names = ", ".join(map(file_name, paths[:_MOST_NAMED]))
    return names + (" and others" if len(paths) > _MOST_NAMED else "")
