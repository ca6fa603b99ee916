"""Reads the words of a statement: where it ends, what it assigns, and which calls are open."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from compileloop_lsp.core.outline import Token
from compileloop_lsp.search.names import Name

WORD = re.compile(r"(?!\d)[\w$]+")
KEYWORDS = {"return", "yield", "throw", "new", "else", "case", "assert", "in", "not", "await", "do"}
KEYWORDS |= {"if", "elif", "for", "while", "switch", "catch", "try", "with", "and", "or", "lambda", "raise"}
KEYWORDS |= {"None", "True", "False", "null", "true", "false", "is", "as", "def", "async", "class", "del"}
OWN = ("this", "self", "cls")
_ASSIGNS = re.compile(r"(?:[-+*/%&|^:]|//|\*\*)?=")
_MUTATORS = re.compile(r"(?:add|append|insert|remove|pop|poll|push|put|set|next|update|extend)\w*")
_CHANGE_AN_ARGUMENT = {"addAll", "sort", "shuffle", "fill", "reverse", "swap", "arraycopy", "heappush"}

Call = tuple[frozenset[Name], int | str]  # what is called, and the position or keyword of an argument


class OpenBrackets:
    """The brackets around a word, innermost first: what each calls, and which argument the word is in."""

    def __init__(self) -> None:
        self.calls: tuple[Call, ...] = ()

    def take(self, before: str, word: str, after: str, latest: frozenset[Name]) -> bool:
        """Whether the word is a bracket, a comma or an argument's keyword. `latest` is the last name used."""
        if word in ("(", "[", "{"):
            callee = latest if word == "(" and is_name(before) else frozenset()
            self.calls = ((callee, 0), *self.calls)
            return True
        if not self.calls:
            return False
        (callee, place), outer = self.calls[0], self.calls[1:]
        if word in (")", "]", "}"):
            self.calls = outer
        elif word == ",":
            self.calls = ((callee, place + 1 if isinstance(place, int) else -1), *outer)
        elif callee and is_name(word) and after == "=" and before in ("(", ","):
            self.calls = ((callee, word), *outer)
        else:
            return False
        return True


def called(words: list[str]) -> list[str]:
    return [word for word, after in pairwise(words) if after == "("]


def is_changed(words: list[str], at: int, is_all_that_happens: bool) -> bool:
    """Whether a call changes the object of this name. One whose result nobody takes must have a purpose."""
    is_receiver = words[at + 1] == "." and words[at + 3 : at + 4] == ["("]
    if is_receiver and (is_all_that_happens or _MUTATORS.fullmatch(words[at + 2])):
        return True
    return words[at - 1] == "(" and words[at - 2] in _CHANGE_AN_ARGUMENT


def java_assignments(words: list[str]) -> tuple[set[int], set[str]]:
    """The places of the names that get a value, and the names that are declared."""
    assigned, declared, waiting = set[int](), set[str](), list[int]()
    for at, depth in _depths(words):
        before, word, after = words[at - 1 : at + 2]
        if _ASSIGNS.fullmatch(word):
            assigned.update(waiting)
            waiting = []
        elif not is_name(word):
            continue
        elif _is_java_declaration(before, after) or _is_set_outright(before, after):
            assigned.add(at)
            waiting = []
            if _is_java_declaration(before, after):
                declared.add(word)
        elif not depth or _ASSIGNS.fullmatch(after):
            waiting.append(at)
    return assigned, declared


def python_assignments(words: list[str]) -> tuple[set[int], set[str]]:
    """Likewise. Here an assignment declares."""
    assigned, declared, waiting = set[int](), set[str](), list[int]()
    for at, depth in _depths(words):
        before, word, after = words[at - 1 : at + 2]
        is_declared = before in ("as", "for", "class") or after == ":="
        if _ASSIGNS.fullmatch(word) and not depth:
            assigned.update(waiting)
            declared.update(words[n] for n in waiting if _stands_alone(words, n))
            waiting = []
        elif not is_name(word):
            continue
        elif is_declared or _is_set_outright(before, after):
            assigned.add(at)
            waiting = []
            if is_declared:
                declared.add(word)
        elif not depth and (":" not in words[:at] or words[2] in KEYWORDS):  # else it is an annotation
            waiting.append(at)
    return assigned, declared


def _depths(words: list[str]) -> Iterator[tuple[int, int]]:
    """The place of each word, and how many round or square brackets are open there."""
    depth = 0
    for at in range(2, len(words) - 2):
        if words[at] in ("(", "["):
            depth += 1
        elif words[at] in (")", "]"):
            depth -= 1
        yield at, depth


def _is_java_declaration(before: str, after: str) -> bool:
    if after in ("=", ":"):
        return is_name(before) or before in (">", "]")
    return is_name(before) and after in (";", ")", ",", "&&")


def _is_set_outright(before: str, after: str) -> bool:
    return before in ("class", "del", "++", "--") or after in ("++", "--")


def _stands_alone(words: list[str], at: int) -> bool:
    return words[at - 1] != "." and words[at + 1] not in (".", "[")


def split(tokens: Sequence[Token]) -> Iterator[tuple[list[Token], int]]:
    """Each statement, and how many blocks it opens. Braces within an expression stay in their statement."""
    current: list[Token] = []
    depth, is_expression = 0, False
    for token in (token for token in tokens if not token.is_comment):
        current.append(token)
        word = token.text
        is_expression |= not depth and word in ("=", "return")
        if word in ("(", "[") or (word == "{" and (depth or is_expression or not token.nesting)):
            depth += 1
        elif word in (")", "]", "}") and depth:
            depth -= 1
        elif word == "\n" or (not depth and (word == ";" or token.nesting)):
            yield current, token.nesting
            current, depth, is_expression = [], 0, False
    if current:
        yield current, 0


def parameters_in(header: list[str], name: str) -> list[str]:
    start = next((at + 1 for at, pair in enumerate(pairwise(header)) if pair == (name, "(")), len(header))
    names, depth, is_named = [], 0, False
    for word, after in pairwise(header[start:]):
        depth += (word in ("(", "[", "{", "<")) - (word in (")", "]", "}", ">"))
        if not depth:
            break
        if depth == 1 and not is_named and WORD.fullmatch(word) and after in (",", ")", ":", "="):
            names.append(word)
            is_named = True
        is_named &= not (depth == 1 and word == ",")
    return [name for name in names if name not in OWN]


def with_placeholders(word: str) -> list[str]:
    """A formatted string is followed by the code within it."""
    if "{" not in word or not re.match(r"[rR]?[fFtT][rR]?[\"']", word):
        return [word]
    inner = (re.findall(r"'[^']*'|\w+|[.(),]", part) for part in re.findall(r"\{([^{}]*)\}", word))
    return [word, *(piece for pieces in inner for piece in ("+", *pieces))]


@lru_cache(maxsize=1 << 14)
def is_name(word: str) -> bool:
    return bool(WORD.fullmatch(word)) and word not in KEYWORDS and word not in OWN
