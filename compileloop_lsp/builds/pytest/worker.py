"""Our side of `inside/worker.py`, which describes the protocol."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from compileloop_lsp.builds.pytest.launcher import Event, Launcher, PytestProcess
from compileloop_lsp.core.runner import Limit, TextOverlay
from compileloop_lsp.core.snapshot import Snapshot

_PLUGIN = Path(__file__).parent / "inside" / "worker.py"
_SPARE_SECONDS = 5


@dataclass
class Worker:
    """A confined pytest that has tried to collect."""

    process: PytestProcess
    in_full: bool
    tests: dict[str, tuple[str | None, int | None]] = field(default_factory=dict)  # each one's path and line
    unloaded: list[str] = field(default_factory=list)  # files and folders that raise; "" is the root
    is_ready: bool = False  # for a run

    async def run(
        self, tests: Mapping[str, Limit], overlay: TextOverlay | None, *, lines: bool, fail_fast: bool
    ) -> AsyncGenerator[Event | None, None]:
        """Each test's result, in order. None is the last: the process has ended or is stuck in that test."""
        self.is_ready = False
        limited = [[node, *limit] for node, limit in tests.items()]
        request = {"tests": limited, "lines": lines, "fail_fast": fail_fast, "path": None}
        self.process.send({**request, **(overlay._asdict() if overlay else {})})
        for limit in tests.values():
            yield (result := await self._receive("result", 5 * limit.seconds))
            if not result:
                return
            if self.in_full:
                self.process.send({"go": True})
            if fail_fast and result["status"] != "passed":
                break
        done = await self._receive("done", 0)
        self.is_ready = bool(done and not done["spent"])

    async def _receive(self, kind: str, seconds: float) -> Event | None:
        with suppress(TimeoutError):
            event = await asyncio.wait_for(self.process.receive(), seconds + _SPARE_SECONDS)
            return event if event and event["event"] == kind else None
        return None


@asynccontextmanager
async def started(
    launcher: Launcher,
    snapshot: Snapshot,
    *,
    in_full: bool = False,
    files: Iterable[str] | None = None,
    main: Iterable[str] = (),
    fork: bool = False,
) -> AsyncIterator[Worker]:
    job = {
        "plugin": "worker:Worker",
        "in_full": in_full,
        "files": None if files is None else list(files),
        "main": list(main),
        "fork": fork,
        "arguments": [] if in_full else ["--assert=plain", "--tb=no"],
    }
    async with launcher.start(snapshot, job, _PLUGIN) as process:
        worker = Worker(process, in_full)
        while (event := await process.receive()) and event["event"] == "load_error":
            worker.unloaded.append(event["id"].partition("::")[0].removesuffix("."))
        if event and event["event"] == "tests":
            worker.tests, worker.is_ready = {node: (path, line) for node, path, line in event["tests"]}, True
        yield worker
