"""How a project is built, as its build tool reports it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from compileloop_lsp.core.paths import file_name


def is_under(path: str, folder: str) -> bool:
    """Both are snapshot paths; the project's root is the empty string."""
    return path.startswith(folder + "/") if folder else not path.startswith("../")


@dataclass(frozen=True)
class Compilation:
    """One run of the compiler. Its fields mean what those of `SourceSet` do."""

    roots: tuple[str, ...]
    compiler_options: tuple[str, ...]
    includes: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    is_versioned: bool = False  # its classes replace others on a newer Java, and only in the jar


@dataclass(frozen=True)
class SourceSet:
    """Sources that are compiled together: a module's main code, or its tests."""

    roots: tuple[str, ...] = ()
    # Absolute paths of jars, or for Python the folders to import from. Other modules are in `Module.upstream`.
    class_path: tuple[str, ...] = ()
    # What the build passes to javac, such as `--release 17`, without paths for input and output.
    compiler_options: tuple[str, ...] = ()
    processor_path: tuple[str, ...] = ()
    # Ant patterns below the roots. Empty `includes` means every source file.
    includes: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    # Sources that build plugins wrote: text by path below its root.
    generated: Mapping[str, str] = field(default_factory=dict)
    files: frozenset[str] = frozenset()  # beyond the roots, as a test that lies beside its subject
    compilations: tuple[Compilation, ...] = ()  # in order, where several share out the roots
    names: tuple[str, ...] = ()  # patterns for more `files`, in any folder, which need not exist yet

    def options_at(self, path: str) -> tuple[str, ...]:
        own = (each for each in self.compilations if any(is_under(path, root) for root in each.roots))
        return next((each.compiler_options for each in own), self.compiler_options)

    def contains(self, path: str) -> bool:
        if path in self.files or any(is_under(path, root) for root in self.roots):
            return True
        return bool(self.names) and self.has_name_of(path)

    def has_name_of(self, path: str) -> bool:
        return any(fnmatchcase(file_name(path), pattern) for pattern in self.names)


@dataclass(frozen=True)
class TestSetup:
    """What the build gives to the process that runs a module's tests."""

    working_folder: str = ""
    resource_roots: tuple[str, ...] = ()  # tests' first, then main
    system_properties: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    jvm_arguments: str = ""
    output_folder: str = ""  # of the tests' classes, which some tests look for
    runtime: tuple[str, ...] = ()  # jars that the build tool adds to the class path, such as JUnit's launcher
    # Resources that the build filtered or made: their bytes as Latin-1, by the path at which to put them.
    built_resources: Mapping[str, str] = field(default_factory=dict)
    # Ant patterns for the sources of the classes to run, below their root. Empty `includes` means all.
    includes: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()  # or categories, or groups
    excluded_tags: tuple[str, ...] = ()
    runs_more: bool = False  # tests that these patterns do not tell, as from a suite file or a second run
    main_resource_roots: tuple[str, ...] = ()  # those of `resource_roots` that are part of the product


@dataclass(frozen=True)
class Dependency:
    group: str
    artifact: str
    version: str
    scope: str
    jar: str

    @property
    def name(self) -> str:
        return f"{self.group}:{self.artifact}"


@dataclass(frozen=True)
class Formatter:
    name: str
    steps: tuple[str, ...]  # the goals or tasks that rewrite the sources
    module: str = ""  # in which they run, if they do not say
    is_enforced: bool = True  # some phase or task of the build checks the format
    is_in_our_build: bool = True  # and the goal that we build gets there


@dataclass(frozen=True)
class Module:
    name: str
    folder: str
    main: SourceSet = SourceSet()
    test: SourceSet = SourceSet()
    upstream: tuple[str, ...] = ()  # names of the modules that it needs, directly or not
    test_setup: TestSetup = TestSetup()
    selected: bool = True  # False when the build's arguments leave it out
    dependencies: tuple[Dependency, ...] = ()  # libraries, direct or not
    is_complete: bool = True  # False if the code may use something that this description lacks
    jdk: str = ""  # the home of the JDK that compiles it, unless that is the machine's usual one
    build_file: str = ""  # where its dependencies are declared; it may not exist yet
    address: str = ""  # what the build files of other modules call it, if they can
    formatter: Formatter | None = None
    uses_tests_of: tuple[str, ...] = ()  # those upstream whose tests' classes and resources it gets too


@dataclass(frozen=True)
class ManagedVersions:
    """Versions that the build supplies. There may be thousands, so modules share them."""

    modules: tuple[str, ...]
    versions: Mapping[str, str]  # by `group:artifact`
    platforms: tuple[str, ...] = ()  # BOMs whose versions count too, as `group:artifact:version`
    only_for_tests: bool = False


@dataclass(frozen=True)
class Layout:
    modules: tuple[Module, ...] = ()  # upstream modules first
    source_suffix: str = ".java"
    # Sources that steer the build, by file name or by path. Changing one could change any verdict.
    protected: frozenset[str] = frozenset()
    embedded_test: re.Pattern[str] | None = None  # finds tests inside main code, such as doctests
    # Sources that are built as main code, but exist only to check: assertion helpers, test kits.
    checking_code: frozenset[str] = frozenset()
    managed: tuple[ManagedVersions, ...] = ()
    repository: str = ""  # the folder of Maven's local one
    grammars: Mapping[str, str] = field(default_factory=dict)  # behind the generated sources: digests by path

    @property
    def jdks(self) -> frozenset[str]:
        return frozenset(module.jdk for module in self.modules if module.jdk)

    def module_of(self, path: str) -> Module | None:
        """The module that compiles `path`, else the one in whose folder it lies."""
        compiling = (m for m in self.modules if m.main.contains(path) or m.test.contains(path))
        enclosing = (m for m in self.modules if is_under(path, m.folder))
        return next(compiling, None) or max(enclosing, key=lambda m: len(m.folder), default=None)

    def formatter_of(self, path: str) -> Formatter | None:
        """Its module's, else that of a module around it."""
        around = sorted((m for m in self.modules if is_under(path, m.folder)), key=lambda m: -len(m.folder))
        return next((m.formatter for m in (self.module_of(path), *around) if m and m.formatter), None)

    def managed_in(self, module: Module, *, for_tests: bool) -> list[ManagedVersions]:
        return [m for m in self.managed if module.name in m.modules and (for_tests or not m.only_for_tests)]

    def is_protected(self, path: str) -> bool:
        return path in self.protected or file_name(path).lower() in self.protected

    def is_test(self, path: str) -> bool:
        return path in self.checking_code or self.is_compiled_with_tests(path)

    def is_compiled_with_tests(self, path: str) -> bool:
        return path.endswith(self.source_suffix) and any(m.test.contains(path) for m in self.modules)

    def is_main(self, path: str) -> bool:
        # A test root may lie inside a main root, as `src/test` does in `src`.
        in_main_root = any(m.main.contains(path) for m in self.modules)
        is_source = path.endswith(self.source_suffix) and not self.is_protected(path)
        return is_source and in_main_root and not self.is_test(path)

    def with_dependents(self, names: Iterable[str | None]) -> set[str]:
        """The names of these modules, and of those that need one of them."""
        given = set(names)
        return {m.name for m in self.modules if m.name in given or not given.isdisjoint(m.upstream)}

    def affected_by(self, paths: Iterable[str]) -> list[Module]:
        """The modules of `paths`, their dependents, and all that those need: what a verdict must cover."""
        reached = self.with_dependents(module.name for module in map(self.module_of, paths) if module)
        names = reached.union(*(module.upstream for module in self.modules if module.name in reached))
        return [module for module in self.modules if module.name in names]
