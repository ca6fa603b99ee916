"""Reduces an assertion to what it asks, whichever library it is written with."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from compileloop_lsp.core.checks import NOTHING, Declaration, Form, Node, Source
from compileloop_lsp.core.text import Span
from compileloop_lsp.reader.trees import is_number, is_text

EQUALS, TRUE, THROWS, FAILS = "equals", "true", "throws", "fails"
NULL, ZERO = Node(Form.LITERAL, "null"), Node(Form.LITERAL, "0")

_CHECKS = re.compile(r"_?(?:assert|verify|expect|check)(?:[A-Z_]\w*)?")
_CHECKS_AS_METHOD = re.compile(r"assert\w+|andExpect\w*|expect(?:Message|Cause)?|checkThat|raises|warns")
_ONLY_GROUPS = re.compile(r"assert(?:All|DoesNotThrow|Softly|Timeout\w*)")
_THROWS = re.compile(r"(?:assert|expect)(?:Throws|Raises|Warns)\w*|raises|warns|expect")
_FLUENT = re.compile(r"assertThat\w*|assertWith\w+|then|verify|expect(?:Status|Body\w*|Header)")
_ASKS_NOTHING = re.compile(
    r"as|describedAs|with(?:Fail)?Message|overridingErrorMessage|that|and|should|as[A-Z]\w+|isThrownBy"
)
_LOOKS_FURTHER = re.compile(r"(?:flat)?[eE]xtracting|using\w+|ignoring\w+|filteredOn|element|first|last|get")
_NEGATION = re.compile(r"(?:does)?not(?!ify|ice)|no(?=[t]?(?:cause|more|interactions))")
_GETTERS = {"hasValue": "get", "hasToString": "toString", "hasMessage": "getMessage"}
_RENAMED = {"verifyZeroInteractions": "verifyNoInteractions"}  # by Mockito 3
_SIZES = ("len", "size", "length")
# By their names in lower case, without `assert`, `is` and `not`.
_SYNONYMS = {
    EQUALS: "equals equal equalto == is arrayequals iterableequals listequal dictequal tupleequal setequal"
    " sequenceequal multilineequal containsexactly containsexactlyelementsof arraycontaining deepequals",
    "same": "sameas sameinstance sameinstanceas theinstance",
    TRUE: "_",
    "null": "nullvalue none isnone",
    "empty": "emptystring emptyiterable emptyarray anemptymap",
    "present": "",
    "size": "hassize haslength iterablewithsize arraywithsize amapwithsize",
    "instance": "instanceof isinstance isa a",
    "contains": "contain containsstring hasitem hasitems containskey containkey haskey containsall"
    " hasmessagecontaining withmessagecontaining expectmessage",
    "matches": "match regex matchespattern matchesregex hasmessagematching",
    "startswith": "startwith",
    "endswith": "endwith",
    "closeto": "almostequal almostequals within",
    "permutes": "countequal containsinanyorder containsexactlyinanyorder",
    ">": "greater greaterthan",
    ">=": "greaterequal greaterthanorequalto atleast",
    "<": "less lessthan",
    "<=": "lessequal lessthanorequalto atmost",
}
_RELATIONS = {word: name for name, words in _SYNONYMS.items() for word in (name, *words.split())}
_OF_ONE_VALUE = (TRUE, "false", "null")
_MIRRORED = {">": "<", "<": ">", ">=": "<=", "<=": ">="}
_COMPARISONS = {"==": EQUALS, "!=": EQUALS, "is": "same", "is not": "same", "in": "in", "not in": "in"}
_COMPARISONS |= {operator: operator for operator in _MIRRORED}
_OPPOSITE = {">": "<=", "<": ">=", ">=": "<", "<=": ">"}
_EXPECTED = re.compile(r"(?i)_?(?:exp|want)\w*|\w*expected")
_ACTUAL = re.compile(r"(?i)actual\w*|result\w*|got")
_MAKES_A_VALUE = re.compile(
    r"[A-Z]\w*|of\w*|asList|valueOf|singleton\w*|empty\w*|entry|approx|set|dict|list|tuple"
)


@dataclass(frozen=True)
class Assertion:
    relation: str  # one of `_SYNONYMS`, THROWS or FAILS; else the library's own word for it
    subject: Node  # what the test got
    expected: tuple[Node, ...]
    span: Span
    is_negated: bool = False
    is_reversed: bool = False  # the framework takes the subject for the expected value, and reports it so

    @property
    def is_understood(self) -> bool:
        """If not, any of its operands may be the subject."""
        return self.relation in (*_SYNONYMS, THROWS, FAILS, "oneof", "calls")


class Assertions:
    """As one file's imports have them."""

    def __init__(self, source: Source) -> None:
        self._is_testng = source.uses("org.testng") and not source.uses("org.testng.AssertJUnit")
        is_old = source.uses("org.junit.Assert") or source.uses("junit.framework")
        self._message_comes_first = is_old and not source.uses("org.junit.jupiter.api.Assertions")

    def of(self, node: Node) -> list[Assertion]:
        """Empty unless it is an `assert` statement, or the whole of a call that checks."""
        if node.form is Form.ASSERT:
            return list(of_condition(node.children[0], node.span))
        if node.form is Form.THROW and node.children and node.children[0].text.startswith("Assertion"):
            return [Assertion(FAILS, NOTHING, (), node.span)]
        links = node.chain() if node.form is Form.CALL else []
        for at, call in enumerate(links):
            if call.form is Form.CALL and links[at + 1 :] and _FLUENT.fullmatch(call.text):
                return list(_of_chain(call, links[at + 1 :], node.span))
        return list(self._of_call(node)) if is_check(node) else []

    def _of_call(self, call: Node) -> Iterator[Assertion]:
        operands = [each for each in call.arguments if each.form is not Form.KEYWORD or each.text != "msg"]
        relation, is_negated = _relation(call.text)
        if call.text == "fail":
            yield Assertion(FAILS, NOTHING, (), call.span)
        elif _THROWS.fullmatch(call.text) and operands:
            yield from _of_throwing(call, operands)
        elif call.text in ("assertThat", "checkThat") and len(operands) > 1:
            yield from _of_matcher(operands[-2], operands[-1], call.span)
        elif call.text == "assertThat":
            return  # with nothing after it, it asks nothing
        elif relation in _OF_ONE_VALUE and operands:
            subject = self._without_message(operands, 1)[0]
            yield from _stated(relation, subject, (), call.span, is_negated)
        elif (relation in _SYNONYMS or relation == "in") and len(operands) > 1:
            yield from self._of_two(call, relation, operands, is_negated)
        else:
            start = call.receiver.span.end if call.receiver.form is Form.CALL else call.span.start
            yield Assertion(
                _RENAMED.get(call.text, call.text), call.receiver, tuple(operands), Span(start, call.span.end)
            )

    def _of_two(
        self, call: Node, relation: str, operands: list[Node], is_negated: bool
    ) -> Iterator[Assertion]:
        ends_in_tolerance = len(operands) > 2 and _is_tolerance(operands[2]) and not _has_text(operands[0])
        if ends_in_tolerance or (len(operands) > 2 and relation == "closeto"):
            first, second, *rest = operands[:3]
        else:
            first, second, *rest = self._without_message(operands, 2 + (len(operands) > 3))
        relation = "closeto" if rest and rest != [ZERO] else relation
        is_junit = call.text.endswith(("Equals", "Same", "InstanceOf")) and not self._is_testng
        subject, expected = (second, first) if is_junit else (first, second)
        is_reversed = relation in (EQUALS, "same", "closeto") and _is_wanted(subject, expected)
        if is_reversed:
            subject, expected = expected, subject
        tolerance = rest if relation == "closeto" else []
        for found in _stated(relation, subject, (expected, *tolerance), call.span, is_negated):
            yield replace(found, is_reversed=is_reversed)

    def _without_message(self, operands: list[Node], count: int) -> list[Node]:
        first, last = operands[0], operands[-1]
        if _has_text(first) == _has_text(last):
            comes_first = self._message_comes_first
        else:  # also where the imports have changed, and the calls have not
            comes_first = _has_text(first) and (
                count == 1 or self._message_comes_first or is_constant(operands[1])
            )
        return operands[-count:] if comes_first else operands[:count]


