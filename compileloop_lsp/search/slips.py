"""What kind of mistake an edit mends. It reads only the edit's words."""

import re
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

from compileloop_lsp.core.patch import changed_ranges
from compileloop_lsp.search.edits import Mutation
from compileloop_lsp.search.words import KEYWORDS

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


_OPERATORS = {"+", "-", "*", "/", "%", "<", "<=", ">", ">=", "==", "!="}
_OPERAND = re.compile(r"[\w.()\[\]]+")
_BOUNDARIES = ({"<", "<="}, {">", ">="})
_DATE_BOUNDARIES = ({"isBefore", "isAfter", "!"}, {"before", "after", "!"})
_OPPOSITES = ({"+", "-"}, {"*", "/"}, {"++", "--"}, {"+=", "-="}, {"+=", "="}, {"min", "max"})


class Difference(NamedTuple):
    old: list[str]
    new: list[str]
    ranges: list[tuple[slice, slice]]
    is_one_line: bool

    @classmethod
    def of(cls, mutation: Mutation) -> "Difference":
        old, new = WORD.findall(mutation.old), WORD.findall(mutation.new)
        return cls(old, new, changed_ranges(old, new), "\n" not in mutation.old + mutation.new)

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
        if len(self.ranges) == 1 or self.only_reorders or self.spans_a_formula:
            return True
        if len(self.ranges) != 2:
            return False
        was, now = self.ranges[0]
        return _open_brackets(self.old[was]) != _open_brackets(self.new[now])

    @property
    def spans_a_formula(self) -> bool:
        """It changes several operators of one sum or comparison, as from `i < n` to `i <= n - 2`."""
        parts = [self.old[was] + self.new[now] for was, now in self.ranges]
        if not self.is_one_line or len(parts) < 2 or any(_OPERATORS.isdisjoint(part) for part in parts):
            return False
        gaps = [self.old[first.stop : second.start] for (first, _), (second, _) in pairwise(self.ranges)]
        return all(map(lies_in_a_formula, gaps))

    @property
    def only_reorders(self) -> bool:
        return self.old != self.new and sorted(self.old) == sorted(self.new)


def lies_in_a_formula(words: list[str]) -> bool:
    """Whether the code on both sides of these words belongs to the same one."""
    operands = [word for word in words if word not in _OPERATORS]
    return all(map(_OPERAND.fullmatch, operands)) and KEYWORDS.isdisjoint(words) and not _open_brackets(words)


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
