"""The forms in which editors get an offer."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lsprotocol import converters, types

from compileloop_lsp.core.diff import readable_diff
from compileloop_lsp.core.patch import FileChange
from compileloop_lsp.core.text import Lines, Span, printable
from compileloop_lsp.engine.offer import Offer
from compileloop_lsp.lsp.documents import Documents, file_at

_ANNOTATION = "compileloop"
_converter = cache(converters.get_converter)  # not at import, where it would delay the start


def review_text(offer: Offer) -> str:
    steps = [f"{step.summary} ({step.proposer})" for step in offer.solution.steps]
    lines = [
        offer.headline,
        *steps,
        *offer.differences,
        *(f"Remains: {problem}" for problem in offer.remaining),
    ]
    header = "".join(f"# {' '.join(line.split())}\n" for line in lines)
    return printable(f"{header}\n{readable_diff(offer.solution.patch)}")


@dataclass(frozen=True)
class OfferForms:
    root: Path
    documents: Documents

    def as_json(self, offer: Offer) -> dict[str, Any]:
        solution, edit = offer.solution, self.workspace_edit(offer, annotation=_ANNOTATION)
        edit.change_annotations = {
            _ANNOTATION: types.ChangeAnnotation(
                label=solution.title, needs_confirmation=True, description=offer.evidence
            )
        }
        return {
            "id": offer.id,
            "state": offer.state,
            "verdict": offer.verdict,
            "skeleton": solution.confidence.is_skeleton,
            "needsTestChanges": offer.needs_test_changes,
            "title": solution.title,
            "steps": [{"proposer": step.proposer, "summary": step.summary} for step in solution.steps],
            "evidence": offer.evidence,
            "protection": offer.protection,
            "differences": list(offer.differences),
            "remaining": offer.remaining,
            "notes": offer.notes,
            "problems": offer.problems,
            "toCheck": offer.to_check,
            "files": [
                {"uri": self._uri(c), "path": c.path, "before": c.before, "after": c.after}
                for c in solution.patch.changes
            ],
            "diff": readable_diff(solution.patch),
            "edit": _converter().unstructure(edit),
            "runDir": offer.record.run_dir if offer.record else None,
        }

    def workspace_edit(self, offer: Offer, *, annotation: str | None = None) -> types.WorkspaceEdit:
        changes: list[types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile] = []
        for change in offer.solution.patch.changes:
            uri, version = self._uri(change), self.documents.version(file_at(self.root, change.path))
            if change.before is None:
                changes.append(types.CreateFile(uri=uri, annotation_id=annotation))
            edits: list[types.TextEdit | types.AnnotatedTextEdit | types.SnippetTextEdit] = [
                types.AnnotatedTextEdit(range=edit.range, new_text=edit.new_text, annotation_id=annotation)
                if annotation
                else edit
                for edit in self._text_edits(change)
            ]
            target = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version)
            changes.append(types.TextDocumentEdit(text_document=target, edits=edits))
        return types.WorkspaceEdit(document_changes=changes)

    def plain_edit(self, offer: Offer) -> types.WorkspaceEdit:
        """For a client that lacks `documentChanges`."""
        changes = offer.solution.patch.changes
        return types.WorkspaceEdit(changes={self._uri(c): self._text_edits(c) for c in changes})

    def first_gap(self, offer: Offer) -> types.Location | None:
        """Where an accepted skeleton first throws."""
        for change in offer.solution.patch.changes if offer.solution.confidence.is_skeleton else ():
            for span in change.changed_spans:
                if (start := change.after.find("throw ", span.start, span.end)) >= 0:
                    where = self.documents.range(Lines(change.after), Span(start, start))
                    return types.Location(self._uri(change), where)
        return None

    def _uri(self, change: FileChange) -> str:
        return self.documents.uri(file_at(self.root, change.path))

    def _text_edits(self, change: FileChange) -> list[types.TextEdit]:
        lines = Lines(change.before or "")
        return [
            types.TextEdit(range=self.documents.range(lines, edit.span), new_text=edit.text)
            for edit in change.edits
        ]
