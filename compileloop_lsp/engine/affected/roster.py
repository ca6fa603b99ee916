"""Which tests there are: those that the text shows, that the test engines find, and that a build has named."""

import re
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, replace
from typing import TypeVar

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.core.suite import Declared, Discovery, Heir, TestFinder
from compileloop_lsp.core.text import Span

NOWHERE = Snapshot({})  # what holds for it holds for no text
_T = TypeVar("_T")
_Tests = dict[TestId, Declared]


@dataclass(frozen=True)
class Count:
    """The test engines' word on one module."""

    snapshot: Snapshot
    gap: str  # why the build may run more
    tests: Set[TestId]
    beyond_the_text: Mapping[TestId, str | None]  # each with its file

    @property
    def is_an_answer(self) -> bool:
        """If not, as after a compile error, any edit may let them give one."""
        return bool(self.tests) or not self.gap


class Roster:
    """The text lists and places tests at once, but only the engines or a whole build know that none is missing."""

    def __init__(self, finder: TestFinder, layout: Callable[[], Layout]) -> None:
        self._finder, self.layout = finder, layout
        self.counts: dict[str, Count] = {}  # by module
        self.wholly_built: Snapshot | None = None  # the last text whose build ran every test
        self.built_only: _Tests = {}
        self.left_out: dict[TestId, File | None] = {}  # by the build, while its file is this one
        self.in_a_whole_build: set[TestId] = set()
        self.first: set[TestId] | None = None  # those that were there before the user wrote any
        self._read_with: Layout | None = None
        self._in_the_text: dict[Snapshot, _Tests] = {}
        self._files: tuple[_Tests, dict[str, set[str]]] = {}, {}
        self._declared: dict[Snapshot, _Tests] = {}

    def tests(self, snapshot: Snapshot) -> _Tests:
        declared = self._declared_in(snapshot)
        return declared | {test: each for test, each in self.built_only.items() if test not in declared}

    def test_files(self, snapshot: Snapshot) -> dict[str, set[str]]:
        """Each with the names of its tests."""
        tests = self._read(snapshot)
        if self._files[0] is not tests:
            self._files = tests, {}
            for test in tests.values():
                self._files[1].setdefault(test.path or "", set()).add(test.test.name)
        return self._files[1]

    def heirs(self, test: TestId, snapshot: Snapshot) -> tuple[Heir, ...]:
        declared = self._read(snapshot).get(test)
        return declared.heirs if declared else ()

    def is_left_out(self, test: Declared, snapshot: Snapshot) -> bool:
        file = snapshot.files.get(test.path or "")
        return test.test in self.left_out and self.left_out[test.test] == file

    def is_new(self, test: TestId) -> bool:
        """Whether it was written since the project was opened."""
        return test not in (self.first or ())

    def is_in_the_text(self, test: TestId, snapshot: Snapshot) -> bool:
        return test in self._read(snapshot)

    def forget_builds(self) -> None:
        self.built_only, self.wholly_built = {}, None

    def outdate_gaps(self) -> None:
        self.counts |= {m: replace(count, snapshot=NOWHERE) for m, count in self.counts.items() if count.gap}

    def take_discovery(self, module: str, snapshot: Snapshot, found: Discovery) -> None:
        shown, before = self._read(snapshot), self.counts.get(module)
        beyond = {test: path for test, path in found.tests.items() if test not in shown}
        if before and found.gap:  # a compile error removes no test
            beyond = {**before.beyond_the_text, **beyond}
        if self.first is not None and (not before or before.gap):
            self.first |= beyond.keys()
        for test in found.tests:
            self.built_only.pop(test, None)  # from now on it goes when the engines no longer find it
            if before and test not in before.tests:
                self.left_out.pop(test, None)
        if not found.gap:
            unlisted = shown.keys() - found.tests.keys() - self.in_a_whole_build
            self._leave_out((shown[test] for test in unlisted if test.module == module), snapshot)
        self.counts[module] = Count(snapshot, found.gap, set(found.tests), beyond)
        self._declared = {}

    def take_stored(self, module: str, count: Count) -> None:
        if self.counts.setdefault(module, count) is count:
            self._declared = {}

    def take_report(self, report: Report, asked: Iterable[TestId] | None) -> dict[TestId, list[TestId]]:
        """Returns the report's names for each test, and none for one that the build has left out."""
        snapshot, declared = report.snapshot, self._declared_in(report.snapshot)
        expected = list(self.tests(snapshot) if asked is None else asked)
        results = self._by_function(report, declared, expected)
        beside = {(test.module, test.suite): found for test, found in declared.items()}
        for test in (test for test in results if test not in declared):
            near = beside.get((test.module, test.suite), Declared(test))
            self.built_only[test] = Declared(test, near.path, near.suite_span, near.suite_span)
        if not report.tested_everything:
            return results
        missing = [test for test in expected if test not in results]
        if asked is None:
            self.wholly_built, self.in_a_whole_build, self.left_out = snapshot, set(results), {}
            self.built_only = {test: each for test, each in self.built_only.items() if test in results}
        else:  # a build tool cannot select every kind of test by its name
            missing = [test for test in missing if not self._is_confirmed(test)]
        self._leave_out((declared[test] for test in missing if test in declared), snapshot)
        return results | {test: [] for test in missing}

    def _is_confirmed(self, test: TestId) -> bool:
        count = self.counts.get(test.module)
        return test in self.built_only or test in self.in_a_whole_build or bool(count and test in count.tests)

    def _leave_out(self, tests: Iterable[Declared], snapshot: Snapshot) -> None:
        self.left_out |= {each.test: snapshot.files.get(each.path or "") for each in tests}

    def _by_function(
        self, report: Report, declared: _Tests, expected: list[TestId]
    ) -> dict[TestId, list[TestId]]:
        found: dict[TestId, list[TestId]] = {}
        failed = (problem.test for problem in report.problems if problem.test)
        for name in dict.fromkeys([*report.tests, *failed, *sorted(report.waiting)]):
            found.setdefault(self._finder.function_of(name), []).append(name)
        silent: dict[tuple[str, str], list[TestId]] = {}
        for test in (test for test in expected if test in declared and test not in found):
            silent.setdefault((test.module, test.suite), []).append(test)
        # A failure of the whole class, or a display name, belongs to its tests that have no result.
        for stray in [test for test in found if test not in declared]:
            owners = silent.get((stray.module, stray.suite), [])
            have_passed = all(report.tests.get(name) is TestStatus.PASSED for name in found[stray])
            if owners and (
                not stray.name or (not stray.name.isidentifier() and (have_passed or len(owners) == 1))
            ):
                names = found.pop(stray)
                for owner in owners:
                    found.setdefault(owner, []).extend(names)
        return found

    def _declared_in(self, snapshot: Snapshot) -> _Tests:
        shown = self._read(snapshot)
        if snapshot not in self._declared:
            beside = {(test.module, test.suite): found for test, found in shown.items()}
            discovered = {
                test: self._placed(test, path, snapshot, beside.get((test.module, test.suite)))
                for count in self.counts.values()
                for test, path in count.beyond_the_text.items()
                if test not in shown and (not path or path in snapshot.files)
            }
            self._declared = with_the_last(self._declared, snapshot, shown | discovered)
        return self._declared[snapshot]

    def _placed(self, test: TestId, path: str | None, snapshot: Snapshot, near: Declared | None) -> Declared:
        """At the first mention of its name, else at its class."""
        if not path:
            return Declared(test, needs_its_suite=True, reads_code=True)
        text = snapshot.lines(path).text
        suite_span = near.suite_span if near else _mention(test.suite, text)
        span = _mention(test.name, text) or suite_span or Span(0, 0)
        # A test in main code is a doctest, whose examples are no lines that run.
        reads_code = self.layout().is_main(path) or bool(near and near.reads_code)
        return Declared(test, path, span, suite_span, not near or near.needs_its_suite, reads_code)

    def _read(self, snapshot: Snapshot) -> _Tests:
        if (layout := self.layout()) is not self._read_with:
            self._read_with, self._in_the_text, self._declared = layout, {}, {}
        if snapshot not in self._in_the_text:
            last = next(reversed(self._in_the_text), None)
            if last and all(map(layout.is_main, snapshot.paths_differing_from(last))):
                found = self._in_the_text[last]
            else:
                found = {each.test: each for each in self._finder.declared(snapshot, layout)}
            self._in_the_text = with_the_last(self._in_the_text, snapshot, found)
            if self.first is None and layout.modules and snapshot.files:
                self.first = set(found)
        return self._in_the_text[snapshot]


def with_the_last(known: dict[Snapshot, _T], snapshot: Snapshot, value: _T) -> dict[Snapshot, _T]:
    """The saved text, the typed one, a patch and its base are asked about in turn."""
    return dict([*list(known.items())[-3:], (snapshot, value)])


def _mention(name: str, text: str) -> Span | None:
    """Of the last part of a dotted name, after any keyword that declares it."""
    word = re.escape(re.split(r"[.$]|::", name)[-1])
    declared = re.search(rf"\b(?:class|def|fun|void)\s+({word})(?!\w)", text)
    found = declared or re.search(rf"(?<![\w.])({word})(?!\w)", text)
    return Span(*found.span(1)) if found and word else None
