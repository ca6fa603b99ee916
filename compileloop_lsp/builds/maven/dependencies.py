"""Reads and writes the dependencies of poms. A new one is laid out like its neighbours."""

import os
from collections.abc import Iterator, Mapping

from compileloop_lsp.builds.libraries.files import BuildFiles
from compileloop_lsp.builds.maven.pom_jdk import poms_after
from compileloop_lsp.builds.maven.pom_text import Element, project_in
from compileloop_lsp.builds.maven.pom_values import PomValues, poms_in
from compileloop_lsp.builds.maven.pom_writer import PomWriter
from compileloop_lsp.core.build_edits import JdkEdit, NewValue
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.layout import Dependency, Layout, Module
from compileloop_lsp.core.libraries import NewDependency
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span, without


class Poms(BuildFiles):
    def declared(self, snapshot: Snapshot) -> Mapping[str, str]:
        return {
            _name(each): "" if "$" in each["version"] else each["version"]
            for project in _projects(snapshot)
            for each in project.below("dependencies")
        }

    def version_of(self, snapshot: Snapshot, layout: Layout, name: str) -> str | None:
        return PomValues(snapshot, layout).version_of(name)

    def local_jars(self, layout: Layout) -> Iterator[Dependency]:
        for folder, _, names in os.walk(layout.repository) if layout.repository else ():
            *group, artifact, version = ["", *os.path.relpath(folder, layout.repository).split(os.sep)]
            if (jar := f"{artifact}-{version}.jar") in names:
                yield Dependency(".".join(group[1:]), artifact, version, "", os.path.join(folder, jar))

    def _add(
        self, snapshot: Snapshot, layout: Layout, new: NewDependency, module: Module, sibling: Module | None
    ) -> Mapping[str, str]:
        if module.build_file not in snapshot.files:
            raise PatchError(f"{module.name} has no pom")
        text = snapshot.text(module.build_file)
        project, group, artifact, version = project_in(text), new.group, new.artifact, new.version
        own_group, _, own_version = module.address.split(":")
        if sibling:
            group, artifact, version = sibling.address.split(":")
            is_managed = sibling.name in self.managed(snapshot, layout, module, for_tests=False)
            version = "" if is_managed else "${project.version}" if version == own_version else version
        elif version:
            version = _as_property(snapshot, project, group, version)
        declared = project.below("dependencies")
        names = {f"{group}:{artifact}", *([f"${{project.groupId}}:{artifact}"] if group == own_group else [])}
        same = (each for each in declared if _name(each) in names and each["type"] in ("", "jar"))
        if old := next((each for each in same if not each["classifier"]), None):
            return {module.build_file: _widened(text, old, new)}
        if group == own_group and any(each["groupId"] == "${project.groupId}" for each in declared):
            group = "${project.groupId}"
        scope = "" if new.scope == "compile" else new.scope
        values = {"groupId": group, "artifactId": artifact, "version": version, "scope": scope}
        parts = [f"<{name}>{value}</{name}>" for name, value in values.items() if value]
        return {
            module.build_file: PomWriter(text, project).with_dependency(parts, for_tests=new.scope == "test")
        }

    def _drop(self, snapshot: Snapshot, library: str, module: Module) -> Mapping[str, str]:
        text = snapshot.text_or_empty(module.build_file)
        found = [each for each in project_in(text).below("dependencies") if _name(each) == library]
        if not found:
            raise PatchError(f"{module.build_file} does not list {library}")
        for each in reversed(found):
            text = without(text, Span(each.start, each.end))
        return {module.build_file: text}

    def _set(self, snapshot: Snapshot, layout: Layout, edit: NewValue) -> Mapping[str, str]:
        return PomValues(snapshot, layout).after(edit)

    def _fit(self, snapshot: Snapshot, edit: JdkEdit) -> Mapping[str, str]:
        return poms_after(snapshot, edit)


def _widened(text: str, old: Element, new: NewDependency) -> str:
    scope = old.child("scope")
    if not scope or scope.value not in ("test", "runtime") or new.scope == "test":
        raise PatchError(f"the pom has {new} already")
    if new.scope == "provided" and scope.value == "test":
        return text[: scope.inner_start] + "provided" + text[scope.inner_end :]
    return text[: scope.start].rstrip() + text[scope.end :]


def _as_property(snapshot: Snapshot, project: Element, group: str, version: str) -> str:
    """The property that gives other libraries of the group this very version, else the version."""
    values = {(f"${{{p.name}}}", p.value) for each in _projects(snapshot) for p in each.below("properties")}
    used = (each["version"] for each in project.below("dependencies") if _are_kin(each["groupId"], group))
    return next((name for name in used if (name, version) in values), version)


def _are_kin(one: str, other: str) -> bool:
    return one.split(".")[:3] == other.split(".")[:3]


def _projects(snapshot: Snapshot) -> Iterator[Element]:
    return (pom.project for pom in poms_in(snapshot))


def _name(dependency: Element) -> str:
    return f"{dependency['groupId']}:{dependency['artifactId']}"
