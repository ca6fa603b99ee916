"""Keeps the green results of modules that a change cannot bear on, so that a build tests only the others."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeVar

from compileloop_lsp.builds.observed import LEAVES_FOLDER, joined
from compileloop_lsp.builds.store import KEPT_SECONDS
from compileloop_lsp.core.effects import Action
from compileloop_lsp.core.layout import Layout, Module, is_under
from compileloop_lsp.core.report import Outcome, Phase, Problem, Report, TestId
from compileloop_lsp.core.snapshot import Snapshot, digest_of
from compileloop_lsp.system.stamps import still_holds

_InModule = TypeVar("_InModule", bound=Problem | TestId)


class Wiring(Protocol):
    """What only the build files can tell of how modules bear on each other."""

    def frame(self, snapshot: Snapshot, path: str) -> str | None:
        """A module's build file without its dependencies. None if other modules may inherit those."""

    def helpers(self, snapshot: Snapshot, layout: Layout) -> list[Module]:
        """Modules that others may use without a dependency: as a processor, for their rules, or by their folder."""


@dataclass(frozen=True)
class KeptResults:
    """What a build found of some modules. Each module's result may in turn come from an earlier build."""

    report: Report = field(default_factory=lambda: Report(Snapshot({}), Outcome.NOT_STARTED))
    built_at: Mapping[str, float] = field(default_factory=dict)  # names the modules
    untested: frozenset[str] = frozenset()
    frames: Mapping[str, str] = field(default_factory=dict)  # the digest of each build file's frame
    allowed: frozenset[object] = frozenset()  # what confined builds of them might do outside their copy
    helpers: frozenset[str] = frozenset()  # to be compiled, although no module depends on them

    @property
    def modules(self) -> frozenset[str]:
        return frozenset(self.built_at)

    def valid_for(self, change: "Change", *, tested: bool) -> "KeptResults":
        """Those that a build of the change can reuse. With `tested`, only modules whose tests ran."""
        snapshot, report, layout = change.snapshot, self.report, self.report.layout
        if not self._may_serve(change):
            return KeptResults()
        changed = snapshot.paths_differing_from(report.snapshot)
        owners = [self._owners(path, change) for path in changed]
        if not all(owners) or not still_holds(report):
            return KeptResults()
        edited = {module.name for modules in owners for module in modules}
        helpers = _with_upstream(change.wiring.helpers(snapshot, layout))

        def must_be_tested(module: Module) -> bool:
            if edited & {module.name, *module.upstream, *helpers}:
                return True
            # The plugins of a parent may check all files below it.
            if any(is_under(path, module.folder) for path in changed) or not self._is_green(module):
                return True
            return tested if module.name in self.untested else self._looks_at(module, changed, change)

        folders = {module.folder for module in layout.modules if must_be_tested(module)}
        kept = {m.name: self.built_at[m.name] for m in layout.modules if m.folder not in folders}
        return replace(self, built_at=kept, helpers=frozenset(helpers))

    def is_enough_for(self, new: Report) -> bool:
        """Not if the build without these modules went wrong in a way that their absence may explain."""
        if not self.modules or new.outcome is Outcome.TIMED_OUT:
            return True
        if any(not error.is_repairable or error.module in self.modules for error in new.errors):
            return False
        return {m.name for m in new.layout.modules} == {m.name for m in self.report.layout.modules}

    def joined_with(self, new: Report, change: "Change") -> "KeptResults":
        """The results of all modules, given a build that tested only those that are not kept."""
        kept, old = self.modules, self.report
        built = {module.name for module in new.layout.modules if module.selected} - kept
        untested = (self.untested & kept) | (set() if new.ran_tests else built)
        earlier = {module.name: module for module in old.layout.modules if module.name in kept}
        whole = replace(
            new,
            problems=_of_each(new.problems, old.problems, kept),
            tests={**new.tests, **{test: was for test, was in old.tests.items() if test.module in kept}},
            output={**new.output, **{test: text for test, text in old.output.items() if test.module in kept}},
            phases={**new.phases, **dict.fromkeys(kept, Phase.DONE)},
            layout=replace(new.layout, modules=tuple(earlier.get(m.name, m) for m in new.layout.modules)),
            ran_tests=new.ran_tests and not untested,
            silent=frozenset(_of_each(new.silent, old.silent, kept)),
            caveats=tuple(dict.fromkeys((*new.caveats, *(old.caveats if kept else ())))),
            reused=kept,
            observed=joined(new.observed, old.observed, kept, old.layout),
            reached=tuple(dict.fromkeys((*new.reached, *(old.reached if kept else ())))),
            stamps={**new.stamps, **old.stamps} if kept else new.stamps,
        )
        # Any of the modules that were built may be the one that was refused something.
        fresh = {} if new.refused else dict.fromkeys(built, time.time())
        frames = {
            m.build_file: _frame(change.wiring, new.snapshot, m.build_file) for m in whole.layout.modules
        }
        allowed = (self.allowed if kept else frozenset()) | (
            change.allowed if new.snapshot.altered else set()
        )
        return KeptResults(whole, {**self.built_at, **fresh}, untested, frames, allowed)

    def _may_serve(self, change: "Change") -> bool:
        report, layout = self.report, self.report.layout
        if len(layout.modules) < 2 or not all(module.selected for module in layout.modules):
            return False
        if change.snapshot.altered and not self._would_pass_confined(change):
            return False
        # Nobody knows which module's tests rewrote such data.
        inputs = (path for path in report.observed.rewritten if report.snapshot.files[path].is_input)
        return all(_is_source(path, layout) for path in inputs)

    def _is_green(self, module: Module) -> bool:
        """In a build that is not too old."""
        if module.name not in self.built_at or self.report.phases.get(module.name) is not Phase.DONE:
            return False
        return time.time() - self.built_at[module.name] <= KEPT_SECONDS

    def _would_pass_confined(self, change: "Change") -> bool:
        """Altered code may only repeat what the user's own does, and never use a server or a database file."""
        reached = self.report.reached
        if any(effect.uses_data or effect.action is Action.SIGNAL for effect in reached):
            return False
        return self.allowed.union(effect.identity for effect in reached) <= change.allowed

    def _owners(self, path: str, change: "Change") -> list[Module]:
        """Of any other file than these, we cannot tell who reads it."""
        modules = self.report.layout.modules
        if self.frames.get(path):
            is_same = self.frames[path] == _frame(change.wiring, change.snapshot, path)
            return [module for module in modules if is_same and module.build_file == path]
        is_resource = any(is_under(path, root) for module in modules for root in _resource_roots(module))
        if not is_resource and not _is_source(path, self.report.layout):
            return []
        return [module for module in modules if _reads(module, path)]

    def _looks_at(self, module: Module, changed: Sequence[str], change: "Change") -> bool:
        """Whether its tests may read what has changed in another module as files, to check rules or examples."""
        if not is_under(module.test_setup.working_folder + "/", module.folder):
            return True
        opened = self.report.observed.opened_in.get(module.name)
        if any(path == seen or is_under(path, seen) for seen in opened or () for path in changed):
            return True
        code = change.test_code(module)
        if not LEAVES_FOLDER.search(code):
            return False
        # Nothing shows that it read another's classes, or asked whether a file exists.
        layout = self.report.layout
        edited = {owner.name for path in changed for owner in self._owners(path, change)}
        folders = (m.folder for m in layout.modules if m.folder and edited & {m.name, *m.upstream})
        names = (re.escape(folder.rpartition("/")[2].encode()) for folder in folders)
        return opened is None or any(re.search(rb'["/\\]%s["/\\]' % name, code) for name in names)


