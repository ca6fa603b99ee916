"""What a draft needs from the engine."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from compileloop_lsp.core.affected import AffectedTests
from compileloop_lsp.core.build_edits import BuildEdit
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.line_facts import LineFacts
from compileloop_lsp.core.outline import Language, Use
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Problem, TestId
from compileloop_lsp.core.snapshot import Snapshot


class Bench(Protocol):
    """It answers for any snapshot, and starts no build."""

    @property
    def language(self) -> Language: ...

    @property
    def tests(self) -> AffectedTests: ...

    @property
    def line_facts(self) -> LineFacts: ...

    @property
    def edits_build(self) -> bool:
        """Whether the build tool writes typed edits."""

    def is_build_file(self, path: str) -> bool:
        """One that says how the project is built, and is no place for credentials."""

    async def test_names(self, snapshot: Snapshot) -> Iterable[TestId]: ...

    async def compile(self, snapshot: Snapshot, layout: Layout) -> tuple[Problem, ...] | None:
        """None when the warm compiler cannot tell."""

    async def uses(
        self, snapshot: Snapshot, layout: Layout, paths: Sequence[str]
    ) -> Mapping[str, Sequence[Use]]:
        """Empty where types cannot tell."""

    async def library_class(self, layout: Layout, name: str) -> str:
        """What a library or the platform declares under this name. Empty if nothing."""

    async def layout_of(self, snapshot: Snapshot) -> Layout | None:
        """For other build files than the user's."""

    def declared_libraries(self, snapshot: Snapshot) -> Mapping[str, str]:
        """Those that a build file names."""

    def with_build_edits(self, snapshot: Snapshot, layout: Layout, edits: Iterable[BuildEdit]) -> Patch:
        """Raises PatchError."""
