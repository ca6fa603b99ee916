"""One live project, as the editor sees it: diagnostics, progress, messages and the offer."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from compileloop_lsp.core.report import Category
from compileloop_lsp.core.text import printable
from compileloop_lsp.engine.events import (
    AgreementNeeded,
    Failure,
    Message,
    OfferChanged,
    ProblemsChanged,
    StepChanged,
    Update,
)
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.offer import Offer, Verdict
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.scheduler import REPAIR, Job, spawn
from compileloop_lsp.lsp.agreement import ask_for_agreement
from compileloop_lsp.lsp.apply import apply_in_any_client, apply_in_own_client
from compileloop_lsp.lsp.diagnostics import Publisher
from compileloop_lsp.lsp.documents import uri_of
from compileloop_lsp.lsp.editor import Editor, ProgressBar
from compileloop_lsp.lsp.failure import failure_json
from compileloop_lsp.lsp.offer import OfferForms, review_text
from compileloop_lsp.lsp.tests import TestsView
from compileloop_lsp.system.folders import file_to_show

_ACCEPT, _REJECT, _INCLUDE_TESTS = "Accept", "Reject", "Include Tests"


class ServedProject:
    def __init__(
        self, project: Project, editor: Editor, publisher: Publisher, changed: Callable[[], None]
    ) -> None:
        self.root, self.forms = project.root, OfferForms(project.root, editor.documents)
        self.live = LiveProject(project, editor.documents.buffers, self._show)
        self.tests = TestsView(self.live, editor)
        self.shown_as: Path | None = None  # the diff that a client without a preview was shown
        self._editor, self._publisher, self._changed = editor, publisher, changed
        self._bars: dict[Job, ProgressBar] = {}
        self._reviewed: tuple[str, Verdict | None] | None = None

    def review(self, offer: Offer) -> None:
        """For a client without a preview of its own: show the diff and ask."""
        self._reviewed = offer.id, offer.verdict if offer.state == "ready" else None
        spawn(self._ask(offer))

    async def accept(self, offer: Offer) -> bool:
        apply = apply_in_own_client if self._editor.has_own_preview else apply_in_any_client
        applied = await self.live.repairs.accept(offer, partial(apply, self._editor, self.forms))
        if offer.state == "verifying":
            self._reviewed = offer.id, None  # ask again once it is ready
        if applied and (gap := self.forms.first_gap(offer)):
            spawn(self._editor.go_to(gap))
        return applied

    async def aclose(self) -> None:
        await self.live.aclose()
        self._publisher.publish(self.root, [], self.live.current)
        self.tests.publish(closed=True)

    def _show(self, update: Update) -> None:
        live, editor = self.live, self._editor
        match update:
            case Message(_, level, _, Failure() as failure) if editor.can(
                "experimental.compileloop.nextSteps"
            ):
                editor.notify("compileloop/failure", failure_json(failure, level, live, editor.documents))
            case Message(text, model_may_help=True) if editor.can("experimental.compileloop.models"):
                editor.notify("compileloop/noRepair", {"uri": uri_of(self.root), "message": printable(text)})
            case Message(text, level):
                editor.tell(text, level)
            case AgreementNeeded(effects):
                spawn(ask_for_agreement(live, editor, effects))
            case ProblemsChanged():
                hidden = Category.COMPILE if live.project.settings.hide_compile_diagnostics else None
                shown = (problem for problem in live.problems.values() if problem.category is not hidden)
                self._publisher.publish(self.root, shown, live.current)
            case StepChanged(job, None):
                self._bars.pop(job).end()
            case StepChanged(job, str(step)):
                if job not in self._bars:
                    title = f"CompileLoop: {'repairing' if job is REPAIR else 'building'}"
                    cancel = live.repairs.cancel if job is REPAIR else live.cancel_builds
                    self._bars[job] = ProgressBar(editor, title, cancel)
                self._bars[job].show(step)
            case OfferChanged(offer) if editor.has_own_preview:
                editor.notify("compileloop/offer", self.forms.as_json(offer))
            case OfferChanged(offer) if offer.closed:
                self.shown_as = self._reviewed = None
            case OfferChanged(offer):
                is_news = offer.state == "ready" and self._reviewed != (offer.id, offer.verdict)
                if is_news or (offer.state == "stale" and not self._reviewed):
                    self.review(offer)
        self.tests.publish()
        self._changed()

    async def _ask(self, offer: Offer) -> None:
        file = self.shown_as = file_to_show(self.root, f"repair-{offer.id}.diff", review_text(offer))
        shown, verdict = await self._editor.show_file(file), offer.verdict
        if offer.state != "ready":
            if not offer.closed:
                self._editor.tell(offer.obstacle or offer.headline, "warning")
            return
        answer = await self._editor.ask(
            offer.headline + ("" if shown else f" The diff is in {file}."),
            _ACCEPT,
            _REJECT,
            *[_INCLUDE_TESTS] * offer.needs_test_changes,
            otherwise='To accept, use the code action "Accept CompileLoop repair".',
        )
        if answer == _ACCEPT and offer.state == "ready" and offer.verdict != verdict:
            self._editor.tell(f"Nothing was changed. The repair is now {offer.verdict}.", "warning")
        elif answer == _ACCEPT:
            await self.accept(offer)
        elif answer == _REJECT and not offer.closed:
            self.live.repairs.reject(offer)
        elif answer == _INCLUDE_TESTS and not offer.closed:
            self.live.repairs.include_tests(offer)
