"""A patch in the making. It may be broken on the way, and gets one verdict at the end."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache

from compileloop_lsp.core.build_edits import BuildEdit
from compileloop_lsp.core.candidate import AttemptStatus, Candidate, Miss, Task
from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.layout import is_under
from compileloop_lsp.core.libraries import NewDependency
from compileloop_lsp.core.patch import FileChange, Patch
from compileloop_lsp.core.paths import path_violations
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.roles import Role, role_of
from compileloop_lsp.core.secrets.filter import MASK, adds_a_mask
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.core.text import listed, printable
from compileloop_lsp.models.doubt import doubt_of
from compileloop_lsp.models.draft.bench import Bench
from compileloop_lsp.models.draft.masked import Masked
from compileloop_lsp.models.excerpts import shorten
from compileloop_lsp.models.sources import Sources, secrets_for
from compileloop_lsp.models.summary import summary_of
from compileloop_lsp.system.secret_origins import is_kept_for_secrets
from compileloop_lsp.verdict.policy import Policy

_LARGEST_SHOWN = 2 * 1024**2  # bytes
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z`])")
_LONGEST_WORDS = 500  # characters of a reason


class Draft:
    """Methods raise PatchError, in words for the model, and then change nothing."""

    def __init__(self, task: Task, bench: Bench, policy: Policy, keys: Iterable[str] = ()) -> None:
        """`keys` are those for models, which are secrets too."""
        self.task, self.bench, self.policy = task, bench, policy
        self.layout = task.report.layout  # with the draft's own libraries, once the build tool has told them
        self.snapshot = task.snapshot
        self.build_edits: tuple[BuildEdit, ...] = ()
        self.secrets = secrets_for(task, keys)
        self.needs_test_changes: Patch | None = None  # the last edit that only their ban kept out
        self._of_files, self._of_build = Patch(), Patch()
        self._original = {path: File.of(text.encode()) for path, text in task.original.items()}
        self._is_described = True
        self._masked = cache(self._mask)

    @property
    def patch(self) -> Patch:
        return self._of_files.then(self._of_build)

    @property
    def may_edit_build(self) -> bool:
        return self.bench.edits_build and self.policy.allow_build_changes

    def role(self, path: str) -> Role:
        return role_of(path, self.snapshot, self.task.report.layout)

    def may_read(self, path: str, snapshot: Snapshot | None = None) -> bool:
        """Sources, resources and build files. A link may lead anywhere on the disk."""
        if path in self._original:
            return True
        file = (snapshot or self.snapshot).files.get(path)
        if not file or file.linked or not file.is_input or path_violations(path):
            return False
        is_known = self.role(path) is not Role.OTHER
        if path.endswith(self.layout.source_suffix):
            return is_known
        if is_kept_for_secrets(path) or not (is_known or self.bench.is_build_file(path)):
            return False
        return _is_text(file)

    def paths(self, name: str = "") -> list[str]:
        """The readable files that a path, the end of a path, a folder or a glob names."""
        name = name.replace("\\", "/").removeprefix("./").rstrip("/")
        files = [name] if name in self.snapshot.files else sorted({*self.snapshot.files, *self._original})
        if name not in ("", "."):
            glob = name.replace("**/", "*")
            files = [
                path
                for path in files
                if is_under(path, name) or f"/{path}".endswith(f"/{name}") or fnmatchcase(path, glob)
            ]
        return list(filter(self.may_read, files))

    def path(self, name: str) -> str:
        """The one readable file of this name."""
        found = self.paths(name)
        if not found:
            raise PatchError(f"{name} is no source, resource or build file of this project")
        if len(found) > 1:
            raise PatchError(f"{name} names more than one file: {listed(found, 10)}")
        return found[0]

    def text(self, path: str) -> str:
        """Of a readable file, without masks."""
        return self.task.original[path] if path in self._original else self.snapshot.text(path)

    def file(self, path: str) -> Masked:
        return self._masked(path, self.text(path))

    def hidden(self, path: str, text: str) -> str:
        return self._mask(path, text).shown

    def write(self, texts: Mapping[str, str | None], moves: Mapping[str, str] | None = None) -> None:
        """None deletes a file."""
        for path in filter(self.bench.is_build_file, texts):
            if self.role(path) is Role.OTHER:
                how = "use `edit_build`" if self.may_edit_build else "say in the end what it needs"
                raise PatchError(f"{path} is a build file, whose text cannot be edited; {how}")
        step = Patch.from_texts(self.snapshot, texts, moves)
        if any(adds_a_mask(file.before or "", file.after) for file in step.files):
            raise PatchError("a [hidden: ...] value cannot be written")
        if any(map(self._uncovers_a_secret, step.files)):
            raise PatchError(
                "that would take a [hidden: ...] value away from the name or the file that hides it"
            )
        whole = self._of_files.then(step)
        if violations := self._violations(self.policy, step, whole):
            if not self._violations(replace(self.policy, allow_test_changes=True), step, whole):
                self.needs_test_changes = whole
            raise PatchError(listed(violations, 5, "; "))
        self._become(whole, self._of_build)

    def for_an_agent(self) -> Snapshot:
        """Only what can be masked, since its first search could send any of its copy to its service."""
        files = {
            path: file
            for path, file in self.snapshot.files.items()
            if file.is_input and not file.linked and not is_kept_for_secrets(path)
            if path.endswith(self.layout.source_suffix) or _is_text(file)
        }
        masked = {path: self.file(path).shown for path in files if self.file(path).masks}
        return replace(self.snapshot, files=files | self._original).with_texts(masked)

    def take(self, texts: Mapping[str, str | None]) -> None:
        """In place of all edits but those of the build: how an agent's copy differs. The verdict will judge it."""
        real = {path: text and self._unmasked(path, text) for path, text in texts.items()}
        typed = {change.path: change.after for change in self._of_build.changes}
        own = {path: text for path, text in real.items() if (path, text) not in typed.items()}
        is_overwritten = bool(own.keys() & typed.keys())  # then it is free text, which the policy refuses
        self._become(Patch.from_texts(self.task.snapshot, own), Patch() if is_overwritten else self._of_build)
        if is_overwritten:
            self.build_edits = ()

    def edit_build(self, edit: BuildEdit) -> Patch:
        """Returns what this edit changed."""
        if isinstance(edit, NewDependency) and self._was_removed(edit):
            raise PatchError(f"that undoes the user's change, which removed {edit}; do without it")
        before, edits = self.snapshot, (*self.build_edits, edit)
        written = self.bench.with_build_edits(self.task.snapshot, self.task.report.layout, edits)
        if written == self._of_build:
            raise PatchError("the build says that already")
        layout = self.task.report.layout
        if violations := self.policy.violations(written, self.task.snapshot, layout, written.changes):
            raise PatchError(listed(violations, 5, "; "))
        self._become(self._of_files, written)
        self.build_edits, self._is_described = edits, False
        return Patch.between(before, self.snapshot)

    def _was_removed(self, new: NewDependency) -> bool:
        change = self.task.change
        return new.takes_back(*map(self.bench.declared_libraries, (change.before, change.now)))

    async def errors(self) -> list[Problem] | None:
        """The warm compiler's, or None if it cannot tell."""
        if not self._is_described:
            if not (layout := await self.bench.layout_of(self.snapshot)):
                return None
            self.layout, self._is_described = layout, True
        problems = await self.bench.compile(self.snapshot, self.layout)
        return None if problems is None else [problem for problem in problems if problem.is_error]

    def candidate(
        self, reason: str, undecided: str = "", artifacts: Mapping[str, str] | None = None
    ) -> Candidate | Miss:
        """`reason` and `undecided` are the words of whoever made it."""
        reason, undecided = self._in_brief(reason, 2), self._in_brief(undecided, 3)
        artifacts = dict(artifacts or {})
        if not (patch := self.patch or self.needs_test_changes):  # the policy will say what would allow that
            reasons = tuple(filter(None, (reason, undecided))) or ("it gave no reason",)
            return Miss(AttemptStatus.INVALID_RESPONSE, "The model changed nothing", reasons, artifacts)
        sources = Sources(self.task, self.bench.language)
        return Candidate(
            patch,
            summary_of(patch, sources),
            artifacts=artifacts,
            confidence=doubted("" if self._original else doubt_of(patch, sources, self.build_edits)),
            reason=reason,
            undecided=(undecided,) if undecided else (),
            follows_change=True,  # it answers the whole breakage, however far that reaches
            dependencies=self.build_edits,
        )

    def _become(self, of_files: Patch, of_build: Patch) -> None:
        whole = of_files.then(of_build)
        self.snapshot = whole.apply(self.task.snapshot) if whole else self.task.snapshot
        self._of_files, self._of_build = of_files, of_build

    def _violations(self, policy: Policy, step: Patch, whole: Patch) -> list[str]:
        wide = policy.widened()
        return wide.violations(step, self.snapshot, self.task.report.layout) or wide.excess(whole)

    def _uncovers_a_secret(self, change: FileChange) -> bool:
        old, new = self._masked(change.old_path, change.before or ""), self._masked(change.path, change.after)
        hidden = (old.text[span.start : span.end] for span, _ in old.masks)
        return any(new.shown.count(value) > old.shown.count(value) for value in hidden)

    def _unmasked(self, path: str, text: str) -> str:
        if not MASK.search(text) or path not in self.snapshot.files:
            return text
        return self.file(path).rewritten(text)

    def _mask(self, path: str, text: str) -> Masked:
        is_code = path.endswith(self.layout.source_suffix) or path in self._original
        return Masked(text, self.secrets.masks_in_file(text, is_code=is_code))

    def _in_brief(self, words: str, sentences: int) -> str:
        one_line = " ".join(self.secrets.in_code(printable(words[: 10 * _LONGEST_WORDS])).split())
        if one_line.rstrip(".").lower() in ("none", "nothing", "n/a"):
            return ""
        return shorten(" ".join(_SENTENCE_END.split(one_line)[:sentences]), _LONGEST_WORDS)


def _is_text(file: File) -> bool:
    data = file.read()
    return len(data) <= _LARGEST_SHOWN and b"\0" not in data