def only_checks(source: Source) -> bool:
    """Whether each of its public functions can fail, and does nothing else."""
    assertions = Assertions(source)

    def does_work(node: Node) -> bool:
        if node.form is Form.BLOCK:
            return any(each.form is Form.CALL and not assertions.of(each) for each in node.children)
        if node.form is Form.ASSIGNMENT:
            return node.children[0].form in (Form.FIELD, Form.OPERATOR)
        return (node.form is Form.JUMP and bool(node.children)) or node.text == "global_statement"

    def is_a_check(function: Declaration) -> bool:
        if function.name.startswith("assert") or any("fixture" in mark.text for mark in function.marks):
            return True
        parts = list(function.body.walk())
        return any(map(assertions.of, parts)) and not any(map(does_work, parts))

    public = [each for each in source.functions if each.is_public and each.owners[-1:] != (each.name,)]
    return source.is_whole and bool(public) and all(map(is_a_check, public))


def is_check(call: Node) -> bool:
    """By its name: `verify` alone may be the code's own, as in `signature.verify()`."""
    if call.form is not Form.CALL or _ONLY_GROUPS.fullmatch(call.text):
        return False
    is_own = call.receiver is NOTHING
    if call.text == "fail":
        return is_own or call.receiver.text.startswith(("Assert", "pytest"))
    is_library = is_own or call.receiver.text.endswith(("Mockito", "Assert", "Assertions", "Approvals"))
    return bool(_CHECKS_AS_METHOD.fullmatch(call.text) or (is_library and _CHECKS.fullmatch(call.text)))


