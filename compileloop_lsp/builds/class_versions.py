"""Which Java a build compiled each source for, as its class files say."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.core.report import Report

_MAGIC = b"\xca\xfe\xba\xbe"
_MAJOR_OF_JAVA_0 = 44


def with_releases(report: Report, outputs: Iterable[str]) -> Report:
    """`outputs` are the build's folders of classes. Classes that it only copied there do not count."""
    by_name: dict[str, list[str]] = {}
    for path in report.observed.compiled or ():
        if path.endswith(".java"):
            by_name.setdefault(Path(path).stem, []).append(path)
    releases: dict[str, int] = {}
    for folder in map(Path, set(outputs) - {""}):
        for file in folder.rglob("*.class"):
            source = file.relative_to(folder).with_suffix(".java").as_posix()
            paths = [path for path in by_name.get(file.stem, ()) if f"/{path}".endswith(f"/{source}")]
            if paths and (release := _release_of(file)):
                releases |= {path: min(release, releases.get(path, release)) for path in paths}
    return replace(report, observed=replace(report.observed, releases=releases))


def _release_of(file: Path) -> int | None:
    with suppress(OSError), file.open("rb") as stream:
        if (head := stream.read(8)).startswith(_MAGIC):
            return int.from_bytes(head[6:]) - _MAJOR_OF_JAVA_0
    return None
