"""The seams between the parts."""

from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Protocol

from compileloop_lsp.core.build_edits import BuildEdit
from compileloop_lsp.core.candidate import Candidate, Miss, Task
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.effects import Confinement
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.libraries import Remedy
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Problem, Report
from compileloop_lsp.core.snapshot import Snapshot

QUICK_TEST_SECONDS = 30


class Tests(Enum):
    """Which tests a check runs. Only ALL can verify anything."""

    NONE = "none"
    QUICK = "quick"  # all of them, but stopped quietly once they take long
    ALL = "all"


class Checker(Protocol):
    """The project's real build."""

    async def check(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        """Raises InfrastructureError when the build cannot start."""


@dataclass(frozen=True)
class Checking:
    """A function as a Checker."""

    run: Callable[[Snapshot, Tests, Callable[[str], None]], Awaitable[Report]]

    async def check(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        return await self.run(snapshot, tests, progress)


class FastCheck(Protocol):
    """A fast check that can rule a candidate out, but never verify it."""

    async def compile(self, snapshot: Snapshot, layout: Layout) -> tuple[Problem, ...] | None:
        """The compile problems of the whole snapshot, or None when it cannot tell."""


class BuildEdits(Protocol):
    """What only the build tool may write."""

    async def remedy_for(self, problem: Problem, change: UserChange) -> Remedy | None:
        """The dependency that has the class which `problem` misses in `change.now`."""

    def with_dependencies(
        self, snapshot: Snapshot, layout: Layout, dependencies: Iterable[BuildEdit]
    ) -> Patch:
        """Raises PatchError."""

    async def format(self, snapshot: Snapshot, layout: Layout, paths: Sequence[str]) -> Patch:
        """What the project's own formatter does to these files. Raises InfrastructureError."""


class Proposer(Protocol):
    @property
    def name(self) -> str:
        """Shown as who proposed a repair: "rule", "search", "model"."""

    def propose(self, task: Task) -> AsyncGenerator[Candidate | Miss, None]:
        """Yield candidates lazily, best first, within a budget of its own."""


class Mirrors(Protocol):
    """Private copies of the project."""

    def checkout(self, snapshot: Snapshot) -> AbstractAsyncContextManager[Path]:
        """A folder that holds exactly `snapshot`, for the caller alone until the context ends."""


@dataclass(frozen=True)
class Files:
    """What an executor must carry if its processes do not share our disk. All lie in the cache folder."""

    given: tuple[Path, ...] = ()  # files and folders that the process needs
    # What we read after it has ended: `folder / "*.xml"` is every such file that it wrote below `folder`.
    results: tuple[Path, ...] = ()
    journal: Path | None = None  # a file that it appends to, and that we read meanwhile
    signal: Path | None = None  # an empty file that we may create meanwhile, and that it looks for
    # A folder, and the file among the results that gets `sha256sum`'s line for each file in it at the end.
    inventory: tuple[Path, Path] | None = None


@dataclass(frozen=True)
class Command:
    arguments: tuple[str, ...]
    folder: Path
    environment: Mapping[str, str] = field(default_factory=dict)  # added to the executor's own
    # A service reads our requests from stdin, and its stderr stays apart from its answers.
    # Anything else gets an empty stdin, and its stderr joins its stdout.
    service: bool = False
    background: bool = False  # nobody asked for it, so it should yield to the user's own work
    files: Files = Files()
    confinement: Confinement | None = None  # for a command that runs the project's code
    resident: bool = False  # it outlives the build that starts it


class Process(Protocol):
    stdin: StreamWriter | None
    stdout: StreamReader | None
    stderr: StreamReader | None

    async def wait(self) -> int: ...


class Executor(Protocol):
    """Runs everything that may run project code."""

    def start(self, command: Command) -> AbstractAsyncContextManager[Process]:
        """Leaving the context ends the process and all that it started."""
