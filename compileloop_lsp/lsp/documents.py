"""The editor's open buffers. pygls's own copies split lines in the wrong places, so we keep ours."""

import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types
from pygls.uris import from_fs_path, to_fs_path

from compileloop_lsp.core.buffers import overlay, shows
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, Span, Units


@dataclass
class Document:
    uri: str  # as the editor spells it
    version: int
    text: str
    edited: bool = True  # until it is seen to equal its file


class Documents:
    def __init__(self) -> None:
        self.units: Units = "utf-16"
        self._open: dict[Path, Document] = {}
        self._spellings: dict[Path, str] = {}

    def add_folder(self, uri: str) -> Path | None:
        """Files below it keep the editor's spelling of the folder: its links, its case and its drive letter."""
        folder = path_of(uri)
        if folder:
            self._spellings[folder] = uri.removesuffix("/")
        return folder

    def opened(self, item: types.TextDocumentItem) -> None:
        if file := path_of(item.uri):
            self._open[file] = Document(item.uri, item.version, item.text.removeprefix("\ufeff"))

    def changed(self, params: types.DidChangeTextDocumentParams) -> None:
        if not (document := self.get(path_of(params.text_document.uri))):
            return
        document.version, document.edited = params.text_document.version, True
        for change in params.content_changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                span = self.span(Lines(document.text), change.range)
                document.text = document.text[: span.start] + change.text + document.text[span.end :]
            else:
                document.text = change.text.removeprefix("\ufeff")

    def closed(self, file: Path) -> bool:
        """Whether unsaved edits may have gone with it."""
        document = self._open.pop(file, None)
        return bool(document and document.edited)

    def get(self, file: Path | None) -> Document | None:
        return self._open.get(file) if file else None

    @property
    def files(self) -> list[Path]:
        return list(self._open)

    def below(self, root: Path) -> Iterator[tuple[str, Document]]:
        for file, document in self._open.items():
            if file.is_relative_to(root):
                yield file.relative_to(root).as_posix(), document

    def lay_over(self, disk: Snapshot, root: Path, is_source: Callable[[str], bool]) -> Snapshot:
        """`disk` with the unsaved edits. A buffer without any yields to the disk, which may be newer."""
        unsaved = {}
        for path, document in self.below(root):
            if not document.edited:
                continue
            if path in disk.files and shows(disk, path, document.text):
                document.edited = False
            elif path in disk.files or (is_source(path) and document.text):
                unsaved[path] = document.text
        return overlay(disk, unsaved)

    def uri(self, file: Path) -> str:
        if document := self.get(file):
            return document.uri
        for real, spelt in self._spellings.items():
            if file.is_relative_to(real):
                return "/".join([spelt, *(quote(os.fsencode(name)) for name in file.relative_to(real).parts)])
        return uri_of(file)

    def range(self, lines: Lines, span: Span) -> types.Range:
        start, end = lines.position(span.start, self.units), lines.position(span.end, self.units)
        return types.Range(
            start=types.Position(line=start[0], character=start[1]),
            end=types.Position(line=end[0], character=end[1]),
        )

    def span(self, lines: Lines, where: types.Range) -> Span:
        start, end = where.start, where.end
        return Span(
            lines.offset(start.line, start.character, self.units),
            lines.offset(end.line, end.character, self.units),
        )


def path_of(uri: str) -> Path | None:
    """The one name for a file, however the editor spells it."""
    location = location_of(uri)
    if not location or "\0" in location:
        return None
    file = Path(os.path.realpath(location))  # on Windows, this settles the case too
    return as_on_disk(file) if sys.platform == "darwin" else file


def location_of(uri: str) -> str | None:
    if not uri.lower().startswith("file:"):
        return None
    return to_fs_path(re.sub(r"(?i)^file:(//localhost(?=/))?", lambda m: "file://" if m[1] else "file:", uri))


def as_on_disk(file: Path) -> Path:
    """macOS opens a file under any case, and with accents composed or not."""
    found = Path(file.anchor)
    for name in file.parts[1:]:
        try:
            names = os.listdir(found)
        except OSError:
            names = []
        alike = (other for other in names if _folded(other) == _folded(name) and (found / name).exists())
        found /= name if name in names else next(alike, name)
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def uri_of(file: Path) -> str:
    return from_fs_path(str(file)) or file.as_uri()


def file_at(root: Path, path: str) -> Path:
    return Path(os.path.normpath(root / path))
