"""Where candidates come from."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass

from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.outcome import Solution
from compileloop_lsp.core.protocols import Proposer


@dataclass(frozen=True)
class ProposerBudget:
    """A proposer, and the loop's patience with it."""

    proposer: Proposer
    most_builds: int = 5  # per problem
    # It answers to feedback, so repeating itself or changing nothing means that it is stuck.
    learns: bool = False
    gives_up: bool = True  # once it is stuck; else it has all its turns
    is_chosen: bool = False  # the user asked for its patch, even if that is a guess
    is_untested: bool = False  # its patches for a failing test need the quick tests before they cost a build
    locate: Callable[[Task], Awaitable[Task]] | None = None  # adds the lines that the failing test runs


@dataclass(frozen=True)
class Again:
    """Proposes an earlier solution once more, to verify it beside what the user has edited since."""

    solution: Solution

    @property
    def name(self) -> str:
        return " and ".join(dict.fromkeys(step.proposer for step in self.solution.steps))

    async def propose(self, task: Task) -> AsyncGenerator[Candidate, None]:
        steps = self.solution.steps
        if not self.solution.patch.stale_paths(task.snapshot):
            notes = tuple(note for step in steps for note in step.notes)
            summary = " ".join(step.summary for step in steps)
            yield Candidate(
                self.solution.patch,
                summary,
                notes,
                confidence=self.solution.confidence,
                follows_change=self.solution.follows_change,
                dependencies=self.solution.dependencies,
                is_formatted=True,
            )
