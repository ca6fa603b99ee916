"""Reads and writes the dependencies of Gradle's scripts, in the way that each script already names them."""

import re
from collections.abc import Iterator, Mapping

from compileloop_lsp.builds.gradle.catalogue import Catalogue
from compileloop_lsp.builds.gradle.platforms import downloads, managed_by
from compileloop_lsp.builds.gradle.projects import scripts_in, without_comments
from compileloop_lsp.builds.gradle.script_jdk import scripts_after, wrapper_version
from compileloop_lsp.builds.gradle.script_text import Script
from compileloop_lsp.builds.gradle.script_values import ScriptValues
from compileloop_lsp.builds.libraries.files import BuildFiles
from compileloop_lsp.core.build_edits import JdkEdit, NewValue
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.layout import Dependency, Layout, Module
from compileloop_lsp.core.libraries import NewDependency
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span, without

_COORDINATES = re.compile(r"""["'](\w[\w.-]*:\w[\w.-]*)(?::(\w[\w.-]*)["']|[:"'])""")
_PROJECT_PATH = re.compile(r"(:[\w.-]*)+", re.ASCII)
_WITH_ACCESSORS = ("", "test", "testFixtures")  # the source sets that a plugin makes


class Scripts(BuildFiles):
    def managed(
        self, snapshot: Snapshot, layout: Layout, module: Module, *, for_tests: bool
    ) -> Mapping[str, str]:
        platforms = [
            name for each in layout.managed_in(module, for_tests=for_tests) for name in each.platforms
        ]
        listed = {name: e.version for name, e in Catalogue.nearest(snapshot, module.folder).entries.items()}
        return {
            **managed_by(platforms),
            **super().managed(snapshot, layout, module, for_tests=for_tests),
            **listed,
        }

    def declared(self, snapshot: Snapshot) -> Mapping[str, str]:
        paths = (path for path in scripts_in(snapshot) if not path.endswith(".toml"))
        code = "\n".join(without_comments(snapshot.text(path)) for path in paths)
        entries = Catalogue.nearest(snapshot, "").entries
        listed = {name: entry.version for name, entry in entries.items() if _names(code, entry.accessor)}
        return dict(_COORDINATES.findall(code)) | listed

    def version_of(self, snapshot: Snapshot, layout: Layout, name: str) -> str | None:
        return wrapper_version(snapshot) if name == "gradle" else ScriptValues(snapshot).version_of(name)

    def local_jars(self, layout: Layout) -> Iterator[Dependency]:
        for jar in downloads().glob("*/*/*/*/*.jar"):
            group, artifact, version = jar.parts[-5:-2]
            if jar.name == f"{artifact}-{version}.jar":
                yield Dependency(group, artifact, version, "", str(jar))

    def _add(
        self, snapshot: Snapshot, layout: Layout, new: NewDependency, module: Module, sibling: Module | None
    ) -> Mapping[str, str]:
        path = module.build_file
        if path not in snapshot.files and "settings.gradle.kts" in snapshot.files:
            path = re.sub(r"\.gradle$", ".gradle.kts", path)
        is_kotlin, texts = path.endswith(".kts"), dict[str, str]()
        script = Script(snapshot.text(path) if path in snapshot.files else "", is_kotlin=is_kotlin)
        catalogue, name = Catalogue.nearest(snapshot, module.folder), f"{new.group}:{new.artifact}"
        if sibling:
            notation, name = _project_notation(script, module, sibling), sibling.address
        elif name in catalogue.entries:
            notation = catalogue.entries[name].accessor
        elif _prefers_catalogue(script, name) and (added := catalogue.with_library(new)):
            texts[catalogue.path], notation = added
        else:
            notation = script.quoted(str(new))
        source_set = module.name.partition("/")[2] or ("test" if new.scope == "test" else "")
        kind = "CompileOnly" if new.scope == "provided" or new.is_processor else "Implementation"
        configuration = _configuration(source_set, kind)
        same = (d for d in script.declarations if _names(d.text, name) or _names(d.text, notation))
        for old in same:
            if old.configuration == configuration:
                raise PatchError(f"{path} has {new} already")
            if (old.configuration, configuration) == ("testImplementation", "implementation"):
                widened = old.text.replace(old.configuration, configuration, 1)
                return {path: script.text[: old.start] + widened + script.text[old.end :]}
        for each in (kind, "AnnotationProcessor") if new.is_processor else (kind,):
            configuration = _configuration(source_set, each)
            texts[path] = script.with_declaration(
                configuration, notation, has_accessor=source_set in _WITH_ACCESSORS
            )
            script = Script(texts[path], is_kotlin=is_kotlin)
        return texts

    def _drop(self, snapshot: Snapshot, library: str, module: Module) -> Mapping[str, str]:
        path, text = module.build_file, snapshot.text_or_empty(module.build_file)
        entry = Catalogue.nearest(snapshot, module.folder).entries.get(library)
        names = [library, *([entry.accessor] if entry else [])]
        declared = Script(text, is_kotlin=path.endswith(".kts")).declarations
        if not (found := [each for each in declared if any(_names(each.text, name) for name in names)]):
            raise PatchError(f"{path} does not list {library}")
        for each in reversed(found):
            text = without(text, Span(each.start, each.end))
        return {path: text}

    def _set(self, snapshot: Snapshot, layout: Layout, edit: NewValue) -> Mapping[str, str]:
        return ScriptValues(snapshot).after(edit)

    def _fit(self, snapshot: Snapshot, edit: JdkEdit) -> Mapping[str, str]:
        return scripts_after(snapshot, edit)


def _project_notation(script: Script, module: Module, sibling: Module) -> str:
    source_set = sibling.name.partition("/")[2]
    if (
        not module.address
        or not _PROJECT_PATH.fullmatch(sibling.address)
        or source_set not in ("", "testFixtures")
    ):
        raise PatchError(f"{module.name} cannot depend on {sibling.name} as a project")
    notation = f"project({script.quoted(sibling.address)})"
    if sibling.address != ":" and any(
        re.search(r"\bprojects\.\w", each.text) for each in script.declarations
    ):
        camel_case = re.sub(r"[-_](\w)", lambda found: found[1].upper(), sibling.address)
        notation = "projects" + camel_case.replace(":", ".")
    return f"testFixtures({notation})" if source_set else notation


def _prefers_catalogue(script: Script, name: str) -> bool:
    """Not for a library that the script already names in a string."""
    texts = [each.text for each in script.declarations]
    if any(_names(text, name) for text in texts):
        return False
    return any(re.search(r"\blibs\.", text) for text in texts) or not any(map(_COORDINATES.search, texts))


def _names(code: str, name: str) -> bool:
    ends = r"""(?=["'])""" if name.startswith(":") else r"(?![\w.-])"
    return bool(re.search(rf"(?<![\w.:-]){re.escape(name)}{ends}", code))


def _configuration(source_set: str, kind: str) -> str:
    if not re.fullmatch(r"\w*", source_set, re.ASCII):
        raise PatchError(f"the source set {source_set} has no plain name")
    return source_set + kind if source_set else kind[0].lower() + kind[1:]
