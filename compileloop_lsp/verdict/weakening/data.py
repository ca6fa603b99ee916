"""Compares the files that tests read, such as golden files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from compileloop_lsp.core.report import Outcome, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.weakening import Way, Weakening
from compileloop_lsp.verdict.weakening.harness import Harness

# These usually set a test up, and hold no cases.
_SETTINGS = re.compile(
    r"\.(?:properties|ini|cfg|conf|toml|env)$"
    r"|\b(?:log(?:back|4j2?|ging)|application(?:Context)?|context)\b[^/]*$"
)
_DELETED = "the tests read this file, and it was deleted"
_COMMENT = re.compile(rb"(?ms)^[ \t]*(?:#|//)[^\n]*|<!--.*?-->")
_EXAMPLE = re.compile(rb"(?ms)^[ \t]*(?:```.*?```|>>> .*?(?:\n\s*\n|\Z))")


def rewritten_data(
    before: Report, after: Report, harness: Harness, replays: Sequence[Report]
) -> Iterator[Weakening]:
    """Not the files that the tests have always written."""
    usual = before.observed.rewritten
    if before.outcome is not Outcome.PASSED:  # it may not have got so far
        if not harness.steering:
            return
        usual = usual.union(*(report.observed.rewritten for report in replays))
    read = after.observed.read
    for path in sorted(after.observed.rewritten - usual):
        is_source = path.endswith(after.layout.source_suffix)  # a formatter may rewrite those
        is_input = path in after.snapshot.files and after.snapshot.files[path].is_input
        if is_input and not is_source and (read is None or path in read) and harness.is_test_data(path):
            how = "the build rewrote this file, so the tests that read it compare the code with itself"
            yield Weakening(Way.EXPECTATION, None, path, 1, how)


def trimmed_data(before: Report, after: Report, harness: Harness) -> Iterator[Weakening]:
    """Cases that are only taken out make no old test fail. Those that moved to another file are still there."""
    old, new = before.snapshot, after.snapshot
    words = {path: _words(_data(old, path), _data(new, path)) for path in harness.data}
    gained: Counter[bytes] = Counter()
    for had, has in words.values():
        gained.update(has - had)
    inputs = (before.observed.read or frozenset()) - before.observed.rewritten
    for path, (had, has) in words.items():
        if path not in inputs or _SETTINGS.search(path) or has - had:
            continue
        if lost := sum(max(count - gained[word], 0) for word, count in (had - has).items()):
            how = f"the tests read this file, and it has lost {plural(lost, 'value')}"
            yield Weakening(Way.DELETED, None, path, 1, how if path in new.files else _DELETED)


def _words(old: bytes, new: bytes) -> list[Counter[bytes]]:
    """Of a document, only those in its examples."""
    if _EXAMPLE.search(old):
        old, new = (b"\n".join(_EXAMPLE.findall(data)) for data in (old, new))
    return [Counter(re.findall(rb"[\w\x80-\xff]+", _COMMENT.sub(b"", data))) for data in (old, new)]


def _data(snapshot: Snapshot, path: str) -> bytes:
    return snapshot.files[path].read() if path in snapshot.files else b""
