"""The forms in which editors get an offer."""

from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lsprotocol import converters, types

from compileloop_lsp.core.diff import readable_diff
from compileloop_lsp.core.patch import FileChange, Operation
from compileloop_lsp.core.paths import short_place
from compileloop_lsp.core.text import Lines, Span, printable
from compileloop_lsp.engine.offer import Offer
from compileloop_lsp.lsp.documents import Documents, file_at

_ANNOTATION = "compileloop"
_Change = types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile
_ORDER = (Operation.CHANGE, Operation.MOVE, Operation.CREATE, Operation.DELETE)
_converter = cache(converters.get_converter)  # not at import, where it would delay the start


def review_text(offer: Offer) -> str:
    steps = [f"{step.summary} ({step.proposer})" for step in offer.solution.steps]
    lines = [
        offer.summary,
        *offer.failures[1:],
        *offer.notes,
        *steps,
        *([f"Reason: {offer.reason}"] if offer.reason else []),
        *(f"Undecided: {choice}" for choice in offer.undecided),
        *offer.differences,
        *_gaps(offer),
        *(f"Remains: {problem}" for problem in _remaining(offer)),
    ]
    header = "".join(f"# {' '.join(line.split())}\n" for line in lines)
    return printable(f"{header}\n{readable_diff(offer.solution.patch)}")


def _remaining(offer: Offer) -> list[str]:
    return [] if offer.failures else offer.remaining  # which say it already


def _gaps(offer: Offer) -> list[str]:
    found = offer.gaps.found if offer.gaps else ()
    return [f"{short_place(gap.path, gap.line)}: {gap.message}" for gap in found]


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
            "kind": offer.request.kind,
            "state": offer.state,
            "verdict": offer.verdict,
            "canAccept": offer.can_accept,
            "skeleton": solution.confidence.is_skeleton,
            "guess": solution.confidence.is_guess,
            "needsTestChanges": offer.needs_test_changes,
            "title": solution.title,
            "steps": [{"proposer": step.proposer, "summary": step.summary} for step in solution.steps],
            "evidence": offer.evidence,
            "protection": offer.protection,
            "differences": list(offer.differences),
            "remaining": _remaining(offer),
            "failures": offer.failures,
            "notes": [*offer.notes, *(offer.gaps.notes if offer.gaps else ())],
            "problems": offer.problems,
            "reason": offer.reason,
            "undecided": offer.undecided,
            "gaps": _gaps(offer),
            "toCheck": offer.to_check,
            "files": [self._file_json(file) for file in solution.patch.files],
            "diff": readable_diff(solution.patch),
            "edit": _converter().unstructure(edit),
            "runDir": offer.record.run_dir if offer.record else None,
        }

    def as_json_with_bytes(self, offer: Offer) -> dict[str, Any]:
        """A file that comes or goes is written and compared as bytes, so that no editor guesses its encoding."""
        form, patch, base = self.as_json(offer), offer.solution.patch, offer.solution.base
        result = patch.apply(base)
        for entry, file in zip(form["files"], patch.files, strict=True):
            if file.operation in (Operation.MOVE, Operation.DELETE):
                entry["beforeBytes"] = b64encode(base.files[file.old_path].read()).decode()
            if file.operation in (Operation.MOVE, Operation.CREATE):
                entry["afterBytes"] = b64encode(result.files[file.path].read()).decode()
        return form

    def workspace_edit(self, offer: Offer, *, annotation: str | None = None) -> types.WorkspaceEdit:
        """Edits of open texts come first, since a client may refuse those and then stops. Deletions come last."""
        by_operation: dict[Operation, list[_Change]] = {operation: [] for operation in _ORDER}
        for file in offer.solution.patch.files:
            by_operation[file.operation] += self._steps(file, annotation)
        return types.WorkspaceEdit(document_changes=[step for own in by_operation.values() for step in own])

    def plain_edit(self, offer: Offer) -> types.WorkspaceEdit:
        """For a client that lacks `documentChanges`."""
        changes = offer.solution.patch.changes
        return types.WorkspaceEdit(changes={self._uri(c.path): self._text_edits(c) for c in changes})

    def first_gap(self, offer: Offer) -> types.Location | None:
        """Where an accepted skeleton first throws."""
        for change in offer.solution.patch.files if offer.solution.confidence.is_skeleton else ():
            for span in change.changed_spans:
                if (start := change.after.find("throw ", span.start, span.end)) >= 0:
                    where = self.documents.range(Lines(change.after), Span(start, start))
                    return types.Location(self._uri(change.path), where)
        return None

    def _file_json(self, file: FileChange) -> dict[str, Any]:
        origin = {"oldUri": self._uri(file.origin), "oldPath": file.origin} if file.origin else {}
        after = None if file.is_deletion else file.after
        return {
            "uri": self._uri(file.path),
            "path": file.path,
            "before": file.before,
            "after": after,
            **origin,
        }

    def _steps(self, file: FileChange, annotation: str | None) -> list[_Change]:
        uri, old_uri = self._uri(file.path), self._uri(file.old_path)
        if file.is_deletion:
            return [types.DeleteFile(uri=uri, annotation_id=annotation)]
        edits: list[types.TextEdit | types.AnnotatedTextEdit | types.SnippetTextEdit] = [
            types.AnnotatedTextEdit(range=edit.range, new_text=edit.new_text, annotation_id=annotation)
            if annotation
            else edit
            for edit in self._text_edits(file)
        ]
        version = self.documents.version(file_at(self.root, file.old_path))
        target = types.OptionalVersionedTextDocumentIdentifier(uri=old_uri, version=version)
        steps: list[_Change] = [types.TextDocumentEdit(text_document=target, edits=edits)] if edits else []
        if file.origin:
            steps.append(types.RenameFile(old_uri=old_uri, new_uri=uri, annotation_id=annotation))
        elif file.before is None:
            steps.insert(0, types.CreateFile(uri=uri, annotation_id=annotation))
        return steps

    def _uri(self, path: str) -> str:
        return self.documents.uri(file_at(self.root, path))

    def _text_edits(self, change: FileChange) -> list[types.TextEdit]:
        lines = Lines(change.before or "")
        return [
            types.TextEdit(range=self.documents.range(lines, edit.span), new_text=edit.text)
            for edit in change.edits
        ]
