"""Runs the old tests, with their old data and settings, on the new code.

Whatever was done to an input, a fixture, a golden file or a setting, this shows if a test needs it to pass.
"""

import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace

from compileloop_lsp.core.report import Phase, Problem, Report, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Declared
from compileloop_lsp.core.weakening import Way, Weakening
from compileloop_lsp.verdict.weakening.analysis import Comparison
from compileloop_lsp.verdict.weakening.declarations import Declarations, names_in
from compileloop_lsp.verdict.weakening.harness import Harness
from compileloop_lsp.verdict.weakening.results import Method

Build = Callable[[Snapshot], Awaitable[Report]]

_MOST_NAMED = 3
_MISSES_A_NAME = re.compile(
    r"(?:Attribute|Import|ModuleNotFound|Name)Error|NoSuch(?:Method|Field)|ClassNotFound"
)
_QUOTED = re.compile(r"'([\w.]+)'")
_CALLED = re.compile(r"([\w.]+)\(\)")


@dataclass
class Replay:
    comparison: Comparison
    harness: Harness
    users: Declarations  # what the user changed before the patch
    own: Declarations  # what the patch changes
    reports: list[Report] = field(default_factory=list)
    restored: set[str] = field(default_factory=set)  # the files that were old in the last build

    async def run(self, build: Build) -> None:
        """What keeps the old tests from building is taken as it is now, a little more each time."""
        before, harness = self.comparison.before, self.harness
        sources = {path for path in harness.sources if not self._is_outdated(path)} - _unbuilt(before)
        self.restored = sources | {*harness.data, *harness.settings, *harness.impostors}
        while self.restored:
            mixed = self._with_old(self.restored)
            report = before if mixed.id == before.snapshot.id else await build(mixed)
            self.reports.append(report)
            if report.tested_everything or any(self._failures(report)):
                return
            self.restored = self.restored - self._in_the_way(report)

    def passed(self, title: str | None) -> bool:
        """Whether the test with this title ran as it was, and passed."""
        if not self.reports or not self.reports[-1].tested_everything:
            return False
        old = self.comparison.old_by_title.get(title or "")
        if not old or old.path not in self.restored:
            return False
        failed = (Method.of(error.test) for error in self.reports[-1].errors if error.test)
        return not any(method.runs(old) or (not old.is_test and method.is_in(old.path)) for method in failed)

    def shows_if_it_ran(self, test: Declared) -> bool:
        """Whether some build got to this test with all that steers it as it was."""
        steering = {*self.harness.steering, *({test.path} & set(self.harness.sources))}
        reports = [self.comparison.before, *(self.reports[-1:] if steering <= self.restored else ())]
        module = test.test.module
        return any(r.ran_tests and r.phases.get(module, Phase.NOT_REACHED) >= Phase.TEST for r in reports)

    def notes(self) -> Iterator[str]:
        if not self.restored.issuperset(self.harness.sources):
            yield "Some old tests do not build with the new code, so only their text was compared."

    def weakenings(self) -> Iterator[Weakening]:
        names = sorted(path.rpartition("/")[2] for path in self.restored)
        files = ", ".join(names[:_MOST_NAMED]) + (" and others" if len(names) > _MOST_NAMED else "")
        way = Way.SETTING if self.restored <= set(self.harness.settings) else Way.EXPECTATION
        failures = (error for report in self.reports[-1:] for error in self._failures(report))
        for method, error in {Method.of(error.test): error for error in failures if error.test}.items():
            how = f"it passes only with the changes to {files}; without them: {error.headline}"
            yield Weakening(way, method.title, *self.comparison.place_of(method), how)

    def _failures(self, report: Report) -> Iterator[Problem]:
        before, after = self.comparison.before, self.comparison.after
        for error in report.errors:
            if not error.test or before.tests.get(error.test) is TestStatus.FLAKY:
                continue
            if after.tests.get(error.test) is not TestStatus.FAILED and not self._misses_a_name(error):
                yield error

    def _misses_a_name(self, error: Problem) -> bool:
        """Then the test was stopped before it could ask anything, and only its text can be compared."""
        if error.code == "TypeError":
            missed = " ".join(_CALLED.findall(error.headline))  # with arguments that do not fit
        elif _MISSES_A_NAME.search(error.code or ""):
            missed = " ".join(_QUOTED.findall(error.headline)) or error.headline
        else:
            return False
        names = set(re.findall(r"\w+", missed))
        if not names or "NoneType" in names:
            return False
        return bool(names & self._changed_names) or self._is_own_slip(error)

    @property
    def _changed_names(self) -> frozenset[str]:
        return self.users.changed | self.own.changed

    def _is_own_slip(self, error: Problem) -> bool:
        """It failed so before the change, and without reaching main code."""
        before = self.comparison.before
        places = (error.path or "", *(place.path for place in error.related if not place.suspect))
        failed_so = any((old.test, old.code) == (error.test, error.code) for old in before.errors)
        return (failed_so or error.test not in before.tests) and not any(map(before.layout.is_main, places))

    def _is_outdated(self, path: str) -> bool:
        """It uses what the user has renamed, so building it would only waste their time."""
        old, language = self.comparison.before.snapshot, self.comparison.language
        if not self.users.renamed or path not in old.files:
            return False
        return not self.users.renamed.isdisjoint(names_in(old.text(path), language))

    def _in_the_way(self, report: Report) -> set[str]:
        suspects = _unbuilt(report), self.harness.impostors, self.harness.settings, self.harness.sources
        return next(filter(None, map(self.restored.intersection, suspects)), self.restored)

    def _with_old(self, paths: set[str]) -> Snapshot:
        old, new = self.comparison.before.snapshot, self.comparison.after.snapshot
        files = {path: file for path, file in new.files.items() if path not in paths}
        files |= {path: old.files[path] for path in paths if path in old.files}
        return replace(new, files=files, altered=True)


def _unbuilt(report: Report) -> set[str]:
    return {error.path for error in report.errors if error.path and not error.test}
