"""Turns the init script's facts into a Layout.

A project's `main` and `test` are one module. Any other source set that the build compiles is a module of its own.
"""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from compileloop_lsp.builds.built_resources import built_resources
from compileloop_lsp.builds.checking_code import JAVA_ASSERTION, java_checking_code
from compileloop_lsp.builds.gradle.events import Events, ProjectFacts, SetFacts, TestFacts
from compileloop_lsp.builds.javac import generated_sources
from compileloop_lsp.builds.other_classes import OTHER_LANGUAGES
from compileloop_lsp.builds.places import Places
from compileloop_lsp.builds.style import SPOTLESS, SPRING_FORMAT
from compileloop_lsp.core.layout import (
    Dependency,
    Formatter,
    Layout,
    ManagedVersions,
    Module,
    SourceSet,
    TestSetup,
    is_under,
)

_NOT_JAVA = (".aj", *OTHER_LANGUAGES)
_FIXTURES = "testFixtures"
_SETS_BY_JAR = {"-test-fixtures.jar": _FIXTURES, "-tests.jar": "test"}


@dataclass(eq=False)
class Unit:
    """A module, in Gradle's terms."""

    name: str
    project: ProjectFacts
    main: SetFacts | None = None
    test: SetFacts | None = None
    upstream: set["Unit"] = field(default_factory=set)

    @property
    def sets(self) -> list[SetFacts]:
        return [each for each in (self.main, self.test) if each]

    @property
    def tasks(self) -> list[str]:
        return [each.task for each in self.sets] + [each.task for each in self.tests]

    @property
    def tests(self) -> list[TestFacts]:
        return [
            task for task in self.project.tests if any(each.classes in task.classes for each in self.sets)
        ]


