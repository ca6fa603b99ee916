"""How a repair ends, and the events on its way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from compileloop_lsp.core.build_edits import BuildEdit
from compileloop_lsp.core.candidate import Attempt
from compileloop_lsp.core.checked import Check
from compileloop_lsp.core.confidence import SURE, Confidence, least
from compileloop_lsp.core.evidence import Evidence
from compileloop_lsp.core.libraries import Remedy
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.stages import Cost, StageStatus
from compileloop_lsp.core.weakening import Weakening


class RepairStatus(StrEnum):
    ALREADY_PASSING = "ALREADY_PASSING"
    VERIFIED_CANDIDATE = "VERIFIED_CANDIDATE"
    PARTIAL = "PARTIAL"
    NOT_FIXED = "NOT_FIXED"
    NO_PROGRESS = "NO_PROGRESS"
    AI_UNAVAILABLE = "AI_UNAVAILABLE"
    INFRASTRUCTURE_ERROR = "INFRASTRUCTURE_ERROR"
    CANCELLED = "CANCELLED"
    PLANNED = "PLANNED"  # of a migration whose plan was only shown


class VerifyStatus(StrEnum):
    VERIFIED = "VERIFIED"
    FAILED = "FAILED"
    WEAKENED = "WEAKENED"  # the build passes, but the tests ask less than before
    INFRASTRUCTURE_ERROR = "INFRASTRUCTURE_ERROR"


@dataclass(frozen=True)
class Step:
    """One adopted candidate."""

    proposer: str
    summary: str
    notes: tuple[str, ...] = ()
    confidence: Confidence = SURE
    follows_change: bool = False
    dependencies: tuple[BuildEdit, ...] = ()
    reason: str = ""
    undecided: tuple[str, ...] = ()


@dataclass(frozen=True)
class Solution:
    """All that a repair changes."""

    base: Snapshot
    patch: Patch = field(default_factory=Patch)
    steps: tuple[Step, ...] = ()
    is_partial: bool = False  # its build or its check got past the problem, and still failed
    is_built: bool = True  # a guess that is kept back in an editor may have had only a quick check

    @property
    def title(self) -> str:
        more = f" (and {len(self.steps) - 1} more)" if len(self.steps) > 1 else ""
        return self.steps[0].summary.partition("\n")[0] + more

    @property
    def confidence(self) -> Confidence:
        return least(step.confidence for step in self.steps)

    @property
    def follows_change(self) -> bool:
        return any(step.follows_change for step in self.steps)

    @property
    def dependencies(self) -> tuple[BuildEdit, ...]:
        return tuple(dependency for step in self.steps for dependency in step.dependencies)


@dataclass(frozen=True)
class Suspect:
    """A line that may be why a test fails."""

    path: str
    line: int  # from zero
    code: str
    reason: str
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Repair:
    status: RepairStatus
    message: str  # what happened and, without a repair, what to do next
    attempts: tuple[Attempt, ...] = ()
    # These three are there for a verified or partial repair.
    solution: Solution | None = None
    evidence: Evidence | None = None
    report: Report | None = None  # the real build of the solution
    needs_test_changes: bool = False  # only the ban on test changes stood in a candidate's way
    baseline: Report | None = None  # what was wrong before
    withheld: Remedy | None = None  # a dependency that only the ban on build changes kept out
    guesses: tuple[Solution, ...] = ()  # they pass a build or a quick check, and are not offered
    weakened: tuple[Weakening, ...] = ()  # by the patches that were turned down for it
    # Of the first problem that is left, else of the first that was fixed.
    suspects: tuple[Suspect, ...] = ()
    explanation: str = ""
    differences: tuple[str, ...] = ()  # calls whose result the solution changes
    may_be_intended: bool = False  # the user's own edit broke an old test, whose expectation could follow
    has_doubts: bool = False  # with the solution, tests or plugins fail for no known reason
    advice: str = ""  # the end of `message`, which a front end may show as a button instead


@dataclass(frozen=True)
class Progress:
    step: str


@dataclass(frozen=True)
class Note:
    message: str
    urgent: bool = False


@dataclass(frozen=True)
class Baseline:
    report: Report
    is_built: bool = True  # else it only stands in for a build's
    may_spare_a_build: bool = False  # it stands in, and knows of every test


@dataclass(frozen=True)
class Verifying:
    """A candidate passed the screen, and its real build starts."""

    solution: Solution
    check: Check | None = None  # with one, it can be accepted meanwhile
    unchecked: str = ""  # why there is none, as a clause


@dataclass(frozen=True)
class Attempted:
    attempt: Attempt
    snapshot: Snapshot  # that the attempt's patch was made for


@dataclass(frozen=True)
class Round:
    """How a draft of a module did."""

    number: int
    most: int
    passed: int
    total: int
    reason: str  # the first thing that is wrong with it

    @property
    def score(self) -> str:
        return f"{self.passed}/{self.total} tests passed" if self.total else "no test ran"


@dataclass(frozen=True)
class Staged:
    """A stage of a migration has ended."""

    number: int
    most: int
    name: str
    status: StageStatus
    summary: str
    cost: Cost  # so far

    def __str__(self) -> str:
        head = f"Stage {self.number} of {self.most}, {self.name}"
        return f"{head}: {self.status.word}. So far: {self.cost}."


Event = Progress | Note | Baseline | Verifying | Attempted | Round | Staged
Listener = Callable[[Event], None]
