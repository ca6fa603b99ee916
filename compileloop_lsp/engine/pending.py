"""The one offer of a project: it is kept true, and applied only when the user accepts it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.outcome import Event, Listener, Repair, RepairStatus, Verifying
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.edit import Apply, examine, make_edit
from compileloop_lsp.engine.events import Message, OfferChanged
from compileloop_lsp.engine.offer import NOT_VERIFIED_SINCE, Offer, changes_since
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.session import Session
from compileloop_lsp.runs.records import RepairResult

_Verify = Callable[[RepairRequest, Listener], Awaitable[Repair]]


class PendingOffer:
    def __init__(self, live: Session, pause: float) -> None:
        self._pause = pause
        self.offer: Offer | None = None
        self._live, self._project, self._scheduler, self._emit = live, live.project, live.scheduler, live.emit
        self._offer_told: tuple[object, ...] = ()
        self._editing: asyncio.Future[bool] | None = None  # an acceptance, or its undoing
        self._applying: Offer | None = None
        self._seen_applied: Offer | None = None
        self._has_accepted = False  # an offer of the last repair

    async def accept(self, offer: Offer, apply: Apply) -> bool:
        """The only way to an edit. `apply` has the editor make it. A second press shares the first one's result."""
        self._editing = self._editing or asyncio.ensure_future(self._accept(offer, apply))
        return await asyncio.shield(self._editing)

    async def undo(self, offer: Offer, apply: Apply) -> bool:
        """Of an offer that was accepted before its verdict. `apply` gets one whose patch takes it back."""
        self._editing = self._editing or asyncio.ensure_future(self._undo(offer, apply))
        return await asyncio.shield(self._editing)

    def withdraw(self) -> None:
        if offer := self.offer:
            self.offer, offer.closed = None, True
            self._scheduler.cancel(jobs.VERIFY_AGAIN)
            self.tell(offer)

    def refresh(self, *, asked_for: bool = False) -> None:
        """After an edit or a check: withdraw the offer, or have it verified again, if need be."""
        live, offer = self._live, self.offer
        if not offer or self._editing:
            return
        examine(offer, self._live)
        if offer.accepted:
            self._follow_accepted(offer)
        elif (found := live.findings) and offer.is_needless(found):
            self._emit(Message(f"Withdrawn, because the problem has gone: {offer.solution.title}", "log"))
            self.withdraw()
        else:
            self._verify_if_changed(offer, asked_for=asked_for)
        self.tell(offer)

    def tell(self, offer: Offer) -> None:
        """If there is news of it."""
        undo = offer.undo_obstacle if offer.accepted else None
        if (news := (offer.id, offer.state, offer.headline, undo)) != self._offer_told:
            self._offer_told = news
            self._emit(OfferChanged(offer))

    def _present(self, offer: Offer) -> None:
        if (shown := self.offer) and shown.solution.patch == offer.solution.patch:
            # It stays the same offer, so that an open preview or question just turns verified.
            vars(shown).update(vars(replace(offer, id=shown.id, made=shown.made, gaps=shown.gaps)))
            offer = shown
        else:
            self.withdraw()
        self.offer, offer.closed = offer, False
        self.refresh(asked_for=True)
        if offer.closed:
            self._emit(Message("The problem went away while it was being repaired."))

    def _drop_unverified(self) -> None:
        """No build is coming for it."""
        if not (offer := self.offer) or offer.repair or offer.failures:
            return
        if offer.accepted:
            self._emit(Message("The repair stays in your files. It was checked, and is not verified."))
        self.withdraw()

    def _is_accepted(self) -> bool:
        """Or about to be: the editor is making the edit."""
        return bool(self.offer and (self.offer.accepted or self.offer is self._applying))

    async def _concludes_accepted(self, repair: Repair, record: RepairResult | None) -> bool:
        """Gives its verdict to an offer that was accepted before, if there is one."""
        while self._editing:
            await asyncio.wait([self._editing])
        if not (offer := self.offer) or not offer.accepted:
            return False
        offer.conclude(repair, record, self._project.tools.finder)
        if offer.failures:
            self.tell(offer)
            return True
        assert repair.report
        edited = changes_since(repair.report.snapshot, repair.report, self._live.current)
        since = f" That is as you accepted it: {edited} changed since." if edited else ""
        self.offer, offer.closed = None, True
        self.tell(offer)
        self._emit(Message(offer.summary + since))
        return True

    def _follow_accepted(self, offer: Offer) -> None:
        """The editor may tell of its edit only after it has answered, so first the patch must be seen there."""
        if self._has_other_build_files(offer):  # only a build can check those, and it would wait for this one
            self._drop_unverified()
            self._scheduler.cancel(jobs.REPAIR)
        elif offer.solution.patch.stale_paths(self._live.current):
            self._seen_applied = offer
        elif self._seen_applied is offer:
            self._emit(Message(f"You have taken back the repair: {offer.solution.title}", "log"))
            self._end_accepted()

    def _has_other_build_files(self, offer: Offer) -> bool:
        solution = offer.solution
        edited = set(self._live.disk.paths_differing_from(solution.base)).difference(solution.patch.paths)
        return not offer.failures and any(file_name(p) in self._project.tools.build_files for p in edited)

    def _end_accepted(self) -> None:
        self.withdraw()
        self._scheduler.cancel(jobs.REPAIR)

    def _verify_if_changed(self, offer: Offer, *, asked_for: bool) -> None:
        now, scheduler = self._live.current, self._scheduler
        if offer.check and not offer.repair and offer.changed and not offer.conflict:
            scheduler.cancel(jobs.REPAIR)  # its build is of a text that is gone
        is_due = offer.changed if offer.repair else not scheduler.is_active(jobs.REPAIR)
        is_settled = offer.setback and offer.given_up_on == now.id and not asked_for
        if offer.conflict or not is_due:
            scheduler.cancel(jobs.VERIFY_AGAIN)
        elif offer.request.upgrade:  # its verdict takes builds on two JDKs, which only a new run makes
            offer.give_up(now, "it has not been verified since. Upgrade again.")
        elif not is_settled and not scheduler.is_active(jobs.VERIFY_AGAIN, now.id):
            # Its first verdict is owed in any build mode. Still, nobody has asked to run what was typed since.
            if asked_for or not offer.repair or self._project.tests_unasked:
                verify = self._project.verify_again if asked_for else self._project.verify_again_unasked
                work = partial(self._verify_again, offer, verify)
                scheduler.start(jobs.VERIFY_AGAIN, work, after=self._pause, about=now.id)
            else:
                scheduler.cancel(jobs.VERIFY_AGAIN)
                offer.give_up(now, NOT_VERIFIED_SINCE)

    async def _verify_again(self, offer: Offer, verify: _Verify) -> None:
        live = self._live
        now = offer.solution.base if offer.accepted else live.current
        found = offer.request.findings if offer.accepted else live.findings
        request = offer.request.moved_to(now, found)
        if found and offer.has_new_errors(found):
            offer.give_up(now, "there are new compile errors. It is verified again once they are fixed.")
        elif repair := await self._new_verdict(offer, request, verify):
            self._take_new_verdict(offer, repair, request)
        else:
            return
        with suppress(CompileLoopError):  # `read` has told the user
            if (await live.read()).id == now.id and offer.state == "verifying":  # a jar changed meanwhile
                offer.give_up(now, NOT_VERIFIED_SINCE)
                self.tell(offer)

    async def _new_verdict(self, offer: Offer, request: RepairRequest, verify: _Verify) -> Repair | None:
        """None if the offer was accepted meanwhile, as it can be once it is checked on the new text."""
        as_it_was = offer.solution, offer.repair, offer.request, offer.check, offer.unchecked

        def listen(event: Event) -> None:
            if not isinstance(event, Verifying) or self._is_accepted():
                return
            offer.setback = None
            if event.check or not offer.repair:
                offer.solution, offer.repair, offer.request = event.solution, None, request
                offer.check, offer.unchecked = event.check, event.unchecked
                examine(offer, self._live)
            self.tell(offer)

        def restore() -> None:
            """So that undoing the edit makes it good again."""
            if not offer.accepted and offer is not self._applying:
                offer.solution, offer.repair, offer.request, offer.check, offer.unchecked = as_it_was
                examine(offer, self._live)

        again = replace(request, again=offer.solution, is_accepted=self._is_accepted)
        try:
            repair = await verify(again, listen)
            if await self._concludes_accepted(repair, offer.record):
                return None
        except asyncio.CancelledError:
            restore()
            self.tell(offer)
            raise
        restore()
        return repair

    def _take_new_verdict(self, offer: Offer, repair: Repair, request: RepairRequest) -> None:
        assert request.snapshot
        if repair.solution:
            offer.solution, offer.repair, offer.request = repair.solution, repair, request
            offer.setback = None
        elif repair.status is RepairStatus.ALREADY_PASSING:
            self.withdraw()
        elif offer.changed:
            offer.give_up(request.snapshot, repair.message)
        else:
            self._emit(Message(f"Withdrawn, because {repair.message}", "warning"))
            self.withdraw()

    async def _accept(self, offer: Offer, apply: Apply) -> bool:
        applied = False
        try:
            await self._live.read()
            # No await from here to the editor, so that nothing can be typed between the comparison and the edit.
            examine(offer, self._live)
            if offer is not self.offer:
                raise CompileLoopError("That repair is no longer on offer.")
            if obstacle := offer.obstacle or offer.unsaved_obstacle(self._live.unsaved):
                raise CompileLoopError(obstacle)
            self._applying = offer
            applied = await make_edit(offer, apply, self._live)
        except CompileLoopError as error:
            self._emit(Message(f"Nothing was changed. {error}", "warning"))
        finally:
            self._editing = self._applying = None
        if applied:
            offer.accepted = self._has_accepted = True
        if applied and offer is self.offer and offer.repair:
            self.withdraw()
        elif applied and offer is self.offer and offer.solution.confidence.is_skeleton:
            self._end_accepted()  # it is there to be replaced, so its build would tell nothing
        elif applied and offer.solution.dependencies:
            self._live.got_a_dependency()
        self.refresh(asked_for=True)
        self._live.saved()
        return applied

    async def _undo(self, offer: Offer, apply: Apply) -> bool:
        applied = False
        try:
            await self._live.read()
            outdated = examine(offer, self._live)
            obstacle = offer.undo_obstacle or outdated
            if obstacle := obstacle or offer.reversed.unsaved_obstacle(self._live.unsaved):
                raise CompileLoopError(obstacle)
            applied = await make_edit(offer.reversed, apply, self._live)
        except CompileLoopError as error:
            self._emit(Message(f"Nothing was changed. {error}", "warning"))
        finally:
            self._editing = None
        if applied and offer is self.offer:
            self._end_accepted()
        self.refresh()
        self._live.saved()
        return applied
