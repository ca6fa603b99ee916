"""An editor for tests: a pytest-lsp client with real editors' capabilities, and buffers of its own."""

import asyncio
import json
import os
import re
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest_lsp
from lsprotocol import converters, types
from pygls.protocol import default_converter
from pygls.uris import from_fs_path, to_fs_path

CLIENTS = {file.stem: file for file in sorted((Path(__file__).parents[1] / "clients").glob("*.json"))}
PATIENCE = 240


def capabilities(name):
    data = json.loads(CLIENTS[name].read_text(encoding="utf-8"))
    return converters.get_converter().structure(data.get("capabilities", data), types.ClientCapabilities)


def with_own_preview(capabilities):
    capabilities.experimental = {"compileloop": {"version": 1}}


def with_test_view(capabilities):
    capabilities.experimental = {"compileloop": {"version": 1, "tests": True}}


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not (result := condition()):
            await asyncio.sleep(0.004)
    return result


class FakeEditor:
    def __init__(self, root, settings):
        self.root, self.settings = root, settings
        self.buffers, self.versions = {}, {}
        self.diagnostics, self.progress = {}, {}
        self.messages, self.edits, self.shown, self.offers, self.statuses = [], [], [], [], []
        self.tests = {}  # by id
        self.questions = asyncio.Queue()
        self.units = "utf-16"
        self.client = None

    def new_client(self):
        client = pytest_lsp.LanguageClient(converter_factory=_converter)
        handlers = {
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: self._diagnostics,
            types.WINDOW_SHOW_MESSAGE: lambda params: self.messages.append(params.message),
            types.WINDOW_LOG_MESSAGE: lambda params: None,
            types.WINDOW_SHOW_MESSAGE_REQUEST: self._question,
            types.WINDOW_SHOW_DOCUMENT: self._show,
            types.WINDOW_WORK_DONE_PROGRESS_CREATE: lambda params: None,
            types.CLIENT_REGISTER_CAPABILITY: lambda params: None,
            types.PROGRESS: lambda params: self.progress.setdefault(params.token, []).append(params.value),
            types.WORKSPACE_CONFIGURATION: lambda params: [self.settings for _ in params.items],
            types.WORKSPACE_APPLY_EDIT: self._apply_edit,
            "compileloop/offer": lambda params: self.offers.append(params),
            "compileloop/status": lambda params: self.statuses.append(params),
            "compileloop/tests": self._tests,
            types.WORKSPACE_CODE_LENS_REFRESH: lambda params: None,
            "compileloop/apply": self._apply_offer,
        }
        for method, handler in handlers.items():
            client.feature(method)(_as_function(handler))
        return client

    def uri(self, path):
        return from_fs_path(str(self.root / path))

    def path(self, uri):
        return Path(to_fs_path(uri)).relative_to(self.root).as_posix()

    def text(self, path):
        return self.buffers[path] if path in self.buffers else (self.root / path).read_bytes().decode()

    def open(self, path):
        self.buffers[path], self.versions[path] = self.text(path), 1
        item = types.TextDocumentItem(
            uri=self.uri(path), language_id="java", version=1, text=self.buffers[path]
        )
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(text_document=item))

    def type(self, path, text):
        if path not in self.buffers:
            self.open(path)
        self.buffers[path] = text
        self.versions[path] += 1
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                text_document=types.VersionedTextDocumentIdentifier(
                    uri=self.uri(path), version=self.versions[path]
                ),
                content_changes=[types.TextDocumentContentChangeWholeDocument(text=text)],
            )
        )

    def save(self, path, text):
        self.type(path, text)
        (self.root / path).write_bytes(text.encode())
        document = types.TextDocumentIdentifier(uri=self.uri(path))
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(text_document=document))

    @property
    def states(self):
        return {test.name: test.state for test in self.tests.values()}

    def covered(self, path, where):
        """The text in a range, worked out without the product's own position code."""
        text = self.text(path)
        return text[self._offset(text, where.start) : self._offset(text, where.end)]

    async def actions(self, path, where):
        params = types.CodeActionParams(
            text_document=types.TextDocumentIdentifier(uri=self.uri(path)),
            range=where,
            context=types.CodeActionContext(diagnostics=[]),
        )
        return {action.title: action for action in await self.client.text_document_code_action_async(params)}

    async def run(self, name, *arguments):
        params = types.ExecuteCommandParams(command=name, arguments=list(arguments))
        return await self.client.workspace_execute_command_async(params)

    async def click(self, path, title="Repair with CompileLoop", index=0):
        found = await until(lambda: self.diagnostics.get(path))
        listed, wanted = [], re.compile(re.escape(title) + "(: .*)?")
        async with asyncio.timeout(PATIENCE):
            while not listed:  # the quick fixes do not wait for a slow look at the machine's jars
                actions = await self.actions(path, found[index].range)
                listed = [action for name, action in actions.items() if wanted.fullmatch(name)]
        (action,) = listed
        assert action.edit is None
        return await self.run(action.command.command, *action.command.arguments)

    async def question(self):
        """The next question's text, and a function to answer it with."""
        return await asyncio.wait_for(self.questions.get(), PATIENCE)

    async def message(self, part):
        found = await until(lambda: next((message for message in self.messages if part in message), None))
        self.messages.remove(found)
        return found

    def running(self, title):
        """The tokens of unfinished progress with this title."""
        return [
            token
            for token, values in self.progress.items()
            if title in values[0]["title"] and values[-1]["kind"] != "end"
        ]

    def _tests(self, params):
        self.tests = {name: test for name, test in self.tests.items() if name not in params.removed}
        self.tests |= {test.id: test for test in params.tests}

    def _diagnostics(self, params):
        self.diagnostics[self.path(params.uri)] = list(params.diagnostics)

    async def _question(self, params):
        answer = asyncio.get_running_loop().create_future()
        self.questions.put_nowait((params.message, answer.set_result))
        title = await answer
        return next(action for action in params.actions if action.title == title) if title else None

    def _show(self, params):
        self.shown.append(Path(to_fs_path(params.uri)).read_text(encoding="utf-8"))
        return types.ShowDocumentResult(success=True)

    def _apply_edit(self, params):
        self.edits.append(params.edit)
        for uri, edits in (params.edit.changes or {}).items():
            self._edit_text(self.path(uri), edits)
        for change in params.edit.document_changes or ():
            match change:
                case types.CreateFile(uri=uri):
                    (self.root / self.path(uri)).touch(exist_ok=False)
                case types.DeleteFile(uri=uri):
                    self._close(self.path(uri))
                    (self.root / self.path(uri)).unlink()
                case types.RenameFile(old_uri=old, new_uri=new):
                    text = self.text(self.path(old))
                    self._close(self.path(old))
                    (self.root / self.path(old)).rename(self.root / self.path(new))
                    self.type(self.path(new), text)
                case _:
                    self._edit_text(self.path(change.text_document.uri), change.edits)
        return types.ApplyWorkspaceEditResult(applied=True)

    def _edit_text(self, path, edits):
        original = text = self.text(path)
        for edit in reversed(edits):
            start, end = self._offset(original, edit.range.start), self._offset(original, edit.range.end)
            text = text[:start] + edit.new_text + text[end:]
        self.type(path, text)

    def _close(self, path):
        if self.buffers.pop(path, None) is not None:
            document = types.TextDocumentIdentifier(uri=self.uri(path))
            self.client.text_document_did_close(types.DidCloseTextDocumentParams(text_document=document))

    def _apply_offer(self, offer):
        self.edits.append(offer)
        for file in offer.files:
            assert self.text(file.path) == file.before
            self.type(file.path, file.after)
        return {"applied": True}

    def _offset(self, text, position):
        lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)?", text)
        codec, size = ("utf-8", 1) if self.units == "utf-8" else ("utf-16-le", 2)
        start_of_line = lines[position.line].encode(codec)[: position.character * size].decode(codec)
        return sum(map(len, lines[: position.line])) + len(start_of_line)


