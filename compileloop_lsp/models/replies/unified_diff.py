"""Reads a unified diff so that no line of it goes unnoticed.

unidiff reads the hunks. It skips text that it does not know, ignores some of Git's headers and
drops the lines that a hunk's counts leave out, so headers are read and hunks are counted here.
"""

import codecs
import re
from dataclasses import dataclass, field

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchSet

from compileloop_lsp.models.replies.refusal import invalid

_NO_FILE = "/dev/null"
_HUNK_HEADER = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@", re.ASCII)
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_GIT_NAMES = re.compile(rf"diff --git ({_QUOTED}|.+?) ({_QUOTED}|b/.+|\S+)")
_TIMESTAMP = re.compile(r"(\t.*| +\d{4}-\d\d-\d\d \d\d:\d\d.*)$")
_HARMLESS = re.compile(r"index \w+\.\.\w+( 100644| 100755)?|new file mode 100644|(dis)?similarity index .*")
_REFUSED = {
    r"rename (from|to|old|new) .*": "renames are refused",
    r"copy (from|to) .*": "copies are refused",
    r"deleted file mode .*": "deletions are refused",
    r"(index \S+|(old|new|new file|deleted file) mode) 120000": "symbolic links are refused",
    r"(index \S+|(old|new|new file|deleted file) mode) 160000": "submodules are refused",
    r"(old|new) mode .*|new file mode (?!100644|120000|160000).*": "mode changes are refused",
    r"GIT binary patch|Binary files .* differ": "binary content is refused",
}


@dataclass
class FileDiff:
    old_path: str | None = None  # None for a new file
    new_path: str | None = None  # None for a deleted file
    hunks: list[Hunk] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # what it does beyond changing text

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""


def parse_diff(text: str) -> list[FileDiff]:
    """Raises RefusedReplyError unless all of `text` is a unified diff."""
    lines = [line.removesuffix("\r") for line in text.split("\n")]
    while lines and not lines[-1]:
        lines.pop()
    files = _Reader(lines).read()
    if not files:
        raise invalid("the diff is empty")
    for file in files:
        if file.new_path is None:
            file.refused.append("deletions are refused")
        elif file.old_path not in (None, file.new_path) and "copies are refused" not in file.refused:
            file.refused.append("renames are refused")
        if not file.path:
            raise invalid("a file header of the diff names no file")
        if not file.hunks and not file.refused:
            raise invalid(f"the diff of {file.path} has no hunk")
    return files


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._at = 0

    def read(self) -> list[FileDiff]:
        files = []
        while self._at < len(self._lines):
            if not self._line().strip() or self._line().startswith(("diff -u", "diff -r", "diff -N")):
                self._at += 1
            else:
                files.append(self._file())
        return files

    def _line(self, ahead: int = 0) -> str:
        index = self._at + ahead
        return self._lines[index] if index < len(self._lines) else ""

    def _file(self) -> FileDiff:
        file, start = FileDiff(), self._at
        if names := _GIT_NAMES.fullmatch(self._line()):
            file.old_path, file.new_path = _paths(names[1], names[2])
            self._at += 1
        self._git_headers(file)
        if self._has_names():
            old, new = _paths(self._line()[4:], self._line(1)[4:])
            if names and not file.refused and (new or old) != file.new_path:
                raise invalid(f"the diff's headers name both {file.new_path} and {new or old}")
            file.old_path, file.new_path = old, new
            self._at += 2
            while self._line().startswith("@@"):
                file.hunks.append(self._hunk())
        if self._at == start:
            raise invalid(
                f"line {start + 1} of the diff is neither a `--- a/path`, `+++ b/path` header "
                f"nor part of a hunk under one: {self._line()[:80]!r}"
            )
        return file

    def _git_headers(self, file: FileDiff) -> None:
        while True:
            line = self._line()
            reasons = [reason for pattern, reason in _REFUSED.items() if re.fullmatch(pattern, line)]
            if not reasons and not _HARMLESS.fullmatch(line):
                return
            file.refused += reasons
            self._at += 1
            if line.startswith("Binary files ") and not file.path:
                file.old_path = file.new_path = line.removesuffix(" differ").rpartition(" and ")[2]
            while line == "GIT binary patch" and self._at < len(self._lines) and not self._starts_file():
                self._at += 1

    def _has_names(self) -> bool:
        return self._line().startswith("--- ") and self._line(1).startswith("+++ ")

    def _starts_file(self) -> bool:
        return self._line().startswith("diff ") or (self._has_names() and self._line(2).startswith("@@"))

    def _hunk(self) -> Hunk:
        header = _HUNK_HEADER.match(self._line())
        if not header:
            raise invalid(f"line {self._at + 1} of the diff is no hunk header like `@@ -12,3 +12,4 @@`")
        self._at += 1
        body = []
        while self._at < len(self._lines) and self._line()[:1] in " +-\\" and not self._starts_file():
            body.append(self._line())
            self._at += 1
        while body and not body[-1]:
            body.pop()
        if not any(line.startswith(("+", "-")) for line in body):
            raise invalid(f"the hunk `{header[0]}` changes nothing")
        if body[0].startswith("\\"):
            raise invalid(f"the hunk `{header[0]}` starts with a backslash")
        return _read_hunk(int(header[1]), int(header[2]), [line or " " for line in body])


def _read_hunk(old_start: int, new_start: int, body: list[str]) -> Hunk:
    """Models miscount, so the lines decide and not the header, as with `git apply --recount`."""
    old, new = (sum(line[0] in marks for line in body) for marks in (" -", " +"))
    marked = ["\\ No newline at end of file" if line[0] == "\\" else line for line in body]
    lines = ["--- a/file", "+++ b/file", f"@@ -{old_start},{old} +{new_start},{new} @@", *marked]
    try:
        return PatchSet([line + "\n" for line in lines])[0][0]
    except UnidiffParseError as error:
        raise invalid(f"the hunk at line {old_start} cannot be read: {error}") from error


def _paths(old_name: str, new_name: str) -> tuple[str | None, str | None]:
    old, new = _unquoted(old_name), _unquoted(new_name)
    # Without Git's prefixes, equal names are whole paths: a module may well be called `a`.
    if old != new:
        old, new = old.removeprefix("a/"), new.removeprefix("b/")
    return (
        None if old == _NO_FILE else old.removeprefix("./"),
        None if new == _NO_FILE else new.removeprefix("./"),
    )


def _unquoted(name: str) -> str:
    name = _TIMESTAMP.sub("", name).strip()
    if not re.fullmatch(_QUOTED, name):
        return name
    try:
        if re.search(r'\\[^abfnrtv"\\0-3]', name.replace("\\\\", "")):
            raise ValueError(name)
        return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode()
    except ValueError:
        raise invalid(f"the quoted path {name[:80]} is not valid") from None
