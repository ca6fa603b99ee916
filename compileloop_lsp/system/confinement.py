"""Puts a command into the confinement that this system has."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from compileloop_lsp.core.effects import Action, Confinement, Effect, Protection
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command
from compileloop_lsp.system.folders import cache_folder, cannot_write, make_private
from compileloop_lsp.system.short_folder import short_folder

_SUPERVISOR = "import sys; sys.path.append(sys.argv.pop()); from supervisor.main import main; main()"
_SHARED_MEMORY = "/dev/shm"
_TEMPORARY = ("/tmp", "/var/tmp")
_WEB_PORTS = (80, 443)
_JVM_OPTIONS = "JAVA_TOOL_OPTIONS"
# What the user's own code makes or throws away anyway, altered code may do with as it likes.
_DISPOSES = (Action.CREATE, Action.REPLACE, Action.DELETE)
# What it changes in place, or asks of a server, only the user can allow.
_REPEATABLE = (Action.APPEND, Action.RELABEL)

Means = tuple[str, ...]
# Best first. Landlock stops what the supervisor might miss.
MEANS: dict[str, dict[Means, Protection]] = {
    "linux": {
        ("seccomp", "landlock"): Protection.SUPERVISED,
        ("seccomp",): Protection.SUPERVISED,
        ("landlock",): Protection.LANDLOCK,
    },
    "darwin": {("sandbox",): Protection.SANDBOX},
}


@dataclass(frozen=True)
class Allowances:
    """What the user's settings let a build of altered code do."""

    confine: bool = True
    paths: tuple[str, ...] = ()
    servers: tuple[str, ...] = ()

    @property
    def lets_out(self) -> bool:
        return bool(self.paths or self.servers) or not self.confine


class Confined(ExitStack):
    """A command, rewritten to run in its confinement. `descriptors` must be passed on to its process."""

    def __init__(self, command: Command, means: Means, allowances: Allowances) -> None:
        super().__init__()
        self.command, self.descriptors = command, tuple[int, ...]()
        self._program = command.arguments[0]
        self._bytes_read = 0  # of the journal
        limits = command.confinement
        if not limits or not means or (limits.only_watch and "seccomp" not in means):
            return
        temporary = make_private(limits.temporary)
        short = self.enter_context(short_folder()) or temporary
        limits = replace(limits, writable=(*limits.writable, short))
        places = {"TMPDIR": str(short), "COMPILELOOP_TEMP": str(temporary)}
        command = replace(command, environment={**command.environment, **places})
        job = _job(limits, allowances if limits.is_build else Allowances(), means)
        if "sandbox" in means:
            profile = sandbox_profile(job, _listening_ports())
            arguments = ("/usr/bin/sandbox-exec", "-p", profile, *command.arguments)
            self.command = replace(command, arguments=arguments, environment=_with_ipv4(command, job))
            return
        try:
            self._supervise(command, job)
        except OSError as error:
            self.close()
            raise cannot_write(cache_folder(), error) from error

    async def started(self) -> None:
        """Raises InfrastructureError if the supervisor could not start the command."""
        if self.descriptors:
            self._failure_end.close()
            if reason := await asyncio.to_thread(os.read, self._failure.fileno(), 1000):
                raise InfrastructureError(f"Cannot start {self._program}: {reason.decode()}.")

    def effects(self) -> list[Effect]:
        """The attempts since the last call. Unless the command is only watched, each of them was refused."""
        unread = self._unread()
        if effects := _effects_in(unread):
            self._bytes_read += len(unread)
            self._journal.write(b"\n")  # so the supervisor notes repeats again. It may be writing right now
        return effects

    def noted(self) -> list[Effect]:
        """As `effects`, but they stay for the next call."""
        return _effects_in(self._unread())

    def _unread(self) -> bytes:
        """Whole lines. Each write of the supervisor moves the file's own offset."""
        if not self.descriptors or self._journal.closed:
            return b""
        journal = self._journal.fileno()
        data = os.pread(journal, os.fstat(journal).st_size - self._bytes_read, self._bytes_read)
        return data[: data.rfind(b"\n") + 1]

    def _supervise(self, command: Command, job: dict[str, list[str]]) -> None:
        given, self._journal = self.enter_context(_nameless_file()), self.enter_context(_nameless_file())
        self._failure, self._failure_end = (self.enter_context(os.fdopen(end, "rb")) for end in os.pipe())
        given.write(json.dumps({**job, "command": command.arguments}).encode())
        given.seek(0)
        self.descriptors = (given.fileno(), self._journal.fileno(), self._failure_end.fileno())
        arguments = ("-I", "-S", "-c", _SUPERVISOR, *map(str, self.descriptors), str(Path(__file__).parent))
        self.command = replace(command, arguments=(sys.executable, *arguments))


