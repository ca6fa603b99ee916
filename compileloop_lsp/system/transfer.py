"""Carries files into a container and back as tar archives, which works with a remote engine too."""

import fnmatch
import os
import re
import shlex
import shutil
import stat
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import IO

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.system.folders import cache_folder

INSIDE = "/compileloop"  # the cache folder, as a container has it
# All that we send bears this time, so whatever is newer was written in there. A zip file can still hold it.
_SENT_AT = 315_705_600
_STAMP = ".sent"


def inside(text: str, cache: PurePath) -> str:
    """An argument or a path, with the cache folder in it as a container has it."""
    if isinstance(cache, Path) and os.sep == "/":
        return text.replace(str(cache), INSIDE)
    return re.sub(
        re.escape(str(cache)) + r"([^;]*)", lambda found: INSIDE + found[1].replace("\\", "/"), text
    )


def pack(archive: IO[bytes], folder: Path, given: Iterable[Path]) -> None:
    """`folder` is sent empty, unless it is also given."""
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as tar:
        tar.addfile(_member(_STAMP, tarfile.REGTYPE, 0o644))
        for path in dict.fromkeys(
            [_plain(folder), *(below for top in given for below in _walk(_plain(top)))]
        ):
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                tar.addfile(_member(_name(path), tarfile.DIRTYPE, 0o755))
            elif stat.S_ISREG(status.st_mode):
                # Windows has no such bit, and the build may need it.
                runs = status.st_mode & stat.S_IXUSR or os.name == "nt"
                member = _member(_name(path), tarfile.REGTYPE, 0o755 if runs else 0o644)
                member.size = status.st_size
                with path.open("rb") as content:
                    tar.addfile(member, content)
    archive.seek(0)


def packing_script(results: Sequence[Path]) -> str:
    """Shell code that prints an archive of the results."""
    finds = (
        f"find {shlex.quote('./' + _name(result.parent))} -type f -newer {_STAMP} -name {shlex.quote(result.name)}"
        for result in results
    )
    return f"cd {INSIDE} && {{ {'; '.join([f'echo {_STAMP}', *finds])}; }} 2>/dev/null | tar -c -f - -T -"


def inventory_script(folder: Path, listing: Path) -> str:
    """Shell code that writes the digest and the relative path of each file in `folder` to `listing`."""
    source, target = (shlex.quote(f"{INSIDE}/{_name(path)}") for path in (folder, listing))
    return f"(cd {source} && find . -type f -exec sha256sum {{}} + >{target}) 2>/dev/null"


def read_inventory(listing: Path) -> dict[str, str]:
    """Digests by relative path. Empty if there is no such listing."""
    try:
        lines = listing.read_bytes().decode("utf-8", "surrogateescape").split("\n")
    except OSError:
        return {}
    digests = {}
    for line in filter(None, lines):
        digest, _, path = line.partition("  ./")
        if digest.startswith("\\"):  # the name holds a backslash or a line break
            path = re.sub(r"\\(.)", lambda found: {"n": "\n", "r": "\r"}.get(found[1], found[1]), path)
        digests[path] = digest.removeprefix("\\")
    return digests


def unpack(archive: IO[bytes], results: Sequence[Path]) -> None:
    """Project code had a hand in the archive, so only plain files that we asked for are taken."""
    archive.seek(0)
    try:
        with tarfile.open(fileobj=archive, mode="r:", encoding="utf-8") as tar:
            for member in tar:
                target = _target(member.name, results)
                if target and member.isreg() and not member.issparse() and (data := tar.extractfile(member)):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as file:
                        shutil.copyfileobj(data, file)
                    os.utime(target, (member.mtime, member.mtime))
    except (tarfile.TarError, OverflowError, ValueError) as error:
        raise InfrastructureError(
            f"The container's results are damaged ({error}).", remedy="Try again."
        ) from error


def _target(name: str, results: Sequence[Path]) -> Path | None:
    parts = name.removeprefix("./").split("/")
    if any(part in ("", ".", "..") or (os.name == "nt" and re.search(r"[\\:]", part)) for part in parts):
        return None
    target = cache_folder().joinpath(*parts)
    wanted = any(
        result.parent in target.parents and fnmatch.fnmatchcase(target.name, result.name)
        for result in results
    )
    return target if wanted and os.path.realpath(target) == str(target) else None


def _plain(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _walk(top: Path) -> Iterator[Path]:
    _name(top)
    if os.path.lexists(top):
        yield top
    for folder, folders, files in os.walk(top):
        yield from (Path(folder, name) for name in (*folders, *files))


def _name(path: Path) -> str:
    if cache_folder() not in path.parents:
        raise InfrastructureError(f"{path} lies outside the private copy, so no container may have it.")
    return path.relative_to(cache_folder()).as_posix()


def _member(name: str, kind: bytes, mode: int) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.type, member.mode, member.mtime = kind, mode, _SENT_AT
    return member
