"""Tells a snapshot's tests from its main code, and finds the folders that its modules are imported from."""

import configparser
import posixpath
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import product
from pathlib import PurePosixPath
from typing import Any

from compileloop_lsp.builds.pytest.checking_code import ASSERTION
from compileloop_lsp.core.layout import Layout, Module, SourceSet, is_under
from compileloop_lsp.core.snapshot import Snapshot

SUFFIX = ".py"
_PROTECTED = frozenset(
    f"{name}.py"
    for name in ("conftest", "setup", "noxfile", "hatch_build", "sitecustomize", "usercustomize", "pytest")
)
_USUAL_TEST_FILES = ("test_*.py", "*_test.py")
_TEST_FOLDER = re.compile(r"(?:^|[_-])(?:(?:unit)?test(?:s|ing|cases|suite|data)?|specs?)$", re.IGNORECASE)
_IMPORTS_SRC = re.compile(r"^[ \t]*(?:from|import)[ \t]+src\b", re.MULTILINE)
# An example, up to a blank line or the end of its docstring.
_DOCTEST = r""">>>.*(?:\n[ \t]*(?!"{3}|'{3})\S.*)*"""
# In pytest's order.
_SECTIONS = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


@dataclass(frozen=True)
class Config:
    file: str | None
    options: Mapping[str, Any]

    def list_of(self, name: str) -> list[str]:
        value = self.options.get(name, [])
        return list(map(str, value)) if isinstance(value, list) else str(value).split()


def read_config(snapshot: Snapshot, arguments: Sequence[str] = ()) -> Config:
    """pytest looks in the folder of the tests that it is given, and then further up."""
    named = (PurePosixPath(argument.partition("::")[0]) for argument in arguments if argument)
    # Any other argument is an option, or the value of one.
    paths = [path for path in named if _has_path(snapshot, str(path))]
    start = PurePosixPath(posixpath.commonpath(paths) if paths else "")
    for folder, (name, section) in product((start, *start.parents), _SECTIONS.items()):
        if (file := str(folder / name)) in snapshot.files:
            try:
                options = _section(snapshot.text(file), file, section)
            except (tomllib.TOMLDecodeError, configparser.Error):
                return Config(file, {})  # pytest will say what is wrong with it
            if options is not None or "pytest" in name:
                return Config(file, options or {})
    return Config(None, {})


def layout_of(
    snapshot: Snapshot,
    name: str,
    collected: Iterable[str] = (),
    plugins: Iterable[str] = (),
    arguments: Sequence[str] = (),
) -> Layout:
    """`collected` are the files in which pytest found tests, and `plugins` the project's own."""
    config = read_config(snapshot, arguments)
    sources = [PurePosixPath(path) for path in snapshot.files if path.endswith(SUFFIX)]
    patterns = [*_USUAL_TEST_FILES, *config.list_of("python_files")]
    # With `*.py`, pytest looks for tests everywhere, and only what it finds tells.
    patterns = [pattern for pattern in patterns if not fnmatch("module.py", pattern)]
    tests = {str(path) for path in sources if any(map(path.match, filter(None, patterns)))}
    tests |= {path for path in (*collected, *config.list_of("testpaths")) if path.endswith(SUFFIX)}
    above = {folder for path in tests for folder in PurePosixPath(path).parents}
    roots = {str(folder) for folder in above if _TEST_FOLDER.search(folder.name)}
    roots |= {str(f) for path in sources for f in path.parents if f.name == "tests" or str(f) == "test"}
    for named in map(PurePosixPath, config.list_of("testpaths")):
        below = [str(path) for path in sources if named in path.parents]
        if named.name not in ("", "src") and 2 * len(tests.intersection(below)) > len(below):
            roots.add(str(named))
    tests |= {str(path) for path in sources if path.name == "conftest.py"} | set(plugins)
    test = SourceSet(tuple(sorted(roots)), files=frozenset(tests), names=_USUAL_TEST_FILES)
    test_files = (path for path in map(str, sources) if test.contains(path))
    main = SourceSet(("",), class_path=_import_roots(snapshot, test_files))
    has_doctests = "--doctest-modules" in (*config.list_of("addopts"), *arguments)
    embedded = re.compile(f"{_DOCTEST}|{ASSERTION}" if has_doctests else ASSERTION)
    return Layout((Module(name, "", main, test),), SUFFIX, _PROTECTED.union(plugins), embedded)


def _has_path(snapshot: Snapshot, path: str) -> bool:
    return path == "." or path in snapshot.files or any(is_under(file, path) for file in snapshot.files)


def _import_roots(snapshot: Snapshot, tests: Iterable[str]) -> tuple[str, ...]:
    """Where `src` is itself a package, an import from inside it would pass here and nowhere else."""
    if "src/__init__.py" in snapshot.files or not any(is_under(path, "src") for path in snapshot.files):
        return ("",)
    return ("",) if any(_IMPORTS_SRC.search(snapshot.text(path)) for path in tests) else ("", "src")


def packages(snapshot: Snapshot) -> dict[str, str]:
    """The folder that each top-level package lies in. Of several, the one nearest to the root."""
    folders = {PurePosixPath(path).parent for path in snapshot.files if path.endswith("/__init__.py")}
    tops = sorted((f for f in folders if f.parent not in folders), key=lambda f: (-len(f.parts), f))
    return {folder.name: str(folder.parent) for folder in tops}


def is_required(snapshot: Snapshot, module: str) -> bool:
    """Whether the project's files list a dependency that is called like `module`."""
    name = re.compile(rf"(?i)(?:py|python-)?{re.escape(module).replace('_', '[-_.]')}(?![\w.-])")
    return any(map(name.match, _requirements(snapshot)))


def _requirements(snapshot: Snapshot) -> list[str]:
    lines: list[str] = []
    for path in snapshot.files:
        if re.fullmatch(r"(?:requirements/[^/]*|[^/]*requirements[^/]*)\.(?:txt|in)|setup\.cfg", path):
            lines += (line.strip() for line in snapshot.text(path).splitlines())
    if "pyproject.toml" in snapshot.files:
        with suppress(tomllib.TOMLDecodeError):
            lines += _listed(tomllib.loads(snapshot.text("pyproject.toml")), wanted=False)
    return lines


def _listed(value: object, *, wanted: bool) -> list[str]:
    """The strings and keys below any key that speaks of dependencies."""
    if isinstance(value, dict):
        below = (_listed(inner, wanted=wanted or "dependenc" in key) for key, inner in value.items())
        return [*(value if wanted else ()), *(text for texts in below for text in texts)]
    return [item for item in value if isinstance(item, str)] if wanted and isinstance(value, list) else []


def _section(text: str, file: str, section: str) -> Mapping[str, Any] | None:
    if file.endswith(".toml"):
        table: Any = tomllib.loads(text)
        for key in section.split("."):
            table = table.get(key) if isinstance(table, dict) else None
        table = table.get("ini_options", table) if isinstance(table, dict) else None
        return table if isinstance(table, dict) else None
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    return dict(parser[section]) if parser.has_section(section) else None
