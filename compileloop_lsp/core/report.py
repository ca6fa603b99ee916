"""What a check found."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum, StrEnum
from pathlib import Path

from compileloop_lsp.core.effects import Effect, Protection
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span, plural

Stamp = tuple[int, int] | None  # a file's time in milliseconds and its size, or None if it is missing
FORMAT = "format"  # the code of a finding that the project's formatter would mend


class Category(StrEnum):
    COMPILE = "compile"
    TEST = "test"
    DEPENDENCY = "dependency"
    BUILD = "build"
    STYLE = "style"  # a finding of a style check or a formatter


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Stage(IntEnum):
    """The compiler's passes in order. An error in one pass hides the errors of later ones."""

    SYNTAX = 1
    DECLARATIONS = 2
    TYPES = 3
    FLOW = 4


class Phase(IntEnum):
    """How far a module's build got: the step that failed, or DONE."""

    NOT_REACHED = 0
    COMPILE = 1
    TEST_COMPILE = 2
    TEST = 3
    DONE = 4


class Runaway(Enum):
    """How a test ran away."""

    HANG = "hang"
    OUT_OF_MEMORY = "out of memory"


@dataclass(frozen=True)
class Location:
    path: str
    span: Span
    label: str = ""
    suspect: bool = False  # a likely cause of a failing test, not only a frame of its stack
    reason: str = ""  # why it is suspect, as a clause
    values: tuple[str, ...] = ()  # that the failing test saw there, each as "name = value"

    @property
    def text(self) -> str:
        head = f"{self.label}: {self.reason}" if self.reason else self.label
        return f"{head}. Seen here: {', '.join(self.values)}" if self.values else head


@dataclass(frozen=True, order=True)
class TestId:
    module: str
    suite: str  # for Java, the class's binary name; for pytest, the file
    name: str  # empty for a failure of the whole suite; a repeated name ends in " #2", " #3", ...
    separator: str = field(default=".", compare=False)

    def __str__(self) -> str:
        return f"{self.suite}{self.separator}{self.name}" if self.name else self.suite

    @property
    def plain_name(self) -> str:
        """Runners differ in whether they give a Java method's parameter types."""
        return re.sub(r"^([\w$]+)[({][^)}]*[)}]", r"\1", self.name)


class TestStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    FLAKY = "flaky"  # failed, then passed when run again
    ABORTED = "aborted"  # skipped because main code, not the test, said so


@dataclass(frozen=True)
class Problem:
    category: Category
    message: str
    path: str | None = None
    span: Span | None = None
    severity: Severity = Severity.ERROR
    code: str | None = None  # javac's diagnostic code, `check:rule`, or the class of a test's exception
    module: str | None = None
    stage: Stage = Stage.TYPES  # of a compile problem
    test: TestId | None = None
    expected: str | None = None
    actual: str | None = None
    kind: Runaway | None = None
    related: tuple[Location, ...] = ()
    # Of a plugin's failure: the last compilation that its module had passed.
    follows: Phase = Phase.NOT_REACHED
    alternatives: tuple[str, ...] = ()  # the names that exist where a missing one was looked up
    upgrade: str = ""  # what a change of the libraries did to cause it; also the last line of the message
    # How suspect each line of main code is that the failing test ran, by path and line from zero. The top is 1.
    ran: Mapping[tuple[str, int], float] = field(default_factory=dict, compare=False, repr=False)
    # The project's own frames, innermost first. The first frame of a cause names it in `reason`.
    stack: tuple[Location, ...] = field(default=(), compare=False, repr=False)
    arguments: str = field(default="", compare=False)  # of a test with parameters, whose name may be a number

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    @property
    def is_repairable(self) -> bool:
        """Whether a change to source code is the remedy."""
        return self.is_error and (
            self.category in (Category.COMPILE, Category.STYLE) or self.test is not None
        )

    @property
    def is_format(self) -> bool:
        return self.category is Category.STYLE and self.code == FORMAT

    @property
    def headline(self) -> str:
        return self.message.partition("\n")[0]


class Outcome(StrEnum):
    PASSED = "PASSED"
    FAILED = "FAILED"
    TIMED_OUT = "TIMED_OUT"
    NOT_STARTED = "NOT_STARTED"


