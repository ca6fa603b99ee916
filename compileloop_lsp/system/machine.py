"""Where commands run, and how things are named and found there."""

import os
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from compileloop_lsp.core.effects import Protection
from compileloop_lsp.core.protocols import Command, Executor, Process
from compileloop_lsp.system.programs import on_path


class Machine(ABC):
    """An executor, with the answers for this machine. One that runs commands elsewhere gives its own."""

    image: str | None = None  # that its tools come from, for messages; None if they are the user's own
    java_home: Path | None = None  # of the JDK that runs its builds, if not the usual one
    shares_disk = True
    is_online = True
    separator = os.pathsep  # in a list of paths
    # All that decides how its builds run. None if we cannot tell, so that no result outlives the process.
    conditions: object = None
    lets_confined_code_out = False  # to the servers and files that the settings name

    @abstractmethod
    def start(self, command: Command) -> AbstractAsyncContextManager[Process]: ...

    @abstractmethod
    async def protection(self) -> Protection: ...

    def is_using_outside_data(self) -> bool:
        """Whether an unconfined command that still runs was seen to use a server or a database file."""
        return False

    def path_of(self, path: Path) -> str:
        """A path in our cache folder, as its processes have it."""
        return str(path)

    async def which(self, program: str) -> str | None:
        return on_path(program)


class OwnExecutor(Machine):
    """One that the user of the library wrote. Its processes see our disk."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def start(self, command: Command) -> AbstractAsyncContextManager[Process]:
        return self._executor.start(command)

    async def protection(self) -> Protection:
        return Protection.UNKNOWN
