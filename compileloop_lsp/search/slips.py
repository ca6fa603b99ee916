"""What kind of mistake an edit mends. It reads only the edit's words."""

import re
from enum import Enum
from typing import NamedTuple

from compileloop_lsp.core.patch import changed_ranges
from compileloop_lsp.search.edits import Mutation

WORD = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\d+\.\d+|\w+|\+\+|--|&&|\|\||//|[-+*/<>=!]=|\S""")


class Slip(Enum):
    """Each value completes "It mends ...".

    None of them turns a yes into a no, as `!`, `!=` or `||` would: that suits a test by luck far too often.
    """

    BOUNDARY = "a boundary"
    OPPOSITE = "an operator that was written for its opposite"
    ORDER = "two values in the wrong order"
    DROPPED_RESULT = "a result that was thrown away"
    IDENTITY = "a comparison of objects with `==`"
    INTEGER_DIVISION = "a division that dropped its fraction"


_BOUNDARIES = ({"<", "<="}, {">", ">="})
_DATE_BOUNDARIES = ({"isBefore", "isAfter", "!"}, {"before", "after", "!"})
_OPPOSITES = ({"+", "-"}, {"*", "/"}, {"++", "--"}, {"+=", "-="}, {"+=", "="}, {"min", "max"})


class Difference(NamedTuple):
    old: list[str]
    new: list[str]
    ranges: list[tuple[slice, slice]]

    @classmethod
    def of(cls, mutation: Mutation) -> "Difference":
        old, new = WORD.findall(mutation.old), WORD.findall(mutation.new)
        return cls(old, new, changed_ranges(old, new))

    @property
    def removed(self) -> list[str]:
        return [word for was, _ in self.ranges for word in self.old[was]]

    @property
    def added(self) -> list[str]:
        return [word for _, now in self.ranges for word in self.new[now]]

    @property
    def size(self) -> int:
        return len(self.removed) + len(self.added)

    @property
    def is_in_one_place(self) -> bool:
        """A bracket and its partner count as one, and so do two things that change places."""
        if len(self.ranges) == 2 and not self.only_reorders:
            was, now = self.ranges[0]
            return _open_brackets(self.old[was]) != _open_brackets(self.new[now])
        return len(self.ranges) == 1 or self.only_reorders

    @property
    def only_reorders(self) -> bool:
        return self.old != self.new and sorted(self.old) == sorted(self.new)


def _open_brackets(words: list[str]) -> int:
    return sum(word in ("(", "[", "{") for word in words) - sum(word in (")", "]", "}") for word in words)


def slip_of(mutation: Mutation) -> Slip | None:
    if mutation.change.places > 1:
        return None
    difference = Difference.of(mutation)
    old, new, removed, added = difference.old, difference.new, difference.removed, difference.added
    exchanged = {*removed, *added}
    is_one_for_one = len(removed) == len(added) == 1
    if (is_one_for_one and exchanged in _BOUNDARIES) or exchanged in _DATE_BOUNDARIES:
        return Slip.BOUNDARY
    if is_one_for_one and exchanged in _OPPOSITES:
        return Slip.OPPOSITE
    if difference.only_reorders and _exchanges_values(mutation, difference):
        return Slip.ORDER
    if old and new in (["return", *old], ["throw", *old], [old[0], "=", *old]):
        return Slip.DROPPED_RESULT
    if "equals" in added and not {"==", "!="}.isdisjoint(removed):
        return Slip.IDENTITY
    if _keeps_a_fraction(difference):
        return Slip.INTEGER_DIVISION
    return None


def _exchanges_values(mutation: Mutation, difference: Difference) -> bool:
    """Not so statements or branches. And some order of two literals gives whatever one test wants."""
    is_expression = not mutation.change.says and {";", "?", "if", "&&", "||"}.isdisjoint(difference.old)
    return is_expression and any(map(str.isidentifier, difference.removed))


def _keeps_a_fraction(difference: Difference) -> bool:
    removed, added = difference.removed, difference.added
    if (removed, added) == (["//"], ["/"]):
        return True
    is_cast = not removed and sorted(added) == ["(", ")", "double"]
    is_decimal = len(removed) == 1 and added == [f"{removed[0]}.0"]
    return is_cast or is_decimal
