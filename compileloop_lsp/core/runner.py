"""A warm test runner: it runs chosen tests again and again, far quicker than a build. It never verifies."""

from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Protocol, TypeVar

from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.report import Report, TestId

Line = tuple[str, int]  # a path, and a line's number from zero
Counts = Mapping[Line, int]  # how often one test ran each line of main code
# Changed code, in the form in which one language's runner lays it over the code that it was opened for.
Overlay = TypeVar("Overlay", contravariant=True)


@dataclass(frozen=True, order=True)
class Test:
    """The least that can run by itself. Without a name, it is the whole suite."""

    suite: str
    name: str = ""
    path: str = field(default="", compare=False)
    function: str = field(default="", compare=False)  # its name in that file


class TextOverlay(NamedTuple):
    """The overlay of a language that runs from its sources."""

    path: str
    text: str
    constant: str | None = None  # the module's constant that must be assigned again


class Limit(NamedTuple):
    steps: int  # lines of main code
    seconds: float  # of processor time


NO_LIMIT = Limit(2**62, 10**7)


class RunLimits(NamedTuple):
    """They depend on how fast a language runs."""

    least: Limit  # for any test
    passing: Limit  # for one that passed in the build
    failing: Limit  # for one that failed there, but came to an end
    hanging: Limit
    unknown: Limit  # for one that the build did not get to
    patient: Limit
    last_resort: Limit


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    ENDLESS = "endless"
    EXITED = "exited"


class Rows(NamedTuple):
    """Of a test with parameters, some of whose rows pass and some fail."""

    failing: frozenset[Line]  # what those run that fail
    passing: Counts  # how many of the others run each line


@dataclass(frozen=True)
class Result:
    status: Status
    steps: int = 0
    seconds: float = 0.0
    failure: str = ""
    counts: Counts = field(default_factory=dict)
    static: frozenset[Line] = frozenset()  # run by a class's initialiser, so once for all tests
    invocations: int = 0  # that passed, of a test with parameters
    exhausted: bool = False  # it ran out of stack or memory
    # The last value at each probe, up to the first failure.
    seen: Mapping[int, str] = field(default_factory=dict)
    rows: Rows | None = None
    # Of the rows that fail, by `TestId.plain_name`.
    arguments: Mapping[str, str] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.status is Status.PASSED


class TestRunner(Protocol[Overlay]):
    """For the tests of one module, in the snapshot of one report."""

    limits: RunLimits
    imitates_the_build: bool  # it sets tests up by itself, and may get that wrong

    def test_of(self, name: TestId) -> Test | None:
        """What must run for one test of the report."""

    async def tests(self) -> list[Test]:
        """Those that it finds by itself."""

    def run(
        self, tests: Mapping[Test, Limit], overlay: Overlay | None, *, coverage: bool, fail_fast: bool
    ) -> AsyncGenerator[tuple[Test, Result], None]:
        """Each result as it comes, from a fresh state. With `fail_fast`, up to the first that is no pass."""

    def effects(self) -> list[Effect]:
        """What the tests have attempted outside their copy since the last call."""


OpenRunner = Callable[[Report, str], AbstractAsyncContextManager[TestRunner[Overlay]]]  # for a module
