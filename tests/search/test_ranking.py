"""Suspicion and ranking, which know no language."""

from collections import Counter

from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.layout import Layout, Module, SourceSet
from compileloop_lsp.core.report import Category, Location, Problem
from compileloop_lsp.core.runner import Result, Status, Test
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.search.baseline import Baseline
from compileloop_lsp.search.location import suspect_lines, with_suspects
from compileloop_lsp.search.ranking import Behaviour, Merit, Naturalness

CODE = Snapshot.of({"m.py": "a\nb\nc\n}\n"})
A, B, C, BRACE = (("m.py", number) for number in range(4))
FAILURE = Problem(Category.TEST, "failed")
SAME = Behaviour(0, kills_code=False, revives_code=False)


def covering(target, failing=(), passing=(), status=Status.FAILED):
    runs = [
        (status, target),
        *((Status.FAILED, run) for run in failing),
        *((Status.PASSED, run) for run in passing),
    ]
    return Baseline(
        {Test(str(n)): Result(status, counts=Counter(lines)) for n, (status, lines) in enumerate(runs)}
    )


def suspicion(baseline, failure, snapshot, previous):
    return suspect_lines(
        baseline,
        Test("0"),
        failure,
        Python(),
        UserChange(previous or snapshot, snapshot, Layout((Module("m", "", SourceSet(("",))),), ".py")),
    )


def test_a_spinning_line_and_a_function_that_the_assertion_calls_are_more_suspect():
    assert list(suspicion(covering({A: 1, B: 900}, status=Status.ENDLESS), FAILURE, CODE, None)) == [B, A]
    code = Snapshot.of({"m.py": "def f(): pass\ndef g(): pass\n", "t.py": "assert g()"})
    assert list(suspicion(covering({A, B}), Problem(Category.TEST, "", "t.py", Span(0, 10)), code, None)) == [
        B,
        A,
    ]


def test_a_line_that_passing_tests_avoid_is_the_most_suspect():
    baseline = covering({A, B}, failing=[{B, C}], passing=[{A}, {A, C}])
    assert list(suspicion(baseline, FAILURE, CODE, None)) == [B, A]


def test_the_stack_breaks_a_tie_and_a_recent_edit_outweighs_it():
    baseline = covering({A, B, C}, [], [])
    thrown = Problem(Category.TEST, "failed", related=(Location("m.py", Span(2, 3)),))
    assert list(suspicion(baseline, thrown, CODE, None)) == [B, A, C]
    assert list(suspicion(baseline, thrown, CODE, CODE.with_texts({"m.py": "a\nb\nx\n}\n"}))) == [C, B, A]


def test_a_deletion_marks_its_neighbours_and_indentation_marks_nothing():
    assert suspicion(covering({A, B, C}), FAILURE, CODE, Snapshot.of({"m.py": "a\ngone\nb\n  c\n}\n"})) == {
        A: 1,
        B: 1,
        C: 0.2,
    }


def test_suspects_come_before_the_stack_and_replace_earlier_ones():
    frame = Location("m.py", Span(0, 1), "at f")
    failure = with_suspects(Problem(Category.TEST, "", related=(frame,)), {C: 1}, CODE)
    located = with_suspects(failure, {BRACE: 1, B: 0.9, C: 0.01}, CODE)
    assert located.related == (Location("m.py", Span(2, 3), "The likeliest cause", suspect=True), frame)


def test_a_patch_that_disturbs_passing_tests_or_kills_code_ranks_lower():
    drifts = Behaviour.compare([({A: 1, B: 1}, {A: 1, C: 1})], {A}, {A})
    kills = Behaviour.compare([], {A, B}, {A})
    merits = [Merit(0.9, SAME, unexplained=1), Merit(0.9, drifts), Merit(0.9, kills), Merit(0.5, SAME)]
    ranked = sorted(merits, key=lambda merit: (merit.unexplained, -merit.score))
    assert (ranked[0], ranked[-1]) == (merits[-1], merits[0])


def test_a_line_like_its_neighbours_is_more_natural():
    naturalness = Naturalness(["for i < n\nfor j < n\nfor k <= n\n"])
    assert naturalness.gain("for k <= n", "for k < n") > naturalness.gain("for k <= n", "for k != n")


def test_a_changed_constant_comes_before_its_use_and_an_initialiser_comes_last():
    text = "TABLE = make()\nLIMIT = %d\ndef f(a):\n    return a > LIMIT\n"
    now, before = (Snapshot.of({"m.py": text % limit}) for limit in (9, 5))
    use = ("m.py", 3)
    assert list(suspicion(covering({A, use}), FAILURE, now, None)) == [use, A]
    assert list(suspicion(covering({A, use}), FAILURE, now, before)) == [B, use, A]
