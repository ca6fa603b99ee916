"""Chooses the dependency for a missing class. Where two would do, or none is sure, it chooses none."""

import posixpath
import re
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from compileloop_lsp.builds.libraries.files import BuildFiles
from compileloop_lsp.builds.libraries.jars import classes_in, has_namesake, holds, is_bundle, java_needed
from compileloop_lsp.builds.libraries.well_known import Known, famous_class, rivals, well_known
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.layout import Dependency, Layout, Module, SourceSet
from compileloop_lsp.core.libraries import MissingClass, NewDependency, Remedy, Scope
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.snapshot import Snapshot

_LISTING_HOLDS_SECONDS = 60
_PRE_RELEASE = re.compile(r"snapshot|alpha|beta|preview|[.-](rc|cr|m|ea|b)[.-]?\d*\b", re.IGNORECASE)
_LOCAL = "a jar of it on this machine has the class"


class Finder:
    """Its methods block: they read the directories of jars."""

    def __init__(self, files: BuildFiles, build_files: tuple[str, ...]) -> None:
        self.files, self.build_files = files, build_files
        self._lock = threading.Lock()
        self._listed_at = -float("inf")
        self._jars: list[Dependency] = []
        self._holders: dict[str, list[Dependency]] = {}

    def find(self, missing: MissingClass, change: UserChange) -> Remedy | None:
        module = change.layout.module_of(missing.path)
        if not module or not (named := _in_full(missing, change, module)):
            return None
        try:
            if not (remedy := _Search(self, named, change, module).remedy()):
                return None
            patch = self.files.with_dependencies(change.now, change.layout, [remedy.dependency])
        except PatchError:  # it is declared already, or has a name that we do not write
            return None
        return replace(remedy, files=patch.paths) if patch else None

    def holders(self, name: str, layout: Layout) -> list[Dependency]:
        """The jars on this machine that have the class."""
        with self._lock:
            if time.monotonic() - self._listed_at > _LISTING_HOLDS_SECONDS:
                self._jars, self._holders = list(self.files.local_jars(layout)), {}
                self._listed_at = time.monotonic()
            if name not in self._holders:
                self._holders[name] = [each for each in self._jars if holds(each.jar, name)]
            return self._holders[name]


