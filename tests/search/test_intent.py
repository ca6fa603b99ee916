"""When an edit that passes is a repair, and when it is a guess."""

import pytest

from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.search.edits import Change, Mutation
from compileloop_lsp.search.equivalence import mean_the_same
from compileloop_lsp.search.intent import Evidence, Pass, Searched, findings
from compileloop_lsp.search.ranking import Behaviour, Merit
from compileloop_lsp.search.slips import Slip, slip_of

CODE = """class A { int f() {
    if (age > 18 && x + z == y) { total.add(fee); }
    if (i < size) { return gap(from, to) / 2; }
    return n - m;
}
boolean equals(A other) { return low < other.low; }
}"""


def edit(old, new, code=CODE, takes_back=False):
    start = code.index(old)
    change = Change(Span(start, start + len(old)), new, 1, takes_back=takes_back)
    return Mutation("A.java", Lines(code), Java().outline(code), change, 1)


def passing(old, new, likelihood=1, *, takes_back=False, kills_code=False, **merit):
    behaviour = Behaviour(0, kills_code, revives_code=False)
    return Pass(edit(old, new, takes_back=takes_back), Merit(likelihood, behaviour, **merit))


def back(old, new, **facts):
    return passing(old, new, takes_back=True, **facts)


BOUNDARY = passing("age > 18", "age >= 18")
PLUS = passing("n - m", "n + m")
FITTED = passing("size", "size + 3", 0.3)


@pytest.mark.parametrize(
    ("passes", "evidence"),
    [
        ([back("18", "16")], Evidence.TAKES_BACK),
        ([back("18", "16", likelihood=0.1), BOUNDARY, PLUS], Evidence.TAKES_BACK),
        ([back("gap(from, to)", "max(0, gap(from, to))")], Evidence.TAKES_BACK),
        ([back("18", "16"), back("18 && x", "16 && w")], Evidence.TAKES_BACK),
        ([back("x + z == y", "x - z != y"), back("==", "!="), back("+", "-")], Evidence.TAKES_BACK),
        ([back("< size)", "<= size - 1)"), back("< size", "<= size")], Evidence.TAKES_BACK),
        ([BOUNDARY], Evidence.BOUNDARY),
        ([passing("age > 18", "age >= 18", 0.1), passing("18", "17"), FITTED], Evidence.BOUNDARY),
        ([PLUS], Evidence.KNOWN_SLIP),
        ([PLUS, passing("m;", "-m;", 0.1)], Evidence.KNOWN_SLIP),
    ],
)
def test_a_repair_has_evidence_and_all_other_edits_are_guesses(passes, evidence):
    repair, *guesses = findings(Searched(passes))
    assert (repair.found.mutation.new, repair.evidence) == (passes[0].mutation.new, evidence)
    assert all(guess.reason and not guess.evidence for guess in guesses)


@pytest.mark.parametrize(
    ("passes", "doubt"),
    [
        ([passing("x + z == y", "x + z >= y")], "nothing but the passing tests"),
        ([passing("&&", "||")], "nothing but the passing tests"),
        ([passing("x + z == y", "x + z != y")], "nothing but the passing tests"),
        ([passing("from", "since")], "nothing but the passing tests"),
        ([FITTED], "nothing but the passing tests"),
        ([passing("low < other.low", "low <= other.low")], "how the test compares"),
        ([passing("age > 18", "age >= 18", kills_code=True)], "no test reaches"),
        ([passing("n - m", "n + m", unexplained=2)], "leaves 2 tests"),
        ([BOUNDARY, passing("i < size", "i <= size", 0.1)], "cannot tell it from 1 other edit"),
        ([PLUS, FITTED], "cannot tell it from 1 other edit"),
        ([passing("from", "since"), FITTED], "cannot tell it from 1 other edit"),
        ([back("18", "16"), back("size", "count")], "cannot tell it from 1 other edit"),
        ([back("18 && x", "16 && w")], "several of your edits"),
        ([back("n - m", "k - j"), BOUNDARY], "several of your edits"),
    ],
)
def test_without_evidence_the_best_edit_is_a_guess_that_says_why(passes, doubt):
    best, *_ = found = findings(Searched(passes))
    assert (best.found, doubt in best.reason) == (passes[0], True)
    assert not any(finding.evidence for finding in found)


