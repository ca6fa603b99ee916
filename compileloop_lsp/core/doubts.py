"""What speaks against a patch, although it makes a failing test pass."""

import re
from collections.abc import Iterator

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.literals import LITERAL
from compileloop_lsp.core.patch import FileChange, Patch, changed_ranges
from compileloop_lsp.core.text import split_lines

UNFINISHED = re.compile(r"(?://|/\*|#).*\b(?:TODO|FIXME)\b|UnsupportedOperationException|NotImplementedError")
RETURNS_A_CONSTANT = re.compile(rf"return\s+(?:{LITERAL.pattern}|\[\]|\{{\}})\s*;?")
_COMMENT = re.compile(r"(?m)(?:^|\s)(?://|#).*")
_CHECK = re.compile(r"\b(?:if|throw|raise)\b")
_SWALLOWS = re.compile(r"\bcatch\s*\([^)]*\)\s*\{\s*\}|\bexcept\b[^:]*:\s*pass\b")


def doubt_about(patch: Patch, task: Task) -> str:
    """Why `patch` is only a guess, as `Confidence.doubt` says it. Empty if nothing speaks against it."""
    if not task.target.test:
        return ""
    changes = (change for change in patch.changes if task.report.layout.is_main(change.path))
    return next((doubt for change in changes for doubt in _doubts(change, task)), "")


def _doubts(change: FileChange, task: Task) -> Iterator[str]:
    before = change.before or ""
    old, new = ([line.strip() for line in split_lines(text)] for text in (before, change.after))
    ranges = changed_ranges(old, new)
    removed = "\n".join(line for was, _ in ranges for line in old[was])
    added = _COMMENT.sub("", "\n".join(line for _, now in ranges for line in new[now])).strip()
    if UNFINISHED.search(removed) and RETURNS_A_CONSTANT.fullmatch(added):
        yield "it puts a constant in place of code that is not written yet"
    is_users = any(task.change.lines(change.path) & set(range(was.start, was.stop)) for was, _ in ranges)
    if not added and _CHECK.search(_COMMENT.sub("", removed)) and not is_users:
        yield "it only deletes a check"
    if _SWALLOWS.search(added) and not _SWALLOWS.search(removed):
        yield "it swallows an exception"
