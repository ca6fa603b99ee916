"""Finds assertions, and reduces each to what it asks, whichever library it is written with."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum

from compileloop_lsp.verdict.weakening.words import (
    STATEMENT_ENDS,
    Words,
    after_bracket,
    arguments,
    is_literal,
    is_name,
    is_number,
    is_string,
    outer,
    split,
    text_at,
    texts,
    until,
)

_ASSERTS = re.compile(r"_?(?:assert|verify|expect|check)(?:[A-Z_]\w*)?|andExpect\w*|raises|warns")
_ALSO_AS_METHOD = re.compile(r"assert\w+|andExpect\w*|raises|warns")
_ONLY_GROUPS = re.compile(r"assert(?:All|DoesNotThrow|Softly|Timeout\w*)")
_THROWS = re.compile(r"(?:assert|expect)(?:Throws|Raises|Warns)\w*|raises|warns")
_FLUENT = re.compile(r"assertThat\w*|assertWithMessage|verify")
_ASKS_NOTHING = re.compile(
    r"as|describedAs|with(?:Fail)?Message|overridingErrorMessage|that|extracting|using\w+|as[A-Z]\w+|element|first"
)
_OF_A_CONDITION = re.compile(r"assert(?:True|False|_)?")
_OF_ONE_VALUE = re.compile(r"assert(?:True|False|(?:Not)?Null|Is(?:Not)?None)")
_OF_TWO_VALUES = re.compile(
    r"assert(?:\w*Equals?|(?:Not)?(?:Same|In)|Is(?:Not)?|(?:Is)?Instance(?:Of)?|Greater|Less|That|Throws\w*)"
)
_LOOSE = re.compile(
    r"Not(?:Null|None|Equal|Same|Empty|Blank|Zero)|notNull|Greater|greaterThan|Less|lessThan|Between|[cC]loseTo"
    r"|Almost|approx|^contains(?!Exactly|Only)|(?:start|end)sWith|matches|(?:assert|is)In$|(?i:instance)"
    r"|Positive|Negative|[aA]nyOf|atLeast|atMost|Containing"
)
_LOOSE_OPERATORS = {"<", ">", "<=", ">=", "!=", "in", "instanceof", "or", "||"}
_NEGATES = re.compile(r"!|!=|not|false|never|not[A-Z]\w*|\w*(?:False|Not(?![a-z])).*")
_CONSTANT = re.compile(r"[A-Z][A-Z\d_]+|[A-Z]\w*(?:Error|Exception|Warning)|Exception|Throwable")
_EXPECTED = re.compile(r"(?i)_?(?:exp|want)\w*|\w*expected")
_OPERATOR_WORDS = {"is", "not", "in", "and", "or"}


class Relation(Enum):
    EXACT = "exact"
    TRUTH = "truth"  # some condition holds
    LOOSE = "loose"  # many values would do
    THROWS = "throws"
    HELPER = "helper"  # a function of the tests does the checking
    NOTHING = "nothing"  # it cannot fail


@dataclass(frozen=True)
class Assertion:
    verb: str
    words: tuple[str, ...]  # of its operands, without the message
    relation: Relation
    values: tuple[str, ...]  # literals and constants, also those behind the names of its operands
    start: int
    end: int

    @property
    def identity(self) -> object:
        return self.verb, self.words, self.values, self.relation

    @property
    def names(self) -> frozenset[str]:
        return frozenset(filter(is_name, self.words)) - _OPERATOR_WORDS

    @property
    def is_negated(self) -> bool:
        return sum(bool(_NEGATES.fullmatch(word)) for word in (self.verb, *self.words)) % 2 == 1


@dataclass(frozen=True)
class Scope:
    """What the names in a function stand for."""

    definitions: Mapping[str, Words]
    checks: Callable[[str], bool | None]  # whether a function of the tests asserts; None if there is none
    message_comes_first: bool


def assertions_in(words: Words, scope: Scope) -> Iterator[Assertion]:
    for at, word in enumerate(words):
        name, before, is_call = word.text, text_at(words, at - 1), text_at(words, at + 1) == "("
        is_own = before != "." or text_at(words, at - 2) in ("self", "this", "cls")
        is_static = text_at(words, at - 2)[:1].isupper()
        if name == "assert":
            condition = until(words, at + 1, (*STATEMENT_ENDS, ",", ":"))
            yield from _conditions(name, condition, word.start, scope)
        elif name == "expected" and texts(words[at - 2 : at]) == ("Test", "("):
            yield _made(name, [until(words, at + 2, (",",))], word.start, scope, Relation.THROWS)
        elif (name == "fail" and is_call) or (name == "AssertionError" and before in ("raise", "new")):
            if not _only_passes_on_an_exception(words, at):
                yield Assertion("fail", (), Relation.TRUTH, (), word.start, word.end)
        elif not is_call or before in ("def", "void", "new", "@") or _ONLY_GROUPS.fullmatch(name):
            continue
        elif (is_own or is_static) and (checks := scope.checks(name)) is not None:
            if checks:
                yield _made(name, arguments(words, at + 1), word.start, scope, Relation.HELPER)
        elif (_ASSERTS if is_own or is_static else _ALSO_AS_METHOD).fullmatch(name):
            yield from _of_call(words, at, scope)


def values_in(words: Words) -> Iterator[str]:
    for at, word in enumerate(words):
        is_qualifier = text_at(words, at + 1) in (".", "(") and text_at(words, at + 2) != "class"
        if is_literal(word.text) or (_CONSTANT.fullmatch(word.text) and not is_qualifier):
            yield word.text


def _of_call(words: Words, at: int, scope: Scope) -> Iterator[Assertion]:
    name, start, end = words[at].text, words[at].start, after_bracket(words, at + 1)
    operands = _without_message(name, arguments(words, at + 1), scope)
    if _FLUENT.fullmatch(name) and text_at(words, end) == ".":
        subject = [] if name.endswith(("ThrownBy", "Code", "Message")) else operands
        while text_at(words, end) == "." and text_at(words, end + 2) == "(":
            link, own, end = words[end + 1].text, arguments(words, end + 2), after_bracket(words, end + 2)
            if not _ASKS_NOTHING.fullmatch(link):
                own = [] if link == "isThrownBy" else own
                yield _made(link, [*subject, *own], start, scope, end=words[end - 1].end)
    elif _THROWS.fullmatch(name):
        matches = [o for o in operands[1:] if o[0].text == "match" or name.endswith("Regex")]
        yield _made(name, operands[:1] + matches[:1], start, scope, Relation.THROWS, words[end - 1].end)
    elif _OF_A_CONDITION.fullmatch(name) and operands:
        yield from _conditions(name, operands[0], start, scope, words[end - 1].end)
    else:
        yield _made(name, operands, start, scope, end=words[end - 1].end)


def _conditions(verb: str, condition: Words, start: int, scope: Scope, end: int = 0) -> Iterator[Assertion]:
    while text_at(condition, 0) == "(" and after_bracket(condition, 0) == len(condition):
        condition = condition[1:-1]
    has_choice = verb == "assertFalse" or len(split(condition, ("or", "||"))) > 1
    for part in [condition] if has_choice else split(condition, ("and", "&&")):
        top = {part[at].text for at in outer(part)}
        if top & _LOOSE_OPERATORS or {"is", "not"} <= top or any(map(_LOOSE.search, filter(is_name, top))):
            relation = Relation.LOOSE
        else:
            is_exact = top & {"==", "is"} or any("equal" in word.lower() for word in top)
            relation = Relation.EXACT if is_exact else Relation.TRUTH
        yield _made(verb, [part], start, scope, relation, end)


def _made(
    verb: str, operands: list[Words], start: int, scope: Scope, relation: Relation | None = None, end: int = 0
) -> Assertion:
    sides = [side for operand in operands for side in split(operand, ("==", "is", "in", "!="))]
    values = [value for side in sides for value in _values_of(side, scope)]
    words = tuple(text for operand in operands for text in (*texts(operand), ","))
    if relation in (None, Relation.EXACT, Relation.TRUTH, Relation.LOOSE) and _cannot_fail(verb, sides):
        relation = Relation.NOTHING
    elif not relation:
        matchers = [operand[0].text for operand in operands[1:] if text_at(operand, 1) == "("]
        has_tolerance = "Equals" in verb and len(operands) == 3 and texts(operands[2]) != ("0",)
        is_loose = has_tolerance or any(map(_LOOSE.search, (verb, *matchers)))
        relation = Relation.LOOSE if is_loose else Relation.EXACT
    end = end or (operands[-1][-1].end if operands and operands[-1] else start + len(verb))
    return Assertion(verb, words, relation, tuple(values), start, end)


def _values_of(operand: Words, scope: Scope) -> Iterator[str]:
    """`expected` stands for what was assigned to it. What a call returned is no value of the test's."""
    name = operand[-1].text if len(operand) == 1 or texts(operand[:-1]) == ("self", ".") else ""
    definition = scope.definitions.get(name)
    if definition and (_EXPECTED.fullmatch(name) or "(" not in texts(definition)):
        operand = definition
    for value in values_in(operand):
        yield from values_in(scope.definitions[value]) if value in scope.definitions else [value]


