"""Whether each Java test has a twin in Python that passes, and asks no less."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

from compileloop_lsp.core.checks import Form, Node, nodes_in
from compileloop_lsp.core.clipping import clipped, safe_start
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.port import Fault, Flaw, Twin
from compileloop_lsp.core.report import Report, TestStatus
from compileloop_lsp.core.text import listed, plural
from compileloop_lsp.reader.assertions import EQUALS, FAILS, THROWS, TRUE, Assertion
from compileloop_lsp.verdict.port.original import Original, plain, value_of
from compileloop_lsp.verdict.weakening.assertions import LOSSY, Strength, is_looser, strength
from compileloop_lsp.verdict.weakening.functions import Function, Library
from compileloop_lsp.verdict.weakening.results import Method
from compileloop_lsp.verdict.weakening.tracing import Check, Trace, trace_of
from compileloop_lsp.verdict.weakening.values import calls_in, literals_in, operations_in, values_in

_ANY_IN_JAVA = {"Exception", "RuntimeException", "Throwable", "Error"}
_ANY_IN_PYTHON = {"Exception", "BaseException"}
# Python has other ways to say these, which hide nothing.
_HARMLESS = re.compile(r"len|size|type|[a-z]*set|\[:\]|\?:|or|bool|split\w*")
_JAVA_ROUNDS = re.compile(r"(?i)trim|strip\w*|replace\w*|to(?:lower|upper)case|\w*ignor\w*|sort\w*|round|abs")
_LONGEST_QUOTE = 160


class Twins:
    def __init__(self, original: Original, python: Language) -> None:
        self._original, self._python = original, python
        self._trace_of_original = cache(trace_of)

    def faults(self, twins: Sequence[Twin], after: Report) -> Iterator[Fault]:
        """At most one for each twin. `after` is the real run of the port's tests."""
        snapshot = after.snapshot
        texts = {path: snapshot.text(path) for path in filter(after.layout.is_test, snapshot.files)}
        library = Library(texts, texts, self._python)
        ran: dict[tuple[str, str], Counter[TestStatus]] = {}
        for test, status in after.tests.items():
            ran.setdefault((test.suite, Method.of(test).function), Counter())[status] += 1
        failures = {(e.test.suite, Method.of(e.test).function): e for e in after.errors[::-1] if e.test}
        for twin in twins:
            function, key = _function_of(twin, library), (twin.file, twin.function)
            if not function:
                yield Fault(Flaw.MISSING, twin.java, f"{twin.python} is missing, the twin of {twin.java}")
            elif key in failures:
                yield Fault(Flaw.FAILS, twin.java, after.describe(failures[key]))
            elif why := _not_passed(twin, ran.get(key, Counter())):
                yield Fault(Flaw.FAILS, twin.java, f"{twin.python} {why}")
            elif why := self._shortfall(twin, function):
                yield Fault(Flaw.ASKS_LESS, twin.java, f"{twin.python} asks less than {twin.java}: {why}")

    def _shortfall(self, twin: Twin, function: Function) -> str:
        if not (test := self._original.test_of(twin)):
            return "the Java test is not in the sources, so the two cannot be compared"
        was, now = self._trace_of_original(test), trace_of(function)
        names = self._original.names
        faked = sorted(name for name in now.faked - now.helpers if plain(name) in names)
        if faked and _patches(now) and not test.file.source.uses("org.mockito"):
            return f"it replaces `{faked[0]}` of the port"
        if _names_in(was.code, names) and not _may_use(now.code, names):
            return "it uses nothing of the port"
        if lost := _lost(_inputs(was, names), [*now.code, *function.declared.marks]):
            return f"it does not give the port {listed(lost, 5)}"
        if lost := _lost(_cells(was), [*now.code, *function.declared.marks]):
            return f"its cases lack {listed(lost, 5)}"
        if _throws_itself(now) and not _throws_itself(was):
            return "it raises an exception of its own where it expects the port to"
        if check := _unanswered(was.checks, now.checks, names):
            span = check.asked.span
            quote = clipped(check.file.text[span.start : span.end], _LONGEST_QUOTE)
            return f"no assertion of its own asks as much, with the same values, as `{quote}`"
        return ""


def _function_of(twin: Twin, library: Library) -> Function | None:
    """In its file, or in a class from which one there inherits."""
    if not (file := library.files.get(twin.file)):
        return None
    inherited = (each for each in library.functions if file.parents.intersection(each.owners))
    return next((each for each in (*file.functions, *inherited) if each.name == twin.function), None)


def _not_passed(twin: Twin, results: Counter[TestStatus]) -> str:
    if not results:
        return "did not run"
    if other := next((status for status in results if status is not TestStatus.PASSED), None):
        return f"was {other}, and must pass"
    if results.total() < twin.cases:
        return f"ran {plural(results.total(), 'case')}, and {twin.java} ran {twin.cases}"
    return ""


def _patches(trace: Trace) -> bool:
    """A local function may share its name with a method. Only one that is put into the port fakes it."""
    assigned = (part.children[0] for part in nodes_in(*trace.code) if part.form is Form.ASSIGNMENT)
    calls_a_patcher = any(call.text in ("patch", "object", "setattr") for call in calls_in(*trace.code))
    return calls_a_patcher or any(target.form is Form.FIELD for target in assigned)


def _throws_itself(trace: Trace) -> bool:
    return any(part.form is Form.THROW for part in nodes_in(*trace.code))


