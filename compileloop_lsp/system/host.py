"""Runs commands on this machine."""

import asyncio
import os
import subprocess
import sys
import tempfile
import uuid
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from pathlib import Path

import psutil

from compileloop_lsp.core.effects import Action, Confinement, Effect, Protection
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command, Executor, Process
from compileloop_lsp.system import guardian
from compileloop_lsp.system.confinement import MEANS, Allowances, Confined, Means
from compileloop_lsp.system.folders import cache_folder, cannot_write, make_private
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.pausing import Family, pausable
from compileloop_lsp.system.windows import CREATION_FLAGS, through_cmd

_MODEL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GROQ_API_KEY", "COMPILELOOP_API_KEY")
# Set inside a Git hook. With them, Git does not go by the folder that it runs in.
GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_OWNER = "COMPILELOOP_OWNER"  # our JVMs exit when this process is gone
_SHORTEST_REAL_KEY = 12
_NICENESS = 5
_KILLED = (-9, -15, 128 + 9, 128 + 15)  # by SIGKILL or SIGTERM, as Python, and as a shell or a JVM tells it
LONGEST_LINE = 256 * 1024 * 1024
_works: dict[Means, bool] = {}


class HostExecutor(Machine):
    """Starts processes with the user's environment, less any key for a model."""

    def __init__(
        self, secrets: Iterable[str] = (), allowances: Allowances | None = None, java_home: Path | None = None
    ) -> None:
        self._secrets = [secret.strip() for secret in secrets if secret.strip()]
        self._allowances = allowances or Allowances()
        self._watched: list[Confined] = []
        self.java_home = java_home
        self.conditions = (self._allowances, java_home)
        self.lets_confined_code_out = self._allowances.lets_out

    def is_using_outside_data(self) -> bool:
        return any(effect.uses_data for confined in self._watched for effect in confined.noted())

    async def protection(self) -> Protection:
        if not self._allowances.confine:
            return Protection.SWITCHED_OFF
        return MEANS.get(sys.platform, {}).get(await self._means(), Protection.UNAVAILABLE)

    @asynccontextmanager
    async def start(self, command: Command) -> AsyncIterator[Process]:
        async with self._start(command, await self._means() if command.confinement else ()) as process:
            yield process

    @asynccontextmanager
    async def _start(self, command: Command, means: Means) -> AsyncIterator["ChildProcess"]:
        mark = uuid.uuid4().hex
        is_build = command.confinement and command.confinement.is_build and not command.resident
        with (
            Confined(through_cmd(command), means, self._allowances) as confined,
            _guarded(mark) as tell_guardian,
            pausable(Family(guardian.MARK, mark)) if is_build else nullcontext(),
        ):
            if command.confinement and command.confinement.only_watch:
                self._watched.append(confined)
                confined.callback(self._watched.remove, confined)
            process = await self._spawn(confined.command, mark, confined.descriptors)
            try:
                tell_guardian(process.pid)
                if command.background:
                    _lower_priority(process.pid)
                await confined.started()
                yield ChildProcess(process, confined.effects)
            finally:
                # Before any await, so that a second cancellation cannot skip it.
                guardian.kill_tree(process.pid, mark)
                await _close(process)

    async def _means(self) -> Means:
        """The best that this system has. Kernels, containers and security modules differ, so only a trial tells."""
        if not self._allowances.confine:
            return ()
        for means in MEANS.get(sys.platform, ()):
            if means not in _works:
                _works[means] = await self._confines(means)
            if _works[means]:
                return means
        return ()

    async def _confines(self, means: Means) -> bool:
        try:
            with tempfile.TemporaryDirectory(dir=make_private(cache_folder())) as scratch:
                inside, outside = make_private(Path(scratch, "inside")), Path(scratch, "outside")
                script = ("/bin/sh", "-c", "true > file; true > ../outside")
                command = Command(script, inside, confinement=Confinement((inside,), inside))
                with suppress(InfrastructureError):
                    async with self._start(command, means) as process:
                        await process.wait()
                        seen = (
                            "seccomp" not in means or Effect(Action.CREATE, str(outside)) in process.effects()
                        )
                        return seen and (inside / "file").exists() and not outside.exists()
        except OSError as error:
            raise cannot_write(cache_folder(), error) from error
        return False

    async def _spawn(
        self, command: Command, mark: str, descriptors: tuple[int, ...]
    ) -> asyncio.subprocess.Process:
        try:
            return await asyncio.create_subprocess_exec(
                *command.arguments,
                cwd=command.folder,
                creationflags=CREATION_FLAGS,
                env={
                    **self._environment(),
                    "PWD": os.path.abspath(command.folder),  # ours may be the user's project
                    **command.environment,
                    guardian.MARK: mark,
                    _OWNER: str(os.getpid()),
                },
                stdin=subprocess.PIPE if command.service else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if command.service else subprocess.STDOUT,
                limit=LONGEST_LINE,
                pass_fds=descriptors,
                start_new_session=sys.platform != "win32",
            )
        except OSError as error:
            raise InfrastructureError(f"Cannot start {command.arguments[0]}: {error.strerror}.") from error
        except asyncio.CancelledError:
            guardian.kill_tree(None, mark)  # asyncio ends only the first process
            raise

    def _environment(self) -> dict[str, str]:
        environment = {
            name: value
            for name, value in os.environ.items()
            if name not in _MODEL_KEYS + GIT_PLACES
            and not any(_holds(value, secret) for secret in self._secrets)
        }
        if self.java_home:
            path = [str(self.java_home / "bin"), *os.get_exec_path()]
            environment |= {"JAVA_HOME": str(self.java_home), "PATH": os.pathsep.join(path)}
        locale = next(filter(None, map(environment.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "C")
        if sys.platform == "linux" and locale in ("C", "POSIX"):
            # Under the C locale a JVM cannot open a path that is not ASCII.
            environment["LC_ALL" if environment.get("LC_ALL") else "LC_CTYPE"] = "C.UTF-8"
        return environment


class ChildProcess:
    def __init__(
        self, process: asyncio.subprocess.Process, effects: Callable[[], list[Effect]] = list
    ) -> None:
        self._process, self.effects = process, effects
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


def effects_of(process: Process) -> list[Effect]:
    """What a running process has tried to do outside its confinement since the last call, as far as we can see."""
    return process.effects() if isinstance(process, ChildProcess) else []


async def output_of(executor: Executor, command: Command, seconds: float = 120) -> tuple[int, str]:
    """Run a short command of our own, and return its exit status and output."""
    try:
        async with asyncio.timeout(seconds), executor.start(command) as process:
            assert process.stdout
            output = await process.stdout.read()
            return await process.wait(), output.decode(errors="replace")
    except TimeoutError:
        raise InfrastructureError(f"{command.arguments[0]} gave no answer in {seconds:g} s.") from None


@contextmanager
def _guarded(mark: str) -> Iterator[Callable[[int], None]]:
    """Yields a function that names the command's first process to its guardian."""
    libraries = str(Path(psutil.__file__).parents[1])
    try:
        watcher = subprocess.Popen(
            [sys.executable, "-I", "-S", guardian.__file__, mark, libraries],
            bufsize=0,
            creationflags=CREATION_FLAGS,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=sys.platform != "win32",
        )
    except OSError as error:
        raise InfrastructureError(f"Cannot start {sys.executable}: {error.strerror}.") from error

    def tell(leader: int) -> None:
        assert watcher.stdin
        with suppress(OSError):
            watcher.stdin.write(b"%d" % leader)

    with watcher:
        try:
            yield tell
        finally:
            watcher.kill()


async def was_killed(process: Process) -> bool:
    """For a process whose output has ended: whether a signal from outside ended it."""
    with suppress(TimeoutError):
        return await asyncio.wait_for(process.wait(), 5) in _KILLED
    return False


def _holds(value: str, secret: str) -> bool:
    # Local servers take dummy keys such as "x", which half of the environment contains.
    return secret in value if len(secret) >= _SHORTEST_REAL_KEY else secret == value.strip()


def _lower_priority(pid: int) -> None:
    with suppress(psutil.Error, OSError):
        psutil.Process(pid).nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", _NICENESS))
        # Linux shares the CPU out by session first, and the process has one of its own.
        Path(f"/proc/{pid}/autogroup").write_text(str(_NICENESS), encoding="ascii")


async def _close(process: asyncio.subprocess.Process) -> None:
    if process.stdin:
        process.stdin.close()
    with suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), 5)
