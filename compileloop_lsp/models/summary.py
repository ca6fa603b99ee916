"""Says in a line what a model's patch does. From the patch, since a model's own account is often untrue."""

from compileloop_lsp.core.clipping import clipped
from compileloop_lsp.core.outline import Kind
from compileloop_lsp.core.patch import FileChange, Operation, Patch
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.text import plural, printable
from compileloop_lsp.models.sources import Sources

_MOST_NAMED = 3
_LONGEST_LINE = 300
_VERBS = {Operation.CREATE: "add", Operation.MOVE: "move", Operation.DELETE: "delete"}


def summary_of(patch: Patch, sources: Sources) -> str:
    if sources.task.order:
        return sources.task.target.headline
    if assignment := sources.task.assignment:
        return f"Implement `{assignment.name}` in {file_name(assignment.path)}"
    if len(patch.files) > _MOST_NAMED:
        what = f"change {plural(len(patch.files), 'file')}"
    else:
        what = " and ".join(_of_file(file, sources) for file in patch.files)
    target = sources.task.target
    why = f"so that {target.test.name or target.test} passes" if target.test else f"to fix: {target.headline}"
    return one_line(f"{what[:1].upper()}{what[1:]} {why}")


def _of_file(change: FileChange, sources: Sources) -> str:
    file = file_name(change.path)
    if change.operation in _VERBS:
        return f"{_VERBS[change.operation]} {file}"
    outline = sources.language.outline(change.after if change.path in sources.paths else "")
    changed = (around[-1] for span in change.changed_spans if (around := outline.around(span.end)))
    names = list(dict.fromkeys(f"`{m.name}`" for m in changed if m.kind in (Kind.FUNCTION, Kind.VALUE)))
    return f"change {', '.join(names)} in {file}" if 0 < len(names) <= _MOST_NAMED else f"change {file}"


def one_line(text: str) -> str:
    return printable(clipped(text, _LONGEST_LINE))
