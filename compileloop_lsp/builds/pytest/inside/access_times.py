"""Finds the files that child processes and compiled libraries read, which no audit hook hears of."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

_LONG_AGO_NS = 631_152_000 * 10**9


class AccessTimes:
    """They are set back at the start, and have moved on once a file was read."""

    def __init__(self, root: str, scratch: str) -> None:
        self._files: list[str] = []
        for folder, folders, names in os.walk(root):
            folders[:] = (name for name in folders if name != ".git")
            self._files += (os.path.join(folder, name) for name in names if not name.endswith(".py"))
        probe = os.path.join(scratch, "__main__.py")
        try:
            for file in (*self.read(), probe):
                os.utime(file, ns=(_LONG_AGO_NS, os.stat(file).st_mtime_ns))
            with open(probe, "rb") as stream:
                stream.read()
            self.are_kept = _was_read(probe)
        except OSError:
            self.are_kept = False

    def read(self) -> list[str]:
        return list(filter(_was_read, self._files))


def _was_read(file: str) -> bool:
    with suppress(OSError):
        status = os.lstat(file)  # a link may lead out of the copy
        return stat.S_ISREG(status.st_mode) and status.st_atime_ns > _LONG_AGO_NS
    return False
