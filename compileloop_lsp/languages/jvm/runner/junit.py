"""Relates the names in reports and class files to a project's tests and sources."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

from compileloop_lsp.core.layout import Module
from compileloop_lsp.core.outline import Kind, Member, walk
from compileloop_lsp.core.report import Report, TestId
from compileloop_lsp.core.runner import Test
from compileloop_lsp.languages.jvm.syntax.outline import outline_of


class JUnitTests:
    def __init__(self, report: Report, module: Module, classes: Iterable[str]) -> None:
        self.report, self.module, self.classes = report, module, set(classes)
        self.main_path, self._source_of = cache(self._main_path), cache(self._find_source)

    def test_of(self, name: TestId) -> Test | None:
        """Reports may give display names. For those, the whole class stands in."""
        if name.module != self.module.name:
            return None
        if name.suite not in self.classes:
            paths = {path for path, text in self._sources.items() if f'"{name.suite}"' in text}
            return next(
                (self.test(c) for c in sorted(self.classes) if paths and self._source_of(c) in paths), None
            )
        method = re.split(r"[(\[{]| #\d+$", name.name)[0]
        own = self._sources.get(self._source_of(name.suite), "")
        texts = (own, *self._sources.values())  # it may be inherited
        is_method = any(method == found.name for text in texts if method in text for found in _methods(text))
        return self.test(name.suite, method if is_method else "")

    def test(self, suite: str, method: str = "") -> Test:
        return Test(suite, method, self._source_of(suite), method)

    def _find_source(self, class_name: str) -> str:
        ending = "/" + class_name.partition("$")[0].replace(".", "/") + ".java"
        return next((path for path in self._sources if ("/" + path).endswith(ending)), "")

    @cached_property
    def _sources(self) -> dict[str, str]:
        snapshot, layout = self.report.snapshot, self.report.layout
        return {path: snapshot.text(path) for path in snapshot.files if layout.is_test(path)}

    def _main_path(self, file: str) -> str | None:
        """Of a source as its classes know it: by their package's folder, in which it need not lie, and its name."""
        ending = "/" + file.rpartition("/")[2]
        named = [
            p
            for p in self.report.snapshot.files
            if f"/{p}".endswith(ending) and self.report.layout.is_main(p)
        ]
        matching = [path for path in named if f"/{path}".endswith(f"/{file}")] or named[: len(named) == 1]
        return min(matching, key=lambda path: (not self.module.main.contains(path), len(path)), default=None)


def _methods(text: str) -> list[Member]:
    return [member for member in walk(outline_of(text).members) if member.kind is Kind.FUNCTION]