@dataclass
class _Search:
    finder: Finder
    missing: MissingClass
    change: UserChange
    module: Module

    def remedy(self) -> Remedy | None:
        name, layout = self.missing.name, self.change.layout
        if owners := [m for m in layout.modules if _has(m.main, name, self.change.now)]:
            return self._sibling(owners)
        sets = [sources for module in layout.modules for sources in (module.main, module.test)]
        if any(
            _has(sources, self._package, side)
            for sources in sets
            for side in (self.change.now, self.change.before)
        ):
            return None  # a typo, or a class of the project's own that has gone
        if self._sees(name) and not self.missing.may_be_known:
            return None
        remedy = self._in_use() or self._left_with_another() or self._from_outside()
        is_for_tests_only = self._known and self._known.use == "test" and not self._for_tests
        if not remedy or is_for_tests_only or any(map(self._sees, rivals(name))):
            return None
        return self._weighed(remedy)

    def _sibling(self, owners: Sequence[Module]) -> Remedy | None:
        owner = owners[0]
        if len(owners) > 1 or owner.name == self.module.name or self.module.name in owner.upstream:
            return None
        # The error is about something else, unless the build hides an indirect dependency from the compiler.
        if owner.name in self.module.upstream and not self.missing.may_be_known:
            return None
        new = NewDependency(
            self.module.name, scope="test" if self._for_tests else "compile", sibling=owner.name
        )
        return Remedy(self.missing, new, (), "that module has the class")

    def _in_use(self) -> Remedy | None:
        """In this module with too narrow a scope, or in another module."""
        others = dict.fromkeys(each for module in self.change.layout.modules for each in module.dependencies)
        for libraries in (self.module.dependencies, [each for each in others if self._may_add(each)]):
            holders = [each for each in libraries if holds(each.jar, self.missing.name)]
            if library := self._one_of(holders):
                chosen = max((each for each in holders if _name(each) == library), key=_newness)
                return self._remedy(library, chosen.version, "the project already uses it", chosen.scope)
        return None

    def _left_with_another(self) -> Remedy | None:
        """The code used a library that only came with another, which no longer brings it."""
        for library in self._used_before:
            if holds(library.jar, self.missing.name) and _name(library) not in self._declared_before:
                source = "until your change of the build, that version came with another library"
                is_free = self._may_add(library)
                return (
                    self._remedy(_name(library), library.version, source, library.scope) if is_free else None
                )
        return None

    def _from_outside(self) -> Remedy | None:
        name, known = self.missing.name, self._known
        holders = [each for each in self.finder.holders(name, self.change.layout) if self._may_add(each)]
        library = self._one_of([each for each in holders if _name(each) in self._managed])
        library = library or (known.library if known else self._one_of(holders))
        if not library or library in map(_name, self.module.dependencies):
            return None  # in another version, which is the user's choice
        jars = [each for each in holders if _name(each) == library]
        # Another library has part of the package. Only a jar can show that the two do not clash.
        if not jars and self._neighbours:
            return None
        if library in self._managed:
            return self._remedy(library, "", "the build manages its version")
        if version := self._declared_before.get(library):
            return self._remedy(library, version, "the build had it before")
        return self._with_version(library, jars, known if known and known.library == library else None)

    def _with_version(self, library: str, jars: Sequence[Dependency], known: Known | None) -> Remedy | None:
        in_use = {each.artifact: each.version for each in self.module.dependencies}
        if known and (version := known.aligned(in_use)):
            return self._remedy(library, version, "the module has that version of its companions")
        name, release = self.missing.name, self.missing.release
        options = [(each.version, _LOCAL) for each in jars if java_needed(each.jar, name) <= release]
        if known and (version := known.newest(release)) and not (options and self.finder.files.is_offline):
            options.append((version, "CompileLoop's index of well-known libraries has it"))
        group = library.partition(":")[0]
        of_group = set() if known else {d.version for d in self.module.dependencies if d.group == group}
        best = max(options, key=lambda option: (option[0] in of_group, _order(option[0])), default=None)
        return best and self._remedy(library, *best)

    def _one_of(self, holders: Sequence[Dependency]) -> str | None:
        if self._known and self._known.library in map(_name, holders):
            return self._known.library
        names = {_name(each) for each in holders if not is_bundle(each.jar, each.artifact, self.missing.name)}
        return names.pop() if len(names) == 1 else None

    def _may_add(self, library: Dependency) -> bool:
        """Not a module's own installed jar, nor a second copy of classes that the module has."""
        taken = {
            *(module.name for module in self.change.layout.modules),
            *map(_name, self.module.dependencies),
        }
        if _name(library) in taken:
            return False
        return not self._neighbours or self._neighbours.isdisjoint(classes_in(library.jar, self._package))

    def _remedy(self, library: str, version: str, source: str, used_as: str = "") -> Remedy:
        use = self._known.use if self._known and self._known.library == library else used_as
        scope: Scope = (
            "test" if self._for_tests else "provided" if use in ("provided", "processor") else "compile"
        )
        group, _, artifact = library.partition(":")
        version = "" if library in self._managed else version
        new = NewDependency(
            self.module.name, group, artifact, version, scope, is_processor=use == "processor"
        )
        return Remedy(self.missing, new, (), source)

    def _weighed(self, remedy: Remedy) -> Remedy:
        """Against what the user has just done to the build."""
        before, now, new = self.change.before, self.change.now, remedy.dependency
        paths = [
            p
            for p in now.paths_differing_from(before)
            if p.endswith(self.finder.build_files) and p in now.files
        ]
        if not paths:
            return remedy
        library, declared = f"{new.group}:{new.artifact}", self.finder.files.declared(now)
        if new.takes_back(self._declared_before, declared):
            if come := sorted(declared.keys() - self._declared_before.keys()):
                return replace(
                    remedy, doubt=f"you removed {library} and added {come[0]}, and it takes that back"
                )
            return replace(remedy, notes=(f"This takes back your removal of {library}.",), was_removed=True)
        edits = Patch.from_texts(
            before, {path: now.text(path) for path in paths if not path.endswith(".jar")}
        )
        was_replaced = any(
            e.text and e.span.start < e.span.end for change in edits.changes for e in change.edits
        )
        new_jars = {each.jar for each in self._visible} - {each.jar for each in self._used_before}
        if was_replaced and any(has_namesake(jar, self.missing.name) for jar in new_jars):
            return replace(
                remedy, doubt="you changed the build, and the class may only have moved to another package"
            )
        return remedy

    def _sees(self, name: str) -> bool:
        return any(holds(each.jar, name) for each in self._visible)

    @cached_property
    def _for_tests(self) -> bool:
        return self.change.layout.is_compiled_with_tests(self.missing.path)

    @cached_property
    def _visible(self) -> list[Dependency]:
        return [d for d in self.module.dependencies if self._for_tests or d.scope not in ("test", "runtime")]

    @cached_property
    def _used_before(self) -> list[Dependency]:
        modules = self.change.layout_before.modules if self.change.layout_before else ()
        return [each for module in modules if module.name == self.module.name for each in module.dependencies]

    @cached_property
    def _package(self) -> str:
        return self.missing.name.rpartition(".")[0] + ".*"

    @cached_property
    def _neighbours(self) -> set[str]:
        return {entry for each in self.module.dependencies for entry in classes_in(each.jar, self._package)}

    @cached_property
    def _known(self) -> Known | None:
        return well_known(self.missing.name)

    @cached_property
    def _managed(self) -> Mapping[str, str]:
        return self.finder.files.managed(
            self.change.now, self.change.layout, self.module, for_tests=self._for_tests
        )

    @cached_property
    def _declared_before(self) -> Mapping[str, str]:
        return self.finder.files.declared(self.change.before)


