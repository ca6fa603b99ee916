"""Private copies of a project, in which builds run."""

import hashlib
import itertools
import json
import os
import posixpath
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from compileloop_lsp.builds.git import Repository
from compileloop_lsp.builds.tree import signature
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.system.folders import cache_folder, cannot_write, make_private, project_key
from compileloop_lsp.system.pruning import DAY, is_folder, prune_helpers, remove
from compileloop_lsp.system.shield import in_thread
from compileloop_lsp.system.transfer import read_inventory
from compileloop_lsp.system.windows import long_path

_KEPT_FOR_SECONDS = 14 * DAY
_KEPT_AT_MOST = 40
# A file with so old an access time counts as unread, so a build that watches for reads need not touch it.
_UNREAD_NS = 10**17


class MirrorPool:
    """Hands out numbered slots under a file lock, so that editors and command lines can share a project."""

    def __init__(self, root: Path, *, travels: bool = False, series: str = "") -> None:
        """A copy that `travels` is built on another disk, so it can borrow nothing from this one.

        A `series` has slots of its own, so that its one user gets the same path each time.
        """
        self._series = series
        self._root = root
        self._travels = travels
        self._pruned = False

    @asynccontextmanager
    async def checkout(self, snapshot: Snapshot) -> AsyncIterator[Path]:
        """The root of a copy that holds exactly `snapshot`, and so no output of an earlier build."""
        slot, lock = self._claim()
        try:
            yield await in_thread(lambda: self._fill(slot, snapshot))
        finally:
            with suppress(OSError):
                if is_folder(slot):
                    remove(slot / "scratch")  # reports hold all that the tests printed
            lock.release()

    def _claim(self) -> tuple[Path, FileLock]:
        folder = make_private(cache_folder() / "mirrors")
        for number in itertools.count():
            slot = folder / f"{project_key(self._root)}-{self._series}{number}"
            if lock := _try_lock(slot):
                return slot, lock
        raise AssertionError("unreachable")

    def _fill(self, slot: Path, snapshot: Snapshot) -> Path:
        repository = Repository.around(self._root)
        depth = max(snapshot.depth, repository.depth if repository else 0)
        # Real folder names only where the build may refer to them: not every tool copes with odd ones.
        names = self._root.parts[len(self._root.parts) - depth :]
        top = slot / "copy" / ("project" if depth or not _is_plain(self._root.name) else self._root.name)
        root = top.joinpath(*names)
        try:
            try:
                _sync(slot, root, snapshot)
            except OSError:  # whatever a build or a crash has done to the copy, a new one is free of it
                remove(slot)
                _sync(slot, root, snapshot)
            if repository and self._travels:
                repository.give_to(root, slot / "commit")
            elif repository:
                repository.lend_to(root)
        except OSError as error:
            with suppress(OSError):
                remove(slot)  # half a copy would only keep the disk full
            raise cannot_write(slot, error) from error
        if not self._pruned:
            self._pruned = True
            _prune(slot.parent)
            prune_helpers()
        return root


def scratch_folder(root: Path) -> Path:
    """An empty folder beside the copy at `root`, for as long as that is checked out."""
    folder = slot_of(root) / "scratch"
    try:
        remove(folder)
        folder.mkdir()
    except OSError as error:
        raise cannot_write(folder, error) from error
    return folder


def slot_of(root: Path) -> Path:
    mirrors = cache_folder() / "mirrors"
    return mirrors / root.relative_to(mirrors).parts[0]


def top_of(root: Path) -> Path:
    """The folder that holds the copy at `root`, with all that came along from around the project."""
    return slot_of(root) / "copy"


def inventory_of(root: Path) -> tuple[Path, Path]:
    """What a container must list, and where, for `rewritten_in` to know what a build did in there."""
    return top_of(root), slot_of(root) / "scratch" / "inventory"


