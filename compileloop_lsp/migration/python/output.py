"""The new folder. It appears whole or not at all, and never in place of anything."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from compileloop_lsp.core.errors import SettingsError
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.folders import cannot_write
from compileloop_lsp.system.pruning import remove

_ANOTHER = "Give another $setting."


def check_output(folder: Path | None, project: Path) -> Path:
    """Raises SettingsError."""
    if not folder:
        raise SettingsError(
            "A port goes into a new folder.", remedy="Name it with $setting.", setting="output"
        )
    if os.path.lexists(folder):
        raise SettingsError(f"{folder} exists, and is never overwritten.", remedy=_ANOTHER, setting="output")
    if folder.resolve().is_relative_to(project.resolve()):
        cause = f"{folder} lies in the Java project, which is never written."
        raise SettingsError(cause, remedy=_ANOTHER, setting="output")
    existing = next(each for each in folder.parents if os.path.lexists(each))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise SettingsError(
            f"{existing} is not a folder that you can write to.", remedy=_ANOTHER, setting="output"
        )
    return folder


def write_output(folder: Path, port: Snapshot) -> None:
    """Raises InfrastructureError."""
    unfinished = folder.with_name(f".{folder.name}.{secrets.token_hex(4)}")
    try:
        for path, file in port.files.items():
            (unfinished / path).parent.mkdir(parents=True, exist_ok=True)
            (unfinished / path).write_bytes(file.read())
        if os.name == "posix":
            folder.mkdir()  # there a rename would replace an empty folder that has appeared meanwhile
        unfinished.rename(folder)
    except OSError as error:
        raise cannot_write(folder, error) from error
    finally:
        with suppress(OSError):
            remove(unfinished)
