"""What speaks against a model's patch. With nothing against it, it is offered."""

from compileloop_lsp.core.doubts import doubt_about
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.models.sources import Region, Sources
from compileloop_lsp.verdict.doubt import answers_the_test

_SMALL_CHANGE = 10  # lines, removed and added. A larger change often needs others to follow it.


def doubt_of(patch: Patch, sources: Sources) -> str:
    """As `Confidence.doubt` says it."""
    return (
        answers_the_test(patch, sources.task, sources.language)
        or doubt_about(patch, sources.task)
        or _cancels_the_fault(patch, sources)
        or _deletes_code(patch, sources)
    )


def _deletes_code(patch: Patch, sources: Sources) -> str:
    """Every error goes with its file, and the build passes if no test needs that file."""
    gone = [file.path for file in patch.files if file.is_deletion and sources.is_main(file.path)]
    return (
        f"it deletes {gone[0].rpartition('/')[2]}, and no test can show that nothing needs it" if gone else ""
    )


def _cancels_the_fault(patch: Patch, sources: Sources) -> str:
    """If a small edit of a function's body broke an old test, the fault is there, and not where it shows."""
    task, change = sources.task, sources.task.change
    if task.assignment or not task.target.ran or change.size > _SMALL_CHANGE:
        return ""
    if not all(map(sources.is_main, change.paths)) or any(change.declarations(sources.language)):
        return ""
    edited = {(path, line) for path in change.paths for line in change.lines(path)}
    fixed = {
        (file.path, sources.lines(file.path).line_of(offset))
        for file in patch.changes
        if file.path in sources.paths
        for edit in file.edits
        for offset in (edit.span.start, edit.span.end)
    }
    causes = _members_at(sources, edited.intersection(task.target.ran))
    if (
        not causes
        or change.dependencies
        or set(_members_at(sources, edited)) & set(_members_at(sources, fixed))
    ):
        return ""
    return f"it leaves your change to `{causes[0].name}`, which the test runs, and makes up for it elsewhere"


def _members_at(sources: Sources, lines: set[tuple[str, int]]) -> list[Region]:
    return [
        region
        for path, line in sorted(lines)
        if path in sources.paths
        for region in sources.members(path)
        if region.span.touches(sources.lines(path).span(line))
    ]
