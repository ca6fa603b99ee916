"""What `check` reports for real Maven builds."""

import shutil
import sys
from pathlib import Path

import psutil
import pytest

from compileloop_lsp import check, repair
from tests.support.maven import (
    CALC,
    CALC_TEST,
    FILLS_THE_HEAP,
    JUNIT,
    MAIN,
    NO_SEMICOLON,
    TEST,
    WRONG_SUM,
    child_pom,
    contents,
    dependency,
    parent_pom,
    pom,
    project,
    write,
)

RAW_TYPE = CALC.replace("return a * 2;", "java.util.List list = null;\n        return a * 2;")


def marked(root, problem):
    """The text that a one-line problem covers."""
    line = (root / problem.file).read_text(encoding="utf-8").split("\n")[problem.line - 1]
    return line[problem.column - 1 : problem.end_column - 1]


MANY_KINDS = """\
package demo;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.*;

class KindsTest {
    @Test
    void throwsInMainCode() {
        System.out.println("[ERROR] /src/Fake.java:[1,1] printed by a test \\ufffe");
        System.out.println("[INFO] BUILD SUCCESS");
        Calc.twice(-1);
    }

    @Test
    @Disabled
    void isOff() {}

    @RepeatedTest(2)
    void repeats() {}

    @Nested
    class Inner {
        @Test
        void failsInAHelper() {
            same("a", "b");
        }
    }

    static void same(String one, String other) {
        assertEquals(one, other);
    }
}
"""
FAILING_SET_UP = """\
package demo;

class SetUpTest {
    @org.junit.jupiter.api.BeforeAll
    static void start() {
        throw new IllegalStateException("no database");
    }

    @org.junit.jupiter.api.Test
    void never() {}
}
"""


def test_failing_tests_are_placed_and_explained(tmp_path):
    main = WRONG_SUM.replace(
        "return a * 2;", 'if (a < 0) throw new ArithmeticException("negative");\nreturn a * 2;'
    )
    tests = {
        "src/test/java/demo/KindsTest.java": MANY_KINDS,
        "src/test/java/demo/SetUpTest.java": FAILING_SET_UP,
    }
    hiding = "<disableXmlReport>true</disableXmlReport><trimStackTrace>true</trimStackTrace>"
    project(tmp_path, main, files=tests, surefire=hiding)
    before = contents(tmp_path)

    result = check(tmp_path)

    assert result.outcome == "FAILED"
    assert result.tests.model_dump() == {"passed": 3, "failed": 4, "skipped": 1}
    assert result.unrecognised == []
    by_test = {problem.test: problem for problem in result.problems}
    assert {test: marked(tmp_path, problem) for test, problem in by_test.items()} == {
        "demo.CalcTest.adds": "assertEquals(5, Calc.add(2, 3));",
        "demo.KindsTest.throwsInMainCode": "Calc.twice(-1);",
        "demo.KindsTest$Inner.failsInAHelper": 'same("a", "b");',
        "demo.SetUpTest": 'throw new IllegalStateException("no database");',
    }
    assert (by_test["demo.CalcTest.adds"].expected, by_test["demo.CalcTest.adds"].actual) == ("5", "-1")
    thrown = by_test["demo.KindsTest.throwsInMainCode"]
    assert thrown.message == "ArithmeticException: negative"
    assert (MAIN, 9, "at Calc.twice") in [(place.file, place.line, place.message) for place in thrown.related]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("silencer", ["-q", "-l build.log"])
@pytest.mark.slow
def test_warnings_survive_a_silenced_console(tmp_path, silencer):
    options = "<compilerArgs><arg>-Xlint:rawtypes</arg></compilerArgs>"
    project(tmp_path, RAW_TYPE, files={".mvn/maven.config": silencer.replace(" ", "\n")}, compiler=options)
    result = check(tmp_path)
    (warning,) = result.problems
    assert (result.outcome, warning.severity, warning.code) == (
        "PASSED",
        "warning",
        "compiler.warn.raw.class.use",
    )
    assert marked(tmp_path, warning) == "java.util.List"


@pytest.mark.slow
def test_a_warning_is_the_error_under_werror(tmp_path):
    project(
        tmp_path,
        RAW_TYPE,
        compiler="<compilerArgs><arg>-Xlint:rawtypes</arg><arg>-Werror</arg></compilerArgs>",
    )
    (problem,) = check(tmp_path).problems
    assert (problem.category, problem.severity, marked(tmp_path, problem)) == (
        "compile",
        "error",
        "java.util.List",
    )


