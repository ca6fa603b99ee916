"""A command's TMPDIR. Programs make sockets below it, and the path of a socket may have only about 100 bytes."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from compileloop_lsp.system.pruning import remove

_PARENT = Path("/tmp")
_PREFIX = "compileloop-temp-"
_OURS = re.compile(rf"{_PREFIX}(\d{{1,9}})-\w{{8}}")
_LEFT_FOR_SECONDS = 3600  # its owner may live where we see no processes, as in a Flatpak


@contextmanager
def short_folder() -> Iterator[Path | None]:
    """A private and empty one, or None if there is no place for it."""
    folder = None
    with suppress(OSError):
        _clear_those_of_killed_runs(_PARENT)
        folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-", dir=_PARENT))
    try:
        yield folder
    finally:
        if folder:
            with suppress(OSError):
                remove(folder)


@cache
def _clear_those_of_killed_runs(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            name, status = _OURS.fullmatch(folder.name), folder.lstat()
            is_old = time.time() - status.st_mtime > _LEFT_FOR_SECONDS
            if name and is_old and status.st_uid == os.getuid() and not psutil.pid_exists(int(name[1])):
                remove(folder)
