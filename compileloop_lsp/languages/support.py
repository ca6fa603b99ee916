"""What CompileLoop needs from a language."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from compileloop_lsp.core.calls import Recording
from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.change import CauseOf, UserChange
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.libraries import MissingClass
from compileloop_lsp.core.outline import Language, Use
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import Checker, Mirrors, Proposer
from compileloop_lsp.core.report import Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import FileLines, SaveRunner, TestFinder
from compileloop_lsp.search.edits import Alterer
from compileloop_lsp.system.machine import Machine


@dataclass(frozen=True)
class LanguageContext:
    executor: Machine
    mirrors: Mirrors
    checker: Checker
    search_seconds: float
    note: Callable[[str], None]
    save_mirrors: Mirrors  # for the tests on save alone
    gap_mirrors: Mirrors  # for the runs that look for gaps and values


class MendingProposer(Proposer, Protocol):
    async def mend(self, task: Task, patch: Patch) -> Patch:
        """`patch` with a model's small mistakes put right."""


class LocatingProposer(Proposer, Protocol):
    seconds: float  # for each failing test

    async def locate(self, report: Report, previous: Snapshot | None) -> Report:
        """`report` with the likeliest causes of its failing tests, or itself. Runs the tests once more."""


class LanguageSupport(ABC):
    language: ClassVar[Language]
    screen_name: ClassVar[str]  # who finds the errors while the user types
    rejects_bom: ClassVar[bool] = False  # so that a repair on disk may remove a byte order mark
    compares_libraries: ClassVar[bool] = False  # so that it pays to ask for those of a commit
    rules: MendingProposer
    search: LocatingProposer
    alterer: Alterer[Any]
    finder: TestFinder
    on_save: SaveRunner

    @abstractmethod
    async def compile(self, snapshot: Snapshot, layout: Layout) -> tuple[Problem, ...] | None:
        """The fast check: the compile problems of the whole snapshot, or None when it cannot tell."""

    @abstractmethod
    async def refine(self, report: Report) -> Report:
        """A build's report, with what only the language can add."""

    @abstractmethod
    async def code_lines(self, snapshot: Snapshot, layout: Layout) -> FileLines:
        """The lines of main code that a test could run."""

    async def uses(
        self, snapshot: Snapshot, layout: Layout, paths: Sequence[str]
    ) -> Mapping[str, Sequence[Use]]:
        """The typed call graph of these files. Empty where types cannot tell."""
        return {}

    async def library_class(self, layout: Layout, name: str) -> str:
        """What a library or the platform declares under this name, as source. Empty if that is not known."""
        return ""

    async def compile_ahead(
        self, snapshot: Snapshot, layout: Layout, paths: Sequence[str]
    ) -> tuple[Problem, ...]:
        """Where a first `compile` is slow: some of what it will find in these files."""
        return ()

    async def record(self, report: Report, seed: int | None = None) -> Recording:
        """The calls that a build's tests make. `seed` fixes how arguments are varied. Raises InfrastructureError."""
        return Recording()

    async def upgrade_behind(self, change: UserChange, report: Report) -> CauseOf | None:
        """What explains the report's compile errors, as far as the change of its libraries does."""
        return None

    def missing_class(self, problem: Problem, snapshot: Snapshot, layout: Layout) -> MissingClass | None:
        """What a library would have to supply to clear the problem."""
        return None

    @property
    def disagrees(self) -> bool:
        """Whether the fast check was seen to differ from the build."""
        return False

    async def warm_up(self) -> None:  # noqa: B027
        """Start what a repair will need, while the build runs."""

    async def aclose(self) -> None:  # noqa: B027
        """End the resident processes. They start again when needed."""
