"""What speaks against a model's patch. With nothing against it, it is offered."""

import re
from collections.abc import Sequence

from compileloop_lsp.core.build_edits import BuildEdit, LibraryVersion, PropertyValue
from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.doubts import doubt_about
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.roles import Role, role_of
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import listed
from compileloop_lsp.models.sources import Region, Sources, stem_of
from compileloop_lsp.verdict.doubt import answers_the_test

_SMALL_CHANGE = 10  # lines, removed and added. A larger change often needs others to follow it.
_PRODUCT = (Role.MAIN, Role.RESOURCE)


def doubt_of(patch: Patch, sources: Sources, build_edits: Sequence[BuildEdit] = ()) -> str:
    """As `Confidence.doubt` says it."""
    task = sources.task
    return (
        _rewrites_test_data(patch, task)
        or answers_the_test(patch, task, sources.language)
        or doubt_about(patch, task)
        or _cancels_the_fault(patch, sources)
        or _deletes_a_file(patch, task)
        or _turns_a_switch(build_edits)
        or _undoes_an_upgrade(build_edits, task)
    )


def _rewrites_test_data(patch: Patch, task: Task) -> str:
    """A new expected page may follow an upgrade, or a bug. Only the user can tell which."""
    edited = (file.old_path for file in patch.files if file.before is not None and file.before != file.after)
    names = [file_name(path) for path in edited if _role(path, task) is Role.TEST_DATA]
    if not names or not task.allow_test_changes:  # the policy says what would allow it
        return ""
    return f"it changes the tests' data in {listed(names, 3)}, and only you can tell if the new data is right"


def _turns_a_switch(edits: Sequence[BuildEdit]) -> str:
    switches = [str(edit) for edit in edits if isinstance(edit, PropertyValue) and edit.is_a_switch]
    return f"it sets {listed(switches, 3)}, so the build may check less than before" if switches else ""


def _undoes_an_upgrade(edits: Sequence[BuildEdit], task: Task) -> str:
    """One property may set the versions of many libraries, so the value tells."""
    values = {edit.version for edit in edits if isinstance(edit, LibraryVersion)}
    values |= {edit.value for edit in edits if isinstance(edit, PropertyValue)}
    undone = [library for library in task.change.dependencies if library.after and library.before in values]
    return f"it takes back your change of {undone[0].name} to {undone[0].after}" if undone else ""


def _deletes_a_file(patch: Patch, task: Task) -> str:
    """Every error goes with its file, and the build passes if no test needs that file."""
    created = {file_name(file.path) for file in patch.files if file.before is None}
    for path in (file.path for file in patch.files if file.is_deletion):
        has_moved = file_name(path) in created
        if _role(path, task) in _PRODUCT and not has_moved and not _is_obsolete(path, task):
            return f"it deletes {file_name(path)}, and no test can show that nothing needs it"
    return ""


def _is_obsolete(path: str, task: Task) -> bool:
    """Whether the user's own change took away its last use. One that was never named may be found by scanning."""
    name = re.compile(rf"\b{re.escape(stem_of(path))}\b")

    def is_used_in(snapshot: Snapshot) -> bool:
        others = (other for other in snapshot.files if other != path and _role(other, task) in _PRODUCT)
        return any(name.search(snapshot.files[other].read().decode(errors="replace")) for other in others)

    return is_used_in(task.change.before) and not is_used_in(task.snapshot)


def _role(path: str, task: Task) -> Role:
    return role_of(path, task.snapshot, task.report.layout)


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
    mends_the_edit = set(_members_at(sources, edited)) & set(_members_at(sources, fixed))
    if not causes or change.dependencies or mends_the_edit:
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