class Modules:
    def __init__(self, events: Events, places: Places) -> None:
        self._events, self._places = events, places
        self._projects = sorted(events.projects.values(), key=lambda project: project.path)
        self._build_folders = [places.path(project.build_folder) for project in self._projects]
        self.units = [
            _unit(project, each) for project in self._projects for each in project.sets if each.planned
        ]
        self._makers = {output: each for unit in self.units for each in unit.sets for output in each.outputs}
        self._link()
        for main in [unit for unit in self.units if unit.main and unit.main.name == "main"]:
            self._join_tests(main)
        self.units.sort(key=lambda unit: len(unit.upstream))
        self.layout = self._layout()

    def unit_of(self, task: str) -> Unit | None:
        """That which the task compiles or tests, else the first of the task's project."""
        own = (unit for unit in self.units if task in unit.tasks)
        near = (unit for unit in self.units if unit.project.path == (task.rpartition(":")[0] or ":"))
        return next(own, None) or next(near, None)

    def has_sources(self, facts: SetFacts, suffixes: tuple[str, ...] = (".java", *_NOT_JAVA)) -> bool:
        # Another language's folder lies beside Java's.
        roots = [re.sub(r"/java$", "", self._places.path(root)) for root in facts.roots]
        sources = (path for path in self._places.snapshot.files if path.endswith(suffixes))
        return any(is_under(path, root) for path in sources for root in roots if "/resources/" not in path)

    def _link(self) -> None:
        owners = {each.task: unit for unit in self.units for each in unit.sets}
        needs = {
            unit: {
                owners[made.task]
                for each in unit.sets
                for made in self._sets_on([*_all_entries(each), *each.processor_path])
            }
            for unit in self.units
        }
        for unit in self.units:
            reached = [unit]
            for near in reached:
                reached += needs[near].difference(reached)
            unit.upstream = set(reached[1:])

    def _join_tests(self, main: Unit) -> None:
        """Not if the tests need something that needs the main code, as test fixtures do: modules have no cycles."""
        tests = next(
            (u for u in self.units if u.project is main.project and u.test and u.test.name == "test"), None
        )
        if tests and not any(main in other.upstream for other in tests.upstream):
            main.test = tests.test
            self.units.remove(tests)
            self._link()

    def _sets_on(self, class_path: Iterable[str]) -> Iterator[SetFacts]:
        return filter(None, map(self._maker, class_path))

    def _maker(self, entry: str) -> SetFacts | None:
        if entry in self._makers or not entry.endswith(".jar"):
            return self._makers.get(entry)
        name = next((name for ending, name in _SETS_BY_JAR.items() if entry.endswith(ending)), "main")
        own = (unit for unit in self.units if PurePath(entry).is_relative_to(unit.project.build_folder))
        return next((each for unit in own for each in unit.sets if each.name == name), None)

    def _is_built(self, path: str) -> bool:
        return any(path == folder or is_under(path, folder) for folder in self._build_folders if folder)

    def _layout(self) -> Layout:
        layout = Layout(
            tuple(map(self._module, self.units)), embedded_test=JAVA_ASSERTION, managed=self._managed()
        )
        units = {unit.name: unit for unit in self.units}

        def test_scoped(user: Module, used: Module) -> bool:
            main = units[user.name].main
            return (
                not main
                or main.name == _FIXTURES
                or units[used.name].main not in map(self._maker, _all_entries(main))
            )

        # Tests in a module of their own do not make a kit of the code that they test.
        apart = {u.name for u in self.units if not u.main or u.main.name == _FIXTURES}
        others = replace(layout, modules=tuple(m for m in layout.modules if m.name not in apart))
        fixtures = [module.main for module in layout.modules if module.name in apart]
        in_fixtures = (
            p
            for p in self._places.snapshot.files
            if layout.is_main(p) and any(f.contains(p) for f in fixtures)
        )
        checking = java_checking_code(self._places.snapshot, others, test_scoped).union(in_fixtures)
        return replace(layout, checking_code=checking)

    def _managed(self) -> tuple[ManagedVersions, ...]:
        users: dict[tuple[tuple[tuple[str, str], ...], tuple[str, ...], bool], list[str]] = {}
        for unit in self.units:
            for each in (each for each in unit.sets if each.managed or each.platforms):
                key = tuple(sorted(each.managed.items())), tuple(each.platforms), each is unit.test
                users.setdefault(key, []).append(unit.name)
        return tuple(
            ManagedVersions(tuple(names), dict(versions), platforms, for_tests)
            for (versions, platforms, for_tests), names in users.items()
        )

    def _module(self, unit: Unit) -> Module:
        used = self._sets_on(_all_entries(unit.test) if unit.test else ())
        for_tests = {each.task for each in used if each.name != "main"}  # fixtures too
        helping = (other for other in self.units if any(each.task in for_tests for each in other.sets))
        return Module(
            name=unit.name,
            folder=self._places.path(unit.project.folder),
            main=self._source_set(unit.main, unit.main.class_path) if unit.main else SourceSet(),
            test=self._source_set(unit.test, _all_entries(unit.test)) if unit.test else SourceSet(),
            upstream=tuple(other.name for other in self.units if other in unit.upstream),
            test_setup=self._test_setup(unit),
            dependencies=_dependencies(unit),
            is_complete=all(self._is_complete(each, unit) for each in unit.sets),
            build_file=self._places.path(unit.project.build_file),
            formatter=self._formatter(unit.project),
            address="" if unit.project.is_included else unit.project.path,
            uses_tests_of=tuple(other.name for other in helping if other is not unit),
        )

    def _formatter(self, own: ProjectFacts) -> Formatter | None:
        """The root project's may cover the others."""
        for project in () if own.is_included else (own, self._events.projects.get(":", own)):
            spotless = [task for task in project.formats if task.startswith("spotless")]
            if tasks := spotless or project.formats:
                steps = tuple(f"{project.path.rstrip(':')}:{task}" for task in tasks)
                name, is_enforced = SPOTLESS if spotless else SPRING_FORMAT, project.enforces_format
                return Formatter(name, steps, "", is_enforced or project.checks_format, project.checks_format)
        return None

    def _is_complete(self, facts: SetFacts, unit: Unit) -> bool:
        if not facts.resolved or self.has_sources(facts, _NOT_JAVA):
            return False
        # A layout cannot hold a processor that is built here, nor other modules' tests, nor what only a task makes.
        needed = {
            entry: self._maker(entry)
            for entry in facts.class_path
            if self._is_built(self._places.path(entry))
        }
        usable = [other.main for other in (unit, *unit.upstream) if other.main]
        if any(made not in usable for made in needed.values()) or any(self._sets_on(facts.processor_path)):
            return False
        may_generate = facts.generates or any(self._is_built(self._places.path(root)) for root in facts.roots)
        return not may_generate or facts.task in self._events.tasks

    def _source_set(self, facts: SetFacts, class_path: list[str]) -> SourceSet:
        roots = list(dict.fromkeys(map(self._places.path, facts.roots)))
        written = [root for root in roots if self._is_built(root)]
        generated = [root for root in written if "/annotationProcessor/" not in root]
        return SourceSet(
            roots=tuple(root for root in roots if root not in written),
            class_path=self._libraries(class_path),
            compiler_options=tuple(_options(facts)),
            processor_path=self._libraries(facts.processor_path),
            includes=tuple(facts.includes),
            excludes=tuple(facts.excludes),
            generated=generated_sources(generated, self._places),
        )

    def _libraries(self, class_path: Iterable[str]) -> tuple[str, ...]:
        """A jar that is checked in is named in the user's folder, because a copy does not last."""
        places = self._places
        return tuple(
            str(places.user_root / path) if path in places.snapshot.files and places.shares_disk else entry
            for entry in dict.fromkeys(class_path)
            if not self._maker(entry) and not self._is_built(path := places.path(entry))
        )

    def _test_setup(self, unit: Unit) -> TestSetup:
        path = self._places.path
        resources = tuple(path(root) for each in reversed(unit.sets) for root in each.resources)
        is_main = unit.main and unit.main.name == "main"
        main_resources = tuple(map(path, unit.main.resources)) if unit.main and is_main else ()
        outputs = [([*map(path, each.outputs)], [*map(path, each.resources)]) for each in unit.sets]
        built = built_resources(outputs, path(unit.test.classes), self._places) if unit.test else {}
        if not unit.test or not unit.tests:
            return TestSetup(
                path(unit.project.folder), resources, excludes=("**",), main_resource_roots=main_resources
            )
        task = min(unit.tests, key=lambda task: not task.task.endswith(":test"))
        return TestSetup(
            working_folder=path(task.folder),
            resource_roots=resources,
            main_resource_roots=main_resources,
            system_properties=task.properties,
            environment=task.environment,
            jvm_arguments=shlex.join(task.arguments),
            output_folder=path(unit.test.classes),
            runtime=tuple(task.runtime),
            built_resources=built,
            includes=tuple(pattern.replace(".class", ".java") for pattern in task.includes),
            excludes=tuple(pattern.replace(".class", ".java") for pattern in task.excludes),
            tags=tuple(task.include_tags),
            excluded_tags=tuple(task.exclude_tags),
            runs_more=len(unit.tests) > 1 or task.has_suites,
        )


