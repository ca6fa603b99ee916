"""Connects the protocol's messages to the workspace."""

from collections.abc import Iterable
from enum import Enum, EnumType
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams, JsonRpcInvalidRequest
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, default_converter

from compileloop_lsp.core.text import Units
from compileloop_lsp.engine.scheduler import spawn
from compileloop_lsp.lsp.actions import code_actions, offer_actions
from compileloop_lsp.lsp.commands import COMMANDS, execute
from compileloop_lsp.lsp.documents import path_of
from compileloop_lsp.lsp.editor import Editor
from compileloop_lsp.lsp.workspace import Workspace

_UNITS: dict[str | None, Units] = {"utf-8": "utf-8", "utf-32": "utf-32"}


class _Protocol(LanguageServerProtocol):
    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls leaves a request that it cannot read unanswered, and the editor would wait for ever."""
        try:
            return super().structure_message(data)
        except JsonRpcException:
            if "id" in data and "method" in data:
                self._send_response(data["id"], error=JsonRpcInvalidParams().to_response_error())
            raise

    def handle_message(self, message: Any) -> None:
        if self._shutdown and hasattr(message, "id") and hasattr(message, "method"):
            self._send_response(message.id, error=JsonRpcInvalidRequest().to_response_error())
        else:
            super().handle_message(message)


def _tolerant_converter() -> Any:
    """The protocol lets an editor send values that an enumeration gained after our time."""

    def member(value: object, kind: type[Enum]) -> object:
        return next((known for known in kind if known.value == value), value)

    converter = default_converter()  # type: ignore[no-untyped-call]
    for kind in vars(types).values():
        if isinstance(kind, EnumType):
            converter.register_structure_hook(kind, member)
    return converter


def create_server() -> LanguageServer:
    # Whole texts, because pygls applies ranges to its own copies wrongly, and may fail before it calls us.
    server = LanguageServer(
        "compileloop",
        version("compileloop-lsp"),
        types.TextDocumentSyncKind.Full,
        protocol_cls=_Protocol,
        converter_factory=_tolerant_converter,
    )
    workspace = Workspace(Editor(server))
    _handle_lifecycle(server, workspace)
    _handle_documents(server, workspace)
    _handle_actions(server, workspace)
    for name in COMMANDS:
        _handle_command(server, workspace, name)
    return server


def _handle_lifecycle(server: LanguageServer, workspace: Workspace) -> None:
    documents = workspace.editor.documents

    def folders(uris: Iterable[str | None]) -> list[Path]:
        return [folder for uri in uris if uri and (folder := documents.add_folder(uri))]

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        options = params.initialization_options
        documents.units = _UNITS.get(server.workspace.position_encoding, "utf-16")
        uris = [folder.uri for folder in params.workspace_folders or []]
        workspace.configure(
            options if isinstance(options, dict) else {}, folders(uris or [server.workspace.root_uri])
        )

    @server.feature(types.INITIALIZED)
    def initialized(_: types.InitializedParams) -> None:
        spawn(workspace.add_folders(workspace.folders))

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    async def folders_changed(params: types.DidChangeWorkspaceFoldersParams) -> None:
        await workspace.remove_folders(folders(folder.uri for folder in params.event.removed))
        await workspace.add_folders(folders(folder.uri for folder in params.event.added))

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def settings_changed(params: types.DidChangeConfigurationParams) -> None:
        spawn(workspace.settings_changed(params.settings))

    @server.feature(types.SHUTDOWN)
    async def shutdown(_: None) -> None:
        await workspace.close()


def _handle_documents(server: LanguageServer, workspace: Workspace) -> None:
    documents = workspace.editor.documents

    def edited(file: Path) -> None:
        if project := workspace.project_at(file):
            project.edited()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        if file := path_of(params.text_document.uri):
            documents.opened(file, params.text_document)
            edited(file)
            spawn(workspace.discover(file))

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        if file := path_of(params.text_document.uri):
            documents.changed(file, params)
            edited(file)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        if file := path_of(params.text_document.uri):
            if project := workspace.project_at(file):
                project.saved(by_the_user=True)
            else:
                spawn(workspace.discover(file))

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        file = path_of(params.text_document.uri)
        if file and documents.closed(file) and (project := workspace.project_at(file)):
            project.edited()
            project.saved()


def _handle_actions(server: LanguageServer, workspace: Workspace) -> None:
    @server.feature(
        types.TEXT_DOCUMENT_CODE_ACTION,
        types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix]),
    )
    async def actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        file, only = path_of(params.text_document.uri), params.context.only
        if not file or (only and not {types.CodeActionKind.QuickFix, ""}.intersection(only)):
            return []
        for project in workspace.projects.values():
            if (offer := project.live.repairs.offer) and project.review.shown_as == file:
                return offer_actions(offer)
        around = workspace.project_at(file)
        return await code_actions(around, file, params.range, workspace.editor.documents) if around else []

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    def lenses(params: types.CodeLensParams) -> list[types.CodeLens]:
        file = path_of(params.text_document.uri)
        if not file or not (around := workspace.project_at(file)):
            return []
        return list(workspace.projects[around.root].tests.lenses(file.relative_to(around.root).as_posix()))


def _handle_command(server: LanguageServer, workspace: Workspace, name: str) -> None:
    @server.command(name)
    async def command(*arguments: Any) -> Any:
        return await execute(name, workspace, arguments)
