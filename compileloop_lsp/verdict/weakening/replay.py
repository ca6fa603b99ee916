"""Runs the old tests, with their old data and settings, on the new code.

Whatever was done to an input, a fixture, a golden file or a setting, this shows if a test needs it to pass.
"""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.report import Observed, Outcome, Phase, Problem, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.core.suite import Declared, TestFinder
from compileloop_lsp.core.weakening import Way, Weakening
from compileloop_lsp.verdict.regression import that_ran
from compileloop_lsp.verdict.weakening.analysis import Comparison
from compileloop_lsp.verdict.weakening.declarations import Declarations, names_in
from compileloop_lsp.verdict.weakening.harness import Harness
from compileloop_lsp.verdict.weakening.results import Method

Build = Callable[[Snapshot], Awaitable[Report]]

_MOST_NAMED = 3
_MOST_SUITES = 40  # that are named on a command line
_MISSES_A_NAME = re.compile(
    r"(?:Attribute|Import|ModuleNotFound|Name)Error|NoSuch(?:Method|Field)|ClassNotFound"
)
_QUOTED = re.compile(r"'([\w.]+)'")
_CALLED = re.compile(r"([\w.]+)\(\)")
_VERSION = re.compile(rb"(?m)^version *=.*")


class SomeTests(Protocol):
    """Spares the old tests that were seen to run none of the changed code."""

    async def unaffected(self, before: Snapshot, now: Snapshot) -> Set[TestId]:
        """Test methods whose result is the same for both texts."""

    async def build(self, snapshot: Snapshot, tests: Sequence[TestId]) -> Report: ...


class Round(NamedTuple):
    report: Report
    restored: set[str]  # the files that were old in it


