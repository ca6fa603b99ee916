"""What is known without a build, as the baseline of a repair. It spares that build only if all goes well."""

from dataclasses import dataclass, field

from compileloop_lsp.core.outcome import Solution
from compileloop_lsp.core.report import Report
from compileloop_lsp.verdict.kinds import Kind, Verdict
from compileloop_lsp.verdict.regression import Results


class NeedsBaseline(Exception):
    """The run must begin again from a real build of the user's code, with `solution` first."""

    def __init__(self, solution: Solution | None = None, after: Report | None = None) -> None:
        self.solution, self.after = solution, after


@dataclass(frozen=True)
class StandIn:
    report: Report  # of the warm compiler or the worker, with the tests named as the last build did
    untried: Results = field(default_factory=dict)  # the last build's results of the tests that it lacks
    is_whole: bool = False  # a build has vetted the layout, and each test is in one of the two

    def suffices(self, verdict: Verdict, after: Report) -> bool:
        """Whether a real baseline could not make the verdict any worse."""
        changed = after.snapshot.paths_differing_from(self.report.snapshot)
        return (
            self.is_whole
            and verdict.kind is Kind.MET
            and all(map(after.layout.is_main, changed))
            and all(test in after.tests for test in self.untried)
            and all(effect.usual for effect in after.refused)
        )
