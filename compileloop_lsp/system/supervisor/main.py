"""Starts the command under Landlock and seccomp, answers its calls, and ends as it ends."""

import fcntl
import json
import os
import signal
import sys
from _thread import allocate_lock, start_new_thread
from contextlib import suppress

from . import kernel
from .calls import Call
from .rules import Rules


def main() -> None:
    """The arguments are descriptors: of the job, of the journal, and of a pipe that tells why nothing started."""
    given, journal, failure = map(int, sys.argv[1:])
    with open(given, "rb") as stream:
        job = json.load(stream)
    for descriptor in (journal, failure):
        os.set_inheritable(descriptor, False)
    fcntl.fcntl(journal, fcntl.F_SETFL, os.O_APPEND)  # its reader writes to it too
    started: list[tuple[int, kernel.Requests | None]] = []
    starting = allocate_lock()

    def start() -> None:  # in a thread of its own, which alone is bound
        try:
            started.append(_start(job))
        except (OSError, ValueError) as error:
            os.write(failure, str(getattr(error, "strerror", error)).encode())
        finally:
            starting.release()

    kernel.adopt_orphans()
    starting.acquire()
    start_new_thread(start, ())
    starting.acquire()
    if not started:
        os._exit(127)
    for descriptor in (failure, 0, 1):  # their other ends must see the command close them
        os.close(descriptor)
    command, requests = started[0]
    if requests:
        start_new_thread(_serve, (requests, Rules(job, journal, only_watch="watch" in job["means"])))
    _end_with(command)


def _start(job: dict[str, list[str]]) -> tuple[int, kernel.Requests | None]:
    if "landlock" in job["means"]:
        kernel.allow_writes_only_to(job["landlock"])
    requests = kernel.Requests(only_watch="watch" in job["means"]) if "seccomp" in job["means"] else None
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    process = os.posix_spawnp(job["command"][0], job["command"], os.environ, setsigdef=ignored_by_python)
    return process, requests


def _serve(requests: kernel.Requests, rules: Rules) -> None:
    try:
        while True:
            with suppress(OSError):  # the caller has gone meanwhile
                ticket, thread, name, arguments = requests.receive()
                requests.answer(ticket, rules.error_for(Call(thread, name, arguments)))
    except BaseException as error:  # the command would wait for ever
        sys.excepthook(type(error), error, error.__traceback__)
        os._exit(126)


def _end_with(command: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    while (ended := os.wait())[0] != command:
        continue
    status = os.waitstatus_to_exitcode(ended[1])
    if -status in (signal.SIGKILL, signal.SIGTERM):
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)
