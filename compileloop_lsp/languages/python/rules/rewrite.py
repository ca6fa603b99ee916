"""One or more fixes, applied."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from compileloop_lsp.core.patch import Edit, FileChange, apply_edits
from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.text import Span


@dataclass(frozen=True)
class Pick:
    """A fix that only the tests can confirm."""

    path: str
    before: str  # the file's text
    text: str  # of the file, just after the fix
    written: tuple[Span, ...]  # in that text
    rivals: tuple[tuple[Edit, ...], ...]  # each other choice, as edits of `before`
    needs_a_test: bool


@dataclass(frozen=True)
class Rewrite:
    summary: str
    cost: float
    texts: Mapping[str, str]  # the new text of each file that it changes
    picks: tuple[Pick, ...] = ()

    @classmethod
    def of(cls, fix: Fix, text: str) -> Self:
        """`text` is that of the one file that the fix edits."""
        path, after = fix.edits[0].path, apply_edits(text, fix.edits)
        rivals = tuple(other.edits for other in fix.distinct_rivals({path}))
        pick = Pick(path, text, after, tuple(fix.written_in(path)), rivals, fix.needs_a_test)
        return cls(fix.summary, fix.cost, {path: after}, (pick,) if rivals or fix.needs_a_test else ())

    def rivals_of(self, pick: Pick) -> list[str]:
        """The text of its file in the end, after each other choice."""
        later = FileChange(pick.path, pick.text, self.texts[pick.path])
        others = (apply_edits(pick.before, edits) for edits in pick.rivals)
        return [later.merged(FileChange(pick.path, pick.text, text)) for text in others]

    def then(self, later: "Rewrite") -> "Rewrite":
        summary = f"{self.summary}, and {later.summary[0].lower()}{later.summary[1:]}"
        texts = {**self.texts, **later.texts}
        return Rewrite(summary, self.cost + later.cost, texts, (*self.picks, *later.picks))
