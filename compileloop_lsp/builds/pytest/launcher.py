"""Starts the project's own pytest in a private copy, and talks to our plugin in it."""

import asyncio
import importlib.util
import json
import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, distribution, version
from pathlib import Path
from typing import Any

from compileloop_lsp.builds.mirror import inventory_of, rewritten_in, scratch_folder, top_of
from compileloop_lsp.builds.output import Output
from compileloop_lsp.builds.own_effects import OwnEffects
from compileloop_lsp.builds.pytest.layout import layout_of, packages, read_config
from compileloop_lsp.builds.pytest.projects import activation, interpreters
from compileloop_lsp.core.effects import Confinement, Effect
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command, Files, Mirrors, Process
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.wording import option
from compileloop_lsp.system.folders import cache_folder, cannot_write, make_private
from compileloop_lsp.system.host import effects_of
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.pruning import remove

Event = dict[str, Any]

_INSIDE = Path(__file__).parent / "inside"
_MAIN = "import sys\nfrom _compileloop.main import main\n\nif __name__ == '__main__':\n    sys.exit(main())\n"
_PARTS_OF_PYTEST = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "colorama")
_START_SECONDS = 120
_DAMAGED_BYTECODE = re.compile(r"marshal data|EOF read where|Non-code object")


class PytestProcess:
    """A running pytest."""

    def __init__(self, process: Process, python: str, root: str) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.python, self.root, self._process = python, root, process
        self.output = Output()
        self.rewritten: frozenset[str] = frozenset()  # in the copy; known once the process has been ended
        self._stdin, self._stdout = process.stdin, process.stdout
        self._reading = asyncio.ensure_future(self.output.read_from(process.stderr))
        self._exited = asyncio.ensure_future(process.wait())

    def send(self, message: Mapping[str, Any]) -> None:
        self._stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Event | None:
        """None once the process has ended."""
        while line := await self._line():
            with suppress(ValueError):  # a start-up file of the environment may print
                if isinstance(event := json.loads(line), dict) and "event" in event:
                    return event
        return None

    async def status(self, seconds: float) -> int | None:
        """The exit status, and by then all output. None if the process lingers, as for a test's thread."""
        await asyncio.wait([self._exited], timeout=seconds)
        await asyncio.wait([self._reading], timeout=1)
        return self._exited.result() if self._exited.done() else None

    def effects(self) -> list[Effect]:
        return effects_of(self._process)

    def close(self) -> None:
        self._reading.cancel()
        self._exited.cancel()

    async def _line(self) -> bytes:
        reading = asyncio.ensure_future(self._stdout.readline())
        try:
            await asyncio.wait([reading, self._exited], return_when=asyncio.FIRST_COMPLETED)
            if not reading.done():  # a test's child may hold the pipe open
                await asyncio.wait([reading], timeout=1)
            return reading.result() if reading.done() else b""
        finally:
            reading.cancel()


