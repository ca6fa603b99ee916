"""Takes an accepted patch back out of the text that the user has now."""

from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.outcome import Solution
from compileloop_lsp.core.patch import FileChange, Operation, Patch
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines


def way_back(accepted: Solution, now: Snapshot) -> Patch:
    """Later edits stay. PatchError if one of them touches a line of the patch, or a file that came or went."""
    patch = accepted.patch
    texts = {file.old_path: _text_before(file, now) for file in patch.files}
    back = Patch.from_texts(now, texts, {new: old for old, new in patch.moves.items()})
    restored = back.apply(now)
    for path in (file.path for file in patch.files if file.is_deletion):
        if restored.files[path].digest != accepted.base.files[path].digest:
            raise PatchError(f"{file_name(path)} cannot be restored in its own encoding.")
    return back


def _text_before(file: FileChange, now: Snapshot) -> str | None:
    text = now.text(file.path) if file.path in now.files else None
    if text == (None if file.is_deletion else file.after):
        return file.before
    if text is not None and file.operation in (Operation.CHANGE, Operation.MOVE):
        back, typed = (FileChange(file.path, file.after, other) for other in (file.before or "", text))
        if _lines_of(back).isdisjoint(_lines_of(typed)):
            return back.merged(typed)
    raise PatchError(f"What the repair wrote in {file_name(file.path)} has been edited since.")


def _lines_of(change: FileChange) -> set[int]:
    """Those of its `before` that it touches."""
    lines, found = Lines(change.before or ""), set[int]()
    for span in (edit.span for edit in change.edits):
        found.update(range(lines.line_of(span.start), lines.line_of(max(span.start, span.end - 1)) + 1))
    return found
