"""The tools that change a draft. Each raises PatchError, and then changes nothing."""

from difflib import get_close_matches
from typing import Literal

from pydantic import Field

from compileloop_lsp.core import build_edits
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.libraries import NewDependency, Scope
from compileloop_lsp.core.patch import Patch, changed_ranges
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.text import listed, plural, split_lines
from compileloop_lsp.models.draft.action import Action
from compileloop_lsp.models.draft.draft import Draft
from compileloop_lsp.models.draft.listing import numbered
from compileloop_lsp.models.draft.masked import with_newlines_of

_MOST_NEARBY = 15  # lines


class Replace(Action):
    """Replace exact text, which must occur once in the file. With `all`, replace every occurrence;
    `path` may then be a folder or a glob."""

    path: str
    old: str = Field(min_length=1)
    new: str
    all: bool = False

    @property
    def step(self) -> str:
        return f"Editing {file_name(self.path)}"

    async def run(self, draft: Draft) -> str:
        paths = (self.all and draft.paths(self.path)) or [draft.path(self.path)]
        found = {path: spans for path in paths if (spans := draft.file(path).find(self.old))}
        count = sum(map(len, found.values()))
        if not found:
            nearest = self._nearest(draft, paths[0]) if len(paths) == 1 else ""
            raise PatchError(f"`old` does not occur in {self.path}{nearest}")
        if count > 1 and not self.all:
            lines = [str(draft.file(paths[0]).lines.line_of(span.start) + 1) for span in found[paths[0]]]
            raise PatchError(
                f"`old` occurs on lines {listed(lines, 10)}; give more of the text, or set `all`"
            )
        draft.write({path: draft.file(path).replaced(spans, self.new) for path, spans in found.items()})
        if not self.all:
            return "Replaced."
        places = [f"{file_name(path)} ({len(spans)})" for path, spans in found.items()]
        return f"Replaced {plural(count, 'occurrence')}: {listed(places, 30)}."

    def _nearest(self, draft: Draft, path: str) -> str:
        """It saves the request that would read the file."""
        lines = [line.strip()[:200] for line in split_lines(draft.file(path).shown)]
        wanted = [line.strip()[:200] for line in split_lines(self.old)]
        longest = max(wanted, key=len)
        if not (alike := get_close_matches(longest, lines, n=1)):
            return ""
        start = lines.index(alike[0]) - wanted.index(longest)
        shown = numbered(draft, path, range(start - 1, start + min(len(wanted), _MOST_NEARBY) + 1))
        return f". The nearest lines:\n{shown}"


class Create(Action):
    """Create a file."""

    path: str
    text: str

    @property
    def step(self) -> str:
        return f"Creating {file_name(self.path)}"

    async def run(self, draft: Draft) -> str:
        if self.path in draft.snapshot.files and self.path in draft.task.snapshot.files:
            raise PatchError(f"{self.path} exists; change it with `replace`")
        folder, suffix = self.path.rpartition("/")[0], draft.layout.source_suffix
        neighbours = (
            path for path in draft.snapshot.files if path.startswith(folder) and path.endswith(suffix)
        )
        model = draft.snapshot.text_or_empty(next(neighbours, ""))
        draft.write({self.path: with_newlines_of(model, self.text)})
        return "Created."


class Move(Action):
    """Move or rename a file. Its text stays as it is."""

    path: str
    to: str

    @property
    def step(self) -> str:
        return f"Moving {file_name(self.path)}"

    async def run(self, draft: Draft) -> str:
        draft.write({}, {draft.path(self.path): self.to})
        return "Moved."


class Delete(Action):
    """Delete a file."""

    path: str

    @property
    def step(self) -> str:
        return f"Deleting {file_name(self.path)}"

    async def run(self, draft: Draft) -> str:
        draft.write({draft.path(self.path): None})
        return "Deleted."


class EditBuild(Action):
    """Edit the build. `name` is a library's group:artifact, a plugin or a property, and `value` a version
    or the property's value. A version is changed where the project sets it."""

    kind: Literal["add", "remove", "version", "plugin_version", "property", "java_release"]
    name: str = ""
    value: str = ""
    module: str = ""
    scope: Scope = "compile"

    @property
    def step(self) -> str:
        return f"Editing the build: {self.name} {self.value}"

    async def run(self, draft: Draft) -> str:
        return _changed_lines(draft, draft.edit_build(self._edit(draft)))

    def _edit(self, draft: Draft) -> build_edits.BuildEdit:
        match self.kind:
            case "add":
                if any(module.name == self.name for module in draft.layout.modules):
                    return NewDependency(self._module(draft), sibling=self.name, scope=self.scope)
                group, _, artifact = self.name.partition(":")
                return NewDependency(self._module(draft), group, artifact, self.value, self.scope)
            case "remove":
                return build_edits.DroppedDependency(self._module(draft), self.name)
            case "version":
                return build_edits.LibraryVersion(self.name, self.value)
            case "plugin_version":
                return build_edits.PluginVersion(self.name, self.value)
            case "property":
                return build_edits.PropertyValue(self.name, self.value)
        if not (self.value.isascii() and self.value.isdigit() and len(self.value) < 4):
            raise PatchError("`value` must be a release of Java, such as 17")
        return build_edits.JavaRelease(int(self.value))

    def _module(self, draft: Draft) -> str:
        """By default that of the problem."""
        modules, own = draft.layout.modules, draft.layout.module_of(draft.task.target.path or "")
        if not self.module and own:
            return own.name
        for module in modules:
            if self.module in (module.name, module.folder, module.name.rpartition(":")[2]):
                return module.name
        raise PatchError(f"`module` must be one of {listed([module.name for module in modules], 40)}")


def _changed_lines(draft: Draft, patch: Patch) -> str:
    """Without their neighbours, which may be credentials."""
    told = []
    for change in patch.changes:
        old, new = (
            draft.hidden(change.path, text).splitlines() for text in (change.before or "", change.after)
        )
        told.append(change.path)
        for removed, added in changed_ranges(old, new):
            told += [
                *(f"- {line.strip()}" for line in old[removed]),
                *(f"+ {line.strip()}" for line in new[added]),
            ]
    return "\n".join(told)
