"""The user's answers to an offer. A client without a preview of its own is shown the diff, and asked."""

from pathlib import Path

from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.offer import Offer, Verdict
from compileloop_lsp.engine.scheduler import spawn
from compileloop_lsp.lsp.apply import apply_in_any_client, apply_in_own_client
from compileloop_lsp.lsp.editor import Editor
from compileloop_lsp.lsp.offer import OfferForms, review_text
from compileloop_lsp.lsp.wording import ACCEPT, UNDO
from compileloop_lsp.system.folders import file_to_show

_ACCEPT, _REJECT, _INCLUDE_TESTS, _UNDO, _KEEP = "Accept", "Reject", "Include Tests", "Undo", "Keep"


class Review:
    def __init__(self, live: LiveProject, editor: Editor, forms: OfferForms) -> None:
        self.shown_as: Path | None = None  # the diff that a client without a preview was shown
        self._live, self._editor, self._forms = live, editor, forms
        self._told: tuple[str, Verdict | None] | None = None  # no verdict if it could not be accepted
        self._open_questions: list[tuple[str, Verdict]] = []  # with the verdict that each leads to expect

    async def accept(self, offer: Offer) -> bool:
        applied = await self._live.repairs.accept(offer, self._apply)
        if offer.state == "verifying":
            self._told = offer.id, None  # ask again once it is ready
        if applied and (gap := self._forms.first_gap(offer)):
            spawn(self._editor.go_to(gap))
        return applied

    async def undo(self, offer: Offer) -> bool:
        return await self._live.repairs.undo(offer, self._apply)

    def follow(self, offer: Offer) -> None:
        """Tell a client without a preview what is new."""
        if offer.closed:
            self.shown_as = self._told = None
            return
        if self.shown_as:
            self._write_diff(offer)  # its heading has the verdict, and the gaps that are known by now
        if offer.state == "stale" and not self._told:
            self.show(offer)
        elif (offer.can_accept or offer.state == "failed") and self._told != (offer.id, offer.verdict):
            if offer.state == "ready" and (offer.id, offer.verdict) in self._open_questions:
                # A question cannot be taken back, and its Accept still holds.
                self._told = offer.id, offer.verdict
                self._editor.tell(offer.headline)
            else:
                self.show(offer, opens_diff=self._told != (offer.id, "checked"))

    def show(self, offer: Offer, *, opens_diff: bool = True) -> None:
        self._told = offer.id, offer.verdict if offer.can_accept or offer.accepted else None
        spawn(self._ask(offer, self._write_diff(offer), opens_diff))

    async def _apply(self, offer: Offer) -> bool:
        apply = apply_in_own_client if self._editor.has_own_preview else apply_in_any_client
        return await apply(self._editor, self._forms, offer)

    def _write_diff(self, offer: Offer) -> Path:
        self.shown_as = file_to_show(self._live.root, f"repair-{offer.id}.diff", review_text(offer))
        return self.shown_as

    async def _ask(self, offer: Offer, diff: Path, opens_diff: bool) -> None:
        verdict = offer.expected_verdict
        self._open_questions.append((offer.id, verdict))
        try:
            is_shown = not opens_diff or await self._editor.show_file(diff)
            question = offer.headline + ("" if is_shown else f" The diff is in {diff}.")
            if offer.can_accept:
                await self._ask_to_accept(offer, question, verdict)
            elif offer.state in ("accepted", "failed"):
                await self._ask_to_undo(offer, question)
            elif not offer.closed:
                self._told = offer.id, None
                self._editor.tell(offer.obstacle or offer.headline, "warning")
        finally:
            self._open_questions.remove((offer.id, verdict))

    async def _ask_to_accept(self, offer: Offer, question: str, expected: Verdict) -> None:
        answer = await self._editor.ask(
            question,
            _ACCEPT,
            _REJECT,
            *[_INCLUDE_TESTS] * offer.needs_test_changes,
            otherwise=f'To accept, use the code action "{ACCEPT}".',
        )
        is_as_good = offer.expected_verdict in (expected, "verified")
        is_pending = not offer.closed and not offer.accepted
        if answer == _ACCEPT and offer.can_accept and not is_as_good:
            self._editor.tell(f"Nothing was changed. The repair is now {offer.expected_verdict}.", "warning")
        elif answer == _ACCEPT:
            await self.accept(offer)
        elif answer == _REJECT and is_pending:
            self._live.repairs.reject(offer)
        elif answer == _INCLUDE_TESTS and is_pending:
            self._live.repairs.include_tests(offer)

    async def _ask_to_undo(self, offer: Offer, question: str) -> None:
        otherwise = f'To take it back, use the code action "{UNDO}".'
        answer = await self._editor.ask(question, _UNDO, _KEEP, otherwise=otherwise)
        if answer == _UNDO:
            await self.undo(offer)
        elif answer == _KEEP and not offer.closed:
            self._live.repairs.reject(offer)
