"""Reads a unified diff so that no line of it goes unnoticed.

unidiff parses it. Left alone, it skips text that it does not know, ignores some of Git's headers and drops
the lines that a hunk's counts leave out. So it gets one file at a time, with the hunks counted anew.
"""

import codecs
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from unidiff.patch import Hunk, PatchSet

from compileloop_lsp.core.errors import DiffError

_NO_FILE = "/dev/null"
_NAMES = r"--- .*\n\+\+\+ .*\n"
_NEXT_FILE = rf"{_NAMES}@@|--- a/.*\n\+\+\+ (?:b/.*|{_NO_FILE})\n"  # a move or a deletion needs no hunk
_HUNK = rf"^@@ -([0-9]{{1,9}})(?:,[0-9]+)? \+([0-9]{{1,9}})(?:,[0-9]+)? @@.*\n((?:(?!{_NEXT_FILE})(?:[-+ \\].*)?\n)*)"
_PART = re.compile(rf"(?m)(?P<file>{_NAMES}(?:{_HUNK})*)|GIT binary patch\n(?:(?!diff ).*\n)*|.*\n")
_HEADER_LINE_END = r"(?m)^((?:--- |\+\+\+ |[^-+ \n]).*|)\r\n"
_HARMLESS = re.compile(
    r"\s*|diff -[urN].*|index \w+\.\.\w+( 100644| 100755)?|new file mode 100644|(dis)?similarity index .*"
)


class Extra(StrEnum):
    """What a diff can do beyond changing text."""

    RENAME = "renames"
    COPY = "copies"
    DELETION = "deletions"
    LINK = "symbolic links"
    SUBMODULE = "submodules"
    MODE = "mode changes"
    BINARY = "binary content"


_EXTRAS = {
    r"rename (from|to|old|new) .*": Extra.RENAME,
    r"copy (from|to) .*": Extra.COPY,
    r"deleted file mode .*": Extra.DELETION,
    r"(index \S+|(old|new|new file|deleted file) mode) 120000": Extra.LINK,
    r"(index \S+|(old|new|new file|deleted file) mode) 160000": Extra.SUBMODULE,
    r"(old|new) mode .*|new file mode (?!100644|120000|160000).*": Extra.MODE,
    r"GIT binary patch|Binary files .* differ": Extra.BINARY,
}


@dataclass
class FileDiff:
    old_path: str | None  # None for a new file
    new_path: str | None  # None for a deleted file
    hunks: list[Hunk]
    extras: list[Extra]
    executable: bool | None = None  # if it sets the mode
    is_from_git: bool = False  # so its paths start at the top of the repository

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @property
    def paths(self) -> list[str]:
        """Two for a move or a copy, the old one first."""
        return [path for path in dict.fromkeys((self.old_path, self.new_path)) if path]


def parse_diff(text: str, *, exact: bool = False) -> list[FileDiff]:
    """Raises DiffError unless all of `text` is a unified diff.

    An `exact` reading is Git's: lines keep their endings, and none may lie beyond its hunk's counts.
    """
    text, files = f"{text}\n", list[FileDiff]()
    text = re.sub(_HEADER_LINE_END, r"\1\n", text) if exact else text.replace("\r\n", "\n")
    for part in _PART.finditer(text):
        line = part[0].partition("\n")[0]
        names_a_file = part["file"] or line.startswith(("diff --git ", "Binary files "))
        counted = re.sub(f"(?m){_HUNK}", partial(_recounted, exact=exact), part[0])
        parsed = PatchSet(counted) if names_a_file else ()
        for found in parsed:
            _add(files, _file(found.source_file, found.target_file, list(found)), line)
        is_header = files and _take_header(files[-1], line)
        if not is_header and not parsed and not _HARMLESS.fullmatch(line):
            number = text.count("\n", 0, part.start()) + 1
            raise DiffError(
                f"line {number} of the diff is neither a `--- a/path`, `+++ b/path` header "
                f"nor part of a hunk that starts like `@@ -12,3 +12,4 @@`: {line[:80]!r}"
            )
    if not files:
        raise DiffError("the diff is empty")
    asking = [file for file in files if file.hunks or file.extras or (exact and not file.old_path)]
    if idle := {file.path for file in files} - {file.path for file in asking}:
        raise DiffError(f"the diff of {min(idle)} has no hunk")
    return asking


def _add(files: list[FileDiff], file: FileDiff, line: str) -> None:
    """Git's header of a file is read apart from its hunks."""
    file.is_from_git = line.startswith("diff --git ")
    header = files[-1] if files and files[-1].is_from_git and not files[-1].hunks else None
    if header and not file.is_from_git and header.path == file.path:
        header.old_path, header.new_path, header.hunks = file.old_path, file.new_path, file.hunks
        header.extras += file.extras
    else:
        files.append(file)


def _take_header(file: FileDiff, line: str) -> bool:
    extras = [extra for header, extra in _EXTRAS.items() if re.fullmatch(header, line)]
    file.extras += extras
    if line.startswith(("new mode ", "new file mode ")):
        file.executable = line.endswith("755")
    if line.startswith("new file mode ") and not file.hunks:
        file.old_path = None
    elif line.startswith("deleted file mode ") and file.old_path:
        file.new_path = None
    return bool(extras)


def _recounted(hunk: re.Match[str], *, exact: bool) -> str:
    """Models miscount, so the lines decide and not the header, as with `git apply --recount`."""
    body = [line or " " for line in hunk[3].rstrip("\n").split("\n")]
    if not any(line[0] in "+-" for line in body):
        raise DiffError(f"the hunk for line {hunk[1]} changes nothing")
    stated = (int(count or 1) for count in re.findall(r" [-+]\d+(?:,(\d{1,9}))?", hunk[0])[:2])
    if exact and any(sum(line[0] in marks for line in body) > next(stated) for marks in (" -", " +")):
        raise DiffError(f"the hunk for line {hunk[1]} has more lines than it says, which Git would not apply")
    if body[0][0] == "\\":
        raise DiffError(f"the hunk for line {hunk[1]} starts with a backslash")
    old, new = (sum(line[0] in marks for line in body) for marks in (" -", " +"))
    marked = ("\\ No newline at end of file" if line[0] == "\\" else line for line in body)
    return "\n".join([f"@@ -{hunk[1]},{old} +{hunk[2]},{new} @@", *marked, ""])


def _file(old_name: str, new_name: str, hunks: list[Hunk]) -> FileDiff:
    old, new = _unquoted(old_name), _unquoted(new_name)
    # Without Git's prefixes, equal names are whole paths: a module may well be called `a`.
    if old != new:
        old, new = old.removeprefix("a/"), new.removeprefix("b/")
    old_path, new_path = (None if name == _NO_FILE else name.removeprefix("./") for name in (old, new))
    if not (new_path or old_path):
        raise DiffError("a file header of the diff names no file")
    extras = [Extra.RENAME] if old_path not in (None, new_path) else []
    return FileDiff(old_path, new_path, hunks, [Extra.DELETION] if new_path is None else extras)


def _unquoted(name: str) -> str:
    name = re.sub(r" \d{4}-\d\d-\d\d \d\d:\d\d.*", "", name).strip()  # unidiff knows a time only after a tab
    if not re.fullmatch(r'"(?:[^"\\]|\\.)*"', name):
        return name
    try:
        if re.search(r'\\[^abfnrtv"\\0-3]', name.replace("\\\\", "")):
            raise ValueError(name)
        return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode()
    except ValueError:
        raise DiffError(f"the quoted path {name[:80]} is not valid") from None
