"""Writes into poms what only a move to another JDK may change."""

from collections.abc import Iterator, Mapping

from compileloop_lsp.builds.libraries.files import without_jvm_option
from compileloop_lsp.builds.maven.pom_text import Element, project_in
from compileloop_lsp.builds.maven.pom_values import poms_in
from compileloop_lsp.builds.maven.pom_writer import PomWriter
from compileloop_lsp.builds.maven.poms import POM
from compileloop_lsp.core.build_edits import (
    DroppedJvmOption,
    JdkEdit,
    OpenedPackages,
    PinnedRelease,
    ProcessorsOn,
)
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.patch import Edit, Patch
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span

_COMPILER = "maven-compiler-plugin"
_JVM_CONFIG = ".mvn/jvm.config"


def poms_after(snapshot: Snapshot, edit: JdkEdit) -> Mapping[str, str]:
    """The new texts. Raises PatchError."""
    text = snapshot.text(POM)
    match edit:
        case OpenedPackages():
            return _opened(snapshot, " ".join(edit.options))
        case DroppedJvmOption():
            paths = [*(pom.path for pom in poms_in(snapshot)), *({_JVM_CONFIG} & snapshot.files.keys())]
            own = (path for path in paths if not path.startswith("../"))
            return {path: without_jvm_option(snapshot.text(path), edit) for path in own}
        case ProcessorsOn():
            return {POM: _with_property(text, "maven.compiler.proc", "full")}
        case PinnedRelease():
            return {POM: _pinned(text, edit.release)}
    raise PatchError(f"a Maven build has no place for {edit}")


def _opened(snapshot: Snapshot, options: str) -> Mapping[str, str]:
    """As a property it goes together with JaCoCo's agent, which extends that. A plugin's own setting would hide it."""
    edits = []
    for path, line in _argument_lines(snapshot):
        inner = snapshot.text(path)[line.inner_start : line.inner_end]
        if line.inner_start == line.end:  # <argLine/>
            edits.append(Edit(path, Span(line.start, line.end), f"<argLine>{options}</argLine>"))
        else:
            end = line.inner_start + len(inner.rstrip())
            edits.append(Edit(path, Span(end, end), f" {options}" if inner.strip() else options))
    if not edits:
        return {POM: _with_property(snapshot.text(POM), "argLine", options)}
    return {change.path: change.after for change in Patch.from_edits(snapshot, edits).changes}


def _argument_lines(snapshot: Snapshot) -> Iterator[tuple[str, Element]]:
    for path, project in poms_in(snapshot):
        if not path.startswith("../"):
            plugins = filter(_runs_tests, project.descendants("plugin"))
            in_plugins = [line for plugin in plugins for line in plugin.descendants("argLine")]
            properties = [each for each in project.below("properties") if each.name == "argLine"]
            yield from ((path, line) for line in in_plugins or properties)


def _runs_tests(plugin: Element) -> bool:
    return plugin["artifactId"] in ("maven-surefire-plugin", "maven-failsafe-plugin")


def _with_property(text: str, name: str, value: str) -> str:
    project = project_in(text)
    if any(each.name == name for each in project.below("properties")):
        raise PatchError(f"the pom sets {name} already")
    return PomWriter(text, project).with_below(["properties"], name, value)


def _pinned(text: str, release: int) -> str:
    """In `build/plugins`, which wins over all that a parent says."""
    for name in ("source", "target"):
        project = project_in(text)
        writer, build = PomWriter(text, project), project.child("build")
        plugins = build.below("plugins") if build else []
        setting = f"<{name}>{release}</{name}>"
        if not (plugin := next((each for each in plugins if each["artifactId"] == _COMPILER), None)):
            lines = [f"<artifactId>{_COMPILER}</artifactId>", *writer.wrapped("configuration", [setting])]
            text = writer.with_below(["build", "plugins"], "plugin", lines)
        elif not (settings := plugin.child("configuration")):
            text = writer.with_after(plugin.children[-1], writer.wrapped("configuration", [setting]))
        elif not settings.child(name):
            text = writer.with_last(settings, [setting])
    return text
