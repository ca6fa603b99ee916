"""What a patch may touch."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from compileloop_lsp.core.diff import changed_line_count
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.patch import FileChange, Patch
from compileloop_lsp.core.paths import path_violations
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.wording import option, setting_name

# Binary content, and marks that make code read differently from how it runs.
_NOT_IN_SOURCE = re.compile("[\x00-\x08\x0e-\x1f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Policy:
    allow_test_changes: bool = False
    max_files: int = 50
    max_lines: int = 1000
    max_bytes: int = 200_000
    allow_build_changes: bool = False

    def widened(self) -> "Policy":
        """For a change that is followed to all its users. A limit that the user has set stays."""
        names = (
            name
            for name in ("max_files", "max_lines", "max_bytes")
            if getattr(self, name) == getattr(Policy, name)
        )
        return replace(self, **{name: 20 * getattr(self, name) for name in names})

    def violations(
        self, patch: Patch, snapshot: Snapshot, layout: Layout, typed: Collection[FileChange] = ()
    ) -> list[str]:
        """Every reason to refuse `patch`. `typed` is what the build tool writes for its new dependencies."""
        found = [
            f"{change.path}: {reason}"
            for change in patch.changes
            for reason in self._file_violations(change, snapshot, layout, is_typed=change in typed)
        ]
        added = sum(len(e.text.encode(errors="replace")) for change in patch.changes for e in change.edits)
        for size, limit, unit, setting in (
            (len(patch.changes), self.max_files, "files", "max_patch_files"),
            (changed_line_count(patch), self.max_lines, "lines", "max_patch_lines"),
            (added, self.max_bytes, "bytes", "max_patch_bytes"),
        ):
            if size > limit:
                found.append(
                    f"the patch changes {size} {unit}; the limit is {limit} ({setting_name(setting)})"
                )
        return found

    def _file_violations(
        self, change: FileChange, snapshot: Snapshot, layout: Layout, *, is_typed: bool
    ) -> Iterator[str]:
        path = change.path
        yield from path_violations(path)
        if is_typed:
            if not self.allow_build_changes:
                yield f"a dependency may be added only with {option('allow_build_changes', True)}"
        elif layout.is_protected(path):
            yield "it configures the build or the tests, so it may never change"
        elif not layout.is_test(path) and not layout.is_main(path):
            yield f"only {layout.source_suffix} files under a module's source roots may change"
        elif (layout.is_test(path) or _changes_embedded_test(change, layout)) and not self.allow_test_changes:
            yield f"tests may change only with {option('allow_test_changes', True)}"
        if any(_NOT_IN_SOURCE.search(edit.text) for edit in change.edits):
            yield "the new text holds binary or invisible control characters"
        if change.before and not change.after.strip():
            yield "emptying a file amounts to deleting it"
        if _is_linked(path, snapshot):
            yield "it is also reached through a symbolic link"
        if change.before is None and any(path.lower() == other.lower() for other in snapshot.files):
            yield "a file of this name exists already"


def _changes_embedded_test(change: FileChange, layout: Layout) -> bool:
    def tests(text: str) -> set[str]:
        found = layout.embedded_test.finditer(text) if layout.embedded_test else ()
        return {" ".join(test[0].split()) for test in found}

    return not tests(change.before or "") <= tests(change.after)


def _is_linked(path: str, snapshot: Snapshot) -> bool:
    if path in snapshot.files:
        return snapshot.files[path].linked
    return any(path.startswith(folder + "/") for folder in snapshot.linked_folders)
