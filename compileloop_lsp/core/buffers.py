"""An editor's texts, laid over the disk."""

import re
from collections.abc import Mapping
from dataclasses import replace

from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.snapshot import File, Snapshot


def overlay(disk: Snapshot, buffers: Mapping[str, str]) -> Snapshot:
    """`disk` with the buffers that hold unsaved edits, each as its editor would save it.

    Unsaved text may be half typed, so it counts as altered, and runs only confined.
    """
    snapshot = disk
    for path, text in buffers.items():
        if path in disk.files and shows(disk, path, text):
            continue
        try:
            snapshot = snapshot.with_texts({path: text})
        except PatchError:  # its encoding cannot hold what was typed, so the editor will have to change that
            snapshot = replace(
                snapshot, files={**snapshot.files, path: File.of(text.encode(errors="replace"))}
            )
    return disk if snapshot is disk else replace(snapshot, altered=True)


def _same_lines(one: str, other: str) -> bool:
    """Editors give a whole buffer one kind of line ending, whatever mix the file has."""
    return one == other or re.sub(r"\r\n?", "\n", one) == re.sub(r"\r\n?", "\n", other)


def shows(disk: Snapshot, path: str, text: str) -> bool:
    """Whether a buffer with `text` is how an editor shows the file, with no edit."""
    if _same_lines(disk.text(path), text):
        return True
    # Neovim adds a missing last line ending when it saves, and goes on sending the text without it.
    if text and not text.endswith("\n") and _same_lines(disk.text(path), f"{text}\n"):
        return True
    # VS Code opens a Latin-1 file as UTF-8, and shows what it cannot read as U+FFFD.
    return "\ufffd" in text and _same_lines(disk.files[path].read().decode(errors="replace"), text)
