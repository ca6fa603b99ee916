"""Which sources a Maven build compiled."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from compileloop_lsp.builds.maven.events import Events, ModuleFacts
from compileloop_lsp.builds.other_classes import OTHER_LANGUAGES
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.class_file import source_name
from compileloop_lsp.core.layout import Layout

_SUFFIXES = (".java", ".aj", *OTHER_LANGUAGES)


def compiled_sources(events: Events, layout: Layout, places: Places) -> set[str]:
    """The compiler plugin lists its inputs, unless it is told not to. Other compilers leave only classes."""
    listed = {path for step in events.steps.values() for each in step.inputs if (path := places.file(each))}
    others: dict[str, list[str]] = {}
    for path in places.snapshot.files.keys() - listed:
        if path.endswith(_SUFFIXES) and (module := layout.module_of(path)):
            others.setdefault(module.name, []).append(path)
    built = {step.module for step in events.steps.values()} & others.keys() & events.modules.keys()
    explained = {"/".join(parts[at:]) for parts in (p.split("/") for p in listed) for at in range(len(parts))}
    for name in built:
        by_name: dict[str, list[str]] = {}
        for path in others[name]:
            by_name.setdefault(PurePosixPath(path).name, []).append(path)
        for source in _sources_of_classes(events.modules[name], explained, places):
            namesakes = by_name.get(source.name, [])
            # Only Java asks that a source lies in its package's folder.
            listed.update([path for path in namesakes if f"/{path}".endswith(f"/{source}")] or namesakes)
    return listed


def _sources_of_classes(facts: ModuleFacts, explained: set[str], places: Places) -> Iterator[PurePosixPath]:
    """Each as its package's folder and its name. Classes of the `explained` sources need not be read."""
    for output in {facts.main_output, facts.test_output} - {""}:
        folder = places.copy_root / places.path(output)
        for file in filter(Path.is_file, folder.rglob("*.class")):
            name = re.sub(r"^META-INF/versions/\d+/", "", file.relative_to(folder).as_posix())
            usual = PurePosixPath(name).with_suffix(".java")
            if "$" in usual.name or str(usual) in explained:
                continue
            own_name = source_name(file.read_bytes()).rpartition("/")[2]
            if own_name.endswith(_SUFFIXES) and str(source := usual.parent / own_name) not in explained:
                yield source
