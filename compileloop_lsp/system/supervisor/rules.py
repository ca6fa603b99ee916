"""Decides each call of the command, and writes down its attempts to reach beyond what it was given."""

import errno
import json
import os
from collections.abc import Iterator
from contextlib import suppress

from . import sockets
from .calls import Call

# What a JVM needs for itself, and for an agent such as Mockito's to attach to it.
_OF_THE_JVM = ("/tmp/hsperfdata_", "/tmp/.java_pid", "/tmp/.attach_pid")
# These look up names or take log messages, and hold nothing of the user's.
_SYSTEM_SERVERS = (
    *(f"/run/systemd/{name}/" for name in ("resolve", "userdb", "journal")),
    *("/run/nscd/", "/run/avahi-daemon/", "/var/lib/sss/", "/dev/log"),
)
_LOOKUP_PORTS = (0, 53)
_MOST_NOTED = 20_000


class Rules:
    """The lists of `job` are those that `system/confinement.py` gives."""

    def __init__(self, job: dict[str, list[str]], journal: int, *, only_watch: bool) -> None:
        self._job, self._journal, self._only_watch = job, journal, only_watch
        self._repeatable = set(job["repeatable"])
        self._made: set[str] = set()
        self._own_sockets: set[str] = set()
        self._noted: set[str] = set()
        self._size = 0  # of the journal, as far as we know

    def error_for(self, call: Call) -> int:
        """0 lets the call go on."""
        try:
            error = max(self._errors(call), default=0)
        except (OSError, ValueError, OverflowError):  # we cannot tell what it would do
            error = errno.EACCES
        # Bytecode would land in the user's tree or environment, and Python does without it.
        return error if not self._only_watch or error == errno.EROFS else 0

    def _errors(self, call: Call) -> Iterator[int]:
        if call.purpose == "signal":
            if name := _stranger(call.signalled()):
                yield self._refuse("SIGNAL", name)
        elif call.purpose in ("serve", "connect"):
            self._own_sockets.add(sockets.inode(call))
            host, port = sockets.endpoint(call) or ("", 0)
            if call.purpose == "connect":
                yield self._of_connection(call, host, port)
            elif host.startswith("/") and not os.path.lexists(host):
                yield self._of_file(call, "CREATE", host)
        else:
            yield from (self._of_file(call, action, path) for action, path in call.file_effects())

    def _of_file(self, call: Call, action: str, path: str) -> int:
        if self._is_ours(path) or (_is_in(path, self._job["caches"]) and self._is_tool(call)):
            return 0
        if action == "LINK":  # through which the original could be changed; programs then make a copy
            return errno.EXDEV
        if "__pycache__" in path.split("/"):
            return errno.EROFS
        if action == "CREATE" and os.path.dirname(path) in self._job["creatable"]:
            self._made.add(path)
            return 0
        return 0 if f"{action} {path}" in self._repeatable else self._refuse(action, path)

    def _of_connection(self, call: Call, host: str, port: int | None) -> int:
        if port in _LOOKUP_PORTS or host.startswith(_SYSTEM_SERVERS) or self._is_tool(call):
            return 0
        if any(sockets.matches(allowed, host, port) for allowed in self._job["servers"]):
            return 0
        if port is None and host.startswith("/"):
            is_foreign = os.path.exists(host) and not self._is_ours(host)
        elif port is None:
            is_foreign = bool(sockets.servers_named(host) - self._own_sockets)
        elif sockets.is_local(host):
            servers = sockets.servers_on(port, protocol := sockets.protocol(call))
            if not servers and protocol == "tcp":
                return errno.ECONNREFUSED  # as it would be, unless a firewall rule leads on to a container
            is_foreign = bool(servers - self._own_sockets)
            host = "localhost"
        else:
            is_foreign = True
            host = f"[{host}]" if ":" in host else host
        return self._refuse("CONNECT", f"{host}:{port}" if port else host) if is_foreign else 0

    def _is_ours(self, path: str) -> bool:
        is_of_process = path.startswith("/proc/") and path.split("/")[2].isdigit()
        if is_of_process or path.startswith(_OF_THE_JVM) or _is_in(path, self._job["writable"]):
            return True
        while path != "/" and path not in self._made:
            path = os.path.dirname(path)
        return path in self._made

    def _is_tool(self, call: Call) -> bool:
        for file in self._job["tool_file"]:
            with suppress(OSError), open(file) as stream:
                tool = stream.read()
                return tool == "*" or (tool.isdigit() and os.path.isdir(f"/proc/{tool}/task/{call.thread}"))
        return False

    def _refuse(self, action: str, target: str) -> int:
        size = os.fstat(self._journal).st_size
        if size != self._size:  # its reader has added a line break, and wants to hear of repeats
            self._size = size
            self._noted.clear()
        line = json.dumps([action, target]) + "\n"
        if line not in self._noted and len(self._noted) < _MOST_NOTED:
            self._noted.add(line)
            self._size += os.write(self._journal, line.encode())
        return errno.EACCES


def _is_in(path: str, folders: list[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)


def _stranger(target: int) -> str | None:
    """The name of the process, or of the group's leader, unless the command started it."""
    if target == -1:
        return "every process"
    process, names = abs(target), list[str]()
    with suppress(FileNotFoundError):
        while target and process != os.getpid():
            if not process:
                return names[0]
            with open(f"/proc/{process}/stat", errors="replace") as status:
                name, _, rest = status.read().partition("(")[2].rpartition(")")
            names.append(name)
            process = int(rest.split()[1])
    return None
