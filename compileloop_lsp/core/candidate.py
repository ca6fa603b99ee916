"""What proposers are asked, what they answer, and what becomes of each answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from compileloop_lsp.core.build_edits import BuildEdit
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.confidence import SURE, Confidence
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.libraries import Remedy
from compileloop_lsp.core.patch import FileChange, Patch
from compileloop_lsp.core.report import Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span


class AttemptStatus(StrEnum):
    VERIFIED = "VERIFIED"
    PARTIAL = "PARTIAL"
    GUESS = "GUESS"  # it passes a build or a quick check, and is not offered
    INVALID_RESPONSE = "INVALID_RESPONSE"
    POLICY_REJECTED = "POLICY_REJECTED"
    DID_NOT_APPLY = "DID_NOT_APPLY"
    BUILD_FAILED = "BUILD_FAILED"
    REGRESSED = "REGRESSED"
    TIMED_OUT = "TIMED_OUT"
    WEAKENED = "WEAKENED"  # it makes the tests ask less

    @property
    def holds(self) -> bool:
        return self in (AttemptStatus.VERIFIED, AttemptStatus.PARTIAL)


@dataclass(frozen=True)
class Candidate:
    """A patch for the task's snapshot. It is untrusted, whoever made it."""

    patch: Patch
    summary: str  # what it changes and why, in a sentence
    notes: tuple[str, ...] = ()  # what the user should know before accepting
    artifacts: Mapping[str, str] = field(default_factory=dict)  # for the run record, by file name
    confidence: Confidence = SURE
    follows_change: bool = False  # so its size is that of the change's reach
    # A build file may change only just as the build tool writes these into it.
    dependencies: tuple[BuildEdit, ...] = ()
    is_formatted: bool = False  # or seen by the user, so the formatter must leave it alone
    # The same patch with one choice made otherwise. If one of them does as well in the build, this is a guess.
    rivals: "tuple[Candidate, ...]" = ()
    reason: str = ""  # why it is right, in its maker's words
    undecided: tuple[str, ...] = ()  # the choices that its maker leaves to the user


@dataclass(frozen=True)
class Miss:
    """An answer that gave no patch, such as a malformed reply."""

    status: AttemptStatus
    summary: str
    reasons: tuple[str, ...]
    artifacts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Attempt:
    proposer: str
    proposal: Candidate | Miss
    status: AttemptStatus
    reasons: tuple[str, ...]  # why it has this status
    seconds: float
    report: Report | None = None  # of the screening or the build that judged it


@dataclass(frozen=True)
class Assignment:
    """Code that is to be written, where a stub stands now."""

    path: str
    name: str  # of the function, or of what a module must define
    span: Span | None = None  # of the stub; None if the whole file is to be written
    description: str = ""  # beyond the stub's own documentation


@dataclass(frozen=True)
class Task:
    """One problem to repair."""

    report: Report  # of the real build, or of the warm compiler and the worker
    target: Problem
    # Errors that the user did not ask about. A candidate may leave them as they are.
    leave: tuple[Problem, ...] = ()
    allow_test_changes: bool = False
    assignment: Assignment | None = None  # set when the target fails because code is still to be written
    # The project before the user's change: as it last worked, or as Git's HEAD has it.
    previous: Snapshot | None = None
    # This task's attempts so far. The loop adds each one before it asks for the next candidate.
    attempts: Sequence[Attempt] = ()
    progress: Callable[[str], None] = lambda step: None  # names the current step to the user
    note: Callable[[str], None] = lambda message: None  # shown with the result, and kept in the record
    warn: Callable[[str], None] = lambda message: None  # a note that the user must see at once
    previous_layout: Layout | None = None
    located: Callable[[Problem], None] = lambda target: None  # takes the target with its suspect lines
    withheld: Callable[[Remedy], None] = lambda remedy: None  # takes a dependency that may not be added
    ours: Patch = field(default_factory=Patch)  # the earlier steps of this repair, which `report` includes
    allow_build_changes: bool = False
    order: str = ""  # if code is to be written, all that there is to say. `target` then only gives a title
    purpose: str = ""  # what a model is told that the work is for, if not for a repair
    is_on_new_jdk: bool = False  # the code passed as it is on an older one
    # If the order is to translate: the code in the other language, by path. It can be read, and is never built.
    original: Mapping[str, str] = field(default_factory=dict)

    @property
    def snapshot(self) -> Snapshot:
        return self.report.snapshot

    @property
    def new_module(self) -> Assignment | None:
        """The assignment, if it is to write a whole file."""
        return self.assignment if self.assignment and not self.assignment.span else None

    @cached_property
    def change(self) -> UserChange:
        """Empty if nothing is known of it. It never includes what this repair has done so far."""
        before = _with_our_edits(self.previous, self.ours) if self.previous else self.snapshot
        return UserChange(before, self.snapshot, self.report.layout, self.previous_layout)

    def may_edit(self, path: str) -> bool:
        layout = self.report.layout
        is_open_test = self.allow_test_changes and layout.is_test(path) and not layout.is_protected(path)
        return layout.is_main(path) or is_open_test


def _with_our_edits(previous: Snapshot, ours: Patch) -> Snapshot:
    """Where we edited what the user had edited, the text from before both stays."""
    texts: dict[str, str | None] = {}
    for change in ours.changes:
        was = previous.text(change.path) if change.path in previous.files else None
        if was == change.before:
            texts[change.path] = None if change.is_deletion else change.after
        elif was is not None and not change.is_deletion:
            texts[change.path] = change.merged(FileChange(change.path, change.before, was))
    return Patch.from_texts(previous, texts).apply(previous) if texts else previous
