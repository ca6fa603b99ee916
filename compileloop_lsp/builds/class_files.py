"""What class files say: which source they come from, and which Java they are for."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.core.report import Report

_MAGIC = b"\xca\xfe\xba\xbe"
_MAJOR_OF_JAVA_0 = 44
# The name of its source, as a class file holds it: an entry of the constant pool, after its length.
_SOURCE_NAME = re.compile(rb"\x01\x00(.)([^\x00-\x1f/]+\.(?:java|kt|groovy|scala|aj))", re.DOTALL)


def source_names(class_file: bytes) -> list[str]:
    found = _SOURCE_NAME.findall(class_file)
    return [name.decode(errors="replace") for length, name in found if ord(length) == len(name)]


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
        names = source_names(content)
        if content.startswith(_MAGIC) and (not names or f"{file.stem}.java" in names):
            return int.from_bytes(content[6:8]) - _MAJOR_OF_JAVA_0
    return None
