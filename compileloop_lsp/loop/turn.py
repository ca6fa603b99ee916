"""One source's turn at one problem: its candidates are tried until one holds, or patience ends."""

import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from compileloop_lsp.core.candidate import Attempt, AttemptStatus, Candidate, Miss, Task
from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.errors import InfrastructureError, ModelError, Unrepairable
from compileloop_lsp.loop.attempts import Attempts
from compileloop_lsp.loop.reserve import Reserve
from compileloop_lsp.loop.rivals import Rivals
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.loop.state import Proposal, State, Tried
from compileloop_lsp.verdict.kinds import Kind


class NoProof(Exception):
    """A build proved nothing, and would not for another patch."""


@dataclass
class Turn:
    source: ProposerBudget
    task: Task
    state: State
    attempts: Attempts
    reserve: Reserve
    history: list[Attempt]  # the task's own, which proposers learn from
    doubtful: list[State]  # past the problem, but tests fail for no known reason
    is_stalled: bool = False
    _tried: list[Tried] = field(default_factory=list)

    async def take(self) -> State | None:
        self.attempts.start_clock()
        # A choice that the user has declined is a rival all the same.
        rivals = Rivals(replace(self.attempts.trial, declined=frozenset(), shows_patch=False))
        task = await self.source.locate(self.task) if self.source.locate else self.task
        async with aclosing(self._answers(task)) as answers:
            async for answer in answers:
                proposal = await self._worth_a_trial(answer, rivals)
                if proposal and (further := await self._try(proposal)):
                    return further
                if self.is_stalled or sum(tried.built for tried in self._tried) >= self.source.most_builds:
                    break
        return None

    async def _answers(self, task: Task) -> AsyncGenerator[Candidate | Miss, None]:
        proposer = self.source.proposer
        try:
            async with aclosing(proposer.propose(task)) as answers:
                async for answer in answers:
                    yield answer
        except (InfrastructureError, ModelError, Unrepairable):
            raise
        except Exception as error:  # one proposer's bug must not cost the others' turn, or the record
            logging.getLogger(__name__).exception("The %s proposer failed", proposer.name)
            task.note(f"The {proposer.name} proposer failed with {type(error).__name__}: {error}")

    async def _worth_a_trial(self, answer: Candidate | Miss, rivals: Rivals) -> Proposal | None:
        name = self.source.proposer.name
        if isinstance(answer, Miss):
            self.history.append(self.attempts.record_miss(name, answer, self.task))
            return None
        proposal = Proposal(self.source, self.task, self.state, answer)
        if answer.confidence.is_skeleton and not self.source.is_chosen:
            self.reserve.waiting.append(proposal)
            return None
        if doubt := await rivals.doubt_about(proposal):
            proposal = replace(proposal, candidate=replace(answer, confidence=doubted(doubt)))
        if proposal.is_unasked_guess:
            self.reserve.waiting.append(proposal)
            reason = f"this is only a guess, because {proposal.candidate.confidence.doubt}"
            self.history.append(Attempt(name, proposal.candidate, AttemptStatus.GUESS, (reason,), 0))
            return None
        # A model must hear that it repeats itself.
        return proposal if self.source.learns or not self.attempts.knows(proposal) else None

    async def _try(self, proposal: Proposal) -> State | None:
        tried = await self.attempts.try_out(proposal)
        self.history.append(self.attempts.record(tried))
        verdict = tried.verdict
        if verdict.kind is Kind.INCONCLUSIVE:
            raise NoProof(f"Not verified: {verdict.reasons[0]}.")
        if verdict.holds and not verdict.doubts:
            return tried.adopted()
        if verdict.holds:
            self.doubtful.append(tried.adopted())
        tried = replace(tried, proposal=proposal)
        self.is_stalled = self.source.learns and self.source.gives_up and self._brings_nothing_new(tried)
        self._tried.append(tried)
        return None

    def _brings_nothing_new(self, tried: Tried) -> bool:
        """The same patch again, or the same failures as the last time."""
        if any(earlier.proposal.whole.patch.id == tried.proposal.whole.patch.id for earlier in self._tried):
            return True
        failures = [
            {(error.path, error.test, error.message) for error in one.report.errors}
            for one in (*self._tried, tried)
            if one.report
        ]
        return len(failures) > 1 and failures[-1] == failures[-2]