@dataclass(frozen=True)
class Observed:
    """What a build was seen to do with the project's files. None where that cannot be known."""

    compiled: frozenset[str] | None = None  # for pytest, the sources that it collected or imported
    read: frozenset[str] | None = None  # the other files that were opened while tests ran
    read_by_main: frozenset[str] = frozenset()  # those of `read` that main code opened
    rewritten: frozenset[str] = frozenset()  # changed or deleted in the private copy
    # The Java that each source was compiled for. Only a build on a JDK that the user named tells.
    releases: Mapping[str, int] = field(default_factory=dict, compare=False)
    # `read` by the module whose tests ran, for builds that leave modules out.
    read_in: Mapping[str, frozenset[str] | None] = field(default_factory=dict, compare=False)
    # Likewise with the sources that they read and the folders that they listed, if any test may look beyond its module.
    opened_in: Mapping[str, frozenset[str] | None] = field(default_factory=dict, compare=False)


@dataclass(frozen=True, eq=False)
class Report:
    snapshot: Snapshot
    outcome: Outcome
    problems: tuple[Problem, ...] = ()
    tests: Mapping[TestId, TestStatus] = field(default_factory=dict)
    phases: Mapping[str, Phase] = field(default_factory=dict)  # by module name
    layout: Layout = field(default_factory=Layout)
    unrecognised: tuple[str, ...] = ()  # error lines that nothing explained
    tool: str = ""
    command: tuple[str, ...] = ()
    log: str = ""
    seconds: float = 0.0
    caveats: tuple[str, ...] = ()  # what the build could not cover
    unloaded: frozenset[str] = frozenset()  # main sources that no test imported
    silent: frozenset[TestId] = frozenset()  # test classes of a tested module that ran no test
    ran_tests: bool = True  # False for a check that only compiled, all modules or some
    reused: frozenset[str] = frozenset()  # modules whose result is an earlier build's, of the same inputs
    # What the build read outside the snapshot, by absolute path: libraries, tools and settings.
    stamps: Mapping[str, Stamp] = field(default_factory=dict)
    protection: Protection = Protection.UNKNOWN
    refused: tuple[Effect, ...] = ()  # what the confinement kept altered code from doing
    reached: tuple[Effect, ...] = ()  # what an unconfined build was seen to do outside its copy
    caches: tuple[Path, ...] = ()  # where the build tool keeps its downloads
    waiting: frozenset[TestId] = frozenset()  # failed where the confinement refused something: no result
    observed: Observed = Observed()
    output: Mapping[TestId, str] = field(default_factory=dict)  # what tests printed, cut to a bound

    @property
    def tested_everything(self) -> bool:
        reached = min(self.phases.values(), default=Phase.NOT_REACHED) >= Phase.TEST
        return self.ran_tests and reached and self.outcome is not Outcome.TIMED_OUT

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.is_error]

    @property
    def summary(self) -> str:
        """The result on one line."""
        passed, failed = self.count(TestStatus.PASSED, TestStatus.FLAKY), self.count(TestStatus.FAILED)
        if self.outcome is Outcome.PASSED and not self.ran_tests:
            ran = f"{plural(passed, 'test')} passed, and the others" if passed else "tests"
            return f"{self.tool} compiled the project; {ran} were not run"
        if self.outcome is Outcome.PASSED:
            return (
                f"{self.tool} passed: {plural(passed, 'test')}"
                if passed
                else f"{self.tool} passed, but no test ran"
            )
        head = f"{self.tool} {'timed out' if self.outcome is Outcome.TIMED_OUT else 'failed'}"
        others = sum(not error.test for error in self.errors)
        parts = [plural(others, "error")] if others else []
        if failed:
            parts.append(f"{failed} of {plural(passed + failed, 'test')} failed")
        return f"{head}: {', '.join(parts)}" if parts else head

    def count(self, *statuses: TestStatus) -> int:
        return sum(status in statuses for status in self.tests.values())

    def describe(self, problem: Problem) -> str:
        """The problem on one line, with its file and line."""
        place = problem.path or ""
        if problem.span and place in self.snapshot.files:
            place += f":{self.snapshot.lines(place).line_of(problem.span.start) + 1}"
        # javac's first line is often only "cannot find symbol".
        symbol = re.search(r"^\s+symbol:\s+(.+)", problem.message, re.MULTILINE)
        test = f"{problem.test} with {problem.arguments}" if problem.arguments else problem.test
        return ": ".join(str(part) for part in (place, test, problem.headline, symbol and symbol[1]) if part)
