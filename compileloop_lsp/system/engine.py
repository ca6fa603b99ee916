"""Docker's or Podman's command line, which knows how to reach a local or a remote engine."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.system.host import LONGEST_LINE
from compileloop_lsp.system.programs import on_path
from compileloop_lsp.system.windows import CREATION_FLAGS

ANSWER_SECONDS = 120
_ADDRESS_VARIABLES = {"docker": "DOCKER_HOST", "podman": "CONTAINER_HOST"}


@dataclass(frozen=True)
class EngineFacts:
    version: str
    cpus: int
    image_id: str
    limits_cpus: bool = True  # a rootless engine seldom can


@dataclass(frozen=True)
class Engine:
    name: str  # docker or podman

    @property
    def title(self) -> str:
        return self.name.capitalize()

    async def examine(self, image: str) -> EngineFacts:
        """Raises InfrastructureError unless the engine can run `image` now."""
        status, output, complaint = await self.ask("info", "--format", "{{json .}}")
        info = _json_object(output)
        if status != 0 or not info or info.get("ServerErrors"):
            variable = _ADDRESS_VARIABLES[self.name]
            remedy = f"Check {variable}" if os.environ.get(variable) else f"Start {self.title}"
            raise InfrastructureError(
                f"{self.title}'s engine does not answer.",
                remedy=f"{remedy}, and that `{self.name} info` works. "
                f"It says: {gist(complaint or ' '.join(info.get('ServerErrors') or ()))}",
            )
        podman = info.get("host") or {}
        system = info.get("OSType") or podman.get("os")
        if system != "linux":
            raise InfrastructureError(
                f"{self.title}'s engine runs {str(system).capitalize()} containers, and builds need Linux ones.",
                remedy='In Docker Desktop\'s menu, choose "Switch to Linux containers".',
            )
        status, image_id, complaint = await self.ask("image", "inspect", "--format", "{{.Id}}", image)
        if status != 0:  # also while Docker Desktop's Resource Saver has put the engine to sleep
            raise InfrastructureError(
                f"{self.title} does not have the image {image}.",
                remedy=f"Run `{self.name} pull {image}`, or name another with $setting. "
                f"If it is there, wake the engine by starting any container. It says: {gist(complaint)}",
                setting="image",
            )
        version = info.get("ServerVersion") or (info.get("version") or {}).get("Version", "")
        limits_cpus = info.get("CpuCfsQuota", True) and "cpu" in (
            podman.get("cgroupControllers", ["cpu"]) or ()
        )
        return EngineFacts(
            version, info.get("NCPU") or podman.get("cpus") or 1, image_id.strip(), limits_cpus
        )

    async def ask(self, *arguments: str) -> tuple[int, str, str]:
        """The exit status, output and complaints of a short command."""
        try:
            async with asyncio.timeout(ANSWER_SECONDS), self.start(*arguments) as client:
                output, complaint = await client.communicate()
                return (
                    await client.wait(),
                    output.decode(errors="replace"),
                    complaint.decode(errors="replace"),
                )
        except TimeoutError:
            raise self.silence() from None

    @asynccontextmanager
    async def start(
        self, *arguments: str, stdin: int | IO[bytes] = subprocess.DEVNULL, stderr: int = subprocess.PIPE
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        """Leaving ends the client alone: its children supervise containers, and end with those."""
        program = on_path(self.name)
        if not program:
            raise InfrastructureError(
                f"The executor is {self.name}, but there is no `{self.name}` on the PATH.",
                remedy=f"Install {self.title}, or choose another with $setting.",
                setting="executor",
            )
        try:
            client = await asyncio.create_subprocess_exec(
                program,
                *arguments,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                creationflags=CREATION_FLAGS,
                limit=LONGEST_LINE,
                start_new_session=sys.platform != "win32",  # Ctrl-C is for us, who then clean up in order
            )
        except OSError as error:
            raise InfrastructureError(f"Cannot start {program}: {error.strerror}.") from error
        try:
            yield client
        finally:
            if client.stdin:
                client.stdin.close()
            with suppress(ProcessLookupError):
                client.kill()
            with suppress(TimeoutError):
                await asyncio.wait_for(client.communicate(), 5)

    def silence(self) -> InfrastructureError:
        return InfrastructureError(
            f"{self.title} has stopped answering.", remedy=f"Check that `{self.name} info` works."
        )


def gist(complaint: str) -> str:
    return " ".join(complaint.split())[-500:] or "nothing"


def _json_object(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}
