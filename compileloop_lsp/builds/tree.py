"""Reads a project's folder into a snapshot."""

import hashlib
import os
import posixpath
import re
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path

from compileloop_lsp.builds.git import prefix_of
from compileloop_lsp.builds.inputs import Inputs
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.snapshot import File, Snapshot, digest_of
from compileloop_lsp.system.folders import cache_folder, state_folder
from compileloop_lsp.system.windows import long_path, once_released

MAX_FILES = 200_000
MAX_BYTES = 4 * 1024**3
MAX_SOURCE_BYTES = 16 * 1024**2
_KEPT_IN_MEMORY = 64 * 1024
_BUSY_SECONDS = 60
_MOST_BUSY_BYTES = 32 * 1024**2
_NEVER_INPUT = frozenset({".git", ".hg", ".svn", ".idea", ".gradle", ".venv", "__pycache__", "node_modules"})
_PACKAGED_MODULES = re.compile(r"(?:^|/)src/[^/]+/resources/(?:.*/)?node_modules$")
# A second write within one tick of the file system's clock leaves the same time stamps.
_CLOCK_TICK_NS = 2_000_000_000

Signature = tuple[int, ...]


def signature(status: os.stat_result) -> Signature:
    """Changes with the file, also when its modification time is set back."""
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_mode


def is_noise(name: str) -> bool:
    """Whether a file or folder of this name belongs to version control or an editor."""
    return name in _NEVER_INPUT or name.endswith((".swp", ".swx", "~")) or name.startswith(".#")


def _is_noise_at(path: str) -> bool:
    """Among the resources, `node_modules` is on the class path like any other folder."""
    return is_noise(file_name(path)) and not _PACKAGED_MODULES.search(path)


