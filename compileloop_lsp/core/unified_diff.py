"""Reads a unified diff so that no line of it goes unnoticed.

unidiff parses it. Left alone, it skips text that it does not know, ignores some of Git's headers and drops
the lines that a hunk's counts leave out. So it gets one file at a time, with the hunks counted anew.
"""

import codecs
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from unidiff.patch import Hunk, PatchedFile, PatchSet

from compileloop_lsp.core.errors import DiffError

_NO_FILE = "/dev/null"
_NAMES = r"--- .*\n\+\+\+ .*\n"
# A move or a deletion needs no hunk. But `-- a/x` may be a removed line, so the names must be those of sources.
_NEXT_FILE = rf"{_NAMES}@@|--- a/.*\.\w+\n\+\+\+ (?:b/.*\.\w+|{_NO_FILE})\n"
_HUNK = rf"^@@ -([0-9]{{1,9}})(?:,[0-9]+)? \+([0-9]{{1,9}})(?:,[0-9]+)? @@.*\n((?:(?!{_NEXT_FILE})(?:[-+ \\].*)?\n)*)"
_PART = re.compile(rf"(?m)(?P<file>{_NAMES}(?:{_HUNK})*)|GIT binary patch\n(?:(?!diff ).*\n)*|.*\n")
_HEADER_LINE_END = r"(?m)^((?:--- |\+\+\+ |[^-+ \n]).*|)\r\n"
_HARMLESS = re.compile(
    r"\s*|diff -[urN].*|index \w+\.\.\w+( 100644| 100755)?|new file mode 100644|(dis)?similarity index .*"
)
# One path twice, after Git's `a/` and `b/`, its mnemonic `i/` and `w/`, any others, or none.
_SAME_PATH = re.compile(r'diff --git ("?)(?:[^/"]+/(?=.))??(?P<path>.+)\1 \1(?:[^/"]+/)?(?P=path)\1')
_EPOCH = re.compile(r"1970-01-01 |1969-12-31 ")  # the time that `diff -N` gives a file which is not there
# Signs in a line that cannot be read, and what they tell.
_CAUSES = {
    "\0": "it holds NUL bytes, as a patch saved as UTF-16 does. Write it with `git diff --output=fix.patch`",
    "\x1b[": "it holds colour codes. Write it with `git diff --no-color`",
    "\r": "its lines end with a lone carriage return. Save it with LF line endings",
    "Only in ": "it names a file without its text. Write it with `diff -ruN`",
}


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
    may_have_prefix: bool = False  # a new file's path has no second one to compare it with

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @property
    def asks_for_something(self) -> bool:
        """Only Git has words for an empty new file."""
        comes_or_goes = self.old_path != self.new_path and (self.old_path or self.is_from_git)
        return bool(self.hunks or self.extras or comes_or_goes)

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
        line = part[0].partition("\n")[0].rstrip()
        if "\r" in line:
            raise _unreadable(line, text.count("\n", 0, part.start()) + 1)
        if line.startswith("diff --git "):
            files.append(_git_header(line))
            continue
        counted = re.sub(f"(?m){_HUNK}", partial(_recounted, exact=exact), part[0])
        parsed = PatchSet(counted) if part["file"] or line.startswith("Binary files ") else ()
        for found in parsed:
            _add(files, found, exact=exact)
        is_header = files and _take_header(files[-1], line)
        if not is_header and not parsed and not _HARMLESS.fullmatch(line):
            raise _unreadable(line, text.count("\n", 0, part.start()) + 1)
    if not files:
        raise DiffError("the diff is empty")
    if not all(file.path for file in files):
        raise DiffError("a file header of the diff names no file")
    asking = [file for file in files if file.asks_for_something]
    if idle := {file.path for file in files} - {file.path for file in asking}:
        raise DiffError(f"the diff of {min(idle)} has no hunk")
    return asking


