"""The projects that the tools are asked about, and the folders in which they may build."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.engine.api import project_root
from compileloop_lsp.engine.questions import Question, Questions
from compileloop_lsp.engine.trust import is_trusted
from compileloop_lsp.mcp.answers import Answer

Folder = Annotated[str | None, Field(description="The project's folder. Default: the server's first.")]
Tool = Callable[..., Awaitable[Answer]]
A = TypeVar("A", bound=Answer)


class Projects:
    def __init__(self, folders: Sequence[Path], options: Mapping[str, Any], wait: float) -> None:
        self._folders, self._options, self._wait = folders, options, wait
        self._open: dict[Path, Questions] = {}

    async def ask(
        self,
        folder: str | None,
        key: Hashable,
        work: Callable[[Question], Awaitable[A]],
        kind: type[Answer] = Answer,
    ) -> A:
        """`key` tells which calls are the same. `kind` is the class of the answer, if that has more fields."""
        try:
            answer = await self._project(folder).ask(key, work, self._wait)
        except CompileLoopError as error:
            raise ToolError(str(error)) from error
        if not isinstance(answer, Question):
            return answer
        step = answer.step[:1].upper() + answer.step[1:]
        summary = f"{step}. Call this tool again with the same arguments for the result."
        return cast(A, kind(status="RUNNING", summary=summary))

    async def aclose(self) -> None:
        await asyncio.gather(*(project.aclose() for project in self._open.values()))

    def _project(self, folder: str | None) -> Questions:
        root = project_root((self._folders[0] if self._folders else Path()) / (folder or ""))
        if not (any(map(root.is_relative_to, self._folders)) or is_trusted(root)):
            raise ToolError(
                f"A build runs the project's code, and the user has not allowed that in {root}. "
                "Ask them to name the folder in the command that starts this server."
            )
        if root not in self._open:
            self._open[root] = Questions(root, self._options)
        return self._open[root]
