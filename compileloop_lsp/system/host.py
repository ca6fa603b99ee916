"""Runs commands on this machine."""

import asyncio
import os
import signal
import subprocess
import sys
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command, Executor, Process
from compileloop_lsp.system.windows import CREATION_FLAGS, through_cmd

_MODEL_KEYS = ("OPENAI_API_KEY", "GEMINI_API_KEY", "GROQ_API_KEY", "COMPILELOOP_API_KEY")
# Set inside a Git hook. They would point a build's Git at the user's repository, not the copy's.
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
# Marks every descendant, so that one which left the process group is still found.
_MARK = "COMPILELOOP_PROCESS"
_OWNER = "COMPILELOOP_OWNER"  # our JVMs exit when this process is gone
_MOST_SWEEPS = 5
_SHORTEST_REAL_KEY = 12
_NICENESS = 5
LONGEST_LINE = 256 * 1024 * 1024


class HostExecutor:
    """Starts processes with the user's environment, less any key for a model."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = [secret.strip() for secret in secrets if secret.strip()]

    @asynccontextmanager
    async def start(self, command: Command) -> AsyncIterator[Process]:
        mark, command = uuid.uuid4().hex, through_cmd(command)
        try:
            process = await asyncio.create_subprocess_exec(
                *command.arguments,
                cwd=command.folder,
                creationflags=CREATION_FLAGS,
                env={**self._environment(), **command.environment, _MARK: mark, _OWNER: str(os.getpid())},
                stdin=subprocess.PIPE if command.service else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if command.service else subprocess.STDOUT,
                limit=LONGEST_LINE,
                start_new_session=sys.platform != "win32",
            )
        except OSError as error:
            raise InfrastructureError(f"Cannot start {command.arguments[0]}: {error.strerror}.") from error
        try:
            if command.background:
                _lower_priority(process.pid)
            yield ChildProcess(process)
        finally:
            _kill_tree(process, mark)  # before any await, so that a second cancellation cannot skip it
            await _close(process)

    def _environment(self) -> dict[str, str]:
        environment = {
            name: value
            for name, value in os.environ.items()
            if name not in _MODEL_KEYS + _GIT_PLACES
            and not any(_holds(value, secret) for secret in self._secrets)
        }
        locale = next(filter(None, map(environment.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "C")
        if sys.platform == "linux" and locale in ("C", "POSIX"):
            # Under the C locale a JVM cannot open a path that is not ASCII.
            environment["LC_ALL" if environment.get("LC_ALL") else "LC_CTYPE"] = "C.UTF-8"
        return environment


class ChildProcess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self.stdin, self.stdout, self.stderr = process.stdin, process.stdout, process.stderr

    @property
    def status(self) -> int | None:
        return self._process.returncode

    async def wait(self) -> int:
        # asyncio's own wait() also waits for the pipes, which a leftover child can hold open for ever.
        exited = asyncio.ensure_future(self._process.wait())
        try:
            while self._process.returncode is None:
                await asyncio.wait([exited], timeout=1)
        finally:
            exited.cancel()
        return self._process.returncode


async def output_of(executor: Executor, command: Command, seconds: float = 120) -> tuple[int, str]:
    """Run a short command of our own, and return its exit status and output."""
    try:
        async with asyncio.timeout(seconds), executor.start(command) as process:
            assert process.stdout
            output = await process.stdout.read()
            return await process.wait(), output.decode(errors="replace")
    except TimeoutError:
        raise InfrastructureError(f"{command.arguments[0]} gave no answer in {seconds:g} s.") from None


def _holds(value: str, secret: str) -> bool:
    # Local servers take dummy keys such as "x", which half of the environment contains.
    return secret in value if len(secret) >= _SHORTEST_REAL_KEY else secret == value.strip()


def _lower_priority(pid: int) -> None:
    with suppress(psutil.Error, OSError):
        psutil.Process(pid).nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", _NICENESS))
        # Linux shares the CPU out by session first, and the process has one of its own.
        Path(f"/proc/{pid}/autogroup").write_text(str(_NICENESS), encoding="ascii")


def _kill_tree(process: asyncio.subprocess.Process, mark: str) -> None:
    """Windows has no process groups, and a child may drop its environment, so descent counts too."""
    doomed: set[psutil.Process] = set()
    with suppress(psutil.Error):
        if process.returncode is None:  # else its number may be somebody else's by now
            doomed.update(psutil.Process(process.pid).children(recursive=True))
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    killed: set[psutil.Process] = set()
    for _ in range(_MOST_SWEEPS):  # one that is still alive may start another meanwhile
        doomed = (doomed | set(_marked(mark))) - killed
        if not doomed:
            return
        for other in doomed:
            with suppress(psutil.Error, OSError):
                other.kill()
        killed |= doomed


def _marked(mark: str) -> Iterator[psutil.Process]:
    for other in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if other.environ().get(_MARK) == mark:
                yield other


async def _close(process: asyncio.subprocess.Process) -> None:
    if process.stdin:
        process.stdin.close()
    with suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), 5)
