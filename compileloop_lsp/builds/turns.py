"""Tests of one project take turns, also across processes, because they may use ports and databases."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from compileloop_lsp.system.folders import cache_folder, cannot_write, make_private, project_key

_POLL_SECONDS = 0.02


@asynccontextmanager
async def turn(root: Path, progress: Callable[[str], None]) -> AsyncIterator[None]:
    lock = FileLock(make_private(cache_folder() / "turns") / f"{project_key(root)}.lock", thread_local=False)
    if not _acquire(lock):
        progress("waiting for another CompileLoop to finish its build")
        while not _acquire(lock):
            await asyncio.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


def _acquire(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    except OSError as error:
        raise cannot_write(Path(lock.lock_file), error) from error
    return True
