"""The resources that a build filtered or made, for tests that run without it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from compileloop_lsp.builds.places import Places

_LARGEST = 256 * 1024
_MOST_IN_ALL = 4 * 1024**2


def built_resources(
    outputs: Sequence[tuple[Sequence[str], Sequence[str]]], spare: str, places: Places
) -> dict[str, str]:
    """`outputs` pairs output folders with their resource roots, as snapshot paths.

    Each result takes the place of its source. One that has none goes to the folder `spare`.
    """
    found, size = {}, 0
    for folders, roots in outputs:
        for name, file in (each for folder in folders for each in _files(places.copy_root / folder)):
            sources = (f"{root}/{name}".lstrip("/") for root in roots)
            source = next((path for path in sources if path in places.snapshot.files), None)
            with suppress(OSError):
                if size >= _MOST_IN_ALL or file.stat().st_size > _LARGEST:
                    continue
                data = file.read_bytes()
                if not source or places.snapshot.files[source].read() != data:
                    found[source or f"{spare}/{name}"] = data.decode("latin-1")
                    size += len(data)
    return found


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    for file in sorted(folder.rglob("*")):
        if file.suffix != ".class" and file.is_file() and not file.is_symlink():
            yield file.relative_to(folder).as_posix(), file
