"""What a run of pytest imported and read."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from compileloop_lsp.builds.pytest.launcher import Event
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Observed
from compileloop_lsp.core.snapshot import Snapshot

_NAME = re.compile(r"[\w.-]+")


def observed_in(finished: Event, attempted: Iterable[str], snapshot: Snapshot, layout: Layout) -> Observed:
    """`attempted` are the files that pytest collected, or failed to import."""
    if not finished:
        return Observed()
    sources = (*finished["imported"], *finished["executed"], *attempted)
    compiled = {path for path in sources if path in snapshot.files and path.endswith(layout.source_suffix)}
    opened = [(path, user) for path, user in finished["opened"] if path in snapshot.files]
    if finished["missed_reads"]:
        return Observed(frozenset(compiled))
    heard = {path for path, _ in opened} - compiled
    read = heard | (snapshot.files.keys() & finished["accessed"])
    by_main = heard - {path for path, user in opened if not layout.is_main(user)}
    # A test may hand its expected values to a loader in main code, so a file that it knows of is in doubt.
    listed = {PurePosixPath(folder) for folder, user in finished["listed"] if layout.is_test(user)}
    tests = filter(layout.is_test, compiled) if by_main else ()
    named = {name for test in tests for name in _NAME.findall(snapshot.text(test))}
    known = (path for path in by_main if _is_known(PurePosixPath(path), listed, named))
    return Observed(frozenset(compiled), frozenset(read), frozenset(by_main.difference(known)))


def _is_known(path: PurePosixPath, listed: set[PurePosixPath], named: set[str]) -> bool:
    return path.parent in listed or named.issuperset(_NAME.findall(path.name))
