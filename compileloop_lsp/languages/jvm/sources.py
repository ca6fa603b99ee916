"""Tells the JVM what the project is made of, sending only what it does not have yet."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from compileloop_lsp.core.layout import Layout, Module, SourceSet, is_under
from compileloop_lsp.core.report import Stamp
from compileloop_lsp.core.snapshot import Snapshot, digest_of
from compileloop_lsp.system.stamps import stamps_of

NEWEST_RELEASE = 999  # stands for that of the JDK
GENERATED = "<generated>/"  # starts the paths of sources that are not in the snapshot

# Options that name places on disk or set up modules. We supply the first, and leave the second to the build.
_DROPPED_WITH_VALUE = (
    *("-d", "-s", "-h", "-encoding", "-Xmaxerrs", "-Xmaxwarns", "-Xstdout"),
    *("-cp", "-classpath", "--class-path", "-sourcepath", "--source-path"),
    *("-processorpath", "--processor-path", "--processor-module-path"),
    *("-p", "--module-path", "--module-source-path", "--module-version", "--patch-module", "--add-reads"),
)
_DROPPED_PREFIXES = (
    "-J",
    "-Werror",
    "-Xplugin",
    "-Xep",
    "-XDcompilePolicy",
    "--should-stop",
    "-verbose",
    "-proc:only",
)


def set_name(module: Module, *, test: bool) -> str:
    return f"{module.name}/{'test' if test else 'main'}"


def release_of(layout: Layout, path: str) -> int:
    """The oldest Java that a source must run on."""
    options = options_at(layout, path)
    values = (value for name, value in pairwise(_options(options)[0]) if name in ("-target", "--target"))
    return int(next(values, str(NEWEST_RELEASE)).removeprefix("1."))


def sees_newer_api(layout: Layout, path: str) -> bool:
    """With `-target` but no `--release`, javac accepts methods that the target lacks."""
    return release_of(layout, path) != NEWEST_RELEASE and not _options(options_at(layout, path))[1]


def options_at(layout: Layout, path: str) -> tuple[str, ...]:
    module = layout.module_of(path)
    if not module:
        return ()
    return (module.test if layout.is_compiled_with_tests(path) else module.main).options_at(path)


class Key(NamedTuple):
    """Digests of all that decides the classes, besides the sources."""

    settings: str
    jars: str


class SentSources:
    """What one JVM has been sent."""

    def __init__(self) -> None:
        self.layout: Layout | None = None
        self.key = Key("", "")
        self._shape: object = None
        self._lombok: dict[str, object] = {}
        self._sets: dict[str, str | None] = {}  # the source set of each path seen so far
        self._digests: dict[str, str] = {}
        self._generated: dict[str, list[str]] = {}
        self._jars: dict[str, Stamp] = {}

    @property
    def has_stale_jars(self) -> bool:
        """The JVM keeps each jar open and indexed, so only a new one sees a jar that was installed again."""
        return stamps_of(self._jars) != self._jars

    def update(self, snapshot: Snapshot, layout: Layout) -> dict[str, Any]:
        """The part of a request that brings the JVM up to date. The request must then be sent."""
        settings, files = None, dict[str, list[str] | None]()
        sets, digests, generated, shape = self._sets, self._digests, self._generated, self._shape
        lombok = self._lombok if layout is self.layout else _lombok_settings(snapshot)
        if layout is not self.layout:
            jars = {jar for _, s in source_sets(layout) for jar in (*s.class_path, *s.processor_path)}
            self._jars |= stamps_of(jars - self._jars.keys())
            current = list(_settings(layout))
            shape = (current, lombok, [(s.roots, s.includes, s.excludes) for _, s in source_sets(layout)])
            if shape != self._shape:
                settings, sets, digests, generated = current, {}, {}, {}
                self.key = Key(_digest(shape), _digest([self._jars[jar] for jar in sorted(jars)]))
            known, generated = generated, _generated(layout)
            files.update(dict.fromkeys(known.keys() - generated.keys()))
            files.update({path: file for path, file in generated.items() if known.get(path) != file})
        for path in snapshot.files.keys() - sets.keys():
            sets[path] = set_of(path, layout)
        wanted = {path: file.digest for path, file in snapshot.files.items() if sets[path]}
        for path in sorted(path for path, digest in wanted.items() if digests.get(path) != digest):
            files[path] = [sets[path] or "", snapshot.text(path)]
        files.update(dict.fromkeys(digests.keys() - wanted.keys()))
        # Only now, because reading a file can fail.
        self.layout, self._shape, self._lombok = layout, shape, lombok
        self._sets, self._digests, self._generated = sets, wanted, generated
        return {"sets": settings, "lombok": lombok if settings else None, "files": files}


def _digest(value: object) -> str:
    return digest_of(ascii(value).encode())[:16]


def _lombok_settings(snapshot: Snapshot) -> dict[str, object]:
    """Like the layout, they are read anew after each build."""
    files = {path: snapshot.text(path) for path in snapshot.files if path.endswith("lombok.config")}
    name = _digest(sorted(files.items()))
    return {"folder": f"lombok/{name}" + "/in" * snapshot.depth, "files": files}


def source_sets(layout: Layout) -> Iterator[tuple[str, SourceSet]]:
    for module in layout.modules:
        for test in (False, True):
            yield from _parts(module, test=test)


def on_class_path(layout: Layout) -> dict[str, str]:
    """For each of the `source_sets` whose classes tests can load, the `set_name` that it counts under."""
    return {
        name: set_name(module, test=test)
        for module in layout.modules
        for test in (False, True)
        for name in _visible(module, test=test)
    }


def _parts(module: Module, *, test: bool) -> Iterator[tuple[str, SourceSet]]:
    """What is compiled together. The first part has the plain name, and the generated sources."""
    name, sources = set_name(module, test=test), module.test if test else module.main
    if not sources.compilations:
        yield name, sources
    for number, each in enumerate(sources.compilations):
        part = replace(
            sources,
            roots=each.roots,
            compiler_options=each.compiler_options,
            includes=each.includes,
            excludes=each.excludes,
            compilations=(each,),
        )
        yield (f"{name}#{number}", replace(part, generated={})) if number else (name, part)


def _visible(module: Module, *, test: bool) -> list[str]:
    parts = _parts(module, test=test)
    return [name for name, part in parts if not any(each.is_versioned for each in part.compilations)]


def _generated(layout: Layout) -> dict[str, list[str]]:
    return {
        f"{GENERATED}{name}/{path}": [name, text]
        for name, sources in source_sets(layout)
        for path, text in sources.generated.items()
        if path.endswith(".java")
    }


def _settings(layout: Layout) -> Iterator[dict[str, object]]:
    for position, module in enumerate(layout.modules):
        upstream = [other for other in layout.modules[:position] if other.name in module.upstream]
        mains = [name for other in upstream for name in _visible(other, test=False)]
        # Also those whose test jar it does not use: seeing too much never adds an error.
        tests = [name for other in upstream for name in _visible(other, test=True)]
        for test, sees in ((False, mains), (True, [*_visible(module, test=False), *mains, *tests])):
            for name, sources in _parts(module, test=test):
                options, release = _options(sources.compiler_options)
                yield {
                    "name": name,
                    "upstream": sees,
                    "classPath": sources.class_path,
                    "processorPath": sources.processor_path,
                    "options": options,
                    "release": release,
                }
                sees = [name, *sees]


def _options(given: tuple[str, ...]) -> tuple[list[str], str | None]:
    options, release = [], None
    remaining = iter(given)
    for option in remaining:
        name, has_value, value = option.partition("=")
        if name == "--release":
            release = value if has_value else next(remaining, "")
            options += ["-source", release, "-target", release]
        elif name in _DROPPED_WITH_VALUE:
            if not has_value:
                next(remaining, None)
        elif option and not option.startswith(_DROPPED_PREFIXES):
            options.append(option)
    return options, release


def set_of(path: str, layout: Layout) -> str | None:
    """None for a file that the warm compiler leaves to the build."""
    module = layout.module_of(path) if path.endswith(".java") else None
    if not module or not module.selected:
        return None
    for name, sources in (*_parts(module, test=True), *_parts(module, test=False)):
        for root in sources.roots:
            below = path.removeprefix(root).lstrip("/")
            if is_under(path, root) and is_included(below, sources.includes, sources.excludes):
                return name
    return None


def is_included(path: str, includes: tuple[str, ...], excludes: tuple[str, ...]) -> bool:
    def matches(patterns: tuple[str, ...]) -> bool:
        return any(_ant_pattern(pattern).fullmatch(path) for pattern in patterns)

    return (not includes or matches(includes)) and not matches(excludes)


@cache
def _ant_pattern(pattern: str) -> re.Pattern[str]:
    pattern = pattern.replace("\\", "/")
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", pattern + "**" if pattern.endswith("/") else pattern)
    return re.compile("".join(wildcards.get(part) or re.escape(part) for part in parts))