def names_a_check(name: str) -> bool:
    return name == "fail" or bool(_CHECKS.fullmatch(name) or _CHECKS_AS_METHOD.fullmatch(name))


def is_standard(name: str) -> bool:
    """Whether the usual libraries have an assertion of this name."""
    is_known = _relation(name)[0] in (*_SYNONYMS, "false", "in", "that", "all") or _THROWS.fullmatch(name)
    return name.startswith("assert") and bool(is_known)


def is_constant(node: Node) -> bool:
    """Whether it is made of nothing but literals, constants and the likes of `List.of`."""
    if node.form is Form.NAME:
        return node.text[:1].isupper() or node.text == "pytest"
    if node.form is Form.CALL and not _MAKES_A_VALUE.fullmatch(node.text):
        return False
    return node.form is not Form.FUNCTION and all(map(is_constant, node.children))


def restated(assertion: Assertion, subject: Node, expected: Sequence[Node]) -> Iterator[Assertion]:
    """The same with other operands, as when its variables are filled in."""
    if (
        assertion.relation in (EQUALS, "same")
        and expected
        and is_constant(subject) > is_constant(expected[0])
    ):
        subject, expected = expected[0], [subject]
    return _stated(assertion.relation, subject, expected, assertion.span, assertion.is_negated)


def of_condition(condition: Node, span: Span, is_negated: bool = False) -> Iterator[Assertion]:
    operator = condition.text if condition.form is Form.OPERATOR else ""
    operands = condition.children
    if operator == "not":
        yield from of_condition(operands[0], span, not is_negated)
    elif operator == ("or" if is_negated else "and"):
        for operand in operands:
            yield from of_condition(operand, span, is_negated)
    elif len(operands) == 2 and (relation := _COMPARISONS.get(operator, "")):
        is_turned = operator in ("!=", "is not", "not in")
        yield from _compared(relation, operands[0], operands[1], span, is_negated != is_turned)
    elif condition.form is Form.CALL and (relation := _relation(condition.text)[0]) in _SYNONYMS:
        is_static = len(condition.arguments) == 2 and relation in (EQUALS, "instance")
        subject, *expected = condition.arguments if is_static else operands
        if len(expected) == 1:
            yield from _compared(relation, subject, expected[0], span, is_negated)
        elif relation in ("empty", "present") and not expected:
            yield from _stated(relation, subject, (), span, is_negated)
        else:
            yield Assertion(TRUE, condition, (), span, is_negated)
    else:
        yield Assertion(TRUE, condition, (), span, is_negated)


