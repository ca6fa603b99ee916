"""Keeps the green results of modules that a change cannot bear on, so that Maven builds only the others."""

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from xml.etree import ElementTree

from compileloop_lsp.builds.maven.poms import POM
from compileloop_lsp.builds.observed import joined
from compileloop_lsp.core.layout import Layout, Module, is_under
from compileloop_lsp.core.report import Outcome, Phase, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.stamps import still_holds

# A build also depends on things that we do not see, such as a database that tests use.
# By the wall clock, which also runs while a laptop sleeps.
_KEPT_SECONDS = 3600
_LEAVES_FOLDER = re.compile(rb'"\.\.["/\\]|"user\.dir"|\(""\)\.(?:toAbsolutePath|getAbsolute)')


@dataclass(frozen=True)
class KeptResults:
    """What a build found of some modules. Each module's result may in turn come from an earlier build."""

    report: Report = field(default_factory=lambda: Report(Snapshot({}), Outcome.NOT_STARTED))
    built_at: Mapping[str, float] = field(default_factory=dict)  # names the modules
    untested: frozenset[str] = frozenset()

    @property
    def modules(self) -> frozenset[str]:
        return frozenset(self.built_at)

    @property
    def selection(self) -> tuple[str, ...]:
        """Maven's arguments for building the other modules."""
        others = (module.name for module in self.report.layout.modules if module.name not in self.built_at)
        return ("-pl", ",".join(others), "-am") if self.built_at else ()

    def valid_for(self, snapshot: Snapshot, *, tested: bool) -> "KeptResults":
        """Those that a build of `snapshot` can reuse. With `tested`, only modules whose tests ran."""
        layout = self.report.layout
        if len(layout.modules) < 2 or not all(module.selected for module in layout.modules):
            return KeptResults()
        if snapshot.altered and self.report.reached:  # confined, those modules would have been refused that
            return KeptResults()
        changed = snapshot.paths_differing_from(self.report.snapshot)
        if not all(_is_source(path, layout) for path in changed) or not still_holds(self.report):
            return KeptResults()
        files, rewritten = self.report.snapshot.files, self.report.observed.rewritten
        if any(files[path].is_input and not _is_source(path, layout) for path in rewritten):
            return KeptResults()  # nobody knows which module's tests rewrote that data
        edited = {module.name for module in layout.modules if any(_reads(module, path) for path in changed)}
        tools = _with_upstream(_named_in_build_settings(snapshot, layout))
        curious = _reaching_out(snapshot, layout)

        def must_be_built(module: Module) -> bool:
            return (
                bool(edited & {module.name, *module.upstream, *tools})
                or module.name in tools
                # The plugins of a parent may check all files below it.
                or any(is_under(path, module.folder) for path in changed)
                or module.name in curious
                or module.name not in self.built_at
                or self.report.phases.get(module.name) is not Phase.DONE
                or (tested and module.name in self.untested)
                or time.time() - self.built_at[module.name] > _KEPT_SECONDS
            )

        built = _with_upstream(filter(must_be_built, layout.modules))
        if not built:  # whoever asks for the very same build wants it run again
            return KeptResults()
        return replace(
            self, built_at={name: when for name, when in self.built_at.items() if name not in built}
        )

    def joined_with(self, new: Report) -> "KeptResults":
        """The results of all modules, given a build of those that are not kept."""
        built = {module.name for module in new.layout.modules if module.selected}
        kept, old = self.modules - built, self.report
        untested = (self.untested & kept) | (set() if new.ran_tests else built)
        earlier = {module.name: module for module in old.layout.modules if module.name in kept}
        whole = replace(
            new,
            problems=(*new.problems, *(problem for problem in old.problems if problem.module in kept)),
            tests={
                **new.tests,
                **{test: status for test, status in old.tests.items() if test.module in kept},
            },
            output={**new.output, **{test: text for test, text in old.output.items() if test.module in kept}},
            phases={**new.phases, **dict.fromkeys(kept, Phase.DONE)},
            layout=replace(new.layout, modules=tuple(earlier.get(m.name, m) for m in new.layout.modules)),
            ran_tests=new.ran_tests and not untested,
            silent=new.silent | {suite for suite in old.silent if suite.module in kept},
            reused=kept,
            observed=joined(new.observed, old.observed, kept, old.layout),
            reached=tuple(dict.fromkeys((*new.reached, *(old.reached if kept else ())))),
            stamps={**new.stamps, **old.stamps} if kept else new.stamps,
        )
        # Any of the modules that were built may be the one that was refused something.
        fresh = {} if new.refused else dict.fromkeys(built, time.time())
        return KeptResults(whole, {name: self.built_at[name] for name in kept} | fresh, untested)


def _with_upstream(modules: Iterable[Module]) -> set[str]:
    return {name for module in modules for name in (module.name, *module.upstream)}


def _reads(module: Module, path: str) -> bool:
    roots = (*module.main.roots, *module.test.roots, *module.test_setup.resource_roots)
    return any(is_under(path, root) for root in roots)


def _is_source(path: str, layout: Layout) -> bool:
    """Of any other file, a resource too, we cannot tell who reads it: a filter, a plugin or a test."""
    return layout.is_main(path) or layout.is_test(path)


def _reaching_out(snapshot: Snapshot, layout: Layout) -> set[str]:
    """Modules whose tests may read the sources of others as files, to check rules or examples."""
    paths = (path for path in snapshot.files if layout.is_test(path))
    found = (layout.module_of(path) for path in paths if _LEAVES_FOLDER.search(snapshot.files[path].read()))
    elsewhere = (m for m in layout.modules if not is_under(m.test_setup.working_folder + "/", m.folder))
    return {module.name for module in (*found, *elsewhere) if module}


def _named_in_build_settings(snapshot: Snapshot, layout: Layout) -> list[Module]:
    """Modules that others may use without a dependency: as a processor, for their rules, or by their folder."""
    words: set[str] = set()
    for path in (path for path in snapshot.files if path.rpartition("/")[2] == POM):
        try:
            pom = ElementTree.fromstring(snapshot.files[path].read())
        except (ValueError, LookupError, ElementTree.ParseError):
            continue  # not one of the poms that Maven has just read
        for settings in (
            *pom.iterfind(".//{*}plugin"),
            *pom.iterfind(".//{*}properties"),
            *pom.iterfind(".//{*}filters"),
        ):
            words.update(re.findall(r"[\w.-]+", " ".join(settings.itertext())))
    return [m for m in layout.modules if words & {m.name.partition(":")[2], m.folder.rpartition("/")[2]}]