def rewritten_in(root: Path, snapshot: Snapshot) -> frozenset[str]:
    """The files of `snapshot` that its copy at `root` has lost, or holds with other bytes."""
    top, listing = inventory_of(root)
    if digests := read_inventory(listing):
        below = root.relative_to(top).as_posix()
        return frozenset(
            path
            for path, file in snapshot.files.items()
            if digests.get(posixpath.normpath(f"{below}/{path}")) != file.digest
        )
    written = _read_manifest(slot_of(root) / "manifest.json")

    def is_intact(location: str, file: File) -> bool:
        with suppress(OSError):
            if written.get(location) == _state(file, location):
                return True
            if os.path.isfile(location):
                with open(location, "rb") as stream:
                    return hashlib.file_digest(stream, "sha256").hexdigest() == file.digest
        return False

    files = snapshot.files.items()
    return frozenset(path for path, file in files if not is_intact(_location(root, path), file))


def _sync(slot: Path, root: Path, snapshot: Snapshot) -> None:
    copy, manifest = Path(long_path(slot / "copy")), slot / "manifest.json"
    wanted = {_location(root, path): file for path, file in snapshot.files.items()}
    inside = os.path.join(copy, "")
    if not all(location.startswith(inside) for location in wanted):
        raise InfrastructureError("A path of the project leads outside its private copy.")
    folders = _folders_of(wanted)
    for folder in (slot, copy):
        if not is_folder(folder):
            remove(folder)
            folder.mkdir()
    written = _read_manifest(manifest)
    remove(manifest)
    kept = {}
    for entry in _entries(str(copy), folders):
        # Builds rewrite sources too, so a file stays only if it is just as we left it.
        if file := wanted.get(entry.path):
            state = _state(file, entry.path)
            if written.get(entry.path) == state:
                kept[entry.path] = state
                continue
        remove(Path(entry.path))
    root.mkdir(parents=True, exist_ok=True)  # only now that no link is left to lead elsewhere
    for location in wanted.keys() - kept.keys():
        file, target = wanted[location], Path(location)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(file.read())
        if file.executable:
            target.chmod(0o755)
        os.utime(target, ns=(_UNREAD_NS, target.stat().st_mtime_ns))
        kept[location] = _state(file, location)
    manifest.write_text(json.dumps(kept), encoding="ascii")


def _state(file: File, location: str) -> list[object]:
    return [file.digest, file.executable, *signature(os.lstat(location))]


def _location(root: Path, path: str) -> str:
    return long_path(os.path.normpath(os.path.join(root, path)))


def _folders_of(locations: Iterable[str]) -> set[str]:
    folders = set[str]()
    for folder in map(os.path.dirname, locations):
        while folder not in folders:
            folders.add(folder)
            folder = os.path.dirname(folder)
    return folders


def _entries(folder: str, descend_into: set[str]) -> Iterator[os.DirEntry[str]]:
    for entry in list(os.scandir(folder)):
        if entry.path in descend_into and is_folder(entry.path):
            yield from _entries(entry.path, descend_into)
        else:
            yield entry


def _read_manifest(manifest: Path) -> dict[str, object]:
    try:
        return dict(json.loads(manifest.read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError):
        return {}  # everything is written anew


def _is_plain(name: str) -> bool:
    return name.isascii() and name.replace("-", "").replace("_", "").replace(".", "").isalnum()


def _try_lock(slot: Path) -> FileLock | None:
    file = slot.with_name(slot.name + ".lock")
    if file.is_symlink() or file.is_dir():
        return None
    lock = FileLock(file, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    except OSError as error:
        raise cannot_write(slot.parent, error) from error
    return lock


def _prune(mirrors: Path) -> None:
    slots = []
    for slot in filter(is_folder, mirrors.iterdir()):
        with suppress(OSError):  # another process may be pruning too
            slots.append((slot.stat().st_mtime, slot))
    for rank, (used, slot) in enumerate(sorted(slots, reverse=True)):
        is_spare = rank >= _KEPT_AT_MOST or time.time() - used > _KEPT_FOR_SECONDS
        with suppress(OSError, InfrastructureError):
            if is_spare and (lock := _try_lock(slot)):
                try:
                    remove(slot)
                finally:
                    lock.release()
