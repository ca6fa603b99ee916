"""Finds JUnit's and TestNG's tests in the sources."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from compileloop_lsp.core.layout import Layout, Module, is_under
from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.core.suite import Declared, Heir
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.runner import static_state
from compileloop_lsp.languages.jvm.sources import is_included
from compileloop_lsp.languages.jvm.syntax.language import Java

_IN_ORDER = re.compile(r"MethodOrder|dependsOn|PER_CLASS|org\.testng")
_READS_CODE = re.compile(
    r'archunit|modulith|reflections|classgraph|ProcessBuilder|\.(?:java|class)"|src/main/java'
)


@dataclass(frozen=True, eq=False)
class _Class:
    name: str  # the binary one
    span: Span
    tests: dict[str, Span]
    parents: tuple[str, ...]
    can_run: bool
    is_nested: bool
    is_in_order: bool
    reads_code: bool


_Placed = tuple[str, str, _Class]  # with the module that runs it, and its file


class JavaTestFinder:
    def __init__(self) -> None:
        self._classes = WeakKeyDictionary[File, list[_Class]]()

    def declared(self, snapshot: Snapshot, layout: Layout) -> list[Declared]:
        found: list[tuple[str, _Class]] = []
        for path in sorted(filter(layout.is_compiled_with_tests, snapshot.files)):
            if (file := snapshot.files[path]) not in self._classes:
                self._classes[file] = _classes_in(snapshot.text(path))
            found += ((path, each) for each in self._classes[file])
        by_simple_name: dict[str, list[_Class]] = {}
        for _, each in found:
            by_simple_name.setdefault(re.split(r"[.$]", each.name)[-1], []).append(each)
        running = [
            (module.name, path, each)
            for path, each in found
            if each.can_run and (module := layout.module_of(path)) and _is_run(path, module)
        ]
        heirs = _heirs(running, [(path, each) for path, each in found if each.is_nested], by_simple_name)
        return [
            replace(test, heirs=own) if (own := tuple(heirs.get((name, path, each), ()))) else test
            for name, path, each in dict.fromkeys([*running, *heirs])
            for test in _tests_of(_lineage(each, by_simple_name), path, name)
        ]

    def function_of(self, reported: TestId) -> TestId:
        method = re.match(r"[\w$]+(?=[(\[{]| #\d+$|$)", reported.name)
        return replace(reported, name=method[0]) if method else reported

    def keeps_state(self, text: str) -> bool:
        return static_state.keeps_state(text)


def _is_run(path: str, module: Module) -> bool:
    setup = module.test_setup
    below = (path.removeprefix(root).lstrip("/") for root in module.test.roots if is_under(path, root))
    return module.selected and is_included(next(below, path), setup.includes, setup.excludes)


def _lineage(first: _Class, by_simple_name: dict[str, list[_Class]]) -> list[_Class]:
    lineage = [first]
    for each in lineage:
        for name in each.parents:
            package = each.name.rpartition(".")[0]
            nearest = sorted(by_simple_name.get(name, ()), key=lambda c: c.name.rpartition(".")[0] != package)
            lineage += [parent for parent in nearest[:1] if parent not in lineage]
    return lineage


def _heirs(
    running: list[_Placed], nested: list[tuple[str, _Class]], by_simple_name: dict[str, list[_Class]]
) -> dict[_Placed, list[Heir]]:
    """Of each nested class that a class inherits, also from within another nested one."""
    inside: dict[str, list[tuple[str, _Class]]] = {}
    for path, each in nested:
        inside.setdefault(each.name.rpartition("$")[0], []).append((path, each))
    heirs: dict[_Placed, list[Heir]] = {}
    for module, own_path, own in running if nested else ():
        reached = [] if own.is_nested else [(own_path, own)]
        for _, each in reached:
            for parent in _lineage(each, by_simple_name):
                reached += [inner for inner in inside.get(parent.name, ()) if inner not in reached]
        for path, each in reached[1:]:
            if not each.name.startswith(f"{own.name}$"):
                heirs.setdefault((module, path, each), []).append(Heir(own.name, own_path))
    return heirs


def _tests_of(lineage: list[_Class], path: str, module: str) -> Iterator[Declared]:
    own = lineage[0]
    in_order, reads_code = any(c.is_in_order for c in lineage), any(c.reads_code for c in lineage)
    for name in dict.fromkeys(name for each in lineage for name in each.tests):
        span = own.tests.get(name, own.span)
        yield Declared(TestId(module, own.name, name), path, span, own.span, in_order, reads_code)


def _classes_in(text: str) -> list[_Class]:
    source = Java().tests(text)
    package = f"{source.package}." if source.package else ""
    is_in_order = bool(_IN_ORDER.search(text) or static_state.CHANGING_STATIC.search(text))
    reads_code = bool(_READS_CODE.search(text))
    return [
        _Class(
            package + "$".join(each.names),
            each.span,
            {test.name: test.span for test in source.functions if test.is_test and test.owner is each},
            each.parents,
            each.runs,
            any(mark.text == "Nested" for mark in each.marks),
            is_in_order,
            reads_code,
        )
        for each in source.classes
    ]
