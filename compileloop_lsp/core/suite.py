"""A project's tests as the user knows them, and a way to run some of them on a save. It never verifies."""

from collections.abc import AsyncGenerator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Protocol

from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Problem, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span

FileLines = Mapping[str, Set[int]]  # by path, numbers from zero


@dataclass(frozen=True)
class Heir:
    """A test class that inherits a nested one. The nested tests run once for each, under the same name."""

    suite: str
    path: str


@dataclass(frozen=True)
class Declared:
    """A test method or function, with all its sets of parameters."""

    test: TestId
    path: str | None = None
    span: Span | None = None  # from its name to its end
    suite_span: Span | None = None  # the same of its class
    needs_its_suite: bool = False  # it may depend on the tests before it
    reads_code: bool = False  # as files, or in another process, so the lines that it runs do not tell all
    heirs: tuple[Heir, ...] = ()


@dataclass(frozen=True)
class Discovery:
    """What the test engines themselves find in one module."""

    tests: Mapping[TestId, str | None] = field(default_factory=dict)  # each with its source, if that is known
    gap: str = ""  # why the build may run more than these, as a clause for the user


@dataclass(frozen=True)
class Began:
    """The runner is busy with these: one test, or the set-up of several."""

    tests: tuple[TestId, ...]
    is_set_up: bool = field(default=False, compare=False)  # also where a class has one test


@dataclass(frozen=True)
class Ran:
    """A later one for the same test replaces it."""

    test: TestId
    status: TestStatus | None  # None if only the build tool can tell
    seconds: float = 0.0
    failures: tuple[Problem, ...] = ()
    arguments: Mapping[str, str] = field(default_factory=dict)  # of the failures, by `TestId.plain_name`
    lines: FileLines | None = None  # None if they are not known, or not yet
    # What ran once for several tests, such as initialisers and set-up. The same object for each of them.
    shared: FileLines = field(default_factory=dict)
    set_up_seconds: float | None = None  # of its class. None while more is to come
    refused: tuple[Effect, ...] = ()  # by the confinement, during it or its set-up, if it did not pass
    # It failed in no check, and not in the project's code: the way in which the runner loads that may be to blame.
    is_unusual: bool = False
    output: str = ""  # what it printed. That of a class's set-up goes with its first test

    @property
    def is_last(self) -> bool:
        return self.set_up_seconds is not None or not self.status


@dataclass(frozen=True)
class Thrown:
    """A failure on the JVM, as a build tool would report it."""

    test: TestId
    exception: str
    message: str
    trace: str


class TestFinder(Protocol):
    """Reads sources, and runs nothing."""

    def declared(self, snapshot: Snapshot, layout: Layout) -> list[Declared]:
        """Those that the build would run, as far as the text tells."""

    def function_of(self, reported: TestId) -> TestId:
        """A name in a report, without its parameters."""

    def keeps_state(self, text: str) -> bool:
        """Whether this file may hand one test what was worked out for another, as a cache does."""


class SaveRunner(Protocol):
    """Runs the user's own code, confined."""

    @property
    def is_cold(self) -> bool:
        """Whether a run now would make the next one quicker."""

    async def discover(self, snapshot: Snapshot, layout: Layout, module: str) -> Discovery:
        """Those that the build would run, named as by `function_of`. It runs none, and not during a `run`."""

    def run(
        self, snapshot: Snapshot, layout: Layout, tests: Sequence[TestId]
    ) -> AsyncGenerator[Began | Ran, None]:
        """Roughly in this order. Tests whose code does not compile get no answer."""

    async def aclose(self) -> None:
        """Ends the resident processes. They start again when needed."""
