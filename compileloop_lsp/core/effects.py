"""What code does outside its private copy, and what keeps altered code from doing it."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from pathlib import Path

_DENIED = re.compile(r"Permission denied|Operation not permitted|AccessDenied")


class Action(StrEnum):
    CREATE = "create"
    APPEND = "append to"
    REPLACE = "overwrite"
    MODIFY = "change"  # in place, as a database does
    DELETE = "delete"  # also by renaming
    RELABEL = "change the permissions or times of"
    CONNECT = "connect to"
    SIGNAL = "send a signal to"


@dataclass(frozen=True, order=True)
class Effect:
    """An attempt to touch something outside the copy."""

    action: Action
    target: str  # a path, an address with its port, or a program's name
    usual: bool = field(default=False, compare=False)  # the user's own code does the same

    def __str__(self) -> str:
        return f"{self.action} {self.target}"

    @property
    def destroys(self) -> bool:
        return self.action in (Action.REPLACE, Action.MODIFY, Action.DELETE, Action.SIGNAL)

    @property
    def uses_data(self) -> bool:
        """Of a server or a database file, which a test has to leave as it found it."""
        return self.action in (Action.CONNECT, Action.MODIFY)

    @property
    def identity(self) -> tuple[Action, str]:
        """The same in every run, although new files get random names and a host has several addresses."""
        if self.action is Action.CREATE:
            return self.action, posixpath.dirname(self.target)
        return self.action, self.target.rpartition(":")[2] if self.action is Action.CONNECT else self.target


def unlike(effects: Iterable[Effect], others: Iterable[Effect]) -> list[Effect]:
    known = {other.identity for other in others}
    return [effect for effect in effects if effect.identity not in known]


def denial_in(message: str) -> str | None:
    """The line of an error in which the system refuses something."""
    return next(filter(_DENIED.search, message.splitlines()), None)


class Protection(Enum):
    """What confines altered code, in the words of `doctor` and of the evidence."""

    SUPERVISED = "confined: kept away from your files, servers and processes"
    LANDLOCK = "confined: kept away from your files, but not from servers"
    SANDBOX = "confined: kept away from your files and servers"
    CONTAINER = "confined by a container"
    UNAVAILABLE = "not confined: this system has no means to"
    SWITCHED_OFF = "not confined: the setting confine is off"
    UNKNOWN = "not confined by CompileLoop: the executor is your own"
    OWN_CODE = "not confined: it is your own code"

    @property
    def is_complete(self) -> bool:
        """Whether a test with effects can be run on altered code without harm."""
        return self in (Protection.SUPERVISED, Protection.CONTAINER)

    @property
    def guards_files_and_servers(self) -> bool:
        """Whether code may run under it that nobody asked for."""
        return self.is_complete or self is Protection.SANDBOX

    @property
    def is_silent(self) -> bool:
        """It does not say what it refuses, so only the errors can tell."""
        return self in (Protection.LANDLOCK, Protection.SANDBOX)

    @property
    def is_absent(self) -> bool:
        return not self.is_complete and not self.is_silent


@dataclass(frozen=True)
class Confinement:
    """What a command and its children may change. They may also reach the servers that they start."""

    writable: tuple[Path, ...]
    temporary: Path
    # A real build may also create new files in the system's temporary folder, and do what the settings allow.
    is_build: bool = False
    # The user's own code is only watched, which tells what altered code may do again.
    only_watch: bool = False
    own_effects: tuple[Effect, ...] = ()
    # The build tool, unlike the tests, may download and fill its caches. While `tool_file` holds `*`, every
    # process counts as the tool; else only the one whose id it holds.
    caches: tuple[Path, ...] = ()
    tool_file: Path | None = None
    servers: tuple[str, ...] = ()  # others that it may reach, as the setting names them
