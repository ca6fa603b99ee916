"""Changes a version or a property where the poms really set it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from compileloop_lsp.builds.libraries.files import is_older_java, require_plain
from compileloop_lsp.builds.maven.pom_text import Element, project_in
from compileloop_lsp.builds.maven.pom_writer import PomWriter
from compileloop_lsp.builds.maven.poms import POM
from compileloop_lsp.core.build_edits import (
    JavaRelease,
    LibraryVersion,
    NewValue,
    PluginVersion,
    PropertyValue,
)
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.patch import Edit, FileChange, Patch
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span

_REFERENCE = re.compile(r"\$\{([\w.-]+)}")
_OWN_VERSION = re.compile(r"(?:project|pom|parent)\.[\w.]+|revision")
_OF_THE_MACHINE = re.compile(r"\$\{(?:env|java\.specification)\.")
_NAME_A_LIBRARY = ("dependency", "parent", "path", "annotationProcessorPath")
_APACHE = "org.apache.maven.plugins"
_RELEASES = ("release", "source", "target", "testRelease", "testSource", "testTarget")
_RELEASE_PROPERTIES = ("java.version", *(f"maven.compiler.{name}" for name in _RELEASES))


class Pom(NamedTuple):
    path: str
    project: Element


class _Place(NamedTuple):
    pom: Pom
    element: Element


class _Addition(NamedTuple):
    path: str
    sections: str  # nested, with slashes
    name: str
    content: str | tuple[str, ...]


def poms_in(snapshot: Snapshot) -> Iterator[Pom]:
    for path in snapshot.files:
        if path.rpartition("/")[2] == POM and "/src/" not in f"/{path}":
            with suppress(PatchError):
                yield Pom(path, project_in(snapshot.text(path)))


class PomValues:
    """For one edit. What a parent outside the project sets is overridden in the project's topmost poms."""

    def __init__(self, snapshot: Snapshot, layout: Layout) -> None:
        self._snapshot, self._layout = snapshot, layout
        built = {POM, *(module.build_file for module in layout.modules)}
        self._known = [pom for pom in poms_in(snapshot) if not pom.path.startswith("../")]
        used = {each.path for pom in self._known if pom.path in built for each in self._chain(pom)}
        self._poms = [pom for pom in self._known if pom.path in used]
        self._edits: set[Edit] = set()
        self._additions: dict[_Addition, None] = {}

    def after(self, edit: NewValue) -> Mapping[str, str]:
        """The new texts. Raises PatchError."""
        match edit:
            case LibraryVersion():
                self._library(edit)
            case PluginVersion():
                self._plugin(edit)
            case PropertyValue():
                self._property(edit)
            case JavaRelease():
                self._release(edit.release)
        texts = {
            change.path: change.after for change in Patch.from_edits(self._snapshot, self._edits).changes
        }
        for path, sections, name, content in self._additions:
            text = texts.get(path) or self._snapshot.text(path)
            texts[path] = PomWriter(text, project_in(text)).with_below(sections.split("/"), name, content)
        return texts

    def version_of(self, name: str) -> str | None:
        """The first that is spelt out for `group:artifact`."""
        stated = (
            leaf.element.value
            for pom, each in self._everywhere("plugin", *_NAME_A_LIBRARY)
            if f"{each['groupId'] or _APACHE}:{each['artifactId']}" == name
            and (version := each.child("version"))
            for leaf in self._leaves(_Place(pom, version))
        )
        return next((value for value in stated if value[:1].isdigit()), None)

    def _library(self, edit: LibraryVersion) -> None:
        group, _, artifact = edit.library.partition(":")
        named = [
            place
            for place in self._everywhere(*_NAME_A_LIBRARY)
            if (place.element["groupId"], place.element["artifactId"]) == (group, artifact)
        ]
        if any(pom.project["artifactId"] == artifact for pom in self._poms) and named:
            raise PatchError(f"{edit.library} is a module of this project")
        if self._write_versions(named, edit.version):
            return
        files = {
            module.build_file
            for module in self._layout.modules
            if any((each.group, each.artifact) == (group, artifact) for each in module.dependencies)
        }
        users = [*(pom for pom, _ in named), *(pom for pom in self._poms if pom.path in files)]
        if not users:
            raise PatchError(f"the project does not use {edit.library}")
        self._add(
            users, "dependencyManagement/dependencies", "dependency", _parts(group, artifact, edit.version)
        )

    def _plugin(self, edit: PluginVersion) -> None:
        group, _, artifact = edit.plugin.rpartition(":")
        named = [
            place
            for place in self._everywhere("plugin")
            if place.element["artifactId"] == artifact and group in ("", place.element["groupId"] or _APACHE)
        ]
        if self._write_versions(named, edit.version):
            return
        for pom, plugin in named:
            name, text = plugin.child("artifactId") or plugin, self._snapshot.text(pom.path)
            with_version = PomWriter(text, pom.project).with_after(
                name, [f"<version>{edit.version}</version>"]
            )
            self._edits.update(FileChange(pom.path, text, with_version).edits)
        if named:
            return
        # Maven's own run without being named. Managing a version makes no plugin run.
        if group not in ("", _APACHE) or not re.fullmatch(r"maven-[a-z-]+-plugin", artifact):
            raise PatchError(f"the build has no plugin {edit.plugin}, and none may be added")
        self._add(
            self._poms, "build/pluginManagement/plugins", "plugin", _parts(_APACHE, artifact, edit.version)
        )

    def _property(self, edit: PropertyValue) -> None:
        places = [leaf for place in self._definitions(edit.name, self._poms) for leaf in self._leaves(place)]
        texts = (self._snapshot.text(pom.path) for pom in self._poms)
        require_plain(edit, [place.element.value for place in places], texts)
        for place in places:
            self._write(place, edit.value)
        if not places:
            self._add(self._poms, "properties", edit.name, edit.value)

    def _release(self, release: int) -> None:
        places = list(self._release_places())
        for leaf in (leaf for place in places for leaf in self._leaves(place)):
            value = leaf.element.value
            is_inherited = _REFERENCE.fullmatch(value) and not _OF_THE_MACHINE.match(value)
            if is_older_java(value, release) or is_inherited:
                self._write(leaf, str(release))
        for name in self._missing_releases(places):
            self._add(self._poms, "properties", name, str(release))

    def _release_places(self) -> Iterator[_Place]:
        for name in _RELEASE_PROPERTIES:
            yield from self._definitions(name, self._poms)
        for pom, plugin in self._everywhere("plugin"):
            for settings in plugin.descendants("configuration"):
                if plugin["artifactId"] == "maven-compiler-plugin" and not settings["multiReleaseOutput"]:
                    yield from (_Place(pom, each) for each in settings.children if each.name in _RELEASES)

    def _missing_releases(self, places: list[_Place]) -> list[str]:
        """The properties that must be added to these."""
        if not places:
            parents = {parent["artifactId"] for _, parent in self._everywhere("parent")}
            is_boot = "spring-boot-starter-parent" in parents
            return ["java.version"] if is_boot else ["maven.compiler.source", "maven.compiler.target"]
        named = {place.element.name.rpartition(".")[2] for place in places}
        missing = {"source", "target"} - named
        if len(missing) == 1 and "release" not in named:  # javac needs both
            return [f"maven.compiler.{missing.pop()}"]
        return []

    def _write_versions(self, named: Iterable[_Place], version: str) -> bool:
        """Whether any of them states its version."""
        stated = [_Place(pom, element) for pom, each in named if (element := each.child("version"))]
        for place in stated:
            self._write(place, version)
        return bool(stated)

    def _write(self, place: _Place, value: str) -> None:
        for pom, element in self._leaves(place):
            inherited = _REFERENCE.fullmatch(element.value)
            if inherited and not _OWN_VERSION.fullmatch(inherited[1]):
                self._add([pom], "properties", inherited[1], value)
                continue
            text = self._snapshot.text(pom.path)
            start = text.rfind(element.value, element.inner_start, element.inner_end) if element.value else -1
            if start < 0:
                raise PatchError(f"<{element.name}> in {pom.path} holds no plain value")
            self._edits.add(Edit(pom.path, Span(start, start + len(element.value)), value))

    def _leaves(self, place: _Place, seen: tuple[str, ...] = ()) -> list[_Place]:
        """Where its value is spelt out, or comes from outside the project."""
        found = _REFERENCE.fullmatch(place.element.value)
        if not found or found[1] in seen or _OWN_VERSION.fullmatch(found[1]):
            return [place]
        above = self._chain(place.pom)
        kin = [pom for pom in self._poms if pom in above or place.pom in self._chain(pom)]
        definitions = self._definitions(found[1], kin)
        return [leaf for each in definitions for leaf in self._leaves(each, (*seen, found[1]))] or [place]

    def _definitions(self, name: str, poms: Iterable[Pom]) -> list[_Place]:
        """Also those of profiles."""
        return [
            _Place(pom, element)
            for pom in poms
            for owner in (pom.project, *pom.project.below("profiles"))
            for element in owner.below("properties")
            if element.name == name
        ]

    def _add(self, users: Iterable[Pom], sections: str, name: str, content: str | tuple[str, ...]) -> None:
        """To the topmost pom of each."""
        for top in sorted({self._chain(pom)[-1].path for pom in users}):
            self._additions[_Addition(top, sections, name, content)] = None

    def _everywhere(self, *names: str) -> list[_Place]:
        return [_Place(pom, element) for pom in self._poms for element in pom.project.descendants(*names)]

    def _chain(self, pom: Pom) -> list[Pom]:
        """Itself, and its parents in the project."""
        chain = [pom]
        while parent := chain[-1].project.child("parent"):
            above = (each for each in self._known if each.project["artifactId"] == parent["artifactId"])
            if not (found := next(above, None)) or found in chain:
                break
            chain.append(found)
        return chain


def _parts(group: str, artifact: str, version: str) -> tuple[str, ...]:
    return (
        f"<groupId>{group}</groupId>",
        f"<artifactId>{artifact}</artifactId>",
        f"<version>{version}</version>",
    )