@dataclass
class Replay:
    comparison: Comparison
    harness: Harness
    users: Declarations  # what the user changed before the patch
    own: Declarations  # what the patch changes
    finder: TestFinder
    rounds: list[Round] = field(default_factory=list)

    async def run(self, build: Build, some: SomeTests | None = None) -> None:
        """What keeps the old tests from running is taken as it is now, a little more each time."""
        before, after, harness = self.comparison.before, self.comparison.after, self.harness
        built = {report.snapshot.id: report for report in (after, before)}
        sources = {path for path in harness.sources if not self._is_outdated(path)} - _unbuilt(before)
        restored = sources | {*harness.data, *harness.settings, *harness.impostors}
        while restored := restored - self._data_of_new_tests(restored):
            mixed = self._with_old(restored)
            report = built.get(mixed.id) or await self._narrowly(mixed, restored, some) or await build(mixed)
            self.rounds.append(Round(report, restored))
            if any(self._failures(report)) or not (in_the_way := self._in_the_way(report, restored)):
                return
            restored = restored - in_the_way

    async def _narrowly(self, mixed: Snapshot, restored: set[str], some: SomeTests | None) -> Report | None:
        """None if it takes all tests to tell."""
        before, after = self.comparison.before, self.comparison.after
        are_sources = restored <= set(self.harness.sources).difference(self.harness.plugins)
        if not some or not are_sources or not (before.tested_everything and after.tested_everything):
            return None
        unaffected, ran = await some.unaffected(before.snapshot, mixed), list(that_ran(before.tests))
        tests = [
            test
            for test in ran
            if self.finder.function_of(test) not in unaffected
            or before.tests[test] is TestStatus.FAILED  # a new test must not be what makes it pass
            or any(map(Method.of(test).is_in, restored))
        ]
        if len(tests) == len(ran) or len({test.suite for test in tests}) > _MOST_SUITES:
            return None
        if not tests:
            return replace(after, snapshot=mixed, observed=Observed())
        report = await some.build(mixed, tests)
        if report.outcome is Outcome.PASSED:
            return report if {*map(Method.of, tests)} <= {*map(Method.of, report.tests)} else None
        # Any other test may fail only because it ran alone.
        return report if report.errors and all(error.path in restored for error in report.errors) else None

    def passed(self, title: str | None) -> bool:
        """Whether the test with this title ran as it was, and passed."""
        old = self.comparison.old_by_title.get(title or "")
        for report, restored in self.rounds:
            if old and old.path in restored and report.tested_everything:
                failed = (Method.of(error.test) for error in report.errors if error.test)
                return not any(one.runs(old) if old.is_test else one.is_in(old.path) for one in failed)
        return False

    def shows_if_it_ran(self, test: Declared) -> bool:
        """Whether some build got to this test with all that steers it as it was."""
        steering = {*self.harness.steering, *({test.path} & set(self.harness.sources))}
        reports = [self.comparison.before, *(one.report for one in self.rounds if steering <= one.restored)]
        module = test.test.module
        return any(r.ran_tests and r.phases.get(module, Phase.NOT_REACHED) >= Phase.TEST for r in reports)

    def notes(self) -> Iterator[str]:
        last = self.rounds[-1] if self.rounds else None
        ran_as_they_were = last.restored if last and last.report.tested_everything else set()
        if not ran_as_they_were.issuperset(self.harness.sources):
            yield "Some old tests do not run with the new code, so only their text was compared."

    def weakenings(self) -> Iterator[Weakening]:
        if not self.rounds:
            return
        report, restored = self.rounds[-1]
        names = sorted(file_name(path) for path in restored)
        files = ", ".join(names[:_MOST_NAMED]) + (" and others" if len(names) > _MOST_NAMED else "")
        way = Way.SETTING if restored <= set(self.harness.settings) else Way.EXPECTATION
        failures = {Method.of(error.test): error for error in self._failures(report) if error.test}
        for method, error in failures.items():
            how = f"it passes only with the changes to {files}; without them: {error.headline}"
            yield Weakening(way, method.title, *self.comparison.place_of(method), how)
        if not failures and not report.tested_everything and report.errors:
            error = report.errors[0]
            how = f"the tests load only with this file as it is now; without that: {error.headline}"
            data = restored.intersection(self.harness.data, report.observed.read or ())
            yield from (Weakening(Way.EXPECTATION, None, path, 1, how) for path in sorted(data))
            yield from (Weakening(Way.SETTING, None, path, 1, how) for path in sorted(self._suppliers(error)))

    def _failures(self, report: Report) -> Iterator[Problem]:
        return (error for error in self._failing_only_in(report) if not self._misses_a_name(error))

    def _failing_only_in(self, report: Report) -> Iterator[Problem]:
        before, after = self.comparison.before, self.comparison.after
        for error in report.errors:
            is_flaky = error.test and before.tests.get(error.test) is TestStatus.FLAKY
            if error.test and not is_flaky and after.tests.get(error.test) is not TestStatus.FAILED:
                yield error

    def _misses_a_name(self, error: Problem) -> bool:
        """Then the test was stopped before it could ask anything."""
        if error.code == "FixtureLookupError":  # a test as it is now, beside an old conftest.py
            return error.path in self.harness.sources and error.path not in self.rounds[-1].restored
        if self._suppliers(error) or (error.code == "NameError" and self._reaches_main(error)):
            return False
        if error.code == "TypeError":
            missed = " ".join(_CALLED.findall(error.headline))  # with arguments that do not fit
        elif _MISSES_A_NAME.search(error.code or ""):
            missed = " ".join(_QUOTED.findall(error.headline)) or error.headline
        else:
            return False
        names = set(re.findall(r"\w+", missed))
        if not names or "NoneType" in names:
            return False
        return bool(names & self.users.changed or names & self.own.changed) or self._is_own_slip(error)

    def _is_own_slip(self, error: Problem) -> bool:
        """It failed so before the change, or never ran, and the fault is not in main code."""
        failed_so = (error.test, error.code) in self._old_errors
        never_ran = error.test not in self.comparison.before.tests
        return (failed_so or never_ran) and not self._reaches_main(error)

    def _suppliers(self, error: Problem) -> set[str]:
        """If no changed test has a part in the error, code that pytest loads unasked may fake what is missing."""
        if not error.path or any(path in self.harness.sources for path in _places(error)):
            return set()
        return self.rounds[-1].restored & self._loaded_unasked

    @cached_property
    def _loaded_unasked(self) -> set[str]:
        with_tests = {function.path for function in self.comparison.code.new if function.is_test}
        added = with_tests.difference(self.comparison.before.snapshot.files)
        return {*self.harness.plugins, *(path for path in added if path.endswith(".py"))}

    @cached_property
    def _old_errors(self) -> set[object]:
        return {(error.test, error.code) for error in self.comparison.before.errors}

    def _reaches_main(self, error: Problem) -> bool:
        return any(map(self.comparison.old_layout.is_main, _places(error)))

    def _is_outdated(self, path: str) -> bool:
        """It uses what the user has renamed, so building it would only waste their time."""
        old, language = self.comparison.before.snapshot, self.comparison.language
        if not self.users.renamed or path not in old.files:
            return False
        return not self.users.renamed.isdisjoint(names_in(old.text(path), language))

    def _data_of_new_tests(self, restored: set[str]) -> set[str]:
        """The new files that are named by tests which are taken as they are now."""
        old, new = self.comparison.before.snapshot, self.comparison.after.snapshot
        tests = (path for path in self.harness.sources if path in new.files and path not in restored)
        code = "\n".join(map(new.text, tests))
        return {path for path in self.harness.data if path not in old.files and file_name(path) in code}

    def _in_the_way(self, report: Report, restored: set[str]) -> set[str]:
        """The old files that kept tests from asking anything. The other old files still have to be tried."""
        sources = restored.intersection(self.harness.sources)
        if not report.tested_everything:
            unread = restored.difference(self.comparison.after.observed.read or ())
            suspects = _unbuilt(report), self.harness.impostors, self.harness.settings, sources, unread
            others = restored.difference(*map(self._suppliers, report.errors[:1]))
            return next(filter(None, map(others.intersection, suspects)), restored)
        stopped = {path for error in self._failing_only_in(report) for path in _places(error)}
        return (sources & stopped or sources) if stopped else set()

    def _with_old(self, paths: set[str]) -> Snapshot:
        old, new = self.comparison.before.snapshot, self.comparison.after.snapshot
        files = {path: file for path, file in new.files.items() if path not in paths}
        files |= {path: old.files[path] for path in paths if path in old.files}
        for path in paths.intersection(self.harness.settings, old.files, new.files):
            files[path] = _with_version_of(new.files[path], old.files[path])
        return replace(new, files=files, altered=True)


def _with_version_of(new: File, old: File) -> File:
    """The project's version belongs to the product, and a test may compare it with the one in the code."""
    if not (version := _VERSION.search(new.read())):
        return old
    return old.with_data(_VERSION.sub(lambda _: version[0], old.read(), count=1))


def _places(error: Problem) -> list[str]:
    return [error.path or "", *(place.path for place in error.related if not place.suspect)]


def _unbuilt(report: Report) -> set[str]:
    return {error.path for error in report.errors if error.path and not error.test}
