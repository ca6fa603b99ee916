"""From a request to an offer, which is kept true and applied only when the user accepts it."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from compileloop_lsp.core.buffers import shows
from compileloop_lsp.core.candidate import AttemptStatus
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
from compileloop_lsp.core.report import Category
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.events import Failure, Message, OfferChanged
from compileloop_lsp.engine.next_step import next_step
from compileloop_lsp.engine.offer import Offer
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.session import Session

PAUSE_SECONDS = 1.5  # in typing, before a build that nobody asked for
_FAULTS = (RepairStatus.AI_UNAVAILABLE, RepairStatus.INFRASTRUCTURE_ERROR)
_UNANSWERED = (RepairStatus.NOT_FIXED, RepairStatus.NO_PROGRESS, RepairStatus.AI_UNAVAILABLE)
_NOT_VERIFIED_SINCE = "it has not been verified since. Repair again."
_Verify = Callable[[RepairRequest, Listener], Awaitable[Repair]]


class Repairs:
    """A project has at most one repair running, and one offer pending."""

    def __init__(self, live: Session) -> None:
        self.offer: Offer | None = None
        self.needs_test_changes = False  # the last repair was stopped only by the ban on them
        self._guesses: tuple[Solution, ...] = ()  # of the last repair
        self.unanswered: RepairRequest | None = None  # the last, if it found nothing and no model is chosen
        self._live, self._project, self._scheduler, self._emit = live, live.project, live.scheduler, live.emit
        self._last: RepairRequest | None = None
        self._searched: str | None = None  # the last text for which a search was prepared
        self._notes_told: set[str] = set()
        self._offer_told: tuple[str, ...] = ()
        self._accepting: asyncio.Future[bool] | None = None

    @property
    def guesses(self) -> list[Solution]:
        """Those that the last repair kept back, as long as the project is as it was."""
        return [guess for guess in self._guesses if guess.base.id == self._live.current.id]

    def start(self, request: RepairRequest) -> None:
        """`request.focus` lies in `request.snapshot`, which may be out of date by now."""
        if self._scheduler.is_active(jobs.REPAIR):
            self._emit(Message("A repair is running already. Wait for it, or cancel it."))
        else:
            self._start(replace(request, declined=request.declined | self._still_declined(request)), None)

    def another(self, offer: Offer) -> None:
        """If there is no other, `offer` comes back."""
        if offer.state == "stale":
            self._start(replace(offer.request, again=offer.solution), None)
        else:
            request = replace(offer.request, declined=offer.request.declined | {offer.solution.patch.id})
            self._start(replace(request, again=None), offer if offer.repair else None)

    def include_tests(self, offer: Offer) -> None:
        """Ask the same again, with leave to edit tests. If that brings nothing, `offer` comes back."""
        self._start(
            replace(offer.request, allow_test_changes=True, again=None), offer if offer.repair else None
        )

    def reject(self, offer: Offer) -> None:
        if not offer.repair:
            self._stop(jobs.REPAIR)
        self.withdraw()

    def cancel(self) -> bool:
        if (again := self._stop(jobs.VERIFY_AGAIN)) and self.offer:
            self.offer.give_up(self._live.current, _NOT_VERIFIED_SINCE)
            self._tell(self.offer)
        return self._stop(jobs.REPAIR) or again

    async def accept(self, offer: Offer, apply: Callable[[Offer], Awaitable[bool]]) -> bool:
        """The only way to an edit. `apply` has the editor make it. A second press shares the first one's result."""
        self._accepting = self._accepting or asyncio.ensure_future(self._accept(offer, apply))
        return await asyncio.shield(self._accepting)

    def withdraw(self) -> None:
        if offer := self.offer:
            self.offer, offer.closed = None, True
            self._scheduler.cancel(jobs.VERIFY_AGAIN)
            self._tell(offer)

    def refresh(self, *, asked_for: bool = False) -> None:
        """After an edit or a check: withdraw the offer, or have it verified again, if need be."""
        live, offer = self._live, self.offer
        if not offer or self._accepting:
            return
        self._examine(offer)
        if (found := live.findings) and offer.is_needless(found):
            self._emit(Message(f"Withdrawn, because the problem has gone: {offer.solution.title}", "log"))
            self.withdraw()
            return
        now = live.current
        is_settled = offer.setback and offer.given_up_on == now.id and not asked_for
        if not offer.repair or offer.conflict or not offer.changed:
            self._scheduler.cancel(jobs.VERIFY_AGAIN)
        elif not is_settled and not self._scheduler.is_active(jobs.VERIFY_AGAIN, now.id):
            if asked_for or self._project.tests_unasked:
                verify = self._project.verify_again if asked_for else self._project.verify_again_unasked
                work = partial(self._verify_again, offer, verify)
                self._scheduler.start(jobs.VERIFY_AGAIN, work, after=PAUSE_SECONDS, about=now.id)
            else:
                self._scheduler.cancel(jobs.VERIFY_AGAIN)
                offer.give_up(now, _NOT_VERIFIED_SINCE)
        self._tell(offer)

    def prepare(self) -> None:
        """Do a repair's slow part ahead of the click."""
        live, settings = self._live, self._project.settings
        if self.offer or not settings.prepare_repairs or settings.build_mode not in ("quick", "all"):
            return
        baseline = self._project.known_baseline(live.current, live.findings)
        if baseline and any(error.category is Category.COMPILE for error in baseline.errors):
            request = RepairRequest(live.current, baseline.errors[0], findings=baseline)
            work = partial(self._project.prepare, request)
            pause = 0 if live.findings is live.built else PAUSE_SECONDS
            self._scheduler.start(jobs.PREPARE, work, after=pause, about=live.current.id)
        elif baseline and not live.unsaved and self._searched != live.current.id:
            broken = (e for e in baseline.errors if e.test and live.was_just_broken(e.test))
            if failure := next(broken, None):
                search = partial(self._search, RepairRequest(live.current, failure, findings=baseline))
                self._scheduler.start(jobs.PREPARE_SEARCH, search, after=PAUSE_SECONDS, about=live.current.id)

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

    async def _search(self, request: RepairRequest) -> None:
        await self._project.prepare(request, search=True)
        self._searched = request.snapshot.id if request.snapshot else None

    def _start(self, request: RepairRequest, fallback: Offer | None) -> None:
        self.withdraw()
        self._scheduler.cancel(jobs.PREPARE_SEARCH)
        self._searched = self._live.current.id
        live, spare = self._live, [jobs.PREPARE]  # the repair joins the builds that it needs too
        is_known = self._project.known_baseline(live.current, live.findings)
        if not is_known and self._scheduler.is_active(jobs.BUILD, live.current.id):
            spare.append(jobs.BUILD)
        self._scheduler.start(jobs.REPAIR, partial(self._repair, request, fallback), spare=spare)

    async def _repair(self, request: RepairRequest, fallback: Offer | None) -> None:
        self._scheduler.show_step(jobs.REPAIR, "Starting")
        offer = None
        try:
            offer = await self._look_for_offer(request)
        except CompileLoopError as error:
            if str(error) != self._live.failure:
                self._emit(Message(str(error), "error"))
        finally:
            if offer := offer or fallback:
                self._present(offer)
            else:
                self._withdraw_unverified()

    async def _look_for_offer(self, asked: RepairRequest) -> Offer | None:
        live = self._live
        request = self._last = asked.moved_to(await live.read(), live.findings)
        is_known = self._project.known_baseline(live.current, live.findings)

        def listen(event: Event) -> None:
            match event:
                case Progress(step):
                    self._scheduler.show_step(jobs.REPAIR, step)
                case Note(message, urgent=True) if message not in self._notes_told:
                    self._notes_told.add(message)
                    self._emit(Message(message))
                case Baseline(report) if not is_known:
                    live.show(report)
                case Verifying(solution):
                    self._present(Offer(solution, request))
                case Attempted(attempt):
                    reasons = "; ".join(attempt.reasons)
                    self._emit(Message(f"{attempt.proposal.summary}: {attempt.status} {reasons}", "log"))
                    if attempt.status not in (AttemptStatus.VERIFIED, AttemptStatus.PARTIAL):
                        self._withdraw_unverified()

        repair, record = await self._project.repair(request, listen)
        self.needs_test_changes, self._guesses = repair.needs_test_changes, repair.guesses
        is_skeleton = bool(repair.solution and repair.solution.confidence.is_skeleton)
        is_unanswered = (is_skeleton or repair.status in _UNANSWERED) and self._project.provider is None
        self.unanswered = request if is_unanswered else None
        if repair.solution:
            await live.read()
            return Offer(repair.solution, request, repair, record)
        text = " ".join([repair.message, *record.notes])
        if repair.status is RepairStatus.ALREADY_PASSING:
            self._emit(Message(text))
        else:
            step = next_step(repair, request, model_may_help=is_unanswered)
            cause = " ".join([repair.message.removesuffix(repair.advice).rstrip(), *record.notes])
            failure = Failure(cause, step) if step else None
            self._emit(
                Message(text, "error" if repair.status in _FAULTS else "warning", is_unanswered, failure)
            )
        return None

    def _withdraw_unverified(self) -> None:
        if self.offer and not self.offer.repair:
            self.withdraw()

    def _present(self, offer: Offer) -> None:
        if self.offer and self.offer.solution.patch == offer.solution.patch:
            offer.id = self.offer.id  # so that an open preview of it just turns verified
        else:
            self.withdraw()
        self.offer, offer.closed = offer, False
        self.refresh(asked_for=True)
        if offer.closed:
            self._emit(Message("The problem went away while it was being repaired."))

    async def _verify_again(self, offer: Offer, verify: _Verify) -> None:
        live, now = self._live, self._live.current

        def listen(event: Event) -> None:
            if isinstance(event, Verifying):
                offer.setback = None
                self._tell(offer)

        if (found := live.findings) and offer.has_new_errors(found):
            offer.give_up(now, "there are new compile errors. It is verified again once they are fixed.")
        else:
            request = offer.request.moved_to(now, found)
            repair = await verify(replace(request, again=offer.solution), listen)
            if repair.status is RepairStatus.ALREADY_PASSING:
                self.withdraw()
            elif repair.solution:
                offer.solution, offer.repair, offer.request = repair.solution, repair, request
                offer.setback = None
            else:
                offer.give_up(now, repair.message)
        with suppress(CompileLoopError):  # `read` has told the user
            if (await live.read()).id == now.id and offer.state == "verifying":  # a jar changed meanwhile
                offer.give_up(now, _NOT_VERIFIED_SINCE)
                self._tell(offer)

    async def _accept(self, offer: Offer, apply: Callable[[Offer], Awaitable[bool]]) -> bool:
        applied = False
        try:
            await self._live.read()
            # No await from here to the editor, so that nothing can be typed between the comparison and the edit.
            self._examine(offer)
            if offer is not self.offer:
                raise CompileLoopError("That repair is no longer on offer.")
            if obstacle := offer.obstacle or offer.unsaved_obstacle(self._live.unsaved):
                raise CompileLoopError(obstacle)
            applied = await self._apply(offer, apply)
        except CompileLoopError as error:
            self._emit(Message(f"Nothing was changed. {error}", "warning"))
        finally:
            self._accepting = None
        if applied and offer is self.offer:
            self.withdraw()
        self.refresh(asked_for=True)
        self._live.saved()
        return applied

    async def _apply(self, offer: Offer, apply: Callable[[Offer], Awaitable[bool]]) -> bool:
        patch = offer.solution.patch
        unsaved = [path for path in self._live.unsaved if path not in patch.paths]
        try:
            applied = await apply(offer)
        except CompileLoopError as error:
            # Not every editor takes back what it had done before it failed.
            if not (touched := patch.stale_paths(await self._live.read())):
                raise
            self._emit(Message(f"{error} But these files have changed: {', '.join(touched)}.", "error"))
            return False
        if applied and unsaved:
            names = ", ".join(path.rpartition("/")[2] for path in unsaved)
            self._emit(Message(f"Save {names} too: the repair was checked with your unsaved edits there."))
        return applied

    def _examine(self, offer: Offer) -> None:
        now, root, texts = self._live.current, self._live.root, self._live.buffers.texts
        files = {path: Path(os.path.normpath(root / path)) for path in offer.solution.patch.paths}
        open_texts = {
            path: texts[file] for path, file in files.items() if file in texts and path in now.files
        }
        offer.examine(now, [path for path, text in open_texts.items() if not shows(now, path, text)])

    def _tell(self, offer: Offer) -> None:
        if (news := (offer.id, offer.state, offer.headline)) != self._offer_told:
            self._offer_told = news
            self._emit(OfferChanged(offer))
