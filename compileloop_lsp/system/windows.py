"""What Windows needs done differently. Each function can be tested on any system."""

import ntpath
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command

_Result = TypeVar("_Result")

IS_WINDOWS = sys.platform == "win32"
# No console of ours: no window flashes up, and Ctrl-C cannot leave a batch file asking whether to terminate.
CREATION_FLAGS: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_LINE = "COMPILELOOP_COMMAND"
_LONGEST_LINE = 6000  # cmd.exe takes 8191 characters, and Maven's script adds its own
_INTO_A_FILE = "Put such options in .mvn/maven.config, or in gradle.properties."
_PLAIN = re.compile(r"[\w.:/\\@+#-]+", re.ASCII)
_IN_USE = (5, 32, 33, 145)  # access denied, sharing and lock violations, folder not yet empty
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.5)


def through_cmd(command: Command) -> Command:
    """A batch file such as mvn.cmd runs in cmd.exe, which gives `&`, `%` and others a meaning of their own.

    The line goes in a variable, because cmd.exe expands that once and takes the quotes and `%` in it as they are.
    """
    if not command.arguments[0].lower().endswith((".cmd", ".bat")):
        return command
    line = " ".join(map(_quoted, command.arguments))
    if len(line) > _LONGEST_LINE:
        raise InfrastructureError("The build's arguments are too long for cmd.exe.", remedy=_INTO_A_FILE)
    shell = ntpath.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    return replace(
        command,
        arguments=(shell, "/d", "/v:off", "/c", f"%{_LINE}%"),
        environment={**command.environment, _LINE: line},
    )


def _quoted(argument: str) -> str:
    if re.search(r'["\r\n\0]', argument):  # no escape survives both cmd.exe and Maven's script
        raise InfrastructureError(f"{argument} cannot be passed safely to a batch file.", remedy=_INTO_A_FILE)
    # Backslashes before the closing quote would escape it.
    return argument if _PLAIN.fullmatch(argument) else '"' + re.sub(r"(\\+)$", r"\1\1", argument) + '"'


def long_path(path: str | os.PathLike[str], *, windows: bool = IS_WINDOWS) -> str:
    """An absolute path in the form that may pass 260 characters. Only for our own use: programs choke on it."""
    if not windows or os.fspath(path).startswith("\\\\?\\"):
        return os.fspath(path)
    plain = ntpath.normpath(path)
    return "\\\\?\\UNC" + plain[1:] if plain.startswith("\\\\") else "\\\\?\\" + plain


def is_in_use(error: OSError) -> bool:
    return getattr(error, "winerror", None) in _IN_USE


def once_released(action: Callable[[], _Result]) -> _Result:
    """A virus scanner, or a process that was just killed, holds files open for a moment."""
    for pause in _PAUSES:
        try:
            return action()
        except OSError as error:
            if not is_in_use(error):
                raise
        time.sleep(pause)
    return action()
