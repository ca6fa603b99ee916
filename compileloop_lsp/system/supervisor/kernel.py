"""Landlock and seccomp. Neither needs a privilege; both bind the calling thread and all that it starts."""

import ctypes
import errno
import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress

from .calls import CALLS, OPENS_FOR_WRITING

_NO_NEW_PRIVILEGES, _CHILD_SUBREAPER = 38, 36
_LANDLOCK_CREATE, _LANDLOCK_ADD, _LANDLOCK_RESTRICT = 444, 445, 446
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_CHANGE_FOLDER = 0b11_1111_1111 << 4  # remove, make and move entries of every kind

# The audit number of the architecture, the number of seccomp(2), and its column in `CALLS`.
_MACHINES = {"x86_64": (0xC000003E, 317, 0), "aarch64": (0xC00000B7, 277, 1)}
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_NEW_LISTENER, _WAIT_UNINTERRUPTED = 1 << 3, 1 << 5
# io_uring_setup and openat2 would go round the calls that we check. Programs do without them.
_WITHHELD = (425, 437)
_RECEIVE, _SEND, _GO_ON = 0xC0502100, 0xC0182101, 1
_REQUEST = struct.Struct("QIIiIQ6Q")

_libc = ctypes.CDLL(None, use_errno=True)


def adopt_orphans() -> None:
    """So that every process of the command stays our descendant, whose memory we may read."""
    _call("prctl", _CHILD_SUBREAPER, 1, 0, 0, 0)


def allow_writes_only_to(paths: Iterable[str]) -> None:
    """Raises OSError without Landlock 2, before which no file could be moved between folders."""
    version = _call("syscall", _LANDLOCK_CREATE, 0, 0, 1)
    if version < 2:
        raise OSError(errno.ENOSYS, "Landlock is too old")
    of_files = _WRITE_FILE | (_TRUNCATE if version > 2 else 0)
    rules = _call("syscall", _LANDLOCK_CREATE, struct.pack("Q", of_files | _CHANGE_FOLDER), 8, 0)
    for path in paths:
        with suppress(OSError):
            rights = of_files | (_CHANGE_FOLDER if os.path.isdir(path) else 0)
            handle = os.open(path, os.O_PATH)
            _call("syscall", _LANDLOCK_ADD, rules, 1, struct.pack("=Qi", rights, handle), 0)
            os.close(handle)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", _LANDLOCK_RESTRICT, rules, 0)


class Requests:
    """Makes each call in `CALLS` wait for our answer. Raises OSError where seccomp cannot."""

    def __init__(self, *, only_watch: bool) -> None:
        if (machine := os.uname().machine) not in _MACHINES:
            raise OSError(errno.ENOSYS, f"the system calls of {machine} are not known")
        architecture, seccomp, column = _MACHINES[machine]
        self._names = {number: name for name, call in CALLS.items() if (number := call[:2][column])}
        steps = [
            struct.pack("HBBI", *step) for step in self._filter(architecture, () if only_watch else _WITHHELD)
        ]
        code = ctypes.create_string_buffer(b"".join(steps))
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        try:
            self._listener = _call("syscall", seccomp, 1, _NEW_LISTENER | _WAIT_UNINTERRUPTED, program)
        except OSError:  # before Linux 5.19
            self._listener = _call("syscall", seccomp, 1, _NEW_LISTENER, program)

    def receive(self) -> tuple[int, int, str, list[int]]:
        """The request's id, the thread, the call and its arguments. Raises OSError if the thread has gone."""
        request = ctypes.create_string_buffer(_REQUEST.size)
        _call("ioctl", self._listener, _RECEIVE, request)
        ticket, thread, _, number, _, _, *arguments = _REQUEST.unpack(request.raw)
        return ticket, thread, self._names[number], arguments

    def answer(self, ticket: int, error: int) -> None:
        """Lets the call go on, or fail with `error`."""
        _call("ioctl", self._listener, _SEND, struct.pack("QqiI", ticket, 0, -error, 0 if error else _GO_ON))

    def _filter(self, architecture: int, withheld: Iterable[int]) -> Iterator[tuple[int, int, int, int]]:
        allow, ask = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _ASK)
        yield from ((_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), allow, (_LOAD, 0, 0, 0))
        for number in withheld:
            yield from ((_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _FAIL | errno.ENOSYS))
        # Reading files and talking on a connection are most of what a build does, and never wait for us.
        only_if = {"open": (1, OPENS_FOR_WRITING), "openat": (2, OPENS_FOR_WRITING), "sendto": (5, 0xFFFF)}
        for number, name in self._names.items():
            steps = [ask]
            if name in only_if:
                argument, bits = only_if[name]
                steps = [(_LOAD, 0, 0, 16 + 8 * argument), (_IF_ANY_BIT, 0, 1, bits), ask, allow]
            yield from ((_IF_EQUAL, 0, len(steps), number), *steps)
        yield allow


def _call(function: str, *arguments: object) -> int:
    result = getattr(_libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)
