"""Tells the files that make up the product from those that only say how it is tested."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from compileloop_lsp.core.layout import Layout, is_under
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.roles import Role, role_of

_IMPORT = re.compile(r"(?m)^\s*(?:import|from)\s+(?:static\s+)?([\w.]+)")
_STEERS_TEST_ENGINES = re.compile(
    r"junit-platform\.properties$|META-INF/services/org\.(?:junit|testng|spock)"
)


class Harness:
    """The changed files that could make a test pass without the product being any better."""

    def __init__(
        self, before: Report, after: Report, build_files: tuple[str, ...], *, takes_new_settings: bool
    ) -> None:
        """With `takes_new_settings`, the old tests never run with the old build files."""
        self._before, self._after, self._takes_new_settings = before, after, takes_new_settings
        self._layouts = before.layout, after.layout
        changed = after.snapshot.paths_differing_from(before.snapshot)
        sources = [path for path in changed if path.endswith(after.layout.source_suffix)]
        others = [path for path in changed if not path.endswith(after.layout.source_suffix)]
        self.sources = [path for path in sources if self._is_test_code(path)]
        self.plugins = [path for path in self.sources if after.layout.is_protected(path)]  # as conftest.py
        self.build_files = [p for p in others if p.endswith(build_files) and not self._lies_with_tests(p)]
        self.data = [path for path in others if path not in self.build_files and self.is_test_data(path)]

    def take_data_as_it_is(self) -> list[str]:
        """From now on, the old tests are run with the new files of the tests' own folders. Returns those."""
        after = self._after
        taken = [path for path in self.data if role_of(path, after.snapshot, after.layout) is Role.TEST_DATA]
        self.data = [path for path in self.data if path not in taken]
        return taken

    @property
    def settings(self) -> list[str]:
        """The build files, unless they change the product itself: its libraries, sources or resources."""
        if self._takes_new_settings:
            return []
        old, new = ({m.name: m.test_setup for m in layout.modules} for layout in self._layouts)
        is_set_up_anew = any(
            (was.system_properties, was.environment) != (now.system_properties, now.environment)
            for name, was in old.items()
            if (now := new.get(name))
        )
        is_same_product = _product(self._before.layout) == _product(self._after.layout)
        return self.build_files if is_set_up_anew or is_same_product else []

    @property
    def steering(self) -> list[str]:
        """Those that can decide whether any test runs, and not only whether their own do."""
        return [*self.build_files, *self.data, *self.plugins]

    @cached_property
    def impostors(self) -> list[str]:
        """New main sources in a package that the old tests have from a library, such as their assertions."""
        old, new, layout = self._before.snapshot, self._after.snapshot, self._after.layout
        added = [path for path in new.files if path not in old.files and layout.is_main(path)]
        if not added:
            return []
        sources = (path for path in old.files if path.endswith(layout.source_suffix) and is_under(path, ""))
        own = {_top_package(path, each) for path in sources for each in self._layouts}
        imported = "\n".join(_IMPORT.findall("\n".join(map(old.text, filter(layout.is_test, old.files)))))
        return [
            path
            for path in added
            if (package := _top_package(path, layout)) not in own
            and re.search(rf"(?m)^{re.escape(package)}\b", imported)
        ]

    def is_test_data(self, path: str) -> bool:
        """When in doubt, it is."""
        if self._lies_with_tests(path) or _STEERS_TEST_ENGINES.search(path):
            return True
        facts = self._before.observed, self._after.observed
        if any(is_under(path, root) for layout in self._layouts for root in _resource_roots(layout)):
            return any(path in (seen.read or ()) for seen in facts)  # main code's own are never listed there
        if any(path in seen.read_by_main for seen in facts):
            return False
        is_watched = self._before.tested_everything and all(seen.read is not None for seen in facts)
        if is_watched and not any(path in (seen.read or ()) for seen in facts):
            return False
        name = PurePosixPath(path).name
        return name in self._test_code or name not in self._main_code

    def _is_test_code(self, path: str) -> bool:
        return any(layout.is_test(path) or layout.is_protected(path) for layout in self._layouts)

    def _lies_with_tests(self, path: str) -> bool:
        return any(is_under(path, folder) for layout in self._layouts for folder in _test_folders(layout))

    @cached_property
    def _test_code(self) -> str:
        return self._text_of(filter(self._is_test_code, self._after.snapshot.files))

    @cached_property
    def _main_code(self) -> str:
        return self._text_of(filter(self._after.layout.is_main, self._after.snapshot.files))

    def _text_of(self, paths: Iterable[str]) -> str:
        return "\n".join(map(self._after.snapshot.text, paths))


def _product(layout: Layout) -> object:
    return [
        (module.name, module.dependencies, module.main.compiler_options, module.test_setup.built_resources)
        for module in layout.modules
    ]


def _top_package(path: str, layout: Layout) -> str:
    """Such as `org.junit`, or `unittest`."""
    sets = (one for module in layout.modules for one in (module.main, module.test))
    roots = [root for one in sets for root in (*one.roots, *one.class_path) if is_under(path, root)]
    parts = PurePosixPath(path).relative_to(max(roots, key=len, default="")).with_suffix("").parts
    return ".".join(parts[:1] if path.endswith(".py") else parts[:2])


def _resource_roots(layout: Layout) -> Iterator[str]:
    """Not one that is a module's whole folder, from which the build only picks a licence or the like."""
    for module in layout.modules:
        yield from (root for root in module.test_setup.resource_roots if root != module.folder)


def _test_folders(layout: Layout) -> Iterator[str]:
    for module in layout.modules:
        for folder in (*module.test.roots, *module.test_setup.resource_roots):
            below_module = folder.removeprefix(module.folder)
            if below_module and (folder in module.test.roots or "test" in below_module.lower()):
                yield folder
