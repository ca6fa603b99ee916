"""A change to a snapshot: text files that are created, changed, moved or deleted."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import StrEnum
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.snapshot import Snapshot, digest_of
from compileloop_lsp.core.text import Span, split_lines

# CRLF is one piece, because no editor position lies between its halves.
_WORD = re.compile(r"\r\n|\w+|.", re.DOTALL)


@dataclass(frozen=True, order=True)
class Edit:
    """Replaces a span of one file with text."""

    path: str
    span: Span
    text: str


class Operation(StrEnum):
    CREATE = "create"
    CHANGE = "change"
    MOVE = "move"
    DELETE = "delete"


@dataclass(frozen=True)
class FileChange:
    path: str
    before: str | None  # None for a new file
    after: str  # empty for a deleted file
    is_deletion: bool = False
    origin: str | None = None  # the path that it is moved from

    @property
    def operation(self) -> Operation:
        if self.is_deletion:
            return Operation.DELETE
        if self.origin:
            return Operation.MOVE
        return Operation.CREATE if self.before is None else Operation.CHANGE

    @property
    def old_path(self) -> str:
        return self.origin or self.path

    @property
    def is_idle(self) -> bool:
        """Whether the path ends up with what it had."""
        return self.before == (None if self.is_deletion else self.after)

    @cached_property
    def edits(self) -> tuple[Edit, ...]:
        """The smallest edits that turn `before` into `after`, in order."""
        return tuple(
            Edit(self.path, span, text) for span, text in _differences(self.before or "", self.after)
        )

    @cached_property
    def changed_spans(self) -> tuple[Span, ...]:
        """Where the text of each edit lies in `after`."""
        spans, shift = [], 0
        for edit in self.edits:
            start = edit.span.start + shift
            spans.append(Span(start, start + len(edit.text)))
            shift += len(edit.text) - (edit.span.end - edit.span.start)
        return tuple(spans)

    def follow(self, span: Span) -> Span:
        """Where a span of `before` lies in `after`. An end inside replaced text widens to the replacement."""
        start, end = span.start, span.end
        for edit, new in zip(self.edits, self.changed_spans, strict=True):
            shift = new.end - edit.span.end
            if span.start >= edit.span.end:
                start = span.start + shift
            elif span.start > edit.span.start:
                start = new.start
            if span.end > edit.span.start:
                end = max(span.end + shift, new.end)
        return Span(start, max(start, end))

    def merged(self, other: "FileChange") -> str:
        """The text after this change and another of the same `before`. Where they meet, the other wins."""
        return apply_edits(self.after, (replace(edit, span=self.follow(edit.span)) for edit in other.edits))


@dataclass(frozen=True)
class Patch:
    # One for each path. So a move is two: a deletion, and a creation that knows its origin.
    changes: tuple[FileChange, ...] = ()

    @classmethod
    def from_texts(
        cls, snapshot: Snapshot, texts: Mapping[str, str | None], moves: Mapping[str, str] | None = None
    ) -> Self:
        """The patch that gives these files these texts, or for None deletes them.

        `moves` go from old paths to new ones, and come first. A moved file keeps its encoding and its mode.
        """
        wanted: dict[str, str | None] = {}
        origins: dict[str, str] = {}
        for old, new in (moves or {}).items():
            if old not in snapshot.files:
                raise PatchError(f"{old} cannot be moved: there is no such file")
            if new in snapshot.files or new in origins:
                raise PatchError(f"{old} cannot be moved: {new} exists")
            wanted |= {old: None, new: snapshot.text(old)}
            origins[new] = old
        return cls._of(
            FileChange(path, _text_in(snapshot, path), text or "", text is None, origins.get(path))
            for path, text in {**wanted, **texts}.items()
        )

    @classmethod
    def from_edits(cls, snapshot: Snapshot, edits: Iterable[Edit]) -> Self:
        by_path: dict[str, list[Edit]] = {}
        for edit in edits:
            by_path.setdefault(edit.path, []).append(edit)
        texts = {path: apply_edits(snapshot.text_or_empty(path), own) for path, own in by_path.items()}
        return cls.from_texts(snapshot, texts)

    @classmethod
    def between(cls, before: Snapshot, after: Snapshot) -> Self:
        """The patch from `before` to `after`. It knows of no moves."""
        paths = after.paths_differing_from(before)
        return cls.from_texts(before, {path: _text_in(after, path) for path in paths})

    @classmethod
    def _of(cls, changes: Iterable[FileChange]) -> Self:
        """Leaves out what stays the same. A move is one only from a path that is vacated to one that was free."""
        busy = sorted((change for change in changes if not change.is_idle), key=lambda change: change.path)
        vacated = {change.path for change in busy if change.is_deletion}
        return cls(
            tuple(
                change if change.origin in vacated and change.before is None else replace(change, origin=None)
                for change in busy
            )
        )

    def __bool__(self) -> bool:
        return bool(self.changes)

    @property
    def paths(self) -> tuple[str, ...]:
        """All that it touches, also those that it vacates."""
        return tuple(change.path for change in self.changes)

    @cached_property
    def moves(self) -> dict[str, str]:
        """From old paths to new ones."""
        return {change.origin: change.path for change in self.changes if change.origin}

    @cached_property
    def files(self) -> tuple[FileChange, ...]:
        """As a person reads it: a move is one change, whose `before` is the text at its origin."""
        texts = {change.path: change.before for change in self.changes}
        return tuple(
            replace(change, before=texts.get(change.origin)) if change.origin else change
            for change in self.changes
            if change.path not in self.moves
        )

    @cached_property
    def id(self) -> str:
        """Equal for patches with the same result."""
        results = "".join(f"{c.path}\0{c.after}\0{c.is_deletion}\0{c.origin}\0" for c in self.changes)
        return digest_of(results.encode("utf-8", "surrogatepass"))

    def change(self, path: str | None) -> FileChange | None:
        return next((change for change in self.changes if change.path == path), None)

    def file(self, path: str | None) -> FileChange | None:
        """The one of `files` that starts or ends at `path`."""
        return self._files_by_path.get(path)

    @cached_property
    def _files_by_path(self) -> dict[str | None, FileChange]:
        return {path: file for file in self.files for path in (file.old_path, file.path)}

    def stale_paths(self, snapshot: Snapshot) -> list[str]:
        """The files whose text in `snapshot` is not what this patch was made for."""
        return [change.path for change in self.changes if change.before != _text_in(snapshot, change.path)]

    def apply(self, snapshot: Snapshot) -> Snapshot:
        """All of the patch, or PatchError."""
        if stale := self.stale_paths(snapshot):
            raise PatchError(f"{', '.join(stale)} changed since the patch was made")
        if any(file.origin and file.before is None for file in self.files):
            raise PatchError("a move must also delete the file at its origin")
        files = dict(snapshot.files)
        for file in self.files:
            if file.is_deletion:
                files.pop(file.path, None)
            elif file.origin:
                files[file.path] = files.pop(file.origin)
        texts = {file.path: file.after for file in self.files if not file.is_deletion}
        return replace(snapshot, files=files, altered=True).with_texts(texts)

    def then(self, later: "Patch") -> "Patch":
        """This patch followed by one that was made for its result."""
        earlier = {change.path: change for change in self.changes}
        merged = dict(earlier)
        for change in later.changes:
            first, source = earlier.get(change.path, change), earlier.get(change.old_path, change)
            merged[change.path] = replace(change, before=first.before, origin=source.origin or change.origin)
        return Patch._of(merged.values())


def _text_in(snapshot: Snapshot, path: str) -> str | None:
    return snapshot.text(path) if path in snapshot.files else None


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits whose spans all refer to `text`. Insertions at one offset keep their order."""
    ordered = sorted(edits, key=lambda edit: edit.span)
    if any(first.span.end > second.span.start for first, second in pairwise(ordered)):
        raise PatchError(f"two edits of {ordered[0].path} overlap")
    for edit in reversed(ordered):
        text = text[: edit.span.start] + edit.text + text[edit.span.end :]
    return text


def _differences(before: str, after: str) -> Iterator[tuple[Span, str]]:
    """Changed runs of lines, each narrowed to the words that differ."""
    old, new = split_lines(before), split_lines(after)
    starts = [0, *accumulate(map(len, old))]
    for old_range, new_range in changed_ranges(old, new):
        old_words = _WORD.findall("".join(old[old_range]))
        new_words = _WORD.findall("".join(new[new_range]))
        head, tail = _common_ends(old_words, new_words)
        start = starts[old_range.start] + sum(map(len, old_words[:head]))
        end = start + sum(map(len, old_words[head : len(old_words) - tail]))
        yield Span(start, end), "".join(new_words[head : len(new_words) - tail])


def changed_ranges(old: list[str], new: list[str]) -> list[tuple[slice, slice]]:
    """Pairs of ranges at which two lists of lines differ."""
    head, tail = _common_ends(old, new)  # keeps the usual one-line change linear in a long file
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=False)
    return [
        (slice(head + old_start, head + old_end), slice(head + new_start, head + new_end))
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        if tag != "equal"
    ]


def _common_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many items the lists share at their start, and then at their end."""
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[-1 - i] != new[-1 - i]), shortest - head)
    return head, tail
