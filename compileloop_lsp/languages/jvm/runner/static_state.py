"""What a source's static fields may hand from one test to the next.

A private map that a single method reads and fills holds only what was worked out during that method's calls. The worker
sees those lines, so the later tests need not rest on all that the earlier ones ran.
"""

import re
from collections.abc import Iterator
from posixpath import basename
from typing import NamedTuple
from weakref import WeakKeyDictionary

from compileloop_lsp.core.outline import Kind, Member, walk
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.core.text import Lines
from compileloop_lsp.languages.jvm.syntax.lexer import PRIMITIVES, spellings, tokenize
from compileloop_lsp.languages.jvm.syntax.outline import outline_of

CHANGING_STATIC = re.compile(
    r"(?m)^[ \t]*(?:(?:private|protected|public)\s+)?static\s+(?!final\b)[^(){};=]+[;=]"
)
_CACHE = re.compile(
    r"@Cacheable\b|\bstatic\b[^(){};=]+=[^;]*?"
    r"(?:new\s+[\w.]*(?:Map|List|Set|Atomic\w+|ThreadLocal)\s*(?:<[^;(]*>)?\s*\(\s*\)|[cC]ache|memoize|[lL]azy)"
)
# These two match a whole declaration, with a space between its tokens. An annotation may let others at the field.
_TABLE = re.compile(r"private static [^=;()]+> \w+ = new [\w. ]*Map (?:<[^;()]*> )?\( \) ;")
_UNCHANGING_TYPE = "|".join([*PRIMITIVES, "String", "Pattern", "Logger"])
_ONE_VALUE = r"(?:(?! , \w+ [=,;[]).)+"
_CONSTANT = re.compile(rf"private static (?:(?:{_UNCHANGING_TYPE}) \w+ = {_ONE_VALUE}|[^=,]+ = {{ }}) ;")
_ONE_ENTRY = re.compile(r"\. (?:get|getOrDefault|containsKey|put|putIfAbsent|computeIfAbsent) \(")
_ASSIGNS = re.compile(r"(?:\+\+|--|(?:[-+*/%&|^]|<<)?=|> (?:> )?>=|\) (?:\+\+|--))(?: |$)")
_MAY_HAVE_A_TABLE = re.compile(rb"\bstatic\b[^(){};=]+=\s*new\s+[\w.]*Map\b")


class _Use(NamedTuple):
    offset: int
    before: str  # three tokens
    after: str  # as many


def keeps_state(text: str) -> bool:
    """Other than in the tables of methods that remember their results."""
    if not _seems_to_keep_state(text):
        return False
    harmless = [field for field in _fields(text, _TABLE) if _remembering_method(field, text)]
    harmless += [field for field in _fields(text, _CONSTANT) if not _is_assigned(field, text)]
    for field in sorted(harmless, key=lambda field: -field.span.start):
        text = text[: field.span.start] + text[field.span.end :]
    return _seems_to_keep_state(text)


class RememberingLines:
    """The lines of the methods that remember their results, each with its file as its class knows it."""

    def __init__(self) -> None:
        self._known = WeakKeyDictionary[File, list[tuple[str, int]]]()

    def of(self, snapshot: Snapshot) -> frozenset[str]:
        found = set[str]()
        for path, file in snapshot.files.items():
            if path.endswith(".java"):
                if file not in self._known:
                    may_have_any = _MAY_HAVE_A_TABLE.search(file.read())
                    self._known[file] = list(_remembering_lines(snapshot.text(path))) if may_have_any else []
                found.update(f"{folder}{basename(path)}:{line}" for folder, line in self._known[file])
        return frozenset(found)


def _remembering_lines(text: str) -> Iterator[tuple[str, int]]:
    """Each from one, with the folder of its package."""
    packages = outline_of(text).of_kind(Kind.NAMESPACE)
    folder = "".join(f"{name}/" for package in packages for name in package.name.split("."))
    lines = Lines(text)
    for field in _fields(text, _TABLE):
        if method := _remembering_method(field, text):
            yield from ((folder, line + 1) for line in lines.numbers(method.span))


def _seems_to_keep_state(text: str) -> bool:
    return bool(CHANGING_STATIC.search(text) or _CACHE.search(text))


def _fields(text: str, declaration: re.Pattern[str]) -> Iterator[Member]:
    for member in walk(outline_of(text).members):
        own = text[member.span.start : member.span.end]
        if member.kind is Kind.VALUE and declaration.fullmatch(" ".join(spellings(own))):
            yield member


def _is_assigned(field: Member, text: str) -> bool:
    return any(
        _ASSIGNS.match(use.after) or "++" in use.before or "--" in use.before for use in _uses(field, text)
    )


def _remembering_method(field: Member, text: str) -> Member | None:
    """The only one that touches this map, if that works on single entries, and gives the map to nobody."""
    uses = list(_uses(field, text))
    is_hidden = all(_ONE_ENTRY.match(use.after) or use.before.endswith("synchronized (") for use in uses)
    if not uses or not is_hidden or not _MAY_HAVE_A_TABLE.search(text.encode(errors="replace")):
        return None
    methods = (member for member in outline_of(text).around(uses[0].offset) if member.kind is Kind.FUNCTION)
    return next((method for method in methods if uses[-1].offset < method.span.end), None)


def _uses(field: Member, text: str) -> Iterator[_Use]:
    """Every mention of its name outside its declaration."""
    tokens = tokenize(text)
    words = [token.text for token in tokens]
    for at, token in enumerate(tokens):
        if token.text == field.name and not field.span.start <= token.start < field.span.end:
            yield _Use(token.start, " ".join(words[at - 3 : at]), " ".join(words[at + 1 : at + 4]))
