"""Runs a project's tests in the worker, and keeps the calls that `Calls.java` tells of."""

import json
import re
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from compileloop_lsp.core.calls import (
    Call,
    Changed,
    Event,
    History,
    JavaClass,
    Member,
    Message,
    Recording,
    Thrown,
    Unseen,
)
from compileloop_lsp.core.layout import Module
from compileloop_lsp.core.protocols import Mirrors
from compileloop_lsp.core.report import Report, TestStatus
from compileloop_lsp.core.runner import Limit
from compileloop_lsp.languages.jvm.compiler import Bytecode, Compiler
from compileloop_lsp.languages.jvm.runner.class_folders import with_class_files
from compileloop_lsp.languages.jvm.runner.discovery import beyond_the_worker, discover
from compileloop_lsp.languages.jvm.runner.jvm import Choice, Jvm, Layers, layers_of
from compileloop_lsp.languages.jvm.runner.launch import WorkerError, worker_command
from compileloop_lsp.languages.jvm.runner.steadiness import with_steadiness
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.secret_origins import secrets_of

# The two runs never share a date, nor the order of a hash table.
_FIRST_RUN = ("-Duser.timezone=GMT-12",)
_SECOND_RUN = ("-Duser.timezone=GMT+14", "-Dcompileloop.linked=true")
_HEAP = ("-Xmx768m",)
_LIMIT, _VARIED_LIMIT = Limit(0, 60), Limit(0, 5)  # for a test class; recorded code counts no steps
_MOST_CHARACTERS = 60_000_000  # of all runs in one JVM
# The JVM throws these from inside the project's code, in words that the project did not choose.
_SAID_BY_THE_JVM = re.compile(
    r"Cannot (?:invoke|read|assign|load|store|throw|enter|exit) .* is null|/ by zero"
    r"|Index -?\d+ out of bounds for length \d+|class \S+ cannot be cast to .*"
)
_LOST = {
    "limit": "beyond the limit of what is recorded",
    "threads": "made by several threads at once",
    "unfinished": "cut short",
}


@dataclass
class _Notes:
    classes: dict[str, JavaClass] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    characters: int = 0


@dataclass(frozen=True)
class Recorder:
    compiler: Compiler
    machine: Machine
    mirrors: Mirrors

    async def record(self, report: Report, seed: int | None = None) -> Recording:
        """`report` is of a build. Raises WorkerError or CompilerError if its tests cannot run outside it."""
        output = await self.compiler.bytecode(report.snapshot, report.layout)
        if error := next(iter(output.errors), None):
            raise WorkerError(f"the warm compiler rejects {error.path}: {error.headline}")
        notes, histories, seeds = _Notes(), list[History](), [0]
        if (await self.machine.protection()).guards_files_and_servers:
            even = 2 * (seed or 1 + secrets.randbelow(10**6))
            seeds += [even, even + 1]
        else:
            notes.gaps.append("No arguments were varied, since nothing here confines the tests.")
        async with self.mirrors.checkout(with_class_files(report.snapshot, report.layout, output)) as root:
            for module in report.layout.modules:
                if output.classes_of(module, test=True):
                    histories += await self._of_module(root, report, module, output, seeds, notes)
        return Recording(tuple(histories), notes.classes, tuple(dict.fromkeys(notes.gaps)))

    async def _of_module(
        self, root: Path, report: Report, module: Module, output: Bytecode, seeds: list[int], notes: _Notes
    ) -> list[History]:
        layers = layers_of(output, report.layout, module)
        async with self._jvm(root, report, module, _FIRST_RUN) as jvm:
            found = await discover(jvm, layers, module, output.classes_of(module, test=True))
            if why := found.gap or beyond_the_worker(module, report.snapshot, report.layout):
                notes.gaps.append(f"Tests of {module.name} may be missing: {why}.")
            ran = {test.suite for test, status in report.tests.items() if status is TestStatus.PASSED}
            suites: dict[str, list[Choice]] = {}
            for test, (top, *_) in sorted(found.roots.items()):
                if test.suite in ran or not ran <= layers.test.keys():  # a report may have display names
                    suites.setdefault(top, []).append(Choice(top, _LIMIT, top, test.suite, test.name))
            first = await _histories(jvm, layers, suites, seeds, notes)
        async with self._jvm(root, report, module, _SECOND_RUN) as jvm:
            second = await _histories(jvm, layers, suites, seeds, _Notes(gaps=notes.gaps))
        return [with_steadiness(history, second[key]) for key, history in first.items() if key in second]

    @asynccontextmanager
    async def _jvm(
        self, root: Path, report: Report, module: Module, flags: Sequence[str]
    ) -> AsyncIterator[Jvm]:
        command = await worker_command(self.machine, root, report.layout, module, heap=_HEAP)
        java, *rest = command.arguments  # the project's own flags come later, and so win
        command = replace(command, arguments=(java, *flags, *rest))
        async with aclosing(Jvm(self.machine, command, secrets_of(report.snapshot, report.layout))) as jvm:
            yield jvm


