"""Renders a patch as a unified diff."""

import re
from collections.abc import Iterator

from compileloop_lsp.core.patch import Patch, changed_ranges
from compileloop_lsp.core.snapshot import Snapshot

_CONTEXT = 3
_GIT_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NEEDS_QUOTING = re.compile(r'["\\\x00-\x1f]')


def readable_diff(patch: Patch) -> str:
    """The diff as text, for people and models."""
    return "".join(
        _header(change.path, new=change.before is None) + "".join(_hunks(change.before or "", change.after))
        for change in patch.changes
    )


def git_diff(patch: Patch, before: Snapshot) -> bytes:
    """The diff of the files' own bytes, whatever their encoding, for `git apply`.

    It has no `diff --git` lines: with them, Git takes paths from the top of the repository and
    silently skips the patch of a project that lies in a subfolder.
    """
    after = patch.apply(before)
    parts = []
    for path in patch.paths:
        old = before.files[path].read() if path in before.files else b""
        hunks = _hunks(old.decode("latin-1"), after.files[path].read().decode("latin-1"))
        parts.append(_header(path, new=path not in before.files).encode("utf-8", "surrogateescape"))
        parts.append("".join(hunks).encode("latin-1"))
    return b"".join(parts)


def changed_line_count(patch: Patch) -> int:
    return sum(
        old.stop - old.start + new.stop - new.start
        for change in patch.changes
        for old, new in changed_ranges(
            _GIT_LINE.findall(change.before or ""), _GIT_LINE.findall(change.after)
        )
    )


def _header(path: str, *, new: bool) -> str:
    return f"--- {'/dev/null' if new else _name('a/' + path)}\n+++ {_name('b/' + path)}\n"


def _name(path: str) -> str:
    if _NEEDS_QUOTING.search(path):
        return '"' + _NEEDS_QUOTING.sub(lambda match: f"\\{ord(match[0]):03o}", path) + '"'
    return path + "\t" if " " in path else path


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
