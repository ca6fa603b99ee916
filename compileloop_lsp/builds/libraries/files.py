"""What a build tool knows and writes about dependencies."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from compileloop_lsp.core.build_edits import (
    PLAIN_VALUE,
    BuildEdit,
    DroppedDependency,
    DroppedJvmOption,
    JdkEdit,
    NewValue,
    PropertyValue,
)
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.layout import Dependency, Layout, Module
from compileloop_lsp.core.libraries import NewDependency
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.snapshot import Snapshot

_MAY_BE_NEW = re.compile(r"[.-]version$|^maven\.compiler\.(?:release|source|target)$|\.sourceEncoding$")


@dataclass(frozen=True)
class BuildFiles(ABC):
    """Libraries are named `group:artifact`. Nothing here runs the tool."""

    is_offline: bool = False

    def with_dependencies(
        self, snapshot: Snapshot, layout: Layout, dependencies: Iterable[BuildEdit]
    ) -> Patch:
        """The same text for the same arguments, so that a patch can be held against it. Raises PatchError."""
        modules = {module.name: module for module in layout.modules}

        def module(name: str) -> Module:
            if name not in modules:
                raise PatchError(f"the project has no module {name}")
            return modules[name]

        def apply(before: Snapshot, edit: BuildEdit) -> Snapshot:
            if isinstance(edit, NewDependency):
                sibling = module(edit.sibling) if edit.sibling else None
                return before.with_texts(self._add(before, layout, edit, module(edit.module), sibling))
            if isinstance(edit, DroppedDependency):
                return before.with_texts(self._drop(before, edit.library, module(edit.module)))
            if isinstance(edit, JdkEdit):
                return before.with_texts(self._fit(before, edit))
            return before.with_texts(self._set(before, layout, edit))

        return Patch.between(snapshot, reduce(apply, dependencies, snapshot))

    def managed(
        self, snapshot: Snapshot, layout: Layout, module: Module, *, for_tests: bool
    ) -> Mapping[str, str]:
        """The libraries that `module` can name without a version, with the one that they get."""
        return {
            name: version
            for each in layout.managed_in(module, for_tests=for_tests)
            for name, version in each.versions.items()
        }

    @abstractmethod
    def declared(self, snapshot: Snapshot) -> Mapping[str, str]:
        """The libraries that any build file depends on by name, with the version if it stands right there."""

    @abstractmethod
    def version_of(self, snapshot: Snapshot, layout: Layout, name: str) -> str | None:
        """Of a plugin, a library, a parent or the tool itself, if the build files state it."""

    @abstractmethod
    def local_jars(self, layout: Layout) -> Iterable[Dependency]:
        """What the tool has downloaded or installed on this machine. Blocks."""

    @abstractmethod
    def _add(
        self, snapshot: Snapshot, layout: Layout, new: NewDependency, module: Module, sibling: Module | None
    ) -> Mapping[str, str]:
        """The new texts, by path. Raises PatchError if it is there already, or cannot be written."""

    @abstractmethod
    def _drop(self, snapshot: Snapshot, library: str, module: Module) -> Mapping[str, str]:
        """As `_add`."""

    @abstractmethod
    def _set(self, snapshot: Snapshot, layout: Layout, edit: NewValue) -> Mapping[str, str]:
        """The new texts, with the value changed wherever the project sets it. Raises PatchError."""

    @abstractmethod
    def _fit(self, snapshot: Snapshot, edit: JdkEdit) -> Mapping[str, str]:
        """As `_set`."""


def without_jvm_option(text: str, edit: DroppedJvmOption) -> str:
    """Of a line of options, or of a list of quoted ones."""
    option = rf"-XX:[+-]?{re.escape(edit.name)}\b(?:=\w+)?"
    quoted = rf"""["']{option}["']"""
    alone = rf"(?m:^[ \t]*jvmArgs[ (]+{quoted}\)?[ \t]*\r?\n)"
    return re.sub(rf"{alone}|,\s*{quoted}|{quoted},?[ \t]*|[ \t]+{option}|{option}[ \t]*", "", text)


def is_older_java(spelt: str, release: int) -> bool:
    """As in `8`, `1.8` and `1_8`."""
    found = re.fullmatch(r"(?:1[._])?(\d{1,2})", spelt)
    return bool(found and int(found[1]) < release)


def require_plain(edit: PropertyValue, values: Sequence[str], texts: Iterable[str]) -> None:
    """`values` are those that it has now, and `texts` the build files. Raises PatchError."""
    if not values and not _MAY_BE_NEW.search(edit.name):
        raise PatchError(f"the project does not set {edit.name}, and only a version may be set anew")
    in_address = re.compile(rf"://\S*{re.escape(edit.name)}")
    if not all(map(PLAIN_VALUE.fullmatch, values)) or any(map(in_address.search, texts)):
        raise PatchError(f"{edit.name} is more than a version or a switch, so it may not change")
