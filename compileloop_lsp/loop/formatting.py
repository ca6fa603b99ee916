"""The project's own formatter: as the repair of a format failure, and on other patches if the build enforces it."""

import re
from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass, replace

from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.errors import InfrastructureError, PatchError
from compileloop_lsp.core.patch import FileChange, Patch, changed_ranges
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.protocols import BuildEdits
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, newline_of, plural, split_lines

# Beyond that, the file has never seen the formatter, and the repair would drown in its changes.
_MOST_OTHER_LINES = 40
_SHORT_LINE = 80
_IMPORT = re.compile(r"\s*import\b")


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
            files = file_name(path) if len(patch.changes) == 1 else plural(len(patch.changes), "file")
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
    """The candidate as a formatter that the build enforces would have it, unless that is as it is."""
    layout = task.report.layout
    formatters = {
        change.path: formatter
        for change in candidate.patch.changes
        if change.path.endswith(layout.source_suffix) and change.path in patched.files
        if (formatter := layout.formatter_of(change.path)) and formatter.is_enforced
        if not _keeps_the_layout(change)
    }
    if candidate.is_formatted or not formatters:
        return None
    changes, other_lines = [], 0
    for change in (await _format(edits, task, patched, formatters)).changes:
        if change.path not in formatters or _changes_line_endings(change):
            continue
        own, others = _on_own_lines(change, candidate.patch)
        if formatters[change.path].is_in_our_build:  # which would fail without the rest
            if others <= _MOST_OTHER_LINES:
                changes.append(change)
                other_lines += others
        elif not own.is_idle:
            changes.append(own)
    if not changes:
        return None
    notes = candidate.notes
    if other_lines:
        names = " and ".join(sorted({formatter.name for formatter in formatters.values()}))
        notes += (f"{names} also reformats {plural(other_lines, 'other line')}.",)
    patch = candidate.patch.then(Patch(tuple(changes)))
    return replace(candidate, patch=patch, notes=notes, is_formatted=True)


async def _format(edits: BuildEdits, task: Task, snapshot: Snapshot, paths: Iterable[str]) -> Patch:
    task.progress("Running the project's formatter")
    try:
        return await edits.format(snapshot, task.report.layout, sorted(paths))
    except (InfrastructureError, PatchError) as error:
        task.note(f"The project's formatter did not run through: {error}")
        return Patch()


def _changes_line_endings(change: FileChange) -> bool:
    return newline_of(change.before or "") != newline_of(change.after)


def _keeps_the_layout(change: FileChange) -> bool:
    """It only exchanges names, numbers and operators, or ends a statement. That is not worth a start of the tool."""
    old, new = split_lines(change.before or ""), split_lines(change.after)
    if len(old) != len(new):
        return False
    return all(
        _shape(was) == _shape(now) and _is_whole_statement(now, above) and not _IMPORT.match(now)
        for was, now, above in zip(old, new, ["", *new], strict=False)
        if was != now
    )


def _shape(line: str) -> str:
    return re.sub(r"\w+|(?<= )[-+*/%<>=!&|]+(?= )", "x", line.rstrip("\r\n").removesuffix(";"))


def _is_whole_statement(line: str, above: str) -> bool:
    """And so short that no formatter would wrap it."""
    is_first = not above.strip() or above.rstrip().endswith((";", "{", "}"))
    return is_first and line.rstrip().endswith((";", "{")) and len(line.rstrip().expandtabs(4)) <= _SHORT_LINE


def _on_own_lines(formatting: FileChange, patch: Patch) -> tuple[FileChange, int]:
    """What the formatter does to the lines of the patch, and how many other lines it changes."""
    text, own = formatting.before or "", patch.change(formatting.path)
    lines, old, new = Lines(text), split_lines(text), split_lines(formatting.after)
    spans = own.changed_spans if own else ()
    written = {n for s in spans for n in range(lines.line_of(s.start), lines.line_of(s.end) + 1)}
    has_imported = any(_IMPORT.match(old[number]) for number in written if number < len(old))
    result, others = list(old), 0
    for was, now in reversed(changed_ranges(old, new)):
        touched = set(range(was.start, max(was.stop, was.start + 1)))
        others += len(touched - written)
        is_of_imports = all(_IMPORT.match(line) for line in (*old[was], *new[now]) if line.strip())
        if touched & written or (is_of_imports and has_imported):  # an import may have to move
            result[was] = new[now]
    if _words("".join(result)) not in (_words(text), _words(formatting.after)):
        result = old  # it took one half of a move
    return replace(formatting, after="".join(result)), others


def _words(text: str) -> list[str]:
    return sorted(re.findall(r"\w+", text))
