"""How alike two names are."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_ACCESSOR_PREFIXES = ("get", "is", "has", "to", "as")
# What other classes, or other languages, call the same operation.
_SYNONYMS = (
    ("size", "length", "count", "len"),
    ("add", "append", "push", "put", "offer", "insert"),
    ("addall", "extend", "putall"),
    ("contains", "includes", "has", "containskey"),
    ("get", "charat", "at"),
    ("set", "put"),
    ("remove", "delete", "erase"),
    ("isempty", "empty"),
    ("keyset", "keys"),
    ("entryset", "entries", "items"),
    ("substring", "substr", "slice", "sublist"),
    ("touppercase", "upper", "toupper", "uppercase"),
    ("tolowercase", "lower", "tolower", "lowercase"),
    ("indexof", "find", "index"),
    ("getmessage", "message"),
)


def words_of(name: str) -> list[str]:
    """`maxHTTPCount` and `MAX_HTTP_COUNT` both give max, http, count."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def distance(one: str, other: str) -> int:
    """How many letters must be added, dropped, changed or swapped with their neighbour."""
    before, above = [0], list(range(len(other) + 1))
    for i, letter in enumerate(one, 1):
        row = [i]
        for j, theirs in enumerate(other, 1):
            best = min(above[j] + 1, row[-1] + 1, above[j - 1] + (letter != theirs))
            if i > 1 and j > 1 and letter == other[j - 2] and one[i - 2] == theirs:
                best = min(best, before[j - 2] + 1)
            row.append(best)
        before, above = above, row
    return above[-1]


def typo_cost(written: str, meant: str) -> float | None:
    """What it costs to take `written` for a typo, or None if it is too far from `meant`."""
    if written == meant or abs(len(written) - len(meant)) > 3:
        return None
    if "".join(words_of(written)) == "".join(words_of(meant)):
        return 0.8
    slips = distance(written.lower(), meant.lower())
    longest = max(len(written), len(meant))
    if slips > (0 if longest < 2 else 1 if longest < 6 else 2 if longest < 14 else 3):
        return None
    if _has_another_word(written, meant):
        return None
    other_case = written[0].isupper() != meant[0].isupper()
    return 0.2 + 0.9 * slips + (0.5 if longest < 4 else 0) + (0.6 if other_case else 0)


def _has_another_word(written: str, meant: str) -> bool:
    """As `enableAccess` has beside `disableAccess`. The rest of a long name does not make that a typo."""
    ours, theirs = words_of(written), words_of(meant)
    differing = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    return len(ours) == len(theirs) > 1 and len(differing) == 1 and distance(*differing[0]) > 1


def likeness_cost(written: str, meant: str) -> float | None:
    """As `typo_cost`, but also for a name that was misremembered."""
    costs = [typo_cost(written, meant)]
    ours, theirs = words_of(written), words_of(meant)
    if written == meant or not ours or not theirs:
        return None
    if _stem(ours) == _stem(theirs):
        costs.append(1.2)
    elif _are_synonyms(written, meant):
        costs.append(1.5)
    elif sorted(ours) == sorted(theirs):
        costs.append(1.8)
    elif len(ours) == len(theirs) and all(map(_abbreviates, ours, theirs)):
        costs.append(2.4)
    elif (
        abs(len(ours) - len(theirs)) == 1
        and overlap(written, meant) >= 0.5
        and {*ours} - {"get", "set", "is"}
    ):
        contained = {*ours} <= {*theirs} or {*theirs} <= {*ours}
        costs.append(3.6 - overlap(written, meant) if contained else None)
    return min((cost for cost in costs if cost is not None), default=None)


def is_same_name(written: str, meant: str) -> bool:
    """Whether `written` can only be `meant`, misspelt or misremembered. Not so `minX` and `maxX`."""
    ours, theirs = _stem(words_of(written)), _stem(words_of(meant))
    if "".join(ours) == "".join(theirs) or written.lower() == meant.lower() or _are_synonyms(written, meant):
        return True
    if len(ours) != len(theirs):  # a slip can join two words, or split one
        has_another_word = {*ours} < {*theirs} or {*theirs} < {*ours}
        return not has_another_word and _is_slip(written.lower(), meant.lower())
    return all(a == b or _is_slip(a, b) for a, b in zip(ours, theirs, strict=True))


def is_typo_of(written: str, meant: str) -> bool:
    """Whether it is a slip of the finger, and so neither another name nor a misremembered one."""
    return bool(typo_cost(written, meant)) and is_same_name(written, meant)


def _is_slip(one: str, other: str) -> bool:
    """Not so another digit, first letter or letter of a short word: those give words of their own."""
    if distance(one, other) != 1 or one.isdigit() or other.isdigit():
        return False
    is_replaced = len(one) == len(other) and sorted(one) != sorted(other)
    return not is_replaced or (len(one) > 3 and one[0] == other[0])


def _are_synonyms(written: str, meant: str) -> bool:
    spellings = {"".join(_stem(words_of(written))), written.lower()}
    return any(spellings & {*group} and meant.lower() in group for group in _SYNONYMS)


def word_set(text: str) -> set[str]:
    """The words of the names in `text`, without their numbers."""
    return set(filter(str.isalpha, words_of(text)))


def likeness(one: str, other: str) -> float:
    """The share of their words that two texts have in common."""
    return _shared(word_set(one), word_set(other))


def overlap(one: str, other: str) -> float:
    """As `likeness`, for two names of one thing: `getItems` is `item`."""
    return _shared(*({word.removesuffix("s") for word in _stem(words_of(name))} for name in (one, other)))


def _shared(ours: set[str], theirs: set[str]) -> float:
    return len(ours & theirs) / len(ours | theirs) if ours and theirs else 0.0


def _stem(words: list[str]) -> list[str]:
    return words[1:] if len(words) > 1 and words[0] in _ACCESSOR_PREFIXES else words


def _abbreviates(one: str, other: str) -> bool:
    short, full = sorted((one, other), key=len)
    letters = iter(full)
    return short == full or (len(short) > 2 and short[0] == full[0] and all(c in letters for c in short))