def _in_full(missing: MissingClass, change: UserChange, module: Module) -> MissingClass | None:
    """A simple name stands for a famous class only if nothing nearer has that name."""
    if not missing.importing:
        return missing
    if not (name := famous_class(missing.name)):
        return None
    is_own = any(path.endswith(f"/{missing.name}.java") for path in (*change.now.files, *change.before.files))
    jars = (each.jar for each in module.dependencies if not holds(each.jar, name))
    return None if is_own or any(has_namesake(jar, name) for jar in jars) else replace(missing, name=name)


def _has(sources: SourceSet, name: str, snapshot: Snapshot) -> bool:
    folder, _, last = name.replace(".", "/").rpartition("/")
    homes = {posixpath.join(root, folder) for root in sources.roots}
    if last != "*":
        file = f"{last}.java"
        return f"{folder}/{file}" in sources.generated or any(
            f"{home}/{file}" in snapshot.files for home in homes
        )
    return _any_in(homes, snapshot.files) or _any_in({folder}, sources.generated)


def _any_in(folders: set[str], paths: Iterable[str]) -> bool:
    return bool(folders) and any(p.endswith(".java") and p.rpartition("/")[0] in folders for p in paths)


def _name(library: Dependency) -> str:
    return f"{library.group}:{library.artifact}"


def _newness(library: Dependency) -> tuple[bool, list[int], str]:
    return _order(library.version)


def _order(version: str) -> tuple[bool, list[int], str]:
    """The best is the greatest. Old releases of some libraries have a date for a version, such as 20030203.000550."""
    is_release = not _PRE_RELEASE.search(version) and not re.match(r"200\d{5}", version)
    return is_release, [int(number) for number in re.findall(r"\d{1,18}", version)], version
