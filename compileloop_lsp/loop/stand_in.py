"""What is known without a build, as the baseline of a repair. It spares that build only if all goes well."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from compileloop_lsp.core.outcome import Solution
from compileloop_lsp.core.report import Report, TestId, TestStatus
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
    is_whole: bool = False  # the tests that the build runs are known
    # The test methods that no build has run as they are now, each with its result in the worker, if any.
    never_built: Mapping[TestId, TestStatus | None] = field(default_factory=dict)
    function_of: Callable[[TestId], TestId] = lambda case: case

    def suffices(self, verdict: Verdict, after: Report, reached: Collection[TestId]) -> bool:
        """Whether a real baseline could not make the verdict any worse. The patch can affect only `reached`."""
        changed = after.snapshot.paths_differing_from(self.report.snapshot)
        return (
            self.is_whole
            and verdict.kind is Kind.MET
            and all(map(after.layout.is_main, changed))
            and all(test in after.tests for test in self.untried)
            and all(effect.usual for effect in after.refused)
            and self._has_lost_no_method(after, reached)
        )

    def _has_lost_no_method(self, after: Report, reached: Collection[TestId]) -> bool:
        cases = defaultdict[TestId, list[TestId]](list)
        for case in after.tests:
            cases[self.function_of(case)].append(case)

        def is_whole(method: TestId, in_worker: TestStatus | None) -> bool:
            if method not in reached:
                return bool(cases[method]) or in_worker is not TestStatus.PASSED
            # How many sets of parameters it had is not known, and main code may supply them.
            if [case.plain_name for case in cases[method]] != [method.name]:
                return False
            return after.tests[cases[method][0]] in (TestStatus.PASSED, in_worker)

        return all(is_whole(method, status) for method, status in self.never_built.items())