def _cannot_fail(verb: str, sides: list[Words]) -> bool:
    spelt = [texts(side) for side in sides]
    if not spelt or not verb.startswith(("assert", "is")) or verb.startswith("assert_"):
        return False
    if spelt == [("false",)] and verb != "assertFalse":
        return False  # a way to say `fail`
    always = any(side[-2:] in (("or", "true"), ("||", "true")) for side in spelt)
    names = {word for side in spelt for word in side if is_name(word)} - _OPERATOR_WORDS
    return always or not names or (len(spelt) == 2 and spelt[0] == spelt[1])


def _without_message(name: str, operands: list[Words], scope: Scope) -> list[Words]:
    operands = [operand for operand in operands if texts(operand[:2]) != ("msg", "=")]
    needed = 1 if _OF_ONE_VALUE.fullmatch(name) else 2 if _OF_TWO_VALUES.fullmatch(name) else len(operands)
    if len(operands) <= needed:
        return operands
    if needed == 2 and len(operands) == 3 and _is_tolerance(operands[2]) and not _is_text(operands[0]):
        return operands
    comes_first = scope.message_comes_first and (_is_text(operands[0]) or not _is_text(operands[-1]))
    return operands[1:] if comes_first or name == "assertThat" else operands[:-1]


def _is_text(operand: Words) -> bool:
    return any(is_string(operand[at].text) for at in outer(operand))


def _is_tolerance(operand: Words) -> bool:
    last = operand[-1].text
    return len(operand) <= 3 and (is_number(last) or bool(re.search(r"(?i)delta|eps|tol", last)))


def _only_passes_on_an_exception(words: Words, at: int) -> bool:
    """`catch (E e) { fail(); }` asks no more than letting the exception through."""
    for earlier in reversed(words[:at]):
        if earlier.text in ("catch", "except"):
            return True
        if earlier.nesting < 0 or earlier.text in ("try", "if"):
            break
    return False
