"""The Python names for Java's packages, classes, methods and tests."""

import keyword
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import takewhile
from pathlib import PurePosixPath

from compileloop_lsp.core.calls import snake

_SPECIAL = {"equals": "__eq__", "hashCode": "__hash__", "toString": "__str__"}
_DOMAINS = ("com", "org", "net", "io", "de", "edu", "info", "dev")
_TAKEN = frozenset({*sys.stdlib_module_names, "tests", "test", "pytest"})
_TEST_WORDS = re.compile(r"^tests?_|_(?:tests?|test_case|it|spec)$")


def method_names(names: Iterable[str]) -> dict[str, str]:
    """Of one class."""
    taken = set[str]()
    return {name: _SPECIAL.get(name) or _free(snake(name), taken) for name in dict.fromkeys(names)}


def module_names(packages: Mapping[str, str], project: str) -> dict[str, str]:
    """By path. `packages` has the package of each Java file. Python has no reversed domain before a name."""
    parts = {path: [*map(snake, filter(None, package.split(".")))] for path, package in packages.items()}
    levels = zip(*filter(None, parts.values()), strict=False)
    shared = [level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)]
    dropped = len(shared) if shared and shared[-1] in _DOMAINS else max(len(shared) - 1, 0)
    folders = {}
    for path, own in parts.items():
        top, *below = own[dropped:] or [identifier(project)]
        if top in _TAKEN:
            top = f"{own[dropped - 1]}_{top}" if dropped and own else f"{top}_port"
        folders[path] = [top, *below]
    taken = {".".join(each[: end + 1]) for each in folders.values() for end in range(len(each))}
    return {
        path: _free(".".join([*folder, snake(PurePosixPath(path).stem)]), taken)
        for path, folder in sorted(folders.items())
    }


def test_files(suites: Collection[str], helpers: Collection[str]) -> dict[str, str]:
    """By the path of the Java file. Namesakes are told apart by their folders."""
    stems = {path: f"test_{_TEST_WORDS.sub('', snake(PurePosixPath(path).stem))}" for path in suites}
    stems |= {path: _helper_stem(path) for path in helpers}
    counts, taken = Counter(stems.values()), {"test_imports", "conftest", "resources"}
    files = {}
    for path, stem in sorted(stems.items()):
        own = f"{stem}_{snake(PurePosixPath(path).parent.name)}" if counts[stem] > 1 else stem
        files[path] = f"tests/{_free(own, taken)}.py"
    return files


def test_function(suite: str, method: str, taken: set[str]) -> str:
    """A nested class gives its name to its tests. Adds to `taken`, which is of one file."""
    words = [*suite.split("$")[1:], method]
    own = (re.sub(r"^test_?(?=\w)", "", identifier(word)).strip("_") for word in words)
    return _free("_".join(["test", *own]), taken)


def identifier(text: str) -> str:
    name = re.sub(r"\W+", "_", snake(text)).strip("_") or "port"
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"_{name}"


def _helper_stem(path: str) -> str:
    """pytest must not take it for a file of tests."""
    stem = snake(PurePosixPath(path).stem)
    return f"{_TEST_WORDS.sub('', stem)}_helper" if _TEST_WORDS.search(stem) else stem


def _free(name: str, taken: set[str]) -> str:
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    taken.add(free)
    return free
