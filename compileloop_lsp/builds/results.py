"""The last builds of a project, and which question each of them can answer."""

import time
from dataclasses import dataclass, replace

from compileloop_lsp.builds.store import KEPT_SECONDS, Store
from compileloop_lsp.builds.waiting import was_held_back
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Outcome, Problem, Report
from compileloop_lsp.core.snapshot import Snapshot, digest_of
from compileloop_lsp.system.stamps import still_holds

_REMEMBERED = 6
# A build that failed or reached outside its copy may depend on things that we do not see, such as a database.
_UNSURE_SECONDS = 900


@dataclass(frozen=True)
class Key:
    """What decides a result, besides the libraries and tools, of which a report holds stamps.

    The settings and the environment's variables do too, but those never change for a service or its store.
    """

    snapshot: str
    # What a confined build may do outside its copy all the same. None for one that is not confined.
    allowed: frozenset[object] | None = None
    only: object = None  # of a build of some tests

    @property
    def name(self) -> str:
        allowed = None if self.allowed is None else sorted(map(ascii, self.allowed))
        return f"{self.snapshot}-{digest_of(ascii(allowed).encode())[:16]}"


def answers(report: Report, tests: Tests) -> bool:
    """Whether a build that somebody else asked for will do."""
    return (report.ran_tests or tests is Tests.NONE) and not was_held_back(report) and still_holds(report)


class Results:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._reports: dict[Key, tuple[float, Report]] = {}

    def find(self, snapshot: Snapshot, key: Key, tests: Tests) -> Report | None:
        if report := _if_it_answers(self._reports.get(key), tests):
            return report
        stored = self._store.get(key.name)
        if not stored or not (report := _if_it_answers(stored, tests)):
            return None
        report = replace(report, snapshot=replace(snapshot, altered=report.snapshot.altered))
        self._remember(key, stored[0], report)
        return report

    def add(self, key: Key, report: Report) -> None:
        self._reports.pop(key, None)
        if report.outcome is Outcome.FAILED and not was_held_back(report):
            self._remove_stored(key.snapshot)  # whatever another build of that text has found
        # A time-out or a failed download may well go differently next time.
        if report.outcome is Outcome.TIMED_OUT or not all(error.is_repairable for error in report.errors):
            return
        self._remember(key, time.time(), report)
        if all(map(_lies_in_the_code, report.errors)) and answers(report, Tests.ALL):
            no_files = Snapshot({}, altered=report.snapshot.altered)
            self._store.put(key.name, replace(report, snapshot=no_files))

    def forget(self) -> None:
        self._reports = {}
        self._store.forget()

    def _remove_stored(self, snapshot_id: str) -> None:
        for name in self._store.names():
            if name.startswith(snapshot_id):
                self._store.remove(name)

    def _remember(self, key: Key, when: float, report: Report) -> None:
        self._reports[key] = when, report
        self._reports = dict(list(self._reports.items())[-_REMEMBERED:])


def _if_it_answers(found: tuple[float, Report] | None, tests: Tests) -> Report | None:
    if not found:
        return None
    when, report = found
    seconds = _UNSURE_SECONDS if report.errors or report.reached else KEPT_SECONDS
    return report if time.time() - when < seconds and answers(report, tests) else None


def _lies_in_the_code(error: Problem) -> bool:
    """Whoever starts a missing server and runs a command again must not get the old failure."""
    return not error.test or error.expected is not None or "Assert" in (error.code or "")
