"""Which lines are suspect after a search, and which are only not written yet."""

import pytest

from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.search.judge import Trial
from compileloop_lsp.search.location import after_trials, unwritten
from tests.search.test_intent import passing


def test_of_two_lines_that_tests_do_not_tell_apart_the_one_with_more_room_for_a_mistake_is_first():
    plain, dense = lines = [("A", 0), ("A", 1)]
    trials = [Trial(line, False, False, likelihood=0.5) for line in (plain, dense, dense)]
    assert list(after_trials(dict.fromkeys(lines, 1), trials, [])) == [dense, plain]


def test_what_edits_did_to_the_test_breaks_a_tie_between_lines():
    inert, alters, reaches, fixes = lines = [("A.java", number) for number in range(4)]
    trials = [
        Trial(inert, False, False),
        Trial(alters, False, True),
        *(Trial(line, True, False) for line in (reaches, fixes)),
    ]
    assert list(after_trials(dict.fromkeys(lines, 1), trials, [passing("n - m", "n + m")])) == lines[::-1]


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
