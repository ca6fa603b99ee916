"""The editor's folders: their projects, their settings, and whether builds may run in them."""

import asyncio
from pathlib import Path
from typing import Any

from lsprotocol import types

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.engine.discovery import discovery_settings, project_of, projects_in
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.scheduler import WATCH, Scheduler, spawn
from compileloop_lsp.engine.settings import PROJECT_FILE, Settings, load_settings
from compileloop_lsp.engine.watcher import watch
from compileloop_lsp.lsp.diagnostics import Publisher
from compileloop_lsp.lsp.editor import Editor
from compileloop_lsp.lsp.served import ServedProject
from compileloop_lsp.lsp.status import status_of
from compileloop_lsp.lsp.trust import Trust

# In a folder with more projects than this, each starts only when one of its files is opened.
_MOST_STARTED_UNASKED = 4


class Workspace:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.projects: dict[Path, ServedProject] = {}
        self.folders: list[Path] = []
        self._trust = Trust(editor, None)
        self._options: dict[str, Any] = {}
        self._pushed: dict[str, Any] = {}
        self._wanted: dict[Path, Path] = {}  # the projects to open, each with the folder to trust
        self._bad_settings: dict[Path, str] = {}
        self._discovered_with: dict[Path | None, Settings] = {}
        self._publisher = Publisher(editor)
        self._updating = asyncio.Lock()
        self._status: dict[str, Any] | None = None
        self._closed = False
        self._scheduler = Scheduler()

    def configure(self, options: dict[str, Any], folders: list[Path]) -> None:
        self._options, self.folders = options, folders
        self._trust = Trust(self.editor, options.get("trusted"))

    def project_at(self, file: Path | None) -> LiveProject | None:
        around = [p.live for p in self.projects.values() if file and file.is_relative_to(p.root)]
        return max(around, key=lambda project: len(project.root.parts), default=None)

    async def add_folders(self, folders: list[Path]) -> None:
        self.folders = list(dict.fromkeys([*self.folders, *folders]))
        for folder in folders:
            roots = await asyncio.to_thread(projects_in, folder, await self._folder_settings(folder))
            if len(roots) <= _MOST_STARTED_UNASKED:
                self._wanted |= dict.fromkeys(roots, folder)
        await self.update()

    async def remove_folders(self, folders: list[Path]) -> None:
        self.folders = [folder for folder in self.folders if folder not in folders]
        self._wanted = {root: folder for root, folder in self._wanted.items() if folder not in folders}
        await self.update()

    async def discover(self, file: Path) -> None:
        """Open the project of a file that the user has turned to."""
        folder = next((folder for folder in self.folders if file.is_relative_to(folder)), None)
        if self.folders and not folder:
            return
        root = await asyncio.to_thread(project_of, file, folder, await self._folder_settings(folder))
        if root and root not in self._wanted:
            # A folder inside a project does not vouch for the pom above it.
            self._wanted[root] = folder if folder and root.is_relative_to(folder) else root
            await self.update()

    async def settings_changed(self, pushed: object) -> None:
        section = pushed.get("compileloop") if isinstance(pushed, dict) else None
        self._pushed = section if isinstance(section, dict) else self._pushed
        await self._discover_again()
        await self.update()

    async def given_settings(self, root: Path | None) -> dict[str, Any]:
        pulled = None
        if self.editor.can("workspace.configuration"):
            scope = self.editor.documents.uri(root) if root else None
            item = types.ConfigurationItem(scope_uri=scope, section="compileloop")
            answer = await self.editor.request(
                types.WORKSPACE_CONFIGURATION, types.ConfigurationParams(items=[item])
            )
            pulled = answer[0] if answer else None
        section = pulled if isinstance(pulled, dict) else self._pushed
        return self._options | {name: value for name, value in section.items() if value not in (None, "")}

    async def update(self, *, ask_again: bool = False) -> None:
        """Open and close projects until they match the folders, the trust and the settings."""
        self.changed()
        for folder in set(self._wanted.values()):
            if not self._trust.allows(folder, self.folders):
                spawn(self._ask_for_trust(folder, again=ask_again))
        async with self._updating:
            for root in list(self._wanted.keys() | self.projects.keys() | self._bad_settings.keys()):
                await self._update_project(root, tell_again=ask_again)
        self._watch_settings_files()
        self.changed()

    async def close(self) -> None:
        self._closed = True
        await self._scheduler.aclose()
        async with self._updating:
            while self.projects:
                await self.projects.popitem()[1].aclose()

    @property
    def obstacle(self) -> str | None:
        """Why a project that should be open is not."""
        if untrusted := self._untrusted():
            return f"Nothing runs until you trust {untrusted[0]}."
        return next(iter(self._bad_settings.values()), None)

    def changed(self) -> None:
        projects = [project.live for project in self.projects.values()]
        status = status_of(projects, self.obstacle, untrusted=bool(self._untrusted()))
        steps = max((p.steps for p in self.projects.values()), key=lambda own: own.changed_at, default=None)
        status["steps"] = steps.lines if steps else []
        if status != self._status and self.editor.has_own_preview and not self._closed:
            self._status = status
            self.editor.notify("compileloop/status", status)

    async def _folder_settings(self, folder: Path | None) -> Settings:
        """Those that say which projects are served."""
        if folder not in self._discovered_with:
            self._discovered_with[folder] = discovery_settings(await self.given_settings(folder))
        return self._discovered_with[folder]

    async def _discover_again(self) -> None:
        before, self._discovered_with = self._discovered_with, {}
        now = {folder: await self._folder_settings(folder) for folder in before}
        if now != before:
            self._wanted = {}
            await self.add_folders(self.folders)
            for file in self.editor.documents.buffers.texts.copy():
                await self.discover(file)

    def _watch_settings_files(self) -> None:
        def changed(paths: set[str]) -> None:
            if any(path.endswith(PROJECT_FILE) for path in paths):
                spawn(self.update())

        if roots := sorted([*self.projects, *self._bad_settings]):
            self._scheduler.start(WATCH, lambda: watch(roots[0], roots, changed, deep=False), about=roots)

    def _untrusted(self) -> list[Path]:
        return [folder for folder in self._wanted.values() if not self._trust.allows(folder, self.folders)]

    async def _ask_for_trust(self, folder: Path, *, again: bool) -> None:
        if await self._trust.ask(folder, again=again):
            await self.update()

    async def _update_project(self, root: Path, *, tell_again: bool) -> None:
        current, project = self.projects.get(root), None
        told = self._bad_settings.pop(root, None)
        if root in self._wanted and self._trust.allows(self._wanted[root], self.folders) and not self._closed:
            try:
                settings = load_settings(root, await self.given_settings(root), ignore_unknown=True)
                if current and current.live.configure(settings):
                    return
                project = Project(root, settings, note=lambda message: self.editor.tell(message, "log"))
            except CompileLoopError as error:
                self._bad_settings[root] = str(error)
                if str(error) != told or tell_again:
                    self.editor.tell(f"CompileLoop is off for {root.name}. {error}", "error")
        if current:
            await self.projects.pop(root).aclose()
        if project:
            self.projects[root] = ServedProject(project, self.editor, self._publisher, self.changed)