def _effects_in(journal: bytes) -> list[Effect]:
    entries = map(json.loads, filter(None, journal.split(b"\n")))
    return [Effect(Action[action], target) for action, target in entries]


def _nameless_file() -> IO[bytes]:
    """No path leads to it, so no command can remove it."""
    return tempfile.TemporaryFile(buffering=0, dir=make_private(cache_folder()))


def _job(limits: Confinement, allowances: Allowances, means: Means) -> dict[str, list[str]]:
    own = () if limits.only_watch else limits.own_effects
    writable = _real([*limits.writable, limits.temporary, *map(os.path.expanduser, allowances.paths)])
    temporary = _real([*_TEMPORARY, tempfile.gettempdir()])
    creatable = [_SHARED_MEMORY, *(temporary if limits.is_build and not limits.only_watch else ())]
    creatable += {os.path.dirname(effect.target) for effect in own if effect.action is Action.CREATE}
    repeatable = {
        *(replace(e, action=action) for e in own if e.action in _DISPOSES for action in Action),
        *(effect for effect in own if effect.action in _REPEATABLE),
    }
    caches = _real(limits.caches)
    coarse = {
        *writable,
        *caches,
        *creatable,
        *(os.path.dirname(e.target) for e in repeatable),
        "/dev",
        "/proc",
    }
    if "seccomp" in means:  # which narrows these down again
        coarse = {*temporary, *map(_nearest_that_exists, coarse)}
    return {
        "means": ["seccomp", "watch"] if limits.only_watch else list(means),
        "writable": writable,
        "caches": caches,
        "creatable": creatable,
        "repeatable": [f"{effect.action.name} {effect.target}" for effect in repeatable],
        "landlock": sorted(coarse),
        "servers": [*limits.servers, *allowances.servers],
        "tool_file": [str(limits.tool_file)] if limits.tool_file else [],
    }


def sandbox_profile(job: dict[str, list[str]], foreign_ports: Iterable[int]) -> str:
    """For macOS, which cannot tell the tool from the tests, nor whose server is on a port that opens later."""
    paths = " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in job["landlock"])
    rules = ["(version 1)", "(allow default)", "(deny file-write*)", f"(allow file-write* {paths})"]
    # Its own temporary files, which a JVM keeps there whatever TMPDIR says.
    rules.append('(allow file-write* (regex #"/(hsperfdata_|\\.java_pid|\\.attach_pid)"))')
    rules += ["(deny signal)", "(allow signal (target same-sandbox))"]
    if "*" in job["servers"]:
        return "\n".join(rules)
    sockets = [
        *job["writable"],
        *_real(filter(os.path.isabs, job["servers"])),
        "/private/var/run/mDNSResponder",
    ]
    named = " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in sockets)
    reach = "localhost:*" if _stays_local(job) else "*:*"
    rules += ["(deny network-outbound)", f'(allow network-outbound (remote ip "{reach}") {named})']
    # Mockito attaches to its own JVM through this socket.
    rules.append('(allow network-outbound (remote unix-socket (regex #"/T/\\.java_pid")))')
    for port in sorted(foreign_ports):
        if not any(server == "localhost" or server.endswith(f":{port}") for server in job["servers"]):
            # `localhost` misses ::ffff:127.0.0.1, to which a JVM connects. Downloads need their ports, though.
            host = "localhost" if port in _WEB_PORTS else "*"
            rules.append(f'(deny network-outbound (remote ip "{host}:{port}"))')
    return "\n".join(rules)


def _stays_local(job: dict[str, list[str]]) -> bool:
    return not job["tool_file"] and not job["servers"]


def _with_ipv4(command: Command, job: dict[str, list[str]]) -> Mapping[str, str]:
    """So that on macOS a JVM reaches its own servers, where only `localhost` is open."""
    if not _stays_local(job):
        return command.environment
    given = command.environment.get(_JVM_OPTIONS, os.environ.get(_JVM_OPTIONS, ""))
    return {**command.environment, _JVM_OPTIONS: f"-Djava.net.preferIPv4Stack=true {given}".strip()}


def _listening_ports() -> Iterator[int]:
    with suppress(OSError, subprocess.SubprocessError):
        table = subprocess.run(["netstat", "-an", "-p", "tcp"], capture_output=True, timeout=10).stdout
        yield from map(int, set(re.findall(rb"(?m)\.(\d+) +\*\.\* +LISTEN", table)))


def _real(paths: Iterable[str | Path]) -> list[str]:
    return list(dict.fromkeys(os.path.realpath(path) for path in paths))


def _nearest_that_exists(path: str) -> str:
    return str(next(place for place in (Path(path), *Path(path).parents) if os.path.exists(place)))
