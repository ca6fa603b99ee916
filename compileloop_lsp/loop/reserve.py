"""Guesses and skeletons. They are tried only once no problem has a sure repair."""

from dataclasses import dataclass, field, replace

from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.outcome import Solution
from compileloop_lsp.loop.attempts import Attempts
from compileloop_lsp.loop.state import Proposal, State, Tried
from compileloop_lsp.verdict.kinds import Kind, rejected

_MOST_GUESSES = 2
_MOST_BUILDS_FOR_GUESSES = 3


@dataclass
class Reserve:
    attempts: Attempts
    waiting: list[Proposal] = field(default_factory=list)  # for the present step, best first
    guesses: list[Solution] = field(default_factory=list)  # they hold, and the user has not asked for one

    async def step(self) -> State | None:
        self.attempts.start_clock()
        return await self._guess() or await self._sketch()

    async def _guess(self) -> State | None:
        """It becomes a step only if the user takes guesses."""
        builds = 0
        for proposal in self.waiting:
            if not proposal.candidate.confidence.is_guess or self.attempts.knows(proposal):
                continue
            tried = await self.attempts.try_out(proposal)
            holds = tried.verdict.holds and not tried.verdict.doubts
            if holds and self.attempts.goal.takes_guesses:
                self.attempts.record(tried)
                return tried.adopted()
            self.attempts.record(self._kept_back(tried) if holds else tried)
            builds += tried.built
            if len(self.guesses) == _MOST_GUESSES or builds == _MOST_BUILDS_FOR_GUESSES:
                break
        return None

    def _kept_back(self, tried: Tried) -> Tried:
        is_partial = tried.verdict.kind is Kind.PROGRESS
        self.guesses.append(replace(tried.proposal.whole, is_partial=is_partial, is_built=tried.built))
        doubt = tried.proposal.candidate.confidence.doubt
        return replace(tried, verdict=rejected(AttemptStatus.GUESS, [doubt]))

    async def _sketch(self) -> State | None:
        """A skeleton is the last resort."""
        for proposal in self.waiting if self.attempts.goal.takes_skeletons else ():
            if not proposal.candidate.confidence.is_skeleton:
                continue
            tried = await self.attempts.try_out(proposal)
            self.attempts.record(tried)
            if tried.verdict.kind is Kind.PROGRESS:
                return tried.adopted()
            if not tried.needs_test_changes:
                break
        return None
