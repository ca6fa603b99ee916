"""Has the editor make an accepted repair: all of it, or none."""

import os
from typing import NoReturn

from lsprotocol import types

from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.patch import Operation
from compileloop_lsp.engine.offer import Offer
from compileloop_lsp.lsp.documents import file_at
from compileloop_lsp.lsp.editor import Editor
from compileloop_lsp.lsp.offer import OfferForms

_RESOURCE_OPERATIONS = {Operation.CREATE: "create", Operation.MOVE: "rename", Operation.DELETE: "delete"}


async def apply_in_own_client(editor: Editor, forms: OfferForms, offer: Offer) -> bool:
    """The client tells the user itself if it refuses."""
    if editor.can("experimental.compileloop.fileOperations"):
        form = forms.as_json_with_bytes(offer)
    else:
        _require(offer, {Operation.CHANGE, Operation.CREATE})
        form = forms.as_json(offer)
    answer = await editor.request("compileloop/apply", form)
    return getattr(answer, "applied", None) is True


async def apply_in_any_client(editor: Editor, forms: OfferForms, offer: Offer) -> bool:
    if not editor.can("workspace.apply_edit"):
        _leave_to_git(offer, "This editor cannot make the edit.")
    versioned = editor.can("workspace.workspace_edit.document_changes")
    declared = (versioned and editor.can("workspace.workspace_edit.resource_operations")) or ()
    _require(
        offer, {Operation.CHANGE, *(own for own, name in _RESOURCE_OPERATIONS.items() if name in declared)}
    )
    _check_texts(editor, forms, offer)
    _check_places(forms, offer)
    edit = forms.workspace_edit(offer) if versioned else forms.plain_edit(offer)
    params = types.ApplyWorkspaceEditParams(edit=edit, label="CompileLoop repair")
    result = await editor.request(types.WORKSPACE_APPLY_EDIT, params)
    if result and result.applied:
        return True
    reason = (result and result.failure_reason) or "it gave no reason"
    raise PatchError(f"The editor refused the edit: {reason}.")


def _require(offer: Offer, possible: set[Operation]) -> None:
    if lacking := sorted({file.operation for file in offer.solution.patch.files} - possible):
        _leave_to_git(offer, f"This editor cannot {' or '.join(lacking)} a file for CompileLoop.")


def _check_texts(editor: Editor, forms: OfferForms, offer: Offer) -> None:
    """A workspace edit holds text, and leaves its encoding to the editor."""
    for file in offer.solution.patch.files:
        if (
            file.before is None
            and offer.solution.base.encoding(file.path).encode(file.after) != file.after.encode()
        ):
            _leave_to_git(offer, f"This editor cannot be told the encoding of {file.path}.")
        text = editor.documents.buffers.texts.get(file_at(forms.root, file.old_path))
        if file.edits and text is not None and text.count("\ufffd") != (file.before or "").count("\ufffd"):
            raise PatchError(f"The editor cannot read all of {file.old_path}. Reopen it in its own encoding.")


def _check_places(forms: OfferForms, offer: Offer) -> None:
    """An editor that fails at one file keeps what it did to the others."""
    for change in offer.solution.patch.changes:
        file = file_at(forms.root, change.path)
        if change.before is None and os.path.lexists(file):  # where case does not count, as its own origin
            _leave_to_git(offer, f"This editor cannot make {change.path}, because that name is taken.")
        folder = next(parent for parent in file.parents if parent.exists())
        if change.operation is not Operation.CHANGE and not os.access(folder, os.W_OK):
            raise PatchError(f"The folder of {change.path} is read-only.")


def _leave_to_git(offer: Offer, cause: str) -> NoReturn:
    if not offer.record:
        raise PatchError(f"{cause} Once the repair is verified, accept it again to get a patch for Git.")
    patch = offer.record.patch_file or offer.record.partial_patch_file
    raise PatchError(f"{cause} Save your files and run `git apply` on {patch}.")
