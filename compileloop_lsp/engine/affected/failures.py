"""A test's failures, as they lie in another text than the one that it ran on."""

from collections.abc import Callable
from functools import cache

from compileloop_lsp.core.compare import follow
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.affected.board import Record


def placed_in(now: Snapshot) -> Callable[[Record], tuple[Problem, ...]]:
    @cache
    def edits(before: Snapshot, paths: frozenset[str | None]) -> Patch:
        differing = (p for p in changed(before) if p in paths and p in now.files and p in before.files)
        return Patch.from_texts(before, {path: now.text(path) for path in differing})

    def placed(failure: Problem, before: Snapshot) -> Problem:
        places = (*failure.related, *failure.stack)
        return follow(failure, edits(before, frozenset([failure.path, *(place.path for place in places)])))

    changed = cache(now.paths_differing_from)
    return lambda record: tuple(placed(failure, record.ran_on) for failure in record.failures)
