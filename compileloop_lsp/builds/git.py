"""The Git repository around a project: lent read-only to builds, and asked for the committed sources."""

import io
import os
import posixpath
import re
import shutil
import subprocess
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from compileloop_lsp.core.snapshot import File, Snapshot, digest_of
from compileloop_lsp.system.host import GIT_PLACES
from compileloop_lsp.system.programs import on_path

_LFS_POINTER = b"version https://git-lfs"
_CONFIG = "[core]\n\trepositoryformatversion = {}\n\tbare = false\n"


@dataclass(frozen=True)
class Repository:
    git_folder: Path
    depth: int  # how far the project lies below the repository's top

    @classmethod
    def around(cls, root: Path) -> Self | None:
        for depth, folder in enumerate([root, *root.parents]):
            marker = folder / ".git"
            if os.path.isfile(marker):  # a work tree or a submodule
                marker = folder / _first_line(marker).removeprefix("gitdir: ")
            if os.path.isfile(marker / "HEAD"):
                return cls(marker, depth)
        return None

    def lend_to(self, copy_root: Path) -> None:
        """Give a copy of the project a repository of its own, which only borrows the user's objects."""
        own = [copy_root, *copy_root.parents][self.depth] / ".git"
        common = (self.git_folder / _first_line(self.git_folder / "commondir")).resolve()
        (own / "objects" / "info").mkdir(parents=True)
        (own / "objects" / "info" / "alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
        # Not the user's config: its core.worktree would point a build's Git at their files.
        (own / "config").write_text(_config_like(common), encoding="ascii")
        (own / "refs").mkdir()
        for name in (name for name in ("refs", "reftable") if (common / name).is_dir()):
            shutil.copytree(
                common / name, own / name, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.lock")
            )
        for file in (
            self.git_folder / "HEAD",
            self.git_folder / "index",
            common / "packed-refs",
            common / "shallow",
        ):
            if file.is_file():
                shutil.copyfile(file, own / file.name)

    def give_to(self, copy_root: Path, store: Path) -> None:
        """Give a copy a repository that holds the current commit alone. `store` keeps it for the next copy."""
        at = _git(self.git_folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        clone = store / digest_of(at)[:16]
        if at and not clone.is_dir():
            shutil.rmtree(store, ignore_errors=True)
            unfinished = store / "unfinished"
            source = self.git_folder.resolve().as_uri()
            _git(self.git_folder, "clone", "--bare", "--depth=1", "--template=", source, str(unfinished))
            if _git(unfinished, f"--git-dir={unfinished}", "rev-parse", "--verify", "HEAD^{tree}"):
                (unfinished / "config").write_text(_config_like(unfinished), encoding="ascii")
                unfinished.rename(clone)
            else:
                clone.mkdir(parents=True)  # too large to clone in good time: builds go without
        if (clone / "HEAD").is_file():
            own = shutil.copytree(clone, [copy_root, *copy_root.parents][self.depth] / ".git")
            if (self.git_folder / "index").is_file():
                shutil.copyfile(self.git_folder / "index", own / "index")


class Head(NamedTuple):
    commit: bytes = b""
    branch: bytes = b""  # the commit again, if no branch is checked out


def head_of(root: Path) -> Head:
    found = (
        Repository.around(root) and _git(root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()
    )
    if not found:
        return Head()
    commit, branch = found[0], found[-1]
    return Head(commit, commit if branch == b"HEAD" else branch)


def committed(root: Path, snapshot: Snapshot, suffix: str, commit: str = "HEAD") -> Snapshot | None:
    """`snapshot` with its sources as the commit has them, or None outside a repository."""
    if not (blobs := _blobs(root, commit)):
        return None
    sources = {path: blob for path, blob in blobs.items() if path.endswith(suffix)}
    if (old := _read_blobs(root, sources, snapshot)) is None:
        return None
    others = {path: file for path, file in snapshot.files.items() if not path.endswith(suffix)}
    return replace(snapshot, files=others | old)


def with_files_of(root: Path, commit: str, snapshot: Snapshot, paths: Collection[str]) -> Snapshot:
    """`snapshot` with these files as the commit has them, as far as it does. None lies outside the project."""
    blobs = {path: blob for path, blob in _blobs(root, commit).items() if path in paths}
    return replace(snapshot, files={**snapshot.files, **(_read_blobs(root, blobs, snapshot) or {})})


def _blobs(root: Path, commit: str) -> dict[str, bytes]:
    listing = _git(root, "ls-tree", "-r", "-z", commit) if Repository.around(root) else b""
    rows = (row.partition(b"\t") for row in listing.split(b"\0"))
    return {os.fsdecode(path): about.split()[2] for about, _, path in rows if about.startswith(b"100")}


def commit_named(root: Path, name: str) -> str | None:
    found = Repository.around(root) and _git(
        root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"
    )
    return found.decode().strip() if found else None


def prefix_of(root: Path) -> str:
    """The path of the project in its repository, with a final slash. Empty at the top, or outside one."""
    depth = repository.depth if (repository := Repository.around(root)) else 0
    return "".join(f"{part}/" for part in root.parts[len(root.parts) - depth :])


def as_of(root: Path, snapshot: Snapshot, commit: str, is_input: Callable[[str], bool]) -> Snapshot | None:
    """The whole project at a commit. What Git ignores, and what lies behind links and submodules, stays as it is."""
    top, blobs, opaque = "/" + prefix_of(root), {}, []
    for row in filter(None, _git(root, "ls-tree", "-r", "-z", "--full-tree", commit).split(b"\0")):
        about, _, name = row.partition(b"\t")
        path = posixpath.relpath("/" + os.fsdecode(name), top)
        if not about.startswith(b"100"):
            opaque.append(f"{path}/")
        elif path in snapshot.files or (not path.startswith("../") and is_input(path)):
            blobs[path] = about.split()[2]
    if not blobs or (files := _read_blobs(root, blobs, snapshot)) is None:
        return None
    new = [path for path in snapshot.files if path not in files]
    kept = {path for path in new if f"{path}/".startswith((*opaque, "../"))}
    asked = b"".join(os.fsencode(f"./{path}") + b"\0" for path in new if path not in kept)
    ignored = _git(root, "check-ignore", "-z", "--stdin", given=asked).split(b"\0")
    kept.update(os.fsdecode(path).removeprefix("./") for path in ignored if path)
    return replace(snapshot, files=files | {path: snapshot.files[path] for path in kept})


def _read_blobs(root: Path, blobs: Mapping[str, bytes], now: Snapshot) -> dict[str, File] | None:
    wanted = b"".join(blob + b"\n" for blob in blobs.values())
    contents, files = io.BytesIO(_git(root, "cat-file", "--batch", given=wanted)), {}
    for path in blobs:
        header = contents.readline().split()
        if len(header) != 3:
            return None
        data, file = contents.read(int(header[2])), now.files.get(path)
        contents.readline()
        if file and digest_of(data) != file.digest:
            data = _as_checked_out(data, file.read())
        old = File.of(data)
        if file and (old.digest == file.digest or data.startswith(_LFS_POINTER)):
            files[path] = file
        else:
            files[path] = replace(file, digest=old.digest, read=old.read) if file else old
    return files


def _as_checked_out(blob: bytes, on_disk: bytes) -> bytes:
    """Git may write CRLF, and fill in `$Id$`. Neither is a change of the user's."""
    if b"\r" not in blob and b"\r\n" in on_disk:
        blob = blob.replace(b"\n", b"\r\n")
    ident = re.search(rb"\$Id: [0-9a-f]+ \$", on_disk)
    return blob.replace(b"$Id$", ident[0]) if ident else blob


def _git(root: Path, *arguments: str, given: bytes = b"") -> bytes:
    git = on_path("git")
    if not git:
        return b""
    environment = {name: value for name, value in os.environ.items() if name not in GIT_PLACES}
    try:
        return subprocess.run(
            [git, *arguments],
            cwd=root,
            input=given,
            env={**environment, "GIT_NO_LAZY_FETCH": "1"},
            capture_output=True,
            timeout=20,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return b""


def _config_like(git_folder: Path) -> str:
    """A configuration that says only how that repository names its objects and keeps its references."""
    with suppress(OSError):
        text = (git_folder / "config").read_text(encoding="ascii", errors="replace")
        if found := re.findall(r"(?im)^\s*(objectformat\s*=\s*sha256|refstorage\s*=\s*reftable)", text):
            return _CONFIG.format(1) + "[extensions]\n" + "".join(f"\t{line}\n" for line in found)
    return _CONFIG.format(0)


def _first_line(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes().partition(b"\n")[0].strip())
    except OSError:
        return ""