def _converter():
    """lsprotocol would take every code action that has a command for a bare command."""
    converter = default_converter()
    converter.register_structure_hook(
        types.Command | types.CodeAction, lambda value, _: converter.structure(value, types.CodeAction)
    )
    return converter


def _as_function(handler):
    """pygls sets attributes on its handlers, which bound methods do not allow."""

    async def answer_later(params):
        return await handler(params)

    return answer_later if asyncio.iscoroutinefunction(handler) else lambda params: handler(params)


@asynccontextmanager
async def editor_on(
    root, client="vscode-1.114", *, trusted=True, adjust=None, environment=None, command=None, **settings
):
    editor = FakeEditor(root, settings)
    config = pytest_lsp.ClientServerConfig(
        server_command=command or [sys.executable, "-m", "compileloop_lsp", "lsp"],
        client_factory=editor.new_client,
        server_env={**os.environ, **(environment or {})},
    )
    editor.client = await config.start()
    declared = capabilities(client)
    if adjust:
        adjust(declared)
    result = await editor.client.initialize_session(
        types.InitializeParams(
            capabilities=declared,
            root_uri=from_fs_path(str(root)),
            workspace_folders=[types.WorkspaceFolder(uri=from_fs_path(str(root)), name=root.name)],
            # Most journeys are about a build's verdict. Those about checked offers set `accept` themselves.
            initialization_options={"trusted": trusted, "accept": "verified"},
        )
    )
    editor.units = result.capabilities.position_encoding
    try:
        yield editor
    except TimeoutError as error:
        error.add_note(f"The editor was told: {editor.messages}")
        raise
    finally:
        await editor.client.shutdown_session()
        await editor.client.stop()
