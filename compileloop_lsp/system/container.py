"""Runs each command in a container of its own, which gets copies of files and never a folder of the host."""

import asyncio
import os
import re
import shlex
import subprocess
import tempfile
import uuid
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from compileloop_lsp.core.effects import Protection
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command, Files, Process
from compileloop_lsp.core.wording import option
from compileloop_lsp.system.engine import ANSWER_SECONDS, Engine, EngineFacts, gist
from compileloop_lsp.system.folders import cache_folder, cannot_write, make_private
from compileloop_lsp.system.holder import HOME, USER, holder_script, until_silent
from compileloop_lsp.system.host import ChildProcess
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.shield import in_thread, to_the_end
from compileloop_lsp.system.transfer import INSIDE, inside, inventory_script, pack, packing_script, unpack

MAX_PROCESSES = 4096  # threads count too
MAX_RESULT_BYTES = 4 * 1024**3
LABEL = "compileloop"
_DEFAULT_CPUS = 4
_KILLED = 137
_LEAVING_SECONDS = 15
_SLOWEST_BYTES_PER_SECOND = 100_000
_SIGNAL_POLL_SECONDS = 0.2
# The kernel's counts of what the limits have stopped, under cgroups 2 and 1.
_COUNTERS = (
    "(cd /sys/fs/cgroup && grep -H . memory.events memory/memory.oom_control pids.events pids/pids.events)"
)


@dataclass(frozen=True)
class Limits:
    memory: int  # bytes; 0 for no limit
    cpus: float | None = None
    network: bool = True
    processes: int = MAX_PROCESSES


class ContainerExecutor(Machine):
    """`volume` is the home folder of every container, and so keeps what builds download."""

    shares_disk = False
    separator = ":"
    image: str

    def __init__(self, engine: Engine, image: str, limits: Limits, volume: str) -> None:
        self.engine, self.image, self.limits, self.volume = engine, image, limits, volume
        self.is_online = limits.network
        self._facts: EngineFacts | None = None
        self._answers: dict[str, str] = {}
        self._examining, self._asking = asyncio.Lock(), asyncio.Lock()

    async def facts(self) -> EngineFacts:
        async with self._examining:
            self._facts = self._facts or await self.engine.examine(self.image)
            return self._facts

    async def protection(self) -> Protection:
        return Protection.CONTAINER

    def path_of(self, path: Path) -> str:
        return _inside(path)

    async def which(self, program: str) -> str | None:
        return (await self.about_image(f"command -v {shlex.quote(program)}")).strip() or None

    async def about_image(self, script: str) -> str:
        """What some shell code of ours prints in the image. Each is run once."""
        async with self._asking:
            if script not in self._answers:
                async with self._container() as container:
                    status, output, said = await self.engine.ask(*container.execute(f"({script}) 2>&1; true"))
                if status != 0:
                    raise container.lost("run a command in the container", said)
                self._answers[script] = output
            return self._answers[script]

    @asynccontextmanager
    async def start(self, command: Command) -> AsyncIterator[Process]:
        is_worker = bool(command.confinement and not command.confinement.is_build)
        async with self._container(offline=is_worker) as container:
            await container.send(command.folder, command.files)
            async with container.run(command) as process:
                yield process
            if not command.service or command.files.results or process.status == _KILLED:
                await container.collect(command.files, failed=process.status != 0)

    @asynccontextmanager
    async def _container(self, *, offline: bool = False) -> AsyncIterator["_Container"]:
        limits = replace(self.limits, network=False) if offline else self.limits
        container = _Container(self.engine, f"compileloop-{uuid.uuid4().hex[:12]}", limits)
        arguments = self._run_arguments(container.name, limits, await self.facts())
        async with self.engine.start(*arguments, stdin=subprocess.PIPE, stderr=subprocess.STDOUT) as holder:
            try:
                await self._until_ready(holder)
                async with _meanwhile(container.watch(holder)):
                    yield container
            finally:
                await to_the_end(container.remove(holder))

    def _run_arguments(self, name: str, limits: Limits, facts: EngineFacts) -> list[str]:
        cpus = limits.cpus or (_DEFAULT_CPUS if facts.limits_cpus else None)
        return [
            *("run", "--interactive", "--rm", "--init", "--pull=never", "--log-driver=none"),
            *(f"--name={name}", f"--label={LABEL}"),
            *("--cap-drop=ALL", "--security-opt=no-new-privileges", "--user=0:0", "--workdir=/"),
            *([f"--memory={limits.memory}", f"--memory-swap={limits.memory}"] if limits.memory else []),
            *([f"--cpus={min(cpus, facts.cpus):g}"] if cpus else []),
            f"--pids-limit={limits.processes}",
            *([] if limits.network else ["--network=none"]),
            *(f"--volume={INSIDE}", f"--volume={self.volume}:{HOME}"),
            *("--entrypoint=sh", facts.image_id, "-c", holder_script()),
        ]

    async def _until_ready(self, holder: asyncio.subprocess.Process) -> None:
        assert holder.stdout
        said = ""
        with suppress(TimeoutError):
            async with asyncio.timeout(ANSWER_SECONDS):
                async for line in holder.stdout:
                    if line.startswith(b"ready"):
                        return self._check_memory_limit(line.decode().split()[1:])
                    said += line.decode(errors="replace")
        self._facts = None  # the engine or the image may have gone since
        self._answers.clear()
        if not (await self.facts()).limits_cpus and self.limits.cpus:
            raise InfrastructureError(
                f"{self.engine.title} cannot limit CPUs on this system.",
                remedy=f"Go without $setting. {self.engine.title} says: {gist(said)}",
                setting="cpus",
            )
        raise InfrastructureError(
            f"{self.engine.title} cannot start a container from {self.image}.",
            remedy=f"The image needs sh, tar, find, grep, sleep and tail. {self.engine.title} says: {gist(said)}",
        )

    def _check_memory_limit(self, seen: list[str]) -> None:
        """An engine that cannot set a limit only warns."""
        if self.limits.memory and seen and not (seen[0].isdigit() and int(seen[0]) <= self.limits.memory):
            raise InfrastructureError(
                f"{self.engine.title} does not enforce the memory limit on this system.",
                remedy=f"Enable cgroups 2 for it, or go without the limit: {option('memory', '0')}.",
                setting="memory",
            )


