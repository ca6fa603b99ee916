"""The tests that reach outside their copy, as to a database, and whether they must wait for the user."""

from collections.abc import Iterable, Mapping

from compileloop_lsp.core.effects import Effect, Protection
from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.core.suite import Declared
from compileloop_lsp.engine.agreement import Agreement


class Outside:
    def __init__(self, agreement: Agreement) -> None:
        self.agreement = agreement
        self.protection = Protection.SUPERVISED  # until it is known
        self._files: dict[TestId, File | None] = {}  # each test's own, when it was refused
        self._tried: dict[Effect, None] = {}

    def __contains__(self, test: TestId) -> bool:
        return test in self._files

    @property
    def worker_is_confined(self) -> bool:
        """If not, any test may reach a server, and we would not know."""
        return self.protection.guards_files_and_servers

    @property
    def is_allowed(self) -> bool:
        """To switch the confinement off is to agree."""
        return self.protection is Protection.SWITCHED_OFF or self.agreement.is_given

    @property
    def holds_back_all(self) -> bool:
        return not self.worker_is_confined and not self.is_allowed

    def waiting(self, tests: Iterable[TestId]) -> set[TestId]:
        """Those of `tests` that may not run unasked."""
        may_reach = {test for test in tests if test in self or not self.worker_is_confined}
        return set() if not may_reach or self.is_allowed else may_reach

    def add(self, test: Declared, snapshot: Snapshot, tried: Iterable[Effect]) -> None:
        self._files[test.test] = snapshot.files.get(test.path or "")
        self._tried.update(dict.fromkeys(tried))

    def ask(self) -> None:
        if not self.is_allowed:
            self.agreement.ask(self._tried)

    def forget(self) -> None:
        self._files = {}

    def forget_edited(self, tests: Mapping[TestId, Declared], saved: Snapshot) -> None:
        """A test that was rewritten gets another try under confinement."""
        self._files = {
            test: file
            for test, file in self._files.items()
            if test in tests and file == saved.files.get(tests[test].path or "")
        }
