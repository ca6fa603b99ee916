"""An immutable view of a project, identified by its content."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from compileloop_lsp.core.encoding import Encoding, decode, new_file_encoding
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.text import Lines


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class File:
    """One file's content. Large files are read only when needed, and checked against the digest."""

    digest: str
    read: Callable[[], bytes] = field(compare=False, repr=False)
    executable: bool = False
    linked: bool = False  # at either end of a symbolic link: built, but never edited
    is_input: bool = True  # a log, say, is copied too, but is no part of the snapshot's identity

    @classmethod
    def of(cls, data: bytes) -> Self:
        return cls(digest_of(data), lambda: data)

    def with_data(self, data: bytes) -> Self:
        return replace(self, digest=digest_of(data), read=lambda: data)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Paths are relative to the project's root, with forward slashes.

    Files that the build needs from outside the root, such as a parent pom, start with `../`.
    """

    files: Mapping[str, File]
    declared_encoding: str = "utf-8"
    linked_folders: frozenset[str] = frozenset()
    # Editors hide a UTF-8 byte order mark and write it back. Only without one can a patch remove it.
    bom_is_text: bool = False
    altered: bool = False  # by a patch or by unsaved edits, so its code runs only confined
    prefix: str = ""  # where the project lies in its Git repository, with a final slash; empty at the top
    # A port holds data of that project, and so has its secrets.
    ported_from: "tuple[Snapshot, Layout] | None" = field(default=None, repr=False)

    @classmethod
    def of(cls, texts: Mapping[str, str]) -> Self:
        return cls({path: File.of(text.encode()) for path, text in texts.items()})

    @cached_property
    def id(self) -> str:
        inputs = sorted(item for item in self.files.items() if item[1].is_input)
        listing = "".join(f"{path}\0{file.digest}{file.executable}\n" for path, file in inputs)
        return digest_of(listing.encode("utf-8", "surrogatepass"))

    @cached_property
    def depth(self) -> int:
        """How many folders above the root its files reach."""
        return max((path.count("../") for path in self.files if path.startswith("../")), default=0)

    def text(self, path: str) -> str:
        """The file's text, with its own line endings and without a byte order mark."""
        return self._decoded(path)[0]

    def text_or_empty(self, path: str) -> str:
        return self.text(path) if path in self.files else ""

    def is_link(self, path: str) -> bool:
        """At either end of one. No model may read it, since it may lead anywhere on the disk."""
        return path in self.files and self.files[path].linked

    def lines(self, path: str) -> Lines:
        """Kept, since one file can have hundreds of problems. A file that is not there has one empty line."""
        if path not in self._lines:
            self._lines[path] = Lines(self.text_or_empty(path))
        return self._lines[path]

    def encoding(self, path: str) -> Encoding:
        if path not in self.files:
            return new_file_encoding(self.declared_encoding)
        return self._decoded(path)[1]

    def with_texts(self, texts: Mapping[str, str]) -> "Snapshot":
        """A snapshot in which these files have these texts, each in the encoding that it had."""
        files = dict(self.files)
        for path, text in texts.items():
            data = self._encode(path, text)
            files[path] = files[path].with_data(data) if path in files else File.of(data)
        return replace(self, files=files)

    def paths_differing_from(self, other: "Snapshot") -> list[str]:
        """Only inputs count."""
        ours, theirs = self.files, other.files
        # This runs at every keystroke, and nearly all files are the very same objects.
        suspects = [path for path, file in ours.items() if file is not theirs.get(path) and file.is_input]
        changed = [p for p in suspects if p not in theirs or theirs[p].digest != ours[p].digest]
        return sorted([*changed, *(path for path in theirs.keys() - ours.keys() if theirs[path].is_input)])

    @cached_property
    def _lines(self) -> dict[str, Lines]:
        return {}

    def _decoded(self, path: str) -> tuple[str, Encoding]:
        text, encoding = decode(self.files[path].read(), self.declared_encoding)
        if self.bom_is_text and encoding.bom and encoding.codec == "utf-8":
            return "\ufeff" + text, Encoding("utf-8")
        return text, encoding

    def _encode(self, path: str, text: str) -> bytes:
        encoding = self.encoding(path)
        try:
            return encoding.encode(text)
        except UnicodeError as error:
            raise PatchError(
                f"{path} is saved as {encoding.codec}, which cannot hold the new text"
            ) from error
