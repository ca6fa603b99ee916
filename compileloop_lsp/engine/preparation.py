"""Looks for a repair ahead of the click, as far as a checked offer."""

from dataclasses import replace
from functools import partial

from compileloop_lsp.core.compare import is_same
from compileloop_lsp.core.outcome import Attempted, Event, Solution, Verifying
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.session import Session
from compileloop_lsp.system.stamps import still_holds


class Preparation:
    def __init__(self, live: Session) -> None:
        self._live, self._project, self._scheduler = live, live.project, live.scheduler
        self._searched: str | None = None  # the last text for which a search was prepared
        self._taken_back: str | None = None  # the last in which a slip was looked for
        self._checked: tuple[RepairRequest, Verifying] | None = None

    def start(self, pause: float) -> None:
        live, settings, now = self._live, self._project.settings, self._live.current
        if not settings.prepare_repairs or settings.build_mode not in ("quick", "all"):
            return
        baseline = self._project.known_baseline(now, live.findings)
        if baseline and any(error.category is Category.COMPILE for error in baseline.errors):
            request = RepairRequest(now, baseline.errors[0], findings=baseline)
            after = 0 if live.findings is live.built else pause
            self._scheduler.start(jobs.PREPARE, partial(self._prepare, request), after=after, about=now.id)
        elif not live.unsaved and self._searched != now.id and (failure := self._just_broken()):
            request = RepairRequest(now, failure, findings=baseline or live.findings)
            if self._taken_back != now.id:
                self._scheduler.start(jobs.PREPARE, partial(self._take_back, request), about=now.id)
            if baseline and not self._project.tools.tests_are_slow:
                search = partial(self._search, request)
                self._scheduler.start(jobs.PREPARE_SEARCH, search, after=pause, about=now.id)

    def stop_search(self) -> None:
        self._scheduler.cancel(jobs.PREPARE_SEARCH)
        self._searched = self._live.current.id

    def checked_for(self, click: RepairRequest) -> Verifying | None:
        """The patch that is ready for a plain click on this very text."""
        if not self._checked or not click.snapshot or not click.focus:
            return None
        prepared, checked = self._checked
        is_plain = replace(click, is_accepted=None) == RepairRequest(
            click.snapshot, click.focus, findings=click.findings
        )
        is_its_problem = prepared.focus and is_same(prepared.focus, click.focus)
        is_current = prepared.findings and still_holds(prepared.findings)
        is_its_text = checked.solution.base.id == click.snapshot.id
        return checked if is_plain and is_its_problem and is_current and is_its_text else None

    def _just_broken(self) -> Problem | None:
        problems = self._live.problems.values()
        return next((one for one in problems if one.test and self._live.was_just_broken(one.test)), None)

    async def _prepare(self, request: RepairRequest, *, search: bool = False) -> None:
        def listen(event: Event) -> None:
            match event:
                case Verifying(solution, check):
                    self._checked = (request, event) if check and self._comes_first(solution) else None
                case Attempted(attempt) if not attempt.status.holds:
                    self._checked = None

        await self._project.prepare(replace(request, is_accepted=lambda: False), listen, search=search)

    async def _take_back(self, request: RepairRequest) -> None:
        await self._prepare(request)
        self._taken_back = request.snapshot.id if request.snapshot else None

    async def _search(self, request: RepairRequest) -> None:
        await self._prepare(request, search=True)
        self._searched = request.snapshot.id if request.snapshot else None

    def _comes_first(self, solution: Solution) -> bool:
        """Whether a click would ask no other source before it settled for this."""
        settings = self._project.settings
        has_other_source = settings.allow_build_changes or settings.update_expectations
        has_a_writer = self._project.provider or settings.agent
        return not has_other_source and not (solution.confidence.is_skeleton and has_a_writer)