def folders_in(folder: Path) -> list[Path]:
    try:
        names = [entry.name for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
    return [folder / name for name in sorted(names) if not is_noise(name)]


@dataclass(frozen=True)
class _Entry:
    path: str
    status: os.stat_result
    linked: bool


class Tree:
    """Reads only the files that changed since the last time. Links are followed, so a copy holds none."""

    def __init__(self, root: Path, source_suffix: str, is_output: Callable[[Path], bool]) -> None:
        self._root = root
        self._source_suffix = source_suffix
        self._is_output = is_output
        self._known: dict[str, tuple[Signature, File]] = {}
        self._inputs = Inputs()
        self._lock = threading.Lock()
        self._ours = {long_path(cache_folder()), long_path(state_folder())}  # a project may hold them

    def is_input(self, path: str) -> bool:
        """Whether a change to this file, which may be new or gone, can change a build's result."""
        folders = (self._root / folder for folder in Path(path).parents[:-1])
        on_its_way = accumulate(path.split("/"), posixpath.join)
        is_left_out = any(map(_is_noise_at, on_its_way)) or any(map(self._is_output, folders))
        return not is_left_out and self._inputs.count(path)

    def read(self, outside: Iterable[str] = (), encoding: str = "utf-8") -> Snapshot:
        """`outside` names files and folders beyond the root that the build needs too."""
        with self._lock:
            entries = self._list(["", *outside])
            settled = time.time_ns() - _CLOCK_TICK_NS
            known, self._known = self._known, {}
            files = {}
            regular = [entry for entry in entries if stat.S_ISREG(entry.status.st_mode)]
            busy = _perhaps_being_written(regular)
            for entry in regular:
                is_held = entry.path in busy or self._is_always_held(entry)
                state = (*signature(entry.status), entry.linked, is_held)
                seen, file = known.get(entry.path, ((), None))
                if seen != state:
                    file = self._load(entry, _in_memory if is_held else _on_disk)
                if file:
                    files[entry.path] = file
                    if max(entry.status.st_mtime_ns, entry.status.st_ctime_ns) < settled:
                        self._known[entry.path] = state, file
            self._inputs.learn(files)
            for path in [path for path in files if not self._inputs.count(path)]:
                files[path] = replace(files[path], is_input=False, read=partial(_as_it_is, self._root / path))
        linked = frozenset(e.path for e in entries if e.linked and stat.S_ISDIR(e.status.st_mode))
        return Snapshot(files, encoding, linked, prefix=prefix_of(self._root))

    def _list(self, starts: Iterable[str]) -> list[_Entry]:
        entries, size = [], 0
        for start in starts:
            for entry in self._walk(start, linked=False, ancestors=frozenset()):
                entries.append(entry)
                size += entry.status.st_size
                if len(entries) > MAX_FILES or size > MAX_BYTES:
                    raise InfrastructureError(
                        f"{self._root} holds more than {MAX_FILES:,} files or {MAX_BYTES >> 30} GiB, too much to "
                        f"copy (reached at {entry.path}).",
                        remedy="Move large data out of the project, or open one module.",
                    )
        # An edit to a link's target would change the linked file too, which its copy would not show.
        targets = {os.path.realpath(self._root / entry.path) for entry in entries if entry.linked}
        if targets:
            entries = [replace(e, linked=e.linked or str(self._root / e.path) in targets) for e in entries]
        return entries

    def _walk(self, path: str, *, linked: bool, ancestors: frozenset[str]) -> Iterator[_Entry]:
        location = long_path(os.path.join(self._root, path))
        try:
            status = os.stat(location)
            if not stat.S_ISDIR(status.st_mode):
                yield _Entry(path, status, linked)
                return
            real = os.path.realpath(location)
            loops = real in ancestors or (linked and Path(long_path(self._root)).is_relative_to(real))
            if loops or real in self._ours or (path and self._is_output(Path(location))):
                return
            children = list(os.scandir(location))
        except OSError:  # a dangling link, a folder that we may not enter, or a file that has just gone
            return
        yield _Entry(path, status, linked)
        for child in children:
            below = f"{path}/{child.name}" if path else child.name
            if not _is_noise_at(below):
                yield from self._walk(
                    below, linked=linked or child.is_symlink(), ancestors=ancestors | {real}
                )

    def _is_always_held(self, entry: _Entry) -> bool:
        return entry.status.st_size <= _KEPT_IN_MEMORY or entry.path.endswith(self._source_suffix)

    def _load(self, entry: _Entry, read: Callable[[Path], File]) -> File | None:
        location = Path(long_path(self._root / entry.path))
        if entry.path.endswith(self._source_suffix) and entry.status.st_size > MAX_SOURCE_BYTES:
            raise InfrastructureError(
                f"{location} is larger than {MAX_SOURCE_BYTES >> 20} MiB, the limit for a source file.",
                remedy="Split it.",
            )
        try:
            file = read(location)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise InfrastructureError(
                f"Cannot read {location}: {error.strerror}.", remedy="Check its permissions."
            ) from error
        return replace(file, executable=bool(entry.status.st_mode & stat.S_IXUSR), linked=entry.linked)


def _perhaps_being_written(entries: Iterable[_Entry]) -> set[str]:
    """A running program's database never holds still until it is copied, so it is held in memory.

    After a checkout every file is young, so there is room only for the youngest.
    """
    since, room, paths = time.time() - _BUSY_SECONDS, _MOST_BUSY_BYTES, set()
    young = [entry for entry in entries if entry.status.st_mtime > since]
    for entry in sorted(young, key=lambda entry: entry.status.st_mtime, reverse=True):
        fits = _KEPT_IN_MEMORY < entry.status.st_size <= min(room, MAX_SOURCE_BYTES)
        if fits and "src" not in entry.path.split("/"):
            room -= entry.status.st_size
            paths.add(entry.path)
    return paths


def _in_memory(location: Path) -> File:
    return File.of(once_released(location.read_bytes))


def _on_disk(location: Path) -> File:
    with location.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return File(digest, partial(_read_again, location, digest))


def _as_it_is(location: Path) -> bytes:
    try:
        return Path(long_path(location)).read_bytes()
    except OSError:
        return b""


def _read_again(location: Path, digest: str) -> bytes:
    if digest_of(data := _as_it_is(location)) != digest:
        raise InfrastructureError(
            f"{location} changed while the project was being copied.",
            remedy="Stop the program that writes it, and try again.",
        )
    return data
