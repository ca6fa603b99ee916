"""Finds installed programs by name."""

import os
import shutil
from collections.abc import Iterable

from compileloop_lsp.system.windows import IS_WINDOWS


def on_path(name: str, folders: Iterable[str] | None = None) -> str | None:
    """Never from the current folder, which may be a project's. `shutil.which` looks there first on Windows."""
    names = [name]
    if IS_WINDOWS and not os.path.splitext(name)[1]:
        names = [name + ending for ending in (".exe", ".cmd", ".bat")]
    searched = filter(os.path.isabs, os.get_exec_path() if folders is None else folders)
    candidates = (os.path.join(folder, each) for folder in searched for each in names)
    return next(filter(shutil.which, candidates), None)
