"""Has the test engines list a module's tests, from the classes that the build would give them."""

from collections.abc import Collection, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from compileloop_lsp.core.layout import Layout, Module, is_under
from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.runner.jvm import Jvm, Layers
from compileloop_lsp.languages.jvm.sources import is_included

_OTHER_LANGUAGES = {".groovy": "Groovy", ".kt": "Kotlin", ".scala": "Scala"}
_RUNS_JUPITER = ("junit-platform-launcher", "junit-jupiter-engine")


@dataclass
class Found:
    # The classes through which the build gets to each: its own, a suite, or all that inherit a nested one.
    roots: dict[TestId, list[str]] = field(default_factory=dict)
    gap: str = ""


class Roots:
    """Those of one module. The engines are asked only about tests that their own class does not get to."""

    def __init__(self) -> None:
        self._classes: set[str] = set()
        self._roots: dict[TestId, list[str]] = {}

    async def discover(self, jvm: Jvm, layers: Layers, module: Module, classes: Collection[str]) -> Found:
        found = await discover(jvm, layers, module, classes)
        self._classes, self._roots = set(classes), found.roots
        return found

    async def of(
        self, tests: Collection[TestId], jvm: Jvm, layers: Layers, module: Module, classes: Collection[str]
    ) -> dict[TestId, list[str]]:
        if tests and (self._classes != set(classes) or any(test not in self._roots for test in tests)):
            await self.discover(jvm, layers, module, classes)
        return {test: _own_last(self._roots[test], test) for test in tests if test in self._roots}


def may_be_inherited(suites: Iterable[str], layers: Layers) -> set[str]:
    """The nested classes among these whose outer class another one names."""

    @cache
    def is_named(outer: str) -> bool:
        name = outer.replace(".", "/").encode()
        return any(name in data for other, data in layers.test.items() if other.partition("$")[0] != outer)

    return {suite for suite in suites if "$" in suite and is_named(suite.partition("$")[0])}


def _own_last(roots: list[str], test: TestId) -> list[str]:
    """That result is told as the whole test's, so the others must be in by then."""
    return sorted(roots, key=lambda root: test.suite.startswith(f"{root}$"))


def is_given(name: str, module: Module) -> bool:
    """Whether the build hands this class to the test framework."""
    setup = module.test_setup
    is_local = any(part[:1].isdigit() for part in name.split("$")[1:])
    is_class = not name.endswith("-info") and not is_local
    return is_class and is_included(name.replace(".", "/") + ".java", setup.includes, setup.excludes)


def beyond_the_worker(module: Module, snapshot: Snapshot, layout: Layout) -> str:
    """Why the build may run tests that the worker would not find."""
    if module.test_setup.runs_more:
        return "the build chooses its tests in a way of its own"
    if _has(module, "junit-jupiter-api") and not all(_has(module, part) for part in _RUNS_JUPITER):
        return "the build has yet to fetch the parts of JUnit that run them"
    if module.is_complete:
        return ""
    for path in (path for path in snapshot.files if is_under(path, module.folder)):
        if (language := _OTHER_LANGUAGES.get(Path(path).suffix)) and layout.module_of(path) is module:
            return f"only the build compiles its {language} code"
    return "the build makes some of its classes"


async def discover(jvm: Jvm, layers: Layers, module: Module, classes: Iterable[str]) -> Found:
    """`classes` are the module's own test classes."""
    found, given = Found(), sorted(name for name in classes if is_given(name, module))
    jvm.effects()
    async with aclosing(jvm.discover(layers, given)) as answers:
        async for answer in answers:
            match answer:
                case ["found", root, suite, method]:
                    roots = found.roots.setdefault(TestId(module.name, suite, method), [])
                    if not roots or ("$" in suite and root not in roots):
                        roots.append(root)
                case ["stopped", "exited"]:
                    found.gap = "listing its tests calls System.exit"
                case ["stopped", _]:
                    found.gap = "listing its tests does not end"
                case ["thrown", reason]:
                    found.gap = f"listing its tests failed ({jvm.secrets.in_message(reason)})"
    if jvm.effects():  # which may be how it gets its parameters, or its suite
        jvm.is_used = True
        found.gap = "its tests reach outside the project's copy while they are listed"
    if not jvm.is_alive:
        found.gap = found.gap or "the test worker ended while it listed them"
    return found


def _has(module: Module, artifact: str) -> bool:
    return any(
        Path(jar).name.startswith(artifact) for jar in (*module.test.class_path, *module.test_setup.runtime)
    )
