"""What a live project tells its front end."""

from dataclasses import dataclass
from typing import Literal

from compileloop_lsp.core.effects import Effect
from compileloop_lsp.engine.next_step import NextStep
from compileloop_lsp.engine.offer import Offer
from compileloop_lsp.engine.scheduler import Job

Level = Literal["log", "info", "warning", "error"]


@dataclass(frozen=True)
class ProblemsChanged:
    """Or the states of the tests."""


@dataclass(frozen=True)
class OfferChanged:
    offer: Offer


@dataclass(frozen=True)
class StepChanged:
    job: Job
    step: str | None  # None once the job has ended


@dataclass(frozen=True)
class Failure:
    """A message in two parts, for a front end that has buttons."""

    cause: str
    next: NextStep


@dataclass(frozen=True)
class Message:
    text: str
    level: Level = "info"
    failure: Failure | None = None


@dataclass(frozen=True)
class AgreementNeeded:
    """Tests wait, because they reach outside their copy. `Suite.answer` takes the user's word."""

    effects: tuple[Effect, ...]  # what they tried. Empty if this system cannot see that


Update = ProblemsChanged | OfferChanged | StepChanged | Message | AgreementNeeded
