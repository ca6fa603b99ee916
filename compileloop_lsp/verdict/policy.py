"""What a patch may touch."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from compileloop_lsp.core.diff import changed_line_count
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.patch import FileChange, Patch
from compileloop_lsp.core.paths import path_violations
from compileloop_lsp.core.roles import Role, role_of
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.wording import option, setting_name

# Binary content, and marks that make code read differently from how it runs.
_NOT_IN_SOURCE = re.compile("[\x00-\x08\x0e-\x1f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_USUAL_LIMITS = {"files": 50, "lines": 1000, "bytes": 200_000}
_WIDER = 20


@dataclass(frozen=True)
class Policy:
    allow_test_changes: bool = False
    # None where the user has set no limit.
    max_files: int | None = None
    max_lines: int | None = None
    max_bytes: int | None = None
    allow_build_changes: bool = False

    def widened(self) -> "Policy":
        """For a change that is followed to all its users. A limit that the user has set stays."""
        return replace(
            self,
            max_files=self.max_files or _WIDER * _USUAL_LIMITS["files"],
            max_lines=self.max_lines or _WIDER * _USUAL_LIMITS["lines"],
            max_bytes=self.max_bytes or _WIDER * _USUAL_LIMITS["bytes"],
        )

    def violations(
        self, patch: Patch, snapshot: Snapshot, layout: Layout, typed: Collection[FileChange] = ()
    ) -> list[str]:
        """Every reason to refuse `patch`. `typed` is what the build tool writes for its typed edits."""
        found = [
            f"{path}: {reason}"
            for file in patch.files
            for path in dict.fromkeys((file.old_path, file.path))
            for reason in self._file_violations(path, file, snapshot, layout, is_typed=file in typed)
        ]
        return [*found, *_name_clashes(patch, snapshot), *self.excess(patch)]

    def excess(self, patch: Patch) -> list[str]:
        """The limits that `patch` exceeds. A move counts as one file, with the lines that it changes."""
        added = sum(len(edit.text.encode(errors="replace")) for file in patch.files for edit in file.edits)
        found = []
        for unit, size, own_limit in (
            ("files", len(patch.files), self.max_files),
            ("lines", changed_line_count(patch), self.max_lines),
            ("bytes", added, self.max_bytes),
        ):
            limit, setting = own_limit or _USUAL_LIMITS[unit], setting_name(f"max_patch_{unit}")
            if size > limit:
                found.append(f"the patch changes {size} {unit}; the limit is {limit} ({setting})")
        return found

    def _file_violations(
        self, path: str, change: FileChange, snapshot: Snapshot, layout: Layout, *, is_typed: bool
    ) -> Iterator[str]:
        if violations := path_violations(path):
            yield from violations
            return
        role = role_of(path, snapshot, layout)
        is_for_tests = role.is_for_tests or (role is Role.MAIN and _changes_embedded_test(change, layout))
        if is_typed:
            if not self.allow_build_changes:
                yield f"a build file may change only with {option('allow_build_changes', True)}"
        elif role is Role.STEERING:
            yield "it configures the build or the tests, so it may never change"
        elif role is Role.OTHER:
            yield f"only {layout.source_suffix} files under a module's source roots, and resources, may change"
        elif is_for_tests and not self.allow_test_changes:
            what = "test data" if role is Role.TEST_DATA else "tests"
            yield f"{what} may change only with {option('allow_test_changes', True)}"
        yield from _text_violations(change, role)
        if _is_linked(path, snapshot):
            yield "it is also reached through a symbolic link"


def _text_violations(change: FileChange, role: Role) -> Iterator[str]:
    if role in (Role.RESOURCE, Role.TEST_DATA) and "\0" in (change.before or ""):
        yield "it is not a text file"
    if any(_NOT_IN_SOURCE.search(edit.text) for edit in change.edits):
        yield "the new text holds binary or invisible control characters"
    if change.before and not change.after.strip() and not change.is_deletion:
        yield "emptying a file amounts to deleting it, which the patch must then do"


def _name_clashes(patch: Patch, snapshot: Snapshot) -> Iterator[str]:
    """New names must be free also where case does not count. Only a move may take its own old name."""
    new_files = [file for file in patch.files if file.path not in snapshot.files]
    taken = {place.lower(): place for path in snapshot.files if new_files for place in _places(path)}
    for file in new_files:
        for place in _places(file.path):
            other = taken.setdefault(place.lower(), place)
            if other not in (place, file.origin) or _other_kind(place).lower() in taken:
                yield f"{file.path}: a file or folder of this name exists already"
                break


def _places(path: str) -> list[str]:
    """Its folders, each with a final slash, and then itself."""
    return [*(path[: slash.end()] for slash in re.finditer("/", path)), path]


def _other_kind(place: str) -> str:
    return place.removesuffix("/") if place.endswith("/") else f"{place}/"


def _changes_embedded_test(change: FileChange, layout: Layout) -> bool:
    def tests(text: str) -> set[str]:
        found = layout.embedded_test.finditer(text) if layout.embedded_test else ()
        return {" ".join(test[0].split()) for test in found}

    return not tests(change.before or "") <= tests(change.after)


def _is_linked(path: str, snapshot: Snapshot) -> bool:
    if path in snapshot.files:
        return snapshot.files[path].linked
    return any(path.startswith(folder + "/") for folder in snapshot.linked_folders)
