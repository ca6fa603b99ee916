"""Ends a command's processes once their owner is gone, even if that was killed outright.

It runs as a script beside each command, and waits for its stdin to close. To start quickly, it imports nothing of
ours, and psutil only when it has work to do.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import psutil

# Every descendant inherits it, so that one which left the process group is still found.
MARK = "COMPILELOOP_PROCESS"
_SIGKILL = 9
_MOST_SWEEPS = 20


def marked(variable: str, value: str) -> "set[psutil.Process]":
    from contextlib import suppress

    import psutil

    found = set()
    for process in psutil.process_iter():
        with suppress(Exception):  # on macOS, psutil 7 may raise SystemError for another's process
            if process.environ().get(variable) == value:
                found.add(process)
    return found


def kill_tree(leader: int | None, mark: str) -> None:
    from contextlib import suppress

    import psutil

    try:
        doomed = marked(MARK, mark)
        for process in list(doomed):  # Windows has no process groups, and a child may drop its environment
            with suppress(Exception):
                doomed.update(process.children(recursive=True))
    finally:  # not sooner: orphans cannot be found by descent
        if leader and sys.platform != "win32":
            with suppress(OSError):
                os.killpg(leader, _SIGKILL)
    killed: set[psutil.Process] = set()
    for _ in range(_MOST_SWEEPS):  # one that is still alive may start another meanwhile
        if not doomed:
            return
        for process in doomed:
            with suppress(psutil.Error, OSError):
                process.kill()
        killed |= doomed
        doomed = marked(MARK, mark) - killed


if __name__ == "__main__":
    _, own_mark, libraries = sys.argv
    said = sys.stdin.buffer.read()
    sys.path.append(libraries)
    kill_tree(int(said) if said else None, own_mark)
