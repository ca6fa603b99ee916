"""What the parts of a live project, its repairs and its tests, may ask of it."""

from pathlib import Path
from typing import Protocol

from compileloop_lsp.core.report import Problem, Report, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.buffers import Buffers
from compileloop_lsp.engine.events import Update
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.scheduler import Scheduler


class Session(Protocol):
    root: Path
    project: Project
    scheduler: Scheduler
    buffers: Buffers
    disk: Snapshot  # as last read
    current: Snapshot  # the disk, with the unsaved edits
    works_unasked: bool  # builds, tests and prepares when nobody has asked
    failure: str | None  # why the build cannot start

    @property
    def built(self) -> Report | None:
        """The last real build of the user's own code."""

    @property
    def findings(self) -> Report | None:
        """A report of the very text that the user has now."""

    @property
    def problems(self) -> dict[str, Problem]:
        """By id, as they lie in the current text."""

    @property
    def unsaved(self) -> list[str]: ...

    @property
    def builds_tests(self) -> bool:
        """Whether a real build with tests is running."""

    def emit(self, update: Update) -> None: ...

    def was_just_broken(self, test: TestId) -> bool: ...

    def saved(self) -> None:
        """Have the disk read again, and built if need be."""

    def tested(self) -> None:
        """The tests of a save have run."""

    def agreed(self) -> None:
        """The tests that have waited for the user's agreement can run."""

    def got_a_dependency(self) -> None:
        """By an offer that is still being built."""

    def show(self, built: Report) -> None:
        """Take over the result of a real build of the user's own code."""

    async def read(self) -> Snapshot:
        """Look at the disk now. Returns `current`."""
