"""Tests of one project take turns, also across processes, because they may use ports and databases.

Whoever wants a turn puts a ticket into a folder, and keeps it locked. So the ticket of a process that died is void.
"""

import os
import re
import secrets
import time
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import Self

import psutil
from filelock import FileLock, Timeout

from compileloop_lsp.system.folders import cache_folder, cannot_write, make_private, project_key

POLL_SECONDS = 0.02
_END_OF_TIME = 10**19
_TICKET = re.compile(r"\d-\d{20}-\d+-\w+")  # rank, place, process


class Rank(IntEnum):
    """The lowest goes first."""

    UNDISTURBED = 0  # a build that has begun, and that pauses have spoilt too often
    TESTS = 1  # in a confined worker, which reaches no database
    ASKED = 2
    FOREGROUND = 3  # wants no turn, only the processor
    BACKGROUND = 4


class Ticket:
    def __init__(self, root: Path, rank: Rank) -> None:
        self.rank = rank
        self._folder = make_private(make_private(cache_folder() / "turns") / project_key(root))
        self._place, self._has_begun = _END_OF_TIME + time.time_ns(), False
        self._turn = FileLock(self._folder / "turn", thread_local=False)
        self._own = self._new_lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.give_way()
        _discard(self._own)

    def raise_to(self, rank: Rank) -> None:
        if rank < self.rank:
            self.rank = rank
            self._renew()

    def take(self) -> bool:
        """The turn, if it is free and nobody is ahead."""
        if self._first_ahead() or not _acquire(self._turn):
            return False
        if not self._has_begun:  # within a rank, what began last ends first
            self._place, self._has_begun = _END_OF_TIME - time.time_ns(), True
            self._renew()
        return True

    def give_way(self) -> None:
        self._turn.release()

    @property
    def is_outranked(self) -> bool:
        ahead = self._first_ahead()
        return ahead is not None and int(ahead[0]) < self.rank

    def _renew(self) -> None:
        older, self._own = self._own, self._new_lock()
        _discard(older)

    def _new_lock(self) -> FileLock:
        name = f"{self.rank}-{self._place:020}-{os.getpid()}-{secrets.token_hex(4)}"
        lock = FileLock(self._folder / name, thread_local=False)
        while not _acquire(lock):  # another process is testing it
            time.sleep(0.001)
        return lock

    def _first_ahead(self) -> str | None:
        own = Path(self._own.lock_file).name
        try:
            names = os.listdir(self._folder)
        except OSError:  # the cache may be deleted at any time
            return None
        ahead = sorted(name for name in names if _TICKET.fullmatch(name) and name < own)
        return next((name for name in ahead if _is_held(self._folder / name)), None)


def _is_held(file: Path) -> bool:
    lock = FileLock(file, thread_local=False)
    if not _acquire(lock):
        return True
    lock.release()
    if not psutil.pid_exists(int(file.name.split("-")[2])):  # else it may be about to be locked
        _discard(lock)
    return False


def _discard(lock: FileLock) -> None:
    lock.release()
    with suppress(OSError):
        os.unlink(lock.lock_file)


def _acquire(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    except OSError as error:
        raise cannot_write(Path(lock.lock_file), error) from error
    return True
