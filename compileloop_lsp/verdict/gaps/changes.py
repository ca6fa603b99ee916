"""The lines of main code that a change has written."""

import re

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.patch import changed_ranges
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import split_lines

_WORDS_OF_A_THROW = re.compile(r"^((?:throw new|raise) [\w.]+\().*")


def written_lines(before: Snapshot, now: Snapshot, layout: Layout) -> dict[str, set[int]]:
    """Other indentation does not count, nor a file's move, nor other words for an exception."""
    paths = [path for path in now.paths_differing_from(before) if layout.is_main(path)]
    gone = [_stripped(before, path) for path in paths if path not in now.files]
    found = {}
    for path in (path for path in paths if path in now.files):
        new = _stripped(now, path)
        old = _stripped(before, path) if path in before.files else _origin(new, gone)
        written = (range(added.start, added.stop) for _, added in changed_ranges(old, new))
        if lines := set[int]().union(*written):
            found[path] = lines
    return found


def _stripped(snapshot: Snapshot, path: str) -> list[str]:
    return [_WORDS_OF_A_THROW.sub(r"\1", line.strip()) for line in split_lines(snapshot.text(path))]


def _origin(new: list[str], gone: list[list[str]]) -> list[str]:
    own = set(new)
    nearest = max(gone, key=lambda old: len(own.intersection(old)), default=[])
    return nearest if 2 * len(own.intersection(nearest)) > len(own) else []