@dataclass
class Change:
    """The snapshot that is to be built. Its tests are read once, however many earlier builds are compared with it."""

    snapshot: Snapshot
    wiring: Wiring
    allowed: frozenset[object] = frozenset()  # what the user's own code is known to do outside its copy
    _test_code: dict[tuple[str, ...], bytes] = field(default_factory=dict)

    def test_code(self, module: Module) -> bytes:
        if (roots := module.test.roots) not in self._test_code:
            paths = filter(module.test.contains, self.snapshot.files)
            self._test_code[roots] = b"\n".join(self.snapshot.files[path].read() for path in paths)
        return self._test_code[roots]


def _frame(wiring: Wiring, snapshot: Snapshot, path: str) -> str:
    text = wiring.frame(snapshot, path) if path in snapshot.files else None
    return "" if text is None else digest_of(text.encode(errors="replace"))


def _with_upstream(modules: Iterable[Module]) -> set[str]:
    return {name for module in modules for name in (module.name, *module.upstream)}


def _resource_roots(module: Module) -> list[str]:
    """Not a folder that holds the whole module, from which the build only picks a licence or the like."""
    return [root for root in module.test_setup.resource_roots if is_under(root, module.folder) and root]


def _reads(module: Module, path: str) -> bool:
    roots = (*module.main.roots, *module.test.roots, *module.test_setup.resource_roots)
    return any(is_under(path, root) for root in roots)


def _is_source(path: str, layout: Layout) -> bool:
    return layout.is_main(path) or layout.is_test(path)


def _of_each(
    new: Iterable[_InModule], old: Iterable[_InModule], kept: frozenset[str]
) -> tuple[_InModule, ...]:
    """The old ones of the modules that are kept, and the new ones of the others."""
    return (
        *(each for each in new if each.module not in kept),
        *(each for each in old if each.module in kept),
    )
