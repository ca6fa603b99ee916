"""The last builds of a project, and which question each of them can answer."""

import time
from dataclasses import dataclass

from compileloop_lsp.builds.waiting import was_held_back
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Outcome, Report
from compileloop_lsp.system.stamps import still_holds

_REMEMBERED = 6
# A build also depends on things that we do not see, such as a database that tests use.
# By the wall clock, which also runs while a laptop sleeps.
_REMEMBERED_SECONDS = 900


@dataclass(frozen=True)
class Key:
    """What decides a result, besides the libraries and tools, of which a report holds stamps.

    The settings and the environment's variables do too, but those never change while a service lasts.
    """

    snapshot: str
    # What a confined build may do outside its copy all the same. None for one that is not confined.
    allowed: frozenset[object] | None = None
    only: object = None  # of a build of some tests


def answers(report: Report, tests: Tests) -> bool:
    """Whether a build that somebody else asked for will do."""
    return (report.ran_tests or tests is Tests.NONE) and not was_held_back(report) and still_holds(report)


class Results:
    def __init__(self) -> None:
        self._reports: dict[Key, tuple[float, Report]] = {}

    def find(self, key: Key, tests: Tests) -> Report | None:
        when, report = self._reports.get(key, (0, None))
        is_recent = time.time() - when < _REMEMBERED_SECONDS
        return report if report and is_recent and answers(report, tests) else None

    def add(self, key: Key, report: Report) -> None:
        self._reports.pop(key, None)
        # A time-out or a failed download may well go differently next time.
        if report.outcome is not Outcome.TIMED_OUT and all(error.is_repairable for error in report.errors):
            self._reports[key] = time.time(), report
            self._reports = dict(list(self._reports.items())[-_REMEMBERED:])
