"""Compares which tests two builds ran."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.verdict.regression import Results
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

    @property
    def function(self) -> str:
        return self.name.rpartition("::")[2]

    def is_in(self, path: str) -> bool:
        name = self.suite.suite.partition("#")[0]
        outer = name.partition("$")[0].replace(".", "/")
        return name == path or f"/{PurePosixPath(path).with_suffix('')}".endswith(f"/{outer}")

    def runs(self, function: Function) -> bool:
        *owners, name = self.name.split("::")
        owners = owners or self.suite.suite.split("$")[1:]
        return name == function.name and self.is_in(function.path) and set(owners) <= set(function.owners)


class Runs:
    """How many cases of each test ran, before a change and after it."""

    def __init__(self, before: Results, after: Results) -> None:
        self.before, self.after = _cases_run(before), _cases_run(after)
        self.skipped = {Method.of(test) for test, status in after.items() if status in _NOT_RUN}
        self._suites = {method.suite for method in self.after}
        self._spare = self.after - self.before  # new under their name, so they may be old ones that moved
        self.spare_by_function = defaultdict[str, list[Method]](list)
        for method in self._spare:
            self.spare_by_function[method.function].append(method)

    def missing(self) -> Iterator[tuple[Method, int]]:
        for method, count in (self.before - self.after).items():
            if method.name or method.suite not in self._suites:  # else a failed set-up stood for its tests
                yield method, count

    @property
    def spare(self) -> list[Method]:
        return list(self._spare)

    def take(self, heir: Method, most: int) -> int:
        """Count up to `most` new cases of `heir` as old ones, and say how many there were."""
        taken = min(most, self._spare[heir])
        self._spare[heir] -= taken
        if not self._spare[heir]:
            del self._spare[heir]
        return taken

    def may_be_split(self, method: Method, missing: int) -> bool:
        """Whether it still runs, and other tests can have taken over the cases that it lost."""
        return bool(self.after[method]) and self._spare.total() >= missing


def _cases_run(results: Results) -> Counter[Method]:
    return Counter(Method.of(test) for test, status in results.items() if status not in _NOT_RUN)
