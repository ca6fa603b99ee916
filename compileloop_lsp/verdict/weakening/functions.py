"""Reads the functions of test code: which are tests, what they assert, and what could keep them from failing."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from compileloop_lsp.core.outline import Kind, Language, Member
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.weakening import Way
from compileloop_lsp.verdict.weakening.assertions import Assertion, Scope, assertions_in, values_in
from compileloop_lsp.verdict.weakening.words import (
    STATEMENT_ENDS,
    Word,
    Words,
    after_bracket,
    arguments,
    is_name,
    text_at,
    texts,
    until,
    words_of,
)

_MARKS_A_TEST = re.compile(r"\w*Test|TestFactory|TestTemplate|Property|Theory")
_SKIP_MARK = re.compile(r"Disabled\w*|Enabled\w+|Ignore|skip(?:if|If|Unless)?|xfail|expectedFailure")
_SKIP_CALL = re.compile(
    r"assum(?:e|ing)[A-Z]\w*|skipTest|SkipTest|SkipException|TestAbortedException|importorskip"
)
_SKIP_OWNERS = ("pytest", "mark", "unittest", "Assumptions")
_GIVES_CASES = re.compile(r"parametrize|(?:Csv|Value|Enum|Method|Field)Source")
_CATCHES_ASSERTIONS = {
    "catch": {"AssertionError", "AssertionFailedError", "Error", "Throwable"},
    "except": {"AssertionError", "Exception", "BaseException"},
    "suppress": {"AssertionError", "Exception", "BaseException"},
}


@dataclass(frozen=True)
class Escape:
    """Something that lets a test end without its assertions having held."""

    way: Way
    what: str
    start: int


@dataclass(frozen=True, eq=False)
class Function:
    path: str
    package: str
    owners: tuple[str, ...]  # the classes around it
    name: str
    parameters: tuple[str, ...]
    start: int
    is_test: bool
    is_marked: bool  # it has an annotation or decorator, so a framework may call it
    words: tuple[str, ...]
    body: tuple[str, ...]
    assertions: tuple[Assertion, ...]
    cases: tuple[str, ...]  # the values that it is run with
    escapes: tuple[Escape, ...]
    values: tuple[str, ...]  # all that it holds, or reaches through the names of its file

    @property
    def title(self) -> str:
        """As the build names it."""
        if self.path.endswith(".py"):
            return "::".join((self.path, *self.owners, self.name))
        return ".".join(filter(None, (self.package, "$".join(self.owners), self.name)))


def functions_of(snapshot: Snapshot, paths: Sequence[str], language: Language) -> list[Function]:
    files = [_File(path, snapshot.text(path), language) for path in paths]
    shared = {name for file in files for name in file.helpers if file.checks(name, frozenset())}
    return [function for file in files for function in file.functions(frozenset(shared))]


class _File:
    def __init__(self, path: str, text: str, language: Language) -> None:
        self._path, self._words = path, words_of(text, language)
        self._starts = [word.start for word in self._words]
        self._outline = language.outline(text).members
        self._members = list(_with_owners(self._outline, ()))
        spelt = " ".join(texts(self._words))
        self._message_comes_first = bool(re.search(r"org \. junit \. Assert\b|junit \. framework", spelt))
        self._tests_go_by_name = language.has_top_level_code or "TestCase" in spelt
        self._checks: dict[tuple[str, bool], bool] = {}

    @cached_property
    def helpers(self) -> Mapping[str, list[Member]]:
        found: dict[str, list[Member]] = {}
        for member, _ in self._members:
            if member.kind is Kind.FUNCTION and member.has_body:
                found.setdefault(member.name, []).append(member)
        return found

    def checks(self, name: str, shared: frozenset[str]) -> bool | None:
        if name not in self.helpers:
            return True if name in shared else None
        key = name, bool(shared)
        if key not in self._checks:
            self._checks[key] = False  # for a function that calls itself
            self._checks[key] = any(self._assertions(member, shared) for member in self.helpers[name])
        return self._checks[key]

    def functions(self, shared: frozenset[str]) -> Iterator[Function]:
        # Of two with one name, Python keeps the later.
        named = {
            (tuple(owner.name for owner in owners), member.signature): (member, owners)
            for member, owners in self._members
            if member.kind is Kind.FUNCTION
        }
        for (owner_names, _), (member, owners) in named.items():
            words, header = self._of(member), self._between(member.span.start, member.header_end)
            marks, assertions = _marks(header), self._assertions(member, shared)
            by_name = self._tests_go_by_name and member.name.startswith("test") and "fixture" not in marks
            cases, reached = tuple(self._cases(header, member.name)), tuple(self._reached(words, set()))
            yield Function(
                self._path,
                next((m.name for m in self._outline if m.kind is Kind.NAMESPACE), ""),
                owner_names,
                member.name,
                member.parameters,
                next((word.start for word in header if word.text == member.name), member.span.start),
                by_name or any(map(_MARKS_A_TEST.fullmatch, marks)),
                bool(marks),
                texts(words),
                texts(words[len(header) :]),
                tuple(assertions),
                cases,
                (*self._skips_around(owners), *_skips(words), *_ways_around(words, assertions)),
                (*reached, *(v for v in cases if v not in reached)),
            )

    def _assertions(self, member: Member, shared: frozenset[str]) -> list[Assertion]:
        words = self._of(member)
        # An overload that hands over to the library's assertion of the same name is no recursion.
        checks = partial(self._checks_from, member, shared)
        scope = Scope({**self._constants, **_definitions(words)}, checks, self._message_comes_first)
        name = next((w.start for w in words if w.text == member.name and w.start < member.header_end), None)
        return [assertion for assertion in assertions_in(words, scope) if assertion.start != name]

    def _checks_from(self, caller: Member, shared: frozenset[str], name: str) -> bool | None:
        return None if name == caller.name else self.checks(name, shared)

    @cached_property
    def _constants(self) -> Mapping[str, Words]:
        values = (member for member, _ in self._members if member.kind is Kind.VALUE)
        return {
            name: value for m in values for name, value in _definitions(self._of(m)).items() if name == m.name
        }

    def _cases(self, header: Words, name: str) -> Iterator[str]:
        for at, word in enumerate(header):
            if not _GIVES_CASES.fullmatch(word.text):
                continue
            given = arguments(header, at + 1) if text_at(header, at + 1) == "(" else []
            if word.text in ("MethodSource", "FieldSource"):
                providers = [w.text.strip('"') for argument in given for w in argument] or [name]
                yield from self._reached([Word(provider, 0, 0) for provider in providers], set())
            else:
                for argument in given[1:2] if word.text == "parametrize" else given:
                    labels = {at + 2 for at, w in enumerate(argument) if w.text in ("id", "reason")}
                    yield from self._reached([w for at, w in enumerate(argument) if at not in labels], set())

    def _reached(self, words: Words, seen: set[str]) -> Iterator[str]:
        yield from (value for value in values_in(words) if value not in self._constants)
        for name in dict.fromkeys(texts(words)):
            if name not in seen and (name in self._constants or name in self.helpers):
                seen.add(name)
                helpers = (m for m in self.helpers.get(name, ()) if not self._is_marked_test(m))
                for more in (self._constants.get(name, ()), *map(self._of, helpers)):
                    yield from self._reached(more, seen)

    def _is_marked_test(self, member: Member) -> bool:
        return any(map(_MARKS_A_TEST.fullmatch, _marks(self._between(member.span.start, member.header_end))))

    def _skips_around(self, owners: Sequence[Member]) -> Iterator[Escape]:
        for owner in owners:
            yield from _skips(self._between(owner.span.start, owner.header_end))
        for members in (self._outline, *(owner.members for owner in owners)):
            for member in members:
                if member.name == "pytestmark":
                    yield from _skips(self._of(member))

    def _of(self, member: Member) -> Words:
        return self._between(member.span.start, member.span.end)

    def _between(self, start: int, end: int) -> Words:
        return self._words[bisect_left(self._starts, start) : bisect_left(self._starts, end)]


def _with_owners(
    members: Sequence[Member], owners: tuple[Member, ...]
) -> Iterator[tuple[Member, tuple[Member, ...]]]:
    for member in members:
        yield member, owners
        yield from _with_owners(member.members, (*owners, member))


def _marks(header: Words) -> list[str]:
    """The simple names of its annotations or decorators."""
    marks = []
    for at in (at for at, word in enumerate(header) if word.text == "@"):
        while text_at(header, at + 2) == ".":
            at += 2
        marks.append(text_at(header, at + 1))
    return marks


def _definitions(words: Words) -> dict[str, Words]:
    """Only names that are assigned once say what they hold."""
    found: dict[str, Words] = {}
    for at, word in enumerate(words):
        is_argument = text_at(words, at - 1) in ("(", ",", ".")
        if text_at(words, at + 1) == "=" and is_name(word.text) and not is_argument:
            found[word.text] = () if word.text in found else until(words, at + 2, STATEMENT_ENDS)
    return {name: value for name, value in found.items() if value}


def _skips(words: Words) -> Iterator[Escape]:
    marks = _marks(words)
    for at, word in enumerate(words):
        is_owned = text_at(words, at - 1) == "." and text_at(words, at - 2) in _SKIP_OWNERS
        is_mark = (_SKIP_MARK.fullmatch(word.text) or word.text == "abort") and (
            is_owned or word.text in marks
        )
        is_call = _SKIP_CALL.fullmatch(word.text) and text_at(words, at + 1) == "("
        if is_mark or is_call or texts(words[at : at + 3]) == ("enabled", "=", "false"):
            yield Escape(Way.SKIPPED, "enabled = false" if word.text == "enabled" else word.text, word.start)


def _ways_around(words: Words, assertions: Sequence[Assertion]) -> Iterator[Escape]:
    last = max((assertion.start for assertion in assertions), default=-1)
    for at, word in enumerate(words):
        following = texts(words[at + 1 : at + 4])
        if (
            word.text == "return"
            and following[:1] in [(end,) for end in STATEMENT_ENDS]
            and word.start < last
        ):
            yield Escape(Way.ASSERTION, "a `return` before an assertion", word.start)
        elif word.text in ("if", "while") and word.start < last and _is_never(following):
            yield Escape(Way.ASSERTION, "a condition that never holds", word.start)
        elif word.text in _CATCHES_ASSERTIONS and _swallows(words, at, assertions):
            yield Escape(Way.ASSERTION, f"a `{word.text}` that swallows failed assertions", word.start)


def _is_never(condition: tuple[str, ...]) -> bool:
    plain = [word for word in condition if word != "("]
    return len(plain) > 1 and plain[0] in ("false", "0") and plain[1] in (")", ":")


def _swallows(words: Words, at: int, assertions: Sequence[Assertion]) -> bool:
    keyword, caught = words[at].text, until(words, at + 1, ("{", ":"))
    if caught and _CATCHES_ASSERTIONS[keyword].isdisjoint(texts(caught)):
        return False
    opener = at + 1 + len(caught)
    end = after_bracket(words, opener) if keyword == "catch" else _block_end(words, opener)
    if keyword == "suppress":
        return any(words[at].start < a.start < words[end - 1].end for a in assertions)
    tried = next((word.start for word in reversed(words[:at]) if word.text == "try"), 0)
    goes_on = not {"throw", "raise", "fail"}.isdisjoint(texts(words[opener:end]))
    return not goes_on and any(tried < assertion.start < words[at].start for assertion in assertions)


def _block_end(words: Words, start: int) -> int:
    """Where indentation makes the block."""
    depth = 0
    for at in range(start, len(words)):
        depth += words[at].nesting
        if words[at].text == "\n" and depth <= 0:
            return at + 1
    return len(words)
