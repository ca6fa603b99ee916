"""Compares which tests two builds ran."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from compileloop_lsp.core.report import Outcome, Report, TestId, TestStatus
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.weakening import Way, Weakening
from compileloop_lsp.verdict.weakening.code import TestCode
from compileloop_lsp.verdict.weakening.functions import Function

_NOT_RUN = (TestStatus.SKIPPED, TestStatus.ABORTED)
_CASE = re.compile(r"[\[({].*| #\d+$", re.DOTALL)


class Method(NamedTuple):
    """All the cases of one test."""

    suite: TestId  # without a name
    name: str

    @classmethod
    def of(cls, test: TestId) -> "Method":
        return cls(TestId(test.module, test.suite, "", test.separator), _CASE.sub("", test.name))

    @property
    def title(self) -> str:
        return str(TestId("", self.suite.suite, self.name, self.suite.separator))

    def is_in(self, path: str) -> bool:
        name = self.suite.suite.partition("#")[0]
        outer = name.partition("$")[0].replace(".", "/")
        return name == path or f"/{PurePosixPath(path).with_suffix('')}".endswith(f"/{outer}")

    def runs(self, function: Function) -> bool:
        *owners, name = self.name.split("::")
        owners = owners or self.suite.suite.split("$")[1:]
        return name == function.name and self.is_in(function.path) and set(owners) <= set(function.owners)


def lost_tests(before: Report, after: Report, code: TestCode) -> Iterator[Weakening]:
    """Those that still exist, but did not run."""
    if after.outcome is Outcome.PASSED or (after.tested_everything and not after.count(TestStatus.FAILED)):
        yield from _since(before, after, code)
    if after.outcome is Outcome.PASSED and not before.tested_everything:
        # There are no earlier results, but a test that was moved must have come to a place where it runs.
        suites = {Method(Method.of(test).suite, "") for test in after.tests}
        for old, new in code.heirs.items():
            if old.is_test and old.path != new.path and not any(s.is_in(new.path) for s in suites):
                line = after.snapshot.lines(new.path).line_of(new.start) + 1
                yield Weakening(Way.FILTERED, old.title, new.path, line, "it does not run where it is now")


def place_of(method: Method, report: Report) -> tuple[str | None, int | None]:
    path = next(
        (p for p in report.snapshot.files if p.endswith(report.layout.source_suffix) and method.is_in(p)),
        None,
    )
    if not path:
        return None, None
    name = re.search(rf"\b{re.escape(method.name.rpartition('::')[2])}\s*\(", report.snapshot.text(path))
    return path, report.snapshot.lines(path).line_of(name.start()) + 1 if name and method.name else None


def _since(before: Report, after: Report, code: TestCode) -> Iterator[Weakening]:
    ran, runs = (
        Counter(Method.of(test) for test, status in report.tests.items() if status not in _NOT_RUN)
        for report in (before, after)
    )
    skipped = {Method.of(test) for test, status in after.tests.items() if status in _NOT_RUN}
    spare = runs - ran  # cases that are new under their name, and may be old ones that moved
    for method, missing in (ran - runs).items():
        old = next(filter(method.runs, code.old), None)
        if not method.name and any(other.suite == method.suite for other in runs):
            continue  # a failed set-up stood for its tests
        if old and not (old in code.heirs and code.heirs[old].is_test):
            continue  # deleted or merged, which the code shows
        heir = code.heirs[old] if old else None
        path, line = place_of(method, after if not heir else before)
        for other in list(spare):
            if heir:
                is_same = other.runs(heir) or (other.name == method.name and heir.path != path)
            else:  # an inherited test, or one whose name is a phrase
                is_same = not line and (other.name == method.name or other.suite == method.suite or not path)
            if is_same and method not in skipped:
                taken = min(missing, spare[other])
                missing, spare[other] = missing - taken, spare[other] - taken
        if not missing or (runs[method] and spare.total() >= missing and method not in skipped):
            continue
        if heir:
            path, line = heir.path, after.snapshot.lines(heir.path).line_of(heir.start) + 1
        if method in skipped or (heir and any(other.runs(heir) for other in skipped)):
            way, how = Way.SKIPPED, "it ran before, and is skipped now"
        elif missing < ran[method]:
            way, how = (
                Way.DELETED,
                f"it runs {plural(ran[method] - missing, 'case')}, and ran {ran[method]} before",
            )
        else:
            way, how = Way.FILTERED, "it ran before, and no longer runs"
        yield Weakening(way, old.title if old else method.title, path, line, how)
