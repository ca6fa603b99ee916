"""What CompileLoop needs from a build tool. A build tool knows no repair."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict

from compileloop_lsp.builds.description import Description
from compileloop_lsp.builds.libraries.files import BuildFiles
from compileloop_lsp.builds.own_effects import OwnEffects
from compileloop_lsp.builds.store import Store
from compileloop_lsp.builds.tree import Tree
from compileloop_lsp.core.calls import RunningPort
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.layout import Formatter
from compileloop_lsp.core.protocols import Mirrors, Tests
from compileloop_lsp.core.report import Report, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.weakening import LenientSetting
from compileloop_lsp.system.machine import Machine

_MOST_NAMED = 20  # Windows limits the length of a command


def _as_list(value: object) -> object:
    """An empty entry counts as not given, unless it may be the value of an option, as in `-m ""`."""
    entries = [value] if isinstance(value, str) else value
    if not isinstance(entries, list | tuple):
        return value
    pairs = pairwise(["", *entries])
    return [entry for before, entry in pairs if entry != "" or str(before).startswith("-")]


Strings = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class ToolSettings(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


@dataclass(frozen=True)
class BuildContext:
    root: Path
    executor: Machine
    mirrors: Mirrors
    time_limit: Callable[[], float]
    is_narrowed: bool = False  # to some tests, for one build


class BuildTool(ABC):
    """The class finds projects and checks the tool's installation. An instance serves one project."""

    name: ClassVar[str]  # as the setting `toolchain` spells it
    source_suffix: ClassVar[str]
    default_image: ClassVar[str]
    enabled_by: ClassVar[str | None] = None  # a setting without which editors leave its projects alone
    is_project: ClassVar[Callable[[Path], bool]]
    find_projects: ClassVar[Callable[[Path], list[Path]]]  # at or below a folder
    project_of: ClassVar[Callable[[Path, Path | None], Path | None]]  # a file, within a workspace folder
    is_output: ClassVar[Callable[[Path], bool]]
    build_files: ClassVar[tuple[str, ...]]  # how the paths end that the layout depends on
    files: BuildFiles | None = None  # of a tool that can add a dependency

    def __init__(self, context: BuildContext, options: Any) -> None:
        """A tool is made with the settings. It passes on all besides the files that decides what it does."""
        self.context, self.root = context, context.root
        self.tree = Tree(self.root, self.source_suffix, type(self).is_output)
        self.description = Description(
            self.root,
            (self.name, context.executor.image, context.executor.java_home, options),
            self.build_files,
            is_kept=not context.is_narrowed,
        )
        self._options = options
        self.times = self.description.times
        self.own_effects = OwnEffects(self.root, sees_all=not context.is_narrowed)

    def narrowed(self, settings: Any) -> Self:
        """A tool for one build of some tests."""
        return type(self)(replace(self.context, is_narrowed=True), settings)

    def store(self, kind: str) -> Store:
        """For results that hold for every process with this project, these settings and this environment."""
        conditions = self.context.executor.conditions
        if conditions is None or self.context.is_narrowed:
            return Store()
        return Store((kind, self.root, self.name, self._options, conditions))

    @staticmethod
    @abstractmethod
    def requirements(root: Path | None, settings: Any, executor: Machine) -> dict[str, Awaitable[str]]:
        """By name, checks that say what is installed, or raise an error. They run no code of the project."""

    @staticmethod
    @abstractmethod
    def only(settings: Any, pattern: str) -> dict[str, Any]:
        """The settings with which a build runs just the tests of one class or method."""

    @classmethod
    def only_these(cls, settings: Any, tests: Sequence[TestId]) -> dict[str, Any]:
        """The settings with which a build runs these tests, and perhaps the others of their classes."""
        are_few = len(tests) <= _MOST_NAMED
        names = (
            f"{test.suite}#{test.name}" if are_few and test.name.isidentifier() else test.suite
            for test in tests
        )
        return cls.only(settings, ",".join(dict.fromkeys(names)))

    @abstractmethod
    def read(self) -> Snapshot:
        """The project as it is on disk. Blocks."""

    @abstractmethod
    async def describe(self, snapshot: Snapshot) -> Report:
        """A report with only the layout, as far as that can be known without a build, and its stamps."""

    @abstractmethod
    async def check(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        """The real build. Raises InfrastructureError when it cannot start."""

    @abstractmethod
    def lenient_settings(self, snapshot: Snapshot) -> list[LenientSetting]:
        """What in the build files skips tests, chooses among them or hides failures. Runs nothing."""

    async def format(
        self, snapshot: Snapshot, formatters: Sequence[Formatter], paths: Sequence[str]
    ) -> Mapping[str, str]:
        """The new texts of those `paths` that the formatters of its layout change. Raises InfrastructureError."""
        return {}

    def running_port(self, snapshot: Snapshot) -> AbstractAsyncContextManager[RunningPort]:
        """Its main code, ready to be called."""
        raise InfrastructureError(f"Recorded calls cannot be replayed against a {self.name} project.")

    def forget(self) -> None:  # noqa: B027
        """Have the next build reuse nothing of earlier ones."""

    async def aclose(self) -> None:  # noqa: B027
        """Ends the processes that outlive a build. The next build starts them again."""
