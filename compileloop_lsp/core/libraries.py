"""A class that a module lacks, and the dependency that would bring it."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Literal

from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.patch import Edit

# No quote, bracket, space or dollar sign: none of these can be more than a name in a build file.
_NAME = re.compile(r"(\w[\w.+-]*)?", re.ASCII)

Scope = Literal["compile", "provided", "test"]


@dataclass(frozen=True)
class MissingClass:
    name: str  # in full, such as `a.b.C`, or `a.b.*` for a package
    path: str  # of the source that needs it
    release: int  # the oldest Java that this source must run on
    is_used: bool = True  # beyond its import
    may_be_known: bool = False  # only the build misses it, so the layout may show more than the build sees
    # Set if the code has only the simple name. Given the full one, it writes the import.
    importing: Callable[[str], Edit] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class NewDependency:
    """One of the typed edits of `build_edits`."""

    module: str  # that gets it
    group: str = ""
    artifact: str = ""
    version: str = ""  # empty if the build manages it
    scope: Scope = "compile"
    sibling: str = ""  # the name of another module, in place of the three above
    is_processor: bool = False

    def __post_init__(self) -> None:
        are_names = all(map(_NAME.fullmatch, (self.group, self.artifact, self.version)))
        is_whole = self.sibling or (self.group and self.artifact)
        if not are_names or not is_whole or self.scope not in ("compile", "provided", "test"):
            raise PatchError(f"{self} is not a valid dependency")

    def __str__(self) -> str:
        return self.sibling or ":".join(filter(None, (self.group, self.artifact, self.version)))

    def takes_back(self, before: Collection[str], now: Collection[str]) -> bool:
        """Whether the libraries have lost it, perhaps under another group, as a fork has."""
        return any(name.endswith(f":{self.artifact}") and name not in now for name in before)


@dataclass(frozen=True)
class Remedy:
    """Where a missing class was found."""

    missing: MissingClass
    dependency: NewDependency
    files: tuple[str, ...]  # the build files that change
    source: str  # how we know, as a clause
    notes: tuple[str, ...] = ()
    doubt: str = ""  # completes "This is a guess, because ..."
    was_removed: bool = False  # by the user's change

    @property
    def title(self) -> str:
        kind = "test dependency" if self.dependency.scope == "test" else "dependency"
        return f"Add {kind} {self.dependency}"
