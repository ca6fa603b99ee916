"""Whether two edits are two ways to write one repair, so that neither speaks against the other."""

import re

from compileloop_lsp.search.edits import Mutation
from compileloop_lsp.search.slips import WORD, Difference, Slip, slip_of

_NEAR = 5  # lines
_END = r"(?= (?:[);:?,]|&&|\|\||and\b|or\b))"  # of one side of a comparison
_VALUE = r"(\w+(?: \. \w+| \( \))*)"
_SPELLINGS = (
    (r" - - ", " + "),
    (r" \+ - ", " - "),
    (r" -= - ", " += "),
    (r" \+= - ", " -= "),
    (r" \+ 1 > ", " >= "),
    (r" - 1 < ", " <= "),
    (r" - 1 >= ", " > "),
    (r" \+ 1 <= ", " < "),
    (rf"> {_VALUE} - 1{_END}", r">= \1"),
    (rf"< {_VALUE} \+ 1{_END}", r"<= \1"),
    (rf">= {_VALUE} \+ 1{_END}", r"> \1"),
    (rf"<= {_VALUE} - 1{_END}", r"< \1"),
)


def mean_the_same(one: Mutation, other: Mutation) -> bool:
    if one.path != other.path:
        return False
    if not one.old and not other.old:
        return abs(one.line[1] - other.line[1]) <= _NEAR and one.new.split() == other.new.split()
    if one.shown_line != other.shown_line:
        return False
    slips = {slip_of(one), slip_of(other)}
    if slips in ({Slip.IDENTITY}, {Slip.INTEGER_DIVISION}):
        return True
    if Slip.INTEGER_DIVISION in slips:  # to multiply first keeps the fraction too
        return any(Difference.of(each).only_reorders for each in (one, other))
    return _normal_form(one) == _normal_form(other)


def _normal_form(mutation: Mutation) -> str:
    """Its lines after the edit, with one spelling for `a - -1` and `a + 1`, or `a > 17` and `a >= 18`."""
    source, span, lines = mutation.source, mutation.change.span, mutation.lines()
    head = source.text[source.span(lines[0]).start : span.start]
    tail = source.text[span.end : source.span(lines[-1]).end]
    text = " ".join(WORD.findall(head + mutation.new + tail)) + " ;"
    for spelling, plain in _SPELLINGS:
        text = re.sub(spelling, plain, text)
    text = re.sub(rf"> (- )?(\d+){_END}", lambda m: f">= {_number(m) + 1}", text)
    text = re.sub(rf"< (- )?(\d+){_END}", lambda m: f"<= {_number(m) - 1}", text)
    return re.sub(r"([<>]=) - (?=\d)", r"\1 -", text)


def _number(match: re.Match[str]) -> int:
    return -int(match[2]) if match[1] else int(match[2])
