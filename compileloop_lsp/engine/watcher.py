"""Watches the disk, which Neovim will not do for a server."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from watchfiles import awatch

from compileloop_lsp.core.snapshot import Snapshot


async def watch(
    root: Path, folders: Sequence[Path], changed: Callable[[set[str]], None], *, deep: bool
) -> None:
    """Report the paths, relative to `root`, that change in `folders`. Runs until cancelled."""
    for polling in (None, True):  # polling, once the system has no more watches to give
        with suppress(OSError, RuntimeError):
            async for changes in awatch(
                *folders,
                watch_filter=None,
                recursive=deep,
                force_polling=polling,
                poll_delay_ms=2000,
                step=100,
                ignore_permission_denied=True,
            ):
                changed({_relative(location, root) for _, location in changes})


def folders_outside(root: Path, snapshot: Snapshot) -> list[Path]:
    """Those that hold what the build needs from beyond `root`, such as a parent pom."""
    return sorted({(root / path).parent.resolve() for path in snapshot.files if path.startswith("../")})


def _relative(location: str, root: Path) -> str:
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        location = os.path.relpath(location, root)
    return Path(location).as_posix()
