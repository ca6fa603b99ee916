"""The project's own formatter: as the repair of a format failure, and on every other patch."""

from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass, replace

from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.errors import InfrastructureError, PatchError
from compileloop_lsp.core.patch import FileChange, Patch, changed_ranges
from compileloop_lsp.core.protocols import BuildEdits
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, newline_of, plural, split_lines

# Beyond that, the file has never seen the formatter, and the repair would drown in its changes.
_MOST_OTHER_LINES = 40


@dataclass(frozen=True)
class Formatting:
    """Proposes the formatter's result."""

    edits: BuildEdits
    name: str = "formatter"

    async def propose(self, task: Task) -> AsyncGenerator[Candidate, None]:
        layout, path = task.report.layout, task.target.path or ""
        if not task.target.is_format or not (formatter := layout.formatter_of(path)):
            return
        if not layout.is_main(path) and not layout.is_test(path):
            task.note(f"A repair edits only sources. Run {formatter.name} yourself for {path}.")
            return
        # The build names only the first few files.
        others = () if task.leave or not task.may_edit(path) else filter(task.may_edit, task.snapshot.files)
        patch = await _format(self.edits, task, task.snapshot, {path, *others})
        if patch.change(path):
            files = path.rpartition("/")[2] if len(patch.changes) == 1 else plural(len(patch.changes), "file")
            notes = ("It changes line endings, which an editor may not do for you.",)
            yield Candidate(
                patch,
                f"Format {files} with {formatter.name}.",
                notes if any(map(_changes_line_endings, patch.changes)) else (),
                follows_change=True,
                is_formatted=True,
            )


async def formatted(
    edits: BuildEdits, task: Task, candidate: Candidate, patched: Snapshot
) -> Candidate | None:
    """The candidate as the formatter would have it, unless that is as it is."""
    layout = task.report.layout
    sources = [path for path in candidate.patch.paths if path.endswith(layout.source_suffix)]
    sources = [path for path in sources if path in patched.files]
    if candidate.is_formatted or not (names := {f.name for f in map(layout.formatter_of, sources) if f}):
        return None
    changes = (await _format(edits, task, patched, sources)).changes
    others = {
        change: _other_lines(change, candidate.patch)
        for change in changes
        if not _changes_line_endings(change)
    }
    others = {change: count for change, count in others.items() if count <= _MOST_OTHER_LINES}
    if not others:
        return None
    patch, count = Patch(tuple(others)), sum(others.values())
    notes = candidate.notes
    if count:
        notes += (f"{' and '.join(sorted(names))} also reformats {plural(count, 'other line')}.",)
    return replace(candidate, patch=candidate.patch.then(patch), notes=notes, is_formatted=True)


async def _format(edits: BuildEdits, task: Task, snapshot: Snapshot, paths: Iterable[str]) -> Patch:
    task.progress("Running the project's formatter")
    try:
        return await edits.format(snapshot, task.report.layout, sorted(paths))
    except (InfrastructureError, PatchError) as error:
        task.note(f"The project's formatter did not run through: {error}")
        return Patch()


def _changes_line_endings(change: FileChange) -> bool:
    return newline_of(change.before or "") != newline_of(change.after)


def _other_lines(formatting: FileChange, patch: Patch) -> int:
    """How many lines the formatter changes away from those of the patch."""
    text, own = formatting.before or "", patch.change(formatting.path)
    lines = Lines(text)
    spans = own.changed_spans if own else ()
    written = {n for s in spans for n in range(lines.line_of(s.start), lines.line_of(s.end) + 1)}
    return sum(
        len(set(range(old.start, max(old.stop, old.start + 1))) - written)
        for old, _ in changed_ranges(split_lines(text), split_lines(formatting.after))
    )
