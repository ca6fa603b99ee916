"""The index of well-known libraries, and those that must not be mixed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_OLDEST_JAVA = 8
# With the second at hand, code that names the first has yet to move. Adding the first would hide that.
_SUCCESSORS = {
    "org.apache.commons.lang.": "org.apache.commons.lang3.",
    "org.apache.commons.collections.": "org.apache.commons.collections4.",
    "org.apache.log4j.": "org.apache.logging.log4j.",
    "com.fasterxml.jackson.databind.": "tools.jackson.databind.",
    "com.fasterxml.jackson.core.": "tools.jackson.core.",
    "javax.": "jakarta.",
    "jakarta.": "javax.",  # a container or a framework reads only one of the two
}
_JUNIT_4, _JUPITER = "org.junit.Test", "org.junit.jupiter.api.Test"


@dataclass(frozen=True)
class Known:
    library: str
    versions: tuple[str, ...]
    use: str

    def aligned(self, in_use: Mapping[str, str]) -> str:
        """The version of an artifact that it is released with. `in_use` has versions by artifact."""
        return next(filter(None, (in_use.get(v[1:]) for v in self.versions if v.startswith("="))), "")

    def newest(self, release: int) -> str:
        listed = (version.partition("@") for version in self.versions if not version.startswith("="))
        return next((version for version, _, java in listed if int(java or _OLDEST_JAVA) <= release), "")


def well_known(name: str) -> Known | None:
    """The library of the class `a.b.C`, or of the package `a.b.*`."""
    parts = name.split(".")
    below = (".".join(parts[:length]) + "+" for length in range(len(parts) - 1, 0, -1))
    return next(filter(None, map(_index().get, (name, ".".join(parts[:-1]), *below))), None)


def famous_class(simple_name: str) -> str | None:
    """The full name of the class that everybody means by this one."""
    homes = (package for package, *names in _rows("famous_classes.txt") if simple_name in names)
    return next((f"{package}.{simple_name}" for package in homes), None)


def rivals(name: str) -> Iterator[str]:
    """Classes and packages that rule out the library of `name`, if the module has one of them."""
    for old, new in _SUCCESSORS.items():
        if name.startswith(old):
            yield new + name.removeprefix(old)
    # With both JUnits and no bridge between them, the tests of one silently stop running.
    if name.startswith("org.junit.jupiter.api."):
        yield _JUNIT_4
    elif name.startswith(("org.junit.", "junit.")) and not name.startswith("org.junit.platform."):
        yield _JUPITER


@cache
def _index() -> dict[str, Known]:
    return {
        name: Known(library, tuple(versions.split(",")), use)
        for library, versions, use, *names in _rows("well_known.txt")
        for name in names
    }


@cache
def _rows(file: str) -> list[list[str]]:
    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if not line.startswith("#")]
