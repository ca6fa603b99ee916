"""The last known result of each test, for judging a repair of code that does not compile now."""

import json
from itertools import product
from pathlib import Path

from pydantic import TypeAdapter

from compileloop_lsp.core.layout import Layout, is_under
from compileloop_lsp.core.report import Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.folders import cache_folder, keep_if_possible, project_key
from compileloop_lsp.verdict.regression import Results, that_ran


class LastTests:
    """A result holds only while its test's source stays the same. It is a cache: losing it loses nothing."""

    def __init__(self, root: Path) -> None:
        self._file = cache_folder() / "tests" / f"{project_key(root)}.json"

    def remember(self, report: Report) -> None:
        """`report` must be of the user's own code, not of a candidate."""
        if not (tested := {test.module for test in that_ran(report.tests)}):
            return
        rows = [row for row in self._rows() if row[0].module not in tested]
        digests = _Digests(report.snapshot, report.layout)
        rows += [(test, status, digests.of(test)) for test, status in report.tests.items()]
        data = [[test.module, test.suite, test.name, status, digest] for test, status, digest in rows]
        keep_if_possible(self._file, json.dumps(data).encode())

    def recall(self, baseline: Report) -> Results:
        """The results for the modules in which `baseline` ran no test."""
        tested = {test.module for test in that_ran(baseline.tests)}
        digests = _Digests(baseline.snapshot, baseline.layout)
        rows = (row for row in self._rows() if row[0].module not in tested)
        return {test: status for test, status, digest in rows if digest and digest == digests.of(test)}

    def _rows(self) -> list[tuple[TestId, TestStatus, str]]:
        try:
            data = TypeAdapter(list[list[str]]).validate_json(self._file.read_bytes())
            return [
                (TestId(module, suite, name), TestStatus(status), digest)
                for module, suite, name, status, digest in data
            ]
        except (OSError, ValueError, TypeError):
            return []


class _Digests:
    def __init__(self, snapshot: Snapshot, layout: Layout) -> None:
        self._files = snapshot.files
        self._by_suite: dict[tuple[str, str], str] = {}
        for module in layout.modules:
            for root, path in product(module.test.roots, snapshot.files):
                if is_under(path, root):
                    name = path.removeprefix(root).lstrip("/").removesuffix(layout.source_suffix)
                    self._by_suite[module.name, name.replace("/", ".")] = snapshot.files[path].digest

    def of(self, test: TestId) -> str:
        if test.suite in self._files:
            return self._files[test.suite].digest
        return self._by_suite.get((test.module, test.suite.partition("$")[0]), "")
