"""Proposes the dependency that a missing class lies in."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass

from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.libraries import Remedy
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import BuildEdits
from compileloop_lsp.core.report import Category


@dataclass(frozen=True)
class MissingDependencies:
    """Without leave to edit the build, it only says what it found."""

    edits: BuildEdits
    is_allowed: bool
    is_asked_for: bool = False  # so also for an import that nothing uses yet
    has_writer: bool = False  # a model or an agent, which may do without a library that the user removed
    name: str = "dependency"

    async def propose(self, task: Task) -> AsyncGenerator[Candidate, None]:
        if task.target.category is not Category.COMPILE:
            return
        remedy = await self.edits.remedy_for(task.target, task.change)
        if not remedy or not (remedy.missing.is_used or self.is_asked_for):
            return
        if self.is_allowed:
            yield self._candidate(task, remedy)
        elif not remedy.doubt:
            task.withheld(remedy)

    def _doubt_of_undoing(self, remedy: Remedy) -> str:
        is_last_resort = remedy.was_removed and self.has_writer and not self.is_asked_for
        return f"you removed {remedy.dependency.artifact}, and it takes that back" if is_last_resort else ""

    def _candidate(self, task: Task, remedy: Remedy) -> Candidate:
        dependencies, missing = (remedy.dependency,), remedy.missing
        patch = self.edits.with_dependencies(task.snapshot, task.report.layout, dependencies)
        if missing.importing:
            patch = patch.then(Patch.from_edits(task.snapshot, [missing.importing(missing.name)]))
        return Candidate(
            patch,
            f"{remedy.title} for `{missing.name}`: {remedy.source}.",
            remedy.notes,
            confidence=doubted(remedy.doubt or self._doubt_of_undoing(remedy)),
            dependencies=dependencies,
        )
