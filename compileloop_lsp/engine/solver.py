"""Writes a module from a description: the repair loop, on a project of one stub and its tests."""

import asyncio
import os
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from compileloop_lsp.core.candidate import Assignment, Attempt, Candidate
from compileloop_lsp.core.errors import InfrastructureError, SettingsError
from compileloop_lsp.core.outcome import (
    Attempted,
    Baseline,
    Event,
    Listener,
    Progress,
    Repair,
    RepairStatus,
    Round,
)
from compileloop_lsp.core.protocols import Executor, Tests
from compileloop_lsp.core.report import Category, Outcome, Report, Stage, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.wording import option
from compileloop_lsp.engine.agent_setup import agent_proposer
from compileloop_lsp.engine.challenge import Challenge
from compileloop_lsp.engine.codebase import DEFAULT_TIMEOUT, Codebase
from compileloop_lsp.engine.model_setup import chosen_provider, needs_a_model
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.loop.loop import Loop
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.loop.writing import ModuleGoal
from compileloop_lsp.models import Provider
from compileloop_lsp.models.proposer import ModelProposer
from compileloop_lsp.runs.recorder import RepairRecorder
from compileloop_lsp.runs.records import SolveResult
from compileloop_lsp.system.folders import cache_folder
from compileloop_lsp.verdict.policy import Policy

MOST_ITERATIONS = 50


@dataclass(frozen=True)
class Order:
    challenge: Challenge
    output: Path
    max_iterations: int = 5
    overwrite: bool = False

    @property
    def file(self) -> Path:
        return self.output / self.challenge.file


class Solver:
    def __init__(
        self,
        order: Order,
        settings: Settings,
        provider: Provider | None = None,
        executor: Executor | None = None,
    ) -> None:
        """Raises SettingsError, before any model is asked, for an order that cannot be carried out."""
        _check(order)
        self.order, self._rounds = order, list[tuple[Round, Attempt]]()
        self._total = 0
        root = cache_folder() / "solve"  # only a name for its copies: the project exists in memory
        settings = for_new_python(settings).model_copy(
            update={
                "attempts": order.max_iterations,
                "reply_format": "code",
                "timeout": settings.timeout or DEFAULT_TIMEOUT,
            }
        )
        self._project = Codebase(root, settings, executor, lambda message: None)
        self._tools = self._project.tools
        mend = self._tools.mend if settings.builtin else None
        provider = chosen_provider(settings, provider)
        self._model = (
            None if provider is None else ModelProposer(settings, provider, self._tools.language, mend)
        )
        self._writer = agent_proposer(self._project, settings.agent) if settings.agent else self._model
        self.cancelled: SolveResult | None = None

    async def solve(self, listener: Listener) -> SolveResult:
        """Keeps a record, also when cancelled."""
        recorder = RepairRecorder(self.order.output)

        def emit(event: Event) -> None:
            recorder.add(event)
            if not isinstance(event, Baseline):  # that the stub fails is no news
                listener(self._round(event.attempt) if isinstance(event, Attempted) else event)

        try:
            repair = await self._write(emit)
        except InfrastructureError as error:
            repair = Repair(RepairStatus.INFRASTRUCTURE_ERROR, str(error))
        except asyncio.CancelledError:
            self.cancelled = self._finish(Repair(RepairStatus.CANCELLED, "The run was cancelled."), recorder)
            raise
        finally:
            await self._project.aclose()
        return self._finish(repair, recorder)

    async def _write(self, emit: Listener) -> Repair:
        challenge = self.order.challenge
        if not self._writer:
            return Repair(RepairStatus.AI_UNAVAILABLE, needs_a_model())
        stub = f"def {challenge.entry_point}(*args, **kwargs):\n    raise NotImplementedError\n"
        snapshot = Snapshot.of({challenge.file: stub, f"test_{challenge.file}": challenge.tests})
        emit(Progress("Checking the tests"))
        baseline = await self._tools.builds.check(snapshot, Tests.ALL, lambda step: None)
        emit(Baseline(baseline))
        self._project.layout = baseline.layout
        assignment = Assignment(challenge.file, challenge.entry_point, description=challenge.description)
        if flaw := _flaw_in_tests(baseline, challenge):
            return Repair(RepairStatus.INFRASTRUCTURE_ERROR, flaw)
        self._total = _counted(baseline)
        goal = ModuleGoal(Policy(), assignment=assignment)
        sources = [ProposerBudget(self._writer, self.order.max_iterations, learns=True, gives_up=False)]
        with self._model.showing_usage(emit) if self._model else nullcontext():
            return await Loop(goal, self._tools.builds, self._tools, sources, emit, reader=self._tools).run(
                baseline
            )

    def _round(self, attempt: Attempt) -> Round:
        report = attempt.report
        passed = report.count(TestStatus.PASSED) if report else 0
        self._total = max(self._total, _counted(report) if report else 0)
        reason = attempt.reasons[0] if attempt.reasons else ""
        done = Round(len(self._rounds) + 1, self.order.max_iterations, passed, self._total, reason)
        self._rounds.append((done, attempt))
        return done

    def _finish(self, repair: Repair, recorder: RepairRecorder) -> SolveResult:
        verified = repair.status is RepairStatus.VERIFIED_CANDIDATE
        drafts = [
            (done, a.proposal, a.report) for done, a in self._rounds if isinstance(a.proposal, Candidate)
        ]
        status, message, code, passed = repair.status, repair.message, None, 0
        if status in (RepairStatus.NOT_FIXED, RepairStatus.NO_PROGRESS):
            message = f"Not solved in {plural(len(self._rounds), 'round')}."
        if drafts and status is not RepairStatus.CANCELLED:
            # Of equals, one that at least runs, and then the latest.
            best = max(
                reversed(drafts), key=lambda draft: (draft[0].passed, bool(draft[2] and draft[2].tests))
            )
            done, candidate, _ = drafts[-1] if verified else best
            code, passed = candidate.patch.changes[0].after, done.passed
            if verified:
                message = f"Solved in round {done.number}: {done.score}."
            else:
                code = f"# UNVERIFIED: the best attempt, from round {done.number}; {done.score}.\n{code}"
                message += f" The best attempt is unverified: {done.score}."
        saved = None
        try:
            saved = _save(self.order, code) if code else None
        except InfrastructureError as error:
            status, message = RepairStatus.INFRASTRUCTURE_ERROR, f"{message} {error}"
        return recorder.finish_solving(
            status=status,
            message=message,
            evidence=repair.evidence,
            challenge=self.order.challenge.name,
            verified=verified,
            code=code,
            solution_file=saved,
            passed=passed,
            total=self._total,
            rounds=[{"passed": done.passed, "total": done.total} for done, _ in self._rounds],
        )


