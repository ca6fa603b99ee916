"""A repair that waits for the user's answer, and the forms in which editors get it."""

import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from lsprotocol import converters, types

from compileloop_lsp.core.diff import readable_diff
from compileloop_lsp.core.outcome import Repair, RepairStatus, Solution
from compileloop_lsp.core.patch import FileChange
from compileloop_lsp.core.text import Lines, printable
from compileloop_lsp.lsp.documents import Documents, file_at
from compileloop_lsp.project.request import Request
from compileloop_lsp.runs.records import RepairResult

_ANNOTATION = "compileloop"
_CONVERTER = converters.get_converter()


@dataclass
class Offer:
    root: Path
    solution: Solution
    request: Request
    # Both are None while the real build still runs.
    repair: Repair | None = None
    record: RepairResult | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    made: float = field(default_factory=time.monotonic)
    stale_because: str | None = None
    later_edits: tuple[str, ...] = ()  # files that the user changed after the verifying build
    later_edits_told: tuple[str, ...] = ()
    shown_as: Path | None = None  # the diff that a client without a preview was shown
    closed: bool = False

    @property
    def state(self) -> Literal["verifying", "ready", "stale", "closed"]:
        if self.closed:
            return "closed"
        return "verifying" if not self.repair else "stale" if self.stale_because else "ready"

    @property
    def verdict(self) -> Literal["verified", "partial", "unverified"]:
        if not self.repair:
            return "unverified"
        return "verified" if self.repair.status is RepairStatus.VERIFIED_CANDIDATE else "partial"

    @property
    def evidence(self) -> str:
        return self.repair.evidence.summary if self.repair and self.repair.evidence else "Not yet verified"

    @property
    def remaining(self) -> list[str]:
        report = self.repair.report if self.repair else None
        return [report.describe(error) for error in report.errors] if report else []

    @property
    def notes(self) -> list[str]:
        notes = [self.stale_because] if self.stale_because else []
        if self.later_edits and not self.stale_because:
            names = ", ".join(path.rpartition("/")[2] for path in self.later_edits[:5])
            more = " and others" if len(self.later_edits) > 5 else ""
            notes.append(
                f"{'Verified' if self.verdict == 'verified' else 'Checked'} before your later edits to {names}{more}."
            )
        return notes + (self.record.notes if self.record else [])

    @property
    def headline(self) -> str:
        """What it is and how far it is proven, for a prompt."""
        kind = {"verified": "Verified repair", "partial": "Partial repair", "unverified": "Unverified repair"}
        return " ".join(
            [f"{kind[self.verdict]}: {self.solution.title.rstrip('.')}.", f"{self.evidence}.", *self.notes]
        )

    def review_text(self) -> str:
        steps = [f"{step.summary} ({step.proposer})" for step in self.solution.steps]
        lines = [self.headline, *steps, *(f"Remains: {problem}" for problem in self.remaining)]
        header = "".join(f"# {' '.join(line.split())}\n" for line in lines)
        return printable(f"{header}\n{readable_diff(self.solution.patch)}")

    def as_json(self, documents: Documents) -> dict[str, Any]:
        edit = self.workspace_edit(documents, annotation=_ANNOTATION)
        edit.change_annotations = {
            _ANNOTATION: types.ChangeAnnotation(
                label=self.solution.title, needs_confirmation=True, description=self.evidence
            )
        }
        return {
            "id": self.id,
            "state": self.state,
            "verdict": self.verdict,
            "title": self.solution.title,
            "steps": [{"proposer": step.proposer, "summary": step.summary} for step in self.solution.steps],
            "evidence": self.evidence,
            "remaining": self.remaining,
            "notes": self.notes,
            "files": [
                {"uri": self._uri(c, documents), "path": c.path, "before": c.before, "after": c.after}
                for c in self.solution.patch.changes
            ],
            "diff": readable_diff(self.solution.patch),
            "edit": _CONVERTER.unstructure(edit),
            "runDir": self.record.run_dir if self.record else None,
        }

    def workspace_edit(self, documents: Documents, *, annotation: str | None = None) -> types.WorkspaceEdit:
        changes: list[types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile] = []
        for change in self.solution.patch.changes:
            uri, document = self._uri(change, documents), documents.get(file_at(self.root, change.path))
            if change.before is None:
                changes.append(types.CreateFile(uri=uri, annotation_id=annotation))
            edits: list[types.TextEdit | types.AnnotatedTextEdit | types.SnippetTextEdit] = [
                types.AnnotatedTextEdit(range=edit.range, new_text=edit.new_text, annotation_id=annotation)
                if annotation
                else edit
                for edit in _text_edits(change, documents)
            ]
            target = types.OptionalVersionedTextDocumentIdentifier(
                uri=uri, version=document.version if document else None
            )
            changes.append(types.TextDocumentEdit(text_document=target, edits=edits))
        return types.WorkspaceEdit(document_changes=changes)

    def plain_edit(self, documents: Documents) -> types.WorkspaceEdit:
        """For a client that lacks `documentChanges`."""
        changes = self.solution.patch.changes
        return types.WorkspaceEdit(
            changes={self._uri(c, documents): _text_edits(c, documents) for c in changes}
        )

    def _uri(self, change: FileChange, documents: Documents) -> str:
        return documents.uri(file_at(self.root, change.path))


def _text_edits(change: FileChange, documents: Documents) -> list[types.TextEdit]:
    lines = Lines(change.before or "")
    return [
        types.TextEdit(range=documents.range(lines, edit.span), new_text=edit.text) for edit in change.edits
    ]
