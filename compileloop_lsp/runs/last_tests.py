"""The last known result of each test, for judging a repair of code that does not compile now."""

import json
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.folders import cache_folder, make_private, project_key, write_atomically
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
        with suppress(InfrastructureError):
            make_private(self._file.parent)
            write_atomically(self._file, json.dumps(data).encode())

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
        self._by_suite = {
            (
                module.name,
                path[len(root) :].lstrip("/").removesuffix(layout.source_suffix).replace("/", "."),
            ): file.digest
            for module in layout.modules
            for root in module.test.roots
            for path, file in snapshot.files.items()
            if path.startswith(root)
        }

    def of(self, test: TestId) -> str:
        if test.suite in self._files:
            return self._files[test.suite].digest
        return self._by_suite.get((test.module, test.suite.partition("$")[0]), "")
