"""Code as a list of words, in which each literal has one spelling."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from compileloop_lsp.core.outline import Language

STATEMENT_ENDS = (";", "\n")
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
_STRING = re.compile(r"([a-zA-Z]{0,2})(\"\"\"|'''|\"|')(.*)\2", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[ntr\\'\"])")
_PLACEHOLDER = re.compile(r"\{[\w.!]*\}|%[sdr]")
_KEYWORD_VALUES = {"True": "true", "False": "false", "None": "null"}


class Word(NamedTuple):
    text: str
    start: int
    end: int
    nesting: int = 0


Words = Sequence[Word]


def words_of(text: str, language: Language) -> list[Word]:
    """Without comments and trailing commas. Strings that are written in pieces are joined."""
    words: list[Word] = []
    for token in language.tokens(text):
        if token.is_comment:
            continue
        source = token.text if token.text == "\n" else text[token.start : token.end]
        word, last = Word(_spelling(source), token.start, token.end, token.nesting), texts(words[-2:])
        if is_string(word.text) and len(last) == 2 and is_string(last[0]) and last[1] == "+":
            words.pop()
        if is_string(word.text) and words and is_string(words[-1].text):
            first = words.pop()
            word = Word(first.text[:-1] + word.text[1:], first.start, word.end)
        elif is_number(word.text) and last[1:] == ("-",) and last[0] in ("(", "[", ",", "=", "==", ":"):
            word = Word(f"-{word.text}", words.pop().start, word.end)
        elif word.text in _CLOSERS and last[-1:] == (",",):
            words.pop()
        words.append(word)
    return [w._replace(text=" ".join(w.text.split())) if w.text[1:].count("\n") else w for w in words]


def texts(words: Iterable[Word]) -> tuple[str, ...]:
    return tuple(word.text for word in words)


def is_string(word: str) -> bool:
    return word.startswith('"')


def is_number(word: str) -> bool:
    return word.removeprefix("-")[:1].isdigit()


def is_literal(word: str) -> bool:
    return is_string(word) or is_number(word) or word in _KEYWORD_VALUES.values()


def is_name(word: str) -> bool:
    return word.isidentifier() and not is_literal(word)


def text_at(words: Words, at: int) -> str:
    return words[at].text if 0 <= at < len(words) else ""


def outer(words: Words, start: int = 0) -> Iterator[int]:
    """The indices from `start` on that lie in no further bracket, until the enclosing one closes."""
    depth = 0
    for at in range(start, len(words)):
        depth -= words[at].text in _CLOSERS
        if depth < 0:
            return
        if depth == 0:
            yield at
        depth += words[at].text in _OPENERS


def after_bracket(words: Words, opener: int) -> int:
    indices = outer(words, opener)
    next(indices, None)
    return next(indices, len(words) - 1) + 1


def until(words: Words, start: int, ends: Collection[str]) -> Words:
    stop = start
    for at in outer(words, start):
        if words[at].text in ends:
            break
        stop = at + 1
    return words[start:stop]


def split(words: Words, separators: Collection[str]) -> list[Words]:
    cuts = [-1, *(at for at in outer(words) if words[at].text in separators), len(words)]
    return [words[start + 1 : stop] for start, stop in pairwise(cuts) if stop > start + 1]


def arguments(words: Words, opener: int) -> list[Words]:
    return split(words[opener + 1 : after_bracket(words, opener) - 1], (",",))


def _spelling(source: str) -> str:
    if string := _STRING.fullmatch(source):
        content = string[3] if "r" in string[1].lower() else _ESCAPE.sub(_unescaped, string[3])
        content = content.strip() if len(string[2]) == 3 else content
        return '"' + _PLACEHOLDER.sub("{}", content) + '"'
    if is_number(source.removeprefix(".")):
        with suppress(ValueError):
            return str(int(source.rstrip("lL"), 0))
        with suppress(ValueError):
            return repr(float(source.rstrip("fFdD"))).removesuffix(".0")
    return _KEYWORD_VALUES.get(source, source)


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if code[1:] else {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)