def for_new_python(settings: Settings) -> Settings:
    """For a pytest project that exists only in memory, and so has no Python of its own."""
    python = settings.python
    if settings.executor == "host":
        python = os.path.expanduser(python or sys.executable)
        python = os.path.abspath(python) if os.path.exists(python) else python
    return settings.model_copy(update={"python": python, "toolchain": "pytest", "pytest_args": ()})


def _check(order: Order) -> None:
    rounds = order.max_iterations
    if isinstance(rounds, bool) or not isinstance(rounds, int) or not 1 <= rounds <= MOST_ITERATIONS:
        raise SettingsError(
            f"{option('max_iterations')} must be a whole number from 1 to {MOST_ITERATIONS}.",
            setting="max_iterations",
        )
    if os.path.isdir(order.file) or (os.path.lexists(order.file) and not order.overwrite):
        raise SettingsError(
            f"{order.file} exists.",
            remedy=f"Give {option('overwrite', True)} to replace a file, or another $setting.",
            setting="output",
        )
    existing = next(folder for folder in order.file.parents if os.path.lexists(folder))
    if not os.path.isdir(existing) or not os.access(existing, os.W_OK):
        raise SettingsError(
            f"{existing} is not a folder that you can write to.",
            remedy="Give another $setting.",
            setting="output",
        )


def _flaw_in_tests(baseline: Report, challenge: Challenge) -> str | None:
    """Why no draft could be judged by these tests."""
    if baseline.outcome is Outcome.PASSED:
        return f"The tests pass without a solution. Have them call `{challenge.entry_point}` of `{challenge.name}`."
    for error in baseline.errors:
        is_about_the_stub = error.path == challenge.file or f"'{challenge.name}'" in error.headline
        cannot_load = error.category is Category.COMPILE and (
            error.stage is Stage.SYNTAX or not is_about_the_stub
        )
        if cannot_load or not error.is_repairable:
            return f"The challenge's tests cannot run. {baseline.describe(error)}"
    if challenge.file in baseline.unloaded and baseline.tests:
        return f"The tests never import `{challenge.name}`. Add `from {challenge.name} import {challenge.entry_point}`."
    return None


def _counted(report: Report) -> int:
    return len(report.tests) - report.count(TestStatus.SKIPPED)


def _save(order: Order, code: str) -> str:
    try:
        order.output.mkdir(parents=True, exist_ok=True)
        # A file may have appeared while the model wrote.
        with order.file.open("wb" if order.overwrite else "xb") as stream:
            stream.write(code.encode())
    except OSError as error:
        raise InfrastructureError(
            f"Cannot write {order.file}: {error.strerror}. The code is in the run's record."
        ) from error
    return str(order.file)
