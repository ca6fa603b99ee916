"""Whether the tests really make a choice that nothing else can, such as the case of an enum."""

from dataclasses import dataclass, field, replace

from compileloop_lsp.core.candidate import Candidate
from compileloop_lsp.core.report import TestStatus
from compileloop_lsp.loop.state import Proposal, Tried
from compileloop_lsp.loop.trial import Trial

_MOST_RIVALS = 8  # each may cost a build
_UNDECIDED = "no test tells it from another choice"


@dataclass
class Rivals:
    """For the candidates of one source for one problem."""

    trial: Trial
    _tried: dict[str, Tried] = field(default_factory=dict)
    _is_open: bool = False  # two choices fully hold, so no third can stand out

    async def doubt_about(self, proposal: Proposal) -> str:
        """As `Confidence.doubt`. Empty if a test rules out every rival, or if the candidate fails its build."""
        rivals = proposal.candidate.rivals
        if len(rivals) > _MOST_RIVALS:
            return "there are too many other choices to build them all"
        if not rivals:
            return ""
        if self._is_open:
            return _UNDECIDED
        if not (rivals := await self._left_by_quick_tests(proposal)):
            return ""
        own = await self._try(proposal)
        for rival in rivals if own.verdict.holds else ():
            other = await self._try(replace(proposal, candidate=rival))
            if not _fails_a_test(other, that_passes_in=own):
                self._is_open = own.verdict.kind is other.verdict.kind and not own.verdict.doubts
                return _UNDECIDED
        return ""

    async def _left_by_quick_tests(self, proposal: Proposal) -> tuple[Candidate, ...]:
        """Only those cost a build."""
        own, left = await self.trial.quick_results(proposal), []
        if any(result.status is TestStatus.FAILED for result in own.values()):
            return proposal.candidate.rivals  # a rival may pass other tests instead
        passed = [test for test, result in own.items() if result.status is TestStatus.PASSED]
        for rival in proposal.candidate.rivals:
            other = await self.trial.quick_results(replace(proposal, candidate=rival)) if passed else {}
            if not any(test in other and other[test].status is TestStatus.FAILED for test in passed):
                left.append(rival)
        return tuple(left)

    async def _try(self, proposal: Proposal) -> Tried:
        patch = proposal.candidate.patch.id
        if patch not in self._tried:
            self._tried[patch] = await self.trial.run(proposal)
        return self._tried[patch]


def _fails_a_test(rival: Tried, *, that_passes_in: Tried) -> bool:
    """Nothing else rules a choice out: not a style check, nor a build that showed nothing."""
    if not rival.report or not that_passes_in.report:
        return False
    if rival.verdict.holds and rival.verdict.doubts <= that_passes_in.verdict.doubts:
        return False  # it passes other tests instead
    passed = {test for test, status in that_passes_in.report.tests.items() if status is TestStatus.PASSED}
    suites = {replace(test, name="") for test in passed}  # a failed set-up stands for its tests
    return any(error.test in passed or error.test in suites for error in rival.report.errors)
