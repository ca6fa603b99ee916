"""The libraries that a Java project imports, and what Python has in their place."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from pathlib import Path

from compileloop_lsp.core.checks import Source

_OWN_PARTS = 3  # of a package's name, which mostly tell one library from another


@dataclass(frozen=True)
class Library:
    java: str  # a package
    counterpart: str = ""  # empty if none is known
    requirement: str = ""  # to install
    module: str = ""  # that it brings
    users: tuple[str, ...] = ()  # paths of Java files


def libraries_of(sources: Mapping[str, Source]) -> tuple[Library, ...]:
    """`sources` are all of the project's."""
    own = {source.package for source in sources.values()}
    users: dict[Library, dict[str, None]] = {}
    for path, source in sorted(sources.items()):
        for name in source.imports.values():
            package = ".".join(takewhile(lambda part: part[:1].islower(), name.split(".")))
            if package and package not in own:
                users.setdefault(_library_of(name, package), {})[path] = None
    found = (replace(library, users=tuple(paths)) for library, paths in users.items())
    return tuple(sorted(found, key=lambda library: library.java))


def _library_of(name: str, package: str) -> Library:
    fitting = [each for each in _known() if f"{name}.".startswith(f"{each.java}.")]
    unknown = Library(".".join(package.split(".")[:_OWN_PARTS]))
    return max(fitting, key=lambda each: len(each.java), default=unknown)


@cache
def _known() -> list[Library]:
    return list(_rows(Path(__file__).with_name("counterparts.txt").read_text(encoding="utf-8")))


def _rows(table: str) -> Iterator[Library]:
    for line in table.splitlines():
        if line and not line.startswith("#"):
            java, counterpart, needs = (cell.strip() for cell in [*line.split("|"), ""][:3])
            requirement, _, module = needs.partition(" ")
            yield Library(java, "" if counterpart == "-" else counterpart, requirement, module)
