"""Which Java a build has compiled each source for."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.core.class_file import java_release, source_name
from compileloop_lsp.core.report import Report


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
    """None too for a namesake from another compiler, as in a module with the same tests in Kotlin."""
    with suppress(OSError):
        content = file.read_bytes()
        if source_name(content) in ("", f"{file.stem}.java"):
            return java_release(content)
    return None
