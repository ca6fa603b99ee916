"""Renders a patch as a unified diff."""

import re
from collections.abc import Iterator
from dataclasses import replace

from compileloop_lsp.core.patch import FileChange, Operation, Patch, changed_ranges
from compileloop_lsp.core.snapshot import Snapshot

_CONTEXT = 3
_GIT_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NEEDS_QUOTING = re.compile(r'["\\\x00-\x1f]')


def readable_diff(patch: Patch) -> str:
    """The diff as text, for people and models."""
    in_git_style = _needs_git_headers(patch)
    parts = []
    for file in patch.files:
        if in_git_style:
            parts.append(_git_header(file))
        if hunks := "".join(_hunks(file.before or "", file.after)):
            parts += [_names(file), hunks]
    return "".join(parts)


def git_diff(patch: Patch, before: Snapshot) -> bytes:
    """The diff of the files' own bytes, whatever their encoding, for `git apply` in the project's root.

    After a `diff --git` line, Git takes paths from the top of the repository, and silently skips those outside
    the current folder. So such paths start with the snapshot's prefix.
    """
    after, prefix = patch.apply(before), before.prefix
    in_git_style = _needs_git_headers(patch)
    parts = []
    for file in patch.files:
        old, new = before.files.get(file.old_path), after.files.get(file.path)
        header = ""
        if in_git_style:
            file = replace(file, path=prefix + file.path, origin=file.origin and prefix + file.origin)
            header = _git_header(file, mode="100755" if old and old.executable else "100644")
        hunks = "".join(_hunks(*(side.read().decode("latin-1") if side else "" for side in (old, new))))
        if hunks:
            header += _names(file)
        parts += [header.encode("utf-8", "surrogateescape"), hunks.encode("latin-1")]
    return b"".join(parts)


def changed_line_count(patch: Patch) -> int:
    return sum(
        old.stop - old.start + new.stop - new.start
        for file in patch.files
        for old, new in changed_ranges(_GIT_LINE.findall(file.before or ""), _GIT_LINE.findall(file.after))
    )


def _needs_git_headers(patch: Patch) -> bool:
    """A plain diff applies in any folder, but it has no words for a move or for an empty file."""
    return any(file.origin or not (file.before or file.after) for file in patch.files)


def _git_header(file: FileChange, mode: str = "100644") -> str:
    operations = {
        Operation.CREATE: f"new file mode {mode}\n",
        Operation.CHANGE: "",
        Operation.MOVE: f"rename from {_quoted(file.old_path)}\nrename to {_quoted(file.path)}\n",
        Operation.DELETE: f"deleted file mode {mode}\n",
    }
    old, new = _quoted(f"a/{file.old_path}"), _quoted(f"b/{file.path}")
    return f"diff --git {old} {new}\n{operations[file.operation]}"


def _names(file: FileChange) -> str:
    old = "/dev/null" if file.before is None else _name(f"a/{file.old_path}")
    new = "/dev/null" if file.is_deletion else _name(f"b/{file.path}")
    return f"--- {old}\n+++ {new}\n"


def _name(path: str) -> str:
    """A tab ends a name that has spaces."""
    return path + "\t" if " " in path and _quoted(path) == path else _quoted(path)


def _quoted(path: str) -> str:
    if _NEEDS_QUOTING.search(path):
        return '"' + _NEEDS_QUOTING.sub(lambda match: f"\\{ord(match[0]):03o}", path) + '"'
    return path


def _hunks(before: str, after: str) -> Iterator[str]:
    old, new = _GIT_LINE.findall(before), _GIT_LINE.findall(after)
    groups: list[list[tuple[slice, slice]]] = []
    for change in changed_ranges(old, new):
        if groups and change[0].start - groups[-1][-1][0].stop <= 2 * _CONTEXT:
            groups[-1].append(change)
        else:
            groups.append([change])
    for group in groups:
        (first_old, first_new), (last_old, last_new) = group[0], group[-1]
        lead, trail = min(_CONTEXT, first_old.start), min(_CONTEXT, len(old) - last_old.stop)
        old_range = _range(first_old.start - lead, last_old.stop + trail)
        yield f"@@ -{old_range} +{_range(first_new.start - lead, last_new.stop + trail)} @@\n"
        done = first_old.start - lead
        for removed, added in group:
            yield from _marked(" ", old[done : removed.start])
            yield from _marked("-", old[removed])
            yield from _marked("+", new[added])
            done = removed.stop
        yield from _marked(" ", old[done : done + trail])


def _range(start: int, stop: int) -> str:
    return f"{start + 1 if stop > start else start},{stop - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + (line if line.endswith("\n") else line + "\n\\ No newline at end of file\n")
