"""Turns the cures that a project needs into typed edits of its build."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from compileloop_lsp.builds.libraries.files import BuildFiles
from compileloop_lsp.core.build_edits import (
    BuildEdit,
    DroppedDependency,
    DroppedJvmOption,
    LibraryVersion,
    PluginVersion,
    ProcessorsOn,
    WrapperVersion,
)
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.layout import Module
from compileloop_lsp.core.libraries import NewDependency, Scope
from compileloop_lsp.core.report import Category, Problem, Report
from compileloop_lsp.migration.java.knowledge import Cure, CureStage, in_order, knowledge

_WRAPPER = "gradle"


@dataclass(frozen=True)
class Change:
    edit: BuildEdit
    words: str  # such as "raise junit from 4.11 to 4.13"


@dataclass(frozen=True)
class Prescription:
    changes: tuple[Change, ...]
    why: str

    @property
    def edits(self) -> tuple[BuildEdit, ...]:
        return tuple(change.edit for change in self.changes)

    def __str__(self) -> str:
        what = ", ".join(dict.fromkeys(change.words for change in self.changes))
        return ": ".join(filter(None, (_capitalised(what), self.why))) + "."


def said_by(error: Problem) -> str:
    return f"{error.code or ''}: {error.message}"


def all_said_by(report: Report) -> str:
    """Also the causes of exceptions, which only the log or a test's output may hold."""
    printed = (report.output.get(error.test, "") for error in report.errors if error.test)
    return "\n".join([*map(said_by, report.errors), *printed, report.log])