def _unreadable(line: str, number: int) -> DiffError:
    if cause := next((cause for sign, cause in _CAUSES.items() if sign in line), None):
        return DiffError(f"line {number} of the diff cannot be read: {cause}")
    return DiffError(
        f"line {number} of the diff is neither a `--- a/path`, `+++ b/path` header "
        f"nor part of a hunk that starts like `@@ -12,3 +12,4 @@`: {line[:80]!r}"
    )


def _git_header(line: str) -> FileDiff:
    """Two different paths are only told apart by the lines that follow."""
    same = _SAME_PATH.fullmatch(line)
    path = _unquoted(same[1] + same["path"] + same[1]) if same else None
    return FileDiff(path, path, [], [], is_from_git=True)


def _add(files: list[FileDiff], found: PatchedFile, *, exact: bool) -> None:
    """Git's header of a file is read apart from its hunks, and knows its paths without any prefix."""
    old, new = _name(found.source_file), _name(found.target_file)
    if not old and not new:
        raise DiffError("a file header of the diff names no file")
    file = _file(old, new, list(found), any_prefix=exact)
    if _is_absent(found.source_timestamp, [hunk.source_length for hunk in found]):
        file.old_path = None
    elif _is_absent(found.target_timestamp, [hunk.target_length for hunk in found]):
        file.new_path = None
    header = files[-1] if files and files[-1].is_from_git and not files[-1].hunks else None
    if header and not header.path:
        header.old_path, header.new_path = file.old_path, file.new_path
    if header and _fits(old, header.old_path) and _fits(new, header.new_path):
        header.old_path = old and header.old_path
        header.new_path = new and header.new_path
        header.hunks = file.hunks
    else:
        files.append(file)


def _is_absent(timestamp: str | None, lengths: list[int]) -> bool:
    return bool(_EPOCH.match(timestamp or "")) and not any(lengths)


def _fits(name: str | None, path: str | None) -> bool:
    return not name or path in (name, name.partition("/")[2])


def _take_header(file: FileDiff, line: str) -> bool:
    extras = [extra for header, extra in _EXTRAS.items() if re.fullmatch(header, line)]
    file.extras += extras
    if named := re.fullmatch(r"(?:rename|copy) (?:from|old) (.*)", line):
        file.old_path = _unquoted(named[1])
    elif named := re.fullmatch(r"(?:rename|copy) (?:to|new) (.*)", line):
        file.new_path = _unquoted(named[1])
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
    stated = [int(count or 1) for count in re.findall(r" [-+]\d+(?:,(\d{1,9}))?", hunk[0])[:2]]
    old, new = (sum(line[0] in marks for line in body) for marks in (" -", " +"))
    while exact and old > stated[0] and body[-1].startswith(" ") and body[-1].isspace():  # after the hunk
        body.pop()
        old, new = old - 1, new - 1
    if exact and (old > stated[0] or new > stated[1]):
        raise DiffError(f"the hunk for line {hunk[2]} has more lines than it says, which Git would not apply")
    if body[0][0] == "\\":
        raise DiffError(f"the hunk for line {hunk[1]} starts with a backslash")
    marked = ("\\ No newline at end of file" if line[0] == "\\" else line for line in body)
    return "\n".join([f"@@ -{hunk[1]},{old} +{hunk[2]},{new} @@", *marked, ""])


def _name(name: str) -> str | None:
    return None if (name := _unquoted(name)) == _NO_FILE else name


def _file(old: str | None, new: str | None, hunks: list[Hunk], *, any_prefix: bool) -> FileDiff:
    """With `any_prefix`, names that differ only in their first folder are one file, as in `diff -ru old new`."""
    may_have_prefix = not old and not (new or "").startswith(("b/", "./"))
    # Without Git's prefixes, equal names are whole paths: a module may well be called `a`.
    if old != new:
        below = {name.partition("/")[2] for name in (old, new) if name}
        if any_prefix and old and new and len(below) == 1 and "" not in below:
            old = new = below.pop()
        else:
            old, new = old and old.removeprefix("a/"), new and new.removeprefix("b/")
    old, new = (name and name.removeprefix("./") for name in (old, new))
    return FileDiff(old, new, hunks, [], may_have_prefix=may_have_prefix)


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
