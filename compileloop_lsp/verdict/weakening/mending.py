"""Makes old test code with a syntax error readable, by the least of a change that mends it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from compileloop_lsp.core.outline import Language, words_of
from compileloop_lsp.core.patch import Edit, apply_edits, changed_ranges
from compileloop_lsp.core.spelling import typo_cost
from compileloop_lsp.core.text import Span, split_lines
from compileloop_lsp.verdict.weakening.assertions import LOSSY

_PIECE = re.compile(r"\w+|[ \t]+|.", re.DOTALL)
_HIDES_CODE = re.compile(r"//|/\*|#|\"\"\"|'''")
_CLOSERS = re.compile(r"^[;:)\]}\"']*")
_COUNTS = re.compile(r"""["'\d]|assert|verify|raises|Test$|[tT]rue$|[fF]alse$""")
_GETS_AROUND = re.compile(
    r"return|if|catch|except|suppress|Disabled|Ignore|skip\w*|xfail|assume\w+|mock|patch"
)
_MOST_TRIES = 200


def mended(old: str, new: str, language: Language) -> str:
    """`old` as it is, if the change takes away more than punctuation and typos to mend it."""
    tries = iter(range(_MOST_TRIES))

    def parses(edits: Sequence[Edit]) -> bool:
        return next(tries, None) is not None and language.tests(apply_edits(old, edits)).is_whole

    if parses([]):
        return old
    places = [list(_edits(*hunk)) for hunk in _differences(split_lines(old), split_lines(new), 0)]
    sure = [edit for place in places if all(place) for edit in place if edit]
    # Where a change does more than mend, its brackets may belong to that.
    doubtful = [list(filter(None, place)) for place in places if not all(place)]
    choices = chain([[]], doubtful, [list(chain(*doubtful))])
    edits = next(filter(parses, (sure + choice for choice in choices)), None)
    needed = _fewest(edits, [], parses) if edits else []
    return apply_edits(old, needed) if next(tries, None) is not None else old


def _fewest(edits: list[Edit], others: list[Edit], parses: Callable[[Sequence[Edit]], bool]) -> list[Edit]:
    """Those of `edits` that are needed beside `others`."""
    if parses(others):
        return []
    if len(edits) <= 1:
        return edits
    first, second = edits[: len(edits) // 2], edits[len(edits) // 2 :]
    second = _fewest(second, others + first, parses)
    return _fewest(first, others + second, parses) + second


def _edits(start: int, was: str, now: str) -> Iterator[Edit | None]:
    """None for what is more than punctuation, a missing keyword or a typo."""
    for at, removed, added in _differences(_PIECE.findall(was), _PIECE.findall(now), start):
        span = Span(at, at + len(removed))
        lost, gained = re.findall(r"\w+", removed), re.findall(r"\w+", added)
        is_typo = len(lost) == len(gained) == 1 and lost[0].isalpha() and typo_cost(lost[0], gained[0])
        is_slight = not lost and gained in ([], ["new"], ["void"], ["def"], ["in"])
        if (is_typo or is_slight) and not _HIDES_CODE.search(added):
            yield Edit("", span, added)
            continue
        yield None
        if not lost:  # of `) or True`, only the bracket mends anything
            yield Edit("", span, _CLOSERS.findall(added)[0])


def _differences(old: list[str], new: list[str], start: int) -> Iterator[tuple[int, str, str]]:
    """Each with its offset."""
    done = 0
    for was, now in changed_ranges(old, new):
        start += sum(map(len, old[done : was.start]))
        done = was.start
        yield start, "".join(old[was]), "".join(new[now])


def lost_words(old: str, new: str, language: Language) -> str:
    """Where code cannot be read, every value and assertion must stay, and no way around them may come."""
    was, now = Counter(words_of(old, language)), Counter(words_of(new, language))
    gone, come = was - now, now - was
    if lost := [word for word in gone if _COUNTS.match(word) and not any(word in each for each in come)]:
        return f"it has lost `{lost[0]}`"
    gained = [word for word in come if _GETS_AROUND.fullmatch(word) or LOSSY.fullmatch(word)]
    return f"it has gained `{gained[0]}`" if gained else ""
