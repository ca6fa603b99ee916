"""All that one run has tried, so that no patch is built twice and each attempt is told once."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from compileloop_lsp.core.candidate import Attempt, AttemptStatus, Candidate, Miss, Task
from compileloop_lsp.core.outcome import Attempted
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.weakening import Weakening
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.state import Proposal, Tried
from compileloop_lsp.loop.trial import Trial
from compileloop_lsp.verdict.kinds import Kind, Verdict, rejected


class Accepted(Exception):
    """The user took the patch while it was being built, so the run ends with its verdict."""

    def __init__(self, tried: Tried) -> None:
        self.tried = tried


@dataclass
class Attempts:
    goal: Goal
    trial: Trial
    is_accepted: Callable[[], bool] = lambda: False  # the patch that was last shown
    all: list[Attempt] = field(default_factory=list)
    _tried: dict[str, Tried] = field(default_factory=dict)  # by the id of the whole patch
    _since: float = field(default_factory=time.monotonic)

    @property
    def need_test_changes(self) -> bool:
        """Whether only the ban on them stood in a candidate's way."""
        return any(tried.needs_test_changes for tried in self._tried.values())

    @property
    def weakened(self) -> tuple[Weakening, ...]:
        return tuple(dict.fromkeys(w for tried in self._tried.values() for w in tried.verdict.weakened))

    def knows(self, proposal: Proposal) -> bool:
        patch = proposal.whole.patch.id
        return patch in self._tried or patch in self.goal.declined

    def start_clock(self) -> None:
        self._since = time.monotonic()

    async def try_out(self, proposal: Proposal) -> Tried:
        if earlier := self._tried.get(proposal.whole.patch.id):
            verdict = earlier.verdict
            status = AttemptStatus.BUILD_FAILED if verdict.kind is Kind.PROGRESS else verdict.status
            reasons = ("the same patch was tried before", *verdict.reasons)
            return Tried(proposal, rejected(status, reasons), earlier.report)
        is_kept_back = proposal.is_unasked_guess and not self.goal.takes_guesses
        return await self._run(
            replace(self.trial, shows_patch=not is_kept_back, keeps_back=is_kept_back), proposal
        )

    async def build(self, proposal: Proposal) -> Tried:
        """A step that only the warm compiler has seen, with all before it."""
        return await self._run(replace(self.trial, builds_each_step=True), proposal)

    def build_each_step(self) -> None:
        """From now on, also those that were taken without a build."""
        self.trial = replace(self.trial, builds_each_step=True)
        self._tried = {id: one for id, one in self._tried.items() if one.built or not one.verdict.holds}

    async def _run(self, trial: Trial, proposal: Proposal) -> Tried:
        tried = await trial.run(proposal)
        if tried.report:
            tried = replace(tried, verdict=self.goal.review(tried.verdict, tried.report))
        self._tried[proposal.whole.patch.id] = tried
        if self.is_accepted() and tried.verdict.holds and not tried.built:
            return await self.build(tried.proposal)
        if self.is_accepted():
            self.record(tried)
            raise Accepted(tried)
        return tried

    def record(self, tried: Tried) -> Attempt:
        proposal = tried.proposal
        name = proposal.source.proposer.name
        return self._add(name, proposal.candidate, tried.verdict, proposal.task, tried.report)

    def record_miss(self, proposer: str, miss: Miss, task: Task) -> Attempt:
        return self._add(proposer, miss, Verdict(Kind.REJECTED, miss.status, miss.reasons), task, None)

    def _add(
        self, proposer: str, answer: Candidate | Miss, verdict: Verdict, task: Task, report: Report | None
    ) -> Attempt:
        seconds = time.monotonic() - self._since
        attempt = Attempt(proposer, answer, verdict.status, verdict.reasons, seconds, report)
        self.all.append(attempt)
        self.trial.emit(Attempted(attempt, task.snapshot))
        self.start_clock()
        return attempt