async def _histories(
    jvm: Jvm, layers: Layers, suites: Mapping[str, list[Choice]], seeds: list[int], notes: _Notes
) -> dict[tuple[str, int], History]:
    histories = {}
    for seed in seeds:
        for suite, choices in suites.items():
            if notes.characters < _MOST_CHARACTERS:
                histories[suite, seed] = await _history(jvm, layers, choices, seed, notes)
            elif not seed:
                notes.gaps.append(f"{suite} was not recorded: the recording is full.")
    return histories


async def _history(jvm: Jvm, layers: Layers, choices: list[Choice], seed: int, notes: _Notes) -> History:
    suite, why = choices[0].group, "the JVM ended"
    tests: list[tuple[str, list[Event]]] = [("", [])]
    choices = [choice._replace(limit=_VARIED_LIMIT) for choice in choices] if seed else choices
    async with aclosing(jvm.run(layers, choices, ["calls"], seed)) as answers:
        async for answer in answers:
            match answer:
                case ["class", text]:
                    facts = json.loads(text)
                    notes.classes[facts["name"]] = JavaClass(tuple(facts["supertypes"]), facts["base"])
                case ["event", text]:
                    notes.characters += len(text)
                    if "test" in (told := json.loads(text)):
                        tests.append((told["test"], []))
                    else:
                        tests[-1][1].append(_event(told))
                case ["ended", _, _, method, "failed", *_] if not seed:
                    notes.gaps.append(
                        f"{suite}.{method} failed in the test worker, so its later calls are missing."
                    )
                case ["groupEnded", _, stopped, _, _, is_complete, _]:
                    why = {"": "", "exited": "it calls System.exit"}.get(stopped, "it takes too long")
                    if is_complete == "0":
                        notes.gaps.append("Some methods are too large for their calls to be recorded.")
    if why and not seed:
        notes.gaps.append(f"{suite} was not recorded to its end: {why}.")
    return History(suite, tuple((name, tuple(events)) for name, events in tests), is_varied=bool(seed))


def _event(told: Message) -> Event:
    if "changed" in told:
        return Changed(told["changed"])
    if "lost" in told:
        return Unseen(_LOST[told["lost"]])
    if "dropped" in told:
        return Unseen(f"{_LOST['limit']}, or {_LOST['threads']}", calls=told["dropped"])
    if "wrote" in told:
        return Unseen("a field was set from outside its class", told["wrote"])
    owner, name, descriptor, access, layer = told["member"].split(" ")
    threw = told.get("threw")
    return Call(
        Member(owner, name, descriptor, int(access), layer == "test"),
        told.get("on"),
        tuple(told["arguments"]),
        threw["error"] if threw else told.get("result"),
        threw and _thrown(threw),
        told.get("makes", ""),
        tuple(map(_event, told["inside"])),
    )


def _thrown(told: Message) -> Thrown:
    is_own = told["isOwn"] and not _SAID_BY_THE_JVM.fullmatch(str(told["message"]))
    return Thrown(told["error"].get("class", ""), told["message"], is_own)
