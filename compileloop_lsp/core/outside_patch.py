"""Applies a patch from anywhere to a snapshot, as `git apply` would to the files. It is not trusted."""

import posixpath
import re
from dataclasses import replace

from compileloop_lsp.core.errors import DiffError
from compileloop_lsp.core.hunks import apply_hunks
from compileloop_lsp.core.paths import path_violations
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.core.unified_diff import Extra, FileDiff, parse_diff

_UNSUPPORTED = (Extra.LINK, Extra.SUBMODULE, Extra.BINARY)
# What `git format-patch`, `git show` and `git log -p` put around a diff.
_COMMIT = re.compile(r"^(?:From|commit) [0-9a-f]{40}.*\n", re.MULTILINE)
_FIRST_FILE = re.compile(r"^(?:diff |--- .*\n\+\+\+ )", re.MULTILINE)
_SIGNATURE = re.compile(r"^-- \r?\n\d[^\n]*\s*\Z", re.MULTILINE)
_GIT_FOLDER = re.compile(r"(?:^|/)(?:\.git|git~\d)(?:/|$)", re.IGNORECASE)


def apply_patch(snapshot: Snapshot, patch: bytes, prefix: str = "") -> tuple[Snapshot, list[str]]:
    """The result, and the files that it changes outside the project, whose path in its repository is `prefix`.

    Raises DiffError.
    """
    files, outside = dict(snapshot.files), []
    for diffs in _commits(_text(patch.removeprefix(b"\xef\xbb\xbf"))):
        outside += _apply_commit(diffs, files, snapshot, prefix)
    return replace(snapshot, files=files, altered=True), outside


def _apply_commit(
    diffs: list[FileDiff], files: dict[str, File], snapshot: Snapshot, prefix: str
) -> list[str]:
    """Changes `files`, and gives the paths outside the project."""
    top = prefix if prefix and _starts_at_top(diffs, prefix, files) else ""
    earlier = dict(files)  # two files may swap their names
    vacated = {diff.old_path for diff in diffs if diff.old_path != diff.new_path}
    written, outside = set[str](), []
    for diff in diffs:
        _refuse_unsafe(diff)
        _refuse_unclear_folder(diff, earlier, prefix)
        old, new = _own_path(diff.old_path, top, files), _own_path(diff.new_path, top, files)
        if not old and not new:
            outside.append(diff.path)
            continue
        source = (files if old == new else earlier).get(old)
        if diff.old_path and not source:
            raise DiffError(f"{diff.old_path}: there is no such file in the project")
        result = _changed(source or File.of(b""), diff)
        if old != new and old not in written and Extra.COPY not in diff.extras:
            files.pop(old, None)
        if new:
            if new != old and diff.new_path not in vacated:
                _refuse_clash(new, files, snapshot)
            files[new] = result
            written.add(new)
    return outside


def _own_path(path: str | None, top: str, files: dict[str, File]) -> str:
    """From the project's folder. Empty for none, or one outside: there, only what the build reads has come along."""
    if not path:
        return ""
    own = posixpath.relpath(f"/{path}", f"/{top}") if top else path
    return "" if own.startswith("../") and own not in files else own


def _commits(text: str) -> list[list[FileDiff]]:
    first, *commits = _COMMIT.split(text)
    if first.strip() or not commits:
        return [parse_diff(text, exact=True)]
    starts = [(commit, _FIRST_FILE.search(commit)) for commit in commits]
    return [parse_diff(_SIGNATURE.sub("", c[start.start() :]), exact=True) for c, start in starts if start]


def _starts_at_top(diffs: list[FileDiff], prefix: str, files: dict[str, File]) -> bool:
    """Git's paths do, unless it was given `--relative`."""
    if any(diff.path.startswith(prefix) and diff.path not in files for diff in diffs):
        return True
    return any(diff.is_from_git for diff in diffs) and not any(diff.old_path in files for diff in diffs)


def _changed(file: File, diff: FileDiff) -> File:
    if file.linked:
        raise DiffError(f"{diff.path}: it is also reached through a symbolic link")
    text = apply_hunks(diff.path, _text(file.read()), diff.hunks, exact=True)
    if diff.new_path is None and diff.hunks and text:
        raise DiffError(f"{diff.path}: the patch deletes it, but it has more lines than the patch shows")
    executable = file.executable if diff.executable is None else diff.executable
    return replace(file.with_data(text.encode("utf-8", "surrogateescape")), executable=executable)


def _refuse_unsafe(diff: FileDiff) -> None:
    for path in filter(None, (diff.old_path, diff.new_path)):
        if _GIT_FOLDER.search(path):
            raise DiffError(f"{path}: Git's own files are refused")
        # Unlike a repair, it may change hidden files such as .mvn/maven.config.
        if reasons := path_violations(re.sub(r"(^|/)\.(?=[^./])", r"\1_", path)):
            raise DiffError(f"{path}: {reasons[0]}")
    if extra := next((extra for extra in diff.extras if extra in _UNSUPPORTED), None):
        raise DiffError(
            f"{diff.path}: a patch with {extra} can only be verified once it is in the working tree"
        )


def _refuse_unclear_folder(diff: FileDiff, files: dict[str, File], prefix: str) -> None:
    """Git would drop the first folder. A test that is put in the wrong place never runs, and so never fails."""
    folder = "".join(diff.path.partition("/")[:2])
    is_unclear = diff.may_have_prefix and folder.endswith("/")
    if is_unclear and not any(path.startswith(folder) for path in (prefix, *files)):
        raise DiffError(
            f"{diff.path}: {folder} may be a new folder, or only a prefix. Write `+++ b/` and the file's path"
        )


def _refuse_clash(path: str, files: dict[str, File], snapshot: Snapshot) -> None:
    if any(path.startswith(f"{folder}/") for folder in snapshot.linked_folders):
        raise DiffError(f"{path}: it lies behind a symbolic link")
    own = f"{path.lower()}/"
    for other in files:
        if own.startswith(theirs := f"{other.lower()}/") or theirs.startswith(own):
            raise DiffError(f"{path}: the patch creates it, but {other} exists")


def _text(data: bytes) -> str:
    """Whatever the encoding, the bytes come back unchanged."""
    return data.decode("utf-8", "surrogateescape")
