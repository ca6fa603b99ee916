"""The test worker's JVM, and the protocol that `Main.java` and `Run.java` describe."""

import asyncio
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from functools import lru_cache
from typing import NamedTuple

from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.layout import Layout, Module
from compileloop_lsp.core.protocols import Command, Process
from compileloop_lsp.core.runner import Limit
from compileloop_lsp.core.secrets.filter import Secrets
from compileloop_lsp.languages.jvm.compiler import Bytecode
from compileloop_lsp.languages.jvm.runner.launch import WorkerError
from compileloop_lsp.system.host import effects_of, was_killed
from compileloop_lsp.system.machine import Machine

Classes = Mapping[str, bytes]
Answer = list[str]

_NO_CLASSES: Classes = {}
_SILENCE_SECONDS = 60  # beyond the worker's own limits, which it cannot keep if the whole JVM is stuck
_CANCEL_SECONDS = 1
_ENDS = ("done", "spoiled", "gone")
_MOST_STARTS = 3  # for one request, while something else kills the JVM


class Layers(NamedTuple):
    main: Classes
    test: Classes
    patch: Classes = _NO_CLASSES


class Choice(NamedTuple):
    """A test to run. Those of one group share their set-up and their limit."""

    group: str
    limit: Limit
    root: str  # the class that is given to the framework: the test's own, or its suite
    suite: str
    method: str


def layers_of(output: Bytecode, layout: Layout, module: Module) -> Layers:
    def classes(*, test: bool) -> Classes:
        others = module.uses_tests_of if test else module.upstream
        needed = [other for other in layout.modules if other.name in others] + [module]
        return {name: data for each in needed for name, data in output.classes_of(each, test=test).items()}

    return Layers(classes(test=False), classes(test=True))


def lines_in(field: str) -> Iterator[tuple[str, str, int, int]]:
    """For each line that ran: when, its file as its class knows it, its number from zero, and how often."""
    for when, file, lines, counts in _entries(field):
        for line, count in zip(lines.split(","), counts.split(","), strict=True):
            yield when, file, int(line) - 1, int(count)


def line_sets_in(field: str) -> Iterator[tuple[str, str, frozenset[int]]]:
    """The same without the counts, and much quicker, since many tests run the very same lines of a file."""
    return ((when, file, _numbers(lines)) for when, file, lines, _ in _entries(field))


def _entries(field: str) -> Iterator[list[str]]:
    return (entry.split(":") for entry in field.split(";")[:-1])


@lru_cache(maxsize=1024)
def _numbers(lines: str) -> frozenset[int]:
    return frozenset(int(line) - 1 for line in lines.split(","))


def decoded(field: str) -> str:
    return b64decode(field).decode(errors="replace")


