"""A file as a model sees it. It reads, searches and matches only that, so no answer depends on a secret."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.patch import Edit, FileChange, apply_edits
from compileloop_lsp.core.secrets.filter import MASK, Mask, with_masks
from compileloop_lsp.core.text import LINE_END, Lines, Span, newline_of

_HOLDS_A_MASK = "a [hidden: ...] value can be neither written nor changed; edit only the text beside it"


@dataclass(frozen=True)
class Masked:
    text: str
    masks: Sequence[Mask]

    @cached_property
    def shown(self) -> str:
        return with_masks(self.text, self.masks)

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.shown)

    @property
    def line_count(self) -> int:
        """A final line ending starts no line."""
        return len(self.lines) - self.shown.endswith(("\n", "\r"))

    def find(self, part: str) -> list[Span]:
        """In what is shown. Any line ending stands for any other."""
        pattern = r"(?:\r\n|\r|\n)".join(map(re.escape, LINE_END.split(part)))
        return [Span(*found.span()) for found in re.finditer(pattern, self.shown)]

    def replaced(self, spans: list[Span], new: str) -> str:
        """The real text, with `new` at these spans of what is shown. Raises PatchError."""
        new = with_newlines_of(self.text, new)
        edits = []
        for span in spans:
            # Narrowed, so that a mask which the new text only repeats is left alone.
            for part in FileChange("", self.shown[span.start : span.end], new).edits:
                if MASK.search(part.text):
                    raise PatchError(_HOLDS_A_MASK)
                start, end = span.start + part.span.start, span.start + part.span.end
                edits.append(Edit("", Span(self._real(start), self._real(end)), part.text))
        return apply_edits(self.text, edits)

    def rewritten(self, shown: str) -> str:
        """The real text, for a new version of all that is shown. Raises PatchError."""
        return self.replaced([Span(0, len(self.shown))], shown)

    def shown_offset(self, offset: int) -> int:
        """Of an offset in the real text."""
        shift = 0
        for mask, hidden in self._places:
            if hidden.start < offset:
                shift = mask.end - min(offset, hidden.end)
        return offset + shift

    def real_line(self, line: int) -> int:
        return Lines(self.text).line_of(self._real(self.lines.span(line).start))

    def _real(self, offset: int) -> int:
        shift = 0
        for mask, hidden in self._places:
            if mask.start < offset < mask.end:
                raise PatchError(_HOLDS_A_MASK)
            if mask.end <= offset:
                shift = hidden.end - mask.end
        return offset + shift

    @cached_property
    def _places(self) -> list[tuple[Span, Span]]:
        """Each mask, with what it hides."""
        pairs, shift = [], 0
        for hidden, mask in self.masks:
            start = hidden.start + shift
            pairs.append((Span(start, start + len(mask)), hidden))
            shift = start + len(mask) - hidden.end
        return pairs


def with_newlines_of(model: str, text: str) -> str:
    return LINE_END.sub(newline_of(model), text)
