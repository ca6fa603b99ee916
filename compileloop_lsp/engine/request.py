"""What the user asks of a project, and the goal that this sets for the loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from compileloop_lsp.core.candidate import Assignment
from compileloop_lsp.core.compare import follow
from compileloop_lsp.core.errors import Unrepairable
from compileloop_lsp.core.outcome import Solution
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.wanted_tests import WantedTests
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.writing import StubGoal, judges_of
from compileloop_lsp.models import Provider


@dataclass(frozen=True)
class RepairRequest:
    """What to repair. The default is the whole build of what is on disk."""

    snapshot: Snapshot | None = None
    focus: Problem | None = None  # the clicked problem, as it lies in `snapshot`
    allow_test_changes: bool = False
    declined: frozenset[str] = frozenset()  # ids of patches that the user does not want
    again: Solution | None = None  # an earlier solution to try first
    findings: Report | None = None  # what is known of `snapshot` already, which may save a build
    stub: Assignment | None = None  # to implement instead, as it lay when it was clicked
    tests: WantedTests | None = None  # to write instead
    upgrade: int | None = None  # the Java to move to instead
    guess: bool = False  # offer a guess, if nothing better is found
    update_expectations: bool = False  # the user's change is intended
    model: Provider | None = None  # to ask alone, because built-in repair had no answer
    agent: str | None = None  # to ask alone, as `model`: a known name or a command line
    allow_build_changes: bool = False
    # From a front end in which a checked patch can be accepted: whether the one that is being built was.
    is_accepted: Callable[[], bool] | None = None

    def moved_to(self, now: Snapshot, findings: Report | None = None) -> "RepairRequest":
        """The same request of a later text."""
        focus = self.focus
        if focus and self.snapshot and focus.path and focus.path in now.files:
            focus = follow(focus, Patch.from_texts(self.snapshot, {focus.path: now.text(focus.path)}))
        return replace(self, snapshot=now, focus=focus, findings=findings)

    @property
    def kind(self) -> str:
        """What its offer is called."""
        if self.upgrade:
            return "upgrade"
        return "test" if self.tests else "repair"

    @property
    def is_writing(self) -> bool:
        """Only a model or an agent can do it."""
        return bool(self.stub or self.tests)

    def updates_expectations(self, settings: Settings) -> bool:
        return (self.update_expectations or settings.update_expectations) and not self.is_writing

    def adds_dependencies(self, settings: Settings) -> bool:
        return (self.allow_build_changes or settings.allow_build_changes) and not self.is_writing

    def goal(self, settings: Settings, baseline: Report, stubs: Sequence[Assignment]) -> Goal:
        """`stubs` are those that the clicked stub's file has in `baseline`."""
        is_intended = self.updates_expectations(settings)
        policy = settings.policy(
            allow_test_changes=settings.allow_test_changes or self.allow_test_changes or is_intended,
            allow_build_changes=self.adds_dependencies(settings),
        )
        guess = settings.guess or self.guess
        if not self.stub:
            return Goal(
                policy, self.focus, self.declined, takes_guesses=guess, expectations_may_change=is_intended
            )
        stub = _same_stub(self.stub, stubs)
        policy = replace(policy, allow_test_changes=False)
        return StubGoal(policy, None, self.declined, stub, guess, judges=judges_of(stub, baseline))


def _same_stub(clicked: Assignment, stubs: Sequence[Assignment]) -> Assignment:
    def start(stub: Assignment) -> int:
        return stub.span.start if stub.span else 0

    if same := [stub for stub in stubs if stub.name == clicked.name]:
        return min(same, key=lambda stub: abs(start(stub) - start(clicked)))
    raise Unrepairable(f"`{clicked.name}` is no longer a stub.")
