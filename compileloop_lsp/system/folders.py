"""Where we keep things: outside the project, where `mvn clean` cannot remove them."""

import errno
import os
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

import platformdirs

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.snapshot import digest_of
from compileloop_lsp.system.windows import is_in_use, once_released

_APP = "compileloop"
_LEAST_ROOM = 1024**2
_shown: dict[tuple[Path, str], Path] = {}


def cache_folder() -> Path:
    """Mirrors and compiled helpers. Safe to delete."""
    return _folder("cache", platformdirs.user_cache_path(_APP, appauthor=False))


def state_folder() -> Path:
    """Run records and trust decisions."""
    return _folder("state", platformdirs.user_state_path(_APP, appauthor=False))


def config_folder() -> Path:
    return _folder("config", platformdirs.user_config_path(_APP, appauthor=False))


def project_key(root: Path) -> str:
    """A short ASCII folder name that stands for one project."""
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", root.name).strip("-")[:24] or "project"
    return f"{name}-{digest_of(os.fsencode(os.path.normcase(root)))[:10]}"


def make_private(folder: Path) -> Path:
    """Create `folder` so that only its owner can enter: our folders hold source code."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from error
    with suppress(OSError):  # one that was restored or unpacked may be open to all
        if os.name == "posix" and folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
    return folder


def write_atomically(file: Path, data: bytes) -> None:
    """Readers see the old content or the new, never a part. Only the owner can read it."""
    unfinished = file.with_name(f".{file.name}.{secrets.token_hex(4)}")
    try:
        with open(unfinished, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(data)
        once_released(lambda: unfinished.replace(file))
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        raise cannot_write(file, error) from error


def keep_if_possible(file: Path, data: bytes) -> None:
    """For a file of the cache, whose loss costs only time."""
    with suppress(InfrastructureError):
        make_private(file.parent)
        write_atomically(file, data)


def file_to_show(root: Path, name: str, text: str) -> Path:
    """A file for an editor to open. It replaces our last one of the same type, but not another editor's."""
    file = make_private(make_private(cache_folder() / "shown") / project_key(root)) / name
    write_atomically(file, text.encode(errors="replace"))
    older, _shown[root, file.suffix] = _shown.get((root, file.suffix), file), file
    if older != file:
        with suppress(OSError):
            older.unlink()
    return file


def need_room(folder: Path) -> None:
    """For after a tool has failed: on a full disk it blames the code, or nothing at all."""
    with suppress(OSError):
        if shutil.disk_usage(folder).free < _LEAST_ROOM:
            raise cannot_write(folder, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))


def cannot_write(path: Path, error: OSError) -> InfrastructureError:
    remedy = "Free some space, or set COMPILELOOP_HOME to a folder that you can write to."
    if error.errno == errno.ENAMETOOLONG:
        remedy = "Set COMPILELOOP_HOME to a folder with a shorter path."
    elif is_in_use(error):
        remedy = f"Close any program that uses {error.filename or path}, or have your virus scanner skip it."
    return InfrastructureError(f"Cannot write {path}: {error.strerror or error}.", remedy=remedy)


def _folder(name: str, usual: Path) -> Path:
    home = os.environ.get("COMPILELOOP_HOME")
    return (Path(home).expanduser() / name if home else usual).resolve()
