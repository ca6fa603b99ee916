"""What the affected tests say of some text, within seconds. It checks, and never verifies."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from compileloop_lsp.core.report import Problem, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot

BUDGET_SECONDS = 15.0  # for all the quick tests of one question


@dataclass(frozen=True)
class Budget:
    """The seconds that one question may spend on its quick tests."""

    for_all: float = BUDGET_SECONDS
    for_longer: float = math.inf  # those among them that take more than an instant


IN_FULL = Budget()
PROMPT = Budget(math.inf, for_longer=0.5)  # for an agent, which is told what is left and can ask again
# For an offer that no test is there to judge, and a guess that is not shown.
GLANCE = Budget(2.0, for_longer=0.5)
NO_TIME = Budget(for_all=0)


class NotRun(StrEnum):
    """Why an affected test has no result."""

    SLOW = "slow"
    LONGER = "longer"  # not slow, but a prompt answer does not wait for all such tests
    OVER_BUDGET = "over_budget"
    OUTSIDE = "outside"  # it reaches outside its copy, as to a database
    UNCONFINED = "unconfined"  # this system cannot confine it
    BUILD_TOOL = "build_tool"  # only that can run it, or this text
    NOT_COMPILED = "not_compiled"
    STOPPED = "stopped"  # another test failed first
    TIMED_OUT = "timed_out"  # it was quick before, or is new, and did not end: it may hang


@dataclass(frozen=True)
class Result:
    status: TestStatus
    failures: tuple[Problem, ...] = ()  # as they lie in the text that was asked about
    before: TestStatus | None = None  # its last result on the user's own code, even if that is outdated
    is_reused: bool = False  # it did not run now: nothing that can affect it has changed since it did
    seconds: float | None = None
    output: str = ""  # what it printed
    is_unconfirmed: bool = False  # it failed in the worker, where it has never passed: that may be to blame
    passed_on: Snapshot | None = None  # the user's last text on which it passed, if it fails now

    @property
    def is_new_failure(self) -> bool:
        return self.status is TestStatus.FAILED and self.before is not TestStatus.FAILED


@dataclass(frozen=True)
class Tested:
    """Each test that was asked about is in `results` or in `not_run`."""

    snapshot: Snapshot
    results: Mapping[TestId, Result] = field(default_factory=dict)
    not_run: Mapping[TestId, NotRun] = field(default_factory=dict)
    gap: str = ""  # why the build may run tests that are not known here, as a clause for the user
    # Those of `not_run` that the text may have broken: they hang now, or the worker cannot run them any more.
    suspect: Sequence[TestId] = ()

    @property
    def ran(self) -> list[TestId]:
        return [test for test, result in self.results.items() if not result.is_reused]

    @property
    def failed(self) -> list[TestId]:
        return [test for test, result in self.results.items() if result.status is TestStatus.FAILED]

    @property
    def new_failures(self) -> list[TestId]:
        return [test for test, result in self.results.items() if result.is_new_failure]

    @property
    def failures(self) -> list[Problem]:
        return [failure for result in self.results.values() for failure in result.failures]


class AffectedTests(Protocol):
    async def run(
        self,
        snapshot: Snapshot,
        only: Collection[TestId] | None = None,
        *,
        since: Snapshot | None = None,
        asked: bool = False,
        budget: Budget = IN_FULL,
    ) -> Tested:
        """Answers for every test, and runs the quick ones whose last result does not hold for `snapshot`.

        With `since`, only for those that the differences between the two can affect, and those that fail.
        With `only`, it runs just those, even if they are slow or their result is known.
        Unless the user has `asked`, nothing runs where it cannot be confined.
        """
