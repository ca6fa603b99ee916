"""Finds the source that a class comes from."""

from collections.abc import Callable
from functools import cache

from compileloop_lsp.core.snapshot import Snapshot


def source_finder(snapshot: Snapshot) -> Callable[[str], list[str]]:
    """A class knows its source by its package's folder, in which that need not lie, and its name."""
    by_name: dict[str, list[str]] = {}
    for path in snapshot.files:
        by_name.setdefault(path.rpartition("/")[2], []).append(path)

    @cache
    def paths(file: str) -> list[str]:
        named = by_name.get(file.rpartition("/")[2], [])
        return [path for path in named if f"/{path}".endswith(f"/{file}")] or named

    return paths
