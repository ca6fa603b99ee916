"""Collects what a build prints, however much that is."""

import asyncio
import os
import re
from asyncio import StreamReader
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

MAX_LOG_BYTES = 8 * 1024**2
MAX_SPOOLED_BYTES = 8 * 1024**3
FLOOD_LIMIT = f"the limit of {MAX_SPOOLED_BYTES >> 30} GiB on what tests print. Make them print less."
_ANSI = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def is_flooded(scratch: Path) -> bool:
    """Whether a build's reports, with the output that it spools for them, are about to fill the disk."""
    size = 0
    for folder, _, files in os.walk(scratch):
        for name in files:
            with suppress(OSError):
                size += os.lstat(os.path.join(folder, name)).st_size
    return size > MAX_SPOOLED_BYTES


class Output:
    """Keeps the start and the end of the output: the errors are at one or the other."""

    def __init__(self, limit: int = MAX_LOG_BYTES) -> None:
        self._half = limit // 2
        self._head, self._tail = bytearray(), bytearray()
        self._dropped = 0

    async def read_from(self, stream: StreamReader) -> None:
        while chunk := await stream.read(1 << 16):
            self.add(chunk)

    @asynccontextmanager
    async def reading(self, stream: StreamReader | None) -> AsyncIterator[None]:
        assert stream
        task = asyncio.ensure_future(self.read_from(stream))
        try:
            yield
            await asyncio.wait([task], timeout=1)  # a test's child may hold the pipe open
        finally:
            task.cancel()

    def add(self, chunk: bytes) -> None:
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        excess = max(len(self._tail) - self._half, 0)
        del self._tail[:excess]
        self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes of output left out]\n".encode() if self._dropped else b""
        text = (self._head + gap + self._tail).decode(errors="replace")
        return _ANSI.sub("", text).replace("\r\n", "\n")