@pytest.mark.slow
def test_a_forked_compiler_in_another_language(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=ja")
    main = RAW_TYPE.replace("        return a + b;", '\t\treturn "\U0001f600".lenght();')
    project(
        tmp_path, main, compiler="<fork>true</fork><compilerArgs><arg>-Xlint:rawtypes</arg></compilerArgs>"
    )
    errors = [problem for problem in check(tmp_path).problems if problem.severity == "error"]
    assert [(error.code, marked(tmp_path, error)) for error in errors] == [
        ("compiler.err.cant.resolve.location.args", '"\U0001f600".lenght')
    ]


@pytest.mark.slow
def test_a_module_with_its_parent_outside_the_folder_under_the_c_locale(tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    name = "mod é"
    write(tmp_path, {"pom.xml": parent_pom(name)})
    root = write(tmp_path / name, {"pom.xml": child_pom("app"), MAIN: WRONG_SUM, TEST: CALC_TEST})
    (problem,) = check(root).problems
    assert (problem.test, problem.file) == ("demo.CalcTest.adds", TEST)


@pytest.mark.slow
def test_an_upstream_error_is_repaired_and_verified_by_its_dependents_tests(tmp_path):
    poms = {"pom.xml": parent_pom("b", "a"), "a/pom.xml": child_pom("a")}
    poms["b/pom.xml"] = child_pom("b", dependency("demo", "a", "1"))
    write(tmp_path, poms | {f"a/{MAIN}": NO_SEMICOLON, f"b/{TEST}": CALC_TEST})
    result = repair(tmp_path)
    assert result.status == "VERIFIED_CANDIDATE"
    assert (result.evidence.passed, set(result.evidence.modules)) == (2, {"demo:parent", "demo:a", "demo:b"})


def test_a_malformed_pom(tmp_path):
    write(tmp_path, {"pom.xml": pom().replace("</properties>", "</property>")})
    result = check(tmp_path)
    (problem,) = result.problems
    assert (problem.category, problem.file, marked(tmp_path, problem)) == ("build", "pom.xml", "</property>")
    assert "Non-parseable POM" in problem.message
    assert str(tmp_path) in problem.message
    assert result.unrecognised == []


@pytest.mark.slow
def test_an_unreachable_dependency_is_not_code_to_repair(tmp_path):
    project(tmp_path, NO_SEMICOLON, dependencies=dependency("demo.absent", "nowhere", "9"))
    result = repair(tmp_path, maven_args=["-o"])
    (problem,) = result.problems
    assert (result.status, result.attempts) == ("INFRASTRUCTURE_ERROR", [])
    assert (problem.category, problem.file, marked(tmp_path, problem)) == ("dependency", "pom.xml", "nowhere")
    assert "The build is offline. Run it once with the network" in result.message


@pytest.mark.slow
def test_a_release_that_javac_refuses_lies_where_the_pom_sets_it(tmp_path):
    project(tmp_path, compiler="<release>99</release>")
    (problem,) = check(tmp_path).problems
    assert (problem.category, marked(tmp_path, problem)) == ("build", "99")
    assert "99" in problem.message


@pytest.mark.slow
def test_a_crashed_fork_is_blamed_on_its_class(tmp_path):
    project(tmp_path, CALC.replace("return a + b;", "System.exit(0); return 0;"))
    (problem,) = check(tmp_path).problems
    assert (problem.test, marked(tmp_path, problem)) == ("demo.CalcTest", "CalcTest")
    assert "System.exit" in problem.message


@pytest.mark.slow
def test_running_out_of_memory_is_blamed_on_the_class_and_not_on_the_pom(tmp_path):
    project(tmp_path, FILLS_THE_HEAP)
    (problem,) = check(tmp_path).problems
    assert problem.test == "demo.CalcTest" and "OutOfMemoryError" in problem.message


@pytest.mark.slow
def test_an_output_folder_outside_the_copy_is_refused(tmp_path):
    root = project(tmp_path / "app", build=f"<directory>{tmp_path / 'app' / 'built'}</directory>")
    before = contents(tmp_path)
    result = check(root)
    assert (result.outcome, "outside the private copy" in result.message) == ("NOT_STARTED", True)
    assert contents(tmp_path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="the wrapper here is a shell script")
@pytest.mark.slow
def test_the_wrapper_is_used_even_without_its_executable_bit(tmp_path):
    wrapper = {
        "mvnw": f'echo through the wrapper\nexec "{shutil.which("mvn")}" "$@"\n',
        ".mvn/wrapper/maven-wrapper.properties": "",
    }
    result = check(project(tmp_path, NO_SEMICOLON, files=wrapper, dependencies=JUNIT))
    assert "through the wrapper" in Path(result.run_dir, "baseline.log").read_text(encoding="utf-8")
    assert result.problems[0].code == "compiler.err.expected"


@pytest.mark.slow
def test_a_hang_is_placed_on_its_test_and_its_processes_end(tmp_path):
    # The limit must leave a busy machine time to reach the test.
    pids = tmp_path / "pids"
    hang = f"""try {{
            Process child = new ProcessBuilder({str(sys.executable)!r}, "-c", "import time; time.sleep(600)").start();
            java.nio.file.Files.writeString(java.nio.file.Path.of({pids.as_posix()!r}),
                child.pid() + " " + ProcessHandle.current().pid());
            Thread.sleep(600_000);
        }} catch (Exception e) {{ throw new IllegalStateException(e); }}
        return a + b;""".replace("'", '"')
    root = project(tmp_path / "app", CALC.replace("return a + b;", hang))

    result = check(root, timeout=30)

    (problem,) = result.problems
    assert (result.outcome, problem.test) == ("TIMED_OUT", "demo.CalcTest.adds")
    assert marked(root, problem) == "assertEquals(5, Calc.add(2, 3));"
    assert "`timeout`" in problem.message
    assert_gone(map(int, pids.read_text().split()))


def assert_gone(pids):
    processes = [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]
    _, alive = psutil.wait_procs(processes, timeout=10)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
