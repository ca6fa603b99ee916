"""The libraries of some modules before and after a change of the build files."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from compileloop_lsp.core.change import Difference, UserChange
from compileloop_lsp.core.layout import Dependency, Layout
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.follow.changes import Moved
from compileloop_lsp.languages.jvm.follow.moves import new_name
from compileloop_lsp.languages.jvm.semantics.class_file import Reference
from compileloop_lsp.languages.jvm.semantics.library import LibraryClass
from compileloop_lsp.languages.jvm.semantics.types import Symbol, home_of, simple_name


@dataclass
class Side:
    compiler: Compiler
    jars: Sequence[str]
    # The jar of each class, for the jars that only this side has.
    own: dict[str, str] = field(default_factory=dict)
    classes: dict[str, LibraryClass] = field(default_factory=dict)  # those that were read
    _asked: set[str] = field(default_factory=set)

    async def read(self, names: Iterable[str]) -> None:
        if more := set(names) - self._asked:
            self._asked |= more
            self.classes |= await self.compiler.library(self.jars, more)

    async def namesakes(self, names: Iterable[str]) -> list[str]:
        found = await self.compiler.classes(self.jars, set(map(simple_name, names)))
        return sorted({name for in_jar in found.values() for name in in_jar})


@dataclass
class Jars:
    change: UserChange
    old: Side
    new: Side
    moves: list[Moved] = field(default_factory=list)

    def successor(self, name: str) -> LibraryClass | None:
        return self.new.classes.get(new_name(name, self.moves))

    def signature(self, key: str) -> tuple[str, ...]:
        """By simple names, which a move leaves as they are. A field has no parentheses."""
        name, opener, parameters = key.partition("#")[2].rstrip(")").partition("(")
        return name, opener, *(simple_name(new_name(type, self.moves)) for type in parameters.split(","))

    def same_member(self, old: Reference | Symbol, owner: str = "") -> Symbol | None:
        """What code that used `old` gets now, if that is still there."""
        found, wanted = self.successor(owner or old.owner), self.signature(old.key)
        return next((m for m in found.members if self.signature(m.key) == wanted), None) if found else None

    @cached_property
    def arrived(self) -> Mapping[str, list[str]]:
        """The new classes, by their package or their outer class."""
        homes = defaultdict(list)
        for name in sorted(self.new.own.keys() - self.old.own.keys()):
            homes[home_of(name)].append(name)
        return dict(homes)

    def new_home(self, package: str) -> str:
        """Where most of the classes that left a package turn up again, else the package itself."""
        left = {simple_name(n) for n in self.old.own if home_of(n) == package and n not in self.new.own}
        votes = Counter(
            {home: len(left & set(map(simple_name, names))) for home, names in self.arrived.items()}
        )
        (best, most), (_, second) = [*votes.most_common(2), ("", 0), ("", 0)][:2]
        return best if most > max(second, 1) and 2 * most >= len(left) else package

    def blame(self, name: str, what: str) -> str:
        """A sentence on the upgrade that did `what` to this class."""
        was = library_in(self.change.layout_before, self.old.own.get(name, ""))
        if not was:
            return f"The change of the build file {what}."
        own = next((d for d in self.change.dependencies if d.name == f"{was.group}:{was.artifact}"), None)
        is_named = was.artifact.encode() in self._build_files[0]  # so it did not come with another
        cause = self._written[0] if len(self._written) == 1 and not is_named else own
        if not cause or not cause.after:
            return f"The removal of {was.group}:{was.artifact} {was.version} from the class path {what}."
        sentence = f"The upgrade of {cause.name} from {cause.before} to {cause.after} {what}."
        if not own or own == cause:
            return sentence
        libraries = (library_in(self.change.layout, jar) for jar in self.new.jars)
        is_there = any(library and library.artifact == was.artifact for library in libraries)
        fate = f"is now at {own.after}" if is_there else "is no longer on the class path"
        return f"{sentence} That was in {own.name} {own.before}, which {fate}."

    @cached_property
    def _build_files(self) -> list[bytes]:
        """Those that changed, before and now."""
        before, now = self.change.before, self.change.now
        paths = [p for p in now.paths_differing_from(before) if p in now.files and p in before.files]
        return [
            b"".join(side.files[p].read() for p in paths if p not in self.change.paths)
            for side in (before, now)
        ]

    @cached_property
    def _written(self) -> list[Difference]:
        """The upgrades that the user wrote. The others came with them."""
        old, new = self._build_files
        return [
            d
            for d in self.change.dependencies
            if d.before and d.after and d.name.partition(":")[2].encode() in new
            if new.count(d.after.encode()) > old.count(d.after.encode())
        ]


async def jars_of(compiler: Compiler, change: UserChange, paths: Sequence[str]) -> Jars | None:
    """For the modules of these files. None unless a jar has left them."""
    modules = {module.name for path in paths if (module := change.layout.module_of(path))}
    before = _ClassPath.of(change.layout_before or change.layout, modules)
    after = _ClassPath.of(change.layout, modules)
    if all(map(change.layout.is_test, paths)):
        old, new = before.whole, after.whole
    else:
        old, new = _as_main_code_sees(before, after)
    if set(old) <= set(new):
        return None
    return Jars(change, await _side(compiler, old, new), await _side(compiler, new, old))


@dataclass(frozen=True)
class _ClassPath:
    layout: Layout
    main: list[str]
    whole: list[str]  # with that of the tests

    @classmethod
    def of(cls, layout: Layout, modules: Collection[str]) -> "_ClassPath":
        own = [module for module in layout.modules if module.name in modules]
        main = [jar for module in own for jar in module.main.class_path]
        whole = [jar for module in own for jar in module.main.class_path + module.test.class_path]
        return cls(layout, main, list(dict.fromkeys(whole)))

    def artifact(self, jar: str) -> str | None:
        library = library_in(self.layout, jar)
        return library.artifact if library else None


def _as_main_code_sees(before: _ClassPath, after: _ClassPath) -> tuple[list[str], list[str]]:
    """A library that only the tests still have is gone for the main code."""
    only_for_tests = set(after.whole) - set(after.main)
    always_for_tests = only_for_tests & set(before.whole) - set(before.main)
    were_in_main = set(map(before.artifact, before.main)) - {None}
    gone = {jar for jar in only_for_tests if jar in before.whole or after.artifact(jar) in were_in_main}
    old = [jar for jar in before.whole if jar not in always_for_tests]
    return old, [jar for jar in after.whole if jar not in gone]


async def _side(compiler: Compiler, jars: Sequence[str], others: Sequence[str]) -> Side:
    listed = await compiler.classes(jar for jar in jars if jar not in others)
    return Side(compiler, jars, {name: jar for jar in reversed(jars) for name in listed.get(jar, ())})


def library_in(layout: Layout | None, jar: str) -> Dependency | None:
    modules = layout.modules if layout else ()
    return next((d for module in modules for d in module.dependencies if d.jar == jar), None)
