"""What a command is given, and what all of them need."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StrictBool
from pydantic.alias_generators import to_camel

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.engine.discovery import NO_PROJECT
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.lsp.documents import path_of, uri_of
from compileloop_lsp.lsp.models import Choice
from compileloop_lsp.lsp.workspace import Workspace
from compileloop_lsp.system.folders import file_to_show

GAP_IS_GONE = "That hint is gone."


class _Position(BaseModel):
    line: int = 0
    character: int = 0


class Argument(Choice):
    model_config = ConfigDict(alias_generator=to_camel)

    uri: str = ""
    position: _Position = _Position()
    allow_test_changes: StrictBool = False
    allow_build_changes: StrictBool = False
    guess: StrictBool = False
    update_expectations: StrictBool = False
    patch: str = ""
    offer: str | None = None
    problem: str = ""
    gap: str = ""
    stack_trace: str = ""
    release: Annotated[int, Field(strict=True, ge=8, le=99)] | None = None
    last_line: int = 0
    tests: list[str] | None = None
    failed: StrictBool = False
    wait: StrictBool = False

    @property
    def file(self) -> Path | None:
        return path_of(self.uri)

    @property
    def request(self) -> RepairRequest:
        return RepairRequest(
            allow_test_changes=self.allow_test_changes,
            allow_build_changes=self.allow_build_changes,
            guess=self.guess,
            update_expectations=self.update_expectations,
        )

    def path_in(self, root: Path) -> str:
        file = self.file
        return file.relative_to(root).as_posix() if file and file.is_relative_to(root) else ""


class NothingToDo(CompileLoopError):
    pass


async def project_for(workspace: Workspace, argument: Argument) -> LiveProject:
    if not workspace.project_at(argument.file):
        if argument.file:
            await workspace.discover(argument.file)
        elif not workspace.projects:  # a command may come before the folders have been searched
            await workspace.add_folders(workspace.folders)
        await workspace.update(ask_again=True)
    if project := workspace.project_at(argument.file):
        return project
    if workspace.projects and not workspace.obstacle:  # the one that the status line is about
        projects = (project.live for project in workspace.projects.values())
        return max(projects, key=lambda live: any(problem.is_error for problem in live.problems.values()))
    raise NothingToDo(workspace.obstacle or NO_PROJECT)


async def show_text(workspace: Workspace, live: LiveProject, name: str, text: str) -> dict[str, str]:
    file = file_to_show(live.root, name, text)
    if not workspace.editor.has_own_preview:
        await workspace.editor.show_file(file)
    return {"uri": uri_of(file)}


Command = Callable[[Workspace, Argument], Awaitable[Any]]