@dataclass(frozen=True)
class _Container:
    engine: Engine
    name: str
    limits: Limits
    link_is_cut: asyncio.Event = field(default_factory=asyncio.Event)

    async def watch(self, holder: asyncio.subprocess.Process) -> None:
        await until_silent(holder)
        self.link_is_cut.set()

    @asynccontextmanager
    async def _client(
        self, *arguments: str, stdin: int | IO[bytes] = subprocess.DEVNULL, stderr: int = subprocess.PIPE
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        """One that is ended if the link is cut, for which it would wait a quarter of an hour."""

        async def end_with_the_link() -> None:
            await self.link_is_cut.wait()
            client.kill()

        async with (
            self.engine.start(*arguments, stdin=stdin, stderr=stderr) as client,
            _meanwhile(end_with_the_link()),
        ):
            yield client

    def execute(self, script: str, *arguments: str, options: tuple[str, ...] = ()) -> list[str]:
        settings = (f"--user={USER}", f"--env=HOME={HOME}", "--env=LANG=C.UTF-8", *options)
        return ["exec", *settings, self.name, "sh", "-c", script, "sh", *arguments]

    async def send(self, folder: Path, files: Files) -> None:
        with _spool() as archive:
            if files.journal:
                files.journal.touch()
            await in_thread(lambda: pack(archive, folder, files.given))
            unpacking = self.execute(f"tar -x -f - -C {INSIDE}", options=("--interactive",))
            seconds = ANSWER_SECONDS + os.fstat(archive.fileno()).st_size / _SLOWEST_BYTES_PER_SECOND
            async with self._client(*unpacking, stdin=archive) as client:
                try:
                    _, complaint = await asyncio.wait_for(client.communicate(), seconds)
                except TimeoutError:
                    raise self.engine.silence() from None
                if client.returncode != 0:
                    raise self.lost("copy the project into the container", complaint.decode(errors="replace"))

    @asynccontextmanager
    async def run(self, command: Command) -> AsyncIterator[ChildProcess]:
        options = (
            f"--workdir={_inside(command.folder)}",
            *(f"--env={name}={_inside(value)}" for name, value in command.environment.items()),
            *(["--interactive"] if command.service else []),
        )
        script = 'exec "$@"' if command.service else 'exec "$@" 2>&1'
        arguments = self.execute(script, *map(_inside, command.arguments), options=options)
        async with AsyncExitStack() as stack:
            client = await stack.enter_async_context(
                self._client(
                    *arguments,
                    stdin=subprocess.PIPE if command.service else subprocess.DEVNULL,
                    stderr=subprocess.PIPE if command.service else subprocess.STDOUT,
                )
            )
            for file, relay in ((command.files.journal, self._follow), (command.files.signal, self._pass_on)):
                if file:
                    await stack.enter_async_context(_meanwhile(relay(file)))
            process = ChildProcess(client)
            yield process

    async def collect(self, files: Files, *, failed: bool) -> None:
        """Ends the command's processes, and fetches what they wrote."""
        steps = ["kill -9 -1 2>/dev/null", f"{_COUNTERS} >&2 2>/dev/null"]
        if files.inventory:
            steps.append(inventory_script(*files.inventory))
        script = "; ".join([*steps, packing_script(files.results)])
        with _spool() as archive:
            async with self._client(*self.execute(script)) as client:
                assert client.stdout and client.stderr
                said = asyncio.ensure_future(client.stderr.read())
                try:
                    await self._receive(client.stdout, archive)
                    complaint, status = (await said).decode(errors="replace"), await client.wait()
                finally:
                    said.cancel()
            if failed:
                self._blame_limits(complaint)
            if status != 0:
                raise self.lost("get the results from the container", complaint)
            await in_thread(lambda: unpack(archive, files.results))

    async def remove(self, holder: asyncio.subprocess.Process) -> None:
        assert holder.stdin
        holder.stdin.close()
        if self.link_is_cut.is_set():
            return  # it ends by itself
        with suppress(TimeoutError):
            await asyncio.wait_for(holder.communicate(), _LEAVING_SECONDS)
        if holder.returncode != 0:
            with suppress(InfrastructureError, TimeoutError):
                await asyncio.wait_for(
                    self.engine.ask("rm", "--force", "--volumes", self.name), _LEAVING_SECONDS
                )

    async def _receive(self, stream: asyncio.StreamReader, archive: IO[bytes]) -> None:
        try:
            while chunk := await asyncio.wait_for(stream.read(1 << 20), ANSWER_SECONDS):
                archive.write(chunk)
                if archive.tell() > MAX_RESULT_BYTES:
                    raise InfrastructureError(
                        f"The build's reports are larger than {MAX_RESULT_BYTES >> 30} GiB, too much to fetch "
                        "from the container.",
                        remedy="Make the tests print less.",
                    )
        except TimeoutError:
            raise self.engine.silence() from None

    async def _follow(self, journal: Path) -> None:
        following = self.execute('exec tail -c +1 -f "$1"', _inside(journal))
        async with self.engine.start(*following, stderr=subprocess.DEVNULL) as client:
            assert client.stdout
            with journal.open("wb", buffering=0) as file:
                while file.tell() < MAX_RESULT_BYTES and (chunk := await client.stdout.read(1 << 16)):
                    file.write(chunk)

    async def _pass_on(self, signal: Path) -> None:
        while not signal.exists():
            await asyncio.sleep(_SIGNAL_POLL_SECONDS)
        await self.engine.ask(*self.execute(': > "$1"', _inside(signal)))

    def _blame_limits(self, counters: str) -> None:
        if re.search(r"memory\S+:oom_kill [1-9]", counters):
            raise InfrastructureError(
                f"The container ran out of memory at {self.limits.memory / 1024**3:.3g} GiB, "
                "and a process in it was killed.",
                remedy="Raise $setting.",
                setting="memory",
            )
        if re.search(r"pids\.events:max [1-9]", counters):
            raise InfrastructureError(
                f"The container reached its limit of {self.limits.processes} processes and threads.",
                remedy="Look for code that starts them without end.",
            )

    def lost(self, task: str, complaint: str) -> InfrastructureError:
        if self.link_is_cut.is_set():
            return InfrastructureError(
                f"The connection to {self.engine.title}'s engine was lost.",
                remedy=f"Check that `{self.engine.name} info` works, and run again.",
            )
        complaint = re.sub(r"(?m)^(memory|pids)\S+:.*", "", complaint)
        return InfrastructureError(
            # At that limit, the engine may be unable to start the very command that would tell us so.
            f"Cannot {task}. It may have been stopped or be at its limit of {self.limits.processes} processes, "
            f"or the engine's disk may be full. {self.engine.title} says: {gist(complaint)}"
        )


@contextmanager
def _spool() -> Iterator[IO[bytes]]:
    try:
        with tempfile.TemporaryFile(dir=make_private(cache_folder())) as file:
            yield file
    except OSError as error:
        raise cannot_write(cache_folder(), error) from error


def _inside(text: str | Path) -> str:
    return inside(str(text), cache_folder())


@asynccontextmanager
async def _meanwhile(work: Coroutine[None, None, None]) -> AsyncIterator[None]:
    """For work that only brings news early, so that its failure loses nothing."""
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
