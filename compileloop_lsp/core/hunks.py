"""Applies hunks to a text: each in exactly one place, and with the text's own line endings."""

import unicodedata
from collections.abc import Sequence

from unidiff.patch import Hunk

from compileloop_lsp.core.errors import DiffError
from compileloop_lsp.core.text import newline_of, split_lines

MAX_DRIFT = 50  # lines between where a hunk says it belongs and where its context is


def apply_hunks(path: str, text: str, hunks: Sequence[Hunk], *, exact: bool = False) -> str:
    """Raises DiffError with the reason for each hunk that does not fit. If `exact`, new lines keep their endings.

    Not so where the hunk's old lines end otherwise than the text's: then the patch or the file was converted.
    """
    lines, newline = split_lines(text), newline_of(text)
    result: list[str] = []
    done, ends_open = 0, bool(text) and not text.endswith(("\n", "\r"))
    for at, hunk in _placed(path, hunks, lines):
        keeps_endings = exact and _ends_alike(hunk, lines[at : at + 1])
        for line in hunk:
            if line.is_added or line.is_removed:
                # Neighbours may share context, but not the lines that they change.
                if at < done:
                    raise DiffError(f"{path}: two hunks overlap at line {at + 1}")
                result += lines[done:at]
                if line.is_added:
                    result.append(line.value if keeps_endings else line.value.rstrip("\r\n") + newline)
                done = at + line.is_removed
            at += line.is_context or line.is_removed
        if at == len(lines):
            ends_open = _ends_open(hunk, before=ends_open)
    result += lines[done:]
    closed = [line if line.endswith(("\n", "\r")) else line + newline for line in result]
    if ends_open and closed:
        closed[-1] = closed[-1].rstrip("\r\n")
    return "".join(closed)


def _placed(path: str, hunks: Sequence[Hunk], lines: Sequence[str]) -> list[tuple[int, Hunk]]:
    """Each hunk with the line at which it starts, in the text's order."""
    bare = [line.rstrip("\r\n") for line in lines]
    placed, reasons = [], list[str]()
    for hunk in hunks:
        try:
            placed.append((_locate(hunk, bare), hunk))
        except DiffError as error:
            reasons += (f"{path}: the hunk for line {hunk.source_start} {why}" for why in error.reasons)
    if reasons:
        raise DiffError(*reasons)
    return sorted(placed, key=lambda pair: pair[0])


def _ends_alike(hunk: Hunk, first_lines: list[str]) -> bool:
    own = (line.value for line in hunk if line.is_context or line.is_removed)
    pairs = zip(own, first_lines, strict=False)
    return all(a.endswith("\r\n") == b.endswith("\r\n") for a, b in pairs if b.endswith("\n"))


def _locate(hunk: Hunk, lines: list[str]) -> int:
    wanted = [line.value.rstrip("\r\n") for line in hunk if line.is_context or line.is_removed]
    if not wanted:
        if lines:
            raise DiffError("has no context, so its place is ambiguous")
        return 0
    stated = max(hunk.source_start - 1, 0)
    if stated == 0 and lines[:1] != wanted[:1]:  # Git shows a byte order mark as part of the first line
        wanted[0] = wanted[0].removeprefix("\ufeff")
    size = len(wanted)
    found = [at for at, line in enumerate(lines) if line == wanted[0] and lines[at : at + size] == wanted]
    if stated in found:
        return stated
    if not found:
        raise DiffError(f"does not match the file: {_mismatch(wanted, lines)}")
    if len(found) > 1:
        raise DiffError(f"is ambiguous: it matches at lines {', '.join(str(at + 1) for at in found[:8])}")
    if abs(found[0] - stated) > MAX_DRIFT:
        raise DiffError(f"matches only at line {found[0] + 1}, more than {MAX_DRIFT} lines away")
    return found[0]


def _mismatch(wanted: list[str], lines: list[str]) -> str:
    present = set(lines)
    missing = next((line for line in wanted if line not in present), None)
    if missing is None:
        return "its lines are there, but not together in this order"
    if missing.strip() in {line.strip() for line in present}:
        return f"the white space of {missing[:120]!r} differs"
    if unicodedata.normalize("NFKC", missing) in {unicodedata.normalize("NFKC", line) for line in present}:
        return f"{missing[:120]!a} only looks like its line; the characters differ"
    return f"there is no line {missing[:120]!r}"


def _ends_open(hunk: Hunk, *, before: bool) -> bool:
    """Whether the text lacks a final line ending after a hunk at its end. Without a marker, as before."""
    marked = [hunk[index - 1] for index, line in enumerate(hunk) if line.line_type == "\\"]
    return any(not line.is_removed for line in marked) if marked else before