@pytest.mark.parametrize(("changed_line", "evidence"), [(3, Evidence.BOUNDARY), (5, None)])
def test_what_the_users_change_broke_is_repaired_only_in_the_method_that_was_changed(changed_line, evidence):
    assert findings(Searched([BOUNDARY], blamed={("A.java", changed_line)}))[0].evidence is evidence


def test_to_have_no_rival_says_nothing_if_the_time_ran_out():
    (guess,) = findings(Searched([PLUS], is_finished=False))
    assert (guess.evidence, guess.reason) == (None, "the time ran out before its rivals were tried")


def test_guesses_that_fix_all_come_first_then_the_users_own_code_then_the_likelier():
    passes = [
        back("18 && x", "16 && w", likelihood=0.1),
        passing("from", "since", 0.5),
        FITTED,
        passing("n - m", "n + m", 2, unexplained=1),
    ]
    assert [finding.found for finding in findings(Searched(passes[::-1]))] == passes


@pytest.mark.parametrize(
    ("old", "new", "slip"),
    [
        ("a<b", "a<=b", Slip.BOUNDARY),
        ("day.isBefore(end)", "!day.isAfter(end)", Slip.BOUNDARY),
        ("day.isBefore(end)", "day.isAfter(end)", None),
        ("a < b", "a > b", None),
        ('"a < b"', '"a <= b"', None),
        ("a < b && c < d", "a <= b && c <= d", None),
        ("i--", "i++", Slip.OPPOSITE),
        ("sum = n", "sum += n", Slip.OPPOSITE),
        ("fine.max(price)", "fine.min(price)", Slip.OPPOSITE),
        ("gap(end, start)", "gap(start, end)", Slip.ORDER),
        ('pair("a", "b")', 'pair("b", "a")', None),
        ("f(); g();", "g(); f();", None),
        ("a + b / c", "(a + b) / c", None),
        ("text.trim()", "text = text.trim()", Slip.DROPPED_RESULT),
        ("new Refusal()", "throw new Refusal()", Slip.DROPPED_RESULT),
        ("a != b", "!a.equals(b)", Slip.IDENTITY),
        ("a / b", "(double) a / b", Slip.INTEGER_DIVISION),
        ("2", "2.0", Slip.INTEGER_DIVISION),
        ("a // b", "a / b", Slip.INTEGER_DIVISION),
        ("n", "n + 1", None),
    ],
)
def test_the_kind_of_a_slip(old, new, slip):
    assert slip_of(edit(old, new, code=old)) is slip


@pytest.mark.parametrize(
    ("code", "one", "other", "same"),
    [
        ("if (age > 18) {", "if (age >= 18) {", "if (age > 17) {", True),
        ("if (age > 18) {", "if (age >= 18) {", "if (age + 1 > 18) {", True),
        ("if (age > 18) {", "if (age >= 18) {", "if (age > 16) {", False),
        ("if (age > 18 * n) {", "if (age >= 18 * n) {", "if (age > 17 * n) {", False),
        ("return i > 0", "return i >= 0", "return i > -1", True),
        ("while i < xs.size():", "while i <= xs.size():", "while i < xs.size() + 1:", True),
        ("a == b", "a.equals(b)", "Objects.equals(a, b)", True),
        ("a / b * 100", "(double) a / b * 100", "a * 100 / b", True),
        ("a - b", "a + b", "a * b", False),
    ],
)
def test_two_spellings_of_one_repair_are_no_rivals(code, one, other, same):
    assert mean_the_same(edit(code, one, code), edit(code, other, code)) == same


@pytest.mark.parametrize(("apart", "same"), [(2, True), (20, False)])
def test_a_statement_is_the_same_a_few_lines_further_on(apart, same):
    code = Lines("\n" * 30)
    one, other = (
        Mutation("A.java", code, Java().outline(""), Change(Span(at, at), "n++;", 1), 1) for at in (0, apart)
    )
    assert mean_the_same(one, other) == same
