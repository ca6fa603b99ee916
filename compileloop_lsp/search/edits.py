"""What a language tells the search: which edits there are, and how to make them run."""

from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, Protocol, TypeVar

from compileloop_lsp.core.gaps import Spelling
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Kind, Member, Outline
from compileloop_lsp.core.patch import Edit, Patch
from compileloop_lsp.core.runner import Line, OpenRunner, Overlay
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.search.effects import EffectFinder

Runnable = TypeVar("Runnable", covariant=True)  # the overlay of the language's test runner

CONSTANT_SHARE = 0.7  # of the suspicion of the lines that use a constant: passing tests use it too
# Factors of an edit's weight. People declare what they mean to use.
USES_THE_UNUSED = 3.0
LEAVES_UNUSED = 0.15
_LONGEST_QUOTE = 70


@dataclass(frozen=True)
class Change:
    span: Span
    text: str
    weight: float  # 1 for the commonest mistakes; a factor of the edit's likelihood
    says: str = ""  # only where quoting the old and the new text would not be clear
    imports: tuple[str, ...] = ()  # what `text` names in full
    takes_back: bool = False  # an edit of the user's
    waits: bool = False  # until some edit of its line has made the failing test pass
    places: int = 1  # `span` reaches from the first to the last


class Site(NamedTuple):
    """A place to edit. Its changes are worked out only when its turn comes."""

    line: int
    suspicion: float
    changes: Callable[[], Iterable[Change]]
    in_constant: bool = False  # no test runs its line


class Lead(NamedTuple):
    """Another file that has sites."""

    path: str
    suspicion: float


@dataclass(frozen=True, eq=False)
class Mutation:
    """One change that the search tries."""

    path: str
    source: Lines
    outline: Outline
    change: Change
    likelihood: float

    @cached_property
    def member(self) -> Member | None:
        """The one function or field in which it lies."""
        span = self.change.span
        around = self.outline.around(span.start + len(self.old) - len(self.old.lstrip()))
        member = next((member for member in around if member.kind is not Kind.TYPE), None)
        return None if member and self.change.places > 1 and member.span.end < span.end else member

    def lines(self, span: Span | None = None) -> range:
        return self.source.numbers(span or self.change.span)

    @property
    def member_lines(self) -> set[Line]:
        """Those of its function or field, else its own."""
        return {(self.path, line) for line in self.lines(self.member.span if self.member else None)}

    @property
    def line(self) -> Line:
        return self.path, self.lines().start

    @property
    def shown_line(self) -> Line:
        """The first that differs: an edited expression may start further up."""
        same = next(
            (at for at, (a, b) in enumerate(zip(self.old, self.change.text, strict=False)) if a != b), 0
        )
        return self.path, self.source.line_of(self.change.span.start + same)

    @property
    def whole_text(self) -> str:
        text, span = self.source.text, self.change.span
        return text[: span.start] + self.change.text + text[span.end :]

    @property
    def new(self) -> str:
        """As it reads once the imports are there."""
        text = self.change.text
        for name in self.change.imports:
            text = text.replace(name, name.rpartition(".")[2])
        return text

    @property
    def action(self) -> str:
        old, new = _without_shared_ends(self.old, self.new)
        if not old:
            action = f"Insert `{new}`"
        elif not new:
            action = f"Remove `{old}`"
        else:
            action = f"Replace `{old}` with `{new}`"
        if self.change.takes_back:
            action = f"Take back your edit: {action[0].lower()}{action[1:]}"
        return " ".join((self.change.says or action).split())

    @property
    def summary(self) -> str:
        return f"{self.action} ({self.path.rpartition('/')[2]}:{self.shown_line[1] + 1})."

    @property
    def old(self) -> str:
        return self.source.text[self.change.span.start : self.change.span.end]


@dataclass(frozen=True)
class Variant(Generic[Runnable]):
    """A mutation that is ready to run."""

    mutation: Mutation
    overlay: Runnable
    original_line: Callable[[int], int | None]  # of a line of the edited file; None for one that was added
    is_local: bool  # it affects only the tests that enter its function
    imports: Sequence[Edit] = ()

    def patch(self, snapshot: Snapshot) -> Patch:
        mutation = self.mutation
        return Patch.from_edits(
            snapshot, [*self.imports, Edit(mutation.path, mutation.change.span, mutation.new)]
        )


@dataclass(frozen=True)
class Probe(Generic[Runnable]):
    """A file that does what it did, and notes the values of some expressions by their positions in a list."""

    overlay: Runnable
    expressions: Sequence[Span]


class Overlays(Protocol[Runnable]):
    """Makes changes to one snapshot ready to run."""

    def variants(self, mutations: Sequence[Mutation]) -> AsyncIterator[Variant[Runnable]]:
        """Those that compile, by and large the likeliest first."""

    async def probe(self, path: str, lines: Collection[int]) -> Probe[Runnable] | None:
        """For the variables and results that these lines read. None if that does not compile."""


class Edits(Overlays[Runnable], Protocol[Runnable]):
    """For one failure."""

    style: Sequence[str]  # the files, besides the suspect ones, that show how the project writes code

    async def sites(self, path: str, scores: Mapping[int, float]) -> Sequence[Site | Lead]:
        """`scores` has the suspicion of the file's lines."""


@dataclass(frozen=True)
class Alterer(Generic[Overlay]):
    """What it takes to run a language's passing tests on altered code."""

    effects: EffectFinder
    spelling: Spelling
    overlays: Callable[[Snapshot, Layout], Overlays[Overlay]]
    open_runner: OpenRunner[Overlay]
    # Not so where an overlay leaves what was worked out while the code was loaded.
    is_exact: bool


def _without_shared_ends(old: str, new: str) -> tuple[str, str]:
    """Both on one line. Of long texts, only the part around the difference."""
    old, new = " ".join(old.split()), " ".join(new.split())
    if not old or not new or max(len(old), len(new)) <= _LONGEST_QUOTE:
        return old, new
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[-1 - i] != new[-1 - i]), shortest - head)
    head, tail = max(head - 20, 0), max(tail - 12, 0)

    def cut(text: str) -> str:
        return "…" * bool(head) + text[head : len(text) - tail] + "…" * bool(tail)

    return cut(old), cut(new)
