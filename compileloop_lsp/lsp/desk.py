"""A project's pending offer: shown, kept fresh, and applied only when the user accepts it."""

import re
from collections.abc import Callable

from lsprotocol import types

from compileloop_lsp.core.buffers import shows
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.outcome import Solution
from compileloop_lsp.lsp.builds import Builds
from compileloop_lsp.lsp.documents import file_at
from compileloop_lsp.lsp.editor import Editor
from compileloop_lsp.lsp.offer import Offer
from compileloop_lsp.lsp.session import Session
from compileloop_lsp.lsp.tasks import spawn
from compileloop_lsp.system.folders import file_to_show

_ACCEPT, _REJECT = "Accept", "Reject"
# Any other file might be read by the build.
_BYSTANDER = re.compile(r"\.(md|adoc|log|db|class|iml|classpath|project|prefs)$|(^|/)\.vscode/")


class Desk:
    def __init__(self, session: Session, builds: Builds, editor: Editor, changed: Callable[[], None]) -> None:
        self.offer: Offer | None = None
        self._session, self._editor, self._changed = session, editor, changed
        self._builds = builds
        self._applying = False

    def present(self, offer: Offer) -> None:
        if self.offer and self.offer.id != offer.id:
            self.close()
        self.offer = offer
        self._examine(offer)
        self._send(offer)
        if offer.repair and not self._editor.has_own_preview:
            self.review()

    def review(self) -> None:
        """For a client without a preview of its own: show the diff and ask."""
        if self.offer:
            spawn(self._ask(self.offer))

    def refresh(self) -> None:
        """After an edit. Undoing it makes a stale offer fresh again."""
        if (offer := self.offer) and offer.repair and not self._applying:
            before = offer.notes
            self._examine(offer)
            if offer.notes != before:
                self._send(offer)

    def close(self) -> None:
        if offer := self.offer:
            self.offer, offer.closed = None, True
            self._send(offer)

    async def accept(self, offer: Offer) -> bool:
        """The only way to an edit. Called for the user's Accept, and for nothing else."""
        if self._applying:
            return False
        self._applying = True
        try:
            refusal = await self._apply(offer)
        except CompileLoopError as error:
            refusal = str(error)
        finally:
            self._applying = False
        if refusal is not None:
            if refusal:
                self._editor.warn(f"Nothing was changed. {refusal}")
            self.refresh()
            return False
        if self.offer is offer:
            self.close()
        self._builds.soon()
        return True

    def later_edits(self, solution: Solution) -> tuple[str, ...]:
        """The files of the affected modules that are no longer as the verifying build saw them."""
        session = self._session
        layout = session.layout
        affected = [None, *layout.affected_by(solution.patch.paths)]
        return tuple(
            path
            for path in session.current.paths_differing_from(solution.base)
            if (session.project.is_input(path, layout) or not _BYSTANDER.search(path))
            and (not path.endswith(layout.source_suffix) or layout.module_of(path) in affected)
        )

    async def _apply(self, offer: Offer) -> str | None:
        """None once it is applied; else the reason, which is empty if the editor has told the user."""
        await self._session.read()
        # No await from here to the request, so that nothing can be typed between the comparison and the edit.
        if offer is not self.offer:
            return "That repair is no longer on offer."
        self._examine(offer)
        if offer.state != "ready":
            self._send(offer)
            return offer.stale_because or "The repair is not verified yet."
        documents = self._editor.documents
        if self._editor.has_own_preview:
            answer = await self._editor.request("compileloop/apply", offer.as_json(documents))
            return None if getattr(answer, "applied", None) is True else ""
        if not set(offer.later_edits) <= set(offer.later_edits_told):
            self.review()  # the user accepted a claim that no longer holds, so ask again
            return ""
        for change in offer.solution.patch.changes:
            document = documents.get(file_at(offer.root, change.path))
            if document and document.text.count("\ufffd") != (change.before or "").count("\ufffd"):
                return f"The editor cannot read all of {change.path}. Reopen it in its own encoding."
        versioned = self._editor.can("workspace.workspace_edit.document_changes")
        operations = self._editor.can("workspace.workspace_edit.resource_operations") or ()
        creates = any(change.before is None for change in offer.solution.patch.changes)
        if not self._editor.can("workspace.apply_edit") or (
            creates and not (versioned and "create" in operations)
        ):
            assert offer.record
            patch = offer.record.patch_file or offer.record.partial_patch_file
            return f"This editor cannot make the edit. Save your files and run `git apply` on {patch}."
        edit = offer.workspace_edit(documents) if versioned else offer.plain_edit(documents)
        params = types.ApplyWorkspaceEditParams(edit=edit, label="CompileLoop repair")
        result = await self._editor.request(types.WORKSPACE_APPLY_EDIT, params)
        if result and result.applied:
            return None
        return f"The editor refused the edit: {(result and result.failure_reason) or 'it gave no reason'}."

    async def _ask(self, offer: Offer) -> None:
        file = offer.shown_as = file_to_show(offer.root, f"repair-{offer.id}.diff", offer.review_text())
        shown = await self._editor.show_file(file)
        if offer.state != "ready":
            if not offer.closed:
                self._editor.warn(offer.stale_because or offer.headline)
            return
        offer.later_edits_told = offer.later_edits
        answer = await self._editor.ask(
            offer.headline + ("" if shown else f" The diff is in {file}."),
            _ACCEPT,
            _REJECT,
            otherwise='To accept, use the code action "Accept CompileLoop repair".',
        )
        if answer == _ACCEPT:
            await self.accept(offer)
        elif answer == _REJECT and self.offer is offer:
            self.close()

    def _examine(self, offer: Offer) -> None:
        now, patch = self._session.current, offer.solution.patch
        offer.stale_because = None
        offer.later_edits = self.later_edits(offer.solution)
        for change in patch.changes:
            name = change.path.rpartition("/")[2]
            document = self._editor.documents.get(file_at(offer.root, change.path))
            if now.files.get(change.path) != offer.solution.base.files.get(change.path):
                offer.stale_because = (
                    f"The repair is stale: {name} has changed since it was made. Repair again."
                )
            elif document and change.before is not None and not shows(now, change.path, document.text):
                offer.stale_because = (
                    f"The repair is stale: {name} has changed on disk. Reload it in the editor."
                )

    def _send(self, offer: Offer) -> None:
        if self._editor.has_own_preview:
            self._editor.notify("compileloop/offer", offer.as_json(self._editor.documents))
        self._changed()
