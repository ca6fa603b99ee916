"""What is said of a failure quotes the user's code, and goes into records, CI logs and agents' answers."""

from dataclasses import replace

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.outcome import Repair, RepairStatus
from compileloop_lsp.core.report import Category, Location, Outcome, Problem, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.loop.explanation import Causes, differences
from tests.support.reports import LAYOUT

KEY = "ghp_" + "a1B2c3D4e5F6" * 3
MAIN, TEST = "src/main/java/Login.java", "src/test/java/LoginTest.java"
SUSPECT, ASSERTION = f'return key.equals("{KEY}") ? 403 : 200;', f'assertEquals(200, Login.status("{KEY}"));'
FILES = {
    MAIN: f"class Login {{ static int status(String key) {{\n{SUSPECT}\n}} }}",
    TEST: f"class LoginTest {{ @Test void works() {{\n{ASSERTION}\n}} }}",
}


def span_of(code, path):
    start = FILES[path].index(code)
    return Span(start, start + len(code))


def test_a_key_in_quoted_code_is_masked():
    test, suspect = TestId("m", "LoginTest", "works"), Location(MAIN, span_of(SUSPECT, MAIN), suspect=True)
    failure = Problem(Category.TEST, "expected: <200> but was: <403>", TEST, span_of(ASSERTION, TEST))
    failure = replace(failure, test=test, expected="200", actual="403", related=(suspect,))
    report = Report(Snapshot.of(FILES), Outcome.FAILED, (failure,), layout=LAYOUT)
    causes = Causes()
    causes.note(Task(report, failure), failure)

    repair = causes.explain(Repair(RepairStatus.NOT_FIXED, ""), report)
    [difference] = differences(report, replace(report, problems=(), tests={test: TestStatus.PASSED}))

    for said in (repair.explanation, repair.suspects[0].code, difference):
        assert '("[hidden' in said and KEY[4:12] not in said
