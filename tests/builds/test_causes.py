"""A failure's first line tells its cause, and one cause is one problem."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compileloop_lsp.builds.junit.causes import cause_of
from compileloop_lsp.builds.junit.reports import Case
from compileloop_lsp.builds.junit.results import TestResults
from compileloop_lsp.builds.junit.stacks import StackReader
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.causes import MERGE_CONFLICT, folded, with_conflicts_named
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Category, Problem, Runaway, Stage, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span

JUPITER = "org.opentest4j.AssertionFailedError"
NO_CONTEXT = "Failed to load ApplicationContext for [WebMergedContextConfiguration@1 " + "x = [], " * 500
NO_BEAN = f"""java.lang.IllegalStateException: {NO_CONTEXT}
\tat org.springframework.test.Loader.load(Loader.java:1)
Caused by: org.springframework.beans.factory.UnsatisfiedDependencyException: Error creating bean with name 'orders' \
defined in file [/copy/target/classes/com/shop/Orders.class]: Unsatisfied dependency
\t... 20 more
Caused by: org.springframework.beans.factory.NoSuchBeanDefinitionException: No qualifying bean of type 'com.shop.Clock'
\t... 30 more
"""


def failed(exception, message, trace="", name="t"):
    return Case("com.shop.OrdersTest", name, TestStatus.FAILED, exception, message, trace)


@pytest.mark.parametrize(
    ("exception", "message", "told"),
    [
        (JUPITER, "expected: <a.b.Cc> but was: <6>", "expected: <a.b.Cc> but was: <6>"),
        (JUPITER, "\nexpected: 5\n but was: 4", "expected: 5 but was: 4"),
        (
            "java.lang.AssertionError",
            "\nExpected: is <5>\n     but: was <4>",
            "Expected: is <5> but: was <4>",
        ),
        (
            "java.lang.AssertionError",
            "\nExpecting actual:\n  [1]\nto contain:\n  [2]\n",
            "Expecting actual: [1] to contain: [2]",
        ),
        ("java.lang.AssertionError", "", "AssertionError: the test's check failed, and gave no message"),
        (
            "java.lang.AssertionError",
            '\nExpecting actual:\n  "a\r\n  b"\nto contain:\n  "a b"\n',
            'Expecting actual: "a\\r\\n  b" to contain: "a b"',
        ),
        (
            "java.io.IOException",
            "no /etc/a.b.Conf at www.example.org",
            "IOException: no /etc/a.b.Conf at www.example.org",
        ),
        (
            "org.mockito.exceptions.verification.WantedButNotInvoked",
            "\nWanted but not invoked:\nmail.send(\n    <any com.shop.mail.Letter>\n);\n"
            "-> at com.shop.Mail.send(Mail.java:3)\n"
            "Actually, there were zero interactions with this mock.\n",
            "Wanted but not invoked: mail.send( <any Letter> ); Actually, there were zero interactions with this mock.",
        ),
    ],
)
def test_a_short_failure_is_one_line(exception, message, told):
    assert cause_of(failed(exception, message)).message == told


def test_long_values_are_cut_to_their_difference_and_kept_whole_beside():
    expected, actual = ("a" * 100 + f"{middle}" + "z" * 100 for middle in ("ONE", "TWO"))
    cause = cause_of(failed(JUPITER, f"total ==> expected: <{expected}> but was: <{actual}>"))
    near = "…" + "a" * 30 + "{}" + "z" * 27 + "…"
    assert cause.message == f"total ==> expected: <{near.format('ONE')}> but was: <{near.format('TWO')}>"
    assert (cause.expected, cause.actual) == (expected, actual)


def test_values_of_several_lines_get_a_diff():
    message = cause_of(failed(JUPITER, "expected: <one\ntwo> but was: <one\n2>")).message
    assert message.split("\n")[0] == r"expected: <one\ntwo> but was: <one\n2>"
    assert message.split("\n")[-3:] == [" one", "-two", "+2"]


def problems_of(tmp_path, *cases):
    sources = {
        "src/main/java/com/shop/Orders.java": "class Orders {\n}\n",
        "src/test/java/com/shop/OrdersTest.java": "class OrdersTest {\n void a() {}\n void b() {}\n}\n",
    }
    results = TestResults(StackReader(Layout(), Places(Snapshot.of(sources), tmp_path, tmp_path)))
    for case in cases:
        results.add(case, "shop")
    return folded(results.problems)


def test_a_spring_context_that_does_not_start_is_one_problem_that_names_the_bean(tmp_path):
    state = "java.lang.IllegalStateException"
    again = failed(
        state, "ApplicationContext failure threshold (1) exceeded: skipping repeated attempt", name="b"
    )
    (problem,) = problems_of(tmp_path, failed(state, NO_CONTEXT, NO_BEAN, "a"), again)
    assert problem.headline == (
        "NoSuchBeanDefinitionException: No qualifying bean of type 'Clock' (1 more test fails for this)"
    )
    assert len(problem.message) < 700
    assert [place.path.rpartition("/")[2] for place in problem.related] == ["Orders.java", "OrdersTest.java"]


def test_only_the_same_exception_from_the_same_place_is_folded(tmp_path):
    def thrown(name, line, exception="java.lang.NullPointerException"):
        return failed(exception, "null", f"x\n\tat com.shop.Orders.total(Orders.java:{line})", name)

    cases = thrown("a", 1), thrown("b", 1), thrown("c", 2), thrown("d", 1, JUPITER), thrown("e", 1, JUPITER)
    assert [problem.test.name for problem in problems_of(tmp_path, *cases)] == ["a", "c", "d", "e"]


def test_the_errors_of_a_file_with_conflict_markers_are_one_merge_conflict():
    snapshot = Snapshot.of(
        {"A.java": "<<<<<<< HEAD\r\na\r\n=======\r\nb\r\n>>>>>>> main\r\n", "B.java": "<<"}
    )
    errors = [
        Problem(Category.COMPILE, f"expected {at}", path, Span(at, at), stage=Stage.SYNTAX)
        for path in snapshot.files
        for at in (0, 1)
    ]
    shown = [(problem.path, problem.message) for problem in folded(with_conflicts_named(errors, snapshot))]
    assert shown == [("A.java", MERGE_CONFLICT), ("B.java", "expected 0"), ("B.java", "expected 1")]


@given(st.text("<>a/.@[", max_size=8), st.text("<>a/.@[", max_size=8))
def test_values_are_read_whole_even_with_angle_brackets(expected, actual):
    for form in (
        "expected: <{}> but was: <{}>",
        "expected:<{}> but was:<{}>",
        "expected: java.lang.Long@1f<{}> but was: java.lang.Integer@2e<{}>",
    ):
        cause = cause_of(failed(JUPITER, form.format(expected, actual)))
        assert (cause.expected, cause.actual) == (expected, actual)


def test_a_check_never_stands_without_what_was_thrown_or_found():
    trace = f"{JUPITER}\n\tat a.B.c(B.java:1)\nCaused by: java.io.IOException: disk full\n\t... 3 more\n"
    assert cause_of(failed(JUPITER, "", trace)).message == "The test failed after IOException: disk full"
    assert cause_of(failed(JUPITER, "No copy", trace)).message == "No copy. Caused by IOException: disk full"
    fluent = f"\nExpecting actual:\n  [{'apple, ' * 60}]\nto contain:\n  [pear]"
    headline = cause_of(failed(JUPITER, fluent)).message.partition("\n")[0]
    assert headline.startswith("Expecting actual: [apple") and headline.endswith("to contain: [pear]")


@pytest.mark.parametrize(
    ("exception", "message", "hangs"),
    [
        ("java.util.concurrent.TimeoutException", "a() timed out after 1 second", True),
        ("org.junit.runners.model.TestTimedOutException", "test timed out after 50 milliseconds", True),
        ("org.testng.internal.thread.ThreadTimeoutException", "Method a() didn't finish", True),
        ("org.opentest4j.AssertionFailedError", "execution timed out after 100 ms", True),
        ("org.opentest4j.AssertionFailedError", "Expected a.TimeoutException to be thrown", False),
        ("org.opentest4j.AssertionFailedError", "expected: <timed out after 5 s> but was: <ok>", False),
        ("java.lang.IllegalArgumentException", "readTimeout must be positive", False),
    ],
)
def test_a_failure_that_only_speaks_of_a_timeout_is_no_hang(tmp_path, exception, message, hangs):
    (problem,) = problems_of(tmp_path, failed(exception, message))
    assert problem.kind is (Runaway.HANG if hangs else None)
