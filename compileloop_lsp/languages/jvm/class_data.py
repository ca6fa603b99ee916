"""A class data archive of javac, with which the compiler's JVM starts sooner."""

import asyncio
import json
import tempfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command, Executor

_QUIET = ("-Xlog:cds=off", "-Xlog:cds+dynamic=off")
_SECONDS = 120


def archive_options(jar: Path) -> tuple[str, ...]:
    """Empty if there is no whole archive. A damaged one would crash the JVM."""
    for file in jar.parent.glob(f"{_name(jar)}-*.jsa"):
        with suppress(OSError):
            if file == _file(jar, file.read_bytes()):
                return (f"-XX:SharedArchiveFile={file}", *_QUIET)
    return ()


async def make_archive(executor: Executor, command: Command, jar: Path, sample: Mapping[str, object]) -> None:
    """In a JVM of its own, which answers `sample`. All projects share the archive, so none of their code may run."""
    java, *arguments = command.arguments
    with suppress(InfrastructureError, OSError), tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
        made = Path(scratch, "made.jsa")
        options = (java, f"-XX:ArchiveClassesAtExit={made}", *_QUIET, *arguments)
        training = replace(command, arguments=options, confinement=None, background=True)
        async with asyncio.timeout(_SECONDS), executor.start(training) as process:
            assert process.stdin and process.stdout
            process.stdin.write(json.dumps({**sample, "id": 0}, separators=(",", ":")).encode() + b"\n")
            await process.stdout.readline()
            process.stdin.close()
            if await process.wait() == 0:
                made.replace(_file(jar, made.read_bytes()))


def _name(jar: Path) -> str:
    """The JVM refuses the archive of a jar with another time."""
    return f"{jar.stem}-{int(jar.stat().st_mtime)}"


def _file(jar: Path, data: bytes) -> Path:
    return jar.with_name(f"{_name(jar)}-{zlib.crc32(data):08x}.jsa")