def _compared(relation: str, left: Node, right: Node, span: Span, is_negated: bool) -> Iterator[Assertion]:
    is_reversed = relation in (EQUALS, "same", *_MIRRORED) and _is_wanted(left, right)
    if is_reversed:
        relation, left, right = _MIRRORED.get(relation, relation), right, left
    for found in _stated(relation, left, (right,), span, is_negated):
        yield replace(found, is_reversed=is_reversed)


def _stated(
    relation: str, subject: Node, expected: Sequence[Node], span: Span, is_negated: bool
) -> Iterator[Assertion]:
    """Says each thing in one way: `isEmpty()` as a size of 0, and `isTrue()` as its condition."""
    first = expected[0] if expected else NOTHING
    if relation in (EQUALS, "same") and first.form is Form.LITERAL and first.text in (TRUE, "false", "null"):
        relation = first.text
    if relation == "present":
        relation, is_negated = "empty", not is_negated
    if relation in (TRUE, "false"):
        yield from of_condition(subject, span, is_negated != (relation == "false"))
        return
    if relation in ("null", "zero", "empty"):
        expected = [NULL if relation == "null" else ZERO]
    subject = _size_of(subject) if relation in ("size", "empty") else _with_plain_size(subject)
    if relation == "in" and is_constant(first):
        relation = "oneof"
    elif relation == "in":
        relation, subject, expected = "contains", first, [subject]
    elif relation in ("null", "zero", "empty", "size"):
        relation = EQUALS
    elif relation in _OPPOSITE and is_negated:
        relation, is_negated = _OPPOSITE[relation], False
    if relation == EQUALS and first.form is Form.CALL and first.text == "approx":
        relation, expected = "closeto", first.arguments
    yield Assertion(relation, subject, tuple(expected), span, is_negated)


def _size_of(subject: Node) -> Node:
    return Node(Form.CALL, "size", [subject], subject.span)


def _with_plain_size(subject: Node) -> Node:
    """`len(a)` and `a.length` become `a.size()`."""
    if subject.text in _SIZES and subject.form in (Form.CALL, Form.FIELD):
        return Node(Form.CALL, "size", subject.children[-1:], subject.span)
    return subject


def _of_throwing(call: Node, operands: list[Node]) -> Iterator[Assertion]:
    at = int(is_text(operands[0]) and len(operands) > 2)  # after JUnit 4's message
    message = operands.pop(1) if call.text.endswith("Regex") and operands[1:] else call.keyword("match")
    code = [each for each in operands[at + 1 :] if each.form is not Form.KEYWORD]
    code = code[:1] if call.text.startswith(("assertThrows", "expectThrows")) else code
    yield Assertion(THROWS, Node(Form.BLOCK, "", code), (operands[at],), call.span)
    if message:
        yield Assertion("contains", NOTHING, (message,), call.span)


def _of_matcher(subject: Node, matcher: Node, span: Span, is_negated: bool = False) -> Iterator[Assertion]:
    """Hamcrest's."""
    name, given = matcher.text, matcher.arguments
    if matcher.form is not Form.CALL:
        yield from _stated(EQUALS, subject, [matcher], span, is_negated)
    elif name in ("is", "not", "allOf") and given:
        for inner in given:
            is_matcher = inner.receiver.text.endswith("Matchers") or inner.receiver is NOTHING
            is_known = _relation(inner.text)[0] in _SYNONYMS or inner.text == "not"
            if name == "allOf" or (inner.form is Form.CALL and is_matcher and is_known):
                yield from _of_matcher(subject, inner, span, is_negated != (name == "not"))
            else:
                yield from _stated(EQUALS, subject, [inner], span, is_negated != (name == "not"))
    else:
        relation, is_turned = _relation("containsExactly" if name == "contains" else name)
        yield from _stated(relation, subject, given, span, is_negated != is_turned)