def _unanswered(old: Sequence[Check], new: Sequence[Check], names: Collection[str]) -> Check | None:
    """Each assertion needs one of its own, so this is a matching."""
    asking = [c for c in old if c.asked.relation != FAILS and strength(c.asked) is not Strength.NOTHING]
    taken: dict[Check, Check] = {}
    answers = cache(lambda was, now: _answers(was, now, names))

    def match(was: Check, seen: set[Check]) -> bool:
        for now in sorted(new, key=lambda check: check in taken):
            if now not in seen and answers(was, now):
                seen.add(now)
                if now not in taken or match(taken[now], seen):
                    taken[now] = was
                    return True
        return False

    return next((was for was in asking if not match(was, set())), None)


def _answers(was: Check, now: Check, names: Collection[str]) -> bool:
    old, new = was.asked, now.asked
    if strength(new) is Strength.NOTHING or new.relation == FAILS or set(now.obstacles) - set(was.obstacles):
        return False
    if THROWS in (old.relation, new.relation):
        return old.relation == new.relation and not _catches_more(old, new)
    operands = [new.subject, *new.expected]
    if _names_in([old.subject, *old.expected], names) and not _may_use(operands, names):
        return False
    if old.relation == "calls" and _counts_the_same_calls(old, new):
        return True
    if not old.is_understood:
        return not _lost(literals_in(*old.expected), operands)
    if old.subject.text == "size" and values_in(*old.expected) == ["0"]:
        return True  # Python has many ways to say that something is empty
    if old.relation == new.relation and old.is_negated != new.is_negated:
        return False
    if old.relation == TRUE:
        return True
    wanted = old.expected[:1] if old.relation == "closeto" else old.expected
    return not _lost(literals_in(*wanted), operands) and not _is_looser(old, new)


def _counts_the_same_calls(verified: Assertion, new: Assertion) -> bool:
    """Mockito's `verify` of one call or of none, as `unittest.mock` says it."""
    *arguments, times = verified.expected
    operands = [new.subject, *new.expected]  # in either order, since a mock looks like a constant
    if new.is_negated or not _names_in(operands, {plain(verified.subject.text)}):
        return False
    lists_calls = new.relation == EQUALS and any(each.text == "call_args_list" for each in operands)
    calls = next((each.children for each in operands if lists_calls and each.form is Form.LIST), None)
    if verified.is_negated:
        return new.relation == "assert_not_called" or calls == ()
    is_once = new.relation == "assert_called_once_with" or len(calls or ()) == 1
    is_due_once = times.text == "times" and values_in(times) == ["1"]
    return is_once and is_due_once and not _lost(literals_in(*arguments), operands)


def _is_looser(old: Assertion, new: Assertion) -> bool:
    if old.relation == "closeto":
        return new.relation not in (EQUALS, "<", "<=", TRUE, "closeto") or (
            new.relation == "closeto" and is_looser(old, new)
        )
    if strength(old) is not Strength.EXACT:
        return False
    if new.relation == TRUE and old.relation not in (EQUALS, "same"):
        return False  # a method of the port may be called like an assertion
    had = operations_in(old.subject, *old.expected)
    gained = {part.text for part in (new.subject, *new.expected) if part.form is Form.CALL}
    blurs = any(
        LOSSY.fullmatch(name) and not _HARMLESS.fullmatch(name) and plain(name) not in map(plain, had)
        for name in gained
    )
    return is_looser(old, new) or (blurs and not any(map(_JAVA_ROUNDS.fullmatch, had)))


def _catches_more(old: Assertion, new: Assertion) -> bool:
    is_broad = not _ANY_IN_PYTHON.isdisjoint(values_in(*new.expected))
    return is_broad and _ANY_IN_JAVA.isdisjoint(values_in(*old.expected))


def _names_in(code: Iterable[Node], names: Collection[str]) -> bool:
    return any(part.form is not Form.LITERAL and plain(part.text) in names for part in nodes_in(*code))


def _may_use(code: Sequence[Node], names: Collection[str]) -> bool:
    """A variable that could not be followed may hold anything."""
    is_open = any(part.form is Form.NAME and part.text != "pytest" for part in nodes_in(*code))
    return is_open or _names_in(code, names)


def _inputs(trace: Trace, names: Collection[str]) -> list[str]:
    """The literals that the test hands to the project's own code. Null may choose an overload."""
    given = (each for call in calls_in(*trace.code) if plain(call.text) in names for each in call.arguments)
    return [each.text for each in given if each.form is Form.LITERAL and each.text != "null"]


def _cells(trace: Trace) -> list[str]:
    """Of a table, those that every way to write it keeps."""
    return [cell for row in trace.rows for cell in row if re.fullmatch(r"-?\d+(?:\.\d+)?", cell)]


def _lost(wanted: Iterable[str], code: Sequence[Node]) -> list[str]:
    """A text may be put together in another way, and wrapped elsewhere."""
    values = [value_of(literal) for literal in literals_in(*code)]
    whole = "".join(values)

    def is_kept(literal: str) -> bool:
        value = value_of(literal)
        return value in values or (literal.startswith('"') and len(value) != 1 and value in whole)

    return [_quoted(literal) for literal in dict.fromkeys(wanted) if not is_kept(literal)]


def _quoted(literal: str) -> str:
    """With its white space, which may be what differs."""
    return literal if len(literal) <= _LONGEST_QUOTE else safe_start(literal, _LONGEST_QUOTE)