def _unit(project: ProjectFacts, facts: SetFacts) -> Unit:
    name = f":{project.name}" if project.path == ":" else project.path
    name += "" if facts.name == "main" else f"/{facts.name}"
    is_run = any(facts.classes in task.classes for task in project.tests) and facts.name != "main"
    is_test = is_run or ("test" in facts.name.lower() and facts.name != _FIXTURES)
    return Unit(name, project, test=facts) if is_test else Unit(name, project, main=facts)


def _all_entries(facts: SetFacts) -> list[str]:
    return [*facts.class_path, *facts.runtime_path]


def _dependencies(unit: Unit) -> tuple[Dependency, ...]:
    """With Maven's words for scopes. The first that a jar has is its widest."""
    main, test = unit.main, unit.test
    scoped = {
        "compile": [each for each in main.libraries if each in main.runtime_libraries] if main else [],
        "provided": main.libraries if main else [],
        "runtime": main.runtime_libraries if main else [],
        "test": [*test.libraries, *test.runtime_libraries] if test else [],
    }
    found: dict[str, Dependency] = {}
    for scope, libraries in scoped.items():
        for each in libraries:
            found.setdefault(each.jar, Dependency(each.group, each.artifact, each.version, scope, each.jar))
    return tuple(found.values())


def _options(facts: SetFacts) -> Iterator[str]:
    if facts.release:
        yield from ("--release", str(facts.release))
    elif "--release" not in facts.arguments and facts.source and facts.target:
        yield from ("-source", facts.source, "-target", facts.target)
    if not facts.processor_path:
        yield "-proc:none"  # Gradle never looks for processors on the class path
    yield from (argument for argument in facts.arguments if not argument.startswith("-J"))
