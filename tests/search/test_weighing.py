"""When an edit that passes is a repair, and how the user's own edit is taken back."""

from dataclasses import replace

import pytest

from compileloop_lsp.core.patch import Edit, apply_edits
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.search.judge import Trial
from compileloop_lsp.search.location import after_trials, unwritten
from compileloop_lsp.search.ranking import Behaviour, Merit
from compileloop_lsp.search.undo import undone_edits
from compileloop_lsp.search.weighing import Pass, weigh


def passing(likelihood, new="a <= b", *, line=0, weight=None, takes_back=False, **merit):
    merit = Merit(likelihood, Behaviour(0, kills_code=False, revives_code=False), **merit)
    return Pass(merit, ("A", line), "a < b", new, weight or likelihood, takes_back)


@pytest.mark.parametrize(
    ("passes", "doubt"),
    [
        ([passing(1)], ""),
        ([passing(1), passing(0.5)], ""),
        ([passing(1), passing(0.9)], "cannot tell it from 1 other edit"),
        ([passing(0.26), passing(0.1)], "cannot tell"),
        ([replace(passing(0.4), old="")], "unusual edit"),
        ([passing(0.12)], "unusual edit"),
        ([passing(0.12, fixed=9)], ""),
        ([passing(0.12, weight=1)], ""),
        ([passing(0.3, "a < b + 1")], "only adjusts a value"),
        ([passing(0.3, "a < b + 1", fixed=2)], ""),
        ([passing(0.6, unexplained=2)], "leaves 2 tests"),
        ([passing(0.3), *(passing(0.02, line=n) for n in range(9))], ""),
        ([passing(0.7, witnesses=0)], ""),
        ([replace(passing(0.8), in_equality=True)], "changes how the test compares"),
        ([passing(0.7, witnesses=0), passing(0.1)], "cannot tell"),
        ([passing(0.7, witnesses=0, fixed=2), passing(0.1)], ""),
        ([replace(passing(0.7, "last"), old="first"), passing(0.1)], "cannot tell"),
        ([replace(passing(0.9, "f();", line=n), old="") for n in (1, 2)], ""),
        ([replace(passing(0.9, "f();", line=n), old="") for n in (1, 20)], "cannot tell"),
    ],
)
def test_the_best_edit_needs_enough_support_and_no_close_rival(passes, doubt):
    (best, found), *others = weigh(passes, len(passes), "7")
    assert (best, bool(found)) == (passes[0], bool(doubt))
    assert doubt in found
    assert all(doubt for _, doubt in others)


def test_to_reroute_the_passing_tests_counts_against_an_edit_that_is_not_the_only_way():
    quiet = passing(0.3)
    rerouting = replace(quiet, merit=Merit(0.3, Behaviour(0.6, kills_code=False, revives_code=False)))
    cases = ((quiet, 5), (rerouting, 5), (rerouting, 1))
    assert [bool(weigh([found], hits, None)[0][1]) for found, hits in cases] == [False, True, False]


def test_to_hit_a_rare_value_is_evidence_unless_other_edits_hit_it_too():
    assert [bool(weigh([passing(0.12)], hits, "2031-04-05")[0][1]) for hits in (1, 2)] == [False, True]


def test_taking_back_the_users_edit_needs_no_margin_and_is_not_offered_again_in_other_words():
    undone, reworded = passing(1.2, takes_back=True), passing(1.1, line=3)
    assert weigh([reworded, undone], 2, None) == [
        (undone, ""),
        (reworded, "taking back your edit passes too"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "is_fitted"),
    [
        ("n", "(n - 1)", True),
        ("", "i++;", True),
        ('"one", "two"', '"two", "one"', True),
        ('"Total"', '"Overdue since"', True),
        ('"Totl: "', '"Total: "', False),
        ("a, b", "b, a", False),
        ("n - 1", "n", False),
        ("n / k", "(n + k - 1) / k", False),
    ],
)
def test_edits_that_can_be_fitted_to_any_value(old, new, is_fitted):
    assert Pass(passing(1).merit, ("A", 0), old, new, 1).is_fitted == is_fitted


def test_of_two_lines_that_tests_do_not_tell_apart_the_one_with_more_room_for_a_mistake_is_first():
    plain, dense = lines = [("A", 0), ("A", 1)]
    trials = [Trial(line, False, False, likelihood=0.5) for line in (plain, dense, dense)]
    assert list(after_trials(dict.fromkeys(lines, 1), trials, [])) == [dense, plain]


def test_what_edits_did_to_the_test_breaks_a_tie_between_lines():
    inert, alters, reaches, fixes = lines = [("A", number) for number in range(4)]
    trials = [
        Trial(inert, False, False),
        Trial(alters, False, True),
        *(Trial(line, True, False) for line in (reaches, fixes)),
    ]
    assert list(after_trials(dict.fromkeys(lines, 1), trials, [passing(0.5, line=3)])) == lines[::-1]


@pytest.mark.parametrize(
    ("before", "now", "undone"),
    [
        ("a;\nn = 25;\n", "a;\n// By law.\nn = 30; // from May\n", ["a;\n// By law.\nn = 25; // from May\n"]),
        ("n = 25; // old", "n = 25; // new", []),
        ("a;\r\nb;\r\nc;\r\n", "a; // why\r\nc;\r\n", ["a; // why\r\nb;\r\nc;\r\n"]),
        ("a;\n", "a;\nb;\n", []),
        ("a;\nz;", "b; // one\n/* two */\nc;\nz;", ["// one\n/* two */\na;\nz;"]),
        ("f(a <= b, 1);", "f(a < b, 2);", ["f(a <= b, 1);", "f(a <= b, 2);", "f(a < b, 1);"]),
        ("z;\nf(a <= b);", "z;\nc;\nd;\ne;\nf(a < b);", ["z;\nc;\nd;\ne;\nf(a <= b);"]),
    ],
)
def test_an_edit_is_taken_back_whole_or_in_part_and_its_comments_stay(before, now, undone):
    changes = dict.fromkeys(change for change, _ in undone_edits(before, Lines(now), Java()))
    assert [apply_edits(now, [Edit("", change.span, change.text)]) for change in changes] == undone


@pytest.mark.parametrize(
    ("language", "text", "is_stub"),
    [
        (Java(), "class A { boolean f() {\nreturn false; // TODO\n} }", True),
        (Java(), "class A { int f() { // TODO\nreturn -1;\n} }", True),
        (Java(), "class A { int f() {\nthrow new UnsupportedOperationException();\n} }", True),
        (Java(), "class A { boolean f() {\nreturn false;\n} }", False),
        (Java(), "class A { int f() {\nreturn a + b; // TODO: overflow\n} }", False),
        (Python(), "def f():\n    return []  # TODO\n", True),
        (Python(), 'def f():\n    """Why."""; pass  # FIXME\n', True),
    ],
)
def test_a_stub_is_told_from_a_bug(language, text, is_stub):
    assert unwritten([("A", 1)], language, Snapshot.of({"A": text})) == ({("A", 1): "f"} if is_stub else {})
