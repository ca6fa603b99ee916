"""What a build on the JVM compiled, and which files its tests read.

Reads show in access times: the build sets them back just before tests run, and lists those that have moved on.
That costs the tests nothing, and covers the programs that they start.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path, PurePosixPath

from compileloop_lsp.builds.mirror import rewritten_in
from compileloop_lsp.builds.other_classes import OTHER_LANGUAGES
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Observed
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.folders import cannot_write

_CODE = re.compile(r"(?:^|/)src/\w+/(?:java|kotlin|groovy|scala)/.+\.(?:java|kt|groovy|scala)$|\.jar$")
_SOURCES = (".java", *OTHER_LANGUAGES)
LEAVES_FOLDER = re.compile(rb'"\.\.["/\\]|"user\.dir"|\(""\)\.(?:toAbsolutePath|getAbsolute)')


def list_watched(snapshot: Snapshot, built_root: str, scratch: Path) -> None:
    """Tells the build which files to watch. Leaving out plain sources keeps that cheap."""
    paths = [path for path in snapshot.files if not _CODE.search(path)]
    if _may_look_at_other_modules(snapshot):
        parents = set(map(posixpath.dirname, snapshot.files))
        folders = {str(up) for parent in map(PurePosixPath, parents) for up in (parent, *parent.parents)}
        paths = [*snapshot.files, *sorted(folders)]
    listing = "\0".join(f"{built_root}/{path}" for path in paths)
    try:
        (scratch / "watched").write_text(listing, encoding="utf-8", errors="replace")
    except OSError as error:
        raise cannot_write(scratch, error) from error


def _may_look_at_other_modules(snapshot: Snapshot) -> bool:
    sources = [path for path in snapshot.files if path.endswith(_SOURCES)]
    has_modules = not all(path.startswith("src/") for path in sources)
    return has_modules and any(LEAVES_FOLDER.search(snapshot.files[path].read()) for path in sources)


def observed_in(
    compiled: Iterable[str],
    reads: Iterable[tuple[str, Sequence[str] | None]],
    resources: Mapping[str, Sequence[str]],
    places: Places,
) -> Observed:
    """`reads` has a module and the files that it opened for each run of tests, or None if that run did not tell.

    `resources` has the roots of test resources, by the folder to which the build copies them.
    """
    sources = frozenset(compiled)
    opened_in: dict[str, frozenset[str] | None] = {}
    for module, opened in reads:
        earlier = opened_in.get(module, frozenset())
        if opened is None or earlier is None:
            opened_in[module] = None
        else:
            opened_in[module] = earlier.union(_originals(opened, resources, places))
    files = places.snapshot.files.keys() - sources
    read_in = {name: seen and seen.intersection(files) for name, seen in opened_in.items()}
    rewritten = rewritten_in(places.copy_root, places.snapshot)
    return Observed(sources, _all_of(read_in), rewritten=rewritten, read_in=read_in, opened_in=opened_in)


def joined(new: Observed, old: Observed, kept: Set[str], layout: Layout) -> Observed:
    """What was seen of all modules, where those that are `kept` have the results of an earlier build."""
    if not kept:
        return new

    def of_kept(paths: Set[str]) -> set[str]:
        return {path for path in paths if (module := layout.module_of(path)) and module.name in kept}

    read_in = {**new.read_in, **{name: seen for name, seen in old.read_in.items() if name in kept}}
    opened_in = {**new.opened_in, **{name: seen for name, seen in old.opened_in.items() if name in kept}}
    rewritten = new.rewritten | of_kept(old.rewritten)
    if new.compiled is None or old.compiled is None:
        return Observed(rewritten=rewritten)
    compiled = new.compiled | of_kept(old.compiled)
    releases = {**new.releases, **{path: old.releases[path] for path in of_kept(old.releases.keys())}}
    return Observed(
        compiled,
        _all_of(read_in),
        rewritten=rewritten,
        releases=releases,
        read_in=read_in,
        opened_in=opened_in,
    )


def _all_of(read_in: Mapping[str, frozenset[str] | None]) -> frozenset[str] | None:
    known = [files for files in read_in.values() if files is not None]
    return frozenset().union(*known) if len(known) == len(read_in) else None


def _originals(
    opened: Iterable[str], resources: Mapping[str, Sequence[str]], places: Places
) -> Iterator[str]:
    """These as paths of the snapshot. A copy of a resource stands for its original."""
    for location in map(os.path.normpath, opened):
        path = places.path(location)
        candidates = [
            f"{root}/{path.removeprefix(folder + '/')}".lstrip("/")
            for folder, roots in resources.items()
            if path.startswith(folder + "/")
            for root in roots
        ]
        yield from [each for each in candidates if each in places.snapshot.files] if candidates else [path]
