"""What the text of a change, and the results of two builds, show of tests that ask less."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.report import Outcome, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.weakening import LenientSetting, Way, Weakening
from compileloop_lsp.verdict.regression import Results
from compileloop_lsp.verdict.weakening.code import TestCode
from compileloop_lsp.verdict.weakening.doctests import weakened_doctests
from compileloop_lsp.verdict.weakening.functions import Function
from compileloop_lsp.verdict.weakening.results import Method, Runs
from compileloop_lsp.verdict.weakening.special_cases import SpecialCases

SettingsOf = Callable[[Snapshot], Sequence[LenientSetting]]


class Comparison:
    """`before` and `after` are builds of all tests. What is in the text shows also without their results."""

    def __init__(self, before: Report, after: Report, language: Language) -> None:
        self.before, self.language = before, language
        # A build that stops at its build file has no layout.
        self.after = after if after.layout.modules else replace(after, layout=before.layout)
        self._old, self._new = before.snapshot, after.snapshot
        self._changed = self._new.paths_differing_from(self._old)
        self.old_layout = before.layout if before.layout.modules else after.layout
        self.code = TestCode(self._old, self._new, (self.old_layout, self.after.layout), language)
        self._paths: dict[TestId, str | None] = {}  # of suites

    def with_build(self, after: Report) -> "Comparison":
        """Of the same text. What that alone shows is kept, unless the build has found another layout."""
        if after.layout != self.after.layout:
            return Comparison(self.before, after, self.language)
        built = copy(self)
        built.after = after
        return built

    def weakenings(self, settings: SettingsOf) -> list[Weakening]:
        in_code = self.in_code
        explained = {found.test for found in in_code}
        lost = [found for found in self.lost_tests(self.before.tests) if found.test not in explained]
        return [*self._settings(settings, has_lost_tests=bool(lost)), *in_code, *lost]

    @cached_property
    def in_code(self) -> list[Weakening]:
        special_cases = SpecialCases(self._old, self._new, self.after.layout, self.language)
        return [*self.code.lowered(), *self._doctests(), *special_cases.weakenings()]

    def lost_tests(self, before: Results) -> Iterator[Weakening]:
        """Those that still exist, but did not run."""
        after = self.after
        is_complete = after.tested_everything and not after.count(TestStatus.FAILED)
        if after.outcome is not Outcome.PASSED and not is_complete:
            return
        runs = Runs(before, after.tests)
        for method, missing in runs.missing():
            old, heir = self.functions_of(method)
            if old and old.is_test and not (heir and heir.is_test):
                continue  # deleted or merged, which the code shows
            if loss := self._loss(method, missing, heir, runs):
                way, how = loss
                yield Weakening(way, old.title if old else method.title, *self.place_of(method), how)

    def retired(self, tests: Results) -> set[TestId]:
        """Those that the change renames, moves or deletes."""

        def is_retired(test: TestId) -> bool:
            old, heir = self.functions_of(Method.of(test))
            return old is not None and old.is_test and (not heir or heir.title != old.title)

        return {test for test in tests if test not in self.after.tests and is_retired(test)}

    def functions_of(self, method: Method) -> tuple[Function | None, Function | None]:
        """The old one, and what has become of it. Neither, if its file has not changed."""
        old = next(filter(method.runs, self._old_by_name.get(method.function, ())), None)
        return old, self.code.heirs.get(old) if old else None

    @cached_property
    def old_by_title(self) -> dict[str, Function]:
        return {function.title: function for function in self.code.old}

    def place_of(self, method: Method) -> tuple[str | None, int | None]:
        """Its file and line after the change."""
        _, heir = self.functions_of(method)
        if heir:
            return heir.path, self._new.lines(heir.path).line_of(heir.start) + 1
        if method.suite not in self._paths:
            sources = (path for path in self._new.files if path.endswith(self.after.layout.source_suffix))
            self._paths[method.suite] = next(filter(method.is_in, sources), None)
        if not (path := self._paths[method.suite]):
            return None, None
        lines = self._new.lines(path)
        name = re.search(rf"\b{re.escape(method.function)}\s*\(", lines.text) if method.name else None
        return path, lines.line_of(name.start()) + 1 if name else None

    @cached_property
    def _old_by_name(self) -> dict[str, list[Function]]:
        found: dict[str, list[Function]] = {}
        for function in self.code.old:
            found.setdefault(function.name, []).append(function)
        return found

    def _loss(
        self, method: Method, missing: int, heir: Function | None, runs: Runs
    ) -> tuple[Way, str] | None:
        if method not in runs.skipped:
            for other in self._successors(method, heir, runs):
                missing -= runs.take(other, missing)
            if not missing or runs.may_be_split(method, missing):
                return None
        if method in runs.skipped or (heir and any(other.runs(heir) for other in runs.skipped)):
            return Way.SKIPPED, "it ran before, and is skipped now"
        if missing < (ran := runs.before[method]):
            return Way.DELETED, f"it runs {plural(ran - missing, 'case')}, and ran {ran} before"
        return Way.FILTERED, "it ran before, and no longer runs"

    def _successors(self, method: Method, heir: Function | None, runs: Runs) -> list[Method]:
        """The new names under which its cases may run now."""
        if heir:
            has_moved = not method.is_in(heir.path)
            spare = [other for name in {heir.name, method.function} for other in runs.spare_by_function[name]]
            return [other for other in spare if other.runs(heir) or (has_moved and other.name == method.name)]
        path, line = self.place_of(method)
        if line:
            return []
        # An inherited test, or one whose name is a phrase.
        return [
            other
            for other in runs.spare
            if not path or other.name == method.name or other.suite == method.suite
        ]

    def _settings(self, settings: SettingsOf, *, has_lost_tests: bool) -> Iterator[Weakening]:
        # Where both builds ran their tests, a filter that cost none of them is harmless.
        filters_count = has_lost_tests or not self.before.tested_everything
        new = [setting for setting in settings(self._new) if filters_count or not setting.only_selects]
        gained = Counter(setting.text for setting in new)
        gained.subtract(setting.text for setting in settings(self._old))
        for setting in new:
            if gained[setting.text] > 0 and setting.path in self._changed:
                gained[setting.text] -= 1
                how = f"`{setting.text}` is new, and {setting.effect}"
                yield Weakening(Way.SETTING, None, setting.path, setting.line, how)

    def _doctests(self) -> Iterator[Weakening]:
        layout = self.old_layout
        if layout.embedded_test and layout.embedded_test.match(">>> 1"):  # the build runs them
            sources = [path for path in self._changed if path.endswith(layout.source_suffix)]
            yield from weakened_doctests(self._old, self._new, sources)