class Jvm:
    """Starts when it is needed, and ends whenever a test leaves it in doubt."""

    def __init__(self, machine: Machine, command: Command, secrets: Secrets) -> None:
        self.command, self._machine, self.secrets = command, machine, secrets
        self.was_killed = False  # from outside, during the last request
        self.is_used = False  # tests of an earlier request may have left something in it
        self.remembering = frozenset[str]()  # as `Main.java` wants them
        self._sent_remembering = frozenset[str]()
        self._life = AsyncExitStack()
        self._process: Process | None = None
        self._sent = Layers(_NO_CLASSES, _NO_CLASSES)
        self._last_words: deque[str] = deque(maxlen=3)
        self._effects: list[Effect] = []

    @property
    def is_alive(self) -> bool:
        return bool(self._process and self._process.stdout and not self._process.stdout.at_eof())

    def effects(self) -> list[Effect]:
        """What the confinement has refused since the last call."""
        effects, self._effects = self._effects, []
        return effects + (effects_of(self._process) if self._process else [])

    def discover(self, layers: Layers, classes: Iterable[str]) -> AsyncGenerator[Answer, None]:
        return self._ask(layers, ["discover", *classes], None)

    async def run(
        self, layers: Layers, choices: Sequence[Choice], options: Iterable[str], variant: int = 0
    ) -> AsyncGenerator[Answer, None]:
        request = ["run", str(variant), ",".join(options)]
        for group, limit, *test in choices:
            request += [group, str(limit.steps), str(round(1000 * limit.seconds)), *test]
        patience = _SILENCE_SECONDS + 4 * max(choice.limit.seconds for choice in choices)
        try:
            async with aclosing(self._ask(layers, request, patience)) as answers:
                async for answer in answers:
                    yield answer
        finally:
            self.is_used = self.is_alive

    async def aclose(self) -> None:
        self._effects = self.effects()
        self._process, self._sent, self.is_used = None, Layers(_NO_CLASSES, _NO_CLASSES), False
        self._sent_remembering = frozenset()
        await self._life.aclose()

    async def _ask(
        self, layers: Layers, request: list[str], patience: float | None
    ) -> AsyncGenerator[Answer, None]:
        """Leaving early cancels the request, which the JVM survives if the tests give way."""
        end, self.was_killed = "gone", False
        try:
            answer = await self._first_answer(layers, request, patience)
            while answer[0] not in _ENDS:
                if answer == ["waiting"]:
                    self._write(b"go\n")
                else:
                    yield answer
                answer = await self._answer(patience)
            end = answer[0]
        except (asyncio.CancelledError, GeneratorExit):
            end = await self._cancel()
            raise
        finally:
            if end != "done":
                await self.aclose()

    async def _first_answer(self, layers: Layers, request: list[str], patience: float | None) -> Answer:
        for _ in range(_MOST_STARTS):
            is_new = not self._process
            if not self._process:
                self._process = await self._life.enter_async_context(self._machine.start(self.command))
                self._life.callback(asyncio.create_task(self._listen(self._process)).cancel)
            self._write(b"".join(self._updates(layers)) + "\t".join(request).encode() + b"\n")
            if (answer := await self._answer(patience)) != ["gone"]:
                self.was_killed = False
                return answer
            await self.aclose()
            if is_new and not self.was_killed:
                break
        said = (self.secrets.in_message(line)[:300] for line in self._last_words)
        raise WorkerError(" ".join(("the test worker exited.", *said)).strip())

    async def _cancel(self) -> str:
        self._write(b"cancel\n")
        self.is_used = True
        with suppress(TimeoutError):
            async with asyncio.timeout(_CANCEL_SECONDS):
                while (end := (await self._answer(None))[0]) not in _ENDS:
                    pass
                return end
        return "gone"

    def _updates(self, layers: Layers) -> Iterator[bytes]:
        if self.remembering != self._sent_remembering:
            self._sent_remembering = self.remembering
            yield "\t".join(["remembering", *self.remembering]).encode() + b"\n"
        before, self._sent = self._sent, layers
        for layer, sent, classes in zip(Layers._fields, before, layers, strict=True):
            if classes is not sent:
                changes = dict.fromkeys(sent.keys() - classes.keys(), b"")
                changes |= {name: data for name, data in classes.items() if sent.get(name) != data}
                fields = (part for name, data in changes.items() for part in (name.encode(), b64encode(data)))
                yield b"\t".join([b"classes", layer.encode(), *fields]) + b"\n"

    def _write(self, data: bytes) -> None:
        if self._process and self._process.stdin:
            with suppress(OSError):  # the JVM has gone, which reading finds out
                self._process.stdin.write(data)

    async def _answer(self, seconds: float | None) -> Answer:
        if self._process and self._process.stdout:
            with suppress(TimeoutError, ValueError):
                async with asyncio.timeout(seconds):
                    async for line in self._process.stdout:
                        if line.startswith(b"compileloop\t") and line.endswith(b"\n"):
                            return line[:-1].decode(errors="replace").split("\t")[1:]
                self.was_killed = await was_killed(self._process)
        return ["gone"]

    async def _listen(self, process: Process) -> None:
        assert process.stderr
        while chunk := await process.stderr.read(1 << 16):
            self._last_words.extend(chunk.decode(errors="replace").splitlines())
