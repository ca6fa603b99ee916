"""What the user has changed since the code last worked: the best evidence that we have of what they mean."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Kind, Language, Member
from compileloop_lsp.core.patch import Patch, changed_ranges
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import split_lines

CauseOf = Callable[[Problem, Snapshot], str]  # in a sentence, or empty


@dataclass(frozen=True)
class Difference:
    """In a declaration or a dependency. None stands for one that does not exist on that side."""

    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True, eq=False)
class UserChange:
    before: Snapshot
    now: Snapshot
    layout: Layout
    layout_before: Layout | None = None  # not known of a commit that was never built here

    @cached_property
    def paths(self) -> list[str]:
        """The sources that were edited, added or deleted."""
        return [
            path
            for path in self.now.paths_differing_from(self.before)
            if path.endswith(self.layout.source_suffix)
        ]

    def patch(self, paths: Iterable[str]) -> Patch:
        return Patch.from_texts(self.before, {p: self.now.text(p) for p in paths if p in self.paths})

    def lines(self, path: str) -> set[int]:
        """Those that are new or differ in more than indentation, and the two on either side of a deletion."""
        ranges = (added for _, added in self._ranges(path)) if path in self.paths else ()
        return {n for r in ranges for n in range(r.start, r.stop) or range(r.start - 1, r.start + 1)}

    @cached_property
    def size(self) -> int:
        """In lines."""
        return sum(
            part.stop - part.start for path in self.paths for pair in self._ranges(path) for part in pair
        )

    def declarations(self, language: Language) -> Iterator[Difference]:
        """By their heads. One that was renamed, or takes other parameters, is paired with what took its place."""
        for path in self.paths:
            old, new = (dict(_heads(side.text_or_empty(path), language)) for side in (self.before, self.now))
            for removed, added in changed_ranges(list(old), list(new)):
                gone = [key for key in list(old)[removed] if key not in new]
                come = [key for key in list(new)[added] if key not in old]
                if len(gone) == len(come):
                    yield from (Difference(path, old[a], new[b]) for a, b in zip(gone, come, strict=True))
                else:
                    yield from (Difference(path, old[key], None) for key in gone)
                    yield from (Difference(path, None, new[key]) for key in come)

    @property
    def dependencies(self) -> list[Difference]:
        """The libraries that came, went or changed their version."""
        old, new = (
            {d.name: d.version for module in layout.modules for d in module.dependencies}
            for layout in (self.layout_before or self.layout, self.layout)
        )
        return [Difference(n, old.get(n), new.get(n)) for n in sorted(old | new) if old.get(n) != new.get(n)]

    def _ranges(self, path: str) -> list[tuple[slice, slice]]:
        old, new = (
            [line.strip() for line in split_lines(s.text_or_empty(path))] for s in (self.before, self.now)
        )
        return changed_ranges(old, new)


def _heads(text: str, language: Language) -> Iterator[tuple[str, str]]:
    """Each declaration without its body, and that with the names of the types around it."""

    def below(members: Iterable[Member], owner: str) -> Iterator[tuple[str, str]]:
        for member in members:
            if member.kind in (Kind.TYPE, Kind.FUNCTION, Kind.VALUE):
                head = text[member.span.start : member.header_end]
                head = " ".join((head.partition("=")[0] if member.kind is Kind.VALUE else head).split())
                yield f"{owner} {head}", head.rstrip(";:{ ")
                yield from below(member.members if member.kind is Kind.TYPE else (), f"{owner}.{member.name}")

    return below(language.outline(text).members, "")
