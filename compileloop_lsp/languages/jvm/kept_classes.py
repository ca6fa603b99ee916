"""The compiled classes of a project in the cache, so that a new process compiles only what has changed."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.languages.jvm.service import Service
from compileloop_lsp.languages.jvm.sources import Key
from compileloop_lsp.system.folders import cache_folder, make_private, write_atomically

_PATIENCE_SECONDS = 2


class KeptClasses:
    """`Kept.java` reads the file itself. Only we write it, since annotation processors run in that JVM."""

    def __init__(self) -> None:
        self._asked: asyncio.Future[Any] | None = None

    def to_restore(self, key: Key) -> dict[str, str]:
        return {"file": str(_file(key)), "jars": key.jars}

    def keep(self, service: Service, key: Key) -> None:
        """What the requests so far have compiled. The JVM answers None where that is not worth it."""

        def store(answer: asyncio.Future[Any]) -> None:
            if not answer.cancelled() and not answer.exception() and answer.result():
                text = json.dumps({**answer.result(), "jars": key.jars}, separators=(",", ":"))
                with suppress(InfrastructureError):
                    make_private(_file(key).parent)
                    write_atomically(_file(key), text.encode())

        self._asked = service.send({"operation": "keep"})
        self._asked.add_done_callback(store)

    def forget(self, key: Key) -> None:
        if self._asked:
            self._asked.cancel()
        with suppress(OSError):
            _file(key).unlink()

    async def finish(self) -> None:
        if self._asked:
            await asyncio.wait([self._asked], timeout=_PATIENCE_SECONDS)


def _file(key: Key) -> Path:
    return cache_folder() / "classes" / f"{key.settings}.json"
