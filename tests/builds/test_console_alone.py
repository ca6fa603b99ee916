"""What is read from Maven's console when the listener says nothing."""

import shutil
import sys

import pytest

from compileloop_lsp import repair
from compileloop_lsp.core.errors import InfrastructureError
from tests.support.consoles import read_log
from tests.support.maven import (
    CALC,
    CALC_TEST,
    MAIN,
    TEST,
    WRONG_SUM,
    child_pom,
    parent_pom,
    pom,
    project,
    write,
)

SOURCES = {"pom.xml": pom(), MAIN: CALC, TEST: CALC_TEST}


def failed(plugin, goal, summary, cause="MojoFailureException", printed=""):
    return f"""\
[INFO] --- {plugin}:1.0:{goal} (default) @ demo ---
{printed}
[INFO] BUILD FAILURE
[ERROR] Failed to execute goal org.example:{plugin}:1.0:{goal} (default) on project demo: {summary} -> [Help 1]
[ERROR]
[ERROR] To see the full stack trace of the errors, re-run Maven with the -e switch.
[ERROR] [Help 1] http://cwiki.apache.org/confluence/display/MAVEN/{cause}
"""


def in_tests(heading):
    printed = f"""\
[INFO] Running demo.CalcTest
[ERROR] {MAIN}:[1,1] a test printed this
[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.1 s <<< FAILURE! - in demo.CalcTest
{heading} <<< FAILURE!
java.lang.AssertionError: expected:<5> but was:<-1>
\tat demo.CalcTest.adds(CalcTest.java:10)
"""
    return failed("maven-surefire-plugin", "test", "There are test failures.", printed=printed)


def broken_pom(problem):
    return f"""\
[ERROR] The build could not read 1 project -> [Help 1]
[ERROR]   The project demo:demo:1 (pom.xml) has 1 error
[ERROR]     {problem} @ line 5, column 3
"""


JAVAC = failed(
    "maven-compiler-plugin",
    "compile",
    f"Compilation failure\n[ERROR] {MAIN}:[5,20] cannot find symbol\n[ERROR]   symbol: b\n[ERROR]",
)
THE_ASSERTION = ("test", "assertEquals(5, Calc.add(2, 3));", "expected:<5> but was:<-1>", True)
LOGS = {
    "javac": (JAVAC, ("compile", "b", "cannot find symbol\n  symbol: b", True)),
    "quiet": (JAVAC.partition("BUILD FAILURE\n")[2], ("compile", "b", "cannot find symbol", True)),
    "cut short": (JAVAC.partition("[ERROR] ->")[0], ("compile", "b", "cannot find symbol", True)),
    "colours and CRLF": (
        JAVAC.replace("ERROR", "\x1b[1;31mERROR\x1b[m").replace("\n", "\r\n"),
        ("compile", "b", "cannot find symbol", True),
    ),
    "another compiler": (
        failed("other-plugin", "compile", f"1 error:\n[ERROR] {MAIN}:[5:20] b cannot be resolved\n[ERROR]"),
        ("compile", "b", "b cannot be resolved", True),
    ),
    "-Werror": (
        failed(
            "maven-compiler-plugin",
            "compile",
            f"Compilation failure\n[ERROR] {MAIN}: warnings found and -Werror specified",
            printed=f"[WARNING] {MAIN}:[5,16] deprecated",
        ),
        ("compile", "a", "deprecated", True),
    ),
    "javac crashes": (
        failed(
            "maven-compiler-plugin",
            "compile",
            "Compilation failure",
            printed="The system is out of resources.\njava.lang.StackOverflowError\n\tat a.B.c(B.java:1)",
        ),
        ("build", "maven-compiler-plugin", "StackOverflowError", False),
    ),
    "Surefire 3": (in_tests("[ERROR] demo.CalcTest.adds -- Time elapsed: 0.01 s"), THE_ASSERTION),
    "Surefire 2": (in_tests("adds(demo.CalcTest)  Time elapsed: 0,01 sec "), THE_ASSERTION),
    "Surefire 2 with JUnit 5": (in_tests("[ERROR] adds  Time elapsed: 0.01 s "), THE_ASSERTION),
    "no test could run": (
        failed("maven-surefire-plugin", "test", "No provider", "PluginExecutionException"),
        ("test", "maven-surefire-plugin", "No provider", False),
    ),
    "style": (
        failed("style-plugin", "check", "1 violation", printed=f"[ERROR] {MAIN}:[5,20] too short"),
        ("build", "<project", "too short", False),
    ),
    "dependency": (
        "[ERROR] Failed to execute goal on project demo: Could not resolve dependencies: a:junit-jupiter:jar:1"
        " -> [Help 1]\n",
        ("dependency", "junit-jupiter", "Check its coordinates", False),
    ),
    "pom": (broken_pom("Unrecognised tag"), ("build", "<version>1</version>", "Unrecognised tag", False)),
    "no version": (
        broken_pom("'dependencies.dependency.version' for a:b:jar is missing."),
        ("dependency", "<version>1</version>", "is missing", False),
    ),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_failure_gets_its_category_and_place(tmp_path, name):
    log, (category, marked, message, is_repairable) = LOGS[name]
    (error,) = read_log(log.encode(), tmp_path, sources=SOURCES).errors
    assert (error.category, error.is_repairable) == (category, is_repairable)
    assert SOURCES[error.path][error.span.start : error.span.end] == marked
    assert message in error.message
    assert not error.test or str(error.test) == "demo.CalcTest.adds"


def test_a_missing_sibling_module_is_not_blamed_on_the_network(tmp_path):
    write(
        tmp_path, {"pom.xml": parent_pom("a", "b"), "a/pom.xml": child_pom("a"), "b/pom.xml": child_pom("b")}
    )
    log = b"[ERROR] Failed to execute goal on project b: Could not resolve dependencies: demo:a:jar:1 -> [Help 1]"
    (error,) = read_log(log, tmp_path / "b").errors
    assert f"another module of {tmp_path}. Open that folder" in error.message


def test_a_console_never_shows_that_a_build_passed(tmp_path):
    log = b"[INFO] --- surefire:3.2.5:test (default-test) @ demo ---\n[INFO] BUILD SUCCESS\n"
    with pytest.raises(InfrastructureError, match="nothing can be verified"):
        read_log(log, tmp_path, status=0)


@pytest.mark.skipif(sys.platform == "win32", reason="the wrapper here is a shell script")
@pytest.mark.slow
def test_a_wrapper_that_drops_the_listener_still_shows_the_failure(tmp_path):
    wrapper = {"mvnw": f'exec "{shutil.which("mvn")}" -B test\n', ".mvn/wrapper/maven-wrapper.properties": ""}
    result = repair(project(tmp_path, WRONG_SUM, files=wrapper))
    (failure,) = result.problems
    assert (failure.test, failure.file, failure.line) == ("demo.CalcTest.adds", TEST, 10)
    assert (result.status, result.attempts) == ("INFRASTRUCTURE_ERROR", [])
    assert "did not load CompileLoop's listener" in result.message
