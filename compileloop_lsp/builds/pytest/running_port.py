"""Our side of `inside/calls.py`."""

import asyncio
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.builds.pytest.launcher import Launcher, PytestProcess
from compileloop_lsp.builds.pytest.layout import layout_of
from compileloop_lsp.core.calls import CALL_SECONDS, Message
from compileloop_lsp.core.snapshot import Snapshot

_PLUGIN = Path(__file__).parent / "inside" / "calls.py"
# With a fixed order of sets, so that one port always gets one verdict.
_JOB = {"plugin": "calls:Calls", "without_pytest": True, "environment": {"PYTHONHASHSEED": "0"}}


class PortProcess:
    def __init__(self, launcher: Launcher, snapshot: Snapshot) -> None:
        # Without the tests, which hold answers and could lend the port their code.
        is_test = layout_of(snapshot, "", arguments=launcher.arguments).is_test
        files = {
            p: file for p, file in snapshot.files.items() if not is_test(p) and not p.startswith("tests/")
        }
        self._launcher, self._snapshot = launcher, replace(snapshot, files=files, altered=True)
        self._life = AsyncExitStack()
        self._process: PytestProcess | None = None
        self.seconds: float = CALL_SECONDS

    async def ask(self, request: Message) -> Message | None:
        if not self._process:
            self._process = await self._life.enter_async_context(
                self._launcher.start(self._snapshot, _JOB, _PLUGIN)
            )
        with suppress(TimeoutError, OSError, RecursionError):
            self._process.send(request)
            async with asyncio.timeout(self.seconds):
                if answer := await self._process.receive():
                    return answer
        await self.aclose()
        return None

    async def aclose(self) -> None:
        self._process = None
        await self._life.aclose()
