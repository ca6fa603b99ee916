"""A failure in a Groovy, Kotlin or Scala test lies on its own line, and keeps its diagram."""

from xml.sax.saxutils import quoteattr

import pytest

from compileloop_lsp.builds.junit.reports import Case, parse_cases
from compileloop_lsp.builds.junit.results import TestResults
from compileloop_lsp.builds.junit.stacks import StackReader
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.layout import Layout, Module, SourceSet
from compileloop_lsp.core.report import TestStatus
from compileloop_lsp.core.snapshot import Snapshot

LAYOUT = Layout((Module("m", "", SourceSet(("src/main/java",)), SourceSet(("src/test/java",))),))
MAIN = "src/main/kotlin/Half.kt"
DIAGRAM = """\
Condition not satisfied:

com.shop.Half.of(cents) == half
              |  |      |  |
              3  10     |  5
                        false"""


def problem_of(case, path, tmp_path):
    snapshot = Snapshot.of(
        {path: "package shop\nclass HalfTest {\n  check\n}\n", MAIN: "package shop\nhalve\n"}
    )
    results = TestResults(StackReader(LAYOUT, Places(snapshot, tmp_path, tmp_path)))
    results.add(case, "m")
    (problem,) = results.problems
    return problem, snapshot.text(problem.path)[problem.span.start : problem.span.end]


@pytest.mark.parametrize(
    ("path", "frame"),
    [
        (
            "src/test/groovy/shop/HalfTest.groovy",
            "shop.HalfTest.half of #cents is 0.5 (about)(HalfTest.groovy:3)",
        ),
        ("src/test/kotlin/HalfTest.kt", "app//shop.HalfTest.halves ten(HalfTest.kt:3)"),
        ("src/test/java/shop/HalfTest.kt", "shop.HalfTest$1$1.invokeSuspend(HalfTest.kt:3)"),
        ("src/test/scala/shop/HalfTest.scala", "shop.HalfTest.$anonfun$new$1(HalfTest.scala:3)"),
    ],
)
def test_the_failure_lies_in_the_test(tmp_path, path, frame):
    frames = ("library.HalfKt.check(Half.kt:1)", "shop.HalfKt.half(Half.kt:2)", frame)
    case = Case("shop.HalfTest", "halves", TestStatus.FAILED, trace="".join(f"\n\tat {f}" for f in frames))
    problem, marked = problem_of(case, path, tmp_path)
    assert (problem.path, marked) == (path, "check")
    assert [place.label for place in problem.related] == ["at HalfKt.half"]

    without_frames, marked = problem_of(Case("shop.HalfTest", "halves", TestStatus.FAILED), path, tmp_path)
    assert (without_frames.path, marked) == (path, "HalfTest")


@pytest.mark.parametrize(
    "exception",
    [
        "Condition not satisfied",  # as Surefire has it
        "org.spockframework.runtime.SpockComparisonFailure",
        "org.spockframework.runtime.ConditionNotSatisfiedError",
    ],
)
def test_a_diagram_stays_as_it_is(tmp_path, exception):
    failure = f"<failure type='{exception}' message={quoteattr(DIAGRAM)}/>"
    (case,) = parse_cases([f"<testcase classname='shop.HalfTest' name='a'>{failure}</testcase>".encode()])
    problem, _ = problem_of(case, "src/test/groovy/shop/HalfTest.groovy", tmp_path)
    assert problem.message == DIAGRAM
    assert problem.code == (exception if "." in exception else None)
