"""Compares the files that tests read, such as golden files."""

import re
from collections import Counter
from collections.abc import Iterator

from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.weakening import Way, Weakening
from compileloop_lsp.verdict.weakening.harness import Harness

# These usually set a test up, and hold no cases.
_SETTINGS = re.compile(r"(?:\.(?:properties|ini|cfg|conf|toml|env)|(?:log|application|context)[^/]*)$")
_DELETED = "the tests read this file, and it was deleted"
_COMMENT = re.compile(rb"(?ms)^[ \t]*(?:#|//)[^\n]*|<!--.*?-->")


def weakened_data(before: Report, after: Report, harness: Harness) -> Iterator[Weakening]:
    yield from _trimmed(before, after, harness)
    read = after.observed.read
    for path in sorted(after.observed.rewritten - before.observed.rewritten):
        is_source = path.endswith(after.layout.source_suffix)  # a formatter may rewrite those
        is_input = path in after.snapshot.files and after.snapshot.files[path].is_input
        if is_input and not is_source and (read is None or path in read) and harness.is_test_data(path):
            how = "the build rewrote this file, so the tests that read it compare the code with itself"
            yield Weakening(Way.EXPECTATION, None, path, 1, how)


def _trimmed(before: Report, after: Report, harness: Harness) -> Iterator[Weakening]:
    """Cases that are only taken out make no old test fail. Those that moved to another file are still there."""
    old, new = before.snapshot, after.snapshot
    gained: Counter[bytes] = Counter()
    for path in harness.data:
        gained.update(_words(new, path) - _words(old, path))
    for path in harness.data:
        if path not in (before.observed.read or ()) or _SETTINGS.search(path):
            continue
        had, has = _words(old, path), _words(new, path)
        if not has - had and (lost := had - has - gained):
            how = f"the tests read this file, and it has lost {plural(lost.total(), 'value')}"
            yield Weakening(Way.DELETED, None, path, 1, how if path in new.files else _DELETED)


def _words(snapshot: Snapshot, path: str) -> Counter[bytes]:
    data = snapshot.files[path].read() if path in snapshot.files else b""
    return Counter(re.findall(rb"[\w\x80-\xff]+", _COMMENT.sub(b"", data)))
