"""Looks for the folders of a build tool's projects, as far as Maven and Gradle are alike in that."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from compileloop_lsp.builds.tree import folders_in

_DEEPEST = 5


@dataclass(frozen=True)
class ProjectFolders:
    is_project: Callable[[Path], bool]
    holds_none: Callable[[Path], bool]  # the build files in such a folder are test data or copies

    def at_or_below(self, folder: Path, depth: int = _DEEPEST) -> Iterator[Path]:
        if self.is_project(folder):
            yield folder
        for child in folders_in(folder) if depth else ():
            if not child.name.startswith(".") and not self.holds_none(child):
                yield from self.at_or_below(child, depth - 1)

    def above(self, file: Path, within: Path | None) -> list[Path]:
        """The nearest first. Test data counts only if the user has opened just that."""
        not_opened = (folder for folder in file.parents if not (within and within.is_relative_to(folder)))
        barriers = list(filter(self.holds_none, not_opened))
        projects = filter(self.is_project, file.parents)
        return [folder for folder in projects if not any(map(folder.is_relative_to, barriers))]