@dataclass(frozen=True)
class Prescriber:
    """For the text of one report. Before any build, that has no layout, and the build files alone tell."""

    files: BuildFiles
    report: Report
    jdk: int

    def foreseen(self) -> list[Prescription]:
        return self._for(cure for cure in knowledge().cure if cure.is_certain)

    def left_to_the_user(self) -> Iterator[str]:
        """A wrapper that is too old, and that no typed edit can raise."""
        for cure in (cure for cure in knowledge().cure if cure.wrapper and self._applies(cure)):
            for change in self._changes(cure, cure.version_for(self.jdk, is_seen=False)):
                if obstacle := self.obstacle(change.edit):
                    yield f"{_capitalised(change.words)} yourself: {obstacle}."

    def needed(self, stages: Collection[CureStage]) -> list[Prescription]:
        """The log counts only if the errors themselves show nothing, since passing tests print there too."""
        if not self.report.errors:
            return []
        cures = [cure for cure in knowledge().cure if cure.stage in stages]
        in_errors = "\n".join(map(said_by, self.report.errors))
        found = self._for((cure for cure in cures if _shows(cure, in_errors)), is_seen=True)
        if not found:
            said = all_said_by(self.report)
            found = self._for((cure for cure in cures if _shows(cure, said)), is_seen=True)
        in_sources = self._for((cure for cure in cures if self._sources_of(cure)), is_seen=True)
        return list(dict.fromkeys([*found, *in_sources]))

    def _for(self, cures: Iterable[Cure], *, is_seen: bool = False) -> list[Prescription]:
        found = []
        for cure in filter(self._applies, cures):
            changes = self._changes(cure, cure.version_for(self.jdk, is_seen=is_seen))
            if written := tuple(change for change in changes if not self.obstacle(change.edit)):
                found.append(Prescription(written, cure.why))
        return found

    def _applies(self, cure: Cure) -> bool:
        if self.jdk < cure.since or self._used(cure.unless):
            return False
        if cure.runs_processors and not self._finds_processors_itself():
            return False
        return all(self._used(names) for names in (cure.uses, cure.drops) if names)

    def _changes(self, cure: Cure, version: str | None) -> Iterator[Change]:
        if version:
            yield from self._raised(cure, version)
        dropped_from = [module for module in self.report.layout.modules if _has(module, cure.drops)]
        for module in dropped_from:
            for name in self._used(cure.drops):
                yield Change(DroppedDependency(module.name, name), f"remove {name}")
        for library in cure.adds:
            yield from self._added(library, self._scopes(cure, dropped_from))
        for option in cure.drops_options:
            yield Change(DroppedJvmOption(option), f"remove the JVM option {option}")
        if cure.runs_processors:
            yield Change(ProcessorsOn(), "have javac run annotation processors")

    def _raised(self, cure: Cure, version: str) -> Iterator[Change]:
        def is_due(now: str | None) -> bool:
            return bool(now and in_order(cure.oldest) <= in_order(now) < in_order(version))

        if cure.wrapper and is_due(now := self._stated(_WRAPPER)):
            yield Change(WrapperVersion(version), f"raise the Gradle wrapper from {now} to {version}")
        for name in cure.plugins:
            if is_due(now := self._stated(name) or self._downloaded(name)):
                yield Change(PluginVersion(name, version), f"raise {_short(name)} from {now} to {version}")
        used = self._used(cure.libraries)
        # Those that the build names bring the others of their family.
        for name in [name for name in used if name in self._declared or self._stated(name)] or used:
            versions = sorted(self._versions.get(name) or filter(None, [self._stated(name)]), key=in_order)
            if versions and is_due(versions[0]):
                new = max(version, versions[-1], key=in_order)  # no module goes back
                words = f"raise {_short(name)} from {versions[0]} to {new}"
                yield from (Change(edit, words) for edit in self._library_edits(name, new))

    def _library_edits(self, name: str, version: str) -> list[BuildEdit]:
        """Where there is no place for the version of an indirect library, it becomes a direct one."""
        edit = LibraryVersion(name, version)
        if name in self._declared or not self.obstacle(edit):
            return [edit]
        group, artifact = name.split(":")
        return [
            NewDependency(module.name, group, artifact, version, _scope_in(module, [name]))
            for module in self.report.layout.modules
            if _has(module, [name])
        ]

    def _added(self, library: str, scopes: Mapping[str, Scope]) -> Iterator[Change]:
        group, artifact, *version = library.split(":")
        for module in self.report.layout.modules:
            name, scope = f"{group}:{artifact}", scopes.get(module.name)
            if scope and not (_has(module, [name]) and scope in ("test", _scope_in(module, [name]))):
                new = NewDependency(module.name, group, artifact, "".join(version), scope)
                yield Change(new, f"add {library}")

    def _scopes(self, cure: Cure, dropped_from: list[Module]) -> Mapping[str, Scope]:
        """By the modules that need an addition. What a test misses at run time, the product may miss too."""
        if cure.drops:
            return {module.name: _scope_in(module, cure.drops) for module in dropped_from}
        layout, errors = self.report.layout, self.report.errors
        places = [(layout.module_of(path), path) for path in self._sources_of(cure)]
        needs = [(module.name, layout.is_test(path)) for module, path in places if module]
        showing = [error for error in errors if _shows(cure, said_by(error))]
        for error in showing or ([] if needs else errors):
            is_in_tests = error.category is Category.COMPILE and layout.is_test(error.path or "")
            needs.append((error.module or (error.test.module if error.test else ""), is_in_tests))
        for_main = {name for name, is_for_tests in needs if not is_for_tests}
        return {name: "compile" if name in for_main else "test" for name, _ in needs}

    def _sources_of(self, cure: Cure) -> list[str]:
        if not (pattern := cure.source):
            return []
        snapshot = self.report.snapshot
        return [p for p in snapshot.files if p.endswith(".java") and pattern.search(snapshot.text(p))]

    def _finds_processors_itself(self) -> bool:
        modules = self.report.layout.modules
        return any(
            not module.main.processor_path
            and not any(option.startswith("-proc") for option in module.main.compiler_options)
            for module in modules
            if module.dependencies
        )

    def obstacle(self, edit: BuildEdit) -> str | None:
        """Why the build tool would not write it."""
        try:
            patch = self.files.with_dependencies(self.report.snapshot, self.report.layout, [edit])
        except PatchError as error:
            return str(error)
        return None if patch else "the build says that already"

    def _used(self, patterns: Iterable[str]) -> list[str]:
        """A parent or a BOM is on no class path."""
        names = [*self._versions, *self._declared]
        found = (
            name
            for pattern in patterns
            for name in (names if "*" in pattern or not self._stated(pattern) else [pattern])
            if fnmatchcase(name, pattern)
        )
        return list(dict.fromkeys(found))

    def _stated(self, name: str) -> str | None:
        return self.files.version_of(self.report.snapshot, self.report.layout, name)

    def _downloaded(self, plugin: str) -> str | None:
        """The version of a plugin that a parent or Maven itself chose shows in the jar that the build read."""
        jar = re.compile(rf"[\\/]{re.escape(_short(plugin))}-(\d[\w.-]*)\.jar$")
        return next((found[1] for path in self.report.stamps if (found := jar.search(path))), None)

    @cached_property
    def _declared(self) -> Mapping[str, str]:
        return self.files.declared(self.report.snapshot)

    @cached_property
    def _versions(self) -> dict[str, set[str]]:
        versions: dict[str, set[str]] = {}
        for module in self.report.layout.modules:
            for each in module.dependencies:
                versions.setdefault(each.name, set()).add(each.version)
        return versions


def _shows(cure: Cure, said: str) -> bool:
    return bool(cure.symptom and cure.symptom.search(said))


def _has(module: Module, names: Collection[str]) -> bool:
    return any(each.name in names for each in module.dependencies)


def _scope_in(module: Module, names: Collection[str]) -> Scope:
    scopes = {each.scope for each in module.dependencies if each.name in names}
    return "test" if scopes == {"test"} else "compile"


def _short(name: str) -> str:
    return name.rpartition(":")[2]


def _capitalised(words: str) -> str:
    """`str.capitalize` would also put the names in it into lower case."""
    return words[:1].upper() + words[1:]
