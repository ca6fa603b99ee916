"""The compiler's JVM: started on demand, one JSON line per request and per answer."""

import asyncio
import json
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from compileloop_lsp.core.effects import Confinement
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command, Files, Process
from compileloop_lsp.languages.jvm.class_data import archive_options, make_archive
from compileloop_lsp.system.folders import make_private
from compileloop_lsp.system.host import was_killed
from compileloop_lsp.system.jdk import compiled_jar, find_jdk
from compileloop_lsp.system.machine import Machine

_SOURCES = Path(__file__).parent / "programs" / "compiler"
# Ours are the first seven. Lombok and other processors that rewrite trees reach into all of them.
_PACKAGES = (
    "api",
    "code",
    "parser",
    "platform",
    "tree",
    "util",
    "comp",
    "file",
    "jvm",
    "main",
    "model",
    "processing",
)
_JVM_FLAGS = (
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Xms48m",
    "-XX:MaxRAMPercentage=25",
    "-XX:SoftRefLRUPolicyMSPerMB=50",
    "-XX:+DisplayVMOutputToStderr",
    "-Duser.language=en",
    "-Duser.country=US",
)


class CompilerError(InfrastructureError):
    """The warm compiler gave no answer. The real build still can."""


class Service:
    """One life of the JVM. Once it has ended, every request fails."""

    def __init__(self, executor: Machine, jdks: frozenset[str] = frozenset()) -> None:
        self.was_killed = False
        self._jdks = jdks
        self._executor = executor
        self._ids = count()
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._unsent: asyncio.Queue[bytes] = asyncio.Queue()
        self._last_words: deque[str] = deque(maxlen=5)
        self._life = asyncio.create_task(self._live())

    @property
    def ended(self) -> bool:
        return self._life.done() or bool(self._life.cancelling())

    def send(self, request: Mapping[str, object]) -> asyncio.Future[Any]:
        """Queue a request. If its answer is cancelled, the JVM still takes in its files, but stops work on it."""
        number = next(self._ids)
        answer = self._pending[number] = asyncio.get_running_loop().create_future()
        answer.add_done_callback(lambda _: self._queue({"cancel": number}) if answer.cancelled() else None)
        self._queue({**request, "id": number})
        return answer

    def _queue(self, message: Mapping[str, object]) -> None:
        self._unsent.put_nowait(json.dumps(message, separators=(",", ":")).encode() + b"\n")

    async def aclose(self) -> None:
        self._life.cancel()
        await asyncio.wait([self._life])
        self._fail_pending("it was stopped")

    async def _live(self) -> None:
        reason = "it was stopped"
        try:
            async with self._executor.start(await _command(self._executor, self._jdks)) as process:
                helpers = [asyncio.create_task(job) for job in (self._write(process), self._listen(process))]
                try:
                    await self._read(process)
                    await asyncio.wait(helpers[1:], timeout=1)
                    killed = await was_killed(process)
                    reason = " ".join(("it was killed." if killed else "it exited.", *self._last_words))
                finally:
                    for helper in helpers:
                        helper.cancel()
            self.was_killed = killed
        except (InfrastructureError, OSError, ValueError) as error:
            reason = str(error)
        finally:
            self._fail_pending(reason)

    def _fail_pending(self, reason: str) -> None:
        while self._pending:
            _, answer = self._pending.popitem()
            if not answer.done():
                answer.set_exception(CompilerError(reason))

    async def _write(self, process: Process) -> None:
        assert process.stdin
        with suppress(OSError):  # the JVM has gone, which the reader reports
            while True:
                process.stdin.write(await self._unsent.get())
                await process.stdin.drain()

    async def _read(self, process: Process) -> None:
        assert process.stdout
        async for line in process.stdout:
            # An agent from JAVA_TOOL_OPTIONS may print before we do, and a kill may cut a line short.
            if not line.startswith(b'{"') or not line.endswith(b"\n"):
                continue
            message = json.loads(line)
            answer = self._pending.pop(message.get("id"), None)
            if answer is None or answer.done():
                continue
            if "error" in message:
                answer.set_exception(CompilerError(message["error"]))
            else:
                answer.set_result(message["result"])

    async def _listen(self, process: Process) -> None:
        assert process.stderr
        async for line in process.stderr:
            self._last_words.append(line.decode(errors="replace").strip()[:300])


async def prepare_later_starts(executor: Machine, jdks: frozenset[str], sample: Mapping[str, object]) -> None:
    """It takes a few seconds, once for each JDK."""
    with suppress(InfrastructureError):
        command = await _command(executor, jdks)
        if not archive_options(jar := command.files.given[0]):
            await make_archive(executor, command, jar, sample)


async def _command(executor: Machine, jdks: frozenset[str]) -> Command:
    jdk = await find_jdk(executor, jdks)
    packages = [f"jdk.compiler/com.sun.tools.javac.{package}=ALL-UNNAMED" for package in _PACKAGES]
    jar = await compiled_jar(jdk, _SOURCES, *(f"--add-exports={package}" for package in packages))
    opens = (f"--add-opens={package}" for package in packages)
    options, limits = [*_JVM_FLAGS, *opens], None
    if not jdk.image_id:  # annotation processors run in it at every keystroke, on half-typed text
        limits = Confinement((make_private(jar.parent / "lombok"),), make_private(jar.parent / "processors"))
        options += [f"-Djava.io.tmpdir={limits.temporary}", *archive_options(jar)]
    arguments = (jdk.tool("java"), *options, "-cp", str(jar), "compileloop.compiler.Main")
    return Command(arguments, jar.parent, service=True, files=Files(given=(jar,)), confinement=limits)
