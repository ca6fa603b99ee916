"""Whether the tests really make a choice that nothing else can, such as the side of a merge conflict."""

from dataclasses import dataclass, field

from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.loop.state import State, with_step
from compileloop_lsp.loop.trial import Trial
from compileloop_lsp.verdict.build import Kind, Verdict

_MOST_RIVALS = 8  # each may cost a build


@dataclass
class Rivals:
    """For the candidates of one source for one problem."""

    trial: Trial
    source: ProposerBudget
    task: Task
    state: State
    _verdicts: dict[str, Verdict] = field(default_factory=dict)
    _is_open: bool = False  # two choices fully hold, so no third can stand out

    async def doubt_about(self, candidate: Candidate) -> str:
        """As `Confidence.doubt`. Empty if every rival does worse in the build, or if the candidate fails there."""
        if len(candidate.rivals) > _MOST_RIVALS:
            return "there are too many other choices to build them all"
        if not candidate.rivals:
            return ""
        doubt = "the build and the tests do not tell it from another choice"
        if self._is_open:
            return doubt
        own = await self._verdict(candidate)
        for rival in candidate.rivals if own.kind in (Kind.MET, Kind.PROGRESS) else ():
            other = await self._verdict(rival)
            if other.kind is Kind.MET or (other.kind is own.kind and other.doubts <= own.doubts):
                self._is_open = other.kind is own.kind and not own.doubts
                return doubt
        return ""

    async def _verdict(self, candidate: Candidate) -> Verdict:
        if candidate.patch.id not in self._verdicts:
            whole = with_step(self.state.solution, self.source, candidate)
            result = await self.trial.run(self.task, candidate, whole, self.state.known)
            self._verdicts[candidate.patch.id] = result.verdict
        return self._verdicts[candidate.patch.id]
