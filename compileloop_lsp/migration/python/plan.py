"""The plan of a port: the names, the libraries, and stages in the order of the dependencies."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from compileloop_lsp.core.checks import Source
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.layout import Layout, is_under
from compileloop_lsp.core.outline import Kind, Language, Member, words_of
from compileloop_lsp.core.port import PortedClass, Twin
from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.roles import Role, role_of
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import TestFinder
from compileloop_lsp.core.text import listed, plural
from compileloop_lsp.migration.python import names
from compileloop_lsp.migration.python.dependencies import Dependencies
from compileloop_lsp.migration.python.libraries import Library, libraries_of
from compileloop_lsp.system.secret_origins import is_kept_for_secrets

LARGEST_STAGE = 22_000  # characters of code, without comments and white space: about 8,000 tokens to write
_LEGAL = ("LICENSE", "LICENCE", "NOTICE", "COPYING")


@dataclass(frozen=True)
class Part:
    """What one stage ports."""

    sources: tuple[str, ...] = ()  # Java files of main code
    helpers: tuple[str, ...] = ()  # Java files of the tests that hold no test of their own
    twins: tuple[Twin, ...] = ()
    # The whole of a circle that is too large for one stage, as long as later ones are to complete it.
    open_circle: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        code = listed([PurePosixPath(path).stem for path in (self.sources or self.helpers)], 4)
        suites = listed([*dict.fromkeys(PurePosixPath(twin.source).stem for twin in self.twins)], 3)
        tests = f"{plural(len(self.twins), 'test')} of {suites}" if self.twins else ""
        return ", with ".join(filter(None, (code if self.sources or not tests else "", tests)))


@dataclass(frozen=True)
class PortPlan:
    classes: tuple[PortedClass, ...]
    test_files: Mapping[str, str]  # by the path of the Java file
    parts: tuple[Part, ...]
    libraries: tuple[Library, ...]
    untested: tuple[str, ...]  # Java files of main code that no test leads to
    resources: Mapping[str, str]  # the new path of each, by its old one

    @property
    def packages(self) -> list[str]:
        """Those at the top."""
        return sorted({each.module.partition(".")[0] for each in self.classes})

    @property
    def sources(self) -> list[str]:
        return [path for part in self.parts for path in part.sources]


def plan_of(
    snapshot: Snapshot,
    layout: Layout,
    project: str,
    java: Language,
    finder: TestFinder,
    largest: int = LARGEST_STAGE,
) -> PortPlan:
    """From the text alone. `project` names the package of classes that have none."""
    texts = texts_to_port(
        snapshot, [p for p in sorted(snapshot.files) if layout.is_main(p) or layout.is_test(p)]
    )
    sources = {path: source for path, text in texts.items() if (source := java.tests(text)).classes}
    words = {path: words_of(texts[path], java) for path in sources}
    dependencies = Dependencies(sources, words)
    main = {path: source for path, source in sources.items() if not layout.is_compiled_with_tests(path)}

    tests = [(each.path, each.test) for each in finder.declared(snapshot, layout) if each.path]
    suites = {path for path, _ in tests}
    reached = set[str]().union(*map(dependencies.reach, suites))
    helpers = reached - suites - main.keys()
    files = names.test_files(suites, helpers)

    parts = _Stages(dependencies, words, largest).of(sorted(main), helpers, _twins(tests, files))
    classes = tuple(_classes(main, texts, project, java))
    untested = tuple(sorted(main.keys() - reached))
    plan = PortPlan(classes, files, tuple(parts), libraries_of(sources), untested, {})
    return replace(plan, resources=dict(_resources(snapshot, layout, plan.packages[0]))) if classes else plan


def texts_to_port(snapshot: Snapshot, paths: Sequence[str]) -> dict[str, str]:
    """All of them go to a model. Raises InfrastructureError."""
    if links := list(filter(snapshot.is_link, paths)):
        raise InfrastructureError(
            f"A port sends all sources to a model, which may read no symbolic link or its target: {listed(links, 3)}.",
            remedy="Replace each link by a copy of its file.",
        )
    return {path: snapshot.text(path) for path in paths}


def _twins(tests: Sequence[tuple[str, TestId]], files: Mapping[str, str]) -> list[Twin]:
    """Each test comes with the path of its Java file."""
    twins, taken = [], defaultdict[str, set[str]](set)
    for path, test in tests:
        function = names.test_function(test.suite, test.name, taken[path])
        twins.append(Twin(test.suite, test.name, path, files[path], function))
    return twins


def _classes(
    main: Mapping[str, Source], texts: Mapping[str, str], project: str, java: Language
) -> Iterator[PortedClass]:
    modules = names.module_names({path: source.package for path, source in main.items()}, project)
    for path, source in main.items():
        yield from _classes_of(path, source, modules[path], java.outline(texts[path]).members)


def _resources(snapshot: Snapshot, layout: Layout, package: str) -> Iterator[tuple[str, str]]:
    homes = {Role.RESOURCE: f"{package}/resources", Role.TEST_DATA: "tests/resources"}
    roots = [root for m in layout.modules for root in (*m.test_setup.resource_roots, *m.test.roots)]
    for path in sorted(snapshot.files):
        if path.startswith("../") or path.endswith(".py") or not snapshot.files[path].is_input:
            continue
        role = role_of(path, snapshot, layout)
        if role in homes and (around := [root for root in roots if is_under(path, root)]):
            new = f"{homes[role]}/{path.removeprefix(max(around, key=len)).lstrip('/')}"
            if is_kept_for_secrets(new) or not is_kept_for_secrets(
                path
            ):  # only its name keeps it from a model
                yield path, new
        elif path.upper().startswith(_LEGAL) and "/" not in path:
            yield path, path


def _classes_of(
    path: str, source: Source, module: str, members: Sequence[Member], outer: tuple[str, ...] = ()
) -> Iterator[PortedClass]:
    for member in members:
        if member.kind is not Kind.TYPE or member.is_private:
            continue
        own = (*outer, member.name)
        functions = (each for each in member.members if each.kind is Kind.FUNCTION and not each.is_private)
        methods = names.method_names(each.name for each in functions if each.name != member.name)
        java = ".".join(filter(None, (source.package, "$".join(own))))
        yield PortedClass(java, path, module, ".".join(own), methods)
        yield from _classes_of(path, source, module, member.members, own)


class _Stages:
    """A stage ends with the tests of its last class, or where it would grow too large."""

    def __init__(self, dependencies: Dependencies, words: Mapping[str, list[str]], largest: int) -> None:
        self._dependencies, self._largest = dependencies, largest
        self._sizes = {path: sum(map(len, own)) for path, own in words.items()}
        self._parts, self._size = [Part()], 0.0
        self._planned = set[str]()

    def of(self, main: Sequence[str], helpers: set[str], twins: Sequence[Twin]) -> list[Part]:
        reach, of_suite = self._dependencies.reach, dict[str, list[Twin]]()
        for twin in twins:
            of_suite.setdefault(twin.source, []).append(twin)
        while of_suite:
            # The suite that needs the least new code, so each comes with the last class that it needs.
            unplanned = set(main) - self._planned
            suite = min(of_suite, key=lambda path: (self._size_of(reach(path) & unplanned), len(reach(path))))
            self._add_code(reach(suite) & unplanned)
            self._add_tests(sorted((reach(suite) & helpers) - self._planned), of_suite.pop(suite))
        self._add_code(set(main) - self._planned)
        return [part for part in self._parts if part != Part()]

    def _add_code(self, paths: Collection[str]) -> None:
        if paths and self._parts[-1].twins:
            self._begin()
        for circle in self._dependencies.circles(paths):
            self._make_room(min(self._size_of(circle), self._largest))
            for path in circle:
                if self._make_room(self._sizes[path]) and path != circle[0]:
                    self._parts[-2] = replace(self._parts[-2], open_circle=tuple(circle))
                self._extend(Part(sources=(path,)), self._sizes[path])
            self._planned.update(circle)

    def _add_tests(self, helpers: Sequence[str], twins: Sequence[Twin]) -> None:
        size = self._sizes[twins[0].source]
        self._make_room(min(size + self._size_of(helpers), self._largest // 2))
        self._extend(Part(helpers=tuple(helpers)), self._size_of(helpers))
        self._planned.update(helpers)
        for twin in twins:
            if size > self._largest // 2:  # a small class of tests stays whole
                self._make_room(size / len(twins))
            self._extend(Part(twins=(twin,)), size / len(twins))

    def _make_room(self, size: float) -> bool:
        """Whether a new stage had to begin."""
        is_full = self._size > 0 and self._size + size > self._largest
        if is_full:
            self._begin()
        return is_full

    def _begin(self) -> None:
        self._parts.append(Part())
        self._size = 0

    def _extend(self, more: Part, size: float) -> None:
        last = self._parts[-1]
        self._parts[-1] = Part(
            last.sources + more.sources, last.helpers + more.helpers, last.twins + more.twins
        )
        self._size += size

    def _size_of(self, paths: Collection[str]) -> int:
        return sum(self._sizes[path] for path in paths)