def _of_chain(first: Node, links: Sequence[Node], span: Span) -> Iterator[Assertion]:
    """AssertJ's, Truth's and Mockito's."""
    subject = first.arguments[0] if first.arguments else first.receiver
    if first.text == "verify":
        yield _of_verify(subject, first.arguments[1:], links[0], span)
        return
    if thrown := re.fullmatch(r"assertThat(\w*Exception)(OfType)?", first.text):
        kind = subject if thrown[2] else Node(Form.NAME, thrown[1])
        throwers = (link.arguments[0] for link in links if link.text == "isThrownBy" and link.arguments)
        yield Assertion(THROWS, next(throwers, NOTHING), (kind,), span)
    must_throw = first.text == "assertThatCode" and links[0].text != "doesNotThrowAnyException"
    is_thrown = bool(thrown) or must_throw or first.text.endswith("ThrownBy")
    yield from _of_links(subject, links, span, is_thrown=is_thrown)


def _of_verify(mock: Node, times: Sequence[Node], call: Node, span: Span) -> Assertion:
    times = times or [Node(Form.CALL, "times", [NOTHING, Node(Form.LITERAL, "1")])]
    called = Node(Form.FIELD, call.text, [mock], call.span)
    is_never = any(each.text == "never" for each in times)
    return Assertion("calls", called, (*call.arguments, *times), span, is_never)


def _of_links(given: Node, links: Sequence[Node], span: Span, *, is_thrown: bool) -> Iterator[Assertion]:
    """With `is_thrown`, they ask about what the `given` code throws."""
    subject = NOTHING if is_thrown else given
    for link in links:
        relation, is_negated = _relation(link.text)
        if link.text == "that" and link.arguments:
            subject = link.arguments[0]
        elif _LOOKS_FURTHER.fullmatch(link.text):
            subject = link.with_children([subject, *link.arguments])
        elif is_thrown and link.text.endswith("InstanceOf"):
            yield Assertion(THROWS, given, link.arguments, span)
        elif is_thrown and link.text in ("withMessage", "hasMessage"):
            yield Assertion(EQUALS, subject, link.arguments, span)
        elif getter := _GETTERS.get(link.text):
            yield Assertion(EQUALS, Node(Form.CALL, getter, [subject], subject.span), link.arguments, span)
        elif not _ASKS_NOTHING.fullmatch(link.text):
            yield from _stated(relation, subject, link.arguments, span, is_negated)


def _relation(name: str) -> tuple[str, bool]:
    """And whether the name negates it."""
    word = name.removeprefix("assert")
    if word in ("Is", "IsNot"):
        return "same", word == "IsNot"
    word = re.sub(r"^[iI]s(?=[A-Z])", "", word).lower()
    word, negations = _NEGATION.subn("", word, count=1) if _NEGATION.match(word) else (word, 0)
    return _RELATIONS.get(word, word), bool(negations)


def _is_wanted(one: Node, other: Node) -> bool:
    """Whether the code shows that, of the two sides of a comparison, `one` is the expected value."""

    def rank(side: Node) -> int:
        if side.form is Form.LITERAL:
            return 4
        if side.form is Form.NAME and (_EXPECTED.fullmatch(side.text) or _ACTUAL.fullmatch(side.text)):
            return 3 if _EXPECTED.fullmatch(side.text) else 0
        return 2 if is_constant(side) else 1

    return rank(one) > rank(other)


def _has_text(operand: Node) -> bool:
    return is_text(operand) or (operand.text in ("+", "%") and any(map(is_text, operand.children)))


def _is_tolerance(operand: Node) -> bool:
    return is_number(operand) or bool(
        re.search(r"(?i)delta|eps|tol|precision", operand.text.partition('"')[0])
    )
