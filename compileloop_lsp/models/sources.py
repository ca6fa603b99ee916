"""The files that a model may see: sources under a module's roots, and nothing else."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.outline import Kind, Language, Member, Outline, Use, walk
from compileloop_lsp.core.secrets.filter import Secrets
from compileloop_lsp.core.text import Span
from compileloop_lsp.system.secret_origins import secrets_of

WORD = re.compile(r"[^\W\d][\w$]*")


@dataclass(frozen=True)
class Region:
    path: str
    span: Span
    member: Member | None = field(default=None, compare=False)  # None for a whole file, or for loose lines

    @property
    def name(self) -> str:
        return self.member.name if self.member else ""

    @property
    def is_value(self) -> bool:
        return bool(self.member and self.member.kind is Kind.VALUE)

    def holds(self, other: "Region") -> bool:
        return (
            self.path == other.path
            and self.span.start <= other.span.start
            and other.span.end <= self.span.end
        )


class Sources:
    def __init__(self, task: Task, language: Language) -> None:
        self.task = task
        self.language = language
        layout = task.report.layout
        # A link may lead anywhere on the disk.
        self.paths = {
            path
            for path, file in task.snapshot.files.items()
            if (layout.is_main(path) or layout.is_test(path)) and not file.linked
        }
        self._by_stem = defaultdict[str, list[str]](list)
        for path in sorted(self.paths):
            self._by_stem[stem_of(path)].append(path)
        self.text = cache(task.snapshot.text)
        self.lines = task.snapshot.lines
        self.is_main = cache(layout.is_main)
        self.outline: Callable[[str], Outline] = cache(lambda path: language.outline(self.text(path)))
        self.members = cache(self._members)
        # By file. None for one whose calls were followed by name, because the compiler has not told them.
        self.uses: dict[str, Sequence[Use] | None] = {}

    def whole(self, path: str) -> Region:
        return Region(path, Span(0, len(self.text(path))))

    def code(self, path: str, span: Span) -> str:
        return self.text(path)[span.start : span.end]

    def named(self, name: str) -> list[str]:
        """The files that are called `name`, apart from their suffix."""
        return self._by_stem.get(name, [])

    def mentioned_in(self, text: str) -> list[str]:
        """The files that `text` names, in its order."""
        return [path for word in dict.fromkeys(WORD.findall(text)) for path in self.named(word)]

    def error_spans(self, path: str) -> list[Span]:
        """Where the compiler complains."""
        return [e.span for e in self.task.report.errors if e.path == path and e.span and not e.test]

    def _members(self, path: str) -> list[Region]:
        """Its functions and fields."""
        members = walk(self.outline(path).declarations)
        return [Region(path, member.span, member) for member in members if member.kind is not Kind.TYPE]


def secrets_for(task: Task, keys: Iterable[str]) -> Secrets:
    """A model is shown the user's change, and a secret that it replaced is known only from the old files."""
    return secrets_of(task.snapshot, task.report.layout, keys, earlier=task.previous)


def stem_of(path: str) -> str:
    return PurePosixPath(path).stem
