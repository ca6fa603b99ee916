"""One live project, as the editor sees it: diagnostics, progress, messages and the offer."""

from collections.abc import Callable

from compileloop_lsp.core.report import Category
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
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.scheduler import REPAIR, Job, spawn
from compileloop_lsp.lsp.agreement import ask_for_agreement
from compileloop_lsp.lsp.diagnostics import Publisher
from compileloop_lsp.lsp.editor import Editor, ProgressBar
from compileloop_lsp.lsp.failure import failure_json
from compileloop_lsp.lsp.lines import LinesView
from compileloop_lsp.lsp.offer import OfferForms
from compileloop_lsp.lsp.review import Review
from compileloop_lsp.lsp.steps import Steps
from compileloop_lsp.lsp.tests import TestsView


class ServedProject:
    def __init__(
        self, project: Project, editor: Editor, publisher: Publisher, changed: Callable[[], None]
    ) -> None:
        self.root, self.forms = project.root, OfferForms(project.root, editor.documents)
        self.live = LiveProject(project, editor.documents.buffers, self._show)
        self.tests = TestsView(self.live, editor)
        self.lines = LinesView(self.live, editor)
        self.steps = Steps()
        self.review = Review(self.live, editor, self.forms)
        self._editor, self._publisher, self._changed = editor, publisher, changed
        self._bars: dict[Job, ProgressBar] = {}

    async def aclose(self) -> None:
        await self.live.aclose()
        self._publisher.publish(self.root, [], [], self.live.current)
        self.tests.publish(closed=True)

    def _show(self, update: Update) -> None:
        live, editor = self.live, self._editor
        match update:
            case Message(_, level, Failure() as failure) if editor.can("experimental.compileloop.nextSteps"):
                editor.notify("compileloop/failure", failure_json(failure, level, live, editor.documents))
            case Message(text, level):
                editor.tell(text, level)
            case AgreementNeeded(effects):
                spawn(ask_for_agreement(live, editor, effects))
            case ProblemsChanged():
                hidden = Category.COMPILE if live.project.settings.hide_compile_diagnostics else None
                shown = (problem for problem in live.problems.values() if problem.category is not hidden)
                self._publisher.publish(self.root, shown, live.gaps.shown, live.current)
            case StepChanged(job, step):
                self._show_step(job, step)
            case OfferChanged(offer) if editor.has_own_preview:
                editor.notify("compileloop/offer", self.forms.as_json(offer))
            case OfferChanged(offer):
                self.review.follow(offer)
        self.tests.publish()
        self._changed()

    def _show_step(self, job: Job, step: str | None) -> None:
        if job is REPAIR:
            self.steps.add(step)
        if step is None:
            self._bars.pop(job).end()
            return
        if job not in self._bars:
            title = f"CompileLoop: {'repairing' if job is REPAIR else 'building'}"
            cancel = self.live.repairs.cancel if job is REPAIR else self.live.cancel_builds
            self._bars[job] = ProgressBar(self._editor, title, cancel)
        self._bars[job].show(step)