@dataclass
class Launcher:
    root: Path
    mirrors: Mirrors
    executor: Machine
    chosen: str | None = None  # the setting that names an interpreter
    arguments: Sequence[str] = ()
    python: str | None = None  # the interpreter that last worked
    version: tuple[int, ...] = ()

    @asynccontextmanager
    async def start(
        self, snapshot: Snapshot, job: Mapping[str, Any], plugin: Path | None = None
    ) -> AsyncIterator[PytestProcess]:
        """`job` names the plugin's module and class. `plugin` is that module's file, if it is a test worker."""
        candidates, spare = await self.interpreters(), await asyncio.to_thread(_spare_pytest)
        async with self.mirrors.checkout(snapshot) as root:
            scratch = await asyncio.to_thread(_prepare, root, plugin)
            job = self._whole_job(job, snapshot, spare)
            files = Files(given=(root, scratch, spare))
            if plugin:
                limits = Confinement((top_of(root), scratch), scratch / "temp")
            else:
                top, listing = inventory_of(root)
                files = replace(files, results=(listing,), inventory=(top, listing))
                limits = OwnEffects(self.root).confinement(snapshot, root, scratch)
            bytecode = _bytecode_folder(limits)
            # Python trusts bytecode by its source's size and second, which two candidates can share.
            await asyncio.to_thread(_forget_bytecode, bytecode, root, scratch)
            limits = replace(limits, writable=(*limits.writable, bytecode))
            untried, is_renewed = list(candidates), False
            while untried:
                python = untried[0]
                arguments = (python, str(scratch))
                environment = self._environment(python, bytecode) | job.get("environment", {})
                command = Command(arguments, root, environment, service=True, files=files, confinement=limits)
                async with self.executor.start(command) as process:
                    session = PytestProcess(process, python, self.executor.path_of(root))
                    try:
                        if not (obstacle := await self._greet(session, job)):
                            yield session
                    finally:
                        session.close()
                if not obstacle:
                    session.rewritten = await asyncio.to_thread(rewritten_in, root, snapshot)
                    return
                # Python imports some modules before our code can look after damaged bytecode.
                if not is_renewed and _DAMAGED_BYTECODE.search(session.output.text()):
                    await asyncio.to_thread(_forget_bytecode, bytecode, Path(root.anchor))
                    is_renewed = True
                else:
                    del untried[0]
        raise InfrastructureError(obstacle)

    def _whole_job(self, job: Mapping[str, Any], snapshot: Snapshot, spare: Path) -> dict[str, Any]:
        """With what `inside/main.py` needs for any plugin."""
        layout, config = (
            layout_of(snapshot, "", arguments=self.arguments),
            read_config(snapshot, self.arguments),
        )
        return {
            **job,
            "arguments": [*self.arguments, *job.get("arguments", ())],
            "original": str(self.root),
            "shares_our_disk": self.executor.shares_disk,
            "roots": layout.modules[0].main.class_path,
            "packages": packages(snapshot),
            "has_config": bool(config.file) or _names_config(self.arguments),
            "spare_pytest": self.executor.path_of(spare),
        }

    def _environment(self, python: str, bytecode: Path) -> dict[str, str]:
        environment = {"PYTHONIOENCODING": "utf-8:backslashreplace"}
        if self.executor.shares_disk:
            environment |= {"PYTHONPYCACHEPREFIX": str(bytecode), "PYTHONDONTWRITEBYTECODE": ""}
            environment |= activation(python)
        return environment

    async def interpreters(self) -> list[str]:
        if not self.executor.shares_disk:
            return [self.chosen or "python3"]
        return await asyncio.to_thread(interpreters, self.root, self.chosen)

    async def ask_if_newer(self, version: tuple[int, int], script: str, line: str) -> str | None:
        """What a script of ours answers to a line in the project's Python, if that is newer than `version`."""
        if not self.python or self.version <= version:
            return None
        command = Command(
            (self.python, "-I", "-S", "-B", "-c", script), make_private(cache_folder()), service=True
        )
        with suppress(TimeoutError):
            async with asyncio.timeout(_START_SECONDS), self.executor.start(command) as process:
                assert process.stdin and process.stdout
                process.stdin.write(line.encode() + b"\n")
                return (await process.stdout.read()).decode(errors="replace")
        return None

    async def _greet(self, session: PytestProcess, job: Mapping[str, Any]) -> str | None:
        """What is wrong with the interpreter, if anything."""
        session.send(job)
        try:
            hello = await asyncio.wait_for(session.receive(), _START_SECONDS)
        except TimeoutError:
            hello = None
        if hello and hello["event"] == "ready":
            self.python, self.version = session.python, tuple(hello["python"])
            return None
        other = f"or name another Python with {option('python')}"
        if hello:
            return f"{session.python} {hello['reason']}. Install pytest 7 or newer there, {other}."
        await session.status(1)
        said = session.output.text().strip()[-300:] or "nothing"
        return f"{session.python} cannot run pytest. Use Python 3.8 or newer, {other}. It says: {said}"


def _names_config(arguments: Sequence[str]) -> bool:
    return any(argument.startswith(("-c", "--config-file")) for argument in arguments)


def _bytecode_folder(limits: Confinement) -> Path:
    """Bytecode goes here, because a virtual environment often lies in the user's tree.

    Confined code may write to its folder, so no run without confinement loads code from there.
    """
    return cache_folder() / "bytecode" / ("unconfined" if limits.only_watch else "confined")


def _forget_bytecode(bytecode: Path, *folders: Path) -> None:
    """Of the sources in these folders."""
    try:
        for folder in folders:
            remove(bytecode.joinpath(*folder.parts[1:]))
    except OSError as error:
        raise cannot_write(bytecode, error) from error
    make_private(bytecode)


def _prepare(root: Path, plugin: Path | None) -> Path:
    scratch = scratch_folder(root)
    try:
        package = scratch / "_compileloop"
        package.mkdir()
        for file in [*_INSIDE.glob("*.py"), *filter(None, [plugin])]:
            shutil.copyfile(file, package / file.name)
        (scratch / "__main__.py").write_text(_MAIN, encoding="ascii")
        (scratch / "pytest.ini").write_text("[pytest]\n", encoding="ascii")
    except OSError as error:
        raise cannot_write(scratch, error) from error
    return scratch


def _spare_pytest() -> Path:
    """A folder with our pytest and nothing else of our environment, for a Python that has none."""
    folder = cache_folder() / f"pytest-{version('pytest')}"
    if folder.is_dir():
        with suppress(OSError):
            os.utime(folder)  # so it is not pruned
        return folder
    try:
        with tempfile.TemporaryDirectory(dir=make_private(cache_folder())) as temporary:
            unfinished = make_private(Path(temporary, "pytest"))
            for spec in filter(None, map(importlib.util.find_spec, _PARTS_OF_PYTEST)):
                origin = Path(spec.origin or "")
                if origin.name == "__init__.py":
                    skipped = shutil.ignore_patterns("__pycache__")
                    shutil.copytree(origin.parent, unfinished / spec.name, ignore=skipped)
                elif origin.is_file():
                    shutil.copyfile(origin, unfinished / origin.name)
                with suppress(PackageNotFoundError):  # pytest looks versions up
                    about = distribution(spec.name)
                    info = make_private(unfinished / f"{spec.name}-{about.version}.dist-info")
                    (info / "METADATA").write_text(about.read_text("METADATA") or "", encoding="utf-8")
            with suppress(OSError):  # another process was quicker
                unfinished.rename(folder)
    except OSError as error:
        raise cannot_write(folder, error) from error
    return folder
