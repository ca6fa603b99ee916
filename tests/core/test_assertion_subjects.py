import pytest

from compileloop_lsp.core.patch import apply_edits
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.reader.failures import FailedAssertion, oriented
from compileloop_lsp.reader.updates import updates


@pytest.mark.parametrize(
    "text",
    [
        "assertEquals(List.of(kit), queue());",
        "assertEquals(List.of(kit), queue(), why);",
        "assertEquals(2.5, queue(), delta);",
        "assertEquals(queue(), 2);",
        "assertThat(queue()).isEqualTo(wanted);",
        "assertEquals(queue(), wanted);",
        "import org.testng.Assert;\nassertEquals(queue(), kits);",
    ],
)
def test_the_subject_is_what_the_test_got_and_not_what_it_expects(text):
    failure = Problem(Category.TEST, "", "T.java", Span(text.index("assert"), len(text)))
    assert FailedAssertion.of(failure, Snapshot.of({"T.java": text})).subject == "queue()"


@pytest.mark.parametrize(
    ("path", "text", "is_reversed"),
    [
        ("T.java", "assertEquals(result, 4);", True),
        ("T.java", "assertEquals(add(1, 1), List.of(4));", True),
        ("T.java", "assertEquals(actual, sum);", True),
        ("T.java", "assertEquals(4, result);", False),
        ("T.java", "assertEquals(sum, add(1, 1));", False),
        ("T.java", "assertThat(result).isEqualTo(4);", False),
        ("T.java", "import org.testng.Assert;\nassertEquals(result, 4);", False),
        ("t.py", "assert 4 == result", True),
        ("t.py", "assert expected == add(1, 1)", True),
        ("t.py", "assert result == 4", False),
    ],
)
def test_the_actual_value_is_what_the_code_gave_in_whichever_order_it_is_passed(path, text, is_reversed):
    span = Span(text.index("assert"), len(text))
    failure = oriented(
        Problem(Category.TEST, "", path, span, expected="e", actual="a"), Snapshot.of({path: text})
    )
    assert (failure.expected, failure.actual) == (("a", "e") if is_reversed else ("e", "a"))


@pytest.mark.parametrize(
    ("code", "expected", "actual", "updated"),
    [
        ('assert f("a") == "a", "a"', "'a'", '"it\'s"', 'assert f("a") == "it\'s", "a"'),
        (
            "assert {'a': 1, 'b': [2]} == f()",
            "{'a': 1, 'b': [2]}",
            "{'a': 1, 'b': [3]}",
            "assert {'a': 1, 'b': [3]} == f()",
        ),
        ("assert f(1) == 1", "1", "None", "assert f(1) == None"),
        ("assert f(5) == 5", "5", "<Thing object at 0x1>", None),
        ("assert f() == 'a'", "'a'", "'[hidden: SHOP_TOKEN]'", None),
        ("assert f(count) == total", "5", "6", None),
    ],
)
def test_only_the_literal_that_a_python_test_expects_is_updated(code, expected, actual, updated):
    failure = Problem(Category.TEST, "", "t.py", Span(0, len(code)), expected=expected, actual=actual)
    assert apply_edits(code, updates(failure, Snapshot.of({"t.py": code}))) == (updated or code)
