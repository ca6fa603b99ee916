"""One run of Maven or Gradle, and the parts of its Report that do not depend on which it was."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from compileloop_lsp.builds.outside import data_outside
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Outcome, Phase, Problem, Report, Stamp
from compileloop_lsp.system import pausing


@dataclass(frozen=True, kw_only=True)
class ToolRun:
    output: str
    status: int | None  # None when time ran out
    time_limit: str = ""  # in words, with the remedy
    effects: Sequence[Effect] = ()
    command: tuple[str, ...] = ()
    stamps: Mapping[str, Stamp] = field(default_factory=dict)

    def outcome(self, problems: Iterable[Problem]) -> Outcome:
        if self.status is None:
            return Outcome.TIMED_OUT
        return Outcome.FAILED if any(problem.is_error for problem in problems) else Outcome.PASSED

    def complete(self, report: Report, tests: Tests, started_at: float, places: Places) -> Report:
        """`report` with how it came about. Blocks."""
        data = data_outside(report, started_at) if places.shares_disk else {}
        # A build that stops at a compile error is the same with or without its tests.
        stopped_early = max(report.phases.values(), default=Phase.DONE) < Phase.TEST
        return replace(
            report,
            command=self.command,
            seconds=max(time.time() - started_at - pausing.seconds(), 0),
            stamps={**self.stamps, **data},
            ran_tests=tests is not Tests.NONE or stopped_early,
        )


def presentable(
    problems: Iterable[Problem], on_build_file: Callable[[Problem], Problem], places: Places
) -> tuple[Problem, ...]:
    """Each once, on some file, and without the path of the copy."""
    shown = []
    for problem in dict.fromkeys(problems):
        placed = problem if problem.path else on_build_file(problem)
        shown.append(replace(placed, message=places.in_user_terms(problem.message)))
    return tuple(shown)
