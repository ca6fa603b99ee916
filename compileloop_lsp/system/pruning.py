"""Deletes what is ours, and clears the cache of what has not been used for long."""

import os
import re
import shutil
import stat
import time
from contextlib import suppress
from pathlib import Path

from compileloop_lsp.system.folders import cache_folder
from compileloop_lsp.system.windows import IS_WINDOWS, long_path, once_released

DAY = 24 * 3600
_KEPT_DAYS = 30
_PRUNED = (
    *("jvm/*", "gradle/*", "pytest-*", "tmp*", "bytecode/*", "classes/*"),
    *("descriptions/*", "effects/*", "tests/*", "turns/*", "shown/*/*"),
)
_LEFTOVER = re.compile(r".*\.tmp|tmp\w{8}")  # of a killed run
_JUNCTION = 0xA0000003


def is_folder(path: str | Path) -> bool:
    """A real one: neither a link nor, on Windows, a junction."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION


def remove(path: Path) -> None:
    """Delete a file or folder of ours, without following links, even if a build made it read-only."""

    def attempt() -> None:
        try:
            _remove(path)
        except PermissionError:
            _unlock(path)
            _remove(path)

    path = Path(long_path(path))
    once_released(attempt)


def prune_helpers() -> None:
    """What was made for JDKs, versions and projects long gone. Mirrors and results have limits of their own."""
    for pattern in _PRUNED:
        for path in cache_folder().glob(pattern):
            with suppress(OSError):
                status = path.lstat()
                is_leftover = _LEFTOVER.fullmatch(path.name)
                unused_days = (time.time() - max(status.st_atime, status.st_mtime)) / DAY
                if unused_days > (1 if is_leftover else _KEPT_DAYS):
                    remove(path)


def _remove(path: Path) -> None:
    if is_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _unlock(path: Path) -> None:
    if is_folder(path):
        path.chmod(stat.S_IRWXU)
        for child in path.iterdir():
            _unlock(child)
    elif IS_WINDOWS and path.is_file() and not path.is_symlink():
        path.chmod(stat.S_IRWXU)
