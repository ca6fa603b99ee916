"""The JSON reports. Scripts and stored runs rely on these fields: add to them, but never rename or remove."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from compileloop_lsp.core.affected import NotRun
from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.evidence import Evidence
from compileloop_lsp.core.gaps import Gap, GapKind, GapsStatus
from compileloop_lsp.core.outcome import RepairStatus, Step, VerifyStatus
from compileloop_lsp.core.report import (
    Category,
    Location,
    Outcome,
    Problem,
    Report,
    Severity,
    TestId,
    TestStatus,
)
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.stages import Cost, StageStatus
from compileloop_lsp.core.text import Span
from compileloop_lsp.core.warm_run import WarmRun
from compileloop_lsp.core.weakening import Way, Weakening

SCHEMA = 1

# File names and replies can hold halves of surrogate pairs, which JSON in UTF-8 cannot.
Text = Annotated[str, AfterValidator(lambda text: text.encode(errors="replace").decode())]


class _Record(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True, defer_build=True)


class Place(_Record):
    """Lines and columns count code points from 1. The end is exclusive."""

    file: Text | None = None
    line: int | None = None
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None

    @property
    def where(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


class RelatedPlace(Place):
    message: Text


class ProblemRecord(Place):
    category: Category
    severity: Severity
    message: Text
    code: Text | None = None
    test: Text | None = None
    expected: Text | None = None
    actual: Text | None = None
    related: list[RelatedPlace] = []
    stack: list[RelatedPlace] = []
    output: Text | None = None

    @classmethod
    def of(cls, problem: Problem, snapshot: Snapshot, output: Mapping[TestId, str] | None = None) -> Self:
        return cls(
            **_place(problem.path, problem.span, snapshot).model_dump(),
            category=problem.category,
            severity=problem.severity,
            message=problem.message,
            code=problem.code,
            test=str(problem.test) if problem.test else None,
            expected=problem.expected,
            actual=problem.actual,
            related=_places(problem.related, snapshot),
            stack=_places(problem.stack, snapshot),
            output=output.get(problem.test) if output and problem.test else None,
        )

    @property
    def text(self) -> str:
        return f"{self.test}: {self.message}" if self.test else self.message


class TestCounts(_Record):
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    @classmethod
    def of(cls, report: Report | WarmRun) -> Self:
        return cls(
            passed=report.count(TestStatus.PASSED, TestStatus.FLAKY),
            failed=report.count(TestStatus.FAILED),
            skipped=report.count(TestStatus.SKIPPED, TestStatus.ABORTED),
        )


class _Run(_Record):
    schema_version: int = Field(default=SCHEMA, alias="schema")
    run_dir: Text | None = None
    project: Text
    started: datetime
    seconds: float = 0
    message: Text
    problems_not_stored: int = 0  # for lack of room in the record


class NotRunRecord(_Record):
    test: Text
    reason: NotRun


class CheckResult(_Run):
    """The result of building and testing a project."""

    kind: Literal["test"] = "test"
    outcome: Outcome = Outcome.NOT_STARTED
    tests: TestCounts = Field(default_factory=lambda: TestCounts())
    problems: list[ProblemRecord] = []
    unrecognised: list[Text] = []
    real_build: bool = True
    # Only if it was not the real build.
    ran: list[Text] = []
    not_run: list[NotRunRecord] = []
    notes: list[Text] = []

    @property
    def state(self) -> str:
        return self.outcome


class AttemptRecord(_Record):
    proposer: Text
    summary: Text
    seconds: float
    status: AttemptStatus
    reasons: list[Text] = []


class StepRecord(_Record):
    proposer: Text
    summary: Text
    reason: Text = ""
    undecided: list[Text] = []

    @classmethod
    def of(cls, step: Step) -> Self:
        undecided = list(step.undecided)
        return cls(proposer=step.proposer, summary=step.summary, reason=step.reason, undecided=undecided)

    @property
    def remarks(self) -> list[str]:
        return [*filter(None, [self.reason]), *(f"Not decided: {choice}" for choice in self.undecided)]


class GuessRecord(_Record):
    summary: Text
    diff: Text
    doubt: Text


class SuspectRecord(_Record):
    file: Text
    line: int
    reason: Text
    code: Text
    values: list[Text] = []

    @property
    def text(self) -> str:
        values = f" Seen there: {', '.join(self.values)}." if self.values else ""
        return f"{self.file}:{self.line}: `{self.code}`: {self.reason}.{values}"


class WeakeningRecord(_Record):
    kind: Way
    test: Text | None = None
    file: Text | None = None
    line: int | None = None
    how: Text

    @classmethod
    def of(cls, found: Weakening) -> Self:
        return cls(kind=found.way, test=found.test, file=found.path, line=found.line, how=found.how)

    @property
    def where(self) -> str:
        return Place(file=self.file, line=self.line).where

    @property
    def message(self) -> str:
        return f"{self.test}: {self.how}" if self.test else self.how


class GapRecord(_Record):
    file: Text
    line: int
    kind: GapKind
    edit: Text | None = None  # the line as it was altered
    message: Text

    @classmethod
    def of(cls, gap: Gap) -> Self:
        return cls(file=gap.path, line=gap.line + 1, kind=gap.kind, edit=gap.edit, message=gap.message)

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"


class RepairResult(_Run):
    """The result of a repair. The project itself is never changed."""

    kind: Literal["repair"] = "repair"
    status: RepairStatus = RepairStatus.CANCELLED
    patch_file: Text | None = None
    partial_patch_file: Text | None = None
    diff: Text | None = None
    steps: list[StepRecord] = []
    evidence: Evidence | None = None
    attempts: list[AttemptRecord] = []
    problems: list[ProblemRecord] = []  # before the repair
    remaining: list[ProblemRecord] = []  # after a partial one
    notes: list[Text] = []
    confidence: Literal["high", "low"] | None = None
    guesses: list[GuessRecord] = []
    suspects: list[SuspectRecord] = []
    explanation: Text = ""
    differences: list[Text] = []
    weakened: list[WeakeningRecord] = []  # by the patches that were turned down for it
    gaps: list[GapRecord] = []  # in the patched text

    @property
    def is_guess(self) -> bool:
        """Whether the patch is a guess that the user has asked for. Its build passed, but it is not verified."""
        return self.status is RepairStatus.VERIFIED_CANDIDATE and self.confidence == "low"

    @property
    def state(self) -> str:
        return "GUESS" if self.is_guess else self.status


class StageRecord(_Record):
    name: Text
    status: StageStatus
    summary: Text  # what came of it, or else what it is to do
    patch_file: Text | None = None  # it applies after those of the earlier stages


class MigrateResult(RepairResult):
    """The result of a migration. The project itself is never changed."""

    kind: Literal["migrate"] = "migrate"  # type: ignore[assignment]
    target: Text = ""
    stages: list[StageRecord] = []
    proven: list[Text] = []
    not_proven: list[Text] = []
    by_hand: list[Text] = []
    cost: Cost = Cost()  # with that of the earlier runs that it went on from
    plan_file: Text | None = None
    output: Text | None = None  # the folder of a port

    @property
    def account(self) -> dict[str, list[str]]:
        lists = {"Proven": self.proven, "Not proven": self.not_proven, "Left to do by hand": self.by_hand}
        return {title: items for title, items in lists.items() if items}


class RoundRecord(_Record):
    passed: int
    total: int


class SolveResult(_Run):
    """The result of writing a module from a description. `project` is the output folder."""

    kind: Literal["solve"] = "solve"
    status: RepairStatus = RepairStatus.CANCELLED
    challenge: Text
    verified: bool = False
    solution_file: Text | None = None  # also for an unverified best attempt
    code: Text | None = None
    passed: int = 0
    total: int = 0
    rounds: list[RoundRecord] = []
    evidence: Evidence | None = None
    attempts: list[AttemptRecord] = []
    notes: list[Text] = []

    @property
    def state(self) -> str:
        return self.status


class VerifyResult(_Run):
    """The verdict on a patch, or on the working tree against a commit."""

    kind: Literal["verify"] = "verify"
    status: VerifyStatus = VerifyStatus.INFRASTRUCTURE_ERROR
    base: Text | None = None  # the commit; None for a patch
    changed: list[Text] = []
    weakened: list[WeakeningRecord] = []
    tests: TestCounts = Field(default_factory=lambda: TestCounts())
    problems: list[ProblemRecord] = []  # after the change
    evidence: Evidence | None = None
    gaps: list[GapRecord] = []
    notes: list[Text] = []

    @property
    def state(self) -> str:
        return self.status


class GapsResult(_Run):
    """What the tests would not notice in the changed lines. It is not stored."""

    kind: Literal["gaps"] = "gaps"
    status: GapsStatus = GapsStatus.NOT_LOOKED_FOR
    base: Text | None = None  # the commit; None for whole files
    gaps: list[GapRecord] = []
    patch_file: Text | None = None  # of the tests that were written, which `gaps` does not count yet
    diff: Text | None = None
    notes: list[Text] = []

    @property
    def state(self) -> str:
        return self.status


Result = CheckResult | RepairResult | SolveResult | VerifyResult


def _places(places: Iterable[Location], snapshot: Snapshot) -> list[RelatedPlace]:
    return [
        RelatedPlace(**_place(place.path, place.span, snapshot).model_dump(), message=place.text)
        for place in places
    ]


def _place(path: str | None, span: Span | None, snapshot: Snapshot) -> Place:
    if not span or not path or path not in snapshot.files:
        return Place(file=path)
    lines = snapshot.lines(path)
    (line, column), (end_line, end_column) = lines.position(span.start), lines.position(span.end)
    return Place(
        file=path, line=line + 1, column=column + 1, end_line=end_line + 1, end_column=end_column + 1
    )
