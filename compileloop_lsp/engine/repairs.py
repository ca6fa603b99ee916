"""From a request to an offer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from compileloop_lsp.core.candidate import Attempt, AttemptStatus
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.outcome import (
    Attempted,
    Baseline,
    Event,
    Listener,
    Note,
    Progress,
    Repair,
    RepairStatus,
    Solution,
    Verifying,
)
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.events import Failure, Message
from compileloop_lsp.engine.next_step import next_step
from compileloop_lsp.engine.offer import NOT_VERIFIED_SINCE, Offer
from compileloop_lsp.engine.pending import PendingOffer
from compileloop_lsp.engine.preparation import Preparation
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.session import Session
from compileloop_lsp.engine.upgrade_offer import upgrade
from compileloop_lsp.models.agents.known import Agent, installed_agents

PAUSE_SECONDS = 1.5  # in typing, before a build that nobody asked for
_STARTING = "Starting"
_FAULTS = (RepairStatus.AI_UNAVAILABLE, RepairStatus.INFRASTRUCTURE_ERROR)
_UNANSWERED = (RepairStatus.NOT_FIXED, RepairStatus.NO_PROGRESS, RepairStatus.AI_UNAVAILABLE)


class Repairs(PendingOffer):
    """A project has at most one repair running, and one offer pending."""

    def __init__(self, live: Session) -> None:
        super().__init__(live, PAUSE_SECONDS)
        self.needs_test_changes = False  # the last repair was stopped only by the ban on them
        self._guesses: tuple[Solution, ...] = ()  # of the last repair
        self.unanswered: RepairRequest | None = None  # the last, if it found nothing and no model is chosen
        self.agents_to_ask: list[Agent] = []  # about that one
        self._last: RepairRequest | None = None
        self._preparation = Preparation(live)
        self._notes_told: set[str] = set()

    @property
    def guesses(self) -> list[Solution]:
        """Those that the last repair kept back, as long as the project is as it was."""
        return [guess for guess in self._guesses if guess.base.id == self._live.current.id]

    @property
    def step(self) -> str | None:
        """What the repair is doing, also while the one that it replaces cleans up."""
        is_next = self._scheduler.is_waiting(jobs.REPAIR)
        return _STARTING if is_next else self._scheduler.steps.get(jobs.REPAIR)

    def may_need_test_changes(self, problems: Iterable[Problem]) -> bool:
        """Whether it is worth offering a repair of these that may edit tests."""
        project, in_code = self._project, (Category.COMPILE, Category.STYLE)
        in_tests = any(p.category in in_code and project.layout.is_test(p.path or "") for p in problems)
        return (in_tests or self.needs_test_changes) and not project.settings.allow_test_changes

    def start(self, request: RepairRequest) -> None:
        """`request.focus` lies in `request.snapshot`, which may be out of date by now."""
        has_answered = self.offer and self.offer.check  # only its build is still running
        if self._scheduler.is_active(jobs.REPAIR) and not has_answered:
            self._emit(Message("A repair is running already. Wait for it, or cancel it."))
        else:
            self._start(replace(request, declined=request.declined | self._still_declined(request)), None)

    def another(self, offer: Offer) -> None:
        """If there is no other, `offer` comes back."""
        if offer.state == "stale":
            self._start(replace(offer.request, again=offer.solution), None)
        elif offer.request.upgrade:
            self._emit(Message("An upgrade has no other form. Accept or reject this one."))
        else:
            request = replace(offer.request, declined=offer.request.declined | {offer.solution.patch.id})
            self._start(replace(request, again=None), offer if offer.repair else None)

    def include_tests(self, offer: Offer) -> None:
        """Ask the same again, with leave to edit tests. If that brings nothing, `offer` comes back."""
        self._start(
            replace(offer.request, allow_test_changes=True, again=None), offer if offer.repair else None
        )

    def reject(self, offer: Offer) -> None:
        """One that was accepted stays in the files, and its build goes on."""
        if not offer.repair and not offer.accepted:
            self._scheduler.cancel(jobs.REPAIR)  # unlike Cancel, this lets tests clean up
        if offer.state != "accepted":
            self.withdraw()

    def cancel(self) -> bool:
        offer = self.offer
        if (again := self._stop(jobs.VERIFY_AGAIN)) and offer:
            offer.give_up(self._live.current, NOT_VERIFIED_SINCE)
            self.tell(offer)
            if not offer.repair and not offer.changed:
                self._drop_unverified()
        return self._stop(jobs.REPAIR) or again

    def prepare(self) -> None:
        """Do a repair's slow part ahead of the click."""
        if not self.offer or self.offer.accepted:
            self._preparation.start(PAUSE_SECONDS)

    def _stop(self, job: jobs.Job) -> bool:
        """On the user's word, so its build does not run on either."""
        if was_running := self._scheduler.cancel(job):
            self._project.builds.give_up()
        return was_running

    def _still_declined(self, request: RepairRequest) -> frozenset[str]:
        """A next step, such as showing the guess, goes on from the last repair. Any other request starts afresh."""
        last = self._last
        if not last or not last.snapshot or last.snapshot.id != self._live.current.id:
            return frozenset()
        is_next_step = request.guess or request.allow_test_changes or request.allow_build_changes
        return last.declined if is_next_step else frozenset()

    def _start(self, request: RepairRequest, fallback: Offer | None) -> None:
        if self.offer and self.offer.state == "accepted":
            self._emit(Message("The repair that you accepted is built together with this one.", "log"))
        self.withdraw()
        self._preparation.stop_search()
        live, spare = self._live, [jobs.PREPARE]  # the repair joins the builds that it needs too
        is_known = self._project.known_baseline(live.current, live.findings)
        if not is_known and self._scheduler.is_active(jobs.BUILD, live.current.id):
            spare.append(jobs.BUILD)
        self._scheduler.start(jobs.REPAIR, partial(self._repair, request, fallback), spare=spare)

    async def _repair(self, request: RepairRequest, fallback: Offer | None) -> None:
        self._scheduler.show_step(jobs.REPAIR, _STARTING)
        offer = None
        try:
            offer = await self._look_for_offer(request)
        except CompileLoopError as error:
            if str(error) != self._live.failure:
                self._emit(Message(str(error), "error"))
        finally:
            shown = self.offer
            if offer:
                self._present(offer)
            elif not (shown and shown.check and shown.changed):  # that one is being checked again
                self._drop_unverified()
                if fallback and not self.offer and not self._has_accepted:
                    self._present(fallback)

    async def _look_for_offer(self, asked: RepairRequest) -> Offer | None:
        live = self._live
        request = self._last = asked.moved_to(await live.read(), live.findings)
        is_known = bool(self._project.known_baseline(live.current, live.findings))
        listen = partial(self._listen, request, has_baseline=is_known)
        self._has_accepted = False
        if request.upgrade:
            return await self._upgrade(request, listen)
        run = replace(request, is_accepted=self._is_accepted)
        if prepared := self._preparation.checked_for(request):
            listen(prepared)
            run = replace(run, again=prepared.solution)
        repair, record = await self._project.repair(run, listen)
        if repair.solution:
            await live.read()
        if await self._concludes_accepted(repair, record):
            return None
        if not repair.solution and repair.needs_test_changes and self._is_about_test_code(request):
            return await self._look_for_offer(replace(request, allow_test_changes=True))
        self.needs_test_changes, self._guesses = repair.needs_test_changes, repair.guesses
        is_skeleton = bool(repair.solution and repair.solution.confidence.is_skeleton)
        is_unanswered = (is_skeleton or repair.status in _UNANSWERED) and not self._has_a_writer
        self._leave_for_a_model(request if is_unanswered else None)
        if repair.solution:
            return Offer(repair.solution, request, repair, record)
        self._emit(_why_no_offer(repair, request, record.notes, model_may_help=is_unanswered))
        return None

    @property
    def _has_a_writer(self) -> bool:
        return self._project.provider is not None or bool(self._project.settings.agent)

    def _is_about_test_code(self, request: RepairRequest) -> bool:
        """A click on a compile error in a test lets the rules edit tests. A model still needs the user's word."""
        focus = request.focus
        if request.allow_test_changes or request.model or request.agent or self._has_a_writer or not focus:
            return False
        return focus.category is Category.COMPILE and self._project.layout.is_test(focus.path or "")

    def _listen(self, request: RepairRequest, event: Event, *, has_baseline: bool) -> None:
        match event:
            case Progress(step):
                self._scheduler.show_step(jobs.REPAIR, step)
            case Note(message, urgent=True) if message not in self._notes_told:
                self._notes_told.add(message)
                self._emit(Message(message))
            case Baseline(report, is_built=True) if not has_baseline and not self._is_accepted():
                self._live.show(report)
            case Baseline(may_spare_a_build=True) if self._scheduler.cancel(jobs.BUILD):
                self._live.saved()  # the patch's build comes first, and that of the user's text after it
            case Verifying(solution, check, unchecked) if not self._is_accepted():
                self._present(Offer(solution, request, check=check, unchecked=unchecked))
            case Attempted(attempt):
                self._after_attempt(attempt)

    async def _upgrade(self, request: RepairRequest, listen: Listener) -> Offer | None:
        ending = await upgrade(self._project, request, listen)
        await self._live.read()
        self._leave_for_a_model(request if isinstance(ending, Message) and ending.failure else None)
        if isinstance(ending, Offer):
            return ending
        self._emit(ending)
        return None

    def _leave_for_a_model(self, request: RepairRequest | None) -> None:
        self.unanswered, self.agents_to_ask = request, installed_agents() if request else []

    def _after_attempt(self, attempt: Attempt) -> None:
        reasons, offer = "; ".join(attempt.reasons), self.offer
        self._emit(Message(f"{attempt.proposal.summary}: {attempt.status} {reasons}", "log"))
        if not offer or offer.repair or self._is_accepted() or attempt.status is AttemptStatus.VERIFIED:
            return
        if attempt.status is AttemptStatus.PARTIAL:  # more is known than its check says, and steps may follow
            offer.check = None
            self.tell(offer)
            return
        if offer.check:
            title = offer.solution.title.rstrip(".")
            self._emit(Message(f"Withdrawn: {title}. With it, {attempt.reasons[0].rstrip('.')}.", "warning"))
        self.withdraw()


def _why_no_offer(
    repair: Repair, request: RepairRequest, notes: Sequence[str], *, model_may_help: bool
) -> Message:
    text = " ".join([repair.message, *notes])
    if repair.status is RepairStatus.ALREADY_PASSING:
        return Message(text)
    step = next_step(repair, request, model_may_help=model_may_help)
    cause = " ".join([repair.message.removesuffix(repair.advice).rstrip(), *notes])
    failure = Failure(cause, step) if step else None
    return Message(text, "error" if repair.status in _FAULTS else "warning", failure)
